//! From measurements to models: fitted distributions, a calibrated machine, and the live cluster.

mod adequacy;
mod calibrate;
mod crew;
mod fit;
mod likelihood;
pub mod live;
mod misfit;
mod model;
mod trial;

pub use calibrate::{Calibration, Timings};
pub use crew::{MAX_WORKERS, cores, interrupt, is_interrupted};
pub use fit::{Fit, Fitted};
pub use misfit::until_it_fits;
pub use model::cpu;
