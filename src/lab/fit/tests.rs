//! Samples of every form, drawn by rand_distr from known laws.

use rand::RngExt;
use rand_distr::{Exp, Gamma, LogNormal, Weibull};
use statrs::distribution::{self as reference, Continuous, ContinuousCDF};

use super::*;
use crate::Rng;
use crate::model::Samples;

fn draws(count: usize, seed: u64, mut draw: impl FnMut(&mut Rng) -> f64) -> Vec<f64> {
    let mut rng = Rng::new(seed);
    (0..count).map(|_| draw(&mut rng)).collect()
}

fn lognormal(mu: f64, sigma: f64) -> impl Fn(&mut Rng) -> f64 {
    move |rng| rng.sample(LogNormal::new(mu, sigma).unwrap())
}

fn exponential(mean: f64) -> impl Fn(&mut Rng) -> f64 {
    move |rng| rng.sample(Exp::new(mean.recip()).unwrap())
}

fn two_modes(rng: &mut Rng) -> f64 {
    if rng.uniform() < 0.1 { lognormal(2.5, 0.4)(rng) } else { lognormal(0.0, 0.25)(rng) }
}

/// Each task is stopped at its `limit`, if it has not finished.
fn stopped(times: &[f64], limits: impl IntoIterator<Item = f64>) -> Samples {
    let (times, censored) = times.iter().zip(limits).map(|(&time, limit)| (time.min(limit), time > limit)).unzip();
    Samples { censored, ..Samples::new(times) }
}

fn binned(times: &[f64], edges: &[f64]) -> Samples {
    let mut samples = Samples::default();
    for bin in edges.windows(2) {
        samples.lower_edges.push(bin[0]);
        samples.times.push(bin[1]);
        samples.weights.push(times.iter().filter(|&&time| bin[0] < time && time <= bin[1]).count() as f64);
    }
    assert_eq!(samples.count(), times.len() as f64);
    samples
}

fn fit(samples: &Samples) -> Fit {
    fit_on_request(&Request::Best, samples)
}

fn fit_as(family: &str, samples: &Samples) -> Fit {
    fit_on_request(&Request::Family(family.into()), samples)
}

fn fit_on_request(request: &Request, samples: &Samples) -> Fit {
    fit_observations(&Observations::new(samples), samples.dependence(), json!({"kind": "empirical"}), request).unwrap()
}

fn codes(fit: &Fit) -> Vec<&str> {
    fit.warnings.iter().map(|warning| warning.code()).collect()
}

/// Each parameter comes with its path in the model, its truth, and its standard error.
#[track_caller]
fn assert_recovers(fit: &Fit, family: &str, parameters: &[(&str, f64, f64)]) {
    assert_eq!(fit.winner.as_deref(), Some(family), "{:#?}", fit.fits);
    for (path, truth, error) in parameters {
        let found = fit.model.pointer(path).and_then(Value::as_f64).unwrap();
        assert!((found - truth).abs() <= 4.0 * error, "{path} in {}", fit.model);
    }
}

/// The density and the survival function of a scenario's distribution at `time`, by statrs.
fn density_and_survival(distribution: &Value, time: f64) -> (f64, f64) {
    fn at(law: impl Continuous<f64, f64> + ContinuousCDF<f64, f64>, time: f64) -> (f64, f64) {
        (law.ln_pdf(time).exp(), law.sf(time))
    }
    let number = |name: &str| distribution[name].as_f64().unwrap_or_default();
    let time = time - number("shift");
    match distribution["kind"].as_str().unwrap() {
        "exponential" => at(reference::Exp::new(number("rate")).unwrap(), time),
        "uniform" => at(reference::Uniform::new(number("min"), number("max")).unwrap(), time),
        "pareto" => at(reference::Pareto::new(number("scale"), number("shape")).unwrap(), time),
        "weibull" => at(reference::Weibull::new(number("shape"), number("scale")).unwrap(), time),
        "gamma" => at(reference::Gamma::new(number("shape"), number("scale").recip()).unwrap(), time),
        "lognormal" => at(reference::LogNormal::new(number("mu"), number("sigma")).unwrap(), time),
        _ => distribution["components"].as_array().unwrap().iter().fold((0.0, 0.0), |sum, component| {
            let weight = component["weight"].as_f64().unwrap();
            let (density, survival) = density_and_survival(&component["distribution"], time);
            (sum.0 + weight * density, sum.1 + weight * survival)
        }),
    }
}

