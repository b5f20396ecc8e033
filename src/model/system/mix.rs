//! Jobs that are not all alike: classes, and traces.

use std::ops::Range;
use std::sync::Arc;

use super::System;

#[derive(Debug, Clone)]
pub struct Mix {
    /// The names that results are broken down by. There may be none.
    pub classes: Vec<String>,
    pub kinds: Vec<Kind>,
    pub source: Source,
}

/// Jobs with one law of task times and one completion rule.
#[derive(Debug, Clone)]
pub struct Kind {
    /// As if no other jobs came.
    pub system: System,
    /// Its share of the jobs.
    pub share: f64,
    pub request: Request,
}

#[derive(Debug, Clone)]
pub enum Source {
    /// Each job's kind is drawn. These are the running sums of the shares.
    Drawn(Vec<f64>),
    Trace(Trace),
}

#[derive(Debug, Clone)]
pub struct Trace {
    /// In order of arrival, and at least one.
    pub jobs: Vec<TracedJob>,
    /// Whether the jobs have their own times of arrival. If not, the gaps are drawn.
    pub is_timed: bool,
    pub times: Arc<[f64]>,
    /// What has been taken off the times of arrival.
    pub origin: f64,
}

#[derive(Debug, Clone)]
pub struct TracedJob {
    pub arrival: f64,
    pub request: Request,
    /// In the trace's `times`: none, one for all tasks, or one for each in order of starting.
    pub times: Range<u32>,
}

/// What a scheduler is told of a job that arrives.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Request {
    pub kind: u32,
    pub class: u32,
    pub r_f: u32,
    pub r: u32,
    pub k: u32,
    /// The greatest r that a policy may give it.
    pub most_r: u32,
    /// Of its run time.
    pub estimate: f64,
}

impl Mix {
    /// The shares of `kinds` add up to 1.
    pub fn drawn(classes: Vec<String>, kinds: Vec<Kind>) -> Self {
        let running = kinds.iter().scan(0.0, |sum, kind| {
            *sum += kind.share;
            Some(*sum)
        });
        Self { classes, source: Source::Drawn(running.collect()), kinds }
    }

    /// `uniform` is the job's own.
    pub fn request(&self, job: u64, uniform: f64) -> Request {
        match &self.source {
            Source::Drawn(running) => {
                let point = uniform * running[running.len() - 1];
                self.kinds[running.partition_point(|&sum| sum < point)].request
            }
            Source::Trace(trace) => trace.jobs[job as usize].request,
        }
    }
}

impl Trace {
    /// The time of the job's task that starts after `rank` others, if the trace has it.
    pub fn time(&self, job: u64, rank: usize) -> Option<f64> {
        let Range { start, end } = self.jobs[job as usize].times;
        let times = &self.times[start as usize..end as usize];
        times.get(rank).or(times.first()).copied()
    }
}
