//! From measurements to models: fitted distributions, a calibrated machine, and the live cluster.

mod calibrate;
mod fit;
pub mod live;
mod misfit;
mod model;
mod pattern;
mod trial;
mod worker_pool;

pub use calibrate::{Calibration, Timings};
pub use fit::fit_selection;
#[cfg(test)]
pub use fit::fit_times;
pub use misfit::until_it_fits;
pub use model::cpu;
pub use pattern::fit_pattern;
pub use worker_pool::{MAX_WORKERS, cores, interrupt, is_interrupted};
