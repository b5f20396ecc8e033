//! Tells instants, such as the times of arrival in a log, from durations.

use itertools::Itertools;

use crate::error::{Error, Result};

const REMEDY: &str = "set `gaps` to true for the gaps between them, or name two columns, as in \"end - start\"";

/// The years from 2004 to 2096, in seconds since 1970.
const DATES: std::ops::Range<f64> = 1.1e9..4e9;
/// A clock has run for at least this long when it is first read.
const LEAST_READING: f64 = 1000.0;

/// Refuses `times` that seem to be readings of a clock. They `have_colons` if they are written like `10:00:01`.
///
/// Such readings are nearly in order, and differ little beside their size. Sorted durations differ more.
pub fn check(times: &[f64], have_colons: bool) -> Result<()> {
    let Some((least, greatest)) = times.iter().copied().minmax().into_option() else { return Ok(()) };
    let rises = times.windows(2).filter(|pair| pair[1] > pair[0]).count();
    let falls = times.windows(2).filter(|pair| pair[1] < pair[0]).count();
    let is_in_order = 5 * rises.min(falls) < rises.max(falls);
    let spread = (greatest - least) / least;

    let is_date_in = |per_second: f64| DATES.contains(&(least / per_second)) && spread < 0.2;
    // Seconds since 1970 need a further sign, as durations in nanoseconds are as large.
    let are_dates = [1e3, 1e6, 1e9].into_iter().any(is_date_in)
        || (is_date_in(1.0) && (is_in_order || (spread > 0.0 && spread < 1e-3)));
    let is_narrow = least >= LEAST_READING && spread < if have_colons { 0.2 } else { 0.01 };
    let is_running_clock = is_narrow && is_in_order && rises + falls >= 3;
    if !are_dates && !is_running_clock {
        return Ok(());
    }
    let problem = format!("holds instants, and not gaps or durations: all lie from {least} to {greatest}");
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
