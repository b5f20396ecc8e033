//! Every policy on random systems, judged from the logs alone.

use std::collections::BTreeMap;

use kofn::Rng;

use crate::{Desk, up_to};

const FCFS: [&str; 3] = ["fcfs", "fcfs:placement=round-robin", "fcfs:placement=shortest-queue"];
const GANGS: [&str; 4] = ["gang", "gang:order=shortest-first", "gang:order=first-fit", "backfill"];
const LOGS: &str = "--job-log jobs.csv --task-log tasks.csv";

/// The numbers of each row, with a finished task's outcome as 1.
fn rows(desk: &Desk, name: &str) -> Vec<Vec<f64>> {
    let cell = |cell: &str| cell.parse().unwrap_or(f64::from(u8::from(cell == "finished")));
    desk.read(name).lines().skip(1).map(|line| line.split(',').map(cell).collect()).collect()
}

fn assert_legal(desk: &Desk, holds: bool, context: &str) {
    let (jobs, mut tasks) = (rows(desk, "jobs.csv"), rows(desk, "tasks.csv"));
    let near = |a: f64, b: f64| (a - b).abs() <= 1e-8;
    let released = |task: &[f64]| if holds { task[4].max(jobs[task[0] as usize][3]) } else { task[4] };
    tasks.sort_by(|a, b| (a[2], a[3], released(a)).partial_cmp(&(b[2], b[3], released(b))).unwrap());
    for pair in tasks.windows(2).filter(|pair| pair[0][2] == pair[1][2]) {
        assert!(released(&pair[0]) <= pair[1][3] + 1e-8, "a server runs two tasks: {pair:?} in {context}");
    }
    let mut by_job: BTreeMap<usize, Vec<&Vec<f64>>> = BTreeMap::new();
    tasks.iter().for_each(|task| by_job.entry(task[0] as usize).or_default().push(task));
    for (index, job) in jobs.iter().enumerate() {
        let (&[number, arrival, start, finish, _, cost, r, k, ..], own) = (&job[..], &by_job[&index]) else { panic!() };
        let mut ends: Vec<f64> = own.iter().filter(|task| task[5] == 1.0).map(|task| task[4]).collect();
        ends.sort_by(f64::total_cmp);
        let facts = [
            number as usize == index && own.len() <= r as usize,
            own.windows(2).all(|pair| pair[0][2] != pair[1][2]),
            arrival <= start && near(start, own.iter().map(|task| task[3]).fold(f64::INFINITY, f64::min)),
            near(ends[k as usize - 1], finish),
            near(cost, own.iter().map(|task| released(task) - task[3]).sum()),
        ];
        assert_eq!(facts, [true; 5], "{job:?} with {own:?} in {context}");
    }
}

