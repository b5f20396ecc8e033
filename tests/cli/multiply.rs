//! `kofn multiply` and `kofn codes`.

use crate::Desk;
use crate::errors::assert_refused;

/// A `.npy` file, as the format's description has it.
fn npy(kind: &str, is_by_column: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_by_column { "True" } else { "False" };
    let header = format!("{:<117}\n", format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': {shape}, }}"));
    [&b"\x93NUMPY\x01\x00\x76\x00"[..], header.as_bytes(), data].concat()
}

fn doubles(entries: &[f64]) -> Vec<u8> {
    entries.iter().flat_map(|entry| entry.to_le_bytes()).collect()
}

/// With A, which is 2 × 3, and B, which is 3 × 2.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("a.csv", "1,2,3\n4,5,6.5\n").write("b.csv", "7.0,8\n9,10\n11,12\n");
    desk
}

#[track_caller]
fn assert_holds(desk: &Desk, name: &str, truth: &[&[f64]]) {
    let text = desk.read(name);
    let found: Vec<Vec<f64>> = text.lines().map(|line| line.split(',').map(|x| x.parse().unwrap()).collect()).collect();
    let is_near = |(found, truth): (&Vec<f64>, &&[f64])| {
        found.len() == truth.len() && found.iter().zip(*truth).all(|(x, y)| (x - y).abs() < 1e-10)
    };
    assert!(found.len() == truth.len() && found.iter().zip(truth).all(is_near), "{text}");
}

const PRODUCT: [&[f64]; 2] = [&[58.0, 64.0], &[144.5, 160.0]];

#[test]
fn every_form_of_a_matrix_gives_the_same_product() {
    let desk = desk();
    let singles: Vec<u8> = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.5].iter().flat_map(|entry| entry.to_be_bytes()).collect();
    desk.write("rows.npy", npy("<f8", false, "(2, 3)", &doubles(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.5])))
        .write("columns.npy", npy("<f8", true, "(2, 3)", &doubles(&[1.0, 4.0, 2.0, 5.0, 3.0, 6.5])))
        .write("singles.npy", npy(">f4", false, "(2, 3)", &singles))
        .write("german.csv", "\u{feff}1;2;3\r\n\r\n4;5;6,5\r\n")
        .write("savetxt.txt", "# A\n1e+00 2e+00 3e+00\n4e+00 5e+00 6.5e+00\n");
    for a in ["a.csv", "rows.npy", "columns.npy", "singles.npy", "german.csv", "savetxt.txt"] {
        let report = desk.json(&format!("multiply {a} b.csv --code matdot:p=2 -r 5 --lose 0,3 --out c.csv"));
        assert!(report["status"] == "ok" && report["backend"].is_string(), "{report}");
        assert_eq!(report["code"]["points"], "trigonometric");
        assert_holds(&desk, "c.csv", &PRODUCT);
    }
}

#[test]
fn a_vector_gives_a_vector() {
    let desk = desk();
    desk.write("x.npy", npy("|u1", false, "(3,)", &[1, 0, 2])).write("row.csv", "1,1\n");
    assert_eq!(desk.kofn("multiply a.csv x.npy --code mds:k=2 -r 3 --lose 1 --out y.npy").code, 0);
    assert!(desk.read("y.npy").contains("'shape': (2,)"));
    assert_eq!(desk.kofn("multiply row.csv y.npy --code uncoded -r 1 --out sum.csv").code, 0);
    assert_holds(&desk, "sum.csv", &[&[7.0 + 17.0]]);
}

#[test]
fn a_product_that_cannot_be_decoded_is_exit_3_and_no_file() {
    for (arguments, cause) in [
        ("matdot:p=2 -r 4 --lose 1,2", "needs any 3"),
        ("replication:pieces=2 -r 4 --lose 0,2", "a copy of each"),
        ("matdot:p=16,points=equispaced -r 34", "ill-conditioned"),
    ] {
        let desk = desk();
        let output = desk.kofn(&format!("multiply a.csv b.csv --out c.csv --format json --code {arguments}"));
        assert!(output.code == 3 && output.stderr.contains(cause), "{}", output.stderr);
        assert!(output.stdout.contains("undecodable") && !desk.0.path().join("c.csv").exists());
    }
}

