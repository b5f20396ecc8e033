//! Fits every family of distributions to measured times, and ranks and judges the fits.

use std::path::Path;

use serde_json::{Value, json};

use super::adequacy;
use super::likelihood::{self, Member};
use crate::error::Result;
use crate::input::io::json::plain;
use crate::input::scenario::{read_distribution, read_samples};
use crate::numerics::{round_to, sort_by};
use crate::output::report::{Fit, Fitted};
use crate::theory::OrderStatistic;
use crate::warning::{Warning, WarningCode};

/// The significant digits of a parameter. A narrow distribution far from 0 needs many.
const DIGITS: usize = 12;

/// `selection` has the keys of an empirical distribution: its `samples`, or which cells of the `file` to take.
pub fn fit_selection(selection: &Value, file: Option<&Path>) -> Result<Fit> {
    let mut empirical = json!({"kind": "empirical"});
    if let Some(path) = file {
        // The path is made absolute, so that the model can be used from any directory.
        empirical["file"] = path.canonicalize().unwrap_or(path.into()).to_string_lossy().into();
    }
    selection.as_object().into_iter().flatten().for_each(|(key, value)| empirical[key] = value.clone());
    let (samples, _, warnings) = read_samples(&empirical, file.unwrap_or(Path::new("")))?;
    let mut fit = fit_times(&samples.times, empirical);
    fit.warnings.extend(warnings);
    Ok(fit)
}

/// `times` are in the order of measurement, and `empirical` is the distribution that draws from them.
pub fn fit_times(times: &[f64], empirical: Value) -> Fit {
    let mut sorted = times.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let mut members = if sorted.first() < sorted.last() { likelihood::members(&sorted) } else { Vec::new() };
    sort_by(&mut members, |a, b| a.aic().total_cmp(&b.aic()));
    let mut fits: Vec<Fitted> = members.iter().filter_map(|member| judge(member, &sorted)).collect();
    if fits.is_empty() {
        let distribution = json!({"kind": "deterministic", "value": sorted[0]});
        fits.push(Fitted { distribution, aic: None, ks: 0.0, mean: Some(sorted[0]), flaw: None });
    }

    let adequate = fits.iter().find(|fit| fit.flaw.is_none()).map(|fit| fit.distribution.clone());
    let mut warnings = Vec::new();
    if let (None, Some(flaw)) = (&adequate, &fits[0].flaw) {
        let best = plain(&fits[0].distribution["kind"]);
        let message = format!("no family fits: the best is {best}, and {flaw}; use `empirical`, as --out does");
        warnings.push(Warning::new(WarningCode::PoorFit, message));
    }
    if let Some(correlation) = adequacy::serial_correlation(times, &sorted) {
        let message = format!(
            "each time is correlated with the next ({correlation:.2}), but a simulation draws them independently; \
             unless the file is sorted, expect real jobs to differ from simulated ones"
        );
        warnings.push(Warning::new(WarningCode::Correlated, message));
    }
    if sorted[0] == 0.0 && members.len() > 1 {
        let message = "some times are 0, which rules out pareto, weibull, gamma and lognormal; measure more finely";
        warnings.push(Warning::new(WarningCode::ZeroTimes, message));
    }
    if times.len() < 10 {
        warnings.push(Warning::new(WarningCode::FewSamples, "fewer than ten times say little; measure more"));
    }
    let mean = round_to(likelihood::mean(sorted.iter().copied()), DIGITS);
    Fit { count: times.len(), mean, fits, model: adequate.unwrap_or(empirical), warnings, ranks: ranks(&sorted) }
}

/// Measures how well `member` fits. It is `None` if a parameter is outside the range that a scenario accepts.
fn judge(member: &Member, sorted: &[f64]) -> Option<Fitted> {
    let mut distribution = json!({"kind": member.kind});
    for &(name, value) in &member.parameters {
        // A bound is not rounded, so that it stays on its side of the samples.
        let is_bound = matches!(name, "min" | "max" | "shift") || (member.kind, name) == ("pareto", "scale");
        distribution[name] = if is_bound { value } else { round_to(value, DIGITS) }.into();
    }
    let fitted = read_distribution(&distribution).ok()?;
    let ks = adequacy::distance(&fitted, sorted);
    Some(Fitted {
        distribution,
        aic: Some(round_to(member.aic(), DIGITS)),
        ks: round_to(ks, 6),
        mean: Some(round_to(OrderStatistic::single(&fitted).mean(), 10)).filter(|mean| mean.is_finite()),
        flaw: adequacy::flaw(&fitted, ks, sorted),
    })
}

/// The time at each of a series of ranks, which lie closest together at the two ends.
fn ranks(sorted: &[f64]) -> Vec<(usize, f64)> {
    let count = sorted.len();
    let step = |rank: usize| (rank.min(count - rank) / 20).clamp(1, count.div_ceil(500));
    let ranks = std::iter::successors(Some(1), |&rank| (rank < count).then(|| rank + step(rank)));
    ranks.map(|rank| (rank, sorted[rank - 1])).collect()
}
