//! A policy that starts only k tasks of a job, and launches another for each that is still running `after` that.
//! With `cancel`, the straggler gives way to it. A job's r is its budget of launches.
//!
//! ```sh
//! cargo run --release --example relaunch -- sweep -n 20 -r 6 -k 3 --lambda 1.5 --service pareto:scale=1,shape=2.5 \
//!   --vary policy=gang:release=task,relaunch:after=1.5,relaunch:after=3 --baseline policy=gang:release=task
//! ```

use std::process::ExitCode;

use kofn::{Cluster, Error, Options, Policy, Rng, Task};

pub(crate) struct Relaunch {
    after: f64,
    cancels: bool,
    /// Jobs whose timers have just run out.
    late: Vec<u64>,
}

impl Policy for Relaunch {
    fn on_timer(&mut self, job: u64, _: &Cluster) {
        self.late.push(job);
    }

    fn schedule(&mut self, cluster: &mut Cluster) {
        // A job that is done has no tasks, so its timer does nothing.
        let stragglers: Vec<Task> = self.late.drain(..).flat_map(|job| cluster.tasks(job)).collect();
        for task in stragglers {
            let Some(server) = cluster.free_servers().find(|&it| cluster.may_start(task.job(), it)) else { continue };
            cluster.start(task.job(), server);
            if self.cancels {
                cluster.cancel(task.server());
            }
        }

        let Some(job) = cluster.waiting().next().filter(|job| job.k() <= cluster.idle()) else { return };
        let servers: Vec<usize> = cluster.free_servers().take(job.k()).collect();
        servers.into_iter().for_each(|server| cluster.start(job.id(), server));
        cluster.set_timer(self.after, job.id());
    }
}

pub(crate) fn build(options: &Options, _: Rng) -> Result<Relaunch, Error> {
    let (after, cancels) = (options.number("after")?, options.flag("cancel")?.unwrap_or(false));
    let after =
        after.filter(|&after| after >= 0.0).ok_or_else(|| options.invalid("after", "must be a time, 0 or more"))?;
    Ok(Relaunch { after, cancels, late: Vec::new() })
}

fn main() -> Result<ExitCode, Error> {
    kofn::register_policy("relaunch", build)?;
    Ok(kofn::main())
}
