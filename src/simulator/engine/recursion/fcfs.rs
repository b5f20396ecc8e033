//! The recursion under fcfs: each task can start when its own server has dealt with all earlier jobs.

use fearless_simd::prelude::*;

use super::job::DrawnJob;
use super::queues::{Queues, rebase};
use super::race::Race;
use crate::model::{Servers, System};
use crate::numerics::{LANES, Lanes, Vector, pick_each, set_bits};
use crate::simulator::engine::Workload;
use crate::simulator::engine::outcomes::Outcomes;
use crate::simulator::policy::{Placer, first_server};

pub struct Fcfs {
    /// When each server comes free. Placement moves the rows of a job's own to the front.
    free: Vec<Lanes>,
    /// The number of the server in each row. It is empty unless the times or the losses of tasks depend on that.
    numbers: Vec<Lanes>,
    placement: Placement,
}

enum Placement {
    /// There is nothing to choose.
    Fixed,
    Groups(usize),
    Random,
    /// The next job takes the servers from this one on. The servers' rows follow r_f spare ones.
    RoundRobin(usize),
    /// Each lane asks the event engine's own placer. Here too the servers' rows follow spare ones.
    Listed(Box<Lists>),
}

struct Lists {
    system: System,
    /// For each lane, its placer and the servers that this chose last.
    lanes: [(Placer, Vec<u32>); LANES],
}

impl Lists {
    #[inline(never)]
    fn choose(&mut self, job: DrawnJob<'_>) {
        for lane in set_bits(job.lanes) {
            let ((placer, chosen), request) = (&mut self.lanes[lane], job.requests[lane]);
            let servers = Servers::of(self.system.conditions.access.as_deref(), request.set, self.system.n);
            placer.place_among(job.number, (request, servers), |_| true, chosen);
        }
    }
}

impl Placement {
    /// Exchanges the first of the `rows` with those of the servers of a `job`.
    #[inline(always)]
    fn exchange<S: Simd>(&self, simd: S, rows: &mut [Lanes], job: DrawnJob<'_>) {
        let (n, r_f) = (rows.len(), job.times.len());
        if let Self::RoundRobin(next) = self {
            return (r_f + next..n).chain(r_f..).zip(0..r_f).for_each(|(row, slot)| rows.swap(slot, row));
        }
        let cells: &mut [f64] = bytemuck::cast_slice_mut(rows);
        match self {
            Self::Fixed | Self::RoundRobin(_) => {}
            Self::Groups(groups) => {
                for (lane, group) in pick_each(simd, &job.placements[0], *groups).into_iter().enumerate() {
                    let first = group * r_f;
                    (0..r_f).for_each(|slot| cells.swap(slot * LANES + lane, (first + slot) * LANES + lane));
                }
            }
            // The first steps of a Fisher–Yates shuffle.
            Self::Random => {
                for (slot, uniforms) in job.placements.iter().enumerate() {
                    let (cells, picks) = (&mut cells[slot * LANES..], pick_each(simd, uniforms, n - slot));
                    (0..LANES).for_each(|lane| cells.swap(lane, picks[lane] * LANES + lane));
                }
            }
            Self::Listed(lists) => {
                for lane in set_bits(job.lanes) {
                    for (slot, &server) in lists.lanes[lane].1.iter().enumerate() {
                        cells.swap(slot * LANES + lane, (lists.system.r_f + server as usize) * LANES + lane);
                    }
                }
            }
        }
    }
}

impl Fcfs {
    pub fn new(Workload { system, seed, .. }: &Workload, rule: crate::model::Placement, first: usize) -> Self {
        let placer = |lane| Placer::new(system, rule, *seed, first + lane);
        let is_listed = system.mix.is_some()
            || system.conditions.access.is_some()
            || (system.is_grouped() && Placer::shuffles(system, rule));
        let placement = match system.groups() {
            _ if is_listed => {
                let lanes = std::array::from_fn(|lane| (placer(lane), Vec::new()));
                Placement::Listed(Box::new(Lists { system: system.clone(), lanes }))
            }
            _ if !system.is_grouped() && system.is_round_robin() => Placement::RoundRobin(0),
            _ if !system.is_grouped() => Placement::Random,
            1 => Placement::Fixed,
            groups => Placement::Groups(groups),
        };
        let spare = if matches!(placement, Placement::RoundRobin(_) | Placement::Listed(_)) { system.r_f } else { 0 };
        // Under round-robin all lanes start at the first row, so each has its own first server there.
        let firsts: [usize; LANES] =
            std::array::from_fn(|lane| if is_listed { 0 } else { first_server(system, *seed, first + lane) });
        let number = |row: usize| Lanes(firsts.map(|first| ((first + row) % system.n) as f64));
        let numbers = std::iter::repeat_n(Lanes::ZERO, spare).chain((0..system.servers_in_use()).map(number));
        let are_needed = system.times_depend_on_server() || system.conditions.failures.is_some();
        let numbers = if are_needed { numbers.collect() } else { Vec::new() };
        Self { free: vec![Lanes::ZERO; spare + system.servers_in_use()], numbers, placement }
    }

    #[inline(always)]
    fn exchange<S: Simd>(&mut self, simd: S, job: DrawnJob<'_>) {
        self.placement.exchange(simd, &mut self.free, job);
        if !self.numbers.is_empty() {
            self.placement.exchange(simd, &mut self.numbers, job);
        }
    }
}

impl Queues for Fcfs {
    fn random_slots(&self, &System { r_f, r, .. }: &System) -> (usize, usize) {
        let placements = match self.placement {
            Placement::Fixed | Placement::RoundRobin(_) | Placement::Listed(_) => 0,
            Placement::Groups(_) => 1,
            Placement::Random => r_f,
        };
        (placements, if r < r_f { r_f } else { 0 })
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
        let r_f = job.times.len();
        if let Placement::Listed(lists) = &mut self.placement {
            lists.choose(job);
            // The lanes that are left out race on these rows, and must not build up a backlog there.
            self.free[..r_f].fill(Lanes::ZERO);
        }
        self.exchange(simd, job);
        let left = race.run::<S, PLAIN>(simd, arrival, job, (&mut self.free[..r_f], &self.numbers), outcome);
        if !matches!(self.placement, Placement::Fixed | Placement::Random) {
            self.exchange(simd, job);
        }
        if let Placement::RoundRobin(next) = &mut self.placement {
            *next = (*next + r_f) % (self.free.len() - r_f);
        }
        left
    }

    fn rebase(&mut self, elapsed: &Lanes) {
        rebase(&mut self.free, elapsed);
    }

    fn backlog(&mut self) -> Option<&mut [Lanes]> {
        let keeps_more =
            !self.numbers.is_empty() || matches!(self.placement, Placement::RoundRobin(_) | Placement::Listed(_));
        (!keeps_more).then_some(&mut self.free)
    }
}
