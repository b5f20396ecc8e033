//! Every kind of table gives the numbers of the clean file, however it is saved.

use itertools::iproduct;

use crate::Desk;
use crate::errors::assert_refused;

/// Each with the command that reads it.
const TABLES: [(&str, &str); 4] = [
    (
        "load,seconds\n2,0.5\n2,1.25\n3,9\n2,12.75",
        "estimate s.json --service empirical:file=t,column=seconds,where.load=2",
    ),
    ("arrival,r,k,service\n0,2,1,1.5\n0.25,4,2,2\n0.5,1,1,0.75", "run -n 4 --set trace=t"),
    ("server,down,up\n3,0.5,1.25\n0,0.25,9\n2,0,2.5", "run s.json --set failures.trace=t --set run.batch=1 --jobs 2"),
    ("a,b\n1.5,-2\n3,4.25\n7,0.5", "multiply t b.csv --code uncoded -r 1 --out c.csv"),
];

/// What a command printed, without the line that says what it read.
fn numbers(stdout: &str) -> String {
    stdout.lines().filter(|line| !line.starts_with("read ")).collect()
}

fn saved(clean: &str, separator: &str, [has_index, is_quoted, has_title, is_from_windows]: [bool; 4]) -> Vec<u8> {
    let cell = |cell: &str| {
        let cell = if separator == ";" { cell.replace('.', ",") } else { cell.to_uppercase() };
        if is_quoted { format!("\"{cell}\"") } else { cell }
    };
    let line = |(row, line): (usize, &str)| {
        let index = has_index.then(|| row.checked_sub(1).map_or(String::new(), |row| row.to_string()));
        index.into_iter().chain(line.split(',').map(cell)).collect::<Vec<_>>().join(separator) + "\n"
    };
    let title = if has_title { "Runs of May\n\n# by me\n" } else { "" };
    let text = title.to_owned() + &clean.lines().enumerate().map(line).collect::<String>();
    match is_from_windows {
        true => format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        false => text.into(),
    }
}

#[test]
fn the_form_of_a_table_changes_no_number() {
    let desk = Desk::new();
    desk.write("s.json", r#"{"n": 4, "k": 2, "interarrival": 9, "service": 1}"#).write("b.csv", "1\n2\n");
    for (clean, command) in TABLES {
        let answer = |table: &[u8]| {
            let output = desk.write("t", table).write("c.csv", "").kofn(&format!("{command} --quiet"));
            assert_eq!(output.code, 0, "{}: {}", String::from_utf8_lossy(table), output.stderr);
            numbers(&output.stdout) + &desk.read("c.csv")
        };
        let expected = answer(clean.as_bytes());
        for (separator, form) in iproduct!([",", ";", "\t", "  "], 0..16) {
            let table = saved(clean, separator, std::array::from_fn(|bit| form >> bit & 1 == 1));
            assert_eq!(answer(&table), expected, "{}", String::from_utf8_lossy(&table));
        }
    }
}

#[test]
fn a_title_or_a_gap_moves_no_column() {
    let desk = Desk::new();
    desk.write("s.json", r#"{"n": 4, "r": 2, "k": 1, "interarrival": 9, "service": 1}"#);
    let (jobs, faults) =
        ("run s.json --set trace=t -q", "run s.json --set failures.trace=t --set run.batch=1 --jobs 2 -q");
    for (command, clean, saved) in [
        (jobs, "arrival;service\n0;1 5\n10;2 6\n", "arrival,service\n0,1 5\n10,2 6\n"),
        (jobs, "arrival,service\n0,1\n1,2\n", "Arrival times\narrival service\n0 1\n1 2\n"),
        (faults, "server,down,up\n0,0,14\n1,12,30\n", "Fault log\n0 0 14\n1 12 30\n"),
        (faults, "server,down,up\n0,0,14\n1,11,\n", "0,0,14\n1,11,\n"),
    ] {
        let [clean, found] = [clean, saved].map(|table| desk.write("t", table).kofn(command));
        assert_eq!((found.code, numbers(&found.stdout)), (0, numbers(&clean.stdout)), "{saved}: {}", found.stderr);
    }
    let output = desk.write("t", "arrival service\n0 1 5\n10 2 6\n").kofn(jobs);
    assert_refused(output, &["each of its 3 columns", "by spaces"]);
}

#[test]
fn a_point_that_may_part_thousands_is_refused_in_every_table() {
    let desk = Desk::new();
    desk.write("s.json", r#"{"n": 4, "k": 2, "interarrival": 9, "service": 1}"#).write("b.csv", "1\n2\n");
    let tables = [
        "load;seconds\n2;850\n2;1.200",
        "arrival;r;k;service\n0;1;1;850\n900;1;1;1.200",
        "server;down;up\n0;0;850\n1;900;1.200",
        "1;850\n2;1.200",
    ];
    for (table, (_, command)) in tables.into_iter().zip(TABLES) {
        assert_refused(desk.write("t", table).kofn(command), &["`1.200`", "thousands mark"]);
    }
    desk.write("t", "arrival,r,k,service\n0,1,1,850\n900,1,1,1.125");
    assert_eq!(desk.json(TABLES[1].1)["makespan"]["value"], 901.125);
}

#[test]
fn a_matrix_is_read_or_else_refused_with_a_flag_that_settles_it() {
    let desk = Desk::new();
    desk.write("b.csv", "1\n2\n");
    let multiply = |table: &str, flags: &str| desk.write("t", table).kofn(&format!("{} {flags}", TABLES[3].1));
    for (table, product) in [
        ("1,5;2\n3;4,5\n", "5.5\n12.0\n"),
        ("1,2\n3,4\n", "5.0\n11.0\n"),
        ("0,1\n2,3\n", "2.0\n8.0\n"),
        ("0.0,1.0\n1.5,2.0\n", "2.0\n5.5\n"),
        ("Design\n0 1.5\n1 2.5\n2 3.5\n", "3.0\n6.0\n9.0\n"),
        ("\"V1\" \"V2\"\n\"1\" 1 2\n\"2\" 3 4\n", "5.0\n11.0\n"),
        ("     a  b\n0  1.0  2\n1  3.0  4\n", "5.0\n11.0\n"),
        ("[[1, 2], [3, 4]]", "5.0\n11.0\n"),
    ] {
        let output = multiply(table, "");
        assert_eq!((output.code, &*desk.read("c.csv")), (0, product), "{table}: {}", output.stderr);
    }
    let numbered = "0;1\n1,5;2\n";
    assert_refused(multiply(numbered, ""), &["line 1", "`header` to 1", "`lines` to 1.."]);
    for (flags, product) in [("--header 1 --header auto", "5.5\n"), ("--lines 1..", "2.0\n5.5\n")] {
        assert_eq!((multiply(numbered, flags).code, &*desk.read("c.csv")), (0, product), "{flags}");
    }
    desk.write("b.csv", "1,5\n2,5\n");
    assert_refused(multiply("1;2\n", ""), &["b.csv: line 1", "`decimal`", "`separator`"]);
    for (flags, product) in [("--decimal ,", "6.5\n"), ("--separator auto --separator ,", "5.0,15.0\n")] {
        assert_eq!((multiply("1;2\n", flags).code, &*desk.read("c.csv")), (0, product), "{flags}");
    }
}
