//! JSON in which a key given twice is an error.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::MAX_ROWS;
use crate::error::{Error, Result};

pub fn parse(text: &str) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    // A value takes far more memory than its text, so lists are first counted with nothing kept.
    if text.len() > 2 * MAX_ROWS {
        check_length(text)?;
    }
    // A list that grows may have twice the room that it needs.
    crate::numerics::memory::check(2.0 * footprint(text))?;
    read_with_remedy(text, "keep one of them").map(|Strict::<true>(value)| value)
}

/// Refuses a list that is too long, and keeps nothing.
pub(super) fn check_length(text: &str) -> Result<()> {
    read_with_remedy::<Strict<false>>(text, "thin it out").map(drop)
}

/// Parses `text` into a type that may borrow from it.
pub(super) fn read<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    read_with_remedy(text, "give a list of records, or one on each line")
}

/// `remedy` ends the error for text that is JSON, but is not what was asked for.
fn read_with_remedy<'a, T: Deserialize<'a>>(text: &'a str, remedy: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let strict = "write strict JSON, with straight double quotes, no comments and no trailing commas";
        Error::input(format!("{error}; {}", if error.is_data() { remedy } else { strict }))
    })
}

/// About how many bytes its value takes. A list or an object starts with room for several.
pub fn footprint(text: &str) -> f64 {
    let values = |byte| match byte {
        b',' | b':' => 1,
        b'[' | b'{' => 4,
        _ => 0,
    };
    (text.bytes().map(values).sum::<usize>() * size_of::<Value>()) as f64
}

/// Whether `text` is JSON rather than a table, whose title may be in brackets.
pub fn is_json(text: &str) -> bool {
    // JSON beneath a comment or in a code fence is then refused as such, and is not cut into cells.
    let mut text = text.trim().trim_end_matches(['`', '\n', '\r']);
    while ["//", "```"].iter().any(|mark| text.starts_with(mark)) {
        text = text.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
    }
    let Some(items) = text.strip_prefix('[').map(str::trim_start) else { return text.starts_with('{') };
    let is_list = text.ends_with(']') && items.starts_with(|c: char| !c.is_alphabetic() || c == 'n' || c == 'N');
    is_list || items.starts_with(['{', '['])
}

/// A value as a user would type it: text without its quotes.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A value as an error quotes it.
pub fn excerpt(value: &Value) -> String {
    shorten(&value.to_string(), 60)
}

pub fn shorten(text: &str, characters: usize) -> String {
    text.char_indices().nth(characters).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Unless `KEEP`, lists and objects are left empty, and only a long list is refused.
struct Strict<const KEEP: bool>(Value);

impl<'de, const KEEP: bool> Deserialize<'de> for Strict<KEEP> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StrictVisitor::<KEEP>).map(Strict)
    }
}

struct StrictVisitor<const KEEP: bool>;

macro_rules! visit_scalars {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de, const KEEP: bool> Visitor<'de> for StrictVisitor<KEEP> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    visit_scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        for _ in 0..=MAX_ROWS {
            match items.next_element::<Strict<KEEP>>()? {
                Some(Strict(item)) => list.extend(KEEP.then_some(item)),
                None => return Ok(Value::Array(list)),
            }
        }
        Err(de::Error::custom(format!("a list is past the limit of {MAX_ROWS} items")))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            if map.contains_key(&key) {
                return Err(de::Error::custom(format!("the key `{key}` is given twice")));
            }
            let Strict(value) = entries.next_value::<Strict<KEEP>>()?;
            map.extend(KEEP.then_some((key, value)));
        }
        Ok(map.into())
    }
}
