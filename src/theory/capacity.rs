//! Capacity and cost, where a formula gives them.

use super::OrderStatistic;
use super::tails::{is_in_step, servers_to_a_queue};
use crate::distribution::Family;
use crate::system::{Discipline, Placement, System};

/// The highest arrival rate that is sustained. `job` is X(k:r).
pub fn exact_capacity(system: &System, job: &OrderStatistic) -> Option<f64> {
    if system.adapt.is_some() || system.is_custom() {
        return None;
    }
    if system.joins_shortest_queue() {
        // Where a job costs the same however its tasks are placed, so that any rule keeps all servers at work.
        let blind = System { discipline: Discipline::Fcfs { placement: Placement::RoundRobin }, ..system.clone() };
        return exact_capacity(&blind, job);
    }
    if servers_to_a_queue(system).is_some() || job.mean() == 0.0 || job.mean().is_infinite() {
        return Some((system.servers_in_use() / system.r) as f64 / job.mean());
    }
    let is_gang = matches!(system.discipline, Discipline::Gang { .. });
    // Under fcfs, saturated servers never idle.
    exact_cost(system, job).filter(|_| !is_gang).map(|cost| system.servers_in_use() as f64 / cost)
}

/// The mean cost of a job, if it is the same at any load.
pub fn exact_cost(system: &System, job: &OrderStatistic) -> Option<f64> {
    let &System { r, k, .. } = system;
    if is_in_step(system) {
        return Some(r as f64 * job.mean());
    }
    // No task is cut short or, without memory, what is cut short takes as long as it saves.
    (system.is_plain() && (k == r || system.service.family() == Family::Exponential))
        .then(|| k as f64 * OrderStatistic::single(&system.service).mean())
}
