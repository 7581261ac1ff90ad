//! Cuts JSON arrays of objects, such as AltWalker's steps files, into their items as the bytes arrive.

use crate::base::error::Result;
use crate::base::limits;
use crate::formats::trace::lines::Line;

pub enum Piece<'a> {
    /// An item may span lines. It has the number of its first one.
    Item(Line<'a>),
    EndOfArray,
}

/// Whether a trace that begins with `bytes` is an array, or `None` while they are all blank.
pub fn is_array(bytes: &[u8]) -> Option<bool> {
    bytes.iter().find(|&&byte| !is_blank(byte)).map(|&first| first == b'[')
}

/// Files joined with `cat` have a byte-order mark where each of them began.
fn is_blank(byte: u8) -> bool {
    byte.is_ascii_whitespace() || "\u{feff}".as_bytes().contains(&byte)
}

#[derive(Default)]
pub struct ArraySplitter {
    is_open: bool,
    item: Vec<u8>,
    /// The brackets that are open within the item.
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    line_ends: usize,
    line_ends_before_item: usize,
    follows_cr: bool,
}

impl ArraySplitter {
    pub fn feed(&mut self, file: &str, bytes: &[u8], each: &mut impl FnMut(Piece) -> Result<()>) -> Result<()> {
        for &byte in bytes {
            let completes_crlf = self.follows_cr && byte == b'\n';
            self.follows_cr = byte == b'\r';
            if !completes_crlf {
                self.take(file, if byte == b'\r' { b'\n' } else { byte }, each)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, file: &str, byte: u8, each: &mut impl FnMut(Piece) -> Result<()>) -> Result<()> {
        self.line_ends += usize::from(byte == b'\n');
        match byte {
            b'[' if !self.is_open && self.item.is_empty() => self.is_open = true,
            b',' | b'\n' if self.is_outermost() => self.finish(file, each)?,
            b']' if self.is_outermost() && self.is_open => {
                self.finish(file, each)?;
                self.is_open = false;
                each(Piece::EndOfArray)?;
            }
            _ if self.item.is_empty() && is_blank(byte) => {}
            _ => {
                self.keep(byte);
                if byte == b'}' && self.is_outermost() {
                    self.finish(file, each)?;
                }
            }
        }
        Ok(())
    }

    fn is_outermost(&self) -> bool {
        self.depth == 0 && !self.is_in_string
    }

    fn keep(&mut self, byte: u8) {
        if self.item.is_empty() {
            self.line_ends_before_item = self.line_ends;
        }
        if self.item.len() <= limits::LINE_BYTES {
            self.item.push(byte);
        }
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.is_in_string = !self.is_in_string,
            _ if self.is_in_string => self.is_escaped = byte == b'\\',
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    /// Hands on the current item, whether or not it is complete.
    pub fn finish(&mut self, file: &str, each: &mut impl FnMut(Piece) -> Result<()>) -> Result<()> {
        if self.item.is_empty() {
            return Ok(());
        }
        let item = std::mem::take(&mut self.item);
        each(Piece::Item(Line::new(file, self.line_ends_before_item + 1, &item)))
    }

    /// The bytes of the item that has begun and not ended.
    pub fn unfinished(&self) -> &[u8] {
        &self.item
    }

    /// What is wrong with a trace that ends here.
    pub fn problem_at_end(&self) -> Option<&'static str> {
        self.is_open.then_some("its `[` is never closed")
    }
}
