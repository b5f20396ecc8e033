//! One model that schedules its own events, and sends no messages. A gang needs only one, for its k-th finish.

use std::time::Duration;

use nexosim::model::{Context, Model, schedulable};
use nexosim::simulation::{Mailbox, SimInit};
use nexosim::time::MonotonicTime;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use crate::queues::{Queues, System};
use crate::{Outcome, draw, report_if_done, seconds};

#[derive(Serialize, Deserialize)]
pub struct Cluster {
    system: System,
    queues: Queues,
    rng: Xoshiro256PlusPlus,
    /// How many tasks each server has been given or lost, which tells a cancelled one's end from a real one.
    turns: Vec<u64>,
    times: Vec<Duration>,
}

#[Model]
impl Cluster {
    #[nexosim(init)]
    async fn init(&mut self, cx: &Context<Self>) {
        self.arrive((), cx).await;
    }

    #[nexosim(schedulable)]
    async fn arrive(&mut self, _: (), cx: &Context<Self>) {
        if self.queues.arrive(seconds(cx.time()), &mut self.rng) {
            let gap = draw(&mut self.rng, 0.0, 1.0 / self.system.arrival_rate);
            cx.schedule_event(gap, schedulable!(Self::arrive), ()).expect("it is to come");
        }
        self.obey(cx);
    }

    #[nexosim(schedulable)]
    async fn finish(&mut self, task: (usize, u64), cx: &Context<Self>) {
        if self.turns[task.0] == task.1 {
            let finish = if self.system.is_gang { Queues::finish_gang } else { Queues::finish };
            finish(&mut self.queues, seconds(cx.time()), task.0);
            report_if_done(&self.queues, self.system.jobs);
            self.obey(cx);
        }
    }

    fn obey(&mut self, cx: &Context<Self>) {
        self.queues.cancels.drain(..).for_each(|server| self.turns[server] += 1);
        let (together, kth) = if self.system.is_gang { (self.system.r, self.system.k) } else { (1, 1) };
        for server in self.queues.starts.drain(..).step_by(together) {
            self.turns[server] += 1;
            self.times.clear();
            self.times.extend((0..together).map(|_| draw(&mut self.rng, self.system.shift, 1.0)));
            let time = *self.times.select_nth_unstable(kth - 1).1;
            cx.schedule_event(time, schedulable!(Self::finish), (server, self.turns[server])).expect("it is to come");
        }
    }
}

pub fn run(system: System) -> Outcome {
    let rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let cluster = Cluster { system, queues: Queues::new(system), rng, turns: vec![0; system.n], times: Vec::new() };
    let bench = SimInit::with_num_threads(1).add_model(cluster, Mailbox::new(), "cluster");
    Ok(bench.init(MonotonicTime::EPOCH)?.run()?)
}
