//! Writes a canvas as SVG.

use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{Pos, VPos};

use super::canvas::{Canvas, Element, UNITS, font};
use super::figure::At;

pub fn render(Canvas { size: (width, height), elements }: &Canvas) -> Result<String, Box<dyn std::error::Error>> {
    let units = |(x, y): At| ((x * UNITS).round() as i32, (y * UNITS).round() as i32);
    let path = |points: &[At]| points.iter().copied().map(units).collect::<Vec<_>>();
    let mut svg = String::new();
    let page = SVGBackend::with_string(&mut svg, ((width * UNITS) as u32, (height * UNITS) as u32)).into_drawing_area();
    page.fill(&WHITE)?;
    for (element, color) in elements {
        let pen = |width: f64| color.stroke_width((width * UNITS) as u32);
        match *element {
            Element::Line { ref points, width, dashes: None } => page.draw(&PathElement::new(path(points), pen(width))),
            Element::Line { ref points, width, dashes: Some(dashes) } => {
                page.draw(&DashedPathElement::new(path(points), units(dashes).0, units(dashes).1, pen(width)))
            }
            Element::Polygon(ref outline) => page.draw(&Polygon::new(path(outline), color.filled())),
            Element::Rectangle(corners) => page.draw(&Rectangle::new(corners.map(units), color.filled())),
            Element::Circle { center, radius, width } => {
                page.draw(&Circle::new(units(center), (radius * UNITS) as i32, width.map_or(color.filled(), pen)))
            }
            Element::Text { ref text, at, size, anchor, is_upright } => {
                let font =
                    font(size).transform(if is_upright { FontTransform::Rotate270 } else { FontTransform::None });
                page.draw_text(text, &font.color(color).pos(Pos::new(anchor, VPos::Center)), units(at))
            }
        }?;
    }
    page.present()?;
    drop(page);
    // The view box stays in units, and the size of the picture becomes points.
    let size = |scale: f64| format!(r#"width="{}" height="{}""#, width * scale, height * scale);
    Ok(svg.replacen(&size(UNITS), &size(1.0), 1))
}
