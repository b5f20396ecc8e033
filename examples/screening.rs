//! How many jobs a search of 5,000 candidates simulates, beside a sweep of the same ones.
//!
//! `cargo run --release --example screening`

use std::process::ExitCode;

use itertools::Itertools;
use kofn::{Error, Point, Report, Scenario};

struct Question {
    system: &'static str,
    /// The keys that are chosen, with their values.
    over: &'static [(&'static str, &'static str)],
    /// The key or the metric to make least, and a metric with its upper limit.
    objective: &'static str,
    bound: (&'static str, f64),
}

const QUESTIONS: [Question; 2] = [
    Question {
        system: r#"{"k": 3, "arrival_rate": 4, "policy": "gang", "service": "exponential:rate=1,shift=1"}"#,
        over: &[("r", "3..22"), ("n", "22..271")],
        objective: "n",
        bound: ("latency.p99", 3.0),
    },
    Question {
        system: r#"{"split": true, "arrival_rate": 2, "policy": "gang", "service": "exponential:rate=1,shift=1"}"#,
        over: &[("k", "1..10"), ("r", "10..19"), ("n", "40..89")],
        objective: "latency.mean",
        bound: ("cost.mean", 3.1),
    },
];

impl Question {
    /// The objective of the design that is chosen, and the jobs that were simulated.
    fn by_search(&self) -> Result<(Option<f64>, u64), Error> {
        let chosen = self.over.iter().try_fold(Scenario::from_json(self.system)?, |it, (key, to)| it.over(key, to))?;
        let bounded = chosen.require(&format!("{}<={}", self.bound.0, self.bound.1))?;
        let optima = kofn::optimize(&bounded.set("optimize.minimize", self.objective)?)?;
        let optimum = optima.points()[0].result().map_err(Clone::clone)?;
        Ok((optimum.best().and_then(|best| self.value(best.value(self.objective), best.report())), optimum.jobs()))
    }

    /// The same for a sweep. It is spared many jobs: it goes by the mean latency and not by a p99, and to 10⁶ at most.
    fn by_sweep(&self) -> Result<(Option<f64>, u64), Error> {
        let grid = self.over.iter().try_fold(Scenario::from_json(self.system)?, |it, (key, to)| it.vary(key, to))?;
        let sweep = kofn::sweep(&grid.set("run.max_jobs", 1e6)?)?;
        let runs = Vec::from_iter(sweep.points().iter().filter_map(|it| Some((it, it.result().ok()?))));
        let meets = |report: &Report| report.metric(self.bound.0).is_some_and(|it| it.value <= self.bound.1);
        let axis = sweep.keys().iter().position(|key| key == self.objective);
        let value = |(point, report): &(&Point, &Report)| self.value(axis.map(|it| point.values().remove(it)), report);
        let values = runs.iter().filter(|it| meets(it.1)).filter_map(value);
        Ok((values.reduce(f64::min), runs.iter().map(|(_, report)| report.jobs()).sum()))
    }

    /// The objective of a candidate that has this `report`, and this `label` if the objective is a key.
    fn value(&self, label: Option<String>, report: &Report) -> Option<f64> {
        label.map_or_else(|| report.metric(self.objective).map(|it| it.value), |it| it.parse().ok())
    }
}

fn main() -> Result<ExitCode, Error> {
    println!("{:<46}{:>10}{:>10}{:>14}{:>14}{:>9}", "", "search", "sweep", "its jobs", "the sweep's", "share");
    let mut all_hold = true;
    for question in QUESTIONS {
        let ((found, jobs), (least, all)) = (question.by_search()?, question.by_sweep()?);
        let (keys, (metric, limit)) = (question.over.iter().map(|it| it.0).join(" × "), question.bound);
        let name = format!("{keys}: least {}, {metric}<={limit}", question.objective);
        let [found, least] = [found, least].map(|it| it.unwrap_or(f64::NAN));
        println!("{name:<46}{found:>10.4}{least:>10.4}{jobs:>14}{all:>14}{:>8.2}%", 100.0 * jobs as f64 / all as f64);
        all_hold &= 10 * jobs <= all;
    }
    Ok(if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
