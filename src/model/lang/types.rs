//! Types. Every scalar is an `i64` at run time: a literal by its number, a set as a mask of bits.

use std::fmt;
use std::sync::Arc;

use super::composite::WORD_BITS;
pub use super::interval::Interval;
use crate::base::OrderedSet;

#[derive(Debug, Eq)]
pub struct Enumeration {
    pub name: String,
    pub literals: OrderedSet<String>,
    pub origin: Origin,
}

/// Unlike in the equality of sets, the order of the literals counts, because a value is a literal's position.
impl PartialEq for Enumeration {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.origin == other.origin && self.literals.as_slice() == other.literals.as_slice()
    }
}

/// Where an enumeration's literals come from, which decides how they may be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A type of the model.
    Declared,
    /// The model's own edges, variables and so on. A bare name means the literal, not what it names.
    ModelNames,
    /// An observer's list of names, which stand for the same names of any other enumeration.
    NameList,
    /// The slots of `id[N]`. Code cannot name or order them.
    Opaque,
    /// A list of integers, each spelt as a literal.
    Numbers,
}

impl Enumeration {
    pub fn new(name: &str, literals: impl IntoIterator<Item = String>, origin: Origin) -> Arc<Self> {
        Arc::new(Enumeration { name: name.to_owned(), literals: literals.into_iter().collect(), origin })
    }

    pub fn number_of(&self, literal: &str) -> Option<i64> {
        self.literals.get_index_of(literal).map(|index| index as i64)
    }

    /// The integers that the literals spell.
    pub fn numbers(&self) -> Arc<[i64]> {
        self.names().filter_map(|literal| literal.parse().ok()).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.literals.iter().map(String::as_str)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    Bool,
    Int(Interval),
    Enum(Arc<Enumeration>),
    Set(Arc<Type>),
    Clock,
    /// UPPAAL's `double`, which takes no room. A constant one has the bits of its value here.
    Double(Option<u64>),
    Channel {
        broadcast: bool,
        urgent: bool,
    },
    Array {
        index: Arc<Type>,
        element: Arc<Type>,
    },
    Struct(Arc<[(String, Type)]>),
    List {
        capacity: usize,
        element: Arc<Type>,
    },
    Optional(Arc<Type>),
    /// A set that is no single scalar.
    WideSet(Arc<Type>),
}

impl Type {
    pub const INT: Type = Type::Int(Interval::INT);
    pub const DOUBLE: Type = Type::Double(None);

    /// Integers and booleans, which mix as they do in C.
    pub fn is_number(&self) -> bool {
        matches!(self, Type::Int(_) | Type::Bool)
    }

    /// Whether the values are consecutive numbers, so that the type can index an array or drive a loop.
    pub fn is_ordinal(&self) -> bool {
        matches!(self, Type::Int(_) | Type::Bool | Type::Enum(_))
    }

    pub fn as_opaque(&self) -> Option<&Arc<Enumeration>> {
        match self {
            Type::Enum(slots) if slots.origin == Origin::Opaque => Some(slots),
            _ => None,
        }
    }

    /// Whether a value of this type fits in one cell.
    pub fn is_scalar(&self) -> bool {
        self.is_ordinal() || matches!(self, Type::Set(_))
    }

    pub fn is_double(&self) -> bool {
        matches!(self, Type::Double(_))
    }

    /// Whether it has no clock and no channel in it.
    pub fn is_data(&self) -> bool {
        !self.has_leaf(|leaf| !leaf.is_scalar() && !leaf.is_double())
    }

    /// Whether the type, or that of an element or field at any depth, is `wanted`.
    pub fn has_leaf(&self, wanted: fn(&Type) -> bool) -> bool {
        match self {
            Type::Array { element, .. } | Type::List { element, .. } => element.has_leaf(wanted),
            Type::Optional(inner) => **inner != Type::Void && inner.has_leaf(wanted),
            Type::WideSet(_) => wanted(&Type::word()),
            Type::Struct(fields) => fields.iter().any(|(_, field)| field.has_leaf(wanted)),
            _ => wanted(self),
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Type::Array { .. } | Type::Struct(_) | Type::List { .. } | Type::Optional(_) | Type::WideSet(_))
    }

    pub fn is_set(&self) -> bool {
        matches!(self, Type::Set(_) | Type::WideSet(_))
    }

    /// Whether an `id[N]` occurs in it in any way.
    pub fn mentions_names(&self) -> bool {
        self.has_leaf(|leaf| leaf.as_opaque().is_some()) || self.has_names_as_index_or_members()
    }

    pub fn has_names_as_index_or_members(&self) -> bool {
        match self {
            Type::Set(member) => member.as_opaque().is_some(),
            Type::Array { index, element } => index.as_opaque().is_some() || element.has_names_as_index_or_members(),
            Type::List { element: inner, .. } | Type::Optional(inner) => inner.has_names_as_index_or_members(),
            Type::Struct(fields) => fields.iter().any(|(_, field)| field.has_names_as_index_or_members()),
            _ => false,
        }
    }

