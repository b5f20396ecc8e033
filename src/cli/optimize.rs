use clap::Args;

use super::execution::ExecutionFlags;
use super::flags::{ScenarioFlags, VaryFlags};
use super::output::OutputAndPlotFlags;
use super::page::Page;
use super::results::{self, Results};
use super::{Answer, table};
use crate::error::Result;
use crate::metric::Metric;
use crate::report::{Candidate, Optimum, Point, Status, Sweep, describe};

/// Choose r: the heuristic's, the best by simulation, and what the heuristic loses
#[derive(Args)]
#[command(
    after_help = "Example:\n  kofn optimize -n 20 -k 3 --lambda 0.5 --policy gang --service exponential:rate=1,shift=1 \\\n    \
                        --budget 15 --plot choice.svg"
)]
pub struct Optimize {
    #[command(flatten)]
    scenario: ScenarioFlags,
    /// The greatest r, and under fcfs the r_f of every candidate [default: n]
    #[arg(long, value_name = "R")]
    r_max: Option<String>,
    /// The most server time that a job may cost, on average
    #[arg(long, value_name = "γ")]
    budget: Option<String>,
    #[command(flatten)]
    vary: VaryFlags,
    #[command(flatten)]
    execution: ExecutionFlags,
    #[command(flatten)]
    output: OutputAndPlotFlags,
}

impl Optimize {
    pub fn execute(self) -> Result<Answer> {
        let limits = [("optimize.r_max", &self.r_max), ("optimize.budget", &self.budget)];
        let scenario = self.vary.apply(self.scenario.scenario_with(&limits)?)?;
        let output = self.output.open(&scenario.files())?;
        let sweep = self.execution.with_runner(output.quiet, |runner| runner.optimize(&scenario))?;
        output.present(&sweep)?;
        let has_best = |point: &Point<Optimum>| point.result().is_ok_and(|optimum| optimum.best().is_some());
        Ok(if sweep.points.iter().any(has_best) { Answer::Yes } else { Answer::No })
    }
}

impl Results for Sweep<Optimum> {
    fn page(&self) -> Page {
        Page::titled(describe::system(&self.scenario)).then(match (&self.keys[..], &self.points[..]) {
            ([], [Point { result: Ok(optimum), .. }]) => candidates(optimum).text(format!("\n{}", conclusion(optimum))),
            _ => choices(self),
        })
    }

    fn json(&self) -> String {
        self.to_json()
    }

    fn csv(&self) -> String {
        self.to_csv()
    }

    fn warning_lines(&self) -> Vec<String> {
        results::warnings_of_sweep(self, |optimum| {
            let of_best = optimum.best().into_iter().flat_map(|best| &best.report.warnings);
            optimum.warnings.iter().chain(of_best.filter(|warning| warning.code() != "few-jobs")).collect()
        })
    }

    fn labels(&self) -> serde_json::Value {
        results::labels(self)
    }
}

