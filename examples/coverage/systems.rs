//! Systems whose answers are known.

use crate::truth;

/// A name, the keys that differ from those of M/M/1, and the true values of one or two metrics.
pub type System = (&'static str, String, Vec<(&'static str, f64)>);

/// The survival function of models/two-mode.json.
fn two_modes(t: f64) -> f64 {
    0.9 * (-2.0 * t).exp() + 0.1 * (-t / 6.0).exp()
}

/// The chance that at least three of five tasks of 1 + Exp(1) are still running.
fn three_of_five(t: f64) -> f64 {
    let slow = (1.0 - t.max(1.0)).exp();
    slow.powi(3) * (10.0 - 15.0 * slow + 6.0 * slow * slow)
}

/// Queues whose every event a run meets often enough.
pub fn plain() -> Vec<System> {
    let rare_giants = |t: f64| 0.9999 * (-t).exp() + if t < 100.0 { 0.0001 } else { 0.0 };
    let pareto =
        |shape: f64| truth::mg1(0.4, [1.0, 2.0].map(|power| shape / (shape - power)), move |t| t.max(1.0).powf(-shape));
    let third: f64 = 1.0 + 1.0 / 5.0 + 1.0 / 4.0 + 1.0 / 3.0;
    let systems = [
        ("M/M/1, load 0.5", "arrival_rate=0.5", truth::exponential(0.5)),
        ("M/M/1, load 0.9", "arrival_rate=0.9", truth::exponential(0.1)),
        ("M/M/1, load 0.95", "arrival_rate=0.95", truth::exponential(0.05)),
        ("D/M/1, load 0.8", "interarrival=1.25", truth::dm1(1.25)),
        ("M/D/1, load 0.9", "arrival_rate=0.9 service=1", truth::mg1(0.9, [1.0, 1.0], |t| f64::from(t < 1.0))),
        (
            "hyperexponential, load 0.735",
            "arrival_rate=0.7 service=models/two-mode.json",
            truth::mg1(0.7, [1.05, 7.65], two_modes),
        ),
        ("Pareto of index 4.5", "arrival_rate=0.4 service=pareto:scale=1,shape=4.5", pareto(4.5)),
        ("Pareto of index 3", "arrival_rate=0.4 service=pareto:scale=1,shape=3", pareto(3.0)),
        (
            "one task in 10⁴ takes 100, n = 100",
            r#"n=100 arrival_rate=50 service=mixture:components=[{"weight":9999,"distribution":"exponential:rate=1"},{"weight":1,"distribution":100}]"#,
            truth::mg1(0.5, [0.9999 + 0.01, 1.9998 + 1.0], rare_giants),
        ),
        ("gang, 1 of 5, n = 20, load 0.8", "n=20 r=5 policy=gang arrival_rate=16", truth::mmc(4, 16.0, 5.0)),
        (
            "gang in groups, 3 of 5, n = 20, load 0.8",
            "n=20 r=5 k=3 policy=gang:queue=group service.shift=1 arrival_rate=1.8",
            truth::mg1(0.45, [third, third * third + 1.0 / 25.0 + 1.0 / 16.0 + 1.0 / 9.0], three_of_five),
        ),
        ("fcfs, r = 1, n = 1,000, load 0.6", "n=1000 arrival_rate=600", truth::exponential(0.4)),
        (
            "gang, 1 of 10, n = 10,000, load 0.95",
            "n=10000 r=10 policy=gang arrival_rate=9500",
            truth::mmc(1000, 9500.0, 10.0),
        ),
        // A pilot run finds the warm-up of this.
        (
            "registered, M/M/2, load 0.8",
            "n=2 policy=oldest arrival_rate=1.6 run.precision=0.02",
            truth::mmc(2, 1.6, 1.0),
        ),
    ];
    systems.into_iter().map(|(name, keys, truth)| (name, keys.into(), truth.metrics())).collect()
}

