//! Rows of CSV and TSV as records.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use serde_json::Value;

use super::lines::Line;
use super::record::{Field, KEYS, Record};
use super::settings::LogSettings;
use crate::base::error::Result;
use crate::base::limits;

/// Finds the header first, passing over any title above it.
#[derive(Default)]
pub struct TableReader {
    header: Option<Header>,
    /// What a row with no event had in the column `test`: a heading for the rows below it, or a footer such as "Total".
    heading: Field<'static>,
}

struct Header {
    rows: Rows,
    titles: Vec<String>,
    /// For each column, the key or argument that it holds.
    fields: Vec<String>,
}

struct Rows {
    reader: Reader,
    cells: Vec<u8>,
    ends: Vec<usize>,
    /// How much of `cells` and `ends` a row that continues on the next line has filled.
    filled: (usize, usize),
}

impl Rows {
    fn new(delimiter: u8) -> Self {
        Rows {
            reader: ReaderBuilder::new().delimiter(delimiter).build(),
            cells: Vec::new(),
            ends: Vec::new(),
            filled: (0, 0),
        }
    }

    /// The cells of the row that `text` ends, or `None` while a quoted cell goes on.
    fn read(&mut self, text: &str) -> Option<Vec<String>> {
        self.cells.resize(self.filled.0 + text.len() + 2, 0);
        self.ends.resize(self.filled.1 + text.len() + 2, 0);
        let mut outcome = ReadRecordResult::InputEmpty;
        for input in [text.as_bytes(), b"\n"].into_iter().filter(|input| !input.is_empty()) {
            let (cells, ends) = (&mut self.cells[self.filled.0..], &mut self.ends[self.filled.1..]);
            let (result, _, bytes, fields) = self.reader.read_record(input, cells, ends);
            (outcome, self.filled) = (result, (self.filled.0 + bytes, self.filled.1 + fields));
        }
        if outcome != ReadRecordResult::Record {
            return None;
        }
        let ends = &self.ends[..std::mem::take(&mut self.filled).1];
        let starts = std::iter::once(&0).chain(ends);
        Some(starts.zip(ends).map(|(&start, &end)| cell_text(&self.cells[start..end])).collect())
    }
}

/// A space after the separator hides the cell's quotes from the CSV grammar. An apostrophe before a formula's first
/// character is how a spreadsheet is told that a cell is text.
fn cell_text(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let after_space = text.strip_prefix(' ').and_then(|text| text.trim().strip_prefix('"')?.strip_suffix('"'));
    let text = after_space.unwrap_or(&text).trim();
    text.strip_prefix('\'').filter(|rest| rest.starts_with(super::write::FORMULA_STARTS)).unwrap_or(text).to_owned()
}

impl TableReader {
    pub fn read(&mut self, line: Line, text: &str, settings: &LogSettings) -> Result<Option<Record<'static>>> {
        let Some(header) = &mut self.header else {
            self.header = Header::find(line, text, settings)?;
            return Ok(None);
        };
        if header.rows.filled.0 > limits::LINE_BYTES {
            header.rows.reader.reset();
            header.rows.filled = (0, 0);
            return Err(line.error(1, "a quote above this line is never closed"));
        }
        let Some(cells) = header.rows.read(text).filter(|cells| *cells != header.titles) else { return Ok(None) };
        if let Some(extra) = cells.iter().skip(header.fields.len()).find(|cell| !cell.is_empty()) {
            return Err(
                line.error_about(extra, format!("this row has more cells than the header's {}", header.fields.len()))
            );
        }
        let fields = header.fields.iter().map(String::as_str).zip(cells.into_iter().map(Value::String));
        let record = Record::from_fields(fields).map_err(|name| super::decoder::bad_field(line, name))?;
        if !(record.is_event() || record.end || record.reset) {
            self.heading = record.test.or(self.heading.take());
            return Ok(None);
        }
        Ok(Some(Record { is_row: true, test: record.test.or(self.heading.take()), ..record }))
    }

    /// What is wrong with a file that ends here.
    pub fn problem_at_end(&self) -> Option<&'static str> {
        match &self.header {
            None => Some("no row names the columns: expected one called `input` or `output`"),
            Some(header) if header.rows.filled != (0, 0) => Some("a quote is never closed"),
            Some(_) => None,
        }
    }
}

impl Header {
    fn find(line: Line, text: &str, settings: &LogSettings) -> Result<Option<Header>> {
        let field = |title: &String| {
            let mapped = settings.fields.iter().find(|(_, column)| column.to_lowercase() == title.to_lowercase());
            let key =
                KEYS.into_iter().find(|key| key.eq_ignore_ascii_case(title) && !settings.fields.contains_key(*key));
            match (mapped, key) {
                (Some((field, _)), _) => field.clone(),
                (None, Some(key)) => key.to_owned(),
                (None, None) => format!("args.{}", title.strip_prefix("args.").unwrap_or(title)),
            }
        };
        let split = |delimiter| {
            let mut rows = Rows::new(delimiter);
            let titles = rows.read(text)?;
            Some(Header { rows, fields: titles.iter().map(field).collect(), titles })
        };
        let names_events = |header: &Header| {
            header.fields.iter().any(|field| ["input", "output", "action", "edges"].contains(&field.as_str()))
        };
        let candidates = [b'|', b'\t', b';', b','].into_iter().filter_map(split).filter(names_events);
        let Some(mut header) = candidates.max_by_key(|header| header.fields.len()) else { return Ok(None) };

        if header.fields.iter().any(|field| field == "input" || field == "output")
            && !settings.fields.contains_key("action")
        {
            header.fields.iter_mut().filter(|field| *field == "action").for_each(|field| field.insert_str(0, "args."));
        }
        for (position, (field, title)) in header.fields.iter().zip(&header.titles).enumerate() {
            if !title.is_empty() && header.fields[..position].contains(field) {
                return Err(line.error_about(title, format!("two columns are called `{title}`")));
            }
        }
        match settings.fields.iter().find(|(field, _)| !header.fields.contains(field)) {
            Some((_, column)) => {
                Err(line
                    .error(1, format!("the config's `[log]` table names a column `{column}`, which this header lacks")))
            }
            None => Ok(Some(header)),
        }
    }
}
