//! A page of lines, marks and text, which every format of picture is written from. Sizes are in points.

use std::sync::Once;

use plotters::style::text_anchor::HPos;
use plotters::style::{Color, FontDesc, FontStyle, IntoFont, RGBAColor, RGBColor, WHITE};

use super::figure::{At, Entry, Key, Stroke, Symbol};
use super::palette::INK;
use crate::input::io::json::shorten;

/// plotters draws on whole units, so a point is divided into this number of units.
pub const UNITS: f64 = 20.0;
/// The size of titles.
pub const TEXT: f64 = 12.0;
/// The size of ticks, labels and legends.
pub const SMALL: f64 = 10.5;
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
/// The width of the sample beside a legend's text.
pub const KEY_WIDTH: f64 = 24.0;
/// The lengths of a dash, and of the gap after it.
const DASHES: (f64, f64) = (4.5, 3.0);
const DOTS: (f64, f64) = (1.5, 2.0);

/// A white page, with its elements in the order in which they are drawn.
pub struct Canvas {
    pub size: At,
    pub elements: Vec<(Element, RGBAColor)>,
}

/// The shapes that a format of picture must be able to draw.
pub enum Element {
    /// A line through its `points`, in their order.
    Line { points: Vec<At>, width: f64, dashes: Option<(f64, f64)> },
    /// A filled shape, by its corners.
    Polygon(Vec<At>),
    /// A filled rectangle, by its upper left and lower right corners.
    Rectangle([At; 2]),
    /// A ring with a line of this `width`, or a filled disc if there is no width.
    Circle { center: At, radius: f64, width: Option<f64> },
    /// Text whose vertical middle is level with `at`. Upright text reads from the bottom to the top.
    Text { text: String, at: At, size: f64, anchor: HPos, is_upright: bool },
}

impl Canvas {
    fn add(&mut self, element: Element, color: RGBColor) {
        self.elements.push((element, color.into()));
    }

    pub fn line(&mut self, points: &[At], color: RGBColor, width: f64) {
        self.add(Element::Line { points: points.into(), width, dashes: None }, color);
    }

    pub fn stroke(&mut self, points: &[At], color: RGBColor, stroke: Stroke) {
        let (width, dashes) = match stroke {
            Stroke::Solid => (1.6, None),
            Stroke::Thin => (1.0, None),
            Stroke::Dashed => (1.0, Some(DASHES)),
            Stroke::Dotted => (1.5, Some(DOTS)),
        };
        self.add(Element::Line { points: points.into(), width, dashes }, color);
    }

    pub fn band(&mut self, outline: &[At], color: RGBColor) {
        self.elements.push((Element::Polygon(outline.into()), color.mix(0.25)));
    }

    /// Draws a bar with `text` in it, if the text fits. A white edge separates the bar from the next one.
    pub fn bar(&mut self, [(left, top), (right, bottom)]: [At; 2], color: RGBColor, text: &str) {
        let (width, height) = (right - left, bottom - top);
        let corners = [(left, top), (left + (width - 0.5).max(0.8 * width).max(0.05), top + height.max(0.05))];
        self.add(Element::Rectangle(corners), color);
        let size = (0.75 * height).min(9.0);
        if size >= 5.0 && !text.is_empty() && text_width(text, size) + 2.0 < width {
            self.text(text, (left.midpoint(right), top.midpoint(bottom) + 0.1 * size), (size, WHITE), HPos::Center);
        }
    }

    pub fn block(&mut self, [(left, top), (right, bottom)]: [At; 2], color: RGBColor) {
        self.add(Element::Rectangle([(left, top), (right.max(left + 0.05), bottom.max(top + 0.05))]), color);
    }

    pub fn mark(&mut self, (x, y): At, symbol: Symbol, color: RGBColor) {
        const ARM: f64 = 2.6;
        let circle = |radius, width| Element::Circle { center: (x, y), radius, width };
        match symbol {
            Symbol::Dot => self.add(circle(2.1, None), color),
            Symbol::Hollow => {
                self.add(circle(2.6, None), WHITE);
                self.add(circle(2.6, Some(1.1)), color);
            }
            Symbol::Ring => self.add(circle(5.8, Some(1.7)), color),
            Symbol::Diamond => {
                let corners = [(-1.0, 0.0), (0.0, 1.0), (1.0, 0.0), (0.0, -1.0), (-1.0, 0.0), (0.0, 1.0)];
                self.line(&corners.map(|(dx, dy)| (x + 7.5 * dx, y + 7.5 * dy)), color, 1.3);
            }
            Symbol::Cross => {
                [ARM, -ARM].iter().for_each(|arm| self.line(&[(x - ARM, y - arm), (x + ARM, y + arm)], color, 1.2));
            }
        }
    }

    pub fn text(&mut self, text: &str, at: At, (size, color): (f64, RGBColor), anchor: HPos) {
        self.add(Element::Text { text: text.into(), at, size, anchor, is_upright: false }, color);
    }

    /// Draws text on a pale patch, so that it can be read over lines.
    pub fn label(&mut self, text: &str, (x, y): At, half_width: f64, color: RGBColor) {
        let corners = [(x - half_width - 1.0, y - 6.5), (x + half_width + 1.0, y + 4.5)];
        self.elements.push((Element::Rectangle(corners), WHITE.mix(0.75)));
        self.text(text, (x, y), (SMALL, color), HPos::Center);
    }

    pub fn upright_text(&mut self, text: &str, at: At) {
        self.add(Element::Text { text: text.into(), at, size: TEXT, anchor: HPos::Center, is_upright: true }, INK);
    }

    pub fn legend_entry(&mut self, entry: &Entry, (x, y): At) {
        let right = x + KEY_WIDTH - 4.5;
        match entry.key {
            Key::Line(stroke) => self.stroke(&[(x, y), (right, y)], entry.color, stroke),
            Key::Mark(symbol) => self.mark((x.midpoint(right), y), symbol, entry.color),
            Key::Patch => self.bar([(x, y - 4.5), (right, y + 4.5)], entry.color, ""),
            Key::Strip => self.bar([(x, y - 1.5), (right, y + 1.5)], entry.color, ""),
            Key::Band => {
                self.band(&[(x, y - 4.0), (right, y - 4.0), (right, y + 4.0), (x, y + 4.0)], entry.color);
                self.stroke(&[(x, y), (right, y)], entry.color, Stroke::Solid);
            }
        }
        self.text(&entry.text, (x + KEY_WIDTH, y), (SMALL, INK), HPos::Left);
    }
}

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
