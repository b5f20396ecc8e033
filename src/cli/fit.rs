use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::flags::assignment;
use super::output::{Format, Output, Picture};
use super::page::Page;
use super::results::Results;
use super::target::Target;
use super::{Answer, table};
use crate::error::{Error, Result};
use crate::lab::{self, Fitted};
use crate::output::report::describe;

/// Find the distribution that fits measured times
#[derive(Args)]
#[command(
    after_help = "Example:\n  kofn fit timings.csv --column seconds --where size=large --out model.json --plot fit.svg"
)]
pub struct Fit {
    /// A table of times, or a hyperfine export
    file: PathBuf,
    /// A name or a number from 1; in a hyperfine export, of a command
    #[arg(long, value_name = "C")]
    column: Option<String>,
    /// Only rows that have this value
    #[arg(long = "where", value_name = "C=V")]
    filters: Vec<String>,
    /// The decimal mark, if the table does not show it
    #[arg(long, value_name = "MARK", value_parser = [".", ","])]
    decimal: Option<String>,
    /// Save a model for a scenario's `service`: the best that fits, or else the samples themselves
    #[arg(long, value_name = "MODEL")]
    out: Option<PathBuf>,
    /// Draw the density and the tail against the data, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// What standard output gets
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// No warnings
    #[arg(long, short)]
    quiet: bool,
}

impl Fit {
    pub fn execute(self) -> Result<Answer> {
        if let Some(path) = self.out.as_deref().filter(|path| super::output::extension(path) != "json") {
            return Err(Error::input("is to hold a model, which is JSON; end it in .json").at(path.display()));
        }
        let inputs = std::slice::from_ref(&self.file);
        let model = self.out.as_deref().map(|path| Target::open(path, inputs)).transpose()?;
        let picture = self.plot.as_deref().map(|path| Picture::open(path, inputs)).transpose()?;
        let output = Output::printing(self.format, picture, self.quiet);

        let fit = lab::Fit::read(self.selection()?, Some(&self.file))?;
        let saved =
            model.iter().try_for_each(|target| target.write(format!("{:#}\n", self.described(&fit)).as_bytes()));
        output.present(&fit)?;
        saved.map(|()| Answer::Yes)
    }

    /// The keys of an empirical distribution that the flags stand for.
    fn selection(&self) -> Result<Value> {
        let mut empirical = json!({});
        if let Some(column) = &self.column {
            empirical["column"] = column.parse::<u64>().map_or_else(|_| column.as_str().into(), Value::from);
        }
        for filter in &self.filters {
            let (column, value) = assignment("--where", filter, "size=large")?;
            if !empirical["where"][column].is_null() {
                return Err(Error::input(format!("names `{column}` twice; keep one of them")).at("--where"));
            }
            empirical["where"][column] = value.into();
        }
        if let Some(mark) = &self.decimal {
            empirical["decimal"] = mark.as_str().into();
        }
        Ok(empirical)
    }

    fn described(&self, fit: &lab::Fit) -> Value {
        let name = self.file.file_name().unwrap_or_default().to_string_lossy();
        let mut model = fit.model.clone();
        model["description"] = format!("From {} times in {name}.", fit.count()).into();
        model
    }
}

impl Results for lab::Fit {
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
        self.warnings.iter().map(ToString::to_string).collect()
    }
}

fn page(fit: &lab::Fit) -> Page {
    let least = fit.fits[0].aic;
    let row = |fitted: &Fitted| {
        let mut shown = fitted.distribution.clone();
        for value in shown.as_object_mut().into_iter().flat_map(|entries| entries.values_mut()) {
            *value = value.as_f64().map_or(value.clone(), |number| describe::number(number, 5).into());
        }
        vec![
            describe::label(&shown),
            fitted.aic.zip(least).map_or(table::NONE.into(), |(aic, least)| format!("{:.1}", aic - least)),
            format!("{:.4}", fitted.ks),
            table::estimate(fitted.mean, 4),
            if fitted.flaw.is_some() { "poor" } else { "fits" }.into(),
        ]
    };
    let header = ["", "AIC − least", "KS", "mean", ""].map(String::from).to_vec();
    let rows: Vec<Vec<String>> = [header].into_iter().chain(fit.fits.iter().map(row)).collect();
    let verdict = match describe::label(&fit.model["kind"]).as_str() {
        "empirical" => "No family fits. Use the samples themselves: `empirical`.".into(),
        kind => format!("Use {kind}."),
    };
    let (count, mean) = (table::count(fit.count() as u64), describe::number(fit.mean(), 4));
    let page = Page::titled(format!("{count} times, with mean {mean}"));
    page.table(rows, |column| column % 4 == 0).text(format!("\n{verdict}\n"))
}
