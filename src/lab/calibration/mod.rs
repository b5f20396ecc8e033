//! Timed rounds of real work, and the models that are fitted to them.
//!
//! A `plan` says which `trial`s to time. Their `timings` also hold the `contention` of tasks, the `delays` of threads
//! and the `links` to other processes. They become a machine `model`, or the `keys` of a scenario.

mod contention;
mod delays;
mod keys;
mod links;
mod misfit;
mod model;
mod plan;
mod rates;
mod remote;
mod timings;
mod trial;

pub use self::misfit::until_it_fits;
pub use self::plan::Calibration;
pub use self::timings::Timings;
