//! The leading singular vectors of a large sparse matrix, on servers that fail. A sum of sparse strips has the entries of
//! them all, so a coded task takes longer.
//!
//! `cargo run --release --example sparse_svd -- [DATA.csv]`

mod common;

use common::{Flags, Result, Run, norm, orthonormal};
use itertools::Itertools;
use kofn::CodedWorkers;
use ndarray::{Array2, Axis, s};
use rand::RngExt;

const WORKERS: usize = 60;
/// The third has one parity for every five strips.
const CODES: [&str; 6] =
    ["uncoded", "replication:pieces=30", "ldpc:variable_degree=1,check_degree=6", "mds:k=50", "lt:k=30", "online:k=30"];
const VECTORS: usize = 3;
const RESIDUAL: f64 = 1e-10;
const MOST_STEPS: usize = 500;

fn main() -> std::process::ExitCode {
    common::main(|flags, data| {
        let a = if flags.data.is_some() { Sparse::of(&data.train.x) } else { Sparse::documents(40_000, 10_000) };
        let runs: Vec<Run> = CODES.iter().map(|code| iterate(flags, &a, code)).collect::<Result<_>>()?;
        let title =
            format!("Three singular vectors of {} × {}, with {} entries", a.size[0], a.size[1], a.entries.len());
        flags.save(common::report(&title, "residual", &runs).log(true, true), "")
    })
}

struct Sparse {
    size: [usize; 2],
    /// The row and the column of each entry that is not 0, in order.
    entries: Vec<([usize; 2], f64)>,
}

impl Sparse {
    /// Terms that share a place are added up.
    fn new(size: [usize; 2], terms: impl Iterator<Item = ([usize; 2], f64)>) -> Self {
        let add =
            |a: ([usize; 2], f64), b: ([usize; 2], f64)| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) };
        Self { size, entries: terms.sorted_by_key(|term| term.0).coalesce(add).filter(|it| it.1 != 0.0).collect() }
    }

    /// A row for each of the `samples`, which are columns.
    fn of(samples: &Array2<f64>) -> Self {
        Self::new([samples.ncols(), samples.nrows()], samples.indexed_iter().map(|((j, i), &value)| ([i, j], value)))
    }

    /// Made-up counts of words. A document has eight, half of which come from the fifty words of one of three topics.
    fn documents(count: usize, words: usize) -> Self {
        let (rng, mut terms) = (&mut common::rng(0), Vec::new());
        for document in 0..count {
            let topic = [0, 0, 0, 0, 0, 1, 1, 1, 2, 2][rng.random_range(0..10)];
            let of_topic = |_| [(topic + 3 * rng.random_range(0..50)) * words / 150, rng.random_range(0..words)];
            terms.extend((0..4).flat_map(of_topic).map(|word| ([document, word], 1.0)));
        }
        Self::new([count, words], terms.into_iter())
    }

    fn transposed(&self) -> Self {
        Self::new([self.size[1], self.size[0]], self.entries.iter().map(|&([i, j], value)| ([j, i], value)))
    }

    /// A sum with these `weights` of its strips, which have this `height`.
    fn combination(&self, height: usize, weights: &[(usize, f64)]) -> Self {
        let start = |strip: usize| self.entries.partition_point(|entry| entry.0[0] < strip * height);
        let terms = weights.iter().flat_map(|&(strip, weight)| {
            self.entries[start(strip)..start(strip + 1)].iter().map(move |&([i, j], x)| ([i % height, j], weight * x))
        });
        Self::new([height, self.size[1]], terms)
    }

    fn times(&self, b: &Array2<f64>) -> Array2<f64> {
        let mut product = Array2::zeros((self.size[0], b.ncols()));
        for &([i, j], value) in &self.entries {
            (0..b.ncols()).for_each(|l| product[[i, l]] += value * b[[j, l]]);
        }
        product
    }
}

/// A sparse matrix that workers store in coded form.
struct Stored {
    workers: CodedWorkers,
    shares: Vec<Sparse>,
    rows: usize,
}

