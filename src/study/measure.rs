//! A live run, beside its replay and the steady state.

use std::time::Duration;

use serde_json::Value;

use super::latencies::summarise;
use super::point::Simulation;
use super::{Runner, demand::usual_precision};
use crate::error::{Error, Result};
use crate::input::scenario::{Experiment, Recipe, Scenario};
use crate::lab::live::{self, Live, Tally};
use crate::lab::{self, Calibration, Timings};
use crate::model::{Coder, HasFeatures, Machine, Method};
use crate::numerics::{linalg, round_to};
use crate::output::report::{Measurement, Status};
use crate::simulator::{Length, Replication, Settings};
use crate::warning::{Warning, WarningCode};

/// Unless `run.jobs` says otherwise, a run has this many jobs, or fewer if those would take over this many seconds.
const USUAL: (f64, f64) = (2000.0, 60.0);
const FEWEST_JOBS: f64 = 5.0;
const MAX_JOBS: u64 = 1_000_000;
const CALIBRATION: Duration = Duration::from_secs(2);
/// A machine's speed drifts, so the calibration goes on in spells of this length between jobs.
const INTERLUDE: Duration = Duration::from_millis(100);
/// Time without a core is worth a warning at this share of a task.
const CROWDED: f64 = 0.02;
/// A warning is also given for a task time that is this far from the model's, as a share of a whole task.
const DRIFT: f64 = 0.1;

impl Runner {
    /// Runs the scenario on real workers. Without a `machine`, it calibrates one first.
    pub(crate) fn measure(&self, scenario: &Scenario) -> Result<Measurement> {
        let on_progress = |from: f64, to: f64| {
            move |share: f64| self.listener.iter().for_each(|on_progress| on_progress(from + share * (to - from)))
        };
        let (mut timings, mut warnings) = calibrate(scenario, &on_progress(0.0, 0.05))?;
        let mut stage = self.stage(scenario, timings.as_ref())?;
        let asked = stage.asked.clone();
        let warmup = asked.warmup.unwrap_or(0) as usize;
        let jobs = if let Length::Jobs(jobs) = asked.length { jobs as usize } else { usual_jobs(&stage.point) };
        let jobs = jobs.next_multiple_of(asked.batch.unwrap_or(1) as usize);

        let live = Live::new(stage.point.workload(), &stage.point.experiment.job, stage.coder.clone());
        let tally = match &mut timings {
            // An interruption is the only error, and the run sees it too.
            Some(timings) => {
                live.run(warmup + jobs, Some(&mut || drop(timings.pass(INTERLUDE, &|_| {}))), &on_progress(0.05, 1.0))?
            }
            None => live.run(warmup + jobs, None, &on_progress(0.0, 1.0))?,
        };
        if timings.is_some() {
            // The model has changed, and with it the capacity, but the arrivals must not.
            let rate = stage.point.known.arrival_rate;
            let fixed = if scenario.has("load") { &scenario.clone().set("arrival_rate", rate)? } else { scenario };
            stage = self.stage(fixed, timings.as_ref())?;
        }
        let Stage { point, resolved, coder, machine, .. } = stage;
        let (simulated, point) = self.on_threads(move || Ok((point.simulate(&|_| {})?.report, point)))?;
        let mut workload = point.workload();
        workload.system.completion = live.workload.system.completion.clone();
        let measured = tally.latencies();
        let mut replay = Replication::new(&workload, 0)?;
        let replayed: Vec<f64> =
            measured.iter().map(|_| Ok(replay.next_decoded()?.outcome.latency)).collect::<Result<_>>()?;
        let done = measured.len().saturating_sub(warmup);

        let first_coded = coder.scheme.uncoded(coder.shape).map_or(0, |(count, _)| count);
        let task_times = (tally.task_time(first_coded), machine.seconds(&coder.scheme.work(coder.shape)));
        let shortfall = shortfall(&point, done, jobs);
        let status = match simulated.status {
            Status::Unstable => Status::Unstable,
            _ if shortfall.is_some() || point.plan(&point.experiment.settings).is_none() => Status::Imprecise,
            _ => Status::Ok,
        };
        warnings.extend(shortfall.into_iter().chain(caveats(&point, &machine, &tally, task_times)));
        let unstable =
            "the system is unstable, so the measured latency only grows with the run; lower the arrival rate";
        warnings.extend((simulated.status == Status::Unstable).then(|| Warning::new(WarningCode::Unstable, unstable)));
        warnings.extend(simulated.warnings.iter().filter(|it| !it.is_of_estimates()).cloned());
        warnings.extend(scenario.sweep_unused());

        let levels = &point.experiment.settings.quantiles;
        let summary = |times: &[f64], task_time| summarise(&times[times.len() - done..], levels, task_time);
        let (measured, replayed) = (summary(&measured, task_times.0), summary(&replayed, Some(task_times.1)));
        Ok(Measurement {
            scenario: resolved,
            status,
            backend: linalg::BACKEND.into(),
            code: simulated.code.clone(),
            jobs: done,
            arrival_rate: simulated.arrival_rate,
            max_relative_error: round_to(tally.max_error, 3),
            error: replayed.errors_from(&measured),
            measured,
            replayed,
            simulated,
            warnings,
        })
    }

