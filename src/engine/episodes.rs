//! Rare events, simulated one at a time and weighted by their rate.
//!
//! An episode is two runs on the same jobs, one of which meets the event. What that one's jobs lose until it has
//! recovered, times the number of events for each job, is what such events add to a mean.

use std::sync::Arc;

use rayon::prelude::*;

use super::Workload;
use super::event::Replication;
use crate::cluster::{Fate, Outcome};
use crate::distribution::{Capped, Law};
use crate::error::Result;
use crate::metric::{Metric, Statistic};
use crate::random::{Purpose, Stream, pick};
use crate::stats::{Sample, Totals};
use crate::system::{Failures, Faults, Outages, System};
use crate::theory::{Budget, Input, RareEvent};

/// What an episode measures. For the last it is the jobs that fail.
const METRICS: [Metric; 5] =
    [Metric::MEAN_LATENCY, Metric::Wait(Statistic::Mean), Metric::Cost, Metric::Waste, Metric::SuccessRate];
/// The first round has about this many jobs, in a number of episodes that lies between these.
const FIRST_ROUND: (f64, [usize; 2]) = (1e6, [8, 2048]);
/// An event may come to nothing, as a task need not be cancelled. Its mean harm rests on this many that did not…
const FEWEST_FELT: usize = 8;
/// …unless this many episodes have not had them.
const MOST_UNFELT: usize = 1 << 14;
/// The episodes may take this share of a run's precision.
const SHARE_OF_ERROR: f64 = 0.4;

/// What rare events add to the means of a run that leaves them out.
#[derive(Debug, Clone, Default)]
pub struct Weighted {
    events: Vec<RareEvent>,
    /// For each event, in the order of [`METRICS`].
    harms: Vec<[Sample; 5]>,
}

/// What the jobs of a run have gone through.
#[derive(Clone, Copy, Default)]
struct Sums {
    jobs: f64,
    /// In the order of [`METRICS`].
    sums: [f64; 5],
}

impl Weighted {
    /// `None` if the system does not get over some event.
    pub fn find(workload: &Workload, events: Vec<RareEvent>, budget: &Budget) -> Option<Self> {
        let mut weighted = Self { events, harms: Vec::new() };
        let (usual, most_jobs) =
            (weighted.leave_out(workload.clone()), budget.episode_jobs / weighted.events.len() as f64);
        for event in &weighted.events {
            let episodes = Episodes { whole: &workload.system, usual: &usual, event, warmup: budget.warmup as u64 };
            weighted.harms.push(episodes.run(budget, most_jobs)?);
        }
        Some(weighted)
    }

    /// The `workload` without the events.
    pub fn leave_out(&self, mut workload: Workload) -> Workload {
        self.events.iter().for_each(|event| cap(&mut workload.system, event, None));
        workload
    }

    /// Adds the events to the `sample` of a metric.
    pub fn add_to(&self, sample: Sample, metric: Metric) -> Sample {
        let sign = if metric == Metric::SuccessRate { -1.0 } else { 1.0 };
        self.harms_to(metric).fold(sample, |sample, harm| sample.plus(&harm.clone().scaled(sign, 0.0)))
    }

    /// How far they widen the interval of a metric.
    pub fn error(&self, metric: Metric) -> f64 {
        self.harms_to(metric).map(|harm| harm.interval().reach()).sum()
    }

    fn harms_to(&self, metric: Metric) -> impl Iterator<Item = &Sample> {
        // Only single jobs have both episodes and a makespan.
        let metric = if metric == Metric::Makespan { Metric::MEAN_LATENCY } else { metric };
        let index = METRICS.iter().position(|&it| it == metric);
        self.harms.iter().filter_map(move |harms| Some(&harms[index?]))
    }
}

/// Cuts the draws of an `event`'s input down to its floor, but for one that may be `planted`.
fn cap(system: &mut System, event: &RareEvent, planted: Option<(f64, f64)>) {
    let law = match event.input {
        Input::Service => Some(&mut system.task.work),
        Input::Cancel => system.stopping.as_mut().map(|stopping| &mut stopping.time),
        Input::Decode => system.decode.as_mut(),
        Input::Outage => return system.conditions.failures = None,
    };
    law.into_iter().for_each(|law| *law = Law::new(Capped { law: law.clone(), cap: event.floor, planted }));
}

struct Episodes<'a> {
    whole: &'a System,
    /// Without any of the events.
    usual: &'a Workload,
    event: &'a RareEvent,
    warmup: u64,
}

struct Episode {
    length: f64,
    /// Times the weight of the event.
    harm: [f64; 5],
    /// Of the run without the event.
    usual: Sums,
}

