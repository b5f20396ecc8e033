//! ServerFilling, of Grosof, Harchol-Balter and Scheller-Wolf.
//!
//! It takes the fewest of the oldest jobs that need all servers, and runs them widest first until one does not fit.
//! If n and every width are powers of two, no server idles while the jobs need them all.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{News, free_servers::FreeServers};
use crate::model::System;
use crate::simulator::cluster::{Health, JobId, Ledger};

/// The policy `server-filling`.
pub struct Filling {
    /// The jobs by priority, and then by arrival. One that is done stays until it is next looked at.
    present: BTreeSet<(Reverse<i32>, JobId)>,
    /// The jobs that are to run, widest first, and any other that has been given a lost task to run since.
    chosen: Vec<JobId>,
    /// How many of those have their servers.
    served: usize,
    /// Whether something has happened since they were chosen.
    is_stale: bool,
    can_lose_servers: bool,
    free: FreeServers,
}

impl Filling {
    pub fn new(system: &System, seed: u64, replication: usize) -> Self {
        let (present, chosen, served, is_stale) = Default::default();
        let (can_lose_servers, free) =
            (system.conditions.failures.is_some(), FreeServers::new(system, seed, replication));
        Self { present, chosen, served, is_stale, can_lose_servers, free }
    }

    #[inline(never)]
    pub fn notify(&mut self, news: News, ledger: &Ledger) {
        self.is_stale = true;
        match news {
            News::Arrival(job) => _ = self.present.insert((Reverse(job.priority()), job.id())),
            News::Failure(job) => _ = self.present.remove(&(Reverse(job.priority()), job.id())),
            News::Free(server) => self.free.insert(server),
            News::Taken(server) => {
                self.free.remove(server);
                self.chosen.extend(ledger.servers.seats[server].map(|task| task.job));
            }
            News::TaskEnd(..) | News::Timer(_) => {}
        }
    }

    /// Pauses the jobs that are no longer chosen, or else starts or resumes one that is.
    #[inline(never)]
    pub fn schedule(&mut self, ledger: &mut Ledger) {
        if std::mem::take(&mut self.is_stale) {
            let chosen = self.choose(ledger);
            let kept = BTreeSet::from_iter(chosen.iter().copied());
            for job in std::mem::replace(&mut self.chosen, chosen) {
                if !kept.contains(&job) && ledger.jobs.unfinished(job).is_some() {
                    ledger.pause_job(job).into_iter().for_each(|server| self.free.insert(server));
                }
            }
            self.served = 0;
        }
        while ledger.outbox.commands.is_empty()
            && let Some(&job) = self.chosen.get(self.served)
        {
            let (width, servers) = (ledger.jobs[job].waiting() as usize, ledger.servers_for(job));
            if width > 0 {
                // Tasks that are slow to stop, or that outlive their jobs, may still have its servers.
                if !self.free.has(width, servers) {
                    return;
                }
                let tasks =
                    Vec::from_iter(ledger.waiting_slots(job).into_iter().map(|it| (it, self.free.take(servers))));
                ledger.start::<false>(job, tasks);
            }
            self.served += 1;
        }
    }

    fn choose(&mut self, ledger: &Ledger) -> Vec<JobId> {
        let up = match self.can_lose_servers {
            true => ledger.servers.health.iter().filter(|&&health| health == Health::Up).count(),
            false => ledger.n(),
        };
        let (mut oldest, mut done, mut needed) = (Vec::new(), Vec::new(), 0);
        for &entry @ (priority, id) in &self.present {
            match ledger.jobs.unfinished(id) {
                _ if needed >= up => break,
                None => done.push(entry),
                Some(job) => {
                    let need = (job.occupied + job.waiting()) as usize + job.retries().len();
                    oldest.push((priority, Reverse(need), id));
                    needed += need;
                }
            }
        }
        done.iter().for_each(|entry| _ = self.present.remove(entry));
        oldest.sort_unstable();
        let fits = |room: &mut usize, (_, Reverse(need), id)| room.checked_sub(need).map(|left| (*room = left, id).1);
        oldest.into_iter().scan(up, fits).collect()
    }
}
