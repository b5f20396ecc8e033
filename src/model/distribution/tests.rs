//! One conformance test for all the built-ins.

use super::*;

/// Each built-in, with its mean from the textbook formula.
fn built_ins() -> Vec<(AnyDistribution, f64)> {
    let mixture = |weighted| AnyDistribution::mixture(weighted).unwrap();
    let two_modes = mixture(vec![(9.0, AnyDistribution::exponential(0.5)), (1.0, AnyDistribution::exponential(6.0))]);
    let (never, one) = (AnyDistribution::constant(9.0), AnyDistribution::constant(1.0));
    let uniform = AnyDistribution::new(Uniform { min: 1.0, max: 4.0 });
    let pareto = AnyDistribution::new(Pareto { scale: 1.0, shape: 3.0 });
    let empirical = AnyDistribution::discrete(vec![5.0, 1.0, 2.0, 2.0]);
    vec![
        (AnyDistribution::constant(2.5), 2.5),
        (AnyDistribution::exponential(2.0), 2.0),
        (AnyDistribution::exponential(2.0).transformed(3.0, 1.0), 7.0),
        (uniform.clone(), 2.5),
        (pareto.clone(), 1.5),
        (AnyDistribution::new(Weibull { shape: 2.0, scale: 10.0 }), 5.0 * std::f64::consts::PI.sqrt()),
        (AnyDistribution::new(Weibull { shape: 0.5, scale: 1.0 }), 2.0),
        (AnyDistribution::new(Gamma::new(3.0, 2.0).unwrap()), 6.0),
        (AnyDistribution::new(Gamma::new(0.2, 2.0).unwrap()), 0.4),
        (AnyDistribution::new(Lognormal { mu: 1.0, sigma: 1.0 }), 1.5f64.exp()),
        (AnyDistribution::new(Lognormal::with_moments(3.0, 2.0)), 3.0),
        (empirical.clone(), 2.5),
        (two_modes.clone(), 1.05),
        (mixture(vec![(1.0, two_modes), (0.0, never), (1.0, one)]), 1.025),
        (mixture((1..=6).map(|i| (1.0, AnyDistribution::exponential(f64::from(i)))).collect()), 3.5),
        (AnyDistribution::exponential(1.0).plus(uniform), 3.5),
        (empirical.plus(pareto), 4.0),
    ]
}

fn uniforms(count: usize) -> Vec<f64> {
    let mut rng = Rng::new(1);
    (0..count).map(|_| rng.uniform()).collect()
}

#[test]
fn draws_follow_the_survival_function_and_have_the_right_mean() {
    const COUNT: usize = 200_000;
    let count = COUNT as f64;
    for (distribution, mean) in built_ins() {
        let mut draws = uniforms(COUNT);
        distribution.fill(&mut draws);
        draws.sort_by(f64::total_cmp);

        // Kolmogorov–Smirnov, with a false alarm in at most 1 of 10⁴ by the DKW inequality.
        let above = |t: f64| (COUNT - draws.partition_point(|&x| x <= t)) as f64 / count;
        let distance = draws.iter().map(|&t| (above(t) - distribution.survival(t)).abs()).fold(0.0, f64::max);
        assert!(distance < (2e4f64.ln() / (2.0 * count)).sqrt(), "{distribution:?}: KS distance {distance}");

        let average = draws.iter().sum::<f64>() / count;
        let se = draws.iter().map(|x| (x - average).powi(2)).sum::<f64>().sqrt() / count;
        assert!((average - mean).abs() <= 4.0 * se, "{distribution:?}: {average} against {mean}");
    }
}

#[test]
fn a_draw_depends_on_its_uniform_number_alone() {
    for (distribution, _) in built_ins() {
        let (mut together, mut singly) = (uniforms(1000), uniforms(1000));
        distribution.fill(&mut together);
        singly.chunks_mut(1).for_each(|one| distribution.fill(one));
        assert_eq!(together, singly, "{distribution:?}");
    }
}

#[test]
fn the_ends_of_the_ranges_are_safe() {
    for (distribution, _) in built_ins() {
        let mut draws = [f64::EPSILON / 2.0, 1.0 - f64::EPSILON / 2.0];
        distribution.fill(&mut draws);
        assert!(draws.iter().all(|x| (0.0..f64::INFINITY).contains(x)), "{distribution:?}: {draws:?}");
        assert!(distribution.survival(f64::MIN_POSITIVE) > 1.0 - 1e-12, "{distribution:?}");
        assert_eq!(distribution.survival(f64::MAX), 0.0, "{distribution:?}");
    }
}
