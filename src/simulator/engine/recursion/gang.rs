//! The recursion under gang: a job starts when it has arrived and r servers are free.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fearless_simd::prelude::*;

use super::queues::{DrawnJob, Queues, rebase};
use super::select::Selector;
use crate::model::{Cancel, Release, System};
use crate::numerics::{LANES, Lanes, Vector, pick};
use crate::simulator::engine::outcomes::Outcomes;

/// Past this many places, a heap in each lane beats sorted rows.
const MAX_SORTED: usize = 192;

/// If a job takes at least one place in this many, finding them among all beats a heap.
const MAX_SELECTED: usize = 16;

pub struct Gang {
    free: FreeTimes,
    /// The places that a job takes: r if they are servers, 1 if they are sets of r.
    taken: usize,
    release: Release,
    k: usize,
    kth_time: Selector,
    /// For how long each task occupies its server, if tasks run on when their job is done.
    running_on: Option<Vec<Lanes>>,
}

/// When each place comes free.
enum FreeTimes {
    /// Sets of r servers, each with its own queue.
    Groups(Vec<Lanes>),
    Sorted(Vec<Lanes>),
    /// The bits of times, which are not negative and so sort as their bits do.
    Heaps(Box<[BinaryHeap<Reverse<u64>>; LANES]>),
    /// The same bits, in no order.
    Unsorted(Box<[Vec<u64>; LANES]>),
    /// The same where a job takes one place: full heaps with their roots at 1, padded with infinity.
    Trees(Box<[Vec<u64>; LANES]>),
}

impl Gang {
    pub fn new(system: &System, release: Release) -> Self {
        // A group's next job needs all r of its servers, so it gains nothing from an early release.
        let running_on = (system.conditions.cancel != Cancel::All).then(|| vec![Lanes::ZERO; system.r]);
        let by_server = (release == Release::Task || running_on.is_some()) && !system.is_grouped();
        let (places, taken) = if by_server { (system.n, system.r) } else { (system.groups(), 1) };
        let free = if system.is_grouped() && places > 1 {
            FreeTimes::Groups(vec![Lanes::ZERO; places])
        } else if places <= MAX_SORTED {
            FreeTimes::Sorted(vec![Lanes::ZERO; places])
        } else if taken == 1 {
            let cell = |index| if index <= places { 0 } else { f64::INFINITY.to_bits() };
            FreeTimes::Trees(Box::new(std::array::from_fn(|_| (0..2 << places.ilog2()).map(cell).collect())))
        } else if places <= MAX_SELECTED * taken {
            FreeTimes::Unsorted(Box::new(std::array::from_fn(|_| vec![0; places])))
        } else {
            FreeTimes::Heaps(Box::new(std::array::from_fn(|_| vec![Reverse(0); places].into())))
        };
        Self { free, taken, release, k: system.k, kth_time: Selector::new(system.k, system.r), running_on }
    }

    /// Serves a job that cancels nothing. It is as one that ends with its last task, but for its latency.
    #[inline(always)]
    fn run_on<S: Simd>(
        &mut self,
        simd: S,
        arrival: Vector<S>,
        run_time: Vector<S>,
        job: DrawnJob<'_>,
        outcome: &mut Outcomes,
    ) -> Vector<S> {
        let (mut occupied, zero) = (self.running_on.take().unwrap_or_default(), Vector::splat(simd, 0.0));
        let held = if self.release == Release::Job { run_time } else { zero };
        let (mut longest, mut cost, mut waste) = (zero, zero, run_time * (job.times.len() - self.k) as f64);
        for (occupied, time) in occupied.iter_mut().zip(job.times) {
            let (time, stay) = (time.load(simd), time.load(simd).max(held));
            occupied.store(stay);
            (longest, cost, waste) = (longest.max(stay), cost + stay, waste + (stay - time.min(run_time)));
        }
        let start = self.occupy(simd, arrival, longest, DrawnJob { times: &occupied, ..job });
        self.running_on = Some(occupied);
        outcome.latency.store(start - arrival + run_time);
        outcome.wait.store(start - arrival);
        outcome.cost.store(cost);
        outcome.waste.store(waste);
        start + longest
    }

