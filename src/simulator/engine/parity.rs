//! Parity serving. No answer cancels a task, so queries and parity tasks are two separate queues, on either engine.

use super::outcomes::{Outcomes, Simulator};
use super::{Workload, draws::add_decoding, gaps::Gaps};
use crate::error::Result;
use crate::numerics::Lanes;
use crate::simulator::cluster::{Fate, Outcome};

/// A block of replications of both pools.
pub struct Parity {
    /// The pool of the queries, and that of the parity tasks.
    pools: [Box<dyn Simulator>; 2],
    workload: Workload,
    first_replication: usize,
    gaps: Gaps,
    next_query: u64,
    /// The queries of a group that have been simulated, and not yet asked for.
    answered: Vec<Outcomes>,
}

impl Parity {
    pub fn new(pools: [Box<dyn Simulator>; 2], workload: &Workload, first_replication: usize) -> Self {
        let (gaps, workload) = (Gaps::of_block(workload, first_replication), workload.clone());
        Self { pools, workload, first_replication, gaps, next_query: 0, answered: Vec::new() }
    }
}

impl Simulator for Parity {
    fn simulate(&mut self, jobs: &mut [Outcomes], lanes: usize) -> Result<()> {
        let k = self.workload.system.parity_group() as usize;
        let groups = jobs.len().saturating_sub(self.answered.len()).div_ceil(k);
        let [mut queries, mut parities, mut decodings] =
            [groups * k, groups, groups].map(|count| vec![Outcomes::default(); count]);
        let mut gaps = vec![Lanes::ZERO; queries.len()];
        self.pools[0].simulate(&mut queries, lanes)?;
        self.pools[1].simulate(&mut parities, lanes).map_err(|error| error.at("the parity servers"))?;
        self.gaps.fill_jobs(&self.workload, self.next_query, &mut gaps)?;
        add_decoding(&self.workload, self.first_replication, self.next_query / k as u64, &mut decodings)?;
        self.next_query += queries.len() as u64;
        for (index, (queries, gaps)) in queries.chunks_mut(k).zip(gaps.chunks(k)).enumerate() {
            for lane in 0..lanes {
                let group = gaps.iter().zip(&*queries).map(|(gap, query)| (gap.0[lane], query.get(lane)));
                let (parity, decoding) = (parities[index].get(lane), decodings[index].latency.0[lane]);
                let reconstruction = Reconstruction::new(&self.workload, group, parity, decoding);
                for (place, query) in queries.iter_mut().enumerate() {
                    query.set(lane, reconstruction.amend(place, query.get(lane)));
                }
            }
        }
        let mut answered = self.answered.iter().chain(&queries);
        jobs.iter_mut().zip(&mut answered).for_each(|(job, outcomes)| *job = *outcomes);
        self.answered = answered.copied().collect();
        Ok(())
    }
}

/// What a parity task does for its group of queries.
pub struct Reconstruction {
    /// The place of the query that it answers, and that query's latency.
    reconstructed: Option<(usize, f64)>,
    /// Each query's share of its cost and of its waste.
    cost: f64,
    waste: f64,
}

impl Reconstruction {
    /// The `parity` task answers the last of the `group` to finish, after the time of `decoding`, if that is sooner.
    ///
    /// Each query comes with the gap before it.
    #[inline(always)]
    pub fn new(
        workload: &Workload,
        group: impl ExactSizeIterator<Item = (f64, Outcome)>,
        parity: Outcome,
        decoding: f64,
    ) -> Self {
        let finish = |task: Outcome, arrival: f64| {
            if task.fate == Fate::Failed { f64::INFINITY } else { arrival + task.latency }
        };
        // Times count from the group's first arrival.
        let (mut last, mut last_arrival, mut last_finish) = (0, 0.0, 0.0);
        let (mut others, mut arrival, share) = (0.0_f64, 0.0, 1.0 / group.len() as f64);
        for (place, (gap, query)) in group.enumerate() {
            arrival += if place == 0 { 0.0 } else { gap };
            if arrival.is_infinite() {
                // The queries so far ended long ago. If one failed, it is too late to answer it, and its result is missing.
                let is_missing = others.max(last_finish).is_infinite();
                (arrival, last_finish, others) = (0.0, 0.0, if is_missing { f64::INFINITY } else { 0.0 });
            }
            let end = finish(query, arrival);
            others = others.max(end.min(last_finish));
            if end > last_finish {
                (last, last_arrival, last_finish) = (place, arrival, end);
            }
        }
        let (complete, conditions) = (others.max(finish(parity, arrival)), &workload.system.conditions);
        let deadline = conditions.deadline.map(|deadline| deadline + conditions.grace());
        let is_used =
            complete + decoding < last_finish && deadline.is_none_or(|deadline| complete - last_arrival <= deadline);
        let reconstructed = is_used.then_some((last, complete + decoding - last_arrival));
        let waste = if is_used { parity.waste } else { parity.cost };
        Self { reconstructed, cost: share * parity.cost, waste: share * waste }
    }

    /// What becomes of the outcome of the `query` at this `place` in the group.
    #[inline(always)]
    pub fn amend(&self, place: usize, mut query: Outcome) -> Outcome {
        if let Some((_, latency)) = self.reconstructed.filter(|&(last, _)| last == place) {
            (query.latency, query.fate, query.waste) = (latency, Fate::Reconstructed, query.cost);
        }
        Outcome { cost: query.cost + self.cost, waste: query.waste + self.waste, ..query }
    }
}
