//! Expressions, and among them those on integers.

use super::{Cause, Evaluator};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::formats::b::operators::{Numbers, Op};
use crate::formats::b::syntax::{Kind, Node, SymbolId};
use crate::formats::b::terms::{FALSE, TRUE, Term};
use crate::formats::b::typing::Role;
use crate::formats::b::values::{Description, Sequence, Value};
use crate::model::lang::operators::Binary;
use crate::model::lang::types::Interval;

impl Evaluator<'_> {
    /// The value of an expression, or the truth of a predicate as a scalar.
    pub fn value(&mut self, node: &Node) -> Result<Value> {
        let Node { kind, parts, span } = node;
        self.spend(1, span)?;
        Ok(match kind {
            Kind::Number(number) => Value::number(*number),
            Kind::Text(text) => Value::number(self.system.strings.number_of(text).expect("typing has listed it")),
            Kind::Symbol(symbol) => self.named(*symbol, span),
            Kind::Binder(binder) => self.binder(*binder, node)?,
            Kind::Record(_) => Value::Tuple(self.values(parts)?.into()),
            Kind::Struct(_) => Description::Tuples(self.values(parts)?).into(),
            Kind::Field(_, position) => self.value(&parts[0])?.part(*position).clone(),
            Kind::Op(Op::Conditional) => self.conditional(parts, span)?,
            Kind::Op(op) if op.signature().ends_with('?') => self.truth(node)?.into(),
            Kind::Op(op @ (Op::Closure | Op::Iterate)) => {
                let (of_members, operands) = parts.split_last().expect("typing has added a name of the members' type");
                let mut operands = self.values(operands)?;
                operands.extend(of_members.as_symbol().map(|symbol| self.type_of(symbol)));
                self.on_relations(*op, &operands, span)?
            }
            Kind::Op(op) => {
                let operands = self.values(parts)?;
                self.operation(*op, operands, span)?
            }
            Kind::Name(_) | Kind::List | Kind::Do(_) => unreachable!("typing lets none of these be an expression"),
        })
    }

    pub(super) fn values(&mut self, nodes: &[Node]) -> Result<Vec<Value>> {
        nodes.iter().map(|node| self.value(node)).collect()
    }

    fn named(&mut self, symbol: SymbolId, span: &Span) -> Value {
        match self.system.symbols[symbol].role {
            Role::Set(set) => Value::range(0, self.system.sets[set].literals.len() as i64 - 1),
            Role::Member(position) => Value::number(position),
            _ => self.read(symbol, "has no value yet", span),
        }
    }

    fn conditional(&mut self, parts: &[Node], span: &Span) -> Result<Value> {
        let condition = self.truth(&parts[0])?;
        if let Some(truth) = condition.known() {
            return self.value(&parts[2 - truth as usize]);
        }
        let negated = self.terms.not(condition);
        let then = self.under(condition, |own| own.value(&parts[1]))?;
        let otherwise = self.under(negated, |own| own.value(&parts[2]))?;
        self.merge(condition, &then, &otherwise, span)
    }

    fn operation(&mut self, op: Op, operands: Vec<Value>, span: &Span) -> Result<Value> {
        let is_scalar = |value: &Value| matches!(value, Value::Scalar(_));
        let Interval { low: minint, high: maxint } = self.system.implementable;
        Ok(match (op, &operands[..]) {
            (Op::Boolean(truth), _) => Term::from(truth).into(),
            (Op::Bool, [truth]) => truth.clone(),
            (Op::MinInt, _) => Value::number(minint),
            (Op::MaxInt, _) => Value::number(maxint),
            (Op::Subtract | Op::Multiply, [Value::Nothing, _] | [_, Value::Nothing]) => Value::Nothing,
            (Op::Subtract, [left, right]) if !is_scalar(left) => self.combine(op, left, right, span)?,
            (Op::Multiply, [left, _]) if !is_scalar(left) => Description::Tuples(operands).into(),
            (Op::Negate, [operand]) => self.arithmetic(Op::Subtract, Term::Known(0), operand.term(), span)?.into(),
            (Op::Add | Op::Subtract | Op::Multiply | Op::Divide | Op::Modulo | Op::Power, [left, right]) => {
                self.arithmetic(op, left.term(), right.term(), span)?.into()
            }
            (Op::Min | Op::Max, [set]) => self.extreme(op == Op::Min, set, span)?.into(),
            (Op::Card, [set]) => self.card(set, span)?.into(),
            (Op::Pair, _) => Value::Tuple(operands.into()),
            (Op::Extension, _) => self.listed(operands.into_iter().map(|member| (member, TRUE)).collect(), span)?,
            (Op::Sequence, _) => Sequence { length: Term::Known(operands.len() as i64), items: operands }.into(),
            (Op::Range, [low, high]) => Description::Range(Some(low.term()), Some(high.term())).into(),
            (Op::Numbers(Numbers { least, is_implementable: true }), _) => {
                Value::range(least.unwrap_or(minint), maxint)
            }
            (Op::Numbers(Numbers { least, .. }), _) => Description::Range(least.map(Term::Known), None).into(),
            (Op::Booleans, _) => Value::range(0, 1),
            (Op::Strings, _) => Description::Strings.into(),
            (Op::Successor, _) => Description::Shift(1).into(),
            (Op::Predecessor, _) => Description::Shift(-1).into(),
            (Op::Identity, [set]) => Description::Identity(set.clone()).into(),
            (Op::Subsets { is_nonempty, is_finite }, [of]) => {
                Description::Subsets { of: of.clone(), is_nonempty, is_finite }.into()
            }
            (Op::Relations(arrow), [from, to]) => Description::Relations(from.clone(), to.clone(), arrow).into(),
            (Op::Sequences { .. } | Op::Permutations, [of]) => Description::Sequences(op, of.clone()).into(),
            (Op::Union | Op::Intersection, [left, right]) => self.combine(op, left, right, span)?,
            (Op::UnionOfAll | Op::IntersectionOfAll, [sets]) => {
                let sets = self.listing(sets, span)?;
                self.combine_all(op == Op::UnionOfAll, &sets.entries, span)?
            }
            _ if op.signature().contains('Q') => self.on_sequences(op, &operands, span)?,
            _ => self.on_relations(op, &operands, span)?,
        })
    }

    pub(super) fn arithmetic(&mut self, op: Op, left: Term, right: Term, span: &Span) -> Result<Term> {
        let (zero, one) = (Term::Known(0), Term::Known(1));
        let (operator, right) = match op {
            Op::Add => (Binary::Add, right),
            Op::Subtract => (Binary::Subtract, right),
            Op::Multiply => (Binary::Multiply, right),
            Op::Divide => {
                let is_zero = self.terms.equal(right, zero);
                let is_defined = self.terms.not(is_zero);
                self.define(is_defined, "division by zero", span);
                (Binary::Divide, self.terms.choose(is_zero, one, right))
            }
            Op::Modulo => {
                let conditions = [self.terms.at_most(zero, left), self.terms.less(zero, right)];
                let is_defined = self.terms.all(conditions);
                self.define(is_defined, "`mod` needs a natural number and a positive one", span);
                (Binary::Remainder, self.terms.binary(Binary::Max, right, one))
            }
            _ => return self.power(left, right, span),
        };
        let result = self.terms.binary(operator, left, right);
        let Interval { low, high } = self.terms.range(result);
        let is_large = |operand: Term| operand.known().is_some_and(|number| !Interval::INT.contains(number));
        if (low == i64::MIN || high == i64::MAX) && (low == high || is_large(left) || is_large(right)) {
            return Err(Error::at(span, "overflow: the result does not fit in 64 bits"));
        }
        self.terms.place(result, span);
        Ok(result)
    }

    fn power(&mut self, base: Term, exponent: Term, span: &Span) -> Result<Term> {
        /// Any higher power of a number other than 0, 1 and -1 has more than 32 bits.
        const HIGHEST: i64 = 31;
        let is_defined = self.terms.at_most(Term::Known(0), exponent);
        self.define(is_defined, "the exponent is negative", span);
        if let Some(exponent) = exponent.known() {
            let Some(half) = (exponent > 0).then_some(Term::Known(exponent / 2)) else { return Ok(Term::Known(1)) };
            let root = self.power(base, half, span)?;
            let square = self.arithmetic(Op::Multiply, root, root, span)?;
            return if exponent % 2 == 0 { Ok(square) } else { self.arithmetic(Op::Multiply, square, base, span) };
        }
        let mut powers = vec![Term::Known(1)];
        for _ in 0..self.terms.range(exponent).high.min(HIGHEST) {
            match self.arithmetic(Op::Multiply, powers[powers.len() - 1], base, span)? {
                Term::Known(next) if !Interval::INT.contains(next) => break,
                next => powers.push(next),
            }
        }
        let fits = self.terms.less(exponent, Term::Known(powers.len() as i64));
        self.demand(fits, Cause::Failure, "overflow: the exponent is too large for 32 bits", span);
        let (index, _) = self.terms.clamp(exponent, Interval::counting(powers.len()));
        Ok(self.terms.pick(index, &powers))
    }

    fn extreme(&mut self, is_least: bool, set: &Value, span: &Span) -> Result<Term> {
        let (found, has_members) = match set.description() {
            Some(&Description::Range(low, high)) if if is_least { low } else { high }.is_some() => {
                let has_members = low.zip(high).map_or(TRUE, |(low, high)| self.terms.at_most(low, high));
                (if is_least { low } else { high }, has_members)
            }
            _ => {
                let entries = &self.listing(set, span)?.entries;
                let ranges = entries.iter().map(|(member, _)| self.terms.range(member.term()));
                let hull = ranges.reduce(Interval::hull).unwrap_or(Interval::point(0)).in_32_bits();
                let (operator, neutral) = if is_least { (Binary::Min, hull.high) } else { (Binary::Max, hull.low) };
                let or_neutral = |(member, present): &(Value, Term)| {
                    self.terms.choose(*present, member.term(), Term::Known(neutral))
                };
                let members = Vec::from_iter(entries.iter().map(or_neutral));
                (Some(self.terms.joined(operator, &members, 0)), self.terms.any(entries.iter().map(|entry| entry.1)))
            }
        };
        self.define(has_members, "the set is empty", span);
        Ok(found.unwrap_or(FALSE))
    }
}
