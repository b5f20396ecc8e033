//! Writes new values into the text of a scenario's `expect`, and leaves every other byte as it is.

use std::collections::HashMap;

use serde_json::value::RawValue;

/// The text of the entry `key` of `object`, as a slice of it.
fn entry<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    let entries: HashMap<String, &RawValue> = serde_json::from_str(object).ok()?;
    entries.get(key).map(|value| value.get())
}

/// `None` if `text` has no such `key` under `expect`.
pub fn with_value(text: &str, key: &str, value: f64) -> Option<String> {
    let expectation = entry(entry(text.trim_start_matches('\u{feff}'), "expect")?, key)?;
    let number = serde_json::Value::from(value);
    let (old, new) = match entry(expectation, "value") {
        Some(old) if old.parse() == Ok(value) => return Some(text.into()),
        Some(old) => (old, number.to_string()),
        None => {
            let indent = &expectation[1..expectation.find('"')?];
            (&expectation[..1], format!("{{{indent}\"value\": {number},{}", if indent.is_empty() { " " } else { "" }))
        }
    };
    let start = old.as_ptr().addr() - text.as_ptr().addr();
    Some([&text[..start], &new, &text[start + old.len()..]].concat())
}

#[cfg(test)]
mod tests {
    use super::with_value;

    #[test]
    fn only_the_value_changes() {
        let text = "\u{feff}{\"description\": \"\\\"value\\\": 1 é\",\r\n\t\"expect\":{\"a\":{\"value\":1}, \"b\" : { \"value\" : @ } }}\r\n";
        assert_eq!(with_value(&text.replace('@', "1e0"), "b", 2.5), Some(text.replace('@', "2.5")));
        assert_eq!(with_value(&text.replace('@', "null"), "b", 2.5), Some(text.replace('@', "2.5")));
        assert_eq!(with_value(&text.replace('@', "2"), "b", 2.0), Some(text.replace('@', "2")));
    }

    #[test]
    fn a_missing_value_is_put_first_in_the_style_of_its_entry() {
        let wrap = |entry: &str| format!(r#"{{"expect": {{"a": {entry}}}}}"#);
        assert_eq!(with_value(&wrap(r#"{"t": 1}"#), "a", 0.5), Some(wrap(r#"{"value": 0.5, "t": 1}"#)));
        assert_eq!(with_value(&wrap("{\n  \"t\": 1}"), "a", 0.5), Some(wrap("{\n  \"value\": 0.5,\n  \"t\": 1}")));
    }
}
