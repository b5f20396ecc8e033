//! What the commands show and save of the samples that they rest on.

use serde_json::Value;

use crate::{Desk, common};

const SYSTEM: &str = "-n 4 -k 1 --lambda 0.5 --jobs 20000 --service empirical:file=times.txt";
const TIMES: &str = "1.5\n0.5\n2.5\n1.25\n0.75\n";
/// As `sha256sum` gives it.
const HASH: &str = "5aa9d5dfc6879cfcffbbcea41931d51eccc7d859eee708536070df9fdba76ec6";

#[test]
fn saved_results_are_not_run_again_on_changed_data() {
    for command in ["run", "sweep --vary r=1,2", "optimize", "estimate"] {
        let desk = Desk::new();
        let saved = desk.write("times.txt", TIMES).json(&format!("{command} {SYSTEM}"));
        assert_eq!(saved["scenario"]["sha256"].as_object().unwrap().values().collect::<Vec<_>>(), [HASH], "{command}");
        assert_eq!(saved["read"][0]["sha256"], HASH);

        let again = format!("{} again.json", command.split(' ').next().unwrap());
        desk.write("again.json", saved["scenario"].to_string());
        assert_eq!(desk.json(&again)["scenario"], saved["scenario"]);
        let refused = desk.write("times.txt", TIMES.replace("2.5", "3.5")).kofn(&again);
        assert!(refused.code == 2 && refused.stderr.contains("times.txt has changed"), "{}", refused.stderr);

        let remedy = refused.stderr.split_once("give ").unwrap().1.trim();
        let anew = desk.json(&format!("{again} {remedy}"));
        assert!(anew["read"][0]["sha256"].as_str().is_some_and(|hash| hash != HASH));
    }
}

#[test]
fn tables_and_plots_put_the_data_interval_first() {
    let desk = Desk::new();
    desk.write("times.txt", TIMES);
    for command in ["run", "sweep --vary r=1,2", "optimize", "optimize --vary n=3,4"] {
        let system = if command.contains("n=") { &SYSTEM[5..] } else { SYSTEM };
        let output = desk.kofn(&format!("{command} {system} --out saved.json --plot first.svg"));
        assert!(output.stdout.contains("data interval") && output.stdout.contains("times.txt"), "{}", output.stdout);
        assert_eq!(output.stdout.contains("rests on 5 samples"), command.starts_with("optimize"));
        desk.kofn("plot saved.json --out again.svg");
        assert!(desk.read("first.svg").contains("data interval") && desk.read("first.svg") == desk.read("again.svg"));
    }
    let header = desk.kofn(&format!("run {SYSTEM} --format csv")).stdout;
    assert!(header.contains("latency.mean.high,latency.mean.data_low,latency.mean.data_high"), "{header}");
}

/// The times of the first tasks of a run, by a column of its log, in the order in which they started or were forked.
fn task_times(arguments: &str, by: usize) -> Vec<Vec<f64>> {
    let (desk, rows) = (Desk::new(), Value::from_iter(1..=7));
    let service = format!("--service empirical:samples={rows},exact=true");
    let output = desk.kofn(&format!("run -n 4 --lambda 0.1 --jobs 3200 --task-log tasks.csv {service} {arguments}"));
    assert_eq!(output.code, 0, "{}", output.stderr);
    let cells = |line: &str| line.split(',').take(5).map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>();
    let mut tasks: Vec<Vec<f64>> = desk.read("tasks.csv").lines().skip(1).map(cells).collect();
    tasks.sort_by(|a, b| if by == 0 { a.partial_cmp(b).unwrap() } else { a[3].total_cmp(&b[3]) });
    let of = |server: usize| tasks.iter().filter(move |task| by == 0 || task[by] == server as f64);
    (0..if by == 0 { 1 } else { 4 })
        .map(|server| of(server).map(|task| (task[4] - task[3]).round()).collect())
        .collect()
}

#[test]
fn cursors_go_round_the_table_whatever_the_widths_of_jobs() {
    let classes = r#"--set classes=[{"name":"a","r":1,"k":1},{"name":"b","r":3,"k":3}] --policy gang"#;
    for (order, by) in [("job", 0), ("server", 2)] {
        for system in [classes, "-r 2 -k 2"] {
            for times in task_times(&format!("{system} --set service.order={order}"), by) {
                assert!(times.len() > 20, "{order}: {times:?}");
                assert!(times.windows(2).all(|pair| pair[1] == pair[0] % 7.0 + 1.0), "{order}, {system}: {times:?}");
            }
        }
    }
}

#[test]
fn the_shipped_timings_need_no_order() {
    let sweep =
        Desk::new().json(&format!("sweep {} --vary r=9,12", common::root().join("scenarios/timings.json").display()));
    assert!(sweep["points"].as_array().unwrap().iter().all(|point| point["status"] == "ok"));
}
