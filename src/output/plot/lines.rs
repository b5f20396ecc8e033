//! The figure of a program's own curves.

use super::figure::{At, Chart, Entry, Figure, Key, Shape, Stroke, Symbol};
use super::{axis::Axis, palette};
use crate::error::printable;

/// A curve with more points than this gets no dots.
const MAX_DOTS: usize = 12;

/// `titles` are those of the figure, of x and of y. Each of the `curves` has a name.
pub fn figure(titles: &[String; 3], curves: &[(String, Vec<At>)], (log_x, log_y): (bool, bool)) -> Figure {
    let is_shown = |value: f64, log: bool| value.is_finite() && (!log || value > 0.0);
    let (mut shapes, mut legend, mut xs, mut ys) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, (name, points)) in curves.iter().enumerate() {
        let color = palette::series(index, curves.len());
        for stretch in points.split(|&(x, y)| !is_shown(x, log_x) || !is_shown(y, log_y)) {
            shapes.push((Shape::Line(stretch.to_vec(), Stroke::Solid), color));
            let marked = stretch.iter().filter(|_| points.len() <= MAX_DOTS);
            shapes.extend(marked.map(|&at| (Shape::Mark(at, Symbol::Dot), color)));
            xs.extend(stretch.iter().map(|at| at.0));
            ys.extend(stretch.iter().map(|at| at.1));
        }
        legend.push(Entry { key: Key::Line(Stroke::Solid), color, text: printable(name) });
    }
    let [title, x, y] = titles.each_ref().map(|text| printable(text));
    let (x, y) = (Axis::spanning(x, &xs, log_x, (0.03, 0.03)), Axis::spanning(y, &ys, log_y, (0.04, 0.04)));
    Figure::single(title, "", Chart { x, y, shapes }, legend)
}
