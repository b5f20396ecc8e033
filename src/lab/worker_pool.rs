//! Worker threads that encode and multiply real matrices, and whose tasks can be cancelled.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::thread::Scope;
use std::time::{Duration, Instant};

use ndarray::Array2;

use crate::error::{Error, Result};
use crate::model::{Coder, Scratch, compute};
use crate::numerics::{Planes, Shape, linalg};

pub const MAX_WORKERS: usize = 256;
/// The longest wait between two looks at [`is_interrupted`].
pub const POLL: Duration = Duration::from_millis(100);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Asks all timed work to end.
pub fn interrupt() {
    INTERRUPTED.store(true, Relaxed);
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

pub fn interrupted() -> Error {
    Error::failed("was interrupted before anything was measured")
}

/// Waits for the next message, or for an interruption.
pub fn receive<T>(inbox: &Receiver<T>) -> Result<T> {
    while !is_interrupted() {
        if let Ok(message) = inbox.recv_timeout(POLL) {
            return Ok(message);
        }
    }
    Err(interrupted())
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A code, and two random matrices for it to multiply.
pub struct Problem {
    pub coder: Coder,
    pub a: Array2<f64>,
    pub b: Array2<f64>,
}

impl Problem {
    pub fn new(coder: Coder, seed: u64) -> Self {
        let Shape { rows, inner, cols } = coder.shape;
        Self { coder, a: linalg::random((rows, inner), seed), b: linalg::random((inner, cols), !seed) }
    }
}

/// A job computes this multiple of A·B, so that another job's result cannot pass for its own.
pub fn factor(job: u64) -> f64 {
    1.0 + (job % 1024) as f64 / 1024.0
}

pub struct TaskRequest {
    pub job: u64,
    pub task: usize,
    /// A wait that comes before the work.
    pub delay: Option<Duration>,
    /// Where the result goes.
    pub result: Planes,
}

pub struct Reply {
    pub server: usize,
    pub request: TaskRequest,
    /// `None` if the task was cancelled.
    pub stamps: Option<Stamps>,
    /// When the worker began and ceased to compute, unless the task was cancelled during its delay.
    pub computed: Option<(Instant, Instant)>,
}

/// When a worker reached each stage of a task.
#[derive(Debug, Clone, Copy)]
pub struct Stamps {
    pub received: Instant,
    pub woke: Instant,
    pub encoded: Instant,
    pub multiplied: Instant,
}

enum Message {
    Run(TaskRequest),
    Cancel,
}

/// Worker threads that answer each request with one reply. Dropping the pool stops them.
pub struct WorkerPool(Vec<Sender<Message>>);

impl WorkerPool {
    pub fn new<'scope>(
        scope: &'scope Scope<'scope, '_>,
        problem: &'scope Problem,
        workers: usize,
        reply: impl Fn(Reply) + Clone + Send + 'scope,
    ) -> Result<Self> {
        let hire = |server| {
            let ((sender, inbox), reply) = (mpsc::channel(), reply.clone());
            spawn(scope, move || work(server, problem, &inbox, reply)).map(|()| sender)
        };
        (0..workers).map(hire).collect::<Result<_>>().map(Self)
    }

    /// Starts a task. The server must have replied to its last request.
    pub fn start(&self, server: usize, request: TaskRequest) {
        self.send(server, Message::Run(request));
    }

    /// Cancels the server's task. That does no harm if the task has just finished.
    pub fn cancel(&self, server: usize) {
        self.send(server, Message::Cancel);
    }

    fn send(&self, server: usize, message: Message) {
        self.0[server].send(message).expect("a worker lives as long as its pool");
    }
}

pub fn spawn<'scope>(scope: &'scope Scope<'scope, '_>, work: impl FnOnce() + Send + 'scope) -> Result<()> {
    let started = std::thread::Builder::new().spawn_scoped(scope, work);
    started.map(drop).map_err(|error| Error::failed(format!("cannot start a thread ({error}); use fewer workers")))
}

fn work(server: usize, Problem { coder, a, b }: &Problem, inbox: &Receiver<Message>, reply: impl Fn(Reply)) {
    let mut scratch = Scratch::default();
    // The only message that a busy worker can get is `Cancel`.
    let has_waited = |delay| matches!(inbox.recv_timeout(delay), Err(RecvTimeoutError::Timeout));
    let stop = || !matches!(inbox.try_recv(), Err(TryRecvError::Empty));
    for message in inbox {
        let Message::Run(mut request) = message else { continue };
        let received = Instant::now();
        let woke = request.delay.is_none_or(has_waited).then(Instant::now);
        let stamps = woke.and_then(|woke| {
            let operands = coder.encode(request.task, (a.view(), b.view()), &mut scratch, &stop).ok()?;
            let encoded = Instant::now();
            compute(factor(request.job), &operands, &mut request.result, &stop).ok()?;
            Some(Stamps { received, woke, encoded, multiplied: Instant::now() })
        });
        reply(Reply { server, request, stamps, computed: woke.map(|woke| (woke, Instant::now())) });
    }
}
