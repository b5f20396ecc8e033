//! Where the panels, the title and the legend of a figure go. Sizes are in points.

use plotters::style::text_anchor::HPos;

use super::axis::Kind;
use super::canvas::{Canvas, KEY_WIDTH, SMALL, TEXT, text_width, truncate, wrap};
use super::figure::{At, Chart, Figure, Panel, Shape};
use super::frame::{CROSS_ROW, Frame};
use super::palette::INK;

const LINE: f64 = 17.0;
const MARGIN: f64 = 12.0;
const GAP: f64 = 14.0;
const LEGEND_ROWS: usize = 24;

pub fn draw(figure: &Figure) -> Canvas {
    let (layout, count) = (PanelLayout::new(figure), figure.panels.len().max(1));
    let (inset, columns) = (layout.inset, if count == 4 { 2 } else { count.min(3) });
    let panel_size = (inset.0 + layout.chart_width + GAP, inset.1 + layout.stack_height() + 30.0);

    let entries = figure.legend.iter().flatten();
    let legend_column = widest(entries.clone().map(|entry| &entry.text)) + KEY_WIDTH + GAP;
    let legend_columns = if layout.is_against_time { 1 } else { entries.count().div_ceil(LEGEND_ROWS) };
    let legend_width = legend_columns as f64 * legend_column;
    let legend_rows = figure.legend.iter().map(|group| group.len() + 1).sum::<usize>().min(LEGEND_ROWS + 1);
    let width = 2.0 * MARGIN + columns as f64 * panel_size.0 + legend_width;
    let title = wrap(&figure.title, width - 2.0 * MARGIN - inset.0);
    let body = (count.div_ceil(columns) as f64 * panel_size.1).max(inset.1 + legend_rows as f64 * LINE);
    let height = 2.0 * MARGIN + title.len() as f64 * LINE + body;
    let mut canvas = Canvas { size: (width.ceil(), height.ceil()), elements: Vec::new() };

    for (i, line) in title.iter().enumerate() {
        canvas.text(line, (MARGIN + inset.0, MARGIN + (i as f64 + 0.3) * LINE), (TEXT, INK), HPos::Left);
    }
    let top = MARGIN + title.len() as f64 * LINE;
    for (i, panel) in figure.panels.iter().enumerate() {
        let (row, column) = ((i / columns) as f64, (i % columns) as f64);
        layout.draw(&mut canvas, panel, (MARGIN + column * panel_size.0, top + row * panel_size.1));
    }
    let left = MARGIN + columns as f64 * panel_size.0;
    if layout.is_against_time {
        let mut top = top + inset.1;
        for (group, height) in figure.legend.iter().zip(&layout.chart_heights) {
            for (row, entry) in group.iter().enumerate() {
                canvas.legend_entry(entry, (left, top + (row as f64 + 0.5) * LINE));
            }
            top += height + GAP;
        }
        return canvas;
    }
    let groups = figure.legend.iter().filter(|group| !group.is_empty()).enumerate();
    for (i, (group, entry)) in groups.flat_map(|(g, group)| group.iter().map(move |entry| (g, entry))).enumerate() {
        let (row, column) = ((i % LEGEND_ROWS) as f64 + 0.5 + 0.6 * group as f64, (i / LEGEND_ROWS) as f64);
        canvas.legend_entry(entry, (left + column * legend_column, top + inset.1 + row * LINE));
    }
    canvas
}

fn widest<'a>(texts: impl Iterator<Item = &'a String>) -> f64 {
    texts.map(|text| text_width(text, SMALL)).fold(0.0, f64::max)
}

/// The height of a `chart` against time, whose legend has this number of `entries`.
fn height(chart: &Chart, entries: usize) -> f64 {
    let wanted = match chart.y.kind {
        Kind::Rows(count) => (6.0 * count as f64).clamp(300.0, 480.0),
        _ => 105.0,
    };
    wanted.max(entries as f64 * LINE)
}

/// The sizes that all panels of a figure share.
struct PanelLayout {
    chart_width: f64,
    chart_heights: Vec<f64>,
    /// Whether the figure is one wide stack of charts against time, each with its legend beside it.
    is_against_time: bool,
    /// The room to the left of a panel's charts, and above them.
    inset: At,
}

impl PanelLayout {
    fn new(Figure { panels, legend, .. }: &Figure) -> Self {
        let charts = || panels.iter().flat_map(|panel| &panel.charts);
        let is_against_time = charts().any(|chart| chart.x.kind == Kind::Time);
        let chart_width = match panels.len() {
            _ if is_against_time => 760.0,
            0 | 1 => 470.0,
            _ => 320.0,
        };
        let chart_heights = match charts().count() > panels.len() {
            _ if is_against_time => charts().zip(legend).map(|(chart, group)| height(chart, group.len())).collect(),
            true => vec![260.0, 140.0],
            false => vec![300.0],
        };

        let ticks = widest(charts().flat_map(|chart| &chart.y.ticks).map(|(_, label)| label));
        let row = |(shape, _): &(Shape, _)| if let Shape::Unstable(_, row) = shape { row + 1 } else { 0 };
        let crosses = charts().flat_map(|chart| &chart.shapes).map(row).max().unwrap_or(0) as f64;
        let heading = panels.iter().map(|panel| wrap(&panel.title, chart_width).len()).max().unwrap_or(0) as f64 * LINE;
        Self { chart_width, chart_heights, is_against_time, inset: (ticks + 30.0, heading + crosses * CROSS_ROW + 6.0) }
    }

    /// The height of a panel's charts, with a gap under each.
    fn stack_height(&self) -> f64 {
        self.chart_heights.iter().map(|height| height + GAP).sum()
    }

    fn draw(&self, canvas: &mut Canvas, panel: &Panel, corner: At) {
        let (left, mut top) = (corner.0 + self.inset.0, corner.1 + self.inset.1);
        for (i, line) in wrap(&panel.title, self.chart_width).iter().enumerate() {
            let at = (left + self.chart_width / 2.0, corner.1 + (i as f64 + 0.6) * LINE);
            canvas.text(line.trim_end(), at, (TEXT, INK), HPos::Center);
        }
        // A lone chart is as tall as its neighbours' two charts together.
        let heights = if panel.charts.len() == 1 { &[self.stack_height() - GAP] } else { &self.chart_heights[..] };
        for (i, (chart, &height)) in panel.charts.iter().zip(heights).enumerate() {
            let frame = Frame { chart, corner: (left, top), size: (self.chart_width, height) };
            frame.draw_axes(canvas, i + 1 == panel.charts.len());
            frame.draw_shapes(canvas);
            canvas.upright_text(&truncate(&chart.y.title, height + GAP, TEXT), (corner.0 + 7.0, top + height / 2.0));
            top += height + GAP;
        }
    }
}
