//! Writes a canvas as an antialiased PNG.

use ab_glyph::{Font, FontRef, OutlineCurve};
use plotters::style::RGBAColor;
use plotters::style::text_anchor::HPos;
use tiny_skia::{Color, FillRule, Paint, Path, PathBuilder, Pixmap, Stroke, StrokeDash, Transform};

use super::canvas::{Canvas, Element};
use super::figure::At;

/// The pixels in one point, which gives about 290 pixels to the inch.
const SCALE: f32 = 3.0;

pub fn render(Canvas { size, elements }: &Canvas) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let font = FontRef::try_from_slice(dejavu::sans::regular())?;
    let [width, height] = [size.0, size.1].map(|points| (points as f32 * SCALE) as u32);
    let (mut pixels, scale) =
        (Pixmap::new(width, height).ok_or("it is too large")?, Transform::from_scale(SCALE, SCALE));
    pixels.fill(Color::WHITE);
    for &(ref element, RGBAColor(red, green, blue, opacity)) in elements {
        let mut paint = Paint::default();
        paint.set_color_rgba8(red, green, blue, (255.0 * opacity).round() as u8);
        let pen = |width: f64| Stroke { width: width as f32, ..Stroke::default() };
        let (path, pen) = match *element {
            Element::Line { ref points, width, dashes } => {
                let dash = dashes.and_then(|(dash, gap)| StrokeDash::new(vec![dash as f32, gap as f32], 0.0));
                (path_through(points), Some(Stroke { dash, ..pen(width) }))
            }
            Element::Polygon(ref outline) => (path_through(outline), None),
            Element::Rectangle([a, b]) => (path_through(&[a, (b.0, a.1), b, (a.0, b.1)]), None),
            Element::Circle { center: (x, y), radius, width } => {
                (PathBuilder::from_circle(x as f32, y as f32, radius as f32), width.map(pen))
            }
            Element::Text { ref text, at: (x, y), size, anchor, is_upright } => {
                let place =
                    Transform::from_translate(x as f32, y as f32).pre_rotate(if is_upright { -90.0 } else { 0.0 });
                (outline(&font, text, size as f32, anchor).and_then(|path| path.transform(place)), None)
            }
        };
        match (path, pen) {
            (Some(path), Some(pen)) => pixels.stroke_path(&path, &paint, &pen, scale, None),
            (Some(path), None) => pixels.fill_path(&path, &paint, FillRule::Winding, scale, None),
            // Blank text and a line of one point have no path.
            (None, _) => {}
        }
    }
    Ok(encode(&pixels)?)
}

/// The page is opaque, so its premultiplied pixels are the same as plain ones.
fn encode(pixels: &Pixmap) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, pixels.width(), pixels.height());
    encoder.set_color(png::ColorType::Rgba);
    // Flat colours compress well without a filter.
    encoder.set_filter(png::Filter::NoFilter);
    encoder.write_header()?.write_image_data(pixels.data())?;
    Ok(bytes)
}

fn path_through(points: &[At]) -> Option<Path> {
    let (mut path, (&(x, y), rest)) = (PathBuilder::new(), points.split_first()?);
    path.move_to(x as f32, y as f32);
    rest.iter().for_each(|&(x, y)| path.line_to(x as f32, y as f32));
    path.finish()
}

/// The outline of `text`, with its anchor at the origin.
fn outline(font: &FontRef<'_>, text: &str, size: f32, anchor: HPos) -> Option<Path> {
    // The path is built in the font's units, in which y points up.
    let (mut path, em) = (PathBuilder::new(), font.units_per_em()?);
    let (mut width, mut previous, mut previous_top) = (0.0, None, (0.0, 0.0));
    for id in text.chars().map(|character| font.glyph_id(character)) {
        let left = width + previous.replace(id).map_or(0.0, |previous| font.kern_unscaled(previous, id));
        width = left + font.h_advance_unscaled(id);
        let Some(glyph) = font.outline(id) else { continue };
        let (middle, top, bottom) =
            (glyph.bounds.min.x.midpoint(glyph.bounds.max.x), glyph.bounds.min.y, glyph.bounds.max.y);
        // An accent, as in T̂, takes no room of its own. It is centred just above the previous glyph.
        let is_accent = width == left && bottom > 0.0;
        let (dx, dy) =
            if is_accent { (previous_top.0 - middle, previous_top.1 + 0.04 * em - bottom) } else { (left, 0.0) };
        previous_top = (middle + dx, top + dy);
        for curve in glyph.curves {
            let (OutlineCurve::Line(start, _) | OutlineCurve::Quad(start, ..) | OutlineCurve::Cubic(start, ..)) = curve;
            if path.last_point() != Some((start.x + dx, start.y + dy).into()) {
                path.move_to(start.x + dx, start.y + dy);
            }
            match curve {
                OutlineCurve::Line(_, a) => path.line_to(a.x + dx, a.y + dy),
                OutlineCurve::Quad(_, a, b) => path.quad_to(a.x + dx, a.y + dy, b.x + dx, b.y + dy),
                OutlineCurve::Cubic(_, a, b, c) => {
                    path.cubic_to(a.x + dx, a.y + dy, b.x + dx, b.y + dy, c.x + dx, c.y + dy)
                }
            }
        }
    }
    let before_anchor = match anchor {
        HPos::Left => 0.0,
        HPos::Center => width / 2.0,
        HPos::Right => width,
    };
    path.finish()?.transform(Transform::from_scale(size / em, -size / em).pre_translate(-before_anchor, -em / 4.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_holds_the_antialiased_page() {
        // The right edge of the rectangle covers half of the fifth pixel.
        let elements = vec![(Element::Rectangle([(0.0, 0.0), (1.5, 1.0)]), RGBAColor(0, 0, 255, 1.0))];
        let file = render(&Canvas { size: (2.0, 1.0), elements }).unwrap();
        let mut pixels = [0; 6 * 3 * 4];
        png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap().next_frame(&mut pixels).unwrap();
        assert_eq!((&pixels[..4], &pixels[20..24]), (&[0, 0, 255, 255][..], &[255; 4][..]));
        assert!((120..136).contains(&pixels[16]), "{pixels:?}");
    }

    #[test]
    fn text_is_anchored_and_an_accent_sits_above_its_letter() {
        let font = FontRef::try_from_slice(dejavu::sans::regular()).unwrap();
        let bounds = |text, anchor| outline(&font, text, 100.0, anchor).unwrap().bounds();
        let (plain, accented) = (bounds("T", HPos::Center), bounds("T̂", HPos::Center));
        assert!((plain.left() + plain.right()).abs() < 1.0 && plain.top() < 0.0 && plain.bottom() > 0.0, "{plain:?}");
        assert_eq!((accented.left(), accented.right()), (plain.left(), plain.right()));
        assert!(accented.top() < plain.top() - 20.0, "{accented:?}");
        assert!(bounds("10", HPos::Right).right() < 0.0 && bounds("10", HPos::Left).left() > 0.0);
    }
}
