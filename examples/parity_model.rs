//! A parity model: a network that is given the sum of k queries, and stands in for the slowest of their answers.
//!
//! `cargo run --release --example parity_model -- [DATA.csv]`

mod common;

use anstream::println;
use common::network::{Network, softmax};
use common::{Data, Flags, Result, Samples};
use kofn::{Plot, Scenario};
use ndarray::Array2;

const SERVERS: usize = 12;
/// Of the twelve, with no redundancy.
const LOAD: f64 = 0.55;
const STEPS: usize = 10_000;

type Model = Network<Array2<f64>>;

fn main() -> std::process::ExitCode {
    common::main(|flags, data| {
        let data = data.scaled();
        let mut classifier = train_classifier(&data)?;
        let direct = data.test.accuracy(&classifier.scores(&data.test.x)?);
        println!("The classifier's test accuracy is {direct:.4}. That of reconstructions:\n");
        println!("k  by a parity network  by the classifier itself");
        let mut accuracies = Vec::new();
        for k in 2..=4 {
            let [trained, naive] = reconstructions(&data, &mut classifier, k, STEPS)?;
            println!("{k}{trained:>21.4}{naive:>26.4}");
            accuracies.push((k, trained));
        }
        flags.save(serve(flags, direct, &accuracies)?.log(true, false), "")
    })
}

fn train_classifier(data: &Data) -> Result<Model> {
    let (mut network, rng) = (Network::random(&[data.train.x.nrows(), 60, data.train.classes]), &mut common::rng(2));
    for batch in (0..3000).map(|_| data.train.batch(16, rng)) {
        network.learn(&batch.x, 0.2, |scores| batch.targets() - softmax(scores))?;
    }
    Ok(network)
}

/// The sums of this many groups of `count` random queries, and the sums of the classifier's answers to them.
fn groups(
    from: &Samples,
    classifier: &mut Model,
    count: usize,
    size: usize,
    rng: &mut common::Rng,
) -> Result<[Array2<f64>; 2]> {
    let (mut queries, mut answers) = (Array2::zeros((from.x.nrows(), size)), Array2::zeros((from.classes, size)));
    for batch in (0..count).map(|_| from.batch(size, rng)) {
        answers += &softmax(classifier.scores(&batch.x)?);
        queries += &batch.x;
    }
    Ok([queries, answers])
}

/// The accuracy of answers that come from a parity: by a network that is trained for it, and by the classifier.
fn reconstructions(data: &Data, classifier: &mut Model, k: usize, steps: usize) -> Result<[f64; 2]> {
    let (mut parity, rng) =
        (Network::random(&[data.train.x.nrows(), 128, 128, data.train.classes]), &mut common::rng(3));
    for step in 0..steps {
        let [sums, answers] = groups(&data.train, classifier, k, 32, rng)?;
        parity.learn(&sums, 0.2 / k as f64 * (1.0 - step as f64 / steps as f64), |outputs| &answers - outputs)?;
    }

    // Each test query is the missing one of this many groups.
    const TRIES: usize = 20;
    let mut accuracies = [0.0; 2];
    for _ in 0..TRIES {
        let [others, answers] = groups(&data.test, classifier, k - 1, data.test.labels.len(), rng)?;
        let sums = others + &data.test.x;
        for (accuracy, outputs) in
            accuracies.iter_mut().zip([parity.scores(&sums)?, softmax(classifier.scores(&sums)?)])
        {
            *accuracy += data.test.accuracy(&(outputs - &answers)) / TRIES as f64;
        }
    }
    Ok(accuracies)
}

/// Simulates four uses of the servers that each k adds to twelve.
fn serve(flags: &Flags, direct: f64, accuracies: &[(usize, f64)]) -> Result<Plot> {
    let plain = |n, r| -> Result<Scenario> {
        Ok(flags.workers(n, 0)?.set("r", r)?.set("k", 1)?.set("policy", "gang:release=task")?)
    };
    let mean =
        kofn::estimate(&plain(1, 1)?.set("arrival_rate", 0)?)?.points()[0].result().map_err(Clone::clone)?.c_hat();
    let rate = LOAD * SERVERS as f64 / mean.ok_or("--service has an infinite mean; lighten its tail")?;

    println!("\nServing at λ = {rate:.3}:\n\nservers  their use          p99 latency  accuracy");
    let mut curves = ["uncoded", "two copies", "two, cancelling", "parity"].map(|name| (name, Vec::new()));
    for &(k, reconstructed) in accuracies {
        let servers = SERVERS + SERVERS / k;
        let serving = format!("parity:k={k},accuracy.direct={direct},accuracy.reconstructed={reconstructed}");
        let uses = [
            plain(servers, 1)?,
            plain(servers, 2)?.set("cancel", "none")?,
            plain(servers, 2)?,
            flags.workers(SERVERS, 0)?.set("serving", serving)?,
        ];
        for (scenario, (name, curve)) in uses.into_iter().zip(&mut curves) {
            let report = kofn::run(
                &scenario.set("arrival_rate", rate)?.set("run.metric", "latency.p99")?.set("run.precision", 0.03)?,
            )?;
            let tail = report.metric("latency.p99").map_or(f64::INFINITY, |tail| tail.value);
            let accuracy = report.metric("serving.accuracy").map_or(direct, |accuracy| accuracy.value);
            let remark =
                if report.status() == kofn::Status::Ok { String::new() } else { format!("  {}", report.status()) };
            println!("{servers:>7}  {name:<16}{tail:>14.2}{accuracy:>10.4}{remark}");
            curve.push((tail, accuracy));
        }
    }
    Ok(Plot::from_curves("Serving on 18, 16 and 15 servers, or k = 2, 3 and 4", ["p99 latency", "accuracy"], curves))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parity_network_reconstructs_better_than_the_classifier() {
        let data = Data::made_up(600, 16, 4).scaled();
        let [trained, naive] = reconstructions(&data, &mut train_classifier(&data).unwrap(), 3, 1000).unwrap();
        assert!(trained > naive && naive > 0.25, "{trained} {naive}");
    }

    #[test]
    #[ignore = "needs KOFN_DATA"]
    fn so_it_does_on_digits_nine_in_ten_of_which_the_classifier_reads() {
        let data = Data::digits().scaled();
        let mut classifier = train_classifier(&data).unwrap();
        assert!(data.test.accuracy(&classifier.scores(&data.test.x).unwrap()) >= 0.9);
        let [trained, naive] = reconstructions(&data, &mut classifier, 2, 3000).unwrap();
        assert!(trained > naive, "{trained} {naive}");
    }
}
