//! One system and how to run it, read from a scenario's JSON.

use serde_json::{Map, Value, json};

use super::distribution::Reader;
use super::expect::{self, Expectation, Scope};
use super::job::JobSpec;
use super::node::{Node, Object, join};
use super::population::{MAX_SERVERS, Population};
use super::settings::{self, RUN_KEYS};
use super::sources::Sources;
use super::{conditions, policy, trace};
use crate::error::{Error, Result};
use crate::model::code::Scheme;
use crate::model::system::{Arrivals, System};
use crate::simulator::engine::{Saturations, Settings};
use crate::warning::Warning;

/// Of scenarios and of results.
pub const FORMAT_VERSION: u64 = 1;

pub const KEYS: [&str; 32] = [
    "n",
    "r_f",
    "r",
    "k",
    "arrival_rate",
    "load",
    "interarrival",
    "trace",
    "service",
    "job_size",
    "classes",
    "code",
    "shape",
    "machine",
    "network",
    "overhead",
    "split",
    "cancel",
    "speeds",
    "hedge",
    "deadline",
    "failures",
    "serving",
    "policy",
    "adapt",
    "run",
    "sweep",
    "optimize",
    "expect",
    "version",
    "description",
    "$schema",
];
pub const ARRIVAL_KEYS: [&str; 3] = ["arrival_rate", "load", "interarrival"];

#[derive(Debug, Clone)]
pub struct Experiment {
    pub system: System,
    /// What `system` is made from, and the code for its r.
    pub job: JobSpec,
    pub scheme: Option<Scheme>,
    pub arrivals: Arrivals,
    pub settings: Settings,
    pub expect: Vec<Expectation>,
    /// The greatest r that `optimize` may choose.
    pub r_max: Option<usize>,
    /// The greatest mean cost that it may choose.
    pub budget: Option<f64>,
    pub warnings: Vec<Warning>,
    pub saturations: Saturations,
}

impl Experiment {
    /// The `document` is one that a scenario has settled.
    pub fn read(document: &Value, sources: &Sources) -> Result<Self> {
        check_version(&Node::root(document))?;
        if let Some(key) = RUN_KEYS.into_iter().find(|key| document.get(key).is_some()) {
            return Err(Error::input(format!("unknown key; did you mean `run.{key}`?")).at(key));
        }
        let top = Node::root(document).object(&KEYS)?;
        top.optional("description", |node| node.text())?;
        top.optional("$schema", |node| node.text())?;

        let mut reader = Reader::new(sources);
        let discipline = policy::read(top.require("policy", "which task starts where, and when")?)?;
        let nothing = json!({});
        let section = |key: &str| top.get(key).unwrap_or(Node { key: key.into(), value: &nothing });
        let scope = Scope { batch: document["run"].get("batch").is_some(), trace: top.get("trace").is_some() };
        let expect = expect::read(&section("expect"), scope)?;
        let settings = settings::read(&section("run"), &expect, scope)?;
        let optimize = section("optimize").object(&["r_max", "budget"])?;
        let r_max = optimize.optional("r_max", |node| node.count(1..=MAX_SERVERS))?.map(|r_max| r_max as usize);
        let budget = optimize.optional("budget", |node| node.non_negative())?;
        let arrivals = arrivals(&top, &mut reader);
        reader.conditions = conditions::read(&top, scope.batch || scope.trace, &mut reader)?;
        let Population { mut system, job, scheme, warnings } = Population::read(&top, &discipline, &mut reader)?;
        let arrivals = arrivals?;
        conditions::check(&system)?;
        super::failures::check_clock(&system)?;
        let final_r = policy::final_r(&system, &arrivals).filter(|_| !scope.batch && !scope.trace);
        system.adapt.iter_mut().for_each(|adapt| adapt.final_r = final_r);
        if system.conditions.serving.is_some() && (scope.batch || arrivals.never_meet()) {
            let message =
                "needs a steady stream of queries to fill its groups; give a rate above 0, and no `run.batch`";
            return Err(Error::out_of_range(message).at("serving"));
        }
        expect.iter().try_for_each(|entry| entry.check_against(&system))?;
        if system.adapt.is_some() && arrivals.never_meet() {
            let message = "has nothing to learn from, as at a rate of 0 each job is alone; give a small rate instead";
            return Err(Error::out_of_range(message).at("adapt"));
        }
        if settings.batch > Some(1) && arrivals.never_meet() {
            let message =
                "needs jobs that meet, which at a rate of 0 they never do; for all at once, give `interarrival`: 0";
            return Err(Error::out_of_range(message).at("run.batch"));
        }
        Ok(Self {
            system,
            job,
            scheme,
            arrivals,
            settings,
            expect,
            r_max,
            budget,
            warnings,
            saturations: Saturations::default(),
        })
    }

