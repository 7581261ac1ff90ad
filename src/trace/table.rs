//! Rows of CSV and TSV as records.

use serde_json::Value;

use super::lines::Line;
use super::record::{Field, KEYS, Record};
use super::rows::Rows;
use super::settings::LogSettings;
use super::spelling::{self, LetterCase};
use crate::base::error::Result;
use crate::base::limits;

/// Where several give a header as many columns, the last one counts.
const DELIMITERS: [u8; 4] = [b'|', b'\t', b';', b','];

/// How far the header may stand below a title that looks like one.
const TITLE_LINES: usize = 10;

/// Finds the header first, passing over any title above it.
#[derive(Default)]
pub struct TableReader {
    header: Option<Header>,
    /// For so many more lines, what was taken for the header may turn out to be a title.
    doubtful_lines: usize,
    /// What a row with no event had in the column `test`: a heading for the rows below it, or a footer such as "Total".
    heading: Field<'static>,
}

impl TableReader {
    pub fn read(&mut self, line: Line, text: &str, settings: &LogSettings) -> Result<Option<Record<'static>>> {
        let Some(header) = &mut self.header else {
            self.header = Header::find(line, text, settings)?;
            self.doubtful_lines = TITLE_LINES;
            return Ok(None);
        };
        let may_be_header = self.doubtful_lines > 0 && !header.rows.is_inside_a_row();
        self.doubtful_lines = self.doubtful_lines.saturating_sub(1);
        if may_be_header
            && let Ok(Some(later)) = Header::find(line, text, settings)
            && later.key_count() > header.key_count().max(1)
        {
            *header = later;
            return Ok(None);
        }
        let Some(mut record) = header.read_row(line, text)? else { return Ok(None) };

        let test = record.test.take().or(self.heading.take());
        if !(record.is_event() || record.end || record.reset) {
            self.heading = test;
            return Ok(None);
        }
        self.doubtful_lines = 0;
        Ok(Some(Record { test, case: LetterCase::Ignored, ..record }))
    }

    /// What is wrong with a file that ends here.
    pub fn problem_at_end(&self) -> Option<&'static str> {
        match &self.header {
            None => Some("no row names the columns: expected one called `input` or `output`"),
            Some(header) if header.rows.is_inside_a_row() => Some("a quote is never closed"),
            Some(_) => None,
        }
    }
}

struct Header {
    rows: Rows,
    titles: Vec<String>,
    /// For each column, the key or argument that it holds.
    fields: Vec<String>,
}

impl Header {
    /// `None` if no delimiter makes a header of the line.
    fn find(line: Line, text: &str, settings: &LogSettings) -> Result<Option<Header>> {
        let splits = DELIMITERS.into_iter().filter_map(|delimiter| Header::split(text, delimiter, settings));
        let candidates = splits.filter(|header| header.has_any(&["input", "output", "action", "edges"]));
        let Some(mut header) = candidates.max_by_key(|header| header.fields.len()) else { return Ok(None) };

        // Beside a column for inputs or outputs, `action` is an argument like any other.
        if header.has_any(&["input", "output"]) && !settings.fields.contains_key("action") {
            for field in header.fields.iter_mut().filter(|field| *field == "action") {
                field.insert_str(0, "args.");
            }
        }
        header.check(line, settings)?;
        Ok(Some(header))
    }

    fn split(text: &str, delimiter: u8, settings: &LogSettings) -> Option<Header> {
        let mut rows = Rows::new(delimiter);
        let titles = rows.read(text)?;
        let fields = titles.iter().map(|title| field_under(title, settings)).collect();
        Some(Header { rows, titles, fields })
    }

    fn key_count(&self) -> usize {
        self.fields.iter().filter(|field| KEYS.contains(&field.as_str())).count()
    }

    fn has_any(&self, keys: &[&str]) -> bool {
        self.fields.iter().any(|field| keys.contains(&field.as_str()))
    }

    fn check(&self, line: Line, settings: &LogSettings) -> Result<()> {
        for (position, (field, title)) in self.fields.iter().zip(&self.titles).enumerate() {
            if !title.is_empty() && self.fields[..position].contains(field) {
                return Err(line.error_about(title, format!("two columns are called `{title}`")));
            }
        }
        if let Some((_, column)) = settings.fields.iter().find(|(field, _)| !self.fields.contains(field)) {
            let message = format!("the config's `[log]` table names a column `{column}`, which this header lacks");
            return Err(line.error(1, message));
        }
        Ok(())
    }

    /// `None` for a row that goes on in the next line, or that repeats the header.
    fn read_row(&mut self, line: Line, text: &str) -> Result<Option<Record<'static>>> {
        if self.rows.unfinished_bytes() > limits::LINE_BYTES {
            self.rows.drop_unfinished();
            return Err(line.error(1, "a quote above this line is never closed"));
        }
        let Some(cells) = self.rows.read(text).filter(|cells| *cells != self.titles) else { return Ok(None) };

        let width = self.fields.len();
        if let Some(extra) = cells.iter().skip(width).find(|cell| !cell.is_empty()) {
            return Err(line.error_about(extra, format!("this row has more cells than the header's {width}")));
        }
        let fields = self.fields.iter().map(String::as_str).zip(cells.into_iter().map(Value::String));
        Record::from_fields(line, fields).map(Some)
    }
}

/// The key or argument that a column with this title holds.
fn field_under(title: &str, settings: &LogSettings) -> String {
    let is_this = |column: &str| spelling::is_same(column, title, LetterCase::Ignored);
    if let Some((field, _)) = settings.fields.iter().find(|(_, column)| is_this(column)) {
        return field.clone();
    }
    match KEYS.into_iter().find(|key| key.eq_ignore_ascii_case(title)) {
        Some(key) if !settings.fields.contains_key(key) => key.to_owned(),
        _ => format!("args.{}", title.strip_prefix("args.").unwrap_or(title)),
    }
}
