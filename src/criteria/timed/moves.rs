//! What a token with timed rules can do in a step, and at which clock values. No zone is needed to tell.

use std::sync::Arc;

use super::timing::{ClockBound, Timing};
use crate::base::Map;
use crate::base::error::Result;
use crate::criteria::Observer;
use crate::criteria::facts::Facts;
use crate::criteria::matcher::{Matcher, Mode, States};
use crate::criteria::rule::{Disjunct, DisjunctId};
use crate::criteria::tokens::{ItemId, LiveId, ObserverLocationId, Token};
use crate::model::lang::code::Expr;
use crate::semantics::Semantics;
use crate::semantics::clocks::alternatives::{self, Alternatives};
use crate::semantics::clocks::{Bound, Clock, Constraint, Constraints, Demand, OwnClocks, Reset};
use crate::semantics::effects::Effect;
use crate::semantics::layout::State;
use crate::semantics::step::{Part, Step};
use crate::semantics::zone_graph::ZoneGraph;

const MOST_CACHED: usize = 4096;

/// One thing that a token may do in a step.
#[derive(Clone, Debug)]
pub struct Move {
    /// Its guard is on the clocks before the step. It resets only clocks that `token` may read.
    pub demand: Demand,
    pub token: Option<LiveId>,
    pub item: Option<ItemId>,
}

/// A step, as far as rules can see it.
#[derive(Clone, Copy)]
pub struct Passage<'s> {
    pub states: [&'s [u64]; 2],
    pub choice: &'s [Part],
    pub effects: &'s [Effect],
    pub resets: &'s [Reset],
}

impl<'s> Passage<'s> {
    pub fn of(before: &'s [u64], step: &'s Step) -> Self {
        let (choice, effects, resets) = (&step.choice, &step.effects, &step.timing.resets);
        Passage { states: [before, &step.target], choice, effects, resets }
    }

    /// A passage that takes no edge.
    pub fn staying_in(state: &'s [u64], effects: &'s [Effect]) -> Self {
        Passage { states: [state, state], choice: &[], effects, resets: &[] }
    }
}

/// A token on its way through the turns of a step.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Way {
    token: Token,
    guard: Constraints,
    resets: OwnClocks,
}

impl Way {
    fn new(token: Token) -> Self {
        Way { token, guard: Constraints::new(), resets: OwnClocks::new() }
    }
}

pub struct TimedRules<'a> {
    observer: &'a Observer,
    semantics: &'a Semantics,
    graph: ZoneGraph<'a>,
    /// The matcher's room for the values of parameters.
    values: Vec<i64>,
    facts: Map<Box<[Effect]>, Arc<Facts>>,
    escapes: Map<State, Option<Alternatives>>,
}

impl<'a> TimedRules<'a> {
    /// `None` if no rule has to do with time.
    pub fn new(observer: &'a Observer, semantics: &'a Semantics) -> Option<Box<Self>> {
        observer.is_timed().then(|| {
            let (graph, values) = (ZoneGraph::reachability(semantics), vec![0; observer.cells.len()]);
            TimedRules { observer, semantics, graph, values, facts: Map::default(), escapes: Map::default() }.into()
        })
    }

    /// The moves of `token` that the bitvector step leaves out.
    pub fn moves(&mut self, token: LiveId, passage: Passage) -> Result<Vec<Move>> {
        let (observer, facts) = (self.observer, self.facts_of(passage.effects));
        let way = Way::new(observer.live.token(token.0));
        let location = way.token.location;
        if observer.is_in_purpose(location) && observer.locations[location].is_timed {
            return self.moves_of_purpose(way, &facts, passage);
        }
        if facts.is_silence && !observer.is_in_purpose(location) {
            return Ok(vec![self.finished(way, true, false)]);
        }
        let ways = self.fired(&observer.locations[location].timed_disjuncts, &way, &facts, passage)?;
        let mut moves = Vec::from_iter(ways.into_iter().map(|made| self.finished(made, true, true)));
        if observer.locations[location].is_timed && observer.always_stays(location) {
            moves.push(self.finished(way, true, false));
        }
        Ok(moves)
    }

    /// The items that being in `state` covers at some clock values, with those values.
    pub fn moments(&mut self, state: &[u64]) -> Result<Vec<(ItemId, Constraints)>> {
        let momentary = &self.observer.timed.as_ref().expect("these rules are timed").momentary;
        let start = Way::new(Token::bare(ObserverLocationId::START));
        let ways = self.fired(momentary, &start, &Facts::default(), Passage::staying_in(state, &[]))?;
        let item = |way: Way| Some((self.observer.item(self.semantics, &way.token)?, way.guard));
        Ok(ways.into_iter().filter_map(item).collect())
    }

