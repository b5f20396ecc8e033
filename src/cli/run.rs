use clap::Args;

use super::flags::{ExecutionFlags, ScenarioFlags};
use super::output::{Format, OutputAndPlotFlags};
use super::{Answer, table};
use crate::error::Result;
use crate::metric::Metric;
use crate::report::{Report, Status, describe};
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
}

impl Run {
    pub fn execute(self) -> Result<Answer> {
        let scenario = self.scenario.scenario()?;
        let output = self.output.open(&scenario.files())?;
        let report = self.execution.with_runner(output.quiet, |runner| runner.run(&scenario))?;
        output.deliver(|format| match format {
            Format::Table => to_table(&report),
            Format::Json => report.to_json(),
            Format::Csv => report.to_csv(),
        })?;
        output.warn_each(&report.warnings);
        Ok(if report.status == Status::Unstable { Answer::No } else { Answer::Yes })
    }
}

fn to_table(report: &Report) -> String {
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
        Status::Unstable => format!("λ = {rate} is not below the capacity, so the queues grow without bound"),
        _ => format!(
            "{} jobs at λ = {rate}, in {} replications, {} engine",
            table::count(report.jobs),
            report.replications,
            report.engine
        ),
    };
    let system = describe::coded_system(&report.scenario.clone().unwrap_or_default(), report.code.as_ref());
    format!("{system}\n{}: {verdict}\n\n{}{}", report.status, table::align(&rows, |column| column != 1), theory(report))
}

fn theory(report: &Report) -> String {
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
        rows if rows.is_empty() => String::new(),
        rows => format!("\nBy theory:\n{}", table::align(&rows, |_| true)),
    }
}
