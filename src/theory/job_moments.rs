//! Picks the way to work out the moments of a job's run time.

use super::{Moments, OrderStatistic, parts, sampled, sizes};
use crate::model::system::{System, TaskTime};

/// The moments of the run time of one `kind` of job, whose X(k:r) is `job`.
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