    /// Takes a purpose's token through each turn of a step. The state and the model's clocks change at the last.
    fn moves_of_purpose(&mut self, way: Way, facts: &Facts, passage: Passage) -> Result<Vec<Move>> {
        let (locations, mut ways, mut moves) = (&self.observer.locations, vec![way], Vec::new());
        for (position, turn) in facts.turns.iter().enumerate() {
            let is_last = position + 1 == facts.turns.len();
            let passage = if is_last { passage } else { Passage::staying_in(passage.states[0], &[]) };
            for way in std::mem::take(&mut ways) {
                let fired = self.fired(&locations[way.token.location].timed_disjuncts, &way, turn, passage)?;
                let unmoved = alternatives::none_of(fired.iter().map(|made| &made.guard))?;
                let staying = unmoved.iter().filter_map(|guard| alternatives::joined(guard, &way.guard));
                ways.extend(staying.map(|guard| Way { guard, ..way.clone() }));
                for made in fired {
                    moves.push(self.finished(made.clone(), false, true));
                    ways.extend(locations[made.token.location].live.then_some(made));
                }
            }
            ways.sort_unstable();
            ways.dedup();
        }
        moves.retain(|made| made.item.is_some());
        moves.extend(ways.into_iter().map(|way| self.finished(way, true, false)));
        Ok(moves)
    }

    fn finished(&self, Way { token, guard, mut resets }: Way, may_live: bool, may_accept: bool) -> Move {
        let (observer, location) = (self.observer, &self.observer.locations[token.location]);
        let item = (may_accept && location.accepting).then(|| observer.item(self.semantics, &token)).flatten();
        let token = (may_live && location.live).then(|| observer.live.number(&token)).flatten().map(LiveId);
        resets.retain(|clock| token.is_some() && location.active_clocks.contains(clock));
        Move { demand: Demand { guard, resets }, token, item }
    }

    /// Where each of `disjuncts` takes the token of `way`.
    fn fired(&mut self, disjuncts: &[DisjunctId], way: &Way, facts: &Facts, passage: Passage) -> Result<Vec<Way>> {
        let TimedRules { observer, semantics, graph, values, escapes, .. } = self;
        let [before, after] = passage.states;
        let mut matcher = observer.matcher(values, facts, Mode::Concrete(States { semantics, before, after }));
        let mut reader = Reader { observer, graph, escapes, passage, zeroed: &way.resets };
        let mut ways = Vec::new();
        for disjunct @ Disjunct { timing, rule, .. } in disjuncts.iter().map(|&id| &observer.disjuncts[id]) {
            matcher.for_each_match(disjunct, &way.token, &mut |matcher| {
                let times =
                    timing.as_ref().map_or(Ok(alternatives::constant(true)), |own| reader.times(own, matcher))?;
                for guard in times.iter().filter_map(|guard| alternatives::joined(guard, &way.guard)) {
                    let mut resets = OwnClocks::from_iter(way.resets.iter().chain(&rule.resets).copied());
                    resets.sort_unstable();
                    resets.dedup();
                    ways.push(Way { token: matcher.target(disjunct), guard, resets });
                }
                Ok(true)
            })?;
        }
        Ok(ways)
    }

    fn facts_of(&mut self, effects: &[Effect]) -> Arc<Facts> {
        if let Some(known) = self.facts.get(effects) {
            return known.clone();
        }
        if self.facts.len() >= MOST_CACHED {
            self.facts.clear();
        }
        self.facts.entry(effects.into()).or_insert(self.observer.step_facts(effects).into()).clone()
    }
}

/// Turns a condition into constraints on the clocks before a step.
struct Reader<'r, 'a> {
    observer: &'a Observer,
    graph: &'r mut ZoneGraph<'a>,
    escapes: &'r mut Map<State, Option<Alternatives>>,
    passage: Passage<'r>,
    /// The own clocks that an earlier turn of the step has reset.
    zeroed: &'r [Clock],
}

