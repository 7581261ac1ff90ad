//! Expressions, by precedence climbing.

use super::Parser;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::model::lang::ast::{Binder, Expr, ExprKind, Quantifier, number_too_large};
use crate::model::lang::lexer::Kind;
use crate::model::lang::operators::{Binary, Unary};

#[derive(Clone, Copy)]
enum Infix {
    Or,
    Imply,
    Xor,
    And,
    In,
    Range,
    Power,
    Plain(Binary),
}

/// How tightly an operator binds, from the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    /// Looser than any operator.
    Whole,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equality,
    Order,
    Range,
    Extreme,
    Shift,
    Sum,
    Product,
    Power,
    Prefix,
    /// Tighter than any operator.
    Operand,
}

fn infix(token: &str) -> Option<(Infix, Level)> {
    Some(match token {
        "||" | "or" => (Infix::Or, Level::Or),
        "imply" => (Infix::Imply, Level::Or),
        "&&" | "and" => (Infix::And, Level::And),
        "|" => (Infix::Plain(Binary::BitOr), Level::BitOr),
        "^" => (Infix::Plain(Binary::BitXor), Level::BitXor),
        "&" => (Infix::Plain(Binary::BitAnd), Level::BitAnd),
        "==" | "===" => (Infix::Plain(Binary::Equal), Level::Equality),
        "!=" | "!==" => (Infix::Plain(Binary::NotEqual), Level::Equality),
        "<" => (Infix::Plain(Binary::Less), Level::Order),
        "<=" => (Infix::Plain(Binary::LessOrEqual), Level::Order),
        ">" => (Infix::Plain(Binary::Greater), Level::Order),
        ">=" => (Infix::Plain(Binary::GreaterOrEqual), Level::Order),
        "in" => (Infix::In, Level::Order),
        ".." => (Infix::Range, Level::Range),
        "<?" => (Infix::Plain(Binary::Min), Level::Extreme),
        ">?" => (Infix::Plain(Binary::Max), Level::Extreme),
        "<<" => (Infix::Plain(Binary::ShiftLeft), Level::Shift),
        ">>" => (Infix::Plain(Binary::ShiftRight), Level::Shift),
        "+" => (Infix::Plain(Binary::Add), Level::Sum),
        "-" => (Infix::Plain(Binary::Subtract), Level::Sum),
        "*" => (Infix::Plain(Binary::Multiply), Level::Product),
        "/" => (Infix::Plain(Binary::Divide), Level::Product),
        "%" => (Infix::Plain(Binary::Remainder), Level::Product),
        "**" => (Infix::Power, Level::Power),
        _ => return None,
    })
}

/// UPPAAL has a few operators of its own, and lacks those that obscov adds.
fn uppaal_infix(token: &str) -> Option<(Infix, Level)> {
    match token {
        "xor" => Some((Infix::Xor, Level::Or)),
        "=<" => infix("<="),
        "=>" => infix(">="),
        "in" | ".." => None,
        _ => infix(token),
    }
}

/// For an assignment's token, the operator that it applies first, if any.
fn assignment(token: &str) -> Option<Option<Binary>> {
    if matches!(token, "=" | ":=") {
        return Some(None);
    }
    match infix(token.strip_suffix('=')?)? {
        (Infix::Plain(operator), _) if !operator.is_comparison() => Some(Some(operator)),
        _ => None,
    }
}

/// Whether `operator` only adds an operand to `left`, as the second `&&` does in `a && b && c`.
fn continues(operator: Infix, left: &Expr) -> bool {
    matches!((operator, &left.kind), (Infix::And, ExprKind::All(_)) | (Infix::Or, ExprKind::Any(_)))
}

