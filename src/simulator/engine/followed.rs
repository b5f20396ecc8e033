//! One replication, job by job and task by task, with its parity servers if it has any.

use std::collections::VecDeque;

use super::{History, Replication, Workload, parity::Reconstruction};
use crate::error::Result;
use crate::simulator::cluster::{Fate, Record, Span};

/// A replication that gives the record of every job, and may give the span of every task.
pub struct FollowedRun<'a> {
    workload: &'a Workload,
    pub run: Replication,
    parities: Option<Replication>,
    /// The queries of a group that have not been asked for yet.
    answered: VecDeque<Record>,
    /// The tasks of each pool whose group has not been answered yet.
    unanswered: [Vec<Span>; 2],
    /// When the parity tasks so far have ended, and how long batches have waited for that in all.
    parities_end: f64,
    delay: f64,
    /// The tasks that have left their servers. Whoever reads them takes them out.
    pub spans: Vec<Span>,
    /// What else has happened, if it was begun [`with_history`](Self::with_history).
    pub history: History,
}

impl<'a> FollowedRun<'a> {
    pub fn new(workload: &'a Workload, replication: usize, has_spans: bool) -> Result<Self> {
        Self::begin(workload, &|it| {
            Replication::new(it, replication).map(|it| if has_spans { it.with_spans() } else { it })
        })
    }

    /// One that gives the span of every task, and its history too. Its times may differ in their last digits.
    pub fn with_history(workload: &'a Workload, replication: usize) -> Result<Self> {
        let in_steps = |it: &Workload| Workload { has_steps: true, ..it.clone() };
        Self::begin(workload, &|it| Replication::new(&in_steps(it), replication).map(Replication::with_history))
    }

    fn begin(workload: &'a Workload, start: &dyn Fn(&Workload) -> Result<Replication>) -> Result<Self> {
        let (run, parities) = (start(workload)?, workload.of_parities().as_ref().map(start).transpose()?);
        let (answered, unanswered, parities_end, delay, spans, history) = Default::default();
        Ok(Self { workload, run, parities, answered, unanswered, parities_end, delay, spans, history })
    }

    /// Adds to the history the spells of idle servers, and the busy times so far. No more jobs should be asked for.
    pub fn complete_history(&mut self) {
        self.run.complete_history();
        self.history.absorb(&mut self.run.past, self.delay, 0);
    }

    /// The time by which the jobs so far, and their parity tasks, have left all servers.
    pub fn elapsed(&self) -> f64 {
        self.parities.iter().map(|it| it.ledger().elapsed()).fold(self.run.ledger().elapsed(), f64::max)
    }

    /// The next job in order of arrival, with the time to decode in its latency.
    pub fn next_job(&mut self) -> Result<Record> {
        self.next_answer().inspect(|_| self.history.absorb(&mut self.run.past, self.delay, 0))
    }

    fn next_answer(&mut self) -> Result<Record> {
        let Workload { system, batch, .. } = self.workload;
        let Some(k) = system.conditions.serving.as_ref().map(|serving| serving.k) else {
            return self.run.next_decoded().inspect(|_| self.spans.extend(self.run.spans()));
        };
        if let Some(record) = self.answered.pop_front() {
            return Ok(record);
        }
        // The last queries of a trace may be too few for a group.
        let next = self.run.ledger().jobs.ids.start as usize;
        let is_whole = system.trace().is_none_or(|trace| next + k <= trace.jobs.len());
        let [own, theirs] = &mut self.unanswered;
        let Some(parities) = self.parities.as_mut().filter(|_| is_whole) else {
            return self.run.next_job().inspect(|_| self.spans.extend(own.drain(..).chain(self.run.spans())));
        };

        let queries = (0..k).map(|_| self.run.next_job()).collect::<Result<Vec<_>>>()?;
        let parity = parities.next_job().map_err(|error| error.at("the parity servers"))?;
        let begins_batch = |query: &Record| batch.is_some_and(|batch| query.job.is_multiple_of(batch));
        let gap = |i: usize| queries[i].arrival - queries[i.saturating_sub(1)].arrival;
        let group =
            (0..k).map(|i| (if begins_batch(&queries[i]) { f64::INFINITY } else { gap(i) }, queries[i].outcome));
        let decoding = self.run.jobs.decoding(self.workload, parity.job)?;
        let reconstruction = Reconstruction::new(self.workload, group, parity.outcome, decoding);
        own.extend(self.run.spans());
        for (place, query) in queries.into_iter().enumerate() {
            if begins_batch(&query) {
                self.delay = self.delay.max(self.parities_end - query.arrival);
            }
            let outcome = reconstruction.amend(place, query.outcome);
            let spans = own.extract_if(.., |it| it.job == query.job);
            self.spans.extend(spans.map(|it| moved(it, outcome.fate == Fate::Reconstructed, |time| time + self.delay)));
            self.answered.push_back(Record { arrival: query.arrival + self.delay, outcome, ..query });
        }

        // A parity task is shown as the second task of the query that set it off, on the clock of the queries.
        let last = self.answered[k - 1];
        let is_used = self.answered.iter().any(|it| it.outcome.fate == Fate::Reconstructed);
        theirs.extend(parities.spans());
        parities.past.steps.clear();
        self.history.absorb(&mut parities.past, last.arrival - parity.arrival, system.n);
        for span in theirs.extract_if(.., |it| it.job == parity.job) {
            let span = moved(span, !is_used, |time| last.arrival + (time - parity.arrival));
            self.parities_end = self.parities_end.max(span.released);
            self.spans.push(Span { job: last.job, task: 1, server: system.n + span.server, ..span });
        }
        self.next_answer()
    }
}

/// The `span` on another `clock`, and with no useful part if it `is_wasted`.
fn moved(span: Span, is_wasted: bool, clock: impl Fn(f64) -> f64) -> Span {
    let useful_until = if is_wasted { span.start } else { span.useful_until };
    let [start, useful_until, end, released] = [span.start, useful_until, span.end, span.released].map(clock);
    Span { start, useful_until, end, released, ..span }
}
