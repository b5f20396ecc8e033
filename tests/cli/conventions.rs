//! What users expect of any command.

use std::process::Stdio;

use crate::{Desk, SYSTEM, finish};

#[test]
fn every_command_has_an_example_and_is_completed() {
    let desk = Desk::new();
    let help = desk.kofn("--help").stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<&str> = names.filter(|name| !["", "help"].contains(name)).collect();
    assert!(names.contains(&"run") && names.contains(&"schema"));
    let scripts = ["bash", "zsh", "fish"].map(|shell| desk.kofn(&format!("completions {shell}")).stdout);
    for name in names {
        assert!(desk.kofn(&format!("{name} --help")).stdout.contains(&format!("Example:\n  kofn {name}")), "{name}");
        assert!(scripts.iter().all(|script| script.contains(name) && script.contains("arrival-rate")));
    }
}

#[test]
fn no_color_wins_over_a_wish_for_colour() {
    let desk = Desk::new();
    let help =
        |no_color| finish(desk.command(["--help"]).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color), "").stdout;
    assert!(help("").contains('\u{1b}') && !help("1").contains('\u{1b}'));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let desk = Desk::new();
    let log = format!("run {SYSTEM} --quiet {}", if cfg!(unix) { "--job-log /dev/stdout" } else { "" });
    for arguments in ["schema", "completions zsh", "--help", &format!("estimate {SYSTEM}"), log.trim()] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = desk.command(arguments.split(' ')).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}");
    }
}

#[test]
fn outputs_that_cannot_all_be_kept_are_refused_before_the_work() {
    let desk = Desk::new();
    desk.write("d/keep", "");
    for outputs in ["--out o.csv --job-log d/../o.csv", "--out o.json/", &format!("--out {}.csv", "o".repeat(300))] {
        let output = desk.kofn(&format!("run {SYSTEM} {outputs}"));
        assert_eq!((output.code, &*output.stdout), (2, ""), "{outputs}");
    }
}
