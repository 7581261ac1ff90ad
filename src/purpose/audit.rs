//! Plays a written test case against the model, to find where it misjudges a system, and mends it on the way.

use serde::Serialize;

use super::case::{CaseState, Label, TestCase};
use super::view::{Closed, View};
use super::written::{Branch, Trigger, WrittenCase, WrittenState};
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::{OrderedMap, OrderedSet, Set, limits};
use crate::lang::types;
use crate::model::Model;
use crate::monitor::outcome::Verdict;
use crate::monitor::runs::Runs;
use crate::observer::label::Pattern;
use crate::semantics::step::Message;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Flaw {
    /// The case could reject a correct system.
    Unsound,
    /// The case lets pass what the model forbids.
    Lax,
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: Flaw,
    /// The written state.
    pub state: String,
    pub event: String,
    pub reason: &'static str,
    /// `file:line`.
    pub source: String,
    /// A shortest way there.
    pub after: Vec<String>,
}

pub struct Audited {
    pub findings: Vec<Finding>,
    pub corrected: TestCase,
    /// Otherwise a limit was reached, and the corrected case is inconclusive wherever the audit stopped.
    pub is_whole: bool,
}

/// A state of the corrected case. One written state is several of these if the model can be in different states there.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    Ended(Verdict),
    At(usize, Runs),
}

struct Auditor<'a> {
    view: View<'a>,
    model: &'a Model,
    written: &'a WrittenCase,
    /// Each with the place before it and the event from there.
    places: OrderedMap<Place, Option<(usize, Label)>>,
    /// The number of the place being examined.
    current: usize,
    reported: Set<(Flaw, usize, String)>,
    findings: Vec<Finding>,
}

pub fn audit<'a>(mut view: View<'a>, written: &'a WrittenCase) -> Result<Audited> {
    let (first, model) = (view.first()?, &*view.semantics.model);
    let places = OrderedMap::default();
    let mut auditor =
        Auditor { view, model, written, places, current: 0, reported: Set::default(), findings: Vec::new() };
    let first = auditor.place(0, first).unwrap_or(Place::Ended(Verdict::Inconclusive));
    auditor.places.insert(first, None);
    if written.states[0].verdict == Some(Verdict::Fail) {
        auditor.report(Flaw::Unsound, 0, "the start".to_owned(), "fails every system", &written.states[0].span);
    }

    let (mut states, mut transition_count, mut is_whole) = (Vec::new(), 0, true);
    while let Some((place, _)) = auditor.places.get_index(states.len()) {
        auditor.current = states.len();
        let (verdict, transitions) = match place.clone() {
            Place::Ended(verdict) => (verdict, Vec::new()),
            Place::At(state, runs) => {
                let has_room = is_whole && transition_count < limits::TEST_GRAPH_TRANSITIONS;
                let examined = if has_room { auditor.examine(state, &runs)? } else { None };
                is_whole &= examined.is_some();
                (Verdict::Inconclusive, examined.unwrap_or_default())
            }
        };
        transition_count += transitions.len();
        states.push(CaseState { verdict: transitions.is_empty().then_some(verdict), transitions });
    }
    Ok(Audited { findings: auditor.findings, corrected: TestCase { name: written.name.clone(), states }, is_whole })
}

