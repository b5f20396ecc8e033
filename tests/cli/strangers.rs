//! Whatever it is given, kofn answers or refuses: it neither panics nor hangs. `KOFN_FUZZ=N` tries N times as much.

use std::process::Stdio;
use std::time::{Duration, Instant};

use kofn::Rng;

use crate::{Desk, up_to};

/// Far longer than any of these takes, so that a hang fails the test and names its cause.
const HANG: Duration = Duration::from_secs(120);

const NUMBERS: &str =
    "0 -0 -1 1 2 3 7 0.5 0.999999 1e-9 1e-300 5e-324 1e9 1e18 1e300 1.7e308 null true x [] {} =1+1 <&";

fn one_of<'a>(words: &'a str, rng: &mut Rng) -> &'a str {
    let words: Vec<&str> = words.split_whitespace().collect();
    words[up_to(rng, words.len()) - 1]
}

/// Each `$` becomes an awkward value.
fn filled(template: &str, rng: &mut Rng) -> String {
    let mut parts = template.split('$');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + one_of(NUMBERS, rng) + part)
}

/// `case` prepares a desk, and gives the arguments.
fn survives(tries: usize, case: impl Fn(&Desk, &mut Rng) -> String) {
    let times: usize = std::env::var("KOFN_FUZZ").map_or(1, |times| times.parse().unwrap());
    let (mut rng, mut answered, mut faults) = (Rng::new(times as u64), 0, Vec::new());
    for _ in 0..tries * times {
        let desk = Desk::new();
        let (arguments, start) = (case(&desk, &mut rng), Instant::now());
        let errors = std::fs::File::create(desk.0.path().join("errors")).unwrap();
        let mut command = desk.command(arguments.split_whitespace());
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(errors).spawn().unwrap();
        while child.try_wait().unwrap().is_none() && start.elapsed() < HANG {
            std::thread::sleep(Duration::from_millis(1));
        }
        let (code, errors) = (child.kill().and_then(|()| child.wait()).unwrap().code(), desk.read("errors"));
        match code {
            Some(0 | 3) => answered += 1,
            Some(1 | 2) if errors.contains("error: ") => {}
            _ => faults.push(format!("{code:?} from kofn {arguments}: {errors}")),
        }
        if let Ok(svg) = std::fs::read_to_string(desk.0.path().join("p.svg")) {
            let is_sound = roxmltree::Document::parse(&svg).is_ok() && !svg.contains("NaN");
            faults.extend((!is_sound).then(|| format!("a broken plot from kofn {arguments}")));
        }
    }
    assert!(faults.is_empty() && answered > tries / 20, "{}", faults.join("\n"));
}

const SYSTEM: &str =
    r#"{"n": 4, "r": 3, "k": 2, "arrival_rate": 0.3, "service": "exponential:rate=1", "run": {"max_jobs": 2000}}"#;

#[test]
fn scenarios_and_their_plots() {
    const SETTINGS: &str = r#"n=$ r=$ r_f=$ k=$ arrival_rate=$ load=$ interarrival=$ service=$ service.shift=$ service.factor=$
        service.rate=$ service=pareto:scale=$,shape=2 service=pareto:scale=1,shape=$ service=weibull:shape=$,scale=1
        service=gamma:shape=$,scale=1 service=lognormal:mu=$,sigma=1 service=lognormal:mean=1,sd=$ service=uniform:min=0,max=$
        service={"kind":"empirical","samples":[$,1]} job_size=$ speeds=$ speeds=[1,1,1,$] deadline=$ split=true overhead.task=$
        overhead.cancel=$ overhead.decode=$ hedge={"first":2,"after":$} failures={"up":$,"down":1}
        failures={"up":"exponential:mean=9","down":$} classes=[{"name":"a"},{"name":"b","weight":$}] adapt.explore=$
        code=mds:k=$ code=matdot:p=$ policy=gang policy=backfill policy.busy=share cancel=none run.seed=$ run.precision=$
        run.quantiles=[$] run.batch=$ run.replications=$ optimize.budget=$"#;
    survives(100, |desk, rng| {
        desk.write("s.json", SYSTEM);
        let settings: String =
            (0..up_to(rng, 2)).map(|_| format!(" --set {}", filled(one_of(SETTINGS, rng), rng))).collect();
        let command = one_of("run run run estimate optimize sweep,--vary=run.warmup=10..11", rng).replace(',', " ");
        format!("{command} s.json{settings} --plot p.svg")
    });
}

#[test]
fn flags() {
    const COMMANDS: &str = "run,s.json,--threads=$ run,s.json,--timeline=p.svg,--window=$..$ run,s.json,--format=$ run,$
        run,s.json,--series=s.csv,--series=p.svg,--window=$..$ run,s.json,--series=s.csv,--window=0..9,--bins=$
        sweep,s.json,--vary=r=$..$ sweep,s.json,--vary=$=$ sweep,s.json,--vary=r=2..3,--baseline=r=$
        estimate,s.json,--vary=load=$..$:$ optimize,s.json,--r-max=$,--budget=$ check,s.json,--set=expect.cost.mean.max=$
        codes,--code=matdot:p=$,-r=$ codes,--code=uncoded,-r=3,--shape=$x$x1 fit,t.csv,--column=$,--where=$=$
        multiply,t.csv,t.csv,--code=mds:k=$,-r=$,--lose=$,--out=c.csv plot,r.json,--out=p.svg,--x=$ plot,r.json,--out=p.svg,--y=wait.p90,--log=y completions,$";
    survives(150, |desk, rng| {
        desk.write("s.json", SYSTEM).write("t.csv", "1.5,2\n3,4\n").write("r.json", include_str!("../v1/results.json"));
        filled(one_of(COMMANDS, rng), rng).replace(',', " ")
    });
}

#[test]
fn tables() {
    survives(100, |desk, rng| {
        let (header, row, command) = [
            ("seconds", "$", "fit t.csv --plot p.svg"),
            ("seconds", "$", "run s.json --service empirical:file=t.csv --plot p.svg"),
            ("arrival,r,k,service", "$,2,1,$", "run s.json --set trace=t.csv --timeline p.svg"),
            ("server,down,up", "1,$,$", "run s.json --set failures.trace=t.csv --plot p.svg"),
            ("", "$", "multiply t.csv one.csv --code matdot:p=2 -r 3 --out c.csv"),
        ][up_to(rng, 5) - 1];
        let rows: String = (1..up_to(rng, 4)).map(|_| filled(row, rng) + "\n").collect();
        desk.write("s.json", SYSTEM).write("one.csv", "2\n").write("t.csv", format!("{header}\n{rows}"));
        // The rows go with the arguments, for a failure to show.
        format!(
            "{command} {}",
            if command.starts_with("run") {
                format!("--set description={}", rows.replace('\n', "/"))
            } else {
                String::new()
            }
        )
    });
}
