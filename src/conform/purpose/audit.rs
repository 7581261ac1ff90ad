//! Plays a written test case against the model, to find where it misjudges a system, and mends it on the way.

use serde::Serialize;

use super::case::{CaseState, Label, TestCase};
use super::laxness::{Allowed, forbidden_event};
use super::view::{Closed, View};
use super::written::{Branch, Trigger, WrittenCase};
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::stop::Budget;
use crate::base::{OrderedMap, limits};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::runs::Runs;
use crate::criteria::Observer;
use crate::model::Model;
use crate::semantics::Semantics;

/// How a test case can misjudge a system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Flaw {
    /// The case could reject a correct system.
    Unsound,
    /// The case lets pass what the model forbids.
    Lax,
}

/// A place where a test case misjudges a system.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// Whether the case is too strict there, or too lenient.
    pub kind: Flaw,
    /// The name of the test case's state.
    pub state: String,
    /// The event that is misjudged there, such as `money(2)?`, `prompt!` or `quiet`.
    pub event: String,
    /// What is wrong, as the rest of a sentence that begins with the event.
    pub reason: &'static str,
    /// Where the test case says so, as `file:line`.
    pub source: String,
    /// The events of a shortest way to that state.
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
    /// In a written state.
    At(usize, Runs),
}

/// The written case's initial state.
const INITIAL: usize = 0;

struct Auditor<'a> {
    view: View<'a>,
    model: &'a Model,
    written: &'a WrittenCase,
    /// Each with the place before it and the event from there.
    places: OrderedMap<Place, Option<(usize, Label)>>,
    /// The number of the place being examined.
    current: usize,
    /// One for each subject, in however many places it shows.
    findings: OrderedMap<Subject, Finding>,
}

#[derive(PartialEq, Eq, Hash)]
struct Subject {
    kind: Flaw,
    state: usize,
    event: String,
}

#[allow(dead_code)]
pub fn against_model(
    semantics: &Semantics,
    observer: &Observer,
    written: &WrittenCase,
    budget: &Budget,
) -> Result<Audited> {
    audit(View::new(semantics, observer, budget), written)
}

pub fn audit<'a>(view: View<'a>, written: &'a WrittenCase) -> Result<Audited> {
    let model = &*view.semantics.model;
    let mut auditor =
        Auditor { view, model, written, places: OrderedMap::default(), current: 0, findings: OrderedMap::default() };
    auditor.begin()?;

    let mut states = Vec::new();
    let mut transition_count = 0;
    let mut is_whole = true;
    while let Some((place, _)) = auditor.places.get_index(states.len()) {
        auditor.current = states.len();
        is_whole &= matches!(place, Place::Ended(_)) || transition_count < limits::TEST_GRAPH_TRANSITIONS;
        let examined = match place.clone() {
            Place::Ended(verdict) => Some(CaseState::ended(verdict)),
            Place::At(state, runs) if is_whole => auditor.examine(state, &runs)?,
            Place::At(..) => None,
        };
        is_whole &= examined.is_some();

        let state = examined.unwrap_or(CaseState::ended(Verdict::Inconclusive));
        transition_count += state.transitions.len();
        states.push(state);
    }

    let findings = auditor.findings.into_values().collect();
    Ok(Audited { findings, corrected: TestCase { name: written.name.clone(), states }, is_whole })
}

