//! Names with several parts, some of which may be computed: `owner.member`, where the owner is an enum, a process,
//! something of an extension or a struct, and the full name of an edge, location or variable, such as
//! `Worker(I).enter`.

use std::sync::Arc;

use super::names::{literal, meaning};
use super::{Checker, Instance, Operand, Symbol, Typed, expect_arguments};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{limits, suggest};
use crate::model::lang::ast::{self, ExprKind as Syntax, Name};
use crate::model::lang::code::Expr;
use crate::model::lang::types::{Enumeration, Type};

/// The most things that a computed name may stand for. Each adds one level of `? :`.
const MOST_ALTERNATIVES: u64 = limits::NESTING as u64;

/// One thing that a name with computed parts can mean, and when it does.
pub(super) struct Alternative<T> {
    pub when: Expr,
    pub meant: T,
}

fn too_many_alternatives(span: &Span) -> Error {
    Error::at(span, format!("a computed name may stand for at most {MOST_ALTERNATIVES} things"))
}

impl Checker {
    pub(super) fn member(&mut self, owner: &ast::Expr, member: &Name, span: &Span) -> Result<Operand> {
        if let Some((name, arguments)) = owner.as_call()
            && let Some(found) = self.member_of_named(&name, arguments, member, span)?
        {
            return Ok(found);
        }
        self.field(owner, member).map(Operand::Stored)
    }

    /// Resolves the member of an enum, a process or an extension. Gives `None` if the owner can only be a struct.
    fn member_of_named(
        &mut self,
        owner: &Name,
        arguments: &[ast::Expr],
        member: &Name,
        span: &Span,
    ) -> Result<Option<Operand>> {
        let is_declared = match self.lookup(&owner.text) {
            Some(Symbol::Type(Type::Enum(enumeration))) => {
                return Ok(Some(Operand::Value(literal(enumeration, &member.text, span)?)));
            }
            Some(Symbol::Stored(stored)) if matches!(stored.ty.without_optional(), Type::Struct(_)) => return Ok(None),
            Some(Symbol::Function(_)) => return Ok(None),
            other => other.is_some(),
        };
        if self.processes.contains_key(&owner.text) {
            return self.process_member(owner, arguments, member, span).map(Some);
        }
        if let Some(extension) = &self.extension
            && let Some(found) = extension.member(self, &owner.text, member)
        {
            return found.map(Some);
        }

        let processes = || self.processes.keys().map(String::as_str);
        if !is_declared && suggest::nearest(&owner.text, processes()).is_some() {
            return Err(Error::unknown(&owner.span, "process", &owner.text, processes()));
        }
        Ok(None)
    }

    fn process_member(
        &mut self,
        template: &Name,
        arguments: &[ast::Expr],
        member: &Name,
        span: &Span,
    ) -> Result<Operand> {
        let mut instances = self.instances(template, arguments)?;
        let last = instances.pop().expect("the arguments are within the instances' types");

        let mut chosen = last.meant.member(member, span)?;
        for Alternative { when, meant } in instances.into_iter().rev() {
            let own = self.load(meant.member(member, span)?, span)?;
            let rest = self.load(chosen, span)?;
            chosen = Operand::Value(Typed { expr: Expr::conditional(when, own.expr, rest.expr, span), ty: rest.ty });
        }
        Ok(chosen)
    }

    /// The instances of `template` that `arguments` can name.
    pub(super) fn instances(&mut self, template: &Name, arguments: &[ast::Expr]) -> Result<Vec<Alternative<Instance>>> {
        let values = self.instance_arguments(template, arguments)?;
        let mut found = Vec::new();
        for instance in &self.processes[&template.text] {
            let matches = values.iter().zip(&instance.arguments).map(|(value, (own, _))| value.clone().equals(*own));
            let when = Expr::all(matches.collect(), &template.span);
            if when.as_constant() != Some(0) {
                found.push(Alternative { when, meant: instance.clone() });
            }
        }
        if found.len() as u64 > MOST_ALTERNATIVES {
            return Err(too_many_alternatives(&template.span));
        }
        Ok(found)
    }

    /// The values of `arguments`, which must name some instance of `template` in every state.
    fn instance_arguments(&mut self, template: &Name, arguments: &[ast::Expr]) -> Result<Vec<Expr>> {
        let parameters = self.processes[&template.text][0].arguments.clone();
        expect_arguments(&template.text, parameters.len(), arguments.len(), &template.span)?;

        let mut values = Vec::new();
        for (syntax, (_, ty)) in arguments.iter().zip(&parameters) {
            let value = self.value_of(syntax, ty)?;
            if !ty.bounds().includes(value.bounds(&self.program.cells)) {
                let message = format!("this may name no instance of `{}`, whose argument is in {ty}", template.text);
                return Err(Error::at(&value.span, message));
            }
            values.push(value);
        }
        Ok(values)
    }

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

impl Instance {
    fn member(&self, name: &Name, span: &Span) -> Result<Operand> {
        let Some(symbol) = self.members.get(&name.text) else {
            let known = self.members.keys().map(String::as_str);
            return Err(Error::unknown(&name.span, "variable or location", &name.text, known));
        };
        meaning(symbol, &name.text, span)
    }
}

/// The texts that a name can evaluate to, each with its condition.
type Candidates = Vec<Alternative<String>>;

fn followed_by(mut candidates: Candidates, text: &str) -> Candidates {
    for candidate in &mut candidates {
        candidate.meant.push_str(text);
    }
    candidates
}
