//! Lines, marks and text on an SVG page, measured in points.

use std::sync::Once;

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::failed;
use super::figure::{At, Entry, Key, Stroke, Symbol};
use super::palette::INK;
use crate::error::Result;

/// plotters draws on whole units, so it is given this many to a point.
const UNITS: f64 = 20.0;
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
pub const TEXT: f64 = 12.0;
pub const SMALL: f64 = 10.5;
/// The room for a legend's sample.
pub const KEY_WIDTH: f64 = 24.0;

pub fn svg(size: At, draw: impl FnOnce(&Canvas<'_>) -> Result<()>) -> Result<String> {
    let (width, height) = (size.0.ceil(), size.1.ceil());
    let mut svg = String::new();
    {
        let canvas = Canvas(
            SVGBackend::with_string(&mut svg, ((width * UNITS) as u32, (height * UNITS) as u32)).into_drawing_area(),
        );
        canvas.0.fill(&WHITE).map_err(failed)?;
        draw(&canvas)?;
        canvas.0.present().map_err(failed)?;
    }
    let size = |scale: f64| format!(r#"width="{}" height="{}""#, width * scale, height * scale);
    Ok(svg.replacen(&size(UNITS), &size(1.0), 1))
}

fn font(size: f64) -> FontDesc<'static> {
    static IS_REGISTERED: Once = Once::new();
    IS_REGISTERED.call_once(|| drop(plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())));
    // plotters measures a font by its line, which is 1.24 times its size.
    (FONT, size * UNITS * 1.24).into_font()
}

pub fn text_width(text: &str, size: f64) -> f64 {
    font(size).box_size(text).map_or(0.0, |(width, _)| f64::from(width) / UNITS / 1.06)
}

/// Cuts `text` short, if it is wider than `width`.
pub fn fit(text: &str, width: f64, size: f64) -> String {
    let count = text.chars().count().min(200);
    let shortened = (1..=count).rev().map(|length| crate::input::io::json::shorten(text, length));
    shortened.into_iter().find(|text| text_width(text, size) <= width).unwrap_or_default()
}

/// Breaks `text` into lines after its commas.
pub fn wrap(text: &str, width: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in text.split_inclusive(", ") {
        match lines.last_mut() {
            Some(line) if text_width(&format!("{line}{part}"), TEXT) <= width => line.push_str(part),
            _ => lines.push(fit(part, width, TEXT)),
        }
    }
    lines
}

pub struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

fn units((x, y): At) -> (i32, i32) {
    ((x * UNITS).round() as i32, (y * UNITS).round() as i32)
}

fn pen(color: RGBColor, width: f64) -> ShapeStyle {
    color.stroke_width((width * UNITS) as u32)
}

