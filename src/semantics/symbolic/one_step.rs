//! A frame for the steps that take one given input, or none.

use crate::model::lang::program::ActionId;
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::symbolic::frame::{Frame, Picks, Values};
use crate::semantics::symbolic::terms::{FALSE, Term, Terms};

/// Which input an edge is held to take: the one in traces, or the one that observers see.
pub type InputOf = fn(&Model, EdgeId) -> Option<ActionId>;

#[derive(Clone, Copy)]
struct Taking<'a> {
    model: &'a Model,
    input: Option<ActionId>,
    input_of: InputOf,
    /// The edge that is known to be the only one that can fire.
    only: Option<EdgeId>,
}

impl Picks for Taking<'_> {
    fn fires(&self, edge: EdgeId) -> Option<bool> {
        if let Some(only) = self.only {
            return Some(edge == only);
        }
        let own = (self.input_of)(self.model, edge);
        let may_be_a_partner = own.is_none() && self.model.edges[edge].sync.is_some();
        (own != self.input && !may_be_a_partner).then_some(false)
    }
}

/// The frame, and the condition that it is a step with `input`.
pub fn with_input(
    terms: &mut Terms,
    semantics: &Semantics,
    before: &Values,
    epoch: u32,
    input: Option<ActionId>,
    input_of: InputOf,
) -> (Frame, Term) {
    let model = &*semantics.model;
    let taking = Taking { model, input, input_of, only: None };
    let mut frame = Frame::new(terms, semantics, before.to_vec(), epoch, &taking);

    let possible: Vec<EdgeId> =
        frame.candidates.iter().filter(|candidate| candidate.fires != FALSE).map(|candidate| candidate.edge).collect();
    // With no choice of edges left, known values stay known, and later frames stay small.
    if let [only] = possible[..] {
        frame = Frame::new(terms, semantics, before.to_vec(), epoch, &Taking { only: Some(only), ..taking });
    }

    let takers =
        frame.candidates.iter().filter(|candidate| input.is_some() && input_of(model, candidate.edge) == input);
    let has_input = terms.any(takers.map(|candidate| candidate.fires));
    let is_as_wanted = terms.is(has_input, input.is_some());
    let is_step = terms.and(frame.is_step, is_as_wanted);
    (frame, is_step)
}
