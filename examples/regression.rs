//! Multi-label linear regression by SGD. The weights are PolyDot-coded once, and then updated in that form.
//!
//! `cargo run --release --example regression -- [DATA.csv]`

mod common;

use common::network::with_ones;
use common::{Data, Flags, Result, Run};
use ndarray::Array2;

const WORKERS: usize = 10;
const CODE: &str = "polydot:m=2,p=2,d=1";
const STEPS: usize = 2000;
const BATCH: usize = 16;

fn main() -> std::process::ExitCode {
    common::main(|flags, data| {
        let runs = compare(flags, &data.scaled(), STEPS)?;
        flags.save(common::report("Multi-label regression on 10 workers", "test accuracy", &runs).log(true, false), "")
    })
}

fn compare(flags: &Flags, data: &Data, steps: usize) -> Result<Vec<Run>> {
    common::codes(WORKERS, CODE).into_iter().map(|code| train(flags, data, code, steps)).collect()
}

fn train(flags: &Flags, data: &Data, code: String, steps: usize) -> Result<Run> {
    let (size, test) = (data.train.x.nrows() + 1, with_ones(&data.test.x));
    let workers = flags.workers(WORKERS, 0)?.set("code", &code)?;
    let mut weights = common::encode(&workers, Array2::zeros((data.train.classes, size)).view())?;
    // One over a sample's mean square, which keeps the steps stable.
    let rate = data.train.labels.len() as f64 / with_ones(&data.train.x).pow2().sum();

    let (rng, mut time, mut curve) = (&mut common::rng(2), 0.0, Vec::new());
    for step in 1..=steps {
        let batch = data.train.batch(BATCH, rng);
        let x = with_ones(&batch.x);
        let predicted = weights.multiply(x.view())?;
        let delta = batch.targets() - predicted.matrix();
        weights.add_product(rate / BATCH as f64, delta.view(), x.t())?;
        time += predicted.time();
        if step.is_power_of_two() || step % 100 == 0 || step == steps {
            curve.push((time, data.test.accuracy(weights.multiply(test.view())?.matrix())));
        }
    }
    let answer = weights.multiply(Array2::eye(size).view())?.matrix().iter().copied().collect();
    Ok(Run { code, curve, answer, gave_up: false })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_learns_the_uncoded_weights_whoever_straggles() {
        let data = Data::made_up(150, 7, 3).scaled();
        let uncoded = train(&Flags::with_seed(0), &data, "uncoded".into(), 200).unwrap();
        assert!(uncoded.last().1 > 0.6, "a guess gets a third");
        for run in (1..=5).flat_map(|seed| compare(&Flags::with_seed(seed), &data, 200).unwrap()) {
            assert!(run.distance(&uncoded) < 1e-8 && run.last().0 != uncoded.last().0, "{}", run.code);
        }
    }
}
