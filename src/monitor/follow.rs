//! Moves a set of runs on by one observation, after Tretmans' ioco.

use std::collections::VecDeque;

use petgraph::graph::DiGraph;

use super::moves::{Mover, Opening};
use super::names::{Holders, Names};
use super::runs::{Gains, Run, Runs};
use super::timing;
use crate::animation::Store;
use crate::base::error::Error;
use crate::base::{OrderedSet, Set, limits};
use crate::lang::program::{ActionId, Direction};
use crate::observer::Observer;
use crate::semantics::Semantics;
use crate::semantics::layout::State;
use crate::semantics::step::Step;
use crate::trace::observation::{Observation, Pin, Seen, Sign};

pub const VAGUE_STOPWATCH: &str = "the trace leaves open when a stopwatch was stopped, so its times cannot be judged";

/// Why a test cannot be followed any further.
pub enum Halt {
    TooManyRuns,
    /// From here on, zones would hold times that no run has.
    VagueStopwatch,
    Model(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Halt::Model(error)
    }
}

pub type Followed<T> = Result<T, Halt>;

pub struct Engine<'a> {
    pub semantics: &'a Semantics,
    pub holders: Holders,
    mover: Mover<'a>,
}

impl<'a> std::ops::Deref for Engine<'a> {
    type Target = Mover<'a>;

    fn deref(&self) -> &Mover<'a> {
        &self.mover
    }
}

impl std::ops::DerefMut for Engine<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.mover
    }
}

impl<'a> Engine<'a> {
    pub fn new(semantics: &'a Semantics, observer: &'a Observer) -> Self {
        Engine { semantics, holders: Holders::new(semantics), mover: Mover::new(semantics, observer) }
    }

    /// The runs of a test that may begin in any of `states`.
    pub fn begin(&mut self, states: &[State]) -> Result<Runs, Error> {
        let (mut runs, zone) = (Runs::default(), self.mover.walker.very_first()?.zone);
        for state in states {
            let begun = self.mover.follower.begin_in(state)?;
            runs.add(
                Run { state: state.clone(), tokens: begun.tokens, zone: zone.clone(), ..Run::default() },
                Gains::default().with(&begun.items),
            );
        }
        Ok(runs)
    }

    /// `runs`, and all that they become by steps that show nothing.
    pub fn closure(&mut self, runs: &Runs) -> Followed<Runs> {
        self.until(runs, None, true)
    }

    /// What `runs` can become before `observation`, whether or not they reach its time.
    pub fn before(&mut self, runs: &Runs, observation: &Observation) -> Followed<Runs> {
        // Silence lasts through its instant, so one tick more is needed to judge it.
        self.until(runs, observation.window.map(|window| window.latest() + 1), observation.pins.is_none())
    }

    fn until(&mut self, runs: &Runs, horizon: Option<i64>, takes_silent_steps: bool) -> Followed<Runs> {
        let mut closed = Runs::default();
        for (run, gains) in &runs.0 {
            self.wait(run.clone(), horizon)?.into_iter().for_each(|run| _ = closed.add(run, gains.clone()));
        }
        let mut changed: VecDeque<usize> = (0..closed.0.len()).filter(|_| takes_silent_steps).collect();
        while let Some(position) = changed.pop_front() {
            let (run, gains) = closed
                .0
                .get_index(position)
                .map(|(run, gains)| (run.clone(), gains.clone()))
                .expect("runs are only added");
            for next in self.after_silent_steps(&run, horizon)? {
                changed.extend(self.admit(&mut closed, next, &gains)?);
            }
        }
        Ok(closed)
    }

    fn after_silent_steps(&mut self, run: &Run, horizon: Option<i64>) -> Followed<Vec<Run>> {
        let moved = if run.owed.is_empty() { self.mover.moves(run, Opening::Nothing, None)? } else { Vec::new() };
        Ok(moved.into_iter().map(|next| self.wait(next, horizon)).collect::<Followed<Vec<_>>>()?.concat())
    }

