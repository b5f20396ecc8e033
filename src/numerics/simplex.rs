//! Nelder and Mead's search for a maximum. It needs no derivatives, which a likelihood with a bound does not have.

use super::sort::sort_by;

#[derive(Clone)]
struct Vertex {
    at: Vec<f64>,
    height: f64,
}

/// How a search begins and ends.
#[derive(Debug, Clone, Copy)]
pub struct Effort {
    /// The length of the first step along each axis.
    pub step: f64,
    /// The search ends once the heights of all vertices are this close.
    pub tolerance: f64,
    /// It also ends after this many moves for each dimension.
    pub moves: usize,
}

/// The highest point that is found from the origin, with its height. `height` must never be NaN.
pub fn maximize(dimensions: usize, effort: Effort, height: &dyn Fn(&[f64]) -> f64) -> (Vec<f64>, f64) {
    let vertex = |at: Vec<f64>| Vertex { height: height(&at), at };
    let along = |axis| (0..dimensions).map(|index| if index == axis { effort.step } else { 0.0 }).collect();
    // The last axis does not exist, which leaves the origin.
    let mut simplex: Vec<Vertex> = (0..=dimensions).rev().map(|axis| vertex(along(axis))).collect();
    let highest_first = |a: &Vertex, b: &Vertex| b.height.total_cmp(&a.height);

    for _ in 0..effort.moves * dimensions {
        sort_by(&mut simplex, highest_first);
        let (best, worst) = (simplex[0].clone(), simplex[dimensions].clone());
        if best.height - worst.height <= effort.tolerance || best.height == f64::NEG_INFINITY {
            break;
        }
        let mean = |axis: usize| simplex[..dimensions].iter().map(|it| it.at[axis]).sum::<f64>() / dimensions as f64;
        let centroid: Vec<f64> = (0..dimensions).map(mean).collect();
        let toward_worst = |share| vertex(between(&centroid, &worst.at, share));

        let reflected = toward_worst(-1.0);
        if reflected.height > best.height {
            let expanded = toward_worst(-2.0);
            simplex[dimensions] = if expanded.height > reflected.height { expanded } else { reflected };
        } else if reflected.height > simplex[dimensions - 1].height {
            simplex[dimensions] = reflected;
        } else {
            let contracted = toward_worst(if reflected.height > worst.height { -0.5 } else { 0.5 });
            if contracted.height > worst.height.max(reflected.height) {
                simplex[dimensions] = contracted;
            } else {
                simplex[1..].iter_mut().for_each(|other| *other = vertex(between(&best.at, &other.at, 0.5)));
            }
        }
    }
    sort_by(&mut simplex, highest_first);
    let Vertex { at, height } = simplex.swap_remove(0);
    (at, height)
}

/// The point that lies this `share` of the way from one point to another.
fn between(from: &[f64], to: &[f64], share: f64) -> Vec<f64> {
    from.iter().zip(to).map(|(from, to)| from + share * (to - from)).collect()
}

#[test]
fn the_top_of_a_curved_ridge_is_found() {
    // Rosenbrock's function has its extreme at (1, 1).
    let height = |at: &[f64]| -(1.0 - at[0]).powi(2) - 100.0 * (at[1] - at[0] * at[0]).powi(2);
    let (top, _) = maximize(2, Effort { step: 0.1, tolerance: 1e-14, moves: 200 }, &height);
    assert!(top.iter().all(|x| (x - 1.0).abs() < 1e-6), "{top:?}");
}
