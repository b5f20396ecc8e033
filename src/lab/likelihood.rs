//! Maximum likelihood for each family, with a shift from 0 to the least sample.

use statrs::function::gamma::{digamma, ln_gamma};

use crate::model::Gamma;
use crate::numerics::threads;

/// The most likely member of a family.
#[derive(Debug, Clone)]
pub struct Member {
    pub kind: &'static str,
    /// Each parameter, with the name that a scenario gives it.
    pub parameters: Vec<(&'static str, f64)>,
    pub log_likelihood: f64,
}

impl Member {
    pub fn aic(&self) -> f64 {
        2.0 * (self.parameters.len() as f64 - self.log_likelihood)
    }
}

/// Fits a family to sorted times that are not all equal.
type Family = fn(&[f64]) -> Option<Member>;

/// One member of each family that can be fitted to `sorted`, which holds at least two different times.
///
/// A member has a shift only if that lowers its AIC.
pub fn members(sorted: &[f64]) -> Vec<Member> {
    let (least, greatest) = (sorted[0], sorted[sorted.len() - 1]);
    let uniform = member("uniform", &[("min", least), ("max", greatest)], -(greatest - least).ln(), sorted);
    let exponential = best([exponential(sorted), at_shift(exponential, sorted, least)]);

    let families: [Family; 4] = [pareto, weibull, gamma, lognormal];
    let others = threads::map(families, |family| best([family(sorted), with_best_shift(family, sorted)]));
    [exponential, Some(uniform)].into_iter().chain(others).flatten().collect()
}

fn best(members: [Option<Member>; 2]) -> Option<Member> {
    members.into_iter().flatten().filter(|member| member.aic().is_finite()).min_by(|a, b| a.aic().total_cmp(&b.aic()))
}

fn at_shift(family: Family, sorted: &[f64], shift: f64) -> Option<Member> {
    let mut member = family(&Vec::from_iter(sorted.iter().map(|time| time - shift)))?;
    member.parameters.push(("shift", shift));
    Some(member)
}

/// Searches the logarithm of the distance from the shift to the least sample.
///
/// As that distance goes to 0, a single sample can make the likelihood grow without bound. So the distance
/// is kept no smaller than the distance between the two least times.
fn with_best_shift(family: Family, sorted: &[f64]) -> Option<Member> {
    const STEPS: usize = 16;
    let least = sorted[0];
    let nearest = (sorted.iter().find(|&&time| time > least)? - least).max(1e-12 * least);
    let span = Some((nearest / least).ln()).filter(|span| *span < 0.0)?;
    let member = |at: f64| at_shift(family, sorted, -least * (span * at).exp_m1());
    let height = |at: f64| member(at).map(|it| it.log_likelihood).filter(|it| it.is_finite()).unwrap_or(f64::MIN);

    // A grid finds the highest peak, and golden sections climb it.
    let grid = (0..=STEPS).map(|step| step as f64 / STEPS as f64).map(|at| (at, height(at)));
    let (mut peak, mut highest) = grid.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let (mut low, mut high) = ((peak - 1.0 / STEPS as f64).max(0.0), (peak + 1.0 / STEPS as f64).min(1.0));
    while high - low > 1e-6 {
        let trial = peak + 0.381_966 * if high - peak > peak - low { high - peak } else { low - peak };
        let found = height(trial);
        let (kept, dropped) = if found > highest { (trial, peak) } else { (peak, trial) };
        *(if dropped < kept { &mut low } else { &mut high }) = dropped;
        (peak, highest) = (kept, highest.max(found));
    }
    member(peak)
}

pub fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.map(|value| value / count).sum()
}

/// `per_sample` is the mean log-likelihood.
fn member(kind: &'static str, parameters: &[(&'static str, f64)], per_sample: f64, times: &[f64]) -> Member {
    Member { kind, parameters: parameters.into(), log_likelihood: per_sample * times.len() as f64 }
}

/// The mean of the logarithms, and each one's distance from it. `None` if a time is 0.
fn logarithms(times: &[f64]) -> Option<(f64, Vec<f64>)> {
    let mut logs: Vec<f64> = times.iter().map(|time| time.ln()).collect();
    let centre = Some(mean(logs.iter().copied())).filter(|centre| centre.is_finite())?;
    logs.iter_mut().for_each(|log| *log -= centre);
    Some((centre, logs))
}

fn exponential(times: &[f64]) -> Option<Member> {
    let mean = mean(times.iter().copied());
    Some(member("exponential", &[("rate", mean.recip())], -mean.ln() - 1.0, times))
}

fn pareto(times: &[f64]) -> Option<Member> {
    let (centre, logs) = logarithms(times)?;
    let shape = -logs[0].recip();
    Some(member("pareto", &[("scale", times[0]), ("shape", shape)], shape.ln() - centre - 1.0, times))
}

