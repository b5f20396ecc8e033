//! The keys of what tasks share: `network` and `hosts`.

use std::ops::Bound::Included;

use super::format::{self, MAX_COUNT, NON_NEGATIVE, ShortForm, Type, declare, missing};
use crate::error::Result;
use crate::model::{Fetch, Hosts, Network};

/// Bytes are divided by bandwidths, and work by cores. The quotients must stay floats.
const DIVISOR: Type = Type::Number(Included(1e-100), Included(f64::MAX), "above 0, from 1e-100 on");
const SLOWDOWN: Type = Type::Number(Included(1.0), Included(1e6), "from 1 to 1e6");
const WEIGHT: Type = Type::Number(Included(1.0), Included(1e4), "from 1 to 10000");
const BANDWIDTH: Type = Type::Short(ShortForm::Bytes, || DIVISOR);
const BYTES: Type = Type::Short(ShortForm::Bytes, || Type::Number(Included(0.0), Included(1e100), "from 0 to 1e100"));

declare! {
    /// What lies between the master and the workers.
    struct NetworkKeys {
        bandwidth: Option<f64> => BANDWIDTH, "the bytes that each worker's link carries in a unit of time",
            caption(11, "network.bandwidth = {}");
        master: Option<f64> => BANDWIDTH, "the same for the master's link in each direction, which transfers share",
            caption(11, "network.master = {}");
        master_out: Option<f64> => BANDWIDTH, "the same for what tasks send, if that differs from `master`",
            caption(11, "network.master_out = {}");
        unfairness: f64 = 1.0 => WEIGHT, "by what factor the shares of two transfers on the master's link may differ",
            caption(11, "network.unfairness = {}");
        latency: f64 = 0.0 => NON_NEGATIVE, "the latency of a transfer, one way", caption(11, "network.latency = {}");
        bytes: Option<BytesKeys>, "what a task receives and sends, in place of a `shape`", caption(11, "bytes {}");
        resident: Vec<Operand> = Vec::new() => Type::List(&<Operand as format::Declared>::TYPE, 0, 2),
            "the operands that the workers already hold in coded form", caption(11, "resident {}");
        fetch: Fetch = Fetch::All, "whether each task sends its result, or the master fetches those that it needs",
            caption(11, "fetch {}");
    }

    /// The bytes of one task.
    struct BytesKeys {
        r#in: f64 = 0.0 => BYTES, "the bytes that a task receives";
        out: f64 = 0.0 => BYTES, "the bytes that a task sends";
    }

    choice Fetch { "all" => Self::All, "needed" => Self::Needed }
    choice Operand { "a" => Self::A, "b" => Self::B }

    /// The computers that servers run on.
    struct HostKeys {
        servers: usize, "how many consecutive servers share the cores of one host", caption(11, "hosts of {} servers");
        cores: f64 => DIVISOR, "the number of cores of one host", caption(11, "hosts.cores = {}");
        contention: Option<Vec<f64>> => Type::List(&SLOWDOWN, 1, MAX_COUNT as usize),
            "the factor by which 1, 2, … tasks at once slow one another, apart from sharing the cores";
        master: bool = false, "whether the master runs on the first host, and so decodes on its cores";
    }
}

/// One factor of the product A·B.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    A,
    B,
}

impl HostKeys {
    pub fn build(&self) -> Hosts {
        let contention = self.contention.as_deref().map(Into::into);
        Hosts { servers: self.servers, cores: self.cores, contention, has_master: self.master }
    }
}

impl NetworkKeys {
    pub fn build(&self) -> Result<Network> {
        if self.master.is_none() && self.master_out.is_some() {
            return Err(missing("network.master", "the bandwidth for what tasks receive, as `master_out` is given"));
        }
        Ok(Network {
            bandwidth: self.bandwidth.unwrap_or(f64::INFINITY),
            master: self.master.map(|master| [master, self.master_out.unwrap_or(master)]),
            unfairness: self.unfairness,
            latency: self.latency,
            bytes: self.bytes.as_ref().map_or([0.0; 2], |bytes| [bytes.r#in, bytes.out]),
            resident: [Operand::A, Operand::B].map(|operand| self.resident.contains(&operand)),
            fetch: self.fetch,
        })
    }

    /// Whether it limits the rate of bytes, and does not say how many there are.
    pub fn lacks_bytes(&self) -> bool {
        self.bytes.is_none() && self.bandwidth.or(self.master).is_some()
    }
}
