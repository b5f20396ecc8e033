//! The times of one command, from the JSON that `hyperfine --export-json` writes in its versions 1 and 2.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::selection::{Selection, Weight};
use super::{SampleFile, rows};
use crate::error::{Error, Result};
use crate::input::io::cell::same_name;
use crate::input::io::json::{plain, shorten};
use crate::input::io::table::{Column, Origin, Table, Transcript, refuse_given};

const FORMAT: &str = "a hyperfine export";
const EXIT_CODE: &str = "exit_code";

/// What the text holds for each command, if it is such an export.
pub fn results(text: &str) -> Option<Vec<Value>> {
    #[derive(Deserialize)]
    struct Export {
        results: Vec<Value>,
    }
    let Export { results } = serde_json::from_str(text).ok()?;
    results.first()?["command"].is_string().then_some(results)
}

/// The runs become a table of `time` and `exit_code`, so that `where` and `censored` can deal with those that failed.
pub fn read(results: &[Value], selection: &Selection) -> Result<SampleFile> {
    selection.layout.allow_only(&["lines", "where"], FORMAT)?;
    let unused = selection.keys_of_rows().into_iter().filter(|(key, _)| *key != "censored");
    refuse_given(unused.chain([("unit", selection.unit.is_some())]), FORMAT)?;
    let mut of_runs = Selection { column: Some(Column::Number(1)), weight: Some(Weight::None), ..selection.clone() };
    let filters = &mut of_runs.layout.filters;
    let by_command = filters.extract_if(.., |(column, _)| *column == Column::named("command")).last();
    let result = match (by_command, &selection.column) {
        (Some(_), Some(_)) => return Err(Error::input("has its command named by `column` and by `where`; keep one")),
        (Some((_, command)), None) => pick(results, Some(&Column::Name(command)))?,
        (None, column) => pick(results, column.as_ref())?,
    };

    let command = shorten(command(result), 60);
    let mut read_runs = || {
        let runs = runs(result).ok_or_else(|| Error::input("has no list of times; export it again"))?;
        if !of_runs.other_columns().any(|column| same_name(&column.to_string(), EXIT_CODE)) {
            check_exit_codes(&runs)?;
        }
        let mut transcript = Transcript::new(None);
        transcript.names = vec!["time".into(), EXIT_CODE.into()];
        runs.iter().try_for_each(|run| transcript.push(run))?;
        of_runs.gaps = Some(false);
        rows::read(&Table::of_records(transcript, Origin::List, &of_runs.layout)?, &of_runs)
    };
    let mut found = read_runs().map_err(|error| error.at(format!("`{command}`")))?;
    found.reading.column = Some(command);
    Ok(found)
}

/// The time and the exit code of each run.
fn runs(result: &Value) -> Option<Vec<[String; 2]>> {
    let run = |time: &Value, unit: &str, code: Option<&Value>| {
        let code = match code {
            None => "0".into(),
            Some(Value::Null) => "signal".into(),
            Some(code) => code.as_f64().map_or_else(|| plain(code), |code| code.to_string()),
        };
        (!time.is_null()).then(|| [format!("{} {unit}", plain(time)), code])
    };
    let runs: Option<Vec<_>> = match result["measurements"].as_array() {
        Some(measurements) => (measurements.iter().map(|it| (&it["time_wall_clock"], it.get(EXIT_CODE))))
            .map(|(time, code)| run(&time["value"], time["unit"].as_str()?, code))
            .collect(),
        None => (result["times"].as_array()?.iter().enumerate())
            .map(|(index, time)| run(time, "s", result["exit_codes"].get(index)))
            .collect(),
    };
    runs.filter(|runs| !runs.is_empty())
}

fn check_exit_codes(runs: &[[String; 2]]) -> Result<()> {
    let failed = Vec::from_iter(runs.iter().map(|[_, code]| code).filter(|code| *code != "0"));
    let Some(first) = failed.first() else { return Ok(()) };
    let codes = shorten(&failed.iter().unique().join(","), 40);
    Err(Error::input(if failed.len() == runs.len() {
        format!(
            "every run exited with {codes}; mend the command, or if that is no failure set `where` to {EXIT_CODE}={first}"
        )
    } else {
        let remedy = format!("set `where` to {EXIT_CODE}=0, or `censored` to {EXIT_CODE}={codes}");
        format!("failed in {} of {} runs; time it again, or {remedy}", failed.len(), runs.len())
    }))
}

fn command(result: &Value) -> &str {
    result["command"].as_str().unwrap_or_default()
}

/// Picks a command by its number, by its name or its text, or by a part of its text that no other has.
fn pick<'a>(results: &'a [Value], wanted: Option<&Column>) -> Result<&'a Value> {
    let with = |holds: &dyn Fn(&Value) -> bool| Vec::from_iter(results.iter().filter(|result| holds(result)));
    let matches = match wanted {
        None => with(&|_| true),
        Some(Column::Number(number)) => results.get(number - 1).into_iter().collect(),
        Some(Column::Name(name)) => {
            let closest_first = [
                with(&|result| command(result) == name || result["name"] == **name),
                with(&|result| command(result).ends_with(name)),
                with(&|result| command(result).contains(name)),
            ];
            closest_first.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
        }
    };
    if let [only] = matches[..] {
        return Ok(only);
    }
    let mut listed =
        results.iter().zip(1..).map(|(result, number)| format!("{number} `{}`", shorten(command(result), 60)));
    let problem = if matches.is_empty() { "has no such command" } else { "has several commands" };
    Err(Error::input(format!("{problem}; set `column` to one of {}", shorten(&listed.join(", "), 400))))
}
