use clap::Args;

use super::execution::ExecutionFlags;
use super::exit::Answer;
use super::flags::ScenarioFlags;
use super::logs::LogFlags;
use super::output::OutputAndPlotFlags;
use crate::error::Result;
use crate::output::report::{Results, Status};
use crate::output::target;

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
        let logs = self.logs.open(&scenario.files())?;
        target::check_distinct(self.output.paths().chain(self.logs.paths()))?;
        let (report, first) = self.execution.with_runner(output.quiet, |runner| runner.run_to_follow(&scenario))?;
        let (title, answer) =
            (report.title(), if report.status == Status::Unstable { Answer::No } else { Answer::Yes });
        output.present(&Results::Run(report.into()))?;
        logs.write(&first, title).map(|()| answer)
    }
}
