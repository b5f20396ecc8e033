//! The figure of a run: the share of jobs that take longer than each latency.

use super::axis::Axis;
use super::figure::{Chart, Entry, Figure, Key, Shape, Side, Stroke, Symbol};
use super::palette::{self, GRAY, INK};
use crate::model::metric::Metric;
use crate::output::report::describe::{self, number};
use crate::output::report::{Report, Status};

pub fn figure(report: &Report, log: Option<(bool, bool)>) -> Figure {
    let tail: Vec<_> = report.tail.iter().map(|point| (point.share, point.latency)).collect();
    let (mean, t_hat) = (report.get(Metric::MEAN_LATENCY), report.estimate.t_hat());
    let longest = tail.last().map_or(0.0, |(_, latency)| latency.high);
    // A power law is a straight line on two log axes, and unreadable on one.
    let is_long =
        tail.iter().any(|(share, latency)| *share == 0.5 && 0.0 < latency.low && 100.0 * latency.value < longest);
    let (log_x, log_y) = log.map_or((is_long, true), |(x, y)| (x, y || x));

    let color = palette::series(0, 1);
    let outline =
        tail.iter().map(|(share, t)| (t.low, *share)).chain(tail.iter().rev().map(|(share, t)| (t.high, *share)));
    let mut shapes = vec![
        (Shape::Band(outline.collect()), color),
        (Shape::Line(tail.iter().map(|(share, t)| (t.value, *share)).collect(), Stroke::Solid), color),
    ];
    let mut legend = vec![Entry { key: Key::Band, color, text: "simulated, 95% interval".into() }];
    let mut times: Vec<f64> = tail.iter().flat_map(|(_, t)| [t.low, t.high]).collect();
    let shares = [tail.last().map_or(1e-3, |(share, _)| *share), 1.0];

    for (time, stroke, name) in [(mean.map(|mean| mean.value), Stroke::Thin, "mean"), (t_hat, Stroke::Dashed, "T̂")] {
        if let Some(time) = time.filter(|_| !tail.is_empty()) {
            times.extend((time < 1.5 * longest).then_some(time));
            shapes.push((Shape::Line(vec![(time, -1.0), (time, 10.0)], stroke), GRAY));
            legend.push(Entry { key: Key::Line(stroke), color: GRAY, text: format!("{name} = {}", number(time, 4)) });
        }
    }
    for &(metric, latency) in &report.metrics {
        if let (Metric::Latency(name), Some(level), Some(latency)) = (metric, metric.level(), latency) {
            let at = (latency.value, 1.0 - level);
            shapes.push((Shape::Mark(at, Symbol::Dot), INK));
            shapes.push((Shape::Label(at, format!("{name} = {}", number(latency.value, 4)), Side::UpperRight), INK));
        }
    }
    if tail.is_empty() {
        let is_unstable = report.status == Status::Unstable;
        let notice = if is_unstable { "unstable: latency grows without bound" } else { "too few jobs for a tail" };
        (shapes, legend) = (vec![(Shape::Notice(notice.into()), GRAY)], Vec::new());
    }

    let chart = Chart {
        x: Axis::spanning("latency t".into(), &times, log_x, (0.03, 0.08)),
        y: Axis::spanning("P(latency > t)".into(), &shares, log_y, (0.03, 0.04)),
        shapes,
    };
    let heading = if report.status == Status::Imprecise { "imprecise" } else { "" };
    Figure::single(describe::system(report.scenario.as_ref().unwrap_or_default()), heading, chart, legend)
}
