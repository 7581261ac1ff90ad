//! Finds the single faults that explain a failed test: those under which the system could have done all that was seen.

use std::sync::Arc;

use super::beliefs::check_size;
use super::moves::{Kind, MessageId, Move, Moves, Word};
use super::timed::{self, Run};
use super::zones::{self, Side};
use super::{Faults, Site, nil};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::{OrderedMap, OrderedSet};
use crate::formats::trace::observation::{Observation, Seen, Sign};
use crate::model::faults::{Change, FaultId};
use crate::model::lang::program::{ActionId, Direction, Whole};
use crate::model::lang::types::{self, Type};
use crate::semantics::Semantics;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::names::{Holders, Names};
use crate::semantics::step::Message;

/// The events of one test.
pub type Trace = [Arc<Observation>];

/// The values that are tried for the arguments that one input of a log leaves out.
const MOST_OPEN_VALUATIONS: u64 = 256;
/// After this effort no further fault is tried.
const MOST_EFFORT: u64 = 20_000_000;

/// A run, the opaque names that it has given to slots, and its zone.
type Member = (Run, Names, Zone);

/// The runs of a system that show a trace. Without clocks, each has the one zone of the timer.
#[derive(Clone, Default, PartialEq)]
struct Runs {
    zones: OrderedMap<(Run, Names), Vec<Zone>>,
    /// Some run has met a model error since the last event but one. A crash explains one odd event, and no more.
    has_crashed: bool,
}

impl Runs {
    fn add(&mut self, run: Run, names: &Names, zone: Zone) -> bool {
        timed::keep_if_new(self.zones.entry((run, names.clone())).or_default(), zone)
    }

    fn list(&self) -> Vec<Member> {
        let each = |((run, names), zones): (&(Run, Names), &Vec<Zone>)| {
            Vec::from_iter(zones.iter().map(|zone| (*run, names.clone(), zone.clone())))
        };
        self.zones.iter().flat_map(each).collect()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Explanation {
    Behaviour,
    Crash,
}

/// For each of the `failed` tests, the faults that explain it and all that have `passed`, the likeliest first.
pub fn suspects(
    faults: &Faults,
    written: &Semantics,
    failed: &[&Trace],
    passed: &[&Trace],
    budget: &Budget,
) -> Vec<Vec<FaultId>> {
    let mut moves = Moves::new(faults, budget);
    let mut start = Runs::default();
    start.add(
        Run::at(moves.widened(written, &written.state_before_preamble())),
        &Names::default(),
        zones::zero(written.model.program().clocks),
    );
    let mut replayer = Replayer { moves, holders: Holders::new(&faults.seeded), start, budget };

    let mut found = Vec::from_iter(failed.iter().map(|trace| replayer.explanations(trace, None).unwrap_or_default()));
    for trace in passed {
        let suspected: OrderedSet<FaultId> = found.iter().flat_map(|faults| faults.keys().copied()).collect();
        // A test that cannot be followed here rules nothing out.
        if let Some(still) = (!suspected.is_empty()).then(|| replayer.explanations(trace, Some(suspected))).flatten() {
            found
                .iter_mut()
                .for_each(|faults| faults.retain(|fault, _| still.get(fault) == Some(&Explanation::Behaviour)));
        }
    }
    // With some faults untried, or some tests, the rest would be a guess.
    if replayer.is_spent() {
        return vec![Vec::new(); failed.len()];
    }

    let tests_explained = |fault: &FaultId| found.iter().filter(|faults| faults.contains_key(fault)).count();
    let ranked = |own: &OrderedMap<FaultId, Explanation>| {
        let merit = |fault: &FaultId| (std::cmp::Reverse(tests_explained(fault)), own[fault]);
        let best = own.keys().map(merit).min();
        let mut likeliest = Vec::from_iter(own.keys().copied().filter(|fault| Some(merit(fault)) == best));
        likeliest.sort_by_key(|&fault| (!matches!(faults.list[fault].change, Change::Dropped(_)), fault));
        likeliest
    };
    found.iter().map(ranked).collect()
}

struct Replayer<'a> {
    moves: Moves<'a>,
    holders: Holders<'a>,
    start: Runs,
    budget: &'a Budget,
}

impl Replayer<'_> {
    fn is_spent(&self) -> bool {
        self.moves.effort > MOST_EFFORT || self.budget.cut(self.moves.bytes()).is_some()
    }

