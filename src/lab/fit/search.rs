//! Finds the most likely member of each family, and of each mixture of two.

use super::bounds::{self, Bounds, LEAST_IN_MODE};
use super::family::Family::{self, Exponential, Gamma, Lognormal, Pareto, Uniform, Weibull};
use super::law::{self, Law, Shifts};
use super::likelihood::Likelihood;
use super::observations::{Observations, Resolution};
use super::starts::Starts;
use crate::numerics::simplex::{self, Effort};
use crate::numerics::threads;

pub const SINGLES: [&[Family]; 6] = [&[Exponential], &[Uniform], &[Pareto], &[Weibull], &[Gamma], &[Lognormal]];
pub const MIXTURES: [&[Family]; 4] =
    [&[Exponential, Exponential], &[Exponential, Lognormal], &[Gamma, Gamma], &[Lognormal, Lognormal]];

/// Laws whose AICs differ by no more than this fit equally well.
pub const EQUALLY_GOOD: f64 = 6.0;
/// A second mode is free to sit on any chance cluster, for which AIC charges too little. This makes up for it.
const MIXTURE_PENALTY: f64 = 12.0;

/// The fineness of the pools for exploring, and for the final values.
const COARSE: f64 = 4.0;
const FINE: f64 = 50.0;

/// The most likely member of a family or of a mixture.
#[derive(Debug, Clone, Copy)]
pub struct Member {
    pub law: Law,
    pub log_likelihood: f64,
}

impl Member {
    pub fn aic(&self) -> f64 {
        2.0 * (self.law.parameters() as f64 - self.log_likelihood)
    }

    /// The AIC, with the penalty of a mixture. Less is better.
    pub fn score(&self) -> f64 {
        self.aic() + if self.law.is_mixture() { MIXTURE_PENALTY } else { 0.0 }
    }
}

pub struct Search<'a> {
    pub observations: &'a Observations,
    coarse: Likelihood,
    fine: Likelihood,
    bounds: Bounds,
}

impl<'a> Search<'a> {
    pub fn new(observations: &'a Observations) -> Self {
        let fine = Likelihood::new(observations, FINE);
        Self { observations, coarse: Likelihood::new(observations, COARSE), bounds: Bounds::new(&fine), fine }
    }

    /// A member of each family that can be fitted, and of each mixture that rivals them or whose name `is_wanted`.
    pub fn members(&self, is_wanted: impl Fn(&str) -> bool + Sync) -> Vec<Member> {
        let singles = threads::map(SINGLES, |families| self.polish(&self.explore(families)));
        let singles: Vec<Member> = singles.into_iter().flatten().collect();
        let least_aic = |members: &[Member]| members.iter().map(Member::aic).fold(f64::INFINITY, f64::min);
        let to_beat = least_aic(&singles);
        let coarsely = |member: &Member| Member { log_likelihood: self.coarse.of(&member.law), ..*member };
        let to_beat_coarsely = least_aic(&Vec::from_iter(singles.iter().map(coarsely)));

        let mixtures = threads::map(MIXTURES, |families| {
            let is_wanted = is_wanted(&law::name(families));
            let mut found = self.explore(families);
            found.retain(|member| is_wanted || member.aic() < to_beat_coarsely);
            self.polish(&found).filter(|member| is_wanted || member.score() <= to_beat + EQUALLY_GOOD)
        });
        singles.into_iter().chain(mixtures.into_iter().flatten()).collect()
    }

    /// For each choice of shifts, the best law that the coarse likelihood leads to from any start.
    fn explore(&self, families: &[Family]) -> Vec<Member> {
        let glance = Effort { step: 0.3, tolerance: 0.05, moves: 25 };
        let starts = Starts::new(&self.coarse, &self.bounds);
        let height = |law: &Law| self.coarse.of(law);
        let is_sound = |member: &Member| is_sound(member, &self.coarse);
        let best_with = |&shifts: &Shifts| {
            let laws = starts.laws(families, shifts).into_iter().filter(|law| self.can_fit(law));
            let glanced = laws.map(|law| self.ascend(law, glance, &height)).filter(is_sound);
            let best = glanced.min_by(|a, b| a.aic().total_cmp(&b.aic()))?;
            Some(self.climb(best.law, 1e-2, &height)).filter(is_sound)
        };
        [Shifts::None, Shifts::Shared, Shifts::Separate][..=families.len()].iter().filter_map(best_with).collect()
    }

