//! One sheet of an `.xlsx` workbook.

use std::io::Cursor;

use calamine::{DataRef, ExcelDateTime, Reader, Sheet, SheetType, SheetVisible, Xlsx, XlsxError};
use itertools::Itertools;

use super::layout::{Column, Layout, Wanted};
use super::transcript::Transcript;
use crate::error::{Error, Result};
use crate::input::io::cell::{Kind, same_name};
use crate::input::io::{MAX_ROWS, too_many_rows};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The most columns that a sheet has.
const MAX_COLUMNS: usize = 16_384;
/// A cell that is shown as a time of day has no date. It holds a duration, of fewer days than this.
const DAYS_WITH_NO_DATE: f64 = 366.0;

pub fn transcribe(bytes: &[u8], layout: &Layout, wanted: &Wanted) -> Result<Transcript> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let name = pick_sheet(&mut workbook, layout.sheet.as_ref(), wanted)?;
    let mut transcript = Transcript::new(layout.decimal);

    // Only the cells that are filled are kept, as a sheet may have one in its far corner.
    let mut cells = Vec::new();
    let mut reader = workbook.worksheet_cells_reader(&name).map_err(damaged)?;
    while let Some(cell) = reader.next_cell().map_err(damaged)? {
        let ((row, column), text) = (cell.get_position(), text_of(cell.get_value(), &transcript));
        if row as usize >= MAX_ROWS || column as usize >= MAX_COLUMNS {
            return Err(too_many_rows());
        }
        cells.extend((!text.is_empty()).then_some((row as usize, column as usize, text)));
    }
    cells.sort_unstable();
    let (first, last) = cells.iter().map(|(_, column, _)| *column).minmax().into_option().unwrap_or_default();
    let mut written = 0;
    for filled in cells.chunk_by_mut(|a, b| a.0 == b.0) {
        (written..filled[0].0).try_for_each(|_| transcript.push(&[]))?;
        let mut row = vec![String::new(); last - first + 1];
        filled.iter_mut().for_each(|(_, column, text)| row[*column - first] = std::mem::take(text));
        transcript.push(&row)?;
        written = filled[0].0 + 1;
    }
    Ok(transcript)
}

/// The `sheet` that is named, or else the visible one that is most like what is `wanted`.
fn pick_sheet(workbook: &mut Workbook<'_>, sheet: Option<&Column>, wanted: &Wanted) -> Result<String> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let matches: Vec<&Sheet> = match sheet {
        Some(&Column::Number(number)) if number <= sheets.len() => vec![&sheets[number - 1]],
        Some(name) => sheets.iter().filter(|sheet| same_name(&name.to_string(), &sheet.name)).collect(),
        None => {
            let visible = sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
            let rated = visible.map(|sheet| Ok((sheet, likeness(workbook, &sheet.name, wanted).map_err(damaged)?)));
            let best = rated.collect::<Result<Vec<_>>>()?.into_iter().max_set_by_key(|(_, likeness)| *likeness);
            best.into_iter().map(|(sheet, _)| sheet).collect()
        }
    };
    let problem = match (&matches[..], sheet) {
        ([only], _) => return Ok(only.name.clone()),
        ([], Some(name)) => format!("has no sheet `{name}`"),
        _ => "has several sheets that may hold the table".into(),
    };
    let names = sheets.iter().map(|sheet| format!("`{}`", sheet.name)).join(", ");
    Err(Error::input(format!("{problem}; set `sheet` to one of {names}")))
}

/// Whether the first cells of a sheet have a value, and whether they have a name that is `wanted`.
fn likeness(workbook: &mut Workbook<'_>, sheet: &str, wanted: &Wanted) -> Result<[bool; 2], XlsxError> {
    const FIRST_CELLS: usize = 10_000;
    let (mut reader, mut texts) = (workbook.worksheet_cells_reader(sheet)?, Vec::new());
    while texts.len() < FIRST_CELLS
        && let Some(cell) = reader.next_cell()?
    {
        texts.extend(Some(text_of(cell.get_value(), &Transcript::new(None))).filter(|text| !text.is_empty()));
    }
    Ok([texts.iter().any(|text| Kind::of(text).is_value()), texts.iter().any(|text| wanted.has(text))])
}

fn text_of(value: &DataRef<'_>, transcript: &Transcript) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => transcript.number(number),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::SharedString(text) => text.trim().into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.trim().into(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < DAYS_WITH_NO_DATE => {
            // A share of a day is not exact, so it is rounded to nanoseconds.
            format!("{} s", transcript.number((time.as_f64() * 86_400e9).round() / 1e9))
        }
        DataRef::DateTime(time) => date_text(time),
    }
}

fn date_text(time: &ExcelDateTime) -> String {
    /// The days until the year 10000, where a spreadsheet's calendar ends.
    const LAST_DAY: f64 = 2_958_466.0;
    if !(0.0..LAST_DAY).contains(&time.as_f64()) {
        return "#NUM!".into();
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}")
}

fn damaged(error: XlsxError) -> Error {
    Error::input(format!("is a workbook that cannot be read ({error}); save it again as .xlsx, or as CSV"))
}
