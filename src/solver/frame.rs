//! One step of the whole network, on terms. Which edges fire is one more set of unknowns.
//!
//! Clocks and priorities are left out, which only adds steps: a proof on frames holds for the model, and a path found
//! on them is replayed before anyone believes it.

use super::executor::{Executor, Log, Sending};
use super::terms::{Assignment, FALSE, Meaning, TRUE, Term, Terms};
use crate::base::OrderedMap;
use crate::base::ids::numbered;
use crate::lang::program::{CellId, Role};
use crate::lang::types;
use crate::model::{EdgeId, LocationId, Urgency};
use crate::semantics::Semantics;
use crate::semantics::effects::Effect;
use crate::semantics::step::{Choice, Part};

/// A term for each cell.
pub type Values = Vec<Term>;

pub fn known_values(terms: &mut Terms, semantics: &Semantics, state: &[u64]) -> Values {
    let value = |(id, cell): (CellId, &crate::lang::program::Cell)| {
        if cell.is_in_state() { semantics.layout.get(state, id) } else { cell.initial }
    };
    numbered(semantics.model.cells()).map(|cell| terms.constant(value(cell))).collect()
}

/// Any state that the types allow.
pub fn unknown_values(terms: &mut Terms, semantics: &Semantics) -> Values {
    let value = |(id, cell): (CellId, &crate::lang::program::Cell)| match cell.is_in_state() {
        true => terms.unknown(Meaning::Cell(id), 0, &cell.ty),
        false => terms.constant(cell.initial),
    };
    numbered(semantics.model.cells()).map(value).collect()
}

/// That `values` are those of `state`.
pub fn is_state(terms: &mut Terms, semantics: &Semantics, values: &[Term], state: &[u64]) -> Term {
    let cells = numbered::<CellId, _>(semantics.model.cells()).filter(|(_, cell)| cell.is_in_state());
    let equalities: Vec<Term> =
        cells.map(|(id, _)| terms.equals(values[id], semantics.layout.get(state, id))).collect();
    terms.all(equalities)
}

pub fn is_at(terms: &mut Terms, semantics: &Semantics, values: &[Term], location: LocationId) -> Term {
    let process = &semantics.model.processes[semantics.model.locations[location].process];
    terms.equals(values[process.cell], process.position(location))
}

/// That the model's `invariant` holds, without a fault.
pub fn keeps_invariant(terms: &mut Terms, semantics: &Semantics, values: &[Term]) -> Term {
    let model = &semantics.model;
    model
        .invariant
        .as_ref()
        .map_or(TRUE, |invariant| Executor::new(terms, semantics, model.cells(), values).holds_aside(invariant, true))
}

/// An edge that may fire.
pub struct Candidate {
    pub edge: EdgeId,
    pub fires: Term,
    /// Its process is at its source, and its guard holds.
    pub enabled: Term,
    /// Its process is at its source, and its guard faults.
    pub guard_faults: Term,
    pub bound: Vec<Term>,
    channel: Term,
}

pub struct Frame {
    pub before: Values,
    pub after: Values,
    pub candidates: Vec<Candidate>,
    /// The edges that fire make a step that the model allows, if it has no fault.
    pub is_allowed: Term,
    /// It is allowed, has no fault, and every loop in it was followed to its end.
    pub is_step: Term,
    /// Some guard faults, or an allowed step does.
    pub has_error: Term,
    pub log: Log,
}

/// Narrows the steps that a frame stands for.
pub trait Picks {
    /// Whether the edge fires, where that is decided.
    fn fires(&self, _edge: EdgeId) -> Option<bool> {
        None
    }

    /// The value of an argument or a selected value, where that is decided.
    fn value(&self, _cell: CellId) -> Option<i64> {
        None
    }
}

pub struct AnyStep;

impl Picks for AnyStep {}

impl Frame {
    /// The unknowns of the step are told from those of other steps by `epoch`, which is not 0.
    pub fn new(terms: &mut Terms, semantics: &Semantics, before: Values, epoch: u32, picks: &dyn Picks) -> Frame {
        let frame = Frame {
            after: before.clone(),
            before,
            candidates: Vec::new(),
            is_allowed: TRUE,
            is_step: TRUE,
            has_error: FALSE,
            log: Log::default(),
        };
        let mut builder = FrameBuilder { terms, semantics, frame };
        for (edge, _) in numbered(&semantics.model.edges) {
            builder.consider(edge, epoch, picks);
        }
        builder.constrain();
        builder.run_updates();
        builder.finish()
    }

