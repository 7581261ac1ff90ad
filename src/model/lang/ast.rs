//! Expressions, statements and declarations as they are written, before any name is looked up.

use super::operators::{Binary, Unary};
use crate::base::error::Error;
use crate::base::source::{Span, Text};

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

impl Name {
    pub fn new(text: &str, span: &Span) -> Name {
        Name { text: text.to_owned(), span: span.clone() }
    }

    /// `text` without the white space around it, or `None` if it is blank.
    pub fn trimmed(text: Text) -> Option<Name> {
        let trimmed = text.value.trim();
        (!trimmed.is_empty()).then(|| Name { text: trimmed.to_owned(), span: text.span })
    }
}

impl From<Text> for Name {
    fn from(text: Text) -> Self {
        Name { text: text.value, span: text.span }
    }
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Number(i64),
    Decimal(f64),
    Bool(bool),
    Name(String),
    /// A name in quotes, which need not be an identifier.
    Quoted(String),
    /// A string literal, which only UPPAAL's dialect has.
    String(String),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// `base ** exponent`.
    Power(Box<Expr>, Box<Expr>),
    /// A division whose remainder is never negative. The operator is `Divide` or `Remainder`.
    Euclidean(Binary, Box<Expr>, Box<Expr>),
    /// See `code::ExprKind::Attempt`.
    Attempt(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    /// `=`, or with an operator `+=` and its like, and `++x`.
    Assign {
        target: Box<Expr>,
        operator: Option<Binary>,
        value: Box<Expr>,
    },
    /// `x++` and `x--`, whose value is the one before the change.
    Postfix {
        target: Box<Expr>,
        change: i64,
    },
    Index(Box<Expr>, Box<Expr>),
    Member(Box<Expr>, Name),
    Call(Box<Expr>, Vec<Expr>),
    /// A set, or the initial value of an array or a struct.
    List(Vec<Expr>),
    /// `[a, b]`: a list, or an array.
    Sequence(Vec<Expr>),
    /// `field: value`, in the initial value of a struct.
    Labelled(Name, Box<Expr>),
    /// `first, second`, whose value is the second's.
    Comma(Box<Expr>, Box<Expr>),
    /// `x'`.
    Rate(Box<Expr>),
    Range(Box<Expr>, Box<Expr>),
    In(Box<Expr>, Box<Expr>),
    Quantified(Quantifier, Box<Binder>, Box<Expr>),
}

/// The body of `operands` and of `operands_mut`, which differ only in how they borrow.
macro_rules! operands {
    ($kind:expr) => {
        match $kind {
            ExprKind::Number(_)
            | ExprKind::Decimal(_)
            | ExprKind::Bool(_)
            | ExprKind::Name(_)
            | ExprKind::Quoted(_)
            | ExprKind::String(_) => Vec::new(),
            ExprKind::Unary(_, inner)
            | ExprKind::Postfix { target: inner, .. }
            | ExprKind::Member(inner, _)
            | ExprKind::Labelled(_, inner)
            | ExprKind::Attempt(inner)
            | ExprKind::Rate(inner)
            | ExprKind::Quantified(_, _, inner) => vec![inner],
            ExprKind::Binary(_, left, right)
            | ExprKind::Assign { target: left, value: right, .. }
            | ExprKind::Comma(left, right)
            | ExprKind::Power(left, right)
            | ExprKind::Euclidean(_, left, right)
            | ExprKind::Index(left, right)
            | ExprKind::Range(left, right)
            | ExprKind::In(left, right) => vec![left, right],
            ExprKind::Conditional { condition, then, otherwise } => vec![condition, then, otherwise],
            ExprKind::All(list)
            | ExprKind::Any(list)
            | ExprKind::List(list)
            | ExprKind::Sequence(list)
            | ExprKind::Call(_, list) => Vec::from_iter(list),
        }
    };
}

impl Expr {
    /// The expressions directly within this one, from left to right. What a call calls is not among them.
    pub fn operands(&self) -> Vec<&Expr> {
        operands!(&self.kind)
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        operands!(&mut self.kind)
    }

    /// The name, if the expression is just a name.
    pub fn as_name(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Name(name) | ExprKind::Quoted(name) => Some(name),
            _ => None,
        }
    }

