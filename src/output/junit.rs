//! A check as JUnit XML: a suite for each scenario, and a case for each entry.

use quick_xml::events::{BytesDecl, BytesText, Event};
use quick_xml::{ElementWriter, Writer};

use crate::error::{Error, printable};
use crate::output::report::{Check, Finding, Located, Verdict};

type Xml = Writer<Vec<u8>>;

pub fn render(check: &Check) -> Vec<u8> {
    let mut files = check.results.chunk_by(|a, b| (&a.file, &a.point) == (&b.file, &b.point));
    let suites = |xml: &mut Xml| files.try_for_each(|file| suite(xml, file));
    document(|xml| group(xml, "testsuites", "kofn check", &check.results, suites))
}

/// The report of a check that could not be run.
pub fn render_error(error: &Error) -> Vec<u8> {
    let counts = [("name", "kofn check"), ("tests", "1"), ("failures", "0"), ("errors", "1")];
    let cause = |xml: &mut Xml| element(xml, "error", &[("message", &error.to_string())]).write_empty().map(drop);
    let case = |xml: &mut Xml| element(xml, "testcase", &counts[..1]).write_inner_content(cause).map(drop);
    let suite = |xml: &mut Xml| element(xml, "testsuite", &counts).write_inner_content(case).map(drop);
    document(|xml| element(xml, "testsuites", &counts).write_inner_content(suite).map(drop))
}

fn document(root: impl FnOnce(&mut Xml) -> std::io::Result<()>) -> Vec<u8> {
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    let declared = xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)));
    declared.and_then(|()| root(&mut xml)).expect("memory can be written to");
    [xml.into_inner(), b"\n".into()].concat()
}

/// XML cannot hold most control characters, not even as references, so they are spelled out.
fn element<'a>(xml: &'a mut Xml, tag: &'a str, attributes: &[(&str, &str)]) -> ElementWriter<'a, Vec<u8>> {
    let element = xml.create_element(tag);
    attributes.iter().fold(element, |element, &(name, value)| element.with_attribute((name, &*printable(value))))
}

fn suite(xml: &mut Xml, findings: &[Located<Finding>]) -> std::io::Result<()> {
    let name = findings[0].name();
    group(xml, "testsuite", &name, findings, |xml| findings.iter().try_for_each(|it| case(xml, &name, &it.found)))
}

fn group(
    xml: &mut Xml,
    tag: &str,
    name: &str,
    findings: &[Located<Finding>],
    inner: impl FnOnce(&mut Xml) -> std::io::Result<()>,
) -> std::io::Result<()> {
    let failures = findings.iter().filter(|it| it.found.verdict != Verdict::Pass).count();
    let attributes =
        [("name", name), ("tests", &findings.len().to_string()), ("failures", &failures.to_string()), ("errors", "0")];
    element(xml, tag, &attributes).write_inner_content(inner).map(drop)
}

fn case(xml: &mut Xml, file: &str, finding: &Finding) -> std::io::Result<()> {
    let case = element(xml, "testcase", &[("classname", file), ("name", &finding.expectation.key)]);
    if finding.verdict == Verdict::Pass {
        return case.write_empty().map(drop);
    }
    let (kind, message) = (finding.verdict.to_string(), printable(&finding.to_string()));
    let failure = |xml: &mut Xml| {
        let failure = element(xml, "failure", &[("type", &kind), ("message", &message)]);
        failure.write_text_content(BytesText::new(&message)).map(drop)
    };
    case.write_inner_content(failure).map(drop)
}
