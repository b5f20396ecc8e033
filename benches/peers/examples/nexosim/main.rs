//! The benchmark's systems in NeXosim. It prints the mean latency of each of 21 stretches of the jobs.
//!
//! `nexosim idiomatic|tuned fcfs|gang N R_F R K ARRIVAL_RATE SHIFT JOBS`

mod idiomatic;
mod queues;
mod tuned;

use std::time::Duration;

use nexosim::time::MonotonicTime;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use self::queues::{Queues, System};

const STRETCHES: usize = 21;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [style, policy, n, r_f, r, k, arrival_rate, shift, jobs] = &arguments[..] else {
        return Err("give a style, a policy, n, r_f, r, k, the arrival rate, the shift and the jobs".into());
    };
    let system = System {
        is_gang: policy == "gang",
        n: n.parse()?,
        r_f: r_f.parse()?,
        r: r.parse()?,
        k: k.parse()?,
        arrival_rate: arrival_rate.parse()?,
        shift: shift.parse()?,
        jobs: jobs.parse()?,
    };
    if style == "tuned" { tuned::run(system) } else { idiomatic::run(system) }
}

/// NeXosim schedules nothing for the present, so it is a nanosecond at least.
fn draw(rng: &mut Xoshiro256PlusPlus, shift: f64, mean: f64) -> Duration {
    Duration::from_nanos(1 + (1e9 * (shift + mean * rng.sample::<f64, _>(rand_distr::Exp1))) as u64)
}

fn seconds(time: MonotonicTime) -> f64 {
    time.duration_since(MonotonicTime::EPOCH).as_secs_f64()
}

fn report_if_done(queues: &Queues, jobs: usize) {
    if queues.latencies.len() == jobs {
        for stretch in queues.latencies.chunks_exact(jobs / STRETCHES) {
            println!("{}", stretch.iter().sum::<f64>() / stretch.len() as f64);
        }
    }
}
