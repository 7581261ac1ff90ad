//! The two sums that measure a step along a behaviour, that of its variables and that of its arguments, both on
//! concrete values and on terms.

use crate::model::behaviours::{self, Behaviour, Split};
use crate::model::lang::program::CellId;
use crate::model::lang::types::{Interval, Type};
use crate::model::{EdgeId, Model};
use crate::semantics::step::{Part, Step};
use crate::semantics::symbolic::{FALSE, Frame, Term, Terms, Values};
use crate::semantics::{Semantics, effects};

#[derive(Clone, Copy)]
pub struct Measure {
    /// A position in `Behaviours::all`.
    pub behaviour: usize,
    pub variables: i64,
    pub arguments: i64,
}

/// The measure of each behaviour that `step` takes from `state`.
pub fn of_step(semantics: &Semantics, state: &[u64], step: &Step) -> Vec<Measure> {
    step.choice.iter().filter_map(|part| of_part(semantics, state, step, part)).collect()
}

fn of_part(semantics: &Semantics, state: &[u64], step: &Step, part: &Part) -> Option<Measure> {
    let is_taken = |behaviour: &Behaviour| {
        let signs = effects::signs(behaviour);
        signs.iter().all(|(effect, wanted)| step.effects.contains(effect) == *wanted)
    };
    let (position, behaviour) = semantics
        .behaviours
        .of_edge(part.edge)
        .find(|(_, behaviour)| behaviour.split == Split::Paths && is_taken(behaviour))?;

    let model = &*semantics.model;
    let bound = &model.edges[part.edge].bound;
    let argument = |cell| bound.iter().position(|&own| own == cell).map_or(0, |position| part.values[position]);
    Some(Measure {
        behaviour: position,
        variables: behaviours::sum(model, &behaviour.measured, |cell| semantics.layout.get(state, cell)),
        arguments: behaviours::sum(model, &summed_arguments(model, part.edge), argument),
    })
}

pub fn summed_arguments(model: &Model, edge: EdgeId) -> Vec<CellId> {
    let edge = &model.edges[edge];
    let arguments = edge.bound[..edge.argument_count].iter().copied();
    arguments.filter(|&cell| behaviours::is_summed(&model.cells()[cell].ty)).collect()
}

/// What the types allow the sum of the edge's arguments to be.
pub fn bounds_of_arguments(model: &Model, edge: EdgeId) -> Interval {
    let bounds = summed_arguments(model, edge).into_iter().map(|cell| {
        let cell = &model.cells()[cell];
        let own = match &cell.ty {
            Type::Set(member) => Interval::new(0, member.count() as i64),
            Type::Enum(list) => {
                list.numbers().iter().copied().map(Interval::point).reduce(Interval::hull).expect("it lists some")
            }
            other => other.bounds(),
        };
        if cell.slot.is_some() { own.hull(Interval::point(0)) } else { own }
    });
    bounds.fold(Interval::point(0), |sum, own| Interval::new(sum.low + own.low, sum.high + own.high))
}

pub struct SymbolicMeasure {
    /// The condition that the frame's step takes the behaviour.
    pub is_taken: Term,
    pub variables: Term,
    pub arguments: Term,
}

pub fn of_frame(terms: &mut Terms, semantics: &Semantics, frame: &Frame, behaviour: &Behaviour) -> SymbolicMeasure {
    let Some(candidate) = frame.candidate(behaviour.edge) else {
        return SymbolicMeasure { is_taken: FALSE, variables: FALSE, arguments: FALSE };
    };
    let model = &*semantics.model;
    let takes_it = frame.shows(terms, &effects::signs(behaviour));

    let bound = &model.edges[behaviour.edge].bound;
    let argument = |cell| bound.iter().position(|&own| own == cell).map_or(FALSE, |position| candidate.bound[position]);
    let arguments = terms.sum(model.program(), &summed_arguments(model, behaviour.edge), argument);
    let variables = sum_of_variables(terms, model, &frame.before, behaviour);
    SymbolicMeasure { is_taken: terms.all([frame.is_step, candidate.fires, takes_it]), variables, arguments }
}

pub fn sum_of_variables(terms: &mut Terms, model: &Model, values: &Values, behaviour: &Behaviour) -> Term {
    terms.sum(model.program(), &behaviour.measured, |cell| values[cell])
}
