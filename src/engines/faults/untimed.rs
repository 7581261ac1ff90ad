//! The product of a faulty system and a model without clocks.
//!
//! After each input the tester waits until the system falls silent. The faulty system may have choices, so the product
//! is a set of pairs: a state that it may be in, and the model's belief after the outputs that it gave on the way.

use super::beliefs::{self, BeliefId, Beliefs, is_silent};
use super::moves::{Kind, MessageId, Move, Moves, StateId, Word};
use super::simulator::{Pairs, Reaction};
use crate::base::error::Result;
use crate::base::{Map, OrderedSet, nodes_on_cycles, reachable};
use crate::model::faults::FaultId;

type Pair = (StateId, BeliefId);

#[derive(Default)]
pub struct Untimed {
    beliefs: Beliefs,
    /// Each is sorted.
    sets: OrderedSet<Box<[Pair]>>,
    set_bytes: usize,
}

/// The reaction to an input, where the model and the system each have at most one move and nothing follows it.
#[inline]
pub fn plain_reaction(faulty: StateId, ours: &[Move], theirs: &[Move]) -> Option<Reaction> {
    let (expected, outputs, target) = match (ours, theirs) {
        ([], _) => return Some(Reaction { escapes: true, is_refused: true, ..Reaction::default() }),
        ([expected], _) if expected.kind != Kind::Normal => return None,
        ([_], [Move { kind: Kind::Crash, .. }]) => {
            return Some(Reaction { shows: true, is_model_error: true, ..Reaction::default() });
        }
        ([expected], []) => (expected, Word::EMPTY, faulty),
        ([expected], [made]) => (expected, made.outputs, made.target),
        _ => return None,
    };
    let shows = outputs != expected.outputs;
    let next = if shows { Pairs::None } else { Pairs::One { faulty: target, model: expected.target } };
    Some(Reaction { next, shows, ..Reaction::default() })
}

impl Untimed {
    pub fn bytes(&self) -> usize {
        self.beliefs.bytes + self.set_bytes
    }

    fn members(&mut self, pairs: Pairs) -> Vec<Pair> {
        match pairs {
            Pairs::One { faulty, model } => vec![(faulty, self.beliefs.of([model]))],
            Pairs::Many(number) => self.sets[number as usize].to_vec(),
            Pairs::None | Pairs::BeforeStart => Vec::new(),
        }
    }

    /// Each state of the faulty system, with each state of the model that goes with it.
    pub fn states(&self, number: u32) -> impl Iterator<Item = (StateId, StateId)> {
        let each = |&(faulty, belief): &Pair| self.beliefs.states(belief).map(move |model| (faulty, model));
        self.sets[number as usize].iter().flat_map(each)
    }

    /// Each member of the set, on its own.
    pub fn apart(&mut self, number: u32) -> Vec<Pairs> {
        self.members(Pairs::Many(number)).into_iter().map(|member| self.intern(vec![member])).collect()
    }

    fn intern(&mut self, mut members: Vec<Pair>) -> Pairs {
        members.sort_unstable();
        members.dedup();
        if let [(faulty, belief)] = members[..]
            && let [model] = Vec::from_iter(self.beliefs.states(belief).take(2))[..]
        {
            return Pairs::One { faulty, model };
        } else if members.is_empty() {
            return Pairs::None;
        }
        let bytes = size_of::<[usize; 8]>() + size_of_val(&members[..]);
        let (number, is_new) = self.sets.insert_full(members.into());
        self.set_bytes += if is_new { bytes } else { 0 };
        Pairs::Many(number as u32)
    }

    /// The reaction to the start of a test in any of `states`.
    pub fn start(
        &mut self,
        moves: &mut Moves,
        fault: Option<FaultId>,
        states: &[StateId],
        races: bool,
    ) -> Result<Reaction> {
        let all = self.beliefs.of(states.iter().copied());
        let belief = self.beliefs.after_silent_steps(moves, all)?;
        let mut answer = Answer::new(moves, &mut self.beliefs, fault);
        answer.pairs.extend(states.iter().map(|&state| (state, belief)));
        let (members, reaction) = answer.finish(races)?;
        Ok(Reaction { next: self.intern(members), ..reaction })
    }

    pub fn input(
        &mut self,
        moves: &mut Moves,
        fault: Option<FaultId>,
        pairs: Pairs,
        input: MessageId,
        races: bool,
    ) -> Result<Reaction> {
        let members = self.members(pairs);
        let mut answer = Answer::new(moves, &mut self.beliefs, fault);
        answer.reaction.is_refused = true;
        members.into_iter().try_for_each(|pair| answer.take(pair, input))?;
        answer.reaction.escapes |= answer.reaction.is_refused;
        let (members, reaction) = answer.finish(races)?;
        Ok(Reaction { next: self.intern(members), ..reaction })
    }
}

/// All that a faulty system may do in answer to one stimulus.
struct Answer<'r, 'a> {
    moves: &'r mut Moves<'a>,
    beliefs: &'r mut Beliefs,
    fault: Option<FaultId>,
    pairs: OrderedSet<Pair>,
    reaction: Reaction,
}

