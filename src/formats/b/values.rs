//! B's values, with terms for their scalars. Relations, functions and sequences are sets of pairs.

use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use super::layout::Universe;
use super::operators::{Arrow, Op};
use super::syntax::{Node, SymbolId};
use super::terms::{TRUE, Term};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    /// What an ill-defined expression gives. It serves as a value of any type.
    Nothing,
    /// An integer, a truth value, or the position of a set's member or of a string.
    Scalar(Term),
    /// A pair or a record.
    Tuple(Arc<[Value]>),
    Listed(Arc<Listing>),
    Described(Arc<Described>),
}

/// A possible member of a set, and the condition under which it is one.
pub type Entry = (Value, Term);

/// A set as a sorted list of its possible members. Two that are not fixed may turn out to be equal. No member has a
/// described set in it, so equal known values are equal as Rust values too.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// Whether each possible member is known, though its condition may not be.
    pub is_fixed: bool,
    /// Whether the whole set is known.
    pub is_known: bool,
    /// The positions of the pairs whose first part is not known.
    pub loose: Vec<usize>,
}

/// A set that is not listed until that is needed. It may be infinite.
pub struct Described {
    pub description: Description,
    pub listing: OnceLock<Arc<Listing>>,
}

pub enum Description {
    /// The integers between two ends, each of which may be missing.
    Range(Option<Term>, Option<Term>),
    Strings,
    /// A Cartesian product, or a set of records.
    Tuples(Vec<Value>),
    Subsets {
        of: Value,
        is_nonempty: bool,
        is_finite: bool,
    },
    Relations(Value, Value, Arrow),
    /// `Op::Sequences` or `Op::Permutations` of a set.
    Sequences(Op, Value),
    /// The union, intersection or difference of two sets.
    Combination(Op, Value, Value),
    Identity(Value),
    /// `prj1` or `prj2` on a product.
    Projection(usize, Value),
    /// `succ` and `pred`.
    Shift(i64),
    /// A comprehension or a lambda, with the values of the names that it takes from around it.
    Abstraction(Node, Vec<(SymbolId, Value)>),
    /// One bit for each possible member.
    Bits(Arc<Universe>, Vec<Term>),
    Sequence(Sequence),
}

#[derive(Clone)]
pub struct Sequence {
    /// It lies between 0 and the number of `items`.
    pub length: Term,
    pub items: Vec<Value>,
}

impl Ord for Described {
    fn cmp(&self, other: &Self) -> Ordering {
        std::ptr::from_ref(self).cmp(&std::ptr::from_ref(other))
    }
}

impl PartialOrd for Described {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Described {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Described {}

impl From<Description> for Value {
    fn from(description: Description) -> Value {
        Value::Described(Described { description, listing: OnceLock::new() }.into())
    }
}

impl From<Sequence> for Value {
    fn from(sequence: Sequence) -> Value {
        Description::Sequence(sequence).into()
    }
}

impl From<Term> for Value {
    fn from(term: Term) -> Value {
        Value::Scalar(term)
    }
}

impl Value {
    pub fn number(number: i64) -> Value {
        Term::Known(number).into()
    }

    pub fn range(low: i64, high: i64) -> Value {
        Description::Range(Some(Term::Known(low)), Some(Term::Known(high))).into()
    }

    pub fn pair(first: Value, second: Value) -> Value {
        Value::Tuple([first, second].into())
    }

    pub fn term(&self) -> Term {
        if let Value::Scalar(term) = self { *term } else { Term::Known(0) }
    }

    pub fn part(&self, position: usize) -> &Value {
        if let Value::Tuple(parts) = self { &parts[position] } else { &Value::Nothing }
    }

    pub fn description(&self) -> Option<&Description> {
        if let Value::Described(described) = self { Some(&described.description) } else { None }
    }

