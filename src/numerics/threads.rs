//! Pools of threads, and a way to stop the work on one.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{Error, Result};

const MAX_THREADS: usize = 1024;

thread_local! {
    static WATCHED: OnceCell<Halt> = const { OnceCell::new() };
}

/// Once it is raised, the simulations on the threads that watch it end in an error.
#[derive(Debug, Clone, Default)]
pub struct Halt(Arc<AtomicBool>);

impl Halt {
    /// Gives that error.
    pub fn raise(&self) -> Error {
        self.0.store(true, Relaxed);
        halted()
    }

    /// On this thread, for the rest of its life.
    pub fn watch(&self) {
        WATCHED.with(|watched| _ = watched.set(self.clone()));
    }
}

#[cold]
fn halted() -> Error {
    Error::failed("the run was interrupted")
}

/// An error, if this thread watches a [`Halt`] that has been raised.
#[inline]
pub fn check_halt() -> Result<()> {
    match WATCHED.with(|watched| watched.get().is_some_and(|halt| halt.0.load(Relaxed))) {
        true => Err(halted()),
        false => Ok(()),
    }
}

/// All that a thread of a pool does.
pub type Life = Box<dyn FnOnce() + Send>;

/// Does `work` on a pool of its own, with a thread for each core if `threads` is 0. `host` runs each thread's life.
pub fn on_pool<T: Send>(
    threads: usize,
    host: impl Fn(Life) + Sync,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let (mut work, mut result) = (Some(work), None);
    install(threads, &host, &mut || result = work.take().map(|work| work()))?;
    result.expect("the pool has done the work")
}

/// The part of [`on_pool`] that is not generic, so that the pool's machinery is compiled only once.
#[inline(never)]
fn install(threads: usize, host: &(dyn Fn(Life) + Sync), work: &mut (dyn FnMut() + Send)) -> Result<()> {
    if threads > MAX_THREADS {
        return Err(Error::input(format!("{threads} is past the limit of {MAX_THREADS}; use fewer")).at("threads"));
    }
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build_scoped(|thread| host(Box::new(|| thread.run())), |pool| pool.install(work))
        .map_err(|error| Error::failed(format!("cannot start {threads} threads ({error}); use fewer")))
}
