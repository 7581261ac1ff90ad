//! Finds bounds for names from the conjuncts of a predicate, such as `x : 0..9`, `s <: S` and `size(q) <= n`.

use super::Evaluator;
use crate::base::error::Result;
use crate::formats::b::bounds::{Bound, SetBound};
use crate::formats::b::operators::Op;
use crate::formats::b::syntax::{Kind, Node, SymbolId};
use crate::formats::b::values::{Description, Value};
use crate::model::lang::types::Interval;

/// A later conjunct may bound a name that an earlier one depends on.
const ROUNDS: usize = 2;

impl Evaluator<'_> {
    /// For each of the `open` names, a bound that holds wherever all `conjuncts` do, and the positions of those that it
    /// rests on.
    pub fn narrow(&mut self, open: &[SymbolId], conjuncts: &[&Node]) -> Result<Vec<(Bound, Vec<usize>)>> {
        let of_type = |&symbol: &SymbolId| (Bound::of_type(&self.system.symbols[symbol].ty, self.system), Vec::new());
        let mut found = Vec::from_iter(open.iter().map(of_type));
        self.scoped(open, |own| {
            for (position, conjunct) in std::iter::repeat_n(conjuncts.iter().enumerate(), ROUNDS).flatten() {
                own.spend(1, &conjunct.span)?;
                for (at, bound) in own.implied(conjunct, open, &found) {
                    let narrower = found[at].0.meet(&bound);
                    if narrower != found[at].0 {
                        found[at].0 = narrower;
                        found[at].1.push(position);
                        own.slots[open[at]] = None;
                    }
                }
            }
            Ok(found)
        })
    }

    /// The bounds that `predicate` gives, each with the position of its name.
    fn implied(&mut self, predicate: &Node, open: &[SymbolId], found: &[(Bound, Vec<usize>)]) -> Vec<(usize, Bound)> {
        let mut implied = Vec::new();
        match (&predicate.kind, &predicate.parts[..]) {
            (Kind::Op(Op::And), parts) => parts.iter().for_each(|part| implied.extend(self.implied(part, open, found))),
            (Kind::Op(Op::Or), parts) => {
                let sides = Vec::from_iter(parts.iter().map(|part| self.implied(part, open, found)));
                for &(at, _) in &sides[0] {
                    let of_side = |side: &Vec<(usize, Bound)>| {
                        side.iter()
                            .filter(|(own, _)| *own == at)
                            .fold(Bound::Anything, |so_far, (_, next)| so_far.meet(next))
                    };
                    implied
                        .push((at, sides.iter().map(of_side).fold(Bound::Nothing, |so_far, next| so_far.join(&next))));
                }
            }
            (Kind::Op(op), [left, right]) => {
                for (subject, other, is_swapped) in [(left, right, false), (right, left, true)] {
                    if is_bounding(*op, is_swapped)
                        && can_pass_on(subject, open)
                        && let Some(bound) = self.tentatively(|own| own.bound_of(other, open, found))
                    {
                        self.pass_on(subject, related(*op, is_swapped, bound), open, found, &mut implied);
                    }
                }
            }
            _ => {}
        }
        implied
    }

    /// Like `spread`, but also into the operands of a sum.
    fn pass_on(
        &mut self,
        subject: &Node,
        bound: Bound,
        open: &[SymbolId],
        found: &[(Bound, Vec<usize>)],
        implied: &mut Vec<(usize, Bound)>,
    ) {
        let (Kind::Op(Op::Add), &Bound::Scalar(sum)) = (&subject.kind, &bound) else {
            return spread(subject, bound, open, implied);
        };
        for [own, other] in [[0, 1], [1, 0]].map(|sides| sides.map(|side| &subject.parts[side])) {
            if can_pass_on(own, open)
                && let Some(Bound::Scalar(rest)) = self.tentatively(|this| this.bound_of(other, open, found))
            {
                // An end at the limit of 32 bits stands for no end, and the other operand may lie beyond it.
                let end = |sum: i64, rest: i64, none: i64| match sum == none
                    || rest.unsigned_abs() >= Interval::INT.high as u64
                {
                    true => none,
                    false => sum.saturating_sub(rest),
                };
                let range = Interval::new(end(sum.low, rest.high, i64::MIN), end(sum.high, rest.low, i64::MAX));
                self.pass_on(own, Bound::Scalar(range), open, found, implied);
            }
        }
    }

    /// The bound of an expression, whatever values the `open` names have within theirs.
    fn bound_of(&mut self, node: &Node, open: &[SymbolId], found: &[(Bound, Vec<usize>)]) -> Result<Bound> {
        let mut mentioned = Vec::new();
        node.walk(&mut |inner| {
            mentioned.extend(inner.as_symbol().and_then(|own| open.iter().position(|&symbol| symbol == own)))
        });
        for at in mentioned {
            if self.slots[open[at]].is_none() {
                let layout = self.layout(&found[at].0, &self.system.symbols[open[at]].ty, &node.span)?;
                let (value, _) = self.unknown(&layout, &node.span)?;
                self.bind(open[at], value);
            }
        }
        let value = self.value(node)?;
        let value = self.with_abstractions_listed(&value);
        Ok(Bound::of_value(&value, &self.terms))
    }

    /// A comprehension tells nothing about its members until it is listed.
    pub fn with_abstractions_listed(&mut self, value: &Value) -> Value {
        let mut listed = |inner: &Value| self.with_abstractions_listed(inner);
        match value.description() {
            Some(Description::Tuples(sets)) => Description::Tuples(sets.iter().map(listed).collect()).into(),
            Some(&Description::Subsets { ref of, is_nonempty, is_finite }) => {
                Description::Subsets { of: listed(of), is_nonempty, is_finite }.into()
            }
            Some(Description::Relations(from, to, arrow)) => {
                Description::Relations(listed(from), listed(to), *arrow).into()
            }
            Some(Description::Sequences(op, of)) => Description::Sequences(*op, listed(of)).into(),
            Some(Description::Combination(op, left, right)) => {
                Description::Combination(*op, listed(left), listed(right)).into()
            }
            Some(Description::Abstraction(node, _)) => {
                self.tentatively(|own| own.settled(value, &node.span)).unwrap_or_else(|| value.clone())
            }
            _ => value.clone(),
        }
    }
}