    /// The best of the `explored` laws, by the fine likelihood. It has a shift only if that fits clearly better.
    fn polish(&self, explored: &[Member]) -> Option<Member> {
        /// The coarse likelihood does not misjudge a difference in AIC by this much.
        const HOPELESS: f64 = 20.0;
        // A shift that is there by chance moves the other parameters far. So it costs as in BIC, and never little.
        let cost = self.observations.count.ln().max(6.0);
        let charged = |member: &Member| cost * member.law.parameters() as f64 - 2.0 * member.log_likelihood;
        let least = explored.iter().map(charged).fold(f64::INFINITY, f64::min);
        let hopeful = explored.iter().filter(|member| charged(member) < least + HOPELESS);
        let polished = hopeful.map(|member| self.climb(member.law, 1e-8, &|law| self.fine.of(law)));
        polished.filter(|member| is_sound(member, &self.fine)).min_by(|a, b| charged(a).total_cmp(&charged(b)))
    }

    /// The member that `member` becomes when a spring pulls the logarithm of a `statistic` up by `distance`.
    ///
    /// The other parameters follow as best they can. Missing the distance by `slack` costs ½ in log-likelihood.
    pub fn pull(&self, member: &Member, statistic: fn(&Law) -> f64, distance: f64, slack: f64) -> Member {
        let target = statistic(&member.law).ln() + distance;
        let spring = |law: &Law| (((statistic(law).ln() - target) / slack).powi(2) / 2.0).min(f64::MAX);
        let law = self.climb(member.law, 1e-6, &|law| self.fine.of(law) - spring(law)).law;
        Member { law, log_likelihood: self.fine.of(&law) }
    }

    /// The law near `start` at which `height` is greatest, to within `tolerance`.
    fn climb(&self, start: Law, tolerance: f64, height: &dyn Fn(&Law) -> f64) -> Member {
        const MOST_ROUNDS: usize = 6;
        let mut best = Member { law: start, log_likelihood: height(&start) };
        let tolerance = tolerance + 1e-14 * self.observations.count;
        // A simplex can stall, most often against a bound. So it starts again in the opposite direction.
        let mut step = (3.0 / self.observations.count.sqrt()).min(0.2);
        for round in 0..MOST_ROUNDS {
            let next = self.ascend(best.law, Effort { step, tolerance, moves: 80 }, height);
            let gain = next.log_likelihood - best.log_likelihood;
            best = if gain > 0.0 { next } else { best };
            if round > 0 && gain < tolerance.sqrt() {
                break;
            }
            step = -step;
        }
        best
    }

    fn ascend(&self, start: Law, effort: Effort, height: &dyn Fn(&Law) -> f64) -> Member {
        let height_at =
            |offsets: &[f64]| self.bounds.moved(&start, offsets).map_or(f64::NEG_INFINITY, |it| height(&it));
        let (offsets, log_likelihood) = simplex::maximize(start.parameters(), effort, &height_at);
        Member { law: self.bounds.moved(&start, &offsets).unwrap_or(start), log_likelihood }
    }

    /// Whether the observations say enough to fix the parameters of `law`.
    fn can_fit(&self, law: &Law) -> bool {
        let Observations { finished, resolution, .. } = self.observations;
        let has_spread = law.modes().any(|(_, mode)| mode.family.has_spread());
        // The counts of some bins fix one number fewer than there are bins.
        let known = match resolution {
            Resolution::Exact => finished.len(),
            _ => finished.len() + usize::from(self.observations.open_end().is_some()) - 1,
        };
        // If only the exponential could be fitted, it would win for lack of rivals.
        let needed = (law.parameters() + usize::from(law.is_mixture())).max(2);
        needed <= known && !(has_spread && finished[0].high == 0.0)
    }

    /// The number of tasks in the sparse mode of `law`, if it has one.
    pub fn sparse_mode(&self, law: &Law) -> Option<f64> {
        sparse_mode(law, &self.fine)
    }
}

fn sparse_mode(law: &Law, likelihood: &Likelihood) -> Option<f64> {
    law.second.map(|_| likelihood.lesser_mode_count(law).round()).filter(|&count| count < LEAST_IN_MODE)
}

/// Whether `member` gives every time a chance, and has no mode that has collapsed onto a few of them or run away.
fn is_sound(member: &Member, likelihood: &Likelihood) -> bool {
    let law = &member.law;
    let has_collapsed = || !bounds::is_broad(law) && sparse_mode(law, likelihood).is_some();
    member.log_likelihood.is_finite() && !(law.is_mixture() && (bounds::is_held_back(law) || has_collapsed()))
}
