//! The bitvector step: what one step of the model does to a block of 64 tokens at a time.
//!
//! The first time that a token meets a label, its rules are matched and the result is cached in masks. After that the
//! step is an AND and a few ORs. Only rules that read the state are matched again each time.

use index_vec::IndexVec;
use smallvec::SmallVec;

use super::Observer;
use super::facts::Facts;
use super::matcher::{Matcher, Mode, States};
use super::purpose::PurposeStep;
use super::rule::DisjunctId;
use super::tokens::{ItemId, LiveId, Token, ones};
use crate::base::Map;
use crate::base::error::Result;
use crate::semantics::Semantics;
use crate::semantics::effects::{LabelId, Labels};

/// The cache for blocks other than the first is cleared when it has more entries than this.
const MAX_CACHED_BLOCK_STEPS: usize = 1 << 18;

/// Receives the results of a step that do not stay in the block being advanced.
pub trait Sink {
    /// Adds tokens of another block.
    fn carry(&mut self, block: u32, bits: u64);

    fn accept(&mut self, item: ItemId);

    /// Whether the sink will never again need to hear of `item`.
    fn is_settled(&self, item: ItemId) -> bool;
}

pub struct Tracker<'a> {
    observer: &'a Observer,
    semantics: &'a Semantics,
    facts: IndexVec<LabelId, Option<Facts>>,
    /// Most observers have only this block, so it is kept apart for speed.
    first_block: IndexVec<LabelId, BlockStep>,
    other_blocks: Map<(LabelId, u32), BlockStep>,
    /// The matcher's room for the values of parameters.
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

    /// Clears the caches. It must be called when labels are numbered anew.
    pub fn forget_labels(&mut self) {
        *self = Tracker::new(self.observer, self.semantics);
    }

    /// Advances the tokens `bits` of `block` by a step, and gives the resulting tokens of the same block.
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
        if self.facts.len() <= label.index() {
            self.facts.resize(label.index() + 1, None);
            self.first_block.resize(label.index() + 1, BlockStep::default());
        }
        if self.other_blocks.len() > MAX_CACHED_BLOCK_STEPS {
            self.other_blocks.clear();
        }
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

    /// Tells `sink` of the items that being in `state` covers.
    #[inline]
    pub fn observe_state(&mut self, state: &[u64], sink: &mut impl Sink) -> Result<()> {
        let observer = self.observer;
        for &disjunct in observer.state_disjuncts.iter().filter(|_| !self.semantics.is_in_setup(state)) {
            let (no_facts, start) = (Facts::default(), &observer.live.listed[LiveId::START.index()]);
            let states = States { semantics: self.semantics, before: state, after: state };
            let mut rules = Rules::new(observer, &mut self.values, &no_facts, states);
            rules.fire(disjunct, start, |_, item| offer(sink, item))?;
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
    matcher: Matcher<'a>,
}

impl<'a> Rules<'a> {
    #[inline]
    fn new(observer: &'a Observer, values: &'a mut [i64], facts: &'a Facts, states: States<'a>) -> Self {
        Rules { observer, states, matcher: observer.matcher(values, facts, Mode::Concrete(states)) }
    }

    fn purpose_step(&mut self, token: &Token) -> Result<PurposeStep> {
        self.observer.purpose_step(token, self.matcher.facts, self.states, self.matcher.values)
    }

    /// Tells `made` of each token that `disjunct` makes from `token`, as a live token and as an item.
    fn fire(
        &mut self,
        disjunct: DisjunctId,
        token: &Token,
        mut made: impl FnMut(Option<LiveId>, Option<ItemId>),
    ) -> Result<()> {
        let (observer, semantics) = (self.observer, self.states.semantics);
        let disjunct = &observer.disjuncts[disjunct];
        let location = &observer.locations[disjunct.rule.to];
        self.matcher.fire(disjunct, token, |target| {
            let live = if location.live { observer.live.number(&target).map(LiveId) } else { None };
            let item = if location.accepting { observer.item(semantics, &target) } else { None };
            made(live, item);
        })
    }
}

/// What one label does to the tokens of one block.
#[derive(Clone, Default)]
struct BlockStep {
    /// The tokens whose rules have been matched, and are cached in the other fields.
    known: u64,
    /// The tokens that stay.
    keep: u64,
    /// The tokens of this block that `start` makes.
    started: u64,
    /// The tokens that appear in `details`.
    detailed: u64,
    details: Option<Box<Details>>,
}

impl BlockStep {
    /// What the masks alone make of `bits`, without the `details`.
    #[inline(always)]
    fn plainly_after(&self, bits: u64) -> u64 {
        // `start` is the lowest bit of the first block, and in any other `started` is empty.
        (bits & self.keep) | (self.started * (bits & 1))
    }

    fn learn(&mut self, rules: &mut Rules, id: LiveId) -> Result<()> {
        let token = rules.observer.live.token(id.0);
        if rules.observer.locations[token.location].is_timed {
            // All that such a token does is left to `timed`.
        } else if !rules.observer.is_in_purpose(token.location) {
            self.learn_rules(rules, id, &token)?;
        } else if rules.observer.purpose_reads_state(token.location) {
            self.details_for(id).undecided |= id.mask();
        } else {
            let after = rules.purpose_step(&token)?;
            self.add_results(id, after.tokens, after.items);
        }
        self.known |= id.mask();
        Ok(())
    }

    fn learn_rules(&mut self, rules: &mut Rules, id: LiveId, token: &Token) -> Result<()> {
        let observer = rules.observer;
        if observer.always_stays(token.location) {
            self.keep |= id.mask();
        }
        for &disjunct in &observer.locations[token.location].disjuncts {
            if !observer.disjuncts[disjunct].reads_state() {
                rules.fire(disjunct, token, |live, item| self.add_results(id, live, item))?;
            } else if rules.matcher.may_fire(&observer.disjuncts[disjunct], token)? {
                self.details_for(id).guarded.push((id, disjunct));
            }
        }
        Ok(())
    }

    fn details_for(&mut self, token: LiveId) -> &mut Details {
        self.detailed |= token.mask();
        self.details.get_or_insert_default()
    }

    /// Caches what `source` makes regardless of the state.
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
    /// A token, and a disjunct that fires for it in some states.
    guarded: Vec<(LiveId, DisjunctId)>,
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

        for &(id, disjunct) in self.guarded.iter().filter(|(id, _)| id.mask() & bits != 0) {
            rules.fire(disjunct, &rules.observer.live.token(id.0), |live, item| {
                if let Some(live) = live {
                    arrivals.add(live.block(), live.mask());
                }
                offer(arrivals.sink, item);
            })?;
        }

        for bit in ones(bits & self.undecided) {
            let after = rules.purpose_step(&rules.observer.live.token(LiveId::new(arrivals.block, bit).0))?;
            for live in after.tokens {
                arrivals.add(live.block(), live.mask());
            }
            for item in after.items {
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

    /// The mask of all tokens that have details.
    fn tokens(&self) -> u64 {
        let moving = self.moves.iter().map(|fixed| fixed.from);
        let accepting = self.accepts.iter().map(|(from, _)| *from);
        let guarded = self.guarded.iter().map(|(id, _)| id.mask());
        moving.chain(accepting).chain(guarded).fold(self.undecided, |all, mask| all | mask)
    }
}
