//! Chooses a design: the best by simulation, beside those that the estimates would pick.
//!
//! A [`Space`] has the candidates. A `Screen` drops those that floors rule out, and the rest become entrants, whose rounds
//! an [`Examiner`] runs. `by_metric` and `by_key` decide who runs next, and `verdict` says what has been found.

mod by_key;
mod by_metric;
mod entrant;
mod examiner;
mod judge;
mod line;
mod lines;
mod pairs;
mod race;
mod reasons;
mod schedule;
mod scout;
mod screen;
mod search;
mod space;
mod trial;
mod verdict;

pub use self::examiner::Examiner;
use self::judge::{Judge, Tally};
pub use self::judge::{Remote, Task};
use self::lines::Region;
pub use self::schedule::Effort;
use self::search::Search;
pub use self::space::Space;
use super::simulated::ProgressFn;
use crate::error::Result;
use crate::numerics::unless_halted;
use crate::output::report::Optimum;

/// Searches the space of an `examiner`, and gives what it has if the work is halted.
///
/// Other processes may run its rounds. They are `remote`, and know the question by the number that comes with them.
pub fn optimize(
    examiner: &Examiner,
    remote: Option<(Remote<'_>, usize)>,
    effort: Effort,
    on_progress: ProgressFn<'_>,
) -> Result<Optimum> {
    let (space, tally) = (&examiner.space, Tally::default());
    let mut search = Search::new(Judge { examiner, remote, tally: &tally, on_progress }, effort);
    let mut scouts = Vec::new();
    let mut run = || match space.levels.as_ref().zip(space.choices()) {
        Some((levels, choices)) => {
            let region = Region::whole(space, choices);
            if effort.is_hurried {
                scouts = scout::scout(search.judge, &region, levels)?;
            }
            // Shorter rounds would prove no level feasible, and so lead through them all.
            search.effort = Effort::default();
            if effort.is_first { Ok(false) } else { by_key::search(&mut search, region, levels).map(|()| true) }
        }
        None => by_metric::search(&mut search).map(|()| true),
    };
    let (is_whole, raced) = (unless_halted(run())? == Some(true), search.entrants.len());
    match &space.levels {
        _ if !is_whole => search.cut_short(scouts),
        Some(levels) => _ = unless_halted(by_key::explain(&mut search, levels))?,
        None => _ = unless_halted(by_metric::explain(&mut search))?,
    }
    verdict::of(search, raced, is_whole)
}