fn log_likelihood(distribution: &Value, samples: &Samples) -> f64 {
    let row = |(index, &time): (usize, &f64)| {
        let (density, survival) = density_and_survival(distribution, time);
        let chance = match samples.lower_edges.get(index) {
            _ if samples.censored.get(index) == Some(&true) => survival,
            Some(&low) => density_and_survival(distribution, low).1 - survival,
            None => density,
        };
        samples.weights.get(index).unwrap_or(&1.0) * chance.ln()
    };
    samples.times.iter().enumerate().map(row).sum()
}

#[test]
fn each_member_has_the_likelihood_of_statrs_and_no_neighbour_has_more() {
    let times = draws(500, 1, |rng| 3.0 + rng.sample(Gamma::new(3.0, 1.0).unwrap()));
    let limits = draws(500, 2, exponential(20.0));
    let in_bins = binned(&times, &[3.0, 4.0, 4.5, 5.0, 6.0, 7.0, 8.5, 10.0, 20.0]);
    let two_modes = Samples::new(draws(300, 3, two_modes));
    for (samples, fits) in [(stopped(&times, limits), 6), (in_bins, 6), (Samples::new(times), 6), (two_modes, 10)] {
        let observations = Observations::new(&samples);
        let members = Search::new(&observations).members(|_| false);
        assert!(members.len() >= fits);
        for member in members {
            let distribution = member.law.to_json();
            let found = log_likelihood(&distribution, &samples);
            assert!((found - member.log_likelihood).abs() < 1e-6, "{found} for {member:?}");
            let modes = ["", "/components/0/distribution", "/components/1/distribution"];
            let names = ["rate", "shape", "scale", "mu", "sigma", "min", "max"];
            for (mode, name, factor) in itertools::iproduct!(modes, names, [0.999, 1.001]) {
                let mut moved = distribution.clone();
                if let Some(value) = moved.pointer_mut(&format!("{mode}/{name}")) {
                    *value = (value.as_f64().unwrap() * factor).into();
                    assert!(log_likelihood(&moved, &samples) < found + 1e-6, "{name} of {distribution}");
                }
            }
        }
    }
}

#[test]
fn pooling_hardly_moves_the_fit_or_its_likelihood() {
    let samples = Samples::new(draws(100_000, 1, lognormal(1.0, 0.7)));
    let fit = fit(&samples);
    // The exact fit has the mean and the standard deviation of the logarithms. Here the error is 0.1 of theirs.
    let mu = samples.times.iter().map(|time| time.ln()).sum::<f64>() / 1e5;
    let sigma = (samples.times.iter().map(|time| (time.ln() - mu).powi(2)).sum::<f64>() / 1e5).sqrt();
    assert_recovers(&fit, "lognormal", &[("/mu", mu, 0.0022 / 40.0), ("/sigma", sigma, 0.0016 / 40.0)]);
    // The logarithm of the density changes by about 0.02 across a pool, and each time is uniform within that.
    let error = 2.0 * 0.02 * (1e5_f64 / 12.0).sqrt();
    let aic = 2.0 * (2.0 - log_likelihood(&fit.model, &samples));
    assert!((fit.chosen().unwrap().aic.unwrap() - aic).abs() < 4.0 * error);
}

#[test]
fn two_lognormal_modes_are_recovered() {
    // The modes hardly overlap, so the errors are those of a share, and of 4,500 and 500 normal numbers.
    let parameters = [
        ("/components/1/weight", 0.1, 0.0043),
        ("/components/0/distribution/mu", 0.0, 0.0038),
        ("/components/0/distribution/sigma", 0.25, 0.0027),
        ("/components/1/distribution/mu", 2.5, 0.018),
        ("/components/1/distribution/sigma", 0.4, 0.013),
    ];
    let fit = fit(&Samples::new(draws(5000, 1, two_modes)));
    assert_recovers(&fit, "lognormal+lognormal", &parameters);
    assert!(codes(&fit).is_empty() && fit.model["fitted_to"] == 5000);
}