fn lognormal(times: &[f64]) -> Option<Member> {
    let (mu, logs) = logarithms(times)?;
    let sigma = mean(logs.iter().map(|log| log * log)).sqrt();
    let per_sample = -mu - sigma.ln() - (std::f64::consts::TAU.ln() + 1.0) / 2.0;
    Some(member("lognormal", &[("mu", mu), ("sigma", sigma)], per_sample, times))
}

fn gamma(times: &[f64]) -> Option<Member> {
    let (centre, logs) = logarithms(times)?;
    // The logarithm of the arithmetic over the geometric mean, which is ln a − ψ(a) at the best shape a.
    let spread = mean(logs.iter().map(|log| log.exp_m1())).ln_1p();
    let (mut low, mut high) = (0.5 / spread, 1.0 / spread);
    if !(0.0..Gamma::MAX_SHAPE / 2.0).contains(&low) {
        return None;
    }
    for _ in 0..52 {
        let shape = low.midpoint(high);
        *(if shape.ln() - digamma(shape) > spread { &mut low } else { &mut high }) = shape;
    }
    let shape = low;
    let per_sample = shape * (shape.ln() - 1.0 - spread) - ln_gamma(shape) - centre;
    Some(member("gamma", &[("shape", shape), ("scale", (centre + spread).exp() / shape)], per_sample, times))
}

fn weibull(times: &[f64]) -> Option<Member> {
    let (centre, logs) = logarithms(times)?;
    let top = logs[logs.len() - 1];
    // The best shape k makes the mean of the logarithms, weighted by time^k, equal to 1/k. Newton's method finds it.
    let mut shape = mean(logs.iter().map(|log| log * log)).sqrt().recip();
    for _ in 0..100 {
        let [weight, first, second] = logs.iter().fold([0.0; 3], |[weight, first, second], log| {
            let part = (shape * (log - top)).exp();
            [weight + part, first + part * log, second + part * log * log]
        });
        let (average, square) = (first / weight, second / weight);
        let step = (average - shape.recip()) / (square - average * average + shape.powi(-2));
        if step.abs() <= 1e-10 * shape {
            let offset = top + (weight / times.len() as f64).ln() / shape;
            let per_sample = shape.ln() - shape * offset - centre - 1.0;
            return Some(member("weibull", &[("shape", shape), ("scale", (centre + offset).exp())], per_sample, times));
        }
        shape = (shape - step).max(shape / 4.0);
    }
    None
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{self, Continuous};

    use super::*;

    /// The log-likelihood of `member` by statrs, after its parameter at `moved` is multiplied by `factor`.
    fn log_likelihood(member: &Member, times: &[f64], (moved, factor): (usize, f64)) -> f64 {
        let mut values: Vec<f64> = member.parameters.iter().map(|(_, value)| *value).collect();
        values[moved] *= factor;
        let shift = if member.parameters.last().unwrap().0 == "shift" { values.pop().unwrap() } else { 0.0 };
        let density: Box<dyn Continuous<f64, f64>> = match (member.kind, &values[..]) {
            ("exponential", &[rate]) => Box::new(distribution::Exp::new(rate).unwrap()),
            ("uniform", &[min, max]) => Box::new(distribution::Uniform::new(min, max).unwrap()),
            ("pareto", &[scale, shape]) => Box::new(distribution::Pareto::new(scale, shape).unwrap()),
            ("weibull", &[shape, scale]) => Box::new(distribution::Weibull::new(shape, scale).unwrap()),
            ("gamma", &[shape, scale]) => Box::new(distribution::Gamma::new(shape, scale.recip()).unwrap()),
            ("lognormal", &[mu, sigma]) => Box::new(distribution::LogNormal::new(mu, sigma).unwrap()),
            _ => unreachable!(),
        };
        times.iter().map(|time| density.ln_pdf(time - shift)).sum()
    }

    #[test]
    fn each_member_has_its_likelihood_and_no_neighbour_has_more() {
        let mut rng = crate::Rng::new(1);
        let mut times: Vec<f64> =
            (0..500).map(|_| 3.0 - (rng.uniform() * rng.uniform() * rng.uniform()).ln()).collect();
        times.sort_by(f64::total_cmp);
        let members = members(&times);
        assert_eq!(members.len(), 6);
        for member in members {
            assert!((log_likelihood(&member, &times, (0, 1.0)) - member.log_likelihood).abs() < 1e-7, "{member:?}");
            for change in (0..member.parameters.len()).flat_map(|moved| [(moved, 0.999), (moved, 1.001)]) {
                assert!(log_likelihood(&member, &times, change) < member.log_likelihood, "{member:?}, {change:?}");
            }
        }
    }
}
