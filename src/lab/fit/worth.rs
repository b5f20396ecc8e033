//! How many exact, independent samples would fix a law as well as the real ones do.

use super::law::Law;
use super::observations::total;
use super::search::{Member, Search};

/// The number of whole, exact samples whose mean is as uncertain as the mean of `member`.
///
/// It is never more than the number of tasks that finished.
pub fn exact_samples(member: &Member, search: &Search<'_>) -> f64 {
    let observations = search.observations;
    let finished = total(&observations.finished);
    let variability = member.law.variability();
    if (observations.censored.is_empty() && observations.is_fine()) || !variability.is_finite() {
        return finished;
    }
    // The likelihood falls more slowly toward long tails, so it is probed again at the distance that the first try gives.
    let first_try = variance_of_log_mean(member, search, variability / finished);
    let variance = first_try.max(variance_of_log_mean(member, search, first_try.min(1.0)));
    (variability / variance).min(finished)
}

/// The variance of the logarithm of the fitted mean, from its profile likelihood. `guess` is roughly that variance.
///
/// The mean is pulled up by about two standard errors. If it moves by d, and the log-likelihood falls by h, the
/// variance is d² / 2h. This works for a parameter on its bound too, where the likelihood has no curvature.
fn variance_of_log_mean(member: &Member, search: &Search<'_>, guess: f64) -> f64 {
    let pulled = search.pull(member, Law::mean, 4.0 * guess.sqrt(), guess.sqrt());
    let (moved, fall) = ((pulled.law.mean() / member.law.mean()).ln(), member.log_likelihood - pulled.log_likelihood);
    moved.powi(2) / (2.0 * fall.max(1e-9))
}
