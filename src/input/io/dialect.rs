//! What separates the cells of a table.

use super::column::{Column, is_time, is_unit, is_wanted};
use super::number::{self, Decimal, count_up};
use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Separator {
    Byte(u8),
    /// Any run of spaces.
    Spaces,
    /// There is one column.
    None,
}

/// Finds the separator from `lines`, which are the first of a table that are not blank or comments.
pub fn detect(lines: &[&str], decimal: Option<Decimal>, wanted: &[&Column]) -> Result<Separator> {
    // Titles come first, and would outvote a short table.
    let body = &lines[lines.len() / 2..];
    let unquoted = |line: &str, separator: char| line.split('"').step_by(2).any(|part| part.contains(separator));
    let is_common = |separator| 2 * body.iter().filter(|line| unquoted(line, separator)).count() > body.len();

    // In `0,5 1,25` the commas are decimal; in `0, 5` and `a b,c` they are not.
    let is_number = |cell: &str| number::parse(cell.trim_matches('"'), decimal).is_some() && !cell.ends_with(',');
    let commas_are_decimal = |separator: char| {
        body.iter().flat_map(|line| line.split(separator)).all(|cell| !cell.contains(',') || is_number(cell.trim()))
    };
    let header = lines.iter().take_while(|line| !line.split([' ', ',', '\t', ';', '|']).any(is_number)).last();
    // A column of text may hold one in every row.
    let is_in_cells = |separator| {
        let is_missed = header.is_some_and(|header| unquoted(header, ',') && !unquoted(header, separator));
        is_missed && is_common(',') && !commas_are_decimal(separator)
    };
    if let Some(separator) = ['\t', ';', '|'].into_iter().find(|&it| is_common(it) && !is_in_cells(it)) {
        return Ok(Separator::Byte(separator as u8));
    }
    let all_numbers = body.iter().all(|line| line.split_whitespace().all(is_number));
    let header_has = |separator: char, is_it: &dyn Fn(&str) -> bool| {
        header.is_some_and(|header| header.split(separator).any(|name| is_it(name.trim().trim_matches('"'))))
    };
    let names = |separator| header_has(separator, &|name| is_wanted(name, wanted));
    if is_common(' ') && (!is_common(',') || (all_numbers && (names(' ') || !names(',')))) {
        return Ok(Separator::Spaces);
    }
    // `a 0,5` is a name and 0.5, or else the name `a 0` and 5.
    if is_common(' ') && commas_are_decimal(' ') {
        let labels = lines.iter().filter_map(|line| line.split_once(',')?.0.rsplit(' ').next());
        return match decimal {
            Some(Decimal::Comma) => Ok(Separator::Spaces),
            Some(Decimal::Point) => Ok(Separator::Byte(b',')),
            None if header.is_some_and(|header| unquoted(header, ',')) => Ok(Separator::Byte(b',')),
            None if names(' ') || (header_has(' ', &is_time) && !count_up(labels, 2)) => Ok(Separator::Spaces),
            None => Err(Error::input(format!(
                "in `{}` the comma may be decimal, or part two cells; set `decimal` to \",\" or to \".\"",
                body[0].trim()
            ))),
        };
    }
    if !is_common(',') {
        return Ok(Separator::None);
    }

    // Rows such as `0,964` are one number or two, and only the rest of the file can tell.
    let (rows, text): (Vec<&str>, Vec<&str>) = lines.iter().partition(|line| is_number(line.trim()));
    let is_pair = |line: &&str| unquoted(line, ',');
    // The comma in `time, s` or in `Timings, May` may part no names.
    let is_prose = |line: &str| {
        let is_known = names(',') || header_has(',', &is_time);
        line.rsplit_once(", ").is_some_and(|(_, last)| (is_unit(last.trim()) && !is_wanted(last, wanted)) || !is_known)
    };
    let has_two_names = text.last().is_some_and(|line| is_pair(line) && !is_prose(line));
    let has_one_name = text.last().is_some_and(|line| !is_pair(line));
    let has_points = rows.iter().any(|line| line.contains('.'));
    let counts_up = count_up(rows.iter().map(|line| line.split_once(',').map_or("", |(start, _)| start)), 4);
    let several_columns = wanted.len() > 1 || wanted.iter().any(|column| matches!(column, Column::Number(2..)));
    if !all_numbers || has_two_names || has_points || several_columns || decimal == Some(Decimal::Point) {
        Ok(Separator::Byte(b','))
    } else if decimal == Some(Decimal::Comma) || (has_one_name && !counts_up) || !rows.iter().all(is_pair) {
        Ok(Separator::None)
    } else {
        Err(Error::input(format!(
            "`{}` may be one number or two; set `decimal` to \",\" for one, or to \".\" and give `column` for two",
            body[0].trim()
        )))
    }
}
