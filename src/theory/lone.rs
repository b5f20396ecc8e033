//! The latency of a job that meets no other, where its survival function is known.

use super::OrderStatistic;
use super::order::least_time;
use crate::code::Early;
use crate::system::System;

pub struct LoneJob {
    /// For each kind: its class, its share, its run time, and its time to decode.
    kinds: Vec<(usize, f64, OrderStatistic, f64)>,
    deadline: f64,
}

impl LoneJob {
    pub fn new(system: &System) -> Option<Self> {
        if system.adapt.is_some() || system.is_custom() || system.trace().is_some() {
            return None;
        }
        let kind = |(index, (share, kind)): (usize, (f64, &System))| {
            let has_formula = |early: &Early| !matches!(early, Early::When(_) | Early::Peeling(_));
            let is_known = kind.without_deadline().runs_by_the_book()
                && kind.completion.as_ref().is_none_or(|completion| has_formula(&completion.early));
            let decode = kind.decode.as_ref().map_or(Some(0.0), |decode| decode.value()).filter(|_| is_known)?;
            let class = system.class_of(index);
            Some((class, share, OrderStatistic::of_job(kind), decode))
        };
        let kinds = system.kinds().enumerate().map(kind).collect::<Option<_>>()?;
        Some(Self { kinds, deadline: system.conditions.deadline.unwrap_or(f64::INFINITY) })
    }

    /// Of the jobs that succeed, in one `class` or in all. `None` if none does.
    pub fn quantile(&self, class: Option<usize>, level: f64) -> Option<f64> {
        let kinds = || self.kinds.iter().filter(|kind| class.is_none_or(|class| class == kind.0));
        let late = |job: &OrderStatistic| if self.deadline.is_finite() { job.survival(self.deadline) } else { 0.0 };
        let beyond = |time: f64| {
            kinds()
                .map(|(_, share, job, decode)| share * (job.survival(time - decode) - late(job)).max(0.0))
                .sum::<f64>()
        };
        let successes: f64 = kinds().map(|(_, share, job, _)| share * (1.0 - late(job))).sum();
        // A level such as 0.9 may be a step of the distribution, and 1 − 0.9 is just short of 0.1.
        let share = (1.0 - level + f64::EPSILON) * successes;
        (successes > 0.0).then(|| least_time(0, f64::MAX.to_bits(), |time| beyond(time) <= share))
    }
}
