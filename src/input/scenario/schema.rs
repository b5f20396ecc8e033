//! The JSON Schema of a scenario, for editors. The readers beside it decide what is valid.

pub const SCHEMA: &str = include_str!("schema.json");

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::Value;

    use super::super::{code, distribution, experiment, policy, population, settings};

    fn names(object: &Value) -> BTreeSet<&str> {
        object["properties"].as_object().unwrap().keys().map(String::as_str).collect()
    }

    #[test]
    fn it_has_the_keys_and_kinds_that_the_readers_know() {
        let schema: Value = serde_json::from_str(super::SCHEMA).unwrap();
        assert_eq!(names(&schema), experiment::KEYS.into());
        assert_eq!(names(&schema["properties"]["run"]), settings::RUN_KEYS.into());
        assert_eq!(names(&schema["properties"]["classes"]["items"]), population::CLASS_KEYS.into());
        for (name, kinds, common) in [
            ("distribution", &distribution::KINDS.map(|(kind, (keys, _))| (kind, keys))[..], &distribution::COMMON[..]),
            ("policy", &policy::KINDS.map(|(kind, (keys, _))| (kind, keys)), &[]),
            ("code", &code::KINDS.map(|(kind, (keys, _))| (kind, keys)), &[]),
        ] {
            let forms = &schema["$defs"][name]["anyOf"].as_array().unwrap()[1..];
            assert_eq!(forms.len(), kinds.len());
            for (form, (kind, keys)) in forms.iter().zip(kinds) {
                assert_eq!(form["properties"]["kind"]["const"], *kind);
                assert_eq!(names(form), [keys, common, &["kind"]].concat().into_iter().collect());
            }
        }
    }
}