#[test]
fn bad_matrices_are_refused() {
    let desk = desk();
    desk.write("nan.csv", "1,2,3\n4,NaN,6\n").write("ragged.csv", "1,2,3\n4,5\n6,7,8\n").write("text.npy", "1,2,3\n");
    desk.write("nan.npy", npy("<f8", false, "(1, 3)", &doubles(&[1.0, 2.0, f64::NAN])))
        .write("short.npy", npy("<f8", false, "(2, 3)", &doubles(&[1.0])))
        .write("complex.npy", npy("<c16", false, "(1, 3)", &doubles(&[0.0; 6])))
        .write("tall.npy", npy("<f8", false, "(1000000000, 3)", &[]));
    for (arguments, parts) in [
        ("b.csv -r 3", &["b.csv is 3 × 2", "as many rows"][..]),
        ("nan.csv -r 3", &["nan.csv", "line 2", "column 2"]),
        ("nan.npy -r 3", &["nan.npy", "NaN in row 1, column 3"]),
        ("ragged.csv -r 3", &["ragged.csv", "line 2"]),
        ("text.npy -r 3", &["text.npy", "not a .npy file"]),
        ("short.npy -r 3", &["short.npy", "damaged"]),
        ("complex.npy -r 3", &["complex.npy", "real numbers"]),
        ("tall.npy -r 3", &["limit of 8 GB"]),
        ("a.csv -r 2", &["needs 3 tasks", "r = 2"]),
        ("a.csv -r 3 --lose 3", &["no task 3", "0 to 2"]),
        ("a.csv -r 5000", &["limit of 1024"]),
    ] {
        assert_refused(desk.kofn(&format!("multiply {arguments} b.csv --code matdot:p=2 --out c.npy")), parts);
    }
}

#[test]
fn a_product_that_is_too_large_is_refused_before_any_entry_is_read() {
    // To read the entries of any of these files would give another error.
    let desk = desk();
    for (name, shape) in [("column", "(100000, 1)"), ("row", "(1, 100000)"), ("wide", "(3, 1000000000)")] {
        desk.write(&format!("{name}.npy"), npy("<f8", false, shape, &[]));
    }
    desk.write("words.csv", "1,2,3\n4,five,6\n");
    for files in ["column.npy row.npy", "words.csv wide.npy"] {
        assert_refused(desk.kofn(&format!("multiply {files} --code uncoded -r 1 --out c.npy")), &["limit of 8 GB"]);
    }
}

#[test]
fn codes_gives_the_share_of_orders_in_which_a_job_waits() {
    let report =
        Desk::new().json("codes --code matdot:p=20,points=trigonometric matdot:p=20 khatri-rao:m=6,d=6 -r 100");
    let of = |code: usize, pointer| report["codes"][code].pointer(pointer).unwrap().as_f64().unwrap();
    // numpy gives 1.17% of 3,000 sets, whose standard error is 0.2%.
    assert!((of(0, "/ill_conditioned/share") - 0.0117).abs() < 4.0 * 0.0023 && of(0, "/mean_needed") > 39.0);
    for (code, share) in [(1, 2.0 / 20.0), (2, 167.0 * 167.0 / 1e6)] {
        assert!(of(code, "/ill_conditioned/share") == 0.0 && of(code, "/error/worst") < 1e-6);
        assert!(of(code, "/error/neighbours") < 1e-9 && (of(code, "/computation/share") - share).abs() < 1e-12);
    }
}

#[test]
fn codes_lists_the_trade_offs() {
    let report = Desk::new().json("codes --code uncoded matdot:p=4 polydot:m=2,p=2,d=2 mds:k=10,parts=4 -r 12");
    let column = |pointer: &str| -> Vec<f64> {
        let codes = report["codes"].as_array().unwrap();
        codes.iter().map(|code| code.pointer(pointer).unwrap().as_f64().unwrap()).collect()
    };
    assert_eq!(column("/threshold"), [12.0, 7.0, 9.0, 3.0]);
    assert_eq!(column("/threshold_parts"), [12.0, 7.0, 9.0, 10.0]);
    assert_eq!(column("/storage/a"), [0.25, 0.25, 0.25, 0.4]);
    assert_eq!(column("/storage/b"), [1.0 / 3.0, 0.25, 0.25, 1.0]);
    assert_eq!(column("/computation/share")[1..], [0.25, 0.125, 0.4]);
    assert_eq!(column("/communication/bytes_out")[1..3], [8e6, 2e6]);
    assert_eq!(column("/condition/sets")[..3], [1.0, 792.0, 220.0]);
    assert_eq!(report["codes"][3]["condition"]["exhaustive"], false);
}

#[test]
fn the_condition_is_that_of_the_vandermonde_matrix() {
    // numpy.linalg.cond(numpy.vander([1, 2, 3])), and 1 for a Fourier matrix.
    let report = Desk::new().json("codes --code matdot:p=2,points=equispaced matdot:p=2,points=unit-circle -r 3");
    assert_eq!(report["codes"][0]["condition"]["worst"], 70.92);
    assert_eq!(report["codes"][1]["condition"]["worst"], 1.0);
}
