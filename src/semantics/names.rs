//! Binds the opaque names in a log, such as session tokens, to the slots of the model's `id[N]` types.

use std::sync::Arc;

use crate::model::lang::check::Symbol;
use crate::model::lang::program::{CellId, Role};
use crate::model::lang::types::{Enumeration, Type};
use crate::semantics::Semantics;
use crate::semantics::step::Message;

/// One of the N values of one `id[N]` type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub class: usize,
    pub number: i64,
}

/// The names that one run has given to slots, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Names(Vec<(Slot, Arc<str>)>);

/// How a variable holds on to a slot. A name stays bound while some variable holds its slot.
enum Holding {
    Value {
        class: usize,
    },
    /// The cell is a set.
    Members {
        class: usize,
    },
    /// An element of an array that is indexed by names holds its index while it differs from its initial value.
    Index(Slot),
}

/// Knows which variables can hold a slot.
pub struct Holders<'a> {
    semantics: &'a Semantics,
    /// The model's `id[N]` types.
    classes: Vec<Arc<Enumeration>>,
    holds: Vec<(CellId, Holding)>,
}

impl<'a> Holders<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        let model = &semantics.model;
        let mut holders = Holders { semantics, classes: Vec::new(), holds: Vec::new() };
        for cell in model.cells() {
            holders.register(&cell.ty);
        }
        for symbol in model.checker.symbols() {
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

    /// Records which slots a variable of type `ty` can hold. Its cells begin at `first`.
    fn add(&mut self, ty: &Type, first: usize) {
        let holding = match ty {
            Type::Set(member) => self.register(member).map(|class| Holding::Members { class }),
            _ => self.register(ty).map(|class| Holding::Value { class }),
        };
        self.holds.extend(holding.map(|holding| (first.into(), holding)));

        let class = if let Type::Array { index, .. } = ty { self.register(index) } else { None };
        for (number, (offset, part)) in (0..).zip(ty.parts()) {
            let start = first + offset;
            if let Some(class) = class {
                let cells = (start..start + part.size()).map(CellId::from);
                self.holds.extend(cells.map(|cell| (cell, Holding::Index(Slot { class, number }))));
            }
            self.add(part, start);
        }
    }

    pub fn has_names(&self) -> bool {
        !self.classes.is_empty()
    }

    /// `None` unless `ty` is an opaque type.
    pub fn slot(&self, ty: &Type, number: i64) -> Option<Slot> {
        Some(Slot { class: self.class(ty.as_opaque()?)?, number })
    }

    /// The slots that no variable holds in `state`, in order.
    pub fn free(&self, state: &[u64]) -> Vec<Slot> {
        let slots = |(class, slots): (usize, &Arc<Enumeration>)| {
            (0..slots.literals.len() as i64).map(move |number| Slot { class, number })
        };
        self.classes.iter().enumerate().flat_map(slots).filter(|&slot| !self.is_held(state, slot)).collect()
    }

    /// The slots that are arguments of `message`.
    pub fn slots_in<'s>(&'s self, message: &'s Message) -> impl Iterator<Item = Slot> + use<'s, 'a> {
        let program = self.semantics.model.program();
        let arguments = program.used(&program.actions[message.action].parameters, &message.arguments);
        arguments.filter_map(|(cell, value)| self.slot(&cell.ty, value))
    }

    pub fn is_held(&self, state: &[u64], slot: Slot) -> bool {
        let semantics = self.semantics;
        self.holds.iter().any(|(cell, hold)| {
            if semantics.model.program().is_padding(*cell, |length| semantics.layout.get(state, length)) {
                return false;
            }
            let value = semantics.layout.get(state, *cell);
            match *hold {
                Holding::Value { class } => class == slot.class && value == slot.number,
                Holding::Members { class } => class == slot.class && value >> slot.number & 1 == 1,
                Holding::Index(index) => index == slot && value != semantics.model.cells()[*cell].initial,
            }
        })
    }
}

impl Names {
    pub fn name_of(&self, slot: Slot) -> Option<&Arc<str>> {
        self.0.iter().find(|(known, _)| *known == slot).map(|(_, name)| name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(_, known)| **known == *name)
    }

    fn slot_of(&self, class: usize, name: &str) -> Option<Slot> {
        self.0.iter().find(|(slot, known)| slot.class == class && **known == *name).map(|&(slot, _)| slot)
    }

    /// Binds `slot` to `name`. Gives false if either is bound to another already.
    pub fn tie(&mut self, slot: Slot, name: &Arc<str>) -> bool {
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

    /// The slot for a name in an input. A new name takes a slot that no variable holds. If there is none, it takes an
    /// unnamed one, which a variable holds only because it must have some value.
    pub fn take_slot(&mut self, holders: &Holders, state: &[u64], ty: &Type, name: &Arc<str>) -> Option<i64> {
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
