//! A machine model, and a network, as a scenario writes them.

use super::experiment::check_version;
use super::node::{Node, Object};
use crate::error::{Error, Result};
use crate::model::code::Effort;
use crate::model::machine::{Machine, Network, Rates, Size};

/// These tell a reader where the model comes from, and change no result.
const NOTES: [&str; 6] = ["description", "$schema", "kofn", "library", "cores", "workers"];
const KEYS: [&str; 11] = [
    "version",
    "backend",
    "cpu",
    "encode",
    "product",
    "solve",
    "decode",
    "dispatch",
    "wake_up",
    "cancellation",
    "sizes",
];

pub fn machine(node: &Node<'_>) -> Result<Machine> {
    if !node.value.is_object() || node.value.get("kind").is_some() {
        return Err(node.expected("a machine model, or the path of one, as `kofn calibrate` writes it"));
    }
    check_version(node)?;
    let object = node.object(&[&KEYS[..], &NOTES].concat())?;
    let name = |key| Ok(object.optional(key, |node| node.text())?.unwrap_or("unknown").into());
    let product = rates(&object.require("product", "the rates of GEMM, as `kofn calibrate` finds them")?)?;
    if product == Rates::default() {
        return Err(Error::out_of_range("takes no time; give a `per_flop` above 0").at(format!("{}.product", node.key)));
    }
    Ok(Machine {
        backend: name("backend")?,
        cpu: name("cpu")?,
        encode: object.optional("encode", |node| rates(&node))?.unwrap_or_default(),
        product,
        solve: object.optional("solve", |node| rates(&node))?.unwrap_or_default(),
        decode: object.optional("decode", |node| rates(&node))?.unwrap_or_default(),
        dispatch: list(&object, "dispatch")?.unwrap_or_default(),
        wake_up: list(&object, "wake_up")?.unwrap_or_default(),
        cancellation: list(&object, "cancellation")?.unwrap_or_default(),
        sizes: object.optional("sizes", |node| node.items()?.map(|node| size(&node)).collect())?.unwrap_or_default(),
    })
}

fn list(object: &Object<'_>, name: &str) -> Result<Option<Vec<f64>>> {
    object.optional(name, |node| node.times())
}

fn rates(node: &Node<'_>) -> Result<Rates> {
    let object = node.object(&["fixed", "per_flop", "per_byte"])?;
    let rate = |name| Ok(object.optional(name, |node| node.non_negative())?.unwrap_or(0.0));
    Ok(Rates { fixed: rate("fixed")?, per_flop: rate("per_flop")?, per_byte: rate("per_byte")? })
}

fn size(node: &Node<'_>) -> Result<Size> {
    let object =
        node.object(&["code", "r", "shape", "tasks", "flops", "bytes", "seconds", "modelled", "noise", "dispatch"])?;
    let number = |name| object.require(name, "what was measured of one task")?.positive();
    Ok(Size {
        effort: Effort { flops: number("flops")?, bytes: number("bytes")? },
        seconds: number("seconds")?,
        noise: list(&object, "noise")?.unwrap_or(vec![1.0]),
        dispatch: list(&object, "dispatch")?,
    })
}

pub fn network(node: &Node<'_>) -> Result<Network> {
    let object = node.object(&["bandwidth", "latency"])?;
    Ok(Network {
        bandwidth: object.optional("bandwidth", |node| node.positive())?.unwrap_or(f64::INFINITY),
        latency: object.optional("latency", |node| node.non_negative())?.unwrap_or(0.0),
    })
}
