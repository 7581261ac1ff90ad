//! Sequences. Any set of pairs may be used as one, and is ill-defined there unless it is a function on `1..n`.

use super::Evaluator;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::formats::b::operators::{Arrow, Op};
use crate::formats::b::terms::{FALSE, TRUE, Term};
use crate::formats::b::values::{Description, Entry, Sequence, Value};
use crate::model::lang::operators::Binary;
use crate::model::lang::types::Interval;

impl Evaluator<'_> {
    /// `set` as a sequence, and whether it is one.
    pub(super) fn sequence(&mut self, set: &Value, span: &Span) -> Result<(Sequence, Term)> {
        if let Some(Description::Sequence(own)) = set.description() {
            return Ok((own.clone(), TRUE));
        }
        let listing = self.listing(set, span)?;
        let highest = listing.entries.iter().map(|(pair, _)| self.terms.range(pair.part(0).term()).high).max();
        let (mut items, mut used, mut laws) = (Vec::new(), Vec::new(), Vec::new());
        for at in 1..=highest.unwrap_or(0).min(listing.entries.len() as i64) {
            let (item, is_mapped, is_alone) =
                self.look_up(&Value::Listed(listing.clone()), &Value::number(at), span)?;
            items.push(item);
            used.push(is_mapped);
            laws.push(is_alone);
        }
        let length = self.terms.joined(Binary::Add, &used, 0);
        laws.push(self.each_is(&listing.entries, |own, pair| {
            Ok(own.terms.within(pair.part(0).term(), Term::Known(1), length))
        })?);
        Ok((Sequence { length, items }, self.terms.all(laws)))
    }

    fn as_sequence(&mut self, set: &Value, span: &Span) -> Result<Sequence> {
        let (sequence, is_one) = self.sequence(set, span)?;
        self.define(is_one, "it needs a sequence", span);
        Ok(sequence)
    }

    /// The item with this `number`, counted from 1, and whether there is one.
    pub(super) fn item(&mut self, sequence: &Sequence, number: Term, span: &Span) -> Result<Entry> {
        if sequence.items.is_empty() {
            return Ok((Value::Nothing, FALSE));
        }
        let (index, _) = self.position(&[number], &[Interval::new(1, sequence.items.len() as i64)]);
        let item = match index.known() {
            Some(index) => sequence.items[index as usize].clone(),
            None => self.pick(index, &Vec::from_iter(&sequence.items), span)?,
        };
        Ok((item, self.terms.within(number, Term::Known(1), sequence.length)))
    }

    /// The sequence of `length` items, but at most `most`, in which `item` gives the one with each number.
    fn built(
        &mut self,
        length: Term,
        most: usize,
        mut item: impl FnMut(&mut Self, i64) -> Result<Value>,
    ) -> Result<Sequence> {
        let (length, _) = self.terms.clamp(length, Interval::new(0, most as i64));
        Ok(Sequence {
            length,
            items: (1..=self.terms.range(length).high).map(|at| item(self, at)).collect::<Result<_>>()?,
        })
    }

    pub(super) fn on_sequences(&mut self, op: Op, operands: &[Value], span: &Span) -> Result<Value> {
        let own = self.as_sequence(&operands[usize::from(op == Op::Prepend)], span)?;
        let (one, most) = (Term::Known(1), own.items.len());
        self.spend(most, span)?;
        if matches!(op, Op::First | Op::Last | Op::Front | Op::Tail) {
            let has_items = self.terms.at_most(one, own.length);
            self.define(has_items, "the sequence is empty", span);
        } else if matches!(op, Op::Take | Op::Drop) {
            let is_within = self.terms.within(operands[1].term(), Term::Known(0), own.length);
            self.define(is_within, "the count is outside `0..size(s)`", span);
        }
        let single = |item: &Value| Sequence { length: one, items: vec![item.clone()] };
        let sequence = match op {
            Op::Size => return Ok(own.length.into()),
            Op::First | Op::Last => {
                return Ok(self.item(&own, if op == Op::First { one } else { own.length }, span)?.0);
            }
            Op::Front | Op::Take => {
                let length = if op == Op::Take { operands[1].term() } else { self.terms.plus(own.length, -1) };
                self.built(length, most, |_, at| Ok(own.items[at as usize - 1].clone()))?
            }
            Op::Tail | Op::Drop => {
                let (count, _) =
                    self.terms.clamp(operands.get(1).map_or(one, Value::term), Interval::new(0, most as i64));
                let length = self.terms.binary(Binary::Subtract, own.length, count);
                self.built(length, most, |this, at| {
                    let number = this.terms.plus(count, at);
                    Ok(this.item(&own, number, span)?.0)
                })?
            }
            Op::Reverse => self.built(own.length, most, |this, at| {
                let number = this.terms.plus(own.length, 1 - at);
                Ok(this.item(&own, number, span)?.0)
            })?,
            Op::Prepend => self.concatenated(&single(&operands[0]), &own, span)?,
            Op::Append => self.concatenated(&own, &single(&operands[1]), span)?,
            Op::Concatenate => {
                self.as_sequence(&operands[1], span).and_then(|other| self.concatenated(&own, &other, span))?
            }
            _ => {
                let mut whole = Sequence { length: Term::Known(0), items: Vec::new() };
                for (at, item) in (0..).zip(&own.items) {
                    let is_used = self.terms.less(Term::Known(at), own.length);
                    let mut next = self.under(is_used, |this| this.as_sequence(item, span))?;
                    next.length = self.terms.choose(is_used, next.length, Term::Known(0));
                    whole = self.concatenated(&whole, &next, span)?;
                }
                whole
            }
        };
        Ok(sequence.into())
    }

    fn concatenated(&mut self, first: &Sequence, second: &Sequence, span: &Span) -> Result<Sequence> {
        let length = self.terms.binary(Binary::Add, first.length, second.length);
        self.built(length, first.items.len() + second.items.len(), |own, at| {
            let (ours, is_ours) = own.item(first, Term::Known(at), span)?;
            let number = own.terms.binary(Binary::Subtract, Term::Known(at), first.length);
            let (theirs, _) = own.item(second, number, span)?;
            own.merge(is_ours, &ours, &theirs, span)
        })
    }

    /// The conditions under which `set` is among the sequences that `op` makes `of` a set.
    pub(super) fn sequence_laws(&mut self, set: &Value, op: Op, of: &Value, span: &Span) -> Result<Vec<Term>> {
        let (sequence, is_one) = self.sequence(set, span)?;
        let is_injective = !matches!(op, Op::Sequences { is_injective: false, .. });
        let arrow = Arrow { is_function: false, is_total: false, is_injective, is_surjective: op == Op::Permutations };
        let mut laws = self.relation_laws(set, [&Description::Range(None, None).into(), of], arrow, span)?;
        let least = Term::Known(matches!(op, Op::Sequences { is_nonempty: true, .. }).into());
        laws.extend([is_one, self.terms.at_most(least, sequence.length)]);
        Ok(laws)
    }
}
