//! How tasks on one host slow one another, as more of them run at once.

use itertools::Itertools;
use statrs::statistics::Statistics;

use super::trial::{Round, Trial, works_of};
use crate::error::Result;
use crate::lab::workers::{Connection, Site};
use crate::model::Hosts;
use crate::numerics::round_to;

/// A task that uses a core for at least this share of its time is taken to use one throughout.
const BUSY: f64 = 0.8;
/// A slowdown counts if it is this many standard errors.
const SURE: f64 = 2.0;

/// Rounds of several widths. They take turns, so that a change in the machine's speed meets them all alike.
pub struct Contention {
    widths: Vec<usize>,
    /// Each has a round of every width.
    cycles: Vec<Vec<Round>>,
}

impl Contention {
    /// It tries 1, 2, 4, … tasks at once, as many as there are cores, and all the workers of a host.
    pub fn new(connection: &Connection) -> Self {
        let (most, cores) = (connection.site.workers_on_host.min(connection.living()).max(1), connection.site.cores);
        let doubling = std::iter::successors(Some(1), |width| Some(2 * width)).take_while(|&width| width < most);
        Self { widths: doubling.chain([cores.min(most), most]).sorted().dedup().collect(), cycles: Vec::new() }
    }

    /// Adds one round of each width, with the tasks of a `trial`.
    pub fn add_cycle(&mut self, connection: &mut Connection, trial: &mut Trial) -> Result<()> {
        // Each width comes after a rest as often as the others do.
        let count = self.widths.len();
        let mut cycle = vec![Vec::new(); count];
        for place in (0..count).map(|turn| (turn + self.cycles.len()) % count) {
            cycle[place] = trial.play(connection, self.widths[place])?;
        }
        self.cycles.push(cycle);
        Ok(())
    }

    /// The hosts of a `site`. If its tasks use a core for only a part of their time, that is as good as more cores.
    pub fn hosts(&self, site: &Site) -> Hosts {
        let alone = || self.cycles.iter().map(|cycle| cycle[0][0].computed);
        let time: f64 = alone().map(|it| it.length() - it.waited.unwrap_or(0.0)).sum();
        let share = alone().map(|it| it.on_core).sum::<Option<f64>>().map_or(1.0, |on_core| on_core / time);
        let cores = if share < BUSY { round_to(site.cores as f64 / share.max(1e-3), 3) } else { site.cores as f64 };
        let hosts = Hosts { has_master: site.has_master, ..Hosts::new(site.workers_on_host, cores) };

        let times =
            |place: usize| Vec::from_iter(self.cycles.iter().map(|cycle| works_of(&cycle[place], &hosts).mean()));
        let measured = (0..self.widths.len()).map(|place| (self.widths[place], slowdown(&times(0), &times(place))));
        Hosts { contention: Some(interpolated(measured).into()), ..hosts }
    }
}

/// The factor by which the times of tasks that run `together` exceed those `alone`, or 1 if that may be chance.
fn slowdown(alone: &[f64], together: &[f64]) -> f64 {
    let excess = Vec::from_iter(together.iter().zip(alone).map(|(together, alone)| together - alone));
    let is_sure = excess.iter().mean() > SURE * excess.iter().std_dev() / (excess.len() as f64).sqrt();
    if is_sure { (together.mean() / alone.mean()).min(1e3) } else { 1.0 }
}

/// A factor for every width from 1, given those at some widths. It never falls.
fn interpolated(measured: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
    let mut factors = vec![1.0];
    for (width, factor) in measured {
        let (known, last) = (factors.len(), factors[factors.len() - 1]);
        let step = (factor - last).max(0.0) / (width - known) as f64;
        factors.extend((1..=width - known).map(|more| round_to(last + step * more as f64, 4)));
    }
    factors
}

#[test]
fn only_a_sure_slowdown_counts_and_it_is_spread_over_the_widths_between() {
    assert_eq!(slowdown(&[1.0, 2.0, 3.0], &[1.6, 2.4, 3.5]), 1.25);
    assert_eq!(slowdown(&[1.0, 2.0, 3.0], &[3.5, 1.6, 2.4]), 1.0);
    let measured = [(1, 1.0), (2, 1.1), (4, 1.5), (6, 1.0)];
    assert_eq!(interpolated(measured.into_iter()), [1.0, 1.1, 1.3, 1.5, 1.5, 1.5]);
}
