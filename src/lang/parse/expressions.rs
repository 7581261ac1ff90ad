//! Expressions, by precedence climbing.

use super::Parser;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::lang::ast::{Binder, Expr, ExprKind, Quantifier};
use crate::lang::lexer::Kind;
use crate::lang::operators::{Binary, Unary};

#[derive(Clone, Copy)]
enum Infix {
    Or,
    Imply,
    And,
    In,
    Range,
    Plain(Binary),
}

/// How tightly `..` binds. A type such as `0..N - 1` is parsed from this level.
pub(super) const RANGE_LEVEL: u8 = 8;

/// The operator and its level; a higher level binds tighter.
fn infix(token: &str) -> Option<(Infix, u8)> {
    Some(match token {
        "||" | "or" => (Infix::Or, 1),
        "imply" => (Infix::Imply, 1),
        "&&" | "and" => (Infix::And, 2),
        "|" => (Infix::Plain(Binary::BitOr), 3),
        "^" => (Infix::Plain(Binary::BitXor), 4),
        "&" => (Infix::Plain(Binary::BitAnd), 5),
        "==" | "===" => (Infix::Plain(Binary::Equal), 6),
        "!=" | "!==" => (Infix::Plain(Binary::NotEqual), 6),
        "<" => (Infix::Plain(Binary::Less), 7),
        "<=" => (Infix::Plain(Binary::LessOrEqual), 7),
        ">" => (Infix::Plain(Binary::Greater), 7),
        ">=" => (Infix::Plain(Binary::GreaterOrEqual), 7),
        "in" => (Infix::In, 7),
        ".." => (Infix::Range, RANGE_LEVEL),
        "<?" => (Infix::Plain(Binary::Min), 9),
        ">?" => (Infix::Plain(Binary::Max), 9),
        "<<" => (Infix::Plain(Binary::ShiftLeft), 10),
        ">>" => (Infix::Plain(Binary::ShiftRight), 10),
        "+" => (Infix::Plain(Binary::Add), 11),
        "-" => (Infix::Plain(Binary::Subtract), 11),
        "*" => (Infix::Plain(Binary::Multiply), 12),
        "/" => (Infix::Plain(Binary::Divide), 12),
        "%" => (Infix::Plain(Binary::Remainder), 12),
        _ => return None,
    })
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

fn combine(operator: Infix, left: Expr, right: Expr) -> ExprKind {
    match (operator, left.kind) {
        (Infix::And, ExprKind::All(mut operands)) => {
            operands.push(right);
            ExprKind::All(operands)
        }
        (Infix::Or, ExprKind::Any(mut operands)) => {
            operands.push(right);
            ExprKind::Any(operands)
        }
        (operator, kind) => {
            let left = Expr { kind, span: left.span };
            match operator {
                Infix::And => ExprKind::All(vec![left, right]),
                Infix::Or => ExprKind::Any(vec![left, right]),
                Infix::Imply => {
                    let span = left.span.clone();
                    ExprKind::Any(vec![Expr { kind: ExprKind::Unary(Unary::Not, left.into()), span }, right])
                }
                Infix::In => ExprKind::In(left.into(), right.into()),
                Infix::Range => ExprKind::Range(left.into(), right.into()),
                Infix::Plain(operator) => ExprKind::Binary(operator, left.into(), right.into()),
            }
        }
    }
}

impl Parser<'_> {
    fn finish(&self, start: &Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    pub fn expression(&mut self) -> Result<Expr> {
        let start = self.span();
        let left = self.binary(1)?;
        if self.accept("?") {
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

    pub(super) fn binary(&mut self, lowest: u8) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.span();
            let mut left = parser.prefix()?;
            while let Some((operator, level)) = infix(parser.peek(0)).filter(|&(_, level)| level >= lowest) {
                let stays_flat =
                    matches!((operator, &left.kind), (Infix::And, ExprKind::All(_)) | (Infix::Or, ExprKind::Any(_)));
                if !stays_flat {
                    parser.deepen()?;
                }
                parser.advance();
                let right = parser.binary(level + 1)?;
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
                let index = self.expression()?;
                self.expect("]")?;
                ExprKind::Index(operand.into(), index.into())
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
            (Kind::Quoted, _) => ExprKind::Quoted(self.name()?.text),
            (_, "true" | "false") => ExprKind::Bool(self.advance() == "true"),
            (_, "forall" | "exists" | "sum") if self.peek(1) == "(" && self.peek(3) == ":" => self.quantified()?,
            (Kind::Word, _) => ExprKind::Name(self.name()?.text),
            (_, "(") => {
                self.advance();
                let inner = self.expression()?;
                self.expect(")")?;
                return Ok(inner);
            }
            (_, "{") => {
                self.advance();
                ExprKind::List(self.listed("}", Parser::expression)?)
            }
            _ => return Err(self.unexpected("an expression")),
        };
        Ok(self.finish(&start, kind))
    }

    pub fn number(&mut self) -> Result<i64> {
        if self.kind(0) != Kind::Number {
            return Err(self.unexpected("a number"));
        }
        let span = self.span();
        let digits = self.advance().to_lowercase();
        let number = match digits.strip_prefix("0x") {
            Some(hexadecimal) => i64::from_str_radix(hexadecimal, 16),
            None => digits.parse(),
        };
        number.map_err(|_| Error::at(&span, "overflow: this number does not fit in 32 bits"))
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
        Ok(Binder { name, domain: self.type_expression()? })
    }
}
