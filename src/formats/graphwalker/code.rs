//! Scripts once they are read: assignments and `if`s, over expressions that change nothing.
//!
//! At first the values are JavaScript's, so `!0` is true and `0 || 5` is 5. `typing` then rewrites the code so that
//! each operator has operands of its own type, and no `Dynamic` is left.

use super::kind::Kind;
use super::names::needs_quotes;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{Map, OrderedSet, Set, grouped, reachable};
use crate::model::lang::ast::{self, Name};
use crate::model::lang::operators::{Binary, Unary};

/// The limit on the size of one term. Calls, and variables of several kinds, can double it with each level.
const MOST_NODES: usize = 20_000;

#[derive(Clone)]
pub struct Term {
    pub form: Form,
    pub span: Span,
}

#[derive(Clone)]
pub enum Form {
    Number(i64),
    Bool(bool),
    /// A string, like a variable, is known by the identifier that `Identifiers` has given it.
    String(String),
    Variable(String),
    Unary(Unary, Box<Term>),
    Binary(Binary, Box<[Term; 2]>),
    All(Vec<Term>),
    Any(Vec<Term>),
    /// The condition, the value if it holds, and the value otherwise.
    Conditional(Box<[Term; 3]>),
    Dynamic(Dynamic, Vec<Term>),
}

/// The operators and constants that only JavaScript has.
#[derive(Clone)]
pub enum Dynamic {
    /// `undefined`, `null` or `NaN`.
    Only(Kind),
    /// `===`.
    Identical,
    TypeOf,
    /// Whether anything has been assigned to this variable.
    IsSet(String),
    /// The value of a local variable whose script has ended.
    OutOfScope,
}

#[derive(Clone)]
pub enum Action {
    Set(Name, Term),
    If { condition: Term, then: Vec<Action>, otherwise: Vec<Action> },
}

/// A term that a script may evaluate.
#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    /// The variable that gets the value, or `None` for a condition.
    pub assigned_to: Option<&'a Name>,
    pub term: &'a Term,
}

impl<'a> Evaluation<'a> {
    pub fn target(&self) -> Option<&'a str> {
        self.assigned_to.map(|name| name.text.as_str())
    }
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

    pub fn dynamic(operator: Dynamic, span: &Span) -> Term {
        Form::Dynamic(operator, Vec::new()).at(span)
    }

    pub fn only(kind: Kind, span: &Span) -> Term {
        Term::dynamic(Dynamic::Only(kind), span)
    }

    pub fn combined(self, operator: Binary, right: Term) -> Term {
        let span = self.span.clone();
        Form::Binary(operator, [self, right].into()).at(&span)
    }

    pub fn negated(self) -> Term {
        let span = self.span.clone();
        Form::Unary(Unary::Not, self.into()).at(&span)
    }

    /// Joins the conditions by `&&`. Gives `None` if there are none.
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

    pub fn is_constant(&self) -> bool {
        matches!(self.form, Form::Number(_) | Form::Bool(_) | Form::String(_) | Form::Dynamic(Dynamic::Only(_), _))
    }

    pub fn operands(&self) -> &[Term] {
        match &self.form {
            Form::Unary(_, operand) => std::slice::from_ref(operand),
            Form::Binary(_, operands) => &operands[..],
            Form::Conditional(operands) => &operands[..],
            Form::All(operands) | Form::Any(operands) | Form::Dynamic(_, operands) => operands,
            Form::Number(_) | Form::Bool(_) | Form::String(_) | Form::Variable(_) => &[],
        }
    }

    /// The same operator on other operands, of which there must be as many.
    pub fn with_operands(&self, mut operands: Vec<Term>) -> Term {
        let mut next = || operands.remove(0);
        let form = match &self.form {
            Form::Unary(operator, _) => Form::Unary(*operator, next().into()),
            Form::Binary(operator, _) => Form::Binary(*operator, [next(), next()].into()),
            Form::Conditional(_) => Form::Conditional([next(), next(), next()].into()),
            Form::All(_) => Form::All(operands),
            Form::Any(_) => Form::Any(operands),
            Form::Dynamic(operator, _) => Form::Dynamic(operator.clone(), operands),
            Form::Number(_) | Form::Bool(_) | Form::String(_) | Form::Variable(_) => self.form.clone(),
        };
        form.at(&self.span)
    }

    /// The term and all terms within it, from left to right.
    pub fn parts(&self) -> impl Iterator<Item = &Term> {
        let mut open = vec![self];
        std::iter::from_fn(move || open.pop().inspect(|part| open.extend(part.operands().iter().rev())))
    }

    pub fn size(&self) -> usize {
        1 + self.operands().iter().map(Term::size).sum::<usize>()
    }

    pub fn check_size(&self) -> Result<()> {
        let message = || format!("this expression is too large: the limit is {} operators", grouped(MOST_NODES));
        if self.size() <= MOST_NODES { Ok(()) } else { Err(Error::at(&self.span, message())) }
    }

    pub fn within_limit(self) -> Result<Term> {
        self.check_size().map(|()| self)
    }

    /// A copy in which each outermost part for which `replacement` gives a term is replaced by that term.
    pub fn replaced(&self, replacement: &mut impl FnMut(&Term) -> Option<Term>) -> Term {
        replacement(self).unwrap_or_else(|| {
            self.with_operands(self.operands().iter().map(|operand| operand.replaced(replacement)).collect())
        })
    }

    /// Whether it gives `true` or `false`, whatever its operands are.
    pub fn is_boolean(&self) -> bool {
        match &self.form {
            Form::Bool(_) | Form::Unary(Unary::Not, _) | Form::Dynamic(Dynamic::Identical, _) => true,
            Form::Binary(operator, _) => operator.is_comparison(),
            Form::All(operands) | Form::Any(operands) => operands.iter().all(Term::is_boolean),
            _ => false,
        }
    }

    /// The variables that it may read.
    pub fn reads(&self) -> Vec<&str> {
        self.parts().filter_map(Term::as_variable).collect()
    }

    pub fn syntax(&self) -> ast::Expr {
        let operand = |position: usize| Box::new(self.operands()[position].syntax());
        let kind = match &self.form {
            Form::Number(number) => ast::ExprKind::Number(*number),
            Form::Bool(truth) => ast::ExprKind::Bool(*truth),
            Form::String(name) if needs_quotes(name) => ast::ExprKind::Quoted(name.clone()),
            Form::String(name) | Form::Variable(name) => ast::ExprKind::Name(name.clone()),
            Form::Unary(operator, _) => ast::ExprKind::Unary(*operator, operand(0)),
            Form::Binary(operator, _) => ast::ExprKind::Binary(*operator, operand(0), operand(1)),
            Form::All(operands) => ast::ExprKind::All(operands.iter().map(Term::syntax).collect()),
            Form::Any(operands) => ast::ExprKind::Any(operands.iter().map(Term::syntax).collect()),
            Form::Conditional(_) => {
                ast::ExprKind::Conditional { condition: operand(0), then: operand(1), otherwise: operand(2) }
            }
            Form::Dynamic(..) => unreachable!("typed code has none of JavaScript's own operators"),
        };
        ast::Expr { kind, span: self.span.clone() }
    }
}

