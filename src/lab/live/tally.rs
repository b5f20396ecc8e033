//! What a live run has seen. Times are in seconds, on the clock of the run.

use std::collections::HashMap;

use crate::lab::workers::{Computed, works};
use crate::model::Hosts;
use crate::simulator::{Death, Extent, JobId, Recorded, Script};

/// The most tasks whose times are kept. The first ones are enough to judge a run by.
const MOST_TASKS: usize = 1 << 20;

/// A job that has ended, in a run or in its replay.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Passage {
    pub arrival: f64,
    pub class: usize,
    /// `None` if it failed.
    pub latency: Option<f64>,
    /// How many results it took.
    pub results: u32,
}

/// A task that has been answered, or one part of it.
#[derive(Debug, Clone, Copy)]
pub struct Answered {
    /// Its job, its number in that, and its part.
    pub part: (JobId, u32, u32),
    pub kind: usize,
    pub server: usize,
    /// The time from the scheduler's command to the answer.
    pub elapsed: f64,
    pub was_cancelled: bool,
    pub computed: Computed,
}

#[derive(Debug, Default)]
pub struct Tally {
    /// Each job that has arrived, and whether it has ended.
    jobs: Vec<(Passage, bool)>,
    pub(super) ended: usize,
    tasks: Vec<Answered>,
    /// For each job, the time from its last result until it was decoded.
    pub(super) decodings: HashMap<JobId, f64>,
    pub deaths: Vec<Death>,
    pub max_error: f64,
}

impl Tally {
    pub(super) fn arrived(&self) -> usize {
        self.jobs.len()
    }

    pub(super) fn arrive(&mut self, arrival: f64, class: usize) {
        self.jobs.push((Passage { arrival, class, latency: None, results: 0 }, false));
    }

    pub(super) fn answer(&mut self, task: Answered) {
        self.tasks.extend((self.tasks.len() < MOST_TASKS).then_some(task));
    }

    pub(super) fn took(&mut self, job: JobId, results: u32) {
        self.jobs[job as usize].0.results = results;
    }

    /// A `job` has ended at this `time`. Gives how long it took.
    pub(super) fn end(&mut self, job: JobId, time: f64, has_succeeded: bool) -> f64 {
        let (passage, has_ended) = &mut self.jobs[job as usize];
        (passage.latency, *has_ended) = (has_succeeded.then_some(time - passage.arrival), true);
        self.ended += 1;
        time - passage.arrival
    }

    /// The jobs up to the first that has not ended. Those that overtook it are left out, as they are the quick ones.
    pub fn passages(&self) -> Vec<Passage> {
        self.jobs.iter().map_while(|&(passage, has_ended)| has_ended.then_some(passage)).collect()
    }

    /// Each task, with the time that it computed apart from waiting for a core. Where the operating system does not
    /// tell that, tasks are taken to have shared the `hosts` evenly.
    pub fn works(&self, hosts: &Hosts) -> impl Iterator<Item = (&Answered, f64)> {
        let spans = Vec::from_iter(self.tasks.iter().map(|task| (task.server, task.computed)));
        let shared = works(&spans, &Hosts::new(hosts.servers, hosts.cores));
        let work = |computed: Computed, shared| computed.waited.map_or(shared, |it| (computed.length() - it).max(0.0));
        self.tasks.iter().zip(shared).map(move |(task, shared)| (task, work(task.computed, shared)))
    }

    /// A script with the deaths of the run, and none of its times.
    pub fn deaths_alone(&self) -> Script {
        Script { deaths: self.deaths.clone(), ..Script::default() }
    }

    /// A script with the times of the run's tasks too, to this `extent`.
    pub fn script(&self, extent: Extent, hosts: &Hosts) -> Script {
        let recorded = |(task, work): (&Answered, f64)| {
            let (time, is_cut) = match extent {
                Extent::Work => (work, !task.computed.is_whole),
                Extent::Computing => (task.computed.length(), !task.computed.is_whole),
                Extent::Whole => (task.elapsed, task.was_cancelled),
            };
            (task.part, Recorded { time, is_cut })
        };
        Script { tasks: self.works(hosts).map(recorded).collect(), extent, ..self.deaths_alone() }
    }

    /// A script with all the times of the run.
    pub fn whole_script(&self, hosts: &Hosts) -> Script {
        Script { decodings: self.decodings.clone(), ..self.script(Extent::Whole, hosts) }
    }
}

#[test]
fn jobs_that_passed_an_unfinished_one_are_left_out() {
    let mut tally = Tally::default();
    [0.0, 1.0, 2.0, 3.0].into_iter().for_each(|time| tally.arrive(time, 0));
    [(0, 5.0, true), (1, 2.0, false), (3, 4.0, true)].into_iter().for_each(|it| _ = tally.end(it.0, it.1, it.2));
    assert_eq!(Vec::from_iter(tally.passages().iter().map(|job| job.latency)), [Some(5.0), None]);
}
