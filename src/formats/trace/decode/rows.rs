//! Cuts the lines of CSV and TSV into cells.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

/// A spreadsheet takes a cell that begins with one of these for a formula.
pub const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

pub struct Rows {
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

    pub fn is_inside_a_row(&self) -> bool {
        self.bytes_filled > 0 || self.ends_filled > 0
    }

    pub fn unfinished_bytes(&self) -> usize {
        self.bytes_filled
    }

    pub fn drop_unfinished(&mut self) {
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
