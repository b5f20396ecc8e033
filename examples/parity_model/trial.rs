//! Trains and tests a scheme. Every scheme gets the same groups, for both.

use ndarray::{Array1, Array2, s};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::common::network::{Network, softmax};
use crate::common::{self, Data, Result, Samples};
use crate::part::Part;
use crate::pipeline::{Groups, Pipeline, block};
use crate::schemes::{Answer, Classifier, Scheme};

/// Decides the first weights of the schemes, and the groups that they learn from.
const TRAINING_SEED: u64 = 1;
/// The groups in a step of training.
const BATCH: usize = 64;
/// The first rate of learning. It falls to 0 in a straight line.
const RATE: f64 = 0.01;
/// Each test query is missing from each place of this many groups.
const ROUNDS: usize = 10;

/// What came of one scheme at one k.
pub struct Trial {
    pub scheme: Scheme,
    pub k: usize,
    /// For each test query, the share of its reconstructions that name its label.
    pub hits: Array1<f64>,
    /// The multiplications of the encoder and the decoder, as multiples of the classifier's.
    pub work: [f64; 2],
}

impl Trial {
    pub fn run(scheme: Scheme, k: usize, data: &Data, classifier: &Classifier, steps: usize) -> Result<Self> {
        let mut pipeline = scheme.pipeline(k, classifier, &mut common::rng(100 + TRAINING_SEED));
        let mut classifier = Part::fixed(Network(classifier.0.clone()));
        let mut answers = |samples: &Samples| -> Result<_> {
            let scores = classifier.forward(&samples.x)?;
            Ok(if scheme.answer() == Answer::Scores { scores } else { softmax(scores) })
        };
        if pipeline.trained_layers().next().is_some() {
            train(&mut pipeline, &data.train, &answers(&data.train)?, steps)?;
        }
        let hits = test(&mut pipeline, &data.test, &answers(&data.test)?)?;
        let work = [pipeline.encoder, pipeline.decoder]
            .map(|part| part.multiplications() as f64 / classifier.multiplications() as f64);
        Ok(Self { scheme, k, hits, work })
    }

    pub fn accuracy(&self) -> f64 {
        mean_and_error(&self.hits).0
    }
}

/// The standard error counts each test query once, since its many reconstructions tend to be right or wrong together.
pub fn mean_and_error(by_query: &Array1<f64>) -> (f64, f64) {
    let count = by_query.len() as f64;
    (by_query.sum() / count, by_query.std(1.0) / count.sqrt())
}

pub fn train_classifier(data: &Data) -> Result<Classifier> {
    let (mut network, rng) = (Network::random(&[data.train.x.nrows(), 60, data.train.classes]), &mut common::rng(2));
    for batch in (0..3000).map(|_| data.train.batch(16, rng)) {
        network.learn(&batch.x, 0.2, |scores| batch.targets() - softmax(scores))?;
    }
    Ok(network)
}

/// The targets are the classifier's `answers`, so no scheme sees a label.
fn train(pipeline: &mut Pipeline, samples: &Samples, answers: &Array2<f64>, steps: usize) -> Result<()> {
    let rng = &mut common::rng(200 + TRAINING_SEED);
    for step in 0..steps {
        let members = Array2::from_shape_simple_fn((pipeline.k, BATCH), || rng.random_range(0..samples.labels.len()));
        pipeline.find_slopes(&Groups::of(&members, &samples.x, answers))?;
        pipeline.trained_layers().for_each(|layer| layer.step(RATE * (1.0 - step as f64 / steps as f64)));
    }
    Ok(())
}

fn test(pipeline: &mut Pipeline, samples: &Samples, answers: &Array2<f64>) -> Result<Array1<f64>> {
    let (k, count, rng) = (pipeline.k, samples.labels.len(), &mut common::rng(3));
    let (mut order, mut hits) = (Vec::from_iter(0..count), Array1::zeros(count));
    for _ in 0..ROUNDS {
        // Groups are neighbours in a ring, so each query takes each place once, and never meets itself.
        order.shuffle(rng);
        let members = Array2::from_shape_fn((k, count), |(place, group)| order[(group + place) % count]);
        let reconstructed = pipeline.reconstruct(&Groups::of(&members, &samples.x, answers))?;
        for ((place, group), &query) in members.indexed_iter() {
            let answer = reconstructed.slice(s![block(place, samples.classes), group]);
            let best = (0..samples.classes).max_by(|&a, &b| answer[a].total_cmp(&answer[b]));
            hits[query] += f64::from(best == Some(samples.labels[query]));
        }
    }
    Ok(hits / (ROUNDS * k) as f64)
}
