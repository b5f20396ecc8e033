//! Stability where no formula and no saturated run can tell it: pilot runs from empty, and from a backlog.

use crate::engine::{Calm, Drain, Finding, Probe, Workload};
use crate::error::Result;
use crate::system::{Conditions, System};
use crate::theory::{RunTime, worst_grouping};

/// A deadline may hold a backlog at more jobs than this, and more for each job that fits side by side, but no run
/// would be long enough to get there.
const MOST_HELD: (f64, f64) = (1e5, 32.0);
/// A pilot run waits for an outage only if it would meet one in this many of its first stages.
const STAGES_TO_FAIL: f64 = 100.0;

pub struct Pilot<'a> {
    pub workload: Workload,
    pub run_times: &'a [RunTime],
    pub arrival_rate: f64,
}

/// What the pilot runs found.
#[derive(Clone, Default)]
pub struct Findings {
    /// How the system ran from empty, if it ran well for some time.
    pub calm: Option<Calm>,
    /// How many jobs arrived for each that was done, if the backlog grew from empty.
    pub overload: Option<f64>,
    /// What `adapt` had chosen in each replication, if there is no steady state.
    pub adapted_r: Vec<usize>,
}

impl Findings {
    pub fn of(probe: Probe) -> Self {
        let overload = (probe.finding == Finding::Grows).then_some(probe.overload);
        Self { calm: probe.calm, overload, adapted_r: probe.adapted_r }
    }
}

impl Pilot<'_> {
    pub fn from_empty(&self) -> Result<Probe> {
        Probe::run(&self.workload, self.first_stage(), !self.is_held())
    }

    /// The same, but what it finds also holds from a backlog.
    pub fn from_any_start(&self) -> Result<Probe> {
        let probe = self.from_empty()?;
        let Some(calm) = probe.calm.filter(|_| probe.finding != Finding::Grows) else { return Ok(probe) };
        let system = &self.workload.system;
        let workload = Workload { system: worst_grouping(system).unwrap_or(system.clone()), ..self.workload.clone() };
        let finding = match (Drain::find(&workload, self.large_backlog(), calm.level)?, probe.finding) {
            (Drain::Falls(_), finding) => finding,
            (Drain::Grows, _) | (Drain::Stays, Finding::Settles) => Finding::Collapses,
            _ => Finding::Undecided,
        };
        Ok(Probe { finding, ..probe })
    }

    /// Whether something holds the backlog at a level that a run can reach.
    fn is_held(&self) -> bool {
        let System { conditions, .. } = &self.workload.system;
        let most = MOST_HELD.0 + MOST_HELD.1 * self.workload.system.side_by_side();
        let is_rejecting = Conditions { deadline: None, ..conditions.clone() }.bounds_backlog();
        is_rejecting
            || (conditions.bounds_backlog() && conditions.deadline.is_some_and(|it| self.arrival_rate * it <= most))
    }

    /// The jobs that it takes to fill a system, to meet each kind, and for `adapt` to have chosen.
    fn first_stage(&self) -> f64 {
        let (system, arrival_rate) = (&self.workload.system, self.arrival_rate);
        let longest = self.run_times.iter().map(|it| it.job.exceeded_by(0.01)).fold(0.0, f64::max);
        let adapting = system.adapt.map_or(0.0, |adapt| 2.0 * adapt.after as f64 / system.k as f64);
        // An overloaded system is full long before its longest jobs end.
        let filling = (arrival_rate * longest).min(100.0 * system.side_by_side() * system.rarity());
        // A backlog that builds up while a server is down is no sign of overload.
        let failures = system.conditions.failures.as_ref();
        let failures = failures.filter(|it| it.cycle / (system.n as f64) < STAGES_TO_FAIL * 8.0 * it.down);
        let outage = failures.map_or(0.0, |failures| 8.0 * arrival_rate * failures.down);
        [500.0, filling, 10.0 * system.rarity(), adapting, outage].into_iter().fold(0.0, f64::max)
    }

    /// The jobs that it takes to keep later ones waiting until they hedge, or until their deadline.
    fn large_backlog(&self) -> f64 {
        let Conditions { hedge, deadline, .. } = &self.workload.system.conditions;
        let patience = hedge.map_or(0.0, |hedge| hedge.after).max(deadline.filter(|_| self.is_held()).unwrap_or(0.0));
        (2.0 * self.arrival_rate * patience).max(self.first_stage())
    }
}
