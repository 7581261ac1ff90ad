//! A suite as its file has it, so that some lines can be changed and all others stay byte for byte.
//!
//! Start at [`StoredSuite`]. `text` keeps the file's encoding and line ends, and `json` and `table` write single lines.

mod json;
mod table;
mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use self::table::Table;
use self::text::Text;
use super::dispatch::{Dispatcher, Entry, TestSink};
use super::lines::Line;
use super::observation::{Observation, Sign};
use super::reader::Reader;
use super::record::{Key, Kind};
use super::settings::{LogFormat, LogSettings};
use super::spelling;
use super::write::Event;
use crate::base::error::{Error, Result};
use crate::formats::Loaded;
use crate::semantics::clocks::time::Time;

pub struct StoredSuite {
    text: Text,
    /// `None` for JSON Lines.
    table: Option<Table>,
    /// In the order in which they begin.
    pub tests: Vec<StoredTest>,
}

pub struct StoredTest {
    /// Empty if the file gives it none.
    pub name: String,
    pub lines: Vec<StoredLine>,
}

/// A line that has an event or ends its test. Its names and values are as written, as the model may have lost them.
pub struct StoredLine {
    /// For a row of several lines, the number of the last.
    pub number: usize,
    pub observations: Vec<Arc<Observation>>,
    pub time: Option<Time>,
    pub edges: Vec<String>,
    pub select: Vec<Map<String, Value>>,
    pub args: Map<String, Value>,
    pub names_its_test: bool,
    pub resets: bool,
    pub ends: bool,
}

/// One of the lines that take the place of a stored one.
pub enum NewLine {
    /// The stored line, in which these keys now have the values of the event.
    Edited(Event, Vec<Key>),
    Fresh(Event),
}

/// What takes the place of each line that changes, by its number.
pub type Edits = BTreeMap<usize, Vec<NewLine>>;

impl StoredSuite {
    /// Reads the `bytes` of the file `name`. It may hold no test, but any malformed line is an error.
    pub fn read(loaded: &Loaded, name: &str, bytes: &[u8], settings: &LogSettings) -> Result<StoredSuite> {
        let text = Text::decode(name, bytes)?;
        let mut dispatcher = Dispatcher::new(&loaded.model, settings, Time::default(), Vec::new());
        let mut reader = Reader::new(name, &loaded.provenance, settings);
        reader.push(text.content.as_bytes(), &mut dispatcher)?;
        reader.flush(&mut dispatcher)?;
        if reader.is_array == Some(true) {
            return Err(Error::input(format!("{name} is a JSON array, and not one event to a line")));
        }

        let tests: Vec<StoredTest> = dispatcher.sink;
        let first_event = tests.first().and_then(|test| test.lines.first()).map(|line| line.number);
        let is_table = settings.format_of(name) == Some(LogFormat::Csv);
        let table = is_table.then(|| Table::find(name, &text, first_event, settings)).transpose()?;
        let is_blank_or_header = text.lines().filter(|line| !line.text.trim().is_empty()).count() <= is_table.into();
        if !is_blank_or_header {
            reader.check_end()?;
        }
        Ok(StoredSuite { text, table, tests })
    }

    /// The file's text, as UTF-8 with no byte-order mark.
    pub fn content(&self) -> &str {
        &self.text.content
    }

    /// `content` in the file's encoding.
    pub fn encoded(&self, content: &str) -> Vec<u8> {
        self.text.encoded(content)
    }

