//! The JavaScript of guards and actions. What would mean something else on integers is refused.

use super::code::{Action, Form, Term};
use super::names::{Identifiers, Scope};
use crate::base::error::{Error, Result};
use crate::base::source::{Span, Text};
use crate::lang::ast::{Expr, ExprKind, Name, number_too_large};
use crate::lang::operators::{Binary, Unary};
use crate::lang::parse::{self, Parser};
use crate::lang::types::Interval;

const SUPPORTED: &str = "scripts may use booleans, integers and strings, with `=`, `+`, `-`, `*`, `%`, `++`, `+=`, \
    comparisons, `!`, `&&`, `||`, `? :` and `if`";

/// Reads the scripts of one model.
pub struct Scripts<'a> {
    pub identifiers: &'a mut Identifiers,
    pub scope: Scope,
}

#[derive(Default)]
pub struct Guard {
    /// `None` for an empty guard.
    pub condition: Option<Term>,
    /// A guard such as `done = true` also assigns.
    pub assignment: Option<Action>,
}

impl Scripts<'_> {
    /// `owner` describes the element that has the scripts.
    pub fn actions(&mut self, scripts: &[Text], owner: &str) -> Result<Vec<Action>> {
        let mut actions = Vec::new();
        for text in scripts {
            let mut script = self.script(text);
            let statements = parse::whole(text, |parser| parser.until_end(|parser| script.statement(parser)));
            actions.extend(statements.map_err(|error| error.help(format!("this is an action of {owner}")))?.concat());
        }
        Ok(actions)
    }

    pub fn guard(&mut self, text: &Text, owner: &str) -> Result<Guard> {
        let mut script = self.script(text);
        parse::whole(text, |parser| script.guard(parser))
            .map_err(|error| error.help(format!("this is the guard of {owner}")))
    }

    /// A script that says `global.` anywhere runs wholly in the global scope.
    fn script(&mut self, text: &Text) -> Script<'_> {
        let scope = if text.value.contains("global.") { Scope::global() } else { self.scope.clone() };
        Script { identifiers: self.identifiers, scope }
    }
}

struct Script<'a> {
    identifiers: &'a mut Identifiers,
    scope: Scope,
}

fn unsupported(span: &Span, what: &str) -> Error {
    Error::at(span, format!("{what} is not supported in a GraphWalker script")).help(SUPPORTED)
}

