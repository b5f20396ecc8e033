//! Rounds of one size of task, on the same workers that a live run uses.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ndarray::Array2;

use crate::error::Result;
use crate::lab::workers::{Answer, Connection, Payload, Problem, TaskRequest, works};
use crate::model::{Decoding, Hosts, Work};
use crate::numerics::Planes;

/// Workers rest after every other round, as they do between jobs, which cools their caches and their cores.
pub const REST: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(30));
/// The number of the first job of a calibration. No job of a live run has it.
const FIRST_JOB: u64 = 1 << 24;

/// Tasks that were started at once.
pub type Round = Vec<Answer>;

/// The times of one size of task.
pub struct Trial {
    /// `None` if the task is the user's function.
    pub product: Option<Product>,
    /// The number of tasks in a round.
    pub width: usize,
    /// Its weight in the time that is spent, and in the fit.
    pub weight: f64,
    pub rounds: Vec<Round>,
    /// The number of rounds so far, with those that were not kept.
    played: u64,
}

/// A coded product, and how long it has taken to decode.
pub struct Product {
    /// What a model calls its code.
    pub label: String,
    pub problem: Arc<Problem>,
    pub work: Work,
    pub decodes: Vec<f64>,
    /// The results that are decoded, how, and into what.
    set: Vec<usize>,
    decoding: Decoding,
    results: Vec<Planes>,
    whole: Array2<f64>,
}

impl Product {
    pub fn new(label: String, problem: Arc<Problem>) -> Self {
        let (scheme, shape) = (&problem.coder.scheme, problem.coder.shape);
        let (k, r) = (scheme.completion.k, scheme.results);
        // The even results come first, so that a systematic code decodes from both uncoded and coded results.
        let set: Vec<usize> = (0..r).step_by(2).chain((1..r).step_by(2)).take(k).collect();
        let (work, decoding, whole) =
            (scheme.work(shape), scheme.decoding(&set), Array2::zeros((shape.rows, shape.cols)));
        Self { label, problem, work, decodes: Vec::new(), set, decoding, results: vec![Planes::default(); r], whole }
    }

    /// The result that the task at this `place` of a round computes. Where results differ in work, it is a typical one.
    fn result_at(&self, place: usize) -> usize {
        let (scheme, shape) = (&self.problem.coder.scheme, self.problem.coder.shape);
        if scheme.graph().is_some() || scheme.uncoded(shape).is_some() {
            scheme.typical
        } else {
            place % scheme.results
        }
    }

    /// Decodes with some `new` results in place of old ones, which it leaves there. Their values do not matter to its time.
    fn decode(&mut self, new: &mut [Planes]) -> f64 {
        for (place, &result) in self.set.iter().enumerate() {
            match (&mut self.results[result], new.len()) {
                (old, count) if old.0.is_empty() => *old = new[place % count].clone(),
                (old, count) if place < count => std::mem::swap(old, &mut new[place]),
                _ => {}
            }
        }
        let start = Instant::now();
        self.problem.coder.decode(&self.decoding, &self.results, &mut self.whole);
        start.elapsed().as_secs_f64()
    }
}

impl Trial {
    pub fn new(product: Option<Product>, width: usize, weight: f64) -> Self {
        Self { product, width, weight, rounds: Vec::new(), played: 0 }
    }

    /// Runs this many tasks at once, and decodes. Gives them with the time to decode, unless a worker died.
    pub fn play(&mut self, connection: &mut Connection, width: usize) -> Result<Option<(Round, f64)>> {
        let (start, job) = (Instant::now(), FIRST_JOB + self.played);
        let payload = |place| {
            self.product
                .as_ref()
                .map_or(Payload::Function, |it| Payload::Product(it.problem.clone(), it.result_at(place)))
        };
        let round = connection.round((0..width).map(|place| TaskRequest::new(job, place, payload(place))), None)?;
        let Some((round, mut results)) = round else { return Ok(None) };
        let decoding = self.product.as_mut().map_or(0.0, |product| product.decode(&mut results));
        connection.recycle(results);
        self.played += 1;
        if self.played.is_multiple_of(2) {
            std::thread::sleep((2 * start.elapsed()).clamp(REST.0, REST.1));
        }
        Ok(Some((round, decoding)))
    }

    /// Plays one more round, and keeps it.
    pub fn add_round(&mut self, connection: &mut Connection) -> Result<()> {
        if let Some((round, decoding)) = self.play(connection, self.width)? {
            self.rounds.push(round);
            self.product.iter_mut().for_each(|product| product.decodes.push(decoding));
        }
        Ok(())
    }

    /// Adds rounds for about `length`, but no more than the `most`. A first one, which pages the memory in, is not kept.
    pub fn run(&mut self, connection: &mut Connection, length: Duration, most: usize) -> Result<()> {
        self.play(connection, self.width)?;
        let (start, before) = (Instant::now(), self.rounds.len());
        while self.rounds.len() == before || (start.elapsed() < length && self.rounds.len() - before < most) {
            self.add_round(connection)?;
        }
        Ok(())
    }

    /// The time that each task of each round would have taken alone, if these are its `hosts`.
    pub fn works(&self, hosts: &Hosts) -> Vec<Vec<f64>> {
        self.rounds.iter().map(|round| works_of(round, hosts)).collect()
    }

    pub fn answers(&self) -> impl Iterator<Item = &Answer> {
        self.rounds.iter().flatten()
    }
}

/// The time that each task of a `round` would have taken alone, if these are its `hosts`.
pub fn works_of(round: &Round, hosts: &Hosts) -> Vec<f64> {
    works(&Vec::from_iter(round.iter().map(|answer| (answer.server, answer.computed))), hosts)
}
