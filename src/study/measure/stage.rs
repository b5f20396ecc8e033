//! A calibrated scenario, which is ready to be run for real and in simulation.

use serde_json::Value;

use super::draft::MAX_JOBS;
use crate::error::Result;
use crate::input::scenario::{Experiment, Scenario};
use crate::lab::live::Answered;
use crate::model::Hosts;
use crate::numerics::{Purpose, Stream, pick};
use crate::simulator::{Engine, Length, Settings, Workload};
use crate::study::demand::usual_precision;
use crate::study::point::Simulation;
use crate::study::trace;

/// Unless `run.jobs` says otherwise, a run has this many jobs, or fewer if those would take over this many seconds.
const USUAL: (f64, f64) = (2000.0, 60.0);
const FEWEST_JOBS: f64 = 5.0;

pub struct Stage {
    /// The experiment to simulate.
    pub experiment: Experiment,
    pub resolved: Value,
    pub workload: Workload,
    /// The jobs of the live run: those that are left out, and those that are measured after them.
    pub warmup: usize,
    pub jobs: usize,
    /// The jobs that intervals need. It is `None` if there is no steady state.
    pub least_jobs: Option<u64>,
    /// The rate that a `load` came to.
    pub arrival_rate: f64,
}

impl Stage {
    pub fn new(scenario: &Scenario, engine: Engine) -> Result<Self> {
        let (mut experiment, resolved) = scenario.experiment()?;
        let asked = experiment.settings.clone();
        prepare(&mut experiment);
        if let Some(jobs) = experiment.system.trace().map(|trace| trace.jobs.len()) {
            let workload = trace::workload(&experiment);
            return Ok(Self {
                experiment,
                resolved,
                workload,
                warmup: 0,
                jobs,
                least_jobs: Some(0),
                arrival_rate: 0.0,
            });
        }
        let (point, _) = Simulation::with_capacity(experiment.clone(), engine, &usual_precision(&experiment.system))?;
        let least_jobs = point.plan(&experiment.settings).map(|plan| plan.least_jobs);
        let jobs = if let Length::Jobs(jobs) = asked.length { jobs as usize } else { usual_jobs(&point, least_jobs) };
        let [warmup, jobs] = [asked.warmup.unwrap_or(0) as usize, jobs].map(|it| it.next_multiple_of(batch(&asked)));
        let (workload, arrival_rate) = (point.workload(), point.known.arrival_rate);
        Ok(Self { experiment, resolved, workload, warmup, jobs, least_jobs, arrival_rate })
    }

    /// The time without a core that the model's noise has for a `task`, though the hosts have a core for it.
    pub fn usual_wait(&self, task: &Answered) -> f64 {
        let (machine, product) = (self.experiment.job.machine(), self.experiment.products.get(task.kind));
        let wait = machine.zip(product).and_then(|(machine, (scheme, shape))| {
            let (work, (job, number, part)) = (scheme.work(*shape), task.part);
            let waiting = &machine.sizes[machine.nearest(&work)?].waiting;
            let uniform = Stream::new(0, part as usize, Purpose::Service).uniform(job, number as usize);
            Some(machine.seconds(&work) * waiting[pick(uniform, waiting.len())])
        });
        wait.unwrap_or(0.0)
    }

    pub fn hosts(&self) -> &Hosts {
        self.experiment.system.conditions.hosts.as_ref().expect("a live run has hosts")
    }
}

fn batch(settings: &Settings) -> usize {
    settings.batch.unwrap_or(1) as usize
}

/// Makes the experiment the one to simulate: `run.jobs` and `run.warmup` are for the live run.
fn prepare(Experiment { system, settings, job, .. }: &mut Experiment) {
    if let Length::Jobs(_) = settings.length {
        settings.length = Length::Precision { target: Length::DEFAULT_PRECISION, max_jobs: Length::DEFAULT_MAX_JOBS };
    }
    settings.warmup = None;
    settings.quantiles.extend([0.5, 0.99]);
    settings.quantiles.sort_by(f64::total_cmp);
    settings.quantiles.dedup();
    // The live scheduler sleeps until a job is due, and wakes as late as a worker does.
    let wake_ups = job.machine().map_or(&[][..], |machine| &machine.wake_up);
    let late = wake_ups.iter().sum::<f64>() / wake_ups.len().max(1) as f64;
    system.amend(|kind| kind.decode = kind.decode.take().map(|decode| decode.transformed(1.0, late)));
}

fn usual_jobs(point: &Simulation, least_jobs: Option<u64>) -> usize {
    let system = &point.experiment.system;
    let alone = point.job.mean() * system.conditions.hosts.as_ref().map_or(1.0, |hosts| hosts.slowdown(system.r));
    let most = point.known.metric("capacity").map_or(system.groups() as f64 / alone, |capacity| capacity.value);
    let rate = match &system.conditions.clients {
        Some(clients) => clients.count as f64 / (alone + clients.think.mean),
        None if point.known.arrival_rate > 0.0 => point.known.arrival_rate,
        None => alone.recip(),
    };
    // A tenth is added, as the model may yet change.
    let needed = 1.1 * least_jobs.unwrap_or(0) as f64;
    (rate.min(most) * USUAL.1).clamp(FEWEST_JOBS, needed.clamp(USUAL.0, MAX_JOBS as f64)) as usize
}
