//! A guard is a script whose last statement gives its value. It must come to one term, which changes nothing.

use super::translate::Script;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::{Map, Set};
use crate::formats::graphwalker::code::{self, Action, Form, Term};
use crate::formats::graphwalker::js::ast::{ExprKind, Stmt};
use crate::formats::graphwalker::js::unsupported;

#[derive(Default)]
pub struct Guard {
    /// `None` for an empty guard.
    pub condition: Option<Term>,
    /// A guard such as `done = true` also assigns.
    pub assignment: Option<Action>,
}

/// What each local variable stands for.
type Values = Map<String, Term>;

pub fn read(mut script: Script, mut body: Vec<Stmt>, span: &Span) -> Result<Guard> {
    let last = match body.pop() {
        None => return Ok(Guard::default()),
        Some(Stmt::Expr(last)) => last,
        Some(_) => return Err(unsupported(span, "a guard that does not end in an expression")),
    };
    let mut actions = Vec::new();
    script.body(&body, &mut actions)?;
    let value = script.value(&last, &mut actions)?;

    if let (ExprKind::Assign(..), [Action::Set(_, truth @ Term { form: Form::Bool(_), .. })]) =
        (&last.kind, &actions[..])
    {
        return Ok(Guard { condition: Some(truth.clone()), assignment: actions.pop() });
    }
    let locals: Set<&str> = script.locals.iter().map(|local| local.text.as_str()).collect();
    let mut targets = code::evaluations(&actions).into_iter().filter_map(|evaluation| evaluation.assigned_to);
    if let Some(target) = targets.find(|target| !locals.contains(target.text.as_str())) {
        // GraphWalker evaluates a guard once or several times at a visit, depending on its generator.
        return Err(unsupported(&target.span, "a guard that changes a variable"));
    }

    let mut values = Values::default();
    follow(&actions, &mut values)?;
    Ok(Guard { condition: Some(substituted(&value, &values)?), assignment: None })
}

fn follow(actions: &[Action], values: &mut Values) -> Result<()> {
    for action in actions {
        match action {
            Action::Set(name, term) => _ = values.insert(name.text.clone(), substituted(term, values)?),
            Action::If { condition, then, otherwise } => {
                let condition = substituted(condition, values)?;
                let changed = code::assigned(std::slice::from_ref(action));
                let of_changed = |values: &Values| changed.iter().map(|&name| values.get(name).cloned()).collect();

                let before: Vec<Option<Term>> = of_changed(values);
                follow(then, values)?;
                let after_then: Vec<Option<Term>> = of_changed(values);
                for (&name, old) in changed.iter().zip(before) {
                    _ = match old {
                        Some(old) => values.insert(name.to_owned(), old),
                        None => values.remove(name),
                    };
                }
                follow(otherwise, values)?;

                for (&name, first) in changed.iter().zip(after_then) {
                    let either = match (first, values.remove(name)) {
                        (Some(first), Some(second)) => {
                            let parts = [condition.clone(), first, second];
                            Some(Form::Conditional(parts.into()).at(&condition.span).within_limit()?)
                        }
                        // It is a variable of that branch alone.
                        (first, second) => first.or(second),
                    };
                    values.extend(either.map(|term| (name.to_owned(), term)));
                }
            }
        }
    }
    Ok(())
}

fn substituted(term: &Term, values: &Values) -> Result<Term> {
    if let Some(value) = term.as_variable().and_then(|name| values.get(name)) {
        return Ok(value.clone());
    }
    let operands = term.operands().iter().map(|operand| substituted(operand, values));
    term.with_operands(operands.collect::<Result<_>>()?).within_limit()
}
