//! Ties the opaque names in a log to the slots of `id[N]`.

use std::rc::Rc;
use std::sync::Arc;

use crate::model::lang::check::Symbol;
use crate::model::lang::program::{CellId, Role};
use crate::model::lang::types::{Enumeration, Type};
use crate::semantics::Semantics;

/// One of the N values of one `id[N]` type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    class: usize,
    number: i64,
}

/// The names that one run has given to slots, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Names(Vec<(Slot, Rc<str>)>);

/// How a cell holds slots.
enum Hold {
    Value {
        class: usize,
    },
    /// The cell is a set.
    Members {
        class: usize,
    },
    /// An element of an array indexed by names holds its index while it is not as it began.
    Index(Slot),
}

/// Knows which variables can hold a slot.
pub struct Holders<'a> {
    semantics: &'a Semantics,
    /// The model's `id[N]` types.
    classes: Vec<Arc<Enumeration>>,
    holds: Vec<(CellId, Hold)>,
}

impl<'a> Holders<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        let model = &semantics.model;
        let mut holders = Holders { semantics, classes: Vec::new(), holds: Vec::new() };
        for cell in model.cells() {
            holders.register(&cell.ty);
        }
        for symbol in model.names.symbols() {
            if let Symbol::Stored(stored) = symbol
                && model.cells()[stored.place.base].role == Role::Variable
            {
                holders.add(&stored.ty, stored.place.base.index());
            }
        }
        holders
    }

    /// The class of `ty`, if it is opaque.
    fn register(&mut self, ty: &Type) -> Option<usize> {
        let slots = ty.as_opaque()?;
        if self.class(slots).is_none() {
            self.classes.push(slots.clone());
        }
        self.class(slots)
    }

    fn class(&self, slots: &Enumeration) -> Option<usize> {
        self.classes.iter().position(|known| known.name == slots.name)
    }

    /// Notes what a variable of type `ty` holds, whose cells begin at `first`.
    fn add(&mut self, ty: &Type, first: usize) {
        match ty {
            Type::Array { index, element } => self.add_array(index, element, first),
            Type::Struct(fields) => {
                let mut start = first;
                for (_, field) in fields.iter() {
                    self.add(field, start);
                    start += field.size();
                }
            }
            Type::Set(member) => {
                if let Some(class) = self.register(member) {
                    self.holds.push((first.into(), Hold::Members { class }));
                }
            }
            _ => {
                if let Some(class) = self.register(ty) {
                    self.holds.push((first.into(), Hold::Value { class }));
                }
            }
        }
    }

    fn add_array(&mut self, index: &Type, element: &Type, first: usize) {
        let class = self.register(index);
        for (position, number) in index.values().enumerate() {
            let start = first + position * element.size();
            if let Some(class) = class {
                let cells = (start..start + element.size()).map(CellId::from);
                self.holds.extend(cells.map(|cell| (cell, Hold::Index(Slot { class, number }))));
            }
            self.add(element, start);
        }
    }

    /// `ty` is the opaque type of some cell.
    pub fn slot(&self, ty: &Type, number: i64) -> Option<Slot> {
        Some(Slot { class: self.class(ty.as_opaque()?)?, number })
    }

    fn is_held(&self, state: &[u64], slot: Slot) -> bool {
        let semantics = self.semantics;
        self.holds.iter().any(|(cell, hold)| {
            let value = semantics.layout.get(state, *cell);
            match *hold {
                Hold::Value { class } => class == slot.class && value == slot.number,
                Hold::Members { class } => class == slot.class && value >> slot.number & 1 == 1,
                Hold::Index(index) => index == slot && value != semantics.model.cells()[*cell].initial,
            }
        })
    }
}

impl Names {
    pub fn name_of(&self, slot: Slot) -> Option<&Rc<str>> {
        self.0.iter().find(|(known, _)| *known == slot).map(|(_, name)| name)
    }

    fn slot_of(&self, class: usize, name: &str) -> Option<Slot> {
        self.0.iter().find(|(slot, known)| slot.class == class && **known == *name).map(|&(slot, _)| slot)
    }

    /// Gives `slot` this name, unless either is tied to another already.
    pub fn tie(&mut self, slot: Slot, name: &Rc<str>) -> bool {
        match self.slot_of(slot.class, name) {
            Some(known) => known == slot,
            None if self.name_of(slot).is_some() => false,
            None => {
                self.0.push((slot, name.clone()));
                self.0.sort();
                true
            }
        }
    }

    /// The slot of a name that the system is sent. A new one takes a slot that no variable holds or, if there is none,
    /// one that is held only because a variable must have some value.
    pub fn take_slot(&mut self, holders: &Holders, state: &[u64], ty: &Type, name: &Rc<str>) -> Option<i64> {
        let class = holders.class(ty.as_opaque()?)?;
        if let Some(known) = self.slot_of(class, name) {
            return Some(known.number);
        }
        let unnamed = || ty.values().map(|number| Slot { class, number }).filter(|&slot| self.name_of(slot).is_none());
        let slot = unnamed().find(|&slot| !holders.is_held(state, slot)).or_else(|| unnamed().next())?;
        self.tie(slot, name);
        Some(slot.number)
    }

    /// Forgets the names of the slots that no variable holds any longer.
    pub fn release(&mut self, holders: &Holders, state: &[u64]) {
        self.0.retain(|&(slot, _)| holders.is_held(state, slot));
    }
}
