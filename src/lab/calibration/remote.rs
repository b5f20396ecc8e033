//! The keys with which simulated rounds on other processes take as long as the real ones did.

use serde_json::{Value, json};
use statrs::statistics::Statistics;

use super::links::Links;
use super::model::{binned, kept};
use super::timings::Timings;
use super::trial::Round;
use crate::error::Result;
use crate::input::scenario::{Scenario, unset};
use crate::lab::workers::Answer;
use crate::model::AnyDistribution;
use crate::numerics::round_to;
use crate::simulator::{Replication, Workload};

/// The time of messages is found in this many steps, each of which simulates this many rounds.
const SEARCH: (usize, usize) = (6, 2000);

/// In one step, dispatch and transfers are shortened to this share at most.
const LEAST_SHARE: f64 = 1.0 / 3.0;

/// The values of `network.unfairness` that are tried.
const UNFAIRNESS: [f64; 10] = [1.0, 2.0, 3.0, 5.0, 8.0, 13.0, 25.0, 50.0, 150.0, 1000.0];

/// Rounds on other processes, whose messages take much of their time.
pub struct Remote {
    k: usize,
    /// The keys `hosts`, `network` and `overhead.dispatch`.
    hosts: Value,
    network: Value,
    dispatch: f64,
    /// The times of the tasks of each round, alone.
    works: Vec<Vec<f64>>,
    /// Whether all tasks of a round ran on one host, and so were slow together.
    is_one_host: bool,
    /// For each round, by how much more than usual its k-th answer came after its k-th task had computed.
    deviations: Vec<f64>,
    /// The mean times to the first answer, to the k-th and to the last.
    first: f64,
    latency: f64,
    last: f64,
    /// The mean time for which the slowest task of a round computed.
    computing: f64,
}

impl Remote {
    pub fn new(timings: &Timings, links: &Links, k: usize, hosts: Value) -> Self {
        let trial = &timings.trials[timings.typical];
        let nth = |rank: usize, time: fn(&Answer) -> f64| {
            let of_round = |round: &Round| {
                let mut times = Vec::from_iter(round.iter().map(time));
                times.sort_by(f64::total_cmp);
                times[rank.min(times.len()) - 1]
            };
            Vec::from_iter(trial.rounds.iter().map(of_round))
        };
        let (answered, computed) = (|rank| nth(rank, |it| it.elapsed), |rank| nth(rank, |it| it.computed.length()));
        let overheads = Vec::from_iter(answered(k).iter().zip(computed(k)).map(|(whole, part)| whole - part));
        let usual = overheads.iter().mean();
        let [first, latency, last] = [1, k, trial.width].map(|rank| answered(rank).mean());
        Self {
            k,
            hosts,
            network: links.network(),
            dispatch: links.dispatch(trial.answers().map(|answer| answer.starting)),
            works: trial.works(&timings.contention.hosts(&timings.site)),
            is_one_host: timings.site.workers_on_host >= trial.width,
            deviations: overheads.iter().map(|overhead| overhead - usual).collect(),
            first,
            latency,
            last,
            computing: computed(trial.width).mean(),
        }
    }

    pub fn keys(mut self, timings: &Timings) -> Result<Vec<(&'static str, Value)>> {
        let Some(product) = &timings.trials[timings.typical].product else {
            self.fit_overlap()?;
            // A function has no machine model to hold a list of messages, so their spread goes into its own times.
            for (round, deviation) in self.works.iter_mut().zip(std::mem::take(&mut self.deviations)) {
                round.iter_mut().for_each(|work| *work = (*work + deviation).max(0.0));
            }
            self.deviations = vec![0.0];
            let network = json!({"latency": round_to(self.messages()?[0] / 2.0, 4)});
            return Ok(vec![
                ("service", self.service()),
                ("network", network),
                ("overhead.dispatch", self.dispatch.into()),
            ]);
        };
        let mut machine = timings.model();
        let [received, sent] = product.work.bytes(1);
        self.network["bytes"] = json!({"in": received, "out": sent});
        self.fit_unfairness()?;
        self.fit_overlap()?;
        machine["dispatch"] = binned(self.messages()?).into();
        // The scenario's product gives the bytes.
        unset(&mut self.network, "bytes");
        for size in machine["sizes"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            size.shift_remove("dispatch");
        }
        Ok(vec![("machine", machine), ("network", self.network), ("overhead.dispatch", self.dispatch.into())])
    }

