use clap::Args;

use super::flags::{ExecutionFlags, ScenarioFlags, VaryFlags};
use super::output::{Format, OutputAndPlotFlags};
use super::{Answer, table};
use crate::error::Result;
use crate::metric::{Metric, Statistic};
use crate::report::{self, Point, Report, Status, best, describe};

/// Simulate a grid of systems, and find the best r
#[derive(Args)]
#[command(after_help = "Example:\n  kofn sweep -n 20 -k 3 --policy gang --service exponential:rate=1,shift=1 \\\n    \
                        --vary r=3..20 --vary arrival_rate=0.5,1,1.5 --plot redundancy.svg")]
pub struct Sweep {
    #[command(flatten)]
    scenario: ScenarioFlags,
    #[command(flatten)]
    vary: VaryFlags,
    #[command(flatten)]
    execution: ExecutionFlags,
    #[command(flatten)]
    output: OutputAndPlotFlags,
}

impl Sweep {
    pub fn execute(self) -> Result<Answer> {
        let scenario = self.vary.apply(self.scenario.scenario()?)?;
        let output = self.output.open(&scenario.files())?;
        let sweep = self.execution.with_runner(output.quiet, |runner| runner.sweep(&scenario))?;
        output.deliver(|format| match format {
            Format::Table => to_table(&sweep),
            Format::Json => sweep.to_json(),
            Format::Csv => sweep.to_csv(),
        })?;
        output.warn_of_sweep(&sweep, |report| {
            // Most sweeps have a point whose farthest quantile is null. That matters if it was asked for.
            let is_asked = !sweep.scenario["run"]["quantiles"].is_null() || report.get(report.subject).is_none();
            report.warnings.iter().filter(|warning| is_asked || warning.code() != "few-jobs").collect()
        });
        Ok(Answer::Yes)
    }
}

fn to_table(sweep: &report::Sweep) -> String {
    let reports = || sweep.points.iter().filter_map(|point| point.result().ok());
    // One metric decides for the whole table, though a point with no mean falls back on its median.
    let subject = reports()
        .filter(|report| report.status != Status::Unstable)
        .map(|report| report.subject)
        .find(|&subject| subject != Metric::MEDIAN_LATENCY)
        .unwrap_or(Metric::MEDIAN_LATENCY);
    let mut others = Vec::new();
    let candidates =
        reports().map(|report| report.subject).chain([Metric::Latency(Statistic::Quantile(0.99)), Metric::Makespan]);
    for metric in candidates.filter(|metric| ![Metric::MEAN_LATENCY, Metric::Cost].contains(metric)) {
        if !others.contains(&metric) && reports().any(|report| report.get(metric).is_some()) {
            others.push(metric);
        }
    }

    let value = |report: &Report, metric| report.get(metric).map(|interval| interval.value);
    let is_best = best::mark(
        &sweep.scenario,
        &sweep.keys,
        sweep.points.iter().map(|p| (&p.labels[..], p.result().ok().and_then(|r| value(r, subject)))),
    );
    let mut header: Vec<String> = sweep.keys.iter().map(|key| describe::symbol(key)).collect();
    let by_load = best::is_by_load(&sweep.scenario) && !sweep.keys.iter().any(|key| key == "arrival_rate");
    header.extend(by_load.then(|| "λ".into()));
    header.extend(["latency.mean", "±", "T̂"].map(String::from));
    header.extend(others.iter().map(Metric::to_string));
    header.extend(["cost.mean", "Ĉ", "utilization", ""].map(String::from));

    let row = |(point, &is_best): (&Point, &bool)| {
        let mut cells: Vec<String> = point.labels.iter().map(describe::label).collect();
        let note = match point.result() {
            Err(error) => format!("invalid: {error}"),
            Ok(report) => {
                let mean = report.get(Metric::MEAN_LATENCY);
                cells.extend(by_load.then(|| describe::number(report.arrival_rate, 4)));
                cells.push(table::number(value(report, Metric::MEAN_LATENCY), 4));
                cells.push(mean.map(|mean| describe::number(mean.half_width(), 2)).unwrap_or_default());
                cells.push(table::estimate(report.estimate.t_hat(), 4));
                cells.extend(
                    others.iter().chain(&[Metric::Cost]).map(|&metric| table::number(value(report, metric), 4)),
                );
                cells.push(table::estimate(report.estimate.c_hat(), 4));
                cells.push(table::number(value(report, Metric::Utilization), 3));
                let status = (report.status != Status::Ok).then(|| report.status.to_string());
                status.into_iter().chain(is_best.then(|| "best r".into())).collect::<Vec<_>>().join(", ")
            }
        };
        cells.resize(header.len() - 1, String::new());
        cells.push(note);
        cells
    };
    let rows: Vec<Vec<String>> =
        [header.clone()].into_iter().chain(sweep.points.iter().zip(&is_best).map(row)).collect();
    let table = table::align(&rows, |column| column + 1 == header.len());
    format!("{}\n\n{table}{}", describe::system(&sweep.scenario), summary(sweep, subject, &is_best))
}

/// A line for each best point, with the values of r whose intervals reach it.
fn summary(sweep: &report::Sweep, subject: Metric, is_best: &[bool]) -> String {
    let r = match sweep.keys.iter().position(|key| key == "r") {
        Some(_) if best::is_by_load(&sweep.scenario) => {
            return "\nAt a fixed load, λ changes with the capacity of each r. For the best r, give λ instead.\n"
                .into();
        }
        Some(r) if is_best.contains(&true) => r,
        _ => return String::new(),
    };
    let others = |point: &Point| [&point.labels[..r], &point.labels[r + 1..]].concat();
    let interval = |point: &Point| point.result().ok()?.get(subject);
    let mut groups: std::collections::HashMap<_, Vec<&Point>> = std::collections::HashMap::new();
    sweep.points.iter().for_each(|point| groups.entry(others(point)).or_default().push(point));

    // In the order of the other keys, which is that of each group's first point.
    let mut bests: Vec<&Point> =
        sweep.points.iter().zip(is_best).filter(|(_, is_best)| **is_best).map(|(point, _)| point).collect();
    bests.sort_by_key(|point| std::ptr::from_ref(groups[&others(point)][0]));
    let keys = [&sweep.keys[..r], &sweep.keys[r + 1..]].concat();
    let line = |best: &Point| {
        let least = interval(best)?;
        let is_close = |point: &&&Point| {
            point.labels != best.labels && interval(point).is_some_and(|other| other.low <= least.high)
        };
        let close: Vec<String> =
            groups[&others(best)].iter().filter(is_close).map(|point| describe::label(&point.labels[r])).collect();
        let close =
            if close.is_empty() { String::new() } else { format!("intervals overlap with r = {}", close.join(", ")) };
        let best_r = format!("r = {}", describe::label(&best.labels[r]));
        Some(vec![table::place(&keys, &others(best)), best_r, describe::number(least.value, 4), close])
    };
    format!(
        "\nThe best r, by {subject}:\n{}",
        table::align(&bests.into_iter().filter_map(line).collect::<Vec<_>>(), |_| true)
    )
}
