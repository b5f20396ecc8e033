//! Measured times, from a table or from the export of a tool that measures.

mod columns;
mod hdr;
mod histogram;
mod hyperfine;
pub mod instants;
mod prometheus;
mod rows;
mod selection;

use std::path::Path;

pub use self::selection::{Censoring, Selection, Weight};
use super::content::Content;
use super::table::{MISSING, Table, UNREADABLE};
use super::{Reading, Tables};
use crate::error::{Error, Result};
use crate::model::Samples;
use crate::warning::{Warning, WarningCode};

/// The samples of a file, with what was read for them and the warnings of what was skipped.
#[derive(Debug, Clone, Default)]
pub struct SampleFile {
    pub samples: Samples,
    pub reading: Reading,
    pub warnings: Vec<Warning>,
}

pub fn read(tables: &Tables, path: &Path, selection: &Selection) -> Result<SampleFile> {
    let file = tables.file(path)?;
    let mut found = parse(&file.bytes, selection).and_then(completed).map_err(|error| error.at(path.display()))?;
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

/// Counts the samples, and warns of rows that may be missed.
fn completed(SampleFile { mut samples, mut reading, mut warnings }: SampleFile) -> Result<SampleFile> {
    if samples.times.is_empty() {
        let column = reading.column.unwrap_or_default();
        return Err(Error::input(match reading.weight {
            Some(weight) => format!("has no time with a count above 0 in `{weight}`; name a file that has one"),
            None => format!("column `{column}` is empty; name a column that holds times"),
        }));
    }
    if !samples.censored.contains(&true) {
        samples.censored.clear();
    } else if !samples.censored.contains(&false) {
        return Err(Error::input("has only censored times, which show no task's end; give one at least that ended"));
    }
    if !samples.count().is_finite() {
        return Err(Error::input("has weights whose sum is past the range of a float; scale them down"));
    }
    let weight = |index: usize| samples.weights.get(index).copied().unwrap_or(1.0);
    let censored = (0..samples.censored.len()).filter(|&index| samples.censored[index]).map(weight).sum::<f64>();
    (reading.count, reading.censored) = (samples.count().round() as u64, censored.round() as u64);

    for (reason, code, what) in [
        (MISSING, WarningCode::EmptyCells, "empty or missing cells were skipped"),
        (UNREADABLE, WarningCode::UnreadableRows, "rows were skipped that have no number where `where` needs one"),
    ] {
        warnings.extend(reading.left_out.get(reason).map(|count| Warning::new(code, format!("{what}: {count}"))));
    }
    Ok(SampleFile { samples, reading, warnings })
}
