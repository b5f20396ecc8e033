//! Fits every family of distributions to measured times, and ranks and judges the fits.
//!
//! [`observations`] puts samples of every form into bins. [`search`] finds the [`law`] of each [`family`] that has the
//! greatest [`likelihood`]. [`adequacy`] tests each law, [`choice`] picks one, and [`advice`] says what to use.

mod adequacy;
mod advice;
mod bounds;
mod choice;
mod family;
mod law;
mod likelihood;
mod listed;
mod mean;
mod observations;
mod outline;
mod rounding;
mod search;
mod starts;
#[cfg(test)]
mod tests;
mod worth;

use std::path::Path;

use serde_json::{Value, json};

use self::adequacy::Adequacy;
use self::advice::{Advice, Request};
use self::choice::{Candidate, Choice};
use self::listed::Lists;
use self::mean::Mean;
use self::observations::{Observations, Resolution};
use self::search::Search;
use crate::error::Result;
use crate::input::io::Reading;
use crate::input::scenario::read_samples;
use crate::numerics::{Dependence, round_to, sort_by, threads};
use crate::output::report::{Fit, Fitted};

/// `selection` has the keys of an empirical distribution: its `samples`, or which cells of the `file` to take.
///
/// `family` names the family that the model is to have, if the user has picked one.
pub fn fit_selection(selection: &Value, file: Option<&Path>, family: Option<&str>) -> Result<Fit> {
    let request = family.map_or(Ok(Request::Best), Request::parse)?;
    let mut empirical = json!({"kind": "empirical"});
    if let Some(path) = file {
        // The path is made absolute, so that the model can be used from any directory.
        empirical["file"] = path.canonicalize().unwrap_or(path.into()).to_string_lossy().into();
    }
    selection.as_object().into_iter().flatten().for_each(|(key, value)| empirical[key] = value.clone());
    let lists = Lists::take(&mut empirical);
    let (mut samples, read, warnings) = read_samples(&empirical, file.unwrap_or(Path::new("")))?;
    if let Some(lists) = &lists {
        samples = lists.beside(&samples.times)?;
    }

    let is_percentiles = read.as_ref().is_some_and(is_of_percentiles);
    let observations =
        if is_percentiles { Observations::of_percentiles(&samples) } else { Observations::new(&samples) };
    let empirical = if lists.is_some() { listed::equally_likely(&observations) } else { empirical };
    let mut fit = fit_observations(&observations, samples.dependence(), empirical, &request)?;
    fit.warnings.extend(warnings);
    Ok(Fit { read, ..fit })
}

/// Fits `times` that are exact and independent. `empirical` is the model if no family wins.
pub fn fit_times(times: &[f64], empirical: Value) -> Fit {
    fit_observations(&Observations::new(&crate::model::Samples::new(times.into())), None, empirical, &Request::Best)
        .expect("only a family that is asked for can fail")
}

/// Whether the file is a table of HdrHistogram. The reader knows one by the names of these columns.
fn is_of_percentiles(reading: &Reading) -> bool {
    let is = |name: &Option<String>, expected| name.as_deref().is_some_and(|name| name.eq_ignore_ascii_case(expected));
    is(&reading.column, "Value") && is(&reading.weight, "TotalCount")
}

/// `empirical` is the distribution that draws from the samples.
fn fit_observations(
    observations: &Observations,
    dependence: Option<Dependence>,
    empirical: Value,
    request: &Request,
) -> Result<Fit> {
    let dependence = dependence.filter(|_| observations.constant().is_none());
    let search = Search::new(observations);
    let candidates = candidates(observations, &search, request);
    let contenders = Vec::from_iter(candidates.iter().filter(|candidate| candidate.fitted.contends));
    let choice = Choice::among(&contenders, &search);
    let advice = Advice { observations, dependence, candidates: &candidates, choice: &choice, request };

    let constant = observations.constant().map(Fitted::constant);
    let winner = match choice {
        Choice::Winner(winner) => Some(&winner.fitted),
        _ => constant.as_ref(),
    };

    let run_length = dependence.map_or(1.0, |dependence| dependence.run_length);
    let mean = Mean::of(observations, run_length, &Vec::from_iter(contenders.iter().map(|it| it.member.law)));
    Ok(Fit {
        read: None,
        count: observations.count.round() as usize,
        censored: observations.marked.round() as usize,
        beyond: round_to(observations.share_beyond(), 6),
        binned: observations.resolution == Resolution::Binned,
        rounded_to: if let Resolution::Rounded(step) = observations.resolution { Some(step) } else { None },
        run_length: dependence.map(|dependence| round_to(dependence.run_length, 4)),
        mean: mean.value,
        mean_low: Some(mean.low),
        mean_high: mean.high,
        samples_to_halve: mean.samples_to_halve.map(|count| count as u64),
        winner: winner.map(|fitted| fitted.family.clone()),
        model: advice.model(&search, empirical)?,
        warnings: advice.warnings(),
        fits: constant.into_iter().chain(candidates.into_iter().map(|candidate| candidate.fitted)).collect(),
        ranks: outline::ranks(observations),
        cdf: outline::corners(observations),
    })
}

/// The fit of each family, with the least AIC first.
fn candidates(observations: &Observations, search: &Search<'_>, request: &Request) -> Vec<Candidate> {
    if observations.constant().is_some() {
        return Vec::new();
    }
    let mut members = search.members(|family| request.names(family));
    sort_by(&mut members, |a, b| a.aic().total_cmp(&b.aic()));
    let adequacy = Adequacy::new(observations);
    let judged = threads::map(members, |member| Candidate::judge(member, &adequacy, search));
    let mut candidates = Vec::from_iter(judged.into_iter().flatten());
    choice::mark_contenders(&mut candidates);
    candidates
}