impl Episodes<'_> {
    fn run(&self, budget: &Budget, most_jobs: f64) -> Option<[Sample; 5]> {
        let mut episodes: Vec<Episode> = Vec::new();
        let affordable = (FIRST_ROUND.0 / self.event.jobs) as usize;
        let mut count = affordable.clamp(FIRST_ROUND.1[0], FIRST_ROUND.1[1]).next_power_of_two();
        loop {
            // A backlog that cannot be held is one that is not got over. The run itself reports any other error.
            let one = |index| self.one(index, most_jobs / 4.0).ok().flatten();
            episodes.extend((episodes.len()..count).into_par_iter().map(one).collect::<Option<Vec<_>>>()?);
            let unseen = self.event.unseen(episodes.iter().map(|it| it.length));
            let harms =
                std::array::from_fn(|i| episodes.iter().map(|it| (it.harm[i], 1.0)).collect::<Totals>().signed(unseen));
            let jobs: f64 = episodes.iter().map(|it| it.usual.jobs).sum();
            let index = METRICS[..4].iter().position(|&it| it == budget.subject).unwrap_or(0);
            let usual = episodes.iter().map(|it| it.usual.sums[index]).sum::<f64>() / jobs;
            let harm = Sample::interval(&harms[index]);
            let is_precise = harm.reach() <= SHARE_OF_ERROR * budget.precision * (usual + harm.value);
            let felt = episodes.iter().filter(|it| it.harm != [0.0; 5]).count();
            // The next round takes as many jobs again, in each of two runs.
            let is_last = 4.0 * (jobs + (count * self.usual.system.n) as f64) > most_jobs;
            match felt >= FEWEST_FELT || count >= MOST_UNFELT {
                true if is_precise || is_last => return Some(harms),
                false if is_last => return None,
                _ => count *= 2,
            }
        }
    }

    /// `None` if it has not recovered after this many `most` jobs.
    fn one(&self, index: usize, most: f64) -> Result<Option<Episode>> {
        let stream = Stream::new(self.usual.seed, index, Purpose::Episode);
        let [within, place, phase] = std::array::from_fn(|slot| stream.uniform(0, slot));
        // Any 2, 4, 8 and so on of the first episodes are spread evenly over the lengths.
        let spread = f64::from((index as u32).reverse_bits()) / 2f64.powi(32);
        let which = (spread + Stream::new(self.usual.seed, 0, Purpose::Episode).uniform(1, 0)).fract();
        let (length, weight) = self.event.draw([which, within]);
        let seed = stream.branch(1).seed();
        let is_outage = self.event.input == Input::Outage;
        let start = if is_outage { (self.warmup as f64 + phase) / self.event.arrival_rate } else { f64::INFINITY };
        let run = |length: Option<f64>| {
            let system = match is_outage {
                true => self.with_outage(length.map(|length| (start, start + length)), place),
                false => self.with_draw(length.unwrap_or(self.event.floor), seed, place),
            };
            Replication::new(&Workload { system, seed, arrivals: (seed, 1), ..self.usual.clone() }, 0)
        };
        let (mut runs, mut sums) = ([run(Some(length))?, run(None)?], [Sums::default(); 2]);
        let episode = |[hit, usual]: [Sums; 2]| Some(Episode { length, harm: hit.beyond(&usual, weight), usual });
        let (mut end, mut next_look, mut lag) = (start + length, 0, 0.0);
        for job in 0..most as u64 {
            let [hit, usual] = [runs[0].next_decoded()?, runs[1].next_decoded()?];
            sums[0].add(&hit.outcome);
            sums[1].add(&usual.outcome);
            if job == self.warmup && !is_outage {
                if self.event.input == Input::Decode || self.usual.batch.is_some() {
                    return Ok(episode(sums));
                }
                end = usual.arrival + usual.outcome.latency + length;
            }
            // It has recovered when a stretch of jobs that came after the event has lost nothing.
            lag += hit.outcome.latency - usual.outcome.latency * (1.0 + 1e-9);
            if usual.arrival <= end || job >= next_look {
                if usual.arrival > end && lag <= 0.0 {
                    return Ok(episode(sums));
                }
                (next_look, lag) = (job + 16 + 4 * self.usual.system.n as u64, 0.0);
            }
        }
        Ok(None)
    }

    /// The system in which the server at `place` has this one `fault`, if any.
    fn with_outage(&self, fault: Option<(f64, f64)>, place: f64) -> System {
        let mut system = self.usual.system.clone();
        let mut by_server = vec![Vec::new(); pick(place, system.n)];
        by_server.push(Vec::from_iter(fault));
        let source = Outages::Traced(Arc::new(Faults { by_server, span: fault.map_or(0.0, |(_, up)| up) }));
        let once = |failures: &Arc<Failures>| Arc::new(Failures { source, is_from_start: true, ..**failures });
        system.conditions.failures = self.whole.conditions.failures.as_ref().map(once);
        system
    }

    /// The system in which the first job after the warm-up draws this `length`, in the slot at `place`.
    fn with_draw(&self, length: f64, seed: u64, place: f64) -> System {
        let mut system = self.usual.system.clone();
        let (purpose, slot) = match self.event.input {
            Input::Decode => (Purpose::Decode, 0),
            Input::Cancel => (Purpose::Cancel, pick(place, system.r_f)),
            _ => (Purpose::Service, pick(place, system.r_f)),
        };
        cap(&mut system, self.event, Some((Stream::new(seed, 0, purpose).uniform(self.warmup, slot), length)));
        system
    }
}

impl Sums {
    fn add(&mut self, &Outcome { latency, wait, cost, waste, fate }: &Outcome) {
        let terms = if fate == Fate::Failed { [0.0, 0.0, cost, waste, 1.0] } else { [latency, wait, cost, waste, 0.0] };
        self.jobs += 1.0;
        self.sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }

    /// What these jobs add to the means of the `usual` ones, if they come with this `weight`.
    fn beyond(&self, usual: &Self, weight: f64) -> [f64; 5] {
        let (failed, successes) = (self.sums[4] - usual.sums[4], (usual.jobs - usual.sums[4]).max(1.0));
        std::array::from_fn(|i| {
            let more = self.sums[i] - usual.sums[i];
            // Latency and wait are of the jobs that succeed, so one that fails takes a usual time with it.
            let is_of_successes = METRICS[i].is_of_successes();
            weight
                * if is_of_successes {
                    (more + failed * usual.sums[i] / successes) * usual.jobs / successes
                } else {
                    more
                }
        })
    }
}