/// Whether a bound of `subject` tells something about one of the `open` names.
fn can_pass_on(subject: &Node, open: &[SymbolId]) -> bool {
    let mut names = Vec::new();
    spread(subject, Bound::Anything, open, &mut names);
    !names.is_empty() || (subject.is(Op::Add) && subject.parts.iter().any(|part| can_pass_on(part, open)))
}

fn is_bounding(op: Op, is_swapped: bool) -> bool {
    match op {
        Op::Equal | Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual => true,
        Op::Member | Op::Subset { is_negated: false, .. } => !is_swapped,
        _ => false,
    }
}

/// The bound of what stands in the relation `op` to something within `other`.
fn related(op: Op, is_swapped: bool, other: Bound) -> Bound {
    match (op, &other) {
        (Op::Equal, _) => other,
        (Op::Member, _) => other.as_set().member,
        (Op::Subset { .. }, _) => SetBound { least: 0, is_sequence: false, ..other.as_set() }.into(),
        (_, Bound::Scalar(range)) => {
            let step = i64::from(matches!(op, Op::Less | Op::Greater));
            Bound::Scalar(match matches!(op, Op::Less | Op::LessOrEqual) != is_swapped {
                true => Interval::new(i64::MIN, range.high.saturating_sub(step)),
                false => Interval::new(range.low.saturating_add(step), i64::MAX),
            })
        }
        _ => Bound::Anything,
    }
}

/// Adds what follows for the `open` names in `subject` from its being within `bound`.
fn spread(subject: &Node, bound: Bound, open: &[SymbolId], implied: &mut Vec<(usize, Bound)>) {
    let any_set = SetBound::of(Bound::Anything);
    let of_pairs = |first, second| SetBound::of(Bound::Tuple(vec![first, second]));
    let inner = match (&subject.kind, &bound) {
        (Kind::Symbol(symbol), _) => {
            return implied.extend(open.iter().position(|own| own == symbol).map(|at| (at, bound)));
        }
        (Kind::Op(Op::Pair) | Kind::Record(_), _) => {
            return subject
                .parts
                .iter()
                .enumerate()
                .for_each(|(at, part)| spread(part, bound.part(at).clone(), open, implied));
        }
        (Kind::Op(Op::Union), _) => {
            return subject
                .parts
                .iter()
                .for_each(|part| spread(part, SetBound::of(bound.as_set().member).into(), open, implied));
        }
        (Kind::Op(Op::Card | Op::Size), Bound::Scalar(range)) => SetBound { most: range.high.max(0) as u64, ..any_set },
        (Kind::Op(Op::Card | Op::Size), _) => any_set,
        (Kind::Op(Op::Domain), _) => of_pairs(bound.as_set().member, Bound::Anything),
        (Kind::Op(Op::Codomain), _) => of_pairs(Bound::Anything, bound.as_set().member),
        _ => return,
    };
    spread(&subject.parts[0], inner.into(), open, implied);
}
