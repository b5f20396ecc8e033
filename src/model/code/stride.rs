//! An order of points in which neighbouring tasks are far apart.
//!
//! Neighbours are often lost or late together, as they share a rack or wait for one hedge. A run of missing points is
//! the hardest gap to interpolate across.

use num_integer::Integer;

/// The shorter part of the golden section. Steps of this share of a circle fill it the most evenly.
const GOLDEN: f64 = 0.381_966_011_250_105;
/// The step is sought this far on either side of that share.
const SEARCH: usize = 16;

/// Task i has the point at place i × `step`, modulo `count`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stride {
    count: usize,
    step: usize,
    inverse: usize,
}

impl Stride {
    pub fn new(count: usize) -> Self {
        let golden = (GOLDEN * count as f64).round() as usize;
        let steps = (golden.saturating_sub(SEARCH)..=count.min(golden + SEARCH)).filter(|step| step.gcd(&count) == 1);
        let step = steps.min_by_key(|&step| (unevenness(count, step), step.abs_diff(golden))).unwrap_or(1);
        let inverse = (step as i64).extended_gcd(&(count as i64)).x.rem_euclid(count.max(1) as i64) as usize;
        Self { count, step, inverse }
    }

    pub fn place(self, task: usize) -> usize {
        task * self.step % self.count
    }

    pub fn task(self, place: usize) -> usize {
        place * self.inverse % self.count
    }
}

/// The sum of the continued fraction of `count` / `step`. A large term means that some run of tasks falls in a clump.
fn unevenness(count: usize, step: usize) -> usize {
    count.checked_div(step).map_or(0, |term| term + unevenness(step, count % step))
}

#[test]
fn every_task_has_a_place_of_its_own_and_any_run_of_tasks_is_spread() {
    for count in 1..=400 {
        let stride = Stride::new(count);
        assert!((0..count).all(|task| stride.task(stride.place(task)) == task));
        for run in 1..=count {
            let mut places = Vec::from_iter((0..run).map(|task| stride.place(task)).chain([count]));
            places.sort_unstable();
            let widest = places.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
            assert!(widest * run <= 3 * count, "{run} of {count} leave a gap of {widest}");
        }
    }
}