impl Canvas<'_> {
    pub fn line(&self, points: &[At], color: RGBColor, width: f64) -> Result<()> {
        self.0
            .draw(&PathElement::new(points.iter().copied().map(units).collect::<Vec<_>>(), pen(color, width)))
            .map_err(failed)
    }

    pub fn stroke(&self, points: &[At], color: RGBColor, stroke: Stroke) -> Result<()> {
        match stroke {
            Stroke::Solid => self.line(points, color, 1.6),
            Stroke::Thin => self.line(points, color, 1.0),
            Stroke::Dashed => {
                let (dash, space) = units((4.5, 3.0));
                self.0
                    .draw(&DashedPathElement::new(points.iter().copied().map(units), dash, space, pen(color, 1.0)))
                    .map_err(failed)
            }
        }
    }

    pub fn band(&self, outline: &[At], color: RGBColor) -> Result<()> {
        self.0
            .draw(&Polygon::new(outline.iter().copied().map(units).collect::<Vec<_>>(), color.mix(0.25).filled()))
            .map_err(failed)
    }

    /// With `text` in it, if that fits. A white edge parts it from the next.
    pub fn bar(&self, [(left, top), (right, bottom)]: [At; 2], color: RGBColor, text: &str) -> Result<()> {
        let (width, height) = (right - left, bottom - top);
        let corners = [(left, top), (left + (width - 0.5).max(0.8 * width).max(0.05), top + height.max(0.05))];
        self.0.draw(&Rectangle::new(corners.map(units), color.filled())).map_err(failed)?;
        let size = (0.75 * height).min(9.0);
        match size >= 5.0 && !text.is_empty() && text_width(text, size) + 2.0 < width {
            true => {
                self.text(text, (left.midpoint(right), top.midpoint(bottom) + 0.1 * size), (size, WHITE), HPos::Center)
            }
            false => Ok(()),
        }
    }

    fn circle(&self, at: At, radius: f64, style: ShapeStyle) -> Result<()> {
        self.0.draw(&Circle::new(units(at), (radius * UNITS) as i32, style)).map_err(failed)
    }

    pub fn mark(&self, (x, y): At, symbol: Symbol, color: RGBColor) -> Result<()> {
        const ARM: f64 = 2.6;
        match symbol {
            Symbol::Dot => self.circle((x, y), 2.1, color.filled()),
            Symbol::Hollow => {
                self.circle((x, y), 2.6, WHITE.filled()).and_then(|()| self.circle((x, y), 2.6, pen(color, 1.1)))
            }
            Symbol::Ring => self.circle((x, y), 5.8, pen(color, 1.7)),
            Symbol::Diamond => {
                let corners = [(-1.0, 0.0), (0.0, 1.0), (1.0, 0.0), (0.0, -1.0), (-1.0, 0.0), (0.0, 1.0)];
                self.line(&corners.map(|(dx, dy)| (x + 7.5 * dx, y + 7.5 * dy)), color, 1.3)
            }
            Symbol::Cross => {
                [ARM, -ARM].iter().try_for_each(|arm| self.line(&[(x - ARM, y - arm), (x + ARM, y + arm)], color, 1.2))
            }
        }
    }

    pub fn text(&self, text: &str, at: At, (size, color): (f64, RGBColor), anchor: HPos) -> Result<()> {
        self.0.draw_text(text, &font(size).color(&color).pos(Pos::new(anchor, VPos::Center)), units(at)).map_err(failed)
    }

    /// Text on a pale patch, so that it can be read over lines.
    pub fn label(&self, text: &str, (x, y): At, half_width: f64, color: RGBColor) -> Result<()> {
        let corners = [(x - half_width - 1.0, y - 6.5), (x + half_width + 1.0, y + 4.5)].map(units);
        self.0.draw(&Rectangle::new(corners, WHITE.mix(0.75).filled())).map_err(failed)?;
        self.text(text, (x, y), (SMALL, color), HPos::Center)
    }

    pub fn upright(&self, text: &str, at: At) -> Result<()> {
        let style =
            font(TEXT).transform(FontTransform::Rotate270).color(&INK).pos(Pos::new(HPos::Center, VPos::Center));
        self.0.draw_text(text, &style, units(at)).map_err(failed)
    }

    pub fn entry(&self, entry: &Entry, (x, y): At) -> Result<()> {
        let right = x + KEY_WIDTH - 4.5;
        match entry.key {
            Key::Line(stroke) => self.stroke(&[(x, y), (right, y)], entry.color, stroke)?,
            Key::Mark(symbol) => self.mark((x.midpoint(right), y), symbol, entry.color)?,
            Key::Patch => self.bar([(x, y - 4.5), (right, y + 4.5)], entry.color, "")?,
            Key::Band => {
                self.band(&[(x, y - 4.0), (right, y - 4.0), (right, y + 4.0), (x, y + 4.0)], entry.color)?;
                self.stroke(&[(x, y), (right, y)], entry.color, Stroke::Solid)?;
            }
        }
        self.text(&entry.text, (x + KEY_WIDTH, y), (SMALL, INK), HPos::Left)
    }
}
