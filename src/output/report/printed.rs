//! Has serde write and read a report within another result in its documented form: `#[serde(with = "printed")]`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::point::PointResult;
use super::run::Report;

pub fn serialize<S: Serializer>(report: &Report, serializer: S) -> Result<S::Ok, S::Error> {
    report.fields().serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Report, D::Error> {
    Report::read(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}
