//! The results of the commands, and their JSON and CSV.

#[cfg(feature = "cli")]
pub mod best;
mod check;
pub mod csv;
pub mod describe;
#[cfg(feature = "cli")]
mod fit;
pub mod json;
#[cfg(feature = "cli")]
mod measurement;
mod metrics;
mod optimum;
mod point;
mod printed;
#[cfg(feature = "cli")]
pub mod record;
#[cfg(feature = "cli")]
mod results;
mod run;
mod searched;
pub mod standing;
mod status;
mod sweep;

pub use self::check::{Check, Checked, Finding, Observed, Verdict};
#[cfg(feature = "cli")]
pub use self::fit::{Fit, Fitted};
#[cfg(feature = "cli")]
pub use self::measurement::{Latencies, Measurement};
pub use self::metrics::Group;
pub use self::optimum::{Candidate, CandidateStatus, Optimum};
#[cfg(feature = "cli")]
pub use self::point::PointResult;
#[cfg(feature = "cli")]
pub use self::results::Results;
pub use self::run::{Adapted, Report, TailPoint};
pub use self::searched::{Searched, Widths};
pub use self::status::Status;
pub use self::sweep::{Point, Sweep};
