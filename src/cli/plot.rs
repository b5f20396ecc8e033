use std::path::PathBuf;

use clap::Args;

use super::{flags::read_input, output::Answer};
use crate::error::Result;
use crate::input::io::MEGABYTE;
use crate::output::plot::{self, Choices, Picture};
use crate::output::report::Results;

/// Draw saved results again
#[derive(Args)]
#[command(after_help = "Example:\n  kofn plot results.json --x cost.mean --y latency.p99 --out tradeoff.svg")]
pub struct Plot {
    /// The JSON of run, sweep, estimate, optimize, fit, measure or validate, or - for standard input
    results: PathBuf,
    /// The picture, as .svg or .png
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// A varied key or a metric [default: the first varied key]
    #[arg(long, value_name = "NAME")]
    x: Option<String>,
    /// A varied key or a metric [default: the scenario's run.metric]
    #[arg(long, value_name = "NAME")]
    y: Option<String>,
    /// A curve for each of its values [default: the second varied key]
    #[arg(long, value_name = "NAME")]
    series: Option<String>,
    /// A panel for each of its values [default: the other varied keys]
    #[arg(long, value_name = "NAME")]
    panel: Option<String>,
    /// The axes that are logarithmic [default: y, if it spans a factor of ten]
    #[arg(long, value_name = "AXES", value_parser = ["x", "y", "none"], value_delimiter = ',')]
    log: Vec<String>,
}

impl Plot {
    pub fn execute(self) -> Result<Answer> {
        let picture = Picture::open(&self.out, std::slice::from_ref(&self.results))?;
        let text = read_input(&self.results, 4096 * MEGABYTE)?;
        let results = Results::from_json(&text).map_err(|error| error.at(self.results.display()))?;
        let log = (!self.log.is_empty()).then(|| (self.log.contains(&"x".into()), self.log.contains(&"y".into())));
        let choices = Choices { x: self.x, y: self.y, series: self.series, panel: self.panel, log };
        picture.save(plot::figure(&results, &choices)).map(|()| Answer::Yes)
    }
}
