//! What can be asked of any set or value: membership, inclusion, equality and size.

use super::Evaluator;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::formats::b::bounds::Bound;
use crate::formats::b::operators::Op;
use crate::formats::b::terms::{FALSE, TRUE, Term};
use crate::formats::b::values::{Description, Entry, Listing, Sequence, Value};
use crate::model::lang::operators::{Binary, Unary};

impl Evaluator<'_> {
    pub(super) fn contains(&mut self, set: &Value, member: &Value, span: &Span) -> Result<Term> {
        self.spend(1, span)?;
        let conditions = match set.description() {
            Some(Description::Range(low, high)) => vec![
                low.map_or(TRUE, |low| self.terms.at_most(low, member.term())),
                high.map_or(TRUE, |high| self.terms.at_most(member.term(), high)),
            ],
            Some(Description::Strings) => Vec::new(),
            Some(Description::Tuples(sets)) => sets
                .iter()
                .enumerate()
                .map(|(at, set)| self.contains(set, member.part(at), span))
                .collect::<Result<_>>()?,
            Some(Description::Subsets { is_finite: true, .. }) if !self.is_finite(member, span)? => vec![FALSE],
            Some(Description::Subsets { of, is_nonempty, .. }) => {
                vec![
                    self.is_subset(member, of, span)?,
                    if *is_nonempty { self.has_members(member, span)? } else { TRUE },
                ]
            }
            Some(Description::Relations(from, to, arrow)) => self.relation_laws(member, [from, to], *arrow, span)?,
            Some(Description::Sequences(op, of)) => self.sequence_laws(member, *op, of, span)?,
            Some(Description::Combination(op, left, right)) => {
                let (left, right) = (self.contains(left, member, span)?, self.contains(right, member, span)?);
                vec![self.combined_truth(*op, left, right)]
            }
            Some(Description::Identity(of)) => {
                vec![self.contains(of, member.part(0), span)?, self.equal(member.part(0), member.part(1), span)?]
            }
            Some(Description::Projection(side, of)) => {
                vec![
                    self.contains(of, member.part(0), span)?,
                    self.equal(member.part(0).part(*side), member.part(1), span)?,
                ]
            }
            Some(Description::Shift(amount)) => {
                let shifted = self.terms.plus(member.part(0).term(), *amount);
                vec![self.terms.equal(shifted, member.part(1).term())]
            }
            Some(Description::Abstraction(node, taken)) => vec![self.abstraction_has(node, taken, member)?],
            Some(Description::Bits(universe, words)) => vec![self.has_bit(universe, words, member, span)?],
            Some(Description::Sequence(_)) | None => {
                let listing = self.listing(set, span)?;
                vec![self.lists(&listing, member, span)?]
            }
        };
        Ok(self.terms.all(conditions))
    }

    /// A set whose form does not tell is listed, and so refused if it is infinite.
    fn is_finite(&mut self, set: &Value, span: &Span) -> Result<bool> {
        match set.description() {
            Some(Description::Range(low, high)) => Ok(low.is_some() && high.is_some()),
            Some(Description::Strings | Description::Shift(_)) => Ok(false),
            Some(Description::Bits(..) | Description::Sequence(_)) | None => Ok(true),
            Some(_) => self.listing(set, span).map(|_| true),
        }
    }

    fn combined_truth(&mut self, op: Op, in_left: Term, in_right: Term) -> Term {
        match op {
            Op::Union => self.terms.any([in_left, in_right]),
            Op::Intersection => self.terms.all([in_left, in_right]),
            _ => self.terms.unless(in_left, in_right),
        }
    }

    fn lists(&mut self, listing: &Listing, member: &Value, span: &Span) -> Result<Term> {
        let (entries, member) = (&listing.entries, &self.settled(member, span)?);
        if listing.is_fixed && member.is_known() {
            return Ok(entries.binary_search_by(|(own, _)| own.cmp(member)).map_or(FALSE, |at| entries[at].1));
        } else if listing.is_fixed
            && let Some((present, _)) = self.indexed(entries, |own| own, member, span)?
        {
            return Ok(present);
        }
        let mut hits = Vec::new();
        for at in listing.near(member.part(0)) {
            let is_equal = self.equal(&entries[at].0, member, span)?;
            hits.push(self.terms.all([entries[at].1, is_equal]));
        }
        Ok(self.terms.any(hits))
    }

    pub(super) fn has_members(&mut self, set: &Value, span: &Span) -> Result<Term> {
        let is_empty = self.is_subset(set, &Value::Nothing, span)?;
        Ok(self.terms.not(is_empty))
    }

    pub(super) fn is_subset(&mut self, part: &Value, whole: &Value, span: &Span) -> Result<Term> {
        if let Some(universe) = self.universe_of(part, span)? {
            let ours = self.words(part, &universe, span)?;
            let theirs = self.words_among(whole, &universe, Some(&ours), span)?;
            let is_within = |(ours, theirs)| {
                let outside = self.terms.binary(Binary::Without, ours, theirs);
                self.terms.equal(outside, Term::Known(0))
            };
            let conditions = Vec::from_iter(ours.into_iter().zip(theirs).map(is_within));
            return Ok(self.terms.all(conditions));
        }
        match (part.description(), whole.description()) {
            (_, Some(Description::Strings | Description::Range(None, None))) => return Ok(TRUE),
            (Some(&Description::Range(low, high)), Some(&Description::Range(least, most))) => {
                let mut in_order = |lower: Option<Term>, upper: Option<Term>, limit: Option<Term>| {
                    lower.zip(upper).map_or(limit.is_none().into(), |(lower, upper)| self.terms.at_most(lower, upper))
                };
                let (ends, has_members) =
                    ([in_order(least, low, least), in_order(high, most, most)], in_order(low, high, None));
                let is_within = self.terms.all(ends);
                return Ok(self.terms.implies(has_members, is_within));
            }
            (Some(Description::Range(None, _) | Description::Range(_, None) | Description::Strings), None) => {
                return Ok(FALSE);
            }
            (Some(Description::Sequence(own)), None) if self.listing(whole, span)?.entries.is_empty() => {
                return Ok(self.terms.equal(own.length, Term::Known(0)));
            }
            _ => {}
        }
        let entries = &self.listing(part, span)?.entries;
        self.each_is(entries, |own, member| own.contains(whole, member, span))
    }

    /// Whether `holds` is true of each of the `entries` that is present.
    pub(super) fn each_is(
        &mut self,
        entries: &[Entry],
        mut holds: impl FnMut(&mut Self, &Value) -> Result<Term>,
    ) -> Result<Term> {
        let mut conditions = Vec::new();
        for (member, present) in entries {
            let holds = self.under(*present, |own| holds(own, member))?;
            match self.terms.implies(*present, holds) {
                FALSE => return Ok(FALSE),
                condition => conditions.push(condition),
            }
        }
        Ok(self.terms.all(conditions))
    }

    pub(super) fn equal(&mut self, left: &Value, right: &Value, span: &Span) -> Result<Term> {
        self.spend(1, span)?;
        let conditions = match (left, right, left.description().zip(right.description())) {
            (Value::Scalar(left), Value::Scalar(right), _) => return Ok(self.terms.equal(*left, *right)),
            (Value::Nothing, ..) | (_, Value::Nothing, _) => return Ok(FALSE),
            _ if left == right => return Ok(TRUE),
            _ if left.is_known() && right.is_known() => return Ok(FALSE),
            (Value::Tuple(left), Value::Tuple(right), _) => left
                .iter()
                .zip(right.iter())
                .map(|(left, right)| self.equal(left, right, span))
                .collect::<Result<_>>()?,
            (.., Some((Description::Sequence(left), Description::Sequence(right)))) => {
                let mut conditions = vec![self.terms.equal(left.length, right.length)];
                for (at, (ours, theirs)) in (0..).zip(left.items.iter().zip(&right.items)) {
                    let (is_used, is_equal) =
                        (self.terms.less(Term::Known(at), left.length), self.equal(ours, theirs, span)?);
                    conditions.push(self.terms.implies(is_used, is_equal));
                }
                conditions
            }
            _ => vec![self.is_subset(left, right, span)?, self.is_subset(right, left, span)?],
        };
        Ok(self.terms.all(conditions))
    }

    pub(super) fn card(&mut self, set: &Value, span: &Span) -> Result<Term> {
        let counts = match (self.universe_of(set, span)?, set.description()) {
            (Some(universe), _) => {
                self.words(set, &universe, span)?.into_iter().map(|word| self.terms.unary(Unary::Card, word)).collect()
            }
            (_, Some(Description::Sequence(own))) => vec![own.length],
            (_, Some(&Description::Range(Some(low), Some(high)))) => {
                let distance = self.arithmetic(Op::Subtract, high, low, span)?;
                vec![self.terms.binary(Binary::Max, distance, Term::Known(-1)), Term::Known(1)]
            }
            (_, Some(Description::Tuples(sets))) => {
                let times = |so_far, set| {
                    self.card(set, span).and_then(|card| self.arithmetic(Op::Multiply, so_far, card, span))
                };
                vec![sets.iter().try_fold(Term::Known(1), times)?]
            }
            _ => self.distinct(set, span)?.into_iter().map(|(_, present)| present).collect(),
        };
        Ok(self.terms.joined(Binary::Add, &counts, 0))
    }

    /// The entries of `set`, with conditions under which no two that are present are equal.
    pub(super) fn distinct(&mut self, set: &Value, span: &Span) -> Result<Vec<Entry>> {
        let listing = self.listing(set, span)?;
        let mut entries = listing.entries.clone();
        for (at, (member, present)) in entries.iter_mut().enumerate().filter(|_| !listing.is_fixed) {
            let mut repeats = Vec::new();
            for (earlier, is_there) in
                listing.near(member.part(0)).into_iter().filter(|&own| own < at).map(|own| &listing.entries[own])
            {
                let is_equal = self.equal(earlier, member, span)?;
                repeats.push(self.terms.all([*is_there, is_equal]));
            }
            let is_repeated = self.terms.any(repeats);
            *present = self.terms.unless(*present, is_repeated);
        }
        Ok(entries)
    }

    /// The union, intersection or difference of two sets. It stays unlisted if one of them may be too large, or has
    /// bits.
    pub(super) fn combine(&mut self, op: Op, left: &Value, right: &Value, span: &Span) -> Result<Value> {
        let is_listed = |set: &Value| matches!(set.description(), None | Some(Description::Sequence(_)));
        let combination = Value::from(Description::Combination(op, left.clone(), right.clone()));
        if let Some(universe) = self.universe_of(&combination, span)? {
            let words = self.words(&combination, &universe, span)?;
            return Ok(Description::Bits(universe, words).into());
        }
        match is_listed(left) && (is_listed(right) || op != Op::Union) {
            true => self.listing(&combination, span).map(Value::Listed),
            false => Ok(combination),
        }
    }

    /// The union or the intersection of those `sets` that are present.
    pub(super) fn combine_all(&mut self, is_union: bool, sets: &[Entry], span: &Span) -> Result<Value> {
        let mut entries = Vec::new();
        for (set, is_there) in sets {
            for (member, present) in &self.under(*is_there, |own| own.listing(set, span))?.entries {
                let is_in_all =
                    if is_union { TRUE } else { self.each_is(sets, |own, set| own.contains(set, member, span))? };
                entries.push((member.clone(), self.terms.all([*is_there, *present, is_in_all])));
            }
        }
        if !is_union {
            let has_sets = self.terms.any(sets.iter().map(|(_, is_there)| *is_there));
            self.define(has_sets, "there is no set to intersect", span);
        }
        self.listed(entries, span)
    }

    /// `then` where `condition` holds, and `otherwise` elsewhere.
    pub(super) fn merge(&mut self, condition: Term, then: &Value, otherwise: &Value, span: &Span) -> Result<Value> {
        self.spend(1, span)?;
        Ok(match (then, otherwise) {
            _ if condition == FALSE => otherwise.clone(),
            _ if condition == TRUE || then == otherwise => then.clone(),
            (Value::Nothing, only) | (only, Value::Nothing) => only.clone(),
            (Value::Scalar(then), Value::Scalar(otherwise)) => self.terms.choose(condition, *then, *otherwise).into(),
            (Value::Tuple(then), Value::Tuple(otherwise)) => {
                Value::Tuple(self.merge_each(condition, then, otherwise, span)?.into())
            }
            _ => self.merge_sets(condition, then, otherwise, span)?,
        })
    }

    fn merge_each(&mut self, condition: Term, then: &[Value], otherwise: &[Value], span: &Span) -> Result<Vec<Value>> {
        let merged = |at| {
            let [then, otherwise] = [then, otherwise].map(|values| values.get(at).unwrap_or(&Value::Nothing));
            self.merge(condition, then, otherwise, span)
        };
        (0..then.len().max(otherwise.len())).map(merged).collect()
    }

    fn merge_sets(&mut self, condition: Term, then: &Value, otherwise: &Value, span: &Span) -> Result<Value> {
        if let Some(universe) = self.universe_of(then, span)?.or(self.universe_of(otherwise, span)?)
            && self.strays(then, &universe, span)? == FALSE
            && self.strays(otherwise, &universe, span)? == FALSE
        {
            let words = self.words(then, &universe, span)?.into_iter().zip(self.words(otherwise, &universe, span)?);
            let words = words.map(|(then, otherwise)| self.terms.choose(condition, then, otherwise)).collect();
            return Ok(Description::Bits(universe, words).into());
        }
        let is_sequence = |set| Bound::of_value(set, &self.terms).as_set().is_sequence;
        if is_sequence(then) && is_sequence(otherwise) {
            let (then, otherwise) = (self.sequence(then, span)?.0, self.sequence(otherwise, span)?.0);
            let items = self.merge_each(condition, &then.items, &otherwise.items, span)?;
            return Ok(Sequence { length: self.terms.choose(condition, then.length, otherwise.length), items }.into());
        }

        let negated = self.terms.not(condition);
        let then = self.under(condition, |own| own.listing(then, span))?;
        let otherwise = self.under(negated, |own| own.listing(otherwise, span))?;
        // Two functions stay one, with a pair for each key. Other sets have an entry for each member.
        let are_tables = then.is_table() && otherwise.is_table() && !(then.is_fixed && otherwise.is_fixed);
        #[expect(clippy::mutable_key_type, reason = "a value's cached listing plays no part in its order")]
        let mut sides = std::collections::BTreeMap::new();
        for (side, listing) in [&then, &otherwise].into_iter().enumerate() {
            for (member, present) in &listing.entries {
                let key = if are_tables { member.part(0) } else { member };
                sides.entry(key).or_insert([(&Value::Nothing, FALSE); 2])[side] = (member, *present);
            }
        }
        let merged = |[(ours, in_ours), (theirs, in_theirs)]: [(&Value, Term); 2]| {
            Ok((self.merge(condition, ours, theirs, span)?, self.terms.choose(condition, in_ours, in_theirs)))
        };
        let entries = sides.into_values().map(merged).collect::<Result<_>>()?;
        self.listed(entries, span)
    }
}
