//! A scenario as a regular expression, and the words that it stands for.

use std::ops::RangeInclusive;
use std::rc::Rc;

use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{grouped, limits};
use crate::model::lang::code::Expr;
use crate::model::lang::program::{ActionId, TagId};

pub enum Pattern {
    Piece(Rc<Piece>),
    Sequence(Vec<Pattern>),
    /// `a | b`.
    Each(Vec<Pattern>),
    /// `a (+) b`: all the words within make one piece.
    Either(Box<Pattern>, Span),
    Repeat(Box<Pattern>, RangeInclusive<usize>),
}

pub type Word = Vec<Rc<Piece>>;

/// One letter of a word.
pub struct Piece {
    pub kind: PieceKind,
    pub span: Span,
}

pub enum PieceKind {
    /// A step that takes the input, and that has or lacks each of the tags.
    Call(ActionId, Vec<(TagId, bool)>),
    /// `-> (condition)`.
    Goal(Expr),
    /// Any one of these words.
    Either(Vec<Word>),
}

impl Pattern {
    /// Expands the pattern. If its words would be too many or too long, that is an error at `span` before any is made.
    pub fn words(&self, span: &Span) -> Result<Vec<Word>> {
        let count = self.word_count();
        if count > limits::UNFOLDINGS as u64 {
            let formatted = if count == u64::MAX { format!("at least {}", grouped(count)) } else { grouped(count) };
            return Err(too_many_unfoldings(span, &formatted));
        }
        if self.longest_word() > limits::UNFOLDING_LENGTH {
            let limit = grouped(limits::UNFOLDING_LENGTH);
            let message = format!("an unfolding is too long: the limit is {limit} inputs and predicates");
            return Err(Error::at(span, message));
        }
        self.expand()
    }

    fn word_count(&self) -> u64 {
        match self {
            Pattern::Piece(_) | Pattern::Either(..) => 1,
            Pattern::Sequence(parts) => parts.iter().map(Pattern::word_count).fold(1, u64::saturating_mul),
            Pattern::Each(alternatives) => alternatives.iter().map(Pattern::word_count).fold(0, u64::saturating_add),
            Pattern::Repeat(body, times) => {
                let each = body.word_count();
                times.clone().map(|times| each.saturating_pow(times as u32)).fold(0, u64::saturating_add)
            }
        }
    }

    fn longest_word(&self) -> usize {
        match self {
            Pattern::Piece(_) => 1,
            Pattern::Either(inner, _) => inner.longest_word().max(1),
            Pattern::Sequence(parts) => parts.iter().map(Pattern::longest_word).fold(0, usize::saturating_add),
            Pattern::Each(alternatives) => alternatives.iter().map(Pattern::longest_word).max().unwrap_or(0),
            Pattern::Repeat(body, times) => body.longest_word().saturating_mul(*times.end()),
        }
    }

    fn expand(&self) -> Result<Vec<Word>> {
        let mut words = Vec::new();
        match self {
            Pattern::Piece(piece) => words.push(vec![piece.clone()]),
            Pattern::Either(inner, span) => {
                words.push(vec![Piece { kind: PieceKind::Either(inner.words(span)?), span: span.clone() }.into()]);
            }
            Pattern::Sequence(parts) => {
                words.push(Word::new());
                for part in parts {
                    words = joined(&words, &part.expand()?);
                }
            }
            Pattern::Each(alternatives) => {
                for alternative in alternatives {
                    words.extend(alternative.expand()?);
                }
            }
            // The count says nothing about a body that is never used, so it must not be expanded.
            Pattern::Repeat(_, times) if *times.end() == 0 => words.push(Word::new()),
            Pattern::Repeat(body, times) => words = repeated(&body.expand()?, times),
        }
        Ok(words)
    }
}

/// The words of `body{times}`, with the fewest repetitions first.
fn repeated(body: &[Word], times: &RangeInclusive<usize>) -> Vec<Word> {
    let mut words = Vec::new();
    let mut power = vec![Word::new()];
    for done in 0..*times.end() {
        if times.contains(&done) {
            words.extend_from_slice(&power);
        }
        power = joined(&power, body);
    }
    words.extend(power);
    words
}

/// Each of `firsts` followed by each of `seconds`.
fn joined(firsts: &[Word], seconds: &[Word]) -> Vec<Word> {
    firsts.iter().flat_map(|first| seconds.iter().map(move |second| [&first[..], second].concat())).collect()
}

pub fn too_many_unfoldings(span: &Span, count: &str) -> Error {
    let message = format!("this scenario has {count} unfoldings, and the limit is {}", grouped(limits::UNFOLDINGS));
    Error::at(span, message).help("repeat less, name inputs in place of `$OP`, or write `(+)` in place of `|`")
}
