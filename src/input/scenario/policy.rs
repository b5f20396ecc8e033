//! The keys of a policy.

use serde_json::{Value, json};

use super::format::{self, Declared, Node, Type, declare};
use crate::error::Result;
use crate::model::{Busy, Discipline, Order, Placement, Queue, Release, System};
use crate::numerics::Rng;
use crate::simulator::POLICIES;

const RELEASE: &str = "whose end frees a server; by default the job's";

declare! {
    /// A policy with its options.
    enum PolicyKeys in POLICIES {
        "fcfs" => Fcfs {
            placement: Placement = Placement::Random, "how a job's servers are picked; by default at random";
            busy: Busy = Busy::Queue, "what becomes of a task that meets a busy server; by default it queues";
        }
        "gang" => Gang {
            release: Release = Release::Job, RELEASE;
            queue: Queue = Queue::Central, "where jobs wait; by default in one central queue";
            order: Order = Order::Fcfs, "which waiting job starts next; by default the oldest";
        }
        "backfill" => Backfill { release: Release = Release::Job, RELEASE; }
    }

    choice Busy { "queue" => Self::Queue, "reject" => Self::Reject, "share" => Self::Share }
    choice Release { "job" => Self::Job, "task" => Self::Task }
    choice Queue { "central" => Self::Central, "group" => Self::Group }
    choice Order { "fcfs" => Self::Fcfs, "shortest-first" => Self::ShortestFirst, "first-fit" => Self::FirstFit }
    choice Placement {
        "random" => Self::Random,
        "group" => Self::Group,
        "round-robin" => Self::RoundRobin,
        "shortest-queue" => Self::ShortestQueue,
    }
}

impl PolicyKeys {
    pub fn discipline(&self) -> Result<Discipline> {
        Ok(match *self {
            Self::Fcfs { placement, .. } => Discipline::Fcfs { placement },
            Self::Gang { release, queue, order } => Discipline::Gang { release, queue, order },
            Self::Backfill { release } => Discipline::Gang { release, queue: Queue::Central, order: Order::Backfill },
            Self::Registered(ref json) => {
                // The policy is built once here, so that bad options are refused before any work.
                POLICIES.build("policy", json, &[], Rng::new(0))?;
                Discipline::Custom(json.clone().into())
            }
        })
    }

    pub fn busy(&self) -> Busy {
        if let Self::Fcfs { busy, .. } = self { *busy } else { Busy::Queue }
    }
}

/// The policy of a system, with every option written out.
pub fn to_json(System { discipline, conditions, .. }: &System) -> Value {
    fn name<T: Declared + PartialEq>(chosen: T) -> Option<Value> {
        let Type::Choice(names) = T::TYPE else { return None };
        names.iter().map(|&name| name.into()).find(|name| T::read(&Node::new(&"", name)) == chosen)
    }
    match *discipline {
        Discipline::Fcfs { placement } => {
            json!({"kind": "fcfs", "placement": name(placement), "busy": name(conditions.busy)})
        }
        Discipline::Gang { release, order: Order::Backfill, .. } => {
            json!({"kind": "backfill", "release": name(release)})
        }
        Discipline::Gang { release, queue, order } => {
            json!({"kind": "gang", "release": name(release), "queue": name(queue), "order": name(order)})
        }
        Discipline::Custom(ref json) => Value::clone(json),
    }
}
