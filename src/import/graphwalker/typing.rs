//! Infers what kind of value each variable holds, and refuses scripts that lean on JavaScript's conversions.

use super::code::{Evaluation, Form, Term};
use super::network::{Network, Scripted};
use crate::base::Map;
use crate::base::error::{Error, Result};
use crate::lang::operators::Unary;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Integer,
    String,
}

impl Kind {
    fn described(self) -> &'static str {
        match self {
            Kind::Bool => "a boolean",
            Kind::Integer => "an integer",
            Kind::String => "a string",
        }
    }
}

/// By the variables' identifiers.
pub type Kinds = Map<String, Kind>;

pub fn infer(network: &Network) -> Result<Kinds> {
    let kinds = first_assigned_kinds(network.evaluations());
    for Scripted { owner, evaluations } in network.scripted() {
        for evaluation in evaluations {
            check(evaluation, &kinds).map_err(|error| error.help(format!("this is in a script of {owner}")))?;
        }
    }
    Ok(kinds)
}

/// Each variable gets the kind of the first value assigned to it whose kind can be told, which may depend on others.
fn first_assigned_kinds(mut waiting: Vec<Evaluation>) -> Kinds {
    let mut kinds = Kinds::default();
    loop {
        let mut still_waiting = Vec::new();
        for &evaluation in &waiting {
            let Some(name) = evaluation.assigned_to else { continue };
            match evident(evaluation.term, &kinds) {
                Some(kind) => {
                    kinds.entry(name.text.clone()).or_insert(kind);
                }
                None => still_waiting.push(evaluation),
            }
        }
        if still_waiting.len() == waiting.len() {
            return kinds;
        }
        waiting = still_waiting;
    }
}

fn check(Evaluation { assigned_to, term }: Evaluation, kinds: &Kinds) -> Result<()> {
    let Some(name) = assigned_to else { return expect(term, Kind::Bool, kinds) };
    // A value that is well typed has an evident kind, so the variable has one too.
    kind_of(term, kinds)?;
    expect(term, kinds[&name.text], kinds)
}

/// The kind that a term has if it is well typed. A variable that is only ever computed from itself has none.
fn evident(term: &Term, kinds: &Kinds) -> Option<Kind> {
    match &term.form {
        Form::Number(_) => Some(Kind::Integer),
        Form::String(_) => Some(Kind::String),
        Form::Variable(name) => kinds.get(name).copied(),
        Form::Unary(_, operand) => evident(operand, kinds),
        Form::Binary(operator, operands) if !operator.is_comparison() => {
            evident(&operands[1], kinds).and(evident(&operands[0], kinds))
        }
        Form::Conditional(parts) => evident(&parts[1], kinds).or_else(|| evident(&parts[2], kinds)),
        Form::Bool(_) | Form::Binary(..) | Form::All(_) | Form::Any(_) => Some(Kind::Bool),
    }
}

fn kind_of(term: &Term, kinds: &Kinds) -> Result<Kind> {
    let (of_operands, result) = match &term.form {
        Form::Number(_) => return Ok(Kind::Integer),
        Form::Bool(_) => return Ok(Kind::Bool),
        Form::String(_) => return Ok(Kind::String),
        Form::Variable(name) => return kinds.get(name).copied().ok_or_else(|| never_set(term)),
        Form::Conditional(parts) => {
            let [condition, then, otherwise] = &**parts;
            expect(condition, Kind::Bool, kinds)?;
            return common_kind(then, otherwise, kinds);
        }
        Form::Binary(operator, sides) if operator.is_equality() => {
            common_kind(&sides[0], &sides[1], kinds)?;
            return Ok(Kind::Bool);
        }
        Form::Unary(Unary::Not, _) | Form::All(_) | Form::Any(_) => (Kind::Bool, Kind::Bool),
        Form::Binary(operator, _) if operator.is_comparison() => (Kind::Integer, Kind::Bool),
        Form::Unary(..) | Form::Binary(..) => (Kind::Integer, Kind::Integer),
    };
    for operand in term.operands() {
        expect(operand, of_operands, kinds)?;
    }
    Ok(result)
}

fn common_kind(first: &Term, second: &Term, kinds: &Kinds) -> Result<Kind> {
    let kind = kind_of(first, kinds)?;
    expect(second, kind, kinds)?;
    Ok(kind)
}

fn expect(term: &Term, expected: Kind, kinds: &Kinds) -> Result<()> {
    match kind_of(term, kinds)? {
        found if found == expected => Ok(()),
        found => Err(Error::at(&term.span, format!("expected {}, found {}", expected.described(), found.described()))),
    }
}

fn never_set(variable: &Term) -> Error {
    let message = format!("`{}` is read, but no action gives it a first value", variable.span.in_one_line());
    Error::at(&variable.span, message)
        .help("each model has its own variables, and a script that says `global.` sees only the global ones")
}
