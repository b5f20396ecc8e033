//! The array of a `.npy` file, as a table.

use super::transcript::Transcript;
use crate::error::Result;
use crate::input::io::npy::Header;
use crate::input::io::{MAX_ROWS, too_many_rows};

/// The rows of a matrix, or the entries of a vector, as a table.
pub fn transcribe(mut file: &[u8]) -> Result<Transcript> {
    let header = Header::read(&mut file)?;
    let (rows, columns) = (header.shape[0], header.shape.get(1).copied().unwrap_or(1));
    if rows > MAX_ROWS {
        return Err(too_many_rows());
    }
    // An entry takes a byte at least, so a shape that claims more is found out before room is made for it.
    let count = rows.saturating_mul(columns).min(file.len() + 1);
    let entries = header.entries(&mut file, count)?;
    let mut transcript = Transcript::new(None);
    for row in 0..rows {
        let place = |column: usize| if header.is_by_column { column * rows + row } else { row * columns + column };
        transcript.push(&Vec::from_iter((0..columns).map(|column| format!("{:?}", entries[place(column)]))))?;
    }
    Ok(transcript)
}
