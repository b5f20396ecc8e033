//! A job's tasks, from the times at which they could start to those at which they leave their servers:
//!
//! ```text
//! end[s]   = start[s] + X[s], for the r earliest of the r_f starts
//! done     = the time at which those ends meet the job's rule, or else that at which it fails
//! leave[s] = min(end[s], done + the time to stop, its server's outage), where start[s] < done
//! ```

use fearless_simd::{mask64x8, prelude::*};

use super::job::DrawnJob;
use super::rule::{Ends, Need, Rule};
use super::{losses::Losses, select::Selector, server_times::ServerTimes};
use crate::model::{Cancel, Cancellation, System};
use crate::numerics::{Lanes, Vector};
use crate::simulator::cluster::Fate;
use crate::simulator::engine::outcomes::Outcomes;

/// The race between the tasks of one kind of job.
pub struct Race {
    pub rule: Rule,
    r: usize,
    rth_start: Selector,
    cancel: Cancel,
    holds: bool,
    /// It is infinite if there is none.
    pub deadline: f64,
    grace: f64,
    stopping: Option<Cancellation>,
    /// Whether the job cannot fail, any k tasks complete it, and the others then stop at once.
    pub is_simple: bool,
    /// For each slot, when its task would end. It is infinite if the task is withdrawn for r earlier ones.
    ends: Vec<Lanes>,
    needs: Vec<Need>,
    on_servers: Option<ServerTimes>,
    losses: Option<Losses>,
}

impl Race {
    pub fn new(kind: &System, on_servers: Option<ServerTimes>) -> Self {
        let (cancel, deadline) = (kind.conditions.cancel, kind.conditions.deadline);
        Self {
            rule: Rule::new(kind),
            r: kind.r,
            rth_start: Selector::new(kind.r, kind.r_f),
            cancel,
            holds: kind.holds_servers(),
            deadline: deadline.unwrap_or(f64::INFINITY),
            grace: kind.conditions.grace(),
            stopping: kind.stopping.clone(),
            is_simple: cancel == Cancel::All
                && deadline.is_none()
                && kind.conditions.failures.is_none()
                && kind.stopping.is_none()
                && kind.completion.is_none()
                && kind.rows_by_server().is_none(),
            ends: vec![Lanes::ZERO; kind.r_f],
            needs: vec![Need::default(); kind.r_f],
            on_servers,
            losses: Losses::new(kind),
        }
    }

    /// Runs a job on `servers`, which come free at those times. It needs their `numbers` if its fate depends on those.
    ///
    /// It changes each time to that at which the job leaves the server, and returns when it has left them all.
    /// `PLAIN` is as for [`Queues::serve`](super::queues::Queues::serve), and the job holds no server.
    #[inline(always)]
    pub fn run<S: Simd, const PLAIN: bool>(
        &mut self,
        simd: S,
        arrival: Vector<S>,
        job: DrawnJob<'_>,
        (servers, numbers): (&mut [Lanes], &[Lanes]),
        outcome: &mut Outcomes,
    ) -> Vector<S> {
        let mut times = job.times;
        if !PLAIN && let Some(on_servers) = &mut self.on_servers {
            on_servers.find(job, numbers);
            times = &on_servers.times;
        }
        let mut first_start = Vector::splat(simd, f64::INFINITY);
        for ((free, end), time) in servers.iter_mut().zip(&mut self.ends).zip(times) {
            let start = free.load(simd).max(arrival);
            first_start = first_start.min(start);
            free.store(start);
            end.store(start + time.load(simd));
        }
        let withdraws = self.r < servers.len();
        if withdraws {
            let last = self.rth_start.select(simd, servers);
            withdraw(simd, (self.r, last), servers, job.ties, &mut self.ends);
        }
        outcome.wait.store(first_start - arrival);
        let rule = match &mut self.rule {
            Rule::Any(rule) if PLAIN || (self.is_simple && !self.holds) => rule,
            _ if PLAIN => unreachable!("any k tasks complete a plain job"),
            rule => {
                let mut limit = arrival + self.deadline;
                if let Some((losses, outages)) = self.losses.as_mut().zip(job.outages) {
                    let [first, hopeless] = losses.find(simd, (outages, arrival), (numbers, servers, &mut self.ends));
                    (first_start, limit) = (first, limit.min(hopeless));
                }
                let ends = self.losses.as_ref().map_or(&self.ends, |losses| &losses.results);
                let verdict =
                    rule.apply(simd, Ends { starts: servers, ends, times, lanes: job.lanes }, &mut self.needs);
                // No task starts at the deadline, not even one of no length that would complete the job.
                let starts_late = verdict.cutoff.simd_gt(verdict.done.max(limit));
                let fails = starts_late | verdict.done.simd_gt(limit + self.grace);
                if self.deadline.is_finite() || self.losses.is_some() {
                    outcome
                        .wait
                        .store(first_start.simd_lt(limit).select(first_start - arrival, Vector::splat(simd, 0.0)));
                    let failed = fails.to_bitmask();
                    outcome.fates =
                        std::array::from_fn(|lane| [Fate::Succeeded, Fate::Failed][failed as usize >> lane & 1]);
                }
                let done = verdict.done.min(limit);
                outcome.latency.store(done - arrival);
                outcome.waste.store(verdict.surplus);
                return self.settle(simd, (done, fails), job, (servers, numbers), outcome);
            }
        };

        // What follows is `settle` for a simple race, in a third of the time.
        let (done, zero) = (rule.kth.select(simd, &self.ends), Vector::splat(simd, 0.0));
        let (mut cost, mut waste, mut finished) = (zero, zero, zero);
        for (free, end) in servers.iter_mut().zip(&self.ends) {
            let (start, end) = (free.load(simd), end.load(simd));
            let stop = end.min(done).max(start);
            let stop = if withdraws { end.simd_lt(f64::INFINITY).select(stop, start) } else { stop };
            let in_time = end.simd_le(done);
            cost += stop - start;
            waste = in_time.select(waste, waste + (stop - start));
            finished = in_time.select(finished + 1.0, finished);
            free.store(stop);
        }
        outcome.latency.store(done - arrival);
        outcome.cost.store(cost);
        outcome.waste.store(waste + rule.surplus(simd, (&self.ends, times), done, finished));
        done
    }

