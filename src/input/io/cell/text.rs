//! What the text of a cell shows without being parsed.

/// A spreadsheet writes `#N/A`, `#DIV/0!` or the like in place of a value. Such a line is no comment.
pub fn begins_with_spreadsheet_error(text: &str) -> bool {
    let Some(code) = text.strip_prefix('#').filter(|code| code.starts_with(char::is_uppercase)) else { return false };
    let after = code.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == '/' || c == '0');
    code.starts_with("N/A") || after.starts_with(['!', '?'])
}

/// Whether a cell is empty, or holds what programs write in place of a value that they lack.
pub fn is_missing(cell: &str) -> bool {
    const MARKS: [&str; 10] = ["", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "unknown"];
    !starts_with_digit(cell) && MARKS.iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

pub fn starts_with_digit(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit())
}

/// Whether a cell holds bytes that did not decode.
pub fn is_garbled(cell: &str) -> bool {
    cell.contains(char::REPLACEMENT_CHARACTER)
}

/// Whether two names differ at most in letter case, spaces and underscores.
pub fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|&c| !c.is_whitespace() && c != '_').flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}
