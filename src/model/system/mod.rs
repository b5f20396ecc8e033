//! A validated system and its arrivals. Nothing here knows of files.

mod access;
mod arrivals;
mod conditions;
mod definition;
mod discipline;
mod failures;
mod hedge;
mod obstacles;
mod pattern;
mod properties;
mod resources;
mod serving;
mod spells;
mod stages;
mod task;
mod trace;

pub use self::access::{Access, Objects, Reach, Servers};
pub use self::arrivals::{Arrivals, Memory, Traffic};
pub use self::conditions::{Busy, Cancel, Conditions, Serving};
pub use self::definition::{Kind, Mix, Source, System};
pub use self::discipline::{Adaptation, Discipline, Order, Placement, Queue, Queueing, Release, TaskOrder};
pub use self::failures::{Failures, Faults, OutageSource, Planted};
pub use self::hedge::Hedge;
pub use self::pattern::{Clients, Pattern, SpeedPattern, Weighing};
pub use self::resources::{Bottleneck, Direction, Fetch, Hosts, Network, Shared, contention_at};
pub use self::spells::Spells;
pub use self::stages::{MAX_STAGES, Stages};
pub use self::task::{Cancellation, Parts, TaskTime};
pub use self::trace::{Request, Trace, TracedJob};
