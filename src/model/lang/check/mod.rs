//! The type checker, which turns syntax into checked code.
//!
//! Each file adds methods to `Checker`; start at `expressions` and `statements`. It inlines calls, unrolls small loops
//! and folds constants as it goes, so that the engines meet only the few forms of `code`.

mod assignments;
mod built_in;
mod calls;
mod choices;
pub mod clocks;
mod conversion;
mod declarations;
mod doubles;
mod expressions;
mod forks;
mod guards;
mod hints;
mod jumps;
mod lists;
mod loops;
mod members;
mod names;
mod places;
mod sets;
mod slicing;
mod statements;
mod types;
mod wide_sets;

use std::sync::Arc;

pub use self::calls::Inlining;
pub use self::conversion::loosened;
pub use self::doubles::LeftOut;
pub use self::hints::type_hint;
use self::names::DeclarationPoint;
use super::code::{Expr, Place, Stmt};
use super::operators::Binary;
use super::program::{CellId, Program};
use super::types::Type;
use super::{Dialect, ast};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{OrderedMap, OrderedSet, Set, counted, grouped, limits};

/// The limit on the nesting of code, counted through the functions that it calls.
const MOST_NESTING_LEVELS: usize = 2 * limits::NESTING;

const TOO_MUCH_CODE: &str = "expands past the limit of";

/// The help for errors where `=` may be a mistake for `==`, or the other way round.
pub const ASSIGN_OR_COMPARE: &str = "`=` assigns, `==` compares";

/// A checked expression with a scalar value, or with none.
#[derive(Clone, Debug)]
pub struct Typed {
    pub expr: Expr,
    pub ty: Type,
}

impl Typed {
    fn boolean(expr: Expr) -> Self {
        Typed { expr, ty: Type::Bool }
    }

    fn integer(expr: Expr) -> Self {
        Typed { expr, ty: Type::INT }
    }

    /// Runs `statements`, and has no value.
    fn void(statements: Vec<Stmt>, span: &Span) -> Self {
        Typed { expr: Expr::constant(0, span).after(statements), ty: Type::Void }
    }
}

/// Something that occupies cells: a variable, an element, a field or a function's result.
#[derive(Clone, Debug)]
pub struct Stored {
    /// Code that must run before the place is used.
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

impl Operand {
    fn ty(&self) -> &Type {
        match self {
            Operand::Value(value) => &value.ty,
            Operand::Stored(stored) => &stored.ty,
        }
    }
}

/// `target = value` or, with an operator, `target += value` and its like.
#[derive(Clone, Copy)]
struct Assignment<'a> {
    target: &'a ast::Expr,
    operator: Option<Binary>,
    value: &'a ast::Expr,
    span: &'a Span,
}

#[derive(Clone, Debug)]
pub enum Symbol {
    Constant(i64, Type),
    Stored(Stored),
    Type(Type),
    /// What `typedef const` names: all that is declared with it is constant.
    ConstantType(Type),
    Function(Arc<calls::Function>),
    /// A location as a member of its process. It is true when the process's cell holds this position.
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

    /// The meaning of a bare name that the model does not have, or `None` if it is not the extension's either.
    fn word(&self, name: &str, span: &Span) -> Option<Typed>;

    /// The meaning of `owner.member`, or `None` if the owner is not the extension's.
    fn member(&self, checker: &Checker, owner: &str, member: &ast::Name) -> Option<Result<Operand>>;

    fn function_names(&self) -> Vec<&str>;
}

/// What is learnt by checking a function's body on placeholder arguments.
#[derive(Clone, Default)]
struct DryRun {
    /// One cell of each variable that the body's text assigns.
    assigned: Set<CellId>,
    nodes: usize,
}

