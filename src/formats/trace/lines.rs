//! Splits a stream into lines as its bytes arrive, in bounded memory.

use std::borrow::Cow;
use std::sync::Arc;

use super::write::Event;
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::base::{files, limits};

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub file: &'a str,
    /// From 1.
    pub number: usize,
    /// If the line is longer than the limit, this is only its beginning.
    pub bytes: &'a [u8],
    /// A typed event has no bytes. If an error has to quote it, it is written out then.
    event: Option<&'a Event>,
}

impl<'a> Line<'a> {
    pub fn new(file: &'a str, number: usize, bytes: &'a [u8]) -> Self {
        Line { file, number, bytes, event: None }
    }

    pub fn of_event(file: &'a str, number: usize, event: &'a Event) -> Self {
        Line { file, number, bytes: b"", event: Some(event) }
    }

    pub fn text(self) -> Result<&'a str> {
        if self.bytes.len() > limits::LINE_BYTES {
            let mebibytes = limits::LINE_BYTES >> 20;
            return Err(self.error(1, format!("this line is longer than the limit of {mebibytes} MiB")));
        }
        // Files joined with `cat` have a byte-order mark where each of them began.
        Ok(files::as_text(self.bytes, self.file, self.number)?.trim_start_matches('\u{feff}'))
    }

    /// The text of a line that may be in any encoding.
    pub fn lossy_text(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(self.bytes))
    }

    /// An error at `column`, which counts bytes from 1.
    pub fn error(self, column: usize, message: impl Into<String>) -> Error {
        Error::at(&self.excerpt().position(1, column), message)
    }

    fn excerpt(self) -> Arc<SourceFile> {
        let text = self.event.map_or_else(|| String::from_utf8_lossy(self.bytes), |event| event.to_json().into());
        SourceFile::excerpt(self.file, &text, self.number)
    }

    /// An error about `part`, which is marked if the line has it.
    pub fn error_about(self, part: &str, message: impl Into<String>) -> Error {
        let excerpt = self.excerpt();
        let start = excerpt.text.find(part).unwrap_or(0);
        Error::at(&excerpt.span(start..start + part.len()), message)
    }
}

/// A line ends at LF, CRLF or CR.
#[derive(Default)]
pub struct Splitter {
    unfinished: Vec<u8>,
    lines: usize,
    ended_with_cr: bool,
}

impl Splitter {
    pub fn feed(&mut self, file: &str, mut bytes: &[u8], each: &mut impl FnMut(Line) -> Result<()>) -> Result<()> {
        loop {
            if !bytes.is_empty() && std::mem::take(&mut self.ended_with_cr) {
                bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else { break };
            self.ended_with_cr = bytes[end] == b'\r';
            if self.unfinished.is_empty() {
                self.lines += 1;
                each(Line::new(file, self.lines, &bytes[..end]))?;
            } else {
                self.keep(&bytes[..end]);
                self.finish(file, each)?;
            }
            bytes = &bytes[end + 1..];
        }
        self.keep(bytes);
        Ok(())
    }

    fn keep(&mut self, bytes: &[u8]) {
        let room = limits::LINE_BYTES + 1 - self.unfinished.len();
        self.unfinished.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    /// The bytes since the last line end.
    pub fn unfinished(&self) -> &[u8] {
        &self.unfinished
    }

    pub fn unfinished_line<'a>(&'a self, file: &'a str) -> Line<'a> {
        Line::new(file, self.lines + 1, &self.unfinished)
    }

    /// Hands on a last line that has no line end.
    pub fn finish(&mut self, file: &str, each: &mut impl FnMut(Line) -> Result<()>) -> Result<()> {
        if self.unfinished.is_empty() {
            return Ok(());
        }
        self.lines += 1;
        each(Line::new(file, self.lines, &std::mem::take(&mut self.unfinished)))
    }
}
