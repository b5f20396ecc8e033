//! Measured times, from one column of a table or one command of a hyperfine export.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use super::ambiguity::{self, Summaries};
pub use super::column::{Column, Selection};
use super::column::{is_unit, same_name};
pub use super::number::Decimal;
use super::number::{self, Mark, Marks};
use super::{Reading, Tables, json::shorten, row::Row, table::Table};
use crate::error::{Error, Result};
use crate::model::Samples;
use crate::warning::{Warning, WarningCode};

/// The times that were read from a file, and what was skipped in it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Found {
    /// There is at least one time, and each is finite and not negative.
    pub times: Vec<f64>,
    /// The number of each time's group, if they are in groups.
    pub groups: Vec<u32>,
    pub empty_cells: usize,
    /// Rows that were left out because a cell that `where` compares with a number holds none.
    pub unreadable_rows: usize,
    /// What was guessed about titles and the header.
    pub assumed: Option<String>,
}

impl Found {
    /// The warnings of what was skipped in the file at `path`.
    pub fn warnings(&self, path: &Path) -> Vec<Warning> {
        let counted = |count: usize, what: &str| (count > 0).then(|| format!("{what}: {count}"));
        let unreadable = "rows were skipped that have no number where `where` needs one";
        let messages = [
            (WarningCode::EmptyCells, counted(self.empty_cells, "empty cells were skipped")),
            (WarningCode::UnreadableRows, counted(self.unreadable_rows, unreadable)),
            (WarningCode::LayoutAssumed, self.assumed.clone()),
        ];
        messages.into_iter().filter_map(|(code, text)| Some(Warning::new(code, text?).about(path.display()))).collect()
    }
}

/// The samples of a file, with what was read for them and the warnings of what was skipped.
#[derive(Debug, Clone)]
pub struct SampleFile {
    pub samples: Samples,
    pub reading: Reading,
    pub warnings: Vec<Warning>,
}

pub fn read(tables: &Tables, path: &Path, selection: &Selection) -> Result<SampleFile> {
    let found = parse(&tables.text(path)?, selection).map_err(|error| error.at(path.display()))?;
    let (file, count, sha256) = (path.display().to_string(), found.times.len() as u64, tables.sha256(path)?);
    let (reading, warnings) = (Reading { file, count, sha256, ..Reading::default() }, found.warnings(path));
    Ok(SampleFile { samples: Samples { groups: found.groups, ..Samples::new(found.times) }, reading, warnings })
}

