//! Frames for only some of the steps from a state. Edges and values that are fixed before a frame is built fold into
//! constants, which keeps its terms small.

use super::{Frame, builder};
use crate::model::lang::program::{ActionId, CellId};
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::symbolic::terms::{FIRST_EPOCH, Term, Terms, Values};

/// Selects steps. The default selects all.
#[derive(Clone, Default)]
pub struct StepFilter {
    /// `None` for any step, and `Some(None)` for a step without an input.
    pub input: Option<Option<ActionId>>,
    /// If given, the step takes exactly these edges.
    pub edges: Option<Vec<EdgeId>>,
    /// The arguments and selected values that are known.
    pub values: Vec<(CellId, i64)>,
}

/// Gives an edge's input. Under a refinement, the input in traces differs from the one that observers see.
pub type InputOf = fn(&Model, EdgeId) -> Option<ActionId>;

impl Frame {
    /// A frame that has at least the steps which `filter` selects. It may still have steps with another input.
    pub fn filtered(
        terms: &mut Terms,
        semantics: &Semantics,
        before: &Values,
        epoch: u32,
        filter: &StepFilter,
    ) -> Frame {
        let model = &*semantics.model;
        let fires = |edge| match &filter.edges {
            Some(edges) => Some(edges.contains(&edge)),
            None => fires_on_input(model, edge, model.edges[edge].input, filter.input?),
        };
        builder::build(terms, semantics, before, epoch, &fires, &filter.values)
    }

    /// A frame for the steps that take `input`, or no input, and the condition that its step is one of those.
    pub fn with_input(
        terms: &mut Terms,
        semantics: &Semantics,
        before: &Values,
        epoch: u32,
        input: Option<ActionId>,
        input_of: InputOf,
    ) -> (Frame, Term) {
        let model = &*semantics.model;
        let fires = |edge| fires_on_input(model, edge, input_of(model, edge), input);
        let mut frame = builder::build(terms, semantics, before, epoch, &fires, &[]);

        // If only one edge can fire, fixing it keeps known values known, and so later frames stay small.
        let possible: Vec<EdgeId> = frame.possible_candidates().map(|candidate| candidate.edge).collect();
        if let [only] = possible[..] {
            frame = builder::build(terms, semantics, before, epoch, &|edge| Some(edge == only), &[]);
        }

        let takers = frame.candidates.iter().filter(|taker| input.is_some() && input_of(model, taker.edge) == input);
        let has_input = terms.any(takers.map(|taker| taker.fires));
        let is_as_wanted = terms.is(has_input, input.is_some());
        let is_step = terms.and(frame.is_step, is_as_wanted);
        (frame, is_step)
    }

    /// A first frame for the steps in which `edge` takes part.
    pub fn with_edge(terms: &mut Terms, semantics: &Semantics, before: &Values, edge: EdgeId) -> Frame {
        let synchronises = |edge: EdgeId| semantics.model.edges[edge].sync.is_some();
        let may_be_partner = |other| other != edge && synchronises(edge) && synchronises(other);
        let fires = |other| (!may_be_partner(other)).then_some(other == edge);
        builder::build(terms, semantics, before, FIRST_EPOCH, &fires, &[])
    }
}

/// `Some(false)` if `edge`, whose input is `own`, can be no part of a step whose input is `wanted`.
fn fires_on_input(model: &Model, edge: EdgeId, own: Option<ActionId>, wanted: Option<ActionId>) -> Option<bool> {
    let may_be_partner = own.is_none() && model.edges[edge].sync.is_some();
    (own != wanted && !may_be_partner).then_some(false)
}