#[test]
fn stragglers_that_are_ten_times_slower_are_recovered() {
    let slowed = |rng: &mut Rng| (1.0 + exponential(1.0)(rng)) * if rng.uniform() < 0.02 { 10.0 } else { 1.0 };
    // Of m exponential times, the rate has a relative error of 1 / √m, and the least lies 1 / m means above the shift.
    let parameters = [
        ("/components/1/weight", 0.02, 0.0014),
        ("/components/0/distribution/rate", 1.0, 0.0101),
        ("/components/0/distribution/shift", 1.0, 1.02e-4),
        ("/components/1/distribution/rate", 0.1, 0.0071),
        ("/components/1/distribution/shift", 10.0, 0.05),
    ];
    assert_recovers(&fit(&Samples::new(draws(10_000, 1, slowed))), "exponential+exponential", &parameters);
}

#[test]
fn one_family_is_named_and_no_mixture_wins_by_chance() {
    let named = |seed: u64| fit(&Samples::new(draws(400, seed, |rng| 1.0 + exponential(1.0)(rng)))).winner;
    let wrong = (0..40).filter(|&seed| named(seed).as_deref() != Some("exponential")).count();
    // Gamma or Weibull wins if twice its gain in log-likelihood passes 8, which happens less than once in 100 times.
    assert!(wrong as f64 <= 0.4 + 4.0 * 0.4_f64.sqrt(), "{wrong}");
}

#[test]
fn no_mode_collapses_onto_a_few_samples() {
    let mut times = draws(300, 1, lognormal(0.0, 0.5));
    times.extend([1.5, 1.5 + 1e-9, 1.5 + 2e-9]);
    assert_eq!(fit(&Samples::new(times)).winner.as_deref(), Some("lognormal"));
}

#[test]
fn a_law_is_recovered_from_times_that_a_timeout_cuts_at_the_median() {
    let fit = fit(&stopped(&draws(20_000, 1, lognormal(0.0, 1.0)), std::iter::repeat(1.0)));
    // The inverse Fisher information of a normal law, cut at its median, is 1.517, 1.241 and 0.605 between them.
    let error = |variance: f64| (variance / 2e4).sqrt();
    assert_recovers(&fit, "lognormal", &[("/mu", 0.0, error(1.517)), ("/sigma", 1.0, error(1.241))]);
    // The logarithm of the mean is mu + sigma² / 2, and the variance of a time is e − 1 times the square of the mean.
    let worth = 2e4 * 1.718 / (1.517 + 1.241 + 2.0 * 0.605);
    assert!((0.85..1.05).contains(&(fit.model["fitted_to"].as_f64().unwrap() / worth)), "{}", fit.model);
    // The mean up to the timeout is e^½ Φ(−1) + ½.
    assert!((fit.mean - 0.7616).abs() < 4.0 * 0.0021 && (fit.beyond - 0.5).abs() < 4.0 * 0.0036);
    assert_eq!((fit.mean_high, fit.samples_to_halve, codes(&fit)), (None, None, vec!["extrapolation"]));
}

#[test]
fn a_law_is_recovered_from_tasks_that_are_cancelled_at_random() {
    // Each task races a copy, so half are censored. The errors are from the Fisher information of such a race.
    let weibull = |rng: &mut Rng| rng.sample(Weibull::new(3.0, 1.5).unwrap());
    let samples = stopped(&draws(20_000, 1, weibull), draws(20_000, 2, weibull));
    let fit = fit(&samples);
    assert_recovers(&fit, "weibull", &[("/shape", 1.5, 0.0117), ("/scale", 3.0, 0.0204)]);
    assert!(fit.censored.abs_diff(10_000) < 4 * 71);
    let by_kaplan_and_meier = samples.bins().iter().map(|bin| bin.count * bin.low).sum::<f64>() / 2e4;
    assert!((fit.mean - by_kaplan_and_meier).abs() < 1e-9);
}

#[test]
fn a_law_is_recovered_from_bins() {
    let fit = fit(&binned(&draws(20_000, 1, lognormal(0.0, 0.8)), &[0.0, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 100.0]));
    // The errors are from the Fisher information of these bins.
    assert_recovers(&fit, "lognormal", &[("/mu", 0.0, 0.0059), ("/sigma", 0.8, 0.0044)]);
    assert!(fit.model["fitted_to"].as_f64() < Some(20_000.0));
    // The midpoints of such wide bins overstate the mean, and the interval allows for that.
    let truth = 0.32_f64.exp();
    assert!(fit.mean > 1.1 * truth && fit.mean_low < Some(truth) && fit.samples_to_halve.is_none());
}

