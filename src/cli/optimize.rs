use clap::Args;

use super::execution::ExecutionFlags;
use super::exit::Answer;
use super::flags::{ScenarioFlags, VaryFlags};
use super::output::OutputAndPlotFlags;
use crate::error::Result;
use crate::output::report::Results;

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
        let answer = if sweep.results().any(|optimum| optimum.best().is_some()) { Answer::Yes } else { Answer::No };
        output.present(&Results::Optima(sweep)).map(|()| answer)
    }
}
