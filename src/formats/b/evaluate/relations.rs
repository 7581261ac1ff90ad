//! Relations and functions.

use super::Evaluator;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::formats::b::operators::{Arrow, Op};
use crate::formats::b::syntax::{Binder, Kind};
use crate::formats::b::terms::{FALSE, TRUE, Term};
use crate::formats::b::values::{Description, Entry, Listing, Value};
use crate::model::lang::operators::Binary;
use crate::model::lang::types::Interval;

impl Evaluator<'_> {
    pub(super) fn on_relations(&mut self, op: Op, operands: &[Value], span: &Span) -> Result<Value> {
        let pair = |first: &Value, second: &Value| Value::pair(first.clone(), second.clone());
        let entries = match (op, operands) {
            (Op::Apply, [function, argument]) => return self.apply(function, argument, span),
            (Op::Domain, [relation]) => return self.mapped(relation, |own| own.part(0).clone(), span),
            (Op::Codomain, [relation]) => return self.mapped(relation, |own| own.part(1).clone(), span),
            (Op::Inverse, [relation]) => return self.mapped(relation, |own| pair(own.part(1), own.part(0)), span),
            (Op::Projection(side), _) => {
                return Ok(Description::Projection(side, Description::Tuples(operands.to_vec()).into()).into());
            }
            (Op::Image, [relation, set]) => {
                let restricted = self.on_relations(
                    Op::Restriction { side: 0, keeps: true },
                    &[set.clone(), relation.clone()],
                    span,
                )?;
                return self.on_relations(Op::Codomain, &[restricted], span);
            }
            (Op::Restriction { side, keeps }, _) => {
                self.restricted(&operands[1 - side], side, &operands[side], keeps, span)?
            }
            (Op::Override, [old, new]) => {
                let keys = self.on_relations(Op::Domain, std::slice::from_ref(new), span)?;
                [self.restricted(old, 0, &keys, false, span)?, self.listing(new, span)?.entries.clone()].concat()
            }
            (Op::Composition, [first, second]) => {
                self.joined(first, 1, second, |own, end| pair(own.part(0), end), span)?
            }
            (Op::DirectProduct, [first, second]) => {
                self.joined(first, 0, second, |own, other| pair(own.part(0), &pair(own.part(1), other)), span)?
            }
            (Op::ParallelProduct, _) => {
                let sides = |both: &Value, side| pair(both.part(0).part(side), both.part(1).part(side));
                let product = Description::Tuples(operands.to_vec()).into();
                return self.mapped(&product, |both| Value::pair(sides(both, 0), sides(both, 1)), span);
            }
            (Op::TransitiveClosure, [relation]) => return self.closure(relation, span),
            (Op::Closure, [relation, all]) => {
                let closure = self.closure(relation, span)?;
                return self.combine(Op::Union, &Description::Identity(all.clone()).into(), &closure, span);
            }
            (Op::Iterate, [relation, count, all]) => return self.iterate(relation, count.term(), all, span),
            (Op::ToFunction, [relation]) => {
                let mut entries = Vec::new();
                for (key, present) in
                    &self.on_relations(Op::Domain, operands, span).and_then(|keys| self.listing(&keys, span))?.entries
                {
                    let images = self.images(relation, key, span)?;
                    entries.push((pair(key, &self.listed(images, span)?), *present));
                }
                entries
            }
            (Op::ToRelation, [function]) => {
                let mut entries = Vec::new();
                for (own, is_there) in &self.listing(function, span)?.entries {
                    for (image, present) in &self.listing(own.part(1), span)?.entries {
                        entries.push((pair(own.part(0), image), self.terms.all([*is_there, *present])));
                    }
                }
                entries
            }
            _ => unreachable!("typing gives each operator its operands"),
        };
        self.listed(entries, span)
    }

    fn mapped(&mut self, set: &Value, change: impl Fn(&Value) -> Value, span: &Span) -> Result<Value> {
        let entries =
            self.listing(set, span)?.entries.iter().map(|(member, present)| (change(member), *present)).collect();
        self.listed(entries, span)
    }

    /// The pairs of `relation` whose part at `side` is in `set` or, unless it `keeps` those, is not.
    fn restricted(
        &mut self,
        relation: &Value,
        side: usize,
        set: &Value,
        keeps: bool,
        span: &Span,
    ) -> Result<Vec<Entry>> {
        // Going through the set is the only way if the relation is infinite.
        if side == 0
            && keeps
            && self.estimate(set) < self.estimate(relation)
            && !matches!(relation, Value::Listed(own) if !own.is_known)
        {
            let (keys, is_known) = (self.listing(set, span)?, relation.is_known());
            if keys.is_fixed || !is_known {
                let identity = self.mapped(&Value::Listed(keys), |key| Value::pair(key.clone(), key.clone()), span)?;
                return self.joined(
                    &identity,
                    0,
                    relation,
                    |own, end| Value::pair(own.part(0).clone(), end.clone()),
                    span,
                );
            }
        }
        let entries = &self.listing(relation, span)?.entries;
        self.filtered(entries, keeps, |own, pair| own.contains(set, pair.part(side), span))
    }

    /// What `join` makes of each pair of `first` and each image under `second` of that pair's part at `side`.
    fn joined(
        &mut self,
        first: &Value,
        side: usize,
        second: &Value,
        join: impl Fn(&Value, &Value) -> Value,
        span: &Span,
    ) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for (pair, is_there) in &self.listing(first, span)?.entries {
            for (image, present) in self.under(*is_there, |own| own.images(second, pair.part(side), span))? {
                entries.push((join(pair, &image), self.terms.all([*is_there, present])));
            }
        }
        Ok(entries)
    }

    /// The values that `relation` may map `key` to.
    pub(super) fn images(&mut self, relation: &Value, key: &Value, span: &Span) -> Result<Vec<Entry>> {
        self.spend(1, span)?;
        let entry = match relation.description() {
            Some(Description::Shift(amount)) => {
                (self.arithmetic(Op::Add, key.term(), Term::Known(*amount), span)?.into(), TRUE)
            }
            Some(Description::Projection(side, of)) => (key.part(*side).clone(), self.contains(of, key, span)?),
            Some(Description::Identity(of)) => (key.clone(), self.contains(of, key, span)?),
            Some(Description::Abstraction(node, taken)) if node.kind == Kind::Binder(Binder::Lambda) => {
                self.call(node, taken, key)?
            }
            Some(Description::Sequence(own)) => self.item(own, key.term(), span)?,
            Some(Description::Combination(Op::Union, left, right)) => {
                return Ok([self.images(left, key, span)?, self.images(right, key, span)?].concat());
            }
            _ => {
                let (listing, key) = (self.listing(relation, span)?, self.settled(key, span)?);
                return self.listed_images(&listing, &key, span);
            }
        };
        Ok(vec![entry])
    }

    fn listed_images(&mut self, listing: &Listing, key: &Value, span: &Span) -> Result<Vec<Entry>> {
        if !key.is_known()
            && listing.is_table()
            && let Some((present, (index, slots))) = self.indexed(&listing.entries, |pair| pair.part(0), key, span)?
        {
            let values = Vec::from_iter(slots.into_iter().map(|pair| pair.part(1)));
            return Ok(vec![(self.pick(index, &values, span)?, present)]);
        }
        let mut images = Vec::new();
        for (pair, present) in listing.near(key).into_iter().map(|at| &listing.entries[at]) {
            let is_equal = self.equal(pair.part(0), key, span)?;
            images.push((pair.part(1).clone(), self.terms.all([*present, is_equal])));
        }
        images.retain(|(_, present)| *present != FALSE);
        Ok(images)
    }

    /// Finds `key` among `entries` by arithmetic, if their keys are known, distinct and close together. Gives whether
    /// it is present, its index, and the member at each index.
    #[expect(clippy::type_complexity)]
    pub(super) fn indexed<'e>(
        &mut self,
        entries: &'e [Entry],
        key_of: fn(&Value) -> &Value,
        key: &Value,
        span: &Span,
    ) -> Result<Option<(Term, (Term, Vec<&'e Value>))>> {
        const FEWEST: usize = 3;
        const MOST_SLOTS_PER_ENTRY: u64 = 4;
        let (mut wanted, mut keys) = (Vec::new(), Vec::new());
        if entries.len() < FEWEST || !key.flatten(&mut wanted) {
            return Ok(None);
        }
        self.spend(entries.len(), span)?;
        entries.iter().for_each(|(member, _)| _ = key_of(member).flatten(&mut keys));
        let hull =
            |at| keys.iter().skip(at).step_by(wanted.len()).map(|&own| self.terms.range(own)).reduce(Interval::hull);
        let sides = Vec::from_iter((0..wanted.len()).filter_map(hull));
        let count = sides.iter().map(|side| side.count()).fold(1, u64::saturating_mul);
        if count > MOST_SLOTS_PER_ENTRY * entries.len() as u64 {
            return Ok(None);
        }
        let (mut members, mut conditions) = (vec![&Value::Nothing; count as usize], vec![FALSE; count as usize]);
        for (own, (member, present)) in keys.chunks(wanted.len()).zip(entries) {
            let at = self.position(own, &sides).0.known().expect("the keys are known") as usize;
            (members[at], conditions[at]) = (member, *present);
        }
        let (index, is_within) = self.position(&wanted, &sides);
        let present = self.terms.pick(index, &conditions);
        Ok(Some((self.terms.all([is_within, present]), (index, members))))
    }

    /// The number of `digits` among all that lie within `sides`, the last varying fastest, and whether they do lie
    /// there.
    pub(super) fn position(&mut self, digits: &[Term], sides: &[Interval]) -> (Term, Term) {
        let (mut number, mut conditions) = (Term::Known(0), Vec::new());
        for (&digit, &side) in digits.iter().zip(sides) {
            let (digit, is_within) = self.terms.clamp(digit, side);
            let (scaled, digit) = (
                self.terms.binary(Binary::Multiply, number, Term::Known(side.count() as i64)),
                self.terms.plus(digit, -side.low),
            );
            number = self.terms.binary(Binary::Add, scaled, digit);
            conditions.push(is_within);
        }
        (number, self.terms.all(conditions))
    }

    /// The option at `index`, which lies among them.
    pub(super) fn pick(&mut self, index: Term, options: &[&Value], span: &Span) -> Result<Value> {
        let Some(&some) = options.iter().find(|option| ***option != Value::Nothing) else { return Ok(Value::Nothing) };
        match (index, some) {
            (Term::Known(index), _) => Ok(options[index as usize].clone()),
            (_, Value::Scalar(_)) => {
                self.spend(options.len(), span)?;
                let terms = options.iter().map(|&option| if *option == Value::Nothing { some } else { option }.term());
                Ok(self.terms.pick(index, &Vec::from_iter(terms)).into())
            }
            (_, Value::Tuple(parts)) => {
                let part = |at| self.pick(index, &Vec::from_iter(options.iter().map(|option| option.part(at))), span);
                (0..parts.len()).map(part).collect::<Result<_>>().map(Value::Tuple)
            }
            _ => {
                let entry = |(at, &option): (i64, &&Value)| (option.clone(), self.terms.equal(index, Term::Known(at)));
                let entries = Vec::from_iter((0..).zip(options).map(entry));
                self.one_of(&entries, span)
            }
        }
    }

    /// The value of one of the `entries` that is present. The first serves where no other is.
    pub(super) fn one_of(&mut self, entries: &[Entry], span: &Span) -> Result<Value> {
        entries.iter().try_fold(Value::Nothing, |so_far, (value, present)| match so_far {
            Value::Nothing => Ok(value.clone()),
            _ => self.merge(*present, value, &so_far, span),
        })
    }

    /// The value that `relation` maps `key` to, whether there is one, and whether there is no other.
    pub(super) fn look_up(&mut self, relation: &Value, key: &Value, span: &Span) -> Result<(Value, Term, Term)> {
        let images = self.images(relation, key, span)?;
        let value = self.one_of(&images, span)?;
        let is_alone = match &images[..] {
            [] | [_] => TRUE,
            [(_, one), (_, other)] if self.terms.all([*one, *other]) == FALSE => TRUE,
            _ => self.each_is(&images, |own, image| own.equal(image, &value, span))?,
        };
        Ok((value, self.terms.any(images.iter().map(|(_, present)| *present)), is_alone))
    }

    pub(super) fn apply(&mut self, function: &Value, argument: &Value, span: &Span) -> Result<Value> {
        let (value, is_mapped, is_alone) = self.look_up(function, argument, span)?;
        self.define(is_mapped, "the argument is outside the function's domain", span);
        self.define(is_alone, "the relation has several values for this argument", span);
        Ok(value)
    }

    pub(super) fn is_function(&mut self, relation: &Value, span: &Span) -> Result<Term> {
        let listing = self.listing(relation, span)?;
        let mut conditions = Vec::new();
        for (at, (pair, present)) in listing.entries.iter().enumerate() {
            for (other, is_there) in
                listing.near(pair.part(0)).into_iter().filter(|&own| own < at).map(|own| &listing.entries[own])
            {
                let is_same_key = self.equal(pair.part(0), other.part(0), span)?;
                let is_same_value = self.equal(pair.part(1), other.part(1), span)?;
                let collide = self.terms.all([*present, *is_there, is_same_key]);
                conditions.push(self.terms.implies(collide, is_same_value));
            }
        }
        Ok(self.terms.all(conditions))
    }

    /// The conditions under which `relation` is in the set that `arrow` makes of two `sets`.
    pub(super) fn relation_laws(
        &mut self,
        relation: &Value,
        sets: [&Value; 2],
        arrow: Arrow,
        span: &Span,
    ) -> Result<Vec<Term>> {
        let mut laws =
            vec![self.is_subset(relation, &Description::Tuples(sets.map(Value::clone).into()).into(), span)?];
        if arrow.is_function {
            laws.push(self.is_function(relation, span)?);
        }
        if arrow.is_injective {
            let inverse = self.on_relations(Op::Inverse, std::slice::from_ref(relation), span)?;
            laws.push(self.is_function(&inverse, span)?);
        }
        for (side, _) in [arrow.is_total, arrow.is_surjective].into_iter().enumerate().filter(|(_, is_whole)| *is_whole)
        {
            let reached = self.mapped(relation, |pair| pair.part(side).clone(), span)?;
            laws.push(self.is_subset(sets[side], &reached, span)?);
        }
        Ok(laws)
    }

    /// Warshall's algorithm: each value in turn may be passed through.
    fn closure(&mut self, relation: &Value, span: &Span) -> Result<Value> {
        let mut closure = self.settled(relation, span)?;
        let keys = self.mapped(relation, |pair| pair.part(0).clone(), span)?;
        for (middle, _) in &self.listing(&keys, span)?.entries {
            let only = self.listed(vec![(middle.clone(), TRUE)], span)?;
            let arriving = self.restricted(&closure, 1, &only, true, span)?;
            let arriving = arriving
                .into_iter()
                .map(|(pair, present)| (Value::pair(pair.part(0).clone(), middle.clone()), present));
            let arriving = self.listed(arriving.collect(), span)?;
            let through = self.on_relations(Op::Composition, &[arriving, closure.clone()], span)?;
            closure = self.combine(Op::Union, &closure, &through, span)?;
        }
        Ok(closure)
    }

    fn iterate(&mut self, relation: &Value, count: Term, all: &Value, span: &Span) -> Result<Value> {
        let is_defined = self.terms.at_most(Term::Known(0), count);
        self.define(is_defined, "the count is negative", span);
        let (mut power, mut found) = (Value::from(Description::Identity(all.clone())), Value::Nothing);
        for turns in 0..=self.terms.range(count).high {
            if turns > 0 {
                power = if turns == 1 {
                    relation.clone()
                } else {
                    self.on_relations(Op::Composition, &[power, relation.clone()], span)?
                };
            }
            let is_it = self.terms.equal(count, Term::Known(turns));
            found = self.merge(is_it, &power, &found, span)?;
        }
        Ok(found)
    }
}
