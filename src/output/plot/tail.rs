//! The figures of a run and of a live run: the share of jobs that take longer than each latency.

use super::axis::Axis;
use super::figure::{At, Chart, Entry, Figure, Key, Shape, Side, Stroke, Symbol};
use super::palette::{self, GRAY, INK};
use super::records::{band_name, shown};
use crate::model::Metric;
use crate::numerics::Interval;
use crate::output::report::describe::{self, number};
use crate::output::report::{Measurement, Report, Status, TailPoint};

const TOO_FEW: &str = "too few jobs for a tail";

/// The points of a `tail`, at one `end` of their intervals or at their values.
fn curve(tail: &[TailPoint], end: fn(Interval) -> f64) -> Vec<At> {
    tail.iter().map(|point| (end(point.latency), point.share)).collect()
}

/// The band between two curves. It ends where its upper edge is no longer known.
fn band(low: &[At], high: &[At]) -> Shape {
    Shape::Band(low.iter().take(high.len()).chain(high.iter().rev()).copied().collect())
}

fn share_axis(rarest: f64, log: bool) -> Axis {
    Axis::spanning("P(latency > t)".into(), &[rarest, 1.0], log, (0.03, 0.04))
}

pub fn of_run(report: &Report, log: Option<(bool, bool)>) -> Figure {
    let (tail, color) = (&report.tail, palette::series(0, 1));
    let (rarest, longest) = tail.last().map_or((1e-3, 0.0), |last| (last.share, last.latency.high));
    // A power law is a straight line on two log axes, and unreadable on one.
    let is_long = tail.iter().any(|it| it.share == 0.5 && 0.0 < it.latency.low && 100.0 * it.latency.value < longest);
    let (log_x, log_y) = log.map_or((is_long, true), |(x, y)| (x, y || x));

    let (low, high) = (curve(tail, |it| shown(it).low), curve(tail, |it| shown(it).high));
    let mut shapes = vec![(band(&low, &high), color), (Shape::Line(curve(tail, |it| it.value), Stroke::Solid), color)];
    let mut legend = vec![Entry { key: Key::Band, color, text: band_name(tail.iter().map(|it| it.latency)).into() }];
    let mut times: Vec<f64> = low.iter().chain(&high).map(|&(time, _)| time).collect();
    // A very wide data interval would squeeze the curve.
    times.iter_mut().for_each(|time| *time = time.min(2.0 * longest));

    let mean = report.get(Metric::MEAN_LATENCY).map(|mean| mean.value);
    for (time, stroke, name) in [
        (mean, Stroke::Thin, "mean"),
        (report.estimate.t_hat(), Stroke::Dashed, "T̂"),
        (report.estimate.t_refined(), Stroke::Dotted, "refined estimate"),
    ] {
        let Some(time) = time else { continue };
        times.extend((time < 1.5 * longest).then_some(time));
        shapes.push((Shape::Line(vec![(time, -1.0), (time, 10.0)], stroke), GRAY));
        legend.push(Entry { key: Key::Line(stroke), color: GRAY, text: format!("{name} = {}", number(time, 4)) });
    }
    for &(metric, latency) in &report.metrics {
        if let (Metric::Latency(name), Some(level), Some(latency)) = (metric, metric.level(), latency) {
            let at = (latency.value, 1.0 - level);
            shapes.push((Shape::Mark(at, Symbol::Dot), INK));
            shapes.push((Shape::Label(at, format!("{name} = {}", number(latency.value, 4)), Side::UpperRight), INK));
        }
    }
    if tail.is_empty() {
        let notice = if report.status == Status::Unstable { "unstable: latency grows without bound" } else { TOO_FEW };
        (shapes, legend) = (vec![(Shape::Notice(notice.into()), GRAY)], Vec::new());
    }

    let x = Axis::spanning("latency t".into(), &times, log_x, (0.03, 0.08));
    let title = describe::system(report.scenario.as_ref().unwrap_or_default(), None);
    let heading = if report.status == Status::Imprecise { "imprecise" } else { "" };
    Figure::single(title, heading, Chart { x, y: share_axis(rarest, log_y), shapes }, legend)
}

/// The measured tail, against the replay's and the steady state's. Its times are in milliseconds.
pub fn of_live_run(run: &Measurement, log: Option<(bool, bool)>) -> Figure {
    let curve = |tail, end| -> Vec<At> {
        curve(tail, end).into_iter().map(|(time, share)| (1e3 * time, share)).filter(|at| at.0.is_finite()).collect()
    };
    let (tail, color) = (&run.measured.tail, palette::series(0, 2));
    let rarest = curve(tail, |it| it.value).last().map(|&(_, share)| share);
    let mut shapes = vec![(band(&curve(tail, |it| it.low), &curve(tail, |it| it.high)), color)];
    let (mut legend, mut times, mean) = (Vec::new(), Vec::new(), Metric::MEAN_LATENCY);
    for (source, tail, mean, stroke, color) in [
        ("simulated", &run.simulated.tail, run.simulated.get(mean), Stroke::Dashed, GRAY),
        ("replayed", &run.replayed.tail, run.replayed.get(mean), Stroke::Solid, palette::series(1, 2)),
        ("measured", tail, run.measured.get(mean), Stroke::Solid, color),
    ] {
        let mut curve = curve(tail, |it| it.value);
        curve.retain(|&(_, share)| share >= rarest.unwrap_or(1e-2));
        if let Some(mean) = mean {
            let text = format!("{source}, mean {} ms", number(1e3 * mean.value, 4));
            legend.insert(0, Entry { key: Key::Line(stroke), color, text });
        }
        times.extend(curve.iter().map(|&(time, _)| time));
        shapes.push((Shape::Line(curve, stroke), color));
    }
    match rarest {
        None => shapes.push((Shape::Notice(TOO_FEW.into()), GRAY)),
        Some(_) => legend.push(Entry { key: Key::Band, color, text: "95% interval".into() }),
    }

    let (log_x, log_y) = log.unwrap_or((false, true));
    let x = Axis::spanning("latency t, in ms".into(), &times, log_x, (0.03, 0.05));
    let chart = Chart { x, y: share_axis(rarest.unwrap_or(1e-2), log_y), shapes };
    let heading = format!("{} live jobs, {} backend", run.jobs, crate::error::printable(&run.backend));
    Figure::single(describe::system(&run.scenario, None), &heading, chart, legend)
}
