//! The stack of scopes in which names are defined and looked up.

use std::sync::Arc;

use super::{Checker, Scope, Symbol, declared_twice};
use crate::base::error::{Error, Result};
use crate::model::lang::ast;
use crate::model::lang::program::{ActionId, Direction};

/// Where a function was declared. The names that the same scope got later are hidden from its body.
#[derive(Clone, Copy, Debug)]
pub(super) struct DeclarationPoint {
    scope: usize,
    names: usize,
}

impl Checker {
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
