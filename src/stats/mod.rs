//! Estimates with 95% intervals, from independent replications.

mod histogram;
mod interval;
mod quantile;
mod sample;

pub use histogram::{Histogram, RESOLUTION};
pub use interval::{Interval, round_to};
pub use quantile::Quantiles;
pub use sample::{Sample, Totals, students_t};
