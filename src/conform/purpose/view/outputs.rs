//! The outputs that may come next. Where one can have many values, a variable takes the value, and a condition on the
//! variables says which are allowed.

use std::collections::{BTreeMap, BTreeSet};

use super::{Closed, Exactness, Move, View, check, reworded};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::{OrderedSet, Set};
use crate::conform::monitor::query::StepQuery;
use crate::conform::monitor::runs::{Gains, Run, Runs};
use crate::conform::monitor::successors::WIDE;
use crate::conform::purpose::case::{Argument, Label, Template};
use crate::conform::purpose::formula::{Formula, Variable};
use crate::engines::animation::Animator;
use crate::formats::trace::observation::Seen;
use crate::model::lang::program::ActionId;
use crate::model::lang::types::Type;
use crate::semantics::step::{Message, Values};
use crate::semantics::symbolic::{FALSE, TRUE, Term};
use crate::semantics::transition_system::Abort;

/// A run inside a step, just before its next message.
pub type Inside = (Run, Gains);

impl View<'_> {
    /// Every output that may come next, each with the runs just after it, at any time.
    pub fn outputs(&mut self, closed: &Closed, budget: &Budget) -> Result<Vec<(Template, Runs)>, Abort> {
        let mut by_action: BTreeMap<ActionId, Vec<Inside>> = BTreeMap::new();
        for (run, gains) in &closed.runs.0 {
            check(budget)?;
            let inside = match run.has_pending_output() {
                true => vec![run.clone()],
                false => self.tracker.successors.moves(run, StepQuery::ANY_OUTPUT)?,
            };
            for run in inside {
                by_action.entry(next_message(&run).action).or_default().push((run, gains.clone()));
            }
        }

        let mut outputs = Vec::new();
        for (action, inside) in by_action {
            check(budget)?;
            outputs.extend(self.outputs_of(action, inside, &variables_of(&closed.runs))?);
        }
        Ok(outputs)
    }

    fn outputs_of(
        &mut self,
        action: ActionId,
        inside: Vec<Inside>,
        taken: &Set<Term>,
    ) -> Result<Vec<(Template, Runs)>> {
        let open = self.open_arguments(action, &inside, taken)?;
        let listed = Vec::from_iter((0..open.len()).filter(|&position| open[position].is_none()));
        let mut by_values: BTreeMap<Values, Runs> = BTreeMap::new();
        for (mut run, gains) in inside {
            for (position, argument) in open.iter().enumerate() {
                if let Some(Argument::Bound(variable)) = argument {
                    let variable = self.animator().variable(variable.0);
                    run.store.variables.push(variable);
                    run.store.variables.sort_unstable();
                    self.identify(&mut run, position, variable);
                }
            }
            for values in self.values_at(&run, &listed)?.ok_or_else(too_many_cases)? {
                let mut seen = vec![Seen::Unknown; open.len()];
                listed.iter().zip(&values).for_each(|(&position, &value)| seen[position] = Seen::Value(value));
                self.admit_shown(by_values.entry(values).or_default(), (run.clone(), gains.clone()), &seen)?;
            }
        }

        let template = |values: Values| {
            let mut values = values.into_iter().map(Argument::Value);
            Template {
                action,
                arguments: open.iter().filter_map(|own| own.clone().or_else(|| values.next())).collect(),
            }
        };
        Ok(by_values.into_iter().map(|(values, runs)| (template(values), runs)).collect())
    }

    /// For each scalar of the output, what stands in place of its values, or `None` if these are to be listed.
    fn open_arguments(
        &mut self,
        action: ActionId,
        inside: &[Inside],
        taken: &Set<Term>,
    ) -> Result<Vec<Option<Argument>>> {
        let program = self.semantics.model.program();
        let parameters = &program.actions[action].parameters;
        let (mut open, mut listed, mut number) = (vec![None; parameters.len()], Vec::new(), 0);
        if inside.iter().all(|(run, _)| run.store.pending.is_empty()) {
            return Ok(open);
        }
        for whole in program.wholes(parameters) {
            let terms = Vec::from_iter(inside.iter().map(|(run, _)| self.argument(run, whole.at.start)));
            let animator = self.animator();
            if matches!(whole.ty, Type::Int(_)) && terms.iter().any(|&term| animator.terms.as_constant(term).is_none())
            {
                while taken.contains(&animator.variable(number)) {
                    number += 1;
                }
                open[whole.at.start] = Some(Argument::Bound(Variable(number)));
                number += 1;
                continue;
            }
            let longer = Vec::from_iter(listed.iter().copied().chain(whole.at.clone()));
            let values = inside.iter().map(|(run, _)| self.values_at(run, &longer));
            if values.collect::<Result<Option<Vec<_>>>>()?.is_some() {
                listed = longer;
            } else {
                open[whole.at].fill(Some(Argument::Any));
            }
        }
        Ok(open)
    }

    /// The term of one scalar of the next message of `run`.
    pub(super) fn argument(&mut self, run: &Run, position: usize) -> Term {
        match run.store.pending.last() {
            Some(terms) => terms[position],
            None => self.animator().terms.constant(next_message(run).arguments[position]),
        }
    }

    /// Adds the constraint that a scalar of the next message of `run` equals `value`.
    pub(super) fn identify(&mut self, run: &mut Run, position: usize, value: Term) {
        let argument = self.argument(run, position);
        self.animator().identify(&mut run.store, argument, value);
    }

    /// The values that the next message of `run` can have at `positions`, unless they are too many.
    pub(super) fn values_at(&mut self, run: &Run, positions: &[usize]) -> Result<Option<BTreeSet<Values>>> {
        if run.store.is_empty() {
            return Ok(Some(
                [positions.iter().map(|&position| next_message(run).arguments[position]).collect()].into(),
            ));
        }
        let watched = Vec::from_iter(positions.iter().map(|&position| self.argument(run, position)));
        let Animator { terms, decider, .. } = self.animator();
        let cases = decider.cases(terms, &run.store.constraints, &watched, WIDE as usize);
        Ok(cases.map(|cases| {
            cases.into_iter().map(|mut case| watched.iter().map(|&term| case.value(terms, term)).collect()).collect()
        }))
    }

    pub(super) fn admit_shown(&mut self, runs: &mut Runs, (run, gains): Inside, seen: &[Seen]) -> Result<()> {
        if let Some(shown) = self.tracker.show(run, seen)? {
            self.tracker.admit(runs, shown, &gains).map_err(reworded)?;
        }
        Ok(())
    }

    /// Splits the event of `label` by the values of the variables, so that in each case all runs after it are possible
    /// for all values. `after` are the runs just after the event, at any time.
    pub fn cases(&mut self, closed: &Closed, label: Label, after: &Runs) -> Result<Vec<Move>> {
        let after = if label.is_output() { label.window.part_of(after) } else { after.clone() };
        let mut is_exact = !label.arguments().contains(&Argument::Any);
        let variables = variables_of(&after);
        if variables.is_empty() {
            return Ok(Vec::from_iter((!after.is_empty()).then_some(Move {
                label,
                after: Ok(after),
                exactness: Exactness::loose_unless(is_exact),
            })));
        }

        let (known, mut watched) = (self.knowledge(closed), OrderedSet::default());
        for run in after.iter() {
            let projected = self.animator().project_on_variables(&run.store)?;
            let (condition, is_whole) = self.writable(projected.condition);
            is_exact &= projected.is_exact && is_whole;
            watched.insert(self.animator().shortened(condition, known)?);
        }
        let is_allowed = self.animator().terms.any(watched.iter().copied());
        watched.extend(self.hinted_conditions(&label, &variables));

        let watched = Vec::from_iter(watched);
        let Animator { terms, decider, .. } = self.animator();
        let cases = decider.cases(terms, &[known, is_allowed], &watched, WIDE as usize).ok_or_else(too_many_cases)?;
        let mut cases = Vec::from_iter(
            cases
                .into_iter()
                .map(|mut case| Vec::from_iter(watched.iter().map(|&condition| case.holds(terms, condition)))),
        );
        cases.sort_unstable_by(|a, b| b.cmp(a));

        let mut moves = Vec::new();
        for outcomes in cases {
            let terms = &mut self.animator().terms;
            let parts = Vec::from_iter(watched.iter().zip(outcomes).map(|(&part, holds)| terms.is(part, holds)));
            let condition = terms.all(parts);
            let after = if watched.len() == 1 { after.clone() } else { self.meeting(&after, condition)? };
            let label = Label { condition: self.as_condition(condition, known)?, ..label.clone() };
            moves.extend((!after.is_empty()).then_some(Move {
                label,
                after: Ok(after),
                exactness: Exactness::loose_unless(is_exact),
            }));
        }
        Ok(moves)
    }

    /// The conjuncts of `condition` that a formula can say, and whether those are all.
    fn writable(&mut self, condition: Term) -> (Term, bool) {
        let animator = self.animator();
        let conjuncts = animator.terms.conjuncts(condition);
        let formulas = Vec::from_iter(conjuncts.iter().filter_map(|&conjunct| Formula::of(animator, conjunct)));
        let written = Vec::from_iter(formulas.iter().map(|formula| formula.term(animator)));
        (animator.terms.all(written), formulas.len() == conjuncts.len())
    }

    /// The shortest formula that is found for `condition` where `known` holds. `None` if it always holds there.
    fn as_condition(&mut self, condition: Term, known: Term) -> Result<Option<Formula>> {
        let animator = self.animator();
        let condition = animator.shortened(condition, known)?;
        let conjuncts = animator.terms.conjuncts(condition).into_iter().map(|conjunct| Formula::of(animator, conjunct));
        let too_long = || Error::limit("a condition of the test case is too long to write");
        Ok(Formula::all(conjuncts.collect::<Option<_>>().ok_or_else(too_long)?))
    }

    /// The hinted conditions that `label` lets the tester decide for the first time.
    fn hinted_conditions(&mut self, label: &Label, variables: &Set<Term>) -> Vec<Term> {
        let mut conditions = Vec::from_iter(self.hints.conditions.iter().copied());
        let animator = self.tracker.successors.animator();
        conditions.retain(|&condition| {
            let unknowns = animator.terms.unknowns([condition]);
            let bound = |&unknown: &Term| animator.number_of_variable(unknown).map(Variable).map(Argument::Bound);
            unknowns.iter().all(|unknown| variables.contains(unknown))
                && unknowns.iter().filter_map(bound).any(|argument| label.arguments().contains(&argument))
        });
        conditions
    }

    /// What the variables are known to meet, along with some hidden values.
    pub fn knowledge(&mut self, closed: &Closed) -> Term {
        let terms = &mut self.animator().terms;
        let of_runs = closed.runs.iter().map(|run| terms.all(run.store.constraints.iter().copied()));
        let of_runs = OrderedSet::from_iter(of_runs);
        terms.any(of_runs)
    }

    /// That `first` holds, and that `second` does or does not. This needs no solver if both are constant.
    pub fn conjunction(&mut self, first: Term, second: Term, holds: bool) -> Term {
        if first == FALSE || second == TRUE || second == FALSE {
            return if (second == TRUE) == holds { first } else { FALSE };
        }
        let terms = &mut self.animator().terms;
        let second = terms.is(second, holds);
        terms.and(first, second)
    }

    /// The part of `step` in which the variables meet `condition`, if there is any.
    pub fn part_of(&mut self, closed: &Closed, step: &Move, condition: Term) -> Result<Option<Move>> {
        let (Ok(runs), false) = (&step.after, condition == FALSE) else { return Ok(None) };
        let (after, mut label) = (self.meeting(runs, condition)?, step.label.clone());
        if after.is_empty() {
            return Ok(None);
        }
        if condition != TRUE {
            let own = label.condition.map_or(TRUE, |own| own.term(self.animator()));
            let (both, known) = (self.conjunction(own, condition, true), self.knowledge(closed));
            label.condition = self.as_condition(both, known)?;
        }
        Ok(Some(Move { label, after: Ok(after), exactness: step.exactness }))
    }

    /// The part of `runs` in which the variables meet `condition`.
    fn meeting(&mut self, runs: &Runs, condition: Term) -> Result<Runs> {
        if condition == TRUE {
            return Ok(runs.clone());
        }
        let mut part = Runs::default();
        for (run, gains) in &runs.0 {
            let (animator, mut run) = (self.animator(), run.clone());
            let known = animator.terms.all(run.store.constraints.iter().copied());
            let news = animator.shortened(condition, known)?;
            if animator.constrain(&mut run.store, news)? {
                self.tracker.admit(&mut part, run, gains)?;
            }
        }
        Ok(part)
    }

    pub(super) fn without_idle_variables(&mut self, runs: Runs, wanted: &[Term]) -> Result<Runs> {
        if runs.iter().all(|run| run.store.is_empty()) {
            return Ok(runs);
        }
        let animator = self.animator();
        let telling = runs.iter().flat_map(|run| animator.telling_variables(&run.store));
        let (kept, mut tidied) = (telling.chain(wanted.iter().copied()).collect(), Runs::default());
        for (mut run, gains) in runs.0 {
            self.animator().forget_variables(&mut run.store, &kept);
            run.store.constraints.sort_unstable();
            run.store.constraints.dedup();
            run.store.constraints.retain(|&constraint| constraint != TRUE);
            self.tracker.admit(&mut tidied, run, &gains)?;
        }
        Ok(tidied)
    }
}

fn next_message(run: &Run) -> &Message {
    run.pending.last().expect("the run is inside a step")
}

fn variables_of(runs: &Runs) -> Set<Term> {
    runs.iter().flat_map(|run| run.store.variables.iter().copied()).collect()
}

fn too_many_cases() -> Error {
    Error::limit(format!("one output reached the solver's limit on effort, or that of {WIDE} cases"))
}
