use super::{OrderStatistic, one_job_can_block};
use crate::distribution::Family;
use crate::system::{Discipline, Release, System};

/// The highest arrival rate that is sustained, where a formula gives it. `job` is X(k:r).
pub fn exact_capacity(system: &System, job: &OrderStatistic) -> Option<f64> {
    let &System { r_f, r, k, .. } = system;
    let family = system.service.family();
    // The servers of a job come free together, so the system is so many queues with service X(k:r).
    let in_step = k == 1 || family == Family::Deterministic;
    let in_groups = system.groups() as f64 / job.mean();
    if job.mean() == 0.0 || job.mean().is_infinite() {
        return Some(in_groups);
    }
    match system.discipline {
        Discipline::Gang { release, .. } => {
            (in_step || release == Release::Job || one_job_can_block(system)).then_some(in_groups)
        }
        // Saturated servers never idle, and a job costs k whole tasks: none is cut short, or
        // (without memory) what is cut short takes as long as it saves.
        Discipline::Fcfs { .. } if k == r || family == Family::Exponential => {
            Some(system.servers_in_use() as f64 / (k as f64 * OrderStatistic::single(&system.service).mean()))
        }
        Discipline::Fcfs { .. } => (in_step && r == r_f && system.is_grouped()).then_some(in_groups),
    }
}
