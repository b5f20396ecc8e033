//! A validated system and its arrivals. Nothing here knows of files.

mod arrivals;
mod conditions;
mod definition;
mod discipline;
mod failures;
mod properties;
mod serving;
mod task;
mod trace;

pub use self::arrivals::{Arrivals, Memory, Traffic};
pub use self::conditions::{Busy, Cancel, Conditions, Hedge, Serving};
pub use self::definition::{Kind, Mix, Source, System};
pub use self::discipline::{Adaptation, Discipline, Order, Placement, Queue, Release};
pub use self::failures::{Failures, Faults, OutageSource, Planted, Spells};
pub use self::task::{Cancellation, Parts, TaskTime};
pub use self::trace::{Request, Trace, TracedJob};
