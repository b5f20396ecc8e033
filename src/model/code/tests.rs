//! One conformance test for all the built-ins, and the accuracy of large codes.

use ndarray::Array2;

use super::*;
use crate::error::{ErrorKind, Result};
use crate::numerics::Shape;
use crate::numerics::linalg::{norm, random};

/// Two factors, and their product by the definition.
struct Factors {
    a: Array2<f64>,
    b: Array2<f64>,
    c: Array2<f64>,
}

impl Factors {
    fn new([rows, inner, cols]: [usize; 3]) -> Self {
        Self::of(random((rows, inner), 7), random((inner, cols), 8))
    }

    fn of(a: Array2<f64>, b: Array2<f64>) -> Self {
        let entry = |(i, l)| (0..a.ncols()).map(|j| a[[i, j]] * b[[j, l]]).sum();
        Self { c: Array2::from_shape_fn((a.nrows(), b.ncols()), entry), a, b }
    }

    fn coder(&self, code: &str, r: usize) -> Coder {
        Coder::new(code, r, [self.a.nrows(), self.a.ncols(), self.b.ncols()]).unwrap()
    }

    fn relative_error(&self, coder: &Coder, lost: &[usize]) -> Result<f64> {
        let product = coder.multiply(self.a.view(), self.b.view(), lost)?;
        Ok(norm((product.matrix() - &self.c).view()) / norm(self.c.view()))
    }
}

/// The tasks below `r` whose bits are set.
fn members(bits: u32, r: usize) -> Vec<usize> {
    (0..r).filter(|task| bits >> task & 1 == 1).collect()
}

/// Whether the tasks suffice, by the definition of each code.
type Suffices = fn(&[usize]) -> bool;

const SMALL: [(&str, usize, Suffices); 29] = [
    ("layered:thresholds=[4,3,1]", 5, |kept| kept.len() >= 4),
    ("layered:thresholds=[2,3]", 3, |kept| kept.len() == 3),
    ("uncoded", 1, |kept| kept.len() == 1),
    ("uncoded", 6, |kept| kept.len() == 6),
    ("replication:pieces=1", 3, |kept| !kept.is_empty()),
    ("replication:pieces=3", 8, |kept| (0..3).all(|piece| kept.iter().any(|task| task % 3 == piece))),
    ("replication:pieces=4", 8, |kept| (0..4).all(|piece| kept.iter().any(|task| task % 4 == piece))),
    ("mds:k=3", 4, |kept| kept.len() >= 3),
    ("mds:k=5", 10, |kept| kept.len() >= 5),
    ("mds:k=4,points=unit-circle", 7, |kept| kept.len() >= 4),
    ("mds:k=7,parts=3", 6, |kept| 3 * kept.len() >= 7),
    ("polynomial:m=3,d=2", 9, |kept| kept.len() >= 6),
    ("matdot:p=1", 2, |kept| !kept.is_empty()),
    ("matdot:p=2,points=equispaced", 5, |kept| kept.len() >= 3),
    ("matdot:p=4", 10, |kept| kept.len() >= 7),
    ("matdot:p=3,systematic=true", 8, |kept| kept.len() >= 5 || kept.starts_with(&[0, 1, 2])),
    ("matdot:p=3,systematic=true,points=unit-circle", 7, |kept| kept.len() >= 5 || kept.starts_with(&[0, 1, 2])),
    ("matdot:p=4,systematic=true,points=antipodal", 9, |kept| kept.len() >= 7 || kept.starts_with(&[0, 1, 2, 3])),
    ("matdot:p=2,systematic=true,points=chebyshev", 5, |kept| kept.len() >= 3 || kept.starts_with(&[0, 1])),
    ("matdot:p=1,systematic=true,points=antipodal", 2, |kept| !kept.is_empty()),
    ("matdot:p=3,points=antipodal", 7, |kept| kept.len() >= 5),
    ("mds:k=4,points=antipodal", 6, |kept| kept.len() >= 4),
    ("polydot:m=1,p=2,d=3,points=antipodal", 8, |kept| kept.len() >= 7),
    ("polydot:m=2,p=2,d=1,points=chebyshev", 7, |kept| kept.len() >= 5),
    ("khatri-rao:m=3,d=2", 9, |kept| kept.len() >= 6),
    ("khatri-rao:m=1,d=3", 5, |kept| kept.len() >= 3),
    ("khatri-rao:m=1,d=1", 2, |kept| !kept.is_empty()),
    ("polydot:m=2,p=2,d=2", 12, |kept| kept.len() >= 9),
    ("polydot:m=2,p=3,d=1,points=unit-circle", 10, |kept| kept.len() >= 8),
];

