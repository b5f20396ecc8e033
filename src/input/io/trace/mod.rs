//! Traces of jobs: our own table, the Standard Workload Format, and the rows of Credence.

mod swf;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::column::{Column, same_name};
use super::number::{self, Decimal, Marks};
use super::{Tables, ambiguity, json::shorten, table::Table};
use crate::error::{Error, Result, suggest};
use crate::warning::{Warning, WarningCode};

pub const MAX_CLASSES: usize = 100;
/// What the strategies of Credence are called.
pub const STRATEGIES: [&str; 3] = ["matdot", "polynomial", "uncoded"];
const COLUMNS: [&str; 7] = ["arrival", "r_f", "r", "k", "estimate", "class", "service"];
/// The memory for a job's row, its request, and its times in one replay.
const BYTES_PER_JOB: f64 = 160.0;

/// The format of a trace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Jobs,
    Swf,
    Credence,
}

impl Format {
    /// The format that the name of a file implies.
    pub fn of_path(path: &str) -> Self {
        if path.to_lowercase().trim_end_matches(".gz").ends_with(".swf") { Self::Swf } else { Self::Jobs }
    }
}

/// One job. What a format or a row leaves out is `None`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Row {
    pub line: u32,
    pub arrival: f64,
    pub r_f: Option<u32>,
    pub r: Option<u32>,
    pub k: Option<u32>,
    pub estimate: Option<f64>,
    /// The place of its class in [`Rows::classes`].
    pub class: Option<u32>,
    /// The places of its own times in [`Rows::times`].
    pub times: Range<u32>,
    /// Whether its time was cut to its estimate.
    pub is_cut: bool,
    /// The side of its matrices in a `credence` trace, or else 0.
    pub side: u32,
}

/// All that a trace holds.
#[derive(Debug, Default)]
pub struct Rows {
    /// The jobs, in order of arrival.
    pub rows: Vec<Row>,
    pub times: Arc<[f64]>,
    pub classes: Vec<String>,
    /// The number of jobs that are not among the rows, as their time or their width is 0 or less.
    pub void: usize,
    pub warnings: Vec<Warning>,
}

pub fn read(tables: &Tables, path: &Path, format: Format, decimal: Option<Decimal>) -> Result<Rows> {
    let mut rows = parse(&tables.text(path)?, format, decimal).map_err(|error| error.at(path.display()))?;
    rows.warnings = rows.warnings.iter().map(|warning| warning.about(path.display())).collect();
    Ok(rows)
}

fn parse(text: &str, format: Format, decimal: Option<Decimal>) -> Result<Rows> {
    let mut reader = Reader::default();
    match format {
        Format::Jobs => reader.jobs(text, decimal)?,
        Format::Swf => reader.swf(text)?,
        Format::Credence => reader.credence(text)?,
    }
    let Reader { mut read, times } = reader;
    if read.rows.is_empty() {
        return Err(Error::input("has no job that can run; name a trace with one at least"));
    }
    let mut early = read.rows.windows(2).filter(|pair| pair[1].arrival < pair[0].arrival).map(|pair| pair[1].line);
    if let Some(line) = early.next() {
        let count = 1 + early.count();
        let message = format!("rows were sorted, as some arrive before the one above, first on line {line}: {count}");
        read.warnings.push(Warning::new(WarningCode::RowsSorted, message));
        read.rows.sort_by(|a, b| a.arrival.total_cmp(&b.arrival));
    }
    Ok(Rows { times: times.into(), ..read })
}

/// A cell, and where it stands.
#[derive(Clone, Copy)]
struct Cell<'a> {
    text: &'a str,
    line: u32,
    column: &'a str,
}

impl Cell<'_> {
    fn refuse(self, problem: &str) -> Error {
        Error::input(format!("`{}` {problem}", shorten(self.text, 40)))
            .at(format!("line {}, column {}", self.line, self.column))
    }

    fn count(self, most: u32) -> Result<u32> {
        let number = number::parse(self.text, None).filter(|(_, mark)| *mark != number::Mark::Doubtful);
        let count = number.map(|(x, _)| x).filter(|x| x.fract() == 0.0 && (1.0..=f64::from(most)).contains(x));
        let refusal = || self.refuse(&format!("is no count; write a whole number from 1 to {most}"));
        count.map(|x| x as u32).ok_or_else(refusal)
    }
}

#[derive(Default)]
struct Reader {
    read: Rows,
    times: Vec<f64>,
}

impl Reader {
    fn reserve(&mut self, rows: usize) -> Result<()> {
        crate::numerics::memory::check(rows as f64 * BYTES_PER_JOB)?;
        self.read.rows.reserve_exact(rows);
        Ok(())
    }

