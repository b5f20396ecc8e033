//! Real coded products, whose tasks answer when the simulation says.

use std::fmt;

use ndarray::{Array2, ArrayView2};

use super::demand;
use crate::error::{Error, Result};
use crate::input::scenario::{Experiment, Scenario};
use crate::model::{AnyDistribution, Clients, Coder, Encoded, HasFeatures, Method, Scheme, Spells};
use crate::numerics::{Shape, sort_by};
use crate::simulator::{Ending, Fate, Replication};
use crate::theory::RunTime;
use crate::warning::{Warning, WarningCode};

/// A coded matrix decides these keys by itself: how jobs arrive, where tasks run, and how a job is cut.
const DECIDED: [&str; 11] = [
    "policy",
    "arrival_rate",
    "load",
    "interarrival",
    "arrival_pattern",
    "clients",
    "trace",
    "machine",
    "network",
    "shape",
    "split",
];
/// Blocks that are this many times their share of the matrix are worth a warning.
const PADDED: f64 = 1.5;

/// A matrix A that simulated workers store in coded form, for programs that multiply by it again and again.
///
/// Each product is one job of the scenario, which begins as the last one ends. The simulation decides which tasks
/// answer and when. Only those do their arithmetic, and the product is decoded from their results.
///
/// ```
/// use kofn::{CodedMatrix, Scenario};
/// use ndarray::array;
///
/// let scenario = Scenario::from_json(r#"{"n": 8, "code": "polydot:m=2,p=2,d=1", "service": "pareto:scale=1,shape=2"}"#)?;
/// let mut a = CodedMatrix::new(&scenario, array![[1.0, 2.0], [3.0, 4.0]].view())?;
/// let x = array![[1.0], [1.0]];
///
/// let round = a.multiply(x.view())?;
/// println!("tasks {:?} gave {} after {}", round.tasks(), round.matrix(), round.time());
/// assert_eq!(round.tasks().len(), 5);
///
/// a.add_product(10.0, x.view(), x.t())?;
/// assert!((a.multiply_transposed(x.view())?.matrix()[[0, 0]] - 24.0).abs() < 1e-9);
/// # Ok::<(), kofn::Error>(())
/// ```
pub struct CodedMatrix {
    encoded: Encoded,
    experiment: Experiment,
    jobs: Replication,
    /// The coder and the simulation of products with Aᵀ, once there has been one.
    transposed: Option<(Coder, Replication)>,
}

/// One product with a [`CodedMatrix`].
#[derive(Debug, Clone)]
pub struct Round {
    matrix: Array2<f64>,
    time: f64,
    tasks: Vec<usize>,
}

impl Round {
    /// The product. If its job failed, or its code has a `recover` below 1, the blocks that are missing are NaN.
    pub fn matrix(&self) -> &Array2<f64> {
        &self.matrix
    }

    /// Takes the product out of the round.
    pub fn into_matrix(self) -> Array2<f64> {
        self.matrix
    }

    /// The simulated time until it was complete, or had failed.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// The tasks that answered, from 0 and in order of their answers.
    pub fn tasks(&self) -> &[usize] {
        &self.tasks
    }
}

impl CodedMatrix {
    /// Encodes `a` with the scenario's `code`, for the only time.
    ///
    /// `service` is the time that one server alone would take for a product. A task takes a draw of it, times its
    /// share of the flops. With the same seed and n, every code meets the same draws. Server i stores share i, so r is n.
    /// `speeds`, `job_size`, `failures`, `deadline` and `overhead.task` apply too. There are no arrivals to give.
    ///
    /// `uncoded` and `replication` cut A so as to pad it least or, if a job can fail, into strips of rows.
    pub fn new(scenario: &Scenario, a: ArrayView2<'_, f64>) -> Result<Self> {
        let user = "a coded matrix, whose products follow one another on fixed servers";
        let refuse = |key: &str, problem: &str| Err(scenario.locate(Error::input(problem).at(key)));
        if let Some(key) = DECIDED.into_iter().find(|key| scenario.has(key)) {
            return refuse(key, &format!("does not apply to {user}; remove it"));
        }
        if !scenario.has("code") {
            return refuse("code", "is missing; give one such as matdot:p=2, or uncoded");
        }
        let (mut experiment, _) =
            scenario.clone().set("arrival_rate", 0)?.set("policy", "fcfs:placement=group")?.experiment()?;
        experiment.system.require(Method::CodedMatrix, user).map_err(|error| scenario.locate(error))?;
        if experiment.system.r < experiment.system.n {
            return refuse("r", "is below n, but each server stores a share; leave r and r_f out, and lower n");
        }
        if experiment.job.overhead.cancel.is_some() || experiment.job.overhead.decode.is_some() {
            return refuse("overhead", "of a coded matrix can have only `task`; leave the rest out");
        }
        let (mut scheme, shape) = (experiment.scheme.clone().expect("it has a code"), [a.nrows(), a.ncols(), 1].into());
        if experiment.code().is_some_and(|code| code["kind"] == "uncoded" || code["kind"] == "replication") {
            // A piece that is lost should cost only its own rows.
            let cut = if experiment.system.conditions.can_fail() { Shape { inner: 1, ..shape } } else { shape };
            scheme = Scheme::pieces_of_a(scheme.grid.iter().product(), scheme.r(), cut);
        }
        let [m, p, _] = scheme.grid;
        let padded = shape.cut([m, p, 1]).flops() * (m * p) as f64 / shape.flops();
        let message = format!(
            "a matrix of {} × {} in {m} × {p} blocks is padded to {padded:.1} times its size, and tasks take as much \
             longer; compare codes on a larger one",
            shape.rows, shape.inner
        );
        experiment.warnings.extend((padded > PADDED).then(|| Warning::new(WarningCode::Padding, message)));
        experiment.warnings.retain(|warning| !warning.is_of_estimates());
        experiment.warnings.extend(scenario.sweep_unused());

        let encoded = Encoded::new(scheme, a)?;
        Ok(Self { jobs: simulation(&experiment, &encoded.coder, 0)?, encoded, experiment, transposed: None })
    }

