//! Gradient descent with XᵀX under an LDPC code, which is peeled as far as it goes at a deadline.
//! It solves least squares, and with hard thresholding recovers a sparse vector.
//!
//! `cargo run --release --example moment_encoding -- [DATA.csv]`

mod common;

use anstream::println;
use common::{Data, Flags, Result, Run, norm, normal};
use ndarray::{Array2, Axis};

const WORKERS: usize = 40;
const LDPC: &str = "ldpc:variable_degree=3,check_degree=6";
/// A step waits until a task has had the time in which this many percent of them finish.
const ANSWERING: u32 = 75;
const TOLERANCE: f64 = 1e-8;
const MOST_FEATURES: usize = 400;
const MOST_STEPS: usize = 10_000;

fn main() -> std::process::ExitCode {
    common::main(|flags, data| {
        let problems = match flags.data {
            Some(_) => Problem::of(&data)?,
            None => Problem::made_up(200).into(),
        };
        for problem in problems {
            let (name, part) = problem.sparsity.map_or(("Least squares", ""), |_| ("Sparse recovery", "-sparse"));
            let (runs, (features, samples)) = (compare(flags, &problem)?, problem.x.dim());
            let plot =
                common::report(&format!("{name}: {features} features, {samples} samples"), "relative error", &runs);
            println!();
            for run in &runs {
                let outcome = match problem.sparsity.map(|_| problem.has_support(run)) {
                    _ if run.gave_up => ", and did not converge",
                    Some(true) => ", to the true support",
                    Some(false) => ", to a wrong support",
                    None => "",
                };
                println!("{} took {} steps{outcome}.", run.code, run.curve.len());
            }
            flags.save(plot.log(true, true), part)?;
            println!();
        }
        Ok(())
    })
}

/// To find the θ with the least ‖Xᵀθ − y‖, where X has a column for each sample.
struct Problem {
    x: Array2<f64>,
    y: Array2<f64>,
    truth: Array2<f64>,
    /// How many entries of θ are not 0, if few.
    sparsity: Option<usize>,
}

impl Problem {
    /// The sparse one has half as many samples as unknowns.
    fn made_up(size: usize) -> [Self; 2] {
        let rng = &mut common::rng(1);
        let (x, truth) = (normal(size, 10 * size, rng), normal(size, 1, rng));
        [Self { y: x.t().dot(&truth), x, truth, sparsity: None }, Self::sparse(normal(2 * size, size, rng), size / 25)]
    }

    /// Fits the labels by the features that vary; and finds a few features again from their sum.
    fn of(data: &Data) -> Result<Vec<Self>> {
        let (mean, spread) =
            (data.train.x.mean_axis(Axis(1)).ok_or("no samples")?, data.train.x.std_axis(Axis(1), 0.0));
        let varying: Vec<usize> = (0..mean.len()).filter(|&i| spread[i] > 1e-12 * mean[i].abs()).collect();
        let x = ((&data.train.x.t() - &mean) / &spread).select(Axis(1), &varying).reversed_axes();
        if !(1..=MOST_FEATURES).contains(&varying.len()) {
            return Err(format!("{} features vary; give from 1 to {MOST_FEATURES}", varying.len()).into());
        }
        let y = Array2::from_shape_fn((x.ncols(), 1), |(i, _)| data.train.labels[i] as f64);
        let (values, vectors) = common::eigen(&x.dot(&x.t()));
        let sparse = Self::sparse(x.clone(), varying.len().min(x.ncols()).div_ceil(12));
        if values[values.len() - 1] < 1e-10 * values[0] {
            eprintln!(
                "warning: some features follow from others, so least squares has no one solution, and is left out"
            );
            return Ok(vec![sparse]);
        }
        let truth = (&vectors / &ndarray::aview1(&values)).dot(&vectors.t().dot(&x.dot(&y)));
        Ok(vec![Self { x, y, truth, sparsity: None }, sparse])
    }

    fn sparse(x: Array2<f64>, sparsity: usize) -> Self {
        let mut truth = normal(x.nrows(), 1, &mut common::rng(2));
        keep_largest(&mut truth, sparsity);
        Self { y: x.t().dot(&truth), x, truth, sparsity: Some(sparsity) }
    }

    fn has_support(&self, run: &Run) -> bool {
        run.answer.iter().zip(&self.truth).all(|(found, &truth)| (found.abs() > 1e-6) == (truth != 0.0))
    }
}

/// Hard thresholding.
fn keep_largest(theta: &mut Array2<f64>, count: usize) {
    let mut entries: Vec<&mut f64> = theta.iter_mut().collect();
    entries.sort_by(|a, b| b.abs().total_cmp(&a.abs()));
    entries.into_iter().skip(count).for_each(|entry| *entry = 0.0);
}

