//! A bar of progress, which shows only on a terminal.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

const STEPS: u64 = 10_000;
/// Quick answers need no bar.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct Bar {
    bar: ProgressBar,
    start: Instant,
}

impl Bar {
    pub fn is_hidden(&self) -> bool {
        self.bar.is_hidden()
    }

    pub fn show(&self, share: f64) {
        if self.start.elapsed() > PATIENCE {
            self.bar.set_position((share * STEPS as f64) as u64);
        }
    }
}

pub fn with_bar<T>(quiet: bool, work: impl FnOnce(Bar) -> T) -> T {
    let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::new(STEPS) };
    let style = ProgressStyle::with_template("{bar:40} {percent:>3}%  {elapsed} so far, ETA {eta}");
    bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let result = work(Bar { bar: bar.clone(), start: Instant::now() });
    bar.finish_and_clear();
    result
}
