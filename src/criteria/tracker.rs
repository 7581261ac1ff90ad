//! The bitvector step: what one step of the model does to 64 tokens at a time.
//!
//! The first time a token meets a label, its rules are solved and the result is folded into masks. After that the step
//! is an AND and a few ORs. Only rules that read the state are solved again each time.

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::Observer;
use super::clause::ClauseId;
use super::facts::Facts;
use super::purpose::Fate;
use super::solve::{Solver, States, World};
use super::tokens::{ItemId, LiveId, Token, ones};
use crate::base::Map;
use crate::base::error::Result;
use crate::semantics::Semantics;
use crate::semantics::effects::{LabelId, Labels};

/// Of the steps of other blocks than the first.
const MOST_REMEMBERED: usize = 1 << 18;

/// Hears where tokens go.
pub trait Sink {
    /// Tokens of another block than the one being advanced.
    fn carry(&mut self, block: u32, bits: u64);

    fn accept(&mut self, item: ItemId);

    /// Whether the sink will never again need to hear of `item`.
    fn is_settled(&self, item: ItemId) -> bool;
}

pub struct Tracker<'a> {
    observer: &'a Observer,
    semantics: &'a Semantics,
    /// By label.
    facts: IndexVec<LabelId, Option<Facts>>,
    /// By label. Most observers have no more than this block.
    first_block: IndexVec<LabelId, BlockStep>,
    other_blocks: Map<(LabelId, u32), BlockStep>,
    /// The solver's room for the values of parameters.
    values: Vec<i64>,
}

impl<'a> Tracker<'a> {
    pub fn new(observer: &'a Observer, semantics: &'a Semantics) -> Self {
        Tracker {
            observer,
            semantics,
            facts: IndexVec::new(),
            first_block: IndexVec::new(),
            other_blocks: Map::default(),
            values: vec![0; observer.cells.len()],
        }
    }

    /// For when the labels are numbered anew.
    pub fn forget_labels(&mut self) {
        *self = Tracker::new(self.observer, self.semantics);
    }

    /// Advances the tokens `bits` of `block` by a step from `before` to `after`, and gives those of the same block.
    #[inline(always)]
    pub fn advance(
        &mut self,
        labels: &Labels,
        label: LabelId,
        (block, bits): (u32, u64),
        [before, after]: [&[u64]; 2],
        sink: &mut impl Sink,
    ) -> Result<u64> {
        if let Some(step) = self.first_block.get(label.index()).filter(|_| block == 0)
            && bits & (!step.known | step.detailed) == 0
        {
            return Ok(step.plainly_after(bits));
        }
        let states = States { semantics: self.semantics, before, after };
        self.advance_in_detail(labels, label, (block, bits), states, sink)
    }

    #[inline(never)]
    fn advance_in_detail(
        &mut self,
        labels: &Labels,
        label: LabelId,
        (block, bits): (u32, u64),
        states: States,
        sink: &mut impl Sink,
    ) -> Result<u64> {
        self.make_room(label);
        let facts = self.facts[label].get_or_insert_with(|| self.observer.step_facts(labels.effects(label)));
        let step = match block {
            0 => &mut self.first_block[label],
            _ => self.other_blocks.entry((label, block)).or_default(),
        };
        let mut rules = Rules::new(self.observer, &mut self.values, facts, states);
        for bit in ones(bits & !step.known) {
            step.learn(&mut rules, LiveId::new(block, bit))?;
        }

        let mut arrivals = Arrivals { block, same_block: step.plainly_after(bits), sink };
        if bits & step.detailed != 0
            && let Some(details) = &mut step.details
        {
            details.move_tokens(&mut rules, bits, &mut arrivals)?;
            let has_shrunk = details.accept(bits, arrivals.sink);
            if has_shrunk {
                step.detailed = details.tokens();
            }
        }
        Ok(arrivals.same_block)
    }

    #[inline]
    fn make_room(&mut self, label: LabelId) {
        if self.facts.len() <= label.index() {
            self.facts.resize(label.index() + 1, None);
            self.first_block.resize(label.index() + 1, BlockStep::default());
        }
        if self.other_blocks.len() > MOST_REMEMBERED {
            self.other_blocks.clear();
        }
    }

    /// Tells `sink` of the items that being in `state` covers.
    #[inline]
    pub fn observe_state(&mut self, state: &[u64], sink: &mut impl Sink) -> Result<()> {
        let observer = self.observer;
        for &clause in &observer.state_clauses {
            let (no_facts, start) = (Facts::default(), &observer.live.foreseen[LiveId::START.index()]);
            let states = States { semantics: self.semantics, before: state, after: state };
            let mut rules = Rules::new(observer, &mut self.values, &no_facts, states);
            rules.fire(clause, start, |_, item| offer(sink, item))?;
        }
        Ok(())
    }
}

#[inline]
fn offer(sink: &mut impl Sink, item: Option<ItemId>) {
    if let Some(item) = item
        && !sink.is_settled(item)
    {
        sink.accept(item);
    }
}

/// Where the tokens of one block arrive.
struct Arrivals<'s, S> {
    block: u32,
    same_block: u64,
    sink: &'s mut S,
}

impl<S: Sink> Arrivals<'_, S> {
    #[inline]
    fn add(&mut self, block: u32, bits: u64) {
        if block == self.block {
            self.same_block |= bits;
        } else {
            self.sink.carry(block, bits);
        }
    }
}

/// The observer's rules, on one step.
struct Rules<'a> {
    observer: &'a Observer,
    states: States<'a>,
    solver: Solver<'a>,
}

impl<'a> Rules<'a> {
    #[inline]
    fn new(observer: &'a Observer, values: &'a mut [i64], facts: &'a Facts, states: States<'a>) -> Self {
        Rules { observer, states, solver: observer.solver(values, facts, World::Step(states)) }
    }

