//! Warnings, and the codes by which programs tell them apart.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Declares each code once, with the name that results give it.
macro_rules! warning_codes {
    ($($variant:ident = $name:literal,)*) => {
        /// The kind of a warning. docs/commands.md gives the cause of each.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub(crate) enum WarningCode {
            $($variant,)*
            /// A code in a stored result that this version does not know.
            Unknown(String),
        }

        impl WarningCode {
            fn name(&self) -> &str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Unknown(name) => name,
                }
            }
        }

        impl From<String> for WarningCode {
            fn from(name: String) -> Self {
                match name.as_str() {
                    $($name => Self::$variant,)*
                    _ => Self::Unknown(name),
                }
            }
        }
    };
}

warning_codes! {
    Cancellation = "cancellation",
    ColumnUnused = "column-unused",
    ComplexPoints = "complex-points",
    CoreContention = "core-contention",
    Correlated = "correlated",
    DownForGood = "down-for-good",
    EmptyCells = "empty-cells",
    EstimateOmits = "estimate-omits",
    EstimateSampled = "estimate-sampled",
    Extrapolation = "extrapolation",
    FailuresInStep = "failures-in-step",
    FewJobs = "few-jobs",
    FewSamples = "few-samples",
    FewSuccesses = "few-successes",
    GrowingBacklog = "growing-backlog",
    HeavyTail = "heavy-tail",
    IllConditioned = "ill-conditioned",
    Infeasible = "infeasible",
    InfiniteMean = "infinite-mean",
    Interrupted = "interrupted",
    JobsCut = "jobs-cut",
    JobsFailed = "jobs-failed",
    JobsSkipped = "jobs-skipped",
    JobsUnestimated = "jobs-unestimated",
    KeyUnused = "key-unused",
    LayoutAssumed = "layout-assumed",
    LoadBasis = "load-basis",
    MaxJobs = "max-jobs",
    Metastable = "metastable",
    ModelMissed = "model-missed",
    NearCapacity = "near-capacity",
    NoExpect = "no-expect",
    NotRecorded = "not-recorded",
    OtherJobs = "other-jobs",
    OtherMachine = "other-machine",
    OverBudget = "over-budget",
    Padding = "padding",
    PoorFit = "poor-fit",
    RareEvents = "rare-events",
    RowsSorted = "rows-sorted",
    ShortRun = "short-run",
    ShortWarmup = "short-warmup",
    Swamped = "swamped",
    SweepUnused = "sweep-unused",
    TimesShifted = "times-shifted",
    Trend = "trend",
    UnreadableRows = "unreadable-rows",
    Unstable = "unstable",
    VagueLoad = "vague-load",
    Waited = "waited",
    ZeroTimes = "zero-times",
}

impl From<WarningCode> for String {
    fn from(code: WarningCode) -> Self {
        code.name().into()
    }
}

/// Something that a reader of the numbers should know.
///
/// ```
/// let scenario = kofn::Scenario::from_json(r#"{"n": 1, "k": 1, "load": 0.5, "service": "pareto:scale=1,shape=1.9"}"#)?;
/// let report = kofn::run(&scenario.set("run.jobs", 10_000)?)?;
/// assert!(report.warnings().iter().any(|warning| warning.code() == "infinite-mean"));
/// # Ok::<(), kofn::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub(crate) code: WarningCode,
    message: String,
}

impl Warning {
    pub(crate) fn new(code: WarningCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// The same warning, with `place` in front of its message. The place is a file or a key.
    pub(crate) fn about(&self, place: impl fmt::Display) -> Self {
        Self::new(self.code.clone(), format!("{place}: {}", self.message))
    }

    pub(crate) fn is(&self, code: WarningCode) -> bool {
        self.code == code
    }

    /// Whether the warning is about T̂ and Ĉ alone.
    pub(crate) fn is_of_estimates(&self) -> bool {
        matches!(self.code, WarningCode::EstimateOmits | WarningCode::EstimateSampled)
    }

    /// A name for programs to test, such as `heavy-tail`.
    pub fn code(&self) -> &str {
        self.code.name()
    }

    /// The cause and the remedy, for people. Its wording may change.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", crate::error::printable(&self.message), self.code())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_code_is_kept_even_if_it_is_unknown() {
        for (name, code) in [("few-jobs", WarningCode::FewJobs), ("newer", WarningCode::Unknown("newer".into()))] {
            let stored = serde_json::json!({"code": name, "message": "why"});
            let warning: Warning = serde_json::from_value(stored.clone()).unwrap();
            assert!(warning.is(code) && warning.code() == name);
            assert_eq!(serde_json::to_value(warning).unwrap(), stored);
        }
    }
}
