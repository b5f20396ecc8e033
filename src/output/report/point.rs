//! What a sweep needs of the result at each of its points.

use serde_json::Value;

use super::csv::{self, Row};
use super::json::{self, Fields};
use super::status::Status;
use crate::theory::Estimate;

/// A result that can stand at a point of a sweep.
#[doc(hidden)]
pub trait PointResult: Sized {
    /// The keys that an invalid point has too, as null.
    const NULL_IF_INVALID: &[&str];
    /// Whether the result is printed with no `points` around it, if no key is varied.
    const STANDS_ALONE: bool = false;

    /// The result in JSON.
    fn fields(&self) -> Fields;

    /// The inverse of [`fields`](Self::fields).
    fn read(saved: &Value) -> serde_json::Result<Self>;

    /// The result in CSV.
    fn row(&self) -> Row {
        csv::flatten("", &self.fields().into())
    }
}

impl PointResult for Estimate {
    const NULL_IF_INVALID: &[&str] = &["t_hat", "c_hat"];

    fn fields(&self) -> Fields {
        [("status".into(), json::to_value(&Status::Ok))].into_iter().chain(json::fields_of(self)).collect()
    }

    fn read(saved: &Value) -> serde_json::Result<Self> {
        json::read(saved)
    }
}