impl Stored {
    fn new(workers: CodedWorkers, a: &Sparse) -> Result<Self> {
        let shares = workers.encode(|weights| a.combination(a.size[0].div_ceil(workers.pieces()), weights));
        let even = a.entries.len() as f64 / workers.pieces() as f64;
        let sizes = Vec::from_iter(shares.iter().map(|share| share.entries.len().max(1) as f64 / even));
        Ok(Self { workers: workers.with_sizes(&sizes)?, shares, rows: a.size[0] })
    }

    /// Its product with `b`. The time that this takes is added to the `clock`.
    fn times(&mut self, b: &Array2<f64>, clock: &mut f64) -> Result<Array2<f64>> {
        let round = self.workers.each(|task| self.shares[task].times(b))?;
        *clock += round.time();
        Ok(round.into_matrix().slice_move(s![..self.rows, ..]))
    }
}

/// Multiplies by A on one pool of servers, and by Aᵀ on another, until AᵀA hardly turns the vectors.
fn iterate(flags: &Flags, a: &Sparse, code: &str) -> Result<Run> {
    let pool = |number, a: &Sparse| {
        Stored::new(CodedWorkers::new(&flags.failing_workers(WORKERS, number)?.set("code", code)?)?, a)
    };
    let (mut there, mut back) = (pool(0, a)?, pool(1, &a.transposed())?);
    let mut vectors = orthonormal(common::normal(a.size[1], VECTORS, &mut common::rng(1)));
    let (mut time, mut run) = (0.0, Run { code: code.into(), gave_up: true, ..Run::default() });
    while run.gave_up && run.curve.len() < MOST_STEPS {
        let images = back.times(&there.times(&vectors, &mut time)?, &mut time)?;
        let squares = (&vectors * &images).sum_axis(Axis(0));
        let residual = norm(&(&images / &squares - &vectors));
        vectors = orthonormal(images);
        if !(squares[VECTORS - 1] > 1e-12 * squares[0] && residual.is_finite()) {
            return Err(format!("the data has fewer than {VECTORS} independent features; give more").into());
        }
        run.curve.push((time, residual));
        run.gave_up = residual > RESIDUAL;
    }
    Ok(Run { answer: vectors.into_iter().collect(), ..run })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dense(a: &Sparse) -> Array2<f64> {
        let mut dense = Array2::zeros(a.size);
        a.entries.iter().for_each(|&(place, value)| dense[place] = value);
        dense
    }

    #[test]
    fn every_code_finds_the_vectors_of_a_dense_solver_whoever_fails() {
        let a = Sparse::documents(4000, 300);
        let truth = common::eigen(&dense(&a).t().dot(&dense(&a))).1.slice_move(s![.., ..VECTORS]);
        let uncoded = iterate(&Flags::with_seed(0), &a, "uncoded").unwrap();
        let found = Array2::from_shape_vec((300, VECTORS), uncoded.answer.clone()).unwrap();
        assert!(norm(&(&truth * (&truth * &found).sum_axis(Axis(0)).signum() - found)) < 1e-8);
        for (seed, code) in (1..).zip(CODES) {
            let run = iterate(&Flags::with_seed(seed), &a, code).unwrap();
            assert!(run.distance(&uncoded) < 1e-8 && run.last().0 != uncoded.last().0, "{code}");
        }
    }

    #[test]
    fn every_set_of_stragglers_gives_the_dense_product() {
        let (a, b) = (Sparse::documents(37, 150), common::normal(150, VECTORS, &mut common::rng(1)));
        // Workers with a code on a graph take long to set up, so those get only some of the sets.
        let codes = [("mds:k=7", 1), ("ldpc:variable_degree=1,check_degree=5", 23), ("lt:k=4", 23), ("online:k=4", 23)];
        for (code, step) in codes {
            for late in (0..10).combinations(3).step_by(step) {
                let mut stored = Stored::new(common::with_stragglers(10, code, &late), &a).unwrap();
                assert!(norm(&(stored.times(&b, &mut 0.0).unwrap() - dense(&a).dot(&b))) < 1e-8, "{code}: {late:?}");
            }
        }
    }
}