    /// An interval that holds all values of a scalar type.
    pub fn bounds(&self) -> Interval {
        match self {
            Type::Bool => Interval::BOOL,
            Type::Int(interval) => *interval,
            Type::Enum(enumeration) => Interval::counting(enumeration.literals.len()),
            Type::Set(member) => match member.full_set() {
                ..0 => Interval::ALL,
                full => Interval::new(0, full),
            },
            _ => Interval::point(0),
        }
    }

    /// The member that bit 0 stands for in a set of this type. Sets of small numbers all share 0, and so can mix.
    pub fn set_base(&self) -> i64 {
        let bounds = self.bounds();
        if Interval::SET_BITS.includes(bounds) { 0 } else { bounds.low }
    }

    /// The set of all values of this type.
    pub fn full_set(&self) -> i64 {
        let bounds = self.bounds();
        let ones = u64::MAX >> (Interval::SET_BITS.count() - bounds.count());
        (ones << (bounds.low - self.set_base())) as i64
    }

    #[inline]
    pub fn contains(&self, value: i64) -> bool {
        match self {
            Type::Int(interval) => interval.contains(value),
            Type::Set(member) => value & !member.full_set() == 0,
            _ => self.bounds().contains(value),
        }
    }

    /// How many values a scalar type has, or `u64::MAX` if more.
    pub fn count(&self) -> u64 {
        match self {
            Type::Set(member) => 1u64.checked_shl(member.count() as u32).unwrap_or(u64::MAX),
            _ => self.bounds().count(),
        }
    }

    /// The value at `position`, which is below `count()`.
    pub fn nth(&self, position: u64) -> i64 {
        match self {
            Type::Set(member) => (position << (member.bounds().low - member.set_base())) as i64,
            _ => self.bounds().low + position as i64,
        }
    }

    pub fn values(&self) -> impl Iterator<Item = i64> + '_ {
        (0..self.count()).map(|position| self.nth(position))
    }

    pub fn default_value(&self) -> i64 {
        if self.contains(0) { 0 } else { self.bounds().low }
    }

    /// The members of `set`, where `self` is the type of the members.
    pub fn members(&self, set: i64) -> impl Iterator<Item = i64> + use<> {
        let base = self.set_base();
        Interval::SET_BITS.values().filter(move |bit| set >> bit & 1 == 1).map(move |bit| base + bit)
    }

    /// How many scalars a value of this type is made of, or `usize::MAX` if more.
    pub fn size(&self) -> usize {
        match self {
            Type::Void => 0,
            Type::Array { index, element } => (index.count() as usize).saturating_mul(element.size()),
            Type::Struct(fields) => fields.iter().fold(0, |size, (_, field)| size.saturating_add(field.size())),
            Type::List { capacity, element } => capacity.saturating_mul(element.size()).saturating_add(1),
            Type::Optional(inner) => inner.size().saturating_add(1),
            Type::WideSet(member) => member.positions().div_ceil(WORD_BITS as u64) as usize,
            _ => 1,
        }
    }

    /// How many levels of arrays and structs it has.
    pub fn depth(&self) -> usize {
        match self {
            Type::Array { element: inner, .. } | Type::List { element: inner, .. } => 1 + inner.depth(),
            Type::Optional(inner) | Type::WideSet(inner) => 1 + inner.depth(),
            Type::Struct(fields) => 1 + fields.iter().map(|(_, field)| field.depth()).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// The scalars that make up a value called `name`, in storage order: `name[0].x`, `name[0].y`, ...
    pub fn leaves(&self, name: &str) -> Vec<(String, Type)> {
        match self {
            Type::Void => Vec::new(),
            Type::Array { index, element } => {
                index.values().flat_map(|at| element.leaves(&format!("{name}[{}]", index.format(at)))).collect()
            }
            Type::Struct(fields) => {
                fields.iter().flat_map(|(field, ty)| ty.leaves(&format!("{name}.{field}"))).collect()
            }
            Type::List { capacity, element } => {
                let length = (format!("{name}.length"), Type::Int(Interval::new(0, *capacity as i64)));
                [length]
                    .into_iter()
                    .chain((0..*capacity).flat_map(|at| element.leaves(&format!("{name}[{at}]"))))
                    .collect()
            }
            Type::Optional(inner) => [(format!("{name}?"), Type::Bool)].into_iter().chain(inner.leaves(name)).collect(),
            Type::WideSet(member) => {
                let bits = |word| WORD_BITS.min(member.positions() as i64 - word * WORD_BITS);
                let word =
                    |word| (format!("{name}#{word}"), Type::Set(Type::Int(Interval::new(0, bits(word) - 1)).into()));
                (0..self.size() as i64).map(word).collect()
            }
            _ => vec![(name.to_owned(), self.clone())],
        }
    }

    /// A value as users write it.
    pub fn format(&self, value: i64) -> String {
        match self {
            Type::Bool if self.contains(value) => (value != 0).to_string(),
            Type::Enum(enumeration) if self.contains(value) => enumeration.literals[value as usize].clone(),
            Type::Set(member) => {
                let members: Vec<String> = member.members(value).map(|value| member.format(value)).collect();
                format!("{{{}}}", members.join(", "))
            }
            _ => value.to_string(),
        }
    }

    /// Whether a value of type `other` may be stored in this type. Its range is checked when that happens.
    pub fn accepts(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Enum(ours), Type::Enum(theirs)) => Arc::ptr_eq(ours, theirs) || ours == theirs,
            (Type::Set(ours), Type::Set(theirs)) => ours.accepts(theirs) && ours.set_base() == theirs.set_base(),
            (Type::Array { index, element }, Type::Array { index: their_index, element: their_element }) => {
                index.count() == their_index.count() && element.accepts(their_element)
            }
            (Type::Struct(ours), Type::Struct(theirs)) => {
                let mut pairs = ours.iter().zip(theirs.iter());
                ours.len() == theirs.len() && pairs.all(|((_, ours), (_, theirs))| ours.accepts(theirs))
            }
            (Type::List { capacity, element }, Type::List { capacity: their_capacity, element: theirs }) => {
                capacity == their_capacity && element.accepts(theirs)
            }
            (Type::Optional(ours), Type::Optional(theirs)) => ours.accepts(theirs),
            (Type::Channel { .. }, Type::Channel { .. }) | (Type::Double(_), Type::Double(_)) => true,
            _ => (self.is_number() && other.is_number()) || self == other,
        }
    }

