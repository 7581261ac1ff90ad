//! Translates the statements and expressions of one script. Each method appends the actions that it needs to `out`.

use std::rc::Rc;

use super::scopes::{Binding, Block, Definitions, undeclared};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::source::Span;
use crate::formats::graphwalker::code::{self, Action, Dynamic, Form, Term};
use crate::formats::graphwalker::js::ast::{self, Expr, ExprKind, Function, Keyword, Stmt};
use crate::formats::graphwalker::js::unsupported;
use crate::formats::graphwalker::kind::Kind;
use crate::formats::graphwalker::names::{Identifiers, Scope};
use crate::formats::graphwalker::numbers::{self, integer};
use crate::model::lang::ast::Name;
use crate::model::lang::cursor::nested_too_deeply;
use crate::model::lang::operators::Unary;

pub struct Script<'a> {
    identifiers: &'a mut Identifiers,
    pub(super) definitions: &'a mut Definitions,
    scope: Scope,
    /// The open blocks, from the outermost to the innermost. The top level is not among them.
    pub(super) blocks: Vec<Block>,
    /// The functions that are running, each with the variable for its result.
    pub(super) calls: Vec<(Rc<Function>, Name)>,
    /// The variables that last only as long as the script runs.
    pub locals: Vec<Name>,
    depth: usize,
}

impl<'a> Script<'a> {
    pub fn new(identifiers: &'a mut Identifiers, definitions: &'a mut Definitions, scope: Scope) -> Self {
        let (blocks, calls, locals) = Default::default();
        Script { identifiers, definitions, scope, blocks, calls, locals, depth: 0 }
    }

    pub fn whole(mut self, body: &[Stmt]) -> Result<Vec<Action>> {
        let mut actions = Vec::new();
        self.body(body, &mut actions)?;

        // `var` gives a variable that does not exist yet the value `undefined`, as the script begins.
        let are_set = code::set_before_read(&actions);
        let mut whole = Vec::new();
        for name in ast::hoisted(body) {
            let variable = self.target(name)?;
            if !are_set.contains(variable.text.as_str()) {
                let exists = Term::dynamic(Dynamic::IsSet(variable.text.clone()), &name.span);
                let then = vec![Action::Set(variable, Term::only(Kind::Undefined, &name.span))];
                whole.push(Action::If { condition: exists.negated(), then, otherwise: Vec::new() });
            }
        }
        whole.extend(actions);
        whole.extend(self.locals.into_iter().map(Action::end_scope));
        Ok(whole)
    }

    /// Translates the body of a script or a function. The functions that it defines are known already.
    pub fn body(&mut self, statements: &[Stmt], out: &mut Vec<Action>) -> Result<()> {
        let mut others = statements.iter().filter(|statement| !matches!(statement, Stmt::Function(..)));
        others.try_for_each(|statement| self.statement(statement, out))
    }

    fn statements(&mut self, statements: &[Stmt]) -> Result<Vec<Action>> {
        let mut actions = Vec::new();
        self.depth += 1;
        statements.iter().try_for_each(|statement| self.statement(statement, &mut actions))?;
        self.depth -= 1;
        Ok(actions)
    }

    fn statement(&mut self, statement: &Stmt, out: &mut Vec<Action>) -> Result<()> {
        match statement {
            Stmt::Expr(expr) => self.effect(expr, out)?,
            Stmt::Declare(Keyword::Var, _, None) => {}
            Stmt::Declare(keyword, name, value) => {
                let undefined = Term::only(Kind::Undefined, &name.span);
                let value = value.as_ref().map_or(Ok(undefined), |value| self.value(value, out))?;
                out.push(Action::Set(self.declared(*keyword, name)?, value));
            }
            Stmt::Function(name, _) => return Err(unsupported(&name.span, "a function that is defined in a block")),
            Stmt::Block(statements) => {
                self.blocks.push(undeclared(statements));
                out.extend(self.statements(statements)?);
                self.blocks.pop();
            }
            Stmt::If(condition, then, otherwise) => {
                let condition = self.value(condition, out)?;
                out.push(Action::If {
                    condition,
                    then: self.statements(then)?,
                    otherwise: self.statements(otherwise)?,
                });
            }
            Stmt::Return(expr) => {
                let value = self.value(expr, out)?;
                let (_, result) =
                    self.calls.last().ok_or_else(|| Error::at(&expr.span, "`return` needs a function"))?;
                out.push(Action::Set(result.clone(), value));
            }
        }
        Ok(())
    }

    pub(super) fn local(&mut self, purpose: &str, span: &Span) -> Name {
        let local = Name { text: self.identifiers.added(&format!("local_{purpose}"), span), span: span.clone() };
        self.locals.push(local.clone());
        local
    }