impl Script<'_> {
    fn guard(&mut self, parser: &mut Parser) -> Result<Guard> {
        let written = if parser.at_end() || parser.at(";") { None } else { Some(parser.expression()?) };
        while parser.accept(";") {}
        let Some(written) = written else { return Ok(Guard::default()) };
        match &written.kind {
            ExprKind::Assign { operator: None, value, .. } if matches!(value.kind, ExprKind::Bool(_)) => {
                Ok(Guard { condition: Some(self.term(value)?), assignment: Some(self.assignment(&written)?) })
            }
            _ => Ok(Guard { condition: Some(self.term(&written)?), assignment: None }),
        }
    }

    fn statement(&mut self, parser: &mut Parser) -> Result<Vec<Action>> {
        parser.nested(|parser| match parser.peek(0) {
            ";" => parser.expect(";").map(|()| Vec::new()),
            "{" => self.block(parser),
            "if" => Ok(vec![self.choice(parser)?]),
            word @ ("for" | "while" | "do" | "switch" | "function" | "return" | "try" | "throw" | "delete") => {
                Err(unsupported(&parser.span(), &format!("`{word}`")))
            }
            _ => self.assignments(parser),
        })
    }

    fn block(&mut self, parser: &mut Parser) -> Result<Vec<Action>> {
        parser.expect("{")?;
        let mut actions = Vec::new();
        while !parser.accept("}") {
            actions.extend(self.statement(parser)?);
        }
        Ok(actions)
    }

    fn choice(&mut self, parser: &mut Parser) -> Result<Action> {
        let condition = self.term(&parser.condition_after("if")?)?;
        let then = self.statement(parser)?;
        let otherwise = if parser.accept("else") { self.statement(parser)? } else { Vec::new() };
        Ok(Action::If { condition, then, otherwise })
    }

    /// JavaScript needs no `;` at the end of a line.
    fn assignments(&mut self, parser: &mut Parser) -> Result<Vec<Action>> {
        if matches!(parser.peek(0), "var" | "let" | "const") && parser.is_word(1) {
            parser.advance();
        }
        let actions = parser.separated(|parser| self.assignment(&parser.expression()?))?;
        let is_ended = parser.accept(";") || parser.at("}") || parser.at_end() || parser.at_new_line();
        if is_ended { Ok(actions) } else { Err(parser.unexpected("`;`")) }
    }

    fn assignment(&mut self, written: &Expr) -> Result<Action> {
        let span = &written.span;
        let (target, operator, mut value) = match &written.kind {
            ExprKind::Assign { target, operator, value } => (target, *operator, self.term(value)?),
            ExprKind::Postfix { target, change } => {
                let operator = if *change > 0 { Binary::Add } else { Binary::Subtract };
                (target, Some(operator), Form::Number(1).at(span))
            }
            _ => {
                // A call, say, is better refused as what it is.
                self.term(written)?;
                return Err(unsupported(span, "a statement that assigns nothing"));
            }
        };

        let target = self.term(target)?;
        let Some(variable) = target.as_variable() else { return Err(Error::at(&target.span, "expected a variable")) };
        let name = Name { text: variable.to_owned(), span: target.span.clone() };
        if let Some(operator) = operator {
            value = Form::Binary(supported(operator, span)?, [target, value].into()).at(span);
        }
        Ok(Action::Set(name, value))
    }

    fn term(&mut self, written: &Expr) -> Result<Term> {
        let span = &written.span;
        let form = match &written.kind {
            ExprKind::Number(_) if is_octal(span.text()) => return Err(unsupported(span, "a number with a leading 0")),
            ExprKind::Number(number) => integer(*number, span)?,
            ExprKind::Decimal(number) if number.fract() == 0.0 => integer(*number as i64, span)?,
            ExprKind::Decimal(_) => return Err(unsupported(span, "a fraction outside a comparison")),
            ExprKind::Bool(truth) => Form::Bool(*truth),
            ExprKind::Quoted(text) if text.contains('\\') => return Err(unsupported(span, "an escape in a string")),
            ExprKind::Quoted(text) => Form::String(self.identifiers.string(text)),
            ExprKind::Name(name) => self.variable(name, span)?,
            ExprKind::Member(owner, member) if owner.as_name() == Some("global") => {
                self.variable(&member.text, span)?
            }
            ExprKind::Unary(operator @ (Unary::Not | Unary::Negate), operand) => {
                Form::Unary(*operator, self.term(operand)?.into())
            }
            ExprKind::Binary(operator, left, right) => self.binary(supported(*operator, span)?, left, right)?,
            ExprKind::All(operands) => Form::All(self.terms(operands)?),
            ExprKind::Any(operands) => Form::Any(self.terms(operands)?),
            ExprKind::Conditional { condition, then, otherwise } => {
                Form::Conditional([self.term(condition)?, self.term(then)?, self.term(otherwise)?].into())
            }
            ExprKind::Assign { .. } | ExprKind::Postfix { .. } => {
                return Err(unsupported(span, "an assignment inside an expression"));
            }
            ExprKind::Call(..) => return Err(unsupported(span, "a call")),
            ExprKind::Index(..) => return Err(unsupported(span, "an array")),
            ExprKind::Member(..) | ExprKind::List(_) => return Err(unsupported(span, "an object")),
            _ => return Err(unsupported(span, "this operator")),
        };
        Ok(form.at(span))
    }

    fn terms(&mut self, written: &[Expr]) -> Result<Vec<Term>> {
        written.iter().map(|operand| self.term(operand)).collect()
    }

    fn variable(&mut self, name: &str, span: &Span) -> Result<Form> {
        if matches!(name, "null" | "undefined" | "NaN" | "Infinity" | "this" | "new" | "typeof") {
            return Err(unsupported(span, &format!("`{name}`")));
        }
        Ok(Form::Variable(self.identifiers.variable(&self.scope, name, span)))
    }

    fn binary(&mut self, operator: Binary, left: &Expr, right: &Expr) -> Result<Form> {
        if operator.is_comparison() {
            if let Some(fraction) = as_fraction(right) {
                return compare_with_fraction(self.term(left)?, operator, fraction, &right.span);
            }
            if let Some(fraction) = as_fraction(left) {
                return compare_with_fraction(self.term(right)?, mirrored(operator), fraction, &left.span);
            }
        }
        Ok(Form::Binary(operator, [self.term(left)?, self.term(right)?].into()))
    }
}

fn as_fraction(written: &Expr) -> Option<f64> {
    match written.kind {
        ExprKind::Decimal(number) if number.fract() != 0.0 => Some(number),
        _ => None,
    }
}

/// The comparison that says the same with its sides exchanged.
fn mirrored(comparison: Binary) -> Binary {
    match comparison {
        Binary::Less => Binary::Greater,
        Binary::LessOrEqual => Binary::GreaterOrEqual,
        Binary::Greater => Binary::Less,
        Binary::GreaterOrEqual => Binary::LessOrEqual,
        symmetric => symmetric,
    }
}

/// No integer lies between a fraction and its floor. Even `==`, which is never true, still reads its left side.
fn compare_with_fraction(left: Term, comparison: Binary, fraction: f64, span: &Span) -> Result<Form> {
    let floor = integer(fraction.floor() as i64, span)?.at(span);
    let below = left.clone().combined(Binary::LessOrEqual, floor.clone());
    let above = left.combined(Binary::Greater, floor);
    Ok(match comparison {
        Binary::Equal => Form::All(vec![below, above]),
        Binary::NotEqual => Form::Any(vec![below, above]),
        Binary::Less | Binary::LessOrEqual => below.form,
        _ => above.form,
    })
}

fn supported(operator: Binary, span: &Span) -> Result<Binary> {
    match operator {
        Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Remainder => Ok(operator),
        _ if operator.is_comparison() => Ok(operator),
        Binary::Divide => Err(unsupported(span, "division, which gives a fraction,")),
        _ => Err(unsupported(span, "this operator")),
    }
}

fn is_octal(written: &str) -> bool {
    matches!(written.trim_start_matches(['-', '+', ' ']).as_bytes(), [b'0', b'0'..=b'9', ..])
}

fn integer(number: i64, span: &Span) -> Result<Form> {
    if Interval::INT.contains(number) { Ok(Form::Number(number)) } else { Err(number_too_large(span)) }
}
