use clap::Args;

use super::execution::ExecutionFlags;
use super::exit::{Answer, INTERRUPTED};
use super::flags::ScenarioFlags;
use super::output::OutputAndPlotFlags;
use crate::error::{Error, Result};
use crate::lab;
use crate::output::report::Results;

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
        // The first Ctrl-C ends the run and keeps its results. A second one exits at once.
        let on_interrupt =
            || if lab::is_interrupted() { std::process::exit(INTERRUPTED.into()) } else { lab::interrupt() };
        ctrlc::set_handler(on_interrupt).map_err(|error| Error::failed(format!("cannot watch for Ctrl-C: {error}")))?;
        let measurement = self.execution.with_runner(output.quiet, |runner| runner.measure(&scenario))?;
        output.present(&Results::Measurement(measurement.into())).map(|()| Answer::Yes)
    }
}
