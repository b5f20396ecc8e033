//! The scheduler, its policies, and the two engines that run a system to an answer.

mod cluster;
pub mod engine;
mod policy;
mod registry;
mod scheduler;

pub use self::{cluster::*, engine::*, policy::*, registry::*, scheduler::*};
