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

/// Each text that a name can come to.
type Spellings = Vec<Alternative<String>>;

impl Checker {
    pub(super) fn model_name(&mut self, syntax: &ast::Expr, names: &Arc<Enumeration>) -> Result<Typed> {
        let span = &syntax.span;
        let mut spellings = self.spellings(syntax)?;
        let last = spellings.pop().expect("every type has a value");

        let mut chosen = literal(names, &last.meant, span)?;
        for Alternative { when, meant } in spellings.into_iter().rev() {
            chosen.expr = Expr::conditional(when, literal(names, &meant, span)?.expr, chosen.expr, span);
        }
        Ok(chosen)
    }

    fn spellings(&mut self, syntax: &ast::Expr) -> Result<Spellings> {
        let span = &syntax.span;
        match &syntax.kind {
            Syntax::Name(name) | Syntax::Quoted(name) => {
                Ok(vec![Alternative { when: Expr::constant(1, span), meant: name.clone() }])
            }
            Syntax::Member(owner, member) => Ok(followed_by(self.spellings(owner)?, &format!(".{}", member.text))),
            Syntax::Index(owner, index) => {
                let opened = followed_by(self.spellings(owner)?, "[");
                Ok(followed_by(self.followed_by_values(opened, index, span)?, "]"))
            }
            Syntax::Call(owner, arguments) => {
                let mut spellings = followed_by(self.spellings(owner)?, "(");
                for (position, argument) in arguments.iter().enumerate() {
                    let separator = if position == 0 { "" } else { "," };
                    spellings = self.followed_by_values(followed_by(spellings, separator), argument, span)?;
                }
                Ok(followed_by(spellings, ")"))
            }
            _ => Err(Error::at(span, "expected a name").help("put a name that is not an identifier in quotes")),
        }
    }

    /// Each of `spellings` with each value that `argument` can have.
    fn followed_by_values(&mut self, spellings: Spellings, argument: &ast::Expr, span: &Span) -> Result<Spellings> {
        let Typed { expr, ty } = self.value(argument, None)?;
        let values = expr.bounds(&self.program.cells);
        if values.count().saturating_mul(spellings.len() as u64) > MOST_ALTERNATIVES {
            return Err(too_many_alternatives(span));
        }

        let mut longer = Vec::new();
        for Alternative { when, meant } in spellings {
            for value in values.values() {
                let when = Expr::all(vec![when.clone(), expr.clone().equals(value)], span);
                longer.push(Alternative { when, meant: format!("{meant}{}", ty.format(value)) });
            }
        }
        Ok(longer)
    }
}

fn followed_by(mut spellings: Spellings, text: &str) -> Spellings {
    for spelling in &mut spellings {
        spelling.meant.push_str(text);
    }
    spellings
}
