//! What the recursion needs of a policy.

use fearless_simd::prelude::*;

use crate::numerics::{LANES, Lanes, Vector};
use crate::simulator::engine::outcomes::Outcomes;
use crate::simulator::engine::times::time_on_server;

/// The queues of one policy.
pub trait Queues: Send {
    /// How many placement numbers and tie-breaking numbers a job needs.
    fn random_slots(&self) -> (usize, usize);

    /// Serves the next job, and returns the time at which it has left all its servers.
    fn serve<S: Simd>(&mut self, simd: S, arrival: Vector<S>, job: DrawnJob<'_>, outcome: &mut Outcomes) -> Vector<S>;

    /// Moves the origin of time forward by `elapsed`.
    fn rebase(&mut self, elapsed: &Lanes);
}

/// The random part of a job.
#[derive(Clone, Copy)]
pub struct DrawnJob<'a> {
    /// A task time for each of its r_f slots. Where servers have speeds, it is the work, and any `delays` come on top.
    pub times: &'a [Lanes],
    pub delays: &'a [f64],
    pub placements: &'a [Lanes],
    pub ties: &'a [Lanes],
}

impl DrawnJob<'_> {
    /// The time of a task on a server of that `speed`.
    #[inline(always)]
    pub fn time(&self, slot: usize, lane: usize, speed: f64) -> f64 {
        time_on_server(self.times[slot].0[lane], speed, *self.delays.get(slot * LANES + lane).unwrap_or(&0.0))
    }
}

/// Moves `times` back by `elapsed`. Those that have passed become 0.
pub fn rebase(times: &mut [Lanes], elapsed: &Lanes) {
    for row in times {
        row.0.iter_mut().zip(elapsed.0).for_each(|(time, elapsed)| *time = (*time - elapsed).max(0.0));
    }
}