    /// With `timings`, their model is the scenario's machine.
    fn stage(&self, scenario: &Scenario, timings: Option<&Timings>) -> Result<Stage> {
        let calibrated = timings.map(|timings| scenario.clone().set("machine", timings.model())).transpose()?;
        let (mut experiment, resolved) = calibrated.as_ref().unwrap_or(scenario).experiment()?;
        let coder = coder(&experiment).map_err(|error| scenario.locate(error))?;
        let machine = experiment.job.machine().cloned().expect("it was given or calibrated");
        let asked = experiment.settings.clone();
        prepare(&mut experiment, &machine);
        let will_do = usual_precision(&experiment.system);
        let point = self.on_threads(|| Simulation::new(experiment, self.engine, &will_do))?;
        Ok(Stage { point, resolved, asked, coder, machine })
    }
}

/// A scenario that is ready to be run, for real and in simulation.
struct Stage {
    point: Simulation,
    resolved: Value,
    /// The settings of the live run.
    asked: Settings,
    coder: Coder,
    machine: Machine,
}

/// Times this machine, unless the scenario has one. All that can be refused is refused before that.
fn calibrate(scenario: &Scenario, on_progress: &dyn Fn(f64)) -> Result<(Option<Timings>, Vec<Warning>)> {
    for (key, reason) in [("split", "code cuts the product"), ("noise", "products take as long as they do")] {
        if scenario.has(key) {
            let message = format!("cannot go with a live run, whose {reason}; remove it");
            return Err(scenario.locate(Error::input(message).at(key)));
        }
    }
    for (key, example) in [("code", "matdot:p=2 or uncoded"), ("shape", "512x512x512")] {
        if !scenario.has(key) {
            let message = format!("is missing, and a live run multiplies real matrices; give one such as {example}");
            return Err(scenario.locate(Error::input(message).at(key)));
        }
    }
    if scenario.has("machine") {
        return Ok((None, Vec::new()));
    }
    let (draft, _) = scenario.clone().set("service", 1)?.experiment()?;
    let coder = coder(&draft).map_err(|error| scenario.locate(error))?;
    let (r, workers) = (draft.system.r, draft.system.r.min(lab::cores()));
    let timings = Calibration::focused(recipe(&draft), r, coder.shape, workers, CALIBRATION)?.run(on_progress)?;
    let message = "`service` is not used, as the tasks are real; to add a wait to each, give `overhead.task`";
    let unused = scenario.has("service").then(|| Warning::new(WarningCode::KeyUnused, message));
    Ok((Some(timings), unused.into_iter().collect()))
}

fn recipe(experiment: &Experiment) -> &Recipe {
    experiment.job.code.as_ref().expect("the scenario has a code")
}

/// Refuses what cannot be run for real.
fn coder(experiment: &Experiment) -> Result<Coder> {
    let Experiment { system, job, settings, .. } = experiment;
    for (key, overhead) in [("overhead.cancel", &job.overhead.cancel), ("overhead.decode", &job.overhead.decode)] {
        if overhead.is_some() {
            return Err(Error::input("cannot be injected into a live run, where it is real; leave it out").at(key));
        }
    }
    system.require(Method::Live, "a live run, whose jobs and workers are all alike and never fail")?;
    let jobs = if let Length::Jobs(jobs) = settings.length { jobs } else { 0 };
    let counts = [("run.jobs", Some(jobs)), ("run.warmup", settings.warmup), ("run.batch", settings.batch)];
    if let Some((key, _)) = counts.into_iter().find(|(_, count)| *count > Some(MAX_JOBS)) {
        return Err(Error::input(format!("is past the limit of {MAX_JOBS} live jobs; lower it")).at(key));
    }
    live::coder(system, recipe(experiment), job.shape.expect("the scenario has a shape"))
}

