//! Where results go: standard output, a file, a plot.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::results::Results;
use super::target::Target;
use crate::error::{Error, Result};
use crate::output::plot::{Figure, Plot};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// What standard output gets [default: table]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Also save the results, as .json, .csv or .txt
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// No progress and no warnings; with --out, no table either
    #[arg(long, short)]
    quiet: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputAndPlotFlags {
    #[command(flatten)]
    output: OutputFlags,
    /// Also draw the results, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

impl OutputAndPlotFlags {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.output.out.iter().chain(&self.plot)
    }

    pub fn open(&self, inputs: &[PathBuf]) -> Result<Output> {
        let picture = self.plot.as_deref().map(|path| Picture::open(path, inputs)).transpose()?;
        Ok(Output { picture, ..self.output.open(inputs)? })
    }
}

/// Destinations that were found writable before the work began.
pub struct Output {
    printed: Option<Format>,
    saved: Option<(Target, Format)>,
    picture: Option<Picture>,
    /// Whether progress and warnings are left out.
    pub quiet: bool,
}

impl OutputFlags {
    /// `inputs` are the files that the command reads, which must not be overwritten.
    pub fn open(&self, inputs: &[PathBuf]) -> Result<Output> {
        let saved = |path: &PathBuf| {
            let format = match extension(path).as_str() {
                "json" => Some(Format::Json),
                "csv" => Some(Format::Csv),
                "txt" => Some(Format::Table),
                _ => self.format,
            };
            let unknown = || {
                Error::input("its ending names no format; use .json, .csv or .txt, or give --format").at(path.display())
            };
            Ok((Target::open(path, inputs)?, format.ok_or_else(unknown)?))
        };
        Ok(Output {
            printed: self.format.or((!self.quiet || self.out.is_none()).then_some(Format::Table)),
            saved: self.out.as_ref().map(saved).transpose()?,
            picture: None,
            quiet: self.quiet,
        })
    }
}

impl Output {
    /// For a command whose `--out` is not its results.
    pub fn printing(format: Format, picture: Option<Picture>, quiet: bool) -> Self {
        Self { printed: Some(format), saved: None, picture, quiet }
    }

    /// As for `--out` alone.
    pub fn saving(out: Option<PathBuf>, inputs: &[PathBuf]) -> Result<Self> {
        OutputFlags { format: None, out, quiet: true }.open(inputs)
    }

    /// Each destination gets its turn, even if another has failed.
    pub fn deliver(&self, render: impl Fn(Format) -> String) -> Result<()> {
        self.save(&render).and(self.show(&render))
    }

    /// Delivers the results, and tells their warnings.
    pub fn present(&self, results: &dyn Results) -> Result<()> {
        self.deliver(|format| results.render(format)).map(|()| self.warn(results.warning_lines()))
    }

    /// Writes the file, if there is one.
    pub fn save(&self, render: impl Fn(Format) -> String) -> Result<()> {
        self.saved.iter().try_for_each(|(target, format)| target.write(render(*format).as_bytes()))
    }

    /// Prints and draws.
    pub fn show(&self, render: impl Fn(Format) -> String) -> Result<()> {
        let printed = self.printed.into_iter().try_for_each(|format| print(&render(format)));
        let drawn = self.picture.iter().try_for_each(|picture| picture.draw(&Plot::from_json(&render(Format::Json))?));
        printed.and(drawn)
    }

    /// On standard error.
    pub fn warn(&self, warnings: impl IntoIterator<Item = impl std::fmt::Display>) {
        warnings.into_iter().filter(|_| !self.quiet).for_each(|warning| super::tell("warning", warning));
    }

    /// Where a sweep keeps its points until they are saved.
    pub fn partial(&self) -> Option<PathBuf> {
        self.saved.as_ref()?.0.partial()
    }
}

pub fn print(text: &str) -> Result<()> {
    let mut stdout = super::target::Sink(std::io::stdout().lock());
    let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    written.map_err(|error| Error::failed(format!("cannot be written: {error}")).at("standard output"))
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub struct Picture {
    target: Target,
    is_png: bool,
}

impl Plot {
    /// Saves the picture as `.svg` or `.png`. The file is replaced whole, or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Picture::open(path.as_ref(), &[])?.draw(self)
    }
}

impl Picture {
    pub fn open(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        match extension(path).as_str() {
            kind @ ("svg" | "png") => Ok(Self { target: Target::open(path, inputs)?, is_png: kind == "png" }),
            _ => Err(Error::input("its ending names no kind of picture; use .svg or .png").at(path.display())),
        }
    }

    pub fn draw(&self, plot: &Plot) -> Result<()> {
        self.save(&plot.figure().map_err(|error| error.at("the plot"))?)
    }

    pub fn save(&self, figure: &Figure) -> Result<()> {
        self.target.write(&if self.is_png { figure.to_png()? } else { figure.to_svg()?.into_bytes() })
    }
}
