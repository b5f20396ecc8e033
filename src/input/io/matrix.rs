//! Matrices in `.npy` files, and in tables with no header.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use ndarray::{Array2, ArrayViewD, ShapeBuilder};

use super::npy::{self, Header};
use super::number::{self, Decimal, Marks};
use super::{ambiguity, column::Column, json::shorten, row::Row, table::Table};
use crate::error::{Error, Result};
use crate::numerics::{BYTES_PER_ENTRY, linalg, memory};
use crate::warning::{Warning, WarningCode};

/// A matrix whose size is known. The entries of a `.npy` file are read only when they are asked for.
pub struct Source {
    pub path: PathBuf,
    /// The length of each side. A vector has one.
    pub shape: Vec<usize>,
    pub warnings: Vec<Warning>,
    entries: Entries,
}

enum Entries {
    Npy(Header, BufReader<File>),
    Read(Vec<f64>),
}

/// Reads a `.npy` file or a table of numbers, as `kofn multiply` does. The warnings tell of a header that was skipped.
///
/// ```
/// let (matrix, warnings) = kofn::read_matrix("tests/v1/a.csv")?;
/// assert!(matrix == ndarray::array![[1.5, 2.0], [3.0, 4.0]] && warnings.is_empty());
/// # Ok::<(), kofn::Error>(())
/// ```
pub fn read_matrix(path: impl AsRef<Path>) -> Result<(Array2<f64>, Vec<Warning>)> {
    let mut source = Source::open(path.as_ref(), None)?;
    let size = (source.shape[0], source.shape[1..].iter().product());
    let bytes = BYTES_PER_ENTRY * size.0 as f64 * size.1 as f64;
    linalg::check_memory(bytes).map_err(|error| error.at(path.as_ref().display()))?;
    let warnings = std::mem::take(&mut source.warnings);
    Ok((source.read(size)?, warnings))
}

impl Source {
    pub fn open(path: &Path, decimal: Option<Decimal>) -> Result<Self> {
        let source = match super::extension(path).as_str() {
            "npy" => Self::open_npy(path),
            _ => Self::from_table(path, &super::read_table(path)?, decimal),
        };
        source.map_err(|error| error.at(path.display()))
    }

    fn open_npy(path: &Path) -> Result<Self> {
        let mut reader = BufReader::new(File::open(path).map_err(super::unreadable)?);
        let header = Header::read(&mut reader)
            .ok_or_else(|| Error::input("is not a .npy file; save the array with numpy.save"))?;
        let shape = header.shape.clone();
        if !(1..=2).contains(&shape.len()) || shape.contains(&0) {
            let message = format!("has the shape {shape:?}; give a matrix or a vector, with one entry at least");
            return Err(Error::input(message));
        }
        Ok(Self { path: path.into(), shape, warnings: Vec::new(), entries: Entries::Npy(header, reader) })
    }

    fn from_table(path: &Path, text: &str, decimal: Option<Decimal>) -> Result<Self> {
        // Asking for a second column makes `1,2` two numbers.
        let second = (decimal != Some(Decimal::Comma)).then_some(&Column::Number(2));
        let table = Table::new(text, decimal, second.as_slice())?;
        if table.is_empty() {
            return Err(Error::input("has no rows of numbers; name a table of numbers, or a .npy file"));
        }
        let refuse = |row: &Row, column: usize, problem: &str| {
            let place = format!("{}, column {}", table.line(row), column + 1);
            Error::input(format!("`{}` {problem}", shorten(&row.cells[column], 40))).at(place)
        };
        let columns = usize::from(table.has_index())..table.width;
        ambiguity::check_points(&table, &Vec::from_iter(columns.clone()), decimal, true)?;
        let (mut entries, mut marks) = (Vec::new(), Marks::default());
        for row in table.rows() {
            let row = row?;
            for column in columns.clone() {
                let found = number::parse(&row.cells[column], decimal).filter(|(entry, _)| entry.is_finite());
                let (entry, mark) = found.ok_or_else(|| {
                    refuse(&row, column, "is not a finite number; write one, or begin the line with #")
                })?;
                entries.push(entry);
                marks.note(mark, |problem| refuse(&row, column, problem));
            }
        }
        marks.check()?;

        let cols = columns.len().max(1);
        let index = if table.has_index() { ", as is the first column, for an index" } else { "" };
        let skipped =
            table.heading().map(|line| format!("`{}` is taken for a header, and skipped{index}", shorten(line, 40)));
        let counts = (cols > 2 || text.contains('.') || entries.iter().any(|entry| entry.fract() != 0.0))
            && entries.len() > cols
            && (0..cols).all(|i| table.first_cells(i).next().is_some_and(|cell| cell.parse() == Ok(i)));
        let numbered = (counts && skipped.is_none())
            .then(|| "the first row, 0, 1, 2, …, is taken for data; remove it if it is a header".into());
        let is_pair = |line: &str| line.split_once(',').is_some_and(|(_, rest)| number::is_whole(rest));
        let is_doubtful = cols == 2
            && table.is_parted_by_commas()
            && decimal.is_none()
            && !text.contains('.')
            && text.lines().any(is_pair);
        let pairs = is_doubtful
            .then(|| "the commas are taken to part two columns; if they are decimal, give --decimal ,".into());
        let warning = |message: String| Warning::new(WarningCode::LayoutAssumed, message).about(path.display());
        let warnings = [skipped, numbered, pairs].into_iter().flatten().map(warning).collect();
        let shape = vec![entries.len() / cols, cols];
        Ok(Self { path: path.into(), shape, warnings, entries: Entries::Read(entries) })
    }

    /// `size` has as many entries as the shape.
    pub fn read(self, size: (usize, usize)) -> Result<Array2<f64>> {
        let (entries, is_by_column) = match self.entries {
            Entries::Read(entries) => (entries, false),
            Entries::Npy(header, mut reader) => {
                let (count, copies) = (size.0 * size.1, if header.is_by_column { 2.0 } else { 1.0 });
                let room = memory::check(copies * count as f64 * BYTES_PER_ENTRY);
                let entries = room.and_then(|()| header.entries(&mut reader, count));
                (entries.map_err(|error| error.at(self.path.display()))?, header.is_by_column)
            }
        };
        let matrix = Array2::from_shape_vec(size.set_f(is_by_column), entries).expect("there are that many");
        Ok(if is_by_column { matrix.as_standard_layout().into_owned() } else { matrix })
    }
}

/// The bytes of a `.npy` file, or of a table that reads back to the same floats. A vector is one column.
pub fn to_bytes(matrix: ArrayViewD<'_, f64>, as_npy: bool) -> Vec<u8> {
    if as_npy {
        return npy::to_bytes(matrix.shape(), matrix.iter());
    }
    let cols = matrix.shape().get(1).copied().unwrap_or(1);
    let ends = std::iter::repeat_n(',', cols - 1).chain(['\n']).cycle();
    matrix.iter().zip(ends).map(|(entry, end)| format!("{entry:?}{end}")).collect::<String>().into_bytes()
}
