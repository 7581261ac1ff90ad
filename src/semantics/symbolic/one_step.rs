//! The former name of `Frame::with_input`.

use crate::model::lang::program::ActionId;
use crate::semantics::Semantics;
use crate::semantics::symbolic::frame::Frame;
pub use crate::semantics::symbolic::frame::InputOf;
use crate::semantics::symbolic::terms::{Term, Terms, Values};

pub fn with_input(
    terms: &mut Terms,
    semantics: &Semantics,
    before: &Values,
    epoch: u32,
    input: Option<ActionId>,
    input_of: InputOf,
) -> (Frame, Term) {
    Frame::with_input(terms, semantics, before, epoch, input, input_of)
}
