//! Scenarios: regular expressions over inputs, each of whose unfoldings is an item.
//!
//! The text becomes a pattern, the pattern its words, and symbolic animation turns the words into the tree of what the
//! model can do along them. The tree is then written as ordinary rules.

mod animate;
mod pattern;
mod rules;
mod syntax;
mod unfold;

use super::read::Reader;
use crate::base::error::Result;
use crate::base::source::Text;
use crate::lang::check::Checker;

pub(super) fn read(reader: &mut Reader, checker: &mut Checker, text: &Text) -> Result<()> {
    let words = syntax::parse(text, checker, reader.vocabulary)?.words(&text.span)?;
    let mut tree = unfold::unfold(&words, reader.vocabulary, &checker.program.cells, reader.allowance, &text.span)?;
    reader.known_paths.append(&mut tree.paths);
    rules::write(reader, checker, &tree, &text.span)
}
