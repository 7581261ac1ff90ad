//! Expressions, with JKind's priorities. `fby` binds more tightly than any other operator, as in Lustre v6.

use super::Parser;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::formats::lustre::syntax::{Call, Expr, ExprKind, Selector};
use crate::formats::lustre::unsupported;
use crate::model::lang::ast::{Name, number_too_large};
use crate::model::lang::lexer::Kind;
use crate::model::lang::operators::{Binary, Unary};

/// How tightly an operator binds, from loose to tight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Arrow,
    Implies,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Prefix,
}

/// The operators on numbers, and the comparisons.
pub const OPERATORS: [(&str, Binary, Level); 11] = [
    ("=", Binary::Equal, Level::Comparison),
    ("<>", Binary::NotEqual, Level::Comparison),
    ("<", Binary::Less, Level::Comparison),
    ("<=", Binary::LessOrEqual, Level::Comparison),
    (">", Binary::Greater, Level::Comparison),
    (">=", Binary::GreaterOrEqual, Level::Comparison),
    ("+", Binary::Add, Level::Sum),
    ("-", Binary::Subtract, Level::Sum),
    ("*", Binary::Multiply, Level::Product),
    ("div", Binary::Divide, Level::Product),
    ("mod", Binary::Remainder, Level::Product),
];

impl Level {
    /// The loosest operator that the right operand of one of this level can have.
    pub fn of_right_operand(self) -> Level {
        match self {
            Level::Arrow | Level::Implies | Level::Prefix => self,
            Level::Or => Level::And,
            Level::And => Level::Comparison,
            Level::Comparison => Level::Sum,
            Level::Sum => Level::Product,
            Level::Product => Level::Prefix,
        }
    }
}

fn on_values(token: &str) -> Option<(Binary, Level)> {
    OPERATORS.iter().find(|(symbol, ..)| *symbol == token).map(|&(_, operator, level)| (operator, level))
}

