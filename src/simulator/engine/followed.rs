//! The first replication of a run, job by job and task by task, with its parity servers if it has any.

use std::collections::VecDeque;

use super::{Replication, Workload, draws::JobDraws, parity::Answer};
use crate::error::Result;
use crate::simulator::cluster::{Fate, Record, Span};

/// A replication that gives the record of every job, and the span of every task.
pub struct FollowedRun {
    workload: Workload,
    run: Replication,
    /// The pool of parity servers, and the number of queries to each of its tasks.
    parities: Option<(Replication, usize)>,
    answered: VecDeque<Record>,
    /// The tasks of each pool whose group has not been answered yet.
    unanswered: [Vec<Span>; 2],
    /// The tasks that have left their servers. Whoever reads them takes them out.
    pub spans: Vec<Span>,
}

impl FollowedRun {
    pub fn new(workload: &Workload) -> Result<Self> {
        let start = |workload: &Workload| Replication::new(workload, 0).map(Replication::with_spans);
        let serving = workload.system.conditions.serving;
        let parities = serving.map(|it| Ok((start(&workload.of_parities(it))?, it.k))).transpose()?;
        let (answered, unanswered, spans) = Default::default();
        Ok(Self { workload: workload.clone(), run: start(workload)?, parities, answered, unanswered, spans })
    }

    /// The next job in order of arrival, with the time to decode in its latency. Queries go a group at a time.
    pub fn next_job(&mut self) -> Result<Record> {
        if let Some(record) = self.answered.pop_front() {
            return Ok(record);
        }
        let Some((parities, k)) = &mut self.parities else {
            return self.run.next_decoded().inspect(|_| self.spans.extend(self.run.spans()));
        };
        let (queries, parity) =
            ((0..*k).map(|_| self.run.next_job()).collect::<Result<Vec<_>>>()?, parities.next_job()?);
        let group = (0..*k).map(|i| (queries[i].arrival - queries[i.saturating_sub(1)].arrival, queries[i].outcome));
        let decoding = JobDraws::new(&self.workload, 0).decoding(&self.workload, parity.job)?;
        let answer = Answer::new(&self.workload, group, parity.outcome, decoding);
        self.answered.extend((0..*k).map(|i| Record { outcome: answer.amend(i, queries[i].outcome), ..queries[i] }));

        let (last, [own, theirs]) = (queries[*k - 1], &mut self.unanswered);
        let reconstructed = self.answered.iter().find(|it| it.outcome.fate == Fate::Reconstructed).map(|it| it.job);
        let wasted_if =
            |is_wasted, span: Span| if is_wasted { Span { useful_until: span.start, ..span } } else { span };
        own.extend(self.run.spans());
        theirs.extend(parities.spans());
        self.spans
            .extend(own.extract_if(.., |it| it.job <= last.job).map(|it| wasted_if(Some(it.job) == reconstructed, it)));
        // A parity task is shown as the second task of the query that set it off, on the clock of the queries.
        self.spans.extend(theirs.extract_if(.., |it| it.job == parity.job).map(|it| {
            let [start, useful_until, end, released] =
                [it.start, it.useful_until, it.end, it.released].map(|time| last.arrival + (time - parity.arrival));
            let server = self.workload.system.n + it.server;
            let span = Span { job: last.job, task: 1, server, start, useful_until, end, released, ..it };
            wasted_if(reconstructed.is_none(), span)
        }));
        self.next_job()
    }
}
