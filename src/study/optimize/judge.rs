//! Has candidates examined, on this machine's threads or by other processes, and counts the work.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entrant::Entrant;
use super::examiner::{Examiner, Heat, Round};
use super::space::{Design, Space};
use crate::error::Result;
use crate::numerics::{lock, threads};
use crate::study::simulated::ProgressFn;

/// Has other processes do some tasks, and gives what [`Task::perform`] has given for each.
pub type Remote<'a> = &'a (dyn Fn(Vec<String>) -> Result<Vec<Option<String>>> + Sync);

/// One round of one candidate at some `point` of a sweep, or its entry if there is no round.
#[derive(Serialize, Deserialize)]
pub struct Task {
    pub point: usize,
    design: Design,
    round: Option<Round>,
}

impl Task {
    /// Its result as JSON. There is none after an error, which the search's own process then finds again.
    pub fn perform(&self, examiner: &Examiner) -> Option<String> {
        match &self.round {
            None => serde_json::to_string(&examiner.enter(&self.design).ok()?).ok(),
            Some(round) => serde_json::to_string(&examiner.run(&self.design, round).ok()?).ok(),
        }
    }
}

/// The candidates that were dropped without entering a race, by the reason, and all the jobs that were simulated.
#[derive(Default)]
pub struct Tally {
    pub dropped: Mutex<BTreeMap<String, u64>>,
    pub jobs: AtomicU64,
}

impl Tally {
    pub fn drop(&self, reason: impl ToString, count: usize) {
        if count > 0 {
            *lock(&self.dropped).entry(reason.to_string()).or_default() += count as u64;
        }
    }
}

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub examiner: &'a Examiner,
    /// The other processes, with the number of the point that they know this question by.
    pub remote: Option<(Remote<'a>, usize)>,
    pub tally: &'a Tally,
    pub on_progress: ProgressFn<'a>,
}

impl<'a> Judge<'a> {
    pub fn space(&self) -> &'a Space {
        &self.examiner.space
    }

    /// Adds those of the `designs` that are candidates to the `entrants`, even if the work is halted midway.
    pub fn enter(&self, designs: Vec<Design>, entrants: &mut Vec<Entrant>) -> Result<()> {
        let tasks = designs.iter().map(|design| (design.clone(), None)).collect();
        let entries = self.perform(tasks, |task| self.examiner.enter(&task.design))?;
        let admit = |(design, entry): (Design, Result<_>)| {
            entry.map(|entry| match entry {
                Ok(entry) => entrants.push(Entrant::new(design, entry, self.space())),
                Err(misfit) => self.tally.drop(misfit, 1),
            })
        };
        designs.into_iter().zip(entries).map(admit).fold(Ok(()), Result::and)
    }

    /// Has each of the `runners` run its round. Those that finish keep their results, even if the work is halted.
    pub fn advance(&self, runners: Vec<(&mut Entrant, Round)>) -> Result<()> {
        let tasks = runners.iter().map(|(entrant, round)| (entrant.design.clone(), Some(round.clone()))).collect();
        let heats =
            self.perform(tasks, |it| self.examiner.run(&it.design, it.round.as_ref().expect("it has a round")))?;
        let record = |((entrant, round), heat): ((&mut Entrant, Round), Result<Heat>)| {
            let heat = heat?;
            let warmup = heat.report.warmup * heat.report.replications as u64;
            self.tally.jobs.fetch_add(heat.report.jobs + warmup, Relaxed);
            entrant.record(heat, &round, self.space());
            Ok(())
        };
        runners.into_iter().zip(heats).map(record).fold(Ok(()), Result::and)
    }

    /// The result of each task. Whatever the other processes do not give is found `here`.
    fn perform<T: DeserializeOwned + Send>(
        &self,
        tasks: Vec<(Design, Option<Round>)>,
        here: impl Fn(&Task) -> Result<T> + Sync,
    ) -> Result<Vec<Result<T>>> {
        let point = self.remote.map_or(0, |(_, point)| point);
        let tasks: Vec<Task> = tasks.into_iter().map(|(design, round)| Task { point, design, round }).collect();
        let written = || tasks.iter().map(|task| serde_json::to_string(task).expect("keys are text")).collect();
        let given = self.remote.map_or(Ok(Vec::new()), |(remote, _)| remote(written()))?;
        let done = AtomicUsize::new(0);
        Ok(threads::map(tasks.iter().enumerate(), |(index, task)| {
            let given = given.get(index).and_then(|text| serde_json::from_str(text.as_ref()?).ok());
            let result = given.map_or_else(|| here(task), Ok);
            (self.on_progress)(done.fetch_add(1, Relaxed) as f64 / tasks.len() as f64);
            result
        }))
    }
}
