//! Random walks through a model, drawn from an operational profile.

mod classes;
mod delays;
pub mod profile;
mod values;

use std::sync::Arc;

use rand::Rng;
use rand::seq::IndexedRandom;

use self::classes::{Class, Group, Members};
use self::delays::Moment;
use self::profile::Profile;
use crate::base::Random;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::criteria::Observer;
use crate::criteria::replay::Path;
use crate::criteria::tokens::TokenSet;
use crate::engines::animation::{Animator, Origin, StepFilter, SymbolicStore};
use crate::model::lang::program::ActionId;
use crate::semantics::clocks::Bound;
use crate::semantics::clocks::context::ZoneMode;
use crate::semantics::clocks::lu_bounds::{ClockBounds, ObservedClocks};
use crate::semantics::clocks::span::Span;
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::zone::Zone;
use crate::semantics::effects::Detail;
use crate::semantics::step::{self, Choice, Step};
use crate::semantics::symbolic::{Executor, FALSE, FIRST_EPOCH, Frame, InputOf, Meaning, TRUE, Term, Terms, frame};
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};
use crate::semantics::{Semantics, story};

/// A tester waits for the system to fall silent before it sends an input, but not for more steps than this.
const MOST_AWAITED_STEPS: usize = 10;
/// Hidden steps are not counted, so there must be a limit to those in a row, and to the attempts to get through them.
const MOST_HIDDEN_STEPS: usize = 100;
const RETRIES: usize = 20;

/// What a walk draws from.
pub struct Distribution {
    profile: Profile,
    /// Semantics that record the behaviours of the wide edges.
    semantics: Semantics,
    empty_observer: Observer,
    /// The steps that take no input.
    own: Group,
    inputs: Vec<Group>,
    /// How far a time keeps from a strict bound.
    margin: Time,
    /// A delay in ticks that takes every clock past its last constant.
    outlasting: i64,
}

impl Distribution {
    pub fn new(semantics: &Semantics, profile: Profile, margin: Time, budget: &Budget) -> Result<Self> {
        let behaviours = Arc::new(classes::wide_behaviours(semantics, budget));
        let semantics = semantics.recording(Detail::default(), behaviours);
        let (own, inputs) = classes::groups(&semantics, &profile);
        let empty_observer = Observer::blind(&semantics);
        // The semantics have the constants of the criteria too, which must not steer a walk.
        let outlasting = ClockBounds::new(&semantics.model, &ObservedClocks::default()).outlasting_delay();
        Ok(Distribution { profile, semantics, empty_observer, own, inputs, margin, outlasting })
    }

    /// A walk from the initial state. It is shorter than the profile asks only where no step can be drawn. With clocks,
    /// each step has its time.
    pub fn walk(&self, random: &mut Random, budget: &Budget) -> Result<Vec<Step>> {
        let mut zone_graph = ZoneGraph::new(&self.semantics, ZoneMode::Monitoring);
        let (at, draws_times) = (zone_graph.first()?, self.semantics.model.is_timed());
        let steps = Vec::new();
        let mut walk = Walk { distribution: self, zone_graph, at, steps, draws_times, own_in_a_row: 0, random, budget };
        for _ in 0..self.profile.steps {
            let goes_on = walk.add_counted_step();
            if !goes_on.map_err(|error| story::with_trace(error, &self.semantics, "a trace", &path(&walk.steps)))? {
                break;
            }
        }
        walk.follow_up()?;
        Ok(walk.steps)
    }

    /// The time for a step within `window`, in a walk that has come to `now`. An input comes before the system's `deadline`.
    /// All are in ticks.
    pub fn time(&self, window: Span, now: i64, deadline: Option<i64>, random: &mut Random) -> Option<i64> {
        let Distribution { outlasting, margin, .. } = *self;
        self.profile.delays.draw(window, Moment { now, outlasting, deadline, margin }, random)
    }

    /// The longest delay that `time` gives where nothing else bounds it.
    pub fn longest_delay(&self) -> i64 {
        self.profile.delays.longest.unwrap_or_default().0.max(self.outlasting)
    }

    /// Hidden steps and one that counts, for a walk that a monitor has followed to `at`, where the system has been heard
    /// out. It is empty if no step can be drawn.
    pub fn next_steps(&self, at: ZoneState, random: &mut Random) -> Result<Path> {
        let (zone_graph, budget) = (ZoneGraph::new(&self.semantics, ZoneMode::Monitoring), &Budget::unlimited());
        let (steps, draws_times, own_in_a_row) = (Vec::new(), false, MOST_AWAITED_STEPS);
        let mut walk = Walk { distribution: self, zone_graph, at, steps, draws_times, own_in_a_row, random, budget };
        Ok(if walk.add_counted_step()? { path(&walk.steps) } else { Path::new() })
    }
}

/// The test's clock comes after all others.
fn test_row(zone: &Zone) -> usize {
    zone.size() - 1
}

fn times(zone: &Zone) -> Span {
    Span::of(zone, test_row(zone))
}

fn path(steps: &[Step]) -> Path {
    steps.iter().map(|step| step.choice.clone()).collect()
}

