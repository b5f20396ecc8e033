//! Ctrl-C during timed work, which then ends and keeps what it has measured.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::error::Error;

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