#[test]
fn every_sufficient_set_decodes_and_every_other_is_refused() {
    // Sizes that divide, sizes that need padding, a vector on either side, and fewer rows than blocks.
    for factors in [[12, 12, 12], [11, 7, 5], [9, 13, 1], [1, 5, 4], [2, 1, 2]].map(Factors::new) {
        for (code, r, suffices) in SMALL {
            let coder = factors.coder(code, r);
            for lost in 0..1 << r {
                let found = factors.relative_error(&coder, &members(lost, r));
                let is_right = match suffices(&members(!lost, r)) {
                    true => found.as_ref().is_ok_and(|&error| error < 1e-10),
                    false => found.as_ref().is_err_and(|error| error.kind() == ErrorKind::Undecodable),
                };
                assert!(is_right, "{code} on {} without {:?}: {found:?}", coder.shape, members(lost, r));
            }
        }
    }
}

#[test]
fn peeling_decodes_the_sets_that_complete_a_simulated_job() {
    let factors = Factors::new([11, 7, 5]);
    let decodable = |code: &str, r: usize| {
        let coder = factors.coder(code, r);
        let decodes = |&lost: &u32| {
            let found = factors.relative_error(&coder, &members(lost, r)).inspect(|&error| assert!(error < 1e-12));
            assert_eq!(found.is_ok(), coder.scheme.completion.is_met_by(&members(!lost, r), r), "{code}: {lost:b}");
            assert!(found.is_ok() || r - (lost.count_ones() as usize) < coder.threshold(), "{code}: {lost:b}");
            found.is_ok()
        };
        (0..1 << r).filter(decodes).count()
    };
    // Two separate checks of four, each of which can lose one task or none.
    assert_eq!(decodable("ldpc:variable_degree=1,check_degree=4", 8), 5 * 5);
    // Of the sets of 12 tasks, 2,510 have six or more, and 3,797 four or more.
    assert!((13..2510).contains(&decodable("ldpc:variable_degree=3,check_degree=6", 12)));
    assert!((13..3797).contains(&decodable("lt:k=4", 12)));
    assert!((13..3797).contains(&decodable("online:k=4", 12)));
}

#[test]
fn long_peeling_codes_are_accurate() {
    let factors = Factors::new([300, 5, 3]);
    for code in ["ldpc:variable_degree=3,check_degree=6", "lt:k=100", "online:k=100"] {
        let error = factors.relative_error(&factors.coder(code, 200), &Vec::from_iter((0..200).step_by(5)));
        assert!(error.as_ref().is_ok_and(|&error| error < 1e-10), "{code}: {error:?}");
    }
}

#[test]
fn large_codes_are_accurate_with_any_three_tasks_lost() {
    let factors = Factors::new([14, 100, 14]);
    for code in ["matdot:p=50", "polydot:m=7,p=2,d=7", "matdot:p=50,systematic=true", "mds:k=99"] {
        let coder = factors.coder(code, 102);
        let adjacent = (0..102).step_by(3).map(|first| [first, (first + 1) % 102, (first + 2) % 102]);
        for lost in adjacent.chain([[0, 34, 68], [0, 50, 101], [5, 7, 60], [0, 50, 51], [49, 100, 101]]) {
            let error = factors.relative_error(&coder, &lost).unwrap();
            assert!(error < 1e-9, "{code} without {lost:?}: {error}");
        }
    }
}

#[test]
fn nine_of_twenty_are_accurate() {
    let factors = Factors::new([8, 8, 8]);
    let coder = factors.coder("polydot:m=2,p=2,d=2", 20);
    let adjacent = (0..20).map(|first| (first..first + 11).map(|task| task % 20).collect());
    let others = (0..1 << 20).filter(|bits: &u32| bits.count_ones() == 11).step_by(41).map(|bits| members(bits, 20));
    for lost in adjacent.chain(others) {
        let error = factors.relative_error(&coder, &lost).unwrap();
        assert!(error < 1e-9, "without {lost:?}: {error}");
    }
}

