//! A policy, and `adapt`, as a scenario writes them.

use serde_json::{Value, json};

use super::conditions::BUSY;
use super::node::{Node, Object};
use super::trace;
use crate::error::{Error, Result};
use crate::model::system::{Adaptation, Arrivals, Busy, Discipline, Order, Placement, Queue, Release, System};
use crate::numerics::random::Rng;
use crate::simulator::policy::settled_r;
use crate::simulator::registry::POLICIES;
use crate::theory::OrderStatistic;

const PLACEMENTS: [(&str, Placement); 4] = [
    ("random", Placement::Random),
    ("group", Placement::Group),
    ("round-robin", Placement::RoundRobin),
    ("shortest-queue", Placement::ShortestQueue),
];
const RELEASES: [(&str, Release); 2] = [("job", Release::Job), ("task", Release::Task)];
const QUEUES: [(&str, Queue); 2] = [("central", Queue::Central), ("group", Queue::Group)];
const ORDERS: [(&str, Order); 3] =
    [("fcfs", Order::Fcfs), ("shortest-first", Order::ShortestFirst), ("first-fit", Order::FirstFit)];

type Build = fn(&Object<'_>) -> Result<Discipline>;

/// Each kind, its keys, and what builds it.
pub(super) const KINDS: [(&str, (&[&str], Build)); 3] = [
    ("fcfs", (&["placement", "busy"], fcfs)),
    ("gang", (&["release", "queue", "order"], gang)),
    ("backfill", (&["release"], backfill)),
];

/// The kind of policy for a scenario that names none. The jobs of an SWF trace need all their servers at once.
pub fn default_kind(document: &Value) -> &'static str {
    if trace::is_swf(&document["trace"]) { "gang" } else { "fcfs" }
}

/// Gives the `kind` to a scenario that has no policy, or that has only set options of one.
pub fn fill_kind(document: &mut Value, kind: &str) {
    if document.get("policy").is_none_or(|policy| policy.get("kind") == Some(&Value::Null)) {
        document["policy"]["kind"] = kind.into();
    }
}

pub fn read(node: Node<'_>) -> Result<Discipline> {
    if let Some(plugin) = POLICIES.find(&node.key, node.value, &[]) {
        // Built once here, so that bad options are refused before any work.
        return plugin.build(Rng::new(0)).map(|_| Discipline::Custom(node.value.clone().into()));
    }
    let (build, object) = node.variant_beside(&KINDS, &[], &POLICIES.names())?;
    build(&object)
}

/// The one queue of parity serving. `given` is what the scenario has.
pub fn of_serving(given: &Discipline, busy: Busy) -> Result<Discipline> {
    let central = Discipline::Gang { release: Release::Job, queue: Queue::Central, order: Order::Fcfs };
    match (given, busy) {
        (Discipline::Fcfs { placement: Placement::Random }, Busy::Queue) => Ok(central),
        _ if *given == central => Ok(central),
        _ => {
            Err(Error::out_of_range("cannot go with `serving`, whose queries share one queue; leave it out")
                .at("policy"))
        }
    }
}

/// The first of the `choices` is the default.
fn option<T: Copy>(object: &Object<'_>, name: &str, choices: &[(&str, T)]) -> Result<T> {
    Ok(object.optional(name, |node| node.choice(choices))?.unwrap_or(choices[0].1))
}

fn fcfs(object: &Object<'_>) -> Result<Discipline> {
    Ok(Discipline::Fcfs { placement: option(object, "placement", &PLACEMENTS)? })
}

fn gang(object: &Object<'_>) -> Result<Discipline> {
    let (queue, order) = (option(object, "queue", &QUEUES)?, option(object, "order", &ORDERS)?);
    if queue == Queue::Group && order != Order::Fcfs {
        return Err(Error::out_of_range("needs a central queue; leave it or `queue` out").at("policy.order"));
    }
    Ok(Discipline::Gang { release: option(object, "release", &RELEASES)?, queue, order })
}

fn backfill(object: &Object<'_>) -> Result<Discipline> {
    Ok(Discipline::Gang {
        release: option(object, "release", &RELEASES)?,
        queue: Queue::Central,
        order: Order::Backfill,
    })
}

pub fn to_json(System { discipline, conditions, .. }: &System) -> Value {
    fn name<T: PartialEq>(choices: &[(&'static str, T)], chosen: T) -> Option<&'static str> {
        choices.iter().find(|(_, meaning)| *meaning == chosen).map(|&(name, _)| name)
    }
    match *discipline {
        Discipline::Fcfs { placement } => {
            json!({"kind": "fcfs", "placement": name(&PLACEMENTS, placement), "busy": name(&BUSY, conditions.busy)})
        }
        Discipline::Gang { release, order: Order::Backfill, .. } => {
            json!({"kind": "backfill", "release": name(&RELEASES, release)})
        }
        Discipline::Gang { release, queue, order } => {
            json!({"kind": "gang", "release": name(&RELEASES, release), "queue": name(&QUEUES, queue), "order": name(&ORDERS, order)})
        }
        Discipline::Custom(ref json) => Value::clone(json),
    }
}

pub fn adaptation(node: &Node<'_>, n: usize, k: usize) -> Result<Adaptation> {
    let object = node.object(&["after", "explore", "r_max", "budget"])?;
    let share =
        |node: Node<'_>| node.number_where(|x| (0.0..1.0).contains(&x), "a share from 0 to below 1, such as 0.05");
    let r_max = |node: Node<'_>| match node.count(1..=u64::MAX)? as usize {
        r_max if (k..=n).contains(&r_max) => Ok(r_max),
        _ => Err(node.out_of_range(&format!("from k = {k} to n = {n}"))),
    };
    Ok(Adaptation {
        after: object.optional("after", |node| node.count(1..=1_000_000_000))?.unwrap_or(3000),
        explore: object.optional("explore", share)?.unwrap_or(0.0),
        r_max: object.optional("r_max", r_max)?.unwrap_or(n),
        budget: object.optional("budget", |node| node.non_negative())?,
        final_r: None,
    })
}

/// About the r that `adapt` chooses once it knows the task times. `None` without `adapt`, or without a rate.
pub fn final_r(system: &System, arrivals: &Arrivals) -> Option<usize> {
    system.adapt?;
    let rate = match arrivals {
        Arrivals::Rate(rate) => *rate,
        Arrivals::Renewal(gaps) => OrderStatistic::single(gaps).mean().recip(),
        Arrivals::Load(_) | Arrivals::Traced => return None,
    };
    settled_r(system, rate)
}
