//! Builds conditions, and leaves out what is plainly true or false.

use crate::formats::graphwalker::code::{Form, Term};

pub fn not(term: Term) -> Term {
    match term.form {
        Form::Bool(truth) => Form::Bool(!truth).at(&term.span),
        _ => term.negated(),
    }
}

pub fn and(left: Term, right: Term) -> Term {
    joined(left, right, true, Form::All)
}

pub fn or(left: Term, right: Term) -> Term {
    joined(left, right, false, Form::Any)
}

fn joined(left: Term, right: Term, neutral: bool, join: fn(Vec<Term>) -> Form) -> Term {
    match (&left.form, &right.form) {
        (&Form::Bool(truth), _) if truth == neutral => right,
        (_, &Form::Bool(truth)) if truth != neutral => right,
        (Form::Bool(_), _) | (_, Form::Bool(_)) => left,
        _ => {
            let span = right.span.clone();
            join(vec![left, right]).at(&span)
        }
    }
}

pub fn choose(condition: Term, then: Term, otherwise: Term) -> Term {
    let span = then.span.clone();
    match condition.form {
        Form::Bool(true) => then,
        Form::Bool(false) => otherwise,
        _ => Form::Conditional([condition, then, otherwise].into()).at(&span),
    }
}
