//! What is drawn for the jobs of a chunk.

use super::losses::BlockOutages;
use crate::error::Result;
use crate::model::{Request, System};
use crate::numerics::{LANES, Lanes, Purpose, UniformBlock};
use crate::simulator::engine::times::{SlotTimes, draw};

/// The random part of one job in each lane.
#[derive(Clone, Copy)]
pub struct DrawnJob<'a> {
    pub number: u64,
    /// A bit for each lane whose job is of the kind that is being served. The others must be left as they are.
    pub lanes: u64,
    /// What the job of each lane asks for.
    pub requests: &'a [Request; LANES],
    /// A task time for each of its r_f slots. Where that depends on the server, it is the part of the work that
    /// does not, and any `delays` come on top.
    pub times: &'a [Lanes],
    pub delays: &'a [f64],
    /// How long each task would take to stop.
    pub stops: &'a [Lanes],
    pub placements: &'a [Lanes],
    pub ties: &'a [Lanes],
    pub outages: Option<&'a BlockOutages>,
}

pub const ALL_LANES: u64 = (1 << LANES) - 1;

impl<'a> DrawnJob<'a> {
    /// A job for which nothing has been drawn.
    #[inline(always)]
    pub fn bare(number: u64, lanes: u64, requests: &'a [Request; LANES]) -> Self {
        Self { number, lanes, requests, times: &[], delays: &[], stops: &[], placements: &[], ties: &[], outages: None }
    }
}

/// The draws of a chunk of jobs, as if all were of one kind.
pub struct JobChunk {
    kind: System,
    slot_times: SlotTimes<LANES>,
    times: Vec<Lanes>,
    stops: Uniforms,
    placements: Uniforms,
    ties: Uniforms,
    first_job: u64,
}

impl JobChunk {
    /// A job of this `kind` needs these numbers of `placements` and of `ties`.
    pub fn new(kind: System, seed: u64, first_replication: usize, (placements, ties): (usize, usize)) -> Self {
        let uniforms = |purpose, slots| Uniforms {
            block: UniformBlock::new(seed, first_replication..first_replication + LANES, purpose, slots),
            slots,
            rows: Vec::new(),
        };
        Self {
            slot_times: SlotTimes::new(&kind, seed, first_replication),
            times: Vec::new(),
            stops: uniforms(Purpose::Cancel, if kind.stopping.is_some() { kind.r_f } else { 0 }),
            placements: uniforms(Purpose::Placement, placements),
            ties: uniforms(Purpose::Tie, ties),
            first_job: 0,
            kind,
        }
    }

    /// Draws this many `jobs` from the `first` on. Their task times may be `given`.
    pub fn draw(&mut self, first: u64, jobs: usize, given: Option<&[Lanes]>) -> Result<()> {
        self.first_job = first;
        self.times.resize(self.times.len().max(jobs * self.kind.r_f), Lanes::ZERO);
        let times = &mut self.times[..jobs * self.kind.r_f];
        match given {
            Some(given) => times.copy_from_slice(&given[..times.len()]),
            None => self.slot_times.draw(&self.kind, first, bytemuck::cast_slice_mut(times))?,
        }
        self.placements.refill(first, jobs);
        self.ties.refill(first, jobs);
        let Some(stopping) = &self.kind.stopping else { return Ok(()) };
        draw(&stopping.time, self.stops.refill(first, jobs)).map_err(|error| error.at("overhead.cancel"))
    }

    /// The job at this `place` in the chunk.
    #[inline(always)]
    pub fn job<'a>(&'a self, place: usize, lanes: u64, requests: &'a [Request; LANES]) -> DrawnJob<'a> {
        DrawnJob {
            times: &self.times[place * self.kind.r_f..][..self.kind.r_f],
            delays: self.slot_times.delays.get(place * self.kind.r_f * LANES..).unwrap_or(&[]),
            stops: self.stops.of(place),
            placements: self.placements.of(place),
            ties: self.ties.of(place),
            ..DrawnJob::bare(self.first_job + place as u64, lanes, requests)
        }
    }
}

/// Uniform numbers for a chunk of jobs, `slots` rows to a job.
struct Uniforms {
    block: UniformBlock,
    slots: usize,
    rows: Vec<Lanes>,
}

impl Uniforms {
    fn refill(&mut self, first_job: u64, jobs: usize) -> &mut [f64] {
        self.rows.resize(self.rows.len().max(jobs * self.slots), Lanes::ZERO);
        let values = bytemuck::cast_slice_mut(&mut self.rows[..jobs * self.slots]);
        if self.slots > 0 {
            self.block.fill(first_job, values);
        }
        values
    }

    #[inline(always)]
    fn of(&self, job: usize) -> &[Lanes] {
        // What cannot panic is not worked out for a job that does not use it.
        self.rows.get(job * self.slots..(job + 1) * self.slots).unwrap_or(&[])
    }
}
