//! The live cluster: the scheduler of the event engine, driven by a real clock and real workers.

mod decoder;
mod tally;

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use self::decoder::{Decoded, Finished, Reference};
pub use self::tally::Tally;
use super::worker_pool::{self, MAX_WORKERS, POLL, Problem, Reply, TaskRequest, WorkerPool};
use crate::error::{Error, Result};
use crate::input::scenario::{JobSpec, Recipe};
use crate::model::{AnyDistribution, Coder, Decoding, Early, MAX_DECODE_ERROR, System};
use crate::numerics::{Planes, Purpose, Shape, Stream, addend, lock};
use crate::simulator::{Assignment, Command, JobId, Occupant, Scheduler, Workload};

/// There are two decoding threads, so that checking one product does not hold up the next.
const DECODERS: usize = 2;
/// If more finished jobs than this wait to be decoded, and they fill the memory, the run is given up.
const MOST_UNDECODED: usize = 16;

/// The greatest expected error with which a set of results is decoded. The true error can be a few times larger.
const ADEQUATE: f64 = MAX_DECODE_ERROR / 4.0;

/// The least time between two interludes, as a multiple of the length of the first.
const INTERLUDE_SPACING: u32 = 3;

/// Work that is done while the system is empty, and its clock is stopped.
pub type Interlude<'a> = &'a mut dyn FnMut();

pub struct Live {
    /// The workload, whose system makes a job wait while its results are ill-conditioned.
    pub workload: Workload,
    coder: Coder,
    /// For each task, the distribution of the delay that it sleeps through.
    delays: Vec<Option<AnyDistribution>>,
    latest: Arc<Mutex<Latest>>,
}

/// The decoding that was last found, and how often a set has been turned down.
#[derive(Default)]
struct Latest {
    solved: Option<(Vec<usize>, Decoding)>,
    refusals: u64,
}

enum Event {
    Reply(Reply),
    Decoded(Decoded),
}

/// The coder of a live run. It refuses too many workers, matrices that would not fit, and a code that cannot be decoded.
pub fn coder(system: &System, code: &Recipe, shape: Shape) -> Result<Coder> {
    if system.n > MAX_WORKERS {
        let message = format!("is {}, which is past the limit of {MAX_WORKERS} live workers; lower it", system.n);
        return Err(Error::input(message).at("n"));
    }
    let coder = code.coder(system.r, shape)?;
    coder.check_whole()?;
    // Under fcfs more jobs may be under way than fit side by side.
    let results = 2 * system.n + DECODERS * system.r;
    coder.check_memory(1 + DECODERS, results, system.n).map_err(|error| error.at("shape"))?;
    match coder.scheme.decoding(&Vec::from_iter(0..system.r)).error {
        error if error > ADEQUATE => Err(coder.ill_conditioned(error).at("code")),
        _ => Ok(coder),
    }
}

impl Live {
    pub fn new(mut workload: Workload, job: &JobSpec, coder: Coder) -> Self {
        let (scheme, latest) = (coder.scheme.clone(), Arc::new(Mutex::new(Latest::default())));
        let (plain, plain_work) = scheme.uncoded(coder.shape).unzip();
        let work = |task| plain_work.filter(|_| Some(task) < plain).unwrap_or_else(|| scheme.work(coder.shape));
        let delays = (0..scheme.r()).map(|task| job.delay(Some(&work(task)), 1)).collect();

        // Replicated results need no solving, so they are never ill-conditioned.
        if !matches!(scheme.completion.early, Early::Pieces(_)) {
            let (completion, latest) = (scheme.completion.clone(), latest.clone());
            workload.system.completion = Some(completion.provided(move |finished| {
                let set: Vec<usize> = (0..finished.len()).filter(|&task| finished[task]).collect();
                let decoding = scheme.decoding(&set);
                let is_adequate = decoding.error <= ADEQUATE;
                let mut latest = lock(&latest);
                *latest = Latest { solved: Some((set, decoding)), refusals: latest.refusals + u64::from(!is_adequate) };
                is_adequate
            }));
        }
        Self { workload, coder, delays, latest }
    }

