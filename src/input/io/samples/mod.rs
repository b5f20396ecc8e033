//! Measured times, from a table or from the export of a tool that measures.

mod columns;
mod hdr;
mod histogram;
mod hyperfine;
pub mod instants;
mod prometheus;
mod rows;
mod sample_file;
mod selection;

use std::path::Path;

pub use self::sample_file::SampleFile;
pub use self::selection::{Censoring, Selection, Weight};
use super::Tables;
use super::content::Content;
use super::table::Table;
use crate::error::{Error, Result};

pub fn read(tables: &Tables, path: &Path, selection: &Selection) -> Result<SampleFile> {
    let file = tables.file(path)?;
    let mut found =
        parse(&file.bytes, selection).and_then(SampleFile::completed).map_err(|error| error.at(path.display()))?;
    found.reading.file = path.display().to_string();
    found.reading.sha256 = file.sha256().into();
    found.warnings = found.warnings.iter().map(|warning| warning.about(path.display())).collect();
    Ok(found)
}

fn parse(bytes: &[u8], selection: &Selection) -> Result<SampleFile> {
    let content = Content::of(bytes)?;
    if let Content::Text(text) = &content
        && prometheus::is_exposition(text)
    {
        return prometheus::read(text, selection);
    }
    if let Content::Json(text) = &content
        && let Some(results) = hyperfine::results(text)
    {
        return hyperfine::read(&results, selection);
    }
    let table = Table::open(content, &selection.layout, &selection.wanted())?;
    if table.is_empty() {
        return Err(Error::input("has no rows of numbers; name a file with at least one time in it"));
    }
    if hdr::is_percentiles(&table) { hdr::read(table, selection) } else { rows::read(&table, selection) }
}
