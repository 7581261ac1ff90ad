//! Plays a written test case against the model, to find where it misjudges a system, and mends it on the way.

use serde::Serialize;

use super::case::{CaseState, Label, TestCase};
use super::view::{Closed, View};
use super::written::{Branch, Trigger, WrittenCase, WrittenState};
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::Span;
use crate::base::{OrderedMap, Set, grouped, limits};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::runs::Runs;
use crate::criteria::Observer;
use crate::criteria::label::Pattern;
use crate::engines::search::sequential::Search;
use crate::model::Model;
use crate::semantics::Semantics;
use crate::semantics::precision::Precision;
use crate::semantics::step::{Message, Values};
use crate::semantics::transition_system::{Abort, TransitionSystem, Transitions};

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
    /// False if a limit was reached. The corrected case is then inconclusive wherever the audit stopped.
    pub is_whole: bool,
}

/// A state of the corrected case. One written state is several of these if the model can be in different states there.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    Ended(Verdict),
    /// A written state, with the runs of the model there.
    At(usize, Runs),
}

/// The written case's initial state.
const INITIAL: usize = 0;

struct Auditor<'a> {
    view: View<'a>,
    model: &'a Model,
    written: &'a WrittenCase,
    /// One finding for each subject, in however many places it shows.
    findings: OrderedMap<Subject, Finding>,
}

#[derive(PartialEq, Eq, Hash)]
struct Subject {
    kind: Flaw,
    state: usize,
    event: String,
}

/// Searches the product of the `written` case with the tester's view of the model. That product is the corrected case.
pub fn against_model(
    semantics: &Semantics,
    observer: &Observer,
    written: &WrittenCase,
    budget: &Budget,
) -> Result<Audited> {
    let view = View::new(semantics, observer);
    let mut auditor = Auditor { view, model: &semantics.model, written, findings: OrderedMap::default() };
    let mut search = Search::new(auditor.initial()?, budget, limits::TEST_GRAPH_TRANSITIONS as u64);
    let mut examined = Vec::new();
    while let Some(node) = search.next_node() {
        let known = auditor.findings.len();
        let transitions = search.follow_all(&mut auditor, node)?;
        examined.extend(search.cut.is_none().then_some(transitions));
        for finding in auditor.findings[known..].values_mut() {
            finding.after = search.path_to(node).iter().map(|label| label.format(auditor.model)).collect();
        }
    }

    let is_whole = search.states().skip(examined.len()).all(|place| matches!(place, Place::Ended(_)));
    examined.resize(search.states().len(), Vec::new());
    let states = search.states().zip(examined).map(|(place, transitions)| match place {
        Place::Ended(verdict) => CaseState::ended(*verdict),
        Place::At(..) => CaseState { verdict: transitions.is_empty().then_some(Verdict::Inconclusive), transitions },
    });
    let corrected = TestCase { name: written.name.clone(), states: states.collect() };
    Ok(Audited { findings: auditor.findings.into_values().collect(), corrected, is_whole })
}