    /// Gives `name` a variable in the innermost block.
    pub(super) fn bind(&mut self, name: &Name, is_constant: bool) -> Name {
        let local = self.local(&name.text, &name.span);
        let block = self.blocks.last_mut().expect("only names within a block are bound");
        block.insert(name.text.clone(), Binding::Variable { identifier: local.text.clone(), is_constant });
        local
    }

    fn declared(&mut self, keyword: Keyword, name: &Name) -> Result<Name> {
        match keyword {
            Keyword::Var => self.target(name),
            _ if self.blocks.is_empty() => Ok(self.variable(name)?.0),
            _ => Ok(self.bind(name, keyword == Keyword::Const)),
        }
    }

    /// What `name` means here, or `None` for a variable of the top level.
    pub(super) fn binding(&self, name: &str) -> Option<Binding> {
        let within = self.blocks.iter().rev().find_map(|block| block.get(name).cloned());
        within.or_else(|| Some(Binding::Function(self.definitions.function(&self.scope, name)?, 0)))
    }

    /// The variable that `name` means here, and whether it is a constant.
    fn variable(&mut self, Name { text, span }: &Name) -> Result<(Name, bool)> {
        let (text, is_constant) = match self.binding(text) {
            Some(Binding::Variable { identifier, is_constant }) => (identifier, is_constant),
            Some(Binding::Undeclared) => {
                return Err(Error::at(span, format!("`{text}` is used before it is declared")));
            }
            Some(Binding::Function(..)) => return Err(unsupported(span, "a function as a value")),
            None => {
                (self.identifiers.variable(&self.scope, text, span), self.definitions.is_constant(&self.scope, text))
            }
        };
        Ok((Name { text, span: span.clone() }, is_constant))
    }

    fn target(&mut self, name: &Name) -> Result<Name> {
        match self.variable(name)? {
            (_, true) => Err(Error::at(&name.span, format!("`{}` is a constant, and cannot be assigned", name.text))),
            (variable, false) => Ok(variable),
        }
    }

    /// Runs `expr`, whose value nothing needs.
    fn effect(&mut self, expr: &Expr, out: &mut Vec<Action>) -> Result<()> {
        match &expr.kind {
            ExprKind::Postfix(parts) => self.effect(&parts[1], out),
            ExprKind::Sequence(parts) => parts.iter().try_for_each(|part| self.effect(part, out)),
            ExprKind::Assign(..) | ExprKind::Call(..) => self.value(expr, out).map(drop),
            _ => {
                // It may still read an unset variable.
                let condition = self.value(expr, out)?;
                out.push(Action::If { condition, then: Vec::new(), otherwise: Vec::new() });
                Ok(())
            }
        }
    }