    /// Whether each index and field stands for the same part in `other`, which this type accepts.
    pub fn has_shape_of(&self, other: &Type) -> bool {
        match (self, other) {
            (Type::Array { index, element }, Type::Array { index: their_index, element: their_element }) => {
                index.bounds() == their_index.bounds() && element.has_shape_of(their_element)
            }
            (Type::Struct(ours), Type::Struct(theirs)) => {
                let mut pairs = ours.iter().zip(theirs.iter());
                pairs.all(|((name, ty), (their_name, their_type))| name == their_name && ty.has_shape_of(their_type))
            }
            (Type::List { element: ours, .. }, Type::List { element: theirs, .. })
            | (Type::Optional(ours), Type::Optional(theirs)) => {
                // Padding has the default, so the two must agree on that too.
                ours.has_shape_of(theirs) && ours.defaults() == theirs.defaults()
            }
            _ => true,
        }
    }

    /// The type as a noun phrase for messages, such as "an integer".
    pub fn described(&self) -> String {
        match self {
            Type::Void => "no value".into(),
            Type::Bool => "a bool".into(),
            Type::Int(_) => "an integer".into(),
            Type::Clock => "a clock".into(),
            Type::Double(_) => "a double".into(),
            Type::Channel { .. } => "a channel".into(),
            Type::Struct(_) => "a struct".into(),
            _ if *self == Type::null() => "`null`".into(),
            _ => format!("a value of type `{self}`"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Void => write!(formatter, "void"),
            Type::Bool => write!(formatter, "bool"),
            Type::Int(interval) => write!(formatter, "{}..{}", interval.low, interval.high),
            Type::Enum(list) if list.origin == Origin::Numbers => write!(formatter, "{:?}", list.numbers()),
            Type::Enum(enumeration) => write!(formatter, "{}", enumeration.name),
            Type::List { capacity, element } => write!(formatter, "list[{capacity}] of {element}"),
            Type::Optional(inner) => write!(formatter, "optional {inner}"),
            Type::Set(member) | Type::WideSet(member) => write!(formatter, "set of {member}"),
            Type::Clock => write!(formatter, "clock"),
            Type::Double(_) => write!(formatter, "double"),
            Type::Channel { .. } => write!(formatter, "chan"),
            Type::Array { index, element } => write!(formatter, "array[{index}] of {element}"),
            Type::Struct(fields) if self.depth() < 4 && fields.len() < 10 => {
                let fields = Vec::from_iter(fields.iter().map(|(name, ty)| format!("{name}: {ty}")));
                write!(formatter, "{{{}}}", fields.join(", "))
            }
            Type::Struct(_) => write!(formatter, "struct"),
        }
    }
}

/// Every combination of one value from each of `types`, the last varying fastest.
pub fn valuations<'a>(types: &'a [&'a Type]) -> impl Iterator<Item = Vec<i64>> + 'a {
    (0..valuation_count(types)).map(move |mut number| {
        let mut values = vec![0; types.len()];
        for (value, ty) in values.iter_mut().zip(types).rev() {
            *value = ty.nth(number % ty.count());
            number /= ty.count();
        }
        values
    })
}

pub fn valuation_count(types: &[&Type]) -> u64 {
    types.iter().fold(1, |count, ty| count.saturating_mul(ty.count()))
}
