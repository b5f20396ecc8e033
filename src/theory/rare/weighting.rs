//! Which events are too rare for a run to meet, and are better simulated apart and weighted by their rate.

use super::Allowances;
use super::hazard::{Hazard, Incident};
use crate::distribution::Law;
use crate::metric::Metric;
use crate::system::{Outages, System};
use crate::theory::OrderStatistic;

/// Events count as rare from one in this many jobs on.
const RARE: f64 = 1e5;
/// Quantiles are not weighted, so the events may delay no greater a share of the jobs than this.
const MOST_DELAYED: f64 = 1e-4;
/// That does not hold if the longest run would meet no more of them than this.
const FEW_MET: f64 = 100.0;
/// The longest backlog that one of them may leave, in jobs.
const MOST_BACKLOG: f64 = 1e6;
/// A budget must pay for this many of the longest.
const FEWEST: f64 = 16.0;

/// A random input of which one draw can be chosen at will.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Service,
    Cancel,
    Decode,
    /// The time for which a server is down.
    Outage,
}

impl Input {
    const ALL: [Self; 4] = [Self::Outage, Self::Service, Self::Cancel, Self::Decode];

    /// Its law, unless the `system` has none, or draws from it in ways that an episode cannot follow.
    fn law(self, system: &System) -> Option<&Law> {
        let (conditions, task) = (&system.conditions, &system.task);
        match self {
            _ if !system.is_uniform() || conditions.serving.is_some() => None,
            Self::Outage => match conditions.failures.as_deref().filter(|it| !it.is_from_start).map(|it| &it.source) {
                Some(Outages::Drawn(spells)) => Some(&spells[1].law),
                _ => None,
            },
            Self::Service => Some(&task.work).filter(|_| system.runs_by_the_book() && task.delay.is_none()),
            Self::Cancel => system.stopping.as_ref().map(|it| &it.time).filter(|_| conditions.failures.is_none()),
            Self::Decode => system.decode.as_ref(),
        }
    }
}

/// The draws of an input that exceed a `floor`.
#[derive(Debug, Clone)]
pub struct RareEvent {
    pub input: Input,
    pub floor: f64,
    /// The jobs that it takes to simulate a typical one.
    pub jobs: f64,
    pub arrival_rate: f64,
    law: OrderStatistic,
    /// Of the input, for each job.
    draws: f64,
    strata: Vec<Stratum>,
}

/// A band of lengths, as episodes draw from it.
#[derive(Debug, Clone, Copy)]
struct Stratum {
    edges: (f64, f64),
    /// The shares of the input's draws that exceed its upper edge and its lower one.
    shares: (f64, f64),
    /// The chance that an episode picks it.
    chance: f64,
}

impl RareEvent {
    /// A length, and the number of events for each job that it stands for. Those that do more harm come more often.
    pub fn draw(&self, [mut which, within]: [f64; 2]) -> (f64, f64) {
        let is_picked = |it: &&Stratum| {
            which -= it.chance;
            which < 0.0
        };
        let &Stratum { shares: (low, high), chance, .. } =
            self.strata.iter().find(is_picked).unwrap_or(&self.strata[0]);
        (self.law.exceeded_by(low + within * (high - low)), self.draws * (high - low) / chance)
    }

    /// The share of the harm that should come of events far shorter or longer than any of these `lengths`.
    pub fn unseen(&self, lengths: impl Iterator<Item = f64> + Clone) -> f64 {
        let (least, most) = (lengths.clone().fold(f64::INFINITY, f64::min), lengths.fold(0.0, f64::max));
        let is_unseen = |it: &&Stratum| 2.0 * it.edges.1 < least || it.edges.0 > 2.0 * most;
        self.strata.iter().filter(is_unseen).map(|it| it.chance).sum()
    }
}

/// What a run is after, and what it can spend.
pub struct Purse {
    pub subject: Metric,
    pub precision: f64,
    /// The jobs that the run itself may measure, and those that the events may take in all.
    pub jobs: u64,
    pub budget: f64,
    /// The jobs that come before each event.
    pub warmup: f64,
}

impl Allowances {
    /// Takes out the events that are better weighted. What is left is for a run that is spared them.
    pub fn take_rare(&mut self, system: &System, purse: &Purse) -> Vec<RareEvent> {
        Input::ALL.into_iter().filter_map(|input| self.take(input, system, purse)).collect()
    }