impl Auditor<'_> {
    /// `None` if the written state is a `fail`.
    fn place(&self, state: usize, runs: Runs) -> Option<Place> {
        match self.written.states[state].verdict {
            Some(Verdict::Fail) => None,
            Some(verdict) => Some(Place::Ended(verdict)),
            None => Some(Place::At(state, runs)),
        }
    }

    /// The corrected transitions; `None` if the work was cut short.
    fn examine(&mut self, state: usize, runs: &Runs) -> Result<Option<Vec<(Label, usize)>>> {
        let closed = self.view.close(runs)?;
        let reactions = self.view.reactions(&closed)?;
        if self.view.cut().is_some() {
            return Ok(None);
        }
        self.report_lax_branches(state, &reactions);
        let mut next = self.examine_inputs(state, &closed)?;
        next.extend(self.examine_reactions(state, reactions));
        if self.view.cut().is_some() {
            return Ok(None);
        }
        Ok(Some(next.into_iter().map(|(label, place)| (label.clone(), self.number(place, label))).collect()))
    }

    fn number(&mut self, place: Place, label: Label) -> usize {
        self.places.get_index_of(&place).unwrap_or_else(|| {
            if let Place::At(_, runs) = &place {
                self.view.count_bytes(runs);
            }
            self.places.insert_full(place, Some((self.current, label))).0
        })
    }

    fn examine_inputs(&mut self, state: usize, closed: &Closed) -> Result<Vec<(Label, Place)>> {
        let mut kept = Vec::new();
        for branch in &self.written.states[state].branches {
            let Trigger::Input(input) = &branch.trigger else { continue };
            let label = Label::Input(input.clone());
            let reason = match self.view.after_safe(closed, input)?.map(|runs| self.place(branch.target, runs)) {
                Some(Some(place)) => {
                    kept.push((label, place));
                    continue;
                }
                Some(None) => "fails the system for being sent an input",
                None if self.view.cut().is_some() => break,
                None if self.view.is_possible(closed, input)? => "is sent, but the system may not be ready for it",
                None => "is sent, but the model does not allow it",
            };
            self.report(Flaw::Unsound, state, label.spell(self.model), reason, &branch.span);
        }
        Ok(kept)
    }

    /// What the model allows and the case did not foresee becomes inconclusive.
    fn examine_reactions(&mut self, state: usize, reactions: Vec<(Label, Runs)>) -> Vec<(Label, Place)> {
        let written = &self.written.states[state];
        let inputs = written.branches.iter().filter(|branch| matches!(branch.trigger, Trigger::Input(_))).count();
        if inputs > 0 && inputs == written.branches.len() {
            return Vec::new();
        }
        let mut kept = Vec::new();
        for (label, runs) in reactions {
            let branch = taken_branch(written, label.message());
            let place = branch.and_then(|branch| self.place(branch.target, runs));
            // A state that sends does not wait, so it fails only what it names.
            if place.is_none() && (inputs == 0 || branch.is_some()) {
                let span = branch.or(written.branches.first()).map_or(&written.span, |branch| &branch.span);
                self.report(Flaw::Unsound, state, label.spell(self.model), "fails, but the model allows it", span);
            }
            kept.push((label, place.unwrap_or(Place::Ended(Verdict::Inconclusive))));
        }
        kept
    }

    fn report_lax_branches(&mut self, state: usize, reactions: &[(Label, Runs)]) {
        let (states, allowed) =
            (&self.written.states, OrderedSet::from_iter(reactions.iter().map(|(label, _)| label.message())));
        for branch in
            states[state].branches.iter().filter(|branch| states[branch.target].verdict != Some(Verdict::Fail))
        {
            let forbidden = match &branch.trigger {
                Trigger::Input(_) => None,
                Trigger::Quiet => (!allowed.contains(&None)).then(|| Label::Quiet(Box::default())),
                Trigger::Output(pattern) => {
                    let slips_through = |output: &Message| {
                        !allowed.contains(&Some(output))
                            && taken_branch(&states[state], Some(output))
                                .is_some_and(|taken| std::ptr::eq(taken, branch))
                    };
                    find_instance(self.model, pattern, slips_through).map(Label::Output)
                }
            };
            if let Some(label) = forbidden {
                self.report(
                    Flaw::Lax,
                    state,
                    label.spell(self.model),
                    "is accepted, but the model forbids it",
                    &branch.span,
                );
            }
        }
    }

    fn report(&mut self, kind: Flaw, state: usize, event: String, reason: &'static str, span: &Span) {
        if !self.reported.insert((kind, state, event.clone())) {
            return;
        }
        let arrivals =
            std::iter::successors(self.places[self.current].as_ref(), |(before, _)| self.places[*before].as_ref());
        let mut after: Vec<String> = arrivals.map(|(_, label)| label.spell(self.model)).collect();
        after.reverse();
        let state = self.written.states.get_index(state).map(|(name, _)| name.clone()).unwrap_or_default();
        self.findings.push(Finding { kind, state, event, reason, source: span.to_string(), after });
    }
}

/// The branch for an output, or for silence.
fn taken_branch<'w>(state: &'w WrittenState, output: Option<&Message>) -> Option<&'w Branch> {
    state.branches.iter().find(|branch| match (&branch.trigger, output) {
        (Trigger::Output(pattern), Some(output)) => pattern.fits(output),
        (Trigger::Quiet, None) => true,
        _ => false,
    })
}

fn find_instance(model: &Model, pattern: &Pattern, is_wanted: impl Fn(&Message) -> bool) -> Option<Message> {
    let parameters = model.program().actions[pattern.action].parameters.iter().zip(&pattern.arguments);
    let open: Vec<_> =
        parameters.filter(|(_, known)| known.is_none()).map(|(&cell, _)| &model.cells()[cell].ty).collect();
    let instance = |chosen: Vec<i64>| {
        let mut chosen = chosen.into_iter();
        let arguments = pattern.arguments.iter().filter_map(|known| known.or_else(|| chosen.next())).collect();
        Message { action: pattern.action, arguments }
    };
    types::valuations(&open).take(limits::PATTERN_VALUES).map(instance).find(is_wanted)
}
