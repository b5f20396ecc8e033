//! The scenarios in validation/ meet what they expect.

use crate::common;

#[test]
fn every_expected_value_is_met() {
    kofn::assert_check("validation");
}

#[test]
#[ignore = "it is slow, so CI runs it"]
fn a_value_that_is_moved_by_twice_its_tolerance_fails() {
    for path in common::files("validation", "json").into_iter().step_by(7) {
        let mut file: serde_json::Value = serde_json::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
        if let Some(trace) = file["trace"].as_str() {
            file["trace"] = path.with_file_name(trace).to_str().into();
        }
        let points = file["sweep"]["policy"].as_array().map_or(1, Vec::len);
        let expect = file["expect"].as_object_mut().unwrap();
        expect.retain(|key, entry| key == "status" || entry.get("value").is_some());
        let mut moved = 0;
        for entry in expect.values_mut().filter(|entry| entry.is_object()) {
            let step = 2.0 * entry["tolerance"].as_f64().unwrap().max(1e-9) * if moved % 2 == 0 { 1.0 } else { -1.0 };
            entry["value"] = (entry["value"].as_f64().unwrap().max(1e-300) * (1.0 + step)).into();
            moved += 1;
        }
        if moved > 0 {
            let check = kofn::check(&kofn::Scenario::from_json(&file.to_string()).unwrap()).unwrap();
            assert!(
                !check.passed() && check.to_string().ends_with(&format!(" {} failed, 0 inconclusive", moved * points)),
                "{path:?}: {check}"
            );
        }
    }
}

#[test]
#[should_panic(expected = "nothing to check")]
fn a_folder_with_nothing_to_check_fails() {
    kofn::assert_check("scenarios");
}
