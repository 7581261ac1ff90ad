//! Names: declared ones, enum literals, and the members of processes.

use std::sync::Arc;

use super::{Checker, Instance, Operand, Symbol, Typed};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::suggest;
use crate::lang::ast::{self, Name};
use crate::lang::code::Expr;
use crate::lang::operators::Binary;
use crate::lang::types::{Enumeration, Origin, Type};

fn literal(enumeration: &Arc<Enumeration>, name: &str, span: &Span) -> Result<Typed> {
    match enumeration.number_of(name) {
        _ if enumeration.origin == Origin::Opaque => {
            Err(Error::at(span, format!("`{}` is opaque: code cannot name its values", enumeration.name)))
        }
        Some(number) => Ok(Typed { expr: Expr::constant(number, span), ty: Type::Enum(enumeration.clone()) }),
        None if enumeration.origin == Origin::ModelNames => {
            Err(Error::unknown(span, &enumeration.name, name, enumeration.names()))
        }
        None => {
            let message = format!("`{name}` is not a value of `{}`", enumeration.name);
            Err(Error::at(span, message).maybe_help(suggest::hint(name, enumeration.names())))
        }
    }
}

fn meaning(symbol: &Symbol, name: &str, span: &Span) -> Result<Operand> {
    match symbol {
        Symbol::Constant(value, ty) => Ok(Operand::Value(Typed { expr: Expr::constant(*value, span), ty: ty.clone() })),
        Symbol::Stored(stored) => Ok(Operand::Stored(stored.clone())),
        Symbol::Location(cell, number) => {
            Ok(Operand::Value(Typed { expr: Expr::cell(*cell, span).equals(*number), ty: Type::Bool }))
        }
        Symbol::Type(_) => Err(Error::at(span, format!("`{name}` is a type, not a value"))),
        Symbol::Function(_) => {
            Err(Error::at(span, format!("`{name}` is a function")).help(format!("call it: `{name}(...)`")))
        }
    }
}

impl Checker {
    /// Whether `name` is declared as a value that could stand for a literal of `enumeration`.
    fn is_value_of(&self, name: &str, enumeration: &Arc<Enumeration>) -> bool {
        let ty = match self.lookup(name) {
            Some(Symbol::Constant(_, ty)) => ty,
            Some(Symbol::Stored(stored)) => &stored.ty,
            _ => return false,
        };
        matches!(ty, Type::Enum(own) if Arc::ptr_eq(own, enumeration) || own.origin == Origin::NameList)
    }

    pub(super) fn name(&mut self, name: &str, quoted: bool, expected: Option<&Type>, span: &Span) -> Result<Operand> {
        if let Some(Type::Enum(enumeration)) = expected.filter(|ty| ty.as_opaque().is_none()) {
            let is_declared = self.lookup(name).is_some() && enumeration.origin != Origin::ModelNames;
            let is_literal = enumeration.number_of(name).is_some() || !is_declared;
            if is_literal && !self.is_value_of(name, enumeration) {
                return match literal(enumeration, name, span) {
                    Err(_)
                        if !quoted && enumeration.origin == Origin::Declared && self.nearest_name(name).is_some() =>
                    {
                        Err(self.unknown_name(name, span))
                    }
                    found => found.map(Operand::Value),
                };
            }
        }
        if let Some(symbol) = self.lookup(name) {
            return meaning(symbol, name, span);
        }
        let owners: Vec<_> = self.program.enumerations.iter().filter(|owner| owner.number_of(name).is_some()).collect();
        match owners[..] {
            [] => Err(self.unknown_name(name, span)),
            [owner] => literal(owner, name, span).map(Operand::Value),
            [first, second, ..] => {
                let message = format!("`{name}` is a value of both `{}` and `{}`", first.name, second.name);
                Err(Error::at(span, message).help(format!("write `{}.{name}`", first.name)))
            }
        }
    }

    fn nearest_name(&self, name: &str) -> Option<&str> {
        let declared = self.scopes.iter().flat_map(|scope| scope.keys().map(String::as_str));
        let literals = self.program.enumerations.iter().flat_map(|enumeration| enumeration.names());
        suggest::nearest(name, declared.chain(literals).chain(["true", "false"]).filter(|&known| known != name))
    }