    /// Runs the first `jobs` of the workload's first replication, or those that come before an interruption.
    pub fn run(&self, jobs: usize, interlude: Option<Interlude<'_>>, on_progress: &dyn Fn(f64)) -> Result<Tally> {
        let problem = Problem::new(self.coder.clone(), self.workload.seed);
        let reference = Reference::new(&problem).map_err(|_| worker_pool::interrupted())?;
        let (to_decoders, undecoded) = mpsc::channel();
        let undecoded = Mutex::new(undecoded);
        let mut tally = std::thread::scope(|scope| {
            let (sender, events) = mpsc::channel();
            let to_driver = sender.clone();
            // Nobody listens once the run is over.
            let reply = move |reply| drop(to_driver.send(Event::Reply(reply)));
            let pool = WorkerPool::new(scope, &problem, self.workload.system.n, reply)?;
            for sender in std::iter::repeat_n(sender, DECODERS) {
                let (undecoded, reference) = (&undecoded, &reference);
                let report = move |done| drop(sender.send(Event::Decoded(done)));
                worker_pool::spawn(scope, move || decoder::serve(&self.coder, reference, undecoded, report))?;
            }
            Driver::new(self, pool, events, to_decoders)?.run(jobs, interlude, on_progress)
        })?;
        tally.refusals = lock(&self.latest).refusals;
        Ok(tally)
    }

    /// The decoding of a `set` of results. The one that the scheduler has just found is reused, if it fits.
    fn decoding(&self, set: &[usize]) -> Decoding {
        let solved = lock(&self.latest).solved.take();
        solved.filter(|(its, _)| its == set).map_or_else(|| self.coder.scheme.decoding(set), |(_, decoding)| decoding)
    }
}

struct Driver<'a> {
    live: &'a Live,
    scheduler: Scheduler,
    pool: WorkerPool,
    events: Receiver<Event>,
    to_decoders: Sender<Finished>,
    start: Instant,
    /// The results of each job that is under way, by task.
    results: HashMap<JobId, Vec<Planes>>,
    /// Servers whose replies count as stops, even if the task finished first.
    is_cancelled: Vec<bool>,
    undecoded: usize,
    /// The memory of old results, which saves a worker the faults of fresh pages.
    spare: Vec<Planes>,
    commands: Vec<Command>,
    tally: Tally,
}

impl<'a> Driver<'a> {
    fn new(live: &'a Live, pool: WorkerPool, events: Receiver<Event>, to_decoders: Sender<Finished>) -> Result<Self> {
        let Workload { system, seed, .. } = &live.workload;
        Ok(Self {
            live,
            scheduler: Scheduler::new(system, *seed, 0)?,
            pool,
            events,
            to_decoders,
            start: Instant::now(),
            results: HashMap::new(),
            is_cancelled: vec![false; system.n],
            undecoded: 0,
            spare: Vec::new(),
            commands: Vec::new(),
            tally: Tally::default(),
        })
    }

    fn seconds(&self, instant: Instant) -> f64 {
        (instant - self.start).as_secs_f64()
    }

    fn is_empty(&self) -> bool {
        self.scheduler.ledger().jobs.len() == 0 && self.undecoded == 0
    }

    fn run(mut self, jobs: usize, mut interlude: Option<Interlude<'_>>, on_progress: &dyn Fn(f64)) -> Result<Tally> {
        self.warm_up()?;
        self.start = Instant::now();
        let (mut next_arrival, mut next_interlude) = (0.0, self.start);
        while self.tally.decoded < jobs && !worker_pool::is_interrupted() {
            let now = self.seconds(Instant::now());
            if let Some(interlude) = &mut interlude
                && (self.is_empty() && now < next_arrival && Instant::now() > next_interlude)
            {
                let from = Instant::now();
                interlude();
                let length = from.elapsed();
                self.start += length;
                next_interlude = from + (1 + INTERLUDE_SPACING) * length;
            }
            if next_arrival == f64::INFINITY && self.is_empty() {
                next_arrival = now;
            }
            self.scheduler.fire_timers(now);
            // Latency counts from when a job was due, so that a late scheduler cannot hide its lateness.
            while next_arrival <= now && self.tally.arrived() < jobs {
                self.scheduler.arrived::<false>(now, self.live.workload.system.request(self.live.workload.estimate));
                self.tally.arrive(next_arrival);
                next_arrival += self.live.workload.gap_before(self.tally.arrived() as u64, 0)?;
            }
            self.apply_commands(now)?;
            while self.scheduler.ledger_mut().retire().is_some() {}

            let due = match next_arrival {
                _ if self.tally.arrived() == jobs => f64::INFINITY,
                f64::INFINITY if self.is_empty() => continue,
                due => due,
            };
            let wait = duration(due.min(self.scheduler.next_timer()) - self.seconds(Instant::now())).min(POLL);
            match self.events.recv_timeout(wait) {
                Ok(Event::Reply(reply)) => self.on_reply(reply)?,
                Ok(Event::Decoded(decoded)) => {
                    self.on_decoded(decoded)?;
                    on_progress(self.tally.decoded as f64 / jobs as f64);
                }
                Err(_) => {}
            }
        }
        Ok(self.tally)
    }

