//! One chart on the page: its axes and its shapes.

use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, SMALL, TEXT, text_width, truncate};
use super::figure::{At, Chart, Shape, Side, Stroke, Symbol};
use super::palette::{GRAY, GRID, INK};

/// The height of a row of crosses.
pub const CROSS_ROW: f64 = 8.0;

/// A chart, with its upper left corner and its size on the page.
pub struct Frame<'a> {
    pub chart: &'a Chart,
    pub corner: At,
    pub size: At,
}

impl Frame<'_> {
    /// Maps data to the unit square.
    fn relative(&self, (x, y): At) -> At {
        (self.chart.x.position(x), self.chart.y.position(y))
    }

    /// Maps the unit square to the page.
    fn place(&self, (x, y): At) -> At {
        (self.corner.0 + x * self.size.0, self.corner.1 + (1.0 - y) * self.size.1)
    }

    pub fn draw_axes(&self, canvas: &mut Canvas, is_lowest: bool) {
        let chart = self.chart;
        for (tick, label) in &chart.y.ticks {
            let [left, right] = [0.0, 1.0].map(|x| self.place((x, chart.y.position(*tick))));
            canvas.line(&[left, right], GRID, 0.7);
            canvas.line(&[(left.0 - 3.5, left.1), left], GRAY, 0.8);
            canvas.text(label, (left.0 - 6.0, left.1), (SMALL, INK), HPos::Right);
        }
        let room = self.size.0 / chart.x.ticks.len().max(1) as f64 - 4.0;
        // Numbers that would run together are thinned out, and names are cut short.
        let is_crowded = chart.x.ticks.iter().any(|(_, label)| text_width(label, SMALL) > room);
        let stride = if is_crowded && chart.x.ticks.len() > 4 { 2 } else { 1 };
        for (i, (tick, label)) in chart.x.ticks.iter().enumerate() {
            let [bottom, top] = [0.0, 1.0].map(|y| self.place((chart.x.position(*tick), y)));
            canvas.line(&[bottom, top], GRID, 0.7);
            canvas.line(&[(bottom.0, bottom.1 + 3.5), bottom], GRAY, 0.8);
            if is_lowest && i % stride == 0 {
                let label = truncate(label, stride as f64 * room, SMALL);
                canvas.text(&label, (bottom.0, bottom.1 + 13.0), (SMALL, INK), HPos::Center);
            }
        }
        if is_lowest {
            let (x, y) = self.place((0.5, 0.0));
            canvas.text(&truncate(&chart.x.title, self.size.0, TEXT), (x, y + 30.0), (TEXT, INK), HPos::Center);
        }
        let border = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0), (0.0, 0.0), (1.0, 0.0)];
        canvas.line(&border.map(|at| self.place(at)), GRAY, 0.8);
    }

    pub fn draw_shapes(&self, canvas: &mut Canvas) {
        let is_inside = |at: At| (0.0..=1.0).contains(&at.0) && (0.0..=1.0).contains(&at.1);
        let on_page = |at: At| self.place(self.relative(at));
        let mut labelled: Vec<At> = Vec::new();
        for &(ref shape, color) in &self.chart.shapes {
            match *shape {
                Shape::Band(ref outline) => {
                    let outline: Vec<At> = outline.iter().map(|&at| self.relative(at)).collect();
                    let within = |(x, y): At| self.place((x.clamp(0.0, 1.0), y.clamp(0.0, 1.0)));
                    canvas.band(&with_crossings(&outline).into_iter().map(within).collect::<Vec<_>>(), color);
                }
                Shape::Line(ref points, stroke) => {
                    let mut points: Vec<At> = points.iter().map(|&at| self.relative(at)).collect();
                    if let (&[(x, y)], Stroke::Dashed | Stroke::Dotted) = (&points[..], stroke) {
                        points = vec![(x - 0.025, y), (x + 0.025, y)];
                    }
                    for piece in clip(&points) {
                        canvas.stroke(&piece.into_iter().map(|at| self.place(at)).collect::<Vec<_>>(), color, stroke);
                    }
                }
                Shape::Mark(at, _) | Shape::Label(at, ..) if !is_inside(self.relative(at)) => {}
                Shape::Mark(at, symbol) => canvas.mark(on_page(at), symbol, color),
                Shape::Label(at, ref text, side) => {
                    let ((x, y), half) = (on_page(at), text_width(text, SMALL) / 2.0);
                    let (x, y) = if side == Side::Below { (x, y + 14.0) } else { (x + half + 6.0, y - 8.0) };
                    let x = x.min(self.corner.0 + self.size.0 - half - 3.0).max(self.corner.0 + half + 3.0);
                    // A label that would run into an earlier one is left out: its mark is still there.
                    let is_near = |other: &At| (other.0 - x).abs() < 2.0 * half + 4.0 && (other.1 - y).abs() < SMALL;
                    if !labelled.iter().any(is_near) {
                        labelled.push((x, y));
                        canvas.label(text, (x, y), half, color);
                    }
                }
                Shape::Bar(corners, ref text) => canvas.bar(corners.map(on_page), color, text),
                Shape::Block(corners) => canvas.block(corners.map(on_page), color),
                Shape::Unstable(x, row) => {
                    let (x, top) = self.place((self.chart.x.position(x), 1.0));
                    canvas.mark((x, top - (row as f64 + 0.8) * CROSS_ROW), Symbol::Cross, color);
                }
                Shape::Notice(ref text) => canvas.text(text, self.place((0.5, 0.5)), (TEXT, color), HPos::Center),
            }
        }
    }
}

/// An `outline`, with the points at which it enters and leaves the unit square. It can then be clamped to that square,
/// and keep its slopes within it.
fn with_crossings(outline: &[At]) -> Vec<At> {
    let mut points = Vec::from_iter(outline.first().copied());
    for edge in outline.windows(2) {
        let is_finite = edge.iter().all(|at| at.0.is_finite() && at.1.is_finite());
        points.extend(clip(edge).into_iter().flatten().filter(|at| is_finite && !edge.contains(at)));
        points.push(edge[1]);
    }
    points
}

/// The parts of a line that lie in the unit square.
fn clip(points: &[At]) -> Vec<Vec<At>> {
    let mut pieces: Vec<Vec<At>> = Vec::new();
    for pair in points.windows(2) {
        let (a, b) = (pair[0], pair[1]);
        let inside = |from: f64, to: f64| match to - from {
            0.0 if (0.0..=1.0).contains(&from) => (0.0, 1.0),
            0.0 => (1.0, 0.0),
            step => ((-from / step).min((1.0 - from) / step), (-from / step).max((1.0 - from) / step)),
        };
        let (x, y) = (inside(a.0, b.0), inside(a.1, b.1));
        let (enter, leave) = (x.0.max(y.0).max(0.0), x.1.min(y.1).min(1.0));
        let along = |t: f64| (a.0 * (1.0 - t) + b.0 * t, a.1 * (1.0 - t) + b.1 * t);
        match pieces.last_mut() {
            _ if enter > leave => {}
            Some(piece) if piece.last() == Some(&along(enter)) => piece.push(along(leave)),
            _ => pieces.push(vec![along(enter), along(leave)]),
        }
    }
    pieces
}
