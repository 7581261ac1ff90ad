//! Scenarios: regular expressions over inputs, each of whose unfoldings is an item.
//!
//! `syntax` parses the text into a pattern, and `pattern` expands that into words. An engine, which the caller supplies
//! as an [`Unfold`], turns the words into the tree of what the model can do along them. `rules` compiles the tree into
//! ordinary observer rules.

mod pattern;
mod rules;
mod syntax;

use std::sync::Arc;

pub use self::pattern::{Piece, PieceKind, Word, too_many_unfoldings};
pub use self::rules::{Node, Tree};
use super::automaton::Automaton;
use super::quoting;
use crate::base::error::Result;
use crate::base::source::{Span, Text};
use crate::model::Model;
use crate::model::lang::check::Checker;
use crate::model::lang::program::Cells;

/// A checked scenario that is yet to be unfolded.
pub struct Scenario<'a> {
    pub model: &'a Arc<Model>,
    /// The model's cells, and those that the scenario's predicates add.
    pub cells: &'a Cells,
    pub words: Vec<Word>,
    pub span: &'a Span,
}

/// Finds the unfoldings of a scenario that the model may be able to follow.
pub type Unfold<'a> = &'a mut dyn FnMut(&Scenario) -> Result<Tree>;

pub(super) fn read(automaton: &mut Automaton, checker: &mut Checker, text: &Text, unfold: Unfold) -> Result<()> {
    let (vocabulary, span) = (automaton.vocabulary, &text.span);
    let pattern = syntax::parse(text, checker, vocabulary)
        .map_err(|error| error.maybe_help(quoting::hint(vocabulary, [text.value.as_str()])))?;
    let words = pattern.words(span)?;
    let tree = unfold(&Scenario { model: &vocabulary.model, cells: &checker.program.cells, words, span })?;
    rules::write(automaton, checker, &tree, span)
}
