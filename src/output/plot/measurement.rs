//! The figure of a live run: its latency tail, against the replay's and the steady state's.

use super::axis::Axis;
use super::figure::{At, Chart, Entry, Figure, Key, Shape, Stroke};
use super::palette::{self, GRAY};
use crate::model::metric::Metric;
use crate::numerics::stats::Interval;
use crate::output::report::describe::{self, number};
use crate::output::report::{Measurement, TailPoint};

pub fn figure(run: &Measurement, log: Option<(bool, bool)>) -> Figure {
    let curve = |tail: &[TailPoint], end: fn(Interval) -> f64| -> Vec<At> {
        tail.iter().map(|point| (1e3 * end(point.latency), point.share)).filter(|at| at.0.is_finite()).collect()
    };
    let measured = curve(&run.measured.tail, |it| it.value);
    let rarest = measured.last().map_or(1e-2, |&(_, share)| share);
    let (mut shapes, mut legend, mut times) = (Vec::new(), Vec::new(), Vec::new());

    let (color, high) = (palette::series(0, 2), curve(&run.measured.tail, |it| it.high));
    // The band ends where its upper edge is no longer known.
    let low = curve(&run.measured.tail, |it| it.low).into_iter().take(high.len());
    shapes.push((Shape::Band(low.chain(high.into_iter().rev()).collect()), color));
    let mean = Metric::MEAN_LATENCY;
    for (source, tail, mean, stroke, color) in [
        ("simulated", &run.simulated.tail, run.simulated.get(mean), Stroke::Dashed, GRAY),
        ("replayed", &run.replayed.tail, run.replayed.get(mean), Stroke::Solid, palette::series(1, 2)),
        ("measured", &run.measured.tail, run.measured.get(mean), Stroke::Solid, color),
    ] {
        let curve: Vec<At> = curve(tail, |it| it.value).into_iter().filter(|&(_, share)| share >= rarest).collect();
        if let Some(mean) = mean {
            let text = format!("{source}, mean {} ms", number(1e3 * mean.value, 4));
            legend.insert(0, Entry { key: Key::Line(stroke), color, text });
        }
        times.extend(curve.iter().map(|&(time, _)| time));
        shapes.push((Shape::Line(curve, stroke), color));
    }
    match measured.is_empty() {
        true => shapes.push((Shape::Notice("too few jobs for a tail".into()), GRAY)),
        false => legend.push(Entry { key: Key::Band, color, text: "95% interval".into() }),
    }

    let (log_x, log_y) = log.unwrap_or((false, true));
    let chart = Chart {
        x: Axis::spanning("latency t, in ms".into(), &times, log_x, (0.03, 0.05)),
        y: Axis::spanning("P(latency > t)".into(), &[rarest, 1.0], log_y, (0.03, 0.04)),
        shapes,
    };
    let heading = format!("{} live jobs, {} backend", run.jobs, crate::error::printable(&run.backend));
    Figure::single(describe::system(&run.scenario), &heading, chart, legend)
}