    /// The step that `solution` makes, the sender first.
    pub fn choice(&self, terms: &Terms, semantics: &Semantics, solution: &mut Assignment) -> Choice {
        let firing: Vec<&Candidate> =
            self.candidates.iter().filter(|candidate| solution.holds(terms, candidate.fires)).collect();
        let mut choice: Choice = firing.into_iter().map(|candidate| candidate.part(terms, solution)).collect();
        choice.sort_by_key(|part| semantics.model.edges[part.edge].receives());
        choice
    }

    /// That a step has or lacks each of these effects.
    pub fn shows(&self, terms: &mut Terms, signs: &[(Effect, bool)]) -> Term {
        let conditions: Vec<Term> =
            signs.iter().map(|(effect, wanted)| terms.is(self.log.when(effect), *wanted)).collect();
        terms.all(conditions)
    }
}

impl Candidate {
    pub fn part(&self, terms: &Terms, solution: &mut Assignment) -> Part {
        Part::new(self.edge, self.bound.iter().map(|&value| solution.value(terms, value)).collect())
    }
}

struct FrameBuilder<'a> {
    terms: &'a mut Terms,
    semantics: &'a Semantics,
    frame: Frame,
}

/// An executor for the code of `edge` on `values`, with its arguments and selected values `bound`.
pub fn edge_executor<'a>(
    terms: &'a mut Terms,
    semantics: &'a Semantics,
    values: &'a [Term],
    edge: EdgeId,
    bound: &[Term],
) -> Executor<'a, &'a [Term]> {
    let mut executor = Executor::new(terms, semantics, semantics.model.cells(), values);
    executor.assigned.extend(semantics.model.edges[edge].bound.iter().copied().zip(bound.iter().copied()));
    executor.watched = Some(edge);
    executor
}

/// Evaluates the guard and then the channel, by its cell's number.
pub fn run_guard(executor: &mut Executor<&[Term]>, semantics: &Semantics, id: EdgeId) -> (Term, Term) {
    let edge = &semantics.model.edges[id];
    let guard = executor.value(&edge.guard);
    executor.live = guard;
    executor.note_cases(edge.decision, TRUE);
    let channels = edge.sync.as_ref().map(|sync| executor.locate(&sync.channel)).unwrap_or_default();
    executor.live = TRUE;
    let channel = channels.into_iter().fold(None, |rest, (cell, when)| {
        let number = executor.terms.constant(i64::from(cell.0));
        Some(rest.map_or(number, |rest| executor.terms.choice(when, number, rest)))
    });
    (guard, channel.unwrap_or(FALSE))
}

