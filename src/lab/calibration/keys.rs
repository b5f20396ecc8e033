//! From timed trials to the keys of a scenario that describes the same workers.

use serde_json::{Value, json};
use statrs::statistics::Statistics;

use super::links::Links;
use super::model::{binned, kept};
use super::timings::Timings;
use crate::error::Result;
use crate::input::scenario::Scenario;
use crate::model::AnyDistribution;
use crate::numerics::round_to;
use crate::simulator::{Replication, Workload};

/// The time of messages is found in this many steps, each of which simulates this many rounds.
const SEARCH: (usize, usize) = (6, 2000);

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
}

impl<'a> Remote<'a> {
    fn new(timings: &'a Timings, links: &Links, k: usize, hosts: Value) -> Self {
        let trial = &timings.trials[timings.typical];
        let kth = |mut times: Vec<f64>| {
            times.sort_by(f64::total_cmp);
            times[k.min(times.len()) - 1]
        };
        let (latencies, overheads): (Vec<f64>, Vec<f64>) = (trial.rounds.iter())
            .map(|round| {
                let latency = kth(round.iter().map(|it| it.elapsed).collect());
                (latency, latency - kth(round.iter().map(|it| it.computed.length()).collect()))
            })
            .unzip();
        let usual = overheads.iter().mean();
        Self {
            timings,
            k,
            hosts,
            network: links.network(),
            dispatch: links.dispatch(&Vec::from_iter(trial.answers().map(|answer| answer.starting))),
            works: trial.works(&timings.contention.hosts(&timings.site)),
            deviations: overheads.iter().map(|overhead| overhead - usual).collect(),
            latency: latencies.mean(),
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
            let network = json!({"latency": round_to(self.messages([0.0; 2])?[0] / 2.0, 4)});
            return Ok(vec![("service", self.service()), ("network", network), dispatch]);
        };
        let mut machine = self.timings.model();
        machine["dispatch"] = binned(self.messages(product.work.bytes(1))?).into();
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

    /// The equally likely times of a task's messages, beyond its dispatch and the transfer of its `bytes`.
    ///
    /// They are what it takes for simulated rounds to last as long as the real ones did.
    fn messages(&self, [received, sent]: [f64; 2]) -> Result<Vec<f64>> {
        let around = |mean: f64| Vec::from_iter(self.deviations.iter().map(|deviation| (mean + deviation).max(0.0)));
        let (width, mut network, mut mean) = (self.works[0].len(), self.network.clone(), 0.0);
        network["bytes"] = json!({"in": received, "out": sent});
        for _ in 0..SEARCH.0 {
            let messages = json!({"kind": "empirical", "samples": around(mean), "gaps": false});
            let round = json!({
                "n": width, "k": self.k.min(width), "arrival_rate": 0, "cancel": "queued", "service": self.service(),
                "hosts": self.hosts, "network": network, "overhead": {"dispatch": self.dispatch, "task": messages},
            });
            mean += self.latency - lone_latency(&round)?;
        }
        Ok(around(mean))
    }
}

/// The mean latency of a `scenario` whose jobs never meet.
fn lone_latency(scenario: &Value) -> Result<f64> {
    let (experiment, _) = Scenario::from_json(&scenario.to_string())?.experiment()?;
    let workload = Workload { batch: Some(1), ..Workload::new(experiment.system, 1, AnyDistribution::constant(0.0)) };
    let mut run = Replication::new(&workload, 0)?;
    let latencies = (0..SEARCH.1).map(|_| Ok(run.next_job()?.outcome.latency)).collect::<Result<Vec<f64>>>()?;
    Ok(latencies.mean())
}
