//! The live cluster: the scheduler of the event engine, driven by a real clock and real workers.

mod decoder;
mod driver;
mod jobs;
mod tally;

pub use self::driver::run;
pub use self::jobs::{Jobs, problems};
pub use self::tally::{Answered, Passage, Tally};
