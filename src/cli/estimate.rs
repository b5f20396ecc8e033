use clap::Args;

use super::flags::{ScenarioFlags, VaryFlags};
use super::output::OutputAndPlotFlags;
use super::page::Page;
use super::results::{self, Results};
use super::{Answer, table};
use crate::error::Result;
use crate::output::report::best::{self, Mark};
use crate::output::report::standing::Standing;
use crate::output::report::{Point, Sweep, describe};
use crate::theory;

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
    threads: super::execution::ThreadFlags,
    #[command(flatten)]
    output: OutputAndPlotFlags,
}

impl Estimate {
    pub fn execute(self) -> Result<Answer> {
        let scenario = self.vary.apply(self.scenario.scenario()?)?;
        let output = self.output.open(&scenario.files())?;
        let sweep = self.threads.with_runner(output.quiet, |runner| runner.estimate(&scenario))?;
        output.present(&sweep).map(|()| Answer::Yes)
    }
}

impl Results for Sweep<theory::Estimate> {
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
        results::warnings_of_sweep(self, |_| Vec::new())
    }

    fn labels(&self) -> serde_json::Value {
        results::labels(self)
    }
}

fn page(sweep: &Sweep<theory::Estimate>) -> Page {
    let marks = best::mark(
        &sweep.scenario,
        &sweep.keys,
        sweep.points.iter().map(|p| (&p.labels[..], p.result().ok().and_then(|e| e.t_hat().map(Standing::exact)))),
    );
    let header = sweep.keys.iter().map(|key| describe::symbol(key)).chain(["T̂", "Ĉ", ""].map(String::from)).collect();
    let row = |(point, mark): (&Point<theory::Estimate>, Mark)| {
        let cells = match point.result() {
            Ok(estimate) => [
                table::estimate(estimate.t_hat(), 7),
                table::estimate(estimate.c_hat(), 7),
                if mark == Mark::Best { "least T̂" } else { "" }.into(),
            ],
            Err(error) => [String::new(), String::new(), format!("invalid: {error}")],
        };
        point.labels.iter().map(describe::label).chain(cells).collect()
    };
    let rows: Vec<Vec<String>> = [header].into_iter().chain(sweep.points.iter().zip(marks).map(row)).collect();
    Page::titled(describe::system(&sweep.scenario)).table(rows, |column| column == sweep.keys.len() + 2)
}
