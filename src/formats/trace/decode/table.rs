//! Decodes rows of CSV and TSV.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use super::columns::{self, Column, Target};
use super::{Decoded, UnreadWords};
use crate::base::error::Result;
use crate::base::limits;
use crate::formats::trace::lines::Line;
use crate::formats::trace::record::{self, Key, Kind, Raw, Record};
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::spelling::LetterCase;
use crate::formats::trace::values;
use crate::formats::trace::write::FORMULA_STARTS;

/// If several delimiters split a header into equally many columns, the last one wins.
const DELIMITERS: [u8; 4] = [b'|', b'\t', b';', b','];

/// How far the header may stand below a title that looks like one.
const TITLE_LINES: usize = 10;

/// Finds the header first, passing over any title above it.
#[derive(Default)]
pub struct TableReader {
    header: Option<Header>,
    /// For this many more lines, a better header may still replace the one that was found.
    doubtful_lines: usize,
    /// The test of the row that was just refused, if it names one.
    pub test_of_bad_row: Option<String>,
}

impl TableReader {
    pub fn read(
        &mut self,
        line: Line,
        text: &str,
        settings: &LogSettings,
        unread: &mut Option<UnreadWords>,
    ) -> Result<Decoded<'static>> {
        self.test_of_bad_row = None;
        let Some(header) = &mut self.header else {
            self.header = Header::find(line, text, settings)?;
            self.doubtful_lines = TITLE_LINES;
            return Ok(if self.header.is_some() { Decoded::Nothing } else { Decoded::Title });
        };
        if header.rows.is_inside_a_row() {
            *unread = header.actions_within_a_cell(text);
        }
        let may_be_header = self.doubtful_lines > 0 && !header.rows.is_inside_a_row();
        self.doubtful_lines = self.doubtful_lines.saturating_sub(1);
        if may_be_header
            && let Ok(Some(later)) = Header::find(line, text, settings)
            && later.key_count() > header.key_count().max(1)
        {
            *header = later;
            return Ok(Decoded::Nothing);
        }
        let Some(cells) = header.cells(line, text)? else { return Ok(Decoded::Nothing) };

