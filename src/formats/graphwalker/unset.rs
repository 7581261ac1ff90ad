//! Reading a variable before any action has set it ends GraphWalker's walk, so no test may take such a step.
//!
//! Most variables are set on every path to where they are read. Each of the others gets a flag that says whether it is.
//! A guard tests the flags first. An action raises one more flag, `read_unset`, in which no step may end.

use super::code::{self, Action, Dynamic, Form, Term};
use super::names::Identifiers;
use super::step::{Step, UnsetRead};
use crate::base::source::Span;
use crate::base::{Map, OrderedMap, Set};

type Variables = Set<String>;

/// The flags that steps have been given. All are false at first.
#[derive(Default)]
pub struct Flags {
    pub by_variable: OrderedMap<String, String>,
    pub read_unset: Option<String>,
}

/// Guards each read of a variable that may be unset. `unset` are the variables with no value at the location `initial`.
pub fn forbid_reads(steps: &mut [Step], initial: usize, unset: Variables, names: &mut Identifiers) -> Flags {
    let unset_at = maybe_unset(steps, initial, unset);
    let mut checker = ReadChecker { names, flags: Flags::default(), unset_reads: Vec::new() };
    for step in steps.iter_mut() {
        checker.check(step, unset_at.get(&step.source).cloned().unwrap_or_default());
    }

    // Only now is it known which variables have a flag.
    let flags = checker.flags;
    for step in steps {
        code::rewrite(&mut step.actions, &|name, value| {
            let raise = flags.by_variable.get(&name.text).map(|flag| Action::set(flag, Form::Bool(true), &name.span));
            [Action::Set(name, value)].into_iter().chain(raise).collect()
        });
    }
    flags
}

/// For each location that a path leads to, the variables that some such path does not set.
fn maybe_unset(steps: &[Step], initial: usize, unset: Variables) -> Map<usize, Variables> {
    let mut leaving: Map<usize, Vec<&Step>> = Map::default();
    steps.iter().for_each(|step| leaving.entry(step.source).or_default().push(step));
    let mut unset_at: Map<usize, Variables> = Map::default();
    let mut open = vec![(initial, unset)];
    while let Some((location, arriving)) = open.pop() {
        if unset_at.get(&location).is_some_and(|known| arriving.is_subset(known)) {
            continue;
        }
        let known = unset_at.entry(location).or_default();
        known.extend(arriving);
        for step in leaving.get(&location).into_iter().flatten() {
            let are_set = always_assigned(&step.actions);
            open.push((step.target, known.iter().filter(|name| !are_set.contains(name.as_str())).cloned().collect()));
        }
    }
    unset_at
}

fn always_assigned(actions: &[Action]) -> Set<&str> {
    let mut assigned = Set::default();
    for action in actions {
        match action {
            Action::Set(name, _) => _ = assigned.insert(name.text.as_str()),
            Action::If { then, otherwise, .. } => assigned.extend(&always_assigned(then) & &always_assigned(otherwise)),
        }
    }
    assigned
}

struct ReadChecker<'a> {
    names: &'a mut Identifiers,
    flags: Flags,
    /// The possible unset reads of the current step.
    unset_reads: Vec<UnsetRead>,
}

impl ReadChecker<'_> {
    fn check(&mut self, step: &mut Step, mut unset: Variables) {
        step.conditions = step.conditions.iter().map(|condition| self.with_flags(condition, &unset)).collect();
        step.can_read_guard = Term::all(step.conditions.clone()).and_then(|guard| self.can_read(&guard, &unset));
        step.actions = self.checked(std::mem::take(&mut step.actions), &mut unset);
        step.unset_reads = std::mem::take(&mut self.unset_reads);
    }

    /// Adds a check before each read that may be unset, and removes from `unset` what the actions surely set.
    fn checked(&mut self, actions: Vec<Action>, unset: &mut Variables) -> Vec<Action> {
        let mut checked = Vec::new();
        for mut action in actions {
            let (Action::Set(_, term) | Action::If { condition: term, .. }) = &mut action;
            *term = self.with_flags(term, unset);
            if let Some(can_read) = self.can_read(term, unset) {
                let flag =
                    self.flags.read_unset.get_or_insert_with(|| self.names.for_bookkeeping("read_unset", &term.span));
                let then = vec![Action::set(flag, Form::Bool(true), &term.span)];
                checked.push(Action::If { condition: can_read.negated(), then, otherwise: Vec::new() });
            }

            if let Action::If { then, otherwise, .. } = &mut action {
                for branch in [then, otherwise] {
                    let assigned = code::assigned(branch).into_iter();
                    let were_unset: Vec<String> = assigned.filter_map(|name| unset.get(name).cloned()).collect();
                    *branch = self.checked(std::mem::take(branch), unset);
                    unset.extend(were_unset);
                }
            }
            for name in always_assigned(std::slice::from_ref(&action)) {
                unset.remove(name);
            }
            checked.push(action);
        }
        checked
    }

    fn flag(&mut self, variable: &str, span: &Span) -> String {
        let entry = self.flags.by_variable.entry(variable.to_owned());
        entry.or_insert_with(|| self.names.for_bookkeeping(&format!("{variable}_is_set"), span)).clone()
    }

    /// Replaces each test of whether a variable is set by the variable's flag.
    fn with_flags(&mut self, term: &Term, unset: &Variables) -> Term {
        term.replaced(&mut |part| {
            let Form::Dynamic(Dynamic::IsSet(name), _) = &part.form else { return None };
            let is_set =
                if unset.contains(name) { Form::Variable(self.flag(name, &part.span)) } else { Form::Bool(true) };
            Some(is_set.at(&part.span))
        })
    }

    /// The condition under which evaluating `term` reads no unset variable. `None` if it never reads one.
    fn can_read(&mut self, term: &Term, unset: &Variables) -> Option<Term> {
        if let Some(variable) = term.as_variable().filter(|name| unset.contains(*name)) {
            let flag = self.flag(variable, &term.span);
            self.unset_reads.push(UnsetRead { variable: variable.to_owned(), flag: flag.clone() });
            return Some(Term::variable(&flag, &term.span));
        }
        let operands = term.operands();
        let mut of_operands: Vec<_> = operands.iter().map(|operand| self.can_read(operand, unset)).collect();
        let unless = |skipped: Term, can_read: Term| Form::Any(vec![skipped, can_read]).at(&term.span);
        match term.form {
            Form::All(_) | Form::Any(_) => {
                let mut of_later = None;
                for (operand, own) in operands.iter().zip(of_operands).rev() {
                    let goes_on_if_true = matches!(term.form, Form::All(_));
                    let decides = || if goes_on_if_true { operand.clone().negated() } else { operand.clone() };
                    of_later =
                        Term::all(own.into_iter().chain(of_later.map(|later| unless(decides(), later))).collect());
                }
                return of_later;
            }
            Form::Conditional(_) => {
                of_operands[1] = of_operands[1].take().map(|then| unless(operands[0].clone().negated(), then));
                of_operands[2] = of_operands[2].take().map(|otherwise| unless(operands[0].clone(), otherwise));
            }
            _ => {}
        }
        Term::all(of_operands.into_iter().flatten().collect())
    }
}