/// The gradient is the sum of the blocks of `moments` · θ − `offsets`, each block as long as θ.
struct Scheme {
    name: &'static str,
    code: &'static str,
    moments: Array2<f64>,
    offsets: Array2<f64>,
    /// The rows of `moments` that a task multiplies.
    rows: usize,
}

/// Mixes the samples into twice as many, and gives each worker the moments of its own.
fn gaussian(Problem { x, y, .. }: &Problem) -> Result<Scheme> {
    let (each, rng) = ((2 * x.ncols()).div_ceil(WORKERS), &mut common::rng(3));
    let (mut moments, mut offsets) = (Array2::zeros((0, x.nrows())), Array2::zeros((0, 1)));
    for _ in 0..WORKERS {
        let mixing = normal(x.ncols(), each, rng) / ((each * WORKERS) as f64).sqrt();
        let own = x.dot(&mixing);
        moments.append(Axis(0), own.dot(&own.t()).view())?;
        offsets.append(Axis(0), own.dot(&mixing.t().dot(y)).view())?;
    }
    Ok(Scheme { name: "Gaussian data", code: "uncoded", moments, offsets, rows: x.nrows() })
}

fn compare(flags: &Flags, problem: &Problem) -> Result<Vec<Run>> {
    let (moments, offsets) = (problem.x.dot(&problem.x.t()), problem.x.dot(&problem.y));
    let rate = common::eigen(&moments).0[0].recip();
    let of_moments = |(name, code, pieces)| Scheme {
        name,
        code,
        moments: moments.clone(),
        offsets: offsets.clone(),
        rows: moments.nrows().div_ceil(pieces),
    };
    let schemes = [("uncoded", "uncoded", 40), ("2-replication", "replication:pieces=20", 20), ("LDPC", LDPC, 20)];
    schemes
        .map(of_moments)
        .into_iter()
        .chain([gaussian(problem)?])
        .map(|it| descend(flags, problem, it, rate))
        .collect()
}

fn descend(flags: &Flags, problem: &Problem, scheme: Scheme, rate: f64) -> Result<Run> {
    let size = problem.truth.len();
    // Times are in products with XᵀX, of which the blocks make several.
    let blocks = scheme.moments.nrows() / size;
    let deadline = flags.percentile(ANSWERING)? * scheme.rows as f64 / scheme.moments.nrows() as f64;
    let workers = flags.workers(WORKERS, 0)?.set("code", scheme.code)?.set("deadline", deadline)?;
    let mut moments = common::encode(&workers, scheme.moments.view())?;

    let (mut theta, mut time, mut curve) = (Array2::zeros((size, 1)), 0.0, Vec::<(f64, f64)>::new());
    while curve.len() < MOST_STEPS && curve.last().is_none_or(|&(_, error)| error > TOLERANCE) {
        let round = moments.multiply(theta.view())?;
        // What has not come by the deadline is NaN, and is left out of this step.
        let terms = (round.matrix() - &scheme.offsets).mapv(|term| if term.is_nan() { 0.0 } else { term });
        terms.axis_chunks_iter(Axis(0), size).for_each(|gradient| theta.scaled_add(-rate, &gradient));
        // With no room to spare, thresholding can settle on a wrong support.
        problem.sparsity.into_iter().for_each(|sparsity| keep_largest(&mut theta, 4 * sparsity));
        time += blocks as f64 * round.time();
        curve.push((time, norm(&(&theta - &problem.truth)) / norm(&problem.truth)));
    }
    let gave_up = curve.len() == MOST_STEPS;
    Ok(Run { code: scheme.name.into(), curve, answer: theta.iter().copied().collect(), gave_up })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scheme_converges_to_the_solution_and_finds_the_support() {
        for (problem, seed) in Problem::made_up(50).iter().flat_map(|problem| [(problem, 1), (problem, 2)]) {
            for run in compare(&Flags::with_seed(seed), problem).unwrap() {
                assert!(run.last().1 <= TOLERANCE && problem.has_support(&run), "{}: {:?}", run.code, run.last());
            }
        }
    }

    #[test]
    fn peeling_loses_fewer_coordinates_than_copies_do() {
        // At the deadline a quarter of the pieces is missing without copies, and a sixteenth with them.
        let runs = compare(&Flags::with_seed(1), &Problem::made_up(100)[0]).unwrap();
        assert!(runs[..3].is_sorted_by(|a, b| a.curve.len() > b.curve.len()));
    }

    #[test]
    fn constant_times_meet_the_deadline() {
        for service in ["0.1", "0.3", "5"] {
            let flags = Flags { service: service.into(), ..Flags::with_seed(1) };
            assert!(compare(&flags, &Problem::made_up(50)[0]).unwrap().iter().all(|run| !run.gave_up));
        }
    }
}