#[derive(Clone)]
pub struct Checker {
    pub program: Program,
    /// The open scopes, from the global one to the innermost.
    scopes: Vec<Arc<Scope>>,
    /// The process instances, by the name of their template.
    pub processes: OrderedMap<String, Vec<Instance>>,
    pub extension: Option<Arc<dyn Extension>>,
    pub dialect: Dialect,
    /// Collects the doubles while a model that may have some is being read. If this is `None`, code cannot use doubles.
    pub left_out: Option<LeftOut>,
    pub inlining: Inlining,
    /// The string literals. A string can only be copied and compared, so its position here stands for it.
    strings: OrderedSet<String>,
    /// Inside a function, the point of its declaration, if the dialect hides later names.
    declared_at: Option<DeclarationPoint>,
    /// Where `return` puts its value, inside a function.
    result: Option<Stored>,
    /// Of the innermost loop that has a `break` or a `continue`.
    jumps: jumps::Jumps,
    /// Present while a function is being declared.
    dry_run: Option<DryRun>,
    depth: usize,
    /// The number of operations so far, which the limit on a model's size applies to.
    nodes: usize,
    /// How many copies of the current code the unrolled loops around it make.
    copies: u64,
    /// The temporaries that any code may use, by their names.
    scratch: OrderedMap<String, CellId>,
}

impl Default for Checker {
    fn default() -> Self {
        Checker {
            program: Program::default(),
            scopes: vec![Arc::default()],
            processes: OrderedMap::default(),
            extension: None,
            dialect: Dialect::Native,
            left_out: None,
            inlining: Inlining::AsWritten,
            strings: OrderedSet::default(),
            declared_at: None,
            result: None,
            jumps: jumps::Jumps::default(),
            dry_run: None,
            depth: 0,
            nodes: 0,
            copies: 1,
            scratch: OrderedMap::default(),
        }
    }
}

impl Checker {
    /// Unrolls loops from now on only where it must. The code is then slower, but far smaller.
    pub fn stop_unrolling(&mut self) {
        self.copies = u64::MAX;
    }

    fn is_uppaal(&self) -> bool {
        self.dialect == Dialect::Uppaal
    }

    /// Runs `check` one level deeper. Inlining can make code far deeper than its text, so the parser's limit is not
    /// enough.
    fn nested<T>(&mut self, span: &Span, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.count_nodes(1, span)?;
        if self.depth >= MOST_NESTING_LEVELS {
            return Err(Error::at(span, "this is nested too deeply, with the functions that it calls"));
        }
        self.depth += 1;
        let checked = check(self);
        self.depth -= 1;
        checked
    }

    pub fn count_nodes(&mut self, nodes: usize, span: &Span) -> Result<()> {
        if let Some(dry_run) = &mut self.dry_run {
            dry_run.nodes += nodes;
            if dry_run.nodes > limits::FUNCTION_NODES {
                let limit = grouped(limits::FUNCTION_NODES);
                let message = format!("with its calls and loops, a function {TOO_MUCH_CODE} {limit} operations");
                return Err(Error::at(span, message));
            }
        }
        self.nodes += nodes;
        if self.nodes > limits::EXPRESSION_NODES {
            let limit = grouped(limits::EXPRESSION_NODES);
            let message = format!("the model is too large: its code {TOO_MUCH_CODE} {limit} operations");
            return Err(Error::at(span, message));
        }
        Ok(())
    }
}

/// Whether `error` says that inlining and unrolling made too much code.
pub fn is_too_much_code(error: &Error) -> bool {
    error.message().contains(TOO_MUCH_CODE)
}

fn mismatch(span: &Span, expected: &str, found: &Type) -> Error {
    Error::at(span, format!("expected {expected}, found {}", found.described()))
}

/// Fails unless a call of `name` has the `expected` number of arguments.
pub fn expect_arguments(name: &str, expected: usize, given: usize, span: &Span) -> Result<()> {
    if expected == given {
        return Ok(());
    }
    Err(Error::at(span, format!("`{name}` takes {}, not {given}", counted(expected, "argument"))))
}

pub fn declared_twice(name: &ast::Name) -> Error {
    Error::at(&name.span, format!("`{}` is declared twice", name.text))
}
