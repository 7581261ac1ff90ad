//! An edge, location, variable or process by its full name, which may have computed parts: `Worker(I).enter`.

use std::sync::Arc;

use super::members::{Alternative, MOST_ALTERNATIVES, too_many_alternatives};
use super::names::literal;
use super::{Checker, Typed};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::ast::{self, ExprKind as Syntax};
use crate::model::lang::code::Expr;
use crate::model::lang::types::Enumeration;

/// The texts that a name can evaluate to, each with its condition.
type Candidates = Vec<Alternative<String>>;

impl Checker {
    pub(super) fn model_name(&mut self, syntax: &ast::Expr, names: &Arc<Enumeration>) -> Result<Typed> {
        let span = &syntax.span;
        let mut candidates = self.candidates(syntax)?;
        let last = candidates.pop().expect("every type has a value");

        let mut chosen = literal(names, &last.meant, span)?;
        for Alternative { when, meant } in candidates.into_iter().rev() {
            chosen.expr = Expr::conditional(when, literal(names, &meant, span)?.expr, chosen.expr, span);
        }
        Ok(chosen)
    }

    fn candidates(&mut self, syntax: &ast::Expr) -> Result<Candidates> {
        let span = &syntax.span;
        match &syntax.kind {
            Syntax::Name(name) | Syntax::Quoted(name) => {
                Ok(vec![Alternative { when: Expr::constant(1, span), meant: name.clone() }])
            }
            Syntax::Member(owner, member) => Ok(followed_by(self.candidates(owner)?, &format!(".{}", member.text))),
            Syntax::Index(owner, index) => {
                let opened = followed_by(self.candidates(owner)?, "[");
                Ok(followed_by(self.followed_by_values(opened, index, span)?, "]"))
            }
            Syntax::Call(owner, arguments) => {
                let mut candidates = followed_by(self.candidates(owner)?, "(");
                for (position, argument) in arguments.iter().enumerate() {
                    let separator = if position == 0 { "" } else { "," };
                    candidates = self.followed_by_values(followed_by(candidates, separator), argument, span)?;
                }
                Ok(followed_by(candidates, ")"))
            }
            _ => Err(Error::at(span, "expected a name").help("put a name that is not an identifier in quotes")),
        }
    }

    /// Extends each candidate with each value that `argument` can have.
    fn followed_by_values(&mut self, candidates: Candidates, argument: &ast::Expr, span: &Span) -> Result<Candidates> {
        let Typed { expr, ty } = self.value(argument, None)?;
        let values = expr.bounds(&self.program.cells);
        if values.count().saturating_mul(candidates.len() as u64) > MOST_ALTERNATIVES {
            return Err(too_many_alternatives(span));
        }

        let mut longer = Vec::new();
        for Alternative { when, meant } in candidates {
            for value in values.values() {
                let when = Expr::all(vec![when.clone(), expr.clone().equals(value)], span);
                longer.push(Alternative { when, meant: format!("{meant}{}", ty.format(value)) });
            }
        }
        Ok(longer)
    }
}

fn followed_by(mut candidates: Candidates, text: &str) -> Candidates {
    for candidate in &mut candidates {
        candidate.meant.push_str(text);
    }
    candidates
}