#[test]
fn a_threshold_of_a_hundred_is_accurate_in_real_arithmetic_with_any_run_of_neighbours_lost() {
    let factors = Factors::new([10, 50, 10]);
    for code in ["khatri-rao:m=10,d=10", "matdot:p=50,points=trigonometric"] {
        let coder = factors.coder(code, 111);
        assert_eq!(coder.scheme.work(coder.shape).product.flops * coder.scheme.pieces, coder.shape.flops());
        for first in 0..111 {
            let error = factors.relative_error(&coder, &Vec::from_iter((first..first + 11).map(|task| task % 111)));
            assert!(error.as_ref().is_ok_and(|&error| error < 1e-8), "{code} from {first}: {error:?}");
        }
    }
}

/// How many of this `count` of random sets that just suffice are expected to lose more than nine digits.
fn inaccurate_among(scheme: &Scheme, count: usize) -> usize {
    let conditioning = conditioning::Conditioning::of(scheme).unwrap();
    let is_inaccurate = |order: Vec<usize>| conditioning.error(order.into_iter().take(scheme.completion.k)) > 1e-9;
    let found = crate::numerics::threads::map(scheme.random_orders().take(count), is_inaccurate);
    found.into_iter().filter(|&it| it).count()
}

#[test]
#[ignore = "it is slow, so CI runs it"]
fn auto_keeps_nine_digits_in_all_but_one_random_set_of_a_thousand() {
    for (k, spare) in points::MOST_SPARE.into_iter().filter(|&(k, _)| k <= 128) {
        // The last r with one point for each task, and one that stands for any r with two.
        for (r, count) in [(k + spare.min(2000), 10_000), (30 * k, 1000)] {
            let of_grid = |grid| Scheme::polydot(grid, r, None);
            for scheme in [of_grid([k / 2, 1, 2]), of_grid([1, k / 2, 1]), Scheme::systematic_matdot(k / 2, r, None)] {
                // The count is Poisson's, and is allowed three of its standard deviations.
                let (found, mean) = (inaccurate_among(&scheme, count) as f64, count as f64 / 1000.0);
                assert!(found <= mean + 3.0 * mean.sqrt(), "{found} of {count} for {scheme:?}");
            }
        }
    }
    assert!(inaccurate_among(&Scheme::khatri_rao(10, 10, 111), 10_000) <= 10);
}

#[test]
fn auto_takes_two_points_only_where_one_loses_digits() {
    // By numpy, one point loses nine digits in 0%, 0.03%, 2% and 13% of the random sets of these.
    let points = |p, r| Scheme::polydot([1, p, 1], r, None).points.unwrap();
    assert_eq!([points(8, 30), points(20, 49)], [Points::Trigonometric; 2]);
    assert_eq!([points(8, 200), points(20, 100)], [Points::Antipodal; 2]);
    let found = inaccurate_among(&Scheme::polydot([1, 20, 1], 100, Some(Points::Trigonometric)), 500) as f64;
    assert!((found - 65.0).abs() < 4.0 * 8.0, "{found}");
}

#[test]
fn the_quick_error_of_a_set_is_that_of_its_decoding() {
    let at = |points| [Scheme::polydot([1, 8, 1], 40, Some(points)), Scheme::polydot([2, 2, 2], 60, Some(points))];
    let systematic = Points::ALL.map(|points| Scheme::systematic_matdot(8, 60, Some(points)));
    let others = [Scheme::khatri_rao(3, 4, 20), Scheme::mds(9, 6, 2, None), Scheme::replication(4, 8, None)];
    for scheme in Points::ALL.into_iter().flat_map(at).chain(systematic).chain(others) {
        let conditioning = conditioning::Conditioning::of(&scheme).unwrap();
        for (order, more) in scheme.random_orders().take(30).zip((0..3).cycle()) {
            let set = &order[..scheme.results.min(scheme.completion.k + more)];
            let (quick, full) = (conditioning.error(set.iter().copied()), scheme.decoding(set).error);
            // The errors of a good set and of a hopeless one are themselves of the size of rounding.
            let is_far = quick.max(full) < 1e-12 || quick.min(full) > 1e-4;
            // The full one also counts the rounding of its own residual, which is a fraction of the rest.
            assert!(is_far || (0.95..1.5).contains(&(full / quick)), "{scheme:?} {set:?}: {quick:e}, {full:e}");
        }
    }
}

