//! The time to dispatch tasks to other processes, and to move their bytes.

use serde_json::{Value, json};

use super::trial::REST;
use crate::error::Result;
use crate::lab::workers::{Connection, Payload, TaskRequest};
use crate::numerics::{median, round_to};

/// Fewer bytes than this take too little time to measure.
const LEAST_BYTES: f64 = 256e3;
/// A bandwidth that is no limit, for bytes that took no time.
const UNLIMITED: f64 = 1e12;

/// Workers have limits of their own if a lone task is slower by this factor than the master's link would make it.
const OWN_LIMIT: f64 = 1.25;

/// What a round of empty tasks sends: nothing, operands, or results.
const NOTHING: usize = 0;
const OPERANDS: usize = 1;
const RESULTS: usize = 2;

/// Rounds of tasks that only move bytes, on one worker and on all.
pub struct Links {
    /// The bytes of each sort of round. There is only the first sort if the bytes of real tasks are not known.
    bytes: Vec<[usize; 2]>,
    workers: usize,
    /// For each sort of round, the times of those on one worker, and of those on all.
    times: [[Vec<f64>; 2]; 3],
    /// The times that it took the driver to start a task with operands.
    startings: Vec<f64>,
}

impl Links {
    /// A real task receives and sends these `bytes`, if they are known.
    pub fn new(workers: usize, bytes: Option<[f64; 2]>) -> Self {
        let sizes = bytes.map(|bytes| bytes.map(|it| it.max(LEAST_BYTES) as usize));
        let bytes = [[0; 2]].into_iter().chain(sizes.into_iter().flat_map(|[sent, back]| [[sent, 0], [0, back]]));
        Self { bytes: bytes.collect(), workers, times: Default::default(), startings: Vec::new() }
    }

    /// Adds one round of each sort and each width.
    pub fn add_cycle(&mut self, connection: &mut Connection) -> Result<()> {
        for (sort, &bytes) in self.bytes.iter().enumerate() {
            for (times, width) in self.times[sort].iter_mut().zip([1, self.workers]) {
                let requests = (0..width).map(|task| TaskRequest::new(0, task, Payload::Bytes(bytes)));
                let (round, _) = connection.round(requests, None)?;
                times.extend(round.iter().map(|answer| answer.elapsed).reduce(f64::max));
                self.startings.extend(round.iter().map(|answer| answer.starting).filter(|_| sort == OPERANDS));
                std::thread::sleep(REST.0);
            }
        }
        Ok(())
    }

    /// By how much each further worker lengthens a round of this `sort`. A link's burst and its latency drop out.
    fn slope(&self, sort: usize) -> f64 {
        let [one, all] = self.times[sort].each_ref().map(|times| median(times.clone()));
        ((all - one) / (self.workers - 1).max(1) as f64).max(0.0)
    }

    /// The time that the master takes for each task, one at a time, if real ones take these `startings`.
    pub fn dispatch(&self, startings: impl Iterator<Item = f64>) -> f64 {
        // An empty task has operands to send, but none to encode.
        let encoding = (median(startings) - median(self.startings.clone())).max(0.0);
        round_to(self.slope(NOTHING) + encoding, 4)
    }

    /// The key `network`, without its latency.
    pub fn network(&self) -> Value {
        let [_, [sent, _], [_, back]] = self.bytes[..] else { return json!({}) };
        let rate = |bytes: usize, time: f64| round_to((bytes as f64 / time.max(0.0)).min(UNLIMITED), 4);
        let alone = |sort: usize| median(self.times[sort][0].clone()) - median(self.times[NOTHING][0].clone());
        let master = [rate(sent, self.slope(OPERANDS)), rate(back, self.slope(RESULTS))];
        // A worker's own link is what it takes for a lone task to move its bytes as slowly as it did.
        let (lone, mut ways) = (alone(OPERANDS) + alone(RESULTS), [(sent, master[0]), (back, master[1])]);
        ways.sort_by(|a, b| a.1.total_cmp(&b.1));
        let [on_slower, on_faster] = ways.map(|(bytes, master)| bytes as f64 / master);
        let bandwidth = match rate(sent + back, lone) {
            _ if lone < OWN_LIMIT * (on_slower + on_faster) => UNLIMITED,
            of_both if of_both <= ways[0].1 => of_both,
            _ => rate(ways[1].0, lone - on_slower),
        };
        json!({"bandwidth": bandwidth, "master": master[0], "master_out": master[1]})
    }
}

#[test]
fn a_shared_link_is_told_from_the_links_of_workers() {
    // Each trip takes 10 ms, and each further task 1 ms. The master sends 2 MB at 10 MB/s, after a burst of 0.1 MB.
    // Each worker sends 1 MB at 5 MB/s, which the master receives at 100 MB/s.
    let mut links = Links::new(3, Some([2e6, 1e6]));
    links.times = [[0.01, 0.012], [0.2, 0.6], [0.21, 0.23]].map(|sort| sort.map(|time| vec![time]));
    links.startings = vec![0.002];
    assert_eq!(links.network(), json!({"bandwidth": 7.692e6, "master": 1e7, "master_out": 1e8}), "3 MB in 0.39 s");
    links.times[RESULTS] = [vec![0.02], vec![0.04]];
    assert_eq!(links.network()["bandwidth"], UNLIMITED);
    assert_eq!(links.dispatch([0.005].into_iter()), 0.004);
}
