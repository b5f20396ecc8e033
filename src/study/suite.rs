//! Checks many scenarios, each at every point of its sweep.

use std::path::PathBuf;

use super::point::ProgressFn;

use super::{Runner, check};
use crate::error::{Error, Result};
use crate::input::scenario::{Experiment, Grid, Scenario};
use crate::output::report::{Check, Checked, Finding, Report, Verdict};
use crate::simulator::engine::Engine;
use crate::warning::{Warning, WarningCode};

type Answer<T> = fn(&Experiment, Engine, ProgressFn<'_>) -> Result<T>;

/// One point of a scenario.
struct Case<'a> {
    scenario: &'a Scenario,
    /// The varied keys, with their values.
    point: serde_json::Map<String, serde_json::Value>,
    experiment: Experiment,
}

/// The points that expect something. All are read before any is run.
fn cases(scenario: &Scenario) -> Result<Vec<Case<'_>>> {
    let grid = Grid::new(scenario)?;
    let case = |index| {
        let experiment = grid.experiment(index).map_err(|error| grid.locate(index, error))?;
        Ok(Case { scenario, point: grid.keys().into_iter().zip(grid.labels(index)).collect(), experiment })
    };
    let mut cases: Vec<Case<'_>> = (0..grid.len()).map(case).collect::<Result<_>>()?;
    cases.retain(|case| !case.experiment.expect.is_empty());
    if cases.is_empty() {
        return Err(scenario.locate(Error::input("is missing, so there is nothing to check; give it").at("expect")));
    }
    Ok(cases)
}

impl Runner {
    /// The `skipped` files, which expect nothing, get a warning.
    pub(crate) fn check_all(&self, scenarios: &[Scenario], skipped: &[PathBuf]) -> Result<Check> {
        if scenarios.is_empty() {
            let message = "there is nothing to check; name a scenario that has `expect`, or a folder with one";
            return Err(Error::input(message));
        }
        let cases: Vec<Vec<Case<'_>>> = scenarios.iter().map(cases).collect::<Result<_>>()?;
        let cases: Vec<Case<'_>> = cases.into_iter().flatten().collect();
        let results = self.on_cases(&cases, check::verify)?;

        let checked = |(case, (findings, Report { mut warnings, .. })): (Case<'_>, (Vec<_>, Report))| {
            // Quantiles that nobody asked about may be null, and an inconclusive finding tells of jobs that ran out.
            let has_told = findings.iter().any(|finding: &Finding| finding.verdict == Verdict::Inconclusive);
            warnings
                .retain(|warning| !(warning.is(WarningCode::FewJobs) || has_told && warning.is(WarningCode::MaxJobs)));
            Checked { file: case.scenario.name().into(), point: case.point, findings, warnings }
        };
        let skip = |path: &PathBuf| Checked {
            file: path.display().to_string(),
            warnings: vec![Warning::new(WarningCode::NoExpect, "it has no `expect`, so it was skipped")],
            ..Checked::default()
        };
        Ok(Check { files: cases.into_iter().zip(results).map(checked).chain(skipped.iter().map(skip)).collect() })
    }

    /// For each scenario, today's values of the keys that `--update` rewrites.
    pub(crate) fn record_all(&self, scenarios: &[Scenario]) -> Result<Vec<check::Recorded>> {
        let only_case = |scenario| {
            let mut cases = cases(scenario)?;
            let has_values = |case: &Case<'_>| case.experiment.expect.iter().any(|entry| entry.recordable().is_some());
            if cases.iter().any(|case| !case.point.is_empty() && has_values(case)) {
                let message =
                    "has many points, and --update records one value; give each point a file, or each value a source";
                return Err(scenario.locate(Error::input(message).at("sweep")));
            }
            Ok(cases.swap_remove(0))
        };
        let cases: Vec<Case<'_>> = scenarios.iter().map(only_case).collect::<Result<_>>()?;
        self.on_cases(&cases, check::record)
    }

    fn on_cases<T: Send>(&self, cases: &[Case<'_>], answer: Answer<T>) -> Result<Vec<T>> {
        let results =
            self.on_each(cases.len(), |index, progress| answer(&cases[index].experiment, self.engine, progress))?;
        results.into_iter().zip(cases).map(|(result, case)| result.map_err(|it| case.scenario.locate(it))).collect()
    }
}
