//! The curves of one chart of a sweep.

use plotters::style::RGBColor;

use super::figure::{At, Shape, Side, Stroke, Symbol};
use super::palette::{self, GRAY};
use super::records::{Beside, Record, estimates_of, shown, title};
use crate::numerics::{Interval, sort_by};
use crate::output::report::Status;

/// A curve with more points than this gets no dots.
const MAX_DOTS: usize = 60;

/// A point of a curve.
pub struct Spot<'a> {
    pub point: &'a Record,
    pub x: Option<f64>,
    pub is_best: bool,
}

/// How the curves of one chart are drawn.
pub struct Style<'a> {
    pub y: &'a str,
    /// Whether this is the upper chart, which names the best r and marks what is unstable.
    pub is_main: bool,
    pub is_categorical: bool,
    /// Whether every point has an x. If x is a metric, estimates and unstable points have none.
    pub has_x_for_all: bool,
}

impl Style<'_> {
    pub fn shapes(&self, curves: &[Vec<Spot<'_>>]) -> Vec<(Shape, RGBColor)> {
        let mut shapes = Vec::new();
        let mut row = 0;
        // Curves that lie on one another are gray, as the last curve's colour would hide the others.
        let is_shared = !self.is_main && coincide(curves, self.y);
        let estimates = estimates_of(self.y).iter().filter(|_| self.has_x_for_all);
        let estimates: Vec<(&Beside, bool)> = estimates.map(|it| (it, coincide(curves, it.name))).collect();
        for (i, curve) in curves.iter().enumerate() {
            let color = palette::series(i, curves.len());
            let beside = estimates.iter().map(|&(estimate, is_shared)| (self.estimate(curve, estimate), is_shared));
            for (drawn, is_shared) in [(self.curve(curve), is_shared)].into_iter().chain(beside) {
                shapes.extend(drawn.into_iter().map(|shape| (shape, if is_shared { GRAY } else { color })));
            }
            for spot in curve.iter().filter(|spot| spot.is_best) {
                let Some(at) = spot.x.zip(spot.point.value(self.y)) else { continue };
                let label = Shape::Label(at, format!("r = {}", spot.point.label("r")), Side::Below);
                shapes.push((Shape::Mark(at, Symbol::Ring), color));
                shapes.extend((self.is_main && curves.len() == 1).then_some((label, color)));
            }
            let unstable =
                curve.iter().filter(|spot| self.is_main && self.has_x_for_all && spot.point.is(Status::Unstable));
            let before = shapes.len();
            shapes.extend(unstable.filter_map(|spot| Some((Shape::Unstable(spot.x?, row), color))));
            row += usize::from(shapes.len() > before);
        }
        if !shapes.iter().any(|(shape, _)| matches!(shape, Shape::Line(_, Stroke::Solid) | Shape::Mark(..))) {
            shapes.push((Shape::Notice(format!("no point has a finite {}", title(self.y))), GRAY));
        }
        // Bands lie under every line, and marks over them.
        let layer = |shape: &Shape| (!matches!(shape, Shape::Band(_)), !matches!(shape, Shape::Line(..)));
        sort_by(&mut shapes, |a, b| layer(&a.0).cmp(&layer(&b.0)));
        shapes
    }

    /// The stretches of a curve on which `name` has a value. Categories are not joined.
    fn stretches(&self, curve: &[Spot<'_>], name: &str) -> Vec<Vec<(f64, Interval)>> {
        let spots: Vec<_> = curve.iter().map(|spot| spot.x.zip(spot.point.interval(name))).collect();
        let stretches = spots.chunk_by(|a, b| !self.is_categorical && a.is_some() && b.is_some());
        stretches.filter_map(|stretch| stretch.iter().copied().collect()).collect()
    }

    fn curve(&self, curve: &[Spot<'_>]) -> Vec<Shape> {
        let mut shapes = Vec::new();
        for stretch in self.stretches(curve, self.y) {
            let low = stretch.iter().map(|(x, y)| (*x, shown(*y).low));
            let outline = low.chain(upper_edge(&stretch).into_iter().rev()).collect();
            shapes.push(if stretch.len() == 1 { Shape::Line(outline, Stroke::Thin) } else { Shape::Band(outline) });
            shapes.push(line(&stretch, Stroke::Solid));
        }
        for spot in curve {
            let Some(at) = spot.x.zip(spot.point.value(self.y)) else { continue };
            if spot.point.is(Status::Imprecise) {
                shapes.push(Shape::Mark(at, Symbol::Hollow));
            } else if curve.len() <= MAX_DOTS {
                shapes.push(Shape::Mark(at, Symbol::Dot));
            }
        }
        shapes
    }

    fn estimate(&self, curve: &[Spot<'_>], estimate: &Beside) -> Vec<Shape> {
        self.stretches(curve, estimate.name).iter().map(|stretch| line(stretch, estimate.stroke)).collect()
    }
}

/// The upper edge of a band. Half way to a point whose interval has no end, it leaves the chart straight upwards.
fn upper_edge(stretch: &[(f64, Interval)]) -> Vec<At> {
    let mut edge: Vec<At> = Vec::new();
    for (index, &(x, y)) in stretch.iter().enumerate() {
        if let Some(&(last_x, last_y)) = index.checked_sub(1).map(|before| &stretch[before])
            && last_y.for_real_system().high.is_finite() != y.for_real_system().high.is_finite()
        {
            edge.extend([last_y, y].map(|it| (last_x.midpoint(x), shown(it).high)));
        }
        edge.push((x, shown(y).high));
    }
    edge
}

fn line(stretch: &[(f64, Interval)], stroke: Stroke) -> Shape {
    Shape::Line(stretch.iter().map(|(x, y)| (*x, y.value)).collect(), stroke)
}

/// Whether there are several curves, and `name` is the same on them all.
fn coincide(curves: &[Vec<Spot<'_>>], name: &str) -> bool {
    let is_same = |(a, b): (&Spot<'_>, &Spot<'_>)| {
        a.x == b.x && a.point.value(name).zip(b.point.value(name)).is_none_or(|(a, b)| (a - b).abs() <= 0.005 * a)
    };
    curves.len() > 1 && curves.iter().all(|a| curves.iter().all(|b| a.iter().zip(b).all(is_same)))
}
