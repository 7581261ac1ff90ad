//! The JavaScript of guards and actions. What would mean something else on integers is refused.

use super::code::{Action, Form, Term};
use super::names::Identifiers;
use crate::base::error::{Error, Result};
use crate::base::source::{Span, Text};
use crate::lang::ast::{Expr, ExprKind, Name};
use crate::lang::operators::{Binary, Unary};
use crate::lang::parse::{self, Parser};
use crate::lang::types::Interval;

const SUPPORTED: &str = "scripts may use booleans, integers and strings, with `=`, `+`, `-`, `*`, `%`, `++`, `+=`, \
    comparisons, `!`, `&&`, `||`, `? :` and `if`";

/// Reads the scripts of one model.
pub struct Scripts<'a> {
    pub identifiers: &'a mut Identifiers,
    pub model: usize,
    /// What the identifiers of the model's own variables begin with.
    pub prefix: String,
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

    /// The condition, and the assignment if the guard is one.
    pub fn guard(&mut self, text: &Text, owner: &str) -> Result<(Option<Term>, Option<Action>)> {
        let mut script = self.script(text);
        parse::whole(text, |parser| script.guard(parser))
            .map_err(|error| error.help(format!("this is the guard of {owner}")))
    }

    /// A script that says `global.` anywhere runs wholly in the global scope.
    fn script(&mut self, text: &Text) -> Script<'_> {
        let is_global = text.value.contains("global.");
        let (scope, prefix) = if is_global { (None, "global_") } else { (Some(self.model), &*self.prefix) };
        Script { identifiers: self.identifiers, scope, prefix }
    }
}

struct Script<'a> {
    identifiers: &'a mut Identifiers,
    scope: Option<usize>,
    prefix: &'a str,
}

fn unsupported(span: &Span, what: &str) -> Error {
    Error::at(span, format!("{what} is not supported in a GraphWalker script")).help(SUPPORTED)
}

impl Script<'_> {
    fn guard(&mut self, parser: &mut Parser) -> Result<(Option<Term>, Option<Action>)> {
        let written = if parser.at_end() || parser.at(";") { None } else { Some(parser.expression()?) };
        while parser.accept(";") {}
        let Some(written) = written else { return Ok((None, None)) };
        match &written.kind {
            ExprKind::Assign { operator: None, value, .. } if matches!(value.kind, ExprKind::Bool(_)) => {
                Ok((Some(self.term(value)?), Some(self.assignment(&written)?)))
            }
            _ => Ok((Some(self.term(&written)?), None)),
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
        parser.expect("if")?;
        parser.expect("(")?;
        let condition = self.term(&parser.expression()?)?;
        parser.expect(")")?;
        let then = self.statement(parser)?;
        let otherwise = if parser.accept("else") { self.statement(parser)? } else { Vec::new() };
        Ok(Action::If(condition, then, otherwise))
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
        let (target, operator, value) = match &written.kind {
            ExprKind::Assign { target, operator, value } => (target, *operator, self.term(value)?),
            ExprKind::Postfix { target, change } => {
                let operator = if *change > 0 { Binary::Add } else { Binary::Subtract };
                (target, Some(operator), Form::Number(1).at(span))
            }
            _ => return self.term(written).and(Err(unsupported(span, "a statement that assigns nothing"))),
        };
        let target = self.term(target)?;
        let Some(variable) = target.as_variable() else { return Err(Error::at(&target.span, "expected a variable")) };
        let name = Name { text: variable.to_owned(), span: target.span.clone() };
        Ok(match operator {
            Some(operator) => {
                Action::Set(name, Form::Binary(supported(operator, span)?, [target, value].into()).at(span))
            }
            None => Action::Set(name, value),
        })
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
        Ok(Form::Variable(self.identifiers.variable(self.scope, self.prefix, name, span)))
    }

    fn binary(&mut self, operator: Binary, left: &Expr, right: &Expr) -> Result<Form> {
        let fraction = |side: &Expr| match side.kind {
            ExprKind::Decimal(number) if operator.is_comparison() && number.fract() != 0.0 => Some(number),
            _ => None,
        };
        let is_less = matches!(operator, Binary::Less | Binary::LessOrEqual);
        let (whole, fraction, span, must_be_below) = match (fraction(left), fraction(right)) {
            (_, Some(fraction)) => (self.term(left)?, fraction, &right.span, is_less),
            (Some(fraction), _) => (self.term(right)?, fraction, &left.span, !is_less),
            (None, None) => return Ok(Form::Binary(operator, [self.term(left)?, self.term(right)?].into())),
        };
        // No integer lies between the fraction and its floor.
        let floor = integer(fraction.floor() as i64, span)?.at(span);
        let [below, above] =
            [Binary::LessOrEqual, Binary::Greater].map(|operator| whole.clone().combined(operator, floor.clone()));
        Ok(match operator {
            Binary::Equal => Form::All(vec![below, above]),
            Binary::NotEqual => Form::Any(vec![below, above]),
            _ if must_be_below => below.form,
            _ => above.form,
        })
    }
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
    let fits = Interval::INT.contains(number);
    fits.then_some(Form::Number(number)).ok_or_else(|| Error::at(span, "overflow: this number does not fit in 32 bits"))
}
