//! Tracks the set of runs that explain a trace, one observation at a time. This is the `after` of Tretmans' ioco.
//!
//! An error of kind `Limit` from here makes a test inconclusive. Any other is an error in the model.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use smallvec::{SmallVec, smallvec};

use super::limit::{Limit, MAX_RUNS_WITH_UNKNOWNS};
use super::query::{Opening, StepQuery};
use super::runs::{Approximation, Gains, Items, Run, Runs};
use super::stamps::Stamps;
use super::successors::Successors;
use crate::base::budget::Interrupt;
use crate::base::error::Result;
use crate::base::limits;
use crate::criteria::Observer;
use crate::engines::animation::SymbolicStore;
use crate::formats::trace::observation::{Observation, Pin, Seen, Sign};
use crate::model::lang::program::{ActionId, Direction};
use crate::semantics::Semantics;
use crate::semantics::layout::State;
use crate::semantics::names::{Holders, Names};
use crate::semantics::precision::Precision;

/// An input as one run takes it.
pub struct TakenInput {
    /// Its arguments, as far as they are known.
    pub values: Vec<Option<i64>>,
    /// The run's names, with those that the input brings.
    pub names: Names,
}

pub struct Tracker<'a> {
    pub semantics: &'a Semantics,
    pub holders: Holders<'a>,
    pub successors: Successors<'a>,
    /// Ends long work on one event.
    pub interrupt: Interrupt,
    /// When the interrupt was first noticed.
    interrupted: Option<Instant>,
}