    fn take(&mut self, input: Input, system: &System, purse: &Purse) -> Option<RareEvent> {
        let is_cause = |it: &&Hazard| it.input == Some(input) && it.takes_one_draw;
        let (law, singles) = (input.law(system)?, &self.hazards.iter().rfind(is_cause)?.singles);
        let most_delayed = purse.subject.level().map_or(MOST_DELAYED, |level| MOST_DELAYED.min((1.0 - level) / 10.0));
        let sums = singles.iter().scan((0.0, 0.0), |(rate, delayed), it| {
            (*rate, *delayed) = (*rate + it.rate, *delayed + it.rate * it.harm.delayed);
            Some((*rate, *delayed <= most_delayed))
        });
        // If the run could meet only a few, it would know its quantiles no better by waiting for them.
        let is_out_of_reach = |rate: f64| rate * purse.jobs as f64 <= FEW_MET && purse.subject.level().is_none();
        let rare = sums
            .clone()
            .take_while(|&(rate, is_slight)| rate * RARE <= 1.0 && (is_slight || is_out_of_reach(rate)))
            .count();
        // A run goes without all outages or without none.
        let taken = if input == Input::Outage { &singles[..] } else { &singles[..rare] };
        let is_free = input == Input::Outage && rare == singles.len() && sums.last()?.1;
        if taken.is_empty() || (input == Input::Outage && !is_free && purse.subject.level().is_some()) {
            return None;
        }

        let law = OrderStatistic::single(law);
        let lowest = taken[taken.len() - 1].edges.0;
        let floor = if input == Input::Outage { 0.0 } else { law.exceeded_by(law.survival(lowest) * (1.0 + 1e-9)) };
        let lasts = |it: &Incident| if input == Input::Decode { 0.0 } else { self.arrival_rate * it.edges.1 };
        let jobs = |it: &Incident| 2.0 * (purse.warmup + lasts(it).max(it.harm.delayed / 2.0));
        let can_simulate =
            |it: &&Incident| FEWEST * jobs(it) <= purse.budget && (it.harm.delayed == 0.0 || lasts(it) <= MOST_BACKLOG);
        let simulated: Vec<&Incident> = taken.iter().filter(can_simulate).filter(|it| it.edges.1.is_finite()).collect();
        let reach = simulated.first()?.edges.1;

        let mut spared = self.clone();
        spared.hazards.iter_mut().filter(|it| it.input == Some(input)).for_each(|it| it.spare(lowest, reach));
        let [before, after] = [&*self, &spared].map(|it| it.error(Metric::MEAN_LATENCY, purse.jobs));
        let tolerance = purse.precision * self.rough_latency();
        // Outages that cost latency nothing are still worth weighting, for the jobs that they fail.
        if !(before > tolerance.max(2.0 * after) || (is_free && after <= before.max(tolerance / 4.0))) {
            return None;
        }

        let score = |it: &Incident| it.rate * (it.harm.latency + it.harm.cost + it.harm.failed * self.run_time);
        let total: f64 = simulated.iter().map(|it| score(it)).sum();
        let beyond = |time: f64| if input == Input::Outage && time == 0.0 { 1.0 } else { law.survival(time) };
        let stratum = |it: &&Incident| Stratum {
            edges: it.edges,
            shares: (beyond(it.edges.1), beyond(it.edges.0)),
            chance: score(it) / total,
        };
        let strata = simulated.iter().map(stratum).collect();
        let draws = match (input, &system.conditions.failures) {
            (Input::Outage, Some(failures)) => system.n as f64 / (self.arrival_rate * failures.cycle),
            (Input::Decode, _) => 1.0,
            _ => system.r_f as f64,
        };
        let jobs = simulated.iter().map(|it| jobs(it) * score(it) / total).sum();
        *self = spared;
        Some(RareEvent { input, floor, jobs, arrival_rate: self.arrival_rate, law, draws, strata })
    }
}

impl Hazard {
    /// A run is to meet no draw above the `floor`. Those up to the `reach` are simulated apart.
    fn spare(&mut self, floor: f64, reach: f64) {
        let is_above = |it: &mut Incident| it.edges.1 > floor || floor == 0.0;
        let above: Vec<Incident> = self.singles.extract_if(.., is_above).collect();
        // They are cut down to the floor, and not left out.
        self.singles.iter_mut().take(1).for_each(|next| next.rate += above.iter().map(|it| it.rate).sum::<f64>());
        (self.weighted, self.omitted) = above.into_iter().partition(|it| self.takes_one_draw && it.edges.1 <= reach);
        self.omitted.extend(self.overlaps.extract_if(.., is_above));
        // Each is simulated alone, but in truth some come while the backlog of another drains.
        let busy: f64 = self.weighted.iter().map(|it| it.rate * it.harm.delayed).sum();
        self.omitted.extend(self.weighted.iter().map(|it| Incident { rate: busy * it.rate / 2.0, ..*it }));
    }
}