    fn unknown_name(&self, name: &str, span: &Span) -> Error {
        let owner = self.processes.iter().find(|(_, instances)| instances[0].members.contains_key(name));
        let help = match owner {
            Some((owner, instances)) => {
                let arguments = if instances[0].arguments.is_empty() { "" } else { "(...)" };
                Some(format!("did you mean `{owner}{arguments}.{name}`?"))
            }
            None => self.nearest_name(name).map(|near| format!("did you mean `{near}`?")),
        };
        Error::at(span, format!("unknown name `{name}`")).maybe_help(help)
    }

    /// Whether the expression's type can only be told from what is expected of it.
    pub(super) fn needs_context(&self, syntax: &ast::Expr) -> bool {
        match &syntax.kind {
            ast::ExprKind::Name(name) => {
                let is_literal = self.program.enumerations.iter().any(|owner| owner.number_of(name).is_some());
                match self.lookup(name) {
                    Some(Symbol::Stored(stored)) => {
                        matches!(&stored.ty, Type::Enum(own) if own.origin == Origin::NameList)
                    }
                    Some(Symbol::Constant(..)) => false,
                    _ => is_literal || self.extension.is_some(),
                }
            }
            ast::ExprKind::Quoted(_) | ast::ExprKind::List(_) => true,
            ast::ExprKind::Binary(Binary::BitOr | Binary::BitAnd | Binary::Subtract, left, right) => {
                self.needs_context(left) && self.needs_context(right)
            }
            _ => false,
        }
    }

    /// An edge, location, variable or process by its full name, such as `Worker(2).enter` or `taken[I]`.
    pub(super) fn model_name(&mut self, syntax: &ast::Expr, names: &Arc<Enumeration>) -> Result<Typed> {
        let mut spellings = self.spellings(syntax)?;
        let (_, last) = spellings.pop().expect("every type has a value");
        let mut chosen = literal(names, &last, &syntax.span)?;
        for (condition, spelling) in spellings.into_iter().rev() {
            let alternative = literal(names, &spelling, &syntax.span)?.expr;
            chosen.expr = Expr::conditional(condition, alternative, chosen.expr, &syntax.span);
        }
        Ok(chosen)
    }

    /// Each text that a name with computed parts can come to, and when it does.
    fn spellings(&mut self, syntax: &ast::Expr) -> Result<Vec<(Expr, String)>> {
        let span = &syntax.span;
        let (owner, arguments, brackets) = match &syntax.kind {
            ast::ExprKind::Name(name) | ast::ExprKind::Quoted(name) => {
                return Ok(vec![(Expr::constant(1, span), name.clone())]);
            }
            ast::ExprKind::Member(owner, member) => {
                let owners = self.spellings(owner)?.into_iter();
                return Ok(owners.map(|(when, owner)| (when, format!("{owner}.{}", member.text))).collect());
            }
            ast::ExprKind::Index(owner, index) => (owner, std::slice::from_ref(&**index), ["[", "]"]),
            ast::ExprKind::Call(owner, arguments) => (owner, &arguments[..], ["(", ")"]),
            _ => return Err(Error::at(span, "expected a name").help("put a name that is not an identifier in quotes")),
        };
        let mut spellings = self.spellings(owner)?;
        for (position, argument) in arguments.iter().enumerate() {
            let Typed { expr, ty } = self.value(argument, None)?;
            let values = expr.bounds(&self.program.cells);
            if values.count().saturating_mul(spellings.len() as u64) > MOST_ALTERNATIVES {
                return Err(too_many_alternatives(span));
            }
            let before = if position == 0 { brackets[0] } else { "," };
            let extend = |(when, text): &(Expr, String), value: i64| {
                let when = Expr::all(vec![when.clone(), expr.clone().equals(value)], span);
                (when, format!("{text}{before}{}", ty.spell(value)))
            };
            spellings =
                spellings.iter().flat_map(|so_far| values.values().map(|value| extend(so_far, value))).collect();
        }
        Ok(spellings.into_iter().map(|(when, text)| (when, text + brackets[1])).collect())
    }

