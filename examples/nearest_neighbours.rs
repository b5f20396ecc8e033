//! Nearest neighbours by MRPT: random projection trees vote for candidates, whose dot products come from MatDot.
//!
//! `cargo run --release --example nearest_neighbours -- [DATA.csv]`

mod common;

use anstream::println;
use common::{Data, Flags, Result, Run};
use kofn::{Code, Completion, Weights};
use ndarray::{Array1, Array2, ArrayView1, Axis};
use rand::RngExt;

const WORKERS: usize = 16;
const NEIGHBOURS: usize = 5;
const MOST_QUERIES: usize = 1000;
const TREES: usize = 32;
const DEPTH: usize = 4;
/// The votes that make a candidate. At 0 the search is exhaustive.
const VOTES: [usize; 7] = [12, 9, 7, 5, 3, 1, 0];

fn main() -> std::process::ExitCode {
    common::main(|flags, mut data| {
        data.test.truncate(MOST_QUERIES);
        let runs = compare(flags, &data)?;
        let plot = common::report("Five nearest neighbours, on 16 workers", "recall", &runs);
        println!("\nThe times are for a query, in an exhaustive search. With fewer candidates:\n");
        println!("votes  recall  time of each code");
        for (place, votes) in VOTES.iter().enumerate() {
            let times: String = runs.iter().map(|run| format!("{:>8.4}", run.curve[place].0)).collect();
            println!("{votes:>5}{:>8.3}{times}", runs[2].curve[place].1);
        }
        println!(
            "\nThe nearest has the right label for {} of {} queries.",
            right(&runs[2], &data),
            data.test.labels.len()
        );
        flags.save(plot.log(true, false), "")
    })
}

/// Splits its points at the median of a sparse random projection, the same one throughout a level.
struct Tree {
    directions: Array2<f64>,
    /// Node i has the children 2i and 2i + 1, and the root is 1.
    medians: Vec<f64>,
    leaves: Vec<Vec<usize>>,
}

impl Tree {
    fn grow(points: &Array2<f64>, rng: &mut common::Rng) -> Self {
        let density = (points.nrows() as f64).sqrt().recip();
        let directions =
            common::normal(DEPTH, points.nrows(), rng).mapv(|x| if rng.random_bool(density) { x } else { 0.0 });
        let (mut medians, mut leaves) = (vec![0.0], vec![Vec::from_iter(0..points.ncols())]);
        for along in directions.dot(points).rows() {
            for mut cell in std::mem::take(&mut leaves) {
                cell.sort_by(|&a, &b| along[a].total_cmp(&along[b]));
                let upper = cell.split_off(cell.len() / 2);
                medians.push(along[upper[0]]);
                leaves.extend([cell, upper]);
            }
        }
        Self { directions, medians, leaves }
    }

    fn leaf(&self, query: ArrayView1<'_, f64>) -> &[usize] {
        let node = self.directions.dot(&query).fold(1, |node, &x| 2 * node + usize::from(x >= self.medians[node]));
        &self.leaves[node - self.leaves.len()]
    }
}

/// No code: each task takes one of the `pieces` of the features, so that all share every candidate's work.
#[derive(Debug)]
struct Features {
    pieces: usize,
}

impl Code for Features {
    fn tasks(&self) -> usize {
        WORKERS
    }

    fn grid(&self) -> [usize; 3] {
        [1, self.pieces, 1]
    }

    fn completion(&self) -> Completion {
        let pieces = self.pieces;
        Completion::any(WORKERS)
            .or_when(move |done| (0..pieces).all(|i| done.iter().skip(i).step_by(pieces).any(|&it| it)))
    }

    fn weights(&self, task: usize) -> Weights {
        Weights::new().a(0, task % self.pieces, 1.0).b(task % self.pieces, 0, 1.0)
    }
}

/// The nearest of the `points`, by their distances from the test sample `query`. Of equals, the first.
fn nearest(points: impl Iterator<Item = usize>, data: &Data, query: usize) -> Vec<usize> {
    let distance = |i| data.train.x.column(i).iter().zip(data.test.x.column(query)).map(|(a, b)| (a - b).powi(2)).sum();
    let mut ranked: Vec<(f64, usize)> = points.map(|i| (distance(i), i)).collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    ranked.iter().take(NEIGHBOURS).map(|it| it.1).collect()
}

