//! Gives each of our parsers mutated input, at which it must not panic. `KOFN_FUZZ=N` tries N times as much.

use std::collections::HashSet;
use std::path::Path;

use serde_json::json;

use crate::error::Result;
use crate::input::io::samples::{self, Censoring, Selection, Weight};
use crate::input::io::trace::{self, Format, Location};
use crate::input::io::{Column, Header, Layout, Tables, faults, matrix};
use crate::input::scenario::{self, Grid};
use crate::numerics::{Rng, pick};
use crate::{Plot, Scenario};

const TOKENS: &str = "0 1 -1 -0 .5 1e308 1e-320 1e999 4294967296 18446744073709551616 nan inf NA null true 1,234 1.234,5 \
                      , ; : = .. \" ' # \\ [ ] { } [] {} % µ λ − \u{feff} \u{a0} \u{0} \t \r \n \n\n";

fn mutated(corpus: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
    let mut below = |count: usize| pick(rng.uniform(), count);
    let tokens: Vec<&[u8]> = TOKENS.split(' ').chain([" "]).map(str::as_bytes).collect();
    let mut bytes = corpus[below(corpus.len())].clone();
    for _ in 0..=below(3) {
        let start = below(bytes.len() + 1);
        let word = bytes[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'.').count();
        let length = [0, 1, word, word, below(40)][below(5)].min(bytes.len() - start);
        let other = &corpus[below(corpus.len())];
        let new = match below(6) {
            0 => Vec::new(),
            1 => vec![below(256) as u8],
            2 => other.iter().skip(below(other.len() + 1)).take(below(40)).copied().collect(),
            _ => tokens[below(tokens.len())].to_vec(),
        };
        bytes.splice(start..start + length, new);
    }
    bytes
}

/// Input that gets a new sort of answer is mutated further, which leads deeper into the parser.
fn fuzz_bytes(tries: usize, mut corpus: Vec<Vec<u8>>, parse: impl Fn(&[u8]) -> Result<()>) {
    corpus.iter().for_each(|seed| parse(seed).unwrap());
    let times: usize = std::env::var("KOFN_FUZZ").map_or(1, |times| times.parse().unwrap());
    let (seeds, mut rng, mut answers) = (corpus.len(), Rng::new(times as u64), HashSet::new());
    for count in 0..tries * times {
        let input = mutated(if count % 2 == 0 { &corpus[..seeds] } else { &corpus }, &mut rng);
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| parse(&input)));
        let result = result.unwrap_or_else(|_| panic!("at {:?}", String::from_utf8_lossy(&input)));
        let answer =
            result.map_or_else(|error| error.to_string(), |()| format!("of length {}", input.len().max(1).ilog2()));
        assert!(!answer.contains(char::is_control), "{answer:?}");
        let sort: String = answer.split('`').step_by(2).flat_map(str::chars).filter(|c| !c.is_numeric()).collect();
        if answers.len() < 2000 && answers.insert(sort) {
            corpus.push(input);
        }
    }
}

fn fuzz(tries: usize, seeds: &[&str], parse: impl Fn(&str) -> Result<()>) {
    fuzz_bytes(tries, seeds.iter().map(|&seed| seed.into()).collect(), |bytes| parse(&String::from_utf8_lossy(bytes)));
}

fn in_memory<T>(bytes: &[u8], read: impl Fn(&Tables, &Path) -> Result<T>) -> Result<()> {
    let path = Path::new("table");
    read(&Tables::holding(path, bytes), path).map(drop)
}

/// Mutates the `seeds`, each of which the first of the `selections` reads, and reads them with all.
fn fuzz_samples(tries: usize, seeds: &[&[u8]], selections: &[Selection]) {
    fuzz_bytes(tries, seeds.iter().map(|seed| seed.to_vec()).collect(), |bytes| {
        let read = |selection| in_memory(bytes, |tables, path| samples::read(tables, path, selection));
        selections[1..].iter().for_each(|selection| drop(read(selection)));
        read(&selections[0])
    });
}

fn of_column(name: &str) -> Selection {
    Selection { column: Some(Column::named(name)), ..Selection::default() }
}

#[test]
fn samples() {
    let seeds = [
        "Title\n\n,size,seconds\n0,a,1.5\n1,b,\"2\"\n2,a,\n",
        "# size seconds\na 1.5\n#4 7\nb 2.25\n",
        "size seconds\na 1,5\nb 2,25\n",
        "size;seconds\r\na;1.234,5\r\n",
        "size,seconds,unit\na,1m 4s,\nb,1-00:00:02,\nc,15,ms\n",
        "low,seconds,count\n0,1,5\n1,2,9\n2,inf,1\n",
        "JobID   size seconds State\n------- ---- ------- -------\n1       a         12 TIMEOUT\n1.batch           12 FAILED\n",
        "{\"size\": \"a\", \"seconds\": 1.5, \"b\": {\"c\": [1, null]}}\n{\"seconds\": 2}\n",
        r#"{"runs": [{"size": "a", "seconds": "1.5 s"}, {"seconds": "2 ms"}]}"#,
        r#"{"results": [{"command": "seconds", "times": [0.1, 0.2], "exit_codes": [0, 0]}]}"#,
        r#"{"results": [{"command": "seconds", "measurements": [{"time_wall_clock": {"value": 1, "unit": "second"}}]}]}"#,
        "# TYPE seconds histogram\nseconds_bucket{size=\"a\",le=\"0.1\"} 6\nseconds_bucket{size=\"a\",le=\"+Inf\"} 7\n",
    ];
    let size = || Column::named("size");
    let filtered = Layout { filters: vec![(size(), "a".into())], ..Layout::default() };
    let told = Layout { header: Some(Header::Line(1)), lines: Some("..2,4..".into()), ..Layout::default() };
    let selections = [
        of_column("seconds"),
        Selection::default(),
        Selection { layout: filtered, group: Some(Column::Number(1)), ..Selection::default() },
        Selection { layout: told, weight: Some(Weight::Column(Column::Number(3))), ..of_column("2") },
        Selection { censored: vec![Censoring { column: size(), values: vec!["a".into()] }], ..of_column("seconds") },
    ];
    fuzz_samples(3000, &seeds.map(str::as_bytes), &selections);
}

