//! What every result has: a status, and its forms in JSON and CSV.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::csv;
use super::json::{self, Fields};
use crate::theory::Estimate;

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
    /// No candidate is both stable and within the bounds. Only an [`Optimum`](crate::Optimum) has this status.
    Infeasible,
}

serde_plain::derive_display_from_serialize!(Status);

/// A result that can stand at a point of a sweep.
#[doc(hidden)]
pub trait PointResult: Serialize + DeserializeOwned {
    /// The keys that an invalid point has too, as null.
    const NULL_IF_INVALID: &[&str];
    /// Whether the result is printed with no `points` around it, if no key is varied.
    const STANDS_ALONE: bool = false;

    /// The result in JSON.
    fn fields(&self) -> Fields {
        json::fields_of(self)
    }

    /// The inverse of [`fields`](Self::fields).
    fn read(saved: &Value) -> serde_json::Result<Self> {
        json::read(saved)
    }

    /// The result in CSV.
    fn row(&self) -> Fields {
        csv::flatten("", &self.fields().into())
    }
}

impl PointResult for Estimate {
    const NULL_IF_INVALID: &[&str] = &["t_hat", "c_hat", "t_refined"];

    fn fields(&self) -> Fields {
        [("status".into(), json::to_value(&Status::Ok))].into_iter().chain(json::fields_of(self)).collect()
    }
}