    /// Runs a task on each worker before the clock starts, to page in its memory and start the GEMM library.
    fn warm_up(&mut self) -> Result<()> {
        let System { n, r, .. } = self.live.workload.system;
        for server in 0..n {
            self.pool.start(server, TaskRequest { job: 0, task: r - 1, delay: None, result: Planes::default() });
        }
        while self.spare.len() < n {
            if let Event::Reply(reply) = worker_pool::receive(&self.events)? {
                self.spare.push(reply.request.result);
            }
        }
        Ok(())
    }

    fn apply_commands(&mut self, now: f64) -> Result<()> {
        let draws = Stream::new(self.live.workload.seed, 0, Purpose::Service);
        loop {
            self.scheduler.decide::<false>(now, &mut self.commands)?;
            if self.commands.is_empty() {
                return Ok(());
            }
            for command in self.commands.drain(..) {
                match command {
                    Command::Start { seat: server } => {
                        let &Occupant { job, assignment: Assignment { slot, task, .. }, .. } =
                            self.scheduler.ledger().occupant(server);
                        // A simulation draws the same delay from the same random number.
                        let draw = |delay: &AnyDistribution| delay.at(addend(draws.uniform(job, slot as usize)));
                        let delay = self.live.delays[task as usize].as_ref().map(draw).map(duration);
                        let result = self.spare.pop().unwrap_or_default();
                        self.pool.start(server, TaskRequest { job, task: task as usize, delay, result });
                    }
                    Command::Cancel { seat: server } => {
                        self.is_cancelled[server] = true;
                        self.pool.cancel(server);
                    }
                }
            }
        }
    }

    fn on_reply(&mut self, Reply { server, request, stamps, computed }: Reply) -> Result<()> {
        let now = self.seconds(Instant::now());
        let was_cancelled = std::mem::take(&mut self.is_cancelled[server]);
        if let Some((from, to)) = computed {
            self.tally.compute(stamps.map(|_| request.task), self.seconds(from), self.seconds(to));
        }
        if was_cancelled {
            self.scheduler.stopped::<false>(now, server);
            self.spare.push(request.result);
            return Ok(());
        }
        let r = self.live.workload.system.r;
        self.results.entry(request.job).or_insert_with(|| vec![Planes::default(); r])[request.task] = request.result;
        if !self.scheduler.finished::<false>(now, server) {
            return Ok(());
        }

        let results = self.results.remove(&request.job).unwrap_or_default();
        let set: Vec<usize> = (0..r).filter(|&task| !results[task].0.is_empty()).collect();
        let finished = Finished { job: request.job, decoding: self.live.decoding(&set), results };
        self.undecoded += 1;
        let held = (self.undecoded + self.results.len()) * set.len();
        if self.undecoded > MOST_UNDECODED && self.live.coder.check_memory(0, held, 0).is_err() {
            let message = "jobs finish faster than they are decoded, and fill the memory; lower the arrival rate";
            return Err(Error::failed(message));
        }
        self.to_decoders.send(finished).expect("the queue outlives the driver");
        Ok(())
    }

    fn on_decoded(&mut self, Decoded { job, at, error, results }: Decoded) -> Result<()> {
        if error.is_nan() || error > MAX_DECODE_ERROR {
            let message = format!("job {job} was decoded with a relative error of {error:.0e}; use other points");
            return Err(Error::failed(message));
        }
        self.undecoded -= 1;
        self.spare.extend(results.into_iter().filter(|result| !result.0.is_empty()));
        self.tally.decode(job as usize, self.seconds(at), error);
        Ok(())
    }
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}