    /// A·B.
    ///
    /// The error is [`Undecodable`](crate::ErrorKind::Undecodable) if the tasks that answer are too ill-conditioned
    /// for a relative error of 10⁻⁶. As A is not kept, the product is not checked against it.
    pub fn multiply(&mut self, b: ArrayView2<'_, f64>) -> Result<Round> {
        next_round(&mut self.jobs, |answers| self.encoded.times(b, answers))
    }

    /// Those `rows` of A·B, in their share of its time. The code must leave A's rows together, as MatDot does.
    pub fn multiply_rows(&mut self, rows: &[usize], b: ArrayView2<'_, f64>) -> Result<Round> {
        let (conditions, delay) = (&self.experiment.system.conditions, &self.experiment.system.task.delay);
        if conditions.can_fail() || delay.is_some() {
            let message = "some rows cannot be timed with `failures`, `deadline` or `overhead`; multiply by all";
            return Err(Error::input(message));
        }
        let round = next_round(&mut self.jobs, |answers| self.encoded.rows_times(rows, b, answers))?;
        Ok(Round { time: round.time * rows.len() as f64 / self.encoded.coder.shape.rows as f64, ..round })
    }

    /// Aᵀ·B, from the same coded A. With PolyDot it takes any 2mp − p tasks.
    pub fn multiply_transposed(&mut self, b: ArrayView2<'_, f64>) -> Result<Round> {
        if self.experiment.system.conditions.failures.is_some() {
            return Err(Error::input("are followed only for products with A; encode Aᵀ by itself").at("failures"));
        }
        let (coder, jobs) = match &mut self.transposed {
            Some(both) => both,
            none => {
                let coder = self.encoded.transposed_coder()?;
                let jobs = simulation(&self.experiment, &coder, 1)?;
                none.insert((coder, jobs))
            }
        };
        next_round(jobs, |answers| self.encoded.transposed_times(coder, b, answers))
    }

    /// Adds `factor` × L·R to A, which is neither decoded nor encoded again.
    ///
    /// Every task updates what it stores, stragglers too. Nobody waits for that, so it takes no simulated time.
    pub fn add_product(&mut self, factor: f64, left: ArrayView2<'_, f64>, right: ArrayView2<'_, f64>) -> Result<()> {
        self.encoded.add_product(factor, left, right)
    }

    /// What should be known of the scenario, such as blocks that are mostly padding.
    pub fn warnings(&self) -> &[Warning] {
        &self.experiment.warnings
    }
}

impl fmt::Debug for CodedMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CodedMatrix").field("code", &self.experiment.code()).finish_non_exhaustive()
    }
}

/// The simulation of one kind of product.
fn simulation(experiment: &Experiment, Coder { scheme, shape, .. }: &Coder, replication: usize) -> Result<Replication> {
    let mut experiment = experiment.clone();
    let system = &mut experiment.system;
    system.task.work = system.task.work.clone().transformed(scheme.work(*shape).product.flops / shape.flops(), 0.0);
    system.service = system.task.whole(1.0);
    (system.k, system.completion) = (scheme.threshold(), Some(scheme.completion.clone()).filter(|it| !it.is_any()));

    system.conditions.clients = Some(Clients { count: 1, think: Spells::constant(0.0).into() });
    let workload =
        demand::workload(&experiment, &RunTime::all(&experiment.system), AnyDistribution::constant(0.0), None);
    Ok(Replication::new(&workload, replication)?.with_spans())
}

fn next_round(jobs: &mut Replication, decode: impl FnOnce((&[usize], bool)) -> Result<Array2<f64>>) -> Result<Round> {
    let outcome = jobs.next_job()?.outcome;
    let mut finished: Vec<_> = jobs.spans().filter(|span| span.ending == Ending::Finished).collect();
    sort_by(&mut finished, |a, b| a.end.total_cmp(&b.end));
    let tasks: Vec<usize> = finished.iter().map(|span| span.task).collect();
    let matrix = decode((&tasks, outcome.fate != Fate::Failed))?;
    Ok(Round { matrix, time: outcome.latency, tasks })
}
