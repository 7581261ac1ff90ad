//! Reading and assigning cells, where an index may depend on unknowns.

use super::{Executor, Host};
use crate::model::lang::code::{Expr, Place};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::CellId;
use crate::model::lang::types::Type;
use crate::semantics::symbolic::terms::{Node, TRUE, Term};

impl<H: Host> Executor<'_, H> {
    /// The cells that `place` may be, each with the condition under which it is.
    pub fn locate(&mut self, place: &Place) -> Vec<(CellId, Term)> {
        let mut found = vec![(place.base, TRUE)];
        for subscript in &place.subscripts {
            let index = self.value(&subscript.index);
            let index = self.require_within(index, subscript.bounds);

            let mut elements = Vec::new();
            for position in self.terms.bounds(index).meet(subscript.bounds).values() {
                let offset = (position - subscript.bounds.low) as u32 * subscript.stride;
                let is_this = self.terms.equals(index, position);
                for &(array, when) in &found {
                    elements.push((CellId(array.0 + offset), self.terms.and(when, is_this)));
                }
            }
            found = elements;
        }
        found
    }

    /// The cell's value, without recording a read.
    fn current(&mut self, cell: CellId) -> Term {
        if let Some(&value) = self.assigned.get(&cell) {
            return value;
        }
        let found = self.host.read(self.terms, cell, self.looks_back);
        self.hosted(found)
    }

    /// Reads the cell. `when` is the condition under which a computed index selects it.
    pub(super) fn read(&mut self, cell: CellId, when: Term) -> Term {
        self.note_read(cell, when);
        let value = self.current(cell);
        match self.terms.node(value) {
            // A value that was assigned under the current path condition needs no `Choice`, and so constants fold.
            Node::Choice(condition, then, _) if condition == self.live => then,
            _ => value,
        }
    }

    pub(super) fn read_element(&mut self, place: &Place) -> Term {
        let mut options = Vec::new();
        for (cell, when) in self.locate(place) {
            options.push((when, self.read(cell, when)));
        }
        self.select(options)
    }

    pub(super) fn assign(&mut self, place: &Place, value: &Expr) -> Term {
        let targets = self.locate(place);
        let first_read = self.trail.len();
        let value = self.value(value);
        let value = self.require_type(value, &self.cells[place.base].ty);

        for (cell, is_this) in targets {
            let when = self.terms.and(self.live, is_this);
            self.store(cell, when, value);
            self.note_write(cell, when, first_read);
        }
        value
    }

    /// Gives the cell `value` under the condition `when`, without recording a write.
    pub(super) fn store(&mut self, cell: CellId, when: Term, value: Term) {
        // A temporary is assigned before it is read, so it has no earlier value to keep.
        let earlier = if self.cells[cell].is_in_state() {
            self.current(cell)
        } else {
            self.assigned.get(&cell).copied().unwrap_or(value)
        };
        self.assigned.insert(cell, self.terms.choice(when, value, earlier));
    }

    fn require_type(&mut self, value: Term, ty: &Type) -> Term {
        if let Type::Set(member) = ty {
            let full = self.terms.constant(member.full_set());
            let strangers = self.terms.binary(Binary::Without, value, full);
            let has_none = self.terms.equals(strangers, 0);
            self.require(has_none);
        }
        self.require_within(value, ty.bounds())
    }
}
