//! The sizes of deferred sets, `MININT` and `MAXINT`: from an option, else from the machine, else as in ProB.

use std::sync::Arc;

use index_vec::IndexSlice;

use super::types::Ty;
use super::{Role, Symbol};
use crate::base::error::{Error, Result};
use crate::base::{Set, grouped, suggest};
use crate::formats::b::operators::Op;
use crate::formats::b::syntax::{Kind, Node, SymbolId};
use crate::formats::b::{Options, limits};
use crate::model::lang::ast::Name;
use crate::model::lang::types::{Enumeration, Interval, Origin};

const SET_SIZE: i64 = 2;
const IMPLEMENTABLE: Interval = Interval::new(-1, 3);

pub struct Sizes<'a> {
    options: &'a Options,
    /// Those of the main machine come first.
    preferences: &'a [(String, Node)],
    properties: Vec<&'a Node>,
    symbols: &'a IndexSlice<SymbolId, [Symbol]>,
    /// Such as `card(USER) = 2`, for each deferred set.
    chosen: Vec<String>,
}

impl<'a> Sizes<'a> {
    pub fn new(
        options: &'a Options,
        preferences: &'a [(String, Node)],
        properties: &'a Node,
        symbols: &'a IndexSlice<SymbolId, [Symbol]>,
    ) -> Self {
        Sizes { options, preferences, properties: properties.conjuncts(), symbols, chosen: Vec::new() }
    }

    pub fn implementable(&self) -> Result<Interval> {
        let end = |option: Option<i32>, name, default| match option {
            Some(value) => Ok(value.into()),
            None => self.preference(name).map(|value| value.unwrap_or(default)),
        };
        let low = end(self.options.minint, "SET_PREF_MININT", IMPLEMENTABLE.low)?;
        Ok(Interval::new(low, end(self.options.maxint, "SET_PREF_MAXINT", IMPLEMENTABLE.high)?))
    }

    pub fn stated(self, Interval { low, high }: Interval) -> Vec<String> {
        [self.chosen, vec![format!("MININT = {low}"), format!("MAXINT = {high}")]].concat()
    }

    pub fn sets(&mut self, sets: &[(Name, Vec<Name>)]) -> Result<Vec<Arc<Enumeration>>> {
        let deferred = || sets.iter().filter(|(_, members)| members.is_empty()).map(|(name, _)| name.text.as_str());
        for name in self.options.set_sizes.iter().filter_map(|size| size.set.as_ref()) {
            if !deferred().any(|own| own == name) {
                let error = Error::usage(format!("--set-size names `{name}`, which is no deferred set of the machine"));
                return Err(error.maybe_help(suggest::hint(name, deferred())));
            }
        }
        let enumeration = |(number, (name, members)): (usize, &(Name, Vec<Name>))| {
            let mut literals = Vec::from_iter(members.iter().map(|member| member.text.clone()));
            if members.is_empty() {
                let size = self.size(number, name)?;
                self.chosen.push(format!("card({}) = {size}", name.text));
                literals.extend((1..=size).map(|position| format!("{}{position}", name.text)));
            }
            Ok(Enumeration::new(&name.text, literals, Origin::Declared))
        };
        sets.iter().enumerate().map(enumeration).collect()
    }

    fn size(&self, set: usize, name: &Name) -> Result<i64> {
        let option = |wanted| self.options.set_sizes.iter().rfind(|own| own.set.as_ref() == wanted).map(|own| own.size);
        let stated = option(Some(&name.text)).or(self.preference(&format!("scope_{}", name.text))?);
        let default = option(None).or(self.preference("SET_PREF_DEFAULT_SETSIZE")?).unwrap_or(SET_SIZE);
        let allowed = self.properties.iter().filter_map(|property| self.sizes_allowed_by(property, set));
        let allowed = allowed.fold(Interval::new(self.distinct_constants(set), i64::MAX), Interval::meet);
        let size = stated.unwrap_or(default.min(allowed.high).max(allowed.low));
        if (1..=limits::LISTED as i64).contains(&size) {
            return Ok(size);
        }
        let message = format!("`{}` cannot have {size} members: a set has 1 to {}", name.text, grouped(limits::LISTED));
        Err(Error::at(&name.span, message))
    }

