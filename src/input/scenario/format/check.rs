//! Checks a value against its declared type, and names the place of each error.

use std::fmt::Display;
use std::ops::RangeBounds;

use serde_json::Value;

use super::types::{FORMAT_VERSION, Key, Kinds, Presence, ShortForm, Type};
use crate::error::{Error, Result, suggest};
use crate::input::io::json::excerpt;
use crate::numerics::sort_by;

/// A value and its place in a scenario. The dotted key is only written out on demand, as a list may be very long.
pub struct Node<'a> {
    pub value: &'a Value,
    name: &'a dyn Display,
    outer: Option<&'a Self>,
}

impl<'a> Node<'a> {
    pub fn new(key: &'a dyn Display, value: &'a Value) -> Self {
        Self { value, name: key, outer: None }
    }

    pub fn child(&'a self, name: &'a dyn Display, value: &'a Value) -> Self {
        Self { value, name, outer: Some(self) }
    }

    pub fn key(&self) -> String {
        join(&self.outer.map(Self::key).unwrap_or_default(), self.name)
    }

    /// The error for a value of the wrong type.
    pub fn expected(&self, what: &str) -> Error {
        Error::input(format!("must be {what}, not {}", excerpt(self.value))).at(self.key())
    }

    /// The whole number here, if it is one.
    pub fn count(&self) -> Option<u64> {
        let whole = self.value.as_f64().filter(|x| x.fract() == 0.0 && (0.0..u64::MAX as f64).contains(x));
        self.value.as_u64().or(whole.map(|x| x as u64))
    }
}

pub fn join(key: &str, child: impl Display) -> String {
    if key.is_empty() { child.to_string() } else { format!("{key}.{child}") }
}

/// The error for a key that is needed. `what` tells the user what to give.
pub fn missing(key: impl Display, what: &str) -> Error {
    Error::input(format!("is missing; give {what}")).at(key)
}

/// The error for a `value` of the right type that is not in its `range`.
pub fn out_of_range(key: impl Display, value: impl Display, range: &str) -> Error {
    Error::out_of_range(format!("is {value}, but must be {range}")).at(key)
}

/// Refuses a value that is not of the type. Its short forms must have been expanded.
pub fn check(ty: Type, node: &Node<'_>) -> Result<()> {
    let value = node.value;
    let refuse_range = |range: &str| Err(out_of_range(node.key(), excerpt(value), range));
    let (fits, wanted) = fit(ty, value);
    let has = |any_of: &str| value.as_str().is_some_and(|text| text.contains(|it| any_of.contains(it)));
    match ty {
        Type::Number(..) | Type::Count(..) if has("*/+(") && has("0123456789") => {
            Err(node.expected(wanted).followed_by("; for a formula, put `=` before it"))
        }
        Type::List(..) if has(",") && !has("[") => Err(node.expected(wanted).followed_by("; put it in [ and ]")),
        _ if !fits => Err(node.expected(wanted)),
        Type::Version if value.as_f64() != Some(FORMAT_VERSION as f64) => {
            let remedy = "write that number, or upgrade kofn";
            let message = format!("is {}, but this kofn reads version {FORMAT_VERSION}; {remedy}", excerpt(value));
            Err(Error::input(message).at(node.key()))
        }
        Type::Number(min, max, range) if value.as_f64().is_none_or(|x| !(min, max).contains(&x)) => refuse_range(range),
        Type::Count(min, max) if node.count().is_none_or(|count| !(min..=max).contains(&count)) => {
            refuse_range(&format!("a whole number from {min} to the limit of {max}"))
        }
        Type::Choice(names) => check_choice(names, node),
        Type::List(item, least, most) => {
            let items = value.as_array().map_or(&[][..], Vec::as_slice);
            check_length(items.len(), least, most).map_err(|error| error.at(node.key()))?;
            items.iter().enumerate().try_for_each(|(index, value)| check(*item, &node.child(&index, value)))
        }
        Type::Object(keys) => {
            // A later version of the format may have keys that this one lacks, so its number is checked first.
            keys.iter().filter(|key| matches!(key.ty, Type::Version)).try_for_each(|key| check_key(key, node))?;
            check_names(&ty.keys(), node)?;
            keys.iter().try_for_each(|key| check_key(key, node))
        }
        Type::Map(_, other, least) => {
            let mut entries = value.as_object().into_iter().flatten();
            check_length(entries.clone().count(), least, usize::MAX).map_err(|error| error.at(node.key()))?;
            entries.try_for_each(|(name, value)| check(ty.child(name).unwrap_or(*other), &node.child(name, value)))
        }
        Type::Kinds(kinds) => check_kind(kinds, node),
        Type::Either(types, _) => types.iter().find(|ty| fit(**ty, value).0).map_or(Ok(()), |ty| check(*ty, node)),
        Type::Short(_, object) => check(object(), node),
        _ => Ok(()),
    }
}

