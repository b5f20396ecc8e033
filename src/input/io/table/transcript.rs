//! Workbooks, JSON and arrays are written out as text with tabs, so that one reader serves for all formats.

use std::fmt::Display;

use crate::error::Result;
use crate::input::io::cell::Decimal;
use crate::input::io::{MAX_TABLE_BYTES, too_large};

/// A line of the text stands for the row, the line or the item with the same number.
pub struct Transcript {
    pub text: String,
    /// The names of the columns, if the format keeps them apart from the rows.
    pub names: Vec<String>,
    pub width: usize,
    /// The mark that the user has named. Cells that hold text have it, so numbers get it too.
    decimal: Option<Decimal>,
}

impl Transcript {
    pub fn new(decimal: Option<Decimal>) -> Self {
        Self { text: String::new(), names: Vec::new(), width: 0, decimal }
    }

    pub fn number(&self, number: impl Display) -> String {
        let text = number.to_string();
        if self.decimal == Some(Decimal::Comma) { text.replace('.', ",") } else { text }
    }

    /// Adds a row. One with no cells is a blank line.
    pub fn push(&mut self, cells: &[String]) -> Result<()> {
        for (column, cell) in cells.iter().enumerate() {
            if column > 0 {
                self.text.push('\t');
            }
            if cell.contains(['"', '\t', '\n', '\r']) || (cell.is_empty() && cells.len() == 1) {
                self.text += &format!("\"{}\"", cell.replace('"', "\"\"").replace(['\n', '\r'], " "));
            } else {
                self.text += cell;
            }
        }
        self.text.push('\n');
        self.width = self.width.max(cells.len());
        if self.text.len() as u64 > MAX_TABLE_BYTES { Err(too_large(MAX_TABLE_BYTES)) } else { Ok(()) }
    }
}
