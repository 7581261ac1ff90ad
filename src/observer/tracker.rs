//! The bitvector step: what one step of the model does to 64 tokens at a time.
//!
//! The first time a token meets a label, its rules are solved and the result is folded into masks. After that the step
//! is an AND and a few ORs. Only rules that read the state are solved again each time.

use smallvec::SmallVec;

use super::Observer;
use super::clause::ClauseId;
use super::facts::Facts;
use super::purpose::Fate;
use super::solve::{Solver, States, World};
use super::tokens::{ItemId, LiveId, SpotId, Token, ones};
use crate::base::Map;
use crate::base::error::Result;
use crate::semantics::Semantics;
use crate::semantics::effects::{LabelId, Labels};

/// Hears where tokens go.
pub trait Sink {
    /// Tokens of another block than the one being advanced.
    fn carry(&mut self, block: u32, bits: u64);

    fn accept(&mut self, item: ItemId);

    /// Whether the sink will never again need to hear of `item`.
    fn is_settled(&self, item: ItemId) -> bool;
}

/// What one label does to the tokens of one block.
#[derive(Clone, Default)]
struct BlockStep {
    /// The tokens that have been worked into the rest.
    known: u64,
    keep: u64,
    /// The tokens of this block that `start` makes.
    started: u64,
    /// The tokens that appear in `details`.
    detailed: u64,
    details: Option<Box<Details>>,
}

#[derive(Clone, Default)]
struct Details {
    /// From one of these tokens, to that block and those tokens.
    moves: SmallVec<[(u64, u32, u64); 1]>,
    accepts: SmallVec<[(u64, ItemId); 1]>,
    /// The bit of a token, and a clause that fires for it in some states.
    guarded: Vec<(u32, ClauseId)>,
    /// The tokens of test purposes whose fate depends on the state.
    undecided: u64,
}

pub struct Tracker<'a> {
    observer: &'a Observer,
    semantics: &'a Semantics,
    facts: Vec<Option<Facts>>,
    /// By label. Most observers have no more than this block.
    first_block: Vec<BlockStep>,
    other_blocks: Map<(LabelId, u32), BlockStep>,
    values: Vec<i64>,
}

impl<'a> Tracker<'a> {
    pub fn new(observer: &'a Observer, semantics: &'a Semantics) -> Self {
        let values = vec![0; observer.cells.len()];
        Tracker {
            observer,
            semantics,
            facts: Vec::new(),
            first_block: Vec::new(),
            other_blocks: Map::default(),
            values,
        }
    }

    /// For when the labels are numbered anew.
    pub fn forget_labels(&mut self) {
        *self = Tracker::new(self.observer, self.semantics);
    }

    /// Advances the tokens `bits` of `block` by a step from `states[0]` to `states[1]`, and gives those of the same block.
    #[inline(always)]
    pub fn advance(
        &mut self,
        labels: &Labels,
        label: LabelId,
        (block, bits): (u32, u64),
        states: [&[u64]; 2],
        sink: &mut impl Sink,
    ) -> Result<u64> {
        if let Some(step) = self.first_block.get(label.index()).filter(|_| block == 0)
            && bits & (!step.known | step.detailed) == 0
        {
            return Ok(step.plainly_after(bits));
        }
        self.advance_in_detail(labels, label, (block, bits), states, sink)
    }

    #[inline(never)]
    fn advance_in_detail(
        &mut self,
        labels: &Labels,
        label: LabelId,
        (block, bits): (u32, u64),
        states: [&[u64]; 2],
        sink: &mut impl Sink,
    ) -> Result<u64> {
        const MOST_REMEMBERED: usize = 1 << 18;
        let (observer, semantics) = (self.observer, self.semantics);
        if self.facts.len() <= label.index() {
            self.facts.resize(label.index() + 1, None);
            self.first_block.resize(label.index() + 1, BlockStep::default());
        }
        if self.other_blocks.len() > MOST_REMEMBERED {
            self.other_blocks.clear();
        }
        let facts = self.facts[label].get_or_insert_with(|| observer.step_facts(labels.effects(label)));
        let step = if block == 0 {
            &mut self.first_block[label]
        } else {
            self.other_blocks.entry((label, block)).or_default()
        };
        let mut rules =
            Rules::new(observer, &mut self.values, facts, States { semantics, before: states[0], after: states[1] });
        for bit in ones(bits & !step.known) {
            step.learn(&mut rules, LiveId::new(block, bit))?;
        }

        let mut same_block = step.plainly_after(bits);
        let Some(details) = step.details.as_mut().filter(|_| bits & step.detailed != 0) else { return Ok(same_block) };
        let mut carry = |to_block, to_bits, sink: &mut dyn Sink| {
            if to_block == block { same_block |= to_bits } else { sink.carry(to_block, to_bits) }
        };
        for &(_, to_block, to_bits) in details.moves.iter().filter(|(from, ..)| from & bits != 0) {
            carry(to_block, to_bits, sink);
        }
        for &(bit, clause) in details.guarded.iter().filter(|(bit, _)| bits >> bit & 1 == 1) {
            rules.fire(clause, &observer.live.token(LiveId::new(block, bit).0), |live, item| {
                live.inspect(|live| carry(live.block(), live.mask(), sink));
                item.filter(|&item| !sink.is_settled(item)).inspect(|&item| sink.accept(item));
            })?;
        }
        for bit in ones(bits & details.undecided) {
            let fate = rules.fate(&observer.live.token(LiveId::new(block, bit).0))?;
            fate.tokens.iter().for_each(|live| carry(live.block(), live.mask(), sink));
            for item in fate.items {
                if !sink.is_settled(item) {
                    sink.accept(item);
                }
            }
        }
        let unsettled_before = details.accepts.len();
        details.accepts.retain(|(_, item)| !sink.is_settled(*item));
        details.accepts.iter().filter(|(from, _)| from & bits != 0).for_each(|&(_, item)| sink.accept(item));
        if details.accepts.len() < unsettled_before {
            step.detailed = details.tokens();
        }
        Ok(same_block)
    }

