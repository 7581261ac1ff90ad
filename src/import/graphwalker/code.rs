//! Scripts once they are read: assignments and `if`s, over expressions that change nothing.

use crate::base::source::Span;
use crate::lang::ast::{self, Name};
use crate::lang::operators::{Binary, Unary};

#[derive(Clone)]
pub struct Term {
    pub form: Form,
    pub span: Span,
}

#[derive(Clone)]
pub enum Form {
    Number(i64),
    Bool(bool),
    /// Strings and variables go by their identifiers.
    String(String),
    Variable(String),
    Unary(Unary, Box<Term>),
    Binary(Binary, Box<[Term; 2]>),
    All(Vec<Term>),
    Any(Vec<Term>),
    /// The condition, the value if it holds, and the value otherwise.
    Conditional(Box<[Term; 3]>),
}

#[derive(Clone)]
pub enum Action {
    Set(Name, Term),
    If { condition: Term, then: Vec<Action>, otherwise: Vec<Action> },
}

/// A term that a script may evaluate.
#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    /// `None` for a condition.
    pub assigned_to: Option<&'a Name>,
    pub term: &'a Term,
}

impl Form {
    pub fn at(self, span: &Span) -> Term {
        Term { form: self, span: span.clone() }
    }
}

impl Term {
    pub fn variable(name: &str, span: &Span) -> Term {
        Form::Variable(name.to_owned()).at(span)
    }

    pub fn combined(self, operator: Binary, right: Term) -> Term {
        let span = self.span.clone();
        Form::Binary(operator, [self, right].into()).at(&span)
    }

    pub fn negated(self) -> Term {
        let span = self.span.clone();
        Form::Unary(Unary::Not, self.into()).at(&span)
    }

    /// `None` if there is no condition.
    pub fn all(mut conditions: Vec<Term>) -> Option<Term> {
        let span = conditions.last()?.span.clone();
        if conditions.len() == 1 { conditions.pop() } else { Some(Form::All(conditions).at(&span)) }
    }

    pub fn as_variable(&self) -> Option<&str> {
        if let Form::Variable(name) = &self.form { Some(name) } else { None }
    }

    pub fn as_number(&self) -> Option<i64> {
        if let Form::Number(number) = self.form { Some(number) } else { None }
    }

    pub fn operands(&self) -> &[Term] {
        match &self.form {
            Form::Unary(_, operand) => std::slice::from_ref(operand),
            Form::Binary(_, operands) => &operands[..],
            Form::Conditional(operands) => &operands[..],
            Form::All(operands) | Form::Any(operands) => operands,
            Form::Number(_) | Form::Bool(_) | Form::String(_) | Form::Variable(_) => &[],
        }
    }

    /// The variables that it may read.
    pub fn reads(&self) -> Vec<&str> {
        self.as_variable().into_iter().chain(self.operands().iter().flat_map(Term::reads)).collect()
    }

    pub fn syntax(&self) -> ast::Expr {
        let operand = |position: usize| Box::new(self.operands()[position].syntax());
        let kind = match &self.form {
            Form::Number(number) => ast::ExprKind::Number(*number),
            Form::Bool(truth) => ast::ExprKind::Bool(*truth),
            Form::String(name) | Form::Variable(name) => ast::ExprKind::Name(name.clone()),
            Form::Unary(operator, _) => ast::ExprKind::Unary(*operator, operand(0)),
            Form::Binary(operator, _) => ast::ExprKind::Binary(*operator, operand(0), operand(1)),
            Form::All(operands) => ast::ExprKind::All(operands.iter().map(Term::syntax).collect()),
            Form::Any(operands) => ast::ExprKind::Any(operands.iter().map(Term::syntax).collect()),
            Form::Conditional(_) => {
                ast::ExprKind::Conditional { condition: operand(0), then: operand(1), otherwise: operand(2) }
            }
        };
        ast::Expr { kind, span: self.span.clone() }
    }
}

impl Action {
    pub fn set(variable: &str, value: Form, span: &Span) -> Action {
        Action::Set(Name { text: variable.to_owned(), span: span.clone() }, value.at(span))
    }

    pub fn syntax(&self) -> ast::Stmt {
        let block = |actions: &[Action]| Box::new(ast::Stmt::Block(actions.iter().map(Action::syntax).collect()));
        match self {
            Action::Set(name, value) => {
                let target = Term::variable(&name.text, &name.span).syntax().into();
                let kind = ast::ExprKind::Assign { target, operator: None, value: value.syntax().into() };
                ast::Stmt::Expr(ast::Expr { kind, span: name.span.to(&value.span) })
            }
            Action::If { condition, then, otherwise } => {
                ast::Stmt::If { condition: condition.syntax(), then: block(then), otherwise: block(otherwise) }
            }
        }
    }
}

/// In the order of the text.
pub fn evaluations(actions: &[Action]) -> Vec<Evaluation<'_>> {
    let mut found = Vec::new();
    for action in actions {
        match action {
            Action::Set(name, value) => found.push(Evaluation { assigned_to: Some(name), term: value }),
            Action::If { condition, then, otherwise } => {
                found.push(Evaluation { assigned_to: None, term: condition });
                found.extend(evaluations(then));
                found.extend(evaluations(otherwise));
            }
        }
    }
    found
}

/// Puts what `replace` gives in the place of each assignment.
pub fn rewrite(actions: &mut Vec<Action>, replace: &impl Fn(Name, Term) -> Vec<Action>) {
    for action in std::mem::take(actions) {
        match action {
            Action::Set(name, value) => actions.extend(replace(name, value)),
            Action::If { condition, mut then, mut otherwise } => {
                rewrite(&mut then, replace);
                rewrite(&mut otherwise, replace);
                actions.push(Action::If { condition, then, otherwise });
            }
        }
    }
}
