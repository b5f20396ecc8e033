//! The differences between the points of a sweep and their baselines, on the same jobs.

use rayon::prelude::*;
use serde_json::Value;

use super::simulated::{Samples, Simulated};
use crate::error::{Error, Result, suggest};
use crate::io::json::plain;
use crate::report::{Group, Point, Report, Sweep};
use crate::scenario::{Grid, parse_value};
use crate::stats::round_to;
use crate::warning::Warning;

/// For each point, the one that differs from it only in having the `baseline`'s value of each of its keys.
pub fn partners(grid: &Grid<'_>, baseline: &[(String, String)]) -> Result<Vec<usize>> {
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
        let is_wanted = |label: &Value| {
            *label == wanted
                || plain(label) == text.trim()
                || label.as_f64().is_some_and(|x| Some(x) == wanted.as_f64())
        };
        let unknown = || {
            let known: Vec<String> = labels.iter().map(plain).collect();
            refuse(format!("`{text}` is not among the values of `{key}`; {}", suggest(text, &known)))
        };
        fixed.push((axis, labels.iter().position(is_wanted).ok_or_else(unknown)?));
    }
    Ok((0..grid.len()).map(|index| grid.moved(index, &fixed)).collect())
}

pub fn compare(sweep: Sweep<Simulated>, partners: &[usize]) -> Sweep {
    let point = |(index, Point { labels, result }): (usize, &Point<Simulated>)| {
        let compared = |run: &Simulated| {
            let (own, theirs) = match &sweep.points[partners[index]].result {
                Ok(_) if partners[index] == index => (run.samples.clone(), run.samples.clone()),
                Ok(base) => (run.matched_with(base)?, base.matched_with(run)?),
                Err(_) => (Vec::new(), Vec::new()),
            };
            let groups = run.report.groups.iter().cloned().chain(differences(&run.report, &own, &theirs)).collect();
            let jobs = |run: &Simulated| run.workload.system.trace().map(|trace| trace.jobs.len());
            let is_unlike = sweep.points[partners[index]].result.as_ref().is_ok_and(|base| jobs(base) != jobs(run));
            let unlike = "the baseline replays other jobs of the trace, so `difference` compares unlike things";
            let warnings =
                run.report.warnings.iter().cloned().chain(is_unlike.then(|| Warning::new("other-jobs", unlike)));
            Ok(Report { groups, tail: Vec::new(), warnings: warnings.collect(), ..run.report.clone() })
        };
        Point { labels: labels.clone(), result: result.as_ref().map_err(Error::clone).and_then(compared) }
    };
    let points = sweep.points.par_iter().enumerate().with_max_len(1).map(point).collect();
    Sweep { scenario: sweep.scenario, keys: sweep.keys, points, warnings: sweep.warnings }
}

/// Of all jobs, and then of each class.
fn differences(report: &Report, own: &Samples, theirs: &Samples) -> Vec<Group> {
    let group = |path: &[String], class: Option<&String>, metrics: &[_]| {
        let difference = |&(metric, _): &(_, _)| {
            let find = |samples: &'_ Samples| {
                samples.iter().find(|it| (it.0.as_ref(), it.1) == (class, metric)).map(|it| it.2.clone())
            };
            let found = find(own).zip(find(theirs)).map(|(own, theirs)| own.minus(&theirs));
            (metric, found.filter(|it| it.is_finite()).map(|it| it.map(|x| round_to(x, 10))))
        };
        let metrics = metrics
            .iter()
            .map(difference)
            .filter(|(metric, _)| metric.is_of_jobs() || *metric == crate::metric::Metric::Makespan);
        Group { path: [&["difference".into()], path].concat(), jobs: None, metrics: metrics.collect() }
    };
    let classes = report.groups.iter().map(|class| group(&class.path, class.path.last(), &class.metrics));
    [group(&[], None, &report.metrics)].into_iter().chain(classes).collect()
}
