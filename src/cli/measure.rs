use clap::Args;

use super::execution::ExecutionFlags;
use super::flags::ScenarioFlags;
use super::output::{Format, OutputAndPlotFlags};
use super::{Answer, table};
use crate::error::{Error, Result};
use crate::lab;
use crate::numerics::linalg::BACKEND;
use crate::output::report::{Comparison, Measurement, describe};

/// Run the system for real, on threads and coded products, and compare it with its simulation
#[derive(Args)]
#[command(
    after_help = "Example:\n  kofn measure -n 8 -r 4 --code matdot:p=2 --shape 128 --load 0.6 --policy gang \\\n    \
                        --set overhead.task=exponential:mean=0.02 --plot live.svg"
)]
pub struct Measure {
    #[command(flatten)]
    scenario: ScenarioFlags,
    #[command(flatten)]
    execution: ExecutionFlags,
    #[command(flatten)]
    output: OutputAndPlotFlags,
}

impl Measure {
    pub fn execute(self) -> Result<Answer> {
        let scenario = self.scenario.scenario()?;
        let output = self.output.open(&scenario.files())?;
        // A second Ctrl-C does not wait.
        let on_interrupt =
            || if lab::is_interrupted() { std::process::exit(super::INTERRUPTED.into()) } else { lab::interrupt() };
        ctrlc::set_handler(on_interrupt).map_err(|error| Error::failed(format!("cannot watch for Ctrl-C: {error}")))?;
        let measurement = self.execution.with_runner(output.quiet, |runner| runner.measure(&scenario))?;
        output.deliver(|format| match format {
            Format::Table => to_table(&measurement),
            Format::Json => measurement.to_json(),
            Format::Csv => measurement.to_csv(),
        })?;
        output.warn(&measurement.warnings);
        Ok(Answer::Yes)
    }
}

fn to_table(measurement: &Measurement) -> String {
    let milliseconds = |seconds: Option<f64>| table::number(seconds.map(|seconds| 1e3 * seconds), 4);
    let percent = |error: Option<f64>| error.map_or(table::NONE.into(), |error| format!("{:+.1}%", 100.0 * error));
    let row = |Comparison { statistic, found, error }| {
        let [measured, replayed, simulated] = found.map(|found| milliseconds(found.map(|found| found.value)));
        vec![format!("latency.{statistic}"), measured, replayed, percent(error), simulated]
    };
    let (measured, modelled) = (measurement.measured.task_time, measurement.replayed.task_time);
    let error = modelled.zip(measured).map(|(modelled, measured)| modelled / measured - 1.0);
    let task = vec!["encode and multiply".into(), milliseconds(measured), milliseconds(modelled), percent(error)];
    let header = ["ms", "measured", "replayed", "error", "simulated"].map(String::from).to_vec();
    let rows: Vec<Vec<String>> = [header].into_iter().chain(measurement.comparisons().map(row)).chain([task]).collect();

    let simulated = &measurement.simulated;
    let decoded = format!(", all decoded to a relative error of {:.1e}", measurement.max_relative_error);
    format!(
        "{}\n{}: {} jobs at λ = {} on the {BACKEND} backend{}\n\n{}",
        describe::coded_system(&measurement.scenario, simulated.code.as_ref()),
        measurement.status,
        table::count(measurement.jobs as u64),
        table::estimate(Some(simulated.arrival_rate).filter(|rate| rate.is_finite()), 4),
        if measurement.jobs > 0 { &decoded } else { "" },
        table::align(&rows, |column| column == 0),
    )
}
