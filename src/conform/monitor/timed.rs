//! Applies the observers' rules about time to a run. Where the trace leaves open whether one fires, the run is split, so
//! that an item which only some timings reach is covered by only some runs.

use smallvec::SmallVec;

use super::runs::{Gains, Run, Runs};
use super::stamps::{Instance, MOST_ROWS, MOST_ROWS_UNSEEN, Stamp, Stamps};
use super::successors::Successors;
use crate::base::OrderedMap;
use crate::base::error::Result;
use crate::criteria::Observer;
use crate::criteria::follower::Advanced;
use crate::criteria::timed::moves::{Move, Passage};
use crate::criteria::tokens::LiveId;
use crate::semantics::clocks::context::ClockContext;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::zone::{Origin, Zone};
use crate::semantics::clocks::{Bound, Clock, Constraint};
use crate::semantics::step::Step;

/// One step or delay splits a run into at most about this many.
const MOST_PIECES: usize = 256;
/// Past this many, runs are joined even if they have covered different items.
const MOST_RUNS_KEPT_APART: usize = 32;
/// Past this many, the tokens are dropped whose clocks are not known exactly, so that the verdict is spared.
const MOST_RUNS_WITH_VAGUE_TOKENS: usize = 256;

/// A constraint on two rows of a zone, in ticks.
type RowBound = (usize, usize, Bound);
type Condition = SmallVec<[RowBound; 2]>;

/// A part of a zone, with the positions of the conditions that hold in all of it.
#[derive(Clone)]
struct Piece {
    zone: Zone,
    holding: Vec<usize>,
}

/// Splits `zone` so that each of `conditions` holds in all of a piece or in none of it. Also tells whether that would
/// take too many pieces, in which case a condition may hold in a part of a piece that does not list it.
fn split<'c>(zone: Zone, conditions: impl Iterator<Item = &'c Condition>) -> (Vec<Piece>, bool) {
    let (mut pieces, mut is_too_coarse) = (vec![Piece { zone, holding: Vec::new() }], false);
    for (position, condition) in conditions.enumerate() {
        for number in 0..pieces.len() {
            let zone = &pieces[number].zone;
            if condition.iter().all(|&(left, right, bound)| zone.get(left, right) <= bound) {
                pieces[number].holding.push(position);
                continue;
            }
            if !condition.iter().all(|&(left, right, bound)| zone.allows(left, right, bound)) {
                continue;
            }
            let mut inside = zone.clone();
            if !condition.iter().all(|&(left, right, bound)| inside.constrain(left, right, bound)) {
                continue;
            }
            if pieces.len() >= MOST_PIECES {
                is_too_coarse = true;
                continue;
            }
            let mut whole = pieces[number].clone();
            for &(left, right, bound) in condition {
                let mut outside = whole.clone();
                pieces.extend(outside.zone.constrain(right, left, Bound(1 - bound.0)).then_some(outside));
                whole.zone.constrain(left, right, bound);
            }
            whole.holding.push(position);
            pieces[number] = whole;
        }
    }
    (pieces, is_too_coarse)
}

/// What one instance of a token does if `condition` holds.
struct Candidate<'m> {
    made: &'m Move,
    /// The active clocks of the token, and their stamps.
    source: (&'m [Clock], &'m [Stamp]),
    condition: Condition,
}

impl<'m> Candidate<'m> {
    /// `None` if a clock has run too long for it.
    fn new(made: &'m Move, source: (&'m [Clock], &'m [Stamp]), run: &Run, context: &ClockContext) -> Option<Self> {
        let mut candidate = Candidate { made, source, condition: Condition::new() };
        for constraint in &made.demand.guard {
            let origin = |clock| match candidate.stamp(clock) {
                Some(stamp) => run.stamps.origin(stamp, &run.zone),
                None => Some(context.row(clock).expect("a clock that is compared is active").into()),
            };
            // Only an integer is compared with a clock that has a stamp, and one from long ago is above any.
            let (left, Some(right)) = (origin(constraint.left)?, origin(constraint.right)) else { continue };
            let bound = constraint.bound.scaled(Time::TICKS_PER_UNIT).plus(Bound::at_most(right.offset - left.offset));
            candidate.condition.push((left.row, right.row, bound));
        }
        Some(candidate)
    }

