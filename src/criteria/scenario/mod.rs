//! Scenarios: regular expressions over inputs, each of whose unfoldings is an item.
//!
//! The text becomes a pattern, the pattern its words, and symbolic animation turns the words into the tree of what the
//! model can do along them. The tree is then written as ordinary rules.

mod animate;
mod pattern;
mod rules;
mod syntax;
mod unfold;

use super::automaton::Automaton;
use super::quoting;
use crate::base::error::Result;
use crate::base::source::Text;
use crate::base::stop::Budget;
use crate::model::lang::check::Checker;

pub(super) fn read(automaton: &mut Automaton, checker: &mut Checker, text: &Text, budget: &Budget) -> Result<()> {
    let vocabulary = automaton.vocabulary;
    let pattern = syntax::parse(text, checker, vocabulary)
        .map_err(|error| error.maybe_help(quoting::hint(vocabulary, [text.value.as_str()])))?;
    let words = pattern.words(&text.span)?;

    let mut tree = unfold::unfold(&words, vocabulary, &checker.program.cells, budget, &text.span)?;
    automaton.known_paths.append(&mut tree.paths);
    rules::write(automaton, checker, &tree, &text.span)
}
