//! From timed trials to a machine model, as a scenario reads it.

use nalgebra::{DMatrix, DVector};
use serde_json::{Value, json};
use statrs::statistics::Statistics;

use super::{Timings, cores, trial::Trial};
use crate::input::scenario::FORMAT_VERSION;
use crate::model::{Effort, Rates, Work};
use crate::numerics::{linalg, round_to};
use crate::output::report::describe::label;

/// The most equally likely values that a list of times is reduced to.
const BINS: usize = 64;
const DIGITS: usize = 4;

pub fn cpu() -> String {
    let processors = sysinfo::RefreshKind::nothing().with_cpu(sysinfo::CpuRefreshKind::nothing());
    let system = sysinfo::System::new_with_specifics(processors);
    let brand = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
    brand.unwrap_or(std::env::consts::ARCH).into()
}

impl Timings {
    /// The machine model in JSON.
    pub fn model(&self) -> Value {
        let Self { workers, trials, delays, solves, .. } = self;
        let rates = |of: &dyn Fn(&Trial) -> (Effort, f64)| {
            fit(&Vec::from_iter(trials.iter().map(|trial| (of(trial).0, of(trial).1, trial.size.weight))))
        };
        let decode = rates(&|it| (it.problem.coder.scheme.decode_effort(it.size.shape), it.decodes.iter().mean()));
        // The results are handed to a decoding thread, which takes half of a worker's round trip.
        let decode = Rates { fixed: decode.fixed + delays.dispatches.iter().mean() / 2.0, ..decode };
        let encode = rates(&|trial| (trial.work.encode, trial.encodes.iter().mean()));
        let product = rates(&|trial| (trial.work.product, trial.products.iter().mean()));
        let modelled = |work: &Work| encode.seconds(work.encode) + product.seconds(work.product);
        json!({
            "version": FORMAT_VERSION,
            "kofn": env!("CARGO_PKG_VERSION"),
            "backend": linalg::BACKEND,
            "library": linalg::library(),
            "cpu": cpu(),
            "cores": cores(),
            "workers": workers,
            "encode": to_json(encode),
            "product": to_json(product),
            "solve": to_json(fit(&solves.map(|(effort, seconds)| (effort, seconds, 1.0)))),
            "decode": to_json(decode),
            "dispatch": binned(delays.dispatches.clone()),
            "wake_up": binned(delays.wake_ups.clone()),
            "cancellation": binned(delays.cancellations.clone()),
            "sizes": trials.iter().map(|trial| size(trial, modelled(&trial.work))).collect::<Value>(),
        })
    }
}

fn size(trial: &Trial, modelled: f64) -> Value {
    let times: Vec<f64> = trial.encodes.iter().zip(&trial.products).map(|(encode, product)| encode + product).collect();
    let seconds = times.iter().mean();
    json!({
        "code": label(&trial.size.code.json),
        "r": trial.size.r,
        "shape": trial.size.shape.to_string(),
        "tasks": times.len(),
        "flops": trial.work.product.flops,
        "bytes": trial.work.product.bytes,
        "seconds": round_to(seconds, DIGITS),
        "modelled": round_to(modelled, DIGITS),
        "noise": binned(times.iter().map(|time| time / seconds).collect()),
        "dispatch": binned(trial.dispatches.clone()),
    })
}

fn to_json(Rates { fixed, per_flop, per_byte }: Rates) -> Value {
    let [fixed, per_flop, per_byte] = [fixed, per_flop, per_byte].map(|rate| round_to(rate, DIGITS));
    json!({"fixed": fixed, "per_flop": per_flop, "per_byte": per_byte})
}

/// Divides the sorted times into equal shares, and gives the mean of each. Their overall mean does not change.
fn binned(mut times: Vec<f64>) -> Vec<f64> {
    times.sort_by(f64::total_cmp);
    // With each time repeated once for each bin, the shares are whole.
    let (count, bins) = (times.len(), BINS.min(times.len().next_power_of_two()));
    let bin = |bin: usize| (bin * count..(bin + 1) * count).map(|i| times[i / bins]).sum::<f64>() / count as f64;
    (0..bins).map(bin).map(|time| round_to(time, DIGITS)).collect()
}

/// Finds the rates, none of them negative, that have the least weighted sum of squared relative errors in the seconds.
fn fit(points: &[(Effort, f64, f64)]) -> Rates {
    let points: Vec<_> = points.iter().filter(|(effort, seconds, _)| effort.bytes > 0.0 && *seconds > 0.0).collect();
    if points.is_empty() {
        return Rates::default();
    }
    let design = DMatrix::from_fn(points.len(), 3, |row, column| {
        let (effort, seconds, weight) = points[row];
        [1.0, effort.flops, effort.bytes][column] / seconds * weight.sqrt()
    });
    let wanted = DVector::from_fn(points.len(), |row, _| points[row].2.sqrt());

    // The best fit leaves some rates at 0 and is unconstrained in the others, so each choice is tried.
    let with = |free: u32| {
        let scale = DVector::from_fn(3, |column, _| f64::from(free >> column & 1) / design.column(column).norm());
        let scaled = &design * DMatrix::from_diagonal(&scale);
        let rates = scaled.svd(true, true).solve(&wanted, 1e-9).ok()?.component_mul(&scale);
        rates.iter().all(|&rate| rate >= 0.0).then(|| ((&design * &rates - &wanted).norm(), rates))
    };
    let best = (1..8).filter_map(with).min_by(|a, b| a.0.total_cmp(&b.0));
    let [fixed, per_flop, per_byte] = best.map_or([0.0; 3], |(_, rates)| [0, 1, 2].map(|index| rates[index].abs()));
    Rates { fixed, per_flop, per_byte }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_times_give_back_their_rates() {
        let efforts = [(1e5, 1e4), (1e7, 1e6), (1e9, 1e7), (1e7, 1e8)].map(|(flops, bytes)| Effort { flops, bytes });
        for [fixed, per_flop, per_byte] in [[2e-5, 3e-11, 1e-10], [0.0, 3e-11, 0.0], [1e-3, 0.0, 1e-10]] {
            let truth = Rates { fixed, per_flop, per_byte };
            let found = fit(&efforts.map(|effort| (effort, truth.seconds(effort), 1.0)));
            let far = Effort { flops: 1e13, bytes: 1e10 };
            assert!((found.seconds(far) / truth.seconds(far) - 1.0).abs() < 1e-6, "{found:?}");
        }
    }

    #[test]
    fn no_rate_is_negative() {
        // A line through these has a negative intercept.
        let found =
            fit(&[(1.0, 1.0), (2.0, 4.0)].map(|(size, seconds)| (Effort { flops: size, bytes: size }, seconds, 1.0)));
        assert!(found.fixed < 1e-12 && (found.per_flop + found.per_byte - 1.2).abs() < 1e-9, "{found:?}");
    }

    #[test]
    fn bins_keep_the_mean() {
        assert_eq!(binned(vec![9.0, 0.0, 3.0]), [0.0, 2.0, 5.0, 9.0]);
        let bins = binned((0..1000).map(f64::from).collect());
        assert!(bins.len() == BINS && (bins.iter().mean() - 499.5).abs() < 0.05);
    }
}