fn value(candidate: &Candidate, metric: Metric) -> String {
    table::number(candidate.report.get(metric).map(|found| found.value), 4)
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn candidates(optimum: &Optimum) -> Page {
    let header =
        ["r", "r_f", &optimum.metric.to_string(), "±", "T̂", "cost.mean", "Ĉ", "jobs", ""].map(String::from).to_vec();
    let row = |(index, candidate): (usize, &Candidate)| {
        let Candidate { r, r_f, outcome, report } = candidate;
        let is_rough = report.status == Status::Imprecise && report.jobs > 0;
        let remarks =
            [is_rough.then_some(", imprecise"), (optimum.heuristic == Some(index)).then_some(", the heuristic's")];
        vec![
            r.to_string(),
            r_f.to_string(),
            value(candidate, optimum.metric),
            report.get(optimum.metric).map(|found| describe::number(found.half_width(), 2)).unwrap_or_default(),
            table::estimate(report.estimate.t_hat(), 4),
            value(candidate, Metric::Cost),
            table::estimate(report.estimate.c_hat(), 4),
            table::count(report.jobs),
            outcome.to_string() + &remarks.into_iter().flatten().collect::<String>(),
        ]
    };
    let rows: Vec<Vec<String>> = [header].into_iter().chain(optimum.candidates.iter().enumerate().map(row)).collect();
    Page::default().table(rows, |column| column == 8)
}

fn conclusion(optimum: &Optimum) -> String {
    let choice = |name: &str, choice: Option<&Candidate>, absence: &str| match choice {
        Some(it) if it.report.status == Status::Unstable => {
            format!("{name} r = {}, r_f = {}, which is unstable\n", it.r, it.r_f)
        }
        Some(it) => {
            let mut values =
                [optimum.metric, Metric::Cost].map(|metric| format!("{metric} {}", value(it, metric))).to_vec();
            values.dedup();
            format!("{name} r = {}, r_f = {}: {}\n", it.r, it.r_f, values.join(", "))
        }
        None => format!("{name} no r: {absence}\n"),
    };
    let mut text = choice(
        "The heuristic picks",
        optimum.heuristic(),
        "none has a finite T̂, or none of those is within the budget",
    );
    text += &choice(
        "The best is",
        optimum.best(),
        if optimum.status == Status::Infeasible { "none is feasible" } else { "the run cannot tell" },
    );
    text.extend(optimum.gap.map(|gap| match gap {
        0.0 => "With 95% confidence, no feasible r is better.\n".into(),
        _ => format!(
            "With 95% confidence, no feasible r is better by more than {}%.\n",
            describe::number(100.0 * gap, 2)
        ),
    }));
    let mut metrics = vec![optimum.metric, Metric::MEAN_LATENCY];
    metrics.dedup();
    let regrets: Vec<String> = metrics
        .iter()
        .filter_map(|&it| {
            Some(format!("{} ± {} in {it}", percent(optimum.regret_in(it)?), percent(optimum.regret_half_width(it)?)))
        })
        .collect();
    text.extend((!regrets.is_empty()).then(|| format!("Regret: {}\n", regrets.join(", "))));
    text
}

/// Both choices at each point.
fn choices(sweep: &Sweep<Optimum>) -> Page {
    let metrics = sweep.points.iter().filter_map(|point| Some(point.result().ok()?.metric));
    let subject = metrics.min_by_key(|&metric| metric == Metric::MEDIAN_LATENCY).unwrap_or(Metric::MEAN_LATENCY);
    let mut header: Vec<String> = sweep.keys.iter().map(|key| describe::symbol(key)).collect();
    let name = subject.to_string();
    header.extend(["heuristic's r", "T̂", &name, "best r", &name, "cost.mean", "regret", ""].map(String::from));
    let row = |point: &Point<Optimum>| {
        let mut cells: Vec<String> = point.labels.iter().map(describe::label).collect();
        let note = point.result().map_or_else(
            |error| format!("invalid: {error}"),
            |optimum| {
                let cell = |choice: Option<&Candidate>, text: &dyn Fn(&Candidate) -> String| {
                    choice.map_or(table::NONE.into(), text)
                };
                let (heuristic, best) = (optimum.heuristic(), optimum.best());
                let found = |it: &Candidate| {
                    if it.report.status == Status::Unstable { "unstable".into() } else { value(it, subject) }
                };
                cells.extend([
                    cell(heuristic, &|it| it.r.to_string()),
                    cell(heuristic, &|it| table::estimate(it.report.estimate.t_hat(), 4)),
                    cell(heuristic, &found),
                    cell(best, &|it| it.r.to_string()),
                    cell(best, &found),
                    cell(best, &|it| value(it, Metric::Cost)),
                    optimum.regret_in(subject).map_or(table::NONE.into(), percent),
                ]);
                let status = (optimum.status != Status::Ok).then(|| optimum.status.to_string());
                let by = (optimum.metric != subject).then(|| format!("by {}", optimum.metric));
                status.into_iter().chain(by).collect::<Vec<_>>().join(", ")
            },
        );
        cells.resize(header.len() - 1, String::new());
        cells.push(note);
        cells
    };
    let rows: Vec<Vec<String>> = [header.clone()].into_iter().chain(sweep.points.iter().map(row)).collect();
    Page::default().table(rows, |column| column + 1 == header.len())
}
