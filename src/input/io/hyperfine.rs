//! The times of one command, from the JSON that `hyperfine --export-json` writes.

use serde_json::Value;

use super::column::{Column, Selection};
use super::json::{self, shorten};
use crate::error::{Error, Result};

pub fn times(text: &str, selection: &Selection) -> Result<Vec<f64>> {
    let export = json::parse(text)?;
    let results = export["results"].as_array().filter(|results| results.iter().any(|it| it["times"].is_array()));
    let other = "holds JSON that is no hyperfine export; save the times one to a line, or list them under `samples`";
    let results = results.ok_or_else(|| Error::input(other))?;

    let by_command = Column::Name("command".into());
    let wanted = match (&selection.column, &selection.filters[..]) {
        (column, []) => column.clone(),
        (None, [(key, command)]) if *key == by_command => Some(Column::Name(command.clone())),
        _ => {
            return Err(Error::input("is a hyperfine export, which has no rows to filter; pick a command by `column`"));
        }
    };
    let result = pick(results, wanted)?;
    let place = format!("`{}`", shorten(command(result), 60));
    if result["exit_codes"].as_array().is_some_and(|codes| codes.iter().any(|code| *code != codes[0])) {
        return Err(Error::input("failed in some runs and not in others; time it again").at(place));
    }
    let time = |time: &Value| time.as_f64().filter(|&time| time >= 0.0);
    let times = result["times"].as_array().and_then(|times| times.iter().map(time).collect::<Option<Vec<f64>>>());
    let refusal = || Error::input("has no list of times; export it again").at(place);
    times.filter(|times| !times.is_empty()).ok_or_else(refusal)
}

fn command(result: &Value) -> &str {
    result["command"].as_str().unwrap_or_default()
}

/// Picks a command by its number, by its text, or by a part of its text that no other has.
fn pick(results: &[Value], wanted: Option<Column>) -> Result<&Value> {
    let with =
        |holds: &dyn Fn(&str) -> bool| results.iter().filter(|result| holds(command(result))).collect::<Vec<_>>();
    let matches = match &wanted {
        None => with(&|_| true),
        Some(Column::Number(number)) => results.get(number - 1).into_iter().collect(),
        Some(Column::Name(name)) => {
            let closest_first = [with(&|it| it == name), with(&|it| it.ends_with(name)), with(&|it| it.contains(name))];
            closest_first.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
        }
    };
    if let [only] = matches[..] {
        return Ok(only);
    }
    let listed = results.iter().zip(1..).map(|(result, number)| format!("{number} `{}`", shorten(command(result), 60)));
    let problem = if matches.is_empty() { "has no such command" } else { "has several commands" };
    let listed = shorten(&Vec::from_iter(listed).join(", "), 400);
    Err(Error::input(format!("{problem}; set `column` to one of {listed}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_picked_by_number_or_by_what_only_it_has() {
        let export = r#"{"results": [{"command": "./sort", "times": [1]}, {"command": "./sort -r x", "times": [2, 3]},
            {"command": "flaky", "times": [4, 0], "exit_codes": [0, 1]}]}"#;
        let read =
            |column| times(export, &Selection { column, ..Selection::default() }).map_err(|error| error.to_string());
        let named = |name: &str| read(Some(Column::Name(name.into())));
        assert_eq!(
            [named("sort"), named("-r"), read(Some(Column::Number(2)))],
            [vec![1.0], vec![2.0, 3.0], vec![2.0, 3.0]].map(Ok)
        );
        for (result, part) in [
            (read(None), "several"),
            (named("so"), "several"),
            (named("z"), "2 `./sort -r x`"),
            (named("flaky"), "failed"),
        ] {
            assert!(result.unwrap_err().contains(part), "{part}");
        }
    }
}
