//! Which jobs wait and which servers are free, each kept in order at a constant cost.

use super::{Cluster, JobId};

/// A job's neighbours in the list of those that wait, or that list's last and first.
#[derive(Debug, Clone, Copy, Default)]
pub struct Links {
    previous: Option<JobId>,
    pub next: Option<JobId>,
}

impl Cluster {
    fn links(&mut self, job: Option<JobId>) -> &mut Links {
        match job {
            Some(job) => &mut self.jobs[job].links,
            None => &mut self.waiting,
        }
    }

    pub(super) fn enqueue(&mut self, job: JobId) {
        let last = self.waiting.previous.replace(job);
        self.links(Some(job)).previous = last;
        self.links(last).next = Some(job);
    }

    pub(super) fn dequeue(&mut self, job: JobId) {
        let Links { previous, next } = *self.links(Some(job));
        self.links(previous).next = next;
        self.links(next).previous = previous;
    }
}

/// A bit for each server.
#[derive(Debug)]
pub struct FreeServers {
    words: Vec<u64>,
    pub count: usize,
}

impl FreeServers {
    pub fn all(n: usize) -> Self {
        let mut free = Self { words: vec![0; n.div_ceil(64)], count: 0 };
        (0..n).for_each(|server| free.insert(server));
        free
    }

    pub fn insert(&mut self, server: usize) {
        self.words[server / 64] |= 1 << (server % 64);
        self.count += 1;
    }

    pub fn remove(&mut self, server: usize) {
        self.words[server / 64] &= !(1 << (server % 64));
        self.count -= 1;
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let bits = |word: u64| std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
        self.words.iter().enumerate().flat_map(move |(index, &word)| {
            bits(word).take_while(|&word| word != 0).map(move |word| 64 * index + word.trailing_zeros() as usize)
        })
    }
}