    /// The same with k ≤ `r` ≤ `r_f` ≤ n. A code may refuse that r.
    pub fn with_r(&self, r_f: usize, r: usize) -> Result<Self> {
        let Population { system, scheme, warnings, .. } =
            Population::of(self.job.clone(), [self.system.n, r_f, r], &self.system.discipline)?;
        Ok(Self { system, scheme, warnings, ..self.clone() })
    }

    /// The code as output describes it.
    pub fn code(&self) -> Option<Value> {
        self.job.code.as_ref().zip(self.scheme.as_ref()).map(|(code, scheme)| code.describe(scheme))
    }

    /// The `document` that this was read from, with its defaults written out.
    pub fn resolved(&self, document: &Value) -> Value {
        let System { n, r_f, r, k, ref mix, .. } = self.system;
        let mut resolved = Map::new();
        resolved.insert("version".into(), FORMAT_VERSION.into());
        let mut copy = |key: &str, value: Option<Value>| {
            resolved.extend(value.or(document.get(key).cloned()).map(|v| (key.into(), v)))
        };
        copy("description", None);
        for (key, count) in [("n", n), ("r_f", r_f), ("r", r), ("k", k)] {
            // Classes and traces have their own.
            copy(key, mix.is_none().then(|| count.into()));
        }
        ARRIVAL_KEYS
            .into_iter()
            .chain(["trace", "service", "job_size", "classes", "code", "shape", "network", "overhead"])
            .chain(["split", "cancel", "speeds", "hedge", "deadline", "failures", "serving"])
            .for_each(|key| copy(key, None));
        copy("policy", Some(policy::to_json(&self.system)));
        copy("adapt", None);
        copy("run", Some(settings::to_json(&self.settings)));
        copy("optimize", None);
        copy("expect", None);
        copy("machine", None);
        resolved.into()
    }
}

/// A later format may have keys that this one lacks, so its number is the first thing to tell.
pub(super) fn check_version(node: &Node<'_>) -> Result<()> {
    match node.value.get("version").filter(|version| version.as_f64() != Some(FORMAT_VERSION as f64)) {
        Some(version) => {
            let message = format!(
                "is {version}, but this kofn reads version {FORMAT_VERSION}; write that number, or upgrade kofn"
            );
            Err(Error::input(message).at(join(&node.key, "version")))
        }
        None => Ok(()),
    }
}

fn arrivals(top: &Object<'_>, reader: &mut Reader<'_>) -> Result<Arrivals> {
    if let Some(trace) = top.get("trace") {
        top.exclusive(
            &["trace"],
            if trace::is_timed(trace.value) { &ARRIVAL_KEYS } else { &["load", "interarrival"] },
        )?;
        if trace::is_timed(trace.value) {
            return Ok(Arrivals::Traced);
        }
        let rate = top.require("arrival_rate", "λ, as a `credence` trace has no times of arrival")?.non_negative()?;
        let scale = trace.value["arrival_scale"].as_f64().unwrap_or(1.0);
        return Ok(Arrivals::Rate(if rate == 0.0 { 0.0 } else { rate / scale }));
    }
    top.exclusive(&["arrival_rate"], &["load", "interarrival"])?;
    top.exclusive(&["load"], &["interarrival"])?;
    if let Some(gaps) = top.get("interarrival") {
        return reader.read(&gaps).map(Arrivals::Renewal);
    }
    match top.get("load") {
        Some(load) => load.non_negative().map(Arrivals::Load),
        None => {
            let meaning = "λ (0 for jobs that never meet), or else `load`, `interarrival` or `trace`";
            top.require("arrival_rate", meaning)?.non_negative().map(Arrivals::Rate)
        }
    }
}
