//! How the values within a bound lie in the model's cells, and which type the model gives them.

use std::sync::Arc;

use super::bounds::{Bound, SetBound};
use super::evaluate::Evaluator;
use super::limits;
use super::terms::Term;
use super::typing::types::Ty;
use super::values::Value;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{self, grouped};
use crate::model::lang::composite::WORD_BITS;
use crate::model::lang::types::{Enumeration, Interval, Origin, Type};

#[derive(Clone)]
pub struct Layout {
    pub ty: Type,
    pub form: Form,
    /// The types of its cells.
    pub scalars: Arc<[Type]>,
    /// Whether the bound allows larger sets or sequences than there is room for.
    pub is_capped: bool,
}

#[derive(Clone)]
pub enum Form {
    /// With the values that it can hold. A faulty system has more than the type.
    Scalar(Interval),
    Tuple(Vec<Layout>),
    /// A set with a bit for each possible member.
    Bits(Arc<Universe>),
    /// A function with a slot for each possible key. Unless it is total, the slot is optional.
    Table {
        keys: Arc<Universe>,
        value: Box<Layout>,
        is_total: bool,
    },
    Sequence {
        capacity: usize,
        item: Box<Layout>,
    },
    /// A set as a list of its members, in ascending order.
    Sorted {
        capacity: usize,
        member: Box<Layout>,
    },
}

/// All the values of a layout, each with its number.
pub struct Universe {
    pub layout: Layout,
    pub bound: Bound,
    pub members: Vec<(i64, Value)>,
    /// The number of the first value. A set of small integers has its bits at their own values.
    pub first: i64,
}

impl Layout {
    fn new(ty: Type, form: Form, span: &Span) -> Result<Layout> {
        if ty.size() > base::limits::CELLS / 10 {
            let limit = grouped(base::limits::CELLS / 10);
            return Err(Error::at(span, format!("the values of this are too large: the limit is {limit} scalars")));
        }
        let is_capped = match &form {
            Form::Scalar(_) => false,
            Form::Tuple(parts) => parts.iter().any(|part| part.is_capped),
            Form::Bits(universe) => universe.layout.is_capped,
            Form::Table { value: inner, .. }
            | Form::Sequence { item: inner, .. }
            | Form::Sorted { member: inner, .. } => inner.is_capped,
        };
        Ok(Layout { scalars: ty.scalar_types().into(), ty, form, is_capped })
    }

    /// The same cells, with 32 bits for each integer that is no member of a set.
    pub fn widened(&self) -> Layout {
        let mut wide = self.clone();
        match &mut wide.form {
            Form::Scalar(range) if matches!(self.ty, Type::Int(_)) => *range = Interval::INT,
            Form::Tuple(parts) => parts.iter_mut().for_each(|part| *part = part.widened()),
            Form::Table { value: inner, .. }
            | Form::Sequence { item: inner, .. }
            | Form::Sorted { member: inner, .. } => **inner = inner.widened(),
            _ => {}
        }
        wide
    }

    /// The values that each cell can hold.
    pub fn ranges(&self) -> Vec<Interval> {
        let slots = |count: usize, inner: &Layout| inner.ranges().repeat(count);
        match &self.form {
            Form::Scalar(range) => vec![*range],
            Form::Tuple(parts) => parts.iter().flat_map(Layout::ranges).collect(),
            Form::Bits(_) => self.scalars.iter().map(Type::bounds).collect(),
            Form::Table { keys, value, is_total: true } => slots(keys.members.len(), value),
            Form::Table { keys, value, .. } => {
                [vec![Interval::BOOL], value.ranges()].concat().repeat(keys.members.len())
            }
            Form::Sequence { capacity, item: inner } | Form::Sorted { capacity, member: inner } => {
                [vec![self.scalars[0].bounds()], slots(*capacity, inner)].concat()
            }
        }
    }
}

