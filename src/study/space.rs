//! The pairs of r and r_f that `optimize` chooses from, and which of them it tries if they are too many.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::{Error, Result};
use crate::input::scenario::Experiment;
use crate::model::{Arrivals, Discipline, HasFeatures, Method, Metric, Placement, System};
use crate::output::report::Searched;

/// Up to this many pairs are all tried. That covers every system of 20 servers or fewer.
const MOST_PAIRS: usize = 210;

/// r, and r_f.
pub type Pair = (usize, usize);

/// Which values of r_f go with each r.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Widths {
    /// Only r_f = r, as the policy or a hedge allows no other.
    Own,
    /// Only r_f = r_max, as r_f changes nothing.
    Widest,
    /// Every r_f from r to r_max.
    All,
    /// r_f = r_max, and some smaller values.
    Some,
}

pub struct Space {
    /// For each r that the job allows, the experiment with the heuristic's r_f.
    experiments: BTreeMap<usize, Experiment>,
    widths: Widths,
    r_max: usize,
    /// n, if the servers are split into ⌊n/r_f⌋ groups.
    grouped: Option<usize>,
    tried: BTreeSet<Pair>,
}

impl Space {
    /// Refuses a scenario in which there is no one r to choose.
    pub fn new(experiment: &Experiment) -> Result<Self> {
        let r_max = checked_r_max(experiment)?;
        let (System { n, discipline, conditions, .. }, k) = (&experiment.system, experiment.job.k.unwrap_or(1));
        let forks_wide = matches!(discipline, Discipline::Fcfs { .. }) && conditions.hedge.is_none();
        let with_r = |r| experiment.with_r(if forks_wide { r_max } else { r }, r).map(|experiment| (r, experiment));
        // A code refuses the r that are below its threshold.
        let least = conditions.hedge.map_or(k, |hedge| hedge.first.max(k));
        let mut experiments: BTreeMap<_, _> = (least..=r_max).filter_map(|r| with_r(r).ok()).collect();
        if experiments.is_empty() {
            experiments.extend([with_r(r_max)?]);
        }
        let widths = match () {
            () if !forks_wide => Widths::Own,
            () if experiment.arrivals.never_meet() && !experiment.system.servers_differ() => Widths::Widest,
            () if experiments.keys().map(|r| r_max - r + 1).sum::<usize>() <= MOST_PAIRS => Widths::All,
            () => Widths::Some,
        };
        let grouped = (*discipline == Discipline::Fcfs { placement: Placement::Group }).then_some(*n);
        Ok(Self { experiments, widths, r_max, grouped, tried: BTreeSet::new() })
    }

    /// Whether the heuristic may choose this pair.
    pub fn is_of_heuristic(&self, (r, r_f): Pair) -> bool {
        self.experiments[&r].system.r_f == r_f
    }

    /// Whether some pairs are left untried at first.
    pub fn is_sparse(&self) -> bool {
        self.widths == Widths::Some
    }

    /// The candidates to begin with.
    pub fn first(&mut self) -> Vec<Experiment> {
        let mut pairs: Vec<Pair> = self.experiments.iter().map(|(&r, it)| (r, it.system.r_f)).collect();
        let (rs, r_max): (Vec<usize>, _) = (self.experiments.keys().copied().collect(), self.r_max);
        match self.widths {
            Widths::Own | Widths::Widest => {}
            Widths::All => pairs.extend(rs.iter().flat_map(|&r| (r..r_max).map(move |r_f| (r, r_f)))),
            Widths::Some => {
                for &r in ladder(2).map_while(|step| rs.get(step)) {
                    let widths = ladder(1).map(|step| r + step).take_while(|&r_f| r_f < r_max);
                    pairs.extend(widths.map(|r_f| (r, self.filled(r_f))));
                }
            }
        }
        self.take(pairs)
    }

