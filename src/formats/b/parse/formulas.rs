//! Predicates and expressions. They share one grammar here, and typing tells them apart.

use super::Parser;
use super::tokens::{Class, Token};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::formats::b::operators::{self, Op, POWER, PREFIX, UNBRACKETED};
use crate::formats::b::syntax::{Binder, Kind, Node};
use crate::model::lang::check::declared_twice;

impl Parser<'_> {
    pub(super) fn formula(&mut self) -> Result<Node> {
        self.binding(UNBRACKETED)
    }

    /// The formulas up to `closer`, between commas.
    pub(super) fn bracketed(&mut self, closer: &str) -> Result<Vec<Node>> {
        let formulas = self.separated(",", |parser| parser.binding(0))?;
        self.expect(closer).map(|()| formulas)
    }

    fn tuple(&mut self, closer: &str) -> Result<Node> {
        let parts = self.bracketed(closer)?;
        self.deepen(parts.len() - 1).map(|()| Node::tuple(parts))
    }

    /// A formula whose operators all have at least this priority.
    fn binding(&mut self, least: u8) -> Result<Node> {
        self.nested(|parser| {
            let start = parser.peek().span.clone();
            let (mut left, mut last) = (parser.operand()?, None);
            while let Some((op, priority)) = operators::infix(parser.peek().text()).filter(|(_, own)| *own >= least) {
                let is_backward = parser.advance().is(operators::BACKWARD_COMPOSITION);
                let right = parser.binding(if priority == POWER { POWER } else { priority + 1 })?;
                if last == Some(op) && matches!(op, Op::And | Op::Or) {
                    left.parts.push(right);
                    left.span = parser.since(&start);
                } else {
                    parser.deepen(1)?;
                    let operands = if is_backward { vec![right, left] } else { vec![left, right] };
                    left = Node::op(op, operands, &parser.since(&start));
                }
                last = Some(op);
            }
            Ok(left)
        })
    }

    /// A formula without infix operators.
    pub(super) fn operand(&mut self) -> Result<Node> {
        let start = self.peek().span.clone();
        if self.take("-") {
            let operand = self.binding(PREFIX)?;
            return Ok(Node::op(Op::Negate, vec![operand], &self.since(&start)));
        }
        let mut node = self.primary()?;
        loop {
            let (kind, parts) = if self.take("~") {
                (Kind::Op(Op::Inverse), vec![node])
            } else if self.take("(") {
                (Kind::Op(Op::Apply), vec![node, self.tuple(")")?])
            } else if self.take("[") {
                (Kind::Op(Op::Image), vec![node, self.tuple("]")?])
            } else if self.take("'") {
                (Kind::Field(self.name()?.text, 0), vec![node])
            } else {
                return Ok(node);
            };
            self.deepen(1)?;
            node = Node::new(kind, parts, &self.since(&start));
        }
    }

    fn primary(&mut self) -> Result<Node> {
        let token = self.peek().clone();
        if token.is_name() {
            return self.named();
        }
        self.advance();
        let (kind, parts) = match (token.class, token.text()) {
            (Class::Number, _) => (Kind::Number(number(&token)?), Vec::new()),
            (Class::Text, _) => (Kind::Text(token.unquoted().to_owned()), Vec::new()),
            (_, "(") => return self.tuple(")"),
            (_, "{}") => (Kind::Op(Op::Extension), Vec::new()),
            (_, "<>") => (Kind::Op(Op::Sequence), Vec::new()),
            (_, "[") => (Kind::Op(Op::Sequence), if self.take("]") { Vec::new() } else { self.bracketed("]")? }),
            (_, "{") => self.braced()?,
            (_, "!") => self.binder(Binder::ForAll)?,
            (_, "#") => self.binder(Binder::Exists)?,
            (_, "%") => self.binder(Binder::Lambda)?,
            (_, "SIGMA") => self.binder(Binder::Sum)?,
            (_, "PI") => self.binder(Binder::Product)?,
            (_, "UNION") => self.binder(Binder::Union)?,
            (_, "INTER") => self.binder(Binder::Intersection)?,
            (_, "rec") => self.fields(Kind::Record)?,
            (_, "struct") => self.fields(Kind::Struct)?,
            (_, "IF") => return self.conditional(&token.span),
            (_, "LET") => {
                let parts = vec![self.names()?, self.after("BE")?, self.after("IN")?];
                self.expect("END").map(|()| (Kind::Binder(Binder::Let), parts))?
            }
            (_, word) => match (operators::constant(word), operators::function(word)) {
                (Some(op), _) => (Kind::Op(op), Vec::new()),
                (_, Some(op)) => (Kind::Op(op), self.expect("(").and_then(|()| self.bracketed(")"))?),
                _ => {
                    self.next -= 1;
                    return Err(self.expected("an expression or a predicate"));
                }
            },
        };
        Ok(Node::new(kind, parts, &self.since(&token.span)))
    }

    /// The formula after `keyword`.
    pub(super) fn after(&mut self, keyword: &str) -> Result<Node> {
        self.expect(keyword).and_then(|()| self.formula())
    }

    fn named(&mut self) -> Result<Node> {
        let name = self.name()?;
        if let Some(argument) = self.argument(&name.text) {
            return Ok(argument);
        } else if !self.definitions.has(&name.text) {
            return Ok(Node::new(Kind::Name(name.text), Vec::new(), &name.span));
        }
        let expanded = self.expand(&name.text, &name.span, |parser| parser.binding(0))?;
        Ok(Node { span: self.since(&name.span), ..expanded })
    }

    /// What follows `{`.
    fn braced(&mut self) -> Result<(Kind, Vec<Node>)> {
        if self.take("}") {
            return Ok((Kind::Op(Op::Extension), Vec::new()));
        }
        let is_bracketed = self.peek().is("(");
        let is_declaration = |&at: &usize| self.ahead(at).is_name() || self.ahead(at).is(",");
        let end = (usize::from(is_bracketed)..).find(|at| !is_declaration(at)).unwrap_or_default();
        if !self.ahead(end + usize::from(is_bracketed)).is("|") || (is_bracketed && !self.ahead(end).is(")")) {
            return Ok((Kind::Op(Op::Extension), self.bracketed("}")?));
        }
        let parts = vec![self.bound_names()?, self.after("|")?];
        self.expect("}").map(|()| (Kind::Binder(Binder::Comprehension), parts))
    }

    fn bound_names(&mut self) -> Result<Node> {
        let is_bracketed = self.take("(");
        let names = self.names()?;
        self.deepen(names.parts.len())?;
        if is_bracketed { self.expect(")").map(|()| names) } else { Ok(names) }
    }

    fn binder(&mut self, binder: Binder) -> Result<(Kind, Vec<Node>)> {
        let mut parts = vec![self.bound_names()?];
        self.expect(".")?;
        parts.push(self.after("(")?);
        if !matches!(binder, Binder::ForAll | Binder::Exists) {
            self.expect("|")?;
            parts.push(self.tuple(")")?);
        } else {
            self.expect(")")?;
        }
        Ok((Kind::Binder(binder), parts))
    }

    fn fields(&mut self, kind: fn(Vec<String>) -> Kind) -> Result<(Kind, Vec<Node>)> {
        self.expect("(")?;
        let mut fields = self.separated(",", |parser| Ok((parser.name()?, parser.after(":")?)))?;
        self.expect(")")?;
        fields.sort_by(|(one, _), (other, _)| one.text.cmp(&other.text));
        if let Some(twins) = fields.windows(2).find(|twins| twins[0].0.text == twins[1].0.text) {
            return Err(declared_twice(&twins[1].0));
        }
        let (names, values) = fields.into_iter().map(|(name, value)| (name.text, value)).unzip();
        Ok((kind(names), values))
    }

    /// What follows the `IF` or `ELSIF` of an expression.
    fn conditional(&mut self, start: &Span) -> Result<Node> {
        let mut parts = vec![self.formula()?, self.after("THEN")?];
        if self.take("ELSIF") {
            parts.push(self.nested(|parser| parser.conditional(start))?);
        } else {
            parts.push(self.after("ELSE")?);
            self.expect("END")?;
        }
        Ok(Node::op(Op::Conditional, parts, &self.since(start)))
    }
}

fn number(token: &Token) -> Result<i64> {
    let parsed = token.text().strip_prefix("0x").map_or(token.text().parse(), |digits| i64::from_str_radix(digits, 16));
    parsed.map_err(|_| Error::at(&token.span, "overflow: this number does not fit in 64 bits"))
}
