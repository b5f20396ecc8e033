//! How well a scenario explains the log of a real system.

mod replays;
mod tune;
mod verdict;

use serde_json::Value;

use self::replays::{Log, Replayed};
use self::tune::FEWEST_TO_TUNE;
use super::Runner;
use super::latencies::summarise;
use crate::error::{Error, Result};
use crate::input::scenario::Scenario;
use crate::output::report::{Agreement, Validation};
use crate::warning::{Warning, WarningCode};

/// The keys of a scenario that say which jobs come, and how many. The log says that in their place.
const REPLACED: [&str; 9] = [
    "arrival_rate",
    "arrival_pattern",
    "clients",
    "trace",
    "run.jobs",
    "run.warmup",
    "run.batch",
    "run.backlog",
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
    let latencies = log.latencies(judged.clone());
    if latencies.is_empty() || (tuned.is_some() && latencies.len() < FEWEST_TO_TUNE) {
        let message = format!("has {} latencies to compare with; give a longer one", latencies.len());
        return Err(Error::input(message).at("the log"));
    }
    let replayed = Replayed::new(&experiment, &log, judged.clone())?;
    let measured = summarise(&latencies, &experiment.settings.quantiles);
    let (verdict, finding) = verdict::judge(&measured, &replayed, latencies.len());

    let unknown = judged.len() - latencies.len();
    let unfinished = format!("jobs have no latency, so they load the replay but are not compared: {unknown}");
    warnings.extend((unknown > 0).then(|| Warning::new(WarningCode::JobsUnfinished, unfinished)));
    warnings.extend(experiment.warnings.iter().filter(|it| !it.is_of_estimates() && !is_of_counts(it)).cloned());
    let remedy = "see where in the plot, and tune the keys that you do not know";
    let disagreement =
        || Warning::new(WarningCode::ModelMissed, format!("the scenario and the log disagree; {remedy}"));
    warnings.extend((verdict == Agreement::Disagrees).then(disagreement));
    let averaged = replayed.averaged();
    Ok(Validation {
        scenario: resolved,
        verdict,
        finding,
        jobs: latencies.len(),
        replays: replayed.count(),
        tuned,
        error: averaged.errors_from(&measured),
        measured,
        replayed: averaged,
        quantiles: replayed.quantiles,
        over_time: replayed.over_time,
        read: experiment.readings,
        warnings,
    })
}

/// A scenario must give k, r or r_f to be run by itself, so it is no mistake that a log gives them too.
fn is_of_counts(warning: &Warning) -> bool {
    warning.is(WarningCode::KeyUnused) && ["`k`", "`r`", "`r_f`"].iter().any(|key| warning.message().starts_with(key))
}
