//! Replays of a live run. Each takes more of the run's own times, so their differences show where the model errs.

use super::stage::Stage;
use crate::error::Result;
use crate::lab::live::{Passage, Tally};
use crate::model::{Hosts, System};
use crate::output::report::Split;
use crate::simulator::{Extent, Fate, Replication, Script, Workload};

/// So many cores that no task waits for one.
const PLENTY: f64 = 1e9;

/// The same jobs in five simulations.
pub struct Replays {
    /// All times come from the model.
    pub modelled: Vec<Passage>,
    /// Tasks have their own work, and wait for cores as the model says.
    pub own_tasks: Vec<Passage>,
    /// They wait for cores as they did; then their messages and waits are their own too; then so is decoding.
    further: [Vec<Passage>; 3],
}

impl Replays {
    /// Replays this `count` of jobs of the run on a `stage`, which left that `tally`.
    pub fn new(stage: &Stage, tally: &Tally, count: usize) -> Result<Self> {
        let (workload, hosts) = (&stage.workload, stage.hosts());
        let mut own_tasks = tally.script(Extent::Work, hosts);
        for (task, _) in tally.works(hosts) {
            own_tasks.tasks.entry(task.part).and_modify(|recorded| recorded.time += stage.usual_wait(task));
        }
        let replay = |script: Script, change: &dyn Fn(&mut System)| {
            let mut workload = Workload { has_steps: script.extent != Extent::Whole, ..workload.clone() };
            workload.system.amend(change);
            replay(&Workload { script: Some(script.into()), ..workload }, count)
        };
        let on_hosts = |hosts: Hosts| move |system: &mut System| system.conditions.hosts = Some(hosts.clone());
        let unshared = |System { conditions, .. }: &mut System| {
            (conditions.hosts, conditions.network, conditions.dispatch) = (None, None, None);
        };
        Ok(Self {
            modelled: replay(tally.deaths_alone(), &|_| {})?,
            // A task's own work already has the slowdown by others.
            own_tasks: replay(own_tasks, &on_hosts(Hosts { contention: None, ..hosts.clone() }))?,
            further: [
                replay(tally.script(Extent::Computing, hosts), &on_hosts(Hosts::new(hosts.servers, PLENTY)))?,
                replay(tally.script(Extent::Whole, hosts), &unshared)?,
                replay(tally.whole_script(hosts), &unshared)?,
            ],
        })
    }

    /// The number of jobs that all of them have.
    pub fn count(&self) -> usize {
        self.further.iter().chain([&self.modelled, &self.own_tasks]).map(Vec::len).min().unwrap_or(0)
    }

    /// The parts of the error in the mean latency of some `jobs`, which were `measured` so.
    pub fn split(&self, measured: &[Passage], jobs: std::ops::Range<usize>) -> Option<Split> {
        let mean = |passages: &[Passage]| {
            let latencies = Vec::from_iter(passages[jobs.clone()].iter().filter_map(|job| job.latency));
            latencies.iter().sum::<f64>() / latencies.len() as f64
        };
        let [cores, dispatch, decoding] = self.further.each_ref().map(|passages| mean(passages));
        Split::between([mean(&self.modelled), mean(&self.own_tasks), cores, dispatch, decoding, mean(measured)])
    }
}

/// The first `count` jobs of a `workload`, or those that end before the loss of workers holds the others up for good.
fn replay(workload: &Workload, count: usize) -> Result<Vec<Passage>> {
    let (mut run, mut passages) = (Replication::new(workload, 0)?, Vec::new());
    while passages.len() < count {
        let record = match run.next_decoded() {
            Err(error) if error.place() == "failures" => break,
            record => record?,
        };
        let latency = (record.outcome.fate != Fate::Failed).then_some(record.outcome.latency);
        passages.push(Passage { arrival: record.arrival, class: record.request.class as usize, latency });
    }
    Ok(passages)
}