impl FrameBuilder<'_> {
    fn require(&mut self, condition: Term) {
        self.frame.is_allowed = self.terms.and(self.frame.is_allowed, condition);
    }

    fn absorb(&mut self, log: &Log, fires: Term) {
        for (&effect, &when) in &log.effects {
            let when = self.terms.and(fires, when);
            self.frame.log.note(self.terms, effect, when);
        }
        for sending in &log.sendings {
            self.frame.log.sendings.push(Sending { when: self.terms.and(fires, sending.when), ..sending.clone() });
        }
        let (fault, overrun) = (self.terms.and(fires, log.fault), self.terms.and(fires, log.overrun));
        self.frame.log.fault = self.terms.or(self.frame.log.fault, fault);
        self.frame.log.overrun = self.terms.or(self.frame.log.overrun, overrun);
    }

    fn consider(&mut self, id: EdgeId, epoch: u32, picks: &dyn Picks) {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        let edge = &model.edges[id];
        let at_source = is_at(self.terms, semantics, &self.frame.before, edge.source);
        if at_source == FALSE || (picks.fires(id) == Some(false) && !edge.can_intrude) {
            return;
        }
        let mut value = |&cell: &CellId| match picks.value(cell) {
            Some(value) => self.terms.constant(value),
            None => self.terms.unknown(Meaning::Cell(cell), epoch, &model.cells()[cell].ty),
        };
        let bound: Vec<Term> = edge.bound.iter().map(&mut value).collect();
        let mut executor = edge_executor(self.terms, semantics, &self.frame.before, id, &bound);
        edge.input.inspect(|&input| executor.send(input));
        let (guard, channel) = run_guard(&mut executor, semantics, id);
        let mut log = executor.log;

        let (enabled, guard_faults) = (self.terms.and(at_source, guard), self.terms.and(at_source, log.fault));
        let fires = match picks.fires(id) {
            Some(fires) => self.terms.constant(i64::from(fires)),
            None if enabled == FALSE && log.overrun == FALSE => FALSE,
            None => self.terms.flag(Meaning::Fires(id), epoch),
        };
        self.frame.has_error = self.terms.or(self.frame.has_error, guard_faults);
        log.note(self.terms, Effect::Edge(id), TRUE);
        for &tag in edge.tags.iter().chain(&model.locations[edge.target].tags) {
            log.note(self.terms, Effect::Tag(tag), TRUE);
        }
        for (position, extreme) in semantics.behaviours.extremes_of(id) {
            let mut is_met = TRUE;
            for (cells, wanted) in &extreme.sums {
                let value = |cell: CellId| {
                    edge.bound.iter().position(|&own| own == cell).map_or(self.frame.before[cell], |own| bound[own])
                };
                let sum = self.terms.sum(cells.iter().map(|&cell| (value(cell), &model.cells()[cell].ty)));
                let has_sum = self.terms.equals(sum, *wanted);
                is_met = self.terms.and(is_met, has_sum);
            }
            log.note(self.terms, Effect::Extreme(position as u32), is_met);
        }
        self.absorb(&log, fires);
        self.frame.candidates.push(Candidate { edge: id, fires, enabled, guard_faults, bound, channel });
    }

    fn firing(&self, wanted: impl Fn(&crate::model::Edge) -> bool) -> Vec<Term> {
        self.frame
            .candidates
            .iter()
            .filter(|candidate| wanted(&self.semantics.model.edges[candidate.edge]))
            .map(|candidate| candidate.fires)
            .collect()
    }

    fn constrain(&mut self) {
        let model = &*self.semantics.model;
        let mut by_process: OrderedMap<_, Vec<Term>> = OrderedMap::default();
        let mut rules = Vec::new();
        for candidate in &self.frame.candidates {
            by_process.entry(model.edges[candidate.edge].process).or_default().push(candidate.fires);
            rules.push(self.terms.implies(candidate.fires, candidate.enabled));
        }
        let leaders = self.firing(|edge| !edge.receives());
        rules.extend([self.terms.any(leaders.clone()), self.terms.at_most_one(leaders)]);
        if model.edges.iter().any(|edge| edge.sync.is_some()) {
            rules.extend(by_process.into_values().map(|own| self.terms.at_most_one(own)));
            rules.extend(self.synchronisation());
        }
        let is_committed = |location: LocationId| model.locations[location].urgency == Urgency::Committed;
        let committed = numbered(&model.locations).map(|(id, _)| id).filter(|&location| is_committed(location));
        let committed: Vec<Term> =
            committed.map(|location| is_at(self.terms, self.semantics, &self.frame.before, location)).collect();
        let leaving = self.firing(|edge| is_committed(edge.source));
        let (is_in_one, leaves_one) = (self.terms.any(committed), self.terms.any(leaving));
        rules.push(self.terms.implies(is_in_one, leaves_one));
        rules.into_iter().for_each(|rule| self.require(rule));
    }

    fn synchronisation(&mut self) -> Vec<Term> {
        let model = &*self.semantics.model;
        let role = |sends: bool, broadcast: bool| {
            move |edge: &crate::model::Edge| {
                edge.sync.as_ref().is_some_and(|sync| (sync.sends, sync.broadcast) == (sends, broadcast))
            }
        };
        let (callers, answerers) = (self.firing(role(true, false)), self.firing(role(false, false)));
        let (is_called, is_answered) = (self.terms.any(callers), self.terms.any(answerers.clone()));
        let mut rules = vec![self.terms.implies(is_called, is_answered), self.terms.at_most_one(answerers)];

        // No channel has a negative number.
        let mut spoken = self.terms.constant(-1);
        for sender in self
            .frame
            .candidates
            .iter()
            .filter(|candidate| model.edges[candidate.edge].sync.as_ref().is_some_and(|sync| sync.sends))
        {
            spoken = self.terms.choice(sender.fires, sender.channel, spoken);
        }
        for position in 0..self.frame.candidates.len() {
            let Candidate { edge: id, fires, channel, .. } = self.frame.candidates[position];
            let edge = &model.edges[id];
            let Some(sync) = edge.sync.as_ref().filter(|sync| !sync.sends) else { continue };
            let hears = self.terms.binary(crate::lang::operators::Binary::Equal, channel, spoken);
            rules.push(self.terms.implies(fires, hears));
            if sync.broadcast && !crate::lang::check::clocks::has_clocks(&edge.guard) {
                let own = self.firing(|other| other.process == edge.process);
                let (must, moves) = (self.must_receive(id, spoken), self.terms.any(own));
                rules.push(self.terms.implies(must, moves));
            }
        }
        rules
    }

    /// That the receiving edge is enabled on the channel `spoken`, for any of its first few valuations.
    fn must_receive(&mut self, id: EdgeId, spoken: Term) -> Term {
        const MOST_TRIED: usize = 64;
        let (semantics, before) = (self.semantics, &self.frame.before);
        let mut can = FALSE;
        for valuation in types::valuations(&semantics.model.bound_types(id)).take(MOST_TRIED) {
            let bound: Vec<Term> = valuation.into_iter().map(|value| self.terms.constant(value)).collect();
            let (guard, channel) =
                run_guard(&mut edge_executor(self.terms, semantics, before, id, &bound), semantics, id);
            let hears = self.terms.binary(crate::lang::operators::Binary::Equal, channel, spoken);
            let is_ready = self.terms.and(guard, hears);
            can = self.terms.or(can, is_ready);
        }
        let at_source = is_at(self.terms, semantics, before, semantics.model.edges[id].source);
        self.terms.and(at_source, can)
    }

    /// Only one leader fires, so each sees the state before the step. A receiver sees what those before it wrote.
    fn run_updates(&mut self) {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        let mut order: Vec<usize> = (0..self.frame.candidates.len())
            .filter(|&position| self.frame.candidates[position].fires != FALSE)
            .collect();
        order.sort_by_key(|&position| model.edges[self.frame.candidates[position].edge].receives());
        for &position in &order {
            let Candidate { edge: id, fires, ref bound, .. } = self.frame.candidates[position];
            let edge = &model.edges[id];
            let mut executor = edge_executor(
                self.terms,
                semantics,
                if edge.receives() { &self.frame.after } else { &self.frame.before },
                id,
                bound,
            );
            if edge.receives() {
                (executor.log.writers, executor.log.origins) =
                    (self.frame.log.writers.clone(), self.frame.log.origins.clone());
            }
            executor.run(&edge.update);
            let Executor { assigned, mut log, .. } = executor;
            for (cell, value) in assigned.into_iter().filter(|(cell, _)| model.cells()[*cell].role == Role::Variable) {
                self.frame.after[cell] = self.terms.choice(fires, value, self.frame.after[cell]);
                merge(self.terms, self.frame.log.writers.entry(cell).or_default(), fires, log.writers.remove(&cell));
                merge(self.terms, self.frame.log.origins.entry(cell).or_default(), fires, log.origins.remove(&cell));
            }
            self.absorb(&log, fires);
        }
        for position in order {
            let Candidate { edge, fires, .. } = self.frame.candidates[position];
            let process = &model.processes[model.edges[edge].process];
            let target = self.terms.constant(process.position(model.edges[edge].target));
            self.frame.after[process.cell] = self.terms.choice(fires, target, self.frame.after[process.cell]);
        }
    }

    fn finish(mut self) -> Frame {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        for (cell, writers) in std::mem::take(&mut self.frame.log.writers) {
            writers
                .into_iter()
                .for_each(|(edge, wrote)| self.frame.log.note(self.terms, Effect::Def(cell, edge), wrote));
        }
        let mut fault = self.frame.log.fault;
        let inputs = self.firing(|edge| edge.input.is_some());
        if model.edges.iter().any(|edge| edge.input.is_some() && edge.receives()) {
            let has_one_input = self.terms.at_most_one(inputs);
            fault = self.terms.implies(has_one_input, fault);
        }
        let mut arrives = TRUE;
        for (location, invariant) in
            numbered(&model.locations).filter_map(|(id, location)| Some((id, location.invariant.as_ref()?)))
        {
            let is_there = is_at(self.terms, semantics, &self.frame.after, location);
            let mut executor = Executor::new(self.terms, semantics, model.cells(), &self.frame.after[..]);
            executor.live = is_there;
            let (holds, faults) = (executor.value(invariant), executor.log.fault);
            let is_kept = self.terms.implies(is_there, holds);
            (arrives, fault) = (self.terms.and(arrives, is_kept), self.terms.or(fault, faults));
        }
        let (terms, frame) = (self.terms, &mut self.frame);
        let step_faults = terms.and(frame.is_allowed, fault);
        frame.has_error = terms.or(frame.has_error, step_faults);
        let is_spoilt = terms.or(fault, frame.log.overrun);
        let is_taken = terms.and(frame.is_allowed, arrives);
        frame.is_step = terms.and_not(is_taken, is_spoilt);
        self.frame
    }
}

/// Where an edge `fires`, the list is its `own`.
fn merge<K: PartialEq>(terms: &mut Terms, list: &mut Vec<(K, Term)>, fires: Term, own: Option<Vec<(K, Term)>>) {
    let own: Vec<(K, Term)> = own.into_iter().flatten().map(|(key, holds)| (key, terms.and(fires, holds))).collect();
    super::executor::overwrite(terms, list, fires, own);
}
