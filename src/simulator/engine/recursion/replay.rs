//! Replays of a trace. Every lane has the same job at each step, but each job may be of a new sort.

use std::collections::HashMap;

use fearless_simd::prelude::*;

use super::job::{ALL_LANES, DrawnJob};
use super::{fcfs::Fcfs, gang::Gang, in_whole, queues::Queues, race::Race};
use crate::error::Result;
use crate::model::{Discipline, Request, System, Trace};
use crate::numerics::{LANES, Lanes, Purpose, UniformBlock, Vector, check_halt, simd};
use crate::simulator::cluster::Fate;
use crate::simulator::engine::times::{SlotTimes, clock_overflow, draw};
use crate::simulator::engine::{JobDraws, Workload, gaps::Gaps, outcomes::Outcomes};

/// The sorts of job that are kept have about this many tasks in all, at most.
const MOST_KEPT: usize = 1 << 16;
/// The clock of an empty system is set back if it has passed this many times a task of the job that arrives.
const CLOCK_LIMIT: f64 = 65536.0;
/// Gaps are drawn this many at a time.
const GAPS_AHEAD: usize = 128;

/// What replays a trace, block by block.
pub struct Replayer {
    workload: Workload,
    sorts: Sorts,
}

impl Replayer {
    pub fn new(workload: &Workload) -> Self {
        // The counts of a trace's system are those of its first job, but there must be room for the widest.
        let jobs = workload.system.trace().into_iter().flat_map(|trace| &trace.jobs);
        let r = jobs.map(|job| job.request.r as usize).max().unwrap_or(1);
        let system = System { r_f: r, r, ..workload.system.clone() };
        Self { workload: Workload { system, ..workload.clone() }, sorts: Sorts::default() }
    }

    /// Replays in the replications from the `first` on, and gives the time by which all jobs have left their servers.
    ///
    /// `each` is given every job's place in the trace, its arrival and its outcome, with the time to decode in its latency.
    pub fn replay(&mut self, first: usize, each: &mut dyn FnMut(usize, &Lanes, &Outcomes)) -> Result<Lanes> {
        let Self { workload, sorts } = self;
        match workload.system.discipline {
            Discipline::Fcfs { placement } => {
                Replay::new(Fcfs::new(workload, placement, first), workload, sorts, first).run(each)
            }
            _ => Replay::new(Gang::new(&workload.system), workload, sorts, first).run(each),
        }
    }
}

/// One block of replays, on the queues `Q` of a policy.
struct Replay<'a, Q> {
    queues: Q,
    workload: &'a Workload,
    trace: &'a Trace,
    source: Gaps,
    /// What draws the requests of each lane, which differ only in the servers that they may use.
    requests: Option<[JobDraws; LANES]>,
    sorts: &'a mut Sorts,
    draws: Draws,
    /// The last arrival, and when all the jobs so far will be done.
    now: Lanes,
    horizon: Lanes,
    /// If gaps are drawn: the time that those two leave out, so that a long gap or task costs later jobs no precision.
    skipped: Lanes,
}

/// The system and the race of each sort of job, by its kind, its r and its k.
#[derive(Default)]
struct Sorts {
    kept: HashMap<[u32; 3], Box<(System, Race)>>,
    tasks: usize,
}

impl Sorts {
    fn of(&mut self, whole: &System, Request { kind, r, k, .. }: Request) -> &mut (System, Race) {
        if self.tasks > MOST_KEPT {
            *self = Self::default();
        }
        self.kept.entry([kind, r, k]).or_insert_with(|| {
            let (r, k) = (r as usize, k as usize);
            let system = System { r_f: r, r, k, ..in_whole(whole.kind(kind as usize), whole) };
            let race = Race::new(&system, None);
            self.tasks += r;
            Box::new((system, race))
        })
    }
}

/// The draws of one job. A narrow job takes the first slots of the widest.
struct Draws {
    slot_times: SlotTimes<LANES>,
    cancel: UniformBlock,
    decode: UniformBlock,
    times: Vec<Lanes>,
    stops: Vec<Lanes>,
    decoding: Lanes,
}

impl Draws {
    fn new(Workload { system, seed, .. }: &Workload, first: usize) -> Self {
        let block = |purpose, slots| UniformBlock::new(*seed, first..first + LANES, purpose, slots);
        let (times, stops) = (vec![Lanes::ZERO; system.r], vec![Lanes::ZERO; system.r]);
        let slot_times = SlotTimes::new(system, *seed, first);
        let (cancel, decode) = (block(Purpose::Cancel, system.r), block(Purpose::Decode, 1));
        Self { slot_times, cancel, decode, times, stops, decoding: Lanes::ZERO }
    }

