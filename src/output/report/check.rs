//! The result of checking scenarios against their `expect`.

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::point::Status;
use super::{csv, describe, json};
use crate::error::printable;
use crate::input::scenario::{Expectation, Expected};
use crate::numerics::stats::Interval;
use crate::warning::Warning;

/// Whether scenarios meet their `expect`. It displays as a line for each entry that does not, and a count.
#[derive(Debug, Clone)]
#[must_use = "a check that fails is no error: ask whether it `passed`"]
pub struct Check {
    pub(crate) files: Vec<Checked>,
}

/// The findings for one scenario, or for one point of its sweep. A skipped scenario has none.
#[derive(Debug, Clone, Default)]
pub struct Checked {
    pub file: String,
    pub point: Map<String, Value>,
    pub findings: Vec<Finding>,
    pub warnings: Vec<Warning>,
}

/// One entry of `expect`, and how it came out.
#[derive(Debug, Clone)]
pub struct Finding {
    pub expectation: Expectation,
    pub observed: Observed,
    pub verdict: Verdict,
    /// Why the entry did not pass. It is empty otherwise.
    pub reason: String,
}

/// What the run gave for the key of an entry.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum Observed {
    Status(Status),
    Number(Option<Interval>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    /// The run cannot tell. The check then fails too.
    Inconclusive,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Checked {
    /// The file and the point, fit to print.
    pub fn name(&self) -> String {
        let values = self.point.iter().map(|(key, value)| format!("{key} = {}", describe::label(value)));
        let parts: Vec<String> =
            [self.file.clone()].into_iter().chain(values).filter(|part| !part.is_empty()).collect();
        printable(&parts.join(", "))
    }
}

impl Finding {
    /// What was observed and what was expected, in words.
    pub fn texts(&self) -> (String, String) {
        let observed = match self.observed {
            Observed::Status(status) => status.to_string(),
            Observed::Number(None) => "null".into(),
            Observed::Number(Some(found)) if found.low == found.high => describe::label(&found.value.into()),
            Observed::Number(Some(found)) => {
                let [value, low, high] =
                    [found.value, found.low, found.high].map(|x| describe::number(x, describe::digits(Some(found))));
                format!("{value} ({low} to {high})")
            }
        };
        let written = |key: &str| describe::label(&self.expectation.json[key]);
        let expected = match self.expectation.expected {
            Expected::Status(status) => status.into(),
            Expected::Near { tolerance, .. } => {
                format!("{} ± {}%", written("value"), crate::numerics::stats::round_to(100.0 * tolerance, 10))
            }
            Expected::Between { min: f64::NEG_INFINITY, .. } => format!("at most {}", written("max")),
            Expected::Between { max: f64::INFINITY, .. } => format!("at least {}", written("min")),
            Expected::Between { .. } => format!("{} to {}", written("min"), written("max")),
        };
        (observed, expected)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { expectation, verdict, reason, .. }, (observed, expected)) = (self, self.texts());
        write!(f, "{verdict}: {} is {observed}, expected {expected}: {reason}", expectation.key)
    }
}

impl Check {
    pub(crate) fn findings(&self) -> impl Iterator<Item = (&Checked, &Finding)> {
        self.files.iter().flat_map(|file| file.findings.iter().map(move |finding| (file, finding)))
    }

    /// Whether every entry passed. An inconclusive one did not.
    pub fn passed(&self) -> bool {
        self.findings().all(|(_, finding)| finding.verdict == Verdict::Pass)
    }

    /// What `kofn check --format json` prints.
    pub fn to_json(&self) -> String {
        let result = |(checked, Finding { expectation, observed, verdict, reason }): (&Checked, &Finding)| {
            json!({
                "file": checked.file, "point": checked.point, "key": expectation.key, "observed": observed,
                "expected": expectation.json, "verdict": verdict, "message": reason,
            })
        };
        let warnings = self.files.iter().flat_map(|file| {
            let warning = |it: &Warning| json!({"file": file.file, "code": it.code(), "message": it.message()});
            file.warnings.iter().map(warning)
        });
        let (results, warnings): (Value, Value) = (self.findings().map(result).collect(), warnings.collect());
        json::document(&json!({"passed": self.passed(), "results": results, "warnings": warnings}))
    }

    /// What `kofn check --format csv` prints.
    pub fn to_csv(&self) -> String {
        let row = |(checked, Finding { expectation, observed, verdict, reason }): (&Checked, &Finding)| {
            let (observed, (min, max)) = (json::to_value(observed), expectation.bounds().unzip());
            json::fields_of(&json!({
                "file": checked.name(), "key": expectation.key, "verdict": verdict,
                "observed": observed.get("value").unwrap_or(&observed),
                "observed.low": observed["low"], "observed.high": observed["high"],
                "min": min, "max": max, "message": reason,
            }))
        };
        csv::of_rows(self.findings().map(row))
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (file, finding) in self.findings().filter(|(_, finding)| finding.verdict != Verdict::Pass) {
            let name = file.name();
            writeln!(f, "{name}{}{finding}", if name.is_empty() { "" } else { ": " })?;
        }
        let count = |verdict| self.findings().filter(|(_, finding)| finding.verdict == verdict).count();
        let [passed, failed, inconclusive] = [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive].map(count);
        write!(f, "{passed} passed, {failed} failed, {inconclusive} inconclusive")
    }
}
