//! From timed trials to the keys of a scenario that describes the same workers.

use serde_json::{Value, json};
use statrs::statistics::Statistics;

use super::links::Links;
use super::model::{binned, kept};
use super::timings::Timings;
use super::trial::Round;
use crate::error::Result;
use crate::input::scenario::{Scenario, unset};
use crate::model::AnyDistribution;
use crate::numerics::round_to;
use crate::simulator::{Replication, Workload};

/// The time of messages is found in this many steps, each of which simulates this many rounds.
const SEARCH: (usize, usize) = (6, 2000);

/// The values of `network.unfairness` that are tried.
const UNFAIRNESS: [f64; 10] = [1.0, 2.0, 3.0, 5.0, 8.0, 13.0, 25.0, 50.0, 150.0, 1000.0];

/// Dotted keys, each with its value.
pub type Keys = Vec<(&'static str, Value)>;

impl Timings {
    /// The keys that give a scenario these workers. Any `k` tasks of a round would have completed a job.
    pub fn keys(&self, k: usize) -> Result<Keys> {
        let hosts = self.contention.hosts(&self.site);
        let (trial, mut keys) = (&self.trials[self.typical], Keys::new());
        let is_product = trial.product.is_some();
        let shared = json!({
            "servers": hosts.servers,
            "cores": hosts.cores,
            "contention": hosts.contention.as_deref(),
            "master": hosts.has_master && is_product,
        });
        match &self.links {
            None => keys.push(("machine", self.model())),
            Some(links) => keys.extend(Remote::new(self, links, k, shared.clone()).keys()?),
        }
        keys.push(("hosts", shared));
        Ok(keys)
    }
}

/// Rounds on other processes, whose messages take much of their time.
struct Remote<'a> {
    timings: &'a Timings,
    k: usize,
    /// The keys `hosts`, `network` and `overhead.dispatch`.
    hosts: Value,
    network: Value,
    dispatch: f64,
    /// The times of the tasks of each round, alone.
    works: Vec<Vec<f64>>,
    /// For each round, by how much more than usual its k-th answer came after its k-th task had computed.
    deviations: Vec<f64>,
    /// The mean time to the k-th answer.
    latency: f64,
    /// The mean time from the first answer to the last.
    spread: f64,
}

impl<'a> Remote<'a> {
    fn new(timings: &'a Timings, links: &Links, k: usize, hosts: Value) -> Self {
        let trial = &timings.trials[timings.typical];
        let kth = |mut times: Vec<f64>| {
            times.sort_by(f64::total_cmp);
            times[k.min(times.len()) - 1]
        };
        let elapsed = |round: &Round| Vec::from_iter(round.iter().map(|answer| answer.elapsed));
        let (latencies, overheads): (Vec<f64>, Vec<f64>) = (trial.rounds.iter())
            .map(|round| {
                let latency = kth(elapsed(round));
                (latency, latency - kth(round.iter().map(|it| it.computed.length()).collect()))
            })
            .unzip();
        let usual = overheads.iter().mean();
        Self {
            timings,
            k,
            hosts,
            network: links.network(),
            dispatch: links.dispatch(trial.answers().map(|answer| answer.starting)),
            works: trial.works(&timings.contention.hosts(&timings.site)),
            deviations: overheads.iter().map(|overhead| overhead - usual).collect(),
            latency: latencies.mean(),
            spread: trial
                .rounds
                .iter()
                .map(|round| Statistics::max(elapsed(round)) - Statistics::min(elapsed(round)))
                .mean(),
        }
    }

    fn keys(mut self) -> Result<Keys> {
        let dispatch = ("overhead.dispatch", self.dispatch.into());
        let Some(product) = &self.timings.trials[self.timings.typical].product else {
            // A function has no machine model to hold a list of messages, so their spread goes into its own times.
            for (round, deviation) in self.works.iter_mut().zip(std::mem::take(&mut self.deviations)) {
                round.iter_mut().for_each(|work| *work = (*work + deviation).max(0.0));
            }
            self.deviations = vec![0.0];
            let network = json!({"latency": round_to(self.messages()?[0] / 2.0, 4)});
            return Ok(vec![("service", self.service()), ("network", network), dispatch]);
        };
        let mut machine = self.timings.model();
        let [received, sent] = product.work.bytes(1);
        self.network["bytes"] = json!({"in": received, "out": sent});
        self.fit_unfairness()?;
        machine["dispatch"] = binned(self.messages()?).into();
        // The scenario's product gives the bytes.
        unset(&mut self.network, "bytes");
        for size in machine["sizes"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            size.shift_remove("dispatch");
        }
        Ok(vec![("machine", machine), ("network", self.network), dispatch])
    }

    fn service(&self) -> Value {
        let samples = Vec::from_iter(kept(&self.works).into_iter().map(|time| round_to(time, 4)));
        let order = if self.timings.site.workers_on_host >= self.works[0].len() { "job" } else { "server" };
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
            let miss = (self.simulated(width, &messages)? - self.simulated(1, &messages)? - self.spread).abs();
            best = if miss < best.0 { (miss, unfairness) } else { best };
        }
        self.network["unfairness"] = best.1.into();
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
