//! Warnings of the keys of jobs that are given, and have no effect.

use super::keys::{ClassKeys, Keys};
use super::stages::StageKeys;
use crate::model::{Hedge, System};
use crate::warning::{Warning, WarningCode};

/// The warnings of the keys that every class or every stage overrides.
pub fn overridden(keys: &Keys) -> Vec<Warning> {
    let (classes, stages) = (&keys.classes, &keys.stages);
    let warning = |key: &str, is_given: bool, of_class: fn(&ClassKeys) -> bool, of_stage: fn(&StageKeys) -> bool| {
        let owner = match () {
            () if !stages.is_empty() && stages.iter().all(of_stage) && (is_given || classes.iter().any(of_class)) => {
                "stage"
            }
            () if !classes.is_empty() && classes.iter().all(of_class) && is_given => "class",
            () => return None,
        };
        Some(Warning::new(WarningCode::KeyUnused, format!("`{key}` is not used, as every {owner} has its own")))
    };
    let warnings = [
        warning("r_f", keys.r_f.is_some(), |it| it.r_f.is_some(), |it| it.r_f.is_some() || it.loads.is_some()),
        warning("r", keys.r.is_some(), |it| it.r.is_some(), |it| it.r.is_some() || it.loads.is_some()),
        warning("k", keys.k.is_some(), |it| it.k.is_some(), |it| it.k.is_some() || it.code.is_some()),
        warning("service", keys.service.is_some(), |it| it.service.is_some(), |it| it.service.is_some()),
        warning("code", keys.code.is_some(), |_| false, |it| it.code.is_some() || it.k.is_some() || it.loads.is_some()),
        warning("shape", keys.shape.is_some(), |_| false, |it| it.shape.is_some()),
        warning("loads", keys.loads.is_some(), |_| false, |it| it.loads.is_some() || it.code.is_some()),
        warning("hedge", keys.hedge.is_some(), |_| false, |it| it.hedge.is_some()),
    ];
    warnings.into_iter().flatten().collect()
}

/// The warning for a hedge, or its `relaunch` or `finished`, that can never take effect.
pub fn idle_hedge(system: &System) -> Option<Warning> {
    let cause = |kind: &System| {
        let Hedge { first, finished, relaunches, .. } = kind.hedge?;
        match finished {
            _ if relaunches && first >= kind.r => {
                Some("`hedge.relaunch` is not used, as no tasks are left to launch; raise r")
            }
            _ if first >= kind.r => Some("`hedge` is not used, as `hedge.first` is all of r; lower it, or raise r"),
            Some(finished) if finished >= kind.k && kind.conditions.failures.is_none() => {
                Some("`hedge.finished` is not used, as a job is complete by then; make it less than k")
            }
            _ => None,
        }
    };
    let hedged = system.kinds().filter(|(_, kind)| kind.hedge.is_some() && system.trace().is_none());
    let causes: Vec<&str> = hedged.map(|(_, kind)| cause(kind)).collect::<Option<_>>()?;
    Some(Warning::new(WarningCode::KeyUnused, *causes.first()?))
}