#[test]
fn a_law_is_recovered_from_rounded_times_in_any_unit() {
    for step in [1.0, 0.001_f64] {
        let fit = fit(&Samples::new(draws(5000, 1, |rng| lognormal(1.5, 0.4)(rng).round() * step)));
        assert_recovers(&fit, "lognormal", &[("/mu", 1.5 + step.ln(), 0.0058), ("/sigma", 0.4, 0.0042)]);
        assert_eq!((fit.rounded_to, codes(&fit)), (Some(step), vec![]));
    }
}

#[test]
fn times_that_were_rounded_to_zero_rule_out_no_family() {
    let fit = fit(&Samples::new(draws(5000, 1, |rng| lognormal(0.5, 1.0)(rng).round())));
    assert_recovers(&fit, "lognormal", &[("/mu", 0.5, 0.0146), ("/sigma", 1.0, 0.0112)]);
    assert!(fit.ranks[0].1 == 0.0 && codes(&fit).is_empty());
}

#[test]
fn it_does_not_matter_whether_times_were_rounded_before_or_after_a_timeout() {
    let exact = draws(20_000, 1, lognormal(1.5, 0.4));
    let before = stopped(&Vec::from_iter(exact.iter().map(|time| time.round())), std::iter::repeat(7.0));
    let mut after = stopped(&exact, std::iter::repeat(7.0));
    after.times.iter_mut().for_each(|time| *time = time.round());
    for samples in [before, after] {
        assert_recovers(&fit(&samples), "lognormal", &[("/mu", 1.5, 0.0029), ("/sigma", 0.4, 0.0024)]);
    }
}

#[test]
fn a_weight_counts_as_that_many_rows() {
    let mut times = draws(3000, 1, |rng| lognormal(1.5, 0.4)(rng).round());
    times.sort_by(f64::total_cmp);
    let rows = Samples::new(times);
    let (times, weights) = rows.bins().iter().map(|bin| (bin.high, bin.count)).unzip();
    let [rows, weighted] = [rows, Samples { weights, ..Samples::new(times) }].map(|samples| json!(fit(&samples)));
    assert_eq!(rows, weighted);
}

#[test]
fn stragglers_spoil_a_fit_in_every_form() {
    let mut times = draws(2000, 1, lognormal(1.5, 0.4));
    let forms = |times: &[f64]| {
        let rounded = Samples::new(times.iter().map(|time| time.round()).collect());
        let mut in_bins = binned(times, &[0.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 40.0, 100.0]);
        if in_bins.weights.pop_if(|count| *count == 0.0).is_some() {
            in_bins.times.pop();
            in_bins.lower_edges.pop();
        }
        [rounded, in_bins, stopped(times, std::iter::repeat(40.0))]
    };
    let has_flaw = |samples: &Samples| fit_as("lognormal", samples).chosen().unwrap().flaw.is_some();
    assert!(!forms(&times).iter().any(has_flaw));
    times.extend([60.0, 70.0, 80.0]);
    assert!(forms(&times).iter().all(has_flaw));
}

#[test]
fn no_family_wins_where_censoring_hides_the_tail() {
    // Only the quickest tenth of the tasks finish, where gamma, Weibull and lognormal laws look alike.
    let samples = stopped(&draws(1000, 1, lognormal(0.0, 1.0)), std::iter::repeat(0.28));
    let fit = fit(&samples);
    assert_eq!((&fit.winner, &fit.model, codes(&fit)), (&None, &Value::Null, vec!["tail-unknown"]));
    assert_eq!(fit_as("gamma", &samples).model["kind"], "gamma");
}

#[test]
fn a_slow_mode_that_never_finishes_gives_no_model() {
    for (share, timeout) in [(0.02, 9.0), (0.0005, 30.0)] {
        let times = draws(50_000, 1, |rng| if rng.uniform() < share { 100.0 } else { 1.0 + exponential(1.0)(rng) });
        assert_eq!(fit(&stopped(&times, std::iter::repeat(timeout))).model, Value::Null);
    }
}

