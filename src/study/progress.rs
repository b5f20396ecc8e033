use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

pub type Listener = Arc<dyn Fn(f64) + Send + Sync>;

/// A whole part, in the units that the threads add up.
const WHOLE: f64 = 1e6;

/// Adds up the progress of parts that run side by side.
pub struct Progress {
    listener: Option<Listener>,
    parts: usize,
    done: AtomicI64,
}

impl Progress {
    pub fn new(listener: Option<Listener>, parts: usize) -> Self {
        Self { listener, parts, done: AtomicI64::new(0) }
    }

    /// Runs one part, which may tell what share of it is done.
    pub fn part<T>(&self, work: impl FnOnce(&(dyn Fn(f64) + Sync)) -> T) -> T {
        let own = AtomicI64::new(0);
        let on_progress = |share: f64| {
            if let Some(listener) = &self.listener {
                let now = (share * WHOLE) as i64;
                let step = now - own.swap(now, Relaxed);
                listener(
                    ((self.done.fetch_add(step, Relaxed) + step) as f64 / WHOLE / self.parts as f64).clamp(0.0, 1.0),
                );
            }
        };
        let result = work(&on_progress);
        on_progress(1.0);
        result
    }
}