/// The transitions are those of the corrected case. Listing them adds to the findings.
impl TransitionSystem for Auditor<'_> {
    type State = Place;
    type Label = Label;

    fn initial(&mut self) -> Result<Place> {
        let initial = &self.written.states[INITIAL];
        if initial.fails() {
            self.report(Flaw::Unsound, INITIAL, "the start".to_owned(), "fails every system", &initial.span);
        }
        let runs = self.view.initial()?;
        Ok(self.place(INITIAL, runs).unwrap_or(Place::Ended(Verdict::Inconclusive)))
    }

    fn successors(&mut self, from: &Place, budget: &Budget, into: &mut Transitions<Self>) -> Result<Precision, Abort> {
        if let Place::At(state, runs) = from {
            let closed = self.view.close(runs)?;
            let reactions = self.view.reactions(&closed, budget)?;
            self.report_lax_branches(*state, &reactions)?;
            into.extend(self.examine_inputs(*state, &closed, budget)?);
            into.extend(self.examine_reactions(*state, reactions));
        }
        Ok(Precision::Exact)
    }

    fn bytes(place: &Place) -> usize {
        if let Place::At(_, runs) = place { View::bytes(runs) } else { 0 }
    }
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

    fn examine_inputs(&mut self, state: usize, closed: &Closed, budget: &Budget) -> Result<Transitions<Self>, Abort> {
        let mut kept = Vec::new();
        for branch in &self.written.states[state].branches {
            let Trigger::Input(input) = &branch.trigger else { continue };
            let label = Label::Input(input.clone());
            let reason = match self.view.after_safe(closed, input, budget)? {
                Some(_) if self.written.states[branch.target].fails() => "fails the system for being sent an input",
                Some(runs) => {
                    kept.extend(self.place(branch.target, runs).map(|place| (label, place)));
                    continue;
                }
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
        let finding = Finding { kind, state, event, reason, source: span.to_string(), after: Vec::new() };
        self.findings.insert(subject, finding);
    }
}

/// The outputs that the model allows, with `None` for silence.
type Allowed<'a> = Set<Option<&'a Message>>;

/// An event that takes `branch` of `state`, though it is not among the `allowed` ones.
fn forbidden_event(model: &Model, state: &WrittenState, branch: &Branch, allowed: &Allowed) -> Result<Option<Label>> {
    let pattern = match &branch.trigger {
        Trigger::Input(_) => return Ok(None),
        Trigger::Quiet => return Ok((!allowed.contains(&None)).then(|| Label::Quiet(Box::default()))),
        Trigger::Output(pattern) => pattern,
    };
    let representatives = |position| representative_values(model, state, pattern, position, allowed);
    let choices: Vec<Vec<i64>> = (0..pattern.arguments.len()).map(representatives).collect();
    let count = choices.iter().map(Vec::len).fold(1, usize::saturating_mul);

    for number in 0..count.min(limits::PATTERN_VALUES) {
        let output = Message { action: pattern.action, arguments: combination(&choices, number) };
        let takes_it = state.branch_for(Some(&output)).is_some_and(|own| std::ptr::eq(own, branch));
        let program = model.program();
        let exists = program.is_canonical(&program.actions[output.action].parameters, &output.arguments);
        if takes_it && exists && !allowed.contains(&Some(&output)) {
            return Ok(Some(Label::Output(output)));
        }
    }
    if count > limits::PATTERN_VALUES {
        let limit = grouped(limits::PATTERN_VALUES);
        let message = format!("this output leaves more than {limit} cases open, which is the limit");
        return Err(Error::at(&branch.span, message).with_kind(ErrorKind::Limit));
    }
    Ok(None)
}

/// The values to try for one argument. One that neither the model nor the test case mentions here is enough: with it an
/// output is forbidden, and it takes another branch only if every value does.
fn representative_values(
    model: &Model,
    state: &WrittenState,
    pattern: &Pattern,
    position: usize,
    allowed: &Allowed,
) -> Vec<i64> {
    if let Some(known) = pattern.arguments[position] {
        return vec![known];
    }
    let of_the_model = allowed.iter().flatten().filter(|output| output.action == pattern.action);
    let of_the_case = state.branches.iter().filter_map(|branch| match &branch.trigger {
        Trigger::Output(other) if other.action == pattern.action => other.arguments[position],
        _ => None,
    });
    let mentioned: Set<i64> = of_the_model.map(|output| output.arguments[position]).chain(of_the_case).collect();

    let ty = &model.cells()[model.program().actions[pattern.action].parameters[position]].ty;
    let values = || (0..ty.count()).map(|number| ty.nth(number));
    values().find(|value| !mentioned.contains(value)).map_or_else(|| values().collect(), |fresh| vec![fresh])
}

/// The one with this `number` among all ways to take a value from each of `choices`.
fn combination(choices: &[Vec<i64>], mut number: usize) -> Values {
    let mut values = Values::from_elem(0, choices.len());
    for (value, choice) in values.iter_mut().zip(choices).rev() {
        *value = choice[number % choice.len()];
        number /= choice.len();
    }
    values
}
