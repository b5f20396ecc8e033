//! Simulated jobs that wait for better-conditioned results.

use kofn::{Cluster, Policy, Report, Status};

use crate::common::twins::Twins;
use crate::common::{assert_agrees, codes, run, scenario, value};

const ALONE: &str = "arrival_rate=0 service=exponential:rate=1 run.jobs=40000";

fn twins(settings: &str) -> Result<Report, kofn::Error> {
    kofn::run(&scenario(&format!("n=4 {settings}")).code(Twins))
}

#[test]
fn a_job_waits_for_a_third_task_in_one_order_of_six() {
    let report = twins(ALONE).unwrap();
    // The third result comes a mean of 1/2 after the second. Without memory, a job costs 1 for each result.
    let latency = 1.0 / 4.0 + 1.0 / 3.0 + 0.5 / 6.0;
    assert_agrees(&report, "latency.mean", latency, 0.0, "twins");
    assert_agrees(&report, "cost.mean", 2.0 + 1.0 / 6.0, 0.0, "twins");
    assert!(codes(&report).contains(&"waited"));
    // T̂ rests on 10,000 orders, whose share has a standard error of 0.0037.
    assert!((report.estimate().t_hat().unwrap() - latency).abs() < 4.0 * 0.5 * 0.0037);
}

#[test]
fn a_gang_that_waits_is_an_mg1_queue() {
    // The run time is Exp(4) + Exp(3), and in one job of six Exp(2) more.
    let (first, rate) = (7.0 / 12.0, 1.0);
    let (mean, square) = (first + 0.5 / 6.0, 25.0 / 144.0 + first * first + (2.0 * first * 0.5 + 0.5) / 6.0);
    let report = twins("arrival_rate=1 service=exponential:rate=1 policy=gang").unwrap();
    assert_agrees(&report, "latency.mean", mean + rate * square / (2.0 * (1.0 - rate * mean)), 0.0, "gang");
    // Jobs that took any two results would be stable up to 12/7, and these are up to 3/2.
    assert_eq!(twins("arrival_rate=1.6 service=exponential:rate=1 policy=gang").unwrap().status(), Status::Unstable);
}

#[test]
fn it_is_the_tasks_that_finish_first_that_decide() {
    let latency = |speeds| {
        let report = twins(&format!("arrival_rate=0 service=1 policy=fcfs:placement=group speeds={speeds}"));
        value(&report.unwrap(), "latency.mean")
    };
    assert_eq!([latency("[1,1,0.5,0.25]"), latency("[1,0.5,1,0.25]")], [2.0, 1.0]);
}

#[test]
fn a_job_that_waits_has_the_tail_of_the_task_that_it_waits_for() {
    // The second of four has the index 3 × 0.45, and the third 2 × 0.45, which is below 1.
    let report = twins("arrival_rate=0 service=pareto:scale=1,shape=0.45 run.jobs=20000").unwrap();
    assert!(codes(&report).contains(&"infinite-mean") && report.metric("latency.mean").is_none());
}

#[test]
fn a_job_fails_if_the_tasks_that_are_left_are_ill_conditioned() {
    let failures = r#"failures={"up":"exponential:mean=1e6","down":"exponential:mean=1e6","lost":"drop"}"#;
    let report = twins(&format!("{ALONE} {failures}")).unwrap();
    // Each server is up half the time. Eleven of the 16 sets have two servers or more, and one of those is the twins.
    assert_agrees(&report, "success_rate", 10.0 / 16.0, 0.0, "failures");
}

#[test]
fn whatever_may_leave_a_job_with_only_ill_conditioned_tasks_is_refused() {
    // At the points 1 to 40, it takes some 26 tasks to decode 9 strips.
    let system = "n=40 code=mds:k=9,points=equispaced service=exponential:rate=1 arrival_rate=0.1";
    let refusal = |settings| kofn::run(&scenario(&format!("{system} {settings}"))).unwrap_err().to_string();
    assert!(refusal("r=9 adapt.after=1000").contains("cannot be decoded"));
    assert!(refusal("hedge.first=30 hedge.after=1 hedge.relaunch=true").contains("the other 10 cannot complete a job"));

    struct Narrow(usize);
    impl Policy for Narrow {
        fn schedule(&mut self, cluster: &mut Cluster) {
            let Some(job) = cluster.waiting().next().map(|job| job.id()) else { return };
            if cluster.idle() == 4 {
                cluster.set_r(job, self.0);
                (0..self.0).for_each(|server| cluster.start(job, server));
            }
        }
    }
    let narrow = |r| {
        kofn::register_policy(&format!("narrow-{r}"), move |_, _| Ok(Narrow(r))).unwrap();
        twins(&format!("{ALONE} policy=narrow-{r}"))
    };
    assert!(narrow(2).unwrap_err().to_string().contains("cannot be decoded from so few tasks"));
    // Of three tasks, the twins come first in one order of three.
    assert_agrees(&narrow(3).unwrap(), "cost.mean", 2.0 + 1.0 / 3.0, 0.0, "three tasks");
}

#[test]
fn a_sample_in_which_no_job_waits_is_owned_up_to() {
    // About one order in 200 is ill-conditioned, and at this threshold only about a hundred are tried.
    let report =
        run("n=152 code=matdot:p=64,points=trigonometric arrival_rate=0 service=exponential:rate=1 run.jobs=64");
    assert!(codes(&report).contains(&"waited"));
    assert!(report.warnings().iter().all(|warning| !warning.message().contains("good to 0.001%")));
}

#[test]
fn split_says_that_it_leaves_out_a_second_point() {
    let warns = |code| codes(&run(&format!("{ALONE} n=100 split=true code={code}"))).contains(&"paired-points");
    assert_eq!([warns("matdot:p=20"), warns("matdot:p=2")], [true, false]);
}

#[test]
fn matdot_at_chebyshev_points_takes_as_many_results_as_numpy_needs() {
    // By least squares on the Vandermonde matrix, in 40,000 orders. Without memory, the cost is the number of results.
    let report =
        run("n=60 code=matdot:p=10,points=chebyshev arrival_rate=0 service=exponential:rate=1 run.jobs=100000");
    assert_agrees(&report, "cost.mean", 19.2575, 0.0032, "matdot");
}

#[test]
fn a_code_that_no_set_decodes_is_warned_of() {
    let report = run(&format!("{ALONE} n=34 code=matdot:p=16,points=equispaced"));
    assert!(codes(&report).contains(&"ill-conditioned"));
}

#[test]
fn jobs_wait_under_every_policy() {
    let others = [
        "policy=pool",
        "policy=gang:release=task",
        "policy=fcfs:busy=share",
        "policy=fcfs:placement=shortest-queue",
        "hedge.first=2 hedge.after=1",
        "hedge.first=2 hedge.finished=2",
        r#"stages=[{"repeat":1}]"#,
    ];
    for settings in others {
        let report = twins(&format!("service=exponential:rate=1 arrival_rate=0.3 run.jobs=40000 {settings}")).unwrap();
        // Without memory a job costs 1 for each result.
        let cost = report.metric("cost.mean").unwrap();
        assert!(cost.value + 4.0 * crate::common::standard_error(cost) > 2.0 + 1.0 / 6.0, "{settings}: {cost:?}");
    }
}
