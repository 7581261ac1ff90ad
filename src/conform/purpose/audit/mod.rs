//! Plays a written test case against the model, to find where it misjudges a system, and mends it on the way.

mod lax;

use serde::Serialize;

use super::case::{Argument, CaseState, Event, Label, Standing, Template, TestCase};
use super::formula::{Formula, Variable};
use super::view::{self, Closed, Move, Readiness, View};
use super::window::Window;
use super::written::{Branch, WrittenCase, WrittenState};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::{OrderedMap, Set, limits};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::runs::Runs;
use crate::engines::search::sequential::Search;
use crate::model::Model;
use crate::semantics::clocks::time::Time;
use crate::semantics::layout::State;
use crate::semantics::precision::Precision;
use crate::semantics::symbolic::{FALSE, TRUE, Term};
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
    /// Whether the corrected case fails all that the model forbids on its way.
    pub is_exact: bool,
}

/// What each variable of the written case holds: a number, or a variable of the corrected case.
type Meanings = Vec<(Variable, Formula)>;

/// A state of the corrected case. One written state is several of these if the model can be in different states there.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    Over(Standing),
    At(Visit),
}

/// A written state, with what is known there.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Visit {
    state: usize,
    runs: Runs,
    meanings: Meanings,
    /// A provisional verdict holds on in the states that follow it.
    standing: Standing,
}

/// The written case's initial state.
const INITIAL: usize = 0;

struct Auditor<'a> {
    view: View<'a>,
    model: &'a Model,
    written: &'a WrittenCase,
    /// Whether every test is to end in the initial state, and not only one that has had a provisional verdict.
    needs_postamble: bool,
    home: Option<Set<State>>,
    /// One finding for each subject, in however many places it shows.
    findings: OrderedMap<Subject, Finding>,
    is_exact: bool,
}

#[derive(PartialEq, Eq, Hash)]
struct Subject {
    kind: Flaw,
    state: usize,
    event: String,
}

/// Searches the product of the `written` case with the tester's view of the model. That product is the corrected case.
pub fn against_model<'a>(
    view: View<'a>,
    written: &'a WrittenCase,
    needs_postamble: bool,
    budget: &Budget,
) -> Result<Audited> {
    let (model, findings) = (&*view.semantics.model, OrderedMap::default());
    let mut auditor = Auditor { view, model, written, needs_postamble, home: None, findings, is_exact: true };
    let mut search = Search::new(auditor.initial()?, budget, limits::TEST_GRAPH_TRANSITIONS as u64);
    let mut examined = Vec::new();
    while let Some(node) = search.next_node() {
        let known = auditor.findings.len();
        let transitions = search.follow_all(&mut auditor, node)?;
        examined.extend(search.cut.is_none().then_some(transitions));
        for finding in auditor.findings[known..].values_mut() {
            finding.after = search.path_to(node).iter().map(|label| label.format(model)).collect();
        }
    }

    let is_whole = search.states().skip(examined.len()).all(|place| matches!(place, Place::Over(_)));
    examined.resize(search.states().len(), Vec::new());
    let states = search.states().zip(examined).map(|(place, transitions)| match place {
        Place::At(visit) if transitions.is_empty() => CaseState::new(auditor.given_up(visit), []),
        Place::Over(standing) | Place::At(Visit { standing, .. }) => CaseState::new(*standing, transitions),
    });
    let corrected = TestCase { name: written.name.clone(), states: states.collect() };
    Ok(Audited { findings: auditor.findings.into_values().collect(), corrected, is_whole, is_exact: auditor.is_exact })
}