    /// The untried candidates near a pair: with another r_f, with another r, and with both moved alike.
    pub fn around(&mut self, (r, r_f): Pair) -> Vec<Experiment> {
        let mut pairs = vec![(r, r)];
        // The grid has covered what is far off, and a few servers more or less are not felt in a wide fork.
        let spare = r_f - r;
        for step in ladder(2).skip_while(|&step| step < spare / 8).take_while(|&step| step <= spare / 2 + 2) {
            pairs.extend([r_f.saturating_sub(step).max(1), r_f + step].map(|r_f| (r, self.filled(r_f))));
        }
        for step in ladder(2).take_while(|&step| step <= r / 2 + 1) {
            let others = [r.saturating_sub(step), r + step];
            pairs.extend(others.map(|other| (other, r_f)));
            pairs.extend(others.into_iter().filter(|_| spare <= r).map(|other| (other, other + spare)));
        }
        self.take(pairs)
    }

    /// Servers outside all groups are never used, so this widens the groups as far as their number allows.
    fn filled(&self, r_f: usize) -> usize {
        self.grouped.filter(|_| r_f <= self.r_max).map_or(r_f, |n| (n / (n / r_f)).min(self.r_max))
    }

    /// Those of the `pairs` that exist and are untried, in order.
    fn take(&mut self, mut pairs: Vec<Pair>) -> Vec<Experiment> {
        pairs.sort_unstable();
        let untried = |(r, r_f): Pair| {
            let it = self.experiments.get(&r).filter(|_| (r..=self.r_max).contains(&r_f))?;
            let is_new = self.tried.insert((r, r_f));
            is_new.then(|| it.with_r_f(r_f))
        };
        pairs.into_iter().filter_map(untried).collect()
    }

    pub fn searched(&self) -> Searched {
        let ends = |of: fn(&Pair) -> usize| {
            self.tried.iter().map(of).fold([usize::MAX, 0], |[least, greatest], it| [least.min(it), greatest.max(it)])
        };
        let (r, r_f, pairs) = (ends(|pair| pair.0), ends(|pair| pair.1), self.tried.len());
        let possible = if self.is_sparse() { self.experiments.keys().map(|r| self.r_max - r + 1).sum() } else { pairs };
        let ([least, greatest], [_, widest], exhaustive) = (r, r_f, pairs == possible);
        let of_r = match self.experiments.len() {
            _ if least == greatest => format!("r = {least}"),
            count if count > greatest - least => format!("every r from {least} to {greatest}"),
            _ => format!("every r from {least} to {greatest} that the code allows"),
        };
        let description = match self.widths {
            Widths::Own => format!("{of_r}, with r_f = r"),
            Widths::Widest => format!("{of_r}, with r_f = {widest}, as r_f changes nothing where jobs never meet"),
            _ if exhaustive => format!("{of_r}, with every r_f from r to {widest}"),
            _ => format!(
                "{of_r} with r_f = {widest}, a coarse grid of r and r_f, and the pairs around the winner: {pairs} of \
                 the {possible} pairs"
            ),
        };
        let has_r_f = matches!(self.widths, Widths::All | Widths::Some);
        Searched { r, r_f, pairs, possible_pairs: possible, exhaustive, description, has_r_f }
    }
}

/// 0, 1, 2 and on, where each step adds one in `fineness` of the last, or else 1.
fn ladder(fineness: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(0), move |step| Some(step + (step / fineness).max(1)))
}

fn checked_r_max(experiment: &Experiment) -> Result<usize> {
    if let Some(feature) = experiment.system.unsupported_by(Method::Optimize).next() {
        return Err(feature.refused_by("optimize, which chooses one r for all jobs").followed_by(", or use sweep"));
    }
    if matches!(experiment.settings.metric, Metric::SuccessRate | Metric::Throughput) {
        let message = "must be a time for optimize, which finds the least; make it latency.mean, or use sweep";
        return Err(Error::input(message).at("run.metric"));
    }
    if let Arrivals::Load(_) = experiment.arrivals {
        let message = "is a share of the capacity, which differs for each r; give `arrival_rate` instead";
        return Err(Error::input(message).at("load"));
    }
    experiment.job.r_max("optimize.r_max", experiment.r_max, experiment.job.k.unwrap_or(1))
}
