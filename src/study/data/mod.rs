//! How far the answers can be trusted, where they rest on samples.
//!
//! The system is run briefly on each of many resamples of the data, and always on the same random numbers as a run on
//! the data itself. The differences are then those of the data, and hardly those of the runs.

mod bootstrap;
mod choice;
mod glance;
mod intervals;
mod long_tails;
mod machine;
mod orders;
mod straggler;
mod witness;

pub use self::choice::{add_doubts, mark_missing};
pub use self::orders::{attempt, simulate};
