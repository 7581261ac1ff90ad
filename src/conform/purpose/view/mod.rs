//! The model as a tester sees it, its determinised suspension automaton: internal steps are hidden, silence is an
//! event, and each event has one successor. A state is a set of the monitor's runs, so a test case and the monitor
//! agree.
//!
//! With clocks, the monitor's clock of the test is the tester's one `timer`. Where the system picks among many values,
//! the runs have the tester's variables among their unknowns (`outputs`). `inputs` finds what is safe to send.

mod inputs;
mod outputs;
mod timer;

use std::collections::BTreeSet;

pub use self::inputs::Readiness;
use super::case::{Event, Label, Quiescence};
use super::window::Window;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::{OrderedSet, Set, grouped, limits};
use crate::conform::monitor::limit::Limit;
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::query::StepQuery;
use crate::conform::monitor::runs::{Run, Runs};
use crate::conform::monitor::successors::WIDE;
use crate::conform::monitor::tracker::Tracker;
use crate::criteria::Observer;
use crate::engines::animation::Animator;
use crate::formats::trace::observation::{Observation, Sign};
use crate::model::lang::program::ActionId;
use crate::semantics::Semantics;
use crate::semantics::clocks::time::Time;
use crate::semantics::layout::State;
use crate::semantics::precision::Precision;
use crate::semantics::step::Message;
use crate::semantics::symbolic::Term;
use crate::semantics::transition_system::Abort;

/// Roughly, the bytes of a set of runs, and of each run in it apart from its state and its zone.
const SET_BYTES: usize = 200;
const RUN_BYTES: usize = 400;

/// A set of runs that is closed under internal steps and, up to a horizon, under delays.
pub struct Closed {
    runs: Runs,
    /// What the timer can show when the tester comes to this state.
    pub entry: Window,
}

impl Closed {
    /// Whether the timer can come to `time` with no output before that.
    pub fn reaches(&self, time: Time) -> bool {
        Window::around(&self.runs).meet(self.entry.delayed_to(time)).is_some()
    }
}

/// An event, with what the tester knows after it.
pub struct Move {
    pub label: Label,
    /// After a silence that the model forbids there are no runs, but a verdict.
    pub after: Result<Runs, Verdict>,
    pub exactness: Exactness,
}

impl Move {
    pub fn exact(label: Label, after: Runs) -> Move {
        Move { label, after: Ok(after), exactness: Exactness::Exact }
    }
}

/// From better to worse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exactness {
    Exact,
    /// The tester loses some of what the event's time told it, so later windows may be too wide.
    Forgets,
    /// The label itself may allow what the model does not.
    Loose,
}

impl Exactness {
    /// Whether nothing wrong gets through, which depends on whether the test `goes_on`.
    pub fn holds_if(self, goes_on: bool) -> bool {
        self == Exactness::Exact || (self == Exactness::Forgets && !goes_on)
    }

    fn loose_unless(is_exact: bool) -> Exactness {
        if is_exact { Exactness::Exact } else { Exactness::Loose }
    }
}

/// A move, and how it is to be used.
pub struct Offer {
    pub step: Move,
    /// It is an input that may cross an output on its way.
    pub races: bool,
    /// It is an output whose window ends early, and so is only for a tester that sends an input at this time.
    pub only_until: Option<Time>,
}

impl From<Move> for Offer {
    fn from(step: Move) -> Self {
        Offer { step, races: false, only_until: None }
    }
}

/// What a tester may try besides the obvious. Each makes the view larger, so it is added only where there is a need.
#[derive(Clone, Default, PartialEq)]
pub struct Hints {
    /// Inputs beside the samples.
    pub inputs: BTreeSet<Message>,
    /// Whether the solver proposes wide arguments even where all values are known.
    pub solves: bool,
    /// How long after the last event an input may be sent. `None` stands for every input.
    pub delays: BTreeSet<(Option<ActionId>, Time)>,
    /// Windows by which those of outputs are cut, so that the tester knows more of their times.
    pub cuts: BTreeSet<Window>,
    /// Conditions on variables, by which outputs are told apart.
    pub conditions: OrderedSet<Term>,
}

pub struct View<'a> {
    pub semantics: &'a Semantics,
    pub tracker: Tracker<'a>,
    /// How long the tester waits if nothing ends the wait sooner.
    pub patience: Time,
    /// How far past the start of its window an input is sent.
    margin: Time,
    pub hints: Hints,
    /// Hints that might have made an input safe.
    pub wishes: Hints,
    /// Whether some input was left out because it was not safe.
    pub has_withheld: bool,
}

