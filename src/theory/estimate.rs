use super::{ACCURACY, OrderStatistic, RunTime};
use crate::stats::round_to;

/// T̂ and Ĉ: the mean latency and cost if the servers were n/r separate M/G/1 queues.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub(crate) t_hat: Option<f64>,
    pub(crate) c_hat: Option<f64>,
}

impl Estimate {
    /// Both unknown.
    pub(crate) const NONE: Self = Self { t_hat: None, c_hat: None };

    /// Classes count by their shares, and a job's wait grows with the r E[X(k:r)²] of all of them.
    pub(crate) fn new(run_times: &[RunTime], arrival_rate: f64) -> Self {
        let n = run_times[0].system.n as f64;
        let (mut run_time, mut c_hat, mut residual) = (0.0, 0.0, 0.0);
        for RunTime { share, system: kind, moments, .. } in run_times {
            let Some((mean, variability)) = moments else { continue };
            let cost = share * kind.r as f64 * mean;
            (run_time, c_hat) = (run_time + share * mean, c_hat + cost);
            residual += arrival_rate * cost / n * mean * variability / 2.0;
        }
        let load = arrival_rate * c_hat / n;
        let t_hat = if load < 1.0 - ACCURACY { run_time + residual / (1.0 - load) } else { f64::INFINITY };
        let known = |x: f64| x.is_finite().then(|| round_to(x, 11));
        Self { t_hat: known(t_hat), c_hat: known(c_hat) }
    }

    /// T̂, or `None` if it is infinite.
    pub fn t_hat(&self) -> Option<f64> {
        self.t_hat
    }

    /// Ĉ, or `None` if it is infinite.
    pub fn c_hat(&self) -> Option<f64> {
        self.c_hat
    }
}

/// The mean time in an M/G/1 queue.
pub(super) fn pollaczek_khinchine(arrival_rate: f64, service: &OrderStatistic) -> f64 {
    let load = arrival_rate * service.mean();
    if load < 1.0 - ACCURACY && service.variability().is_finite() {
        service.mean() * (1.0 + load * service.variability() / (2.0 * (1.0 - load)))
    } else {
        f64::INFINITY
    }
}
