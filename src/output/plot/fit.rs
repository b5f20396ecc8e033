//! The figure of a fit: the density and the tail of the best families, against those of the samples.

use super::axis::Axis;
use super::figure::{At, Chart, Entry, Figure, Key, Panel, Shape, Stroke, Symbol};
use super::palette::{self, GRAY};
use crate::input::scenario::read_distribution;
use crate::model::Distribution;
use crate::output::report::{Fit, describe};

const FAMILIES_SHOWN: usize = 3;
const CURVE_STEPS: usize = 300;

/// Some of the samples, each with the share of all that are no greater.
struct Samples(Vec<At>);

impl Samples {
    /// The share up to `time`, interpolated between the samples that are known.
    fn share(&self, time: f64) -> f64 {
        match self.0.partition_point(|&(sample, _)| sample <= time) {
            0 => 0.0,
            next => self.0.get(next).map_or(1.0, |&(end, to)| {
                let (start, from) = self.0[next - 1];
                from + (to - from) * (time - start) / (end - start)
            }),
        }
    }

    /// The least time that has at least this `share` of the samples at or below it.
    fn at(&self, share: f64) -> f64 {
        self.0.iter().find(|(_, below)| *below >= share).or(self.0.last()).map_or(0.0, |&(time, _)| time)
    }
}

pub fn figure(results: &Fit, log: Option<(bool, bool)>) -> Figure {
    let count = results.count as f64;
    let samples = Samples(results.ranks.iter().map(|&(rank, time)| (time, rank as f64 / count)).collect());
    let fits = results.fits.iter().take(FAMILIES_SHOWN);
    let fits: Vec<_> = fits.filter_map(|fit| Some((fit, read_distribution(&fit.distribution).ok()?))).collect();

    let (least, median, greatest) = (samples.at(0.0), samples.at(0.5), samples.at(1.0));
    let (log_x, log_y) = log.unwrap_or((least > 0.0 && greatest > 20.0 * median, true));
    // The density leaves the far tail to the other chart.
    let bulk = samples.at(if count < 200.0 { 1.0 } else { 0.99 }).min(median + 10.0 * (samples.at(0.75) - least));
    let (mut density, tallest) = histogram(&samples, (least, bulk), count);
    // A sample is drawn half way down its step.
    let dot = |&(time, share): &At| (Shape::Mark((time, 1.0 - share + 0.5 / count), Symbol::Dot), GRAY);
    let mut tail: Vec<_> = samples.0.iter().map(dot).collect();

    let mut legend = vec![Entry { key: Key::Mark(Symbol::Dot), color: GRAY, text: "samples".into() }];
    // The best is drawn last, and listed first.
    for (index, (fit, distribution)) in fits.iter().enumerate().rev() {
        let color = palette::series(index, FAMILIES_SHOWN);
        let margin = 0.04 * (bulk - least);
        let times = steps((least - margin).max(0.0), bulk + margin, false);
        let height = |from: f64, to: f64| (distribution.survival(from) - distribution.survival(to)) / (to - from);
        let slope = |ends: &[f64]| (ends[0].midpoint(ends[1]), height(ends[0], ends[1]));
        let curve: Vec<At> = times.windows(2).map(slope).filter(|(_, height)| height.is_finite()).collect();
        density.push((Shape::Line(curve, Stroke::Solid), color));
        let curve =
            steps(least, greatest, log_x && least > 0.0).into_iter().map(|time| (time, distribution.survival(time)));
        tail.push((Shape::Line(curve.collect(), Stroke::Solid), color));
        let (kind, ks) = (describe::label(&fit.distribution["kind"]), fit.ks);
        let verdict = if fit.flaw.is_none() { "" } else { ", poor" };
        legend.insert(1, Entry { key: Key::Line(Stroke::Solid), color, text: format!("{kind}, KS {ks:.3}{verdict}") });
    }

    let panel = |title: &str, ends: [f64; 2], log, y, shapes| {
        let x = Axis::spanning("time t".into(), &ends, log, (0.04, 0.04));
        Panel { title: title.into(), charts: vec![Chart { x, y, shapes }] }
    };
    let heights = Axis::spanning("density".into(), &[0.0, tallest], false, (0.0, 0.2));
    let shares = Axis::spanning("P(X > t)".into(), &[0.5 / count, 1.0], log_y, (0.04, 0.04));
    let density = panel("density", [least, bulk], false, heights, density);
    let tail = panel("tail", [least, greatest], log_x, shares, tail);
    let title = format!("{count} times, with mean {}", describe::number(results.mean, 4));
    Figure { title, panels: vec![density, tail], legend: vec![legend] }
}

fn steps(from: f64, to: f64, log: bool) -> Vec<f64> {
    let at = |share: f64| if log { from * (to / from).powf(share) } else { from + (to - from) * share };
    (0..=CURVE_STEPS).map(|step| at(step as f64 / CURVE_STEPS as f64)).collect()
}

/// The bars from `from` to `to`, and the height of the tallest.
fn histogram(samples: &Samples, (from, to): At, count: f64) -> (Vec<(Shape, plotters::style::RGBColor)>, f64) {
    let bars = (2.0 * count.cbrt()).clamp(4.0, 50.0) as usize;
    let width = (to - from) / bars as f64;
    if !width.is_normal() {
        return (vec![(Shape::Notice("most times are equal".into()), GRAY)], 1.0);
    }
    let share = |bar: usize| if bar == 0 { 0.0 } else { samples.share(from + bar as f64 * width) };
    let top =
        |bar: usize| [bar, bar + 1].map(|edge| (from + edge as f64 * width, (share(bar + 1) - share(bar)) / width));
    let outline: Vec<At> = [(from, 0.0)].into_iter().chain((0..bars).flat_map(top)).chain([(to, 0.0)]).collect();
    let tallest = outline.iter().map(|(_, height)| *height).fold(0.0, f64::max);
    (vec![(Shape::Band(outline), GRAY)], tallest)
}