impl<'r, 'a> Answer<'r, 'a> {
    fn new(moves: &'r mut Moves<'a>, beliefs: &'r mut Beliefs, fault: Option<FaultId>) -> Self {
        Answer { moves, beliefs, fault, pairs: OrderedSet::default(), reaction: Reaction::default() }
    }

    fn take(&mut self, (faulty, before): Pair, input: MessageId) -> Result<()> {
        let (belief, is_safe) = self.beliefs.after_input(self.moves, before, input)?;
        let action = self.moves.messages[input.index()].action;
        let is_testers_choice = self.moves.faults.tester_chooses || self.moves.is_sent_by_environment(action);
        self.reaction.escapes |= !is_safe && (belief != BeliefId::EMPTY || !is_testers_choice);
        let takers = beliefs::takers(self.moves, Some(self.fault), faulty, input)?;
        if belief == BeliefId::EMPTY {
            self.reaction.is_model_error |=
                self.fault.is_none() && takers.iter().any(|taken| taken.kind == Kind::Crash);
            return Ok(());
        }
        self.reaction.is_refused = false;
        // A right system too may ignore an input that is not safe, so that tells nothing.
        if takers.is_empty()
            && is_safe
            && !self.moves.is_sent_by_environment(action)
            && !self.was_not_chosen(faulty, before, input)?
        {
            self.pairs.insert((faulty, belief));
        }
        for taken in takers.into_iter().filter(|taken| is_safe || taken.kind != Kind::Unheard) {
            self.follow(taken, (faulty, before), belief)?;
        }
        Ok(())
    }

    /// Whether `faulty` is a state that the tester could have chosen, but has not, as `input` shows.
    fn was_not_chosen(&mut self, faulty: StateId, belief: BeliefId, input: MessageId) -> Result<bool> {
        let is_a_choice = self.moves.faults.tester_chooses && self.beliefs.states(belief).any(|state| state == faulty);
        Ok(is_a_choice && beliefs::takers(self.moves, None, faulty, input)?.is_empty())
    }

    /// The position of the pair that `made` leads to; `None` if it shows what the model forbids.
    fn follow(&mut self, made: Move, (faulty, before): Pair, belief: BeliefId) -> Result<Option<u32>> {
        let belief = self.beliefs.after_outputs(self.moves, belief, made.outputs)?;
        if belief == BeliefId::EMPTY || made.kind == Kind::Crash {
            self.reaction.shows = true;
            self.reaction.is_model_error |= made.kind == Kind::Crash;
            return Ok(None);
        }
        self.reaction.escapes |= !self.beliefs.states(before).any(|state| state == faulty)
            && self.moves.confuses_names(made, faulty, self.beliefs.states(before));
        beliefs::check_size(self.pairs.len())?;
        Ok(Some(self.pairs.insert_full((made.target, belief)).0 as u32))
    }

    /// Follows the system's own moves. Gives the pairs in which it falls silent or, if the next input `races` with
    /// those moves, the pairs that it passes on the way.
    fn finish(mut self, races: bool) -> Result<(Vec<Pair>, Reaction)> {
        let (mut waiting, mut showing) = (OrderedSet::default(), Vec::new());
        let (mut links, mut silent_links) = (Vec::new(), Vec::new());
        let mut node = 0;
        while let Some(&(faulty, belief)) = self.pairs.get_index(node as usize) {
            let own = self.moves.of_system(self.fault, faulty, None)?;
            waiting.extend(own.is_empty().then_some(node));
            for made in own {
                let target = self.follow(made, (faulty, belief), belief)?;
                showing.extend(target.is_none().then_some(node));
                links.extend(target.map(|target| (node, target)));
                silent_links.extend(target.filter(|_| is_silent(&made)).map(|target| (node, target)));
            }
            node += 1;
        }

        if links.iter().any(|(from, to)| to <= from) {
            let mut on_cycles = Vec::from_iter(nodes_on_cycles(&silent_links));
            on_cycles.sort_unstable();
            waiting.extend(on_cycles.into_iter().map(|node| node as u32));
            // A system that talks for ever never gets the next input.
            self.reaction.escapes |= reaching(&links, waiting.iter().chain(&showing).copied()) < self.pairs.len();
        }

        let mut members = Vec::new();
        for (node, &(faulty, belief)) in (0..).zip(&self.pairs) {
            if waiting.contains(&node) {
                let silent = self.beliefs.after_silence(self.moves, belief)?;
                self.reaction.shows |= silent == BeliefId::EMPTY;
                members.extend((!races).then_some((faulty, silent)));
            } else if races && self.moves.may_take_input(faulty) {
                members.push((faulty, self.beliefs.between_steps(belief)));
            }
        }
        members.retain(|&(_, belief)| belief != BeliefId::EMPTY);
        self.reaction.escapes |= races;
        Ok((members, self.reaction))
    }
}

/// The number of nodes from which `links` lead to one of `ends`.
fn reaching(links: &[(u32, u32)], ends: impl Iterator<Item = u32>) -> usize {
    let mut sources: Map<u32, Vec<u32>> = Map::default();
    for &(from, to) in links {
        sources.entry(to).or_default().push(from);
    }
    reachable(ends, |node| sources.get(&node).into_iter().flatten().copied()).len()
}
