//! The recursion: each job's outcome from the times at which its servers come free, with no events.
//!
//! It applies because no job is affected by a later one. The lanes of a vector are replications.

mod driver;
mod fcfs;
mod gang;
mod queues;
mod select;
mod unequal;

pub use self::driver::build;
