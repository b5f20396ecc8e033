//! The flags that pick the engine and the threads.

use clap::Args;

use super::bar::with_bar;
use crate::{Engine, Runner};

#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct ExecutionFlags {
    #[command(flatten)]
    threads: ThreadFlags,
    /// auto takes the recursion wherever it applies
    #[arg(long, value_parser = ["auto", "event", "recursion"], default_value = "auto")]
    engine: String,
}

impl ExecutionFlags {
    pub fn with_runner<T>(&self, quiet: bool, work: impl FnOnce(Runner) -> T) -> T {
        let engine = Engine::named(&self.engine).expect("clap accepts only the names of engines");
        self.threads.with_runner(quiet, |runner| work(runner.engine(engine)))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct ThreadFlags {
    /// Threads to use; no result depends on it [default: all cores]
    #[arg(long, value_name = "COUNT", value_parser = super::flags::count)]
    threads: Option<usize>,
}

impl ThreadFlags {
    pub fn with_runner<T>(&self, quiet: bool, work: impl FnOnce(Runner) -> T) -> T {
        let runner = Runner::new().threads(self.threads.unwrap_or(0));
        with_bar(quiet, |bar| {
            work(if bar.is_hidden() { runner } else { runner.progress(move |share| bar.show(share)) })
        })
    }
}
