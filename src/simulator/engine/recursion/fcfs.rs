//! The recursion under fcfs. With `free[s]` the time at which server s has dealt with all earlier jobs:
//!
//! ```text
//! start[s] = max(arrival, free[s]) on the job's r_f servers; the r earliest are kept
//! done     = the k-th smallest of start[s] + X[s]
//! free[s]  = min(start[s] + X[s], done) where s was kept and start[s] < done
//! ```
//!
//! Where running tasks are not cancelled, `free[s]` is not cut short by `done`.

use fearless_simd::prelude::*;

use super::queues::{DrawnJob, Queues, rebase};
use super::select::Selector;
use crate::model::{Cancel, System};
use crate::numerics::{LANES, Lanes, Vector, pick_each};
use crate::simulator::engine::Workload;
use crate::simulator::engine::outcomes::Outcomes;
use crate::simulator::policy::first_server;

pub struct Fcfs {
    /// A row for each server. Placement moves a job's own to the front.
    free: Vec<Lanes>,
    /// The speed of the server in each row, if they differ, and the times of a job's tasks there.
    speeds: Option<(Vec<Lanes>, Vec<Lanes>)>,
    cancel: Cancel,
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
    /// The next job takes the servers from this one on. The servers' rows follow r_f spare ones.
    RoundRobin(usize),
}

impl Placement {
    /// Exchanges the first `r_f` of the `rows` with those of the servers that `placements` pick.
    #[inline(always)]
    fn exchange<S: Simd>(self, simd: S, rows: &mut [Lanes], r_f: usize, placements: &[Lanes]) {
        let n = rows.len();
        if let Self::RoundRobin(next) = self {
            return (r_f + next..n).chain(r_f..).zip(0..r_f).for_each(|(row, slot)| rows.swap(slot, row));
        }
        let cells: &mut [f64] = bytemuck::cast_slice_mut(rows);
        match self {
            Self::Fixed | Self::RoundRobin(_) => {}
            Self::Groups(groups) => {
                for (lane, group) in pick_each(simd, &placements[0], groups).into_iter().enumerate() {
                    let first = group * r_f;
                    (0..r_f).for_each(|slot| cells.swap(slot * LANES + lane, (first + slot) * LANES + lane));
                }
            }
            // The first steps of a Fisher–Yates shuffle.
            Self::Random => {
                for (slot, uniforms) in placements.iter().enumerate() {
                    let (cells, picks) = (&mut cells[slot * LANES..], pick_each(simd, uniforms, n - slot));
                    (0..LANES).for_each(|lane| cells.swap(lane, picks[lane] * LANES + lane));
                }
            }
        }
    }
}

impl Fcfs {
    pub fn new(workload: &Workload, first_replication: usize) -> Self {
        let system @ &System { r_f, r, k, .. } = &workload.system;
        let is_in_turn = !system.is_grouped() && system.is_round_robin();
        let placement = match system.groups() {
            _ if is_in_turn => Placement::RoundRobin(0),
            _ if !system.is_grouped() => Placement::Random,
            1 => Placement::Fixed,
            groups => Placement::Groups(groups),
        };
        let spare = if is_in_turn { r_f } else { 0 };
        // All lanes start at the first row, so each has its own first server there.
        let firsts: [usize; LANES] =
            std::array::from_fn(|lane| first_server(system, workload.seed, first_replication + lane));
        let rows = |speeds: &[f64]| {
            let row = |row: usize| Lanes(firsts.map(|first| speeds[(first + row) % system.n]));
            let rows = std::iter::repeat_n(Lanes([1.0; LANES]), spare).chain((0..system.servers_in_use()).map(row));
            (rows.collect(), vec![Lanes::ZERO; r_f])
        };
        Self {
            free: vec![Lanes::ZERO; spare + system.servers_in_use()],
            speeds: system.conditions.speeds.as_deref().map(rows),
            cancel: system.conditions.cancel,
            placement,
            r,
            k,
            ends: vec![Lanes::ZERO; r_f],
            rth_start: Selector::new(r, r_f),
            kth_end: Selector::new(k, r_f),
            tied: Vec::new(),
        }
    }

