//! Tells instants, such as the times of arrival in a log, from durations.

use itertools::Itertools;

use crate::error::{Error, Result};

const REMEDY: &str = "set `gaps` to true for the gaps between them, or name two columns, as in \"end - start\"";

/// The years from 2001 to 2096, in seconds since 1970.
const DATES: std::ops::Range<f64> = 1e9..4e9;

/// Refuses `times` that seem to be readings of a clock.
///
/// Those are nearly in order, and differ little beside their size. Sorted durations differ more.
pub fn check(times: &[f64]) -> Result<()> {
    let Some((least, greatest)) = times.iter().copied().minmax().into_option() else { return Ok(()) };
    let (mut rises, mut falls) = (0, 0);
    for pair in times.windows(2) {
        rises += usize::from(pair[1] > pair[0]);
        falls += usize::from(pair[1] < pair[0]);
    }
    let is_in_order = 5 * rises.min(falls) < rises.max(falls);
    let is_date_in = |per_second: f64| DATES.contains(&(least / per_second)) && greatest < 1.2 * least;
    // No task takes 10¹² of any unit so steadily, whereas 10⁹ nanoseconds are a second.
    let are_dates = [1e3, 1e6, 1e9].into_iter().any(is_date_in) || (is_date_in(1.0) && is_in_order);
    let is_clock = is_in_order && rises + falls >= 4 && greatest - least < 1e-3 * least;
    if !are_dates && !is_clock {
        return Ok(());
    }
    let problem = format!("holds instants, and not gaps or durations, as it seems: all lie from {least} to {greatest}");
    Err(Error::input(format!("{problem}; {REMEDY}; if they are durations, set `gaps` to false")))
}

/// What is wrong with a date among samples.
pub(super) fn date_problem() -> String {
    format!("is a date, so the column holds instants, and not gaps or durations; {REMEDY}")
}

/// The gaps between `instants`, in the order of time.
pub fn gaps(mut instants: Vec<f64>) -> Result<Vec<f64>> {
    if instants.len() < 2 {
        return Err(Error::input("has fewer than two instants, and so no gap; give more, or leave `gaps` out"));
    }
    instants.sort_unstable_by(f64::total_cmp);
    Ok(instants.windows(2).map(|pair| pair[1] - pair[0]).collect())
}
