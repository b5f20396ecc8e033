//! What a job is: what completes it, and where its times come from. With r, that makes a system.

use std::sync::Arc;

use super::code::{self, Recipe};
use super::distribution::Reader;
use super::node::{Node, Object};
use super::{machine, omissions};
use crate::error::{Error, Result};
use crate::model::code::{MAX_RESULTS, Points, Scheme, Work};
use crate::model::distribution::{AnyDistribution, Distribution};
use crate::model::machine::{Machine, Network};
use crate::model::system::{Cancel, Cancellation, Conditions, Discipline, Parts, System, TaskTime};
use crate::numerics::linalg::Shape;
use crate::theory::HEAVY_TAIL;
use crate::warning::{Warning, WarningCode};

/// A machine's decoding is worth a word if it is this share of a task.
const NOTABLE: f64 = 0.05;
const SLOWEST_CANCEL: f64 = 1e4;

#[derive(Debug, Clone)]
pub struct JobSpec {
    /// There is this, a code, or both.
    pub k: Option<usize>,
    pub code: Option<Recipe>,
    pub shape: Option<Shape>,
    pub times: Times,
    pub network: Option<Network>,
    pub overhead: Overhead,
    size: Option<AnyDistribution>,
    /// Whether `service` is of the whole job.
    is_split: bool,
    pub conditions: Conditions,
    /// Of what was given, whatever r is.
    warnings: Vec<Warning>,
}

#[derive(Debug, Clone)]
pub enum Times {
    /// As given, and with `overhead.task`.
    Service {
        alone: AnyDistribution,
        whole: AnyDistribution,
    },
    Machine(Arc<Machine>),
}

/// None of them is the constant 0.
#[derive(Debug, Clone, Default)]
pub struct Overhead {
    pub task: Option<AnyDistribution>,
    pub cancel: Option<AnyDistribution>,
    pub decode: Option<AnyDistribution>,
}

impl Overhead {
    fn read(node: &Node<'_>, reader: &mut Reader<'_>) -> Result<Self> {
        let object = node.object(&["task", "cancel", "decode"])?;
        let mut read = |name: &str| {
            let law = object.optional(name, |node| match reader.read(&node)? {
                // Theory and the intervals take no account of such a tail in the time to cancel or decode.
                law if name != "task" && law.tail_index().is_some_and(|index| index <= HEAVY_TAIL) => {
                    let message =
                        format!("has a tail of index {HEAVY_TAIL} or less, which only task times may; lighten it");
                    Err(Error::out_of_range(message).at(&node.key))
                }
                law => Ok(law),
            })?;
            Ok(law.filter(|law| law.value() != Some(0.0)))
        };
        Ok(Self { task: read("task")?, cancel: read("cancel")?, decode: read("decode")? })
    }
}

impl JobSpec {
    /// The `reader`'s warnings become the job's.
    pub(super) fn read(top: &Object<'_>, k: Option<usize>, reader: &mut Reader<'_>) -> Result<Self> {
        top.exclusive(&["machine"], &["service"])?;
        let code = top.optional("code", |node| Recipe::read(&node, reader.sources.code.as_ref()))?;
        let shape = top.optional("shape", |node| code::shape(&node))?;
        let network = top.optional("network", |node| machine::network(&node))?;
        let overhead = top.optional("overhead", |node| Overhead::read(&node, reader))?.unwrap_or_default();
        let size = top.optional("job_size", |node| reader.read(&node))?;
        let is_split = top.optional("split", |node| node.flag())? == Some(true);
        if is_split && top.get("machine").is_some() {
            return Err(
                Error::out_of_range("cannot go with `machine`, whose times are of tasks; remove it").at("split")
            );
        }
        if let Some(user) = ["machine", "network"].into_iter().find(|key| top.get(key).is_some()) {
            top.require("code", &format!("a code such as matdot:p=2 or uncoded, as `{user}` needs one"))?;
            top.require("shape", &format!("the sizes of the product, such as 512x512x512, as `{user}` needs them"))?;
        } else if shape.is_some() {
            let message =
                "`shape` is not used, as `service` gives the times; replace that by `machine`, or add `network`";
            reader.warnings.push(Warning::new(WarningCode::KeyUnused, message));
        }

        let times = match top.get("machine") {
            Some(node) => Times::Machine(machine::machine(&node)?.into()),
            None => {
                let meaning = "the distribution of task times, such as exponential:rate=1, or else a `machine`";
                let node = top.require("service", meaning)?;
                let alone = reader.read(&node)?;
                let whole = match overhead.task.clone().zip(top.get("overhead")) {
                    Some((task, given)) => reader.sources.sum([node.value, &given.value["task"]], alone.clone(), task),
                    None => alone.clone(),
                };
                if let Some(cancel) = &overhead.cancel {
                    check_cancellation(cancel, &whole)?;
                }
                Times::Service { alone, whole }
            }
        };
        if k.is_none() && code.is_none() {
            return Err(top.missing("k", "the number of tasks that finish a job, or else a `code`"));
        }
        let (conditions, warnings) = (reader.conditions.clone(), std::mem::take(&mut reader.warnings));
        Ok(Self { k, code, shape, times, network, overhead, size, is_split, conditions, warnings })
    }

