//! From measurements to models: fitted distributions, a calibrated machine, and the live cluster.

mod calibration;
mod fit;
mod interruption;
pub mod live;
mod pattern;
pub mod workers;

pub use calibration::{Calibration, Timings, until_it_fits};
pub use fit::fit_selection;
#[cfg(test)]
pub use fit::fit_times;
pub use interruption::{interrupt, is_interrupted};
pub use pattern::fit_pattern;
