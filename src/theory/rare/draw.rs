//! The random inputs whose rare draws can be simulated apart.

use crate::model::distribution::AnyDistribution;
use crate::model::system::{Cancel, Conditions, System};

/// A random input of which one draw can be chosen at will.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Service,
    Size,
    Cancel,
    Decode,
    /// The time for which a server is down.
    Outage,
}

impl Input {
    /// Its distribution for one `kind` of job, unless that draws from it in ways that an episode cannot follow.
    pub(super) fn distribution(self, kind: &System) -> Option<&AnyDistribution> {
        let Conditions { cancel, speeds, hedge, deadline, failures, .. } = &kind.conditions;
        // A task's time must be its draw times some factors, and an episode must know when such a task has ended.
        let is_plain = (hedge.is_none() && deadline.is_none() && failures.is_none())
            && (kind.parts.is_none() && kind.uncoded.is_none() && kind.task.work.groups().is_none())
            && kind.task.delay.as_ref().is_none_or(|delay| delay.value().is_some())
            && (*cancel == Cancel::All || kind.k == kind.r || (speeds.is_none() && kind.job_size.is_none()));
        match self {
            Self::Service => Some(&kind.task.work).filter(|_| is_plain),
            Self::Size => kind.job_size.as_ref().filter(|_| is_plain),
            Self::Cancel => kind.stopping.as_ref().map(|it| &it.time).filter(|_| failures.is_none()),
            Self::Decode => kind.decode.as_ref(),
            Self::Outage => Some(&failures.as_deref().filter(|it| !it.is_from_start)?.spells()?[1].distribution),
        }
    }
}

/// The draws that a hazard comes of.
#[derive(Debug, Clone)]
pub struct Draw {
    pub input: Input,
    /// `None` if they are not of any job.
    pub class: Option<usize>,
    /// How long a draw makes an incident last.
    pub time: AnyDistribution,
    /// Whether an episode that has one long draw stands for an incident.
    pub is_enough: bool,
    /// Whether something random multiplies that time.
    pub is_stretched: bool,
}

impl Draw {
    pub fn new(input: Input, time: &AnyDistribution) -> Self {
        Self { input, class: None, time: time.clone(), is_enough: true, is_stretched: false }
    }
}