impl Reader<'_, '_> {
    /// The clock values at which `timing` holds, with the parameters that `matcher` has bound.
    fn times(&mut self, timing: &Timing, matcher: &mut Matcher) -> Result<Alternatives> {
        match timing {
            Timing::All(parts) => {
                let mut so_far = alternatives::constant(true);
                for part in parts {
                    so_far = alternatives::both(&so_far, &self.times(part, matcher)?)?;
                    if so_far.is_empty() {
                        break;
                    }
                }
                Ok(so_far)
            }
            Timing::Any(parts) => {
                let mut so_far = Alternatives::new();
                for part in parts {
                    so_far.extend(self.times(part, matcher)?);
                    if so_far.iter().any(Constraints::is_empty) {
                        return Ok(alternatives::constant(true));
                    }
                }
                Ok(so_far)
            }
            Timing::Plain(condition) => Ok(alternatives::constant(matcher.evaluate(condition)?.unwrap_or(0) != 0)),
            Timing::Bound(bound) => {
                Ok(Vec::from_iter(self.constraint(bound, matcher)?.and_then(|own| alternatives::joined(&[own], &[]))))
            }
            &Timing::Deadlock { holds, looks_back } => self.deadlock(holds, looks_back),
            Timing::OnTime { holds, named } => {
                let on_time = self.on_time(named, matcher)?;
                if *holds { Ok(on_time) } else { alternatives::none_of(&on_time) }
            }
        }
    }

    /// `None` if it reads an argument that the step does not have.
    fn constraint(&self, written: &ClockBound, matcher: &mut Matcher) -> Result<Option<Constraint>> {
        let mut sides = [Reset::to_zero(0); 2];
        for (value, side) in sides.iter_mut().zip(&written.sides) {
            let Some(clock) = matcher.evaluate(&side.clock)?.map(|clock| clock as Clock) else { return Ok(None) };
            if !self.zeroed.contains(&clock) {
                *value = Reset::of(clock, if side.looks_back { &[] } else { self.passage.resets });
            }
        }
        let ([left, right], Some(bound)) = (sides, matcher.evaluate(&written.bound)?) else { return Ok(None) };
        let bound = Bound::new(bound - left.offset + right.offset, written.is_strict);
        let constraint = Constraint { left: left.source, right: right.source, bound };
        Ok(Some(if written.is_negated { constraint.negated() } else { constraint }))
    }

    fn deadlock(&mut self, holds: bool, looks_back: bool) -> Result<Alternatives> {
        let state = State::from(self.passage.states[usize::from(!looks_back)]);
        if self.escapes.len() >= MOST_CACHED {
            self.escapes.clear();
        }
        if !self.escapes.contains_key(&state) {
            self.escapes.insert(state.clone(), self.graph.escapes(&state)?);
        }
        let Some(escapes) = &self.escapes[&state] else { return Ok(Alternatives::new()) };
        let resets = if looks_back { &[] } else { self.passage.resets };
        let before = |after: &Constraints| {
            alternatives::joined(&Vec::from_iter(after.iter().map(|constraint| constraint.before(resets))), &[])
        };
        let times = if holds { &alternatives::none_of(escapes)? } else { escapes };
        Ok(times.iter().filter_map(before).collect())
    }

    fn on_time(&mut self, named: &[Expr], matcher: &mut Matcher) -> Result<Alternatives> {
        let (vocabulary, state) = (&self.observer.vocabulary, self.passage.states[0]);
        let [Some(edge), Some(moment)] = [matcher.evaluate(&named[0])?, matcher.evaluate(&named[1])?] else {
            return Ok(Alternatives::new());
        };
        let part = self.passage.choice.iter().find(|part| vocabulary.edge(part.edge) == Some(edge));
        let Some((part, moment)) = part.and_then(|part| Some((part, vocabulary.moment(part.edge, moment)?))) else {
            return Ok(Alternatives::new());
        };

        // A bound that does not apply in this state may be a model error there, such as a bad index.
        let stepper = &mut self.graph.stepper;
        if let Some(bound) = &moment.bound {
            let mut applying = stepper.invariant_of(state, vocabulary.model.edges[part.edge].source)?;
            applying.extend(stepper.clock_guards(state, part)?.into_iter().flatten());
            let own = stepper.alternatives(state, part, bound).unwrap_or_default();
            if !own.iter().flatten().any(|constraint| applying.contains(constraint)) {
                return Ok(Alternatives::new());
            }
        }
        let times = stepper.alternatives(state, part, &moment.condition)?;
        Ok(times.iter().filter_map(|own| alternatives::joined(own, &[])).collect())
    }
}
