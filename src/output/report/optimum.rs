use std::fmt;

use serde_json::{Map, Value};

use super::json::{self, object};
use super::{Columns, Fields, Report, Searched, Status};
use crate::model::metric::Metric;
use crate::numerics::stats::round_to;
use crate::warning::Warning;

/// The r that the heuristic picks, and the best r and r_f by simulation.
#[derive(Debug, Clone, PartialEq)]
pub struct Optimum {
    pub(crate) status: Status,
    /// What the best is the best by.
    pub(crate) metric: Metric,
    /// With 95% confidence, the best is no more than this share above any other candidate.
    pub(crate) gap: Option<f64>,
    pub(crate) searched: Searched,
    /// An index into `candidates`.
    pub(crate) heuristic: Option<usize>,
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) warnings: Vec<Warning>,
}

/// One pair of r and r_f in an [`Optimum`].
#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub(crate) r: usize,
    pub(crate) r_f: usize,
    pub(crate) outcome: CandidateStatus,
    pub(crate) report: Report,
}

/// Why a candidate is the best, or is not. They are in order of merit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CandidateStatus {
    Best,
    /// It was not shown to be worse.
    Close,
    Worse,
    /// Its metric is infinite.
    Infinite,
    /// Too many more of its jobs fail than of a rival's.
    FailsMore,
    OverBudget,
    NearCapacity,
    Unstable,
}

impl fmt::Display for CandidateStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Best => "best",
            Self::Close => "close",
            Self::Worse => "worse",
            Self::Infinite => "infinite",
            Self::FailsMore => "fails-more",
            Self::OverBudget => "over-budget",
            Self::Unstable => "unstable",
            Self::NearCapacity => "near-capacity",
        })
    }
}

impl Candidate {
    /// The most tasks of a job that start.
    pub fn r(&self) -> usize {
        self.r
    }

    /// The servers that a job is forked to.
    pub fn r_f(&self) -> usize {
        self.r_f
    }

    /// It is as precise as was asked for the best and for the heuristic's choice. Others stop when they have lost.
    pub fn report(&self) -> &Report {
        &self.report
    }

    fn choice(&self) -> Map<String, Value> {
        object([("r", self.r.into()), ("r_f", self.r_f.into()), ("outcome", self.outcome.to_string().into())])
    }

    fn to_value(&self) -> Value {
        self.choice().into_iter().chain(self.report.fields()).collect()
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
        self.heuristic.map(|index| &self.candidates[index])
    }

    /// The least `run.metric` with the true cost within the budget, unless no r is feasible or the run cannot tell.
    pub fn best(&self) -> Option<&Candidate> {
        self.candidates.iter().find(|candidate| candidate.outcome == CandidateStatus::Best)
    }

    /// The heuristic's mean latency over the best's, less 1, if both are finite.
    pub fn regret(&self) -> Option<f64> {
        self.regret_in(Metric::MEAN_LATENCY)
    }

    pub(crate) fn regret_in(&self, metric: Metric) -> Option<f64> {
        let [heuristic, best] = [self.heuristic()?.report.get(metric)?.value, self.best()?.report.get(metric)?.value];
        Some(if heuristic == best { 0.0 } else { round_to(heuristic / best - 1.0, 10) }).filter(|it| it.is_finite())
    }

    /// Half a 95% interval for the regret. It is on the wide side, as the two runs met the same jobs.
    pub(crate) fn regret_half_width(&self, metric: Metric) -> Option<f64> {
        let (heuristic, best, regret) = (self.heuristic()?, self.best()?, self.regret_in(metric)?);
        let error = heuristic.report.get(metric)?.precision().hypot(best.report.get(metric)?.precision());
        Some(if std::ptr::eq(heuristic, best) { 0.0 } else { round_to((1.0 + regret) * error, 3) })
    }

    /// Whether no pair of r and r_f that could be better was left untried.
    pub fn is_exhaustive(&self) -> bool {
        self.searched.is_exhaustive()
    }

    /// For each candidate, whether its r_f did best among those that were tried with its r.
    pub(crate) fn best_for_r(&self) -> Vec<bool> {
        let rank = |it: &Candidate| (it.outcome, it.report.get(self.metric).map_or(f64::INFINITY, |found| found.value));
        let mark = |same_r: &'_ [Candidate]| {
            // Where none has a value, the widest is the heuristic's.
            let best = (0..same_r.len()).rev().reduce(|a, b| if rank(&same_r[b]) < rank(&same_r[a]) { b } else { a });
            (0..same_r.len()).map(move |index| Some(index) == best)
        };
        self.candidates.chunk_by(|a, b| a.r == b.r).flat_map(mark).collect()
    }

    /// Every pair that was tried, in order of r and then of r_f. Each r from k to `optimize.r_max` is among them.
    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    /// Of the choice. The candidates' reports have their own.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn summary(&self) -> Map<String, Value> {
        object([
            ("status", self.status.to_string().into()),
            ("metric", self.metric.to_string().into()),
            ("gap", self.gap.into()),
            ("regret", self.regret().into()),
            ("regret_half_width", self.regret_half_width(Metric::MEAN_LATENCY).into()),
            ("metric_regret", self.regret_in(self.metric).into()),
        ])
    }

    fn choices(&self) -> [(&'static str, Option<&Candidate>); 2] {
        [("heuristic", self.heuristic()), ("best", self.best())]
    }
}

impl Fields for Optimum {
    const ALWAYS: &[&str] = &["heuristic", "best", "regret", "candidates"];

    fn fields(&self) -> Map<String, Value> {
        let mut fields = self.summary();
        fields.extend(object(self.choices().map(|(name, choice)| (name, choice.map(Candidate::to_value).into()))));
        fields.insert("searched".into(), self.searched.to_value());
        let candidate = |(candidate, is_best): (&Candidate, bool)| {
            let mut value = candidate.to_value();
            value["best_for_r"] = is_best.into();
            value
        };
        fields.insert("candidates".into(), self.candidates.iter().zip(self.best_for_r()).map(candidate).collect());
        fields.insert("warnings".into(), json::warnings(&self.warnings));
        fields
    }
}

impl Columns for Optimum {
    fn columns(&self) -> Vec<(String, Value)> {
        let mut columns: Vec<_> = self.summary().into_iter().collect();
        columns.extend(self.choices().map(|(name, choice)| (format!("{name}.r"), choice.map(Candidate::r).into())));
        for (name, choice) in self.choices() {
            let own = choice.into_iter().flat_map(|it| it.choice().into_iter().chain(it.report.columns()));
            columns.extend(own.map(|(column, value)| (format!("{name}.{column}"), value)));
        }
        columns.push(("searched.pairs".into(), self.searched.pairs.into()));
        columns.push(("searched.exhaustive".into(), self.searched.is_exhaustive().into()));
        columns
    }
}
