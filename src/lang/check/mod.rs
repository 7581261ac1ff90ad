//! The type checker, which turns syntax into checked code.

mod calls;
pub mod clocks;
mod constants;
mod declarations;
mod expressions;
mod loops;
mod names;
mod places;
mod sets;
mod statements;

use std::sync::Arc;

use super::analysis::Node;
use super::ast;
use super::code::{Expr, ExprKind, Place, Stmt};
use super::program::{ActionId, CellId, Direction, Program};
use super::types::Type;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{OrderedMap, grouped, limits};

/// A checked expression with a scalar value, or with none.
#[derive(Clone, Debug)]
pub struct Typed {
    pub expr: Expr,
    pub ty: Type,
}

/// Something that occupies cells: a variable, an element, a field or a function's result.
#[derive(Clone, Debug)]
pub struct Stored {
    /// Runs before the place is used.
    pub setup: Vec<Stmt>,
    pub place: Place,
    pub ty: Type,
    pub writable: bool,
}

#[derive(Clone, Debug)]
pub enum Operand {
    Value(Typed),
    Stored(Stored),
}

#[derive(Clone, Debug)]
pub enum Symbol {
    Constant(i64, Type),
    Stored(Stored),
    Type(Type),
    Function(Arc<calls::Function>),
    /// As a member of a process: whether the process, whose location is in the cell, is at this one.
    Location(CellId, i64),
}

pub type Scope = OrderedMap<String, Symbol>;

/// One process, as other code names it: `Worker(2)`, with the argument 2.
#[derive(Clone, Debug)]
pub struct Instance {
    pub arguments: Vec<(i64, Type)>,
    pub members: Arc<Scope>,
}

/// Names that the host of some code adds to the language, as an observer adds `edge(E)`.
pub trait Extension: Send + Sync {
    /// The meaning of `name(arguments)`, or `None` if the name is not the extension's.
    fn call(
        &self,
        checker: &mut Checker,
        name: &ast::Name,
        arguments: &[ast::Expr],
        span: &Span,
    ) -> Option<Result<Typed>>;

    /// The meaning of `owner.member`, or `None` if the owner is not the extension's.
    fn member(&self, checker: &Checker, owner: &str, member: &ast::Name) -> Option<Result<Typed>>;

    fn function_names(&self) -> Vec<&str>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Native,
    /// A plain `int` variable has 16 bits, any number can be stored in a `bool`, and a statement may do nothing.
    Uppaal,
}

#[derive(Clone)]
pub struct Checker {
    pub program: Program,
    /// The global scope first.
    scopes: Vec<Arc<Scope>>,
    /// By the name of their template.
    pub processes: OrderedMap<String, Vec<Instance>>,
    pub extension: Option<Arc<dyn Extension>>,
    pub dialect: Dialect,
    /// Where `return` puts its value, inside a function.
    result: Option<Stored>,
    depth: usize,
    nodes: usize,
    /// How many copies of the code at hand the loops around it make.
    copies: u64,
}

impl Default for Checker {
    fn default() -> Self {
        Checker {
            program: Program::default(),
            scopes: vec![Arc::default()],
            processes: OrderedMap::default(),
            extension: None,
            dialect: Dialect::Native,
            result: None,
            depth: 0,
            nodes: 0,
            copies: 1,
        }
    }
}

impl Checker {
    pub fn define(&mut self, name: &ast::Name, symbol: Symbol) -> Result<()> {
        let innermost = self.scopes.last_mut().expect("the global scope is never left");
        match Arc::make_mut(innermost).insert(name.text.clone(), symbol) {
            None => Ok(()),
            Some(_) => Err(declared_twice(name)),
        }
    }

    pub fn lookup(&self, name: &str) -> Option<&Symbol> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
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

    /// `scope`, with what `declare` adds to it.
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

    pub fn find_action(&self, direction: Direction, name: &ast::Name) -> Result<ActionId> {
        let unknown = || Error::unknown(&name.span, direction.noun(), &name.text, self.program.action_names(direction));
        self.program.action_named(direction, &name.text).ok_or_else(unknown)
    }

    /// Runs `check` with the model's global names alone, which no observer's word or parameter hides.
    pub fn as_in_the_model<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (extension, inner_scopes) = (self.extension.take(), self.scopes.split_off(1));
        let checked = check(self);
        self.extension = extension;
        self.scopes.extend(inner_scopes);
        checked
    }

    pub fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.within(Arc::default(), check)
    }

    /// Inlining and unrolling can make code far larger and deeper than its text, so the limits apply here too.
    fn deeper<T>(&mut self, span: &Span, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.spend(1, span)?;
        if self.depth >= 2 * limits::NESTING {
            return Err(Error::at(span, "this is nested too deeply, with the functions that it calls"));
        }
        self.depth += 1;
        let checked = check(self);
        self.depth -= 1;
        checked
    }

    fn spend(&mut self, nodes: usize, span: &Span) -> Result<()> {
        self.nodes += nodes;
        if self.nodes > limits::EXPRESSION_NODES {
            let limit = grouped(limits::EXPRESSION_NODES);
            return Err(Error::at(
                span,
                format!("the model is too large: its code expands past the limit of {limit} operations"),
            ));
        }
        Ok(())
    }

    /// A condition that only looks, and not at clocks: the model's invariant, or an observer's `when`.
    pub fn guard(&mut self, syntax: &ast::Expr) -> Result<Expr> {
        let condition = self.condition(syntax)?;
        self.forbid_effects(&condition)?;
        clocks::forbid_clocks(&condition)?;
        Ok(condition)
    }

    pub fn forbid_effects(&self, expr: &Expr) -> Result<()> {
        let mut effect = None;
        Node::Expr(expr).walk(&mut |node| match node {
            Node::Expr(Expr { kind: ExprKind::Assign(place, _), span })
                if self.program.cells[place.base].is_in_state() =>
            {
                let error = Error::at(span, "a condition must not change a variable");
                effect.get_or_insert(error.help("`=` assigns, `==` compares"));
            }
            Node::Expr(Expr { kind: ExprKind::Reset(_), span }) => {
                effect.get_or_insert(
                    Error::at(span, "a condition must not reset a clock").help("`=` assigns, `==` compares"),
                );
            }
            Node::Stmt(Stmt::Emit(_) | Stmt::Tag(_)) => {
                effect.get_or_insert(Error::at(
                    &expr.span,
                    "a condition must not call a function that has `emit` or `tag`",
                ));
            }
            _ => {}
        });
        effect.map_or(Ok(()), Err)
    }
}

fn mismatch(span: &Span, expected: &str, found: &Type) -> Error {
    Error::at(span, format!("expected {expected}, found {}", found.described()))
}

/// Fails unless a call of `name` has the `expected` number of arguments.
pub fn expect_arguments(name: &str, expected: usize, given: usize, span: &Span) -> Result<()> {
    if expected == given {
        return Ok(());
    }
    Err(Error::at(span, format!("`{name}` takes {}, not {given}", crate::base::counted(expected, "argument"))))
}

pub fn declared_twice(name: &ast::Name) -> Error {
    Error::at(&name.span, format!("`{}` is declared twice", name.text))
}