#[test]
#[ignore = "it is slow, so CI runs it"]
fn schedules_of_random_classes_are_legal() {
    let desk = Desk::new();
    for seed in 0..66 {
        let (rng, choice) = (&mut Rng::new(seed), seed as usize % 11);
        let n = up_to(rng, 12);
        let policy = match FCFS.get(choice) {
            Some(policy) => format!("--policy {policy}"),
            None => format!(
                "--policy {} --set policy.release={}",
                GANGS[choice % 4],
                if choice < 7 { "job" } else { "task" }
            ),
        };
        let mut class = |name: &str| {
            let r_f = up_to(rng, n);
            let r = if choice < 3 { up_to(rng, r_f) } else { r_f };
            let services = [r#""exponential:mean=1""#, r#"{"kind":"empirical","samples":[0,1,1,3]}"#, "2"];
            format!(
                r#"{{"name":"{name}","r_f":{r_f},"r":{r},"k":{},"service":{}}}"#,
                up_to(rng, r),
                services[up_to(rng, 3) - 1]
            )
        };
        let classes = format!("--set classes=[{},{},{}]", class("a"), class("b"), class("c"));
        let gaps = ["1", "exponential:mean=0.5", "exponential:mean=3"][up_to(rng, 3) - 1];
        let cancel = if seed % 3 == 0 { 0.25 } else { 0.0 };
        let flags = format!(
            "run -n {n} {policy} {classes} --set interarrival={gaps} --set overhead.cancel={cancel} --set run.batch=200"
        );
        let output = desk.kofn(&format!("{flags} --jobs 400 {LOGS}"));
        assert_eq!(output.code, 0, "{flags}: {}", output.stderr);
        assert_legal(&desk, (3..7).contains(&choice), &flags);
    }
}

#[test]
fn arrivals_find_as_many_jobs_as_littles_law_says() {
    let desk = Desk::new();
    for (seed, policy) in (0..).zip(FCFS.iter().chain(&GANGS)) {
        let rng = &mut Rng::new(seed);
        let (n, r) = (6 + up_to(rng, 6), 1 + up_to(rng, 4));
        let classes = format!(r#"[{{"name":"a","r":1,"k":1}},{{"name":"b","r":{r},"k":{}}}]"#, up_to(rng, r));
        let rate = 0.4 * n as f64 / r as f64;
        let flags = format!(
            "run -n {n} --policy {policy} --lambda {rate} --service uniform:min=0,max=2 --set classes={classes}"
        );
        let mean = desk.json(&format!("{flags} --jobs 320000 {LOGS}"))["latency"]["mean"].clone();
        assert_legal(&desk, !policy.starts_with("fcfs"), &flags);

        let (mut present, mut found) = (Vec::new(), Vec::new());
        for job in rows(&desk, "jobs.csv") {
            present.retain(|&finish| finish > job[1]);
            found.push(present.len() as f64);
            present.push(job[3]);
        }
        let stretches: Vec<f64> =
            found.chunks_exact(found.len() / 20).map(|it| it.iter().sum::<f64>() / it.len() as f64).collect();
        let jobs = stretches.iter().sum::<f64>() / 20.0;
        let se = (stretches.iter().map(|it| (it - jobs).powi(2)).sum::<f64>() / 380.0).sqrt();
        let [value, high] = ["value", "high"].map(|end| rate * mean[end].as_f64().unwrap());
        assert!((jobs - value).abs() < 4.0 * se.hypot((high - value) / 2.0), "{flags}: {jobs} ± {se} against {value}");
    }
}

/// Its arrival, width, time and estimate.
type Job = [usize; 4];

/// The starts of the jobs, by the words of the model and with no thought for speed; and each head's first reservation.
fn by_the_book(n: usize, jobs: &[Job], policy: &str) -> (Vec<usize>, Vec<Option<usize>>) {
    let (mut starts, mut reserved) = (vec![None::<usize>; jobs.len()], vec![None; jobs.len()]);
    for now in 0.. {
        let mut queue: Vec<usize> = (0..jobs.len()).filter(|&i| jobs[i][0] <= now && starts[i].is_none()).collect();
        queue.sort_by_key(|&i| if policy.ends_with("shortest-first") { jobs[i][3] } else { 0 });
        let mut reservation: Option<(usize, usize)> = None;
        for i in queue {
            let [_, width, _, estimate] = jobs[i];
            let running = || {
                starts.iter().zip(jobs).filter_map(|(start, job)| Some((start.filter(|it| it + job[2] > now)?, job)))
            };
            let free_at =
                |time| n - running().filter(|(start, job)| start + job[3] > time).map(|(_, job)| job[1]).sum::<usize>();
            let fits = width + running().map(|(_, job)| job[1]).sum::<usize>() <= n;
            match &mut reservation {
                None if fits => {}
                None if policy == "backfill" => {
                    let time = (now..).find(|&time| free_at(time) >= width).unwrap();
                    reservation = Some((time, free_at(time) - width));
                    reserved[i].get_or_insert(time);
                    continue;
                }
                None if policy.ends_with("first-fit") => continue,
                None => break,
                Some((time, _)) if fits && now + estimate <= *time => {}
                Some((_, spare)) if fits && width <= *spare => *spare -= width,
                Some(_) => continue,
            }
            starts[i] = Some(now);
        }
        if starts.iter().all(Option::is_some) {
            break;
        }
    }
    (starts.into_iter().flatten().collect(), reserved)
}

#[test]
fn gangs_start_when_the_model_says_and_exact_backfilling_never_delays_the_head() {
    let desk = Desk::new();
    for seed in 0..160 {
        let (rng, policy) = (&mut Rng::new(seed), GANGS[(seed as usize % 6).min(3)]);
        let (n, mut arrival) = (1 + up_to(rng, 15), 0);
        let job = |_| {
            arrival += up_to(rng, 4) - 1;
            let (most, time) = (up_to(rng, n), up_to(rng, 9));
            [arrival, up_to(rng, most), time, if seed % 2 == 0 { time } else { time + up_to(rng, 8) - 1 }]
        };
        let jobs: Vec<Job> = (0..60).map(job).collect();
        let row = |[arrival, r, time, estimate]: &Job| format!("{arrival},{r},{r},{time},{estimate}\n");
        desk.write("t.csv", format!("arrival,r,k,service,estimate\n{}", jobs.iter().map(row).collect::<String>()));
        assert_eq!(desk.kofn(&format!("run -n {n} --set trace=t.csv --policy {policy} {LOGS}")).code, 0);
        assert_legal(&desk, true, policy);

        let starts: Vec<usize> = rows(&desk, "jobs.csv").iter().map(|job| job[2] as usize).collect();
        let (expected, reserved) = by_the_book(n, &jobs, policy);
        assert_eq!(starts, expected, "{policy}, seed {seed}");
        assert!(starts.iter().zip(reserved).all(|(&start, reserved)| reserved.is_none_or(|it| start <= it)), "{seed}");
    }
}
