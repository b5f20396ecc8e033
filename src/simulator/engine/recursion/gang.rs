//! The recursion under gang: a job starts when it is the oldest that waits, and r servers are free.

use fearless_simd::{mask64x8, prelude::*};

use super::job::DrawnJob;
use super::places::Places;
use super::queues::{Queues, rebase};
use super::{race::Race, rule::Rule};
use crate::model::{Cancel, System};
use crate::numerics::{Lanes, Vector};
use crate::simulator::engine::outcomes::Outcomes;

pub struct Gang {
    places: Places,
    /// Whether a place is one server. If not, it is a set of r that come free together.
    is_by_server: bool,
    holds: bool,
    /// When the last job left the queue, if a narrower one could otherwise pass it.
    head: Option<Lanes>,
    /// When a job leaves each of its places.
    leaves: Vec<Lanes>,
}

impl Gang {
    pub fn new(system: &System) -> Self {
        let leave_together = system.holds_servers()
            && system.conditions.cancel == Cancel::All
            && system.mix.is_none()
            && system.stopping.is_none();
        // A group's next job needs all r of its servers, so it gains nothing from an early release.
        let is_by_server = system.times_depend_on_server() || !(leave_together || system.is_grouped());
        Self {
            places: Places::new(system, is_by_server),
            is_by_server,
            holds: system.holds_servers(),
            head: (system.mix.is_some() && !system.is_grouped()).then_some(Lanes::ZERO),
            leaves: vec![Lanes::ZERO; system.r],
        }
    }

    /// What [`Race::run`] does for a simple race, whose `run_time` is the same wherever and whenever it starts.
    #[inline(always)]
    fn run_plain<S: Simd>(
        &mut self,
        simd: S,
        (start, run_time): (Vector<S>, Vector<S>),
        (times, k): (&[Lanes], usize),
        outcome: &mut Outcomes,
    ) {
        let (mut running, mut idle) = (Vector::splat(simd, 0.0), Vector::splat(simd, 0.0));
        for (time, leave) in times.iter().zip(&mut self.leaves) {
            let ran = time.load(simd).min(run_time);
            running += ran;
            idle += run_time - ran;
            if self.is_by_server {
                leave.store(start + if self.holds { run_time } else { ran });
            }
        }
        let unused = run_time * (times.len() - k) as f64;
        let (cost, waste) = if self.holds { (running + idle, unused + idle) } else { (running, unused) };
        outcome.cost.store(cost);
        outcome.waste.store(waste);
    }
}

impl Queues for Gang {
    fn random_slots(&self, kind: &System) -> (usize, usize) {
        self.places.random_slots(kind)
    }

    #[inline(always)]
    fn serve<S: Simd, const PLAIN: bool>(
        &mut self,
        simd: S,
        arrival: Vector<S>,
        job: DrawnJob<'_>,
        race: &mut Race,
        outcome: &mut Outcomes,
    ) -> Vector<S> {
        let (r, lanes) = (job.times.len(), mask64x8::from_bitmask(simd, job.lanes));
        let taken = if self.is_by_server { r } else { 1 };
        let head = self.head.as_mut().filter(|_| !PLAIN);
        let ready = head.as_ref().map_or(arrival, |head| head.load(simd).max(arrival));
        let (start, limit) = (self.places.take(simd, ready, taken, job), arrival + race.deadline);
        if let Some(head) = head {
            head.store(lanes.select(start.min(limit), head.load(simd)));
        }
        let left = match (&mut race.rule, if PLAIN { &[] } else { self.places.numbers() }) {
            (Rule::Any(rule), []) if PLAIN || race.is_simple => {
                let run_time = rule.kth.select(simd, job.times);
                self.run_plain(simd, (start, run_time), (job.times, rule.k), outcome);
                outcome.latency.store(start - arrival + run_time);
                outcome.wait.store(start - arrival);
                start + run_time
            }
            _ if PLAIN => unreachable!("any k tasks complete a plain job"),
            (_, numbers) => {
                self.leaves[..r].fill(Lanes(start.to_array()));
                race.run::<S, false>(simd, arrival, job, (&mut self.leaves[..r], numbers), outcome)
            }
        };
        if !self.is_by_server {
            self.leaves[0].store(left);
        }
        // A job that reaches its deadline in the queue takes no place.
        let started = if !PLAIN && race.deadline.is_finite() { lanes & start.simd_lt(limit) } else { lanes };
        self.places.give_back(simd, &self.leaves[..taken], (ready, started), job);
        left
    }

    fn rebase(&mut self, elapsed: &Lanes) {
        self.places.rebase(elapsed);
        rebase(self.head.as_mut_slice(), elapsed);
    }

    fn backlog(&mut self) -> Option<&mut [Lanes]> {
        self.places.rows().filter(|_| self.head.is_none())
    }
}