    /// The size of some group of constants in `set` of which the properties say that each two differ.
    fn distinct_constants(&self, set: usize) -> i64 {
        let sides = |property: &&Node| match &property.parts[..] {
            [inner] if property.is(Op::Not) && inner.is(Op::Equal) => {
                inner.parts[0].as_symbol().zip(inner.parts[1].as_symbol())
            }
            [left, right] if property.is(Op::NotEqual) => left.as_symbol().zip(right.as_symbol()),
            _ => None,
        };
        let differing = Set::from_iter(
            self.properties.iter().filter_map(sides).flat_map(|(one, other)| [(one, other), (other, one)]),
        );
        let members =
            self.symbols.iter_enumerated().filter(|(_, own)| own.role == Role::Constant && own.ty == Ty::Given(set));
        let (mut members, mut group) = (Vec::from_iter(members.map(|(symbol, _)| symbol)), Vec::new());
        // Those that differ from the most others are the likeliest to be in a large group.
        members.sort_by_cached_key(|&own| std::cmp::Reverse(differing.iter().filter(|pair| pair.0 == own).count()));
        for symbol in members {
            if group.iter().all(|&earlier| differing.contains(&(earlier, symbol))) {
                group.push(symbol);
            }
        }
        group.len() as i64
    }

    /// What a property such as `card(S) > 2` or `S = {a, b}` says about the size of `set`.
    fn sizes_allowed_by(&self, property: &Node, set: usize) -> Option<Interval> {
        let is_the_set = |node: &Node| node.as_symbol().is_some_and(|own| self.symbols[own].role == Role::Set(set));
        let is_its_size = |node: &Node| node.is(Op::Card) && is_the_set(&node.parts[0]);
        let (Kind::Op(op), [left, right]) = (&property.kind, &property.parts[..]) else { return None };
        let at_least = |least: i64| Some(Interval::new(least, i64::MAX));
        match op {
            Op::Equal if is_the_set(left) && right.is(Op::Extension) => Some(Interval::point(right.parts.len() as i64)),
            Op::Equal if is_its_size(right) => self.number(left, 2).map(Interval::point),
            Op::Less if is_its_size(right) => at_least(self.number(left, 2)?.saturating_add(1)),
            Op::LessOrEqual if is_its_size(right) => at_least(self.number(left, 2)?),
            _ if !is_its_size(left) => None,
            Op::Equal => self.number(right, 2).map(Interval::point),
            Op::Greater => at_least(self.number(right, 2)?.saturating_add(1)),
            Op::GreaterOrEqual => at_least(self.number(right, 2)?),
            _ => None,
        }
    }

    fn preference(&self, name: &str) -> Result<Option<i64>> {
        let Some((_, node)) = self.preferences.iter().find(|(own, _)| own == name) else { return Ok(None) };
        let value = match &node.parts[..] {
            [low, high] if node.is(Op::Range) => {
                self.number(low, 0).zip(self.number(high, 0)).map(|(low, high)| Interval::new(low, high).count() as i64)
            }
            members if node.is(Op::Extension) => Some(members.len() as i64),
            _ => self.number(node, 0),
        };
        let fitting = value.filter(|&value| Interval::INT.contains(value));
        fitting.map(Some).ok_or_else(|| Error::at(&node.span, format!("`{name}` must be a number of at most 32 bits")))
    }

    /// The value of simple arithmetic, in which constants are looked up through at most `hops` equations.
    fn number(&self, node: &Node, hops: u32) -> Option<i64> {
        let part = |position: usize| self.number(&node.parts[position], hops);
        match node.kind {
            Kind::Number(number) => Some(number),
            Kind::Op(Op::MaxInt) if hops > 0 => Some(self.implementable().ok()?.high),
            Kind::Op(Op::Negate) => part(0)?.checked_neg(),
            Kind::Op(Op::Add) => part(0)?.checked_add(part(1)?),
            Kind::Op(Op::Subtract) => part(0)?.checked_sub(part(1)?),
            Kind::Op(Op::Multiply) => part(0)?.checked_mul(part(1)?),
            Kind::Op(Op::Power) => part(0)?.checked_pow(part(1)?.try_into().ok()?),
            Kind::Symbol(_) => {
                let equation =
                    self.properties.iter().find(|own| own.is(Op::Equal) && own.parts[0].kind == node.kind)?;
                self.number(&equation.parts[1], hops.checked_sub(1)?)
            }
            _ => None,
        }
    }
}