    /// The faults under which the system can show `trace`: among the `suspected` ones if the model can show it, and
    /// otherwise among all. `None` if that premise is wrong here, or a limit is met.
    fn explanations(
        &mut self,
        trace: &Trace,
        suspected: Option<OrderedSet<FaultId>>,
    ) -> Option<OrderedMap<FaultId, Explanation>> {
        // The model's own runs before each event, and the sites on which the event depends.
        let (mut usual, mut sites) = (vec![self.start.clone()], Vec::new());
        for event in trace {
            self.moves.sites = Some(Vec::new());
            let next = self.after(None, usual.last()?, event);
            sites.push(self.moves.sites.take()?);
            usual.push(next.ok()?);
        }
        if usual.last()?.zones.is_empty() == suspected.is_some() {
            return None;
        }

        let faults = self.moves.faults;
        let involved = || {
            let sites: std::collections::BTreeSet<Site> = sites.iter().flatten().copied().collect();
            sites.into_iter().flat_map(|site| faults.at(site)).copied().collect()
        };
        let mut found = OrderedMap::default();
        for fault in suspected.unwrap_or_else(involved) {
            found.extend(self.explanation(fault, trace, &usual, &sites).map(|explanation| (fault, explanation)));
            if self.is_spent() {
                return None;
            }
        }
        Some(found)
    }

    fn explanation(
        &mut self,
        fault: FaultId,
        trace: &Trace,
        usual: &[Runs],
        sites: &[Vec<Site>],
    ) -> Option<Explanation> {
        // While the faulty system's runs are the model's, there are none of its own.
        let mut own: Option<Runs> = None;
        for (position, event) in trace.iter().enumerate() {
            self.moves.effort += 1;
            if own.is_some() || sites[position].iter().any(|&site| self.moves.faults.changes(fault, site)) {
                let next = self.after(Some(fault), own.as_ref().unwrap_or(&usual[position]), event).ok()?;
                if next.zones.is_empty() && !(next.has_crashed && position + 2 >= trace.len()) {
                    return None;
                }
                own = (next != usual[position + 1]).then_some(next);
            }
        }
        let last = own.as_ref().or(usual.last())?;
        if last.zones.is_empty() {
            last.has_crashed.then_some(Explanation::Crash)
        } else {
            Some(Explanation::Behaviour)
        }
    }

    fn after(&mut self, fault: Option<FaultId>, runs: &Runs, event: &Observation) -> Result<Runs> {
        let is_timed = self.moves.model().is_timed();
        if is_timed && event.window.is_none() {
            return Err(Error::limit("an event has no time"));
        }
        let window = event.window.filter(|_| is_timed);
        // Silence lasts through its instant.
        let later = i64::from(event.is_timed_silence() && is_timed);
        let (earliest, latest) = window.map_or((0, 0), |window| (window.earliest() + later, window.latest() + later));
        let reached = self.closure(fault, runs, latest)?;

        let is_input = event.direction() == Some(Direction::Input);
        let mut next = Runs { has_crashed: reached.has_crashed && !is_input, ..Runs::default() };
        for (run, names, zone) in reached.list() {
            let Some(zone) = zones::from(zone, earliest) else { continue };
            match &event.sign {
                Sign::Message { action: None, .. } => {}
                Sign::Message { action: Some(action), arguments, .. } if is_input => {
                    self.take(fault, (run, names, zone), *action, arguments, &mut next)?
                }
                Sign::Message { action: Some(action), arguments, .. } => {
                    self.show(fault, (run, names, zone), (*action, arguments, &event.text), &mut next)?
                }
                Sign::Quiet if run.pending != Word::EMPTY => {}
                Sign::Quiet if !is_timed && !self.moves.of_system(fault, run.state, None)?.is_empty() => {}
                Sign::Quiet | Sign::Step | Sign::End => _ = next.add(run, &names, zone),
            }
        }
        Ok(next)
    }

    /// `runs` after silent steps, and after delays until the time `horizon`.
    fn closure(&mut self, fault: Option<FaultId>, runs: &Runs, horizon: i64) -> Result<Runs> {
        let (mut reached, mut waiting, mut count) = (runs.clone(), runs.list(), 0);
        while let Some((run, names, zone)) = waiting.pop() {
            count += 1;
            check_size(count)?;
            if run.pending != Word::EMPTY {
                continue;
            }
            let own = self.moves.of_system(fault, run.state, None)?;
            let silent = Vec::from_iter(own.iter().copied().filter(|made| made.outputs == Word::EMPTY));
            let mut next = self.after_moves(fault, (run, &zone), &silent, &mut reached.has_crashed);
            if horizon > 0 {
                let side = (Side::FAULTY, &timed::context(&mut self.moves, fault, run));
                next.extend(timed::delayed(&zone, &[side], horizon).map(|later| (run, later)));
                let stuck =
                    timed::stuck(&self.moves, side, &zone, &own, horizon).into_iter().filter(|_| fault.is_some());
                next.extend(stuck.map(|zone| (Run { is_overdue: true, ..run }, zone)));
            }
            let new = next.into_iter().filter(|(run, zone)| reached.add(*run, &names, zone.clone()));
            waiting.extend(new.map(|(run, zone)| (run, names.clone(), zone)));
        }
        Ok(reached)
    }

    fn after_moves(
        &mut self,
        fault: Option<FaultId>,
        from: (Run, &Zone),
        options: &[Move],
        has_crashed: &mut bool,
    ) -> Vec<(Run, Zone)> {
        let mut next = Vec::new();
        for &made in options {
            self.moves.effort += from.1.size() as u64;
            let arrived = timed::after_move(&mut self.moves, fault, Side::FAULTY, from, made);
            match made.kind {
                Kind::Crash => *has_crashed |= !arrived.is_empty(),
                _ => next.extend(arrived),
            }
        }
        next
    }