impl Evaluator<'_> {
    pub fn layout(&mut self, bound: &Bound, ty: &Ty, span: &Span) -> Result<Layout> {
        let scalar = match (ty, bound) {
            (Ty::Set(member), _) => return self.set_layout(&bound.as_set(), member, span),
            (Ty::Tuple(names, types), _) => {
                let parts = types.iter().enumerate().map(|(at, ty)| self.layout(bound.part(at), ty, span));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                let name = |at: usize| names.get(at).cloned().unwrap_or_else(|| ["first", "second"][at].to_owned());
                let fields = parts.iter().enumerate().map(|(at, part)| (name(at), part.ty.clone()));
                return Layout::new(Type::Struct(fields.collect()), Form::Tuple(parts), span);
            }
            (Ty::Boolean, _) => Type::Bool,
            (Ty::Given(set), _) => Type::Enum(self.system.sets[*set].clone()),
            (Ty::Text, _) if self.system.strings.literals.is_empty() => {
                Type::Enum(Enumeration::new("STRING", [String::new()], Origin::Declared))
            }
            (Ty::Text, _) => Type::Enum(self.system.strings.clone()),
            (_, Bound::Scalar(range)) => Type::Int(range.in_32_bits()),
            (_, Bound::Anything) => Type::INT,
            _ => Type::Int(Interval::point(0)),
        };
        Layout::new(scalar.clone(), Form::Scalar(scalar.bounds()), span)
    }

    fn set_layout(&mut self, bound: &SetBound, of_members: &Ty, span: &Span) -> Result<Layout> {
        // A bound that is stated is kept to, up to a size at which sorting would take too much code.
        let most_stated = if bound.is_sequence { limits::UNIVERSE } else { limits::SORTED };
        let is_capped = bound.most > most_stated.max(self.system.most_members);
        let capacity = if is_capped { self.system.most_members } else { bound.most.max(1) } as usize;
        let list = |slot: &Layout| Type::List { capacity, element: slot.ty.clone().into() };

        let member = self.layout(&bound.member, of_members, span)?;
        let mut layout = match &member.form {
            Form::Tuple(parts) if bound.is_sequence => {
                Layout::new(list(&parts[1]), Form::Sequence { capacity, item: parts[1].clone().into() }, span)?
            }
            Form::Tuple(parts) if bound.is_function && is_dense(&parts[0], bound) && !parts[0].ty.is_padded() => {
                return self.table(&parts[0], &parts[1], bound, span);
            }
            _ if is_dense(&member, bound) => return self.bits(member, &bound.member, span),
            _ => Layout::new(list(&member), Form::Sorted { capacity, member: member.into() }, span)?,
        };
        layout.is_capped |= is_capped;
        Ok(layout)
    }

    fn table(&mut self, key: &Layout, value: &Layout, bound: &SetBound, span: &Span) -> Result<Layout> {
        let keys = self.universe(key.clone(), bound.member.part(0), 0, span)?;
        let is_total = bound.least >= keys.members.len() as u64;
        let index =
            if key.ty.is_ordinal() { key.ty.clone() } else { Type::Int(Interval::counting(keys.members.len())) };
        let slot = if is_total { value.ty.clone() } else { Type::Optional(value.ty.clone().into()) };
        let ty = Type::Array { index: index.into(), element: slot.into() };
        Layout::new(ty, Form::Table { keys, value: value.clone().into(), is_total }, span)
    }

    fn bits(&mut self, member: Layout, bound: &Bound, span: &Span) -> Result<Layout> {
        let (range, base) = (member.ty.bounds(), member.ty.set_base());
        let (ty, first) = match member.ty.is_ordinal() && range.high - base < WORD_BITS {
            true => (Type::Set(member.ty.clone().into()), range.low - base),
            false => (Type::WideSet(member.ty.clone().into()), 0),
        };
        Layout::new(ty, Form::Bits(self.universe(member, bound, first, span)?), span)
    }

    fn universe(&mut self, layout: Layout, bound: &Bound, first: i64, span: &Span) -> Result<Arc<Universe>> {
        let mut members = Vec::new();
        for position in 0..layout.ty.positions() {
            let cells = Vec::from_iter(layout.ty.at(position).into_iter().map(Term::Known));
            let member = self.decode(&layout, &cells, span).and_then(|member| self.settled(&member, span))?;
            if self.encode(&layout, &member, span)?.0 == cells {
                members.push((first + position as i64, member));
            }
        }
        let of_members = members.iter().map(|(_, member)| Bound::of_value(member, &self.terms));
        let bound = of_members.reduce(|one, other| one.join(&other)).unwrap_or_else(|| bound.clone());
        Ok(Universe { layout, bound, members, first }.into())
    }
}

/// Whether the values of `layout` are few enough to have a bit or a slot each, in a set with this `bound`.
fn is_dense(layout: &Layout, bound: &SetBound) -> bool {
    const ALWAYS: u64 = 256;
    const PER_MEMBER: u64 = 32;
    layout.ty.positions() <= bound.most.saturating_mul(PER_MEMBER).clamp(ALWAYS, limits::UNIVERSE)
}