#[test]
fn the_interval_of_the_mean_holds_for_skewed_censored_and_correlated_times() {
    const SETS: u64 = 1000;
    let skewed = |seed| Samples::new(draws(50, seed, lognormal(0.0, 1.0)));
    let cancelled = |seed| stopped(&draws(200, seed, exponential(1.0)), draws(200, SETS + seed, exponential(4.0)));
    let in_runs = |seed| Samples::new(draws(200, seed, exponential(1.0)).iter().flat_map(|&time| [time; 8]).collect());
    let sources: [(&dyn Fn(u64) -> Samples, f64); 3] = [(&skewed, 0.5_f64.exp()), (&cancelled, 1.0), (&in_runs, 1.0)];
    for (source, truth) in sources {
        let misses = |seed: &u64| {
            let samples = source(*seed);
            let run_length = samples.dependence().map_or(1.0, |dependence| dependence.run_length);
            let mean = Mean::of(&Observations::new(&samples), run_length, &[]);
            truth < mean.low || mean.high.is_some_and(|high| truth > high)
        };
        // Of 1,000 sets 50 should be missed, give or take 6.9.
        let missed = (0..SETS).filter(misses).count();
        assert!((missed as f64 - 50.0).abs() <= 4.0 * 6.9, "{missed} for a mean of {truth}");
    }
}

#[test]
fn symmetric_times_get_the_interval_of_student() {
    let fit = fit(&Samples::new(vec![13.0, 11.0, 15.0, 12.0, 14.0]));
    let half_width = 2.776_445 * (2.5_f64 / 5.0).sqrt();
    assert!((fit.mean_low.unwrap() - (13.0 - half_width)).abs() < 1e-4);
    assert!((fit.mean_high.unwrap() - (13.0 + half_width)).abs() < 1e-4);
    assert_eq!(fit.samples_to_halve, Some(20));
}

#[test]
fn correlated_rows_stay_empirical_and_count_for_less() {
    let samples = Samples::new(draws(2000, 1, exponential(1.0)).iter().flat_map(|&time| [time; 4]).collect());
    let fit = fit(&samples);
    assert!(fit.model["kind"] == "empirical" && codes(&fit).contains(&"correlated"));
    // The run length is estimated from 250 batches, which leave an error of 9%.
    let worth = fit_as("exponential", &samples).model["fitted_to"].as_f64().unwrap();
    assert!((worth / 2000.0 - 1.0).abs() < 4.0 * 0.09, "{worth}");
}

#[test]
fn awkward_samples_give_results_that_can_be_read_back() {
    const NUMBERS: [f64; 10] = [0.0, 5e-324, 1e-300, 0.1, 1.0, 1.0 + f64::EPSILON, 2.0, 7.0, 1e300, f64::MAX];
    let mut rng = Rng::new(1);
    for _ in 0..300 {
        let count = rng.random_range(1..12);
        let mut samples = Samples::new((0..count).map(|_| NUMBERS[rng.random_range(0..NUMBERS.len())]).collect());
        if rng.random_bool(0.5) {
            samples.weights = (0..count).map(|_| [1e-9, 0.5, 1.0, 30.0, 1e15][rng.random_range(0..5)]).collect();
        }
        if rng.random_bool(0.5) {
            samples.censored = (0..count).map(|row| row > 0 && rng.random_bool(0.4)).collect();
        }
        let saved = json!(fit(&samples));
        let fit: Fit = serde_json::from_value(saved).unwrap_or_else(|error| panic!("{error} for {samples:?}"));
        let is_inside = fit.mean_low <= Some(fit.mean) && fit.mean_high.is_none_or(|high| fit.mean <= high);
        assert!(is_inside, "{fit:?} for {samples:?}");
    }
}

#[test]
fn times_that_differ_only_by_the_noise_of_arithmetic_are_constant() {
    let fit = fit(&Samples::new(Vec::from_iter([0.1 + 0.2, 0.3].into_iter().cycle().take(12))));
    assert_eq!(fit.model, json!({"kind": "deterministic", "value": 0.3, "fitted_to": 12}));
    assert!(codes(&fit).is_empty() && fit.samples_to_halve.is_none());
}

#[test]
fn an_exponential_far_from_zero_is_not_taken_for_a_pareto() {
    for seed in 0..4 {
        let fit = fit(&Samples::new(draws(300, seed, |rng| 1000.0 + exponential(1.0)(rng))));
        assert!(fit.fits.iter().any(|fitted| fitted.family == "pareto" && fitted.contends));
        assert_eq!(fit.winner.as_deref(), Some("exponential"));
    }
}

#[test]
fn two_bins_single_out_no_family() {
    let fit = fit(&Samples { lower_edges: vec![0.0, 1.0], weights: vec![500.0, 20.0], ..Samples::new(vec![1.0, 5.0]) });
    assert_eq!((&fit.winner, &fit.model["kind"], codes(&fit)), (&None, &json!("empirical"), vec!["poor-fit"]));
}
