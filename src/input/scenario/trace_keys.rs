//! The keys of a trace.

use super::format::{self, NON_NEGATIVE, Type, declare};
use crate::input::io::samples::Decimal;
use crate::input::io::trace::Format;

declare! {
    /// A file of jobs, and how to read it.
    struct TraceKeys {
        file: String => Type::Path, "the path of the trace";
        format: Option<Format>, "its format; by default swf for .swf, and otherwise jobs";
        arrival_scale: f64 = 1.0 => NON_NEGATIVE, "a factor on the times of arrival",
            caption(4, "trace.arrival_scale = {}");
        estimates: Estimates = Estimates::Given, "with exact, each job's estimate is its real run time";
        decimal: Option<Decimal>, "the decimal mark, if the table does not show it";
    }

    choice Estimates { "given" => Self::Given, "exact" => Self::Exact }
    choice Format { "jobs" => Self::Jobs, "swf" => Self::Swf, "credence" => Self::Credence }
}

impl TraceKeys {
    pub fn format(&self) -> Format {
        self.format.unwrap_or(Format::of_path(&self.file))
    }
}

/// The run times that a policy is told for the jobs of a trace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Estimates {
    Given,
    Exact,
}
