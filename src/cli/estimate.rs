use clap::Args;

use super::execution::ThreadFlags;
use super::exit::Answer;
use super::flags::{ScenarioFlags, VaryFlags};
use super::output::OutputAndPlotFlags;
use crate::error::Result;
use crate::output::report::Results;

/// T̂ and Ĉ alone, with no simulation
#[derive(Args)]
#[command(
    after_help = "Example:\n  kofn estimate -n 20 -k 3 --lambda 1 --service pareto:scale=1,shape=2.2 --vary r=3..20"
)]
pub struct Estimate {
    #[command(flatten)]
    scenario: ScenarioFlags,
    #[command(flatten)]
    vary: VaryFlags,
    #[command(flatten)]
    threads: ThreadFlags,
    #[command(flatten)]
    output: OutputAndPlotFlags,
}

impl Estimate {
    pub fn execute(self) -> Result<Answer> {
        let scenario = self.vary.apply(self.scenario.scenario()?)?;
        let output = self.output.open(&scenario.files())?;
        let sweep = self.threads.with_runner(output.quiet, |runner| runner.estimate(&scenario))?;
        output.present(&Results::Estimates(sweep)).map(|()| Answer::Yes)
    }
}