    /// Works out when each task leaves its server, and what that costs, for a job that is `done` or then `fails`.
    #[inline(always)]
    fn settle<S: Simd>(
        &mut self,
        simd: S,
        (done, fails): (Vector<S>, mask64x8<S>),
        job: DrawnJob<'_>,
        (servers, numbers): (&mut [Lanes], &[Lanes]),
        outcome: &mut Outcomes,
    ) -> Vector<S> {
        let (never, zero) = (Vector::splat(simd, f64::INFINITY), Vector::splat(simd, 0.0));
        // A job that fails cancels all its tasks, whatever it would do otherwise.
        let failure = fails.select(done, never);
        let (mut cost, mut waste, mut left) = (zero, outcome.waste.load(simd), done);
        for (slot, ((free, end), need)) in servers.iter_mut().zip(&self.ends).zip(&self.needs).enumerate() {
            let (start, end) = (free.load(simd), end.load(simd));
            let cutoff = if self.cancel == Cancel::None { failure } else { failure.min(need.cutoff.load(simd)) };
            let cancelled = if self.cancel == Cancel::All { failure.min(need.until.load(simd)) } else { failure };
            let mut stop = cancelled;
            if let Some(stopping) = &self.stopping {
                let rest = (end - cancelled).to_array().map(|left| stopping.rest_of_panel(left));
                stop += Vector::load_array(simd, rest) + job.stops[slot].load(simd);
            }
            let stop = end.simd_le(cancelled).select(end, stop);
            let stop = if let Some(losses) = &self.losses { stop.min(losses.downs[slot].load(simd)) } else { stop };
            let runs = end.simd_lt(never) & start.simd_lt(cutoff);
            let leave = runs.select(if self.holds { stop.max(done) } else { stop }, start);
            left = runs.select(left.max(leave), left);
            cost += leave - start;
            waste += leave - need.useful_until.load(simd);
            free.store(leave);
            if let Some(on_servers) = &mut self.on_servers {
                on_servers.note_start(&numbers[slot], runs.to_bitmask());
            }
        }
        outcome.cost.store(cost);
        outcome.waste.store(fails.select(cost, waste));
        left
    }
}

/// Withdraws all but the `r` earliest tasks, the `last` of which starts at that time. Ties for it are drawn by lot.
#[inline(always)]
fn withdraw<S: Simd>(simd: S, (r, last): (usize, Vector<S>), starts: &[Lanes], ties: &[Lanes], ends: &mut [Lanes]) {
    let (mut wanted, mut left) = (Vector::splat(simd, r as f64), Vector::splat(simd, 0.0));
    for start in starts {
        wanted = start.load(simd).simd_lt(last).select(wanted - 1.0, wanted);
        left = start.load(simd).simd_eq(last).select(left + 1.0, left);
    }
    for ((start, end), tie) in starts.iter().zip(ends).zip(ties) {
        let tied = start.load(simd).simd_eq(last);
        let won = tied & (tie.load(simd) * left).simd_lt(wanted);
        wanted = won.select(wanted - 1.0, wanted);
        left = tied.select(left - 1.0, left);
        let kept = won | start.load(simd).simd_lt(last);
        end.store(kept.select(end.load(simd), Vector::splat(simd, f64::INFINITY)));
    }
}
