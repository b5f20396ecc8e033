//! One varied key of a sweep.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::expand::Expansion;
use super::node::Node;
use super::notation;
use crate::error::{Error, Result};

/// The key whose values are labelled sets of other keys.
const CASE: &str = "case";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Axis {
    pub key: String,
    /// The file that it comes from, if any.
    pub origin: Option<String>,
    /// The models and tables that its values name.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
    /// Each value as the user wrote it, or each case's name.
    pub labels: Vec<Value>,
    /// The same expanded, or each case's keys.
    pub values: Vec<Value>,
    /// The range or list that it was given as, if that says the same in any directory.
    text: Option<String>,
}

impl Axis {
    /// `node` holds the values of `key`.
    pub fn read(key: &str, node: &Node<'_>, directory: &Path, origin: Option<String>) -> Result<Self> {
        let mut expansion = Expansion::default();
        let mut expanded = |key: &str, value: &Value| {
            if super::document::is_within(key, "sweep") {
                return Err(Error::input("cannot be varied; name a key of the system"));
            }
            let mut value = value.clone();
            expansion.expand(key, &mut value, directory).map(|()| value)
        };
        let (mut labels, mut values) = (Vec::new(), Vec::new());
        if key == CASE {
            for (label, case) in node.entries()? {
                let settings = case
                    .entries()?
                    .map(|(key, node)| Ok((key.into(), expanded(key, node.value).map_err(|e| e.at(&case.key))?)));
                values.push(settings.collect::<Result<Map<_, _>>>()?.into());
                labels.push(label.into());
            }
        } else {
            labels = match node.value {
                Value::Array(values) => values.clone(),
                Value::String(text) => notation::values(text).map_err(|error| error.at(&node.key))?,
                _ => return Err(node.expected("a list, or a range such as \"3..20\" or \"0.1..2:0.1\"")),
            };
            values = labels
                .iter()
                .map(|label| expanded(key, label).map_err(|error| error.at("sweep")))
                .collect::<Result<_>>()?;
        }
        if labels.is_empty() {
            return Err(Error::input("has no values; give at least one").at(&node.key));
        }
        let text = node.value.as_str().filter(|_| labels == values).map(String::from);
        Ok(Self { key: key.into(), origin, files: expansion.files, labels, values, text })
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// The keys that the value at `index` sets, and what it sets them to.
    pub fn settings(&self, index: usize) -> Vec<(&str, &Value)> {
        match &self.values[index] {
            Value::Object(case) if self.key == CASE => case.iter().map(|(key, value)| (key.as_str(), value)).collect(),
            value => vec![(&self.key, value)],
        }
    }

    /// Every key that some value sets.
    pub fn keys(&self) -> Vec<&str> {
        let distinct = if self.key == CASE { self.values.len() } else { 1 };
        let mut keys: Vec<&str> = (0..distinct).flat_map(|index| self.settings(index)).map(|(key, _)| key).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// As a scenario's `sweep` would hold it.
    pub fn to_json(&self) -> Value {
        match &self.text {
            Some(text) => text.as_str().into(),
            None if self.key == CASE => {
                self.labels.iter().map(crate::input::io::json::plain).zip(self.values.clone()).collect()
            }
            None => self.values.clone().into(),
        }
    }
}
