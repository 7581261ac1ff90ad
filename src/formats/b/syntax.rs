//! The one kind of tree that holds B's predicates, expressions and substitutions, and the machines that have them.

use super::operators::Op;
use crate::base::error::Error;
use crate::base::ids::index_type;
use crate::base::source::{SourceFile, Span};
use crate::model::lang::ast::Name;

index_type!(
    /// A set, constant, variable, parameter, result or bound variable.
    SymbolId
);

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub parts: Vec<Node>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Number(i64),
    Text(String),
    /// Typing makes a `Symbol` of it.
    Name(String),
    Symbol(SymbolId),
    Op(Op),
    /// Names, targets, arguments or values that stand side by side.
    List,
    /// The list of bound names, a predicate and, for some, an expression.
    Binder(Binder),
    /// `rec(...)`, with its fields in the order of their names.
    Record(Vec<String>),
    Struct(Vec<String>),
    /// `r'name`, and the position that typing finds for the field.
    Field(String, usize),
    Do(Substitution),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binder {
    ForAll,
    Exists,
    Comprehension,
    Lambda,
    Sum,
    Product,
    Union,
    Intersection,
    /// `LET` around an expression or a predicate.
    Let,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Substitution {
    Skip,
    /// A list of targets, and one of values.
    Assign,
    /// A list of names, and a set. Typing makes a `Let` of it.
    BecomesMember,
    /// A list of names, and a predicate. Typing makes an `Any` of it.
    BecomesSuch,
    Parallel,
    Sequence,
    /// A predicate and a body, as `Assert` has too.
    Pre,
    Assert,
    /// A predicate and two bodies.
    If,
    /// Predicates and bodies in turn, and then perhaps the body of `ELSE`.
    Select,
    Choice,
    /// A list of names, a predicate and a body.
    Any,
    /// `LET` and `::`. It is like `Any`, but its predicate must be well-defined.
    Let,
    /// A list of names and a body.
    Var,
    /// A condition, a body, an invariant and a variant.
    While,
    /// Lists of targets and of arguments, and a name. Typing puts the operation's lists of results and of parameters,
    /// and its body, in place of the name.
    Call,
}

impl Node {
    /// Whether it has a comprehension or a lambda in it.
    pub fn has_abstraction(&self) -> bool {
        matches!(self.kind, Kind::Binder(Binder::Comprehension | Binder::Lambda))
            || self.parts.iter().any(Node::has_abstraction)
    }

    pub fn new(kind: Kind, parts: Vec<Node>, span: &Span) -> Node {
        Node { kind, parts, span: span.clone() }
    }

    pub fn op(op: Op, parts: Vec<Node>, span: &Span) -> Node {
        Node::new(Kind::Op(op), parts, span)
    }

    pub fn action(kind: Substitution, parts: Vec<Node>, span: &Span) -> Node {
        Node::new(Kind::Do(kind), parts, span)
    }

    pub fn list(parts: Vec<Node>, span: &Span) -> Node {
        Node::new(Kind::List, parts, span)
    }

    pub fn symbol(symbol: SymbolId, span: &Span) -> Node {
        Node::new(Kind::Symbol(symbol), Vec::new(), span)
    }

    /// `a |-> b |-> c` of `parts`, of which there is at least one.
    pub fn tuple(parts: Vec<Node>) -> Node {
        let pair = |left: Node, right: Node| {
            let span = left.span.to(&right.span);
            Node::op(Op::Pair, vec![left, right], &span)
        };
        parts.into_iter().reduce(pair).expect("a tuple has a part")
    }

    pub fn is(&self, op: Op) -> bool {
        self.kind == Kind::Op(op)
    }

    pub fn as_name(&self) -> Option<&str> {
        if let Kind::Name(name) = &self.kind { Some(name) } else { None }
    }

    pub fn as_symbol(&self) -> Option<SymbolId> {
        if let Kind::Symbol(symbol) = self.kind { Some(symbol) } else { None }
    }

    /// The symbols in a list of names.
    pub fn symbols(&self) -> Vec<SymbolId> {
        self.parts.iter().filter_map(Node::as_symbol).collect()
    }

    pub fn conjuncts(&self) -> Vec<&Node> {
        if self.is(Op::And) { self.parts.iter().flat_map(Node::conjuncts).collect() } else { vec![self] }
    }

    pub fn mentions(&self, symbols: &[SymbolId]) -> bool {
        self.as_symbol().is_some_and(|own| symbols.contains(&own))
            || self.parts.iter().any(|part| part.mentions(symbols))
    }

    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        self.parts.iter().for_each(|part| part.walk(visit));
    }

    pub fn size(&self) -> usize {
        1 + self.parts.iter().map(Node::size).sum::<usize>()
    }

    pub fn depth(&self) -> usize {
        1 + self.parts.iter().map(Node::depth).max().unwrap_or(0)
    }
}

/// A place with a `text` of the reader's own, on the line of `at`. Items are named by the text of their places.
pub fn worded(text: &str, at: &Span) -> Span {
    SourceFile::excerpt(at.file_name(), text, at.line()).span(0..text.len())
}

pub fn unsupported(span: &Span, what: &str) -> Error {
    Error::at(span, format!("{what} not supported")).help("docs/b.md lists the part of B that obscov reads")
}

/// A machine as it stands in its file.
pub struct Machine {
    pub name: Name,
    pub parameters: Vec<Name>,
    pub references: Vec<Reference>,
    pub promoted: Vec<Name>,
    /// Each set with its members. A deferred one has none.
    pub sets: Vec<(Name, Vec<Name>)>,
    pub constants: Vec<Name>,
    pub variables: Vec<Name>,
    /// `CONSTRAINTS` and `PROPERTIES`.
    pub properties: Vec<Node>,
    pub invariant: Option<Node>,
    pub initialisation: Option<Node>,
    pub operations: Vec<Operation>,
    pub has_assertions: bool,
    /// The definitions that set ProB's preferences and the sizes of sets, such as `scope_S`.
    pub preferences: Vec<(String, Node)>,
}

/// The mention of another machine.
pub struct Reference {
    pub link: Link,
    /// With the prefix of a renamed instance, as in `left.Door`.
    pub name: Name,
    pub arguments: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Sees,
    Includes,
    Extends,
}

#[derive(Clone)]
pub struct Operation {
    pub name: Name,
    /// A list of names, as `parameters` is too.
    pub results: Node,
    pub parameters: Node,
    pub body: Node,
    /// Its whole text.
    pub span: Span,
}
