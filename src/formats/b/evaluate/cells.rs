//! Takes values apart into the cells of a layout, and puts them together again.

use std::sync::Arc;

use super::{Cause, Evaluator, MORE_MEMBERS};
use crate::base::error::Result;
use crate::base::source::Span;
use crate::formats::b::layout::{Form, Layout, Universe};
use crate::formats::b::limits;
use crate::formats::b::operators::Op;
use crate::formats::b::syntax::SymbolId;
use crate::formats::b::terms::{FALSE, TRUE, Term};
use crate::formats::b::values::{Description, Sequence, Value};
use crate::model::lang::ast::Name;
use crate::model::lang::composite::WORD_BITS;
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::Interval;

impl Evaluator<'_> {
    /// Gives `symbol` any value of `layout`. Gives that too, and the unknowns that are its cells.
    pub fn bind_unknown(&mut self, symbol: SymbolId, layout: &Layout) -> Result<(Value, Vec<Term>)> {
        let (value, cells) = self.unknown(layout, &self.system.symbols[symbol].name.span)?;
        self.bind(symbol, value.clone());
        Ok((value, cells))
    }

    pub fn unknown(&mut self, layout: &Layout, span: &Span) -> Result<(Value, Vec<Term>)> {
        let cells = Vec::from_iter(layout.ranges().into_iter().map(|range| self.terms.unknown(range)));
        Ok((self.decode(layout, &cells, span)?, cells))
    }

    pub fn decode(&mut self, layout: &Layout, cells: &[Term], span: &Span) -> Result<Value> {
        self.spend(1, span)?;
        match &layout.form {
            Form::Scalar(_) => Ok(cells[0].into()),
            Form::Tuple(parts) => {
                let placed = parts.iter().zip(layout.ty.parts());
                placed
                    .map(|(part, (at, _))| self.decode(part, &cells[at..][..part.scalars.len()], span))
                    .collect::<Result<_>>()
                    .map(Value::Tuple)
            }
            Form::Bits(universe) => {
                let mut masks = vec![0; cells.len()];
                universe
                    .members
                    .iter()
                    .for_each(|(number, _)| masks[(number / WORD_BITS) as usize] |= 1 << (number % WORD_BITS));
                let words = cells
                    .iter()
                    .zip(masks)
                    .map(|(&cell, mask)| self.terms.binary(Binary::BitAnd, cell, Term::Known(mask)));
                Ok(Description::Bits(universe.clone(), words.collect()).into())
            }
            Form::Table { keys, value, is_total } => {
                let mut entries = Vec::new();
                for ((_, key), slot) in keys.members.iter().zip(cells.chunks(cells.len() / keys.members.len())) {
                    let (present, own) = if *is_total { (TRUE, slot) } else { (slot[0], &slot[1..]) };
                    entries.push((Value::pair(key.clone(), self.decode(value, own, span)?), present));
                }
                self.listed(entries, span)
            }
            Form::Sequence { item: inner, .. } | Form::Sorted { member: inner, .. } => {
                let items = cells[1..].chunks(inner.scalars.len()).map(|own| self.decode(inner, own, span));
                let (length, items) = (cells[0], items.collect::<Result<Vec<_>>>()?);
                if matches!(layout.form, Form::Sequence { .. }) {
                    return Ok(Sequence { length, items }.into());
                }
                let entries =
                    (0..).zip(items).map(|(at, member)| (member, self.terms.less(Term::Known(at), length))).collect();
                self.listed(entries, span)
            }
        }
    }

    /// The cells of `value`, each within its range, and whether they stand for it.
    pub fn encode(&mut self, layout: &Layout, value: &Value, span: &Span) -> Result<(Vec<Term>, Term)> {
        self.spend(1, span)?;
        let (mut cells, mut fits) = (Vec::new(), Vec::new());
        match &layout.form {
            Form::Scalar(range) => {
                // What is computed in a step cannot pass 32 bits without a model error of its own.
                let is_open = |end: i64| {
                    value.term().known().is_none() && !Interval::INT.contains(end.saturating_add(end.signum()))
                };
                let own = self.terms.range(value.term());
                let low = if is_open(range.low) { own.low.min(range.low) } else { range.low };
                let high = if is_open(range.high) { own.high.max(range.high) } else { range.high };
                let (cell, is_within) = self.terms.clamp(value.term(), Interval::new(low, high));
                return Ok((vec![cell], is_within));
            }
            Form::Tuple(parts) => {
                for (at, part) in parts.iter().enumerate() {
                    fits.push(self.fill(&mut cells, part, value.part(at), TRUE, span)?);
                }
            }
            Form::Bits(universe) => {
                let strays = self.strays(value, universe, span)?;
                return Ok((self.words(value, universe, span)?, self.terms.not(strays)));
            }
            Form::Table { keys, value: inner, is_total } => {
                let listing = self.listing(value, span)?;
                fits.push(self.each_is(&listing.entries, |own, pair| Ok(own.number_in(keys, pair.part(0), span)?.1))?);
                for (_, key) in &keys.members {
                    let (image, is_mapped, is_alone) = self.look_up(&Value::Listed(listing.clone()), key, span)?;
                    if *is_total {
                        fits.push(is_mapped)
                    } else {
                        cells.push(is_mapped)
                    }
                    fits.extend([
                        is_alone,
                        self.fill(&mut cells, inner, &image, if *is_total { TRUE } else { is_mapped }, span)?,
                    ]);
                }
            }
            Form::Sequence { capacity, item: inner } | Form::Sorted { capacity, member: inner } => {
                let (Sequence { length, items }, is_one) = match layout.form {
                    Form::Sequence { .. } => self.sequence(value, span)?,
                    _ => self.sorted(value, inner, *capacity, span)?,
                };
                let (length, has_room) = self.terms.clamp(length, Interval::new(0, *capacity as i64));
                cells.push(length);
                fits.extend([is_one, has_room]);
                for at in 0..*capacity {
                    let is_used = self.terms.less(Term::Known(at as i64), length);
                    fits.push(self.fill(&mut cells, inner, items.get(at).unwrap_or(&Value::Nothing), is_used, span)?);
                }
            }
        }
        Ok((cells, self.terms.all(fits)))
    }

    /// The cells of a value that must fit `layout`, as nothing but a limit keeps it within that.
    pub fn cells_of(&mut self, layout: &Layout, value: &Value, name: &Name) -> Result<Vec<Term>> {
        let (cells, fits) = self.encode(layout, value, &name.span)?;
        self.demand_room(fits, layout, name);
        Ok(cells)
    }

    pub fn demand_room(&mut self, fits: Term, layout: &Layout, Name { text, span }: &Name) {
        let message = match layout.is_capped {
            true => format!("`{text}` would have over {} members; {MORE_MEMBERS}", self.system.most_members),
            false => format!("overflow: there is no room for this value of `{text}`"),
        };
        self.demand(fits, Cause::Failure, &message, span);
    }

    /// Adds the cells of a part, which are padding unless it `is_used`. Gives whether they stand for it.
    fn fill(
        &mut self,
        cells: &mut Vec<Term>,
        layout: &Layout,
        value: &Value,
        is_used: Term,
        span: &Span,
    ) -> Result<Term> {
        let (own, fits) = self.under(is_used, |own| own.encode(layout, value, span))?;
        let padded = own.into_iter().zip(&*layout.scalars);
        cells.extend(padded.map(|(cell, ty)| self.terms.choose(is_used, cell, Term::Known(ty.default_value()))));
        Ok(self.terms.implies(is_used, fits))
    }

    /// The first `most` members of `set` in the order of their cells, and whether all members fit `layout`.
    fn sorted(&mut self, set: &Value, layout: &Layout, most: usize, span: &Span) -> Result<(Sequence, Term)> {
        let mut entries = Vec::new();
        let mut fits = Vec::new();
        for (member, present) in self.distinct(set, span)? {
            let (cells, is_within) = self.encode(layout, &member, span)?;
            fits.push(self.terms.implies(present, is_within));
            entries.push((cells, present));
        }
        let mut slots = vec![vec![Term::Known(0); layout.scalars.len()]; most.min(entries.len())];
        for (cells, present) in &entries {
            self.spend(entries.len() * cells.len(), span)?;
            let mut before = Vec::new();
            for (other, is_there) in &entries {
                let is_less = other.iter().zip(cells).rfold(FALSE, |later, (&theirs, &ours)| {
                    let (is_equal, is_less) = (self.terms.equal(theirs, ours), self.terms.less(theirs, ours));
                    self.terms.choose(is_equal, later, is_less)
                });
                before.push(self.terms.all([*is_there, is_less]));
            }
            let rank = self.terms.joined(Binary::Add, &before, 0);
            for (at, slot) in (0..).zip(&mut slots) {
                let is_there = self.terms.equal(rank, Term::Known(at));
                let is_there =
                    if std::ptr::eq(cells, &entries[0].0) { TRUE } else { self.terms.all([*present, is_there]) };
                slot.iter_mut().zip(cells).for_each(|(own, &cell)| *own = self.terms.choose(is_there, cell, *own));
            }
        }
        let length = self.terms.joined(Binary::Add, &Vec::from_iter(entries.iter().map(|(_, present)| *present)), 0);
        let items = slots.iter().map(|slot| self.decode(layout, slot, span)).collect::<Result<_>>()?;
        Ok((Sequence { length, items }, self.terms.all(fits)))
    }

    /// The number of `member` in `universe`, and whether it has one.
    fn number_in(&mut self, universe: &Universe, member: &Value, span: &Span) -> Result<(Term, Term)> {
        let (mut digits, fits) = self.encode(&universe.layout, member, span)?;
        let mut sides = Vec::new();
        for (digit, ty) in digits.iter_mut().zip(&*universe.layout.scalars) {
            *digit = self.terms.binary(Binary::Divide, *digit, Term::Known(ty.step()));
            sides.push(Interval::new(ty.nth(0), ty.nth(0) + ty.count() as i64 - 1));
        }
        let (position, is_within) = self.position(&digits, &sides);
        Ok((self.terms.plus(position, universe.first), self.terms.all([fits, is_within])))
    }

    /// The word and the bit that stand for `number`.
    fn split(&mut self, number: Term) -> [Term; 2] {
        [Binary::Divide, Binary::Remainder].map(|operator| self.terms.binary(operator, number, Term::Known(WORD_BITS)))
    }

    pub(super) fn bit(&mut self, words: &[Term], number: Term) -> Term {
        let [word, bit] = self.split(number);
        let word = self.terms.pick(word, words);
        self.terms.binary(Binary::MemberOf, bit, word)
    }

    pub(super) fn has_bit(&mut self, universe: &Universe, words: &[Term], member: &Value, span: &Span) -> Result<Term> {
        let (number, has_one) = self.number_in(universe, member, span)?;
        let is_set = self.bit(words, number);
        Ok(self.terms.all([has_one, is_set]))
    }

    /// The universe of some bits that `set` is made from, if all its members lie in that.
    pub(super) fn universe_of(&mut self, set: &Value, span: &Span) -> Result<Option<Arc<Universe>>> {
        let (op, sides) = match set.description() {
            Some(Description::Bits(universe, _)) => return Ok(Some(universe.clone())),
            Some(Description::Combination(op, left, right)) => (*op, [left, right]),
            _ => return Ok(None),
        };
        for (at, side) in sides.into_iter().enumerate() {
            let Some(Description::Bits(universe, _)) = side.description() else { continue };
            let is_bounded = op == Op::Intersection || (op == Op::Subtract && at == 0);
            let other = sides[1 - at];
            if is_bounded || (self.estimate(other) <= limits::UNIVERSE && self.strays(other, universe, span)? == FALSE)
            {
                return Ok(Some(universe.clone()));
            }
        }
        Ok(None)
    }

    /// Whether `set` has a member outside `universe`.
    pub(super) fn strays(&mut self, set: &Value, universe: &Universe, span: &Span) -> Result<Term> {
        match set.description() {
            Some(Description::Bits(own, _)) if own.layout.ty == universe.layout.ty => Ok(FALSE),
            Some(Description::Combination(Op::Union, left, right)) => {
                let sides = [self.strays(left, universe, span)?, self.strays(right, universe, span)?];
                Ok(self.terms.any(sides))
            }
            _ => {
                let entries = &self.listing(set, span)?.entries;
                let all_fit = self.each_is(entries, |own, member| Ok(own.number_in(universe, member, span)?.1))?;
                Ok(self.terms.not(all_fit))
            }
        }
    }

    /// The bits of those members of `set` that lie in `universe`.
    pub(super) fn words(&mut self, set: &Value, universe: &Universe, span: &Span) -> Result<Vec<Term>> {
        self.words_among(set, universe, None, span)
    }

    /// The same, where the set must be well-defined for the members whose bits are `asked`.
    pub(super) fn words_among(
        &mut self,
        set: &Value,
        universe: &Universe,
        asked: Option<&[Term]>,
        span: &Span,
    ) -> Result<Vec<Term>> {
        let count = (universe.first as u64 + universe.layout.ty.positions()).div_ceil(WORD_BITS as u64) as usize;
        let mut bits = Vec::new();
        match set.description() {
            Some(Description::Bits(own, words)) if own.layout.ty == universe.layout.ty => return Ok(words.clone()),
            Some(Description::Combination(op, left, right)) => {
                let operator = match op {
                    Op::Union => Binary::BitOr,
                    Op::Intersection => Binary::BitAnd,
                    _ => Binary::Without,
                };
                // The members of a side that has bits are looked up in the other side.
                let bits_of_side = [left, right].into_iter().find_map(|side| match side.description() {
                    Some(Description::Bits(own, words)) if own.layout.ty == universe.layout.ty => Some(&words[..]),
                    _ => None,
                });
                let asked = asked.or(bits_of_side);
                let left = self.words_among(left, universe, asked, span)?;
                let both = left.into_iter().zip(self.words_among(right, universe, asked, span)?);
                return Ok(both.map(|(left, right)| self.terms.binary(operator, left, right)).collect());
            }
            None | Some(Description::Sequence(_)) => {
                for (member, present) in &self.listing(set, span)?.entries {
                    let (number, has_one) = self.number_in(universe, member, span)?;
                    bits.push((number, self.terms.all([*present, has_one])));
                }
            }
            Some(_) => {
                for (number, member) in &universe.members {
                    // A comprehension need not be well-defined for a value that nobody asks about.
                    let ((present, is_defined), number) =
                        (self.leniently(|own| own.contains(set, member, span))?, *number);
                    if let Some(asked) = asked.filter(|_| is_defined != TRUE) {
                        let is_asked = self.bit(asked, Term::Known(number));
                        self.under(is_asked, |own| own.contains(set, member, span))?;
                    }
                    bits.push((Term::Known(number), self.terms.all([is_defined, present])));
                }
            }
        }
        let mut words = vec![Vec::new(); count];
        for (number, present) in bits {
            let [word, bit] = self.split(number);
            let (mask, range) = (self.terms.unary(Unary::Singleton, bit), self.terms.range(word));
            for at in range.values() {
                let is_here = self.terms.equal(word, Term::Known(at));
                let is_set = self.terms.all([present, is_here]);
                words[at as usize].push(self.terms.choose(is_set, mask, Term::Known(0)));
            }
        }
        Ok(words.iter().map(|masks| self.terms.joined(Binary::BitOr, masks, 0)).collect())
    }
}
