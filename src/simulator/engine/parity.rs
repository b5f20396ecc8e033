//! Parity serving. No answer cancels a task, so queries and parity tasks are two separate queues, on either engine.

use std::collections::VecDeque;

use super::Workload;
use super::draws::add_decoding;
use super::outcomes::{Outcomes, Simulator};
use crate::error::Result;
use crate::numerics::random::UniformBlock;
use crate::numerics::simd::Lanes;
use crate::simulator::cluster::{Fate, Outcome};

/// A block of replications of both pools.
pub struct Parity {
    /// The pool of the queries, and that of the parity tasks.
    pools: [Box<dyn Simulator>; 2],
    k: usize,
    workload: Workload,
    first_replication: usize,
    gap_uniforms: UniformBlock,
    next_query: u64,
    /// The queries of a group that have been simulated, and not yet asked for.
    answered: VecDeque<Outcomes>,
}

impl Parity {
    pub fn new(pools: [Box<dyn Simulator>; 2], k: usize, workload: &Workload, first_replication: usize) -> Self {
        let (gap_uniforms, workload) = (workload.gap_uniforms(first_replication), workload.clone());
        Self { pools, k, workload, first_replication, gap_uniforms, next_query: 0, answered: VecDeque::new() }
    }
}

impl Simulator for Parity {
    fn simulate(&mut self, jobs: &mut [Outcomes], lanes: usize) -> Result<()> {
        let groups = jobs.len().saturating_sub(self.answered.len()).div_ceil(self.k);
        let [mut queries, mut parities, mut decodings] =
            [groups * self.k, groups, groups].map(|count| vec![Outcomes::default(); count]);
        let mut gaps = vec![Lanes::ZERO; queries.len()];
        self.pools[0].simulate(&mut queries, lanes)?;
        self.pools[1].simulate(&mut parities, lanes)?;
        self.workload.fill_gaps(&mut self.gap_uniforms, self.next_query, &mut gaps)?;
        add_decoding(&self.workload, self.first_replication, self.next_query / self.k as u64, &mut decodings)?;
        self.next_query += queries.len() as u64;
        let mut group = Vec::new();
        for (index, (queries, gaps)) in queries.chunks_mut(self.k).zip(gaps.chunks(self.k)).enumerate() {
            for lane in 0..lanes {
                group.clear();
                group.extend(gaps.iter().zip(&*queries).map(|(gap, query)| (gap.0[lane], query.get(lane))));
                answer(&self.workload, &mut group, parities[index].get(lane), decodings[index].latency.0[lane]);
                queries.iter_mut().zip(&group).for_each(|(query, &(_, outcome))| query.set(lane, outcome));
            }
        }
        self.answered.extend(queries);
        let answered = self.answered.drain(..jobs.len());
        jobs.iter_mut().zip(answered).for_each(|(job, outcomes)| *job = outcomes);
        Ok(())
    }
}

/// Lets a `parity` task answer the last of a `group` to finish, after the time of `decoding`, if that is sooner.
///
/// Each query comes with the gap before it. They share the cost of the parity task.
pub fn answer(workload: &Workload, group: &mut [(f64, Outcome)], parity: Outcome, decoding: f64) {
    let finish =
        |task: &Outcome, arrival: f64| if task.fate == Fate::Failed { f64::INFINITY } else { arrival + task.latency };
    // Times count from the group's first arrival.
    let (mut last, mut last_arrival, mut last_finish) = (0, 0.0, finish(&group[0].1, 0.0));
    let (mut others, mut arrival) = (0.0_f64, 0.0);
    for (index, (gap, query)) in group.iter().enumerate().skip(1) {
        arrival += gap;
        let end = finish(query, arrival);
        others = others.max(end.min(last_finish));
        if end > last_finish {
            (last, last_arrival, last_finish) = (index, arrival, end);
        }
    }
    let (complete, deadline) = (others.max(finish(&parity, arrival)), workload.system.conditions.deadline);
    let is_used =
        complete + decoding < last_finish && deadline.is_none_or(|deadline| complete - last_arrival <= deadline);
    if is_used {
        let (_, query) = &mut group[last];
        (query.latency, query.fate, query.waste) =
            (complete + decoding - last_arrival, Fate::Reconstructed, query.cost);
    }
    let (waste, share) = (if is_used { parity.waste } else { parity.cost }, 1.0 / group.len() as f64);
    for (_, query) in group {
        (query.cost, query.waste) = (query.cost + share * parity.cost, query.waste + share * waste);
    }
}
