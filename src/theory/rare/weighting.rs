//! Which events are too rare for a run to meet, and are better simulated apart and weighted by their rate.

use super::Allowances;
use super::hazard::{Hazard, Incident};
use crate::distribution::Law;
use crate::metric::Metric;
use crate::system::{Outages, System};
use crate::theory::OrderStatistic;

/// Events count as rare from one in this many jobs on.
const RARE: f64 = 1e5;
/// Quantiles are not weighted, so the events may touch no greater a share of the jobs than this.
const MOST_TOUCHED: f64 = 1e-4;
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
pub struct Budget {
    pub subject: Metric,
    pub precision: f64,
    /// The most jobs that the run may measure.
    pub max_jobs: u64,
    /// The most that all episodes may take.
    pub episode_jobs: f64,
    /// The jobs of an episode that come before its event.
    pub warmup: f64,
}

/// The longest incidents of one input, which a run could do without.
struct Rarest<'a> {
    input: Input,
    incidents: &'a [Incident],
    /// Whether they touch too few jobs to move a quantile.
    is_slight: bool,
}

impl Allowances {
    /// Takes out the events that are better weighted. What is left is for a run without them.
    pub fn take_rare(&mut self, system: &System, budget: &Budget) -> Vec<RareEvent> {
        Input::ALL.into_iter().filter_map(|input| self.take(input, system, budget)).collect()
    }

    fn take(&mut self, input: Input, system: &System, budget: &Budget) -> Option<RareEvent> {
        let (law, rarest) = (input.law(system)?, self.rarest_of(input, budget)?);
        let lowest = rarest.incidents.last()?.edges.0;
        let event = self.event(&rarest, OrderStatistic::single(law), system, budget)?;
        let mut rest = self.clone();
        let hazards = rest.hazards.iter_mut().filter(|hazard| hazard.input == Some(input));
        hazards.for_each(|hazard| hazard.cut_off(lowest, event.strata[0].edges.1));

        let [before, after] = [&*self, &rest].map(|it| it.error(Metric::MEAN_LATENCY, budget.max_jobs));
        let tolerance = budget.precision * self.rough_latency();
        // Outages that cost latency nothing are still worth weighting, for the jobs that they fail.
        let is_harmless = input == Input::Outage && rarest.is_slight && after <= before.max(tolerance / 4.0);
        (before > tolerance.max(2.0 * after) || is_harmless).then(|| *self = rest).and(Some(event))
    }

    fn rarest_of(&self, input: Input, budget: &Budget) -> Option<Rarest<'_>> {
        let singles = &self.hazards.iter().rfind(|it| it.input == Some(input) && it.takes_one_draw)?.singles;
        let level = budget.subject.level();
        let most_touched = level.map_or(MOST_TOUCHED, |level| MOST_TOUCHED.min((1.0 - level) / 100.0));
        let sum = |count: usize, of: fn(&Incident) -> f64| singles[..count].iter().map(of).sum::<f64>();
        let rate = |count| sum(count, |it| it.rate);
        let is_slight =
            |count| rate(count) * RARE <= 1.0 && sum(count, |it| it.rate * (1.0 + it.harm.delayed)) <= most_touched;
        // If the run could meet only a few, it would know its quantiles no better by waiting for them.
        let is_out_of_reach = |count| rate(count) * RARE.max(budget.max_jobs as f64 / FEW_MET) <= 1.0;
        let count = match input {
            // A run goes without all outages or without none. An episode has no place for one among lone jobs.
            Input::Outage => Some(singles.len()).filter(|_| self.arrival_rate > 0.0)?,
            _ => {
                (1..=singles.len()).take_while(|&it| is_slight(it) || (level.is_none() && is_out_of_reach(it))).count()
            }
        };
        let is_slight = is_slight(count);
        (is_slight || level.is_none()).then(|| Rarest { input, incidents: &singles[..count], is_slight })
    }

    /// Of those of the `rarest` that the `budget` can pay for, if any. `law` is that of their input.
    fn event(&self, rarest: &Rarest<'_>, law: OrderStatistic, system: &System, budget: &Budget) -> Option<RareEvent> {
        let (&Rarest { input, incidents, .. }, arrival_rate) = (rarest, self.arrival_rate);
        let arrivals = |it: &Incident| if input == Input::Decode { 0.0 } else { arrival_rate * it.edges.1 };
        let jobs = |it: &Incident| 2.0 * (budget.warmup + arrivals(it).max(it.harm.delayed / 2.0));
        let can_simulate = |it: &&Incident| {
            // All later jobs are kept until an earlier one has left its servers.
            let fits = (input == Input::Outage && it.harm.delayed == 0.0) || arrivals(it) <= MOST_BACKLOG;
            fits && it.edges.1.is_finite() && FEWEST * jobs(it) <= budget.episode_jobs
        };
        let simulated = || incidents.iter().filter(can_simulate);
        let time_of = |it: &Incident| if self.run_time > 0.0 { self.run_time } else { it.edges.1 };
        let score = |it: &Incident| it.rate * (it.harm.latency + it.harm.cost + it.harm.failed * time_of(it));
        let total = Some(simulated().map(score).sum::<f64>()).filter(|total| total.is_normal())?;

        let beyond = |time: f64| if input == Input::Outage && time == 0.0 { 1.0 } else { law.survival(time) };
        let stratum = |it: &Incident| Stratum {
            edges: it.edges,
            shares: (beyond(it.edges.1), beyond(it.edges.0)),
            chance: score(it) / total,
        };
        let (floor, draws) = match (input, &system.conditions.failures) {
            (Input::Outage, Some(failures)) => (0.0, system.n as f64 / (arrival_rate * failures.cycle)),
            // Where the draws have a gap, the floor is its lower end.
            _ => (
                law.exceeded_by(beyond(incidents.last()?.edges.0) * (1.0 + 1e-9)),
                if input == Input::Decode { 1.0 } else { system.r_f as f64 },
            ),
        };
        let (jobs, strata) =
            (simulated().map(|it| jobs(it) * score(it) / total).sum(), simulated().map(stratum).collect());
        Some(RareEvent { input, floor, jobs, arrival_rate, law, draws, strata })
    }
}

impl Hazard {
    /// A run is to meet no draw above the `floor`. Those up to the `reach` are simulated apart.
    fn cut_off(&mut self, floor: f64, reach: f64) {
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