    fn service(&self) -> Value {
        let samples = Vec::from_iter(kept(&self.works).into_iter().map(|time| round_to(time, 4)));
        let order = if self.is_one_host { "job" } else { "server" };
        json!({"kind": "empirical", "samples": samples, "gaps": false, "order": order, "round": self.works[0].len()})
    }

    /// Real connections share a link unequally, so the first k of r transfers end sooner than equal shares would let them.
    ///
    /// This gives the network the unfairness with which simulated answers are as far apart as the real ones were.
    fn fit_unfairness(&mut self) -> Result<()> {
        let (messages, width) = (self.messages()?, self.works[0].len());
        let mut best = (f64::INFINITY, 1.0);
        for unfairness in UNFAIRNESS {
            self.network["unfairness"] = unfairness.into();
            let spread = self.simulated(width, &messages)? - self.simulated(1, &messages)?;
            let miss = (spread - (self.last - self.first)).abs();
            best = if miss < best.0 { (miss, unfairness) } else { best };
        }
        self.network["unfairness"] = best.1.into();
        Ok(())
    }

    /// Dispatch and each way of the link were timed apart, so all three hold the overhead that a real task pays once.
    ///
    /// If they make simulated rounds last longer than the real ones did, this shortens them alike.
    fn fit_overlap(&mut self) -> Result<()> {
        for _ in 0..SEARCH.0 {
            let simulated = self.simulated(self.works[0].len(), &[0.0])?;
            if simulated <= self.last {
                break;
            }
            let share = ((self.last - self.computing) / (simulated - self.computing)).clamp(LEAST_SHARE, 1.0);
            self.dispatch = round_to(self.dispatch * share, 4);
            for key in ["bandwidth", "master", "master_out"] {
                if let Some(rate) = self.network[key].as_f64() {
                    self.network[key] = round_to(rate / share, 4).into();
                }
            }
        }
        Ok(())
    }

    /// The equally likely times of a task's messages, beyond its dispatch and the transfer of its bytes.
    ///
    /// They are what it takes for simulated rounds to last as long as the real ones did.
    fn messages(&self) -> Result<Vec<f64>> {
        let around = |mean: f64| Vec::from_iter(self.deviations.iter().map(|deviation| (mean + deviation).max(0.0)));
        let mut mean = 0.0;
        for _ in 0..SEARCH.0 {
            mean += self.latency - self.simulated(self.k, &around(mean))?;
        }
        Ok(around(mean))
    }

    /// The mean time to the `k`-th answer of a simulated round, whose `messages` take these times.
    fn simulated(&self, k: usize, messages: &[f64]) -> Result<f64> {
        let (width, messages) = (self.works[0].len(), json!({"kind": "empirical", "samples": messages, "gaps": false}));
        let round = json!({
            "n": width, "k": k.min(width), "arrival_rate": 0, "cancel": "queued", "service": self.service(),
            "hosts": self.hosts, "network": self.network, "overhead": {"dispatch": self.dispatch, "task": messages},
        });
        let (experiment, _) = Scenario::from_json(&round.to_string())?.experiment()?;
        let workload =
            Workload { batch: Some(1), ..Workload::new(experiment.system, 1, AnyDistribution::constant(0.0)) };
        let mut run = Replication::new(&workload, 0)?;
        let latencies = (0..SEARCH.1).map(|_| Ok(run.next_job()?.outcome.latency)).collect::<Result<Vec<f64>>>()?;
        Ok(latencies.mean())
    }
}

#[test]
fn rounds_are_never_simulated_longer_than_they_were() {
    // Two tasks compute for 10 ms. Each is dispatched in 4 ms, and receives its bytes in 4 ms, so a round takes 22 ms.
    let fitted = |last: f64| {
        let mut remote = Remote {
            k: 2,
            hosts: json!({"servers": 2, "cores": 2}),
            network: json!({"master": 1e6, "master_out": 1e6, "bytes": {"in": 4e3, "out": 0}}),
            dispatch: 0.004,
            works: vec![vec![0.01, 0.01]; 2],
            is_one_host: true,
            deviations: vec![0.0],
            first: last,
            latency: last,
            last,
            computing: 0.01,
        };
        remote.fit_overlap().unwrap();
        let in_microseconds = |seconds: f64| (1e6 * seconds).round();
        let transfer = 4e3 / remote.network["master"].as_f64().unwrap();
        [remote.dispatch, transfer, remote.messages().unwrap()[0]].map(in_microseconds)
    };
    assert_eq!(fitted(0.016), [2000.0, 2000.0, 0.0]);
    assert_eq!(fitted(0.025), [4000.0, 4000.0, 3000.0]);
}
