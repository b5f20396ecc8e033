//! What a live run has seen. Times are in seconds from its start.

#[derive(Debug, Default)]
pub struct Tally {
    /// Each job's arrival, and its latency once it has one.
    jobs: Vec<(f64, Option<f64>)>,
    pub(super) decoded: usize,
    pub max_error: f64,
    /// How often a job's results were too ill-conditioned, so that it waited for one more.
    pub refusals: u64,
    /// Each task that encoded and multiplied, and when. A cancelled task has no index.
    computed: Vec<(Option<usize>, f64, f64)>,
}

/// The most tasks whose times are kept. The first ones are enough to judge a run by.
const MOST_TASKS: usize = 1 << 20;

impl Tally {
    pub(super) fn arrived(&self) -> usize {
        self.jobs.len()
    }

    pub(super) fn arrive(&mut self, time: f64) {
        self.jobs.push((time, None));
    }

    pub(super) fn compute(&mut self, task: Option<usize>, from: f64, to: f64) {
        self.computed.extend((self.computed.len() < MOST_TASKS).then_some((task, from, to)));
    }

    pub(super) fn decode(&mut self, job: usize, time: f64, error: f64) {
        self.jobs[job].1 = Some(time - self.jobs[job].0);
        self.decoded += 1;
        self.max_error = self.max_error.max(error);
    }

    /// The latencies up to the first unfinished job. Jobs that overtook it are left out, as they are the quick ones.
    pub fn latencies(&self) -> Vec<f64> {
        self.jobs.iter().map_while(|&(_, latency)| latency).collect()
    }

    /// The mean time to encode and multiply, of the tasks from `first` on that finished.
    pub fn task_time(&self, first: usize) -> Option<f64> {
        let times: Vec<f64> =
            self.computed.iter().filter(|(task, ..)| *task >= Some(first)).map(|(_, from, to)| to - from).collect();
        (!times.is_empty()).then(|| times.iter().sum::<f64>() / times.len() as f64)
    }

    /// The mean time that a task spent waiting for a core, if the machine has this number of `cores`.
    pub fn crowding(&self, cores: usize) -> f64 {
        let mut changes: Vec<(f64, isize)> =
            self.computed.iter().flat_map(|&(_, from, to)| [(from, 1), (to, -1)]).collect();
        crate::numerics::sort_by(&mut changes, |a, b| a.0.total_cmp(&b.0));
        let (mut computing, mut lost) = (0, 0.0);
        for pair in changes.windows(2) {
            computing += pair[0].1;
            lost += (computing - cores as isize).max(0) as f64 * (pair[1].0 - pair[0].0);
        }
        lost / self.computed.len().max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crowding_is_the_time_without_a_core() {
        let computed = vec![(None, 0.0, 4.0), (None, 1.0, 3.0), (None, 2.0, 6.0), (None, 7.0, 8.0)];
        let tally = Tally { computed, ..Tally::default() };
        assert_eq!([1, 2, 3].map(|cores| tally.crowding(cores)), [1.0, 0.25, 0.0]);
    }

    #[test]
    fn jobs_that_passed_an_unfinished_one_are_left_out() {
        let mut tally = Tally::default();
        [0.0, 1.0, 2.0].into_iter().for_each(|time| tally.arrive(time));
        [(0, 5.0), (2, 3.0)].into_iter().for_each(|(job, time)| tally.decode(job, time, 0.0));
        assert_eq!(tally.latencies(), [5.0]);
    }
}