fn combine(operator: Infix, mut left: Expr, right: Expr) -> ExprKind {
    if continues(operator, &left)
        && let ExprKind::All(operands) | ExprKind::Any(operands) = &mut left.kind
    {
        operands.push(right);
        return left.kind;
    }
    match operator {
        Infix::And => ExprKind::All(vec![left, right]),
        Infix::Or => ExprKind::Any(vec![left, right]),
        Infix::Imply => ExprKind::Any(vec![negated(left), right]),
        Infix::Xor => ExprKind::Binary(Binary::NotEqual, negated(left).into(), negated(right).into()),
        Infix::In => ExprKind::In(left.into(), right.into()),
        Infix::Range => ExprKind::Range(left.into(), right.into()),
        Infix::Power => ExprKind::Power(left.into(), right.into()),
        Infix::Plain(operator) => ExprKind::Binary(operator, left.into(), right.into()),
    }
}

fn negated(condition: Expr) -> Expr {
    let span = condition.span.clone();
    Expr { kind: ExprKind::Unary(Unary::Not, condition.into()), span }
}

impl Parser<'_> {
    /// The infix operator at the look-ahead position `ahead`, if there is one.
    fn infix(&self, ahead: usize) -> Option<(Infix, Level)> {
        if self.is_uppaal() { uppaal_infix(self.peek(ahead)) } else { infix(self.peek(ahead)) }
    }

    pub(super) fn is_infix(&self, ahead: usize) -> bool {
        self.infix(ahead).is_some()
    }

    fn finish(&self, start: &Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    pub fn expression(&mut self) -> Result<Expr> {
        let start = self.span();
        let left = self.tighter_than(Level::Whole)?;
        let is_receiver_mark = self.is_uppaal() && matches!(self.peek(1), "" | ";" | "}");
        if !is_receiver_mark && self.accept("?") {
            let then = self.nested(Parser::expression)?.into();
            self.expect(":")?;
            let otherwise = self.nested(Parser::expression)?.into();
            return Ok(self.finish(&start, ExprKind::Conditional { condition: left.into(), then, otherwise }));
        }
        if let Some(operator) = assignment(self.peek(0)) {
            self.advance();
            let value = self.nested(Parser::expression)?.into();
            return Ok(self.finish(&start, ExprKind::Assign { target: left.into(), operator, value }));
        }
        Ok(left)
    }

    /// The condition of a statement. In UPPAAL, other expressions may come before it, with commas between them.
    pub(super) fn condition(&mut self) -> Result<Expr> {
        let first = self.expression()?;
        if !self.is_uppaal() || !self.accept(",") {
            return Ok(first);
        }
        let start = first.span.clone();
        let rest = self.nested(Parser::condition)?;
        Ok(self.finish(&start, ExprKind::Comma(first.into(), rest.into())))
    }

    /// An expression, and then the token `end`.
    pub(super) fn expression_before(&mut self, end: &str) -> Result<Expr> {
        let expr = self.expression()?;
        self.expect(end)?;
        Ok(expr)
    }

    /// An expression of operators that bind tighter than `outer`. All of them group from the left.
    pub(super) fn tighter_than(&mut self, outer: Level) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.span();
            let mut left = parser.prefix()?;
            while let Some((operator, level)) = parser.infix(0)
                && level > outer
            {
                if !continues(operator, &left) {
                    parser.deepen()?;
                }
                parser.advance();
                let right = parser.tighter_than(level)?;
                left = parser.finish(&start, combine(operator, left, right));
            }
            Ok(left)
        })
    }

    fn prefix(&mut self) -> Result<Expr> {
        let start = self.span();
        let token = self.peek(0);
        if !matches!(token, "-" | "+" | "!" | "not" | "~" | "++" | "--") {
            return self.postfix();
        }
        self.advance();
        let operand = self.nested(Parser::prefix)?;
        let kind = match (token, &operand.kind) {
            ("+", _) => operand.kind,
            ("-", ExprKind::Number(number)) => ExprKind::Number(-number),
            ("-", ExprKind::Decimal(number)) => ExprKind::Decimal(-number),
            ("-", _) => ExprKind::Unary(Unary::Negate, operand.into()),
            ("~", _) => ExprKind::Unary(Unary::Complement, operand.into()),
            ("!" | "not", _) => ExprKind::Unary(Unary::Not, operand.into()),
            _ => {
                let operator = Some(if token == "++" { Binary::Add } else { Binary::Subtract });
                let value = self.finish(&start, ExprKind::Number(1)).into();
                ExprKind::Assign { target: operand.into(), operator, value }
            }
        };
        Ok(self.finish(&start, kind))
    }

    pub(super) fn postfix(&mut self) -> Result<Expr> {
        let start = self.span();
        let mut operand = self.primary()?;
        loop {
            let kind = if self.accept("[") {
                ExprKind::Index(operand.into(), self.expression_before("]")?.into())
            } else if self.accept("(") {
                ExprKind::Call(operand.into(), self.listed(")", Parser::expression)?)
            } else if self.accept(".") {
                ExprKind::Member(operand.into(), self.name()?)
            } else if self.accept("'") {
                ExprKind::Rate(operand.into())
            } else if self.accept("++") {
                ExprKind::Postfix { target: operand.into(), change: 1 }
            } else if self.accept("--") {
                ExprKind::Postfix { target: operand.into(), change: -1 }
            } else {
                return Ok(operand);
            };
            self.deepen()?;
            operand = self.finish(&start, kind);
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.span();
        let kind = match (self.kind(0), self.peek(0)) {
            (Kind::Number, _) => ExprKind::Number(self.number()?),
            (Kind::Decimal, _) => ExprKind::Decimal(self.advance().parse().unwrap_or(f64::INFINITY)),
            (Kind::Quoted, _) if self.is_uppaal() => ExprKind::String(self.name()?.text),
            (Kind::Quoted, _) => ExprKind::Quoted(self.name()?.text),
            (_, "true" | "false") => ExprKind::Bool(self.advance() == "true"),
            (_, "forall" | "exists" | "sum") if self.peek(1) == "(" && self.peek(3) == ":" => self.quantified()?,
            (Kind::Word, _) => ExprKind::Name(self.name()?.text),
            (_, "(") => {
                self.advance();
                return self.expression_before(")");
            }
            (_, "{") => {
                self.advance();
                ExprKind::List(self.listed("}", Parser::list_entry)?)
            }
            (_, "[") if !self.is_uppaal() => {
                self.advance();
                ExprKind::Sequence(self.listed("]", Parser::expression)?)
            }
            _ => return Err(self.unexpected("an expression")),
        };
        Ok(self.finish(&start, kind))
    }

    fn list_entry(&mut self) -> Result<Expr> {
        if self.peek(1) != ":" {
            return self.expression();
        }
        let field = self.name()?;
        self.expect(":")?;
        let (start, value) = (field.span.clone(), self.expression()?);
        Ok(self.finish(&start, ExprKind::Labelled(field, value.into())))
    }

    fn number(&mut self) -> Result<i64> {
        let span = self.span();
        let digits = self.advance().to_lowercase();
        let number = match digits.strip_prefix("0x") {
            Some(hexadecimal) => i64::from_str_radix(hexadecimal, 16),
            None => digits.parse(),
        };
        number.map_err(|_| number_too_large(&span))
    }

    fn quantified(&mut self) -> Result<ExprKind> {
        let quantifier = match self.advance() {
            "forall" => Quantifier::Forall,
            "exists" => Quantifier::Exists,
            _ => Quantifier::Sum,
        };
        self.expect("(")?;
        let binder = self.binder()?;
        self.expect(")")?;
        Ok(ExprKind::Quantified(quantifier, binder.into(), self.expression()?.into()))
    }

    pub fn binder(&mut self) -> Result<Binder> {
        let name = self.name()?;
        self.expect(":")?;
        if self.is_uppaal() {
            // A bound name cannot be assigned anyway.
            self.accept("const");
        }
        Ok(Binder { name, domain: self.type_expression()? })
    }
}
