//! Real workers: threads of this process, or whatever else implements [`Workers`].

mod connection;
mod interface;
mod problem;
mod sharing;
mod threads;

pub use self::connection::{Answer, Connection};
pub use self::interface::{Computed, Decoded, Event, Mailbox, Payload, Reply, Site, TaskRequest, Workers};
pub use self::problem::{Problem, factor};
pub use self::sharing::works;
pub use self::threads::{MAX_WORKERS, Threads, cores, cpu};
