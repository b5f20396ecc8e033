//! The scheduler, its policies, and the two engines that run a system to an answer.

pub mod cluster;
pub mod engine;
pub mod policy;
pub mod registry;
pub mod scheduler;
