//! The result of choosing r and r_f.

use serde::{Deserialize, Serialize};

use super::json::{self, Fields};
use super::{PointResult, Report, Status};
use crate::model::Metric;
use crate::numerics::round_to;
use crate::warning::Warning;

/// The r that the heuristic picks, and the best r and r_f by simulation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Optimum {
    pub(crate) status: Status,
    /// The metric by which the candidates were ranked.
    pub(crate) metric: Metric,
    /// With 95% confidence, the best is no more than this share above any other candidate.
    pub(crate) gap: Option<f64>,
    /// The regret in the mean latency, half its 95% interval, and the regret in `metric`.
    pub(crate) regret: Option<f64>,
    pub(crate) regret_half_width: Option<f64>,
    pub(crate) metric_regret: Option<f64>,
    /// The number of samples that the choice rests on. Of several sets, it is that of the smallest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) samples: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) data_confidence: Option<f64>,
    pub(crate) heuristic: Option<Candidate>,
    pub(crate) best: Option<Candidate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rare_straggler: Option<RareStraggler>,
    #[serde(default)]
    pub(crate) searched: Searched,
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) warnings: Vec<Warning>,
}

/// One pair of r and r_f in an [`Optimum`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub(crate) r: usize,
    pub(crate) r_f: usize,
    pub(crate) outcome: CandidateStatus,
    #[serde(flatten, serialize_with = "Report::write_nested", deserialize_with = "Report::read_nested")]
    pub(crate) report: Report,
    /// Whether this r_f did best among those that were tried with this r. Only the list of candidates says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) best_for_r: Option<bool>,
}

/// How the best candidate fares with a straggler that is too rare to have shown in the samples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RareStraggler {
    /// This share of the times at this key of the scenario is `slowdown` times their mean.
    pub key: String,
    pub share: f64,
    pub slowdown: f64,
    /// The metric of the best candidate then, unless it has none.
    pub value: Option<f64>,
    /// The choice that is then best, if it has another r and is clearly better.
    pub safer: Option<Safer>,
}

/// A choice, with its metric where there are rare stragglers.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Safer {
    pub r: usize,
    pub r_f: usize,
    pub value: f64,
}

impl RareStraggler {
    /// The finding in words, for a best candidate with this `r`.
    pub fn describe(&self, r: usize, metric: Metric) -> String {
        let (key, one_in, slowdown) = (&self.key, self.share.recip().round(), self.slowdown);
        let own = self.value.map_or(format!("no {metric}"), |value| format!("a {metric} of {value}"));
        let outcome = match self.safer {
            Some(Safer { r, r_f, value }) if r == r_f => format!("the safer r = {r} would have {value}"),
            Some(Safer { r, r_f, value }) => format!("the safer r = {r}, r_f = {r_f} would have {value}"),
            None => "no other r would be clearly better".into(),
        };
        format!(
            "if one in {one_in} times of `{key}` were {slowdown} times their mean, which is too rare to have shown in the samples, \
             r = {r} would have {own}, and {outcome}"
        )
    }
}

/// The pairs of r and r_f that were tried. The verdict is about those alone.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Searched {
    /// The least and the greatest r, and the same for r_f.
    pub r: [usize; 2],
    pub r_f: [usize; 2],
    /// The number of pairs that were tried, and the number that there are to choose from.
    pub pairs: usize,
    pub possible_pairs: usize,
    pub exhaustive: bool,
    /// The search in words.
    pub description: String,
    /// Whether r_f was a choice of its own.
    #[serde(skip)]
    pub has_r_f: bool,
}

/// Why a candidate is the best, or is not. The variants are in order of merit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CandidateStatus {
    Best,
    /// The candidate was not shown to be worse.
    Close,
    Worse,
    /// The candidate's metric is infinite.
    Infinite,
    /// The candidate's rate of success is too far below a rival's.
    FailsMore,
    OverBudget,
    NearCapacity,
    Unstable,
}

serde_plain::derive_display_from_serialize!(CandidateStatus);

impl Candidate {
    /// The most tasks of a job that start.
    pub fn r(&self) -> usize {
        self.r
    }

