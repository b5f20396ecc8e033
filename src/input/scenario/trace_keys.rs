//! The keys of a trace.

use super::format::{self, NON_NEGATIVE, Type, declare, missing};
use super::table_keys::{self, Comments, Filters, LineRanges};
use crate::error::Result;
use crate::input::io::trace::{Format, Location, Source};
use crate::input::io::{Column, Decimal, Header, Separator, Unit};

declare! {
    /// A table of jobs, and how to read it.
    struct TraceKeys {
        file: Option<String> => Type::Path, "the path of the trace";
        table: Option<String>, "the text of the trace itself, in place of a file", instead_of(&["file"]);
        format: Option<Format>, "its format; by default swf for .swf, and otherwise jobs";
        columns: ColumnKeys = format::Declared::empty(), "the file's names for the columns of a job";
        arrival_scale: f64 = 1.0 => NON_NEGATIVE, "a factor on the times of arrival",
            caption(4, "trace.arrival_scale = {}");
        estimates: Estimates = Estimates::Given, "with exact, each job's estimate is its real run time";
        separator: Option<Separator>, table_keys::SEPARATOR;
        decimal: Option<Decimal>, table_keys::DECIMAL;
        header: Option<Header>, table_keys::HEADER;
        comment: Option<Comments>, table_keys::COMMENT;
        lines: Option<LineRanges>, table_keys::LINES;
        sheet: Option<Column>, table_keys::SHEET;
        r#where: Filters = Filters::default(), table_keys::WHERE;
        unit: Option<Unit>, table_keys::UNIT;
        log: bool = false, "whether it has the latencies that a real system measured, as for `kofn validate`";
        latency_unit: Option<Unit>, "what bare latencies are in, if that differs from `unit`";
    }

    /// The columns of a file that have other names than kofn's.
    struct ColumnKeys {
        arrival: Option<Column>, "the column of the times of arrival";
        r_f: Option<Column>, "the column of r_f";
        r: Option<Column>, "the column of r, which is also k if nothing gives that";
        k: Option<Column>, "the column of k";
        estimate: Option<Column>, "the column of the run times that policies are told";
        class: Option<Column>, "the column of the classes";
        service: Option<Column>, "the column of the times of tasks, or a difference of two";
        latency: Option<Column>, "in a `log`, the column of the measured latencies, or a difference of two";
        finish: Option<Column>, "in a `log`, the column of the times at which jobs ended", excludes(&["latency"]);
    }

    choice Estimates { "given" => Self::Given, "exact" => Self::Exact }
    choice Format { "jobs" => Self::Jobs, "swf" => Self::Swf, "credence" => Self::Credence }
}

impl TraceKeys {
    pub fn format(&self) -> Format {
        self.format.or(self.file.as_deref().map(Format::of_path)).unwrap_or(Format::Jobs)
    }

    pub fn source(&self) -> Result<Source> {
        let location = match (&self.file, &self.table) {
            (Some(path), _) => Location::File(path.into()),
            (None, Some(text)) => Location::Inline(text.clone()),
            (None, None) => return Err(missing("trace.file", "the path of the trace")),
        };
        let Self { separator, decimal, header, comment, lines, sheet, r#where, .. } = self;
        let layout = table_keys::layout(*separator, *decimal, *header, *comment, lines, sheet, r#where);
        if !self.log && (self.columns.latency.is_some() || self.columns.finish.is_some() || self.latency_unit.is_some())
        {
            return Err(missing(
                "trace.log",
                "true, or leave out the keys of latencies, which only `kofn validate` uses",
            ));
        }
        let (format, columns, is_log) = (self.format(), self.columns.given(), self.log);
        Ok(Source { location, format, layout, columns, unit: self.unit, is_log, latency_unit: self.latency_unit })
    }
}

impl ColumnKeys {
    fn given(&self) -> Vec<(&'static str, Column)> {
        let Self { arrival, r_f, r, k, estimate, class, service, latency, finish } = self;
        let all = [
            ("arrival", arrival),
            ("r_f", r_f),
            ("r", r),
            ("k", k),
            ("estimate", estimate),
            ("class", class),
            ("service", service),
            ("latency", latency),
            ("finish", finish),
        ];
        all.into_iter().filter_map(|(name, column)| Some((name, column.clone()?))).collect()
    }
}

/// The run times that a policy is told for the jobs of a trace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Estimates {
    Given,
    Exact,
}