        let mut record = Record::default();
        record.case = LetterCase::Ignored;
        if let Err(error) = header.fill(&mut record, line, cells) {
            self.test_of_bad_row = record.test.map(String::from);
            return Err(error);
        }
        if record.says_something() {
            self.doubtful_lines = 0;
        } else if !text.contains(char::from(header.delimiter)) && text.contains(DELIMITERS.map(char::from)) {
            let (place, help) = ("in a row with other separators than the header's", "use one separator throughout");
            *unread = Some(UnreadWords { names: loose_cells(text).map(str::to_owned).collect(), place, help });
        }
        Ok(if record.is_blank() { Decoded::Nothing } else { Decoded::Record(record) })
    }

    /// Whether the header holds for a further file that starts with `beginning`, as that has none of its own. A row may
    /// have a cell such as `input` by chance, so a header must have two event keys if this one has.
    pub fn goes_on_with(&self, beginning: &str, settings: &LogSettings) -> bool {
        let Some(own) = &self.header else { return false };
        let is_a_header = |text: &str| {
            let mut headers = DELIMITERS.into_iter().filter_map(|delimiter| Header::split(text, delimiter, settings));
            headers.any(|header| header.names_events() && header.key_count() >= own.key_count().min(2))
        };
        !beginning.split(['\n', '\r']).filter(|text| !text.is_empty()).take(TITLE_LINES + 1).any(is_a_header)
    }

    /// Whether `last` and `next` make one row of the header's width together. Two whole rows would be wider.
    pub fn are_halves(&self, last: &str, next: &str) -> bool {
        let Some(header) = self.header.as_ref().filter(|header| header.columns.len() > 1) else { return false };
        Rows::new(header.delimiter)
            .read(&format!("{last}{next}"))
            .is_some_and(|cells| cells.len() == header.columns.len())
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

/// The delimiter and the columns, if `text` is a header.
pub fn header(line: Line, text: &str, settings: &LogSettings) -> Option<(u8, Vec<Column>)> {
    Header::find(line, text, settings).ok()?.map(|header| (header.delimiter, header.columns))
}

/// The cells of `text`, whatever its separator.
pub fn loose_cells(text: &str) -> impl Iterator<Item = &str> {
    text.split(DELIMITERS.map(char::from)).map(|cell| cell.trim_matches([' ', '"'])).filter(|cell| !cell.is_empty())
}

struct Header {
    delimiter: u8,
    rows: Rows,
    columns: Vec<Column>,
}

impl Header {
    /// `None` if no delimiter makes a header of the line.
    fn find(line: Line, text: &str, settings: &LogSettings) -> Result<Option<Header>> {
        let splits = DELIMITERS.into_iter().filter_map(|delimiter| Header::split(text, delimiter, settings));
        let candidates = splits.filter(Header::names_events);
        let Some(mut header) = candidates.max_by_key(|header| header.columns.len()) else { return Ok(None) };

        // Beside a column for inputs or outputs, `action` is a column like any other.
        if header.has_any(&[Key::Input, Key::Output]) && settings.place_of(Key::Action).is_none() {
            for column in header.columns.iter_mut().filter(|column| column.holds(Key::Action)) {
                column.targets = vec![Target::Extra(column.title.clone(), Kind::TopLevel)];
            }
        }
        header.check(line, settings)?;
        Ok(Some(header))
    }

    fn split(text: &str, delimiter: u8, settings: &LogSettings) -> Option<Header> {
        let mut rows = Rows::new(delimiter);
        let columns = Column::all(&rows.read(text)?, settings);
        Some(Header { delimiter, rows, columns })
    }

    fn names_events(&self) -> bool {
        self.has_any(&[Key::Input, Key::Output, Key::Action, Key::Edges])
    }

    fn key_count(&self) -> usize {
        Key::ALL.into_iter().filter(|&key| self.has_any(&[key])).count()
    }

    fn has_any(&self, keys: &[Key]) -> bool {
        self.columns.iter().any(|column| keys.iter().any(|&key| column.holds(key)))
    }

    /// Two columns for one argument are refused at the row in which they differ.
    fn check(&self, line: Line, settings: &LogSettings) -> Result<()> {
        for key in Key::ALL {
            if let Some(Column { title, .. }) = self.columns.iter().filter(|column| column.holds(key)).nth(1) {
                return Err(line.error_about(title, format!("two columns are called `{title}`")));
            }
        }
        let is_present = |place: &str| self.columns.iter().any(|column| columns::is_called(&column.title, place));
        if let Some(column) = settings.fields.values().find(|place| !is_present(place)) {
            let message = format!("the config's `[log]` table names a column `{column}`, which this header lacks");
            return Err(line.error(1, message));
        }
        Ok(())
    }

    /// `None` for a row that goes on in the next line, or that repeats the header.
    fn cells(&mut self, line: Line, text: &str) -> Result<Option<Vec<String>>> {
        if self.rows.unfinished_bytes() > limits::LINE_BYTES {
            self.rows.drop_unfinished();
            return Err(line.error(1, "a quote above this line is never closed"));
        }
        let titles = self.columns.iter().map(|column| &column.title);
        Ok(self.rows.read(text).filter(|cells| !titles.eq(cells)))
    }

    /// The would-be actions of a line that begins inside a quoted cell. A stray quote swallows the rows below it, up to
    /// the next quote.
    fn actions_within_a_cell(&self, text: &str) -> Option<UnreadWords> {
        let delimiter = char::from(self.delimiter);
        let quoted = text.split('"').next()?.split(delimiter);
        let actions = self.columns.iter().zip(quoted).filter(|(column, _)| column.holds_actions());
        (text.split(delimiter).count() == self.columns.len()).then(|| UnreadWords {
            names: actions.map(|(_, cell)| cell.trim().to_owned()).collect(),
            place: "within a quoted cell that began above it",
            help: "close that cell's quote",
        })
    }

    fn fill(&self, record: &mut Record<'static>, line: Line, cells: Vec<String>) -> Result<()> {
        let mut cells = cells.into_iter();
        for (column, cell) in self.columns.iter().zip(&mut cells) {
            column.fill(record, line, Raw::Text(cell.into()))?;
        }
        // Where commas separate the cells, a number's comma is seldom a decimal one.
        let may_have_thousands = |time: &&str| self.delimiter == b',' && time.contains(',') && values::is_grouped(time);
        if let Some(time) = record.time.as_deref().filter(may_have_thousands) {
            return Err(record::ambiguous_separator(line, time));
        }
        let Some(extra) = cells.find(|cell| !cell.is_empty()) else { return Ok(()) };
        Err(line.error_about(&extra, format!("this row has more cells than the header's {}", self.columns.len())))
    }
}

/// Splits lines into cells.
struct Rows {
    reader: Reader,
    /// The text of the row's cells, one after the other.
    bytes: Vec<u8>,
    /// Where in `bytes` each cell ends.
    ends: Vec<usize>,
    /// How much of the two the row under way has filled. A quoted cell may go on over several lines.
    bytes_filled: usize,
    ends_filled: usize,
}

impl Rows {
    pub fn new(delimiter: u8) -> Self {
        let reader = ReaderBuilder::new().delimiter(delimiter).build();
        Rows { reader, bytes: Vec::new(), ends: Vec::new(), bytes_filled: 0, ends_filled: 0 }
    }

    /// The cells of the row that `line` ends, or `None` while a quoted cell goes on.
    pub fn read(&mut self, line: &str) -> Option<Vec<String>> {
        // To the reader, empty input is the end of the file.
        if !line.is_empty() {
            self.feed(line.as_bytes());
        }
        if self.feed(b"\n") != ReadRecordResult::Record {
            return None;
        }

        let ends = &self.ends[..self.ends_filled];
        (self.bytes_filled, self.ends_filled) = (0, 0);
        let starts = std::iter::once(&0).chain(ends);
        Some(starts.zip(ends).map(|(&start, &end)| cell_text(&self.bytes[start..end])).collect())
    }

    fn feed(&mut self, input: &[u8]) -> ReadRecordResult {
        // With room to spare, the reader never stops for a full buffer.
        let room = input.len() + 1;
        self.bytes.resize(self.bytes.len().max(self.bytes_filled + room), 0);
        self.ends.resize(self.ends.len().max(self.ends_filled + room), 0);

        let (bytes, ends) = (&mut self.bytes[self.bytes_filled..], &mut self.ends[self.ends_filled..]);
        let (result, _, new_bytes, new_ends) = self.reader.read_record(input, bytes, ends);
        self.bytes_filled += new_bytes;
        self.ends_filled += new_ends;
        result
    }

    fn is_inside_a_row(&self) -> bool {
        self.bytes_filled > 0 || self.ends_filled > 0
    }

    fn unfinished_bytes(&self) -> usize {
        self.bytes_filled
    }

    fn drop_unfinished(&mut self) {
        self.reader.reset();
        (self.bytes_filled, self.ends_filled) = (0, 0);
    }
}

fn cell_text(bytes: &[u8]) -> String {
    let written = String::from_utf8_lossy(bytes);
    // A space after the separator hides the cell's quotes from the CSV grammar.
    let unquoted = written.strip_prefix(' ').and_then(|rest| rest.trim().strip_prefix('"')?.strip_suffix('"'));
    let text = unquoted.unwrap_or(&written).trim();

    // An apostrophe before a formula's first character is how a spreadsheet is told that a cell is text.
    match text.strip_prefix('\'') {
        Some(rest) if rest.starts_with(FORMULA_STARTS) => rest.to_owned(),
        _ => text.to_owned(),
    }
}