fn level_of(token: &str) -> Option<Level> {
    match token {
        "->" => Some(Level::Arrow),
        "=>" => Some(Level::Implies),
        "or" | "xor" => Some(Level::Or),
        "and" => Some(Level::And),
        _ => on_values(token).map(|(_, level)| level),
    }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.operation(Level::Arrow)
    }

    pub(super) fn expression_before(&mut self, close: &str) -> Result<Expr> {
        let inner = self.expression()?;
        self.require(close)?;
        Ok(inner)
    }

    fn ending_here(&self, start: &Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    fn operation(&mut self, loosest: Level) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.span();
            let mut left = parser.prefixed()?;
            while let Some(level) = level_of(parser.peek(0)).filter(|&level| level >= loosest) {
                let kind = parser.infix(left, &start, level)?;
                left = parser.ending_here(&start, kind);
                parser.deepen()?;
            }
            if parser.at("/") {
                return Err(unsupported(&parser.span(), "reals").help("`div` divides integers"));
            }
            Ok(left)
        })
    }

    /// Takes the operator after `left`, which began at `start`, and its other operands.
    fn infix(&mut self, mut left: Expr, start: &Span, level: Level) -> Result<ExprKind> {
        let (whole_left, place, token) = (self.since(start), self.span(), self.advance());
        let right_start = self.span();
        let mut right = self.operation(level.of_right_operand())?;
        if let Some((operator, _)) = on_values(token) {
            // The names of items negate a comparison by joining its sides anew, so those keep their parentheses.
            (left.span, right.span) = (whole_left, self.since(&right_start));
            return Ok(ExprKind::Binary(operator, [left, right].into()));
        }
        Ok(match token {
            "->" => ExprKind::Arrow(place, [left, right].into()),
            "=>" => ExprKind::Implies([left, right].into()),
            "xor" => ExprKind::Xor([left, right].into()),
            _ => {
                let mut operands = vec![left, right];
                while self.accept(token) {
                    operands.push(self.operation(level.of_right_operand())?);
                }
                if token == "and" { ExprKind::And(operands) } else { ExprKind::Or(operands) }
            }
        })
    }

    fn prefixed(&mut self) -> Result<Expr> {
        let start = self.span();
        let operand = |parser: &mut Self| parser.nested(Self::prefixed).map(Box::new);
        let kind = if self.accept("not") {
            ExprKind::Unary(Unary::Not, operand(self)?)
        } else if self.accept("-") {
            ExprKind::Unary(Unary::Negate, operand(self)?)
        } else if self.accept("pre") {
            ExprKind::Pre(operand(self)?)
        } else if self.accept("if") {
            ExprKind::If([self.expression_before("then")?, self.expression_before("else")?, self.expression()?].into())
        } else {
            let (first, place) = (self.with_suffixes()?, self.span());
            if !self.accept("fby") {
                return Ok(first);
            }
            let later = operand(self)?;
            ExprKind::Arrow(place, [first, Expr { span: later.span.clone(), kind: ExprKind::Pre(later) }].into())
        };
        Ok(self.ending_here(&start, kind))
    }

    fn with_suffixes(&mut self) -> Result<Expr> {
        let start = self.span();
        let mut whole = self.primary()?;
        while ["^", ".", "[", "{"].contains(&self.peek(0)) {
            self.deepen()?;
            let kind = self.suffix(whole)?;
            whole = self.ending_here(&start, kind);
        }
        Ok(whole)
    }

    fn suffix(&mut self, whole: Expr) -> Result<ExprKind> {
        let (selector, close) = match self.advance() {
            "^" => return Ok(ExprKind::Repeat([whole, self.primary()?].into())),
            "." => return Ok(ExprKind::Part(whole.into(), Selector::Field(self.identifier()?))),
            "[" => (Selector::Index(self.expression()?.into()), "]"),
            _ => (Selector::Field(self.identifier()?), "}"),
        };
        if close == "]" && !self.at(":=") {
            self.require(close)?;
            return Ok(ExprKind::Part(whole.into(), selector));
        }
        self.require(":=")?;
        Ok(ExprKind::Update(whole.into(), selector, self.expression_before(close)?.into()))
    }

    pub(super) fn primary(&mut self) -> Result<Expr> {
        let start = self.span();
        let kind = if self.kind(0) == Kind::Number {
            let number = self.advance().parse().map_err(|_| number_too_large(&start))?;
            if self.at(".") {
                return Err(unsupported(&start, "reals"));
            }
            ExprKind::Number(number)
        } else if self.at("true") || self.at("false") {
            ExprKind::Bool(self.advance() == "true")
        } else if self.accept("(") {
            let mut parts = self.up_to(")", Self::expression)?;
            if parts.len() == 1 {
                return Ok(parts.remove(0));
            }
            ExprKind::Tuple(parts)
        } else if self.accept("[") {
            let elements = self.separated(Self::expression)?;
            self.require("]")?;
            ExprKind::Array(elements)
        } else if self.accept("condact") {
            self.condact()?
        } else if self.is_name(0) {
            self.named()?
        } else if self.at("fby") && self.peek(1) == "(" {
            return Err(unsupported(&start, "calls of `fby` with a delay").help("write `first fby later`"));
        } else if self.at("int") || self.at("bool") {
            return Err(unsupported(&start, "type conversions"));
        } else {
            return Err(self.refusal("an expression"));
        };
        Ok(self.ending_here(&start, kind))
    }

    fn named(&mut self) -> Result<ExprKind> {
        // No name is followed in these ways, but `current x`, `map<<f, 4>>`, `forall (i : int)` and `merge(c; a; b)` are.
        let is_before_operand = self.is_name(1) || matches!(self.kind(1), Kind::Number | Kind::Quoted);
        let is_before_binder =
            ["(", "{"].contains(&self.peek(1)) && self.is_name(2) && [":", ";"].contains(&self.peek(3));
        if is_before_operand || is_before_binder || (self.peek(1), self.peek(2)) == ("<", "<") {
            self.refuse_unsupported()?;
        }
        if (self.peek(1), self.peek(2)) == ("<", "<") {
            return Err(unsupported(&self.span(), "static parameters"));
        }
        if self.peek(1) == "(" {
            return self.call().map(ExprKind::Call);
        }
        let name = self.identifier()?;
        if self.at("{") && self.peek(2) == "=" {
            self.advance();
            return Ok(ExprKind::Record(name, self.fields(Self::field_value)?));
        }
        Ok(ExprKind::Name(name))
    }

    fn field_value(&mut self) -> Result<(Name, Expr)> {
        let field = self.identifier()?;
        self.require("=")?;
        Ok((field, self.expression()?))
    }

    fn call(&mut self) -> Result<Call> {
        let node = self.identifier()?;
        self.require("(")?;
        Ok(Call { node, arguments: self.up_to(")", Self::expression)? })
    }

    fn condact(&mut self) -> Result<ExprKind> {
        self.require("(")?;
        let (clock, call) = (self.expression_before(",")?.into(), self.call()?);
        let defaults = if self.accept(",") { self.separated(Self::expression)? } else { Vec::new() };
        self.require(")")?;
        Ok(ExprKind::Condact { clock, call, defaults })
    }
}