/// The transitions are those of the corrected case. Listing them adds to the findings.
impl TransitionSystem for Auditor<'_> {
    type State = Place;
    type Label = Label;

    fn initial(&mut self) -> Result<Place> {
        let initial = &self.written.states[INITIAL];
        let standing = initial.standing;
        Ok(match standing {
            Standing::Final(Verdict::Fail) => {
                self.report(Flaw::Unsound, INITIAL, "the start".to_owned(), "fails every system", &initial.span);
                Place::Over(Standing::Open.given_up())
            }
            Standing::Final(_) => Place::Over(standing),
            _ => Place::At(Visit { state: INITIAL, runs: self.view.initial()?, meanings: Meanings::new(), standing }),
        })
    }

    fn successors(&mut self, from: &Place, budget: &Budget, into: &mut Transitions<Self>) -> Result<Precision, Abort> {
        let Place::At(visit) = from else { return Ok(Precision::Exact) };
        let written = &self.written.states[visit.state];
        if written.branches.is_empty() && visit.standing != Standing::Open {
            return Ok(Precision::Exact);
        }
        let wait = self.wait_in(visit);
        let closed = self.view.close(&visit.runs, wait)?;
        let listening =
            if self.view.is_timed() { closed.entry.hull(closed.entry.delayed_to(wait)) } else { Window::ALWAYS };

        let mut allowed = self.allowed_outputs(written, &closed, listening, budget)?;
        let (silences, deadline): (Vec<Move>, Vec<Move>) = self
            .view
            .silences(&closed, timeout(written).unwrap_or(wait))?
            .into_iter()
            .partition(|own| own.after.is_ok());
        allowed.extend(silences);
        let excuses_silence = deadline.iter().any(|own| own.after == Err(Verdict::Inconclusive));
        self.report_lax_branches(visit, &closed, listening, &allowed, excuses_silence)?;

        into.extend(self.examine_inputs(visit, &closed, budget)?);
        let sends = written.branches.iter().any(|branch| branch.label.is_input());
        let waits = !sends || written.branches.iter().any(|branch| !branch.label.is_input());
        if !waits && (!self.view.is_timed() || wait <= closed.entry.start().time) {
            return Ok(Precision::Exact);
        }
        // With clocks, a state that sends and has no timeout waits only for the time of its input.
        let times_out = !self.view.is_timed() || !sends || timeout(written).is_some() || into.is_empty();
        for step in allowed.into_iter().filter(|step| times_out || !step.label.is_quiet()) {
            let is_judged = !sends || (step.label.is_output() && self.is_before_timeout(written, &step.label, wait));
            into.extend(self.examine_reaction(visit, &closed, step, is_judged)?);
        }
        for step in deadline.into_iter().filter(|_| times_out) {
            into.push(self.examine_deadline(visit, step));
        }
        Ok(Precision::Exact)
    }

    fn bytes(place: &Place) -> usize {
        if let Place::At(visit) = place { View::bytes(&visit.runs) } else { 0 }
    }
}

/// The time of the state's `quiet`.
fn timeout(state: &WrittenState) -> Option<Time> {
    state.branches.iter().find(|branch| branch.label.is_quiet()).map(|branch| branch.label.time())
}

impl<'a> Auditor<'a> {
    /// How long the tester may wait in the state: until its last input or its timeout, or else to the end of its windows.
    fn wait_in(&mut self, visit: &Visit) -> Time {
        let written = &self.written.states[visit.state];
        let (outputs, others): (Vec<&Branch>, Vec<&Branch>) =
            written.branches.iter().partition(|own| own.label.is_output());
        let accepted = outputs.into_iter().filter(|branch| !self.written.states[branch.target].fails());
        let last_window = accepted.max_by_key(|branch| branch.label.window.last_moment());
        match (others.iter().map(|branch| branch.label.time()).max(), last_window) {
            (None, Some(last)) if self.view.is_timed() && last.label.window.is_endless() => {
                self.report(
                    Flaw::Lax,
                    visit.state,
                    "quiet".to_owned(),
                    "has no timeout, so it may last for ever",
                    &last.span,
                );
                self.view.patience
            }
            (None, Some(last)) if self.view.is_timed() => last.label.window.end().time,
            (time, _) => time.unwrap_or_default(),
        }
    }

    /// Whether a state that sends is sure to be listening when the output of `label` comes. At the very time of its last
    /// input, that input may win the race.
    fn is_before_timeout(&self, written: &WrittenState, label: &Label, wait: Time) -> bool {
        self.view.is_timed() && (timeout(written) == Some(wait) || label.window.start().time < wait)
    }

    /// The outputs that the model allows while the tester is `listening`. No written window ends inside one of theirs.
    fn allowed_outputs(
        &mut self,
        written: &WrittenState,
        closed: &Closed,
        listening: Window,
        budget: &Budget,
    ) -> Result<Vec<Move>, Abort> {
        let mut allowed = Vec::new();
        for (template, after) in self.view.outputs(closed, budget)? {
            let label = Label::new(Event::Output(template), listening);
            let cuts = written.branches_like(&label).map(|branch| branch.label.window);
            for window in self.view.pieces(&after, listening, cuts) {
                allowed.extend(self.view.cases(closed, Label { window, ..label.clone() }, &after)?);
            }
        }
        Ok(allowed)
    }

