//! One model that schedules its own events, and sends no messages.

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
            self.queues.finish(seconds(cx.time()), task.0);
            report_if_done(&self.queues, self.system.jobs);
            self.obey(cx);
        }
    }

    fn obey(&mut self, cx: &Context<Self>) {
        self.queues.cancels.drain(..).for_each(|server| self.turns[server] += 1);
        for server in self.queues.starts.drain(..) {
            self.turns[server] += 1;
            let time = draw(&mut self.rng, self.system.shift, 1.0);
            cx.schedule_event(time, schedulable!(Self::finish), (server, self.turns[server])).expect("it is to come");
        }
    }
}

pub fn run(system: System) -> Outcome {
    let rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let cluster = Cluster { system, queues: Queues::new(system), rng, turns: vec![0; system.n] };
    let bench = SimInit::with_num_threads(1).add_model(cluster, Mailbox::new(), "cluster");
    Ok(bench.init(MonotonicTime::EPOCH)?.run()?)
}