    /// The servers that a job is forked to.
    pub fn r_f(&self) -> usize {
        self.r_f
    }

    /// The simulation of this pair. The runs of the best and of the heuristic's choice reach `run.precision`, and the
    /// others stop when they have lost.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

impl Optimum {
    /// [`Status::Ok`] if the best is within `run.precision` of the true best of the [candidates](Self::candidates),
    /// with 95% probability.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The least T̂ with Ĉ within the budget, unless none is finite. It may be unstable.
    pub fn heuristic(&self) -> Option<&Candidate> {
        self.heuristic.as_ref()
    }

    /// The least `run.metric` with the true cost within the budget, unless no r is feasible or the run cannot tell.
    pub fn best(&self) -> Option<&Candidate> {
        self.best.as_ref()
    }

    /// The heuristic's mean latency over the best's, less 1, if both are finite.
    pub fn regret(&self) -> Option<f64> {
        self.regret
    }

    /// The regret in any `metric`, and half its 95% interval. That errs on the wide side, as both runs met the same jobs.
    pub(crate) fn regret_in(&self, metric: Metric) -> Option<(f64, f64)> {
        let (heuristic, best) = (self.heuristic()?, self.best()?);
        let (theirs, least) = (heuristic.report.get(metric)?, best.report.get(metric)?);
        let regret = if theirs.value == least.value { 0.0 } else { round_to(theirs.value / least.value - 1.0, 10) };
        let is_same = (heuristic.r, heuristic.r_f) == (best.r, best.r_f);
        let error = if is_same { 0.0 } else { theirs.precision().hypot(least.precision()) };
        regret.is_finite().then(|| (regret, round_to((1.0 + regret) * error, 3)))
    }

    /// The chance, given the samples, that the best is within `run.precision` of the best for the real system.
    ///
    /// It is `None` unless a distribution rests on samples.
    pub fn data_confidence(&self) -> Option<f64> {
        self.data_confidence
    }

    /// The r to choose instead, if a straggler that is too rare to have shown in the samples would undo the best.
    pub fn safer_r(&self) -> Option<usize> {
        Some(self.rare_straggler.as_ref()?.safer?.r)
    }

    /// The candidate that has the r of an `other`, and the r_f that is nearest to its.
    pub(crate) fn nearest_to(&self, other: &Candidate) -> Option<&Candidate> {
        self.candidates.iter().filter(|it| it.r == other.r).min_by_key(|it| it.r_f.abs_diff(other.r_f))
    }

    /// Whether no pair of r and r_f that could be better was left untried.
    pub fn is_exhaustive(&self) -> bool {
        self.searched.exhaustive
    }

    /// Every pair that was tried, in order of r and then of r_f. Each r from k to `optimize.r_max` is among them.
    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    /// The warnings about the choice. Each candidate's report has its own.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

impl PointResult for Optimum {
    const NULL_IF_INVALID: &[&str] = &["heuristic", "best", "regret", "candidates"];
    const STANDS_ALONE: bool = true;

    /// The fields that come before `heuristic`, then both choices, and then the size of the search.
    fn row(&self) -> Fields {
        let choices = [("heuristic", self.heuristic()), ("best", self.best())];
        // The candidates have no columns, and would take long to write.
        let fields = Self { candidates: Vec::new(), ..self.clone() }.fields();
        let mut row: Fields = fields.into_iter().take_while(|(key, _)| key != "heuristic").collect();
        row.extend(choices.map(|(name, choice)| (format!("{name}.r"), choice.map(Candidate::r).into())));
        for (name, choice) in choices {
            let Some(choice) = choice else { continue };
            let own = json::fields_of(choice).into_iter().take_while(|(key, _)| key != "status");
            row.extend(own.chain(choice.report.row()).map(|(column, value)| (format!("{name}.{column}"), value)));
        }
        row.extend(self.rare_straggler.as_ref().map(|_| ("safer.r".into(), self.safer_r().into())));
        row.insert("searched.pairs".into(), self.searched.pairs.into());
        row.insert("searched.exhaustive".into(), self.searched.exhaustive.into());
        row
    }
}
