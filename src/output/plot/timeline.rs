//! The figure of a schedule: what each server did, against time.

use super::axis::Axis;
use super::figure::{Chart, Entry, Figure, Key, Panel, Shape};
use super::palette;
use crate::simulator::cluster::{Ending, Span};

/// The tasks that occupy any of `n` servers at some time in a `window`.
pub struct Timeline {
    pub n: usize,
    pub window: (f64, f64),
    pub spans: Vec<Span>,
}

pub fn figure(title: String, Timeline { n, window, spans }: &Timeline) -> Figure {
    let color = |index| palette::series(index, 5);
    let kinds = [
        ("useful", color(0)),
        ("cancelled", color(1)),
        ("held", palette::PALE),
        ("not needed", color(4)),
        ("lost", color(3)),
    ];
    let mut is_shown = [true, true, true, false, false];
    // Rows that are too thin for a gap are drawn whole.
    let half = if *n <= 120 { 0.43 } else { 0.5 };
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
    let legend = kinds
        .into_iter()
        .zip(is_shown)
        .filter(|it| it.1)
        .map(|((text, color), _)| Entry { key: Key::Patch, color, text: text.into() })
        .collect();
    let panel =
        Panel { title: "The first replication; bars that have room show their job".into(), charts: vec![chart] };
    Figure { title, panels: vec![panel], legend: vec![legend] }
}
