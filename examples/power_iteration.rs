//! The leading singular vectors of the data by power iteration, with coded products on servers that fail.
//!
//! `cargo run --release --example power_iteration -- [DATA.csv]`

mod common;

use common::{Flags, Result, Run, norm, orthonormal};
use ndarray::{Array2, Axis, s};

const WORKERS: usize = 12;
const CODE: &str = "mds:k=8";
const VECTORS: usize = 3;
const STEPS: usize = 300;

fn main() -> std::process::ExitCode {
    common::main(|flags, data| {
        let runs = compare(flags, &data.train.x.t().to_owned(), STEPS)?;
        flags.save(common::report("Three singular vectors, on servers that fail", "error", &runs).log(false, true), "")
    })
}

fn compare(flags: &Flags, a: &Array2<f64>, steps: usize) -> Result<Vec<Run>> {
    let (squares, vectors) = common::eigen(&a.t().dot(a));
    if squares.get(VECTORS - 1).is_none_or(|&square| square <= 1e-12 * squares[0]) {
        return Err(format!("the data has fewer than {VECTORS} independent features; give more").into());
    }
    let truth = vectors.slice_move(s![.., ..VECTORS]);
    common::codes(WORKERS, CODE).into_iter().map(|code| iterate(flags, a, &truth, code, steps)).collect()
}

/// Multiplies by A on one pool of servers, and by Aᵀ on another.
fn iterate(flags: &Flags, a: &Array2<f64>, truth: &Array2<f64>, code: String, steps: usize) -> Result<Run> {
    let pool = |number| -> Result<_> { Ok(flags.failing_workers(WORKERS, number)?.set("code", &code)?) };
    let (mut there, mut back) = (common::encode(&pool(0)?, a.view())?, common::encode(&pool(1)?, a.t())?);

    let mut vectors = common::normal(a.ncols(), VECTORS, &mut common::rng(1));
    let (mut time, mut curve) = (0.0, Vec::new());
    for _ in 0..steps {
        let left = there.multiply(vectors.view())?;
        let right = back.multiply(left.matrix().view())?;
        time += left.time() + right.time();
        vectors = orthonormal(right.into_matrix());
        let signs = (truth * &vectors).sum_axis(Axis(0)).signum();
        curve.push((time, norm(&(truth * &signs - &vectors))));
    }
    Ok(Run { code, curve, answer: vectors.iter().copied().collect(), gave_up: false })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_finds_the_singular_vectors_whoever_fails() {
        // Its singular values are 5, 4, 3, 2 and 1.
        let [u, v] = [30, 5].map(|rows| orthonormal(common::normal(rows, 5, &mut common::rng(rows as u64))));
        let a = (u * ndarray::array![5.0, 4.0, 3.0, 2.0, 1.0]).dot(&v.t());
        let truth = v.slice_move(s![.., ..VECTORS]);
        let run = |seed, code| iterate(&Flags::with_seed(seed), &a, &truth, code, 80).unwrap();
        let uncoded = run(0, "uncoded".into());
        for run in (1..=5).flat_map(|seed| common::codes(WORKERS, CODE).map(|code| run(seed, code))) {
            assert!(run.distance(&uncoded) < 1e-8 && run.last().1 < 1e-8, "{}", run.code);
        }
    }
}