    /// Takes `c ? a : b` apart into the condition and the two alternatives. Indices and fields after it go with both.
    pub fn as_choice(&self) -> Option<(&Expr, [Expr; 2])> {
        let (owner, part): (_, &dyn Fn(Expr) -> ExprKind) = match &self.kind {
            ExprKind::Conditional { condition, then, otherwise } => {
                return Some((condition, [(**then).clone(), (**otherwise).clone()]));
            }
            ExprKind::Index(array, index) => (array, &|array| ExprKind::Index(array.into(), index.clone())),
            ExprKind::Member(owner, field) => (owner, &|owner| ExprKind::Member(owner.into(), field.clone())),
            _ => return None,
        };
        let (condition, owners) = owner.as_choice()?;
        Some((condition, owners.map(|owner| Expr { kind: part(owner), span: self.span.clone() })))
    }

    /// `name(arguments)`, or a bare name as a call without any.
    pub fn as_call(&self) -> Option<(Name, &[Expr])> {
        let (callee, arguments) = match &self.kind {
            ExprKind::Call(callee, arguments) => (&**callee, &arguments[..]),
            _ => (self, &[][..]),
        };
        Some((Name { text: callee.as_name()?.to_owned(), span: callee.span.clone() }, arguments))
    }
}

pub fn number_too_large(span: &Span) -> Error {
    Error::at(span, "overflow: this number does not fit in 32 bits")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Forall,
    Exists,
    Sum,
}

/// `name : type`.
#[derive(Clone, Debug)]
pub struct Binder {
    pub name: Name,
    pub domain: TypeExpr,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Expr(Expr),
    Block(Vec<Stmt>),
    Declare(Vec<Declaration>),
    If {
        condition: Expr,
        then: Box<Stmt>,
        otherwise: Box<Stmt>,
    },
    While {
        condition: Expr,
        body: Box<Stmt>,
        /// The last part of a `for`, which runs after a `continue` too.
        next: Box<Stmt>,
    },
    DoWhile {
        body: Box<Stmt>,
        condition: Expr,
    },
    For(Binder, Box<Stmt>),
    Return(Option<Expr>, Span),
    /// A call-like expression that names an output.
    Emit(Expr),
    Tag(Name),
    Jump(Jump, Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    Break,
    Continue,
}

#[derive(Clone, Debug)]
pub struct TypeExpr {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Void,
    Bool,
    /// `int` with no range.
    Int,
    Range(Box<Expr>, Box<Expr>),
    /// A type's name or, between the brackets of an array, its length.
    Expr(Box<Expr>),
    Array {
        index: Box<TypeExpr>,
        element: Box<TypeExpr>,
    },
    Set(Box<TypeExpr>),
    List {
        capacity: Box<Expr>,
        element: Box<TypeExpr>,
    },
    Optional(Box<TypeExpr>),
    /// `id[N]`.
    Opaque(Box<Expr>),
    Struct(Vec<Binder>),
    Channel,
    /// UPPAAL's `scalar[N]`.
    Scalar(Box<Expr>),
    /// `urgent` or `broadcast` before `chan`, or before the name of a type of channels.
    Prefixed {
        broadcast: bool,
        urgent: bool,
        channel: Box<TypeExpr>,
    },
    /// UPPAAL's `hybrid clock`.
    HybridClock,
    /// The type that `typedef const` names.
    Constant(Box<TypeExpr>),
}

#[derive(Clone, Debug)]
pub enum Declaration {
    Variable(Variable),
    Type(Binder),
    Function(Function),
}

impl Declaration {
    pub fn name(&self) -> &Name {
        match self {
            Declaration::Variable(variable) => &variable.name,
            Declaration::Type(binder) => &binder.name,
            Declaration::Function(function) => &function.name,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub ty: TypeExpr,
    pub constant: bool,
    pub initial: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Name,
    pub ty: TypeExpr,
    pub constant: bool,
    pub by_reference: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Name,
    pub result: TypeExpr,
    pub parameters: Vec<Parameter>,
    pub body: Vec<Stmt>,
}

/// `channel!` or `channel?`.
#[derive(Clone, Debug)]
pub struct Sync {
    pub channel: Expr,
    pub sends: bool,
}
