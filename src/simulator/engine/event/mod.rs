//! The event engine: a simulated clock that drives the scheduler.

mod activities;
mod arrivals;
mod block;
mod calendar;
mod limits;
mod outages;
mod replication;
mod resource;
mod task_draws;

pub use self::block::Events;
pub use self::limits::{check_room, most_jobs_held};
pub use self::replication::Replication;
