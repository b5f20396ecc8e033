//! Writes out what a value abbreviates, so that it means the same in any file and directory.
//!
//! A number, a model's path or `kind:key=value` becomes an object, and a path becomes absolute.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::code::expand_shape;
use super::distribution::is_kind;
use super::node::join;
use super::notation;
use crate::error::{Error, Result};
use crate::input::io::{self, json};

pub const MAX_BYTES: u64 = 64 * io::MEGABYTE;
const MAX_DEPTH: usize = 16;

/// What stands at a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Scenario,
    /// An object that a bare `kind` can stand for.
    Kind,
    Shape,
    Machine,
    Overhead,
    Classes,
    Class,
    Trace,
    Failures,
    Distribution,
    Components,
    Component,
    Path,
    Other,
}

impl Role {
    fn child(self, name: &str) -> Self {
        match (self, name) {
            (Self::Scenario, "policy" | "code" | "serving") => Self::Kind,
            (Self::Scenario, "shape") => Self::Shape,
            (Self::Scenario, "machine") => Self::Machine,
            (Self::Scenario, "overhead") => Self::Overhead,
            (Self::Overhead, "task" | "cancel" | "decode") => Self::Distribution,
            (Self::Scenario, "classes") => Self::Classes,
            (Self::Classes, _) => Self::Class,
            (Self::Scenario, "trace") => Self::Trace,
            (Self::Scenario, "service" | "interarrival" | "job_size" | "speeds") => Self::Distribution,
            (Self::Scenario, "failures") => Self::Failures,
            (Self::Failures, "up" | "down") => Self::Distribution,
            (Self::Failures, "trace") => Self::Path,
            (Self::Class, "service") | (Self::Component, "distribution") => Self::Distribution,
            (Self::Distribution, "components") => Self::Components,
            (Self::Distribution | Self::Trace, "file") => Self::Path,
            (Self::Components, _) => Self::Component,
            _ => Self::Other,
        }
    }
}

#[derive(Default)]
pub struct Expansion {
    /// Each key that a model filled, with the model's path.
    pub models: Vec<(String, String)>,
    /// Every model and table that was named.
    pub files: Vec<PathBuf>,
    bytes: u64,
}

impl Expansion {
    /// Expands the `value` at a dotted `key`, or the whole scenario if that is empty. Paths start from `directory`.
    pub fn expand(&mut self, key: &str, value: &mut Value, directory: &Path) -> Result<()> {
        let role = key.split_terminator('.').fold(Role::Scenario, Role::child);
        self.visit(role, key, value, directory, (0, 0))
    }

    /// `depth` counts the mixtures and the files around `value`.
    fn visit(
        &mut self,
        role: Role,
        key: &str,
        value: &mut Value,
        directory: &Path,
        depth: (usize, usize),
    ) -> Result<()> {
        let (mixtures, files) = (depth.0 + usize::from(role == Role::Components), depth.1);
        if mixtures.max(files) > MAX_DEPTH {
            let message = format!(
                "mixtures or files are nested past the limit of {MAX_DEPTH}; flatten them, and let no model name itself"
            );
            return Err(Error::input(message).at(key.split('.').next().unwrap_or(key)));
        }
        let here = |error: Error| error.at(key);
        match (role, &*value) {
            (Role::Other, _) => return Ok(()),
            (Role::Path, Value::String(path)) => {
                let path = directory.join(path);
                // A file that is missing is reported when it is read.
                let path = path.canonicalize().or_else(|_| std::path::absolute(&path)).unwrap_or(path);
                *value = path.to_string_lossy().into();
                self.files.push(path);
            }
            (Role::Distribution, Value::Number(constant)) => {
                *value = json!({"kind": "deterministic", "value": constant})
            }
            (Role::Trace, Value::String(path)) => *value = json!({"file": path}),
            (Role::Kind, Value::String(text)) => *value = notation::object(text).map_err(here)?,
            (Role::Shape, Value::String(_) | Value::Number(_)) => {
                *value = expand_shape(&json::plain(value)).map_err(here)?
            }
            (Role::Distribution, Value::String(text))
                if notation::has_options(text) || is_kind(text.split(':').next().unwrap_or(text)) =>
            {
                *value = notation::object(text).map_err(here)?;
            }
            (Role::Distribution | Role::Machine, Value::String(path)) => {
                let path = directory.join(path);
                *value = self.read_model(&path, role).map_err(here)?;
                self.files.push(path.clone());
                self.models.push((key.into(), path.display().to_string()));
                return self.visit(role, key, value, path.parent().unwrap_or(directory), (mixtures, files + 1));
            }
            _ => {}
        }

        let mut visit =
            |name: &str, child| self.visit(role.child(name), &join(key, name), child, directory, (mixtures, files));
        match value {
            Value::Object(entries) => entries.iter_mut().try_for_each(|(name, child)| visit(name, child)),
            Value::Array(items) => items.iter_mut().enumerate().try_for_each(|(i, child)| visit(&i.to_string(), child)),
            _ => Ok(()),
        }
    }

    fn read_model(&mut self, path: &Path, role: Role) -> Result<Value> {
        let text = io::read_file(path, MAX_BYTES)?;
        // Each file counts for a page at least, so that small models that name one another cannot multiply.
        self.bytes += text.len().max(4096) as u64;
        if self.bytes > MAX_BYTES {
            return Err(io::too_large(MAX_BYTES).at("the scenario with its models"));
        }
        let not_a_model = |error| match text.trim_start().starts_with('{') {
            true => error,
            false if role == Role::Machine => Error::input("is not a JSON model; make one with `kofn calibrate`"),
            false => Error::input("is not a JSON model; for a table of times, write empirical:file=PATH,column=NAME"),
        };
        json::parse(&text).map_err(|error| not_a_model(error).at(path.display()))
    }
}
