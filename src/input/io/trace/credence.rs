//! The rows of Credence: the side of a job's matrices, its strategy and its number of workers.

use super::{Reader, Row, STRATEGIES, count};
use crate::error::{Error, Result, suggest};
use crate::input::io::cell::same_name;
use crate::input::io::content::Content;
use crate::input::io::table::{Layout, Table, Wanted};

impl Reader {
    pub(super) fn credence(&mut self, content: Content<'_>, layout: &Layout) -> Result<()> {
        let table = Table::open(content, layout, &Wanted::all())?;
        self.reserve(table.count_rows()?)?;
        if table.columns().len() != 3 && !table.is_empty() {
            let remedy = "give each row a side, a strategy and a number of workers";
            return Err(Error::input(format!("has {} columns; {remedy}", table.width)));
        }
        let [side, strategy, workers] = [0, 1, 2].map(|index| table.columns().start + index);
        let mut rows = table.rows();
        while let Some(row) = rows.next().transpose()? {
            let side = count(&table, &row, side, 1_000_000_000)?;
            let unknown =
                || table.refuse(&row, strategy, &format!("is unknown; {}", suggest(&row[strategy], &STRATEGIES)));
            let name = STRATEGIES.into_iter().find(|known| same_name(known, &row[strategy])).ok_or_else(unknown)?;
            let (class, r) = (self.class(name), Some(count(&table, &row, workers, 1_000_000)?));
            self.read.rows.push(Row { line: row.line, side, class, r, ..Row::default() });
        }
        self.read.reading = rows.reading();
        Ok(())
    }
}