    pub fn machine(&self) -> Option<&Machine> {
        if let Times::Machine(machine) = &self.times { Some(machine) } else { None }
    }

    /// The code for `r` tasks, if there is one.
    pub(super) fn scheme(&self, r: usize) -> Result<Option<Scheme>> {
        let Some(scheme) = self.code.as_ref().map(|code| code.scheme(r, self.shape)).transpose()? else {
            return Ok(None);
        };
        match (self.k, scheme.threshold()) {
            _ if scheme.parts > 1 && self.network.is_some() => {
                Err(Error::out_of_range("above 1 cannot go with `network`; give `overhead.task` instead")
                    .at("code.parts"))
            }
            _ if scheme.grid()[1] > 1 && self.is_split => Err(Error::out_of_range(
                "cannot go with a code whose tasks are more than 1/k of the job; give `service.factor` instead",
            )
            .at("split")),
            _ if r > MAX_RESULTS
                && scheme.graph().is_some()
                && (self.machine().is_some() || self.network.is_some()) =>
            {
                Err(Error::out_of_range(format!(
                    "is past the limit of {MAX_RESULTS} for costing a code on a graph; lower it"
                ))
                .at("r"))
            }
            (Some(k), threshold) if k != threshold => {
                Err(Error::out_of_range(format!("is {k}, but the code sets it to {threshold}; leave it out")).at("k"))
            }
            _ => Ok(Some(scheme)),
        }
    }

    /// What a live task sleeps through before its `work`: the transfer, and `overhead.task`.
    pub fn delay(&self, work: &Work) -> Option<AnyDistribution> {
        add(self.overhead.task.clone(), self.network.map(|network| AnyDistribution::constant(network.transfer(work))))
    }

    /// The whole time of a task, and what it is made of. If the job is split, it is into so many `pieces`.
    fn task_time(&self, work: Option<&Work>, pieces: usize, parts: usize) -> (AnyDistribution, TaskTime) {
        let delay = work.map_or(self.overhead.task.clone(), |work| self.delay(work));
        let transfer = self.network.zip(work).map_or(0.0, |(network, work)| network.transfer(work));
        let (own, known) = match (&self.times, work) {
            (Times::Service { alone, .. }, _) if self.is_split => {
                (alone.clone().transformed(1.0 / pieces as f64, 0.0), None)
            }
            (Times::Service { alone, whole }, _) => (alone.clone(), Some(whole.clone().transformed(1.0, transfer))),
            (Times::Machine(machine), Some(work)) => (machine.task(work, delay.is_some()), None),
            (Times::Machine(_), None) => unreachable!("a machine is read only with a code and a shape"),
        };
        // Parts count as if each took as long as the first, which has the right mean and the right tail.
        let task = TaskTime { work: own, delay };
        (known.filter(|_| parts == 1).unwrap_or_else(|| task.whole(parts as f64)), task)
    }

