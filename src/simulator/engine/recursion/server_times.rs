//! The times of tasks that depend on their servers: on their speeds, or on how far each has come through the samples.

use std::sync::Arc;

use super::job::DrawnJob;
use crate::model::{AnyDistribution, System, Walk};
use crate::numerics::{LANES, Lanes, Purpose, Stream, set_bits};
use crate::simulator::engine::times::time_on_server;

pub struct ServerTimes {
    speeds: Option<Arc<[f64]>>,
    cursors: Option<Cursors>,
    /// The times of the last job's tasks.
    pub times: Vec<Lanes>,
}

/// Where each server of each lane is in the rows of the `work`.
struct Cursors {
    work: AnyDistribution,
    walk: Walk,
    starts: [Stream; LANES],
    servers: Vec<[Cursor; LANES]>,
}

#[derive(Clone, Copy, Default)]
struct Cursor {
    read: u64,
    /// The next row, and how many follow one another from it on. With none, it must be worked out afresh.
    row: u32,
    left: u32,
}

impl ServerTimes {
    /// `None` unless the times of this `kind` of job depend on its `n` servers.
    pub fn new(kind: &System, n: usize, seed: u64, first_replication: usize) -> Option<Self> {
        let cursors = kind.rows_by_server().map(|rows| Cursors {
            work: kind.task.work.clone(),
            walk: rows.walk(kind.r_f),
            starts: std::array::from_fn(|lane| Stream::new(seed, first_replication + lane, Purpose::Row)),
            servers: vec![Default::default(); n],
        });
        let (speeds, times) = (kind.conditions.speeds.clone(), vec![Lanes::ZERO; kind.r_f]);
        kind.times_depend_on_server().then_some(Self { speeds, cursors, times })
    }

    /// Works out the [`times`](Self::times) of a `job` on the `servers` with these numbers.
    #[inline(always)]
    pub fn find(&mut self, job: DrawnJob<'_>, servers: &[Lanes]) {
        for (slot, (time, (drawn, servers))) in self.times.iter_mut().zip(job.times.iter().zip(servers)).enumerate() {
            let servers = servers.0.map(|server| server as u32 as usize);
            let mut work = drawn.0;
            if let Some(cursors) = &mut self.cursors {
                (0..LANES).for_each(|lane| work[lane] *= cursors.next_work(servers[lane], lane));
            }
            let speeds = self.speeds.as_deref().map_or([1.0; LANES], |speeds| servers.map(|server| speeds[server]));
            let delays = job.delays.get(slot * LANES..).and_then(<[f64]>::first_chunk).unwrap_or(&[0.0; LANES]);
            time.0 = std::array::from_fn(|lane| time_on_server(work[lane], speeds[lane], delays[lane]));
        }
    }

    /// A task has started on the `servers` with these numbers, in some `lanes`.
    #[inline(always)]
    pub fn note_start(&mut self, servers: &Lanes, lanes: u64) {
        let Some(cursors) = &mut self.cursors else { return };
        for lane in set_bits(lanes) {
            let Cursor { read, row, left } = &mut cursors.servers[servers.0[lane] as u32 as usize][lane];
            (*read, *row, *left) = (*read + 1, *row + 1, *left - 1);
        }
    }
}

impl Cursors {
    #[inline(always)]
    fn next_work(&mut self, server: usize, lane: usize) -> f64 {
        let cursor = &mut self.servers[server][lane];
        if cursor.left == 0 {
            // The cursor of jobs has the number 0.
            let rows = self.walk.stretch(cursor.read, |epoch| self.starts[lane].uniform(epoch, server + 1));
            (cursor.row, cursor.left) = (rows.start as u32, (rows.end - rows.start) as u32);
        }
        self.work.at_row(cursor.row as usize)
    }
}
