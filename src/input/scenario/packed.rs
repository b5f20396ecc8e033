//! A grid with the tables that it names, for a process that has none of its files.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Grid, Scenario, axis::Axis, sources::Sources};
use crate::input::io::Tables;

/// A grid in a form that can be sent to another process.
#[derive(Serialize, Deserialize)]
pub struct Packed<T = Tables> {
    document: Value,
    axes: Vec<Axis>,
    over: Vec<Axis>,
    overrides: Vec<String>,
    tables: T,
}

impl Packed {
    pub fn unpack(self) -> Grid {
        let Self { document, axes, over, overrides, tables } = self;
        let sources = Sources::new(Default::default(), None, tables);
        Grid::unchecked(Scenario { document, axes, over, overrides, ..Scenario::default() }, sources.into())
    }
}

impl Grid {
    pub fn pack(&self) -> Packed<&Tables> {
        let Scenario { document, axes, over, overrides, .. } = self.scenario.clone();
        Packed { document, axes, over, overrides, tables: &self.sources.tables }
    }

    /// All that its experiments depend on, whether a file or a flag gave it, and in whatever order.
    pub fn essence(&self) -> impl Serialize {
        let axes = Vec::from_iter(self.scenario.axes.iter().map(|axis| (&axis.key, &axis.values)));
        let mut written = json!([self.resolved(), axes]);
        ["sweep", "sha256"].into_iter().for_each(|key| super::unset(&mut written[0], key));
        written.sort_all_objects();
        (written, &self.sources.tables)
    }
}

impl Scenario {
    /// Whether `name` is a value anywhere in it, or in its sweep.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        fn holds(value: &Value, name: &str) -> bool {
            match value {
                Value::Array(items) => items.iter().any(|item| holds(item, name)),
                Value::Object(entries) => entries.values().any(|entry| holds(entry, name)),
                other => other == name,
            }
        }
        holds(&self.document, name)
            || self.axes.iter().chain(&self.over).flat_map(|axis| &axis.values).any(|value| holds(value, name))
    }
}
