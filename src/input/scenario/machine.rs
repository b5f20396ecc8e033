//! The keys of a machine model.

use std::ops::Bound::Included;

use super::format::{self, MAX_COUNT, NON_NEGATIVE, POSITIVE, SHARE, ShortForm, TIMES, Type, declare};
use crate::model::{Machine, Rates, Size};

const FACTOR: Type = Type::Number(Included(1e-3), Included(1e6), "from 0.001 to 1e6");
pub const MACHINE: Type = Type::Short(ShortForm::Machine, || <Machine as format::Declared>::TYPE);

declare! {
    impl Machine {
        "version" => Type::Version, "the version of the format";
        "description" => Type::Any, "free text";
        "$schema" => Type::Any, "the path of a schema, for an editor";
        "kofn" => Type::Any, "the version of kofn that measured it";
        "library" => Type::Any, "the library that multiplied";
        "cores" => Type::Any, "the number of cores";
        "workers" => Type::Any, "the number of workers that ran at once";
        backend: String = "unknown".into(), "the backend that multiplied";
        cpu: String = "unknown".into(), "the name of the processor";
        encode: Rates = Rates::default(), "the rates of encoding";
        product: Rates, "the rates of GEMM, as `kofn calibrate` finds them";
        solve: Rates = Rates::default(), "the rates of finding the decoder's weights";
        decode: Rates = Rates::default(), "the rates of decoding";
        dispatch: Vec<f64> = Vec::new() => TIMES, "equally likely times from the scheduler to a worker and back";
        wake_up: Vec<f64> = Vec::new() => TIMES, "equally likely times by which a timed wait overruns";
        cancellation: Vec<f64> = Vec::new() => TIMES, "equally likely times to cancel a task";
        contention: Vec<f64> = Vec::new() => Type::List(&FACTOR, 1, MAX_COUNT as usize),
            "the factor on a task's time while 1, 2, … tasks compute at once, apart from sharing the cores";
        error: f64 = 0.0 => SHARE, "the standard error of a task's mean time, as a share of it";
        sizes: Vec<Size> = Vec::new(), "the tasks that were measured";
    }

    impl Rates {
        fixed: f64 = 0.0 => NON_NEGATIVE, "the seconds for each call";
        per_flop: f64 = 0.0 => NON_NEGATIVE, "the seconds for each flop";
        per_byte: f64 = 0.0 => NON_NEGATIVE, "the seconds for each byte";
    }

    impl Size {
        "code" => Type::Any, "its code";
        "r" => Type::Any, "the r of its code";
        "shape" => Type::Any, "the shape of the whole product";
        "tasks" => Type::Any, "how often it was measured";
        "modelled" => Type::Any, "its time by the fitted rates";
        flops: f64 => POSITIVE, "the flops of its product";
        bytes: f64 => POSITIVE, "the bytes that its product reads and writes";
        seconds: f64 => POSITIVE, "its mean time to encode and multiply";
        noise: Vec<f64> = vec![1.0] => TIMES, "its times, divided by their mean";
        waiting: Vec<f64> = vec![0.0] => TIMES, "equally likely parts of `noise` in which a task had no core";
        round: usize = 1, "how many consecutive entries of `noise` were measured at once";
        persistence: f64 = 1.0 => FACTOR, "for how many entries of `noise` a slow spell lasts; above 1, their order counts";
        error: Option<f64> => SHARE, "the standard error of its time by the fitted rates, as a share of that";
        dispatch: Option<Vec<f64>> => TIMES, "its own times from the scheduler to a worker and back";
    }
}
