//! What a reader supplies if its language is too unlike obscov's to be translated line by line.
//!
//! Such a reader makes checked code itself, so the engines see no difference. Only what is about the text stays with
//! it: the slips that its author could have made, and how values are written.

use std::sync::Arc;

use super::faults::Change;
use super::lang::check::Checker;
use super::lang::program::{ActionId, CellId};
use super::{Edge, EdgeId};
use crate::base::error::Result;
use crate::base::source::Span;

/// The code of one edge.
pub trait ForeignCode: Send + Sync {
    /// Gives `edge`, which has its arguments, its selected values, its guard and its update.
    fn lower(&self, checker: &mut Checker, edge: &mut Edge) -> Result<()>;

    /// The same code in a faulty system, where variables may have left their ranges.
    fn widened(&self) -> Arc<dyn ForeignCode>;

    /// Each single slip, with its place and the code that has it.
    fn slips(&self) -> Vec<(Change, Span, Arc<dyn ForeignCode>)>;

    /// The code as it is written, for drawings.
    fn text(&self) -> String;
}

/// Gives the value of a cell, if that is known.
pub type Known<'a> = &'a dyn Fn(CellId) -> Option<i64>;

/// An edge, with its arguments and selected values, and the state that it was taken in.
#[derive(Clone, Copy)]
pub struct Taken<'a> {
    pub edge: EdgeId,
    pub values: &'a [i64],
    pub before: &'a dyn Fn(CellId) -> i64,
}

pub trait Spelling: Send + Sync {
    /// `name=value` for each variable that has a `wanted` scalar, or `None` unless all their scalars are `known`.
    fn variables(&self, known: Known, wanted: &dyn Fn(CellId) -> bool) -> Option<Vec<String>>;

    /// The same for all variables. One with a scalar that is not `known` is given scalar by scalar, as `text` writes them.
    fn partly_known_variables(&self, known: Known, text: &dyn Fn(CellId) -> String) -> Vec<String>;

    /// The same for a state `after` a step, or else an initial one. It has the values for which the cells had no room too.
    fn variables_after(&self, step: Option<Taken>, after: &dyn Fn(CellId) -> i64) -> Vec<String>;

    /// The value of a variable that is just this one cell.
    fn scalar(&self, cell: CellId, value: i64) -> Option<String>;
}

/// Where the file allows values that the model has no room for. A system that has used one must not fail for it.
#[derive(Clone)]
pub struct Shortfall {
    pub reason: String,
    /// Whether the initial state may have been chosen with such a value.
    pub is_in_setup: bool,
    /// The inputs on which the system may choose one.
    pub in_choices: Vec<ActionId>,
    /// The inputs that may have one as an argument.
    pub in_arguments: Vec<ActionId>,
}