    fn examine_inputs(&mut self, visit: &Visit, closed: &Closed, budget: &Budget) -> Result<Transitions<Self>, Abort> {
        let mut kept = Vec::new();
        for branch in &self.written.states[visit.state].branches {
            let Event::Input(input) = &branch.label.event else { continue };
            let arguments = input.arguments.iter().map(|argument| match argument {
                Argument::Computed(formula) => match formula.with(&|variable| meaning(&visit.meanings, variable)) {
                    formula if formula.variables().is_empty() => Argument::Value(formula.value(&|_| 0)),
                    formula => Argument::Computed(formula),
                },
                _ => argument.clone(),
            });
            let label =
                Label::new(Event::Input(Template { arguments: arguments.collect(), ..*input }), branch.label.window);
            let (kind, reason) = match self.view.readiness(closed, &label, budget)? {
                Readiness::Safe(_) if self.written.states[branch.target].fails() => {
                    (Flaw::Unsound, "fails the system for being sent an input")
                }
                Readiness::Safe(runs) => {
                    kept.push(self.follow(visit, branch, Move::exact(label, runs))?);
                    continue;
                }
                Readiness::Unsure => (Flaw::Unsound, "is sent, but the system may not be ready for it"),
                Readiness::Forbidden if self.view.is_timed() && !closed.reaches(label.time()) => {
                    (Flaw::Lax, "is sent after a silence that the model forbids")
                }
                Readiness::Forbidden => (Flaw::Unsound, "is sent, but the model does not allow it"),
            };
            self.report(kind, visit.state, label.format(self.model), reason, &branch.span);
        }
        Ok(kept)
    }

    /// The transitions for an output or a silence that the model allows. What the case did not foresee becomes
    /// inconclusive, and is a finding if it `is_judged` even where no branch names it.
    fn examine_reaction(
        &mut self,
        visit: &Visit,
        closed: &Closed,
        step: Move,
        is_judged: bool,
    ) -> Result<Transitions<Self>> {
        let written = &self.written.states[visit.state];
        let (mut kept, mut rest) = (Vec::new(), TRUE);
        let is_in_time = |branch: &&Branch| !step.label.is_output() || branch.label.window.includes(step.label.window);
        for branch in written.branches_like(&step.label).filter(is_in_time).map(Some).chain([None]) {
            let (takes, is_sure) = branch.map_or((TRUE, true), |branch| self.taking(visit, branch, &step.label));
            let part = self.view.conjunction(rest, takes, true);
            rest = if is_sure { self.view.conjunction(rest, takes, false) } else { rest };
            let Some(part) = self.view.part_of(closed, &step, part)? else { continue };
            match branch {
                Some(branch) if !self.written.states[branch.target].fails() => {
                    kept.push(self.follow(visit, branch, part)?)
                }
                _ => {
                    if is_judged || branch.is_some() {
                        let near = branch.or(written.branches_like(&step.label).find(|_| self.view.is_timed()));
                        let span = near.or(written.branches.first()).map_or(&written.span, |branch| &branch.span);
                        self.report(
                            Flaw::Unsound,
                            visit.state,
                            part.label.format(self.model),
                            "fails, but the model allows it",
                            span,
                        );
                    }
                    kept.push((part.label, Place::Over(self.given_up(visit))));
                }
            }
        }
        Ok(kept)
    }

    /// The transition for a silence past the model's deadline.
    fn examine_deadline(&mut self, visit: &Visit, step: Move) -> (Label, Place) {
        if step.after == Err(Verdict::Fail) {
            return (step.label, Place::Over(Standing::Final(Verdict::Fail)));
        }
        let written = &self.written.states[visit.state];
        let branch = written.branches_like(&step.label).next();
        if branch.is_none_or(|branch| self.written.states[branch.target].fails()) {
            let (reason, span) =
                ("fails, but it is not the system that must act", branch.map_or(&written.span, |own| &own.span));
            self.report(Flaw::Unsound, visit.state, step.label.format(self.model), reason, span);
        }
        (step.label, Place::Over(self.given_up(visit)))
    }

