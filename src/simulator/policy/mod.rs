//! Policies: which task starts where, and when.

mod adapt;
mod backfill;
mod chosen;
mod fcfs;
mod forks;
mod gang;
mod interface;
mod placement;
mod queues;
mod reorder;
mod retry;
mod shortest;
mod shortlist;

pub use self::adapt::{Adapter, settled_r};
pub use self::chosen::Chosen;
pub use self::interface::{News, Policy};
pub use self::placement::first_server;
pub use self::retry::Retrier;