    /// Whether it is the same in every state, and in the one form that such a value has.
    pub fn is_known(&self) -> bool {
        match self {
            Value::Scalar(term) => term.known().is_some(),
            Value::Tuple(parts) => parts.iter().all(Value::is_known),
            Value::Listed(listing) => listing.is_known,
            Value::Nothing | Value::Described(_) => false,
        }
    }

    /// Calls `visit` for each term that the value depends on.
    pub fn visit_terms(&self, visit: &mut dyn FnMut(Term)) {
        let (terms, inner): (Vec<Term>, Vec<&Value>) = match (self, self.description()) {
            (Value::Scalar(term), _) => (vec![*term], Vec::new()),
            (Value::Tuple(parts), _) => (Vec::new(), parts.iter().collect()),
            (Value::Listed(listing), _) if !listing.is_known => {
                listing.entries.iter().map(|(member, condition)| (*condition, member)).unzip()
            }
            (_, Some(Description::Range(low, high))) => (low.iter().chain(high).copied().collect(), Vec::new()),
            (_, Some(Description::Tuples(parts))) => (Vec::new(), parts.iter().collect()),
            (
                _,
                Some(
                    Description::Subsets { of, .. }
                    | Description::Sequences(_, of)
                    | Description::Identity(of)
                    | Description::Projection(_, of),
                ),
            ) => (Vec::new(), vec![of]),
            (_, Some(Description::Relations(one, other, _) | Description::Combination(_, one, other))) => {
                (Vec::new(), vec![one, other])
            }
            (_, Some(Description::Abstraction(_, taken))) => (Vec::new(), taken.iter().map(|(_, own)| own).collect()),
            (_, Some(Description::Bits(_, words))) => (words.clone(), Vec::new()),
            (_, Some(Description::Sequence(own))) => (vec![own.length], own.items.iter().collect()),
            _ => return,
        };
        terms.into_iter().for_each(&mut *visit);
        inner.into_iter().for_each(|value| value.visit_terms(visit));
    }

    /// Whether it is the same in every state.
    pub fn is_constant(&self) -> bool {
        let mut is_constant = true;
        self.visit_terms(&mut |term| is_constant &= term.known().is_some());
        is_constant
    }

    /// Adds its scalars to `scalars`, and tells whether it has no set in it.
    pub fn flatten(&self, scalars: &mut Vec<Term>) -> bool {
        match self {
            Value::Scalar(term) => {
                scalars.push(*term);
                true
            }
            Value::Tuple(parts) => parts.iter().all(|part| part.flatten(scalars)),
            _ => false,
        }
    }
}

impl Listing {
    /// `entries` are sorted, and no two have the same member.
    pub fn new(entries: Vec<Entry>) -> Listing {
        let is_fixed = entries.iter().all(|(member, _)| member.is_known());
        let is_loose = |&at: &usize| !is_fixed && !entries[at].0.part(0).is_known();
        Listing {
            is_fixed,
            is_known: is_fixed && entries.iter().all(|(_, condition)| *condition == TRUE),
            loose: (0..entries.len()).filter(is_loose).collect(),
            entries,
        }
    }

    /// Whether it is a function by its form alone: it has one pair for each of some known keys.
    pub fn is_table(&self) -> bool {
        let is_pair = |(member, _): &Entry| matches!(member, Value::Tuple(parts) if parts.len() == 2);
        self.entries.first().is_none_or(is_pair)
            && self.loose.is_empty()
            && self.entries.windows(2).all(|both| both[0].0.part(0) != both[1].0.part(0))
    }

    /// The positions of the pairs whose first part may be `key`.
    pub fn near(&self, key: &Value) -> Vec<usize> {
        if !key.is_known() {
            return (0..self.entries.len()).collect();
        }
        let first = self.entries.partition_point(|(pair, _)| pair.part(0) < key);
        let count = self.entries[first..].partition_point(|(pair, _)| pair.part(0) == key);
        (first..first + count).chain(self.loose.iter().copied()).collect()
    }
}