fn parse(text: &str, selection: &Selection) -> Result<Found> {
    if super::json::is_json(text) {
        if selection.group.is_some() {
            return Err(Error::input("is a hyperfine export, which has no groups; leave `group` out"));
        }
        return super::hyperfine::times(text, selection).map(|times| Found { times, ..Found::default() });
    }
    let filtered = selection.filters.iter().map(|(column, _)| column);
    let wanted: Vec<&Column> = selection.column.iter().chain(&selection.group).chain(filtered).collect();
    let table = Table::new(text, selection.decimal, &wanted)?;
    if table.is_empty() {
        return Err(Error::input("has no rows of numbers; name a file with at least one time in it"));
    }
    if selection.filters.is_empty() {
        table.count_rows()?;
    }
    let filters = selection.filters.iter().map(|(column, value)| Ok(Filter::new(table.find(column)?, value)));
    let filters: Vec<Filter> = filters.collect::<Result<_>>()?;
    let group = selection.group.as_ref().map(|column| table.find(column)).transpose()?;
    let others: Vec<usize> = filters.iter().map(|filter| filter.column).chain(group).collect();
    let column = selection.column.as_ref().map_or_else(|| only_column(&table, &others), |column| table.find(column))?;
    let refuse = |row: &Row, problem: &str| table.refuse(row, column, problem);

    ambiguity::check_points(&table, &[column], selection.decimal, false)?;
    let pairs = ambiguity::pairs(&table, &wanted).filter(|_| selection.decimal.is_none());
    let mut samples = Found { assumed: ambiguity::layout(&table, column).or(pairs), ..Found::default() };
    let (mut names, mut marks, mut summaries, mut first_unit) =
        (HashMap::new(), Marks::default(), Summaries::default(), None);
    for row in table.rows() {
        let row = row?;
        let unmet = || filters.iter().filter(|filter| !filter.admits(&row, selection.decimal));
        if unmet().next().is_some() {
            samples.unreadable_rows += usize::from(unmet().all(|filter| filter.cannot_read(&row, selection.decimal)));
            continue;
        }
        if row.cells[column].is_empty() {
            samples.empty_cells += 1;
            continue;
        }
        let (time, mark) = match number::parse(&row.cells[column], selection.decimal) {
            Some((time, _)) if time < 0.0 => {
                return Err(refuse(&row, "is negative, and no time is; mend or remove the row"));
            }
            Some((time, mark)) if time.is_finite() => (time.abs(), mark),
            None if samples.times.is_empty() && !row.has_data() => {
                let remedy = "if it is a header, give it as `column`; else write a number, or begin the line with #";
                return Err(refuse(&row, &format!("is not a time; {remedy}")));
            }
            _ => return Err(refuse(&row, "is not a time; write a plain number, or leave the cell empty")),
        };
        let unit = row.cells.get(column + 1).filter(|cell| is_unit(cell));
        if unit.is_some_and(|unit| unit != first_unit.get_or_insert_with(|| unit.to_owned())) {
            return Err(refuse(&row, "is in another unit than the times above it; write them all in one"));
        }
        summaries.note(&row, &others);
        if samples.times.len() == super::MAX_ROWS {
            return Err(super::too_many_rows());
        }
        if let Some(group) = group {
            let (cell, next) = (&row.cells[group], names.len() as u32);
            if cell.is_empty() {
                let message = "is empty, so its time is in no group; fill it in";
                return Err(Error::input(message).at(table.place(&row, group)));
            }
            // As in `where`, 1 and 1.0 are one value, and so are A and a.
            let name =
                number::parse(cell, selection.decimal).map_or_else(|| cell.to_lowercase(), |(x, _)| x.to_string());
            samples.groups.push(*names.entry(name).or_insert(next));
        }
        samples.times.push(time);
        marks.note(mark, |problem| refuse(&row, problem));
    }

    if let Some(row) = summaries.doubt() {
        return Err(refuse(row, "seems to sum up the other rows; remove its row, or begin it with #"));
    }
    marks.check()?;
    match (samples.times.len(), samples.empty_cells) {
        (0, 0) => Err(no_match(&table, &filters, selection.decimal)),
        (0, _) => Err(Error::input(format!("column {} is empty; name a column that holds times", table.label(column)))),
        _ => Ok(samples),
    }
}

fn only_column(table: &Table, others: &[usize]) -> Result<usize> {
    let columns: Vec<usize> = table.numeric_columns().filter(|i| !others.contains(i)).collect();
    let problem = match columns[..] {
        [] => "has no column of numbers; name a file that has one".into(),
        [only] => {
            let Some(rival) = ambiguity::rival(table, only) else { return Ok(only) };
            let (only, rival) = (table.label(only), table.label(rival));
            format!("may have its times in {only} or in {rival}; set `column`, and write them as plain numbers")
        }
        _ => {
            let labels: Vec<String> = columns.iter().map(|&i| table.label(i)).collect();
            format!("has several columns of numbers; set `column` to one of {}", shorten(&labels.join(", "), 200))
        }
    };
    Err(Error::input(problem))
}

fn no_match(table: &Table, filters: &[Filter], decimal: Option<Decimal>) -> Error {
    let rows = || table.rows().flatten();
    let Some(filter) = filters.iter().find(|filter| !rows().any(|row| filter.admits(&row, decimal))) else {
        return Error::input("no row meets all the conditions in `where`; drop or change one");
    };
    let seen = rows().map(|row| row.cells[filter.column].to_owned()).unique().take(21).join(", ");
    let (label, seen) = (table.label(filter.column), shorten(&seen, 100));
    Error::input(format!("no row has {} in column {label}; set `where` to one of its values: {seen}", filter.text))
}

struct Filter {
    column: usize,
    text: String,
    number: Option<f64>,
}

impl Filter {
    fn new(column: usize, text: &str) -> Self {
        Self { column, text: text.into(), number: text.trim().parse().ok().filter(|number: &f64| number.is_finite()) }
    }

    fn cannot_read(&self, row: &Row, decimal: Option<Decimal>) -> bool {
        let is_unclear = |(value, mark): (f64, Mark)| {
            !value.is_finite() || (mark == Mark::Doubtful && Some((1e3 * value).round()) == self.number)
        };
        self.number.is_some() && number::parse(&row.cells[self.column], decimal).is_none_or(is_unclear)
    }

