//! What reports list under `theory`: the published values, and nothing that the simulation contradicts.

use kofn::{Report, Rng, Status, TheoryKind};

use crate::common;

/// As in `latency.mean exact 2`, to seven digits.
fn listed(settings: &str) -> Vec<String> {
    let report =
        common::run(&format!("service=exponential:rate=1 run.jobs=100 run.warmup=0 run.quantiles=[] {settings}"));
    let rounded = |x: f64| format!("{x:.6e}").parse::<f64>().unwrap();
    report.theory().iter().map(|it| format!("{} {} {}", it.metric(), it.kind(), rounded(it.value()))).collect()
}

#[test]
fn published_values_are_listed() {
    const SHIFTED: &str = "service=exponential:mean=2,shift=1";
    for (settings, expected) in [
        ("n=1 k=1 arrival_rate=0.9", "latency.mean exact 10"),
        ("n=1 k=1 arrival_rate=0.5 run.quantiles=[0.5]", "latency.p50 exact 1.386294"),
        ("n=1 k=1 interarrival=exponential:mean=2 run.metric=latency.p99", "latency.p99 exact 9.21034"),
        ("n=2 r_f=2 r=1 k=1 arrival_rate=9 service.rate=5", "latency.mean exact 1.052632"),
        ("n=11 r=5 k=1 arrival_rate=9 policy=gang", "latency.mean exact 1.052632"),
        ("n=5 r_f=5 r=1 k=1 arrival_rate=4 service=1", "latency.mean exact 1.28906"),
        ("n=10 r_f=10 r=2 k=2 arrival_rate=4 service=1", "latency.mean exact 1.28906"),
        ("n=2 k=2 arrival_rate=0.5", "latency.mean exact 2.875"),
        (
            "n=7 r=2 k=2 arrival_rate=1.5 policy.placement=group service=gamma:shape=1,scale=1",
            "latency.mean exact 2.875",
        ),
        ("n=4 k=1 arrival_rate=0.25 $", "latency.mean exact 2"),
        ("n=4 k=1 arrival_rate=0.25 $", "cost.mean exact 6"),
        ("n=10 r=3 k=1 arrival_rate=7", "latency.mean exact 0.726513"),
        ("n=1000 r_f=2 r=1 k=1 arrival_rate=700", "latency.mean approximation 1.374173"),
        ("n=3 k=2 arrival_rate=0.5", "latency.mean exact 1.146962"),
        ("n=4 k=2 arrival_rate=1.5", "latency.mean exact 1.779154"),
        ("n=10 k=5 arrival_rate=0.1 $", "latency.mean lower 2.375361"),
        ("n=10 k=5 arrival_rate=0.1 $", "latency.mean upper 2.65414"),
        ("n=10 k=5 arrival_rate=0.1 $", "cost.mean lower 15.21032"),
        ("n=10 k=5 arrival_rate=0.1 $", "cost.mean upper 20"),
        ("n=5 k=5 arrival_rate=0.25", "latency.mean approximation 2.888047"),
        ("n=20 r=13 k=3 arrival_rate=3.5 policy=gang service.shift=0.1", "capacity exact 2.84766"),
        ("n=20 r=5 k=3 arrival_rate=1.8 policy=gang:queue=group service.shift=1", "latency.mean exact 5.649789"),
        ("n=3 k=3 arrival_rate=0 service=gamma:shape=3,scale=1", "latency.mean exact 4.495628"),
    ] {
        let listed = listed(&settings.replace('$', SHIFTED));
        // The published values have six decimals.
        let split =
            |line: &str| line.rsplit_once(' ').map(|(name, x)| (name.to_owned(), x.parse::<f64>().unwrap())).unwrap();
        let (name, value) = split(expected);
        assert!(
            listed.iter().map(|line| split(line)).any(|it| it.0 == name && (it.1 - value).abs() <= 6e-7),
            "{settings}: {listed:?}"
        );
    }
}