    fn class(&mut self, cell: Cell<'_>) -> Result<u32> {
        let classes = &mut self.read.classes;
        let place = classes.iter().position(|name| name == cell.text).unwrap_or(classes.len());
        if place == MAX_CLASSES {
            return Err(cell.refuse(&format!("is past the limit of {MAX_CLASSES} classes; use fewer")));
        }
        classes.extend((place == classes.len()).then(|| cell.text.into()));
        Ok(place as u32)
    }

    fn jobs(&mut self, text: &str, decimal: Option<Decimal>) -> Result<()> {
        let names = COLUMNS.map(|name| Column::Name(name.into()));
        let table = Table::new(text, decimal, &names.each_ref())?;
        self.reserve(table.count_rows()?)?;
        if table.names.is_empty() && !table.is_empty() {
            let header = table.heading().filter(|line| line.to_lowercase().contains("arrival"));
            if let Some((header, (line, _))) = header.zip(table.numbered_rows().flatten().next()) {
                let message = format!(
                    "has more cells than the header `{}`; part the columns by commas, and the times of a job's tasks by spaces",
                    shorten(header, 60)
                );
                return Err(Error::input(message).at(format!("line {line}, column {}", table.width)));
            }
            let message = "has no header; begin it with one such as arrival,r,k,service, or give its `format`";
            return Err(Error::input(message));
        }
        let mut columns = [None; COLUMNS.len()];
        for (column, name) in columns.iter_mut().zip(COLUMNS).filter(|_| !table.is_empty()) {
            let is_there = name == "arrival" || table.names.iter().any(|known| same_name(known, name));
            *column = is_there.then(|| table.find(&Column::Name(name.into()))).transpose()?;
        }
        let labels: Vec<String> = (0..table.width).map(|index| table.label(index)).collect();
        for index in (usize::from(table.has_index())..table.width).filter(|&index| !columns.contains(&Some(index))) {
            let hint = suggest(table.names.get(index).map_or("", String::as_str), &COLUMNS);
            let message = format!("column {} is not used; {hint}", labels[index]);
            self.read.warnings.push(Warning::new(WarningCode::ColumnUnused, message));
        }

        let [arrival, .., estimate, _, service] = columns;
        let times = Vec::from_iter([arrival, estimate, service].into_iter().flatten());
        ambiguity::check_points(&table, &times, decimal, true)?;
        let mut marks = Marks::default();
        for row in table.numbered_rows() {
            let (line, row) = row?;
            let cell = |index: usize| Cell { text: &row.cells[index], line, column: &labels[index] };
            let [_, r_f, r, k, estimate, class, service] =
                columns.map(|at| at.map(cell).filter(|it| !it.text.is_empty()));
            let mut time = |cell: Cell<'_>| match number::parse(cell.text, decimal) {
                Some((time, mark)) if (0.0..f64::INFINITY).contains(&time) => {
                    marks.note(mark, |problem| cell.refuse(problem));
                    Ok(time.abs())
                }
                _ => Err(cell.refuse("is not a time; write a plain number, 0 or more")),
            };
            let arrival = time(cell(columns[0].expect("a table with rows has been found to have it")))?;
            let (estimate, first) = (estimate.map(&mut time).transpose()?, self.times.len() as u32);
            for cell in service.iter().flat_map(|cell| cell.text.split_whitespace().map(|text| Cell { text, ..*cell }))
            {
                self.times.push(time(cell)?);
            }
            let [r_f, r, k] = [r_f, r, k].map(|cell| cell.map(|cell| cell.count(1_000_000)).transpose());
            let (class, times) = (class.map(|cell| self.class(cell)).transpose()?, first..self.times.len() as u32);
            let (r_f, r, k) = (r_f?, r?, k?);
            self.read.rows.push(Row { line, arrival, r_f, r, k, estimate, class, times, ..Row::default() });
        }
        marks.check()
    }

    fn credence(&mut self, text: &str) -> Result<()> {
        let table = Table::new(text, Some(Decimal::Point), &[])?;
        self.reserve(table.count_rows()?)?;
        let first = usize::from(table.has_index());
        if table.width != first + 3 && !table.is_empty() {
            let message =
                format!("has {} columns; give each row a side, a strategy and a number of workers", table.width);
            return Err(Error::input(message));
        }
        for row in table.numbered_rows() {
            let (line, row) = row?;
            let cell = |index: usize, column| Cell { text: &row.cells[first + index], line, column };
            let (side, named) = (cell(0, "1 (side)").count(1_000_000_000)?, cell(1, "2 (strategy)"));
            let strategy = STRATEGIES.into_iter().find(|known| same_name(known, named.text));
            let text =
                strategy.ok_or_else(|| named.refuse(&format!("is unknown; {}", suggest(named.text, &STRATEGIES))))?;
            let (class, r) = (self.class(Cell { text, ..named })?, cell(2, "3 (workers)").count(1_000_000)?);
            self.read.rows.push(Row { line, side, class: Some(class), r: Some(r), ..Row::default() });
        }
        Ok(())
    }
}
