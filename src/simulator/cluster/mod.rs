//! The state of one replication: a ledger of jobs and servers, and the view of it that users' policies get.
//!
//! Functions on the path of every task have a parameter `PLAIN`. Where it is true, the caller has seen that the ledger
//! [is plain](Ledger::is_plain), and the tests for all that it lacks are compiled out. `false` is always right.

mod alarms;
mod cancellations;
mod fetches;
mod hedges;
mod invariants;
mod jobs;
mod ledger;
mod lookups;
mod losses;
mod pauses;
mod records;
mod rules;
mod servers;
mod snapshots;
mod tasks;
mod validation;
mod view;

pub use self::alarms::moved_back;
pub use self::jobs::{Account, lot};
pub use self::ledger::Ledger;
pub use self::records::{Command, Ending, Fate, JobId, Outcome, Record, Slot, Span};
pub use self::servers::{Assignment, Health, Occupant, State};
pub use self::snapshots::{Job, Task};
pub use self::tasks::Ended;
pub use self::validation::MAX_TIMERS;
pub use self::view::Cluster;
