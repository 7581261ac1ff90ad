//! Lists the possible members of a set.

use std::sync::Arc;

use super::{Cause, Evaluator, MORE_MEMBERS};
use crate::base::error::{Error, Result};
use crate::base::grouped;
use crate::base::source::Span;
use crate::formats::b::bounds::Bound;
use crate::formats::b::limits;
use crate::formats::b::operators::{Arrow, Op};
use crate::formats::b::syntax::SymbolId;
use crate::formats::b::terms::{FALSE, TRUE, Term};
use crate::formats::b::values::{Description, Entry, Listing, Value};
use crate::model::lang::operators::Binary;
use crate::model::lang::types::Interval;

pub(super) fn too_large(span: &Span) -> Error {
    let limit = grouped(limits::LISTED);
    Error::at(span, format!("this needs each member of a set that is infinite, or has over {limit} members"))
        .help("bound it, as in `x : 0..99`")
}

fn room_for(count: u64, span: &Span) -> Result<()> {
    if count <= limits::LISTED { Ok(()) } else { Err(too_large(span)) }
}

/// Some values side by side, and the condition under which all are present.
type Row = (Vec<Value>, Term);

impl Evaluator<'_> {
    /// The set of those `entries` that are present.
    pub(super) fn listed(&mut self, mut entries: Vec<Entry>, span: &Span) -> Result<Value> {
        self.spend(entries.len(), span)?;
        entries.retain(|(_, present)| *present != FALSE);
        for (member, present) in &mut entries {
            *member = self.under(*present, |own| own.settled(member, span))?;
        }
        entries.sort_by(|(one, _), (other, _)| one.cmp(other));
        let merged = |same: &[Entry]| (same[0].0.clone(), self.terms.any(same.iter().map(|(_, present)| *present)));
        let entries = Vec::from_iter(entries.chunk_by(|(one, _), (other, _)| one == other).map(merged));
        room_for(entries.len() as u64, span)?;
        Ok(Value::Listed(Listing::new(entries).into()))
    }

    /// `value` with every set in it listed.
    pub fn settled(&mut self, value: &Value, span: &Span) -> Result<Value> {
        match value {
            Value::Described(_) => self.listing(value, span).map(Value::Listed),
            Value::Tuple(parts) if parts.iter().any(|part| matches!(part, Value::Described(_) | Value::Tuple(_))) => {
                parts.iter().map(|part| self.settled(part, span)).collect::<Result<_>>().map(Value::Tuple)
            }
            _ => Ok(value.clone()),
        }
    }

    pub(super) fn listing(&mut self, set: &Value, span: &Span) -> Result<Arc<Listing>> {
        let described = match set {
            Value::Listed(listing) => return Ok(listing.clone()),
            Value::Described(described) => described,
            _ => return Ok(Listing::new(Vec::new()).into()),
        };
        if let Some(listing) = described.listing.get() {
            return Ok(listing.clone());
        }
        // A listing that sets traps is made anew each time, as they depend on the path.
        let (path, first) = (std::mem::replace(&mut self.path, TRUE), self.traps.len());
        let listed = self.entries(set, &described.description, span).and_then(|entries| self.listed(entries, span));
        self.path = path;
        let listing = self.listing(&listed?, span)?;
        if self.traps.len() == first {
            described.listing.get_or_init(|| listing.clone());
        }
        self.traps[first..].iter_mut().for_each(|trap| trap.when = self.terms.all([path, trap.when]));
        Ok(listing)
    }

    fn entries(&mut self, set: &Value, description: &Description, span: &Span) -> Result<Vec<Entry>> {
        let candidates = match description {
            &Description::Range(Some(low), Some(high)) => return self.integers(low, high, span),
            Description::Range(..) | Description::Strings | Description::Shift(_) => return Err(too_large(span)),
            Description::Abstraction(node, taken) => return self.abstraction_entries(node, taken),
            Description::Bits(universe, words) => {
                let entry = |(number, member): &(i64, Value)| (member.clone(), self.bit(words, Term::Known(*number)));
                return Ok(universe.members.iter().map(entry).collect());
            }
            Description::Sequence(own) => {
                let pair = |at, item: &Value| Value::pair(Value::number(at), item.clone());
                let entry = |(at, item)| (pair(at, item), self.terms.at_most(Term::Known(at), own.length));
                return Ok((1..).zip(&own.items).map(entry).collect());
            }
            Description::Tuples(sets) => {
                let mut rows = vec![(Vec::new(), TRUE)];
                for set in sets {
                    let options = self.listing(set, span)?;
                    rows = self.extended(rows, &options.entries, false, |_, _| true, span)?;
                }
                return Ok(rows.into_iter().map(|(parts, present)| (Value::Tuple(parts.into()), present)).collect());
            }
            Description::Projection(side, of) => {
                let with_part =
                    |(pair, present): &Entry| (Value::pair(pair.clone(), pair.part(*side).clone()), *present);
                return Ok(self.listing(of, span)?.entries.iter().map(with_part).collect());
            }
            Description::Identity(of) => {
                let twice = |(member, present): &Entry| (Value::pair(member.clone(), member.clone()), *present);
                return Ok(self.listing(of, span)?.entries.iter().map(twice).collect());
            }
            Description::Combination(Op::Union, left, right) => {
                return Ok([&self.listing(left, span)?.entries[..], &self.listing(right, span)?.entries].concat());
            }
            Description::Combination(op, left, right) => {
                let is_swapped = *op == Op::Intersection && self.estimate(right) < self.estimate(left);
                let (listed, tested) = if is_swapped { (right, left) } else { (left, right) };
                let entries = &self.listing(listed, span)?.entries;
                return self
                    .filtered(entries, *op == Op::Intersection, |own, member| own.contains(tested, member, span));
            }
            Description::Subsets { of, .. } => self.subsets(of, span)?,
            Description::Relations(from, to, arrow) if arrow.is_function => self.functions(from, to, *arrow, span)?,
            Description::Relations(from, to, _) => {
                self.subsets(&Description::Tuples(vec![from.clone(), to.clone()]).into(), span)?
            }
            Description::Sequences(Op::Sequences { is_injective: false, .. }, _) => return Err(too_large(span)),
            Description::Sequences(_, of) => {
                let arrow = Arrow { is_function: true, is_total: true, is_injective: true, is_surjective: false };
                let mut sequences = Vec::new();
                for length in 0..=self.listing(of, span)?.entries.len() as i64 {
                    sequences.extend(self.functions(&Value::range(1, length), of, arrow, span)?);
                }
                sequences
            }
        };
        let sets = candidates.into_iter().map(|(members, _)| {
            Ok((self.listed(members.into_iter().map(|member| (member, TRUE)).collect(), span)?, TRUE))
        });
        let sets = sets.collect::<Result<Vec<_>>>()?;
        self.filtered(&sets, true, |own, member| own.contains(set, member, span))
    }

    /// Those `entries` of which `holds` is `wanted`.
    pub(super) fn filtered(
        &mut self,
        entries: &[Entry],
        wanted: bool,
        mut holds: impl FnMut(&mut Self, &Value) -> Result<Term>,
    ) -> Result<Vec<Entry>> {
        let kept = |(member, present): &Entry| {
            let holds = self.under(*present, |own| holds(own, member))?;
            Ok((
                member.clone(),
                if wanted { self.terms.all([*present, holds]) } else { self.terms.unless(*present, holds) },
            ))
        };
        entries.iter().map(kept).collect()
    }

    /// The first integer to list of a range, and how many. Known ones serve better, unless they are far more.
    fn stretch(&mut self, low: Term, high: Term) -> (Term, u64) {
        let whole = Interval::new(self.terms.range(low).low, self.terms.range(high).high);
        let distance = self.terms.binary(Binary::Subtract, high, low);
        let longest = Interval::new(0, self.terms.range(distance).high).count();
        match whole.count() {
            count if distance.known().is_some() && count > 2 * longest => (low, longest),
            count if distance.known().is_some() || count <= limits::OPEN_RANGE => (Term::Known(whole.low), count),
            _ => (low, if longest <= limits::OPEN_RANGE { longest } else { self.system.most_members }),
        }
    }

    fn integers(&mut self, low: Term, high: Term, span: &Span) -> Result<Vec<Entry>> {
        let (first, count) = self.stretch(low, high);
        room_for(count, span)?;
        let past = self.terms.plus(first, count as i64);
        let fits = self.terms.less(high, past);
        self.demand(fits, Cause::Failure, &format!("this range has over {count} members; {MORE_MEMBERS}"), span);
        let entry = |offset| {
            let member = self.terms.plus(first, offset);
            let is_past_low = if first == low { TRUE } else { self.terms.at_most(low, member) };
            let is_before_high = self.terms.at_most(member, high);
            (member.into(), self.terms.all([is_past_low, is_before_high]))
        };
        Ok((0..count as i64).map(entry).collect())
    }

    /// Each of the `rows` with each of the `options` that `fits` it at its end, and also as it is if it `may_stay`.
    fn extended(
        &mut self,
        rows: Vec<Row>,
        options: &[Entry],
        may_stay: bool,
        fits: impl Fn(&[Value], &Value) -> bool,
        span: &Span,
    ) -> Result<Vec<Row>> {
        let mut longer = Vec::new();
        for (row, is_there) in rows {
            self.spend(options.len() * (row.len() + 1), span)?;
            for (option, present) in options.iter().filter(|(option, _)| fits(&row, option)) {
                longer.push(([&row[..], std::slice::from_ref(option)].concat(), self.terms.all([is_there, *present])));
            }
            longer.extend(may_stay.then_some((row, is_there)));
            room_for(longer.len() as u64, span)?;
        }
        Ok(longer)
    }

    fn subsets(&mut self, of: &Value, span: &Span) -> Result<Vec<Row>> {
        let entries = &self.listing(of, span)?.entries;
        room_for(2u64.saturating_pow(entries.len() as u32), span)?;
        entries
            .chunks(1)
            .try_fold(vec![(Vec::new(), TRUE)], |rows, entry| self.extended(rows, entry, true, |_, _| true, span))
    }

    /// At least the functions that `arrow` allows.
    fn functions(&mut self, from: &Value, to: &Value, arrow: Arrow, span: &Span) -> Result<Vec<Row>> {
        let (keys, values) = (self.listing(from, span)?, self.listing(to, span)?);
        let fits = |row: &[Value], pair: &Value| {
            !(arrow.is_injective && keys.is_fixed) || row.iter().all(|other| other.part(1) != pair.part(1))
        };
        keys.entries.iter().try_fold(vec![(Vec::new(), TRUE)], |rows, (key, present)| {
            let pairs = values.entries.iter().map(|(value, _)| (Value::pair(key.clone(), value.clone()), TRUE));
            let may_lack = !arrow.is_total || *present != TRUE || !keys.is_fixed;
            self.extended(rows, &Vec::from_iter(pairs), may_lack, fits, span)
        })
    }

    /// About how many entries a listing of `set` has; `u64::MAX` if it cannot be made.
    pub(super) fn estimate(&mut self, set: &Value) -> u64 {
        let power = |base: u64, exponent: u64| base.saturating_pow(exponent.min(64) as u32);
        let factorial = |count: u64| (1..=count.min(64)).fold(1, u64::saturating_mul);
        match (set, set.description()) {
            (Value::Listed(listing), _) => listing.entries.len() as u64,
            (_, None) => 0,
            (_, Some(&Description::Range(Some(low), Some(high)))) => match self.stretch(low, high).1 {
                // One that may be cut short is the last resort.
                count if count == self.system.most_members && self.terms.range(high).count() > limits::OPEN_RANGE => {
                    limits::LISTED
                }
                count => count,
            },
            (_, Some(Description::Tuples(sets))) => {
                sets.iter().map(|set| self.estimate(set)).fold(1, u64::saturating_mul)
            }
            (_, Some(Description::Subsets { of, .. })) => power(2, self.estimate(of)),
            (_, Some(Description::Relations(from, to, arrow))) => {
                match (self.estimate(from), self.estimate(to), arrow.is_total && from.is_constant()) {
                    (from, to, true) if arrow.is_injective && from == to => factorial(to),
                    (from, to, has_all) if arrow.is_function => power(to.saturating_add((!has_all).into()), from),
                    (from, to, _) => power(2, from.saturating_mul(to)),
                }
            }
            (_, Some(Description::Sequences(Op::Permutations | Op::Sequences { is_injective: true, .. }, of))) => {
                factorial(self.estimate(of)).saturating_mul(3)
            }
            (_, Some(Description::Combination(Op::Union, left, right))) => {
                self.estimate(left).saturating_add(self.estimate(right))
            }
            (_, Some(Description::Combination(Op::Intersection, left, right))) => {
                self.estimate(left).min(self.estimate(right))
            }
            (
                _,
                Some(Description::Combination(_, of, _) | Description::Identity(of) | Description::Projection(_, of)),
            ) => self.estimate(of),
            (_, Some(Description::Bits(universe, _))) => universe.members.len() as u64,
            (_, Some(Description::Sequence(own))) => own.items.len() as u64,
            (_, Some(Description::Abstraction(node, _))) => self
                .tentatively(|own| own.listing(set, &node.span))
                .map_or(u64::MAX, |listing| listing.entries.len() as u64),
            _ => u64::MAX,
        }
    }

    /// The set of all values of the type of `symbol`.
    pub(super) fn type_of(&self, symbol: SymbolId) -> Value {
        all_within(&Bound::of_type(&self.system.symbols[symbol].ty, self.system))
    }
}

/// A set that has at least the values within `bound`.
pub(super) fn all_within(bound: &Bound) -> Value {
    match bound {
        Bound::Nothing => Value::Nothing,
        Bound::Anything => Description::Strings.into(),
        Bound::Scalar(Interval { low, high }) => {
            let end = |end: i64, none: i64| (end != none).then_some(Term::Known(end));
            Description::Range(end(*low, i64::MIN), end(*high, i64::MAX)).into()
        }
        Bound::Tuple(parts) => Description::Tuples(parts.iter().map(all_within).collect()).into(),
        Bound::Set(set) if set.is_function => {
            let mut keys = set.member.part(0).clone();
            if set.is_sequence {
                keys = keys.meet(&Bound::Scalar(Interval::new(1, set.most.min(i64::MAX as u64) as i64)));
            }
            let arrow = Arrow { is_function: true, is_total: false, is_injective: false, is_surjective: false };
            Description::Relations(all_within(&keys), all_within(set.member.part(1)), arrow).into()
        }
        Bound::Set(set) => {
            Description::Subsets { of: all_within(&set.member), is_nonempty: false, is_finite: false }.into()
        }
    }
}
