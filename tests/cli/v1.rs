//! What users have stored in version 1 of the formats, and the keys that their programs read.
//!
//! The files in tests/v1 are pinned: they guard against change. Add to them, but never edit what is there.

use serde_json::Value;

use crate::{Desk, common};

fn desk() -> Desk {
    let desk = Desk::new();
    for file in std::fs::read_dir(common::root().join("tests/v1")).unwrap().map(Result::unwrap) {
        desk.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    desk
}

/// Each dotted key in it. The items of a list count as one.
fn keys(value: &Value, prefix: &str) -> Vec<String> {
    let inner = |(name, value): (&String, &Value)| {
        let key = format!("{prefix}{name}");
        [keys(value, &format!("{key}.")), vec![key]].concat()
    };
    match value {
        Value::Object(entries) => entries.iter().flat_map(inner).collect(),
        Value::Array(items) => items.iter().flat_map(|item| keys(item, prefix)).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn every_command_still_gives_its_keys() {
    let desk = desk();
    let promised: Value = serde_json::from_str(&desk.read("keys.json")).unwrap();
    for (arguments, promised) in promised.as_object().unwrap() {
        let found = match arguments.as_str() {
            csv if csv.ends_with("csv") => {
                desk.kofn(csv).stdout.lines().next().unwrap().split(',').map(Into::into).collect()
            }
            model if model.starts_with("calibrate") => {
                // The tests keep the machine busy.
                assert_eq!(desk.kofn(&format!("{model} --tolerance inf")).code, 0);
                keys(&serde_json::from_str(&desk.read("new.json")).unwrap(), "")
            }
            other => keys(&desk.json(other), ""),
        };
        let lost: Vec<&str> =
            promised.as_str().unwrap().split(' ').filter(|key| !found.iter().any(|it| it == key)).collect();
        assert!(lost.is_empty(), "kofn {arguments}: {lost:?}");
    }
}

#[test]
fn a_scenario_and_its_models_mean_what_they_did() {
    let desk = desk();
    for name in ["scenario.json", "coded.json"] {
        let output = desk.kofn(&format!("check {name}"));
        assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
    }
    assert_eq!(desk.kofn("plot results.json --out p.svg").code, 0);
}

#[test]
fn a_sweep_resumes_with_its_points_whole() {
    let desk = desk();
    // Points of two releases are never mixed, so the file is passed off as this one's.
    let kept = desk.read("sweep.partial").replacen("0.1.0", env!("CARGO_PKG_VERSION"), 1);
    let output = desk.write("out.json.partial", kept).kofn("sweep sweep.json --baseline r=2 --out out.json --resume");
    assert!(output.stderr.contains("resumed: 2 of 4 points"), "{}", output.stderr);
    let [old, new] = ["results.json", "out.json"].map(|name| serde_json::from_str::<Value>(&desk.read(name)).unwrap());
    for (key, value) in old["points"][1].as_object().unwrap() {
        assert_eq!(new["points"][1][key], *value);
    }
}