    fn draw(&mut self, sort: &System, job: u64) -> Result<()> {
        self.slot_times.draw(sort, job, bytemuck::cast_slice_mut(&mut self.times[..sort.r]))?;
        if let Some(stopping) = &sort.stopping {
            let stops = bytemuck::cast_slice_mut(&mut self.stops[..sort.r]);
            self.cancel.fill(job, stops);
            draw(&stopping.time, stops).map_err(|error| error.at("overhead.cancel"))?;
        }
        self.decoding = Lanes::ZERO;
        let Some(decode) = &sort.decode else { return Ok(()) };
        self.decode.fill(job, &mut self.decoding.0);
        draw(decode, &mut self.decoding.0).map_err(|error| error.at("overhead.decode"))
    }
}

impl<'a, Q: Queues> Replay<'a, Q> {
    fn new(queues: Q, workload: &'a Workload, sorts: &'a mut Sorts, first: usize) -> Self {
        let has_sets = workload.system.conditions.access.is_some();
        Self {
            queues,
            workload,
            trace: workload.system.trace().expect("only a trace is replayed"),
            source: Gaps::of_block(workload, first),
            requests: has_sets.then(|| std::array::from_fn(|lane| JobDraws::new(workload, first + lane))),
            sorts,
            draws: Draws::new(workload, first),
            now: Lanes::ZERO,
            horizon: Lanes::ZERO,
            skipped: Lanes::ZERO,
        }
    }

    fn run(mut self, each: &mut dyn FnMut(usize, &Lanes, &Outcomes)) -> Result<Lanes> {
        let (mut gaps, mut outcome) = ([Lanes::ZERO; GAPS_AHEAD], Outcomes::default());
        for job in 0..self.trace.jobs.len() {
            check_halt()?;
            if job % GAPS_AHEAD == 0 && !self.trace.is_timed {
                self.source.fill_jobs(self.workload, job as u64, &mut gaps)?;
            }
            // The first job begins the replay, whatever its gap.
            let gap = if job == 0 { &Lanes::ZERO } else { &gaps[job % GAPS_AHEAD] };
            let arrival = simd::dispatch!(simd => self.serve(simd, job, gap, &mut outcome))?;
            each(job, &arrival, &outcome);
        }
        let ends = Lanes(std::array::from_fn(|lane| self.skipped.0[lane] + self.horizon.0[lane]));
        if ends.0.iter().all(|end| end.is_finite()) { Ok(ends) } else { Err(clock_overflow()) }
    }

    /// Serves a `job`, which comes after this `gap` unless it has its own time. Gives its arrival.
    #[inline(always)]
    fn serve<S: Simd>(&mut self, simd: S, job: usize, gap: &Lanes, outcome: &mut Outcomes) -> Result<Lanes> {
        let (traced, number) = (&self.trace.jobs[job], job as u64);
        let (sort, race) = self.sorts.of(&self.workload.system, traced.request);
        self.draws.draw(sort, number)?;
        let (mut now, mut horizon) = (Vector::splat(simd, traced.arrival), self.horizon.load(simd));
        if !self.trace.is_timed {
            let (due, mut skipped) = (self.now.load(simd) + gap.load(simd), self.skipped.load(simd));
            now = due.min(horizon);
            // With an infinite gap, a job comes as soon as the system is empty.
            skipped = due.simd_lt(f64::INFINITY).select(skipped + (due - now), skipped);
            let restarts = now.simd_eq(horizon) & now.simd_gt(self.draws.times[0].load(simd) * CLOCK_LIMIT);
            if restarts.any_true() {
                let elapsed = restarts.select(now, Vector::splat(simd, 0.0));
                self.queues.rebase(&Lanes(elapsed.to_array()));
                (now, horizon, skipped) = (now - elapsed, horizon - elapsed, skipped + elapsed);
            }
            self.skipped.store(skipped);
        }
        let requests = self.requests.as_ref().map_or([traced.request; LANES], |lanes| {
            lanes.each_ref().map(|draws| draws.request(self.workload, number))
        });
        let (times, stops) = (&self.draws.times[..sort.r], &self.draws.stops[..]);
        let drawn = DrawnJob { times, stops, ..DrawnJob::bare(number, ALL_LANES, &requests) };
        let left = self.queues.serve::<S, false>(simd, now, drawn, race, outcome);
        for (lane, latency) in outcome.latency.0.iter_mut().enumerate() {
            *latency += if outcome.fates[lane] == Fate::Failed { 0.0 } else { self.draws.decoding.0[lane] };
        }
        self.now.store(now);
        self.horizon.store(horizon.max(left));
        Ok(Lanes((self.skipped.load(simd) + now).to_array()))
    }
}
