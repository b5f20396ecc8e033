//! Fetches from memory what the next events will need. With many servers, waiting for it would take most of the time.

use prefetch_index::prefetch_index;

use super::replication::Replication;

impl Replication {
    /// The task on a `seat` is about to end. Each step here reads what the step before fetched two events ago.
    #[inline(never)]
    pub(super) fn look_ahead(&mut self, seat: usize) {
        let Some(upcoming) = &mut self.upcoming else { return };
        upcoming.copy_within(..6, 1);
        upcoming[0] = self.calendar.soon_after(seat).unwrap_or(seat);
        let [first, _, second, _, third, _, fourth] = *upcoming;
        let ledger = self.ledger();
        let job_on = |seat: usize| ledger.servers.seats[seat].as_ref().map(|task| task.job);
        // The result that completes a job cancels its other tasks.
        let completed_by = |seat| job_on(seat).map(|job| &ledger.jobs[job]).filter(|it| it.results + 1 == it.request.k);

        self.prefetch_seat(first);
        job_on(second).into_iter().for_each(|job| ledger.jobs.prefetch(job));
        completed_by(third).into_iter().for_each(|job| prefetch_index(&job.seats, 0));
        if let Some(job) = completed_by(fourth) {
            job.seats.iter().flatten().for_each(|&seat| self.prefetch_seat(seat as usize));
        }
    }

    #[inline(always)]
    fn prefetch_seat(&self, seat: usize) {
        self.scheduler.prefetch(seat);
        self.calendar.prefetch(seat);
    }
}
