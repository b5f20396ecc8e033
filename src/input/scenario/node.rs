//! A place in a scenario, which checks the type and range of what is there and names itself in errors.

use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use crate::error::{Error, Result, suggest};
use crate::input::io::json::excerpt;

#[derive(Debug, Clone)]
pub struct Node<'a> {
    /// Dotted.
    pub key: String,
    pub value: &'a Value,
}

/// An object with no unknown keys.
#[derive(Clone)]
pub struct Object<'a> {
    key: String,
    entries: &'a Map<String, Value>,
    /// Has the keys that this one leaves out.
    fallback: Option<Box<Self>>,
}

pub fn join(key: &str, child: impl std::fmt::Display) -> String {
    if key.is_empty() { child.to_string() } else { format!("{key}.{child}") }
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { key: String::new(), value }
    }

    /// An error for a value of the wrong type.
    pub fn expected(&self, what: &str) -> Error {
        Error::input(format!("must be {what}, not {}", excerpt(self.value))).at(&self.key)
    }

    /// An error for a value of the right type.
    pub fn out_of_range(&self, what: &str) -> Error {
        Error::out_of_range(format!("is {}, but must be {what}", excerpt(self.value))).at(&self.key)
    }

    pub fn number(&self) -> Result<f64> {
        self.value.as_f64().ok_or_else(|| self.expected("a number"))
    }

    pub fn number_where(&self, holds: impl Fn(f64) -> bool, what: &str) -> Result<f64> {
        let number = self.number()?;
        // Adding 0 turns −0 into 0.
        if holds(number) { Ok(number + 0.0) } else { Err(self.out_of_range(what)) }
    }

    pub fn positive(&self) -> Result<f64> {
        self.number_where(|x| x > 0.0, "above 0")
    }

    pub fn non_negative(&self) -> Result<f64> {
        self.number_where(|x| x >= 0.0, "0 or more")
    }

    /// A whole number, which may be written `20.0` or `1e6`.
    pub fn count(&self, range: RangeInclusive<u64>) -> Result<u64> {
        let number = self.number()?;
        let is_whole = number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&number);
        let count = self.value.as_u64().or(is_whole.then_some(number as u64)).filter(|count| range.contains(count));
        count.ok_or_else(|| {
            self.out_of_range(&format!("a whole number from {} to the limit of {}", range.start(), range.end()))
        })
    }

    pub fn flag(&self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.expected("true or false"))
    }

    pub fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.expected("text"))
    }

    /// What the name here stands for.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let name = self.text()?;
        choices.iter().find(|(known, _)| *known == name).map(|&(_, meaning)| meaning).ok_or_else(|| {
            let known: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
            Error::input(format!("{} is unknown; {}", excerpt(self.value), suggest(name, &known))).at(&self.key)
        })
    }

    /// The items of a list that is not empty.
    pub fn items(&self) -> Result<impl ExactSizeIterator<Item = Node<'a>>> {
        let items = self.value.as_array().filter(|items| !items.is_empty());
        let items = items.ok_or_else(|| self.expected("a list of at least one item"))?;
        Ok(items.iter().enumerate().map(|(i, value)| Node { key: join(&self.key, i), value }))
    }

    /// A list of times that is not empty.
    pub fn times(&self) -> Result<Vec<f64>> {
        self.items()?.map(|time| time.non_negative()).collect()
    }

    /// The entries of an object, whatever their keys.
    pub fn entries(&self) -> Result<impl Iterator<Item = (&'a str, Node<'a>)>> {
        let entries = self.value.as_object().ok_or_else(|| self.expected("an object"))?;
        Ok(entries.iter().map(|(name, value)| (name.as_str(), Node { key: join(&self.key, name), value })))
    }

    pub fn object(&self, known: &[&str]) -> Result<Object<'a>> {
        let entries = self.value.as_object().ok_or_else(|| self.expected("an object"))?;
        match entries.keys().find(|name| !known.contains(&name.as_str())) {
            Some(name) => Err(Error::input(format!("unknown key; {}", suggest(name, known))).at(join(&self.key, name))),
            None => Ok(Object { key: self.key.clone(), entries, fallback: None }),
        }
    }

    /// The same as [`variant`](Self::variant), for a kind that is none of the `registered` ones, which errors name too.
    pub fn variant_beside<T: Copy>(
        &self,
        kinds: &[(&str, (&[&str], T))],
        common: &[&str],
        registered: &[String],
    ) -> Result<(T, Object<'a>)> {
        let others = registered.iter().map(|name| (name.as_str(), kinds[0].1));
        self.variant(&kinds.iter().copied().chain(others).collect::<Vec<_>>(), common)
    }

    /// An object whose `kind` picks one of `kinds`, each with its own keys, beside the `common` ones.
    pub fn variant<T: Copy>(&self, kinds: &[(&str, (&[&str], T))], common: &[&str]) -> Result<(T, Object<'a>)> {
        let names = || kinds.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let Some((_, kind)) = self.entries()?.find(|(name, _)| *name == "kind") else {
            let any = kinds.iter().flat_map(|(_, (keys, _))| keys.iter()).chain(common).chain(&["kind"]);
            let any: std::collections::BTreeSet<&str> = any.copied().collect();
            let object = self.object(&Vec::from_iter(any))?;
            return Err(object.missing("kind", &format!("one of {}", names())));
        };
        let (keys, meaning) = kind.choice(kinds)?;
        Ok((meaning, self.object(&[keys, common, &["kind"]].concat())?))
    }
}

impl<'a> Object<'a> {
    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn get(&self, name: &str) -> Option<Node<'a>> {
        let own = self.entries.get(name).map(|value| Node { key: join(&self.key, name), value });
        own.or_else(|| self.fallback.as_ref()?.get(name))
    }

    /// With the keys of `other` for those that it lacks.
    pub fn or(self, other: &Self) -> Self {
        Self { fallback: Some(Box::new(self.fallback.map_or_else(|| other.clone(), |first| first.or(other)))), ..self }
    }

    /// `meaning` tells a user who left it out what to give.
    pub fn require(&self, name: &str, meaning: &str) -> Result<Node<'a>> {
        self.get(name).ok_or_else(|| self.missing(name, meaning))
    }

    pub fn missing(&self, name: &str, meaning: &str) -> Error {
        Error::input(format!("is missing; give {meaning}")).at(join(&self.key, name))
    }

    pub fn optional<T>(&self, name: &str, read: impl FnOnce(Node<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(name).map(read).transpose()
    }

    /// Refuses an object that has a key of each group.
    pub fn exclusive(&self, these: &[&str], those: &[&str]) -> Result<()> {
        let first = |names: &[&str]| names.iter().find_map(|name| self.get(name));
        match first(these).zip(first(those)) {
            Some((a, b)) => Err(Error::input(format!("cannot go with `{}`; remove one of them", a.key)).at(b.key)),
            None => Ok(()),
        }
    }
}
