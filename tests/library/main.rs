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
mod design;
mod estimates;
mod hooks;
mod independent;
mod jobs;
mod load;
mod lone;
mod machines;
mod optimize;
mod patterns;
mod pauses;
#[cfg(feature = "cli")]
mod policies;
mod rare;
mod real_data;
mod resources;
mod rotation;
mod samples;
mod serving;
mod shortcuts;
mod simulation;
mod stability;
mod theory;
#[allow(dead_code)]
#[path = "../../examples/coverage/truth.rs"]
mod truth;
mod validation;
mod waiting;
mod workers;
