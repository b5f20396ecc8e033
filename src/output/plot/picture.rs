//! A figure as SVG or PNG, and the file that it is saved in.

use std::path::{Path, PathBuf};

use super::figure::Figure;
use super::{layout, png, svg};
use crate::error::{Error, Result};
use crate::output::target::{Target, extension};

impl Figure {
    pub fn to_svg(&self) -> Result<String> {
        svg::render(&layout::draw(self)).map_err(failed)
    }

    pub fn to_png(&self) -> Result<Vec<u8>> {
        png::render(&layout::draw(self)).map_err(failed)
    }
}

fn failed(cause: Box<dyn std::error::Error>) -> Error {
    Error::failed(format!("the plot cannot be drawn: {cause}"))
}

/// A file for a figure, which was found to be writable before the work began.
pub struct Picture {
    target: Target,
    is_png: bool,
}

impl Picture {
    /// None of the `inputs` may be overwritten.
    pub fn open(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        match extension(path).as_str() {
            kind @ ("svg" | "png") => Ok(Self { target: Target::open(path, inputs)?, is_png: kind == "png" }),
            _ => Err(Error::input("its ending names no kind of picture; use .svg or .png").at(path.display())),
        }
    }

    /// Saves the `figure`, or reports why there is none.
    pub fn save(&self, figure: Result<Figure>) -> Result<()> {
        let figure = figure.map_err(|error| error.at("the plot"))?;
        self.target.write(&if self.is_png { figure.to_png()? } else { figure.to_svg()?.into_bytes() })
    }
}
