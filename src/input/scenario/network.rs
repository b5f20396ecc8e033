//! The keys of what tasks share: `network` and `hosts`.

use std::ops::Bound::Included;

use super::format::{self, NON_NEGATIVE, ShortForm, Type, declare};
use crate::model::{Fetch, Hosts, Network};

/// Bytes are divided by bandwidths, and work by cores. The quotients must stay floats.
const DIVISOR: Type = Type::Number(Included(1e-100), Included(f64::MAX), "above 0, from 1e-100 on");
const BANDWIDTH: Type = Type::Short(ShortForm::Bytes, || DIVISOR);
const BYTES: Type = Type::Short(ShortForm::Bytes, || Type::Number(Included(0.0), Included(1e100), "from 0 to 1e100"));

declare! {
    /// What lies between the master and the workers.
    struct NetworkKeys {
        bandwidth: Option<f64> => BANDWIDTH, "the bytes that each worker's link carries in a unit of time",
            caption(11, "network.bandwidth = {}");
        master: Option<f64> => BANDWIDTH, "the same for the master's link in each direction, which transfers share",
            caption(11, "network.master = {}");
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

    impl Hosts {
        servers: usize, "how many consecutive servers share the cores of one host", caption(11, "hosts of {} servers");
        cores: f64 => DIVISOR, "the number of cores of one host", caption(11, "hosts.cores = {}");
    }
}

/// One factor of the product A·B.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    A,
    B,
}

impl NetworkKeys {
    pub fn build(&self) -> Network {
        Network {
            bandwidth: self.bandwidth.unwrap_or(f64::INFINITY),
            master: self.master,
            latency: self.latency,
            bytes: self.bytes.as_ref().map_or([0.0; 2], |bytes| [bytes.r#in, bytes.out]),
            resident: [Operand::A, Operand::B].map(|operand| self.resident.contains(&operand)),
            fetch: self.fetch,
        }
    }

    /// Whether it limits the rate of bytes, and does not say how many there are.
    pub fn lacks_bytes(&self) -> bool {
        self.bytes.is_none() && self.bandwidth.or(self.master).is_some()
    }
}
