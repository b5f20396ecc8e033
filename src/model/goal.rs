//! What a design is chosen for: an objective, and bounds on its metrics.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Metric;

/// What `optimize` looks for, and within which limits.
#[derive(Debug, Clone, Default)]
pub struct Goal {
    /// `None` if `run.metric` is to be made best.
    pub objective: Option<Objective>,
    /// The `budget` is among them.
    pub bounds: Vec<Bound>,
    /// The greatest mean cost.
    pub budget: Option<f64>,
    /// The greatest r and r_f.
    pub r_max: Option<usize>,
    /// The bytes that one worker can hold.
    pub memory: Option<f64>,
}

/// The name of a metric or of a chosen key, and the direction in which it is better.
#[derive(Debug, Clone)]
pub struct Objective {
    pub name: String,
    pub is_maximized: bool,
}

/// A metric of the class of that name, or of all jobs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quantity {
    pub class: Option<String>,
    pub metric: Metric,
}

/// A `limit` that a quantity must not be above or, unless it `is_upper`, below.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    pub quantity: Quantity,
    pub limit: f64,
    pub is_upper: bool,
}

impl Objective {
    /// The key of a scenario that names it.
    pub fn key(&self) -> &'static str {
        if self.is_maximized { "optimize.maximize" } else { "optimize.minimize" }
    }
}

impl Quantity {
    /// The inverse of `to_string`.
    pub fn parse(name: &str) -> Option<Self> {
        match Metric::of_class(name) {
            Some((class, metric)) => Some(Self { class: Some(class.into()), metric }),
            None => Metric::parse(name).map(Self::from),
        }
    }
}

impl From<Metric> for Quantity {
    fn from(metric: Metric) -> Self {
        Self { class: None, metric }
    }
}

impl Bound {
    pub fn at_most(quantity: impl Into<Quantity>, limit: f64) -> Self {
        Self { quantity: quantity.into(), limit, is_upper: true }
    }

    /// Whether it is an upper bound on a latency or a wait, which a run that starts empty underestimates.
    pub fn limits_delay(&self) -> bool {
        self.is_upper && self.quantity.metric.needs_stability()
    }

    pub fn is_met_by(&self, value: f64) -> bool {
        if self.is_upper { value <= self.limit } else { value >= self.limit }
    }

    /// The factor by which a `value` is on the wrong side of the limit. It is at most 1 if the bound is met.
    pub fn excess(&self, value: f64) -> f64 {
        let (value, limit) = (self.badness(value), self.badness(self.limit));
        if value == limit { 1.0 } else { value / limit }
    }

    /// What a `value` amounts to on a scale where less is better.
    fn badness(&self, value: f64) -> f64 {
        match self.quantity.metric {
            _ if self.is_upper => value,
            Metric::SuccessRate if self.limit < 1.0 => 1.0 - value,
            _ => value.recip(),
        }
    }

    /// The distance from the limit within which a value may be judged either way, at this `precision`.
    pub fn tolerance(&self, precision: f64) -> f64 {
        match self.quantity.metric {
            // A cost takes few jobs to measure.
            Metric::Cost => precision * self.limit / 2.0,
            // One percent of 0.999 would allow ten times the failures.
            Metric::SuccessRate => precision * self.limit.min(10.0 * (1.0 - self.limit)),
            _ => precision * self.limit,
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.class.iter().try_for_each(|class| write!(f, "classes.{class}."))?;
        self.metric.fmt(f)
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.quantity, if self.is_upper { "<=" } else { ">=" }, self.limit)
    }
}