impl Auditor<'_> {
    fn begin(&mut self) -> Result<()> {
        let runs = self.view.first()?;
        self.places.insert(self.place(INITIAL, runs).unwrap_or(Place::Ended(Verdict::Inconclusive)), None);
        let initial = &self.written.states[INITIAL];
        if initial.fails() {
            self.report(Flaw::Unsound, INITIAL, "the start".to_owned(), "fails every system", &initial.span);
        }
        Ok(())
    }

    /// `None` if the written state is a `fail`.
    fn place(&self, state: usize, runs: Runs) -> Option<Place> {
        match self.written.states[state].verdict {
            Some(Verdict::Fail) => None,
            Some(verdict) => Some(Place::Ended(verdict)),
            None => Some(Place::At(state, runs)),
        }
    }

    /// The corrected state; `None` if the work was cut short.
    fn examine(&mut self, state: usize, runs: &Runs) -> Result<Option<CaseState>> {
        let closed = self.view.close(runs)?;
        let reactions = self.view.reactions(&closed)?;
        if self.view.cut().is_some() {
            return Ok(None);
        }

        self.report_lax_branches(state, &reactions)?;
        let mut next = self.examine_inputs(state, &closed)?;
        next.extend(self.examine_reactions(state, reactions));
        if self.view.cut().is_some() {
            return Ok(None);
        }

        if next.is_empty() {
            return Ok(Some(CaseState::ended(Verdict::Inconclusive)));
        }
        let transitions = next.into_iter().map(|(label, place)| (label.clone(), self.number(place, label))).collect();
        Ok(Some(CaseState { verdict: None, transitions }))
    }

    /// The number of the place that `label` leads to from the current one.
    fn number(&mut self, place: Place, label: Label) -> usize {
        if let Some(known) = self.places.get_index_of(&place) {
            return known;
        }
        if let Place::At(_, runs) = &place {
            self.view.count_bytes(runs);
        }
        self.places.insert_full(place, Some((self.current, label))).0
    }

    fn examine_inputs(&mut self, state: usize, closed: &Closed) -> Result<Vec<(Label, Place)>> {
        let mut kept = Vec::new();
        for branch in &self.written.states[state].branches {
            let Trigger::Input(input) = &branch.trigger else { continue };
            let label = Label::Input(input.clone());
            let reason = match self.view.after_safe(closed, input)? {
                Some(_) if self.written.states[branch.target].fails() => "fails the system for being sent an input",
                Some(runs) => {
                    kept.extend(self.place(branch.target, runs).map(|place| (label, place)));
                    continue;
                }
                None if self.view.cut().is_some() => break,
                None if self.view.is_possible(closed, input)? => "is sent, but the system may not be ready for it",
                None => "is sent, but the model does not allow it",
            };
            self.report(Flaw::Unsound, state, label.format(self.model), reason, &branch.span);
        }
        Ok(kept)
    }

    /// What the model allows and the case did not foresee becomes inconclusive.
    fn examine_reactions(&mut self, state: usize, reactions: Vec<(Label, Runs)>) -> Vec<(Label, Place)> {
        let written = &self.written.states[state];
        let is_input = |branch: &Branch| matches!(branch.trigger, Trigger::Input(_));
        let sends = written.branches.iter().any(is_input);
        if sends && written.branches.iter().all(is_input) {
            return Vec::new();
        }

        let mut kept = Vec::new();
        for (label, runs) in reactions {
            let branch = written.branch_for(label.message());
            let place = branch.and_then(|branch| self.place(branch.target, runs));
            // A state that sends does not wait, so it fails only what it names.
            if place.is_none() && (!sends || branch.is_some()) {
                let span = branch.or(written.branches.first()).map_or(&written.span, |branch| &branch.span);
                self.report(Flaw::Unsound, state, label.format(self.model), "fails, but the model allows it", span);
            }
            kept.push((label, place.unwrap_or(Place::Ended(Verdict::Inconclusive))));
        }
        kept
    }

    fn report_lax_branches(&mut self, state: usize, reactions: &[(Label, Runs)]) -> Result<()> {
        let states = &self.written.states;
        let allowed: Allowed = reactions.iter().map(|(label, _)| label.message()).collect();
        for branch in states[state].branches.iter().filter(|branch| !states[branch.target].fails()) {
            if let Some(label) = forbidden_event(self.model, &states[state], branch, &allowed)? {
                let reason = "is accepted, but the model forbids it";
                self.report(Flaw::Lax, state, label.format(self.model), reason, &branch.span);
            }
        }
        Ok(())
    }

    fn report(&mut self, kind: Flaw, state: usize, event: String, reason: &'static str, span: &Span) {
        let subject = Subject { kind, state, event: event.clone() };
        if self.findings.contains_key(&subject) {
            return;
        }
        let state = self.written.states.get_index(state).map(|(name, _)| name.clone()).unwrap_or_default();
        let finding = Finding { kind, state, event, reason, source: span.to_string(), after: self.way_here() };
        self.findings.insert(subject, finding);
    }

    fn way_here(&self) -> Vec<String> {
        let mut events = Vec::new();
        let mut place = self.current;
        while let Some((before, label)) = &self.places[place] {
            events.push(label.format(self.model));
            place = *before;
        }
        events.reverse();
        events
    }
}