    fn stamp(&self, clock: Clock) -> Option<Stamp> {
        let (clocks, stamps) = self.source;
        clocks.iter().position(|&own| own == clock).map(|position| stamps[position])
    }

    /// The token that it makes, if a reset can be stamped `now`.
    fn instance(&self, observer: &Observer, token: LiveId, now: Option<Stamp>) -> Option<Instance> {
        let stamp = |&clock| if self.made.demand.resets.contains(&clock) { now } else { self.stamp(clock) };
        Some(Instance { token, stamps: observer.active_clocks(token).iter().map(stamp).collect::<Option<_>>()? })
    }
}

impl Successors<'_> {
    /// The runs that `step` makes of `run`. `untimed` is the one that the other rules have made.
    pub(super) fn with_timed_rules(&mut self, run: &Run, step: &Step, untimed: Run) -> Result<Vec<Run>> {
        let (observer, context) = (self.follower.observer, self.zone_graph.known_context(&run.state)?);
        let rules = self.follower.timed.as_mut().expect("the observer is timed");
        let of_token = |token| Ok((token, rules.moves(token, Passage::of(&run.state, step))?));
        let moves = observer.timed_tokens(run.tokens.blocks()).into_iter().map(of_token).collect::<Result<Vec<_>>>()?;

        let mut candidates = Vec::new();
        for (token, moves) in &moves {
            let clocks = &observer.active_clocks(*token)[..];
            let instances = run.stamps.of(*token).iter().map(|instance| &instance.stamps[..]);
            for stamps in instances.chain(clocks.is_empty().then_some(&[][..])) {
                candidates
                    .extend(moves.iter().filter_map(|made| Candidate::new(made, (clocks, stamps), run, &context)));
            }
        }

        let mut guarded = run.zone.clone();
        context.restrict(&mut guarded, &step.timing.guard);
        let (pieces, is_too_coarse) = split(guarded, candidates.iter().map(|candidate| &candidate.condition));
        let most_rows = if step.messages.is_empty() { MOST_ROWS_UNSEEN } else { MOST_ROWS };
        let mut runs = Vec::new();
        for Piece { zone, holding } in pieces {
            let Some(mut arrived) = self.zone_graph.cross(&run.state, &zone, step)? else { continue };
            let has_lost_tokens = run.stamps.has_lost_tokens || is_too_coarse;
            let mut stamps = Stamps { instances: Vec::new(), rows: run.stamps.rows, has_lost_tokens };
            let fired = || holding.iter().map(|&position| &candidates[position]);
            let resets = fired().any(|candidate| !candidate.made.demand.resets.is_empty());
            let now = resets.then(|| stamps.now(&mut arrived.zone, most_rows)).flatten();

            let mut advanced = Advanced { tokens: untimed.tokens.clone(), items: untimed.promised.clone() };
            for candidate in fired() {
                let instance = candidate.made.token.and_then(|token| candidate.instance(observer, token, now));
                advanced.add(instance.as_ref().map(|instance| instance.token), candidate.made.item);
                stamps.instances.extend(instance.filter(|instance| !instance.stamps.is_empty()));
            }
            stamps.tidy(observer, &mut arrived.zone);
            let Advanced { tokens, items: promised } = advanced;
            runs.push(Run { zone: arrived.zone, tokens, promised, stamps, ..untimed.clone() });
        }
        Ok(runs)
    }

    /// Whether some item may come to hold while time passes in `run`.
    pub(super) fn has_moments(&self, run: &Run) -> bool {
        self.follower.observer.has_momentary_rules() && run.store.is_empty() && run.tokens.contains(LiveId::START)
    }

    /// Splits `run` by the items that have held during its delay, which the last row of its zone has timed. That row is
    /// dropped, and the items are promised.
    pub(super) fn split_by_moments(&mut self, mut run: Run, context: &ClockContext) -> Result<Vec<Run>> {
        let moments = self.follower.timed.as_mut().expect("the observer is timed").moments(&run.state)?;
        let delay_row = run.zone.size() - 1;
        let conditions = Vec::from_iter(moments.iter().map(|(_, guard)| has_held(guard, context, delay_row)));
        let (pieces, is_too_coarse) = split(std::mem::take(&mut run.zone), conditions.iter());
        run.stamps.rows -= 1;
        run.stamps.has_lost_tokens |= is_too_coarse;

        let of_piece = |Piece { zone, holding }| {
            let mut gained = Advanced { items: run.promised.clone(), ..Advanced::default() };
            holding.into_iter().for_each(|position| gained.add(None, Some(moments[position].0)));
            Run { zone: zone.with_rows((0..delay_row).map(Origin::from)), promised: gained.items, ..run.clone() }
        };
        Ok(pieces.into_iter().map(of_piece).collect())
    }
}

