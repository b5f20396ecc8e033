//! What a system may have beyond the plain one, and which engines, formulas and commands support it.
//!
//! Nothing applies to a system unless it supports every feature of that system. So a method that has not been taught
//! a feature is passed over for a slower or a vaguer one, or is refused, and never gives a wrong number.

use crate::error::{Error, Result};

/// An engine, a short cut, a formula or a command, which holds only for some systems.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// The event engine. A system that it does not support is refused.
    Events,
    /// The recursion, in which no job may be affected by a later one.
    Recursion,
    /// Task times that are drawn before their tasks start, and so depend only on the job's number and the slot.
    Prefetch,
    /// The capacity, from a run in which all jobs arrive at once.
    Saturation,
    /// A run on a few of the servers, which stands for one on all of them.
    Scaling,
    /// The verdict that a system is stable below its capacity, without a pilot run.
    NoPilot,
    /// Rare events that are simulated apart, and weighted by their rate.
    Episodes,
    /// A single replay of a trace, if its times are given and its distributions are constants.
    OneReplay,
    /// Whatever takes the time of a task to be work × size + delay: the exact estimates of a trace.
    TaskTime,
    /// T̂ and Ĉ, which warn of each feature that they leave out.
    Estimates,
    /// The mean latency of a job that meets no other, as that of X(k:r) or of its code's rule.
    RunTime,
    /// The quantiles of the latency of a job that meets no other.
    LoneJob,
    /// The results of queueing theory.
    Queueing,
    /// The formulas for the capacity.
    Capacity,
    /// The formula for the cost of a job whose r tasks all run to their ends.
    Cost,
    /// The theorem that tells when heavy tails make the mean wait infinite.
    InfiniteMean,
    /// The allowance for events that a run has not met, which must know every random input and every factor on
    /// one. A system that it does not support is refused.
    Allowance,
    /// The choice of one r for all jobs, which `kofn optimize` makes if it is given no keys to choose.
    Optimize,
    /// The system with no shared resource and no time to cancel, as one in which jobs are never slower.
    Relaxation,
    /// The rule that more servers, or fewer arrivals, never slow jobs.
    Monotone,
    /// Control variates, for which jobs must be alike, their draws independent, and a job's wait blind to its own times.
    Controls,
    /// Far tails by splitting, for which only a great backlog or r − k + 1 long tasks may make a job late.
    Splitting,
    /// The live cluster of `kofn measure`.
    Live,
    /// [`CodedMatrix`](crate::CodedMatrix) and [`CodedWorkers`](crate::CodedWorkers).
    CodedMatrix,
}

/// One way in which a system differs from the plain one.
#[derive(Debug, Clone, Copy)]
pub struct Feature {
    /// The key of a scenario that an error about it names.
    pub key: &'static str,
    /// What messages call it. No two features have the same name.
    pub name: &'static str,
    pub is_supported_by: fn(Method) -> bool,
}

impl PartialEq for Feature {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Feature {
    /// The error for a command or an engine that does not support it. `user` names that, and says why.
    pub fn refused_by(self, user: &str) -> Error {
        Error::input(format!("cannot go with {user}; remove it")).at(self.key)
    }
}

/// Anything that has features.
pub trait HasFeatures {
    /// It names every field, so that a new field does not compile until it has a feature.
    fn features(&self) -> impl Iterator<Item = Feature>;

    fn unsupported_by(&self, method: Method) -> impl Iterator<Item = Feature> {
        self.features().filter(move |feature| !(feature.is_supported_by)(method))
    }

    fn suits(&self, method: Method) -> bool {
        self.unsupported_by(method).next().is_none()
    }

    /// Whether the `method` supports all its features but some of the `others`, which the caller allows for itself.
    fn suits_but_for(&self, method: Method, others: &[Feature]) -> bool {
        self.unsupported_by(method).all(|feature| others.contains(&feature))
    }

    /// Refuses the first feature that the `method` does not support. `user` names the method, and says why.
    fn require(&self, method: Method, user: &str) -> Result<()> {
        self.unsupported_by(method).next().map_or(Ok(()), |feature| Err(feature.refused_by(user)))
    }
}

/// Declares features as constants of [`Feature`], and for tests a list of them.
///
/// Each has a key, a name, and `+` or `-` before every [`Method`]. A row that lacks one does not compile. Where in
/// doubt, write `-`. Features that every method treats alike share a row.
macro_rules! features {
    ($list:ident: $($($feature:ident = $key:literal, $name:literal,)+ [$($support:tt)*];)*) => {
        $(features!(@row [$($support)*] $($feature $key $name)+);)*
        #[cfg(test)]
        impl Feature {
            pub const $list: &[Self] = &[$($(Self::$feature),+),*];
        }
    };
    (@row $support:tt $($feature:ident $key:literal $name:literal)+) => {
        impl Feature {
            $(pub const $feature: Self = Self { key: $key, name: $name, is_supported_by: features!($support) };)+
        }
    };
    ([$($sign:tt $method:ident)*]) => { |method| match method { $(Method::$method => features!($sign),)* } };
    (+) => { true };
    (-) => { false };
}

pub(super) use features;
