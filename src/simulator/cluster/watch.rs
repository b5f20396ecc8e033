//! What happens to a job that is still unfinished a fixed time after it arrived: its hedge, and its deadline.

use super::{Cluster, JobId};

/// Jobs come due in the order in which they arrived, so it needs no timers.
#[derive(Debug, Clone, Copy)]
pub struct Watch {
    after: f64,
    next: JobId,
}

impl Watch {
    pub fn new(after: f64) -> Self {
        Self { after, next: 0 }
    }
}

impl Cluster {
    #[inline(always)]
    fn due(&self, watch: Option<Watch>) -> Option<(JobId, f64)> {
        let (id, after) = watch.map(|watch| (watch.next.max(self.jobs.ids.start), watch.after))?;
        Some((id, (self.jobs.get(id)?.arrival + after).max(0.0)))
    }

    /// When a timer, a hedge or a deadline is next due. It is infinite if none is.
    #[inline(always)]
    pub(crate) fn next_alarm(&self) -> f64 {
        let sooner = |next: f64, watch| self.due(watch).map_or(next, |(_, time)| next.min(time));
        sooner(sooner(self.timers.next(), self.hedges), self.deadlines)
    }

    /// The next unfinished job that is due by `now` under one of the two watches.
    fn pop_due(&mut self, which: fn(&mut Self) -> &mut Option<Watch>, now: f64) -> Option<JobId> {
        loop {
            let watch = (*which(self))?;
            let (id, _) = self.due(Some(watch)).filter(|&(_, time)| time <= now)?;
            *which(self) = Some(Watch { next: id + 1, ..watch });
            if self.unfinished(id).is_some() {
                return Some(id);
            }
        }
    }

    /// Fails the jobs that have reached their deadlines.
    pub(crate) fn expire(&mut self) {
        while let Some(id) = self.pop_due(|cluster| &mut cluster.deadlines, self.now) {
            self.fail(id, true);
        }
    }

    /// The next job whose other tasks are now to be forked.
    pub(crate) fn pop_hedged(&mut self) -> Option<JobId> {
        loop {
            let id = self.pop_due(|cluster| &mut cluster.hedges, self.now)?;
            if std::mem::take(&mut self.jobs[id].withheld) > 0 {
                return Some(id);
            }
        }
    }
}
