//! What a run finds for each unit of time: the throughput of a closed loop, and the use of shared resources.

use super::tally::Tally;
use super::{Replications, Usage, usage};
use crate::model::{Bottleneck, Metric};
use crate::numerics::{Interval, Sample, Totals};
use crate::theory::OrderStatistic;

impl Replications {
    /// For each replication, the time that its measured jobs stand for.
    fn spans(&self) -> Vec<f64> {
        let each = |of: fn(&Tally) -> _| self.each(move |block| of(block.tally(None)));
        let jobs = each(|tally| tally.jobs);
        match (self.workload.batch, &self.workload.system.conditions.clients) {
            (Some(_), _) => each(|tally| tally.lengths()[0]).collect(),
            // By Little's law, as each client is always waiting for a job or thinking.
            (None, Some(clients)) => {
                let waits = each(|tally| tally.sums.latency).zip(each(|tally| tally.until_failure));
                let span =
                    |(jobs, (latency, failing))| (latency + failing + jobs * clients.think.mean) / clients.count as f64;
                jobs.zip(waits).map::<f64, _>(span).collect()
            }
            (None, None) => {
                let gap = OrderStatistic::single(&self.workload.gaps).mean();
                jobs.map(|jobs| jobs * gap).collect()
            }
        }
    }

    /// Some `sums`, one for each replication, in a unit of time. Long jobs that a run has not met would lower that.
    fn rate(&self, sums: impl Iterator<Item = f64>) -> Sample {
        let (spans, system) = (self.spans(), &self.workload.system);
        let missed = match (self.workload.batch, &system.conditions.clients) {
            (Some(batch), _) => self.allowance(Metric::Makespan) / batch as f64,
            (None, Some(clients)) => self.allowance(Metric::MEAN_LATENCY) / clients.count as f64,
            (None, None) => 0.0,
        };
        let longer = missed * self.each(|block| block.tally(None).jobs).sum::<f64>() / spans.iter().sum::<f64>();
        let sample = sums.zip(spans).collect::<Totals>().sample(0.0);
        let lower = sample.interval().value * (1.0 - (1.0 + longer).recip());
        sample.lowered(lower)
    }

    /// The jobs that arrive in a unit of time.
    pub fn arrival_rate(&self) -> f64 {
        self.rate(self.each(|block| block.tally(None).jobs)).interval().value
    }

    /// The mean number of servers that are occupied.
    pub fn occupied(&self) -> Interval {
        let sample = self.rate(self.each(|block| block.tally(None).sums.cost));
        let high = sample.interval().high + self.allowance(Metric::Cost) * self.arrival_rate();
        sample.allowing(high).interval()
    }

    /// What the measured jobs of each replication have used. It is empty unless tasks are followed step by step.
    fn usages(&self) -> Vec<Usage> {
        self.blocks.iter().flat_map(|block| block.usages()).collect()
    }

    pub fn bottleneck(&self) -> Option<Bottleneck> {
        let cost = self.each(|block| block.tally(None).sums.cost).sum::<f64>();
        let jobs = self.each(|block| block.tally(None).jobs).sum::<f64>();
        usage::bottleneck(&self.workload.system, &self.usages(), cost / jobs)
    }

    /// What one job takes, where a `metric` tells what all jobs take in a unit of time.
    pub fn per_job(&self, metric: Metric) -> Option<Sample> {
        let totals: Vec<_> = self.usages().iter().map(|usage| self.used(usage, metric)).collect::<Option<_>>()?;
        (!totals.is_empty()).then(|| Totals::from_iter(totals).sample(0.0))
    }

    /// The sum behind a `metric` in one `usage`, and the number of jobs that it is of.
    fn used(&self, usage: &Usage, metric: Metric) -> Option<(f64, f64)> {
        match metric {
            Metric::Traffic(direction) | Metric::Bandwidth(direction) => {
                Some((usage.bytes[direction as usize], usage.left))
            }
            Metric::Busy(shared) => Some(usage.demand(&self.workload.system, shared)),
            _ => None,
        }
    }

    /// The sample of the throughput, or of a `metric` of usage.
    pub(super) fn rate_of(&self, metric: Metric) -> Option<Sample> {
        if metric == Metric::Throughput {
            let failing = self.allowance(Metric::SuccessRate) * self.arrival_rate();
            return Some(self.rate(self.each(|block| block.tally(None).succeeded())).lowered(failing));
        }
        let per_job = self.per_job(metric)?;
        if let Metric::Traffic(_) = metric {
            return Some(per_job);
        }
        let (usages, jobs) = (self.usages(), self.each(|block| block.tally(None).jobs));
        let sums = usages.iter().filter_map(|usage| self.used(usage, metric)).zip(jobs);
        Some(self.rate(sums.map(|((sum, of), jobs)| if sum > 0.0 { sum * jobs / of.max(1.0) } else { 0.0 })))
    }
}
