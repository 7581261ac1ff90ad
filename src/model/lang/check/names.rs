//! The stack of scopes, and what a bare name means in it: something declared, or an enum's literal.

use std::sync::Arc;

use super::{Checker, Operand, Scope, Symbol, Typed, declared_twice};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::suggest;
use crate::model::lang::ast;
use crate::model::lang::code::Expr;
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{ActionId, Direction};
use crate::model::lang::types::{Enumeration, Origin, Type};

pub(super) fn literal(enumeration: &Arc<Enumeration>, name: &str, span: &Span) -> Result<Typed> {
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

pub(super) fn meaning(symbol: &Symbol, name: &str, span: &Span) -> Result<Operand> {
    match symbol {
        Symbol::Constant(value, ty) => Ok(Operand::Value(Typed { expr: Expr::constant(*value, span), ty: ty.clone() })),
        Symbol::Stored(stored) => Ok(Operand::Stored(stored.clone())),
        Symbol::Location(cell, number) => Ok(Operand::Value(Typed::boolean(Expr::cell(*cell, span).equals(*number)))),
        Symbol::Type(_) | Symbol::ConstantType(_) => Err(Error::at(span, format!("`{name}` is a type, not a value"))),
        Symbol::Function(_) => {
            Err(Error::at(span, format!("`{name}` is a function")).help(format!("call it: `{name}(...)`")))
        }
    }
}

impl Checker {
    pub(super) fn name(&self, name: &str, syntax: &ast::Expr, expected: Option<&Type>) -> Result<Operand> {
        let span = &syntax.span;
        if let Some(Type::Enum(enumeration)) = expected
            && self.means_a_literal(name, enumeration)
        {
            let found = literal(enumeration, name, span);
            let may_be_a_typo = matches!(syntax.kind, ast::ExprKind::Name(_)) && enumeration.origin == Origin::Declared;
            if found.is_err() && may_be_a_typo && self.nearest_name(name).is_some() {
                return Err(self.unknown_name(name, span));
            }
            return found.map(Operand::Value);
        }
        match self.lookup(name) {
            Some(symbol) => meaning(symbol, name, span),
            None => self.literal_of_any_type(name, span).map(Operand::Value),
        }
    }

    /// Whether `name`, where a value of `enumeration` is expected, is meant as one of its literals.
    fn means_a_literal(&self, name: &str, enumeration: &Arc<Enumeration>) -> bool {
        match enumeration.origin {
            Origin::Opaque | Origin::Numbers => false,
            _ if self.is_value_of(name, enumeration) => false,
            Origin::ModelNames => true,
            Origin::Declared | Origin::NameList => enumeration.number_of(name).is_some() || self.lookup(name).is_none(),
        }
    }

    fn types_with_literal(&self, name: &str) -> impl Iterator<Item = &Arc<Enumeration>> {
        self.program.enumerations.iter().filter(move |owner| owner.number_of(name).is_some())
    }

    fn literal_of_any_type(&self, name: &str, span: &Span) -> Result<Typed> {
        let mut owners = self.types_with_literal(name);
        match (owners.next(), owners.next()) {
            (None, _) => {
                let word = self.extension.as_ref().and_then(|extension| extension.word(name, span));
                word.ok_or_else(|| self.unknown_name(name, span))
            }
            (Some(owner), None) => literal(owner, name, span),
            (Some(first), Some(second)) => {
                let message = format!("`{name}` is a value of both `{}` and `{}`", first.name, second.name);
                Err(Error::at(span, message).help(format!("write `{}.{name}`", first.name)))
            }
        }
    }

    /// Whether `name` is declared as a value that could stand for a literal of `enumeration`.
    fn is_value_of(&self, name: &str, enumeration: &Arc<Enumeration>) -> bool {
        let ty = match self.lookup(name) {
            Some(Symbol::Constant(_, ty)) => ty,
            Some(Symbol::Stored(stored)) => stored.ty.without_optional(),
            _ => return false,
        };
        matches!(ty, Type::Enum(own) if Arc::ptr_eq(own, enumeration) || own.origin == Origin::NameList)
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

    /// Whether the expression's type can only be inferred from the type that is expected of it.
    pub(super) fn needs_context(&self, syntax: &ast::Expr) -> bool {
        match &syntax.kind {
            ast::ExprKind::Name(_) if self.is_null(syntax, None) => true,
            ast::ExprKind::Name(name) => match self.lookup(name) {
                Some(Symbol::Stored(stored)) => matches!(&stored.ty, Type::Enum(own) if own.origin == Origin::NameList),
                Some(Symbol::Constant(..)) => false,
                _ => self.extension.is_some() || self.types_with_literal(name).next().is_some(),
            },
            ast::ExprKind::Quoted(_) | ast::ExprKind::List(_) | ast::ExprKind::Sequence(_) => true,
            ast::ExprKind::Binary(Binary::BitOr | Binary::BitAnd | Binary::Subtract | Binary::Add, left, right) => {
                self.needs_context(left) && self.needs_context(right)
            }
            _ => false,
        }
    }

    /// The current point among the declarations. TOML has no order among its declarations, and so no such point.
    pub(super) fn current_point(&self) -> Option<DeclarationPoint> {
        let scope = self.scopes.len() - 1;
        self.is_uppaal().then(|| DeclarationPoint { scope, names: self.scopes[scope].len() })
    }

    pub fn define(&mut self, name: &ast::Name, symbol: Symbol) -> Result<()> {
        let innermost = self.scopes.last_mut().expect("the global scope is never left");
        match Arc::make_mut(innermost).insert(name.text.clone(), symbol) {
            None => Ok(()),
            Some(_) => Err(declared_twice(name)),
        }
    }

    pub fn lookup(&self, name: &str) -> Option<&Symbol> {
        self.scopes.iter().enumerate().rev().find_map(|(depth, scope)| {
            let (position, _, symbol) = scope.get_full(name)?;
            let is_later =
                self.declared_at.is_some_and(|declared_at| declared_at.scope == depth && position >= declared_at.names);
            (!is_later).then_some(symbol)
        })
    }

    pub fn global_count(&self) -> usize {
        self.scopes[0].len()
    }

    pub fn constant_names(&self) -> impl Iterator<Item = &str> {
        self.scopes[0]
            .iter()
            .filter(|(_, symbol)| matches!(symbol, Symbol::Constant(..)))
            .map(|(name, _)| name.as_str())
    }

    /// What is declared globally and in each process.
    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        let members = self.processes.values().flatten().flat_map(|instance| instance.members.values());
        self.scopes[0].values().chain(members)
    }

    /// Runs `check` with `scope` as the innermost one. What it declares there is forgotten.
    pub fn within<T>(&mut self, scope: Arc<Scope>, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(scope);
        let checked = check(self);
        self.scopes.pop();
        checked
    }

    /// Runs `declare` within `scope`, and gives the scope with what was declared there.
    pub fn declare_in(
        &mut self,
        scope: Arc<Scope>,
        declare: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Arc<Scope>> {
        self.within(scope, |checker| {
            declare(checker)?;
            Ok(checker.scopes.last().expect("it was just entered").clone())
        })
    }

    pub fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.within(Arc::default(), check)
    }

    /// Runs `check` with the model's global names alone, which no observer's word or parameter hides.
    pub fn as_in_the_model<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let extension = self.extension.take();
        let checked = self.with_outer_scopes(1, check);
        self.extension = extension;
        checked
    }

    /// Runs `check` with only the outermost `count` scopes.
    pub(super) fn with_outer_scopes<T>(
        &mut self,
        count: usize,
        check: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let hidden = self.scopes.split_off(count);
        let checked = check(self);
        self.scopes.extend(hidden);
        checked
    }

    /// The names in scope whose symbols are `wanted`.
    pub(super) fn visible_names(&self, wanted: fn(&Symbol) -> bool) -> impl Iterator<Item = &str> {
        let symbols = self.scopes.iter().flat_map(|scope| scope.iter());
        symbols.filter(move |(_, symbol)| wanted(symbol)).map(|(name, _)| name.as_str())
    }

    pub fn find_action(&self, direction: Direction, name: &ast::Name) -> Result<ActionId> {
        let unknown = || Error::unknown(&name.span, direction.noun(), &name.text, self.program.action_names(direction));
        self.program.action_named(direction, &name.text).ok_or_else(unknown)
    }
}

/// Where a function was declared. The names that the same scope got later are hidden from its body.
#[derive(Clone, Copy, Debug)]
pub(super) struct DeclarationPoint {
    scope: usize,
    names: usize,
}
