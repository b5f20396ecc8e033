//! Finds how a server's speed, or the rate of arrivals, changes over time.
//!
//! Slow spells and bursts are both a hidden [`chain`] of two states. [`slowdown`] and [`bursts`] give its likelihood,
//! which [`ascent`] maximizes from several [`starts`]. Arrivals may instead follow a [`cycle`] with some [`period`].
//! [`speed`] and [`arrivals`] decide whether there is a pattern, and check it against the data.

mod arrivals;
mod ascent;
mod blurred;
mod bursts;
mod chain;
mod cycle;
mod period;
mod series;
mod slowdown;
mod speed;
mod spells;
mod starts;
mod views;
mod work;

use std::path::Path;

use serde_json::Value;

use self::series::Series;
use crate::error::{Error, Result, suggest};
use crate::output::report::{PatternFit, Varying};

/// Finds the `pattern`, which is `speed` or `arrivals`, in the times that `selection` picks, as for `fit_selection`.
pub fn fit_pattern(selection: &Value, file: Option<&Path>, pattern: &str, period: Option<f64>) -> Result<PatternFit> {
    let unknown = || format!("`{pattern}` is unknown; {}", suggest(pattern, &["speed", "arrivals"].map(String::from)));
    let varying = serde_plain::from_str(pattern).map_err(|_| Error::input(unknown()).at("pattern"))?;
    if period.is_some() && varying == Varying::Speed {
        return Err(Error::input("is only for a pattern of arrivals; leave it out").at("period"));
    }
    let Series { times, read, warnings } = Series::read(selection, file, varying)?;
    let mut fit = match varying {
        Varying::Speed => speed::fit(&times)?,
        Varying::Arrivals => arrivals::fit(&times, period)?,
    };
    fit.warnings.extend(warnings);
    Ok(PatternFit { read, ..fit })
}
