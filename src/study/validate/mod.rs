//! How well a scenario explains the log of a real system.

mod caveats;
mod replays;
mod tune;
mod verdict;

use serde_json::Value;

use self::replays::{Log, Replayed, known, summary};
use self::tune::FEWEST_TO_TUNE;
use super::Runner;
use crate::error::{Error, Result};
use crate::input::scenario::Scenario;
use crate::numerics::median;
use crate::output::report::{Agreement, Validation};
use crate::warning::Warning;

/// The keys of a scenario that say which jobs come, and how many. The log says that in their place.
const REPLACED: [&str; 10] = [
    "arrival_rate",
    "arrival_pattern",
    "clients",
    "trace",
    "run.jobs",
    "run.warmup",
    "run.batch",
    "run.backlog",
    "run.replications",
    "expect",
];

impl Runner {
    /// Replays a `log`, which is the JSON of a trace, through the scenario. The keys to `tune` are fitted to its first
    /// half, and the second half is then judged.
    pub(crate) fn validate(&self, scenario: &Scenario, log: Value, tune: &[String]) -> Result<Validation> {
        let on_progress = |share: f64| self.listener.iter().for_each(|listener| listener(share));
        self.on_threads(|| validate(&with_log(scenario, log)?, tune, &on_progress))
    }
}

/// The `scenario` with the jobs of the `log`. If that is its own trace, it is read as the scenario says.
fn with_log(scenario: &Scenario, log: Value) -> Result<Scenario> {
    let mut replaying = REPLACED.iter().fold(scenario.clone(), |it, key| it.without(key)).set("trace", log)?;
    if let Some(own) =
        scenario.get("trace").filter(|own| own.get("file").is_some() && own.get("file") == replaying.get("trace.file"))
    {
        let of_columns =
            own["columns"].as_object().into_iter().flatten().map(|(name, it)| (format!("columns.{name}"), it));
        let keys = own.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value));
        for (key, value) in keys.filter(|(key, _)| key != "arrival_scale" && key != "columns").chain(of_columns) {
            if replaying.get(&format!("trace.{key}")).is_none() {
                replaying = replaying.set(&format!("trace.{key}"), value)?;
            }
        }
    }
    replaying.set("trace.log", true)
}

fn validate(scenario: &Scenario, keys: &[String], on_progress: &(dyn Fn(f64) + Sync)) -> Result<Validation> {
    let files = scenario.sources();
    let (mut scenario, mut warnings, mut tuned) = (scenario.clone(), Vec::from_iter(scenario.sweep_unused()), None);
    if !keys.is_empty() {
        let found = tune::tune(&scenario, &files, keys, on_progress)?;
        (scenario, tuned) = (found.scenario, Some(found.values));
        warnings.extend(found.warnings);
    }
    let (experiment, resolved) = scenario.experiment_with(&files)?;
    let log = Log::of(&experiment);
    let judged = if tuned.is_some() { log.half()..log.len() } else { 0..log.len() };
    let latencies = known(log.latencies(judged.clone()));
    if latencies.is_empty() || (tuned.is_some() && latencies.len() < FEWEST_TO_TUNE) {
        let part = if tuned.is_some() { "its second half has" } else { "has" };
        let message =
            format!("{part} too few latencies to compare with: {}; give more rows that have one", latencies.len());
        return Err(Error::input(message).at("the log"));
    }
    let replays = Replayed::new(&experiment, &log, judged.clone())?;
    let (measured, replayed) = (summary(&experiment, log.latencies(judged.clone())), replays.typical());
    let unknown = if experiment.system.conditions.can_fail() { 0 } else { judged.len() - latencies.len() };
    let (verdict, finding) = verdict::judge(&measured, &replays, [latencies.len(), unknown]);

    let error = replayed.errors_from(&measured);
    let is_of_use =
        |warning: &&Warning| !warning.is_of_estimates() && !caveats::repeats_counts(warning, &scenario, &log);
    warnings.extend(experiment.warnings.iter().filter(is_of_use).cloned());
    let missed = (verdict == Agreement::Disagrees).then(|| caveats::disagreement(error["mean"].as_f64()));
    warnings.extend(
        [caveats::unknown(unknown), caveats::rounded(&log, median(latencies.clone())), missed].into_iter().flatten(),
    );
    Ok(Validation {
        scenario: resolved,
        verdict,
        finding,
        jobs: latencies.len(),
        replays: replays.count(),
        tuned,
        error,
        measured,
        replayed,
        quantiles: replays.quantiles,
        over_time: replays.over_time,
        read: experiment.readings,
        warnings,
    })
}
