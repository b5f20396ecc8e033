//! Enough of the data and of the fitted levels to draw them over time.

use super::cycle::{Cycle, Folded};
use super::spells::Spells;
use crate::numerics::round_to;
use crate::output::report::{Level, View};

type Line = Vec<(f64, f64)>;

const MOST_TASKS: usize = 800;
const MOST_BINS: usize = 200;
/// More steps than this would merge into a block, so the levels are then drawn as flat lines.
const MOST_STEPS: usize = 80;
/// The number of spells in a closer look.
const CLOSER: usize = 12;
pub const WHOLE: &str = "the whole series";

/// The times of tasks that begin and end at the `instants`. Many are thinned, as means would hide brief spells.
pub fn of_tasks(title: &str, instants: &[f64], fitted: Vec<Line>) -> View {
    let stride = (instants.len() - 1).div_ceil(MOST_TASKS).max(1);
    let tasks = instants.windows(2).step_by(stride).map(|ends| (ends[0].midpoint(ends[1]), ends[1] - ends[0]));
    let title = if stride > 1 { format!("{title}, one task in {stride}") } else { title.into() };
    view(title, tasks.collect(), fitted)
}

/// The rate of arrivals in equal bins of time.
pub fn of_arrivals(title: &str, instants: &[f64], fitted: Vec<Line>) -> View {
    let bins = (instants.len() / 6).clamp(MOST_BINS / 4, MOST_BINS);
    let (start, width) = (instants[0], (instants[instants.len() - 1] - instants[0]) / bins as f64);
    let before = |bin: usize| instants.partition_point(|instant| *instant <= start + width * bin as f64);
    let point = |bin: usize| (start + width * (bin as f64 + 0.5), (before(bin + 1) - before(bin)) as f64 / width);
    view(title.into(), (0..bins).map(point).collect(), fitted)
}

/// The whole series, and a closer look if it has many `spells`. `draw` makes each view.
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
    let mut views = vec![draw(WHOLE, instants, fitted)];
    if starts.len() > 2 * CLOSER {
        // The start of a log is often not typical of it.
        let middle = &starts[(starts.len() - CLOSER) / 2..][..=CLOSER];
        let [from, to] = [0, CLOSER].map(|spell| instants.partition_point(|instant| *instant < middle[spell].0));
        let shown = &instants[from.saturating_sub(1)..(to + 1).min(instants.len())];
        views.push(draw("some spells", shown, vec![stairs(&middle[..CLOSER], middle[CLOSER].0)]));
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
    let is_legible = span / cycle.period * cycle.steps.len() as f64 <= 1.5 * MOST_STEPS as f64;
    let whole = of_arrivals(WHOLE, instants, if is_legible { up_to(span) } else { Vec::new() });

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
    let rounded = |line: Line| {
        line.into_iter().filter(|(_, y)| y.is_finite()).map(|(x, y)| (round_to(x, 9), round_to(y, 4))).collect()
    };
    View { title, data: rounded(data), fitted: fitted.into_iter().map(rounded).collect() }
}
