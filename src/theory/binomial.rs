use statrs::function::factorial::ln_binomial;

/// P(at least `least` of `trials` succeed), for 1 ≤ `least` ≤ `trials`.
///
/// This is the regularised incomplete beta function I(p; least, trials − least + 1). Summing it
/// stays accurate at 10⁶ trials, where the continued fraction in statrs gives up.
pub fn at_least(least: usize, trials: usize, p: f64) -> f64 {
    if p <= 0.0 || p >= 1.0 {
        return p.clamp(0.0, 1.0);
    }
    let (ln_p, ln_q) = (p.ln(), (-p).ln_1p());
    if least as f64 > trials as f64 * p {
        upper_tail(least, trials, ln_p, ln_q)
    } else {
        1.0 - upper_tail(trials - least + 1, trials, ln_q, ln_p)
    }
}

/// P(just `count` of `trials` succeed), for 1 ≤ `count` ≤ `trials`.
pub fn exactly(count: usize, trials: usize, p: f64) -> f64 {
    let failures = if count == trials { 0.0 } else { (trials - count) as f64 * (-p).ln_1p() };
    (ln_binomial(trials as u64, count as u64) + count as f64 * p.ln() + failures).exp()
}

/// [`at_least`] where `least` is above the mean, so that the terms only fall.
fn upper_tail(least: usize, trials: usize, ln_p: f64, ln_q: f64) -> f64 {
    let first = ln_binomial(trials as u64, least as u64) + least as f64 * ln_p + (trials - least) as f64 * ln_q;
    let odds = (ln_p - ln_q).exp();
    let (mut term, mut sum) = (1.0, 1.0);
    for successes in least..trials {
        term *= odds * (trials - successes) as f64 / (successes + 1) as f64;
        sum += term;
        if term < 1e-17 * sum {
            break;
        }
    }
    (first.exp() * sum).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_closed_forms() {
        for p in [1e-100, 0.01, 0.5, 0.7, 1.0 - 1e-9] {
            let two_of_three = 3.0 * p * p - 2.0 * p * p * p;
            assert!((at_least(2, 3, p) / two_of_three - 1.0).abs() < 1e-12, "{p}");
        }
        // By symmetry, a majority of an odd number of fair trials succeeds half the time.
        assert!((at_least(500_000, 999_999, 0.5) - 0.5).abs() < 1e-8);
    }
}
