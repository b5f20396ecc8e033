//! From typed results to the JSON that a command prints, and back.
//!
//! Every result passes through a `Value`, so that serde's code for it is compiled only once.

use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::input::scenario::FORMAT_VERSION;

/// The keys and values of a JSON object, in order.
pub type Fields = Map<String, Value>;

pub fn to_value(result: &impl Serialize) -> Value {
    serde_json::to_value(result).expect("every key of a result is text")
}

/// The fields of a `result` that serde writes as an object.
pub fn fields_of(result: &impl Serialize) -> Fields {
    let Value::Object(fields) = to_value(result) else { unreachable!("a result is an object") };
    fields
}

pub fn read<T: DeserializeOwned>(saved: &Value) -> serde_json::Result<T> {
    T::deserialize(saved)
}

/// What a command prints: the version of the format, the version of kofn, and then the fields of the `result`.
pub fn document(result: &impl Serialize) -> String {
    let mut document = fields_of(&json!({"version": FORMAT_VERSION, "kofn": env!("CARGO_PKG_VERSION")}));
    document.extend(fields_of(result));
    format!("{:#}\n", Value::from(document))
}

/// A [`document`] that ends with `points`. They are written one at a time, as there may be a million.
pub fn document_with_points(fields: Fields, points: &mut dyn Iterator<Item = Fields>) -> String {
    let points = points.map(|point| format!("\n{:#}", Value::from(point)).replace('\n', "\n    "));
    format!("{},\n  \"points\": [{}\n  ]\n}}\n", document(&fields).trim_end_matches("\n}\n"), points.format(","))
}