    #[inline(always)]
    fn exchange<S: Simd>(&mut self, simd: S, placements: &[Lanes]) {
        self.placement.exchange(simd, &mut self.free, self.ends.len(), placements);
        if let Some((speeds, _)) = &mut self.speeds {
            self.placement.exchange(simd, speeds, self.ends.len(), placements);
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

    /// Which tasks start, of a job that cancels none that runs: those before the time that this gives.
    #[inline(always)]
    fn cutoff<S: Simd>(&self, simd: S, done: Vector<S>) -> Vector<S> {
        if self.cancel == Cancel::None {
            return Vector::splat(simd, f64::INFINITY);
        }
        // If it takes a task of no length to complete the job, all that start with that one run too.
        let mut earlier = Vector::splat(simd, 0.0);
        for (start, end) in self.free.iter().zip(&self.ends) {
            earlier = (start.load(simd).simd_lt(done) & end.load(simd).simd_le(done)).select(earlier + 1.0, earlier);
        }
        earlier.simd_lt(self.k as f64).select(Vector::load_array(simd, done.to_array().map(f64::next_up)), done)
    }

    /// Where more than k tasks have finished at `done`, the time spent on those that started last.
    #[inline(always)]
    fn surplus<S: Simd>(&mut self, simd: S, times: &[Lanes], done: Vector<S>, finished: Vector<S>) -> Vector<S> {
        let (mut least, mut greatest) = (Vector::splat(simd, f64::INFINITY), Vector::splat(simd, 0.0));
        for (end, time) in self.ends.iter().zip(self.speeds.as_ref().map_or(times, |(_, times)| times)) {
            let (is_tied, time) = (end.load(simd).simd_eq(done), time.load(simd));
            (least, greatest) = (is_tied.select(least.min(time), least), is_tied.select(greatest.max(time), greatest));
        }
        match least.simd_lt(greatest).any_true() {
            true => self.unequal_surplus(times, Lanes(done.to_array()), Lanes(finished.to_array())).load(simd),
            false => (finished - self.k as f64) * greatest,
        }
    }

    /// The same where tasks that end together have started apart.
    fn unequal_surplus(&mut self, times: &[Lanes], done: Lanes, finished: Lanes) -> Lanes {
        let times = self.speeds.as_ref().map_or(times, |(_, times)| times);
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
    fn serve<S: Simd>(&mut self, simd: S, arrival: Vector<S>, job: DrawnJob<'_>, outcome: &mut Outcomes) -> Vector<S> {
        self.exchange(simd, job.placements);
        if let Some((speeds, times)) = &mut self.speeds {
            for (slot, (time, speed)) in times.iter_mut().zip(speeds).enumerate() {
                time.0 = std::array::from_fn(|lane| job.time(slot, lane, speed.0[lane]));
            }
        }
        let times = self.speeds.as_ref().map_or(job.times, |(_, times)| times);
        let mut first_start = Vector::splat(simd, f64::INFINITY);
        for ((free, end), time) in self.free.iter_mut().zip(&mut self.ends).zip(times) {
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
        let (mut cost, mut waste, mut finished, mut left) = (zero, zero, zero, done);
        let cutoff = if self.cancel == Cancel::All { None } else { Some(self.cutoff(simd, done)) };
        let withdraws = self.r < self.ends.len();
        for (free, end) in self.free.iter_mut().zip(&self.ends) {
            let (start, end) = (free.load(simd), end.load(simd));
            let stop = match cutoff {
                None if !withdraws => end.min(done).max(start),
                None => end.simd_lt(f64::INFINITY).select(end.min(done).max(start), start),
                Some(cutoff) => {
                    let runs = end.simd_lt(f64::INFINITY) & start.simd_lt(cutoff);
                    left = runs.select(left.max(end), left);
                    runs.select(end, start)
                }
            };
            let in_time = end.simd_le(done);
            cost += stop - start;
            waste = in_time.select(waste, waste + (stop - start));
            finished = in_time.select(finished + 1.0, finished);
            free.store(stop);
        }
        if finished.simd_gt(self.k as f64).any_true() {
            waste += self.surplus(simd, job.times, done, finished);
        }
        if let Placement::Groups(_) | Placement::RoundRobin(_) = self.placement {
            self.exchange(simd, job.placements);
        }
        if let Placement::RoundRobin(next) = &mut self.placement {
            *next = (*next + self.ends.len()) % (self.free.len() - self.ends.len());
        }

        outcome.latency.store(done - arrival);
        outcome.wait.store(first_start - arrival);
        outcome.cost.store(cost);
        outcome.waste.store(waste);
        left
    }

    fn rebase(&mut self, elapsed: &Lanes) {
        rebase(&mut self.free, elapsed);
    }
}