    /// Takes the places that come free first, gives them back when the job has used them, and returns its start.
    #[inline(always)]
    fn occupy<S: Simd>(&mut self, simd: S, arrival: Vector<S>, run_time: Vector<S>, job: DrawnJob<'_>) -> Vector<S> {
        let taken = self.taken;
        match &mut self.free {
            FreeTimes::Groups(free) => {
                let mut start = arrival.to_array();
                for (lane, start) in start.iter_mut().enumerate() {
                    let group = pick(job.placements[0].0[lane], free.len());
                    *start = start.max(free[group].0[lane]);
                    free[group].0[lane] = *start + run_time[lane];
                }
                Vector::load_array(simd, start)
            }
            FreeTimes::Sorted(free) => {
                let start = arrival.max(free[taken - 1].load(simd));
                for place in (0..taken).rev() {
                    let used = if taken == 1 { run_time } else { run_time.min(job.times[place].load(simd)) };
                    insert(simd, &mut free[place..], start + used);
                }
                start
            }
            FreeTimes::Unsorted(lanes) => {
                let mut start = arrival.to_array();
                for (lane, (free, start)) in lanes.iter_mut().zip(&mut start).enumerate() {
                    *start = start.max(f64::from_bits(*free.select_nth_unstable(taken - 1).1));
                    for (place, time) in free.iter_mut().zip(job.times) {
                        *place = (*start + run_time[lane].min(time.0[lane])).to_bits();
                    }
                }
                Vector::load_array(simd, start)
            }
            FreeTimes::Trees(trees) => {
                let start = arrival.max(Vector::load_array(simd, trees.each_ref().map(|tree| f64::from_bits(tree[1]))));
                replace_roots(trees, (start + run_time).to_array().map(f64::to_bits));
                start
            }
            FreeTimes::Heaps(heaps) => {
                let mut start = arrival.to_array();
                for (lane, (heap, start)) in heaps.iter_mut().zip(&mut start).enumerate() {
                    let last = (0..taken).filter_map(|_| heap.pop()).last();
                    *start = start.max(last.map_or(0.0, |Reverse(bits)| f64::from_bits(bits)));
                    for time in &job.times[..taken] {
                        heap.push(Reverse((*start + run_time[lane].min(time.0[lane])).to_bits()));
                    }
                }
                Vector::load_array(simd, start)
            }
        }
    }
}

/// Drops the first of `sorted`, and puts `value` in its place in the order.
#[inline(always)]
fn insert<S: Simd>(simd: S, sorted: &mut [Lanes], value: Vector<S>) {
    let mut carried = value;
    for i in 1..sorted.len() {
        let next = sorted[i].load(simd);
        sorted[i - 1].store(carried.min(next));
        carried = value.max(next);
    }
    sorted[sorted.len() - 1].store(carried);
}

/// The same as [`insert`], along the path of lesser children. All lanes descend together, so that their loads overlap.
#[inline(always)]
fn replace_roots(trees: &mut [Vec<u64>; LANES], values: [u64; LANES]) {
    let (mut nodes, mut carried) = ([1; LANES], values);
    for _ in 1..trees[0].len().ilog2() {
        for (lane, tree) in trees.iter_mut().enumerate() {
            let (left, right) = (tree[2 * nodes[lane]], tree[2 * nodes[lane] + 1]);
            tree[nodes[lane]] = carried[lane].min(left.min(right));
            carried[lane] = values[lane].max(left.min(right));
            nodes[lane] = 2 * nodes[lane] + usize::from(right < left);
        }
    }
    (0..LANES).for_each(|lane| trees[lane][nodes[lane]] = carried[lane]);
}

impl Queues for Gang {
    fn random_slots(&self) -> (usize, usize) {
        (usize::from(matches!(self.free, FreeTimes::Groups(_))), 0)
    }

    #[inline(always)]
    fn serve<S: Simd>(&mut self, simd: S, arrival: Vector<S>, job: DrawnJob<'_>, outcome: &mut Outcomes) -> Vector<S> {
        let run_time = self.kth_time.select(simd, job.times);
        if self.running_on.is_some() {
            return self.run_on(simd, arrival, run_time, job, outcome);
        }
        let start = self.occupy(simd, arrival, run_time, job);

        let (mut running, mut idle) = (Vector::splat(simd, 0.0), Vector::splat(simd, 0.0));
        for time in job.times {
            let ran = time.load(simd).min(run_time);
            running += ran;
            idle += run_time - ran;
        }
        let unused = run_time * (job.times.len() - self.k) as f64;
        let (cost, waste) = match self.release {
            Release::Job => (running + idle, unused + idle),
            Release::Task => (running, unused),
        };
        outcome.latency.store(start - arrival + run_time);
        outcome.wait.store(start - arrival);
        outcome.cost.store(cost);
        outcome.waste.store(waste);
        start + run_time
    }

    fn rebase(&mut self, elapsed: &Lanes) {
        let earlier = |bits, elapsed: f64| (f64::from_bits(bits) - elapsed).max(0.0).to_bits();
        match &mut self.free {
            FreeTimes::Groups(free) | FreeTimes::Sorted(free) => rebase(free, elapsed),
            FreeTimes::Heaps(heaps) => {
                for (heap, elapsed) in heaps.iter_mut().zip(elapsed.0) {
                    *heap =
                        std::mem::take(heap).into_iter().map(|Reverse(bits)| Reverse(earlier(bits, elapsed))).collect();
                }
            }
            FreeTimes::Unsorted(lanes) | FreeTimes::Trees(lanes) => {
                for (free, elapsed) in lanes.iter_mut().zip(elapsed.0) {
                    free.iter_mut().for_each(|bits| *bits = earlier(*bits, elapsed));
                }
            }
        }
    }
}
