//! Ties the opaque names in a log to the slots of `id[N]`.

use std::rc::Rc;
use std::sync::Arc;

use crate::lang::check::Symbol;
use crate::lang::program::{CellId, Role};
use crate::lang::types::{Enumeration, Type};
use crate::semantics::Semantics;

/// One of the N values of one `id[N]` type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    class: usize,
    pub number: i64,
}

/// The names that one run has given to slots, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Names(Vec<(Slot, Rc<str>)>);

enum Hold {
    Value {
        class: usize,
    },
    Members {
        class: usize,
    },
    /// An element of an array indexed by names holds its index while it is not as it began.
    Index(Slot),
}

/// Knows which variables can hold a slot.
#[derive(Default)]
pub struct Holders {
    classes: Vec<Arc<Enumeration>>,
    holds: Vec<(CellId, Hold)>,
}

impl Holders {
    pub fn new(semantics: &Semantics) -> Self {
        let (model, mut holders) = (&semantics.model, Holders::default());
        for slots in model.cells().iter().filter_map(|cell| cell.ty.as_opaque()) {
            holders.register(slots);
        }
        for symbol in model.names.symbols() {
            match symbol {
                Symbol::Stored(stored) if model.cells()[stored.place.base].role == Role::Variable => {
                    holders.add(&stored.ty, stored.place.base.index())
                }
                _ => {}
            }
        }
        holders
    }

    fn register(&mut self, slots: &Arc<Enumeration>) -> usize {
        self.class(slots).unwrap_or_else(|| {
            self.classes.push(slots.clone());
            self.classes.len() - 1
        })
    }

    fn class(&self, slots: &Enumeration) -> Option<usize> {
        self.classes.iter().position(|known| known.name == slots.name)
    }

    fn add(&mut self, ty: &Type, first: usize) {
        match ty {
            Type::Array { index, element } => {
                for number in index.values() {
                    let start = first + (number - index.bounds().low) as usize * element.size();
                    if let Some(class) = index.as_opaque().map(|slots| self.register(slots)) {
                        self.holds.extend(
                            (start..start + element.size())
                                .map(|cell| (cell.into(), Hold::Index(Slot { class, number }))),
                        );
                    }
                    self.add(element, start);
                }
            }
            Type::Struct(fields) => {
                let mut start = first;
                for (_, field) in fields.iter() {
                    self.add(field, start);
                    start += field.size();
                }
            }
            Type::Set(member) => {
                let class = member.as_opaque().map(|slots| self.register(slots));
                self.holds.extend(class.map(|class| (first.into(), Hold::Members { class })));
            }
            _ => {
                let class = ty.as_opaque().map(|slots| self.register(slots));
                self.holds.extend(class.map(|class| (first.into(), Hold::Value { class })));
            }
        }
    }

    /// `ty` is the opaque type of some cell.
    pub fn slot(&self, ty: &Type, number: i64) -> Option<Slot> {
        Some(Slot { class: self.class(ty.as_opaque()?)?, number })
    }

    pub fn is_held(&self, semantics: &Semantics, state: &[u64], slot: Slot) -> bool {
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
    pub fn take_slot(
        &mut self,
        holders: &Holders,
        semantics: &Semantics,
        state: &[u64],
        ty: &Type,
        name: &Rc<str>,
    ) -> Option<i64> {
        let class = holders.slot(ty, 0)?.class;
        let unnamed = || ty.values().map(|number| Slot { class, number }).filter(|&slot| self.name_of(slot).is_none());
        let free = || unnamed().find(|&slot| !holders.is_held(semantics, state, slot));
        let slot = self.slot_of(class, name).or_else(free).or_else(|| unnamed().next())?;
        self.tie(slot, name);
        Some(slot.number)
    }

    /// Forgets the names of the slots that no variable holds any longer.
    pub fn release(&mut self, holders: &Holders, semantics: &Semantics, state: &[u64]) {
        self.0.retain(|&(slot, _)| holders.is_held(semantics, state, slot));
    }
}