    /// Adds `run` to `runs`, and gives its position if that changed anything. Its step counts once it owes nothing more.
    fn admit(&mut self, runs: &mut Runs, mut run: Run, gains: &Gains) -> Followed<Option<usize>> {
        /// Each run with unknown values costs the solver's time.
        const MOST_WITH_UNKNOWNS: usize = 2_000;
        if runs.0.len() >= if run.store.is_empty() { limits::RUNS } else { MOST_WITH_UNKNOWNS } {
            return Err(Halt::TooManyRuns);
        }
        if !run.owed.is_empty() {
            return Ok(runs.add(run, gains.clone()));
        }
        let gains = gains.with(&self.complete(&mut run)?);
        Ok(runs.add(run, gains))
    }

    /// Puts a run whose step is over in its usual form, and takes out what that step covered.
    fn complete(&mut self, run: &mut Run) -> Followed<super::runs::Items> {
        if !run.store.is_empty() {
            let animator = self.mover.animator();
            animator.decide_cells(&mut run.state, &mut run.store)?;
            animator.forget(&mut run.store)?;
        }
        if run.store.is_empty() {
            run.store = Store::default();
        }
        run.names.release(&self.holders, self.semantics, &run.state);
        Ok(std::mem::take(&mut run.promised))
    }

    /// Empty if no run explains the observation.
    pub fn after(&mut self, runs: &Runs, observation: &Observation) -> Followed<Runs> {
        let pins = observation.pins.as_deref();
        let reached = self.before(runs, observation)?;
        let outlasts = observation.window.map(|window| timing::latest(&reached) > Some(window.earliest()));
        let mut before = timing::narrow(reached, observation.window);
        let mut next = Runs::default();
        match &observation.sign {
            Sign::Quiet if outlasts.is_none() => return self.silent_ones(before),
            Sign::Quiet => {
                before.0.retain(|run, _| run.owed.is_empty() && outlasts == Some(true));
                return Ok(before);
            }
            Sign::Message { action: None, .. } => {}
            Sign::Message { direction, action: Some(action), arguments } => {
                for (run, gains) in &before.0 {
                    for inside in self.about_to_show(run, *direction, *action, arguments, pins)? {
                        self.show(inside, arguments)?.map(|shown| self.admit(&mut next, shown, gains)).transpose()?;
                    }
                }
            }
            Sign::Step => {
                for (run, gains) in before.0.iter().filter(|(run, _)| run.owed.is_empty()) {
                    self.mover
                        .moves(run, Opening::Nothing, pins)?
                        .into_iter()
                        .try_for_each(|run| self.admit(&mut next, run, gains).map(|_| ()))?;
                }
            }
        }
        Ok(next)
    }

    /// The runs after an output that no trace has shown yet, whichever it is.
    pub fn after_any_output(&mut self, runs: &Runs) -> Followed<Runs> {
        let mut next = Runs::default();
        for (run, gains) in &self.closure(runs)?.0 {
            for inside in
                if run.owed.is_empty() { self.mover.moves(run, Opening::AnyOutput, None)? } else { vec![run.clone()] }
            {
                self.show(inside, &[])?.map(|shown| self.admit(&mut next, shown, gains)).transpose()?;
            }
        }
        Ok(next)
    }

    /// The runs, from `run`, whose next message has this action.
    fn about_to_show(
        &mut self,
        run: &Run,
        direction: Direction,
        action: ActionId,
        seen: &[Seen],
        pins: Option<&[Pin]>,
    ) -> Followed<Vec<Run>> {
        match (run.owed.last(), direction) {
            (Some(next), _) => Ok(Vec::from_iter((next.action == action && pins.is_none()).then(|| run.clone()))),
            (None, Direction::Output) => self.mover.moves(run, Opening::Output(action), pins),
            (None, Direction::Input) => match self.input_values(run, action, seen) {
                Some((values, names)) => {
                    self.mover.moves(&Run { names, ..run.clone() }, Opening::Input(action, &values), pins)
                }
                None => Ok(Vec::new()),
            },
        }
    }

