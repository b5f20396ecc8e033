//! Where the panels, the title and the legend of a figure go.

use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, KEY_WIDTH};
use super::figure::{At, Figure, Key, Panel, Shape};
use super::frame::{CROSS_ROW, Frame};
use super::palette::INK;
use super::text::{SMALL, TEXT, text_width, truncate, wrap};

const LINE: f64 = 17.0;
const MARGIN: f64 = 12.0;
const GAP: f64 = 14.0;
const LEGEND_ROWS: usize = 24;

pub fn draw(figure: &Figure) -> Canvas {
    let layout = Layout::new(figure);
    let mut canvas = Canvas { size: (layout.size.0.ceil(), layout.size.1.ceil()), elements: Vec::new() };
    layout.draw(&mut canvas, figure);
    canvas
}

/// The sizes of a figure's parts, in points.
struct Layout {
    size: At,
    title: Vec<String>,
    columns: usize,
    chart_width: f64,
    chart_heights: &'static [f64],
    /// The room to the left of a panel's charts, and above them.
    inset: At,
    panel_size: At,
    legend_column: f64,
}

impl Layout {
    fn new(figure: &Figure) -> Self {
        let count = figure.panels.len().max(1);
        let columns = if count == 4 { 2 } else { count.min(3) };
        let charts = || figure.panels.iter().flat_map(|panel| &panel.charts);
        let is_timeline = figure.legend.iter().flatten().any(|entry| matches!(entry.key, Key::Patch));
        let chart_width = if is_timeline {
            760.0
        } else if count == 1 {
            470.0
        } else {
            320.0
        };
        let chart_heights: &[f64] = if charts().count() > count { &[260.0, 140.0] } else { &[300.0] };

        let widest =
            |texts: &mut dyn Iterator<Item = &String>| texts.map(|text| text_width(text, SMALL)).fold(0.0, f64::max);
        let ticks = widest(&mut charts().flat_map(|chart| &chart.y.ticks).map(|(_, label)| label));
        let row = |(shape, _): &(Shape, _)| if let Shape::Unstable(_, row) = shape { row + 1 } else { 0 };
        let crosses = charts().flat_map(|chart| &chart.shapes).map(row).max().unwrap_or(0) as f64;
        let heading = if figure.panels.iter().any(|panel| !panel.title.is_empty()) { LINE } else { 0.0 };
        let inset = (ticks + 30.0, heading + crosses * CROSS_ROW + 6.0);
        let stack: f64 = chart_heights.iter().map(|height| height + GAP).sum();
        let panel_size = (inset.0 + chart_width + GAP, inset.1 + stack + 30.0);

        let entries = figure.legend.iter().flatten();
        let legend_column = widest(&mut entries.clone().map(|entry| &entry.text)) + KEY_WIDTH + GAP;
        let legend = entries.count().div_ceil(LEGEND_ROWS) as f64 * legend_column;
        let width = 2.0 * MARGIN + columns as f64 * panel_size.0 + legend;
        let title = wrap(&figure.title, width - 2.0 * MARGIN - inset.0);
        let tallest_legend =
            figure.legend.iter().map(|group| group.len() + 1).sum::<usize>().min(LEGEND_ROWS + 1) as f64 * LINE;
        let body = (count.div_ceil(columns) as f64 * panel_size.1).max(inset.1 + tallest_legend);
        let size = (width, 2.0 * MARGIN + title.len() as f64 * LINE + body);
        Self { size, title, columns, chart_width, chart_heights, inset, panel_size, legend_column }
    }

    fn draw(&self, canvas: &mut Canvas, figure: &Figure) {
        for (i, line) in self.title.iter().enumerate() {
            canvas.text(line, (MARGIN + self.inset.0, MARGIN + (i as f64 + 0.3) * LINE), (TEXT, INK), HPos::Left);
        }
        let top = MARGIN + self.title.len() as f64 * LINE;
        for (i, panel) in figure.panels.iter().enumerate() {
            let (row, column) = ((i / self.columns) as f64, (i % self.columns) as f64);
            self.panel(canvas, panel, (MARGIN + column * self.panel_size.0, top + row * self.panel_size.1));
        }

        let left = MARGIN + self.columns as f64 * self.panel_size.0;
        let groups = figure.legend.iter().filter(|group| !group.is_empty()).enumerate();
        for (i, (group, entry)) in groups.flat_map(|(g, group)| group.iter().map(move |entry| (g, entry))).enumerate() {
            let row = (i % LEGEND_ROWS) as f64 + 0.5 + 0.6 * group as f64;
            canvas.legend_entry(
                entry,
                (left + (i / LEGEND_ROWS) as f64 * self.legend_column, top + self.inset.1 + row * LINE),
            );
        }
    }

    fn panel(&self, canvas: &mut Canvas, panel: &Panel, corner: At) {
        let (left, mut top) = (corner.0 + self.inset.0, corner.1 + self.inset.1);
        let middle = left + self.chart_width / 2.0;
        canvas.text(
            &truncate(&panel.title, self.chart_width, TEXT),
            (middle, corner.1 + 0.6 * LINE),
            (TEXT, INK),
            HPos::Center,
        );
        // A lone chart is as tall as its neighbours' two charts together.
        let whole = [self.chart_heights.iter().map(|height| height + GAP).sum::<f64>() - GAP];
        let heights = if panel.charts.len() == 1 { &whole } else { self.chart_heights };
        for (i, (chart, &height)) in panel.charts.iter().zip(heights).enumerate() {
            let frame = Frame { chart, corner: (left, top), size: (self.chart_width, height) };
            frame.draw_axes(canvas, i + 1 == panel.charts.len());
            frame.draw_shapes(canvas);
            canvas.upright_text(&truncate(&chart.y.title, height + GAP, TEXT), (corner.0 + 7.0, top + height / 2.0));
            top += height + GAP;
        }
    }
}
