//! Reading a variable before any action has set it ends GraphWalker's walk, so no test may take such a step.
//!
//! Most variables are set on every path to where they are read. Each of the others gets a flag that guards test.

use super::code::{self, Action, Form, Term};
use super::lower::Step;
use super::names::Identifiers;
use crate::base::{OrderedMap, Set};

type Variables = Set<String>;

/// Adds the flags to `steps`, and gives them. `unset` are the variables with no value at the location `initial`.
pub fn forbid_reads(steps: &mut [Step], initial: usize, unset: Variables, names: &mut Identifiers) -> Vec<String> {
    let unset_at = maybe_unset(steps, initial, unset);
    let mut flags = Flags { names, by_variable: OrderedMap::default() };
    for step in steps.iter_mut() {
        let Some(mut unset) = unset_at[step.source].clone() else { continue };
        let mut conditions = Vec::new();
        for condition in std::mem::take(&mut step.conditions) {
            conditions.push(flags.guarded(condition, &unset, true));
        }
        for action in &step.actions {
            let (Action::Set(_, term) | Action::If(term, ..)) = action;
            conditions.extend(flags.for_certain_reads(term, &unset));
            // What may have been set by now is not held against the step.
            for name in code::evaluations(std::slice::from_ref(action)).into_iter().filter_map(|(name, _)| name) {
                unset.remove(&name.text);
            }
        }
        step.conditions = conditions;
    }
    for step in steps {
        code::rewrite(&mut step.actions, &|name, value| {
            let raise = flags.by_variable.get(&name.text).map(|flag| Action::set(flag, Form::Bool(true), &name.span));
            [Action::Set(name, value)].into_iter().chain(raise).collect()
        });
    }
    flags.by_variable.into_values().collect()
}

/// For each location that a path leads to, the variables that some such path does not set.
fn maybe_unset(steps: &[Step], initial: usize, unset: Variables) -> Vec<Option<Variables>> {
    let locations = steps.iter().map(|step| step.source.max(step.target)).fold(initial, usize::max) + 1;
    let mut leaving = vec![Vec::new(); locations];
    steps.iter().for_each(|step| leaving[step.source].push(step));
    let mut unset_at = vec![None; locations];
    let mut open = vec![(initial, unset)];
    while let Some((location, arriving)) = open.pop() {
        if unset_at[location].as_ref().is_some_and(|known| arriving.is_subset(known)) {
            continue;
        }
        let known = unset_at[location].get_or_insert_default();
        known.extend(arriving);
        for step in &leaving[location] {
            let mut after = known.clone();
            for action in &step.actions {
                if let Action::Set(name, _) = action {
                    after.remove(&name.text);
                }
            }
            open.push((step.target, after));
        }
    }
    unset_at
}

struct Flags<'a> {
    names: &'a mut Identifiers,
    by_variable: OrderedMap<String, String>,
}

impl Flags<'_> {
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