    /// `run` after its next message, if that can have the arguments `seen`.
    fn show(&mut self, mut run: Run, seen: &[Seen]) -> Followed<Option<Run>> {
        let program = self.semantics.model.program();
        let (message, open) = (run.owed.pop().expect("the run is inside a step"), run.store.owed.pop());
        for (position, (seen, &value)) in seen.iter().zip(&message.arguments).enumerate() {
            let ty = &program.cells[program.actions[message.action].parameters[position]].ty;
            let fits = match (seen, &open) {
                (Seen::Unknown, _) => true,
                (Seen::Value(seen), None) => *seen == value,
                (Seen::Value(seen), Some(open)) => {
                    self.mover.animator().assume(&mut run.store, open[position], *seen)?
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

    /// The values of an input's arguments for `run`, as far as they are known, and its names afterwards.
    pub fn input_values(&self, run: &Run, action: ActionId, seen: &[Seen]) -> Option<(Vec<Option<i64>>, Names)> {
        let (program, mut names) = (self.semantics.model.program(), run.names.clone());
        let values = seen.iter().zip(&program.actions[action].parameters).map(|(seen, &cell)| match seen {
            Seen::Unknown => Some(None),
            Seen::Value(value) => Some(Some(*value)),
            Seen::Name(name) => {
                names.take_slot(&self.holders, self.semantics, &run.state, &program.cells[cell].ty, name).map(Some)
            }
            Seen::Foreign => None,
        });
        Some((values.collect::<Option<_>>()?, names))
    }

    /// The steps from `run` that show `observation` or come silently before it, each with the run afterwards and
    /// whether it showed the observation.
    pub fn steps_towards(&mut self, run: &Run, observation: &Observation) -> Followed<Vec<(Step, Run, bool)>> {
        let pins = observation.pins.as_deref();
        let Some(run) = &self.wait(run.clone(), None)?.pop() else { return Ok(Vec::new()) };
        let silent = if pins.is_none() { self.mover.concrete_moves(run, Opening::Nothing, None)? } else { Vec::new() };
        let mut found: Vec<_> = silent.into_iter().map(|(step, next)| (step, next, false)).collect();
        let Sign::Message { direction, action, arguments } = &observation.sign else {
            found.extend(
                self.mover
                    .concrete_moves(run, Opening::Nothing, pins)?
                    .into_iter()
                    .map(|(step, next)| (step, next, true)),
            );
            return Ok(found);
        };
        let Some((action, (values, names))) =
            action.and_then(|action| Some((action, self.input_values(run, action, arguments)?)))
        else {
            return Ok(found);
        };
        let (opening, run) = match direction {
            Direction::Input => (Opening::Input(action, &values), Run { names, ..run.clone() }),
            Direction::Output => (Opening::Output(action), run.clone()),
        };
        for (step, inside) in self.mover.concrete_moves(&run, opening, pins)? {
            found.extend(self.show(inside, arguments)?.map(|next| (step, next, true)));
        }
        Ok(found)
    }

    /// Of runs that are closed under silent steps, those that can stay silent for ever: they wait for an input, are
    /// stuck, or are on a cycle of silent steps.
    fn silent_ones(&mut self, mut runs: Runs) -> Followed<Runs> {
        runs.0.retain(|run, _| run.owed.is_empty());
        let place = |run: &Run| (run.state.clone(), run.store.clone(), run.zone.clone());
        let places: OrderedSet<_> = runs.0.keys().map(place).collect();
        let mut links = Vec::new();
        for run in runs.0.keys() {
            for mut next in self.after_silent_steps(run, None)? {
                self.complete(&mut next)?;
                links.extend(
                    places
                        .get_index_of(&place(run))
                        .zip(places.get_index_of(&place(&next)))
                        .map(|(from, to)| (from as u32, to as u32)),
                );
            }
        }
        let mut on_cycles: Set<usize> =
            links.iter().filter(|(from, to)| from == to).map(|&(from, _)| from as usize).collect();
        let components = petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(links));
        on_cycles.extend(components.iter().filter(|component| component.len() > 1).flatten().map(|node| node.index()));

        let mut silent = Runs::default();
        for (run, gains) in runs.0 {
            let is_on_cycle = places.get_index_of(&place(&run)).is_some_and(|position| on_cycles.contains(&position));
            let staying = if is_on_cycle { Some(run) } else { self.mover.waiting(&run)? };
            staying.map(|run| self.admit(&mut silent, run, &gains)).transpose()?;
        }
        Ok(silent)
    }

    pub fn can_fall_silent(&mut self, runs: &Runs) -> Followed<bool> {
        let closed = self.closure(runs)?;
        Ok(!self.silent_ones(closed)?.is_empty())
    }
}
