//! Codes and shapes as a scenario writes them.

use std::fmt;
use std::sync::Arc;

use serde_json::{Value, json};

use super::distribution::CUSTOM;
use super::node::{Node, Object};
use super::notation;
use crate::error::{Error, Result};
use crate::model::code::{Coder, Points, Scheme};
use crate::numerics::linalg::Shape;
use crate::simulator::registry::CODES;

const MAX_BLOCKS: u64 = 1_000_000;
const MAX_PARTS: u64 = 1024;
/// Its run time is a sum with p terms, at every time that an integral asks for.
const MAX_SYSTEMATIC: u64 = 512;
const MAX_DEGREE: u64 = 64;
/// Of a code on a graph, which every job in the system peels for itself.
const MAX_PEELED: usize = 100_000;
const MAX_SIDE: u64 = 1_000_000_000;

/// A kind of code with its parameters, for any r that is large enough.
#[derive(Clone)]
pub struct Recipe {
    /// As it was written.
    pub json: Value,
    pub least_r: usize,
    make: Arc<Make>,
}

type Make = dyn Fn(usize, Option<Shape>) -> Result<Scheme> + Send + Sync;

impl fmt::Debug for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.json.fmt(f)
    }
}

type Build = fn(&Object<'_>) -> Result<Recipe>;

/// Each kind, its keys, and what builds it.
pub(super) const KINDS: [(&str, (&[&str], Build)); 8] = [
    ("uncoded", (&[], uncoded)),
    ("replication", (&["pieces"], replication)),
    ("mds", (&["k", "parts", "points"], mds)),
    ("polynomial", (&["m", "d", "points"], polynomial)),
    ("matdot", (&["p", "systematic", "points"], matdot)),
    ("polydot", (&["m", "p", "d", "points"], polydot)),
    ("ldpc", (&["variable_degree", "check_degree", "recover"], ldpc)),
    ("lt", (&["k", "c", "delta"], lt)),
];

impl Recipe {
    fn new(least_r: usize, make: impl Fn(usize, Option<Shape>) -> Scheme + Send + Sync + 'static) -> Self {
        Self { json: json!({"kind": CUSTOM}), least_r, make: Arc::new(move |r, shape| Ok(make(r, shape))) }
    }

    pub fn custom(make: impl Fn(usize) -> Scheme + Send + Sync + 'static) -> Self {
        Self::new(1, move |r, _| make(r))
    }

    /// `node` is an object. `custom` is the code that a program has given, if one has.
    pub(super) fn read(node: &Node<'_>, custom: Option<&Self>) -> Result<Self> {
        if node.value["kind"] == CUSTOM {
            node.object(&["kind"])?;
            let absent = || Error::input("was defined in a program; run that program, or name a built-in kind");
            return custom.cloned().ok_or_else(|| absent().at(&node.key));
        }
        if let Some(plugin) = CODES.find(&node.key, node.value, &[]) {
            return Ok(Self { json: node.value.clone(), least_r: 1, make: Arc::new(move |r, _| plugin.build(r)) });
        }
        let (build, object) = node.variant_beside(&KINDS, &[], &CODES.names())?;
        Ok(Self { json: node.value.clone(), ..build(&object)? })
    }

    /// From a short form such as `matdot:p=2`, or JSON.
    pub fn parse(text: &str) -> Result<Self> {
        let value = if text.trim_start().starts_with('{') { notation::value(text) } else { notation::object(text) };
        Self::read(&Node { key: "code".into(), value: &value.map_err(|error| error.at("code"))? }, None)
    }

    pub fn scheme(&self, r: usize, shape: Option<Shape>) -> Result<Scheme> {
        let refuse = |problem: String| Err(Error::out_of_range(problem).at("code"));
        if r < self.least_r {
            let least = self.least_r;
            return refuse(format!(
                "needs {least} tasks at least, and r = {r} is below that threshold; raise r, or cut more coarsely"
            ));
        }
        match (self.make)(r, shape)? {
            scheme if scheme.r() == r => scheme.checked().map_err(|error| error.at("code")),
            scheme => refuse(format!("has {} tasks, but was asked for r = {r}; make it for that r", scheme.r())),
        }
    }

    /// For output: as it was written, with what follows from r.
    pub fn describe(&self, scheme: &Scheme) -> Value {
        let mut code = self.json.clone();
        code["threshold"] = scheme.threshold().into();
        code["points"] = scheme.points().map(Points::name).into();
        code
    }
}

impl Coder {
    /// A built-in code with `r` tasks, written as for `--code`: `matdot:p=2`.
    ///
    /// `shape` is the rows of A, the columns of A and the columns of B.
    pub fn new(code: &str, r: usize, shape: [usize; 3]) -> Result<Self> {
        Recipe::parse(code)?.coder(r, shape.into())
    }
}

impl Recipe {
    pub fn coder(&self, r: usize, shape: Shape) -> Result<Coder> {
        Coder::check_results(r)?;
        Coder::of(self.scheme(r, Some(shape))?, shape)
    }
}

fn blocks(object: &Object<'_>, name: &str, meaning: &str) -> Result<usize> {
    Ok(object.require(name, meaning)?.count(1..=MAX_BLOCKS)? as usize)
}

/// `None` for `auto`.
fn points(object: &Object<'_>) -> Result<Option<Points>> {
    let choices: Vec<_> =
        [("auto", None)].into_iter().chain(Points::ALL.map(|points| (points.name(), Some(points)))).collect();
    Ok(object.optional("points", |node| node.choice(&choices))?.flatten())
}

fn uncoded(_: &Object<'_>) -> Result<Recipe> {
    Ok(Recipe::new(1, |r, shape| Scheme::replication(r, r, shape)))
}

fn replication(object: &Object<'_>) -> Result<Recipe> {
    let pieces = blocks(object, "pieces", "the number of pieces that C is cut into")?;
    Ok(Recipe::new(pieces, move |r, shape| Scheme::replication(pieces, r, shape)))
}

fn mds(object: &Object<'_>) -> Result<Recipe> {
    let (k, points) = (blocks(object, "k", "the number of strips that A's rows are cut into")?, points(object)?);
    let parts = object.optional("parts", |node| node.count(1..=MAX_PARTS))?.unwrap_or(1) as usize;
    Ok(Recipe::new(k.div_ceil(parts), move |r, _| Scheme::mds(k, r, parts, points)))
}

const M: &str = "the number of blocks that A's rows are cut into";
const P: &str = "the number of blocks that A's columns and B's rows are cut into";
const D: &str = "the number of blocks that B's columns are cut into";

fn on_grid(object: &Object<'_>, [m, p, d]: [usize; 3]) -> Result<Recipe> {
    let points = points(object)?;
    let threshold = m.saturating_mul(p).saturating_mul(d).saturating_add(p - 1);
    Ok(Recipe::new(threshold, move |r, _| Scheme::polydot([m, p, d], r, points)))
}

fn polynomial(object: &Object<'_>) -> Result<Recipe> {
    on_grid(object, [blocks(object, "m", M)?, 1, blocks(object, "d", D)?])
}

fn polydot(object: &Object<'_>) -> Result<Recipe> {
    on_grid(object, [blocks(object, "m", M)?, blocks(object, "p", P)?, blocks(object, "d", D)?])
}

fn matdot(object: &Object<'_>) -> Result<Recipe> {
    if object.optional("systematic", |node| node.flag())? != Some(true) {
        return on_grid(object, [1, blocks(object, "p", P)?, 1]);
    }
    let (p, points) = (object.require("p", P)?.count(1..=MAX_SYSTEMATIC)? as usize, points(object)?);
    Ok(Recipe::new(2 * p - 1, move |r, _| Scheme::systematic_matdot(p, r, points)))
}

/// A code on a random graph, which `draw` may fail to find.
fn on_graph(least_r: usize, draw: impl Fn(usize) -> Option<Scheme> + Send + Sync + 'static) -> Recipe {
    let make = move |r, _| {
        let refuse = |problem: String| Error::out_of_range(problem).at("code");
        if r > MAX_PEELED {
            return Err(refuse(format!("has r = {r} tasks, past the limit of {MAX_PEELED} for peeling; lower r")));
        }
        draw(r).ok_or_else(|| refuse(format!("was not found in a form that r = {r} tasks decode; raise r")))
    };
    Recipe { json: Value::Null, least_r, make: Arc::new(make) }
}

fn ldpc(object: &Object<'_>) -> Result<Recipe> {
    let variable = object
        .require("variable_degree", "the number of checks that a task is in, such as 3")?
        .count(1..=MAX_DEGREE - 1)?;
    let check = object
        .require("check_degree", "the number of tasks in a check, such as 6")?
        .count(variable + 1..=MAX_DEGREE)?;
    let share = |node: Node<'_>| node.number_where(|x| 0.0 < x && x <= 1.0, "a share above 0, and up to 1");
    let (recover, check) = (object.optional("recover", share)?.unwrap_or(1.0), check as usize);
    Ok(on_graph(check, move |r| Scheme::ldpc(r, variable as usize, check, recover)))
}

fn lt(object: &Object<'_>) -> Result<Recipe> {
    let k = blocks(object, "k", "the number of strips that A's rows are cut into")?;
    let fraction = |node: Node<'_>| node.number_where(|x| 0.0 < x && x < 1.0, "between 0 and 1");
    let (c, delta) =
        (object.optional("c", fraction)?.unwrap_or(0.03), object.optional("delta", fraction)?.unwrap_or(0.5));
    Ok(on_graph(k, move |r| Scheme::lt(k, r, c, delta)))
}

/// The object that `512x256x64`, or the one side of a square product, stands for.
pub fn expand_shape(text: &str) -> Result<Value> {
    let sides: Vec<Value> = text.split(['x', 'X', '×']).map(notation::value).collect::<Result<_>>()?;
    match &sides[..] {
        [side] if side.is_number() => Ok(json!({"rows": side, "inner": side, "cols": side})),
        [rows, inner, cols] => Ok(json!({"rows": rows, "inner": inner, "cols": cols})),
        _ => Err(Error::input(format!("`{text}` is no shape; write ROWSxINNERxCOLS, as in 512x512x1"))),
    }
}

/// `node` is an object.
pub(super) fn shape(node: &Node<'_>) -> Result<Shape> {
    let object = node.object(&["rows", "inner", "cols"])?;
    let side = |name, meaning| Ok(object.require(name, meaning)?.count(1..=MAX_SIDE)? as usize);
    Ok(Shape {
        rows: side("rows", "the rows of A")?,
        inner: side("inner", "the columns of A, which are the rows of B")?,
        cols: side("cols", "the columns of B")?,
    })
}

#[cfg(feature = "cli")]
pub fn parse_shape(text: &str) -> Result<Shape> {
    shape(&Node { key: "shape".into(), value: &expand_shape(text).map_err(|error| error.at("shape"))? })
}
