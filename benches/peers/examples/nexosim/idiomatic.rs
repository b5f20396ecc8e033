//! A model for each server and one for the scheduler, joined by ports.

use nexosim::model::{Context, Model, schedulable};
use nexosim::ports::Output;
use nexosim::simulation::{EventKey, Mailbox, SimInit};
use nexosim::time::MonotonicTime;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use crate::queues::{Queues, System};
use crate::{Outcome, draw, report_if_done, seconds};

#[derive(Serialize, Deserialize)]
pub struct Server {
    number: usize,
    shift: f64,
    rng: Xoshiro256PlusPlus,
    end: Option<EventKey>,
    finished: Output<(usize, u64)>,
}

#[Model]
impl Server {
    /// Drops its task, and starts the one of that number if there is one.
    pub async fn order(&mut self, turn: Option<u64>, cx: &Context<Self>) {
        self.end.take().into_iter().for_each(EventKey::cancel);
        if let Some(turn) = turn {
            let time = draw(&mut self.rng, self.shift, 1.0);
            self.end = cx.schedule_keyed_event(time, schedulable!(Self::finish), turn).ok();
        }
    }

    #[nexosim(schedulable)]
    async fn finish(&mut self, turn: u64) {
        self.finished.send((self.number, turn)).await;
    }
}

#[derive(Serialize, Deserialize)]
pub struct Scheduler {
    system: System,
    queues: Queues,
    rng: Xoshiro256PlusPlus,
    orders: Vec<Output<Option<u64>>>,
    /// Two tasks may end in one nanosecond, and the first cancel the second too late.
    turns: Vec<u64>,
}

#[Model]
impl Scheduler {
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
        self.obey().await;
    }

    pub async fn finish(&mut self, task: (usize, u64), cx: &Context<Self>) {
        if self.turns[task.0] == task.1 {
            self.queues.finish(seconds(cx.time()), task.0);
            report_if_done(&self.queues, self.system.jobs);
            self.obey().await;
        }
    }

    async fn obey(&mut self) {
        for server in self.queues.cancels.drain(..) {
            self.turns[server] += 1;
            self.orders[server].send(None).await;
        }
        for server in self.queues.starts.drain(..) {
            self.turns[server] += 1;
            self.orders[server].send(Some(self.turns[server])).await;
        }
    }
}

pub fn run(system: System) -> Outcome {
    let (mut bench, mailbox, mut orders) = (SimInit::with_num_threads(1), Mailbox::new(), Vec::new());
    for number in 0..system.n {
        let (own, mut order, mut finished) = (Mailbox::new(), Output::default(), Output::default());
        order.connect(Server::order, &own);
        finished.connect(Scheduler::finish, &mailbox);
        orders.push(order);
        let rng = Xoshiro256PlusPlus::seed_from_u64(2 + number as u64);
        let server = Server { number, shift: system.shift, rng, end: None, finished };
        bench = bench.add_model(server, own, &format!("server {number}"));
    }
    let rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let scheduler = Scheduler { system, queues: Queues::new(system), rng, orders, turns: vec![0; system.n] };
    Ok(bench.add_model(scheduler, mailbox, "scheduler").init(MonotonicTime::EPOCH)?.run()?)
}
