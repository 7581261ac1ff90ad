//! A text file, with what it takes to write it back as it was: its encoding and its line ends.

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use crate::base::error::{Error, Result};
use crate::base::files;

pub struct Text {
    /// Without the byte-order mark.
    pub content: String,
    /// The encoding that a byte-order mark has declared.
    marked: Option<&'static Encoding>,
}

/// A line, or a table's row of several lines.
#[derive(Clone, Copy)]
pub struct Row<'t> {
    /// That of its last line, from 1.
    pub number: usize,
    /// Its offset in the content.
    pub start: usize,
    pub text: &'t str,
    /// Empty at the end of a file that has no last line end.
    pub end: &'t str,
}

impl Text {
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Text> {
        let (marked, mark_bytes) = Encoding::for_bom(bytes).unzip();
        let bytes = &bytes[mark_bytes.unwrap_or(0)..];
        let content = match marked.filter(|&encoding| encoding != UTF_8) {
            None => files::as_text(bytes, name, 1)?.into(),
            Some(encoding) => (encoding.decode_without_bom_handling_and_without_replacement(bytes))
                .ok_or_else(|| Error::input(format!("{name} is not valid {}", encoding.name())))?,
        };
        Ok(Text { content: content.into_owned(), marked })
    }

    pub fn encoded(&self, content: &str) -> Vec<u8> {
        let Some(encoding) = self.marked else { return content.into() };
        let marked = format!("\u{feff}{content}");
        if encoding == UTF_8 {
            return marked.into();
        }
        marked.encode_utf16().flat_map(if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes }).collect()
    }

    /// The lines as the reader numbers them: each ends at LF, CRLF or CR.
    pub fn lines(&self) -> impl Iterator<Item = Row<'_>> {
        let mut next = 0;
        (1..).map_while(move |number| {
            let (start, rest) = (next, Some(&self.content[next..]).filter(|rest| !rest.is_empty())?);
            let (text, after) = rest.split_at(rest.find(['\n', '\r']).unwrap_or(rest.len()));
            let end = if after.starts_with("\r\n") { &after[..2] } else { &after[..after.len().min(1)] };
            next += text.len() + end.len();
            Some(Row { number, start, text, end })
        })
    }

    pub fn usual_line_end(&self) -> &str {
        self.lines().next().map(|first| first.end).filter(|end| !end.is_empty()).unwrap_or("\n")
    }
}