    /// Translates an expression. The term must be evaluated right after the actions that this appends.
    pub fn value(&mut self, expr: &Expr, out: &mut Vec<Action>) -> Result<Term> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return Err(nested_too_deeply(&expr.span));
        }
        self.definitions.count_inlined(usize::from(!self.calls.is_empty()), &expr.span)?;
        let form = self.form(expr, out)?;
        self.depth -= 1;
        Ok(form.at(&expr.span))
    }

    fn form(&mut self, Expr { kind, span }: &Expr, out: &mut Vec<Action>) -> Result<Form> {
        if let Some((side, operator, fraction)) = numbers::compared_with_fraction(kind) {
            let floor = integer(fraction.floor(), span)?;
            return Ok(numbers::compare_by_floor(self.value(side, out)?, operator, floor, span));
        }
        Ok(match kind {
            ExprKind::Number(number) => Form::Number(integer(*number, span)?),
            ExprKind::String(text) => Form::String(self.identifiers.string(text)),
            ExprKind::Bool(truth) => Form::Bool(*truth),
            ExprKind::Null => Term::only(Kind::Null, span).form,
            ExprKind::Name(name) if name == "undefined" => Term::only(Kind::Undefined, span).form,
            ExprKind::Name(name) if name == "NaN" => Term::only(Kind::NaN, span).form,
            ExprKind::Name(text) => {
                Form::Variable(self.variable(&Name { text: text.clone(), span: span.clone() })?.0.text)
            }
            ExprKind::Not(operand) => Form::Unary(Unary::Not, self.value(operand, out)?.into()),
            ExprKind::Negate(operand) => Form::Unary(Unary::Negate, self.value(operand, out)?.into()),
            ExprKind::TypeOf(operand) => self.type_of(operand, out)?,
            ExprKind::Binary(operator, sides) => {
                let mut sides = self.values(sides, out)?;
                sides.remove(0).combined(*operator, sides.remove(0)).form
            }
            ExprKind::Identical(sides) => Form::Dynamic(Dynamic::Identical, self.values(sides, out)?),
            ExprKind::All(operands) => self.short_circuit(operands, true, out)?,
            ExprKind::Any(operands) => self.short_circuit(operands, false, out)?,
            ExprKind::Conditional(parts) => self.conditional(parts, out)?,
            ExprKind::Assign(name, value) => {
                let (target, value) = (self.target(name)?, self.value(value, out)?);
                out.push(Action::Set(target.clone(), value));
                Form::Variable(target.text)
            }
            ExprKind::Postfix(parts) => self.values(&parts[..], out)?.remove(0).form,
            ExprKind::Sequence(parts) => {
                let (last, earlier) = parts.split_last().expect("a sequence has parts");
                earlier.iter().try_for_each(|part| self.effect(part, out))?;
                self.value(last, out)?.form
            }
            ExprKind::Call(name, arguments) => self.call(name, arguments, out)?,
            ExprKind::Function(_) => return Err(unsupported(span, "a function as a value")),
        })
    }

    /// Translates each expression separately into its actions and its term.
    fn each_separately(&mut self, exprs: &[Expr]) -> Result<Vec<(Vec<Action>, Term)>> {
        let mut parts = Vec::new();
        for expr in exprs {
            let mut actions = Vec::new();
            let term = self.value(expr, &mut actions)?;
            parts.push((actions, term));
        }
        Ok(parts)
    }

    /// Translates operands from left to right. A value is saved in a local where a later operand could change it.
    pub(super) fn values(&mut self, exprs: &[Expr], out: &mut Vec<Action>) -> Result<Vec<Term>> {
        let parts = self.each_separately(exprs)?;
        let last_acting = parts.iter().rposition(|(actions, _)| !actions.is_empty()).unwrap_or(0);
        let mut terms = Vec::new();
        for (position, (actions, mut term)) in parts.into_iter().enumerate() {
            out.extend(actions);
            if position < last_acting && !term.reads().is_empty() {
                let aside = self.local("value", &term.span);
                let read = Term::variable(&aside.text, &aside.span);
                out.push(Action::Set(aside, std::mem::replace(&mut term, read)));
            }
            terms.push(term);
        }
        Ok(terms)
    }

    /// Translates `&&` or `||`. Each operand is evaluated only if the truth of the one before is `goes_on`.
    fn short_circuit(&mut self, operands: &[Expr], goes_on: bool, out: &mut Vec<Action>) -> Result<Form> {
        let mut parts = self.each_separately(operands)?;
        out.append(&mut parts[0].0);
        if parts.iter().all(|(actions, _)| actions.is_empty()) {
            let terms = parts.into_iter().map(|(_, term)| term).collect();
            return Ok(if goes_on { Form::All(terms) } else { Form::Any(terms) });
        }

        let result = self.local("value", &operands[0].span);
        let so_far = Term::variable(&result.text, &result.span);
        let condition = if goes_on { so_far } else { so_far.negated() };
        out.push(Action::Set(result.clone(), parts.remove(0).1));
        for (mut then, term) in parts {
            then.push(Action::Set(result.clone(), term));
            out.push(Action::If { condition: condition.clone(), then, otherwise: Vec::new() });
        }
        Ok(Form::Variable(result.text))
    }

    fn conditional(&mut self, parts: &[Expr; 3], out: &mut Vec<Action>) -> Result<Form> {
        let condition = self.value(&parts[0], out)?;
        let (mut then, mut otherwise) = (Vec::new(), Vec::new());
        let (first, second) = (self.value(&parts[1], &mut then)?, self.value(&parts[2], &mut otherwise)?);
        if then.is_empty() && otherwise.is_empty() {
            return Ok(Form::Conditional([condition, first, second].into()));
        }
        let result = self.local("value", &condition.span);
        then.push(Action::Set(result.clone(), first));
        otherwise.push(Action::Set(result.clone(), second));
        out.push(Action::If { condition, then, otherwise });
        Ok(Form::Variable(result.text))
    }

    /// `typeof` is the one way to look at an unset variable.
    fn type_of(&mut self, operand: &Expr, out: &mut Vec<Action>) -> Result<Form> {
        for kind in Kind::ALL {
            self.identifiers.string(kind.type_name());
        }
        let (mut term, span) = (self.value(operand, out)?, &operand.span);
        if let ExprKind::Name(name) = &operand.kind
            && let (None, Some(variable)) = (self.binding(name), term.as_variable())
        {
            let exists = Term::dynamic(Dynamic::IsSet(variable.to_owned()), span);
            term = Form::Conditional([exists, term, Term::only(Kind::Undefined, span)].into()).at(span);
        }
        Ok(Form::Dynamic(Dynamic::TypeOf, vec![term]))
    }
}
