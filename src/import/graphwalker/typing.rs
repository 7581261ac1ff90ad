//! Infers what kind of value each variable holds, and refuses scripts that lean on JavaScript's conversions.

use super::code::{Form, Term};
use super::network::{Evaluation, Network};
use crate::base::Map;
use crate::base::error::{Error, Result};
use crate::lang::operators::{Binary, Unary};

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
    let evaluations = network.evaluations();
    let mut kinds = Kinds::default();
    let mut waiting: Vec<_> = evaluations.iter().filter_map(|each| Some((each.assigned_to?, each.term))).collect();
    loop {
        let count = waiting.len();
        waiting.retain(|(name, value)| {
            let Some(kind) = evident(value, &kinds) else { return true };
            kinds.entry(name.text.clone()).or_insert(kind);
            false
        });
        if waiting.len() == count {
            break;
        }
    }
    for Evaluation { assigned_to, term, owner } in &evaluations {
        let checked = match assigned_to {
            Some(name) => kind_of(term, &kinds).and_then(|_| expect(term, kinds[&name.text], &kinds)),
            None => expect(term, Kind::Bool, &kinds),
        };
        checked.map_err(|error| error.help(format!("this is in a script of {owner}")))?;
    }
    Ok(kinds)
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
    let all_are = |kind| term.operands().iter().try_for_each(|operand| expect(operand, kind, kinds)).map(|()| kind);
    let common = |first, second| kind_of(first, kinds).and_then(|kind| expect(second, kind, kinds).map(|()| kind));
    match &term.form {
        Form::Number(_) => Ok(Kind::Integer),
        Form::Bool(_) => Ok(Kind::Bool),
        Form::String(_) => Ok(Kind::String),
        Form::Variable(name) => kinds.get(name).copied().ok_or_else(|| never_set(term)),
        Form::Unary(Unary::Not, _) | Form::All(_) | Form::Any(_) => all_are(Kind::Bool),
        Form::Binary(Binary::Equal | Binary::NotEqual, sides) => common(&sides[0], &sides[1]).map(|_| Kind::Bool),
        Form::Binary(operator, _) if operator.is_comparison() => all_are(Kind::Integer).map(|_| Kind::Bool),
        Form::Unary(..) | Form::Binary(..) => all_are(Kind::Integer),
        Form::Conditional(parts) => expect(&parts[0], Kind::Bool, kinds).and_then(|()| common(&parts[1], &parts[2])),
    }
}

fn expect(term: &Term, expected: Kind, kinds: &Kinds) -> Result<()> {
    match kind_of(term, kinds)? {
        found if found == expected => Ok(()),
        found => Err(Error::at(&term.span, format!("expected {}, found {}", expected.described(), found.described()))),
    }
}

fn never_set(variable: &Term) -> Error {
    Error::at(&variable.span, format!("`{}` is read, but no action gives it a first value", variable.span.text()))
        .help("each model has its own variables, and a script that says `global.` sees only the global ones")
}