#[test]
fn an_online_code_needs_fewer_strips_in_a_task_than_lt_and_about_as_many_tasks() {
    let [lt, online] = [Scheme::lt(1000, 1600, 0.03, 0.5), Scheme::online(1000, 1600, 0.025)].map(Option::unwrap);
    // An independent simulation of the two ensembles gave 1,120 tasks for each, with a spread of 40 between graphs.
    assert!([&lt, &online].iter().all(|it| (1000.0..1240.0).contains(&it.mean_needed())));
    assert!(online.graph().unwrap().edges() < lt.graph().unwrap().edges());
}

/// The tasks whose points have these `places`.
fn tasks_at(coder: &Coder, places: std::ops::Range<usize>) -> Vec<usize> {
    places.map(|place| coder.scheme.evaluation.as_ref().unwrap().task_at(place)).collect()
}

#[test]
fn a_product_is_right_or_refused_however_ill_conditioned_the_set() {
    let factors = Factors::new([6, 60, 6]);
    let (mut refused, mut returned) = (0, 0);
    for points in Points::ALL.map(Points::name) {
        for (p, r) in [(3, 8), (5, 20), (8, 18), (16, 34), (20, 80), (50, 110), (50, 130)] {
            let coder = factors.coder(&format!("matdot:p={p},points={points}"), r);
            let spare = r - coder.threshold();
            for first in [0, 1, r / 2 - spare / 2, r - spare] {
                match factors.relative_error(&coder, &tasks_at(&coder, first..first + spare)) {
                    Ok(error) if error <= MAX_DECODE_ERROR => returned += 1,
                    Err(error) if error.kind() == ErrorKind::Undecodable => refused += 1,
                    wrong => panic!("p = {p}, r = {r}, {points}, from {first}: {wrong:?}"),
                }
            }
        }
    }
    assert!(refused >= 20 && returned >= 20, "{refused} and {returned}");
}

#[test]
fn spare_results_mend_an_ill_conditioned_set() {
    let factors = Factors::new([4, 100, 4]);
    let coder = factors.coder("matdot:p=50,points=trigonometric", 130);
    assert!(factors.relative_error(&coder, &tasks_at(&coder, 50..81)).is_err());
    assert!(factors.relative_error(&coder, &tasks_at(&coder, 63..67)).unwrap() < 1e-9);
}

#[test]
fn blocks_of_very_different_sizes_never_give_a_wrong_product() {
    // The code also multiplies the large half of A by the large half of B, which drowns the product.
    let Factors { mut a, mut b, .. } = Factors::new([4, 8, 4]);
    a.slice_mut(ndarray::s![.., ..4]).mapv_inplace(|x| x * 1e14);
    b.slice_mut(ndarray::s![..4, ..]).mapv_inplace(|x| x * 1e-14);
    let factors = Factors::of(a, b);
    let error = factors.relative_error(&factors.coder("matdot:p=2", 4), &[]).unwrap_err();
    assert!(error.kind() == ErrorKind::Undecodable && error.to_string().contains("different sizes"), "{error}");
    assert!(factors.relative_error(&factors.coder("polynomial:m=2,d=2", 5), &[0]).unwrap() < 1e-12);
}

#[test]
fn work_counts_padding_and_complex_arithmetic() {
    let shape = Shape::from([10, 7, 4]);
    let work = |points| Scheme::polydot([2, 2, 2], 9, Some(points)).work(shape);
    let (real, complex) = (work(Points::Chebyshev), work(Points::UnitCircle));
    // The blocks are 5 × 4 and 4 × 2.
    assert_eq!((real.product.flops, real.operands, real.result), (80.0, [160.0, 64.0], 80.0));
    assert_eq!((complex.product.flops, complex.operands, complex.result), (320.0, [320.0, 128.0], 160.0));
    let paired = work(Points::Antipodal);
    assert_eq!((paired.product.flops, paired.operands, paired.result), (160.0, [320.0, 128.0], 160.0));
    assert_eq!(Scheme::replication(4, 4, None).work(shape).encode, Effort::default());
}

#[test]
fn a_rateless_code_with_more_results_than_can_be_decoded_still_has_its_cost_of_encoding() {
    for scheme in [Scheme::lt(1000, 2000, 0.03, 0.5), Scheme::online(1000, 2000, 0.025)] {
        // A sum of two strips of 1 × 5 entries takes 20 flops.
        assert!(scheme.unwrap().work([1000, 5, 1].into()).encode.flops >= 20.0);
    }
}
