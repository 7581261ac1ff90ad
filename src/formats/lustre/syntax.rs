//! A program as it is written.

use crate::base::OrderedMap;
use crate::base::source::Span;
use crate::model::lang::ast::Name;
use crate::model::lang::operators::{Binary, Unary};

/// Types, constants and nodes each have names of their own.
#[derive(Default)]
pub struct Program {
    pub types: OrderedMap<String, Declared>,
    pub constants: OrderedMap<String, Constant>,
    pub nodes: OrderedMap<String, Node>,
}

/// `name : type`, or `type name = type`.
#[derive(Clone)]
pub struct Declared {
    pub name: Name,
    pub ty: TypeExpr,
}

pub struct Constant {
    pub name: Name,
    pub ty: Option<TypeExpr>,
    pub value: Expr,
}

pub struct Node {
    pub name: Name,
    pub inputs: Vec<Declared>,
    /// The first `const` before an input.
    pub constant_input: Option<Span>,
    pub outputs: Vec<Declared>,
    pub locals: Vec<Declared>,
    pub equations: Vec<Equation>,
    pub assertions: Vec<Expr>,
    pub properties: Vec<Property>,
    /// Its `--%MAIN`.
    pub main_mark: Option<Span>,
}

pub struct Equation {
    pub targets: Vec<Name>,
    pub value: Expr,
}

pub struct Property {
    pub name: String,
    pub condition: Expr,
}

/// The variables of `a, b : type` share the text of their type.
#[derive(Clone)]
pub struct TypeExpr {
    pub kind: std::rc::Rc<TypeKind>,
    pub span: Span,
}

pub enum TypeKind {
    Bool,
    Int,
    Subrange(Expr, Expr),
    Named(Name),
    /// The type of the elements, and their number.
    Array(TypeExpr, Expr),
    Record(Vec<Declared>),
    Enum(Vec<Name>),
}

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

pub enum ExprKind {
    Number(i64),
    Bool(bool),
    Name(Name),
    Unary(Unary, Box<Expr>),
    /// Arithmetic or a comparison. `Divide` and `Remainder` are `div` and `mod`.
    Binary(Binary, Box<[Expr; 2]>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Xor(Box<[Expr; 2]>),
    Implies(Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    Pre(Box<Expr>),
    /// `->`, with the place of that operator. `a fby b` is `a -> pre b`.
    Arrow(Span, Box<[Expr; 2]>),
    Tuple(Vec<Expr>),
    Call(Call),
    Condact {
        clock: Box<Expr>,
        call: Call,
        defaults: Vec<Expr>,
    },
    Array(Vec<Expr>),
    /// `value ^ count`.
    Repeat(Box<[Expr; 2]>),
    Record(Name, Vec<(Name, Expr)>),
    /// `whole.field` or `whole[index]`.
    Part(Box<Expr>, Selector),
    /// `whole{field := value}` or `whole[index := value]`.
    Update(Box<Expr>, Selector, Box<Expr>),
}

pub struct Call {
    pub node: Name,
    pub arguments: Vec<Expr>,
}

pub enum Selector {
    Field(Name),
    Index(Box<Expr>),
}
