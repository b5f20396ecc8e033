//! Parity serving. Nothing is cancelled, so queries and parity tasks are two separate queues, on either engine.

use std::collections::VecDeque;

use super::Workload;
use super::outcomes::{Outcomes, Simulator};
use crate::error::Result;
use crate::numerics::random::UniformBlock;
use crate::numerics::simd::Lanes;
use crate::simulator::cluster::Fate;

pub struct Parity {
    /// Of the queries, and of the parity tasks.
    pools: [Box<dyn Simulator>; 2],
    k: usize,
    workload: Workload,
    gap_uniforms: UniformBlock,
    next_query: u64,
    /// Of a group that has been simulated, and not yet asked for.
    answered: VecDeque<Outcomes>,
}

impl Parity {
    pub fn new(pools: [Box<dyn Simulator>; 2], k: usize, workload: &Workload, first_replication: usize) -> Self {
        let gap_uniforms = workload.gap_uniforms(first_replication);
        Self { pools, k, workload: workload.clone(), gap_uniforms, next_query: 0, answered: VecDeque::new() }
    }
}

impl Simulator for Parity {
    fn simulate(&mut self, jobs: &mut [Outcomes], lanes: usize) -> Result<()> {
        let groups = jobs.len().saturating_sub(self.answered.len()).div_ceil(self.k);
        let [mut queries, mut parities] = [groups * self.k, groups].map(|count| vec![Outcomes::default(); count]);
        let mut gaps = vec![Lanes::ZERO; queries.len()];
        self.pools[0].simulate(&mut queries, lanes)?;
        self.pools[1].simulate(&mut parities, lanes)?;
        self.workload.fill_gaps(&mut self.gap_uniforms, self.next_query, &mut gaps)?;
        self.next_query += queries.len() as u64;
        for ((group, gaps), parity) in queries.chunks_mut(self.k).zip(gaps.chunks(self.k)).zip(&parities) {
            (0..lanes).for_each(|lane| answer(group, gaps, parity, lane));
        }
        self.answered.extend(queries);
        let answered = self.answered.drain(..jobs.len());
        jobs.iter_mut().zip(answered).for_each(|(job, outcomes)| *job = outcomes);
        Ok(())
    }
}

/// Only the last of a group to finish can be reconstructed. Its queries share the cost of the parity task.
fn answer(group: &mut [Outcomes], gaps: &[Lanes], parity: &Outcomes, lane: usize) {
    let finish = |task: &Outcomes, arrival: f64| match task.fates[lane] {
        Fate::Failed => f64::INFINITY,
        _ => arrival + task.latency.0[lane],
    };
    // Of the last to finish: which it is, its arrival and its finish. Times are from the group's first arrival.
    let (mut last, mut others, mut arrival) = ((0, 0.0, finish(&group[0], 0.0)), 0.0_f64, 0.0);
    for (index, (query, gap)) in group.iter().zip(gaps).enumerate().skip(1) {
        arrival += gap.0[lane];
        let end = finish(query, arrival);
        others = others.max(end.min(last.2));
        last = if end > last.2 { (index, arrival, end) } else { last };
    }
    let decoded = others.max(finish(parity, arrival));
    if decoded < last.2 {
        let query = &mut group[last.0];
        (query.latency.0[lane], query.fates[lane]) = (decoded - last.1, Fate::Reconstructed);
        query.waste.0[lane] = query.cost.0[lane];
    }
    let (cost, waste) =
        (parity.cost.0[lane], if decoded < last.2 { parity.waste.0[lane] } else { parity.cost.0[lane] });
    let share = 1.0 / group.len() as f64;
    for query in group {
        query.cost.0[lane] += share * cost;
        query.waste.0[lane] += share * waste;
    }
}
