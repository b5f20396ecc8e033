//! Estimates with 95% intervals, from independent replications.

mod histogram;
mod interval;
mod quantile;

pub use histogram::{Histogram, RESOLUTION};
pub use interval::{Interval, Totals, round_to};
pub use quantile::Quantiles;
