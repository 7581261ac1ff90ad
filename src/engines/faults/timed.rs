//! The product of a faulty system and a model with clocks.
//!
//! A pair is a run of each that have shown the same outputs at the same times, with one zone for the clocks of both. A
//! test must detect the fault once no pair is left. It may detect it if the faulty system alone can do more than it does
//! in the pairs.
//!
//! A faulty system that reaches a deadline with no step to take does not stop time. It is *overdue*: it stays where it is,
//! as a real system with a missing timeout would.

use super::beliefs::check_size;
use super::moves::{Kind, MessageId, Move, Moves, StateId, Word};
use super::simulator::{Pairs, Reaction};
use super::zones::{self, Side};
use crate::base::error::Result;
use crate::base::{OrderedMap, OrderedSet};
use crate::model::faults::FaultId;
use crate::semantics::Semantics;
use crate::semantics::clocks::Bound;
use crate::semantics::clocks::context::ClockContext;
use crate::semantics::clocks::lu_bounds::UNLIMITED;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::zone::Zone;

/// A slip moves a bound by one, so zones keep clock values apart up to this far past the model's greatest constants.
const UNITS_PAST_CONSTANTS: i64 = 2;

const MOST_COUNTED_OUTPUTS: u8 = 2;

/// One side of a pair.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Run {
    pub state: StateId,
    /// The outputs that its last step has yet to show.
    pub pending: Word,
    pub is_overdue: bool,
    /// The outputs since the last input, up to a few. A tester can tell runs apart by these, whatever their states.
    pub shown: u8,
}

