//! The figure of a schedule: what each server did, against time.

use super::axis::Axis;
use super::figure::{Chart, Entry, Figure, Key, Panel, Shape};
use super::{layout, palette};
use crate::error::Result;
use crate::study::Timeline;

pub fn svg(title: String, Timeline { n, window, spans }: &Timeline) -> Result<String> {
    let kinds = [("useful", palette::series(0, 2)), ("cancelled", palette::series(1, 2)), ("held", palette::PALE)];
    // Rows that are too thin for a gap are drawn whole.
    let half = if *n <= 120 { 0.43 } else { 0.5 };
    let mut shapes = Vec::new();
    for span in spans {
        let parts = [(span.start, span.end, usize::from(!span.has_finished)), (span.end, span.released, 2)];
        for (from, to, kind) in parts.into_iter().filter(|&(from, to, _)| from.max(window.0) < to.min(window.1)) {
            let corners =
                [(from.max(window.0), span.server as f64 + half), (to.min(window.1), span.server as f64 - half)];
            shapes.push((
                Shape::Bar(corners, if kind == 2 { String::new() } else { span.job.to_string() }),
                kinds[kind].1,
            ));
        }
    }
    let chart = Chart {
        x: Axis::spanning("time".into(), &[window.0, window.1], false, (0.0, 0.0)),
        y: Axis::rows("server".into(), *n),
        shapes,
    };
    let legend = kinds.into_iter().map(|(text, color)| Entry { key: Key::Patch, color, text: text.into() }).collect();
    let panel =
        Panel { title: "The first replication; bars that have room show their job".into(), charts: vec![chart] };
    layout::svg(&Figure { title, panels: vec![panel], legend: vec![legend] })
}
