//! The font of the pictures, and the width of text in it. Sizes are in points.

use std::sync::Once;

use plotters::style::{FontDesc, FontStyle, IntoFont};

use crate::input::io::json::shorten;

/// plotters draws on whole units, so a point is divided into this number of units.
pub const UNITS: f64 = 20.0;
/// The size of titles.
pub const TEXT: f64 = 12.0;
/// The size of ticks, labels and legends.
pub const SMALL: f64 = 10.5;
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

pub fn font(size: f64) -> FontDesc<'static> {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| drop(plotters::style::register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular())));
    // plotters measures a font by its line, which is 1.24 times its size.
    (FAMILY, size * UNITS * 1.24).into_font()
}

pub fn text_width(text: &str, size: f64) -> f64 {
    font(size).box_size(text).map_or(0.0, |(width, _)| f64::from(width) / UNITS / 1.06)
}

/// Cuts `text` short, if it is wider than `width`.
pub fn truncate(text: &str, width: f64, size: f64) -> String {
    let mut shortened = (1..=text.chars().count().min(200)).rev().map(|length| shorten(text, length));
    shortened.find(|text| text_width(text, size) <= width).unwrap_or_default()
}

/// Breaks `text` after its commas into lines that are no wider than `width`.
pub fn wrap(text: &str, width: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in text.split_inclusive(", ") {
        match lines.last_mut() {
            Some(line) if text_width(&format!("{line}{part}"), TEXT) <= width => line.push_str(part),
            _ => lines.push(truncate(part, width, TEXT)),
        }
    }
    lines
}