/// Makes the experiment the one to simulate: `run.jobs` and `run.warmup` are for the live run.
fn prepare(Experiment { system, settings, .. }: &mut Experiment, machine: &Machine) {
    if let Length::Jobs(_) = settings.length {
        settings.length = Length::Precision { target: Length::DEFAULT_PRECISION, max_jobs: Length::DEFAULT_MAX_JOBS };
    }
    settings.warmup = None;
    settings.quantiles.extend([0.5, 0.99]);
    settings.quantiles.sort_by(f64::total_cmp);
    settings.quantiles.dedup();
    // The live scheduler sleeps until a job is due, and wakes as late as a worker does.
    let late = machine.wake_up.iter().sum::<f64>() / machine.wake_up.len().max(1) as f64;
    system.decode = system.decode.take().map(|decode| decode.transformed(1.0, late));
}

fn usual_jobs(point: &Simulation) -> usize {
    let capacity = point.known.metric("capacity").map_or(f64::INFINITY, |capacity| capacity.value);
    let rate =
        if point.known.arrival_rate > 0.0 { point.known.arrival_rate.min(capacity) } else { point.job.mean().recip() };
    // A tenth is added, as the model may yet change.
    let needed = point.plan(&point.experiment.settings).map_or(0.0, |plan| 1.1 * plan.least_jobs as f64);
    (rate * USUAL.1).clamp(FEWEST_JOBS, needed.clamp(USUAL.0, MAX_JOBS as f64)) as usize
}

/// Why the intervals of `done` live jobs, out of the `jobs` that were meant, cannot be trusted.
fn shortfall(point: &Simulation, done: usize, jobs: usize) -> Option<Warning> {
    if done < jobs {
        let message = format!("the run was interrupted after {done} of {jobs} jobs");
        return Some(Warning::new(WarningCode::Interrupted, message));
    }
    let least = point.plan(&point.experiment.settings)?.least_jobs;
    let message = format!(
        "`error` compares the same jobs, but {done} are too few for the measured and replayed intervals to hold; \
         for those, raise run.jobs to {least}"
    );
    ((done as u64) < least).then(|| Warning::new(WarningCode::ShortRun, message))
}

/// `task_times` are the measured mean time of a task, and the one that the machine model predicts.
fn caveats(point: &Simulation, machine: &Machine, tally: &Tally, task_times: (Option<f64>, f64)) -> Vec<Warning> {
    let (cores, typical) = (lab::cores(), point.job.mean());
    let crowding = tally.crowding(cores);
    let competed = (crowding > CROWDED * typical).then(|| {
        let cause = format!("workers competed for {cores} cores, and a task went {:.1} ms without one", 1e3 * crowding);
        let message =
            format!("{cause}, which no simulation knows of; lower n, or let `overhead.task` outweigh the product");
        Warning::new(WarningCode::CoreContention, message)
    });
    let drifted =
        task_times.0.filter(|measured| competed.is_none() && (measured - task_times.1).abs() > DRIFT * typical);
    let drifted = drifted.map(|measured| {
        let cause = format!("tasks took {:.2} times as long as the machine model says", measured / task_times.1);
        let message = format!("{cause}; calibrate with this code and shape, on a quiet machine");
        Warning::new(WarningCode::ModelMissed, message)
    });
    let here = (linalg::BACKEND, lab::cpu());
    let foreign = (here != (machine.backend.as_str(), machine.cpu.clone())).then(|| {
        let cause = match (machine.backend.as_str(), machine.cpu.as_str()) {
            ("unknown", "unknown") => "the model names no backend or CPU".into(),
            (backend, cpu) => format!("the model is of {backend} on {cpu}, but this is {} on {}", here.0, here.1),
        };
        Warning::new(WarningCode::OtherMachine, format!("{cause}; leave `machine` out to calibrate here"))
    });
    let waited = (tally.refusals > 0).then(|| {
        let message =
            format!("a job waited for one more task {} times, as its results were ill-conditioned", tally.refusals);
        Warning::new(WarningCode::Waited, format!("{message}; `replayed` does the same, and `simulated` does not"))
    });
    [competed, drifted, foreign, waited].into_iter().flatten().collect()
}
