//! What tasks share beyond their servers: the master's link, its dispatcher, and the cores of hosts.

use serde::{Deserialize, Serialize};

/// What lies between the master and the workers.
#[derive(Debug, Clone, Copy)]
pub struct Network {
    /// The bytes that each worker's link carries in a unit of time. It may be infinite.
    pub bandwidth: f64,
    /// The same for the master's link, in each direction, which all transfers share.
    pub master: Option<f64>,
    /// One way.
    pub latency: f64,
    /// What a task receives and sends, unless a code and a shape decide that.
    pub bytes: [f64; 2],
    /// Whether the workers already hold A, and B, in coded form.
    pub resident: [bool; 2],
    pub fetch: Fetch,
}

/// Which results come back to the master.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fetch {
    /// Each task sends its own.
    All,
    /// The master fetches those that complete a job, once it has enough.
    Needed,
}

/// The way that bytes go, as a task sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
}

impl Network {
    /// The rate of a transfer that meets no other.
    pub fn peak(self) -> f64 {
        self.bandwidth.min(self.master.unwrap_or(f64::INFINITY))
    }

    /// The time for which a task that meets no other holds its server to send one result.
    pub fn sending(self, bytes: f64) -> f64 {
        if self.fetch == Fetch::All { bytes / self.peak() } else { 0.0 }
    }

    /// The same for all its transfers. A task with several `parts` sends its results later, one by one.
    pub fn transfer(self, [received, sent]: [f64; 2], parts: usize) -> f64 {
        match self.fetch {
            Fetch::All => 2.0 * self.latency + (received + if parts == 1 { sent } else { 0.0 }) / self.peak(),
            Fetch::Needed => self.latency + received / self.peak(),
        }
    }
}

/// Each run of `servers` consecutive servers shares this many `cores`.
#[derive(Debug, Clone, Copy)]
pub struct Hosts {
    pub servers: usize,
    pub cores: f64,
}

/// A resource that tasks on different servers share.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shared {
    /// The master's link, for what tasks receive.
    MasterIn,
    /// The master's link, for what tasks send.
    MasterOut,
    Dispatcher,
    Cores,
}

impl Shared {
    pub const ALL: [Self; 4] = [Self::MasterIn, Self::MasterOut, Self::Dispatcher, Self::Cores];

    /// The key of a scenario that gives a system this resource.
    pub fn key(self) -> &'static str {
        match self {
            Self::MasterIn | Self::MasterOut => "network.master",
            Self::Dispatcher => "overhead.dispatch",
            Self::Cores => "hosts",
        }
    }

    /// The direction of its bytes, if it is the master's link.
    pub fn direction(self) -> Option<Direction> {
        match self {
            Self::MasterIn => Some(Direction::In),
            Self::MasterOut => Some(Direction::Out),
            Self::Dispatcher | Self::Cores => None,
        }
    }
}

serde_plain::derive_display_from_serialize!(Shared);

/// What jobs would use up first, if they came faster.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bottleneck {
    Servers,
    #[serde(untagged)]
    Shared(Shared),
}

serde_plain::derive_display_from_serialize!(Bottleneck);
