//! The inputs that are safe to send, and when. An input is safe if every run takes it, at every value of the clocks and of
//! the unknowns. The model promises nothing about a system that cannot.

use std::collections::BTreeSet;

use super::{Closed, Move, Offer, View, check, reworded};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{Map, OrderedSet, Set};
use crate::conform::monitor::query::{Opening, StepQuery};
use crate::conform::monitor::runs::{Gains, Run, Runs};
use crate::conform::purpose::case::{Argument, Event, Label, Template};
use crate::conform::purpose::formula::Formula;
use crate::conform::purpose::window::Window;
use crate::model::lang::program::{ActionId, Direction};
use crate::model::lang::types::{self, Type};
use crate::semantics::clocks::Constraint;
use crate::semantics::clocks::time::Time;
use crate::semantics::step::{self, Step};
use crate::semantics::symbolic::{FALSE, TRUE, Term};
use crate::semantics::transition_system::Abort;

/// An input that only follows more internal steps than this in no time does not count as safe.
const MAX_INTERNAL_STEPS: usize = 1_000;
/// Where values are unknown, an input with at most this many lists of arguments is tried with all.
const MAX_LISTED: u64 = 16;
/// So many conditions are wished for, since each may double the transitions for an output.
const MAX_WISHED_CONDITIONS: usize = 4;

/// How the runs stand to an input.
pub enum Readiness {
    /// All take it, and these are the runs just after it.
    Safe(Runs),
    Unsure,
    Forbidden,
}

/// For each run that has been asked about one input, whether it is sure to take that.
type Answers = Map<Run, bool>;