impl Runs {
    /// Joins the pieces again whose tokens have come to be the same, as their number would otherwise grow exponentially.
    /// If many are left, it gives up on some coverage: first on whether an item is more than possible, and then on the
    /// tokens that split runs.
    pub(super) fn rejoined(self) -> Runs {
        let mut runs = self.with_convex_unions(false);
        if runs.len() > MOST_RUNS_KEPT_APART {
            runs = runs.with_convex_unions(true);
        }
        if runs.len() > MOST_RUNS_WITH_VAGUE_TOKENS {
            for (mut run, gains) in std::mem::take(&mut runs.0) {
                run.stamps.drop_rows(&mut run.zone);
                runs.add(run, gains);
            }
        }
        runs
    }

    /// Joins runs that differ only in zones whose union is a zone and, if it `may_blur` them, in their gains.
    fn with_convex_unions(self, may_blur: bool) -> Runs {
        if self.len() < 2 {
            return self;
        }
        let mut has_lost_tokens = self.iter().any(|run| run.stamps.has_lost_tokens);
        let mut groups: OrderedMap<Run, Vec<(Zone, Gains)>> = OrderedMap::default();
        for (mut run, mut gains) in self.0 {
            let mut zone = std::mem::take(&mut run.zone);
            run.stamps.has_lost_tokens = false;
            let group = groups.entry(run).or_default();
            loop {
                let mut alike = group.iter().enumerate().filter(|(_, (_, own))| may_blur || *own == gains);
                let joinable = alike.find_map(|(position, (own, _))| Some((position, own.convex_union(&zone)?)));
                let Some((position, union)) = joinable else { break };
                let (_, other) = group.swap_remove(position);
                has_lost_tokens |= other.by_all != gains.by_all;
                gains.merge(&other);
                zone = union;
            }
            group.push((zone, gains));
        }

        let mut joined = Runs::default();
        for (mut run, group) in groups {
            run.stamps.has_lost_tokens = has_lost_tokens;
            group.into_iter().for_each(|(zone, gains)| _ = joined.add(Run { zone, ..run.clone() }, gains));
        }
        joined
    }
}

/// The condition that `guard` has held at some time since the clock of `delay_row` was zero. Its upper bounds must have
/// held then, its lower ones must hold now, and none of those may have come to hold after one of these had ended.
fn has_held(guard: &[Constraint], context: &ClockContext, delay_row: usize) -> Condition {
    let row = |clock| context.row(clock).expect("a clock that is compared is active");
    let runs = |clock: Clock| clock != 0 && !context.stopped.contains(&clock);
    let in_rows = |own: &Constraint| (row(own.left), row(own.right), own.bound.scaled(Time::TICKS_PER_UNIT));
    let (ending, others): (Vec<Constraint>, Vec<Constraint>) =
        guard.iter().partition(|own| runs(own.left) && own.right == 0);
    let beginning = Vec::from_iter(others.iter().filter(|own| own.left == 0 && runs(own.right)).map(in_rows));
    // A clock that is compared with a stopwatch changes its side of the bound, so then only the present counts.
    if others.iter().any(|own| own.is_diagonal() && runs(own.left) != runs(own.right)) {
        return guard.iter().map(in_rows).collect();
    }

    let mut condition = Condition::from_iter(others.iter().map(in_rows));
    for (left, _, end) in ending.iter().map(in_rows) {
        condition.push((left, delay_row, end));
        condition.extend(beginning.iter().map(|&(_, right, begin)| (left, right, end.plus(begin))));
    }
    condition
}
