//! From the text of a table to rows of cells.

use super::{dialect::Separator, number};

#[derive(Debug, Clone)]
pub struct Row {
    pub cells: csv::StringRecord,
    /// The byte of the text at which the row begins.
    pub offset: usize,
}

impl Row {
    /// The number of cells, without the empty ones at the end.
    pub fn width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell.is_empty()).count()
    }

    pub fn has_data(&self) -> bool {
        self.cells.iter().any(number::is_datum)
    }
}

/// The text with its comments blanked, and the last comment that comes before anything else.
pub fn without_comments(source: &str) -> (String, &str) {
    let mut text = String::with_capacity(source.len() + 1);
    let (mut last_comment, mut has_begun) = ("", false);
    for line in source.trim_end_matches('\u{1a}').lines().flat_map(|line| line.split('\r')) {
        let is_remark =
            |before: &&str| before.trim_end().ends_with(|c: char| c.is_ascii_digit()) && !line.contains('"');
        let line = line.split_once(" # ").map(|(before, _)| before).filter(is_remark).unwrap_or(line);
        let line = line.trim_matches([' ', '\u{feff}']);
        if !line.starts_with('#') || number::is_spreadsheet_error(line) {
            text.push_str(if line.trim().is_empty() { "" } else { line });
            has_begun |= !line.trim().is_empty();
        } else if !has_begun {
            last_comment = line.trim_start_matches(['#', ' ']);
        }
        text.push('\n');
    }
    (text, last_comment)
}

pub fn rows(text: &str, separator: Separator) -> impl Iterator<Item = Row> {
    let delimiter = match separator {
        Separator::Byte(byte) => byte,
        Separator::Spaces => b' ',
        Separator::None => 0,
    };
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(delimiter);
    let (mut reader, mut record) = (reader.from_reader(text.as_bytes()), csv::StringRecord::new());
    std::iter::from_fn(move || {
        // Text in memory, with rows of any length, gives the reader nothing to fail on.
        reader.read_record(&mut record).ok().filter(|&is_row| is_row)?;
        let mut cells = csv::StringRecord::with_capacity(record.as_slice().len(), record.len());
        // A quote after a space is not the reader's, so it is still there.
        let trimmed = record.iter().map(|cell| cell.trim().trim_matches('"').trim());
        cells.extend(trimmed.filter(|cell| separator != Separator::Spaces || !cell.is_empty()));
        Some(Row { cells, offset: record.position().map_or(0, |position| position.byte() as usize) })
    })
}
