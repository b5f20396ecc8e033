//! The status that every result has.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How far a result can be relied on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// The run reached its precision, or its number of jobs, and its intervals hold.
    Ok,
    /// The run was too short. A warning says what would mend it.
    Imprecise,
    /// Jobs arrive at or above capacity, or a backlog does not drain, so there is no steady-state latency.
    Unstable,
    /// The values at this point of a sweep describe no system.
    Invalid,
    /// No r is both stable and within the budget. Only an [`Optimum`](crate::Optimum) has this status.
    Infeasible,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