impl<'a> View<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer, margin: Time) -> Self {
        let mut tracker = Tracker::new(semantics, observer);
        tracker.successors.max_enumerated = Some(WIDE);
        let (hints, wishes, patience) = (Hints::default(), Hints::default(), timer::patience(semantics));
        View { semantics, tracker, patience, margin, hints, wishes, has_withheld: false }
    }

    pub fn is_timed(&self) -> bool {
        self.semantics.model.is_timed()
    }

    pub fn animator(&mut self) -> &mut Animator<'a> {
        self.tracker.successors.animator()
    }

    pub fn initial(&mut self) -> Result<Runs> {
        self.tracker.begin(&[self.semantics.initial_state()])
    }

    pub fn bytes(runs: &Runs) -> usize {
        let own = |run: &Run| RUN_BYTES + size_of::<u64>() * (run.state.len() + run.zone.words().len());
        SET_BYTES + runs.iter().map(own).sum::<usize>()
    }

    /// All that the tester can send or see next, with the inputs first. It sends none unless it `may_send`.
    pub fn offers(&mut self, runs: &Runs, may_send: bool, budget: &Budget) -> Result<Vec<Offer>, Abort> {
        let closed = self.close(runs, self.patience)?;
        let outputs = self.outputs(&closed, budget)?;
        let spoken = Vec::from_iter(outputs.iter().flat_map(|(_, runs)| self.windows(runs)));
        let mut offers = if may_send { self.stimuli(&closed, &spoken, budget)? } else { Vec::new() };
        let sending_times = self.sending_times(&closed, &offers);

        let listening = if self.is_timed() { Window::until(self.patience) } else { Window::ALWAYS };
        for (template, after) in outputs {
            let event = Event::Output(template);
            for window in self.pieces(&after, listening, self.hints.cuts.iter().copied()) {
                check(budget)?;
                let early_ends = sending_times.iter().filter(|&&time| window.goes_past(time));
                let shorter = early_ends.filter_map(|&time| Some((window.meet(Window::until(time))?, Some(time))));
                for (window, only_until) in [(window, None)].into_iter().chain(shorter) {
                    for case in self.cases(&closed, Label::new(event.clone(), window), &after)? {
                        offers.push(Offer { only_until, ..self.settled(case, &[], None)?.into() });
                    }
                }
            }
        }

        for case in self.silences(&closed, self.patience)? {
            offers.push(self.settled(case, &[], None)?.into());
        }
        Ok(offers)
    }

    /// With clocks, the runs go on to just past `horizon`, which tells whether they can be silent through it.
    pub fn close(&mut self, runs: &Runs, horizon: Time) -> Result<Closed> {
        if !self.is_timed() {
            return Ok(Closed { runs: self.tracker.closure(runs).map_err(reworded)?, entry: Window::ALWAYS });
        }
        let entry = Window::around(runs);
        let reached = self.tracker.before(runs, &timer::silence_at(horizon.max(entry.end().time))).map_err(reworded)?;
        Ok(Closed { runs: reached, entry })
    }

    /// The cases of silence. With clocks it lasts until `time`, and if no run gets past that, the one case has a verdict
    /// and the time of the deadline.
    pub fn silences(&mut self, closed: &Closed, time: Time) -> Result<Vec<Move>> {
        if self.is_timed() {
            return self.timeouts(closed, time);
        }
        let silent =
            self.tracker.after(&closed.runs, &Observation::new(Sign::Quiet, String::new())).map_err(reworded)?;
        let kinds: BTreeSet<Quiescence> = silent.iter().map(|run| self.quiescence(run)).collect::<Result<_>>()?;
        self.cases(closed, Label::new(Event::Quiet(kinds.into_iter().collect()), Window::ALWAYS), &silent)
    }

    /// Why `run`, which may stay silent, does.
    fn quiescence(&mut self, run: &Run) -> Result<Quiescence> {
        if !self.tracker.successors.moves(run, StepQuery::SILENT_STEP)?.is_empty() {
            return Ok(Quiescence::Livelock);
        }
        Ok(if self.takes_any_input(run)? { Quiescence::Waiting } else { Quiescence::Deadlock })
    }

    /// `step` with its runs in their normal form, in which equal knowledge mostly has equal sets. The variables that are
    /// `wanted` are kept even if they tell nothing more about the system. Unless `keeps_timer` says what becomes of the
    /// timer, the better choice is made.
    pub fn settled(&mut self, mut step: Move, wanted: &[Term], keeps_timer: Option<bool>) -> Result<Move> {
        let Ok(runs) = step.after else { return Ok(step) };
        let are_real = runs.iter().all(|run| run.precision == Precision::Exact);
        step.exactness = step.exactness.max(Exactness::loose_unless(are_real));
        // An input may rule some runs out for some values, and only a later output can tell which.
        let keeps_all = step.label.is_input() && runs.len() > 1;
        let mut runs = if keeps_all { runs } else { self.without_idle_variables(runs, wanted)? };
        if self.is_timed() {
            let exactness;
            (runs, step.label.keeps_timer, exactness) = self.with_timer_set(&runs, keeps_timer)?;
            step.exactness = step.exactness.max(exactness);
        }
        runs.sort();
        Ok(Move { after: Ok(runs), ..step })
    }

    /// The states in which a test may begin: the initial one, and those that internal steps lead to from there.
    pub fn home(&mut self) -> Result<Set<State>> {
        let initial = self.initial()?;
        let closed = self.tracker.closure(&initial).map_err(reworded)?;
        Ok(closed.0.into_keys().filter(|run| run.store.cells.is_empty()).map(|run| run.state).collect())
    }
}

/// Whether the system is known to be in one of the states of `home`.
pub fn is_home(runs: &Runs, home: &Set<State>) -> bool {
    runs.iter().all(|run| !run.has_pending_output() && run.store.cells.is_empty() && home.contains(&run.state))
}

fn check(budget: &Budget) -> Result<(), Abort> {
    budget.cut(0).map_or(Ok(()), |cut| Err(Abort::Cut(cut)))
}

/// Words the monitor's limit on runs for one who has given no trace.
fn reworded(error: Error) -> Error {
    if !Limit::Runs.caused(&error) {
        return error;
    }
    let most = grouped(limits::RUNS);
    Error::limit(format!("more than {most} runs of the model look the same to a tester, which is the limit"))
}
