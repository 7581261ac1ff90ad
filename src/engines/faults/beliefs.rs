//! Beliefs: the sets of states that the model may be in after a trace. This is the subset construction, done lazily.

use smallvec::SmallVec;

use super::moves::{Kind, MessageId, Move, Moves, StateId, Word};
use crate::base::error::{Error, Result};
use crate::base::ids::index_type;
use crate::base::{Map, OrderedSet, grouped, limits, nodes_on_cycles};
use crate::model::faults::FaultId;

index_type!(BeliefId);

impl BeliefId {
    /// The model does not allow the trace.
    pub const EMPTY: BeliefId = BeliefId(0);
}

/// A state, and the outputs that the step to it has yet to show.
type Position = (StateId, Word);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Event {
    Input(MessageId),
    Output(MessageId),
    Silence,
}

pub struct Beliefs {
    /// Each is sorted.
    sets: OrderedSet<SmallVec<[Position; 1]>>,
    /// The belief after an event and, for an input, whether every state allows it.
    after: Map<(BeliefId, Event), (BeliefId, bool)>,
    pub bytes: usize,
}

impl Default for Beliefs {
    fn default() -> Self {
        Beliefs { sets: OrderedSet::from_iter([SmallVec::new()]), after: Map::default(), bytes: 0 }
    }
}

/// Fails if a system can be in too many states at once.
pub fn check_size(states: usize) -> Result<()> {
    if states <= limits::FAULT_RUNS {
        return Ok(());
    }
    Err(Error::limit(format!(
        "the system may be in more than {} states after the same inputs",
        grouped(limits::FAULT_RUNS)
    )))
}

/// The moves that take `input` in `state` or after silent steps from there. `side` is `None` for the model, and
/// otherwise has the fault of the system.
pub fn takers(moves: &mut Moves, side: Option<Option<FaultId>>, state: StateId, input: MessageId) -> Result<Vec<Move>> {
    let mut of = |state, input| match side {
        Some(fault) => moves.of_system(fault, state, input),
        None => moves.of_model(state, input),
    };
    let (mut reached, mut found, mut next) = (OrderedSet::from_iter([state]), Vec::new(), 0);
    while let Some(&state) = reached.get_index(next) {
        found.extend(of(state, Some(input))?);
        reached.extend(of(state, None)?.into_iter().filter(is_silent).map(|silent| silent.target));
        check_size(reached.len())?;
        next += 1;
    }
    Ok(found)
}

pub fn is_silent(made: &Move) -> bool {
    made.kind == Kind::Normal && made.outputs == Word::EMPTY
}

impl Beliefs {
    pub fn states(&self, belief: BeliefId) -> impl ExactSizeIterator<Item = StateId> + Clone {
        self.sets[belief.index()].iter().map(|&(state, _)| state)
    }

    pub fn of(&mut self, states: impl IntoIterator<Item = StateId>) -> BeliefId {
        self.intern(states.into_iter().map(|state| (state, Word::EMPTY)).collect())
    }

    fn intern(&mut self, mut positions: SmallVec<[Position; 1]>) -> BeliefId {
        const ENTRY_BYTES: usize = 96;
        positions.sort_unstable();
        let bytes = ENTRY_BYTES + size_of_val(&positions[..]);
        let (position, is_new) = self.sets.insert_full(positions);
        self.bytes += if is_new { bytes } else { 0 };
        position.into()
    }

    /// The belief of `positions` and all that silent steps lead to.
    fn closure(&mut self, moves: &mut Moves, mut positions: OrderedSet<Position>) -> Result<BeliefId> {
        let mut next = 0;
        while let Some(&(state, pending)) = positions.get_index(next) {
            if pending == Word::EMPTY {
                let own = moves.of_model(state, None)?;
                positions.extend(own.into_iter().filter(is_silent).map(|silent| (silent.target, Word::EMPTY)));
            }
            check_size(positions.len())?;
            next += 1;
        }
        Ok(self.intern(positions.into_iter().collect()))
    }

    pub fn after_silent_steps(&mut self, moves: &mut Moves, belief: BeliefId) -> Result<BeliefId> {
        self.closure(moves, self.sets[belief.index()].iter().copied().collect())
    }

