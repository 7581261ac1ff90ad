//! Writes rows under a stored table's own header, and changes single cells of a row.

use csv_core::{ReadFieldResult, ReaderBuilder};
use serde_json::{Map, Value};

use super::argument_called;
use super::text::{Row, Text};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::formats::trace::csv;
use crate::formats::trace::decode::columns::{Column, Target};
use crate::formats::trace::decode::table;
use crate::formats::trace::lines::Line;
use crate::formats::trace::record::{Key, Kind};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::write::Event;

#[derive(Clone)]
pub struct Table {
    delimiter: u8,
    /// The header's line number and text. An empty file has none.
    header: Option<(usize, String)>,
    /// What each column holds.
    columns: Vec<Target>,
    /// The titles of the last columns, which the file does not have yet.
    new_titles: Vec<String>,
}

impl Table {
    /// The header is the last one before the line `first_event`.
    pub fn find(name: &str, text: &Text, first_event: Option<usize>, settings: &LogSettings) -> Result<Table> {
        let above = text.lines().take_while(|line| first_event.is_none_or(|first| line.number < first));
        let as_header = |row: Row| {
            let found = table::header(Line::new(name, row.number, row.text.as_bytes()), row.text, settings)?;
            Some(((row.number, row.text.to_owned()), found))
        };
        let Some((header, (delimiter, columns))) = above.filter_map(as_header).last() else {
            if !text.content.trim().is_empty() {
                return Err(Error::input(format!("{name} has no column called `input` or `output`")));
            }
            let delimiter = if files::extension(name) == "tsv" { b'\t' } else { b',' };
            let mut table = Table { delimiter, header: None, columns: Vec::new(), new_titles: Vec::new() };
            [Key::Test, Key::Input, Key::Output].into_iter().for_each(|key| table.add_column(key.name()));
            return Ok(table);
        };
        if columns.iter().any(|column| column.holds(Key::Action)) {
            return Err(Error::input(format!("{name} has a column `action`, where a suite has `input` and `output`")));
        }
        let columns = columns.into_iter().map(|Column { mut targets, .. }| targets.swap_remove(0)).collect();
        Ok(Table { delimiter, header: Some(header), columns, new_titles: Vec::new() })
    }

    /// The table with a column for each cell of `events`. New columns come last, so that the rows before may stay.
    pub fn with_columns_for<'e>(&self, events: impl Iterator<Item = &'e Event>) -> Table {
        let mut table = self.clone();
        for cells in events.map(Cells::of) {
            let lacking = cells
                .titles()
                .filter(|title| table.columns.iter().all(|own| cells.title_in(own).as_ref() != Some(title)));
            Vec::from_iter(lacking).iter().for_each(|title| table.add_column(title));
        }
        table
    }

    fn add_column(&mut self, title: &str) {
        self.columns.push(match title.strip_prefix(ARGUMENT) {
            Some(name) => Target::Extra(name.to_owned(), Kind::InArgs),
            None => Target::of_field(title),
        });
        self.new_titles.push(csv::cell(&title.into()));
    }

    /// The header with its new columns, if `row` is the header or repeats it.
    pub fn widened(&self, row: &str) -> Option<String> {
        let (_, header) = self.header.as_ref()?;
        let is_header = header == row.trim_start_matches('\u{feff}');
        is_header.then(|| self.joined(&[&[row.to_owned()], &self.new_titles[..]].concat()))
    }

    pub fn missing_header(&self) -> Option<String> {
        self.header.is_none().then(|| self.joined(&self.new_titles))
    }

    /// The lines of `text`. Below the header, those that a quoted cell spans are one row.
    pub fn rows<'t>(&self, text: &'t Text) -> Vec<Row<'t>> {
        let (mut rows, mut start) = (Vec::new(), None);
        for line in text.lines() {
            let start_of_row = *start.get_or_insert(line.start);
            let row =
                Row { start: start_of_row, text: &text.content[start_of_row..line.start + line.text.len()], ..line };
            let is_in_the_body = self.header.as_ref().is_some_and(|(header, _)| line.number > *header);
            if !is_in_the_body || !row.text.contains('"') || self.split(row.text).is_some() {
                rows.push(row);
                start = None;
            }
        }
        rows
    }

    pub fn fresh(&self, event: &Event) -> String {
        let cells = Cells::of(event);
        self.joined(&Vec::from_iter(self.columns.iter().map(|column| cells.text_in(column).unwrap_or_default())))
    }

    /// `row`, in which the cells for `keys` have the values of `event`.
    pub fn edited(&self, row: &str, event: &Event, keys: &[Key]) -> String {
        let (cells, mut own) = (Cells::of(event), self.split(row).expect("the row has been read"));
        own.resize(own.len().max(self.columns.len()), String::new());
        for (column, own) in self.columns.iter().zip(&mut own) {
            let (key, new) = match column {
                Target::Key(key) => (*key, cells.text_in(column).or(Some(String::new()))),
                Target::Extra(_, Kind::InArgs) => (Key::Args, cells.text_in(column).or(Some(String::new()))),
                // Unless it is named like an argument, this column is the user's own.
                Target::Extra(..) => (Key::Args, cells.text_in(column)),
            };
            if let Some(new) = new.filter(|new| keys.contains(&key) && *own != format!("\"{new}\"")) {
                *own = new;
            }
        }
        self.joined(&own)
    }

    fn joined(&self, cells: &[String]) -> String {
        cells.join(&char::from(self.delimiter).to_string())
    }

    /// The cells of `row` as they are written, quotes and all. `None` if a quote is still open at its end.
    fn split(&self, row: &str) -> Option<Vec<String>> {
        let (mut reader, ended) = (ReaderBuilder::new().delimiter(self.delimiter).build(), format!("{row}\n"));
        let (mut rest, mut unquoted, mut cells) = (ended.as_str(), vec![0; ended.len()], Vec::new());
        loop {
            let (ReadFieldResult::Field { record_end }, read, _) = reader.read_field(rest.as_bytes(), &mut unquoted)
            else {
                return None;
            };
            cells.push(rest[..read - 1].to_owned());
            rest = &rest[read..];
            if record_end {
                return Some(cells);
            }
        }
    }
}

/// How the title of an argument's column begins.
const ARGUMENT: &str = "args.";

/// The cells of one event, as `generate` would write them.
struct Cells {
    by_title: Map<String, Value>,
    /// Those that hold arguments, by their titles without the prefix.
    arguments: Map<String, Value>,
}

impl Cells {
    fn of(event: &Event) -> Cells {
        let by_title = csv::cells(event);
        let argument = |(title, value): (&String, &Value)| Some((title.strip_prefix(ARGUMENT)?.into(), value.clone()));
        Cells { arguments: by_title.iter().filter_map(argument).collect(), by_title }
    }

    fn titles(&self) -> impl Iterator<Item = String> {
        self.by_title.keys().cloned()
    }

    /// The title of the cell that would go into `column`.
    fn title_in(&self, column: &Target) -> Option<String> {
        match column {
            Target::Key(key) => Some(key.name().to_owned()),
            Target::Extra(name, _) => Some(format!("{ARGUMENT}{}", argument_called(&self.arguments, name)?.0)),
        }
    }

    fn text_in(&self, column: &Target) -> Option<String> {
        self.by_title.get(&self.title_in(column)?).map(csv::cell)
    }
}
