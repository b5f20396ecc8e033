use clap::Args;

use super::execution::ExecutionFlags;
use super::flags::{ScenarioFlags, VaryFlags};
use super::output::OutputAndPlotFlags;
use super::page::Page;
use super::results::{self, Results};
use super::{Answer, table};
use crate::error::Result;
use crate::model::metric::Metric;
use crate::output::report::{Candidate, CandidateStatus, Optimum, Point, Status, Sweep, describe};
use crate::warning::WarningCode;

/// Choose r and r_f: the heuristic's, the best by simulation, and what the heuristic loses
#[derive(Args)]
#[command(
    after_help = "Example:\n  kofn optimize -n 20 -k 3 --lambda 0.5 --policy gang --service exponential:rate=1,shift=1 \\\n    \
                        --budget 15 --plot choice.svg"
)]
pub struct Optimize {
    #[command(flatten)]
    scenario: ScenarioFlags,
    /// The greatest r and r_f. Under fcfs it is the heuristic's r_f [default: n]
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
            ([], [Point { result: Ok(optimum), .. }]) => candidates(optimum).text(conclusion(optimum)),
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
            optimum.warnings.iter().chain(of_best.filter(|warning| !warning.is(WarningCode::FewJobs))).collect()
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
    let rate = |candidate: &Candidate| candidate.report.get(Metric::SuccessRate).map(|rate| rate.value);
    let some_fail = optimum.candidates.iter().filter_map(rate).any(|rate| rate < 1.0);
    let mut header = ["r", "r_f", &optimum.metric.to_string(), "±", "T̂", "cost.mean", "Ĉ"].map(String::from).to_vec();
    header.extend(some_fail.then_some("success_rate").into_iter().chain(["jobs", ""]).map(String::from));
    let row = |(index, candidate): (usize, &Candidate)| {
        let Candidate { r, r_f, outcome, report } = candidate;
        let is_rough = report.status == Status::Imprecise && report.jobs > 0;
        let remarks =
            [is_rough.then_some(", imprecise"), (optimum.heuristic == Some(index)).then_some(", the heuristic's")];
        let mut cells = vec![
            r.to_string(),
            r_f.to_string(),
            value(candidate, optimum.metric),
            report.get(optimum.metric).map(|found| describe::number(found.half_width(), 2)).unwrap_or_default(),
            table::estimate(report.estimate.t_hat(), 4),
            value(candidate, Metric::Cost),
            table::estimate(report.estimate.c_hat(), 4),
        ];
        cells.extend(some_fail.then(|| value(candidate, Metric::SuccessRate)));
        cells.push(table::count(report.jobs));
        cells.push(outcome.to_string() + &remarks.into_iter().flatten().collect::<String>());
        cells
    };
    let (best_for_r, last) = (optimum.best_for_r(), header.len() - 1);
    let is_shown = |&(index, _): &(usize, _)| best_for_r[index] || optimum.heuristic == Some(index);
    let rows: Vec<Vec<String>> =
        [header].into_iter().chain(optimum.candidates.iter().enumerate().filter(is_shown).map(row)).collect();
    let has_more = rows.len() <= optimum.candidates.len();
    let note = if has_more { "Each r is shown with the r_f that did best. JSON has every pair.\n" } else { "" };
    Page::default().table(rows, |column| column == last).text(format!("\n{note}Searched {}.\n", optimum.searched))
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
        match optimum.best() {
            Some(_) if optimum.status != Status::Ok => "The best so far is",
            Some(_) if !optimum.is_exhaustive() => "The best of those is",
            _ => "The best is",
        },
        optimum.best(),
        if optimum.status == Status::Infeasible { "none is feasible" } else { "the run cannot tell" },
    );
    let fails_more = optimum.candidates.iter().any(|candidate| candidate.outcome == CandidateStatus::FailsMore);
    let rivals = if fails_more { " and fails about as few jobs" } else { "" };
    text.extend(optimum.gap.map(|gap| {
        let margin =
            if gap > 0.0 { format!(" by more than {}%", describe::number(100.0 * gap, 2)) } else { String::new() };
        format!("With 95% confidence, no feasible pair that was searched{rivals} is better{margin}.\n")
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
    let optima = || sweep.points.iter().filter_map(|point| point.result().ok());
    let has_r_f = optima().any(|optimum| optimum.searched.has_r_f());
    let names = ["heuristic's r", "T̂", &name, "best r"].into_iter().chain(has_r_f.then_some("r_f"));
    header.extend(names.chain([&name, "cost.mean", "regret", ""]).map(String::from));
    // A search that is the same at every point is told once, under the table.
    let searched =
        optima().next().map(|optimum| optimum.searched).filter(|&it| optima().all(|other| other.searched == it));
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
                ]);
                cells.extend(has_r_f.then(|| cell(best, &|it| it.r_f.to_string())));
                cells.extend([
                    cell(best, &found),
                    cell(best, &|it| value(it, Metric::Cost)),
                    optimum.regret_in(subject).map_or(table::NONE.into(), percent),
                ]);
                let status = (optimum.status != Status::Ok).then(|| optimum.status.to_string());
                let by = (optimum.metric != subject).then(|| format!("by {}", optimum.metric));
                let own = searched.is_none().then(|| format!("searched {}", optimum.searched));
                status.into_iter().chain(by).chain(own).collect::<Vec<_>>().join(", ")
            },
        );
        cells.resize(header.len() - 1, String::new());
        cells.push(note);
        cells
    };
    let rows: Vec<Vec<String>> = [header.clone()].into_iter().chain(sweep.points.iter().map(row)).collect();
    let page = Page::default().table(rows, |column| column + 1 == header.len());
    searched.into_iter().fold(page, |page, searched| page.text(format!("\nSearched {searched}.\n")))
}
