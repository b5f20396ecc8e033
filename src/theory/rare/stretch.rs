//! What multiplies a long draw: the size of its job, and the slowness of its server.
//!
//! Harm grows with the square of a length, so a factor whose mean is 1 still adds to it.

use super::harm::{Length, product};
use crate::system::{Discipline, Placement};
use crate::theory::kinds::nominal_speed;
use crate::theory::{RunTime, binomial};

/// Above this E[Y⁴] / E[Y²]², a few hundred episodes could not be trusted for E[Y²]. An exponential has 6.
const TAME: f64 = 10.0;

/// A random factor Y.
pub struct Stretch {
    /// E[Yᵖ]^(1/p), for p = 1, 2 and 4.
    norms: [f64; 3],
    /// A deadline or a failure cuts any length off here.
    longest: f64,
}

impl Stretch {
    const POWERS: [i32; 3] = [1, 2, 4];

    pub fn of(run_time: &RunTime) -> Self {
        let (factor, slowness) = (run_time.factor.as_ref().filter(|it| it.finite_mean() > 0.0), slowness(run_time));
        let slowest = slowness.iter().fold(0.0, |most, it| it.1.max(most));
        let norm = |power: i32| {
            let moment: f64 = slowness.iter().map(|(chance, it)| chance * (it / slowest).powi(power)).sum();
            factor.map_or(1.0, |it| it.norm(power) / it.finite_mean()) * slowest * moment.powf(f64::from(power).recip())
        };
        Self { norms: Self::POWERS.map(norm), longest: run_time.system.conditions.longest_task() }
    }

    pub fn apply(&self, Length { mean, rms }: Length) -> Length {
        let stretched = |length: f64, norm: f64| product(length, norm).min(self.longest.max(length));
        Length { mean: stretched(mean, self.norms[0]), rms: stretched(rms, self.norms[1]) }
    }

    pub fn varies(&self) -> bool {
        self.norms[1] > 1.001 * self.norms[0]
    }

    pub fn is_tame(&self) -> bool {
        (self.norms[2] / self.norms[1]).powi(4) <= TAME
    }
}

/// The chance of each factor by which its servers lengthen a long job. They are taken to be picked independently.
fn slowness(&RunTime { ref system, is_of_size, .. }: &RunTime) -> Vec<(f64, f64)> {
    let Some(speeds) = system.conditions.speeds.as_deref() else { return vec![(1.0, 1.0)] };
    // A great size makes all r tasks long. Otherwise just enough of them are, and the first of those ends the job.
    let too_many = system.r - system.k + 1;
    let long = if is_of_size { system.r } else { too_many };
    let in_turn = system.discipline == Discipline::Fcfs { placement: Placement::RoundRobin };
    let groups = speeds.chunks_exact(if system.is_grouped() || in_turn { system.r_f } else { speeds.len() });
    let (share, nominal, mut factors) = ((groups.len() as f64).recip(), nominal_speed(system), Vec::new());
    for group in groups {
        let (mut slowest_first, mut slower) = (group.to_vec(), 0.0);
        slowest_first.sort_by(f64::total_cmp);
        // The job is as slow as a server if too many of its long tasks are on that one or on slower ones.
        for (count, speed) in (1..).zip(slowest_first).skip(too_many - 1).take(group.len() + 1 - long) {
            let is_last = count + long == group.len() + too_many;
            let chance =
                if is_last { 1.0 } else { binomial::at_least(too_many, long, count as f64 / group.len() as f64) };
            factors.push((share * (chance - slower), nominal / speed));
            slower = chance;
        }
    }
    factors
}
