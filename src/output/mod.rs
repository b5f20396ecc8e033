//! Results, and their tables and plots.

#[cfg(feature = "cli")]
pub mod plot;
pub mod report;
