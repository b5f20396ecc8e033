//! The library, as a user's program calls it.

mod advice;
#[path = "../../examples/audit/audit.rs"]
mod audit;
mod blocking;
mod classes;
mod clusters;
mod coded;
#[path = "../common/mod.rs"]
mod common;
mod data;
mod estimates;
mod independent;
mod load;
mod lone;
mod optimize;
#[cfg(feature = "cli")]
mod policies;
mod rare;
mod real_data;
mod rotation;
mod samples;
mod serving;
mod simulation;
mod stability;
mod theory;
mod validation;