impl<'a> Tracker<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        Tracker {
            semantics,
            holders: Holders::new(semantics),
            successors: Successors::new(semantics, observer),
            interrupt: Interrupt::default(),
            interrupted: None,
        }
    }

    /// Fails a short while after an interrupt. Most events take next to no time, so those that have been read are still
    /// judged.
    pub(super) fn check_interrupt(&mut self) -> Result<()> {
        const GRACE_TIME: Duration = Duration::from_secs(1);
        if self.interrupt.is_raised() && self.interrupted.get_or_insert_with(Instant::now).elapsed() > GRACE_TIME {
            return Err(Limit::Interrupted.error());
        }
        Ok(())
    }

    /// The runs of a test that may begin in any of `states`.
    pub fn begin(&mut self, states: &[State]) -> Result<Runs> {
        let zone = self.successors.zone_graph.before_preamble()?.zone;
        let mut runs = Runs::default();
        for state in states {
            let begun = self.successors.follower.begin_in(state)?;
            let stamps = Stamps::at_start(self.successors.follower.observer, &begun.tokens);
            let run = Run { state: state.clone(), tokens: begun.tokens, zone: zone.clone(), stamps, ..Run::default() };
            runs.add(run, Gains::default().with(&begun.items));
        }
        Ok(runs)
    }

    /// The closure of `runs` under delays and silent steps.
    pub fn closure(&mut self, runs: &Runs) -> Result<Runs> {
        let waited = self.after_waiting(runs, None)?;
        self.with_silent_steps(waited, None)
    }

    /// All that `runs` can become before `observation`, whether or not they reach its time.
    pub fn before(&mut self, runs: &Runs, observation: &Observation) -> Result<Runs> {
        // Silence lasts through its instant, so one tick more is needed to judge it.
        let horizon = observation.window.map(|window| window.latest() + 1);
        let waited = self.after_waiting(runs, horizon)?;
        // No unrecorded step comes before a pinned line.
        if observation.pins.is_some() { Ok(waited) } else { self.with_silent_steps(waited, horizon) }
    }

    fn after_waiting(&mut self, runs: &Runs, horizon: Option<i64>) -> Result<Runs> {
        let mut waited = Runs::default();
        for (run, gains) in &runs.0 {
            self.check_interrupt()?;
            for mut later in self.successors.wait(run.clone(), horizon)? {
                let on_the_way =
                    if self.owes_output(&later) { Items::new() } else { std::mem::take(&mut later.promised) };
                waited.add(later, gains.with(&on_the_way));
            }
        }
        Ok(waited)
    }

    fn with_silent_steps(&mut self, mut runs: Runs, horizon: Option<i64>) -> Result<Runs> {
        let mut changed: VecDeque<usize> = (0..runs.len()).collect();
        while let Some(position) = changed.pop_front() {
            let (run, gains) = runs.0.get_index(position).expect("runs are only added");
            let successors = self.after_silent_step(run, horizon)?;
            let gains = gains.clone();
            for next in successors {
                changed.extend(self.admit(&mut runs, next, &gains)?);
            }
        }
        Ok(runs)
    }

    /// `run` after each step that shows nothing, and any time after it.
    pub(super) fn after_silent_step(&mut self, run: &Run, horizon: Option<i64>) -> Result<Vec<Run>> {
        self.check_interrupt()?;
        let mut successors = Vec::new();
        if !run.has_pending_output() {
            for moved in self.successors.moves(run, StepQuery::SILENT_STEP)? {
                successors.extend(self.successors.wait(moved, horizon)?);
            }
        }
        Ok(successors)
    }

    /// Adds `run` to `runs`, and gives the positions that have changed. The items of its step count once no output is
    /// pending.
    pub fn admit(&mut self, runs: &mut Runs, mut run: Run, gains: &Gains) -> Result<SmallVec<[usize; 2]>> {
        self.check_interrupt()?;
        if !run.store.is_empty() && runs.len() >= MAX_RUNS_WITH_UNKNOWNS {
            return Err(Limit::RunsWithUnknowns.error());
        }
        if runs.len() >= limits::RUNS {
            return Err(Limit::Runs.error());
        }
        if run.has_pending_output() {
            return Ok(runs.add(run, gains.clone()).into_iter().collect());
        }
        let is_over = !self.owes_output(&run);
        let gains = if is_over { gains.with(&std::mem::take(&mut run.promised)) } else { gains.clone() };
        let (was_open, mut changed) = (is_over && !run.store.cells.is_empty(), SmallVec::new());
        for run in self.completed(run)? {
            // Observer rules about states could not be applied while the state had unknown values.
            let is_decided = was_open && run.store.is_empty();
            let items =
                if is_decided { self.successors.follower.items_of_state(&run.state)? } else { Default::default() };
            changed.extend(runs.add(run, gains.with(&items)));
        }
        Ok(changed)
    }

    /// Normalises a run whose step is complete. If its constraints have grown too large, it is replaced by two
    /// approximations.
    pub fn completed(&mut self, mut run: Run) -> Result<SmallVec<[Run; 1]>> {
        self.normalise(&mut run)?;
        if run.store.is_empty() || !self.successors.animator().is_oversized(&run.store) {
            return Ok(smallvec![run]);
        }

        let mut parts = SmallVec::new();
        if let Some(mut looser) = run.clone().approximated(Precision::More, Approximation::Unknowns) {
            self.successors.animator().over_approximate(&mut looser.store)?;
            parts.push(looser);
        }
        if let Some(mut tighter) = run.approximated(Precision::Fewer, Approximation::Unknowns) {
            self.successors.animator().under_approximate(&mut tighter.store)?;
            self.normalise(&mut tighter)?;
            parts.push(tighter);
        }
        Ok(parts)
    }

    fn normalise(&mut self, run: &mut Run) -> Result<()> {
        if !run.store.is_empty() {
            let animator = self.successors.animator();
            animator.propagate_constants(&mut run.state, &mut run.store)?;
            animator.project_constraints(&mut run.store)?;
        }
        if run.store.is_empty() {
            run.store = SymbolicStore::default();
        }
        run.names.release(&self.holders, &run.state);
        Ok(())
    }

    /// The runs after `observation`. The set is empty if none explains it, and otherwise at least one of them is real.
    pub fn after(&mut self, runs: &Runs, observation: &Observation) -> Result<Runs> {
        let (pins, window) = (observation.pins.as_deref(), observation.window);
        let reached = self.before(runs, observation)?;
        let after = match (&observation.sign, window) {
            (Sign::Quiet, None) => self.silent_ones(reached).and_then(|silent| self.show_silence(silent))?,
            (Sign::Quiet, Some(window)) => self.show_silence(reached.silent_through(window))?,
            (Sign::End, _) => reached.within(window),
            (Sign::Step, _) => self.after_pinned_step(&reached.within(window), pins)?,
            (Sign::Message { action: None, .. }, _) => Runs::default(),
            (Sign::Message { direction, action: Some(action), arguments }, _) => {
                let mut next = Runs::default();
                for (run, gains) in &reached.within(window).0 {
                    let inside = self.about_to_show(run, *direction, *action, arguments, pins)?;
                    self.admit_shown(&mut next, inside, arguments, gains)?;
                }
                next
            }
        };
        require_real_run(if self.successors.follower.observer.is_timed() { after.rejoined() } else { after })
    }

    fn after_pinned_step(&mut self, runs: &Runs, pins: Option<&[Pin]>) -> Result<Runs> {
        let mut next = Runs::default();
        for (run, gains) in runs.0.iter().filter(|(run, _)| !run.has_pending_output()) {
            for moved in self.successors.moves(run, StepQuery { opening: Opening::Nothing, pins })? {
                self.admit(&mut next, moved, gains)?;
            }
        }
        Ok(next)
    }

    /// The runs after any one output, for where the trace may not have shown it yet.
    pub fn after_any_output(&mut self, runs: &Runs) -> Result<Runs> {
        let mut next = Runs::default();
        for (run, gains) in &self.closure(runs)?.0 {
            let inside = if run.has_pending_output() {
                vec![run.clone()]
            } else {
                self.successors.moves(run, StepQuery::ANY_OUTPUT)?
            };
            self.admit_shown(&mut next, inside, &[], gains)?;
        }
        Ok(next)
    }

    /// Whether the very next step of `run` can be one with the message of `observation`.
    pub(super) fn takes_at_once(&mut self, run: &Run, observation: &Observation) -> Result<bool> {
        let Sign::Message { direction, action: Some(action), arguments } = &observation.sign else { return Ok(false) };
        Ok(!self.about_to_show(run, *direction, *action, arguments, None)?.is_empty())
    }

    /// The successors of `run` whose next pending message has this action.
    fn about_to_show(
        &mut self,
        run: &Run,
        direction: Direction,
        action: ActionId,
        seen: &[Seen],
        pins: Option<&[Pin]>,
    ) -> Result<Vec<Run>> {
        if let Some(pending) = run.pending.last() {
            // Only the first line of a step has pins.
            let goes_on = pending.action == action && pins.is_none();
            return Ok(if goes_on { vec![run.clone()] } else { Vec::new() });
        }
        if direction == Direction::Output {
            return self.successors.moves(run, StepQuery { opening: Opening::Output(action), pins });
        }
        let Some(TakenInput { values, names }) = self.take_input(run, action, seen) else { return Ok(Vec::new()) };
        self.successors
            .moves(&Run { names, ..run.clone() }, StepQuery { opening: Opening::Input(action, &values), pins })
    }

    /// Adds to `runs` each of `inside` after its next message, if that can have the arguments `seen`.
    fn admit_shown(&mut self, runs: &mut Runs, inside: Vec<Run>, seen: &[Seen], gains: &Gains) -> Result<()> {
        for run in inside {
            if let Some(shown) = self.show(run, seen)? {
                self.admit(runs, shown, gains)?;
            }
        }
        Ok(())
    }

    /// `run` after its next message, if that can have the arguments `seen`.
    pub fn show(&mut self, mut run: Run, seen: &[Seen]) -> Result<Option<Run>> {
        let program = self.semantics.model.program();
        let message = run.pending.pop().expect("the run is inside a step");
        let terms = run.store.pending.pop();
        for (position, (seen, &value)) in seen.iter().zip(&message.arguments).enumerate() {
            let ty = &program.cells[program.actions[message.action].parameters[position]].ty;
            let fits = match (seen, &terms) {
                (Seen::Unknown, _) => true,
                (Seen::Value(seen), None) => *seen == value,
                (Seen::Value(seen), Some(terms)) => {
                    self.successors.animator().assume(&mut run.store, terms[position], *seen)?
                }
                (Seen::Name(name), _) => self.holders.slot(ty, value).is_some_and(|slot| run.names.tie(slot, name)),
                (Seen::Foreign, _) => false,
            };
            if !fits {
                return Ok(None);
            }
        }
        Ok(Some(run))
    }

    /// `None` if an argument is no value of its type, or a name for which `run` has no slot left.
    pub(super) fn take_input(&self, run: &Run, action: ActionId, seen: &[Seen]) -> Option<TakenInput> {
        let program = self.semantics.model.program();
        let mut names = run.names.clone();
        let mut values = Vec::with_capacity(seen.len());
        for (seen, &cell) in seen.iter().zip(&program.actions[action].parameters) {
            values.push(match seen {
                Seen::Unknown => None,
                Seen::Value(value) => Some(*value),
                Seen::Name(name) => Some(names.take_slot(&self.holders, &run.state, &program.cells[cell].ty, name)?),
                Seen::Foreign => return None,
            });
        }
        Some(TakenInput { values, names })
    }
}

/// Fails if only over-approximations are left, which can neither pass nor fail a test.
pub(super) fn require_real_run(runs: Runs) -> Result<Runs> {
    runs.why_not_real().map_or(Ok(runs), |cause| Err(Limit::Approximated(cause).error()))
}
