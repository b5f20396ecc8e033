//! Round-robin on unequal servers, where no answer may depend on which of them comes first.

use kofn::Status;

use crate::common::{assert_agrees, rarely, run};

const IN_TURN: &str = "policy=fcfs:placement=round-robin service=1 arrival_rate=0";

#[test]
fn a_run_to_a_precision_weighs_all_servers_alike() {
    let report = run(&format!("{IN_TURN} n=3 r=2 k=2 speeds=[1,1,0.05]"));
    assert_agrees(&report, "latency.mean", 41.0 / 3.0, 1e-9, "three servers");
}

#[test]
fn a_run_comes_to_the_last_of_many_servers() {
    let speeds = serde_json::json!([vec![1.0; 9000], vec![0.1; 1000]].concat());
    let keys = format!("{IN_TURN} n=10000 r=1 k=1 speeds={speeds}");
    let report = run(&keys);
    assert_eq!(report.status(), Status::Ok);
    assert_agrees(&report, "latency.mean", 1.9, 1e-9, "to a precision");
    assert_agrees(&run(&format!("{keys} run.jobs=480000")), "latency.mean", 1.9, 0.0, "one and a half rotations");
    assert_eq!(run(&format!("{keys} run.jobs=32000")).status(), Status::Imprecise);
}

#[test]
fn a_weighted_job_may_have_any_of_the_servers() {
    for speeds in ["[1,1,0.05]", "[0.05,1,1]"] {
        let report = run(&format!("{IN_TURN} n=3 r=2 k=2 speeds={speeds} job_size={}", rarely("1", 1e8, 1e-9)));
        assert_eq!(report.status(), Status::Ok);
        assert_agrees(&report, "latency.mean", 1.1 * 41.0 / 3.0, 0.0, speeds);
    }
}
