//! The mean latencies of queues with priorities, stages, a pool, a sample, or jobs that keep to some servers.

use itertools::Itertools;

use super::confined::{Demands, MOST_SETS, speed};
use super::kinds::mean_if_memoryless;
use super::{OrderStatistic, TheoryKind, multiserver};
use crate::model::{Discipline, Feature, HasFeatures, Method, Placement, System, TaskOrder};

/// What a result says of each kind of job, before it is decoded.
pub struct Latencies {
    pub name: &'static str,
    pub kind: TheoryKind,
    pub of_kinds: Vec<f64>,
}

/// The first of these results that holds for a stable system with Poisson arrivals at this `rate`.
pub fn mean_latencies(system: &System, rate: f64) -> Option<Latencies> {
    let exact = |name, of_kinds| Latencies { name, kind: TheoryKind::Exact, of_kinds };
    let approximate = |name, of_kinds| Latencies { name, kind: TheoryKind::Approximation, of_kinds };
    (by_priority(system, rate).map(|it| exact("Cobham", it)))
        .or_else(|| pool_of_one(system, rate).map(|it| exact("Pollaczek–Khinchine", it)))
        .or_else(|| {
            jackson(system, rate)
                .map(|it| exact(if system.visits() > 1 { "Jackson network" } else { "M/M/c (Erlang C)" }, it))
        })
        .or_else(|| redundant_requests(system, rate).map(|it| exact("redundant requests (Gardner and others)", it)))
        .or_else(|| power_of_d(system, rate).map(|it| approximate("power of d, as n → ∞ (Mitzenmacher)", it)))
}

/// Whether a system has one of the features that a result is `about`, and no others that matter but those `beside`.
fn is_of(system: &System, about: &[Feature], beside: &[Feature]) -> bool {
    system.features().any(|it| about.contains(&it)) && system.suits_but_for(Method::Queueing, &[about, beside].concat())
}

/// The number of servers behind each queue, if every job is one task and each queue gets its share of them at random.
fn servers_for_single_tasks(system: &System) -> Option<usize> {
    system.kinds().all(|(_, kind)| kind.r_f == 1).then_some(())?;
    match system.discipline {
        _ if system.n == 1 || system.is_pool() => Some(system.n),
        Discipline::Fcfs { placement: Placement::Random | Placement::Group } => Some(1),
        Discipline::Gang { .. } => Some(if system.is_grouped() { 1 } else { system.n }),
        _ => None,
    }
}

/// The mean of the task times, if those are exponential and alike for all kinds of job.
fn one_exponential(system: &System) -> Option<f64> {
    system.kinds().map(|(_, kind)| mean_if_memoryless(kind)).all_equal_value().ok()?
}

/// What the jobs of one class bring to a queue.
struct Flow {
    priority: i32,
    mean: f64,
    load: f64,
    /// The mean time that an arrival finds left of such a job in service.
    residual: f64,
}

/// M/G/1 queues with priorities. The order within one priority changes no mean.
fn by_priority(system: &System, rate: f64) -> Option<Vec<f64>> {
    let about = [Feature::PRIORITIES, Feature::PREEMPTION, Feature::TASK_ORDER];
    (is_of(system, &about, &[Feature::CLASSES, Feature::POOL]) && servers_for_single_tasks(system)? == 1)
        .then_some(())?;
    let queueing = &system.conditions.queueing;
    let class = |(class, (share, kind)): (u32, (f64, &System))| {
        let time = OrderStatistic::single(&kind.service);
        let load = rate * share / system.n as f64 * time.mean();
        let residual = load * time.mean() * time.variability() / 2.0;
        Flow { priority: queueing.priority(class), mean: time.mean(), load, residual }
    };
    let classes = (0..).zip(system.kinds()).map(class).collect_vec();
    let latency = |&Flow { priority: own, mean, .. }: &Flow| {
        let load = |least: i32| classes.iter().filter(|it| it.priority >= least).map(|it| it.load).sum::<f64>();
        let in_the_way =
            classes.iter().filter(|it| it.priority >= own || !queueing.preempts).map(|it| it.residual).sum::<f64>();
        let wait = in_the_way / (1.0 - load(own + 1)) / (1.0 - load(own));
        wait + if queueing.preempts { mean / (1.0 - load(own + 1)) } else { mean }
    };
    Some(classes.iter().map(latency).collect())
}

/// One server that runs the k tasks of each job in turn.
fn pool_of_one(system: &System, rate: f64) -> Option<Vec<f64>> {
    (system.n == 1 && is_of(system, &[Feature::POOL], &[])).then_some(())?;
    let (task, k) = (OrderStatistic::single(&system.service), system.k as f64);
    let (mean, variability) = (k * task.mean(), 1.0 + (task.variability() - 1.0) / k);
    Some(vec![mean * (1.0 + rate * mean * variability / (2.0 * (1.0 - rate * mean)))])
}

