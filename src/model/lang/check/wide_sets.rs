//! Sets that need more than one word, or whose members are structs, lists or sets.

use super::conversion::{either, loosened};
use super::{Checker, Operand, Stored, Typed};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::ast;
use crate::model::lang::code::{Expr, ExprKind, Stmt, Subscript};
use crate::model::lang::composite::WORD_BITS;
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::program::Role;
use crate::model::lang::types::{Interval, Origin, Type};

/// Where a value stands among the positions of a type.
struct Position {
    is_of_the_type: Expr,
    /// It may be read only where the value is of the type.
    number: Expr,
}

impl Checker {
    /// The words of `set`, without the bits that stand for no canonical `member`.
    pub(super) fn words(&self, set: &Stored, member: &Type, span: &Span) -> Vec<Expr> {
        let words = (0..set.ty.size()).map(|offset| self.read(set.place.offset(offset), span));
        if !member.is_padded() {
            return words.collect();
        }
        let all = member.words_of((0..member.cardinality()).map(|number| member.nth_canonical(number)));
        words.zip(all).map(|(word, mask)| word.with_constant(Binary::BitAnd, mask)).collect()
    }

    fn position(&mut self, syntax: &ast::Expr, member: &Type, setup: &mut Vec<Stmt>) -> Result<Position> {
        let span = &syntax.span;
        let (mut conditions, mut number) = (Vec::new(), Expr::constant(0, span));
        let values = match member {
            Type::Enum(list) if list.origin == Origin::Numbers => {
                let value = self.value_of(syntax, &Type::INT)?;
                vec![self.position_among(value, &list.numbers(), setup)?]
            }
            _ => {
                let operand = self.operand(syntax, Some(member))?;
                let scalars = self.converted(operand, &loosened(member), span)?;
                setup.extend(scalars.setup);
                // Loosening changes the default of a range without 0, so padding gets its own again.
                let copy = self.holding(scalars.values, &loosened(member), span)?;
                let scalars = self.converted(Operand::Stored(copy), member, span)?;
                setup.extend(scalars.setup);
                self.evaluate_each_once(scalars.values, setup)?
            }
        };
        for (value, ty) in values.into_iter().zip(member.scalar_types()) {
            let Interval { low, high } = ty.bounds();
            conditions.push(match &ty {
                Type::Set(own) => value.clone().with_constant(Binary::Without, own.full_set()).equals(0),
                _ if ty.bounds().includes(value.bounds(&self.program.cells)) => Expr::constant(1, span),
                _ => {
                    let [low, high] = [low, high].map(|end| Expr::constant(end, span));
                    Expr::new(ExprKind::Within([value.clone(), low, high].into()), span)
                }
            });
            let digit = value.plus(-low).with_constant(Binary::ShiftRight, ty.step().ilog2().into());
            number = Expr::binary(Binary::Add, number.with_constant(Binary::Multiply, ty.count() as i64), digit, span);
        }
        let is_of_the_type = Expr::all(conditions, span);
        let number = either(is_of_the_type.clone(), number, Expr::constant(0, span), span);
        Ok(Position { is_of_the_type, number: self.evaluate_once(number, setup)? })
    }

    /// The word of `set` that has the bit for `position`, and the number of that bit.
    fn word_and_bit(&self, set: &Stored, position: Expr) -> (Stored, Expr) {
        let (mut word, bounds) = (set.part(0, &Type::word()), Interval::counting(set.ty.size()));
        let index = position.clone().with_constant(Binary::ShiftRight, WORD_BITS.ilog2().into());
        match index.as_constant() {
            Some(at) => word.place = word.place.offset(at as usize),
            None => word.place.subscripts.push(Subscript { index, bounds, stride: 1 }),
        }
        (word, position.with_constant(Binary::BitAnd, WORD_BITS - 1))
    }

    pub(super) fn has_position(&self, set: &Stored, position: Expr, span: &Span) -> Expr {
        let (word, bit) = self.word_and_bit(set, position);
        Expr::binary(Binary::MemberOf, bit, self.read(word.place, span), span)
    }

