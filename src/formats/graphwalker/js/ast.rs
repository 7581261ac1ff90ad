//! A script as it is written.

use std::rc::Rc;

use crate::base::source::Span;
use crate::model::lang::ast::Name;
use crate::model::lang::operators::Binary;

#[derive(Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone)]
pub enum ExprKind {
    Number(f64),
    String(String),
    Bool(bool),
    Null,
    Name(String),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    TypeOf(Box<Expr>),
    Binary(Binary, Vec<Expr>),
    /// `===`.
    Identical(Vec<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    Conditional(Box<[Expr; 3]>),
    /// `x += 1` is `x = x + 1` here, and `++x` is `x = x - -1`.
    Assign(Name, Box<Expr>),
    /// `x++` or `x--`: the variable's number, and then the assignment.
    Postfix(Box<[Expr; 2]>),
    Sequence(Vec<Expr>),
    /// The function's name may have dots, as `Math.max` has.
    Call(Name, Vec<Expr>),
    Function(Rc<Function>),
}

pub struct Function {
    pub parameters: Vec<Name>,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keyword {
    Var,
    Let,
    Const,
}

pub enum Stmt {
    Expr(Expr),
    Declare(Keyword, Name, Option<Expr>),
    /// Also `f = function () {}` and `const f = () => {}`.
    Function(Name, Rc<Function>),
    Block(Vec<Stmt>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Return(Expr),
}

impl ExprKind {
    pub fn at(self, span: &Span) -> Expr {
        Expr { kind: self, span: span.clone() }
    }
}

/// The names that `var` declares in `body`, however deep in its blocks.
pub fn hoisted(body: &[Stmt]) -> Vec<&Name> {
    let mut names = Vec::new();
    for statement in body {
        match statement {
            Stmt::Declare(Keyword::Var, name, _) => names.push(name),
            Stmt::Block(inner) => names.extend(hoisted(inner)),
            Stmt::If(_, then, otherwise) => names.extend(hoisted(then).into_iter().chain(hoisted(otherwise))),
            _ => {}
        }
    }
    names
}
