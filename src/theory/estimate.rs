use super::{ACCURACY, OrderStatistic};
use crate::stats::round_to;
use crate::system::System;

/// T̂ and Ĉ: the mean latency and cost if the servers were n/r separate M/G/1 queues.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    t_hat: Option<f64>,
    c_hat: Option<f64>,
}

impl Estimate {
    /// `job` is X(k:r).
    pub(crate) fn new(system: &System, job: &OrderStatistic, arrival_rate: f64) -> Self {
        let c_hat = system.r as f64 * job.mean();
        let t_hat = pollaczek_khinchine(arrival_rate * system.r as f64 / system.n as f64, job);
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
