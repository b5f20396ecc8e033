//! The (n, n, n, 2) system with exponential times of rate 1, as a Markov chain.
//!
//! One server at most is ahead of the rest. The chain's level is the number of jobs with no task
//! finished, and its phase the number that the leader has finished: a quasi-birth-death process.

use nalgebra::{DMatrix, DVector};

/// The mean latency, for n ≥ 3 and an arrival rate between 0 and n/2.
pub fn mean_latency(n: usize, arrival_rate: f64) -> Option<f64> {
    let (n, others) = (n as f64, (n - 1) as f64);
    // Each further phase is at least n − 1 times rarer, so those left out weigh under 10⁻¹⁴.
    let phases = 2 + (33.0 / others.ln()) as usize;
    let identity = DMatrix::<f64>::identity(phases, phases);

    let (mut down, mut across) = (DMatrix::zeros(phases, phases), DMatrix::zeros(phases, phases));
    down[(0, 1)] = n;
    for phase in 1..phases {
        down[(phase, (phase + 1).min(phases - 1))] = 1.0;
        across[(phase, phase - 1)] = others;
        across[(phase, phase)] = -others;
    }
    let at_level_zero = across - &identity * arrival_rate;
    let within = &at_level_zero - DMatrix::from_diagonal(&down.column_sum());

    // The phase in which the chain first comes down a level, by logarithmic reduction.
    let stay = (-&within).try_inverse()?;
    let (mut rise, mut fall) = (&stay * arrival_rate, &stay * &down);
    let (mut descent, mut unresolved) = (fall.clone(), rise.clone());
    for _ in 0..64 {
        let returns = (&identity - &rise * &fall - &fall * &rise).try_inverse()?;
        (rise, fall) = (&returns * &rise * &rise, &returns * &fall * &fall);
        descent += &unresolved * &fall;
        unresolved *= &rise;
        if unresolved.max() < 1e-18 {
            break;
        }
    }

    // The probabilities of each level are those of the one below, times `ratio`.
    let ratio = (-within - descent * arrival_rate).try_inverse()? * arrival_rate;
    let all_levels = (&identity - &ratio).try_inverse()?;
    let mut balance = at_level_zero + &ratio * down;
    balance.set_column(0, &all_levels.column_sum());
    let in_phase = balance.try_inverse()?.row(0) * &all_levels;
    let jobs = (ratio * all_levels).column_sum() + DVector::from_fn(phases, |phase, _| phase as f64);
    Some(in_phase.tr_dot(&jobs) / arrival_rate)
}
