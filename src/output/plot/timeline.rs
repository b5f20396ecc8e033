//! The figure of a schedule: what each server did, against time.

use super::figure::{Chart, Entry, Figure, Key, Shape};
use super::{axis::Axis, palette};
use crate::model::System;
use crate::simulator::{Ending, Span};

/// Draws the tasks that occupy any server of a `system` at some time in a `window`.
pub fn figure(title: String, system: &System, window: (f64, f64), spans: &[Span]) -> Figure {
    let n = system.all_servers();
    let rows = if n > system.n { format!("server (parity from {} on)", system.n) } else { "server".into() };
    let color = |index| palette::series(index, 5);
    let names = ["useful", "cancelled", "held", "not needed", "lost"];
    let colors = [color(0), color(1), palette::PALE, color(4), color(3)];
    let mut is_shown = [true, true, true, false, false];
    // Rows that are too thin for a gap are drawn whole.
    let half = if n <= 120 { 0.43 } else { 0.5 };
    let mut shapes = Vec::new();
    for span in spans {
        let rest = match span.ending {
            Ending::Cancelled => 1,
            Ending::Finished => 3,
            Ending::Lost => 4,
        };
        let parts =
            [(span.start, span.useful_until, 0), (span.useful_until, span.end, rest), (span.end, span.released, 2)];
        for (from, to, kind) in parts.into_iter().filter(|&(from, to, _)| from.max(window.0) < to.min(window.1)) {
            is_shown[kind] = true;
            let corners =
                [(from.max(window.0), span.server as f64 + half), (to.min(window.1), span.server as f64 - half)];
            let text = if kind == 2 { String::new() } else { span.job.to_string() };
            shapes.push((Shape::Bar(corners, text), colors[kind]));
        }
    }
    let x = Axis::spanning("time".into(), &[window.0, window.1], false, (0.0, 0.0));
    let chart = Chart { x, y: Axis::rows(rows, n), shapes };
    let entry = |kind: usize| Entry { key: Key::Patch, color: colors[kind], text: names[kind].into() };
    let legend = (0..names.len()).filter(|&kind| is_shown[kind]).map(entry).collect();
    Figure::single(title, "The first replication; bars that have room show their job", chart, legend)
}