/// M/M/c queues, to which a job comes back for each stage.
fn jackson(system: &System, rate: f64) -> Option<Vec<f64>> {
    is_of(system, &[Feature::STAGES, Feature::POOL], &[Feature::TASK_ORDER]).then_some(())?;
    let (servers, mean) = (servers_for_single_tasks(system)?, one_exponential(system)?);
    let load = rate * system.visits() as f64 * mean / system.n as f64;
    let waiting = if servers == 1 { load * load / (1.0 - load) } else { multiserver::exponential(servers, load) };
    // The stages have one mean only if they wait in their order of arrival.
    (system.visits() == 1 || system.conditions.queueing.order == TaskOrder::Fcfs).then_some(())?;
    Some(system.kinds().map(|_| mean * (1.0 + waiting / (load * servers as f64))).collect())
}

/// Each job is copied to all the servers that it may use, and needs one copy.
fn redundant_requests(system: &System, rate: f64) -> Option<Vec<f64>> {
    let is_copied =
        system.kinds().all(|(_, kind)| kind.k == 1 && kind.r == kind.most_reach() && kind.task.delay.is_none());
    let is_known = is_of(system, &[Feature::CLASS_SERVERS, Feature::OBJECTS], &[Feature::CLASSES, Feature::SPEEDS]);
    (is_copied && is_known && system.is_fcfs()).then_some(())?;
    let (access, mean) = (system.conditions.access.as_ref()?, one_exponential(system)?);
    let rates = Demands::new(system, access, &system.kinds().map(|_| rate).collect_vec()).of_sets;
    // By how much the rate of some sets' servers exceeds that of their jobs.
    let spare = |sets: &[usize]| {
        let servers = sets.iter().flat_map(|&set| &access.sets[set]).unique().map(|&server| server as usize);
        speed(system, servers) / mean - sets.iter().map(|&set| rates[set]).sum::<f64>()
    };
    let of_sets = match rates.len() {
        count if access.is_disjoint() => (0..count).map(|set| spare(&[set]).recip()).collect(),
        ..=MOST_SETS => product_form(&rates, spare),
        _ => return None,
    };
    let of_class = |class| access.chances(class).map(|(set, chance)| chance * of_sets[set]).sum();
    Some((0..system.kinds().count()).map(of_class).collect())
}

/// The mean latency of the jobs of each set, which arrive at these `rates`.
///
/// The weight of the states in which just the sets A have jobs is G(A) = Σ λᵢ G(A − i) / spare(A). By Little's law, the
/// mean latency of a set is the derivative of the logarithm of the whole weight by its rate.
fn product_form(rates: &[f64], spare: impl Fn(&[usize]) -> f64) -> Vec<f64> {
    let count = rates.len();
    let (mut weights, mut slopes) = (vec![1.0], vec![vec![0.0; count]]);
    for union in 1..1usize << count {
        let sets = (0..count).filter(|set| union >> set & 1 == 1).collect_vec();
        let (spare, without) = (spare(&sets), |set: usize| union ^ 1 << set);
        let weight = sets.iter().map(|&set| rates[set] * weights[without(set)]).sum::<f64>() / spare;
        let slope = |own: usize| {
            let direct = if sets.contains(&own) { weights[without(own)] + weight } else { 0.0 };
            (direct + sets.iter().map(|&set| rates[set] * slopes[without(set)][own]).sum::<f64>()) / spare
        };
        let slope = (0..count).map(slope).collect();
        weights.push(weight);
        slopes.push(slope);
    }
    let whole: f64 = weights.iter().sum();
    (0..count).map(|set| slopes.iter().map(|slope| slope[set]).sum::<f64>() / whole).collect()
}

/// Each task joins the shortest of d random queues.
fn power_of_d(system: &System, rate: f64) -> Option<Vec<f64>> {
    (system.r_f == 1 && is_of(system, &[Feature::SAMPLING], &[Feature::SHORTEST_QUEUE])).then_some(())?;
    let (d, mean) = (system.conditions.queueing.sample.filter(|&d| 1 < d && d < system.n)?, one_exponential(system)?);
    let load = rate * mean / system.n as f64;
    // The share of the queues with at least i tasks is the load times that for i − 1 to the power of d.
    let shares = std::iter::successors(Some(load), |share| Some(load * share.powi(d as i32)));
    Some(vec![mean * shares.take(64).sum::<f64>() / load])
}