/// The nearest of the `candidates` by their dot products with a query, and any others that come within `tie` of those.
///
/// Rounding depends on who answered, and must not decide between them.
fn shortlist(candidates: &[usize], dots: ArrayView1<'_, f64>, squares: &Array1<f64>, tie: f64) -> Vec<usize> {
    let scores: Vec<f64> = candidates.iter().zip(dots).map(|(&i, dot)| squares[i] - 2.0 * dot).collect();
    let mut sorted = scores.clone();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.get(NEIGHBOURS - 1).unwrap_or(&f64::INFINITY);
    candidates.iter().zip(scores).filter(|(_, score)| *score <= last + tie).map(|(&i, _)| i).collect()
}

fn compare(flags: &Flags, data: &Data) -> Result<Vec<Run>> {
    // Distances stay the same, and lose no digits to a large offset.
    let centre = data.train.x.mean_axis(Axis(1)).ok_or("no points")?.insert_axis(Axis(1));
    let (points, queries) = (&data.train.x - &centre, &data.test.x - &centre);
    let (rng, all, squares) = (&mut common::rng(1), Vec::from_iter(0..points.ncols()), points.pow2().sum_axis(Axis(0)));
    let trees: Vec<Tree> = (0..TREES).map(|_| Tree::grow(&points, rng)).collect();
    let longest = squares.fold(0.0, |most, &square| square.max(most));

    let workers = flags.workers(WORKERS, 0)?;
    let mut searches = Vec::new();
    for (code, scenario) in [
        ("uncoded", workers.clone().code(|r| Features { pieces: r })),
        ("replicated", workers.clone().code(|r| Features { pieces: r / 2 })),
        ("matdot:p=4", workers.set("code", "matdot:p=4")?),
    ] {
        let run = Run { code: code.into(), curve: vec![(0.0, 0.0); VOTES.len()], ..Run::default() };
        searches.push((common::encode(&scenario, points.t())?, run));
    }

    for (number, query) in queries.columns().into_iter().enumerate() {
        let (exact, tie) = (nearest(0..all.len(), data, number), 1e-9 * (longest + query.dot(&query)));
        let mut votes = vec![0; all.len()];
        trees.iter().flat_map(|tree| tree.leaf(query)).for_each(|&point| votes[point] += 1);
        for (place, least) in VOTES.into_iter().enumerate() {
            let candidates: Vec<usize> = all.iter().copied().filter(|&point| votes[point] >= least).collect();
            for (coded, run) in &mut searches {
                let dots = coded.multiply_rows(&candidates, query.insert_axis(Axis(1)))?;
                let found =
                    nearest(shortlist(&candidates, dots.matrix().column(0), &squares, tie).into_iter(), data, number);
                let recall = found.iter().filter(|point| exact.contains(point)).count() as f64 / NEIGHBOURS as f64;
                run.curve[place].0 += dots.time() / queries.ncols() as f64;
                run.curve[place].1 += recall / queries.ncols() as f64;
                run.answer.extend((0..NEIGHBOURS).map(|rank| found.get(rank).map_or(-1.0, |&point| point as f64)));
            }
        }
    }
    Ok(searches.into_iter().map(|(_, run)| run).collect())
}

/// The queries whose nearest neighbour, by exhaustive search, has their label.
fn right(run: &Run, data: &Data) -> usize {
    let nearest = run.answer.chunks(VOTES.len() * NEIGHBOURS).map(|found| found[found.len() - NEIGHBOURS] as usize);
    nearest.zip(&data.test.labels).filter(|&(point, &label)| data.train.labels[point] == label).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_finds_the_uncoded_neighbours_whoever_straggles() {
        let mut data = Data::made_up(150, 9, 3);
        // Whole numbers make ties.
        [&mut data.train.x, &mut data.test.x].into_iter().for_each(|x| x.mapv_inplace(f64::round));
        let uncoded = compare(&Flags::with_seed(0), &data).unwrap().swap_remove(0);
        for run in (1..=4).flat_map(|seed| compare(&Flags::with_seed(seed), &data).unwrap()) {
            assert_eq!(run.answer, uncoded.answer, "{}", run.code);
            assert!(run.curve.is_sorted_by(|a, b| a.1 <= b.1) && run.curve[0].1 > 0.0 && run.last().1 > 1.0 - 1e-9);
        }
    }

    #[test]
    fn a_huge_value_hides_no_neighbour() {
        let mut data = Data::made_up(150, 9, 3);
        data.train.x[[0, 0]] = 99_999_999.0;
        assert!(compare(&Flags::with_seed(1), &data).unwrap().iter().all(|run| run.last().1 > 1.0 - 1e-9));
    }

    #[test]
    #[ignore = "needs KOFN_DATA"]
    fn an_exhaustive_search_reads_576_of_597_digits() {
        let data = Data::digits();
        assert_eq!(
            (right(&compare(&Flags::with_seed(1), &data).unwrap()[2], &data), data.test.labels.len()),
            (576, 597)
        );
    }
}