    /// The condition under which the event of `label`, which is the model's, takes `branch`. Also tells whether it is then
    /// sure to, which it is not if the branch asks about an argument that the model leaves open.
    fn taking(&mut self, visit: &Visit, branch: &Branch, label: &Label) -> (Term, bool) {
        let pairs = || branch.label.arguments().iter().zip(label.arguments());
        if pairs().any(|(ours, theirs)| ours.value().zip(theirs.value()).is_some_and(|(ours, theirs)| ours != theirs)) {
            return (FALSE, true);
        }
        let is_sure = pairs().all(|(ours, theirs)| *theirs != Argument::Any || *ours == Argument::Any);
        if branch.label.condition.is_none() && label.arguments().iter().all(|own| own.value().is_some()) {
            return (TRUE, is_sure);
        }
        let animator = self.view.animator();
        let shown = Vec::from_iter(label.arguments().iter().map(|own| Some(formula_of(own)?.term(animator))));
        (lax::condition_to_take(animator, &branch.label, &shown, &visit.meanings), is_sure)
    }

    /// The transition of the corrected case for a `step` that takes `branch`.
    fn follow(&mut self, visit: &Visit, branch: &Branch, step: Move) -> Result<(Label, Place)> {
        let target = &self.written.states[branch.target];
        let mut meanings = Meanings::new();
        for &variable in &target.live {
            let shown = branch.binds(variable).and_then(|position| formula_of(&step.label.arguments()[position]));
            meanings.push((variable, shown.unwrap_or_else(|| meaning(&visit.meanings, variable))));
        }
        let wanted = meanings.iter().flat_map(|(_, formula)| formula.variables());
        let wanted = Vec::from_iter(wanted.map(|variable| self.view.animator().variable(variable.0)));

        let goes_on = !matches!(target.standing, Standing::Final(_));
        let keeps_timer = Some(branch.label.keeps_timer && goes_on).filter(|_| self.view.is_timed());
        let Move { label, after, exactness } = self.view.settled(step, &wanted, keeps_timer)?;
        self.is_exact &= exactness.holds_if(goes_on);
        let runs = after.unwrap_or_default();
        let place = match target.standing {
            Standing::Final(verdict) if self.is_stranded(visit, &runs)? => {
                let reason = "ends the test, but the system may not be back in its initial state";
                self.report(Flaw::Lax, visit.state, label.format(self.model), reason, &branch.span);
                Place::Over(Standing::Provisional(verdict))
            }
            Standing::Final(_) => Place::Over(target.standing),
            Standing::Provisional(_) => {
                Place::At(Visit { state: branch.target, runs, meanings, standing: target.standing })
            }
            Standing::Open => Place::At(Visit { state: branch.target, runs, meanings, standing: visit.standing }),
        };
        Ok((label, place))
    }

    /// The verdict where the corrected case cannot go on. It has no postamble there, so it is final only if none is needed.
    fn given_up(&self, visit: &Visit) -> Standing {
        match visit.standing {
            Standing::Open if self.needs_postamble => Standing::Provisional(Verdict::Inconclusive),
            standing => standing.given_up(),
        }
    }

    /// Whether a test that ends with `runs` after `visit` lacks the postamble that it should have.
    fn is_stranded(&mut self, visit: &Visit, runs: &Runs) -> Result<bool> {
        if visit.standing == Standing::Open && !self.needs_postamble {
            return Ok(false);
        }
        if self.home.is_none() {
            self.home = Some(self.view.home()?);
        }
        Ok(self.home.as_ref().is_some_and(|home| !view::is_home(runs, home)))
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

/// The reader has checked that each variable is bound before it is read.
fn meaning(meanings: &Meanings, variable: Variable) -> Formula {
    meanings.iter().find(|(own, _)| *own == variable).map_or(Formula::Number(0), |(_, formula)| formula.clone())
}

/// The value of an argument of one of the model's outputs, unless that is left open.
fn formula_of(argument: &Argument) -> Option<Formula> {
    match argument {
        Argument::Value(value) => Some(Formula::Number(*value)),
        Argument::Bound(variable) => Some(Formula::Variable(*variable)),
        Argument::Any | Argument::Computed(_) => None,
    }
}