    /// The part of `belief` that owes no output.
    pub fn between_steps(&mut self, belief: BeliefId) -> BeliefId {
        self.intern(self.sets[belief.index()].iter().copied().filter(|(_, pending)| *pending == Word::EMPTY).collect())
    }

    /// Also tells whether the input is safe: whether the model allows it in every state of `belief`.
    pub fn after_input(&mut self, moves: &mut Moves, belief: BeliefId, input: MessageId) -> Result<(BeliefId, bool)> {
        self.after(moves, belief, Event::Input(input))
    }

    pub fn after_outputs(&mut self, moves: &mut Moves, mut belief: BeliefId, mut outputs: Word) -> Result<BeliefId> {
        while let Some((first, rest)) = moves.split(outputs) {
            (belief, outputs) = (self.after(moves, belief, Event::Output(first))?.0, rest);
        }
        Ok(belief)
    }

    /// The states that can stay silent for ever. Unlike the other beliefs, this is not closed under silent steps.
    pub fn after_silence(&mut self, moves: &mut Moves, belief: BeliefId) -> Result<BeliefId> {
        Ok(self.after(moves, belief, Event::Silence)?.0)
    }

    fn after(&mut self, moves: &mut Moves, belief: BeliefId, event: Event) -> Result<(BeliefId, bool)> {
        moves.effort += 1;
        if let Some(&known) = self.after.get(&(belief, event)) {
            return Ok(known);
        }
        let positions = self.sets[belief.index()].clone();
        let next = match event {
            Event::Input(input) => self.take(moves, &positions, input)?,
            Event::Output(output) => (self.show(moves, &positions, output)?, true),
            Event::Silence => (self.silent_ones(moves, &positions)?, true),
        };
        self.after.insert((belief, event), next);
        Ok(next)
    }

    fn take(&mut self, moves: &mut Moves, positions: &[Position], input: MessageId) -> Result<(BeliefId, bool)> {
        // The tester plays the environment, so it knows that it is not in a state that cannot send the input.
        let is_testers_choice = moves.is_sent_by_environment(moves.messages[input.index()].action);
        let (mut next, mut is_safe) = (OrderedSet::default(), true);
        for &(state, _) in positions {
            let all = takers(moves, None, state, input)?;
            let taken = || all.iter().filter(|made| made.kind == Kind::Normal);
            is_safe &= taken().any(|made| !made.is_in_doubt)
                || (all.is_empty() && (is_testers_choice || moves.faults.tester_chooses));
            next.extend(taken().map(|made| (made.target, made.outputs)));
        }
        is_safe &= !next.is_empty();
        Ok((self.closure(moves, next)?, is_safe))
    }

    fn show(&mut self, moves: &mut Moves, positions: &[Position], output: MessageId) -> Result<BeliefId> {
        let mut inside = Vec::new();
        for &(state, pending) in positions {
            match pending {
                Word::EMPTY => inside.extend(moves.of_model(state, None)?.iter().map(|own| (own.target, own.outputs))),
                _ => inside.push((state, pending)),
            }
        }
        let shown = |(state, word)| {
            moves.split(word).filter(|&(first, _)| moves.look_alike(first, output)).map(|(_, rest)| (state, rest))
        };
        let next = inside.into_iter().filter_map(shown).collect();
        self.closure(moves, next)
    }

    fn silent_ones(&mut self, moves: &mut Moves, positions: &[Position]) -> Result<BeliefId> {
        let (mut silent, mut links) = (SmallVec::new(), Vec::new());
        for (node, &position) in (0..).zip(positions).filter(|(_, (_, pending))| *pending == Word::EMPTY) {
            let own = moves.of_model(position.0, None)?;
            silent.extend(own.is_empty().then_some(position));
            let targets = own.iter().filter(|made| is_silent(made)).map(|made| (made.target, Word::EMPTY));
            links.extend(targets.filter_map(|target| Some((node, positions.binary_search(&target).ok()? as u32))));
        }
        if !links.is_empty() {
            silent.extend(nodes_on_cycles(&links).into_iter().map(|node| positions[node]));
        }
        Ok(self.intern(silent))
    }
}
