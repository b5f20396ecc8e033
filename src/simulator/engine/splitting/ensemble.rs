//! Copies of a system with weights that add up to 1, most of which have a backlog that is rare.

use fearless_simd::prelude::*;

use super::long_jobs::{LongJobs, rank};
use crate::error::Result;
use crate::numerics::{LANES, Lanes, Purpose, Rng, Stream, WeightedTimes, check_halt, pick, simd};
use crate::simulator::cluster::Fate;
use crate::simulator::engine::recursion::{self, Resumable, Selector};
use crate::simulator::engine::{Workload, draws::add_decoding, outcomes::Outcomes, times::SlotTimes};
use crate::theory::OrderStatistic;

/// The copies for each factor of e by which a backlog is rarer.
const COPIES_PER_FOLD: f64 = 12.0;
/// One copy in this many has a twin, which is given a long job.
const TWINNED: usize = 4;
/// Long jobs are made down to this share of the rarest backlog, as one of them can delay very many others.
const RAREST_JOB: f64 = 1e-5;

/// What all ensembles of a system share.
pub struct Design {
    pub workload: Workload,
    /// The distribution of a job's length.
    pub length: OrderStatistic,
    /// The jobs that each copy serves before the copies are chosen afresh.
    pub period: usize,
    /// The copies divide the weight, from the greatest backlog down, at these sums.
    edges: Vec<f64>,
    floor: f64,
}

impl Design {
    /// Each factor by which a backlog is rarer gets as many copies, down to a share of the time, the `floor`.
    pub fn new(workload: Workload, period: usize, floor: f64) -> Self {
        let (system, folds) = (&workload.system, floor.recip().ln_1p());
        let copies = ((COPIES_PER_FOLD * folds) as usize).next_multiple_of(TWINNED * LANES);
        let edges = (0..=copies).map(|edge| floor * (folds * edge as f64 / copies as f64).exp_m1()).collect();
        let length = OrderStatistic::new(&system.service, rank(system), system.r_f);
        Self { workload, length, period, edges, floor }
    }

    /// Whether the backlog is all of the system's state.
    pub fn can_be_copied(&self) -> bool {
        recursion::build(&self.workload, 0).is_ok_and(|mut it| it.backlog().is_some())
    }

    /// The jobs that an ensemble simulates in a period.
    pub fn jobs(&self) -> u64 {
        let copies = self.edges.len() - 1;
        ((copies + copies / TWINNED) * self.period) as u64
    }
}

/// What an ensemble has seen.
pub struct Seen {
    pub latencies: WeightedTimes,
    pub waits: WeightedTimes,
    /// The weights of the jobs that have failed, and of all jobs.
    pub failed: f64,
    pub jobs: f64,
}

#[derive(Clone, Copy)]
struct Member {
    /// Where its backlog begins in the list of all.
    place: usize,
    weight: f64,
    /// How great its backlog is.
    importance: f64,
}

pub struct Ensemble {
    simulator: Box<dyn Resumable>,
    first_replication: usize,
    next_job: u64,
    slot_times: SlotTimes<LANES>,
    long_jobs: LongJobs,
    length: Selector,
    rng: Rng,
    /// The numbers in one backlog.
    rows: usize,
    members: Vec<Member>,
    backlogs: Vec<f64>,
    /// The task times and the outcomes of one block in one period.
    times: Vec<Lanes>,
    outcomes: Vec<Outcomes>,
}

impl Ensemble {
    /// It begins with one empty system.
    pub fn new(Design { workload, length, period, floor, .. }: &Design, index: usize) -> Result<Self> {
        let (system, first_replication) = (&workload.system, index * LANES);
        let mut simulator = recursion::build(workload, first_replication)?;
        let mut rng = Stream::new(workload.seed, index, Purpose::Splitting).generator();
        let rows = simulator.backlog().unwrap_or_default().len();
        Ok(Self {
            simulator,
            first_replication,
            next_job: 0,
            slot_times: SlotTimes::new(system, workload.seed, first_replication),
            long_jobs: LongJobs::new(system, length, floor * RAREST_JOB, &mut rng),
            length: Selector::new(rank(system), system.r_f),
            rng,
            rows,
            members: vec![Member { place: 0, weight: 1.0, importance: 0.0 }],
            backlogs: vec![0.0; rows],
            times: vec![Lanes::ZERO; period * system.r_f],
            outcomes: vec![Outcomes::default(); *period],
        })
    }