    fn token(&self, id: LiveId) -> Token {
        self.observer.live.token(id.0)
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
        self.solver.solve(clause, token, &mut |solver| {
            let target = solver.target(clause);
            let live = if spot.live { observer.live.number(&target).map(LiveId) } else { None };
            let item = if spot.accepting { observer.item(semantics, &target) } else { None };
            made(live, item);
            Ok(true)
        })
    }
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

impl BlockStep {
    /// The tokens that `bits` leave in their block, those that need `details` aside.
    #[inline(always)]
    fn plainly_after(&self, bits: u64) -> u64 {
        // `start` is the lowest bit of the first block, and in any other `started` is empty.
        (bits & self.keep) | (self.started * (bits & 1))
    }

    fn learn(&mut self, rules: &mut Rules, id: LiveId) -> Result<()> {
        let token = rules.token(id);
        if rules.observer.is_in_purpose(token.spot) {
            self.learn_fate(rules, id, &token)?;
        } else {
            self.learn_clauses(rules, id, &token)?;
        }
        self.known |= id.mask();
        Ok(())
    }

    fn learn_clauses(&mut self, rules: &mut Rules, id: LiveId, token: &Token) -> Result<()> {
        let observer = rules.observer;
        if observer.always_stays(token.spot) {
            self.keep |= id.mask();
        }
        for &clause in &observer.spots[token.spot].clauses {
            if !observer.clauses[clause].reads_state() {
                rules.fire(clause, token, |live, item| self.add_results(id, live, item))?;
            } else if rules.solver.may_fire(&observer.clauses[clause], token)? {
                self.details_for(id).guarded.push((id, clause));
            }
        }
        Ok(())
    }

    fn learn_fate(&mut self, rules: &mut Rules, id: LiveId, token: &Token) -> Result<()> {
        if rules.observer.purpose_reads_state(token.spot) {
            self.details_for(id).undecided |= id.mask();
        } else {
            let fate = rules.fate(token)?;
            self.add_results(id, fate.tokens, fate.items);
        }
        Ok(())
    }

    fn details_for(&mut self, token: LiveId) -> &mut Details {
        self.detailed |= token.mask();
        self.details.get_or_insert_default()
    }

    /// Notes what `source` becomes in every state.
    fn add_results(
        &mut self,
        source: LiveId,
        tokens: impl IntoIterator<Item = LiveId>,
        items: impl IntoIterator<Item = ItemId>,
    ) {
        for target in tokens {
            if target == source {
                self.keep |= source.mask();
            } else if source == LiveId::START && target.block() == 0 {
                self.started |= target.mask();
            } else {
                self.details_for(source).add_move(source, target);
            }
        }
        for item in items {
            self.details_for(source).accepts.push((source.mask(), item));
        }
    }
}

/// What does not fit the masks of a `BlockStep`.
#[derive(Clone, Default)]
struct Details {
    moves: SmallVec<[Move; 1]>,
    /// The mask of a token, and an item that it makes.
    accepts: SmallVec<[(u64, ItemId); 1]>,
    /// A token, and a clause that fires for it in some states.
    guarded: Vec<(LiveId, ClauseId)>,
    /// The tokens of test purposes whose fate depends on the state.
    undecided: u64,
}

/// The token with the mask `from` makes `to_bits` of `to_block`.
#[derive(Clone)]
struct Move {
    from: u64,
    to_block: u32,
    to_bits: u64,
}

impl Details {
    fn add_move(&mut self, source: LiveId, target: LiveId) {
        match self.moves.last_mut() {
            Some(last) if last.from == source.mask() && last.to_block == target.block() => {
                last.to_bits |= target.mask()
            }
            _ => self.moves.push(Move { from: source.mask(), to_block: target.block(), to_bits: target.mask() }),
        }
    }

    #[inline]
    fn move_tokens(&self, rules: &mut Rules, bits: u64, arrivals: &mut Arrivals<impl Sink>) -> Result<()> {
        for fixed in self.moves.iter().filter(|fixed| fixed.from & bits != 0) {
            arrivals.add(fixed.to_block, fixed.to_bits);
        }

        for &(id, clause) in self.guarded.iter().filter(|(id, _)| id.mask() & bits != 0) {
            rules.fire(clause, &rules.token(id), |live, item| {
                if let Some(live) = live {
                    arrivals.add(live.block(), live.mask());
                }
                offer(arrivals.sink, item);
            })?;
        }

        for bit in ones(bits & self.undecided) {
            let fate = rules.fate(&rules.token(LiveId::new(arrivals.block, bit)))?;
            for live in fate.tokens {
                arrivals.add(live.block(), live.mask());
            }
            for item in fate.items {
                offer(arrivals.sink, Some(item));
            }
        }
        Ok(())
    }

    /// Tells `sink` of the items that `bits` make, and forgets those that are settled, so that their tokens can take
    /// the plain step again. Tells whether it forgot any.
    #[inline]
    fn accept(&mut self, bits: u64, sink: &mut impl Sink) -> bool {
        let count_before = self.accepts.len();
        self.accepts.retain(|(_, item)| !sink.is_settled(*item));
        for &(_, item) in self.accepts.iter().filter(|(from, _)| from & bits != 0) {
            sink.accept(item);
        }
        self.accepts.len() < count_before
    }

    /// All that it says something about.
    fn tokens(&self) -> u64 {
        let moving = self.moves.iter().map(|fixed| fixed.from);
        let accepting = self.accepts.iter().map(|(from, _)| *from);
        let guarded = self.guarded.iter().map(|(id, _)| id.mask());
        moving.chain(accepting).chain(guarded).fold(self.undecided, |all, mask| all | mask)
    }
}
