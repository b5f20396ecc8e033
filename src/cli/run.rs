use clap::Args;

use super::execution::ExecutionFlags;
use super::flags::ScenarioFlags;
use super::logs::LogFlags;
use super::output::OutputAndPlotFlags;
use super::page::Page;
use super::results::Results;
use super::{Answer, table, target};
use crate::error::{Error, Result, printable};
use crate::model::metric::{Metric, Statistic};
use crate::output::report::{Group, Report, Status, describe};
use crate::theory::{Theory, TheoryKind};

/// Simulate one system: its latency, cost and capacity, beside T̂ and Ĉ
#[derive(Args)]
#[command(after_help = "Example:\n  kofn run -n 10 -k 5 --lambda 1 --service exponential:rate=1 --plot tail.svg")]
pub struct Run {
    #[command(flatten)]
    scenario: ScenarioFlags,
    #[command(flatten)]
    execution: ExecutionFlags,
    #[command(flatten)]
    output: OutputAndPlotFlags,
    #[command(flatten)]
    logs: LogFlags,
}

impl Run {
    pub fn execute(self) -> Result<Answer> {
        let scenario = self.scenario.scenario()?;
        let output = self.output.open(&scenario.files())?;
        if let Some(path) = self.logs.paths().next().filter(|_| scenario.has("serving")) {
            let message = "cannot show `serving`, whose two pools are simulated apart; leave it out";
            return Err(Error::input(message).at(path.display()));
        }
        let logs = self.logs.open(&scenario.files())?;
        target::check_distinct(self.output.paths().chain(self.logs.paths()))?;
        let (report, first) = self.execution.with_runner(output.quiet, |runner| runner.run_to_follow(&scenario))?;
        output.present(&report)?;
        logs.write(&first, title(&report))?;
        Ok(if report.status == Status::Unstable { Answer::No } else { Answer::Yes })
    }
}

impl Results for Report {
    fn page(&self) -> Page {
        page(self)
    }

    fn json(&self) -> String {
        self.to_json()
    }

    fn csv(&self) -> String {
        self.to_csv()
    }

    fn warning_lines(&self) -> Vec<String> {
        self.warnings.iter().map(ToString::to_string).collect()
    }
}

fn page(report: &Report) -> Page {
    let mut rows = vec![["", "value", "95% interval", ""].map(String::from).to_vec()];
    for &(metric, interval) in &report.metrics {
        if report.status == Status::Unstable && metric.needs_stability() && metric.level().is_some() {
            continue;
        }
        let digits = describe::digits(interval);
        let ends = match interval {
            Some(interval) if interval.low < interval.high => {
                [interval.low, interval.high].map(|x| describe::number(x, digits)).join(" to ")
            }
            _ => String::new(),
        };
        let estimate = match metric {
            _ if report.is_of_trace() => String::new(),
            Metric::MEAN_LATENCY => format!("T̂ = {}", table::estimate(report.estimate.t_hat(), 4)),
            Metric::Cost => format!("Ĉ = {}", table::estimate(report.estimate.c_hat(), 4)),
            _ => String::new(),
        };
        rows.push(vec![
            metric.to_string(),
            table::number(interval.map(|interval| interval.value), digits),
            ends,
            estimate,
        ]);
    }

    let rate = table::estimate(Some(report.arrival_rate).filter(|rate| rate.is_finite()), 4);
    let verdict = match report.status {
        Status::Unstable if report.groups.iter().any(Group::is_metastable) => {
            format!("at λ = {rate}, it runs well until a backlog builds up, which never drains")
        }
        Status::Unstable if report.get(Metric::Capacity).is_none() => {
            format!("at λ = {rate}, the backlog keeps growing")
        }
        _ if report.is_of_trace() => {
            let jobs = report.jobs / report.replications as u64;
            let jobs = if jobs == 1 { "1 job".into() } else { format!("{} jobs", table::count(jobs)) };
            match report.replications {
                1 => format!("{jobs}, replayed once, as nothing is random"),
                count => format!("{jobs}, replayed {} times", table::count(count as u64)),
            }
        }
        Status::Unstable => format!("λ = {rate} is not below the capacity, so the queues grow without bound"),
        _ => format!(
            "{} jobs at λ = {rate}, in {} replications, {} engine",
            table::count(report.jobs),
            report.replications,
            report.engine
        ),
    };
    let adapted = report.adapted_r.map_or(String::new(), |r| format!("adapt last chose r = {r}\n"));
    let speeds = report.speeds().map_or(String::new(), first_speeds);
    let page = Page::default().text(format!("{}\n{}: {verdict}\n{adapted}{speeds}\n", title(report), report.status));
    page.table(rows, |column| column != 1).then(groups(report)).then(theory(report))
}

/// A line with as many as fit on it.
fn first_speeds(speeds: &[f64]) -> String {
    const SHOWN: usize = 10;
    let shown: Vec<String> = speeds.iter().take(SHOWN).map(|&speed| describe::number(speed, 3)).collect();
    let rest = if speeds.len() > SHOWN { ", … (JSON lists all)" } else { "" };
    format!("speeds: {}{rest}\n", shown.join(", "))
}

fn title(report: &Report) -> String {
    describe::coded_system(&report.scenario.clone().unwrap_or_default(), report.code.as_ref())
}

/// The classes, or how the system runs until it collapses.
fn groups(report: &Report) -> Page {
    let shown =
        [Metric::MEAN_LATENCY, Metric::Latency(Statistic::Quantile(0.99)), Metric::Wait(Statistic::Mean), Metric::Cost];
    let row = |class: &Group| {
        let name = class.path.last().map_or("", String::as_str);
        let mut cells = vec![printable(name), table::count(class.jobs.unwrap_or(0))];
        cells.extend(shown.map(|metric| table::number(class.get(metric).map(|it| it.value), 4)));
        cells.insert(3, class.get(shown[0]).map(|mean| describe::number(mean.half_width(), 2)).unwrap_or_default());
        cells
    };
    let title = if report.groups.iter().any(Group::is_metastable) { "" } else { "class" };
    let header =
        [title, "jobs", "latency.mean", "±", "latency.p99", "wait.mean", "cost.mean"].map(String::from).to_vec();
    let shown = report.groups.iter().filter(|group| report.status != Status::Unstable || group.is_metastable());
    let rows = [header].into_iter().chain(shown.map(row));
    match report.groups.iter().any(|class| class.jobs > Some(0)) {
        true => Page::default().text("\n").table(rows.collect(), |column| column == 0),
        false => Page::default(),
    }
}

fn theory(report: &Report) -> Page {
    let row = |known: &Theory| {
        let sign = match known.kind() {
            TheoryKind::Exact => "=",
            TheoryKind::Lower => "≥",
            TheoryKind::Upper => "≤",
            TheoryKind::Approximation => "≈",
        };
        vec![known.metric(), format!("{sign} {}", describe::number(known.value(), 6)), known.name().into()]
    };
    match report.theory.iter().map(row).collect::<Vec<_>>() {
        rows if rows.is_empty() => Page::default(),
        rows => Page::default().text("\nBy theory:\n").list(rows),
    }
}