    /// Goes on for this number of `periods`.
    pub fn advance(&mut self, design: &Design, periods: u64) -> Result<Seen> {
        let none = WeightedTimes::new(design.length.typical() / 64.0);
        let mut seen = Seen { latencies: none.clone(), waits: none, failed: 0.0, jobs: 0.0 };
        let mut before = Vec::new();
        for _ in 0..periods {
            check_halt()?;
            let parents = self.choose_parents(&design.edges);
            let twins = match self.long_jobs.is_empty() {
                true => Vec::new(),
                false => parents[pick(self.rng.uniform(), TWINNED)..].iter().copied().step_by(TWINNED).collect(),
            };
            std::mem::swap(&mut before, &mut self.backlogs);
            self.backlogs.clear();
            self.members.clear();
            for (block, parents) in parents.chunks(LANES).chain(twins.chunks(LANES)).enumerate() {
                let are_twins = block * LANES >= design.edges.len() - 1;
                let ratios = self.draw(&design.workload, are_twins)?;
                self.serve(&design.workload, parents, &before)?;
                // A path that a twin may take as well has only its share of the weight.
                let shares = ratios.map(|ratio| (1.0 + ratio / (TWINNED * design.period) as f64).recip());
                self.keep(&design.workload, std::array::from_fn(|lane| parents[lane].weight * shares[lane]), &mut seen);
            }
        }
        Ok(seen)
    }

    /// Lays the members' weights end to end, and takes the one at a random point between each two `edges`.
    ///
    /// So each keeps its weight on average. Any error in the sum of the weights falls on the least backlog.
    fn choose_parents(&mut self, edges: &[f64]) -> Vec<Member> {
        self.members.sort_unstable_by(|a, b| b.importance.total_cmp(&a.importance));
        let (mut index, mut passed) = (0, self.members[0].weight);
        let choose = |cell: &[f64]| {
            let point = cell[0] + self.rng.uniform() * (cell[1] - cell[0]);
            while passed < point && index + 1 < self.members.len() {
                index += 1;
                passed += self.members[index].weight;
            }
            Member { weight: cell[1] - cell[0], ..self.members[index] }
        };
        edges.windows(2).map(choose).collect()
    }

    /// Draws the task times of a block. If its members `are_twins`, each gets one long job.
    ///
    /// For each lane it gives the sum over its jobs of how much more often they are made than they come by themselves.
    fn draw(&mut self, Workload { system, .. }: &Workload, are_twins: bool) -> Result<[f64; LANES]> {
        self.slot_times.draw(system, self.next_job, bytemuck::cast_slice_mut(&mut self.times))?;
        for lane in (0..LANES).filter(|_| are_twins) {
            let job = &mut self.times[system.r_f * pick(self.rng.uniform(), self.outcomes.len())..];
            self.long_jobs.lengthen(&mut self.rng, |slot, changed| job[slot].0[lane] = changed(job[slot].0[lane]));
        }
        let mut ratios = [0.0; LANES];
        simd::dispatch!(simd => for job in self.times.chunks(system.r_f) {
            for (ratio, length) in ratios.iter_mut().zip(self.length.select(simd, job).to_array()) {
                *ratio += self.long_jobs.ratio(length);
            }
        });
        Ok(ratios)
    }

    /// Serves those jobs, from the backlogs that the `parents` had `before`.
    fn serve(&mut self, workload: &Workload, parents: &[Member], before: &[f64]) -> Result<()> {
        for (row, times) in self.simulator.backlog().unwrap_or_default().iter_mut().enumerate() {
            times.0 = std::array::from_fn(|lane| before[parents[lane].place + row]);
        }
        self.simulator.resume(&self.times, &mut self.outcomes)?;
        add_decoding(workload, self.first_replication, self.next_job, &mut self.outcomes)?;
        self.next_job += self.outcomes.len() as u64;
        Ok(())
    }

    /// Counts the jobs of the block, and makes its lanes members with these `weights`.
    fn keep(&mut self, workload: &Workload, weights: [f64; LANES], seen: &mut Seen) {
        let (backlog, is_gang) = (self.simulator.backlog().unwrap_or_default(), workload.system.is_gang());
        for (lane, weight) in weights.into_iter().enumerate() {
            for job in &self.outcomes {
                if job.fates[lane] == Fate::Failed {
                    seen.failed += weight;
                    continue;
                }
                seen.latencies.record(job.latency.0[lane], weight);
                seen.waits.record(job.wait.0[lane], weight);
            }
            seen.jobs += weight * self.outcomes.len() as f64;
            let place = self.backlogs.len();
            self.backlogs.extend(backlog.iter().map(|row| row.0[lane]));
            // In one queue all work delays a job alike. Of separate queues, little but the longest matters.
            let work = self.backlogs[place..][..self.rows].iter().map(|work| work / workload.time_scale);
            let importance = work.map(|work| if is_gang { work } else { work.powi(8) }).sum();
            self.members.push(Member { place, weight, importance });
        }
    }
}
