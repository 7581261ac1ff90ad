//! Faults in a program of equations whose `pre`s have too many first values to try each.
//!
//! Both sides then run on one example of those values, and each state tells which of its cells depend on the choice. An
//! output that does is `ANY`, which is no evidence either way. So a test detects its faults whatever either side has
//! chosen, and a search proves nothing.

use std::collections::BTreeSet;

use crate::base::limits;
use crate::model::lang::code::ExprKind;
use crate::model::lang::program::CellId;
use crate::model::lang::types;
use crate::model::{EdgeId, Model};
use crate::semantics::Semantics;
use crate::semantics::step::{Message, Step};
use crate::semantics::symbolic::{Executor, Host, Meaning, STATE_EPOCH, TRUE, Term, Terms};

/// In an output, a value that depends on nil. No scalar of an output is so small.
pub const ANY: i64 = i64::MIN;

/// The edge that chooses nil, if it has too many ways to do so.
pub fn wide_choice(model: &Model) -> Option<EdgeId> {
    let is_equational = model.syntax.iter().any(|own| own.template.is_equational);
    let edge = model.locations[model.setup.filter(|_| is_equational)?].leaving[0];
    (types::valuation_count(&model.bound_types(edge)) > limits::FAULT_RUNS as u64).then_some(edge)
}

/// Why the faults that are left are unknown, if the `edge` that chooses nil is so wide.
pub fn obstacle(model: &Model, edge: EdgeId) -> String {
    let chosen = model.edges[edge].selects().iter().map(|&cell| &model.cells()[cell]);
    let widest = chosen.max_by_key(|cell| cell.ty.bounds().count()).expect("a wide edge selects a value");
    format!(
        "no test shows them in a value that is fixed: `{}` may have any value at the first step, unless a `->` stands \
         before it",
        widest.name
    )
}

pub fn may_be_equal(one: &Message, other: &Message) -> bool {
    let agree = |(&one, &other): (&i64, &i64)| one == other || one == ANY || other == ANY;
    one.action == other.action && one.arguments.iter().zip(&other.arguments).all(agree)
}

/// What depends on nil in one step.
pub struct Dependence {
    /// The cells of its target.
    pub cells: BTreeSet<CellId>,
    /// Whether the assertions allow the step. Runs that overflow are left out, so they raise no doubt.
    pub assertions: bool,
    /// Whether it meets a model error.
    pub error: bool,
}

struct PartlyKnown<'a> {
    semantics: &'a Semantics,
    state: &'a [u64],
    unknown: &'a BTreeSet<CellId>,
}

impl Host for PartlyKnown<'_> {
    fn read(&mut self, terms: &mut Terms, id: CellId, _looks_back: bool) -> (Term, Term) {
        let cell = &self.semantics.model.cells()[id];
        let value = match cell.is_in_state() {
            true if self.unknown.contains(&id) => terms.unknown(Meaning::Cell(id), STATE_EPOCH, &cell.ty),
            true => terms.constant(self.semantics.layout.get(self.state, id)),
            false => terms.constant(cell.initial),
        };
        (value, TRUE)
    }
}

/// Runs `step` again with the `unknown` cells of `state` left open, and puts `ANY` into its output.
pub fn trace(semantics: &Semantics, state: &[u64], unknown: &BTreeSet<CellId>, step: &mut Step) -> Dependence {
    let (model, part, terms) = (&*semantics.model, &step.choice[0], &mut Terms::default());
    let edge = &model.edges[part.edge];
    let bound = (0..).zip(&edge.bound).map(|(position, &cell)| match position < edge.argument_count {
        true => (cell, terms.constant(part.values[position])),
        false => (cell, terms.unknown(Meaning::Cell(cell), STATE_EPOCH, &model.cells()[cell].ty)),
    });
    let bound = bound.collect();

    let mut executor = Executor::new(terms, semantics, model.cells(), PartlyKnown { semantics, state, unknown });
    executor.assigned = bound;
    let mut assertions = false;
    for conjunct in edge.guard.conjuncts() {
        assertions |= executor.holds_purely(conjunct, true) != TRUE && !matches!(conjunct.kind, ExprKind::Attempt(_));
    }
    executor.run(&edge.update);
    let Executor { assigned, log, .. } = executor;

    let is_open = |term: Term| terms.as_constant(term).is_none();
    if let Some((sent, output)) = log.messages.last().zip(step.messages.last_mut()) {
        let open = output.arguments.iter_mut().zip(&sent.arguments).filter(|&(_, &term)| is_open(term));
        open.filter(|_| output.action == sent.action).for_each(|(value, _)| *value = ANY);
    }
    let kept = unknown.iter().filter(|&cell| !assigned.contains_key(cell));
    let written = assigned.iter().filter(|&(&cell, &term)| model.cells()[cell].is_in_state() && is_open(term));
    let cells: BTreeSet<CellId> = kept.chain(written.map(|(cell, _)| cell)).copied().collect();
    Dependence { cells, assertions, error: is_open(log.fault) }
}
