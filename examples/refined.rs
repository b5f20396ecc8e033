//! How well T̂ and the refined estimate choose r for gangs with one queue, on random systems.
//!
//! `cargo run --release --example refined -- [SYSTEMS]`

use kofn::{Candidate, Error, Optimum, Rng, Scenario, Status};
use rayon::prelude::*;

const SERVICES: [(&str, &str); 8] = [
    ("exponential", "exponential:mean=1"),
    ("1 + Exp(1)", "exponential:mean=1,shift=1"),
    ("1 + Exp(5)", "exponential:mean=0.2,shift=1"),
    ("uniform", "uniform:min=0.5,max=1.5"),
    ("lognormal", "lognormal:mean=1,sd=1.5"),
    ("Weibull 0.6", "weibull:shape=0.6,scale=1,shift=0.2"),
    ("Pareto 3", "pareto:scale=1,shape=3"),
    ("1 in 20 takes 20", r#"mixture:components=[{"weight":19,"distribution":1},{"weight":1,"distribution":20}]"#),
];

/// What the choices of one system lose, as shares of the best mean latency. It is infinite for an unstable r.
struct Outcome {
    name: String,
    t_hat: f64,
    t_refined: f64,
    /// The refined estimate over the simulated mean latency, less 1, at the best r and at each r that was run precisely.
    error: f64,
    errors: Vec<(f64, String)>,
}

/// It has from 4 to 100 servers, k up to 10, and from 10% to 90% of the greatest capacity of any r.
fn random_system(seed: u64) -> Result<(String, Scenario), Error> {
    let mut rng = Rng::new(seed);
    let load = 0.1 + 0.8 * rng.uniform();
    let mut below = |count: usize| (rng.uniform() * count as f64) as usize;
    let n = 4 + below(97);
    let (k, (name, service)) = (1 + below((n / 2).min(10)), SERVICES[below(SERVICES.len())]);
    let scenario = Scenario::new().set("n", n)?.set("k", k)?.set("service", service)?.set("policy", "gang")?;
    let alone = kofn::estimate(&scenario.clone().set("arrival_rate", 0)?.vary("r", &format!("{k}..{n}"))?)?;
    let capacities = (k..).zip(alone.points()).filter_map(|(r, it)| Some((n / r) as f64 / it.result().ok()?.t_hat()?));
    let rate = format!("{:.4}", load * capacities.fold(0.0, f64::max));
    Ok((format!("n = {n}, k = {k}, λ = {rate}, {name}"), scenario.set("arrival_rate", rate)?))
}

fn outcome(name: String, optimum: &Optimum) -> Option<Outcome> {
    let latency = |it: &Candidate| it.report().metric("latency.mean");
    let error = |it: &Candidate| Some(it.report().estimate().t_refined()? / latency(it)?.value - 1.0);
    let best = optimum.best().filter(|_| optimum.status() == Status::Ok)?;
    let least = latency(best)?.value;
    let loss = |choice: Option<&Candidate>| choice.and_then(latency).map_or(f64::INFINITY, |it| it.value / least - 1.0);
    let is_precise = |it: &&Candidate| {
        it.report().status() == Status::Ok && latency(it).is_some_and(|it| it.half_width() <= 0.05 * it.value)
    };
    let precise = optimum.candidates().iter().filter(is_precise);
    let errors = precise.filter_map(|it| Some((error(it)?, format!("{name}, r = {}", it.r())))).collect();
    Some(Outcome {
        t_hat: loss(optimum.heuristic()),
        t_refined: loss(optimum.refined()),
        error: error(best)?,
        errors,
        name,
    })
}

fn study(systems: u64) -> Result<Vec<Outcome>, Error> {
    let one = |seed| {
        let (name, scenario) = random_system(seed)?;
        Ok(outcome(name, kofn::optimize(&scenario)?.points()[0].result().map_err(Clone::clone)?))
    };
    let outcomes: Vec<_> = (1..=systems).into_par_iter().map(one).collect::<Result<_, Error>>()?;
    Ok(outcomes.into_iter().flatten().collect())
}

/// Prints the three greatest of some `shares`, each of which has a name.
fn print_worst<'a>(title: &str, shares: impl Iterator<Item = (f64, &'a String)>) {
    let mut shares = Vec::from_iter(shares);
    shares.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    println!("\n{title}: the median of {} is {:.2}%.", shares.len(), 100.0 * shares[shares.len() / 2].0.abs());
    shares.iter().take(3).for_each(|(share, name)| println!("{:>+8.1}%  {name}", 100.0 * share));
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let systems = std::env::args().nth(1).map_or(Ok(500), |count| count.parse())?;
    let outcomes = study(systems)?;
    outcomes.first().ok_or("no system has a sure best r")?;
    println!("{} of {systems} systems have a sure best r.\n", outcomes.len());
    println!("{:<12}{:>12}{:>12}{:>12}{:>12}", "loss", "up to 1%", "up to 5%", "more", "unstable");
    let losses = |loss: fn(&Outcome) -> f64| outcomes.iter().map(loss);
    for (name, losses) in [("t_hat", losses(|it| it.t_hat)), ("t_refined", losses(|it| it.t_refined))] {
        let mut counts = [0; 4];
        losses.for_each(|loss| counts[[0.01, 0.05, f64::MAX].partition_point(|&most| most < loss)] += 1);
        println!("{name:<12}{}", counts.map(|count| format!("{count:>12}")).concat());
    }
    print_worst("The loss of t_refined's r", outcomes.iter().map(|it| (it.t_refined, &it.name)));
    print_worst("The error of t_refined at the best r", outcomes.iter().map(|it| (it.error, &it.name)));
    let errors = outcomes.iter().flat_map(|it| &it.errors).map(|(error, name)| (*error, name));
    print_worst("Its error at every r that was simulated to 5%", errors);
    Ok(())
}

#[test]
fn the_refined_estimate_chooses_nearly_the_best_r_where_the_heuristic_does_not() {
    let outcomes = study(10).unwrap();
    assert!(outcomes.len() == 10 && outcomes.iter().all(|it| it.t_refined < 0.03));
    assert!(outcomes.iter().any(|it| it.t_hat > 0.05));
}
