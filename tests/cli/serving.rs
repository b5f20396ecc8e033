//! The logs and the timeline of parity serving.

use crate::Desk;

const SYSTEM: &str = "-n 3 --lambda 2 --service exponential:rate=1 --set serving=parity:k=2 --jobs 4000";

fn rows(text: &str) -> Vec<Vec<&str>> {
    text.lines().skip(1).map(|line| line.split(',').collect()).collect()
}

#[test]
fn each_query_is_answered_by_its_task_or_by_the_rest_of_its_group() {
    let desk = Desk::new();
    assert_eq!(desk.kofn(&format!("run {SYSTEM} --job-log j.csv --task-log t.csv --timeline t.svg")).code, 0);
    let (job_log, task_log) = (desk.read("j.csv"), desk.read("t.csv"));
    let (jobs, tasks) = (rows(&job_log), rows(&task_log));
    let number = |cell: &str| cell.parse::<f64>().unwrap();
    // The server, the start and the end of a task.
    let task = |job: &str, task: &str| {
        let row = tasks.iter().find(|row| row[..2] == [job, task]).unwrap();
        [2, 3, 4].map(|column| number(row[column]))
    };
    let (mut parity_servers_free, mut reconstructed) = ([0.0_f64; 2], 0);
    for group in jobs.chunks_exact(2) {
        let ([server, start, end], own) = (task(group[1][0], "1"), [0, 1].map(|i| task(group[i][0], "0")));
        // The parity task waits for the last query of its group, and then for the first of two more servers.
        let first_free = parity_servers_free[0].min(parity_servers_free[1]);
        assert!((start - number(group[1][1]).max(first_free)).abs() < 1e-9, "{group:?}");
        parity_servers_free[server as usize - 3] = end;
        for (i, query) in group.iter().enumerate() {
            let decoded = end.max(own[1 - i][2]);
            let cost = own[i][2] - own[i][1] + (end - start) / 2.0;
            assert!(
                (number(query[3]) - own[i][2].min(decoded)).abs() + (number(query[5]) - cost).abs() < 1e-9,
                "{query:?}"
            );
            assert_eq!(query[9], if decoded < own[i][2] { "reconstructed" } else { "direct" });
            reconstructed += usize::from(decoded < own[i][2]);
        }
    }
    assert!(reconstructed > 10 && desk.read("t.svg").contains("<rect"));
}

#[test]
fn a_batch_waits_until_the_parity_servers_are_empty_too() {
    let desk = Desk::new();
    // A parity task takes 10. It comes with the second query, which is 1 or 3 after the first.
    let system = "-n 2 --service 1 --set serving=parity:k=2 --set speeds=[1,1,0.1] --jobs 200 --set run.replications=2";
    for (arrivals, period) in [("--lambda 0", 11.0), ("--set interarrival=3 --set run.batch=2", 13.0)] {
        assert_eq!(desk.kofn(&format!("run {system} {arrivals} --task-log t.csv")).code, 0);
        let log = desk.read("t.csv");
        let starts: Vec<f64> =
            rows(&log).iter().filter(|row| row[2] == "2").map(|row| row[3].parse().unwrap()).collect();
        assert!(starts.len() == 50 && starts.windows(2).all(|it| it[1] - it[0] == period), "{starts:?}");
    }
}
