//! What kofn took from a file, so that the user can see whether it was read rightly.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// What was read from one file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub file: String,
    /// The column that holds the times, or the columns that were used.
    pub column: Option<String>,
    /// The number of times, jobs or faults. A weighted row counts by its weight.
    pub count: u64,
    /// The unit that the file's times are in. If it is known, they have become seconds.
    pub unit: Option<String>,
    /// The number of rows that were left out, by the reason.
    pub left_out: BTreeMap<String, u64>,
    /// The SHA-256 hash of the file's bytes.
    pub sha256: String,
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "read {} from {}", self.count, self.file)
    }
}
