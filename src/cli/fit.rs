use std::path::PathBuf;

use clap::Args;

use super::output::{Answer, PrintFlags};
use super::table_flags::TableFlags;
use crate::error::{Error, Result};
use crate::lab;
use crate::output::plot::Picture;
use crate::output::report::{self, Results};
use crate::output::target::{Target, check_distinct, extension};

/// Find the distribution that fits measured times
#[derive(Args)]
#[command(
    after_help = "Example:\n  kofn fit timings.csv --column seconds --where size=large --out model.json --plot fit.svg"
)]
pub struct Fit {
    /// A table of times, a histogram, or a hyperfine export
    file: PathBuf,
    /// Make the model of this family, such as lognormal, gamma+gamma or mixture, even if it does not win
    #[arg(long, value_name = "KIND")]
    family: Option<String>,
    /// Save a model for a scenario's `service`: the best that fits, or else the samples themselves
    #[arg(long, value_name = "MODEL")]
    out: Option<PathBuf>,
    /// Draw the density and the tail against the data, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    print: PrintFlags,
    #[command(flatten, next_help_heading = "Table")]
    table: TableFlags,
}

impl Fit {
    pub fn execute(self) -> Result<Answer> {
        if let Some(path) = self.out.as_deref().filter(|path| extension(path) != "json") {
            return Err(Error::input("is to hold a model, which is JSON; end it in .json").at(path.display()));
        }
        check_distinct(self.out.iter().chain(&self.plot))?;
        let inputs = std::slice::from_ref(&self.file);
        let model = self.out.as_deref().map(|path| Target::open(path, inputs)).transpose()?;
        let picture = self.plot.as_deref().map(|path| Picture::open(path, inputs)).transpose()?;
        let output = self.print.open(picture);

        let fit = lab::fit_selection(&self.table.selection()?, Some(&self.file), self.family.as_deref())?;
        let saved = model.iter().try_for_each(|target| target.write(self.model_file(&fit)?.as_bytes()));
        output.present(&Results::Fit(fit.into()))?;
        saved.map(|()| Answer::Yes)
    }

    /// The text of the file that `--out` saves.
    fn model_file(&self, fit: &report::Fit) -> Result<String> {
        if fit.model.is_null() {
            let remedy =
                match fit.fits.iter().find(|fitted| fitted.contends && fitted.mean.is_some()).or(fit.fits.first()) {
                    Some(best) => format!("to assume a tail, pick a family, as in `--family {}`", best.family),
                    None => "let more tasks finish".into(),
                };
            let cause = "no family wins, and the samples say nothing beyond their greatest time, which is censored";
            return Err(Error::input(format!("saved nothing, as {cause}; {remedy}")).at("--out"));
        }
        let (name, mut model) = (self.file.file_name().unwrap_or_default().to_string_lossy(), fit.model.clone());
        model["description"] = format!("From {} times in {name}.", fit.count).into();
        Ok(format!("{model:#}\n"))
    }
}