    /// The file's text after the `edits`, with the `added` events at its end.
    pub fn edited(&self, edits: &Edits, added: &[Event]) -> String {
        let events = edits.values().flatten().map(|(NewLine::Edited(event, _) | NewLine::Fresh(event))| event);
        let table = self.table.as_ref().map(|table| table.with_columns_for(events.chain(added)));
        let style = json::Style::of(&self.text.content);
        let fresh = |event: &Event| table.as_ref().map_or_else(|| style.fresh(event), |table| table.fresh(event));
        let written = |old: &str, new: &NewLine| match (new, &table) {
            (NewLine::Fresh(event), _) => fresh(event),
            (NewLine::Edited(_, keys), _) if keys.is_empty() => old.to_owned(),
            (NewLine::Edited(event, keys), Some(table)) => table.edited(old, event, keys),
            (NewLine::Edited(event, keys), None) => json::edited(old, event, keys),
        };

        let (mut content, usual_end) = (String::new(), self.text.usual_line_end());
        let rows = table.as_ref().map_or_else(|| self.text.lines().collect(), |table| table.rows(&self.text));
        for row in rows {
            let lines = match edits.get(&row.number) {
                Some(lines) => Vec::from_iter(lines.iter().map(|new| written(row.text, new))),
                None => vec![table.as_ref().and_then(|table| table.widened(row.text)).unwrap_or(row.text.to_owned())],
            };
            if !lines.is_empty() {
                content += &(lines.join(if row.end.is_empty() { usual_end } else { row.end }) + row.end);
            }
        }

        let header = table.as_ref().and_then(Table::missing_header).filter(|_| !added.is_empty());
        for line in header.into_iter().chain(added.iter().map(fresh)) {
            if !content.is_empty() && !content.ends_with(['\n', '\r']) {
                content += usual_end;
            }
            content += &(line + usual_end);
        }
        content
    }
}

/// The one of `args` that a key or a column called `given` holds, with its declared name.
pub fn argument_called<'a>(args: &'a Map<String, Value>, given: &str) -> Option<(&'a String, &'a Value)> {
    let is_alike = |(name, _): &(&String, _)| spelling::normalised(name) == spelling::normalised(given);
    args.get_key_value(given).or_else(|| args.iter().find(is_alike))
}

impl StoredTest {
    pub fn is_pinned(&self) -> bool {
        self.lines.iter().any(|line| !line.edges.is_empty())
    }

    /// The inputs, outputs and silent steps, each with its place among the test's observations.
    pub fn planned(&self) -> impl Iterator<Item = Planned<'_>> {
        self.observations().filter(|planned| !matches!(planned.observation.sign, Sign::Quiet))
    }

    pub fn observations(&self) -> impl Iterator<Item = Planned<'_>> {
        self.lines.iter().flat_map(|line| {
            line.observations.iter().enumerate().map(move |(part, observation)| Planned { line, part, observation })
        })
    }
}

/// One observation of a stored test.
#[derive(Clone, Copy)]
pub struct Planned<'t> {
    pub line: &'t StoredLine,
    /// Its position in its line, which may have an input, an output and a silence.
    pub part: usize,
    pub observation: &'t Observation,
}

impl TestSink for Vec<StoredTest> {
    /// A position in the list.
    type Test = usize;

    fn begin(&mut self, name: &str, _: &Arc<str>, _: Line) -> Result<usize> {
        self.push(StoredTest { name: name.to_owned(), lines: Vec::new() });
        Ok(self.len() - 1)
    }

    fn add(&mut self, test: &mut usize, Entry { observations, window, record, line }: Entry) -> Result<()> {
        let mut args: Map<String, Value> = parsed(record.args.as_deref());
        let columns = record.extras.iter().filter(|extra| extra.kind == Kind::InArgs);
        args.extend(columns.map(|extra| (extra.name.to_string(), extra.value.to_json().unwrap_or_default())));
        self[*test].lines.push(StoredLine {
            number: line,
            observations: observations.to_vec(),
            time: window.map(|window| window.time),
            edges: parsed(record.edges.as_deref()),
            select: parsed(record.select.as_deref()),
            args,
            names_its_test: record.test.is_some(),
            resets: record.reset,
            ends: record.end,
        });
        Ok(())
    }

    /// The monitor tells afterwards which tests are no plans, and refuses their lines.
    fn is_plan(&self, _: &usize) -> bool {
        true
    }

    fn malformed(&mut self, _: Option<&mut usize>, error: Error, _: usize) -> Result<()> {
        Err(error)
    }

    fn end(&mut self, _: usize) -> Result<()> {
        Ok(())
    }
}

/// The resolver has refused a field that does not parse, unless nothing reads it.
fn parsed<T: serde::de::DeserializeOwned + Default>(field: Option<&str>) -> T {
    field.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}
