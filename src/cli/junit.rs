//! A check as JUnit XML: a suite for each scenario, and a case for each entry.

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::error::Error;
use crate::report::{Check, Checked, Finding, Verdict};

type Xml = Writer<Vec<u8>>;

pub fn render(check: &Check) -> Vec<u8> {
    let mut files = check.files.iter().filter(|file| !file.findings.is_empty());
    let findings: Vec<&Finding> = check.findings().map(|(_, finding)| finding).collect();
    document(|xml| group(xml, "testsuites", "kofn check", &findings, |xml| files.try_for_each(|file| suite(xml, file))))
}

/// For a check that could not be run.
pub fn render_error(error: &Error) -> Vec<u8> {
    let (message, counts) =
        (error.to_string(), [("name", "kofn check"), ("tests", "1"), ("failures", "0"), ("errors", "1")]);
    let cause =
        |xml: &mut Xml| xml.create_element("error").with_attribute(("message", &*message)).write_empty().map(drop);
    let case =
        |xml: &mut Xml| xml.create_element("testcase").with_attribute(counts[0]).write_inner_content(cause).map(drop);
    let suite =
        |xml: &mut Xml| xml.create_element("testsuite").with_attributes(counts).write_inner_content(case).map(drop);
    document(|xml| xml.create_element("testsuites").with_attributes(counts).write_inner_content(suite).map(drop))
}

fn document(root: impl FnOnce(&mut Xml) -> std::io::Result<()>) -> Vec<u8> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    let declared = xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)));
    declared.and_then(|()| root(&mut xml)).expect("memory can be written to");
    [xml.into_inner(), b"\n".into()].concat()
}

fn suite(xml: &mut Xml, file: &Checked) -> std::io::Result<()> {
    let (name, findings) = (file.name(), Vec::from_iter(&file.findings));
    group(xml, "testsuite", &name, &findings, |xml| findings.iter().try_for_each(|finding| case(xml, &name, finding)))
}

fn group(
    xml: &mut Xml,
    tag: &str,
    name: &str,
    findings: &[&Finding],
    inner: impl FnOnce(&mut Xml) -> std::io::Result<()>,
) -> std::io::Result<()> {
    let failures = findings.iter().filter(|finding| finding.verdict != Verdict::Pass).count();
    let attributes =
        [("name", name), ("tests", &findings.len().to_string()), ("failures", &failures.to_string()), ("errors", "0")];
    xml.create_element(tag).with_attributes(attributes).write_inner_content(inner).map(drop)
}

fn case(xml: &mut Xml, file: &str, finding: &Finding) -> std::io::Result<()> {
    let case =
        xml.create_element("testcase").with_attributes([("classname", file), ("name", &finding.expectation.key)]);
    if finding.verdict == Verdict::Pass {
        return case.write_empty().map(drop);
    }
    let (kind, message) = (finding.verdict.to_string(), finding.to_string());
    let failure = |xml: &mut Xml| {
        let failure = xml.create_element("failure").with_attributes([("type", &*kind), ("message", &message)]);
        failure.write_text_content(BytesText::new(&message)).map(drop)
    };
    case.write_inner_content(failure).map(drop)
}
