//! The figure of a live run: its latency tail, against the replay's and the steady state's.

use serde_json::Value;

use super::axis::Axis;
use super::figure::{At, Chart, Entry, Figure, Key, Panel, Shape, Stroke};
use super::palette::{self, GRAY};
use crate::output::report::describe::{self, number};

pub fn figure(results: &Value, log: Option<(bool, bool)>) -> Figure {
    let curve = |source: &str, end: &str| -> Vec<At> {
        let step = |step: &Value| Some((1e3 * step["latency"][end].as_f64()?, step["share"].as_f64()?));
        results[source]["tail"].as_array().into_iter().flatten().filter_map(step).collect()
    };
    let measured = curve("measured", "value");
    let rarest = measured.last().map_or(1e-2, |&(_, share)| share);
    let (mut shapes, mut legend, mut times) = (Vec::new(), Vec::new(), Vec::new());

    let (color, high) = (palette::series(0, 2), curve("measured", "high"));
    // The band ends where its upper edge is no longer known.
    let low = curve("measured", "low").into_iter().take(high.len());
    shapes.push((Shape::Band(low.chain(high.into_iter().rev()).collect()), color));
    let lines = [
        ("simulated", Stroke::Dashed, GRAY),
        ("replayed", Stroke::Solid, palette::series(1, 2)),
        ("measured", Stroke::Solid, color),
    ];
    for (source, stroke, color) in lines {
        let curve: Vec<At> = curve(source, "value").into_iter().filter(|&(_, share)| share >= rarest).collect();
        if let Some(mean) = results[source]["latency"]["mean"]["value"].as_f64() {
            legend.insert(
                0,
                Entry { key: Key::Line(stroke), color, text: format!("{source}, mean {} ms", number(1e3 * mean, 4)) },
            );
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
    let title = format!("{} live jobs, {} backend", results["jobs"], describe::label(&results["backend"]));
    Figure {
        title: describe::system(&results["scenario"]),
        panels: vec![Panel { title, charts: vec![chart] }],
        legend: vec![legend],
    }
}
