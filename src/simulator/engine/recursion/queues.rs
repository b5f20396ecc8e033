//! What the recursion needs of a policy.

use fearless_simd::prelude::*;

use super::{job::DrawnJob, race::Race};
use crate::model::System;
use crate::numerics::{Lanes, Vector};
use crate::simulator::engine::outcomes::Outcomes;

/// The queues of one policy.
pub trait Queues: Send {
    /// How many placement numbers and tie-breaking numbers a job of this `kind` needs.
    fn random_slots(&self, kind: &System) -> (usize, usize);

    /// Serves the next job, and returns the time at which it has left all its servers.
    ///
    /// With `PLAIN`, all jobs are alike, their race [is simple](Race::is_simple), and no time depends on its server.
    fn serve<S: Simd, const PLAIN: bool>(
        &mut self,
        simd: S,
        arrival: Vector<S>,
        job: DrawnJob<'_>,
        race: &mut Race,
        outcome: &mut Outcomes,
    ) -> Vector<S>;

    /// Moves the origin of time forward by `elapsed`.
    fn rebase(&mut self, elapsed: &Lanes);

    /// The times at which its servers come free, if those rows are all that it keeps from job to job.
    fn backlog(&mut self) -> Option<&mut [Lanes]>;
}

/// Moves `times` back by `elapsed`. Those that have passed become 0.
pub fn rebase(times: &mut [Lanes], elapsed: &Lanes) {
    for row in times {
        row.0.iter_mut().zip(elapsed.0).for_each(|(time, elapsed)| *time = (*time - elapsed).max(0.0));
    }
}