/// Whether the value has the right JSON type, and what an error asks for if it has not.
fn fit(ty: Type, value: &Value) -> (bool, &'static str) {
    match ty {
        Type::Any | Type::Version => (true, ""),
        Type::Null => (value.is_null(), "null"),
        Type::Flag => (value.is_boolean(), "true or false"),
        Type::Text | Type::Path | Type::Choice(_) => (value.is_string(), "text"),
        Type::Number(..) | Type::Count(..) => (value.is_number(), "a number"),
        Type::List(..) => (value.is_array(), "a list"),
        Type::Object(_) | Type::Map(..) => (value.is_object(), "an object"),
        Type::Kinds(_) => (value.is_object(), "a name, or an object with a `kind`"),
        Type::Either(types, wanted) => (types.iter().any(|ty| fit(*ty, value).0), wanted),
        Type::Short(ShortForm::Distribution, _) => {
            (value.is_object(), "a distribution: an object with a `kind`, a number, or the path of a model")
        }
        Type::Short(ShortForm::Machine, _) => {
            // A model with a `kind` is that of a distribution.
            let is_machine = value.is_object() && value.get("kind").is_none();
            (is_machine, "a machine model, or the path of one, as `kofn calibrate` writes it")
        }
        Type::Short(ShortForm::Shape, _) => (value.is_object(), "an object, one side, or text such as 512x256x1"),
        Type::Short(ShortForm::Trace | ShortForm::Pattern, _) => (value.is_object(), "a path, or an object"),
        Type::Short(ShortForm::Bytes, _) => (value.is_number(), "a number of bytes, or text such as 125MB or 10Gbit"),
    }
}

fn check_choice(names: &[impl AsRef<str>], node: &Node<'_>) -> Result<()> {
    let name = node.value.as_str().ok_or_else(|| node.expected("text"))?;
    if names.iter().any(|known| known.as_ref() == name) {
        return Ok(());
    }
    Err(Error::input(format!("{} is unknown; {}", excerpt(node.value), suggest(name, names))).at(node.key()))
}

fn check_length(length: usize, least: usize, most: usize) -> Result<()> {
    match length {
        _ if length < least => Err(Error::input("has no values; give at least one")),
        _ if length > most => Err(Error::input(format!("has {length} items, past the limit of {most}; use fewer"))),
        _ => Ok(()),
    }
}

/// Refuses an object that has other keys than these.
pub fn check_names(keys: &[&Key], node: &Node<'_>) -> Result<()> {
    let mut given = node.value.as_object().into_iter().flat_map(|entries| entries.keys());
    let Some(name) = given.find(|name| keys.iter().all(|key| key.name != *name)) else { return Ok(()) };
    let inside = |key: &&Key| {
        let (ty, item) = if let Type::List(ty, ..) = key.ty { (*ty, ".0") } else { (key.ty, "") };
        let has_it = matches!(ty, Type::Object(_) | Type::Kinds(_)) && ty.keys().iter().any(|it| it.name == name);
        has_it.then(|| format!("`{}{item}.{name}`", key.name))
    };
    let deeper: Vec<String> = keys.iter().filter_map(inside).collect();
    let (notes, others): (Vec<&Key>, _) = keys.iter().partition(|key| key.presence == Presence::Note);
    let remedy = match deeper.is_empty() {
        true => suggest(name, &Vec::from_iter(others.iter().chain(&notes).map(|key| key.name))),
        false => format!("did you mean {}?", deeper.join(" or ")),
    };
    Err(Error::input(format!("unknown key; {remedy}")).at(join(&node.key(), name)))
}

fn check_key(key: &Key, object: &Node<'_>) -> Result<()> {
    let place = |name| join(&object.key(), name);
    match (object.value.get(key.name), key.excludes.iter().find(|other| object.value.get(other).is_some())) {
        (Some(_), Some(other)) => {
            Err(Error::input(format!("cannot go with `{}`; remove one of them", place(*other))).at(place(key.name)))
        }
        (Some(value), None) => check(key.ty, &object.child(&key.name, value)),
        (None, _) if key.presence == Presence::Required => Err(missing(place(key.name), key.about)),
        (None, _) => Ok(()),
    }
}

fn check_kind(kinds: Kinds, node: &Node<'_>) -> Result<()> {
    const KIND: Key = Key::new("kind", Type::Text, "", Presence::Note);
    let Some(kind) = node.value.get(KIND.name) else {
        let mut any = [Type::Kinds(kinds).keys(), vec![&KIND]].concat();
        sort_by(&mut any, |a, b| a.name.cmp(b.name));
        any.dedup_by_key(|key| key.name);
        check_names(&any, node)?;
        return Err(missing(join(&node.key(), KIND.name), &format!("one of {}", kinds.names().join(", "))));
    };
    let own = kinds.built_in.iter().find(|(name, _)| kind == name).map(|(_, keys)| *keys);
    let keys = Vec::from_iter(own.unwrap_or_default().iter().chain(kinds.common).chain([&KIND]));
    match own {
        Some(_) => check_names(&keys, node)?,
        None => check_choice(&kinds.names(), &node.child(&KIND.name, kind))?,
    }
    keys.into_iter().try_for_each(|key| check_key(key, node))
}
