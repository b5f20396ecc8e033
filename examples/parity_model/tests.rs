use ndarray::{Array2, array, s};

use crate::common::network::Network;
use crate::common::{Data, normal, rng};
use crate::pipeline::{Groups, Pipeline, block};
use crate::schemes::Answer::{Probabilities, Scores};
use crate::schemes::{Scheme, concatenation};
use crate::trial::{Trial, mean_and_error, train_classifier};
use crate::{STEPS, compare};

/// With k = 3, four features and two classes. A few steps of training wake the networks that start silent.
fn small(scheme: Scheme) -> (Pipeline, Groups) {
    let rng = &mut rng(0);
    let mut pipeline = scheme.pipeline(3, &Network::random(&[4, 5, 2]), rng);
    let groups = Groups { queries: normal(12, 5, rng), answers: normal(6, 5, rng) };
    for _ in 0..3 {
        pipeline.find_slopes(&groups).unwrap();
        pipeline.trained_layers().for_each(|layer| layer.step(0.01));
    }
    (pipeline, groups)
}

#[test]
fn backpropagation_agrees_with_finite_differences() {
    for (scheme, layers) in [(Scheme::Concatenation(Scores), 2), (Scheme::LearnedCode, 4), (Scheme::Joint, 6)] {
        let (mut pipeline, groups) = small(scheme);
        pipeline.find_slopes(&groups).unwrap();
        let slopes: Vec<_> = pipeline.trained_layers().map(|layer| layer.slope.clone()).collect();
        assert_eq!(slopes.len(), layers);
        for (layer, slope) in slopes.iter().enumerate() {
            // A random direction tries all the weights of a layer at once.
            let nudge = 1e-7 * normal(slope.nrows(), slope.ncols(), &mut rng(4));
            let [ahead, behind, _] = [1.0, -2.0, 1.0].map(|by| {
                pipeline.trained_layers().nth(layer).unwrap().values.scaled_add(by, &nudge);
                (pipeline.reconstruct(&groups).unwrap() - &groups.answers).pow2().sum() / 2.0
            });
            let ratio = (behind - ahead) / 2.0 / (slope * &nudge).sum();
            assert!((ratio - 1.0).abs() < 1e-4, "{}, layer {layer}: {ratio}", scheme.name());
        }
    }
}

#[test]
fn no_decoder_sees_the_missing_answer() {
    for scheme in Scheme::ALL {
        let (mut pipeline, mut groups) = small(scheme);
        for missing in 0..3 {
            let before = pipeline.reconstruct(&groups).unwrap();
            groups.answers.slice_mut(s![block(missing, 2), ..]).mapv_inplace(|answer| answer + 1.0);
            let change = pipeline.reconstruct(&groups).unwrap() - before;
            assert!(change.indexed_iter().all(|((row, _), &it)| (it == 0.0) == (row / 2 == missing)), "{change}");
        }
    }
}

#[test]
fn the_sum_is_exact_for_a_linear_classifier() {
    let (weights, queries) = (array![[1.0, 2.0, 0.0], [-3.0, 1.0, 0.0]], array![[1.0, 0.0, 2.0], [4.0, 5.0, -1.0]]);
    let mut classifier = Network(vec![weights]);
    let groups = Groups::of(&array![[2], [0], [1]], &queries, &classifier.scores(&queries).unwrap());
    let found = Scheme::Untrained(Scores).pipeline(3, &classifier, &mut rng(0)).reconstruct(&groups).unwrap();
    assert_eq!(found.column(0), array![0.0, -7.0, 9.0, 1.0, 10.0, 5.0]);
}

#[test]
fn concatenation_shrinks_and_tiles() {
    // The features of the k queries are 0, 1, 2 and so on.
    let check = |k: usize, expected: &[f64]| {
        let queries = Array2::from_shape_fn((k * expected.len(), 1), |(row, _)| row as f64);
        let found = concatenation(k, expected.len()).forward(&queries).unwrap();
        assert_eq!(found.column(0).to_vec(), expected);
    };
    // Images of 2 × 2 shrink to a row, and four images of 4 × 4 to a corner each.
    check(2, &[2.0, 4.0, 10.0, 12.0]);
    let corners = [
        [10.0, 18.0, 74.0, 82.0],
        [42.0, 50.0, 106.0, 114.0],
        [138.0, 146.0, 202.0, 210.0],
        [170.0, 178.0, 234.0, 242.0],
    ];
    check(4, corners.as_flattened());
    // Where the tiles do not fit, neighbours share pixels.
    check(3, &[6.0, 9.0, 24.0, 27.0]);
    // These make no square, or have fewer features than k.
    check(2, &[1.0, 5.0, 9.0, 13.0, 17.0, 21.0]);
    check(4, &[6.0, 22.0]);
    check(4, &[6.0]);
}

#[test]
fn training_beats_the_untrained_classifier_which_beats_chance() {
    let data = Data::made_up(600, 16, 4).scaled();
    let classifier = train_classifier(&data).unwrap();
    for scheme in Scheme::ALL {
        let [before, after] = [0, 300].map(|steps| Trial::run(scheme, 3, &data, &classifier, steps).unwrap().hits);
        let (gain, error) = mean_and_error(&(&after - before));
        let is_trained = !matches!(scheme, Scheme::Untrained(_));
        assert!(if is_trained { gain > 2.0 * error } else { gain == 0.0 }, "{}: {gain} ± {error}", scheme.name());
        let (accuracy, error) = mean_and_error(&after);
        assert!(accuracy > 0.25 + 3.0 * error, "{}: {accuracy} ± {error}", scheme.name());
    }
}

#[test]
fn the_smallest_tables_give_the_same_numbers_on_any_threads() {
    for features in [1, 3] {
        let data = Data::made_up(30, features, 2).scaled();
        let classifier = train_classifier(&data).unwrap();
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let trials = pool.install(|| compare(4, &data, &classifier, 5).unwrap());
            Vec::from_iter(trials.iter().map(|trial| mean_and_error(&trial.hits)))
        });
        // A NaN would equal nothing.
        assert_eq!(one, three);
    }
}

#[test]
#[ignore = "needs KOFN_DATA"]
fn on_digits_the_schemes_rank_as_the_docs_say() {
    let data = Data::digits().scaled();
    let mut classifier = train_classifier(&data).unwrap();
    let direct = data.test.accuracy(&classifier.scores(&data.test.x).unwrap());
    assert!(direct >= 0.9, "{direct}");
    let trials = compare(4, &data, &classifier, STEPS).unwrap();
    let hits = |scheme| &trials.iter().find(|trial| trial.scheme == scheme).unwrap().hits;
    for (better, worse) in [
        (Scheme::Joint, Scheme::Sum(Scores)),
        (Scheme::LearnedCode, Scheme::Sum(Scores)),
        (Scheme::Sum(Scores), Scheme::Untrained(Scores)),
        (Scheme::Sum(Scores), Scheme::Concatenation(Scores)),
        (Scheme::Sum(Scores), Scheme::Sum(Probabilities)),
        (Scheme::Concatenation(Probabilities), Scheme::Sum(Probabilities)),
        (Scheme::Sum(Probabilities), Scheme::Untrained(Probabilities)),
    ] {
        let (gain, error) = mean_and_error(&(hits(better) - hits(worse)));
        assert!(gain > 2.0 * error, "{} over {}: {gain} ± {error}", better.name(), worse.name());
    }
    let (joint, error) = mean_and_error(hits(Scheme::Joint));
    assert!((joint - direct).abs() < 3.0 * error, "{joint} ± {error}");
}