    pub(super) fn in_wide_set(&mut self, syntax: &ast::Expr, set: Operand, member: &Type, span: &Span) -> Result<Expr> {
        let mut setup = Vec::new();
        let Position { is_of_the_type, number } = self.position(syntax, member, &mut setup)?;
        let set = self.placed(set, &mut setup, span)?;
        let mut set = self.present(set, span)?;
        setup.append(&mut set.setup);
        Ok(Expr::all(vec![is_of_the_type, self.has_position(&set, number, span)], span).nonzero().after(setup))
    }

    pub(super) fn wide_set_literal(&mut self, members: &[ast::Expr], member: &Type, span: &Span) -> Result<Stored> {
        let ty = Type::WideSet(member.clone().into());
        self.count_nodes(ty.size(), span)?;
        let set = self.allocate(&span.in_one_line(), &ty, Role::Temporary, span)?;
        let mut code = self.assignments(&set.place, vec![Expr::constant(0, span); ty.size()]);
        for syntax in members {
            let Position { is_of_the_type, number } = self.position(syntax, member, &mut code)?;
            let failure = format!("`{}` cannot be a member of a `{ty}`", syntax.span.in_one_line());
            code.extend(self.require(is_of_the_type, &failure, &syntax.span)?);
            let (word, bit) = self.word_and_bit(&set, number);
            let bit = Expr::unary(Unary::Singleton, bit, span);
            let with_it = Expr::binary(Binary::BitOr, self.read(word.place.clone(), span), bit, span);
            code.push(Stmt::assign(word.place, with_it, span));
        }
        Ok(Stored { setup: code, writable: false, ..set })
    }

    /// An operator between two sets, other than `==` and `!=`. It is that of small sets, word by word.
    pub(super) fn wide_set_operation(&mut self, operator: Binary, sets: [Operand; 2], span: &Span) -> Result<Operand> {
        let ty = sets[0].ty().without_optional().clone();
        let [left, right] = sets.map(|set| self.converted(set, &ty, span));
        let (left, right) = (left?, right?);
        let word = |expr| Typed { expr, ty: Type::word() };
        let mut results = Vec::new();
        for (ours, theirs) in left.values.into_iter().zip(right.values) {
            results.push(self.set_operation(operator, word(ours), word(theirs), span)?.expr);
        }
        let setup = [left.setup, right.setup].concat();
        if operator.is_comparison() {
            return Ok(Operand::Value(Typed::boolean(Expr::all(results, span).nonzero().after(setup))));
        }
        let result = self.holding(results, &ty, span)?;
        Ok(Operand::Stored(Stored { setup: [setup, result.setup].concat(), ..result }))
    }

    pub(super) fn wide_cardinality(&mut self, set: Operand, span: &Span) -> Result<Expr> {
        let ty = set.ty().without_optional().clone();
        let words = self.converted(set, &ty, span)?;
        let counts = words.values.into_iter().map(|word| Expr::unary(Unary::Card, word, span)).collect();
        Ok(Expr::joined(Binary::Add, counts, 0, span).after(words.setup))
    }

    /// The value of type `ty` at `position`, and the condition that it is canonical.
    pub(super) fn value_at(&mut self, position: &Expr, ty: &Type, span: &Span) -> Result<(Stored, Expr)> {
        if ty.has_leaf(|leaf| !leaf.is_scalar()) {
            return Err(Error::at(span, format!("a loop cannot range over {}", ty.described())));
        }
        let (mut values, mut weight) = (Vec::new(), ty.positions() as i64);
        for scalar in ty.scalar_types() {
            weight /= scalar.count() as i64;
            let digit = position.clone().with_constant(Binary::Divide, weight);
            let digit = digit.with_constant(Binary::Remainder, scalar.count() as i64);
            values.push(digit.with_constant(Binary::ShiftLeft, scalar.step().ilog2().into()).plus(scalar.nth(0)));
        }
        let is_canonical = match ty.is_padded() {
            true => (0..ty.positions()).map(|position| i64::from(ty.is_canonical(&ty.at(position)))).collect(),
            false => return Ok((self.holding(values, ty, span)?, Expr::constant(1, span))),
        };
        Ok((self.holding(values, ty, span)?, Expr::lookup(is_canonical, position.clone())))
    }
}
