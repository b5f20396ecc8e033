//! What multiplies a long draw: the size of its job, and the slowness of its servers and cores.
//!
//! Harm grows with the square of a length, so a factor whose mean is 1 still adds to it.

use statrs::function::factorial::ln_binomial;

use super::harm::{Length, product};
use crate::model::{Discipline, Placement, SpeedPattern, System};
use crate::theory::RunTime;
use crate::theory::kinds::nominal_speed;

/// Above this E[Y⁴] / E[Y²]², a few hundred episodes could not be trusted for E[Y²]. An exponential has 6.
const TAME: f64 = 10.0;
const POWERS: [i32; 3] = [1, 2, 4];

/// A random factor Y.
pub struct Stretch {
    /// E[Yᵖ]^(1/p), for each of the [`POWERS`].
    norms: [f64; 3],
    pub varies: bool,
    /// A deadline or a failure cuts any length off here.
    longest: f64,
}

impl Stretch {
    pub fn of(run_time: &RunTime) -> Self {
        let (factor, conditions) =
            (run_time.factor.as_ref().filter(|it| it.finite_mean() > 0.0), &run_time.system.conditions);
        let norm = |power| {
            factor.map_or(1.0, |it| it.norm(power) / it.finite_mean())
                * slowness(run_time, power)
                * contention(&run_time.system, power)
        };
        Self {
            norms: POWERS.map(norm),
            varies: conditions.speeds.is_some() || factor.is_some_and(|it| it.variability() > 1.001),
            longest: conditions.longest_task(),
        }
    }

    pub fn apply(&self, Length { mean, rms }: Length) -> Length {
        let stretched = |length: f64, norm: f64| product(length, norm).min(self.longest.max(length));
        Length { mean: stretched(mean, self.norms[0]), rms: stretched(rms, self.norms[1]) }
    }

    pub fn is_tame(&self) -> bool {
        (self.norms[2] / self.norms[1]).powi(4) <= TAME
    }
}

/// About the norm of the factor by which slow spells, and its own other tasks on the same cores, lengthen a long job.
fn contention(system: &System, power: i32) -> f64 {
    let crowding = system.conditions.hosts.as_ref().map_or(1.0, |hosts| hosts.slowdown(system.r.min(hosts.servers)));
    let Some(SpeedPattern { pattern, .. }) = &system.conditions.speed_pattern else { return crowding };
    // A job may lie within one spell, or outlast many. Pauses have a hazard of their own.
    let running = pattern.lasting().filter(|(level, _)| *level > 0.0);
    let moment: f64 = running.map(|(level, spells)| spells.mean / pattern.cycle * level.powi(-power)).sum();
    crowding * moment.powf(f64::from(power).recip()).max(pattern.mean.recip())
}

/// A bound on the norm of the factor by which its servers lengthen a long job.
///
/// A job lasts while m = r − k + 1 of its tasks do. The least of m times is at most their geometric mean, so the
/// factor is taken to be the geometric mean of the slownesses of m servers. A great size makes all r tasks long, and
/// then the slowest m count.
fn slowness(&RunTime { ref system, is_of_size, .. }: &RunTime, power: i32) -> f64 {
    let Some(speeds) = system.conditions.speeds.as_deref() else { return 1.0 };
    let (m, p) = (system.r - system.k + 1, f64::from(power));
    let ln_sets = if is_of_size { ln_binomial(system.r as u64, m as u64) } else { 0.0 };
    // In units of the slowest server, so that no power overflows.
    let slowest = speeds.iter().copied().fold(f64::INFINITY, f64::min);
    let moment = |pool: Vec<f64>| {
        let mut roots: Vec<f64> = pool.iter().map(|speed| (slowest / speed).powf(p / m as f64)).collect();
        let of_any_set = (ln_sets + m as f64 * (roots.iter().sum::<f64>() / roots.len() as f64).ln()).exp();
        roots.select_nth_unstable_by(m - 1, |a, b| b.total_cmp(a));
        of_any_set.min(roots[..m].iter().product())
    };
    let moments: Vec<f64> = pools(system, speeds).map(moment).collect();
    nominal_speed(system) / slowest * (moments.iter().sum::<f64>() / moments.len() as f64).powf(p.recip())
}

/// The speeds of each set of servers that a job may be confined to. Of many that overlap, a few stand for all.
fn pools(system: &System, speeds: &[f64]) -> impl Iterator<Item = Vec<f64>> {
    let &System { n, r_f, .. } = system;
    let (width, step) = match system.discipline {
        _ if system.is_grouped() => (r_f, r_f),
        Discipline::Fcfs { placement: Placement::RoundRobin } if n.is_multiple_of(r_f) => (r_f, r_f),
        Discipline::Fcfs { placement: Placement::RoundRobin } => (r_f, r_f.div_ceil(8)),
        _ => (n, n),
    };
    let pool = move |first: usize| (first..first + width).map(|server| speeds[server % n]).collect();
    (0..system.servers_in_use()).step_by(step).map(pool)
}
