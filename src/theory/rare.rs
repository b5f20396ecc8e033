//! What the longest jobs add to a mean.
//!
//! The spread between replications says nothing of jobs that none of them has met. The distribution
//! does, so the upper end of a mean's interval is raised by what the rarest jobs contribute.

use super::tails::{blocked_share, long_jobs_to_fill};
use super::{OrderStatistic, RunTime};
use crate::metric::{Metric, Statistic};
use crate::system::{Busy, Discipline, Release, System, Traffic};

/// One run in twenty meets none of the jobs of which it should meet three.
const MAY_BE_MISSED: f64 = 3.0;

/// A job that runs for y mean run times delays the others by `linear` × y + `quadratic` × y² of them, in all.
#[derive(Debug, Clone)]
pub struct RareJobs {
    /// X(k:r).
    job: OrderStatistic,
    median: f64,
    r: f64,
    /// The most servers whose time a long job wastes.
    wasted: f64,
    batch: f64,
    linear: f64,
    quadratic: f64,
    /// Whether it is of tasks that only hold up other jobs.
    is_aside: bool,
    /// Whether any number of jobs may come at once, so that some must wait however light the load.
    can_crowd: bool,
}

impl RareJobs {
    pub fn new(system: &System, job: &OrderStatistic, traffic: Traffic) -> Self {
        let (batch, linear, quadratic) = match traffic {
            Traffic::Batches(batch) => (batch as f64, blocked_share(system) * (batch - 1) as f64 / 2.0, 0.0),
            Traffic::Steady { .. } if system.conditions.busy == Busy::Reject => (1.0, 0.0, 0.0),
            // A long task slows others for as long as it lasts, and builds up no backlog.
            Traffic::Steady { load, .. } if system.conditions.busy == Busy::Share => (1.0, load / (1.0 - load), 0.0),
            Traffic::Steady { arrival_rate, load, .. } => {
                // As a fluid: while the long job lasts a backlog grows, and afterwards it drains.
                let spare = long_jobs_to_fill(system) * (1.0 - load);
                let overload = (1.0 - spare).max(0.0) / spare;
                let blocking = blocked_share(system) * arrival_rate * job.mean() / (1.0 - load);
                (1.0, 0.0, overload.max(blocking) / 2.0)
            }
        };
        let is_held = matches!(system.discipline, Discipline::Gang { release: Release::Job, .. });
        Self {
            job: job.clone(),
            median: job.exceeded_by(0.5),
            r: system.r as f64,
            wasted: (if is_held { system.r - 1 } else { system.r - system.k }) as f64,
            batch,
            linear,
            quadratic,
            is_aside: false,
            can_crowd: matches!(traffic, Traffic::Steady { is_poisson: true, .. }),
        }
    }

    /// The latency, its own and others', that a job adds if it runs for so many means. That of all jobs averages 1.
    pub fn harm(&self, time: f64) -> f64 {
        let queueing = if self.quadratic > 0.0 { self.quadratic * self.job.variability() } else { 0.0 };
        time * (1.0 + self.linear + self.quadratic * time) / (1.0 + self.linear + queueing)
    }

    /// The part of a mean that a run of so many `jobs` may have missed.
    pub fn allowance(&self, metric: Metric, jobs: u64) -> f64 {
        let (linear, quadratic) = match metric {
            Metric::Latency(Statistic::Mean) => (f64::from(!self.is_aside) + self.linear, self.quadratic),
            Metric::Wait(Statistic::Mean) => (self.linear, self.quadratic),
            Metric::Cost => (self.r, 0.0),
            Metric::Waste => (if self.is_aside { self.r } else { self.wasted }, 0.0),
            Metric::Makespan if !self.is_aside || self.batch > 1.0 => (self.batch, 0.0),
            _ => return 0.0,
        };
        let (mean, share) = (self.job.mean(), (MAY_BE_MISSED / jobs as f64).min(0.5));
        let threshold = self.job.exceeded_by(share);
        // By how much the longest `share` of the jobs outweigh as many ordinary ones.
        let excess = |weight: f64, power: i32| {
            let raised = |time: f64| (time / mean).powi(power);
            match weight > 0.0 && mean > 0.0 {
                true => {
                    let beyond = raised(self.job.norm_above(power, threshold));
                    weight * (beyond + share * (raised(threshold) - raised(self.median)))
                }
                false => 0.0,
            }
        };
        // As rare a crowd makes a job wait for about one run time.
        let crowds = if self.can_crowd && metric.needs_stability() { share } else { 0.0 };
        mean * (excess(linear, 1) + excess(quadratic, 2) + crowds)
    }
}

/// The same for every sort of job in a system, each with its share and its class.
#[derive(Debug, Clone)]
pub struct Allowances(Vec<(f64, usize, RareJobs)>);

impl Allowances {
    pub fn new(run_times: &[RunTime], traffic: Traffic) -> Self {
        let rare = |it: &RunTime| match it.is_aside {
            // It takes one on each of many servers to hold up a job that has tasks to spare.
            true => RareJobs { is_aside: true, quadratic: 0.0, ..RareJobs::new(&it.system, &it.job, traffic) },
            false => RareJobs::new(&it.system, &it.job, traffic),
        };
        Self(run_times.iter().map(|it| (it.share, it.class, rare(it))).collect())
    }

    /// For a mean over one `class`, or over all, when so many `jobs` of any class have been measured.
    pub fn of(&self, metric: Metric, class: Option<usize>, jobs: u64) -> f64 {
        let part = |(share, own, rare): &(f64, usize, RareJobs)| {
            let allowance = rare.allowance(metric, (share * jobs as f64).ceil() as u64);
            match class {
                Some(class) if class == *own => allowance,
                // The long jobs of another class only make this one wait.
                Some(_) if !metric.needs_stability() => 0.0,
                _ => share * allowance,
            }
        };
        self.0.iter().map(part).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distribution::{Law, Pareto};
    use crate::system::{Discipline, Placement};

    fn one_queue(service: Law, load: f64) -> RareJobs {
        let job = OrderStatistic::single(&service);
        let discipline = Discipline::Fcfs { placement: Placement::Random };
        let traffic = Traffic::Steady {
            arrival_rate: load / job.mean(),
            load,
            variability: 2.0,
            burst: 0.0,
            is_poisson: false,
            probed: None,
        };
        RareJobs::new(&System::plain([1; 4], service, discipline), &job, traffic)
    }

    #[test]
    fn the_allowance_is_the_longest_jobs_part_of_the_pollaczek_khinchine_mean() {
        // The longest millionth of Pareto(1, 3) times lies above 100. Their part of E[X] is 1.5e-4, and of E[X²] 0.03.
        let median = 2f64.cbrt();
        let wait = (0.03 - 1e-6 * median * median) / 3.0;
        let rare = one_queue(Law::new(Pareto { scale: 1.0, shape: 3.0 }), 0.5);
        let allowance = |metric| rare.allowance(metric, 3_000_000);
        assert!((allowance(Metric::Wait(Statistic::Mean)) / wait - 1.0).abs() < 1e-6);
        assert!((allowance(Metric::MEAN_LATENCY) / (wait + 1.5e-4 - 1e-6 * median) - 1.0).abs() < 1e-6);
    }

    #[test]
    fn constant_times_need_none() {
        for time in [0.0, 0.3, 1e200] {
            assert!(one_queue(Law::constant(time), 0.5).allowance(Metric::MEAN_LATENCY, 1000) <= 1e-13 * time);
        }
    }
}
