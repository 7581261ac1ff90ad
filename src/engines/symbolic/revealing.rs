//! The arguments with which an input tells two states apart, where they are too many to try.

use super::is_encodable;
use crate::base::OrderedMap;
use crate::base::budget::Budget;
use crate::engines::sat::decider::Decider;
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{ActionId, CellId};
use crate::semantics::Semantics;
use crate::semantics::step::{Part, Values};
use crate::semantics::symbolic::frame::StepFilter;
use crate::semantics::symbolic::{FALSE, FIRST_EPOCH, Frame, Meaning, Term, Terms, frame};

const CONFLICTS_PER_QUERY: u64 = 2_000;
/// How many proposed arguments may turn out to reveal nothing.
const MOST_REFUTED: usize = 64;

/// Up to `most` lists of arguments, the simplest first, with which `input` may get an answer in the state `now` that it
/// cannot get in `before`. Without `before`, any answer will do. Frames have more steps than the model, so the caller
/// must try each.
///
/// That no step from `before` gives the answer is a universal condition. So each proposal is checked, and a step that
/// refutes it is ruled out for all arguments at once: counterexample-guided instantiation.
pub fn revealing_arguments(
    semantics: &Semantics,
    before: Option<&[u64]>,
    now: &[u64],
    input: ActionId,
    most: usize,
    budget: &Budget,
) -> Vec<Values> {
    if !is_encodable(semantics) {
        return Vec::new();
    }
    let (terms, mut decider) = (&mut Terms::default(), Decider::new(budget).with_conflict_limit(CONFLICTS_PER_QUERY));
    let any_step = StepFilter { input: Some(Some(input)), ..StepFilter::default() };
    let call = |terms: &mut Terms, state, epoch, filter: &_| Call::new(terms, semantics, state, input, epoch, filter);
    let now = call(terms, now, FIRST_EPOCH, &any_step);
    // Frames of one epoch share their unknowns: the arguments, the edges that fire and the selected values.
    let ruled_out = |terms: &mut Terms, before, filter: &_| {
        let repeats = call(terms, before, FIRST_EPOCH, filter).repeats(terms, &now);
        terms.not(repeats)
    };
    let mut conditions = vec![now.is_made];
    conditions.extend(before.map(|before| ruled_out(terms, before, &any_step)));
    let earlier = before.map(|before| (before, call(terms, before, FIRST_EPOCH + 1, &any_step)));
    let watched = Vec::from_iter(now.arguments.iter().chain(now.answer.values()).copied());

    let (mut found, mut refuted) = (Vec::new(), 0);
    while found.len() < most
        && refuted < MOST_REFUTED
        && let Some(solution) = decider.solve(terms, &conditions).solution()
    {
        let mut proposal = decider.simplify(terms, &conditions, &now.arguments, solution);
        if let Some((before, earlier)) = &earlier
            && let is_repeated = [proposal.as_condition(terms, &watched), earlier.repeats(terms, &now)]
            && let Some(mut solution) = decider.solve(terms, &is_repeated).solution()
        {
            let choice = earlier.frame.choice(terms, semantics, &mut solution);
            conditions.push(ruled_out(terms, before, &with_any_arguments(semantics, &choice)));
            refuted += 1;
            continue;
        }
        found.push(now.arguments.iter().map(|&argument| proposal.value(terms, argument)).collect());
        let is_the_same = proposal.as_condition(terms, &now.arguments);
        conditions.push(terms.not(is_the_same));
    }
    found
}

/// Selects the steps with the edges and the selected values of `choice`.
fn with_any_arguments(semantics: &Semantics, choice: &[Part]) -> StepFilter {
    let mut values = Vec::new();
    for part in choice {
        let edge = &semantics.model.edges[part.edge];
        values.extend(edge.bound.iter().copied().zip(part.values.iter().copied()).skip(edge.argument_count));
    }
    StepFilter { input: None, edges: Some(choice.iter().map(|part| part.edge).collect()), values }
}

/// A step that takes the input in one state.
struct Call {
    frame: Frame,
    arguments: Vec<Term>,
    is_made: Term,
    /// Whether it has each action and, with a parameter, the last argument for that. The input is one of them.
    answer: OrderedMap<(ActionId, Option<CellId>), Term>,
}

impl Call {
    fn new(
        terms: &mut Terms,
        semantics: &Semantics,
        state: &[u64],
        input: ActionId,
        epoch: u32,
        filter: &StepFilter,
    ) -> Self {
        let (model, values) = (&semantics.model, frame::known_values(terms, semantics, state));
        let frame = Frame::filtered(terms, semantics, &values, epoch, filter);
        let parameters = |action: ActionId| &model.program().actions[action].parameters;
        let unknown = |&cell: &CellId| terms.unknown(Meaning::Cell(cell), epoch, &model.cells()[cell].ty);
        let arguments = parameters(input).iter().map(unknown).collect();

        let mut answer = OrderedMap::default();
        for message in &frame.log.messages {
            terms.add_condition(&mut answer, (message.action, None), message.when);
            for (&parameter, &value) in parameters(message.action).iter().zip(&message.arguments) {
                let last = answer.entry((message.action, Some(parameter))).or_insert(FALSE);
                *last = terms.choice(message.when, value, *last);
            }
        }
        let takers = frame.candidates.iter().filter(|candidate| model.edges[candidate.edge].input == Some(input));
        let is_taken = terms.any(takers.map(|candidate| candidate.fires));
        Call { is_made: terms.and(frame.is_step, is_taken), frame, arguments, answer }
    }

    /// The condition that this call is made with the same arguments as `other`, and gets the same answer.
    fn repeats(&self, terms: &mut Terms, other: &Call) -> Term {
        let mut conditions = vec![self.is_made];
        for key in self.answer.keys().chain(other.answer.keys()) {
            let [ours, theirs] = [self, other].map(|call| call.answer.get(key).copied().unwrap_or(FALSE));
            conditions.push(terms.binary(Binary::Equal, ours, theirs));
        }
        terms.all(conditions)
    }
}