    /// Tells `sink` of the items that being in `state` covers.
    #[inline]
    pub fn observe_state(&mut self, state: &[u64], sink: &mut impl Sink) -> Result<()> {
        let observer = self.observer;
        for &clause in &observer.state_clauses {
            let no_facts = Facts::default();
            let mut rules = Rules::new(
                observer,
                &mut self.values,
                &no_facts,
                States { semantics: self.semantics, before: state, after: state },
            );
            rules.fire(clause, &observer.live.foreseen[LiveId::START.index()], |_, item| {
                item.filter(|&item| !sink.is_settled(item)).inspect(|&item| sink.accept(item));
            })?;
        }
        Ok(())
    }
}

/// The observer's rules, on one step.
struct Rules<'a> {
    observer: &'a Observer,
    states: States<'a>,
    solver: Solver<'a>,
}

impl<'a> Rules<'a> {
    fn new(observer: &'a Observer, values: &'a mut [i64], facts: &'a Facts, states: States<'a>) -> Self {
        let solver = Solver {
            vocabulary: &observer.vocabulary,
            cells: &observer.cells,
            values,
            facts,
            world: World::Step(states),
            effort: u64::MAX,
        };
        Rules { observer, states, solver }
    }

    fn fate(&mut self, token: &Token) -> Result<Fate> {
        self.observer.fate(token, self.solver.facts, self.states, self.solver.values)
    }

    /// Tells `made` of each token that `clause` makes from `token`, as a live token and as an item.
    fn fire(
        &mut self,
        clause: ClauseId,
        token: &Token,
        mut made: impl FnMut(Option<LiveId>, Option<ItemId>),
    ) -> Result<()> {
        let (observer, semantics) = (self.observer, self.states.semantics);
        let clause = &observer.clauses[clause];
        let spot = &observer.spots[clause.rule.to];
        self.solver.solve(clause, clause.goals.len(), token, &mut |solver| {
            let target = solver.target(clause);
            let live = if spot.live { observer.live.number(&target).map(LiveId) } else { None };
            made(live, if spot.accepting { observer.item(semantics, &target) } else { None });
            Ok(true)
        })
    }

    /// Whether the step's facts leave it possible for `clause` to fire for `token`.
    fn may_fire(&mut self, clause: ClauseId, token: &Token) -> Result<bool> {
        let clause = &self.observer.clauses[clause];
        let mut possible = false;
        self.solver.solve(clause, clause.stateless_goals, token, &mut |_| {
            possible = true;
            Ok(false)
        })?;
        Ok(possible)
    }
}

impl BlockStep {
    /// The tokens that `bits` leave in their block, those that need `details` aside.
    #[inline(always)]
    fn plainly_after(&self, bits: u64) -> u64 {
        (bits & self.keep) | (self.started * (bits & 1))
    }

    fn learn(&mut self, rules: &mut Rules, id: LiveId) -> Result<()> {
        let observer = rules.observer;
        let token = observer.live.token(id.0);
        if observer.is_in_purpose(token.spot) {
            return self.learn_fate(rules, id, &token);
        }
        let spot = &observer.spots[token.spot];
        if token.spot == SpotId::START || spot.accepting {
            self.keep |= id.mask();
        }
        for &clause in &spot.clauses {
            if !observer.clauses[clause].reads_state() {
                rules.fire(clause, &token, |live, item| self.add(id, live, item))?;
            } else if rules.may_fire(clause, &token)? {
                self.details_for(id).guarded.push((id.mask().trailing_zeros(), clause));
            }
        }
        self.known |= id.mask();
        Ok(())
    }

    fn learn_fate(&mut self, rules: &mut Rules, id: LiveId, token: &Token) -> Result<()> {
        if rules.observer.purpose_reads_state(token.spot) {
            self.details_for(id).undecided |= id.mask();
        } else {
            let fate = rules.fate(token)?;
            fate.tokens.into_iter().for_each(|live| self.add(id, Some(live), None));
            fate.items.into_iter().for_each(|item| self.add(id, None, Some(item)));
        }
        self.known |= id.mask();
        Ok(())
    }

    fn details_for(&mut self, token: LiveId) -> &mut Details {
        self.detailed |= token.mask();
        self.details.get_or_insert_default()
    }

    fn add(&mut self, source: LiveId, live: Option<LiveId>, item: Option<ItemId>) {
        match live {
            Some(target) if target == source => self.keep |= source.mask(),
            Some(target) if source == LiveId::START && target.block() == 0 => self.started |= target.mask(),
            Some(target) => {
                let moves = &mut self.details_for(source).moves;
                match moves.last_mut() {
                    Some((from, block, bits)) if (*from, *block) == (source.mask(), target.block()) => {
                        *bits |= target.mask()
                    }
                    _ => moves.push((source.mask(), target.block(), target.mask())),
                }
            }
            None => {}
        }
        if let Some(item) = item {
            self.details_for(source).accepts.push((source.mask(), item));
        }
    }
}

impl Details {
    fn tokens(&self) -> u64 {
        let moving = self.moves.iter().map(|(from, ..)| *from);
        let accepting = self.accepts.iter().map(|(from, _)| *from);
        let guarded = self.guarded.iter().map(|(bit, _)| 1 << bit);
        moving.chain(accepting).chain(guarded).fold(self.undecided, |all, mask| all | mask)
    }
}
