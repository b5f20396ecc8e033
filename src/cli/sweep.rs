use clap::Args;

use super::execution::ExecutionFlags;
use super::exit::{Answer, INTERRUPTED, tell};
use super::flags::{ScenarioFlags, VaryFlags, assignment};
use super::output::OutputAndPlotFlags;
use crate::error::{Result, printable};
use crate::output::report::Results;
use crate::study::LongSweep;

/// Simulate a grid of systems, and find the best r
#[derive(Args)]
#[command(after_help = "Example:\n  kofn sweep -n 20 -k 3 --policy gang --service exponential:rate=1,shift=1 \\\n    \
                        --vary r=3..20 --vary arrival_rate=0.5,1,1.5 --plot redundancy.svg")]
pub struct Sweep {
    #[command(flatten)]
    scenario: ScenarioFlags,
    #[command(flatten)]
    vary: VaryFlags,
    /// Also give each point's difference from the one with this value of a varied key, on the same jobs
    #[arg(long, value_name = "KEY=VALUE", help_heading = "Scenario")]
    baseline: Vec<String>,
    #[command(flatten)]
    execution: ExecutionFlags,
    #[command(flatten)]
    output: OutputAndPlotFlags,
    /// Go on with the sweep whose finished points --out FILE has kept in FILE.partial
    #[arg(long, help_heading = "Output")]
    resume: bool,
}

impl Sweep {
    pub fn execute(self) -> Result<Answer> {
        let scenario = self.vary.apply(self.scenario.scenario()?)?;
        let output = self.output.open(&scenario.files())?;
        let baseline: Vec<_> =
            self.baseline.iter().map(|it| assignment("--baseline", it, "policy=gang")).collect::<Result<_>>()?;
        let (long, sweep) = self.execution.with_runner(output.quiet, |runner| {
            let runner = baseline.into_iter().fold(runner, |runner, (key, value)| runner.baseline(key, value));
            let long = LongSweep::new(&scenario, &runner)?;
            let kept = long.keep_beside(output.file.as_ref(), self.resume, "", &runner)?;
            if let Some(partial) = long.partial().map(|path| printable(&path.to_string_lossy())) {
                if self.resume && !output.quiet {
                    tell("resumed", format!("{kept} of {} points were in {partial}", long.points()));
                }
                // This fails if a program that embeds the command has its own handler. The points are safe anyway.
                let _ = ctrlc::try_set_handler(move || {
                    tell("interrupted", format!("the finished points are in {partial}; go on with --resume"));
                    std::process::exit(INTERRUPTED.into())
                });
            }
            long.finish(&runner).map(|sweep| (long, Results::Sweep(sweep)))
        })?;
        let saved = output.save(&sweep);
        long.close(saved.is_ok());
        output.show(&sweep, saved).map(|()| Answer::Yes)
    }
}
