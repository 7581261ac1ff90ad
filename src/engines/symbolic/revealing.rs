//! The arguments with which an input tells two states apart, where they are too many to try.

use super::is_encodable;
use crate::base::OrderedMap;
use crate::base::budget::Budget;
use crate::engines::sat::decider::Decider;
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{ActionId, CellId};
use crate::semantics::Semantics;
use crate::semantics::step::Values;
use crate::semantics::symbolic::{FALSE, FIRST_EPOCH, Frame, Meaning, Term, Terms, frame};

const CONFLICTS_PER_QUERY: u64 = 2_000;

/// Up to `most` lists of arguments, the simplest first, with which `input` may be answered otherwise in the state `now`
/// than in `before`. Frames have more steps than the model, so the caller must try each.
pub fn revealing_arguments(
    semantics: &Semantics,
    [before, now]: [&[u64]; 2],
    input: ActionId,
    most: usize,
    budget: &Budget,
) -> Vec<Values> {
    if !is_encodable(semantics) {
        return Vec::new();
    }
    let (terms, mut decider) = (&mut Terms::default(), Decider::new(budget).with_conflict_limit(CONFLICTS_PER_QUERY));
    let before = Call::new(terms, semantics, before, input, FIRST_EPOCH);
    let now = Call::new(terms, semantics, now, input, FIRST_EPOCH + 1);
    let differs = before.differs_from(terms, &now);
    let mut conditions = vec![now.is_made, differs];
    for (&earlier, &later) in before.arguments.iter().zip(&now.arguments) {
        conditions.push(terms.binary(Binary::Equal, earlier, later));
    }

    let mut found = Vec::new();
    while found.len() < most
        && let Some(solution) = decider.solve(terms, &conditions).solution()
    {
        let mut simplest = decider.simplify(terms, &conditions, &now.arguments, solution);
        found.push(now.arguments.iter().map(|&argument| simplest.value(terms, argument)).collect());
        let is_the_same = simplest.as_condition(terms, &now.arguments);
        conditions.push(terms.not(is_the_same));
    }
    found
}

/// A step that takes the input in one state.
struct Call {
    arguments: Vec<Term>,
    is_enabled: Term,
    is_made: Term,
    /// Whether it has each action and, with a parameter, the last argument for that.
    answer: OrderedMap<(ActionId, Option<CellId>), Term>,
}

impl Call {
    fn new(terms: &mut Terms, semantics: &Semantics, state: &[u64], input: ActionId, epoch: u32) -> Self {
        let (model, values) = (&semantics.model, frame::known_values(terms, semantics, state));
        let frame = Frame::new(terms, semantics, &values, epoch);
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
        let takers = || frame.candidates.iter().filter(|candidate| model.edges[candidate.edge].input == Some(input));
        let is_enabled = terms.any(takers().map(|candidate| candidate.enabled));
        let is_taken = terms.any(takers().map(|candidate| candidate.fires));
        Call { arguments, is_enabled, is_made: terms.and(frame.is_step, is_taken), answer }
    }

    /// The condition that this call cannot be made, or is answered otherwise than `other`.
    fn differs_from(&self, terms: &mut Terms, other: &Call) -> Term {
        let mut is_unlike = FALSE;
        for key in self.answer.keys().chain(other.answer.keys()) {
            let [ours, theirs] = [self, other].map(|call| call.answer.get(key).copied().unwrap_or(FALSE));
            let differs = terms.binary(Binary::NotEqual, ours, theirs);
            is_unlike = terms.or(is_unlike, differs);
        }
        let is_answered_otherwise = terms.and(self.is_made, is_unlike);
        terms.implies(self.is_enabled, is_answered_otherwise)
    }
}