impl Action {
    pub fn set(variable: &str, value: Form, span: &Span) -> Action {
        Action::Set(Name::new(variable, span), value.at(span))
    }

    pub fn end_scope(local: Name) -> Action {
        let nothing = Term::dynamic(Dynamic::OutOfScope, &local.span);
        Action::Set(local, nothing)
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

/// All terms that the actions may evaluate, in the order of the text.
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

/// The variables that the actions may assign.
pub fn assigned(actions: &[Action]) -> OrderedSet<&str> {
    evaluations(actions).iter().filter_map(Evaluation::target).collect()
}

/// The `sources`, and the variables that may be computed from them other than through a condition.
pub fn dependents<'a>(
    sources: impl IntoIterator<Item = &'a str>,
    evaluations: impl IntoIterator<Item = Evaluation<'a>>,
) -> OrderedSet<&'a str> {
    flows_from(sources, evaluations.into_iter().filter(|evaluation| !evaluation.term.is_boolean()), Term::reads)
}

/// The `sources`, and all variables that they flow into. An assignment lets the `origins` of its term flow into its target.
pub fn flows_from<'a>(
    sources: impl IntoIterator<Item = &'a str>,
    evaluations: impl IntoIterator<Item = Evaluation<'a>>,
    origins: fn(&Term) -> Vec<&str>,
) -> OrderedSet<&'a str> {
    let mut targets: Map<&str, Vec<&str>> = Map::default();
    for evaluation in evaluations {
        for origin in origins(evaluation.term) {
            targets.entry(origin).or_default().extend(evaluation.target());
        }
    }
    reachable(sources, |variable| targets.remove(variable).unwrap_or_default())
}

/// The variables that are assigned outside any `if`, before anything reads them.
pub fn set_before_read(actions: &[Action]) -> Set<&str> {
    let (mut read, mut set) = (Set::default(), Set::default());
    for action in actions {
        read.extend(evaluations(std::slice::from_ref(action)).iter().flat_map(|evaluation| evaluation.term.reads()));
        if let Action::Set(name, _) = action
            && !read.contains(name.text.as_str())
        {
            set.insert(name.text.as_str());
        }
    }
    set
}

pub fn rename(actions: &mut [Action], old: &str, new: &str) {
    for action in actions {
        let (Action::Set(_, term) | Action::If { condition: term, .. }) = action;
        *term = term.replaced(&mut |part| (part.as_variable() == Some(old)).then(|| Term::variable(new, &part.span)));
        match action {
            Action::Set(name, _) if name.text == old => name.text = new.to_owned(),
            Action::Set(..) => {}
            Action::If { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(|branch| rename(branch, old, new))
            }
        }
    }
}

/// Replaces each assignment by the actions that `replace` gives for it.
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
