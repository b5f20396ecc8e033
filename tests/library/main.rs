//! The library, as a user's program calls it.

mod classes;
mod clusters;
mod coded;
#[path = "../common/mod.rs"]
mod common;
mod estimates;
mod independent;
mod optimize;
#[cfg(feature = "cli")]
mod policies;
mod real_data;
mod simulation;
mod theory;
mod validation;
