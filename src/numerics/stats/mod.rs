//! Estimates with 95% intervals, from independent replications.

mod histogram;
mod interval;
mod quantile;
mod regression;
mod sample;
mod serial;
mod series;
mod survival;
mod trend;
mod weighted;

pub use histogram::{Histogram, RESOLUTION};
pub use interval::{Interval, infinite_if_null, round_to};
pub use quantile::{LEAST_INDEPENDENT_BEYOND, Pooled, Quantiles};
pub use regression::Regression;
pub use sample::{Sample, Totals, students_t};
pub use serial::Dependence;
pub use series::Series;
pub use survival::KaplanMeier;
pub use trend::Trend;
pub use weighted::{WeightedTail, WeightedTimes, small_share};
