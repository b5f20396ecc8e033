//! Results for people: lines and tables, as plain text or as HTML.

use std::fmt::{self, Write};

use quick_xml::escape::escape;

use super::table;

#[derive(Default)]
pub struct Page(Vec<Block>);

enum Block {
    Text(String),
    Table { rows: Vec<Vec<String>>, has_header: bool, is_text: Vec<bool> },
}

impl Page {
    /// It begins with a `title` and an empty line.
    pub fn titled(title: impl fmt::Display) -> Self {
        Self::default().text(format!("{title}\n\n"))
    }

    /// `text` ends its own lines.
    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.0.push(Block::Text(text.into()));
        self
    }

    /// The first row is its header. Columns for which `is_text` holds go to the left.
    pub fn table(mut self, rows: Vec<Vec<String>>, is_text: impl Fn(usize) -> bool) -> Self {
        self.0.push(Block::Table { is_text: (0..rows[0].len()).map(is_text).collect(), rows, has_header: true });
        self
    }

    /// A table of text with no header.
    pub fn list(mut self, rows: Vec<Vec<String>>) -> Self {
        self.0.push(Block::Table { is_text: vec![true; rows.first().map_or(0, Vec::len)], rows, has_header: false });
        self
    }

    pub fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn to_html(&self) -> String {
        let mut html = String::new();
        for block in &self.0 {
            match block {
                Block::Text(text) if text.trim().is_empty() => {}
                Block::Text(text) => _ = writeln!(html, "<p>{}</p>", escape(text.trim()).replace('\n', "<br>")),
                Block::Table { rows, has_header, is_text } => {
                    html += "<table>\n";
                    for (index, row) in rows.iter().enumerate() {
                        let tag = if *has_header && index == 0 { "th" } else { "td" };
                        let cell = |(cell, &is_text): (&String, &bool)| {
                            let side = if is_text { "left" } else { "right" };
                            format!("<{tag} style=\"text-align: {side}\">{}</{tag}>", escape(cell))
                        };
                        _ = writeln!(html, "<tr>{}</tr>", row.iter().zip(is_text).map(cell).collect::<String>());
                    }
                    html += "</table>\n";
                }
            }
        }
        html
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|block| match block {
            Block::Text(text) => f.write_str(text),
            Block::Table { rows, is_text, .. } => f.write_str(&table::align(rows, |column| is_text[column])),
        })
    }
}
