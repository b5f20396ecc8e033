//! The recursion under fcfs. With `free[s]` the time at which server s has dealt with all earlier jobs:
//!
//! ```text
//! start[s] = max(arrival, free[s]) on the job's r_f servers; the r earliest are kept
//! done     = the k-th smallest of start[s] + X[s]
//! free[s]  = min(start[s] + X[s], done) where s was kept and start[s] < done
//! ```

use fearless_simd::prelude::*;

use super::select::Selector;
use super::{Job, Outcomes, Queues};
use crate::random::pick;
use crate::simd::{LANES, Lanes, Vector};
use crate::system::{self, Discipline, System};

pub struct Fcfs {
    /// A row for each server. Servers are alike, so placement moves a job's own to the front.
    free: Vec<Lanes>,
    placement: Placement,
    r: usize,
    k: usize,
    /// For each slot of the job, when its task would end; infinite if it never starts.
    ends: Vec<Lanes>,
    rth_start: Selector,
    kth_end: Selector,
    tied: Vec<f64>,
}

#[derive(Clone, Copy)]
enum Placement {
    /// There is nothing to choose.
    Fixed,
    Groups(usize),
    Random,
    /// From this server on. The servers' rows follow r_f spare ones.
    RoundRobin(usize),
}

impl Fcfs {
    pub fn new(system: &System) -> Self {
        let &System { r_f, r, k, .. } = system;
        let is_in_turn =
            !system.is_grouped() && system.discipline == Discipline::Fcfs { placement: system::Placement::RoundRobin };
        let placement = match system.groups() {
            _ if is_in_turn => Placement::RoundRobin(0),
            _ if !system.is_grouped() => Placement::Random,
            1 => Placement::Fixed,
            groups => Placement::Groups(groups),
        };
        Self {
            free: vec![Lanes::ZERO; system.servers_in_use() + if is_in_turn { r_f } else { 0 }],
            placement,
            r,
            k,
            ends: vec![Lanes::ZERO; r_f],
            rth_start: Selector::new(r, r_f),
            kth_end: Selector::new(k, r_f),
            tied: Vec::new(),
        }
    }

    /// Exchanges the first r_f rows with the servers that `placements` pick.
    #[inline(always)]
    fn exchange(&mut self, placements: &[Lanes]) {
        let (n, r_f) = (self.free.len(), self.ends.len());
        if let Placement::RoundRobin(next) = self.placement {
            return (r_f + next..n).chain(r_f..).zip(0..r_f).for_each(|(row, slot)| self.free.swap(slot, row));
        }
        let free: &mut [f64] = bytemuck::cast_slice_mut(&mut self.free);
        match self.placement {
            Placement::Fixed | Placement::RoundRobin(_) => {}
            Placement::Groups(groups) => {
                for (lane, &uniform) in placements[0].0.iter().enumerate() {
                    let first = pick(uniform, groups) * r_f;
                    (0..r_f).for_each(|slot| free.swap(slot * LANES + lane, (first + slot) * LANES + lane));
                }
            }
            // The first steps of a Fisher–Yates shuffle.
            Placement::Random => {
                for (slot, uniforms) in placements.iter().enumerate() {
                    for (lane, &uniform) in uniforms.0.iter().enumerate() {
                        free.swap(slot * LANES + lane, (slot + pick(uniform, n - slot)) * LANES + lane);
                    }
                }
            }
        }
    }

    /// Withdraws all but the r earliest tasks. Those tied for the last places are drawn by lot.
    #[inline(always)]
    fn withdraw<S: Simd>(&mut self, simd: S, ties: &[Lanes]) {
        let starts = &self.free[..self.ends.len()];
        let last = self.rth_start.select(simd, starts);
        let (mut wanted, mut left) = (Vector::splat(simd, self.r as f64), Vector::splat(simd, 0.0));
        for start in starts {
            wanted = start.load(simd).simd_lt(last).select(wanted - 1.0, wanted);
            left = start.load(simd).simd_eq(last).select(left + 1.0, left);
        }
        for ((start, end), tie) in starts.iter().zip(&mut self.ends).zip(ties) {
            let tied = start.load(simd).simd_eq(last);
            let won = tied & (tie.load(simd) * left).simd_lt(wanted);
            wanted = won.select(wanted - 1.0, wanted);
            left = tied.select(left - 1.0, left);
            let kept = won | start.load(simd).simd_lt(last);
            end.store(kept.select(end.load(simd), Vector::splat(simd, f64::INFINITY)));
        }
    }

    /// Where more than k tasks have finished at `done`, the time spent on those that started last.
    fn surplus(&mut self, times: &[Lanes], done: Lanes, finished: Lanes) -> Lanes {
        let mut surplus = Lanes::ZERO;
        for lane in (0..LANES).filter(|&lane| finished.0[lane] > self.k as f64) {
            let tied = self.ends.iter().zip(times).filter(|(end, _)| end.0[lane] == done.0[lane]);
            self.tied.clear();
            self.tied.extend(tied.map(|(_, time)| time.0[lane]));
            self.tied.sort_unstable_by(f64::total_cmp);
            surplus.0[lane] = self.tied.iter().take(finished.0[lane] as usize - self.k).sum();
        }
        surplus
    }
}

impl Queues for Fcfs {
    fn random_slots(&self) -> (usize, usize) {
        let r_f = self.ends.len();
        let placements = match self.placement {
            Placement::Fixed | Placement::RoundRobin(_) => 0,
            Placement::Groups(_) => 1,
            Placement::Random => r_f,
        };
        (placements, if self.r < r_f { r_f } else { 0 })
    }

    #[inline(always)]
    fn serve<S: Simd>(&mut self, simd: S, arrival: Vector<S>, job: Job<'_>, outcome: &mut Outcomes) -> Vector<S> {
        self.exchange(job.placements);
        let mut first_start = Vector::splat(simd, f64::INFINITY);
        for ((free, end), time) in self.free.iter_mut().zip(&mut self.ends).zip(job.times) {
            let start = free.load(simd).max(arrival);
            first_start = first_start.min(start);
            free.store(start);
            end.store(start + time.load(simd));
        }
        if self.r < self.ends.len() {
            self.withdraw(simd, job.ties);
        }
        let done = self.kth_end.select(simd, &self.ends);

        let zero = Vector::splat(simd, 0.0);
        let (mut cost, mut waste, mut finished) = (zero, zero, zero);
        for (free, end) in self.free.iter_mut().zip(&self.ends) {
            let (start, end) = (free.load(simd), end.load(simd));
            let stop = end.simd_lt(f64::INFINITY).select(end.min(done).max(start), start);
            let in_time = end.simd_le(done);
            cost += stop - start;
            waste = in_time.select(waste, waste + (stop - start));
            finished = in_time.select(finished + 1.0, finished);
            free.store(stop);
        }
        if finished.simd_gt(self.k as f64).any_true() {
            waste += self.surplus(job.times, Lanes(done.to_array()), Lanes(finished.to_array())).load(simd);
        }
        if let Placement::Groups(_) | Placement::RoundRobin(_) = self.placement {
            self.exchange(job.placements);
        }
        if let Placement::RoundRobin(next) = &mut self.placement {
            *next = (*next + self.ends.len()) % (self.free.len() - self.ends.len());
        }

        outcome.latency.store(done - arrival);
        outcome.wait.store(first_start - arrival);
        outcome.cost.store(cost);
        outcome.waste.store(waste);
        done
    }

    fn rebase(&mut self, elapsed: &Lanes) {
        super::rebase(&mut self.free, elapsed);
    }
}
