//! Finds what each name means and infers its type, and joins a machine with those that it sees and includes.
//!
//! Start at `machines`. The result is one `System`, in which each call of an operation has that operation's body.

mod formulas;
mod machines;
mod sizes;
mod substitutions;
pub mod types;

use std::sync::Arc;

use index_vec::IndexVec;

pub use self::machines::system;
use self::types::{Ty, Unifier};
use super::Reading;
use super::syntax::{Kind, Node, Operation, SymbolId};
use crate::base::error::{Error, Result};
use crate::base::source::{Span, SpanKey};
use crate::base::{OrderedMap, OrderedSet, Set};
use crate::model::lang::ast::Name;
use crate::model::lang::check::declared_twice;
use crate::model::lang::types::{Enumeration, Interval};

/// A machine with all those that it refers to.
pub struct System {
    pub name: Name,
    pub symbols: IndexVec<SymbolId, Symbol>,
    pub sets: Vec<Arc<Enumeration>>,
    /// The string literals. A string is its position here.
    pub strings: Arc<Enumeration>,
    pub constants: Vec<SymbolId>,
    pub variables: Vec<SymbolId>,
    pub properties: Node,
    pub invariant: Node,
    pub initialisation: Node,
    pub operations: Vec<Operation>,
    /// From `MININT` to `MAXINT`.
    pub implementable: Interval,
    /// The most members of a set or a sequence that nothing bounds.
    pub most_members: u64,
    /// The sizes that the machine is read with, such as `card(USER) = 2`.
    pub sizes: Vec<String>,
    pub has_assertions: bool,
    /// The places at which `-` is the difference of sets.
    pub differences: Set<SpanKey>,
    pub reading: Reading,
}

impl System {
    /// Whether it has constants or properties.
    pub fn has_context(&self) -> bool {
        !self.constants.is_empty() || !self.properties.parts.is_empty()
    }
}

pub struct Symbol {
    pub name: Name,
    pub ty: Ty,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A deferred or enumerated set, by its position among them.
    Set(usize),
    /// The member of an enumerated set with this position.
    Member(i64),
    Constant,
    /// A variable of the instance with this number, which alone may assign it.
    Variable(usize),
    /// A parameter, or the variable of a quantifier or an `ANY`.
    Bound,
    /// A result, or the variable of a `VAR`.
    Local,
}

type Scope = OrderedMap<String, SymbolId>;

#[derive(Default)]
struct Typer {
    symbols: IndexVec<SymbolId, Symbol>,
    unifier: Unifier,
    /// Each set's name, and the members of an enumerated one.
    sets: Vec<(Name, Vec<Name>)>,
    strings: OrderedSet<String>,
    /// The open scopes, the innermost last.
    scopes: Vec<Scope>,
    /// The operations that can be called from here.
    callable: OrderedMap<String, Arc<Operation>>,
    /// The names of those whose machines are only seen.
    seen_operations: Vec<String>,
    /// The number of the instance whose text this is.
    instance: usize,
    /// The uses of `*` and `-` that may still be on numbers or on sets: the types of the operands and the result.
    overloads: Vec<(Node, [Ty; 3])>,
    differences: Set<SpanKey>,
    inlined_nodes: usize,
}

impl Typer {
    fn declare(&mut self, name: &Name, role: Role) -> Result<SymbolId> {
        let symbol = self.symbols.push(Symbol { name: name.clone(), ty: self.unifier.unknown(), role });
        self.bring_in(name, symbol).map(|()| symbol)
    }

    /// Puts `symbol` in the innermost scope.
    fn bring_in(&mut self, name: &Name, symbol: SymbolId) -> Result<()> {
        match self.scopes.last_mut().expect("a scope is open").insert(name.text.clone(), symbol) {
            Some(other) if other != symbol => Err(declared_twice(name)),
            _ => Ok(()),
        }
    }

    /// Runs `check` with the `names` of a list declared.
    fn binding<T>(&mut self, names: &mut Node, role: Role, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(Scope::default());
        for node in &mut names.parts {
            let name = node.as_name().ok_or_else(|| Error::at(&node.span, "expected a name"))?;
            node.kind = Kind::Symbol(self.declare(&Name::new(name, &node.span), role)?);
        }
        let checked = check(self);
        self.scopes.pop();
        checked
    }

    fn look_up(&self, name: &str, span: &Span) -> Result<SymbolId> {
        let known = || self.scopes.iter().flat_map(|scope| scope.keys().map(String::as_str));
        match self.scopes.iter().rev().find_map(|scope| scope.get(name)) {
            Some(&symbol) => Ok(symbol),
            None if ["REAL", "FLOAT", "real", "floor", "ceiling"].contains(&name) => {
                Err(super::syntax::unsupported(span, "real numbers are"))
            }
            None => Err(Error::unknown(span, "name", name, known())),
        }
    }

    fn unify(&mut self, expected: &Ty, found: &Ty, span: &Span) -> Result<()> {
        if self.unifier.unify(expected, found, span)? {
            return Ok(());
        }
        let (expected, found) = (self.unifier.resolved(expected, span)?, self.unifier.resolved(found, span)?);
        let [expected_text, found_text] = [&expected, &found].map(|ty| match ty {
            Ty::Unknown(_) => "a value".to_owned(),
            _ => ty.text(&|set| self.sets[set].0.text.clone()),
        });
        let help = match (expected, found) {
            (Ty::Predicate, Ty::Boolean) => Some("compare it, as in `x = TRUE`".to_owned()),
            (_, Ty::Predicate) => Some("`bool(...)` makes a value of a predicate".to_owned()),
            _ => None,
        };
        Err(Error::at(span, format!("expected {expected_text}, found {found_text}")).maybe_help(help))
    }
}
