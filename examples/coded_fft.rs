//! A spectrogram by a coded FFT, on servers that fail. Workers run an ordinary FFT, each on a sum of parts of the signal.
//!
//! `cargo run --release --example coded_fft -- [DATA.csv]`

mod common;

use std::f64::consts::TAU;

use common::{Flags, Result, Run};
use kofn::CodedWorkers;
use ndarray::Array2;
use rustfft::{FftPlanner, num_complex::Complex64};

const WORKERS: usize = 12;
const CODE: &str = "mds:k=8";
/// Every code's number of pieces divides it.
const WINDOW: usize = 3072;
const WINDOWS: usize = 500;

fn main() -> std::process::ExitCode {
    common::main(|flags, data| {
        let signal = Vec::from_iter(data.scaled().train.x.t().iter().copied());
        let start = |window: usize| window * signal.len().saturating_sub(WINDOW) / WINDOWS;
        let padded = |window| signal[start(window)..].iter().copied().chain(std::iter::repeat(0.0));
        let windows = Vec::from_iter((0..WINDOWS).map(|window| padded(window).take(WINDOW).collect()));
        let runs = common::codes(WORKERS, CODE).map(|code| spectrogram(flags, &windows, code));
        let runs: Vec<Run> = runs.into_iter().collect::<Result<_>>()?;
        flags.save(common::report("A spectrogram, on servers that fail", "share done", &runs), "")
    })
}

fn spectrogram(flags: &Flags, windows: &[Vec<f64>], code: String) -> Result<Run> {
    let mut workers = CodedWorkers::new(&flags.failing_workers(WORKERS, 0)?.set("code", &code)?)?;
    let (mut planner, mut time, mut run) = (FftPlanner::new(), 0.0, Run { code, ..Run::default() });
    for (done, window) in (1..).zip(windows) {
        let (spectrum, latency) = transform(&mut workers, &mut planner, window)?;
        time += latency;
        run.curve.push((time, f64::from(done) / windows.len() as f64));
        run.answer.extend(spectrum.iter().flat_map(|z| [z.re, z.im]));
    }
    Ok(run)
}

/// The discrete Fourier transform of a `signal`, and the time that the workers took.
///
/// Piece j of m holds the samples j, j + m, j + 2m and so on. Cooley and Tukey's step joins their transforms.
fn transform(
    workers: &mut CodedWorkers,
    planner: &mut FftPlanner<f64>,
    signal: &[f64],
) -> Result<(Vec<Complex64>, f64)> {
    let (pieces, length) = (workers.pieces(), signal.len() / workers.pieces());
    let (of_piece, across_pieces) = (planner.plan_fft_forward(length), planner.plan_fft_forward(pieces));
    let mut shares = workers.encode(|weights| {
        let sum = |samples: &[f64]| weights.iter().map(|&(piece, weight)| weight * samples[piece]).sum::<f64>();
        Vec::from_iter(signal.chunks(pieces).map(sum).map(Complex64::from))
    });
    let round = workers.each(|task| {
        of_piece.process(&mut shares[task]);
        Array2::from(Vec::from_iter(shares[task].iter().map(|z| [z.re, z.im])))
    })?;

    let mut spectrum = vec![Complex64::ZERO; signal.len()];
    for frequency in 0..length {
        let twiddled = |piece: usize| {
            let found = round.matrix().row(piece * length + frequency);
            Complex64::new(found[0], found[1]) * Complex64::cis(-TAU * (piece * frequency) as f64 / signal.len() as f64)
        };
        let mut values = Vec::from_iter((0..pieces).map(twiddled));
        across_pieces.process(&mut values);
        spectrum[frequency..].iter_mut().step_by(length).zip(values).for_each(|(place, value)| *place = value);
    }
    Ok((spectrum, round.time()))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn every_set_of_stragglers_gives_the_transform_of_the_definition() {
        let (signal, _) = common::normal(1, 48, &mut common::rng(1)).into_raw_vec_and_offset();
        let term = |frequency: usize, t: usize| signal[t] * Complex64::cis(-TAU * (frequency * t) as f64 / 48.0);
        let truth = Vec::from_iter((0..48).map(|frequency| (0..48).map(|t| term(frequency, t)).sum::<Complex64>()));
        let mut planner = FftPlanner::new();
        let mut check = |workers: &mut CodedWorkers| {
            let (found, time) = transform(workers, &mut planner, &signal).unwrap();
            assert!(found.iter().zip(&truth).all(|(found, truth)| (found - truth).norm() < 1e-8), "{workers:?}");
            time
        };
        for late in (0..WORKERS).combinations(4) {
            assert!(check(&mut common::with_stragglers(WORKERS, CODE, &late)) < 1.0, "it waited for {late:?}");
        }
        for code in common::codes(WORKERS, CODE) {
            let failing = Flags::with_seed(1).failing_workers(WORKERS, 0).unwrap().set("code", code).unwrap();
            let mut workers = CodedWorkers::new(&failing).unwrap();
            (0..100).for_each(|_| _ = check(&mut workers));
        }
    }
}
