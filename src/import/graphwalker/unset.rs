//! Reading a variable before any action has set it ends GraphWalker's walk, so no test may take such a step.
//!
//! Most variables are set on every path to where they are read. Each of the others gets a flag that guards test.

use super::code::{self, Action, Form, Term};
use super::names::Identifiers;
use super::step::{self, Step};
use crate::base::{OrderedMap, Set};

type Variables = Set<String>;

/// Adds the flags to `steps`, and gives them. `unset` are the variables with no value at the location `initial`.
pub fn forbid_reads(steps: &mut [Step], initial: usize, unset: Variables, names: &mut Identifiers) -> Vec<String> {
    let unset_at = maybe_unset(steps, initial, unset);
    let mut flags = Flags { names, by_variable: OrderedMap::default() };
    for step in steps.iter_mut() {
        if let Some(unset) = &unset_at[step.source] {
            flags.test_before_reading(step, unset.clone());
        }
    }
    // Only now is it known which variables have a flag.
    for step in steps {
        flags.raise_on_assigning(step);
    }
    flags.by_variable.into_values().collect()
}

/// For each location that a path leads to, the variables that some such path does not set.
fn maybe_unset(steps: &[Step], initial: usize, unset: Variables) -> Vec<Option<Variables>> {
    let leaving = step::leaving(steps, initial);
    let mut unset_at = vec![None; leaving.len()];
    let mut open = vec![(initial, unset)];
    while let Some((location, arriving)) = open.pop() {
        if unset_at[location].as_ref().is_some_and(|known| arriving.is_subset(known)) {
            continue;
        }
        let known = unset_at[location].get_or_insert_default();
        known.extend(arriving);
        for &position in &leaving[location] {
            open.push((steps[position].target, maybe_unset_after(&steps[position], known.clone())));
        }
    }
    unset_at
}

/// An assignment under an `if` may not run.
fn maybe_unset_after(step: &Step, mut unset: Variables) -> Variables {
    for action in &step.actions {
        if let Action::Set(name, _) = action {
            unset.remove(&name.text);
        }
    }
    unset
}

struct Flags<'a> {
    names: &'a mut Identifiers,
    by_variable: OrderedMap<String, String>,
}

impl Flags<'_> {
    fn test_before_reading(&mut self, step: &mut Step, mut unset: Variables) {
        let conditions = std::mem::take(&mut step.conditions).into_iter();
        step.conditions = conditions.map(|condition| self.guarded(condition, &unset, true)).collect();

        for action in &step.actions {
            let (Action::Set(_, first_evaluated) | Action::If { condition: first_evaluated, .. }) = action;
            step.conditions.extend(self.for_certain_reads(first_evaluated, &unset));
            // What may have been set by now is not held against the step.
            for evaluation in code::evaluations(std::slice::from_ref(action)) {
                if let Some(name) = evaluation.assigned_to {
                    unset.remove(&name.text);
                }
            }
        }
    }

    fn raise_on_assigning(&self, step: &mut Step) {
        code::rewrite(&mut step.actions, &|name, value| {
            let raise = self.by_variable.get(&name.text).map(|flag| Action::set(flag, Form::Bool(true), &name.span));
            [Action::Set(name, value)].into_iter().chain(raise).collect()
        });
    }

    /// The flags of the `unset` variables that `term` reads whatever its short circuits do.
    fn for_certain_reads(&mut self, term: &Term, unset: &Variables) -> Vec<Term> {
        if let Some(name) = term.as_variable().filter(|name| unset.contains(*name)) {
            let flag =
                self.by_variable.entry(name.into()).or_insert_with(|| self.names.fresh(&format!("{name}_is_set")));
            return vec![Term::variable(flag, &term.span)];
        }
        let may_stop_early = matches!(term.form, Form::All(_) | Form::Any(_) | Form::Conditional(_));
        let evaluated = if may_stop_early { &term.operands()[..1] } else { term.operands() };
        evaluated.iter().flat_map(|operand| self.for_certain_reads(operand, unset)).collect()
    }

    /// A condition that never comes to `wanted` by way of an unset variable, and is otherwise like `condition`.
    fn guarded(&mut self, condition: Term, unset: &Variables, wanted: bool) -> Term {
        let mut each =
            |operands: Vec<Term>| operands.into_iter().map(|part| self.guarded(part, unset, wanted)).collect();
        match condition.form {
            Form::All(operands) => Form::All(each(operands)).at(&condition.span),
            Form::Any(operands) => Form::Any(each(operands)).at(&condition.span),
            Form::Unary(_, operand) => self.guarded(*operand, unset, !wanted).negated(),
            _ => {
                let span = condition.span.clone();
                match Term::all(self.for_certain_reads(&condition, unset)) {
                    None => condition,
                    Some(are_set) if wanted => Form::All(vec![are_set, condition]).at(&span),
                    Some(are_set) => Form::Any(vec![are_set.negated(), condition]).at(&span),
                }
            }
        }
    }
}
