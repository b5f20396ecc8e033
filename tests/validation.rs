//! The scenarios in validation/ meet what they expect.

#[test]
fn every_expected_value_is_met() {
    kofn::assert_check("validation");
}
