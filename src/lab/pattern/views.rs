//! Enough of the data and of the fitted levels to draw them over time.

use super::cycle::{Cycle, Folded};
use super::spells::Spells;
use crate::numerics::round_to;
use crate::output::report::{Level, View};

type Line = Vec<(f64, f64)>;

const MOST_POINTS: usize = 400;
/// More steps than this would merge into a block, so the levels are then drawn as flat lines.
const MOST_STEPS: usize = 80;
/// The number of spells in a closer look.
const CLOSER: usize = 12;

/// The times of tasks that begin and end at the `instants`. Neighbours are averaged if there are many.
pub fn of_tasks(title: &str, instants: &[f64], fitted: Vec<Line>) -> View {
    let last = instants.len() - 1;
    let block = last.div_ceil(MOST_POINTS).max(1);
    let point = |from: usize| {
        let to = (from + block).min(last);
        (instants[from].midpoint(instants[to]), (instants[to] - instants[from]) / (to - from) as f64)
    };
    let title = if block > 1 { format!("{title}, in means of {block}") } else { title.into() };
    view(title, (0..last).step_by(block).map(point).collect(), fitted)
}

/// The rate of arrivals in equal bins of time.
pub fn of_arrivals(title: &str, instants: &[f64], fitted: Vec<Line>) -> View {
    let bins = (instants.len() / 10).clamp(8, MOST_POINTS / 2);
    let width = instants[instants.len() - 1] / bins as f64;
    let before = |bin: usize| instants.partition_point(|instant| *instant <= width * bin as f64);
    let point = |bin: usize| (width * (bin as f64 + 0.5), (before(bin + 1) - before(bin)) as f64 / width);
    view(title.into(), (0..bins).map(point).collect(), fitted)
}

/// The whole series, and a closer look at its start if it has many `spells`. `draw` makes each view.
pub fn of_spells(
    draw: fn(&str, &[f64], Vec<Line>) -> View,
    instants: &[f64],
    spells: &Spells,
    levels: &[Level],
) -> Vec<View> {
    let starts = Vec::from_iter(spells.starts.iter().map(|&(start, state)| (start, levels[state].mean)));
    let span = instants[instants.len() - 1];
    let flat = |level: &Level| vec![(0.0, level.mean), (span, level.mean)];
    let fitted =
        if starts.len() > MOST_STEPS { levels.iter().map(flat).collect() } else { vec![stairs(&starts, span)] };
    let mut views = vec![draw("the whole series", instants, fitted)];
    if starts.len() > 2 * CLOSER {
        let end = starts[CLOSER].0;
        let shown = &instants[..(instants.partition_point(|instant| *instant < end) + 1).min(instants.len())];
        views.push(draw("the first spells", shown, vec![stairs(&starts[..CLOSER], end)]));
    }
    views
}

/// The whole series, and all its cycles laid over one another.
pub fn of_cycle(instants: &[f64], cycle: &Cycle) -> Vec<View> {
    let up_to = |end: f64| {
        let mut clock = cycle.offset() - cycle.period;
        let steps = cycle.steps.iter().cycle().map(|step| {
            let start = clock;
            clock += cycle.duration(step);
            (start, clock, step.rate())
        });
        let shown = steps.skip_while(|step| step.1 <= 0.0).take_while(|step| step.0 < end);
        vec![stairs(&Vec::from_iter(shown.map(|(start, _, rate)| (start.max(0.0), rate))), end)]
    };
    let span = instants[instants.len() - 1];
    let is_legible = span / cycle.period * cycle.steps.len() as f64 <= 3.0 * MOST_STEPS as f64;
    let whole = of_arrivals("the whole series", instants, if is_legible { up_to(span) } else { Vec::new() });

    let cells = (instants.len() / 20).clamp(8, 168);
    let Folded { counts, exposures, .. } = Folded::new(instants, cycle.period, cells);
    let point = |cell: usize| (cycle.period * (cell as f64 + 0.5) / cells as f64, counts[cell] / exposures[cell]);
    vec![whole, view("the mean of all cycles".into(), (0..cells).map(point).collect(), up_to(cycle.period))]
}

/// A line that keeps each height from its start to the next one, and the last until the `end`.
fn stairs(starts: &[(f64, f64)], end: f64) -> Line {
    let ends = starts.iter().skip(1).map(|next| next.0).chain([end]);
    starts.iter().zip(ends).flat_map(|(&(start, height), end)| [(start, height), (end, height)]).collect()
}

fn view(title: String, data: Line, fitted: Vec<Line>) -> View {
    let rounded = |line: Line| line.into_iter().map(|(x, y)| (round_to(x, 6), round_to(y, 4))).collect();
    View { title, data: rounded(data), fitted: fitted.into_iter().map(rounded).collect() }
}
