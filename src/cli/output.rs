//! Where results go: standard output, a file, a plot.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use crate::error::{Error, Result};
use crate::plot::Plot;
use crate::warning::Warning;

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
    /// Also draw them, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// No progress and no warnings; with --out, no table either
    #[arg(long, short)]
    pub quiet: bool,
}

/// Destinations that were found writable before the work began.
pub struct Output {
    printed: Option<Format>,
    saved: Option<(Target, Format)>,
    picture: Option<Picture>,
    quiet: bool,
}

impl OutputFlags {
    /// `input` is the file that the command reads, which must not be overwritten.
    pub fn open(&self, input: Option<&Path>) -> Result<Output> {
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
            Ok((Target::open(path, input)?, format.ok_or_else(unknown)?))
        };
        Ok(Output {
            printed: self.format.or((!self.quiet || self.out.is_none()).then_some(Format::Table)),
            saved: self.out.as_ref().map(saved).transpose()?,
            picture: self.plot.as_deref().map(|path| Picture::open(path, input)).transpose()?,
            quiet: self.quiet,
        })
    }
}

impl Output {
    /// Each destination gets its turn, even if another has failed.
    pub fn deliver(&self, render: impl Fn(Format) -> String) -> Result<()> {
        let saved = self.saved.iter().try_for_each(|(target, format)| target.write(render(*format).as_bytes()));
        let printed = self.printed.into_iter().try_for_each(|format| print(&render(format)));
        let drawn = self.picture.iter().try_for_each(|picture| picture.draw(&Plot::from_json(&render(Format::Json))?));
        saved.and(printed).and(drawn)
    }

    /// Tells the first warning of each kind, with where it was found and how often.
    pub fn warn<'a>(&self, warnings: impl Iterator<Item = (String, &'a Warning)>) {
        let mut kinds: Vec<(String, &Warning, usize)> = Vec::new();
        for (place, warning) in warnings.filter(|_| !self.quiet) {
            match kinds.iter_mut().find(|(_, first, _)| first.code() == warning.code()) {
                Some((.., others)) => *others += 1,
                None => kinds.push((place, warning, 0)),
            }
        }
        for (place, warning, others) in kinds {
            match (place.as_str(), others) {
                ("", _) => super::tell("warning", warning),
                (_, 0) => super::tell("warning", format!("at {place}: {warning}")),
                _ => super::tell("warning", format!("at {place}, and {others} more: {warning}")),
            }
        }
    }
}

fn print(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(|error| Error::failed(format!("cannot be written: {error}")).at("standard output")),
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub struct Picture {
    target: Target,
    is_png: bool,
}

impl Picture {
    pub fn open(path: &Path, input: Option<&Path>) -> Result<Self> {
        match extension(path).as_str() {
            kind @ ("svg" | "png") => Ok(Self { target: Target::open(path, input)?, is_png: kind == "png" }),
            _ => Err(Error::input("its ending names no kind of picture; use .svg or .png").at(path.display())),
        }
    }

    pub fn draw(&self, plot: &Plot) -> Result<()> {
        let bytes = if self.is_png { plot.to_png() } else { plot.to_svg().map(String::into_bytes) };
        self.target.write(&bytes.map_err(|error| error.at(self.target.given.display()))?)
    }
}

/// A file that is replaced whole, or not at all.
struct Target {
    given: PathBuf,
    /// With links followed, so that they stay links.
    real: PathBuf,
}

impl Target {
    fn open(path: &Path, input: Option<&Path>) -> Result<Self> {
        let target = Self { given: path.into(), real: path.canonicalize().unwrap_or(path.into()) };
        let refuse = |problem: String| Err(Error::input(problem).at(path.display()));
        if input.and_then(|input| input.canonicalize().ok()).is_some_and(|input| input == target.real) {
            return refuse("is also the input, which would be lost; name another file".into());
        }
        if target.real.is_dir() {
            return refuse("is a directory; name a file".into());
        }
        let trial = if target.is_special() { Ok(()) } else { target.draft().map(drop) };
        match trial {
            Ok(()) => Ok(target),
            Err(error) => refuse(format!(
                "cannot be written ({}); name a file in a directory that exists and is writable",
                error.kind()
            )),
        }
    }

    /// A pipe or a device, which must be written to and not replaced.
    fn is_special(&self) -> bool {
        self.real.metadata().is_ok_and(|metadata| !metadata.is_file())
    }

    fn draft(&self) -> std::io::Result<tempfile::NamedTempFile> {
        let directory = self.real.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        // Opened as any new file is, as a temporary one would be private.
        tempfile::Builder::new().prefix(".kofn-").make_in(directory, |path| std::fs::File::create_new(path))
    }

    fn write(&self, bytes: &[u8]) -> Result<()> {
        let replace = || {
            if self.is_special() {
                return std::fs::write(&self.real, bytes);
            }
            let mut draft = self.draft()?;
            draft.write_all(bytes)?;
            if let Ok(old) = self.real.metadata() {
                draft.as_file().set_permissions(old.permissions())?;
            }
            draft.persist(&self.real).map(drop).map_err(|error| error.error)
        };
        replace()
            .map_err(|error| Error::failed(format!("cannot be written: {}", error.kind())).at(self.given.display()))
    }
}