#[test]
fn what_does_not_apply_is_not_listed() {
    for (settings, absent) in [
        ("n=2 k=2 interarrival=2", ""),
        ("n=2 k=2 arrival_rate=0.5 run.batch=5", ""),
        ("n=2 k=2 arrival_rate=1", ""),
        ("n=20 r_f=8 r=5 k=3 arrival_rate=1", ""),
        ("n=10 r=3 k=1 arrival_rate=1 service.shift=1", ""),
        ("n=20 r=6 k=3 arrival_rate=1 policy=gang:release=task", ""),
        ("n=20 r=5 k=3 arrival_rate=1 policy=gang", "latency"),
        ("n=10 k=5 arrival_rate=0.1 service=uniform:min=0,max=1", "cost"),
        ("n=10 k=5 arrival_rate=1.8", "latency.mean upper"),
        ("n=5 k=5 arrival_rate=0.1 service.shift=1", "latency.mean approximation"),
        ("n=1 k=1 arrival_rate=0.1 service=pareto:scale=1,shape=2", "latency"),
    ] {
        let report = common::run(&format!("service=exponential:rate=1 run.jobs=100 {settings}"));
        let listed: Vec<String> = report.theory().iter().map(|it| format!("{} {}", it.metric(), it.kind())).collect();
        assert!(listed.iter().all(|line| !line.starts_with(absent)), "{settings}: {listed:?}");
    }
}

fn random_system(seed: u64) -> String {
    const SERVICES: [&str; 12] = [
        "exponential:rate=1",
        "exponential:mean=3e-6",
        "exponential:rate=0.2",
        "exponential:rate=1,shift=1",
        "exponential:rate=5,shift=0.02",
        "0.7",
        "uniform:min=0,max=2",
        "pareto:scale=1,shape=5",
        "weibull:shape=0.7,scale=1",
        "lognormal:mu=0,sigma=0.8",
        "empirical:samples=[0,1,1,6]",
        "models/two-mode.json",
    ];
    const POLICIES: [&str; 6] =
        ["fcfs", "fcfs", "fcfs:placement=group", "gang", "gang:release=task", "gang:queue=group,release=task"];
    let mut rng = Rng::new(seed);
    let mut below = |count: usize| (rng.uniform() * count as f64) as usize;
    let (service, policy, n) = (SERVICES[below(12)], POLICIES[below(6)], 1 + below(12));
    // The known results are about the corners.
    let r_f = [n, 1 + below(n)][below(2)];
    let r = if policy.starts_with("gang") { r_f } else { [r_f, r_f, 1, 1 + below(r_f)][below(4)] };
    let k = [1, 2.min(r), r, 1 + below(r)][below(4)];
    let arrivals = ["load=0.1", "load=0.4", "load=0.6", "load=0.8", "load=0", "load=1.2"][below(6)];
    let run = format!("run.jobs={} run.seed={seed}", if arrivals == "load=0.8" { 2e5 } else { 6e4 });
    format!("n={n} r_f={r_f} r={r} k={k} policy={policy} service={service} {arrivals} {run}")
}

/// By more than five standard errors, as there are over a thousand comparisons.
fn contradictions(report: &Report) -> impl Iterator<Item = String> {
    report.theory().iter().filter_map(|known| {
        let found = report.metric(&known.metric())?;
        let (excess, allowed) = (known.value() - found.value, 5.0 * common::standard_error(found) + 1e-8 * found.value);
        let holds = match known.kind() {
            TheoryKind::Exact => excess.abs() <= allowed,
            TheoryKind::Lower => excess <= allowed,
            TheoryKind::Upper => -excess <= allowed,
            // Nelson and Tantawi claim 5%. The limit of many servers claims nothing for a few.
            _ => excess.abs() <= allowed + 0.05 * found.value || (known.name().contains('∞') && excess <= allowed),
        };
        (!holds).then(|| format!("{known:?} against {found:?}"))
    })
}

#[test]
#[ignore = "it is slow, so CI runs it"]
fn no_result_contradicts_the_simulation_of_a_random_system() {
    let mut names = std::collections::BTreeSet::new();
    for settings in (0..800).map(random_system) {
        let report = common::run(&settings);
        assert_ne!(report.status(), Status::Imprecise, "{settings}");
        assert_eq!(contradictions(&report).collect::<Vec<_>>(), [""; 0], "{settings}");
        names.extend(report.theory().iter().map(|known| known.name().to_owned()));
    }
    assert_eq!(names.len(), 13, "not every result was tried: {names:?}");
}