    fn take(
        &mut self,
        fault: Option<FaultId>,
        (run, mut names, zone): Member,
        action: ActionId,
        seen: &[Seen],
        next: &mut Runs,
    ) -> Result<()> {
        let (program, state) = (self.moves.model().program(), self.moves.state(run.state));
        let with_slot = |(seen, ty): (&Seen, &Type)| match seen {
            Seen::Name(name) => names.take_slot(&self.holders, state, ty, name).map(Seen::Value),
            other => Some(other.clone()),
        };
        let seen = seen.iter().zip(program.types_of(&program.actions[action].parameters)).map(with_slot);
        let Some(seen) = seen.collect::<Option<Vec<Seen>>>().filter(|_| run.pending == Word::EMPTY) else {
            return Ok(());
        };
        for input in self.inputs(action, &seen)? {
            let takers = self.moves.of_system(fault, run.state, Some(input))?;
            for (run, zone) in self.after_moves(fault, (run, &zone), &takers, &mut next.has_crashed) {
                self.admit((run, names.clone(), zone), next);
            }
            // A faulty system ignores what no edge takes, once it has nothing else to do.
            let is_waiting = self.moves.model().is_timed() || self.moves.of_system(fault, run.state, None)?.is_empty();
            if fault.is_some() && is_waiting {
                for zone in timed::without_moves(&self.moves, Side::FAULTY, vec![zone.clone()], &takers, run.is_overdue)
                {
                    self.admit((run, names.clone(), zone), next);
                }
            }
        }
        Ok(())
    }

    /// Once a step has shown all its outputs, the names that no variable holds are free again.
    fn admit(&self, (run, mut names, zone): Member, next: &mut Runs) {
        if run.pending == Word::EMPTY {
            names.release(&self.holders, self.moves.state(run.state));
        }
        next.add(run, &names, zone);
    }

    /// The inputs that a line may stand for.
    fn inputs(&mut self, action: ActionId, seen: &[Seen]) -> Result<Vec<MessageId>> {
        let program = self.moves.model().program();
        let parameters = program.types_of(&program.actions[action].parameters).into_iter().zip(seen);
        let open: Vec<&Type> =
            parameters.filter(|(_, seen)| !matches!(seen, Seen::Value(_))).map(|(ty, _)| ty).collect();
        if types::valuation_count(&open) > MOST_OPEN_VALUATIONS {
            return Err(Error::limit("an input leaves too many values open"));
        }
        let message = |chosen: Vec<i64>| {
            let mut chosen = chosen.into_iter();
            let arguments =
                seen.iter().filter_map(|seen| if let Seen::Value(value) = seen { Some(*value) } else { chosen.next() });
            self.moves.message_id(Message { action, arguments: arguments.collect() })
        };
        Ok(types::valuations(&open).map(message).collect())
    }

    fn show(
        &mut self,
        fault: Option<FaultId>,
        (run, names, zone): Member,
        (action, seen, text): (ActionId, &[Seen], &str),
        next: &mut Runs,
    ) -> Result<()> {
        let inside = match run.pending {
            // A system that is stuck at a deadline explains a silence, but no late output.
            Word::EMPTY if run.is_overdue => Vec::new(),
            Word::EMPTY => {
                let own = self.moves.of_system(fault, run.state, None)?;
                self.after_moves(fault, (run, &zone), &own, &mut next.has_crashed)
            }
            _ => vec![(run, zone)],
        };
        let written = self.moves.faults.written.program();
        let parameters = &written.actions[action].parameters;
        // Only the event's text still has a value that lies outside its type.
        let numbers =
            || text.split(|next: char| next != '-' && !next.is_ascii_digit()).filter_map(|word| word.parse().ok());
        for (run, zone) in inside {
            let Some((first, pending)) = self.moves.split(run.pending) else { continue };
            let (output, mut names) = (&self.moves.messages[first.index()], names.clone());
            let mut fits = |whole: Whole| {
                let typed = || whole.at.clone().map(|at| (at, output.arguments[at], &written.cells[parameters[at]].ty));
                if seen[whole.at.start] == Seen::Foreign {
                    return typed().any(|(_, value, ty)| !ty.contains(value) && numbers().any(|own: i64| own == value));
                }
                typed().all(|(at, value, ty)| match &seen[at] {
                    Seen::Value(seen) => *seen == value || (value == nil::ANY && self.moves.faults.wide_nil.is_some()),
                    Seen::Name(name) => self.holders.slot(ty, value).is_some_and(|slot| names.tie(slot, name)),
                    Seen::Unknown | Seen::Foreign => true,
                })
            };
            if output.action == action && written.wholes(parameters).all(&mut fits) {
                self.admit((Run { pending, ..run }, names, zone), next);
            }
        }
        Ok(())
    }
}
