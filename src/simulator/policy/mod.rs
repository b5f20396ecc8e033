//! Policies: which task starts where, and when.

mod adapt;
mod backfill;
mod chosen;
mod fcfs;
mod filling;
mod forks;
mod free_servers;
mod gang;
mod interface;
mod lines;
mod placement;
mod pool;
mod queues;
mod ranked;
mod recent;
mod reorder;
mod retry;
mod sampling;
mod shortest;
mod shortlist;
mod wait_queue;

pub use self::adapt::{Adapter, settled_r};
pub use self::chosen::Chosen;
pub use self::interface::{News, Policy};
pub use self::placement::{Placer, first_server};
pub use self::retry::Retrier;