struct Walk<'a> {
    distribution: &'a Distribution,
    zone_graph: ZoneGraph<'a>,
    at: ZoneState,
    steps: Vec<Step>,
    draws_times: bool,
    /// The steps since the last input.
    own_in_a_row: usize,
    random: &'a mut Random,
    budget: &'a Budget,
}

type Drawn = Result<Option<(Step, ZoneState)>>;

impl<'a> Walk<'a> {
    /// Adds hidden steps and then one that counts, and tells whether it could. Hidden steps that lead nowhere, such as
    /// the digits of a number that no guard accepts, are taken back.
    fn add_counted_step(&mut self) -> Result<bool> {
        let (length, at, own_in_a_row) = (self.steps.len(), self.at.clone(), self.own_in_a_row);
        for _ in 0..RETRIES {
            if self.draw_until_one_counts()? {
                return Ok(true);
            }
            let is_stuck = self.steps.len() == length;
            if is_stuck {
                break;
            }
            self.steps.truncate(length);
            self.at = at.clone();
            self.own_in_a_row = own_in_a_row;
        }
        Ok(false)
    }

    fn draw_until_one_counts(&mut self) -> Result<bool> {
        let model = &*self.distribution.semantics.model;
        for _ in 0..MOST_HIDDEN_STEPS {
            if self.budget.cut(0).is_some() {
                break;
            }
            self.follow_up()?;
            let Some((step, arrived)) = self.draw()? else { break };
            let drawn = if self.draws_times { self.at_a_drawn_time(step)? } else { Some((step, arrived)) };
            let Some((step, arrived)) = drawn else { continue };

            let counts = step::cost(model, &step.choice) > 0;
            self.own_in_a_row = if step::has_input(model, &step.choice) { 0 } else { self.own_in_a_row + 1 };
            self.at = arrived;
            self.steps.push(step);
            if counts {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Carries out the rest of the last abstract step. How it spells out a refined output is up to the system.
    fn follow_up(&mut self) -> Result<()> {
        const ALWAYS_ALLOWED: &str = "these steps take no time, and read no clock";
        for mut step in self.zone_graph.stepper.follow_ups(&self.at.state)? {
            if self.draws_times {
                let arrived = self.zone_graph.cross(&self.at.state, &self.at.zone, &step)?.expect(ALWAYS_ALLOWED);
                (step, self.at) = self.at_time(step, arrived, self.now())?;
            } else {
                self.at = self.zone_graph.after(&self.at, &step)?.expect(ALWAYS_ALLOWED);
            }
            self.steps.push(step);
        }
        Ok(())
    }

    /// The time of the last step, in ticks.
    fn now(&self) -> i64 {
        self.steps.last().and_then(|last| last.timing.at).unwrap_or_default().0
    }

    fn at_a_drawn_time(&mut self, step: Step) -> Drawn {
        let Some(arrived) = self.zone_graph.cross(&self.at.state, &self.at.zone, &step)? else { return Ok(None) };
        let is_input = step::has_input(&self.distribution.semantics.model, &step.choice);
        let (now, deadline) = (self.now(), is_input.then(|| times(&self.at.zone).last()));
        let time = self.distribution.time(times(&arrived.zone), now, deadline, self.random);
        time.map(|time| self.at_time(step, arrived, time)).transpose()
    }

    /// Takes `step` at one `time` within its window, so that the later steps have the windows that follow from that.
    fn at_time(&mut self, mut step: Step, mut arrived: ZoneState, time: i64) -> Result<(Step, ZoneState)> {
        step.timing.at = Some(Time(time));
        let test_clock = test_row(&arrived.zone);
        arrived.zone.constrain(test_clock, 0, Bound::at_most(time));
        arrived.zone.constrain(0, test_clock, Bound::at_most(-time));
        self.zone_graph.known_context(&arrived.state)?.pass_time(&mut arrived.zone);
        Ok((step, arrived))
    }

    fn draw(&mut self) -> Drawn {
        let Distribution { own, inputs, semantics, .. } = self.distribution;
        let waits = self.own_in_a_row < MOST_AWAITED_STEPS && !semantics.model.is_timed();
        let mut groups: Vec<&Group> = inputs.iter().collect();
        if !waits {
            groups.push(own);
        } else if let Some(drawn) = self.draw_from_group(own)? {
            return Ok(Some(drawn));
        }
        self.draw_weighted(groups, |group| group.weight, Walk::draw_from_group)
    }

    fn draw_from_group(&mut self, group: &Group) -> Drawn {
        self.draw_weighted(group.classes.iter().collect(), |class| class.weight, Walk::draw_from_class)
    }

    /// Drawing again without an option that has no step is the same as drawing among those that have one.
    fn draw_weighted<T>(
        &mut self,
        mut options: Vec<&T>,
        weight: fn(&T) -> f64,
        draw: fn(&mut Self, &T) -> Drawn,
    ) -> Drawn {
        while let Ok(&chosen) = options.choose_weighted(self.random, |option| weight(option)) {
            if let Some(drawn) = draw(self, chosen)? {
                return Ok(Some(drawn));
            }
            options.retain(|option| !std::ptr::eq(*option, chosen));
        }
        Ok(None)
    }

    fn draw_from_class(&mut self, class: &Class) -> Drawn {
        if matches!(class.members, Members::Listed) { self.draw_listed(class.input) } else { self.draw_solved(class) }
    }

    fn draw_listed(&mut self, input: Option<ActionId>) -> Drawn {
        let ZoneState { state, zone } = &self.at;
        let mut steps =
            self.zone_graph.ask(state, zone, |stepper, from| stepper.steps_with_input(from, |own| own == input))?;
        while !steps.is_empty() {
            let step = steps.swap_remove(self.random.random_range(0..steps.len()));
            if let Some(arrived) = self.zone_graph.after(&self.at, &step)? {
                return Ok(Some((step, arrived)));
            }
        }
        Ok(None)
    }

    fn draw_solved(&mut self, class: &Class) -> Drawn {
        /// A frame has more steps than the model, but mostly not many more, and drawing from it is cheap.
        const ATTEMPTS: usize = 4;
        let mut terms = Terms::default();
        let (frame, is_member) = self.members(&mut terms, class);
        for _ in 0..ATTEMPTS {
            let Some(choice) = self.draw_choice(&mut terms, &frame, is_member) else { return Ok(None) };
            let taken = self.zone_graph.take(&self.at, &choice)?;
            if taken.is_some() {
                return Ok(taken);
            }
        }
        self.draw_exactly(class)
    }

    /// Draws among just those steps of the class that the model allows. If the class were dropped for want of luck, the
    /// walks would not follow the profile that their claim is about.
    fn draw_exactly(&mut self, class: &Class) -> Drawn {
        let Distribution { semantics, empty_observer, .. } = self.distribution;
        let (mut animator, ZoneState { state, zone }) = (Animator::new(semantics, empty_observer), &self.at.clone());
        let step_filter = StepFilter { input: Some(class.input), ..StepFilter::default() };
        let branches = self.zone_graph.ask(state, zone, |_, source| {
            let origin = Origin { source, store: &SymbolicStore::default(), tokens: &TokenSet::default() };
            animator.branches(&origin, &step_filter, FIRST_EPOCH)
        })?;

        let terms = &mut animator.terms;
        let (frame, is_member) = self.members(terms, class);
        let mut is_allowed = FALSE;
        for branch in branches {
            if self.zone_graph.allows_any(state, zone, &branch.variants)? {
                let fires = |edge| branch.parts.iter().any(|(own, _)| *own == edge);
                let edges: Vec<Term> =
                    frame.candidates.iter().map(|own| terms.is(own.fires, fires(own.edge))).collect();
                let is_this_branch = terms.all(edges.into_iter().chain(branch.store.constraints));
                is_allowed = terms.or(is_allowed, is_this_branch);
            }
        }
        let condition = terms.and(is_member, is_allowed);
        let Some(choice) = self.draw_choice(terms, &frame, condition) else { return Ok(None) };
        self.zone_graph.take(&self.at, &choice)
    }

    /// The frame of the steps with the class's input, and the condition that its step is one of the class.
    fn members(&self, terms: &mut Terms, class: &Class) -> (Frame, Term) {
        let semantics = &self.distribution.semantics;
        let before = frame::known_values(terms, semantics, &self.at.state);
        let input_of: InputOf = |model, edge| model.edges[edge].input;
        let (frame, is_step) = Frame::with_input(terms, semantics, &before, FIRST_EPOCH, class.input, input_of);
        let is_member = self.membership(terms, &frame, class);
        (frame, terms.and(is_step, is_member))
    }

    fn draw_choice(&mut self, terms: &mut Terms, frame: &Frame, condition: Term) -> Option<Choice> {
        let bound: Vec<Term> = frame.bound_values().collect();
        let mut solution = values::draw(terms, condition, &bound, self.random, self.budget)?;
        Some(frame.choice(terms, &self.distribution.semantics, &mut solution))
    }

    /// The condition that the frame's step belongs to `class`.
    fn membership(&self, terms: &mut Terms, frame: &Frame, class: &Class) -> Term {
        let Distribution { semantics, profile, .. } = self.distribution;
        match &class.members {
            Members::Listed | Members::All => TRUE,
            Members::Behaviour(position) => frame.takes(terms, &semantics.behaviours.all[*position]),
            Members::Where(condition) => {
                let mut values = frame.before.clone();
                values.extend(profile.cells[values.next_idx()..].iter().map(|cell| terms.constant(cell.initial)));
                // The parameters are the very unknowns that the frame has for its arguments.
                let actions = &semantics.model.program().actions;
                for &cell in class.input.iter().flat_map(|&input| &actions[input].parameters) {
                    values[cell] = terms.unknown(Meaning::Cell(cell), FIRST_EPOCH, &profile.cells[cell].ty);
                }
                Executor::new(terms, semantics, &profile.cells, &values).holds_purely(condition, true)
            }
        }
    }
}
