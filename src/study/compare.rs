//! The differences between the points of a sweep and their baselines, on the same jobs.

use serde_json::Value;

use super::simulated::{Samples, Simulated};
use crate::error::{Error, Result, suggest};
use crate::input::io::json::plain;
use crate::input::scenario::{Grid, parse_value};
use crate::model::metric::Metric;
use crate::numerics::stats::round_to;
use crate::output::report::{Group, Report};
use crate::warning::{Warning, WarningCode};

/// The axis of each of the `baseline`'s keys, with the number of its value there.
pub fn choices(grid: &Grid, baseline: &[(String, String)]) -> Result<Vec<(usize, usize)>> {
    let keys = grid.keys();
    let mut fixed: Vec<(usize, usize)> = Vec::new();
    for (key, text) in baseline {
        let refuse = |problem: String| Error::input(problem).at("baseline");
        let axis = keys.iter().position(|it| it == key);
        let axis = axis.ok_or_else(|| refuse(format!("`{key}` is not varied; {}", suggest(key, &keys))))?;
        if fixed.iter().any(|(other, _)| *other == axis) {
            return Err(refuse(format!("`{key}` is given twice; keep one of them")));
        }
        let (labels, wanted) = (grid.values(axis), parse_value(text).map_err(|error| error.at("baseline"))?);
        let is_wanted = |label: &Value| *label == wanted || plain(label) == text.trim();
        let unknown = || {
            let known: Vec<String> = labels.iter().map(plain).collect();
            refuse(format!("`{text}` is not among the values of `{key}`; {}", suggest(text, &known)))
        };
        // A program's own steps may give 0.30000000000000004.
        let is_near =
            |label: &Value| label.as_f64().zip(wanted.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= 1e-14 * b.abs());
        let found = labels.iter().position(is_wanted).or_else(|| labels.iter().position(is_near));
        fixed.push((axis, found.ok_or_else(unknown)?));
    }
    fixed.sort_unstable();
    Ok(fixed)
}

/// The report of `run`, with its differences from `base`. That may be the same run, or none if it is invalid.
pub fn compare(run: &Simulated, base: Option<&Simulated>) -> Result<Report> {
    let (own, theirs) = match base {
        Some(base) => (run.matched_with(base)?, base.matched_with(run)?),
        None => (Vec::new(), Vec::new()),
    };
    let mut report = Report { tail: Vec::new(), ..run.report.clone() };
    report.groups.extend(differences(&run.report, &own, &theirs));
    let jobs = |run: &Simulated| run.workload.system.trace().map(|trace| trace.jobs.len());
    if base.is_some_and(|base| jobs(base) != jobs(run)) {
        let unlike = "the baseline replays other jobs of the trace, so `difference` compares unlike things";
        report.warnings.push(Warning::new(WarningCode::OtherJobs, unlike));
    }
    Ok(report)
}

/// The differences of all jobs, and then of each class.
fn differences(report: &Report, own: &Samples, theirs: &Samples) -> Vec<Group> {
    let group = |path: &[String], class: Option<&String>, metrics: &[_]| {
        let difference = |&(metric, _): &(_, _)| {
            let find = |samples: &'_ Samples| {
                samples.iter().find(|it| (it.0.as_ref(), it.1) == (class, metric)).map(|it| it.2.clone())
            };
            let found = find(own).zip(find(theirs)).map(|(own, theirs)| own.minus(&theirs));
            (metric, found.filter(|it| it.is_finite()).map(|it| it.map(|x| round_to(x, 10))))
        };
        let metrics = metrics.iter().map(difference).filter(|(it, _)| it.is_of_jobs() || *it == Metric::Makespan);
        Group { path: [&["difference".into()], path].concat(), jobs: None, metrics: metrics.collect() }
    };
    let classes = report.groups.iter().filter(|group| !group.is_metastable());
    let classes = classes.map(|class| group(&class.path, class.path.last(), &class.metrics));
    [group(&[], None, &report.metrics)].into_iter().chain(classes).collect()
}
