//! What the command and the Python package ask of the declared keys.

use super::distribution::Family;
use super::format::{Declared, Presence, ShortForm, Type, join, schema};
use super::keys::Keys;
use crate::numerics::sort::sort_by;

/// The rank of a key that declares no caption: after those of the system, and before the limits of `optimize`.
const DEFAULT_RANK: u8 = 12;

/// The JSON Schema of a scenario, as text.
pub fn schema() -> String {
    format!("{:#}\n", schema::document(Keys::TYPE, Family::TYPE))
}

/// Whether the value at a dotted key must be a distribution.
pub fn is_distribution(key: &str) -> bool {
    matches!(Keys::TYPE.at(key), Some(Type::Short(ShortForm::Distribution, _)))
}

/// The dotted keys that the one-line description of a system shows, in order. Each has a text with `{}` for its value.
///
/// A top-level key is shown as `key = value` if neither it nor a key inside it declares a caption.
pub fn captions() -> Vec<(String, String)> {
    let mut captions = Vec::new();
    for top in Keys::TYPE.keys() {
        let inner = top.ty.keys().into_iter().map(|key| (join(top.name, key.name), key.caption));
        let all = [(top.name.to_owned(), top.caption)].into_iter().chain(inner);
        let mut found: Vec<_> = all.filter_map(|(key, it)| it.map(|(rank, text)| (rank, key, text.into()))).collect();
        if found.is_empty() && top.presence != Presence::Note && !matches!(top.ty, Type::Map(..)) {
            found.push((DEFAULT_RANK, top.name.into(), format!("{} = {{}}", top.name)));
        }
        captions.extend(found);
    }
    sort_by(&mut captions, |a, b| a.0.cmp(&b.0));
    captions.into_iter().map(|(_, key, text)| (key, text)).collect()
}
