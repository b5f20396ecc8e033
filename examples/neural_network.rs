//! Trains a neural network whose weights are PolyDot-coded: in the forward pass, the backward pass and the update.
//!
//! `cargo run --release --example neural_network -- [DATA.csv]`

mod common;

use common::network::{Layer, Network, softmax};
use common::{Data, Flags, Result, Run};
use kofn::{CodedMatrix, Round};
use ndarray::Array2;

const WORKERS: usize = 10;
const CODE: &str = "polydot:m=2,p=2,d=1";
const HIDDEN: usize = 60;
const STEPS: usize = 3000;

fn main() -> std::process::ExitCode {
    common::main(|flags, data| {
        let runs = compare(flags, &data.scaled(), STEPS)?;
        flags.save(
            common::report("A neural network, with 10 workers a layer", "test accuracy", &runs).log(true, false),
            "",
        )
    })
}

/// A layer on workers of its own.
struct Coded {
    weights: CodedMatrix,
    /// Its share of the network's weights, and so of a pass's time.
    share: f64,
    time: f64,
    inputs: usize,
}

impl Coded {
    fn wait_for(&mut self, round: Round) -> Array2<f64> {
        self.time += self.share * round.time();
        round.into_matrix()
    }

    /// To see how it is doing, which is not timed.
    fn decoded(&mut self) -> Result<Array2<f64>> {
        Ok(self.weights.multiply(Array2::eye(self.inputs).view())?.into_matrix())
    }
}

impl Layer for Coded {
    fn forward(&mut self, x: &Array2<f64>) -> Result<Array2<f64>> {
        Ok(self.weights.multiply(x.view()).map(|round| self.wait_for(round))?)
    }

    fn backward(&mut self, delta: &Array2<f64>) -> Result<Array2<f64>> {
        Ok(self.weights.multiply_transposed(delta.view()).map(|round| self.wait_for(round))?)
    }

    fn update(&mut self, rate: f64, delta: &Array2<f64>, x: &Array2<f64>) -> Result<()> {
        Ok(self.weights.add_product(rate, delta.view(), x.t())?)
    }
}

fn untrained(data: &Data) -> Network<Array2<f64>> {
    Network::random(&[data.train.x.nrows(), HIDDEN, data.train.classes])
}

fn step(network: &mut Network<impl Layer>, data: &Data, rng: &mut common::Rng) -> Result<()> {
    let batch = data.train.batch(16, rng);
    network.learn(&batch.x, 0.2, |scores| batch.targets() - softmax(scores))
}

fn compare(flags: &Flags, data: &Data, steps: usize) -> Result<Vec<Run>> {
    common::codes(WORKERS, CODE).into_iter().map(|code| train(flags, data, code, steps)).collect()
}

fn train(flags: &Flags, data: &Data, code: String, steps: usize) -> Result<Run> {
    let Network(first) = untrained(data);
    let total: usize = first.iter().map(Array2::len).sum();
    let encode = |(layer, pool): (&Array2<f64>, u64)| {
        let weights = common::encode(&flags.workers(WORKERS, pool)?.set("code", &code)?, layer.view())?;
        Ok(Coded { weights, share: layer.len() as f64 / total as f64, time: 0.0, inputs: layer.ncols() })
    };
    let mut network = Network(first.iter().zip(0..).map(encode).collect::<Result<_>>()?);

    let (rng, mut curve, mut answer) = (&mut common::rng(2), Vec::new(), Vec::new());
    for count in 1..=steps {
        step(&mut network, data, rng)?;
        if count.is_power_of_two() || count % 200 == 0 || count == steps {
            let mut plain = Network(network.0.iter_mut().map(Coded::decoded).collect::<Result<_>>()?);
            let time = network.0.iter().map(|layer| layer.time).sum();
            curve.push((time, data.test.accuracy(&plain.scores(&data.test.x)?)));
            answer = plain.0.iter().flatten().copied().collect();
        }
    }
    Ok(Run { code, curve, answer, gave_up: false })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_learns_the_weights_of_one_machine_whoever_straggles() {
        let data = Data::made_up(150, 7, 3).scaled();
        let (mut network, rng) = (untrained(&data), &mut common::rng(2));
        (0..100).try_for_each(|_| step(&mut network, &data, rng)).unwrap();
        let alone = Run { answer: network.0.iter().flatten().copied().collect(), ..Run::default() };
        for run in (1..=4).flat_map(|seed| compare(&Flags::with_seed(seed), &data, 100).unwrap()) {
            assert!(run.distance(&alone) < 1e-8 && run.last().1 > 0.6, "{}", run.code);
        }
    }

    #[test]
    #[ignore = "needs KOFN_DATA"]
    fn it_reads_nine_digits_in_ten() {
        assert!(train(&Flags::with_seed(1), &Data::digits().scaled(), CODE.into(), STEPS).unwrap().last().1 >= 0.9);
    }
}