impl Run {
    pub fn at(state: StateId) -> Run {
        Run { state, pending: Word::EMPTY, is_overdue: false, shown: 0 }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pair {
    pub faulty: Run,
    pub model: Run,
    pub zone: Zone,
}

pub struct Timed {
    /// Each is sorted.
    pub sets: OrderedSet<Box<[Pair]>>,
    pub bytes: usize,
    pub model_side: Side,
    /// For each row, the greatest value that is kept exactly.
    greatest: Vec<i64>,
}

/// The runs that `made` leads to from `run` on `side`, each with its zone.
pub fn after_move(
    moves: &mut Moves,
    fault: Option<FaultId>,
    side: Side,
    (run, zone): (Run, &Zone),
    made: Move,
) -> Vec<(Run, Zone)> {
    let next = Run { state: made.target, pending: made.outputs, is_overdue: false, ..run };
    let enabling = side.enabling(zone, moves.clocks(made), run.is_overdue);
    let arrived = Vec::from_iter(enabling.iter().map(|zone| side.after_resets(zone, moves.clocks(made))));
    if !run.is_overdue {
        return arrived.into_iter().map(|zone| (next, zone)).collect();
    }
    let invariant = moves.context(fault, made.target).invariant;
    let in_time = Vec::from_iter(arrived.iter().filter_map(|zone| side.within(zone, &invariant)));
    let late = zones::without(arrived, &in_time).into_iter().map(|zone| (Run { is_overdue: true, ..next }, zone));
    late.chain(in_time.into_iter().map(|zone| (next, zone))).collect()
}

/// The parts of `zones` in which none of `options` can be made.
pub fn without_moves(moves: &Moves, side: Side, zones: Vec<Zone>, options: &[Move], is_overdue: bool) -> Vec<Zone> {
    let rest = |zone: Zone| {
        let enabling =
            Vec::from_iter(options.iter().flat_map(|&made| side.enabling(&zone, moves.clocks(made), is_overdue)));
        zones::without(vec![zone], &enabling)
    };
    zones.into_iter().flat_map(rest).collect()
}

/// How time passes for `run`.
pub fn context(moves: &mut Moves, fault: Option<FaultId>, run: Run) -> ClockContext {
    let mut context = moves.context(fault, run.state);
    if run.is_overdue {
        (context.invariant, context.may_delay) = (Vec::new(), true);
    }
    context
}

/// `zone` after any delay that all `sides` allow, until the timer reaches `horizon`.
pub fn delayed(zone: &Zone, sides: &[(Side, &ClockContext)], horizon: i64) -> Option<Zone> {
    let mut later = zone.clone();
    if sides.iter().all(|(_, context)| context.may_delay) {
        later.delay(&Vec::from_iter(sides.iter().flat_map(|(side, context)| side.stopped_rows(context))));
    }
    let later = sides.iter().try_fold(later, |zone, (side, context)| side.within(&zone, &context.invariant))?;
    zones::until(later, Bound::at_most(horizon))
}

/// The parts of `zone` in which `side` can neither wait until `horizon` nor make any of its `own` moves.
pub fn stuck(
    moves: &Moves,
    (side, context): (Side, &ClockContext),
    zone: &Zone,
    own: &[Move],
    horizon: i64,
) -> Vec<Zone> {
    let Some(early) = zones::until(zone.clone(), Bound::below(horizon)) else { return Vec::new() };
    without_moves(moves, side, side.at_deadline(&early, context), own, false)
}

impl Timed {
    /// A log's times may be off by `tolerance`, which widens each bound by twice as much. That holds for the faulty system
    /// too, since it may have seen an input on the other side of a bound.
    pub fn new(written: &Semantics, tolerance: Time) -> Timed {
        let (clocks, bounds) = (written.model.program().clocks, &written.clock_bounds);
        let model_side = Side::model(clocks, 2 * tolerance.0);
        let mut greatest = vec![0; zones::zero(2 * clocks).size()];
        for (clock, bounds) in bounds.by_location.iter().flatten().chain(&bounds.everywhere) {
            let ticks = (bounds.either() + UNITS_PAST_CONSTANTS).saturating_mul(Time::TICKS_PER_UNIT);
            let ticks = if written.clock_bounds.compares_clocks() { UNLIMITED } else { ticks.min(UNLIMITED) };
            for row in [Side::FAULTY, model_side].map(|side| side.row(*clock)) {
                greatest[row] = greatest[row].max(ticks + 2 * tolerance.0);
            }
        }
        Timed { sets: OrderedSet::default(), bytes: 0, model_side, greatest }
    }

    pub fn start(&mut self, moves: &mut Moves, fault: Option<FaultId>, state: StateId) -> Result<Reaction> {
        let zone = zones::zero(2 * moves.model().program().clocks);
        let mut answer = Answer::new(moves, fault, self.model_side, 0);
        answer.add(Pair { faulty: Run::at(state), model: Run::at(state), zone })?;
        self.finish(answer)
    }

    pub fn input(
        &mut self,
        moves: &mut Moves,
        fault: Option<FaultId>,
        pairs: u32,
        input: MessageId,
    ) -> Result<Reaction> {
        let mut answer = Answer::new(moves, fault, self.model_side, 0);
        self.sets[pairs as usize].iter().try_for_each(|pair| answer.take(pair, input))?;
        answer.reaction.escapes |= answer.reached.is_empty() && !answer.reaction.shows;
        self.finish(answer)
    }

    pub fn wait(&mut self, moves: &mut Moves, fault: Option<FaultId>, pairs: u32, ticks: i64) -> Result<Reaction> {
        let mut answer = Answer::new(moves, fault, self.model_side, ticks);
        self.sets[pairs as usize].iter().try_for_each(|pair| answer.add(pair.clone()))?;
        self.finish(answer)
    }

    fn finish(&mut self, mut answer: Answer) -> Result<Reaction> {
        while let Some(pair) = answer.waiting.pop() {
            answer.expand(pair)?;
        }
        let shows = answer.reaction.shows || (!answer.reaction.escapes && answer.does_more_alone());

        let mut members: Vec<Pair> = Vec::new();
        for ((faulty, model), zones) in
            answer.reached.into_iter().filter(|((faulty, _), _)| faulty.pending == Word::EMPTY)
        {
            let mut kept = Vec::new();
            for at_the_end in zones.into_iter().filter_map(|zone| zones::from(zone, answer.horizon)) {
                let mut zone = zones::with_timer_reset(&at_the_end);
                zone.normalise(&self.greatest);
                keep_if_new(&mut kept, zone);
            }
            members.extend(kept.into_iter().map(|zone| Pair { faulty, model, zone }));
        }
        if members.is_empty() {
            return Ok(Reaction { next: Pairs::None, shows: shows || !answer.reaction.escapes, ..answer.reaction });
        }
        members.sort_unstable();
        let bytes = members.len() * (size_of::<Pair>() + size_of::<u64>() * self.greatest.len().pow(2));
        let (number, is_new) = self.sets.insert_full(members.into());
        self.bytes += if is_new { bytes } else { 0 };
        // Zones overrate stopwatches, so only the end of all pairs counts then.
        let shows = shows && !answer.moves.model().has_stopwatches;
        Ok(Reaction { next: Pairs::Many(number as u32), shows, ..answer.reaction })
    }
}

/// Adds `zone` unless one of `zones` includes it, and tells whether it did.
pub fn keep_if_new(zones: &mut Vec<Zone>, zone: Zone) -> bool {
    let is_new = !zones.iter().any(|known| known.includes(&zone));
    if is_new {
        zones.retain(|known| !zone.includes(known));
        zones.push(zone);
    }
    is_new
}

/// All that a faulty system and the model may do together, from one stimulus until the timer reaches `horizon`.
struct Answer<'r, 'a> {
    moves: &'r mut Moves<'a>,
    fault: Option<FaultId>,
    model_side: Side,
    horizon: i64,
    reached: OrderedMap<(Run, Run), Vec<Zone>>,
    waiting: Vec<Pair>,
    added: usize,
    /// What the faulty system can do from the pairs, whatever the model does.
    alone: Vec<(Run, Zone)>,
    reaction: Reaction,
}

impl<'r, 'a> Answer<'r, 'a> {
    fn new(moves: &'r mut Moves<'a>, fault: Option<FaultId>, model_side: Side, horizon: i64) -> Self {
        let (reached, waiting, added, alone, reaction) = Default::default();
        Answer { moves, fault, model_side, horizon, reached, waiting, added, alone, reaction }
    }

    fn add(&mut self, pair: Pair) -> Result<()> {
        let known = self.reached.entry((pair.faulty, pair.model)).or_default();
        let effort = (1 + known.len()) * pair.zone.size();
        self.moves.effort += effort as u64;
        self.moves.stepper.check_budget(effort, 0)?;
        if keep_if_new(known, pair.zone.clone()) {
            self.waiting.push(pair);
            self.added += 1;
        }
        check_size(self.added)
    }

    fn faulty_part(&self, zone: &Zone) -> Zone {
        zones::of_faulty_side(zone, self.moves.model().program().clocks)
    }

    fn does_more_alone(&self) -> bool {
        let mut together: OrderedMap<Run, Vec<Zone>> = OrderedMap::default();
        for ((faulty, _), zones) in &self.reached {
            together.entry(*faulty).or_default().extend(zones.iter().map(|zone| self.faulty_part(zone)));
        }
        self.alone.iter().any(|(faulty, zone)| {
            let together = together.get(faulty).map_or(&[][..], Vec::as_slice);
            !together.iter().any(|known| known.includes(zone))
                && !zones::without(vec![zone.clone()], together).is_empty()
        })
    }

    /// Whether `run` has a step to take before any time passes. The tester lets it do that before the next input.
    fn is_busy(&mut self, fault: Option<FaultId>, run: Run) -> Result<bool> {
        let context = context(self.moves, fault, run);
        let is_urgent =
            !context.may_delay || context.invariant.iter().any(|limit| limit.right == 0 && limit.bound == Bound::ZERO);
        Ok(run.pending != Word::EMPTY || (is_urgent && !self.moves.of_system(fault, run.state, None)?.is_empty()))
    }

    fn take(&mut self, &Pair { faulty, model, ref zone }: &Pair, input: MessageId) -> Result<()> {
        if self.is_busy(self.fault, faulty)? {
            return Ok(());
        }
        let (allowed, other): (Vec<Move>, Vec<Move>) =
            self.moves.of_model(model.state, Some(input))?.into_iter().partition(|made| made.kind == Kind::Normal);
        if self.is_busy(None, model)? {
            return Ok(());
        }
        // The tester plays the environment, so it knows that it is not in a state that cannot send the input.
        let is_testers_choice = self.moves.is_sent_by_environment(self.moves.messages[input.index()].action);
        let sendable = match is_testers_choice {
            true => {
                other.iter().flat_map(|&made| self.model_side.enabling(zone, self.moves.clocks(made), false)).collect()
            }
            false => vec![zone.clone()],
        };
        self.reaction.escapes |= !without_moves(self.moves, self.model_side, sendable, &allowed, false).is_empty();

        let takers = self.moves.of_system(self.fault, faulty.state, Some(input))?;
        self.note_confused_names(&takers, faulty, model);
        let faulty = Run { shown: 0, ..faulty };
        for expected in allowed {
            for (model, zone) in after_move(self.moves, None, self.model_side, (model, zone), expected) {
                takers.iter().try_for_each(|&made| self.follow(&Pair { faulty, model, zone: zone.clone() }, made))?;
                if !is_testers_choice {
                    let ignoring = without_moves(self.moves, Side::FAULTY, vec![zone], &takers, faulty.is_overdue);
                    ignoring.into_iter().try_for_each(|zone| self.add(Pair { faulty, model, zone }))?;
                }
            }
        }
        Ok(())
    }

    fn note_confused_names(&mut self, options: &[Move], faulty: Run, model: Run) {
        let confuses = |&made: &Move| self.moves.confuses_names(made, faulty.state, [model.state].into_iter());
        self.reaction.escapes |= options.iter().any(confuses);
    }

    fn follow(&mut self, &Pair { faulty, model, ref zone }: &Pair, made: Move) -> Result<()> {
        for (faulty, zone) in after_move(self.moves, self.fault, self.model_side.of_faulty(), (faulty, zone), made) {
            match made.kind {
                Kind::Crash => (self.reaction.shows, self.reaction.is_model_error) = (true, true),
                _ => self.add(Pair { faulty, model, zone })?,
            }
        }
        Ok(())
    }

    fn expand(&mut self, pair: Pair) -> Result<()> {
        let Pair { faulty, model, ref zone } = pair;
        let due = self.moves.split(faulty.pending);
        match (due, self.moves.split(model.pending)) {
            (Some((output, rest)), expected) => {
                let faulty = Run { pending: rest, shown: (faulty.shown + 1).min(MOST_COUNTED_OUTPUTS), ..faulty };
                self.alone.push((faulty, self.faulty_part(zone)));
                if let Some((_, pending)) = expected.filter(|(first, _)| *first == output) {
                    self.add(Pair { faulty, model: Run { pending, ..model }, zone: zone.clone() })?;
                }
            }
            (None, _) => {
                let own = self.moves.of_system(self.fault, faulty.state, None)?;
                self.note_confused_names(&own, faulty, model);
                own.iter().try_for_each(|&made| self.follow(&pair, made))?;
                self.pass_time(&pair, &own)?;
            }
        }
        if model.pending != Word::EMPTY {
            return Ok(());
        }
        for made in self.moves.of_model(model.state, None)?.into_iter().filter(|made| made.kind == Kind::Normal) {
            if self.moves.split(made.outputs).is_none_or(|(first, _)| due.is_some_and(|(output, _)| output == first)) {
                let arrived = after_move(self.moves, None, self.model_side, (model, zone), made);
                arrived.into_iter().try_for_each(|(model, zone)| self.add(Pair { faulty, model, zone }))?;
            }
        }
        Ok(())
    }

    fn pass_time(&mut self, &Pair { faulty, model, ref zone }: &Pair, own: &[Move]) -> Result<()> {
        if self.horizon == 0 {
            return Ok(());
        }
        let of_faulty = (self.model_side.of_faulty(), &context(self.moves, self.fault, faulty));
        self.alone.extend(delayed(&self.faulty_part(zone), &[of_faulty], self.horizon).map(|later| (faulty, later)));
        for zone in stuck(self.moves, of_faulty, zone, own, self.horizon) {
            self.add(Pair { faulty: Run { is_overdue: true, ..faulty }, model, zone })?;
        }
        if model.pending != Word::EMPTY {
            return Ok(());
        }

        let of_model = (self.model_side, &self.moves.context(None, model.state));
        // Where the model itself cannot go on, the test is inconclusive.
        let expected = self.moves.of_model(model.state, None)?;
        self.reaction.escapes |= !stuck(self.moves, of_model, zone, &expected, self.horizon).is_empty();
        delayed(zone, &[of_faulty, of_model], self.horizon)
            .map_or(Ok(()), |zone| self.add(Pair { faulty, model, zone }))
    }
}
