//! The first two moments of a job's run time Y, with all its tasks starting together.

use super::{OrderStatistic, parts, sampled, sizes};
use crate::model::system::{System, TaskTime};

#[derive(Debug, Clone, Copy)]
pub struct Moments {
    pub mean: f64,
    /// E[Y²] / E[Y]².
    pub variability: f64,
    /// If they rest on a sample: the shares by which E[Y] and E[Y²] may be off, with 95% confidence.
    pub errors: Option<[f64; 2]>,
}

impl Moments {
    pub(super) fn of(time: &OrderStatistic) -> Self {
        Self { mean: time.mean(), variability: time.variability(), errors: None }
    }

    /// From E[Y] and E[Y²] in a `unit` of time, which keeps them floats.
    pub(super) fn from_powers([first, second]: [f64; 2], unit: f64) -> Self {
        let variability = match first {
            0.0 => 1.0,
            f64::INFINITY => first,
            _ => second / first / first,
        };
        Self { mean: first * unit, variability, errors: None }
    }

    /// E[Y] and E[Y²] in a `unit` of time.
    pub(super) fn powers(&self, unit: f64) -> [f64; 2] {
        let mean = self.mean / unit;
        [mean, mean * self.variability * mean]
    }

    /// With each of E[Y] and E[Y²] moved by `side` times its error. An infinite one that is in doubt falls to 0.
    pub(super) fn moved(self, side: f64) -> Self {
        let Some(errors) = self.errors.filter(|_| side != 0.0) else { return self };
        let [first, second] = errors.map(|error| (1.0 + side * error).max(0.0));
        let mean = if first == 0.0 { 0.0 } else { self.mean * first };
        let variability = if mean == 0.0 || second == 0.0 { 1.0 } else { self.variability * second / first / first };
        Self { mean, variability, errors: None }
    }

    /// Of Y × an independent `factor`.
    pub(super) fn times(self, factor: Self) -> Self {
        let mean = if self.mean == 0.0 || factor.mean == 0.0 { 0.0 } else { self.mean * factor.mean };
        Self { mean, variability: self.variability * factor.variability, ..self }
    }

    /// Of Y + a constant `delay`.
    pub(super) fn delayed(self, delay: f64) -> Self {
        let mean = self.mean + delay;
        if delay == 0.0 || mean.is_infinite() {
            return Self { mean, ..self };
        }
        let variability = if self.mean == 0.0 { 1.0 } else { self.variability };
        let own = self.mean / mean;
        Self { mean, variability: 1.0 + (variability - 1.0) * own * own, ..self }
    }
}

/// Of one `kind` of job, whose X(k:r) is `job`.
pub fn moments(kind: &System, job: &OrderStatistic) -> Moments {
    let ranks = sampled::Ranks::of_peeling(kind);
    let of_tasks = |task: &TaskTime| match (kind.parts, &ranks) {
        (Some(parts), _) => {
            parts::moments(task, parts, kind.r).unwrap_or_else(|| sampled::in_parts(task, parts, kind.r))
        }
        (None, Some(ranks)) => ranks.moments(&task.whole_roughly(1.0)),
        (None, None) => {
            Moments::of(&OrderStatistic::of_job(&System { service: task.whole_roughly(1.0), ..kind.clone() }))
        }
    };
    let size = kind.job_size.as_ref().map(OrderStatistic::single);
    let sized = |moments: Moments| size.as_ref().map_or(moments, |size| moments.times(Moments::of(size)));
    match (kind.task.delay.as_ref().map(|delay| delay.value()), &size) {
        (None, _) | (_, None) if kind.parts.is_none() && ranks.is_none() => sized(Moments::of(job)),
        (None, _) => sized(of_tasks(&kind.task)),
        // A constant delay moves the end of every task alike.
        (Some(Some(delay)), _) => sized(of_tasks(&TaskTime { delay: None, ..kind.task.clone() })).delayed(delay),
        (Some(None), None) => of_tasks(&kind.task),
        (Some(None), Some(size)) => sizes::moments(size, &kind.task, of_tasks),
    }
}
