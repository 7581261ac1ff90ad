//! Opaque names that the system issues, such as session tokens.
//!
//! A tester cannot see which slot a new name has, so all free slots are one choice, and the faulty side takes the first.
//! That stands for a real test only while the faulty system and the model agree on which slots are free.

use super::moves::{MessageId, Move, MoveList, Moves, StateId};
use crate::base::OrderedSet;
use crate::model::Model;
use crate::model::lang::program::Direction;
use crate::semantics::names::Slot;

pub fn issues_names(model: &Model) -> bool {
    let outputs = model.program().actions.iter().filter(|action| action.direction == Direction::Output);
    outputs.flat_map(|output| &output.parameters).any(|&cell| model.cells()[cell].ty.as_opaque().is_some())
}

impl Moves<'_> {
    /// The slots that are free in `state`, and that `input` does not name.
    fn free_slots(&self, state: StateId, input: Option<MessageId>) -> Vec<Slot> {
        let Some(holders) = &self.holders else { return Vec::new() };
        let given = Vec::from_iter(input.iter().flat_map(|input| holders.slots_in(&self.messages[input.index()])));
        holders.free(self.state(state)).into_iter().filter(|slot| !given.contains(slot)).collect()
    }

    /// Those of the `free` slots that the outputs of `made` have, in order.
    fn issued(&self, made: Move, free: &[Slot]) -> OrderedSet<Slot> {
        let outputs = std::iter::successors(self.split(made.outputs), |&(_, rest)| self.split(rest));
        let slots = outputs.flat_map(|(output, _)| {
            self.holders.iter().flat_map(move |holders| holders.slots_in(&self.messages[output.index()]))
        });
        slots.filter(|slot| free.contains(slot)).collect()
    }

    /// Of the moves that issue names, keeps those that take the first free slots, if there are any such.
    pub(super) fn keep_first_free_slots(&self, state: StateId, input: Option<MessageId>, moves: &mut MoveList) {
        let free = self.free_slots(state, input);
        let takes_the_first = |issued: &OrderedSet<Slot>| {
            let first_free = |position: usize| {
                free.iter().find(|slot| {
                    slot.class == issued[position].class && issued.get_index_of(*slot).is_none_or(|own| own >= position)
                })
            };
            (0..issued.len()).all(|position| first_free(position) == Some(&issued[position]))
        };
        if moves
            .iter()
            .map(|&made| self.issued(made, &free))
            .any(|issued| !issued.is_empty() && takes_the_first(&issued))
        {
            moves.retain(|made| takes_the_first(&self.issued(*made, &free)));
        }
    }

    /// Whether `made` issues a name in `faulty`, where other slots are free than in one of the model's `states`. The
    /// slots of later inputs then no longer tell which names a real test would send.
    pub(super) fn confuses_names(
        &self,
        made: Move,
        faulty: StateId,
        mut states: impl Iterator<Item = StateId>,
    ) -> bool {
        if self.holders.is_none() {
            return false;
        }
        let free = self.free_slots(faulty, None);
        !self.issued(made, &free).is_empty() && states.any(|state| self.free_slots(state, None) != free)
    }
}