    /// `counts` are n, r_f, r and k, and `scheme` is the code for that r.
    pub(super) fn system(
        &self,
        counts: [usize; 4],
        scheme: Option<&Scheme>,
        discipline: Discipline,
    ) -> (System, Vec<Warning>) {
        let [n, _, r, k] = counts;
        let sized = scheme.zip(self.shape).filter(|_| self.machine().is_some() || self.network.is_some());
        let work = sized.map(|(scheme, shape)| scheme.work(shape));
        let uncoded = sized.and_then(|(scheme, shape)| scheme.uncoded(shape));
        // Without a machine, the tasks differ only if the others are complex, and so take longer to send.
        let uncoded = uncoded
            .filter(|(_, plain)| self.machine().is_some() || work.is_some_and(|work| work.result > plain.result));
        let parts = scheme.filter(|it| it.parts > 1).map(|it| Parts { each: it.parts, needed: it.completion().k });
        let (pieces, each) = (scheme.map_or(k, |it| it.grid().iter().product()), parts.map_or(1, |it| it.each));
        let (service, task) = self.task_time(work.as_ref(), pieces, each);
        let mut system = System {
            task,
            parts,
            completion: scheme.map(Scheme::completion).filter(|completion| !completion.is_any()),
            uncoded: uncoded.map(|(count, work)| (count, self.task_time(Some(&work), pieces, each).1)),
            stopping: self.overhead.cancel.clone().map(|time| Cancellation { time, product: 0.0, panel: 0.0 }),
            decode: self.overhead.decode.clone(),
            job_size: self.size.clone(),
            most_r: if scheme.is_some() { r } else { n },
            conditions: self.conditions.clone(),
            ..System::plain(counts, service, discipline)
        };

        let mut warnings = self.warnings.clone();
        let mut is_decoding_notable = system.decode.is_some();
        if let (Some(machine), Some(work), Some((scheme, shape))) = (self.machine(), work, sized) {
            let measured =
                (!machine.cancellation.is_empty()).then(|| AnyDistribution::discrete(machine.cancellation.clone()));
            let product = machine.product.seconds(work.product);
            let time = add(measured, self.overhead.cancel.clone());
            system.stopping = time.map(|time| Cancellation { time, product, panel: product / work.panels });
            let decode =
                machine.solve.seconds(scheme.solve_effort()) + machine.decode.seconds(scheme.decode_effort(shape));
            system.decode = add(system.decode, (decode > 0.0).then(|| AnyDistribution::constant(decode)));
            is_decoding_notable |= decode > NOTABLE * machine.seconds(&work);
            warnings.extend(machine.extrapolation(&work));
        }
        let needs_all = k == r && system.completion.is_none() && parts.is_none();
        if (needs_all || self.conditions.cancel != Cancel::All) && !system.is_custom() && !self.conditions.can_fail() {
            system.stopping = None;
        }

        let is_chosen =
            self.code.as_ref().is_some_and(|code| code.json["points"].as_str().is_none_or(|it| it == "auto"));
        if is_chosen && sized.is_some_and(|(scheme, _)| scheme.points().is_some_and(Points::is_complex)) {
            let message = "real points would lose digits at this r, so the code takes complex ones, and a task up to \
                           four times the flops; to keep them real, give points=chebyshev";
            warnings.push(Warning::new(WarningCode::ComplexPoints, message));
        }
        warnings.extend(omissions::of_estimates(&system, is_decoding_notable, self.overhead.cancel.is_some()));
        (system, warnings)
    }
}

/// All later jobs wait in memory for one whose task is still stopping.
fn check_cancellation(cancel: &AnyDistribution, task: &AnyDistribution) -> Result<()> {
    let [cancel, task] = [cancel, task].map(|law| crate::theory::OrderStatistic::single(law).mean());
    let message = format!("is past the limit of {SLOWEST_CANCEL} mean task times; give both in one unit");
    if task > 0.0 && cancel > SLOWEST_CANCEL * task {
        Err(Error::out_of_range(message).at("overhead.cancel"))
    } else {
        Ok(())
    }
}

fn add(first: Option<AnyDistribution>, second: Option<AnyDistribution>) -> Option<AnyDistribution> {
    first.into_iter().chain(second).reduce(AnyDistribution::plus)
}