    pub(super) fn member(&mut self, owner: &ast::Expr, member: &Name, span: &Span) -> Result<Operand> {
        if let Some((name, arguments)) = owner.as_call() {
            match self.lookup(&name.text) {
                Some(Symbol::Type(Type::Enum(enumeration))) => {
                    return literal(enumeration, &member.text, span).map(Operand::Value);
                }
                Some(Symbol::Stored(stored)) if matches!(stored.ty, Type::Struct(_)) => {}
                Some(Symbol::Function(_)) => {}
                declared => {
                    if self.processes.contains_key(&name.text) {
                        return self.process_member(&name, arguments, member, span);
                    }
                    let extension = self.extension.as_ref();
                    if let Some(found) = extension.and_then(|extension| extension.member(self, &name.text, member)) {
                        return found.map(Operand::Value);
                    }
                    if declared.is_none()
                        && suggest::nearest(&name.text, self.processes.keys().map(String::as_str)).is_some()
                    {
                        return Err(Error::unknown(
                            &name.span,
                            "process",
                            &name.text,
                            self.processes.keys().map(String::as_str),
                        ));
                    }
                }
            }
        }
        self.field(owner, member).map(Operand::Stored)
    }

    /// The instances of `template` that `arguments` can name, and when they name each.
    pub(super) fn instances(&mut self, template: &Name, arguments: &[ast::Expr]) -> Result<Vec<(Expr, Instance)>> {
        let types: Vec<Type> = self.processes[&template.text][0].arguments.iter().map(|(_, ty)| ty.clone()).collect();
        super::expect_arguments(&template.text, types.len(), arguments.len(), &template.span)?;
        let values = arguments.iter().zip(&types).map(|(syntax, ty)| self.value_of(syntax, ty));
        let values = values.collect::<Result<Vec<_>>>()?;
        for (value, ty) in values.iter().zip(&types) {
            if !ty.bounds().includes(value.bounds(&self.program.cells)) {
                let message = format!("this may name no instance of `{}`, whose argument is in {ty}", template.text);
                return Err(Error::at(&value.span, message));
            }
        }
        let mut found = Vec::new();
        for instance in &self.processes[&template.text] {
            let matches = values.iter().zip(&instance.arguments).map(|(value, (own, _))| value.clone().equals(*own));
            let when = Expr::all(matches.collect(), &template.span);
            if when.as_constant() != Some(0) {
                found.push((when, instance.clone()));
            }
        }
        if found.len() as u64 > MOST_ALTERNATIVES {
            return Err(too_many_alternatives(&template.span));
        }
        Ok(found)
    }

    fn process_member(
        &mut self,
        template: &Name,
        arguments: &[ast::Expr],
        member: &Name,
        span: &Span,
    ) -> Result<Operand> {
        let of = |instance: &Instance| match instance.members.get(&member.text) {
            Some(symbol) => meaning(symbol, &member.text, span),
            None => {
                let known = instance.members.keys().map(String::as_str);
                Err(Error::unknown(&member.span, "variable or location", &member.text, known))
            }
        };
        let mut instances = self.instances(template, arguments)?;
        let (_, last) = instances.pop().expect("the arguments are within the instances' types");
        let mut chosen = of(&last)?;
        for (when, instance) in instances.into_iter().rev() {
            let (alternative, rest) = (self.load(of(&instance)?, span)?, self.load(chosen, span)?);
            chosen =
                Operand::Value(Typed { expr: Expr::conditional(when, alternative.expr, rest.expr, span), ty: rest.ty });
        }
        Ok(chosen)
    }
}

/// Each alternative of a computed name is one more level of `? :`.
const MOST_ALTERNATIVES: u64 = crate::base::limits::NESTING as u64;

fn too_many_alternatives(span: &Span) -> Error {
    Error::at(span, format!("a computed name may stand for at most {MOST_ALTERNATIVES} things"))
}
