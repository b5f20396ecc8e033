//! The colours of plots.

use plotters::style::RGBColor;

pub const INK: RGBColor = RGBColor(40, 40, 40);
pub const GRAY: RGBColor = RGBColor(110, 110, 110);
pub const PALE: RGBColor = RGBColor(190, 190, 190);
pub const GRID: RGBColor = RGBColor(232, 232, 232);

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const DISTINCT: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

/// The colours of many series run from dark to light, so that the order survives a print in gray.
const RAMP: [[f64; 3]; 5] =
    [[60.0, 20.0, 110.0], [40.0, 95.0, 170.0], [25.0, 150.0, 135.0], [125.0, 180.0, 55.0], [240.0, 170.0, 20.0]];

/// The colour of one of `count` series.
pub fn series(index: usize, count: usize) -> RGBColor {
    if count <= DISTINCT.len() {
        return DISTINCT[index];
    }
    let position = index as f64 / (count - 1) as f64 * (RAMP.len() - 1) as f64;
    let below = (position as usize).min(RAMP.len() - 2);
    let channel = |c: usize| (RAMP[below][c] + (position - below as f64) * (RAMP[below + 1][c] - RAMP[below][c])) as u8;
    RGBColor(channel(0), channel(1), channel(2))
}

/// Colours for things that have no order. Each is dark enough for white text, and none is gray.
pub const UNORDERED: [RGBColor; 11] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(218, 155, 0),
    RGBColor(88, 60, 160),
    RGBColor(70, 168, 222),
    RGBColor(150, 30, 70),
    RGBColor(128, 150, 30),
    RGBColor(130, 85, 50),
    RGBColor(15, 95, 80),
];

/// The `color`, mixed with this `share` of white.
pub fn tint(RGBColor(red, green, blue): RGBColor, share: f64) -> RGBColor {
    let mix = |channel: u8| channel + (share * f64::from(255 - channel)) as u8;
    RGBColor(mix(red), mix(green), mix(blue))
}