/// A time that is `usual`, but `long` with this `chance`.
fn rarely(usual: &str, long: f64, chance: f64) -> String {
    let component = |weight: f64, law: &str| format!(r#"{{"weight":{weight},"distribution":"{law}"}}"#);
    let long = component(chance, &format!("deterministic:value={long}"));
    format!("mixture:components=[{},{long}]", component(1.0 - chance, usual))
}

/// Systems with rare events, unequal servers, or a stability that only pilot runs can tell.
pub fn real() -> Vec<System> {
    let mean = |value: f64| vec![("latency.mean", value)];
    let outages =
        |up: f64, down: &str| format!("arrival_rate=0.5 failures.up=exponential:mean={up} failures.down={down}");
    let retried = |up, down: &str| outages(up, down) + " failures.lost=retry";
    // A pair of servers is one queue, which a job occupies for longer than it takes.
    let pair = "n=2 r=2 policy=gang arrival_rate=0.3";
    let in_pair = |occupation| mean(0.5 + truth::mg1_wait(0.3, occupation));
    let running_on = |long: f64, chance: f64| {
        let (keys, either) = (format!("{pair} cancel=queued"), 1.0 - (1.0 - chance).powi(2));
        let occupation = [(1.5, long), (3.5, long * long)].map(|(usual, rare)| usual + either * (rare - usual));
        // Beside one long task a job takes 1 in place of 0.5, and with two it is long itself.
        let run_time = 0.5 + chance * (1.0 - chance) + chance * chance * (long - 0.5);
        let service = rarely("exponential:rate=1", long, chance);
        (format!("{keys} service={service}"), mean(run_time + truth::mg1_wait(0.3, occupation)))
    };
    let ([often, seldom], speeds) = ([running_on(100.0, 1e-4), running_on(1e4, 1e-8)], [0.625, 0.875, 1.125, 1.375]);
    vec![
        ("outages of 30, after 10⁴", retried(1e4, "30"), mean(truth::breakdowns(0.5, 1e4, [30.0, 900.0]))),
        ("outages of 3,000, after 10⁸", retried(1e8, "3000"), mean(truth::breakdowns(0.5, 1e8, [3e3, 9e6]))),
        (
            "outages of mean 1,000, after 10⁸",
            retried(1e8, "exponential:mean=1000"),
            mean(truth::breakdowns(0.5, 1e8, [1e3, 2e6])),
        ),
        (
            "repairs of 1 after 10³, but one in 10⁵ of 3,000",
            retried(1e3, &rarely("deterministic:value=1", 3e3, 1e-5)),
            mean(truth::breakdowns(0.5, 1e3, [1.0 + 2999e-5, 91.0 - 1e-5])),
        ),
        // One job in 10⁶ comes during an outage, and waits for half of it.
        ("outages of 10⁵ after 10¹¹, λ = 0", retried(1e11, "1e5") + " arrival_rate=0", mean(1.05)),
        (
            "one job in 10⁸ has a size of 3,000",
            format!("arrival_rate=0.5 service=1 job_size={}", rarely("exponential:rate=1", 3e3, 1e-8)),
            mean(1.00003 + truth::mg1_wait(0.5, [1.00003, 2.09])),
        ),
        (
            "one task in 10⁷ takes 2,000, n = 10",
            format!("n=10 arrival_rate=6 service={}", rarely("exponential:rate=1", 2e3, 1e-7)),
            mean(1.0002 + truth::mg1_wait(0.6, [1.0002, 2.4])),
        ),
        // A job fails if it comes during an outage, or if one begins in the 2 that it takes.
        ("outages that drop jobs", outages(1e8, "500"), vec![("latency.mean", 2.0), ("success_rate", 1.0 - 502e-8)]),
        (
            "one decoding in 10⁵ takes 5,000",
            format!("arrival_rate=0 service=1 overhead.decode={}", rarely("deterministic:value=0", 5e3, 1e-5)),
            mean(1.05),
        ),
        (
            "one cancellation in 10⁸ takes 3,000",
            format!("{pair} overhead.cancel={}", rarely("deterministic:value=0", 3e3, 1e-8)),
            in_pair([0.5 + 3e-5, 0.5 + 3e-5 + 0.09]),
        ),
        ("one task in 10⁴ runs on for 100", often.0, often.1),
        ("one task in 10⁸ runs on for 10⁴", seldom.0, seldom.1),
        (
            "one task in 10⁴ is hedged after 300",
            format!(
                "n=2 r=2 arrival_rate=0 hedge.first=1 hedge.after=300 service={}",
                rarely("deterministic:value=1", 500.0, 1e-4)
            ),
            mean(1.0 + 1e-4 * (300.0 + 1e-4 * 199.0)),
        ),
        (
            "four speeds from a distribution",
            "n=4 arrival_rate=1.6 speeds=uniform:min=0.5,max=1.5".into(),
            mean(speeds.iter().map(|speed| 0.25 / (speed - 0.4)).sum()),
        ),
        (
            "a deadline out of reach, load 0.5",
            "arrival_rate=0.5 deadline=1000".into(),
            truth::exponential(0.5).metrics(),
        ),
    ]
}

/// Systems that change over time, or whose jobs wait for one another.
pub fn changing() -> Vec<System> {
    let pattern = |key: &str, levels: &str, [first, second]: [f64; 2]| {
        format!(r#"{key}.levels={levels} {key}.durations=["exponential:mean={first}","exponential:mean={second}"]"#)
    };
    let (throughput, latency) = truth::repairman(5, 4.0);
    vec![
        (
            "bursts of 4 times the rate, load 0.6",
            format!("arrival_rate=0.6 {}", pattern("arrival_pattern", "[1,4]", [20.0, 5.0])),
            vec![("latency.mean", truth::modulated([0.375, 1.5], [1.0; 2], [20.0, 5.0]))],
        ),
        (
            "slow spells at a fifth of the speed",
            format!("arrival_rate=0.6 run.precision=0.02 {}", pattern("speed_pattern", "[1,0.2]", [45.0, 5.0])),
            vec![("latency.mean", truth::modulated([0.6; 2], [1.0, 0.2], [45.0, 5.0]))],
        ),
        (
            "five clients that think for 4",
            "clients.count=5 clients.think=4".into(),
            vec![("latency.mean", latency), ("throughput", throughput)],
        ),
    ]
}

/// Quantiles and rates of failure that only splitting can reach.
pub fn far() -> Vec<System> {
    const BILLIONTH: &str = "latency.p999999999";
    let gang = |n, r, lambda| format!("n={n} r={r} policy=gang arrival_rate={lambda}");
    let (waits, drain) = truth::erlang(32, 38.4, 2.0);
    let systems = [
        ("M/M/1, load 0.5, 10⁻⁹", "arrival_rate=0.5".into(), BILLIONTH, 1e9f64.ln() / 0.5),
        ("M/M/1, load 0.1, 10⁻⁹", "arrival_rate=0.1".into(), BILLIONTH, 1e9f64.ln() / 0.9),
        ("M/M/1, load 0.9, 10⁻⁶", "arrival_rate=0.9".into(), "latency.p999999", 1e6f64.ln() / 0.1),
        ("gang, 1 of 5, n = 20, load 0.8, 10⁻⁹", gang(20, 5, 16.0), BILLIONTH, truth::mmc_beyond(4, 16.0, 5.0, 1e-9)),
        ("gang, 1 of 5, n = 20, load 0.4, 10⁻⁹", gang(20, 5, 8.0), BILLIONTH, truth::mmc_beyond(4, 8.0, 5.0, 1e-9)),
        ("gang, 1 of 2, n = 64, load 0.6, 10⁻⁹", gang(64, 2, 38.4), "wait.p999999999", (1e9 * waits).ln() / drain),
        (
            "gang in groups, 3 of 5, load 0.8, 10⁻⁹",
            "n=20 r=5 k=3 policy=gang:queue=group service.shift=1 arrival_rate=1.8".into(),
            BILLIONTH,
            truth::mg1_beyond(0.45, three_of_five, 1e-9),
        ),
        (
            "hyperexponential, load 0.315, 10⁻⁹",
            "arrival_rate=0.3 service=models/two-mode.json".into(),
            BILLIONTH,
            truth::mg1_beyond(0.3, two_modes, 1e-9),
        ),
        (
            "Pareto of index 4.5, 10⁻⁶",
            "arrival_rate=0.4 service=pareto:scale=1,shape=4.5".into(),
            "latency.p999999",
            truth::mg1_beyond(0.4, |t| t.max(1.0).powf(-4.5), 1e-6),
        ),
        (
            "one task in 10¹⁰ takes 100, 10⁻⁹",
            format!("arrival_rate=0.5 service={}", rarely("exponential:rate=1", 100.0, 1e-10)),
            BILLIONTH,
            truth::mg1_beyond(0.5, |t| (-t).exp() + if t < 100.0 { 1e-10 } else { 0.0 }, 1e-9),
        ),
        (
            "a deadline of 40, load 0.5",
            "arrival_rate=0.5 deadline=40".into(),
            "success_rate",
            1.0 - truth::impatient(0.5, 40.0),
        ),
    ];
    let system = |(name, keys, metric, truth): (_, String, _, _)| {
        (name, format!("{keys} run.metric={metric} run.precision=0.02"), vec![(metric, truth)])
    };
    systems.into_iter().map(system).collect()
}