#[test]
fn instants_and_percentiles() {
    let seeds =
        ["start,end\n2025-03-01T10:00:00Z,2025-03-01 11:00:01.5+01:00\n", "start,end\n1740823200.1,1740823201\n"];
    let gaps = Selection { gaps: Some(true), ..of_column("end") };
    fuzz_samples(1500, &seeds.map(str::as_bytes), &[of_column("end - start"), gaps]);
    let percentiles = b"Value Percentile TotalCount 1/(1-Percentile)\n\n1.5 0.0 1 1.00\n2.5 1.0 4\n#[Mean = 2.25]\n";
    fuzz_samples(1000, &[percentiles], &[Selection::default()]);
}

#[test]
fn binary_samples() {
    let npy = matrix::to_bytes(ndarray::Array2::eye(2).view().into_dyn(), true);
    fuzz_samples(1500, &[&npy, include_bytes!("../tests/data/times.xlsx")], &[of_column("2")]);
}

#[test]
fn traces() {
    for (format, seed) in [
        (Format::Jobs, "arrival,r,k,r_f,class,estimate,service\n0,2,1,3,a,1,1 2\n1.5,1,1,,b,,3\n"),
        (Format::Jobs, "JobID|arrival|r|service|State\n1|2025-03-01T10:00:00|2|1-00:02:00|TIMEOUT\n1.0|0|2|0|FAILED\n"),
        (
            Format::Swf,
            "; MaxProcs: 8\n1 0 -1 10 2 -1 -1 2 20 -1 1 1 1 1 1 1 -1 -1\n2 5 -1 9 1 -1 -1 -1 -1 -1 1 1 1 1 1 1 -1 -1\n",
        ),
        (Format::Credence, "100,matdot,4\n200,uncoded,2\n"),
    ] {
        fuzz(3000, &[seed], |text| {
            let location = Location::Inline(text.into());
            let source = trace::Source {
                location,
                format,
                layout: Layout::default(),
                columns: Vec::new(),
                unit: None,
                is_log: false,
                latency_unit: None,
            };
            trace::read(&Tables::default(), &source).map(drop)
        });
    }
}

#[test]
fn faults() {
    let listed = r#"[{"node_id": "a", "event_time": 1, "event_type": "fault_start"},
                     {"node_id": "a", "event_time": 2.5, "event_type": "fault_end"}]"#;
    fuzz(8000, &["server,down,up\n0,10,14\n2,12,\n", listed], |text| {
        in_memory(text.as_bytes(), |tables, path| faults::read(tables, path, 4, &Layout::default(), None))
    });
}

#[test]
fn matrices() {
    let folder = tempfile::tempdir().unwrap();
    let npy = matrix::to_bytes(ndarray::Array2::eye(2).view().into_dyn(), true);
    for (name, seed) in [("a.csv", b",0,1\n0,1.5,2\n1,3,-4e2\n".to_vec()), ("a.npy", npy)] {
        let path = folder.path().join(name);
        fuzz_bytes(1000, vec![seed], |bytes| {
            std::fs::write(&path, bytes).unwrap();
            crate::read_matrix(&path).map(drop)
        });
    }
}

#[test]
fn short_forms() {
    let seeds = ["3..20", "0.1..2:0.1, 5", "fcfs,gang:release=task,queue=group", r#"[1, {"a": "b"}]"#];
    fuzz(5000, &seeds, |text| scenario::parse_values(text).map(drop));
    let seeds =
        ["service=empirical:file=t.csv,where.size=large", "classes.0.r=2", "shape=5x6x7", "expect.latency.p99.max=1"];
    let base = Scenario::from_json(r#"{"classes": [{}], "n": 1}"#).unwrap();
    fuzz(5000, &seeds, |text| {
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        base.clone().set(key, value).map(drop)
    });
}

#[test]
fn scenarios() {
    let seeds = [
        include_str!("../tests/v1/sweep.json"),
        include_str!("../scenarios/classes.json"),
        include_str!("../scenarios/parity-serving.json"),
        include_str!("../validation/mm1-quantiles.json"),
        r#"{"n": 9, "code": "polydot:m=2,p=2,d=1", "load": 0.5, "service": "gamma:shape=2,scale=1", "hedge": {"first": 5, "after": 1}}"#,
    ];
    fuzz(3000, &seeds, |text| {
        scenario::update::with_value(text, "latency.mean", 1.5);
        Grid::new(&Scenario::from_json(text)?).map(drop)
    });
}

#[test]
fn saved_results() {
    let scenario =
        Scenario::from_json(r#"{"n": 3, "k": 2, "arrival_rate": 0.4, "service": "uniform:min=1,max=2"}"#).unwrap();
    let fit = crate::output::report::Results::Fit(crate::lab::fit_times(&[1.0, 1.5, 2.0, 4.0], json!({})).into());
    let seeds = [
        &crate::run(&scenario).unwrap().to_json(),
        &crate::optimize(&scenario).unwrap().to_json(),
        &fit.to_json(),
        include_str!("../tests/v1/results.json"),
    ];
    let seeds = seeds.map(|seed| crate::input::io::json::parse(seed).unwrap().to_string());
    fuzz(600, &seeds.each_ref().map(String::as_str), |text| Plot::from_json(text)?.to_svg().map(drop));
}