    /// Numbers are compared as numbers, so 0.25 admits `0.250`.
    fn admits(&self, row: &Row, decimal: Option<Decimal>) -> bool {
        let cell = &row.cells[self.column];
        match self.number {
            Some(wanted) => number::parse(cell, decimal).is_some_and(|(value, _)| value == wanted),
            None => same_name(cell, &self.text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str) -> Selection {
        Selection { column: Some(Column::Name(name.into())), ..Selection::default() }
    }

    #[test]
    fn a_table_gives_the_same_times_however_it_is_saved() {
        let selection = Selection { filters: vec![(Column::Name("load".into()), "0.25".into())], ..named("seconds") };
        for text in [
            "load,seconds\n0.25,0.5\n1,9\n0.25,1.125\n",
            "load;seconds\r\n0,25;0,5\r\n1;9\r\n0,25;1,125",
            "load\tseconds\r0.250\t0.5\r1\t9\r2.5e-1\t1.125\r",
            "  load   seconds\n  0.25   0.5\n  1      9\n  0.25   1.125\n",
            "load seconds\n0,25 0,5\n1 9\n0,25 1,125\n",
            "Timings,2024\n\n Load , SECONDS ,\n0.25,0.5,\n# a \"remark,\"\n,,\n1,9,\n0.25,1.125,\n",
            ",load,seconds\n0,\"0.25\",\"0,5\"\n1, \"1\",9\n2,0.25,\"1,125\"\n",
            "load seconds\n1 0.25 0.5\n2 1 9\n3 0.25 1.125\n",
            "\"load\" \"seconds\"\n\"7\" 0.25 0.5\n\"2\" 1 9\n\"30\" 0.25 1.125\n",
            "\"load\",\"seconds\"\n\"1\",0.25,0.5\n\"2\",1,9\n\"3\",0.25,1.125\n",
            "Seconds taken\nload seconds\n0.25 0.5\n1 9\n0.25 1.125\n",
            "# made by numpy\n# load seconds\n0.25 0.5\n1 9\n0.25 1.125\n",
            "load,note,seconds\n0.25,\"two\nlines\",0.5\n1,,9\n0.25,a b c,1.125\n",
        ] {
            assert_eq!(parse(text, &selection).map(|samples| samples.times), Ok(vec![0.5, 1.125]), "{text:?}");
        }
    }

    #[test]
    fn a_lone_column_needs_no_name() {
        for text in [
            "0.5\n2\n1.125",
            "My timings\ntask time (s)\n0.5\n2\n1.125\n",
            "seconds\n0,5\n2,0\n1,125\n",
            "0,5\n2\n1,125\n",
            ",0\n0,0.5\n1,2\n2,1.125\n",
            "host,seconds\na,0.5\nb,2\nc,1.125\n",
            "Timings for 8 workers\nhost took\na 0.5\nb 2\nc 1.125\n",
            "Timings, east, May\nhost,took\na,0.5\nb,2\nc,1.125\n",
            "2024-05-01\nseconds\n0.5 # cold\n2\n1.125\n",
            "Timings of 8 workers\na 0.5\nb 2\nc 1.125\n",
            "2024-05-01\nTime (s)\n0.5\n2\n1.125\n",
            "Date,2024-05-01\nhost,time_ms\na,0.5\nb,2\nc,1.125\n",
            "seconds,kernel\n0.5,sum\n2,mean\n1.125,sort\n",
            "[Run A]\n0.5\n2\n1.125\n",
            "took,command\n0.5,a;b\n2,a;c\n1.125,b;c\n",
            "host seconds\na 0,5\nb 2,0\nc 1,125\n",
        ] {
            let times = parse(text, &Selection::default()).map(|samples| samples.times);
            assert_eq!(times, Ok(vec![0.5, 2.0, 1.125]), "{text:?}");
        }
    }

    #[test]
    fn a_name_that_is_asked_for_shows_that_commas_part_whole_numbers() {
        for header in ["size, seconds", "# size,seconds"] {
            let samples = parse(&format!("{header}\n100,15\n200,25\n"), &named("seconds"));
            assert_eq!(samples, Ok(Found { times: vec![15.0, 25.0], ..Found::default() }), "{header}");
        }
    }

    #[test]
    fn what_is_skipped_is_counted() {
        let guess = |text| parse(text, &Selection::default()).unwrap().assumed.unwrap_or_default();
        assert!(guess("took\nfailed\n1\n2\n").contains("`failed`") && guess("Title\nseconds\n1\n2\n").is_empty());
        assert!(guess("0\n15\n25\n35\n").contains("`0`") && guess("0\n15\n0\n35\n").is_empty());
        assert!(guess("# seconds\ntimeout\n1.5\n").contains("`timeout`") && guess("# seconds\n1.5\n").is_empty());
        assert!(guess("Timings\n100,15\n200,25\n").contains("one number") && guess("Dauer\n4,05\n2,5\n").is_empty());
        let doubts = |column| parse("Dauer\n4,5\n2,5\n", &named(column)).unwrap().assumed.is_some();
        assert!(doubts("1") && !doubts("dauer"));
        assert!(guess("Results 2024\na 1.5\nb 2.5\nc 3.5\n").contains("`2024`"));
        assert!(guess("0\n1.5\n2.5\n3.5\n").contains("`0`") && guess("2\n1.5\n2.5\n3.5\n").is_empty());
        assert_eq!(
            parse("id,t\n1,\n2,3\n3,\n", &named("t")),
            Ok(Found { times: vec![3.0], empty_cells: 2, ..Found::default() })
        );
        let selection = Selection { filters: vec![(Column::Name("id".into()), "2".into())], ..named("t") };
        assert_eq!(parse("id,t\n1,1\n2,3\nn/a,4\n,5\n", &selection).unwrap().unreadable_rows, 2);
    }

    #[test]
    fn what_is_wrong_or_ambiguous_is_named() {
        let any = Selection::default;
        for (text, selection, expected) in [
            ("", any(), "no rows"),
            ("id,t\n1,\n2,\n", named("t"), "column `t` is empty"),
            ("id,t\n1,2.5\n", any(), "one of `id`, `t`"),
            ("id,t\n1,15ms\n2,7ms\n", any(), "in `id` or in `t`"),
            ("id,time\n1,2.5\n", named("tiem"), "did you mean `time`"),
            ("t,t\n1,2.5\n", named("t"), "several columns named"),
            ("t\n1\n\n# note\nfast\n2\n", any(), "line 5, column `t`: `fast` is not a time"),
            ("NaN\n1\n", any(), "line 1"),
            ("t\nNA\n1\n2\n", any(), "line 2"),
            ("1\n#N/A\n2\n3\n", any(), "line 2"),
            ("1\n-2\n", any(), "negative"),
            ("t\n1,234\n2,500\n", any(), "thousands mark"),
            ("0,5\n1,25\n", any(), "one number or two"),
            ("a 0,5\nb 1,25\n", any(), "the comma may be decimal"),
            ("My timings\nrun 4,5\nrun 2,7\n", any(), "the comma may be decimal"),
            ("Task times\nrun 1,5\nrun 2,7\n", any(), "the comma may be decimal"),
            ("Latency\nvalue\n1\n2\n", any(), "give it as `column`"),
            ("a;t\nx;1,5\ny;2.5\n", named("t"), "line 3"),
            ("id,t\n1,2.5\n3\n4,5.5\n5,1.0\n", named("t"), "line 3, column `t`: has one cell"),
            ("t,note\n1,a\n2,\"b\n3,c\n", named("t"), "never closed"),
            ("host,seconds\na,timeout\nb,1\nc,2\nd,3\n", any(), "line 2, column `seconds`"),
            ("1.5 ms\n2 s\n", any(), "another unit"),
            ("t\ntimeout\n1\n2\n3\n", any(), "line 2"),
            ("run,seconds\n1,0,201\n2,0,202\n", any(), "more cells in its rows"),
            ("My timings\n1,11\n2,12\n3,13\n4,11\n", any(), "one number or two"),
            ("run,t\n1,1.5\n2,2.5\nTotal,4\nMean,2\n", named("t"), "sum up"),
            ("run t mem\n1 1.5 4096 kB\n2 2.5 4100 kB\n", named("t"), "each of its 4 columns"),
            ("time, s\n1,5\n2,25\n", named("time"), "one number or two"),
            ("Timings, May\n1,5\n2,25\n", any(), "one number or two"),
            ("run;t\n1;850\n2;1.020\n", named("t"), "`1.020` may have a decimal point"),
            ("run,t\n1,850\n2,1.234\n", named("t"), "`1.234` may have a decimal point"),
            ("# seconds\ntimeout\n1.5\n2.5\n", named("seconds"), "line 2"),
            ("t,host\n1,a\n2,b\n3,Total\n", any(), "sum up"),
            ("900 μs\n1.2 sec\n", any(), "another unit"),
            ("host,t\na,1\nb,2\nTotal,3\n", any(), "sum up"),
            ("id,host,t\n1,a,2\n2,b,3\nTotal,,5\n", named("t"), "sum up"),
            ("a,t\nx,1\ny,2\n", Selection { filters: vec![(Column::Number(1), "z".into())], ..any() }, "values: x, y"),
        ] {
            let message = parse(text, &selection).unwrap_err().to_string();
            assert!(message.contains(expected), "{text:?}: {message}");
        }
    }
}