impl View<'_> {
    /// The inputs that are safe to send. `spoken` are the windows in which an output may come.
    pub(super) fn stimuli(&mut self, closed: &Closed, spoken: &[Window], budget: &Budget) -> Result<Vec<Offer>, Abort> {
        let (mut offers, mut unsure) = (Vec::<Offer>::new(), Vec::new());
        for input in self.candidates(closed, budget)? {
            let mut known = Set::default();
            for window in self.windows_to_try(closed, &input, spoken)? {
                let label = Label::new(Event::Input(input.clone()), window);
                let after = match self.readiness(closed, &label, budget)? {
                    Readiness::Safe(after) => after,
                    Readiness::Unsure => {
                        unsure.push(label);
                        continue;
                    }
                    Readiness::Forbidden => continue,
                };
                let sent = self.sending_window(closed, &label);
                let races = spoken.iter().any(|window| window.meet(sent).is_some());
                let step = self.settled(Move::exact(label, after), &[], None)?;
                if !self.is_timed() || known.insert((step.after.clone(), races)) {
                    offers.push(Offer { races, ..step.into() });
                }
            }
        }

        self.has_withheld |= !unsure.is_empty();
        let action = |label: &Label| label.template().map(|input| input.action);
        let mut served = Set::from_iter(offers.iter().map(|offer| action(&offer.step.label)));
        for label in unsure.iter().filter(|label| served.insert(action(label))) {
            self.wish_for(closed, label)?;
        }
        Ok(offers)
    }

    /// The inputs that some run may take. Wide arguments are sampled, or proposed by the solver.
    fn candidates(&mut self, closed: &Closed, budget: &Budget) -> Result<OrderedSet<Template>, Abort> {
        let (mut messages, mut proposed) = (self.hints.inputs.clone(), Vec::new());
        let mut asked = Set::default();
        for run in closed.runs.iter().filter(|run| !run.has_pending_output()) {
            check(budget)?;
            if run.store.cells.is_empty() && asked.insert(&run.state) {
                let offered = self.tracker.successors.zone_graph.stepper.offered(&run.state)?;
                messages.extend(offered.iter().filter_map(|joined| step::input(&self.semantics.model, &joined.choice)));
            }
            if !run.store.cells.is_empty() || self.hints.solves {
                for action in self.inputs_at(run) {
                    proposed.extend(self.proposals(run, action)?);
                }
            }
        }
        Ok(proposed.into_iter().chain(messages.iter().map(Template::of)).collect())
    }

    /// The inputs of the edges that leave the locations of `run`.
    fn inputs_at(&self, run: &Run) -> BTreeSet<ActionId> {
        let model = &*self.semantics.model;
        let edges = self.semantics.locations(&run.state).flat_map(|location| &model.locations[location].leaving);
        let inputs = edges.filter_map(|&edge| model.edges[edge].input);
        inputs.filter(|&action| model.program().actions[action].direction == Direction::Input).collect()
    }

    /// The runs inside each step that takes `action`, with whatever arguments.
    fn taking_any(&mut self, run: &Run, action: ActionId) -> Result<Vec<Run>> {
        let open = vec![None; self.semantics.model.program().actions[action].parameters.len()];
        self.tracker.successors.moves(run, query(action, &open))
    }

    pub(super) fn takes_any_input(&mut self, run: &Run) -> Result<bool> {
        if run.store.cells.is_empty() {
            return self.tracker.successors.zone_graph.stepper.has_any_step(&run.state);
        }
        for action in self.inputs_at(run) {
            if !self.taking_any(run, action)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn proposals(&mut self, run: &Run, action: ActionId) -> Result<Vec<Template>> {
        let program = self.semantics.model.program();
        let parameters = &program.actions[action].parameters;
        let numbers = program.wholes(parameters).filter(|whole| matches!(whole.ty, Type::Int(_)));
        let (numbers, positions) =
            (Set::from_iter(numbers.map(|whole| whole.at.start)), Vec::from_iter(0..parameters.len()));
        let is_narrow = types::valuation_count(&program.types_of(parameters)) <= MAX_LISTED;

        let mut proposals = Vec::new();
        for inside in self.taking_any(run, action)? {
            let arguments = Vec::from_iter(positions.iter().map(|&position| self.argument(&inside, position)));
            for values in self.animator().propose(&inside.store, &arguments)? {
                let argument = |(position, &value): (usize, &Term)| match Formula::of(self.animator(), value)? {
                    Formula::Number(value) => Some(Argument::Value(value)),
                    formula => numbers.contains(&position).then_some(Argument::Computed(formula)),
                };
                let arguments = values.iter().enumerate().map(argument).collect::<Option<_>>();
                proposals.extend(arguments.map(|arguments| Template { action, arguments }));
            }
            let listed = if is_narrow { self.values_at(&inside, &positions)? } else { None };
            let messages = listed.into_iter().flatten().map(|arguments| step::Message { action, arguments });
            proposals.extend(messages.map(|message| Template::of(&message)));
        }
        proposals.retain(|input| input.message().is_none_or(|own| program.is_canonical(parameters, &own.arguments)));
        Ok(proposals)
    }

    /// The instants at which to try `input`: at once, in each later stretch of time in which nothing changes, and as
    /// hinted.
    fn windows_to_try(&mut self, closed: &Closed, input: &Template, spoken: &[Window]) -> Result<OrderedSet<Window>> {
        if !self.is_timed() {
            return Ok(OrderedSet::from_iter([Window::ALWAYS]));
        }
        let mut changes = self.changes(closed, input)?;
        if !closed.entry.is_instant() {
            self.wishes.cuts.extend(closed.entry.cut_by(changes.iter().copied()));
        }
        changes.extend(spoken);

        let now = closed.entry.start().time;
        let all = Window::around(&closed.runs).meet(Window::until(self.patience)).unwrap_or(closed.entry);
        let later = all.cut_by(changes).into_iter().skip(1).filter_map(|piece| piece.time_inside(self.margin));
        let hinted = self.hints.delays.iter().filter(|(action, _)| action.is_none_or(|own| own == input.action));
        let hinted = hinted.map(|(_, delay)| Time(now.0 + delay.0)).filter(|&time| all.includes(Window::at(time)));
        let later = later.chain(hinted).filter(|&time| time > now);
        Ok([Time::default()].into_iter().chain(later).map(Window::at).collect())
    }

    /// Windows at whose ends it may change what becomes of `input`.
    fn changes(&mut self, closed: &Closed, input: &Template) -> Result<Vec<Window>> {
        let mut changes = Vec::new();
        for run in closed.runs.iter() {
            changes.extend(self.atoms(run, input)?.iter().chain(&self.taking(run, input)?).map(Window::of));
        }
        Ok(changes)
    }

    /// What the timer can show when the input of `label` is sent.
    fn sending_window(&self, closed: &Closed, label: &Label) -> Window {
        if self.is_timed() { closed.entry.delayed_to(label.time()) } else { Window::ALWAYS }
    }

    pub fn readiness(&mut self, closed: &Closed, label: &Label, budget: &Budget) -> Result<Readiness, Abort> {
        let input = label.template().expect("the label is an input");
        let (mut after, mut answers, mut is_safe) = (Runs::default(), Answers::default(), true);
        for (run, gains) in self.sending_window(closed, label).part_of(&closed.runs).0 {
            check(budget)?;
            let inside = self.taking(&run, input)?;
            let is_plain = !inside.is_empty() && !self.is_timed() && run.store.is_empty();
            is_safe = is_safe && (is_plain || self.is_sure_to_take(&run, input, &mut answers, 0)?);
            for run in inside {
                self.admit_shown(&mut after, (run, gains.clone()), &[])?;
            }
        }
        Ok(match is_safe {
            _ if after.is_empty() => Readiness::Forbidden,
            true => Readiness::Safe(after),
            false => Readiness::Unsure,
        })
    }

    /// The runs inside each step from `run` that takes `input`.
    fn taking(&mut self, run: &Run, input: &Template) -> Result<Vec<Run>> {
        let program = self.semantics.model.program();
        let values = Vec::from_iter(input.arguments.iter().map(Argument::value));
        let mut typed = program.types_of(&program.actions[input.action].parameters).into_iter().zip(&values);
        if run.has_pending_output() || typed.any(|(ty, value)| value.is_some_and(|value| !ty.contains(value))) {
            return Ok(Vec::new());
        }
        let mut taking = Vec::new();
        for mut inside in self.tracker.successors.moves(run, query(input.action, &values))? {
            for (position, argument) in input.arguments.iter().enumerate() {
                if let Argument::Computed(formula) = argument {
                    let value = formula.term(self.animator());
                    self.identify(&mut inside, position, value);
                }
            }
            if !values.contains(&None) || self.animator().solve(&inside.store.constraints)?.is_some() {
                taking.push(inside);
            }
        }
        Ok(taking)
    }

    /// Whether all of `run` takes `input`, at once or after internal steps that need no time.
    fn is_sure_to_take(&mut self, run: &Run, input: &Template, answers: &mut Answers, depth: usize) -> Result<bool> {
        if let Some(&answer) = answers.get(run) {
            return Ok(answer);
        } else if run.has_pending_output() || depth > MAX_INTERNAL_STEPS {
            return Ok(false);
        }
        answers.insert(run.clone(), false);
        for atom in self.atoms(run, input)? {
            let mut takes = self.condition_to_take(&atom, input)?;
            let mut silent = self.tracker.successors.moves(&atom, StepQuery::SILENT_STEP)?.into_iter();
            while !self.always_holds(&atom, takes)? {
                let Some(moved) = silent.next() else { return Ok(false) };
                let mut next = Runs::default();
                self.tracker.admit(&mut next, moved.clone(), &Gains::default()).map_err(reworded)?;
                let mut is_sure = true;
                for next in next.iter() {
                    is_sure = is_sure && self.is_sure_to_take(next, input, answers, depth + 1)?;
                }
                if is_sure {
                    takes = self.or_enabling(takes, &atom, &moved)?;
                }
            }
        }
        answers.insert(run.clone(), true);
        Ok(true)
    }

    /// The condition on the unknowns of `run` under which it takes `input` at some of its clock values.
    fn condition_to_take(&mut self, run: &Run, input: &Template) -> Result<Term> {
        self.taking(run, input)?.iter().try_fold(FALSE, |takes, inside| self.or_enabling(takes, run, inside))
    }

    fn or_enabling(&mut self, condition: Term, from: &Run, to: &Run) -> Result<Term> {
        if from.store.is_empty() {
            return Ok(TRUE);
        }
        let enabling = self.animator().enabling(&from.store, &to.store)?;
        Ok(self.animator().terms.or(condition, enabling))
    }

    fn always_holds(&mut self, run: &Run, condition: Term) -> Result<bool> {
        if condition == TRUE || condition == FALSE {
            return Ok(condition == TRUE);
        }
        let fails = self.animator().terms.not(condition);
        Ok(self.animator().solve(&[&run.store.constraints[..], &[fails]].concat())?.is_none())
    }

    /// The parts of `run` in each of which a step with `input`, or with none, is enabled at all clock values or at none.
    fn atoms(&mut self, run: &Run, input: &Template) -> Result<Vec<Run>> {
        if !self.is_timed() || run.has_pending_output() {
            return Ok(vec![run.clone()]);
        }
        let values = Vec::from_iter(input.arguments.iter().map(Argument::value));
        let mut constraints = BTreeSet::new();
        for wanted in [query(input.action, &values), StepQuery::SILENT_STEP] {
            for step in self.tracker.successors.timings(run, wanted)?.iter().filter(|step| wanted.fits_opening(step)) {
                constraints.extend(self.precondition(step)?);
            }
        }

        let (context, mut zones) =
            (self.tracker.successors.zone_graph.known_context(&run.state)?, vec![run.zone.clone()]);
        for constraint in constraints {
            let sides = zones.into_iter().flat_map(|zone| [(zone.clone(), constraint), (zone, constraint.negated())]);
            zones = sides.filter_map(|(mut zone, side)| context.restrict(&mut zone, &[side]).then_some(zone)).collect();
        }
        Ok(zones.into_iter().map(|zone| Run { zone, ..run.clone() }).collect())
    }

    /// The clock guard of `step`, and what its target's invariant asks of the clocks before it.
    fn precondition(&mut self, step: &Step) -> Result<Vec<Constraint>> {
        let target =
            if step.fault.is_some() { None } else { self.tracker.successors.zone_graph.context(&step.target)? };
        let of_target = target.iter().flat_map(|context| &context.invariant).map(|own| own.before(&step.timing.resets));
        Ok(of_target.chain(step.timing.guard.iter().copied()).filter(|own| own.left != own.right).collect())
    }

    /// Notes the condition on the variables under which the input of `label` would be safe, if there is one.
    fn wish_for(&mut self, closed: &Closed, label: &Label) -> Result<()> {
        let input = label.template().expect("the label is an input");
        for run in closed.runs.iter().filter(|run| !run.store.variables.is_empty()) {
            let takes = self.condition_to_take(run, input)?;
            let animator = self.tracker.successors.animator();
            let known = animator.terms.all(run.store.constraints.iter().copied());
            let takes = animator.shortened(takes, known)?;
            if let Some(formula) = Formula::of(animator, takes).filter(|formula| !formula.variables().is_empty())
                && self.wishes.conditions.len() < MAX_WISHED_CONDITIONS
            {
                self.wishes.conditions.insert(formula.term(animator));
            }
        }
        Ok(())
    }
}

fn query(action: ActionId, values: &[Option<i64>]) -> StepQuery<'_> {
    StepQuery { opening: Opening::Input(action, values), pins: None }
}
