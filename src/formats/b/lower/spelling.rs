//! Writes the model's states as B does.

use super::Cells;
use crate::formats::b::notation;
use crate::formats::b::state::Arrival;
use crate::model::foreign::{Known, Spelling, Taken};
use crate::model::lang::program::CellId;

/// Stands for a value that the cells could not hold, where the step that gave it is not known.
const OUTGROWN: &str = "(a value outside its set)";

impl Cells {
    fn value(&self, position: usize, known: Known) -> Option<String> {
        if self.marks[position].map_or(Some(0), known)? == 1 {
            return Some(OUTGROWN.to_owned());
        }
        Some(notation::value(&self.layouts[position], &self.of(position).map(known).collect::<Option<Vec<_>>>()?))
    }

    fn named(&self, position: usize, value: &str) -> String {
        format!("{}={value}", self.store.held[position].name.text)
    }

    fn positions(&self) -> std::ops::Range<usize> {
        0..self.firsts.len()
    }
}

impl Spelling for Cells {
    fn variables(&self, known: Known, wanted: &dyn Fn(CellId) -> bool) -> Option<Vec<String>> {
        let positions = self.positions().filter(|&position| self.of(position).any(wanted));
        positions.map(|position| Some(self.named(position, &self.value(position, known)?))).collect()
    }

    fn partly_known_variables(&self, known: Known, text: &dyn Fn(CellId) -> String) -> Vec<String> {
        let spelt = |position: usize| match self.value(position, known) {
            Some(value) => vec![self.named(position, &value)],
            None => {
                let names = notation::scalar_names(&self.layouts[position], &self.store.held[position].name.text);
                names.into_iter().zip(self.of(position)).map(|(name, cell)| format!("{name}={}", text(cell))).collect()
            }
        };
        self.positions().flat_map(spelt).collect()
    }

    fn variables_after(&self, step: Option<Taken>, after: &dyn Fn(CellId) -> i64) -> Vec<String> {
        let row = |state: &dyn Fn(CellId) -> i64, position| Vec::from_iter(self.of(position).map(state));
        let has_outgrown = |position: usize| self.marks[position].is_some_and(|mark| after(mark) == 1);
        let arrival = match step {
            // The operations are the first edges.
            Some(Taken { edge, values, before }) => Arrival::Operation {
                number: edge.index(),
                given: self.positions().flat_map(|position| row(before, position)).chain(values.to_vec()).collect(),
            },
            None => Arrival::Initial(self.positions().map(|own| (row(after, own), has_outgrown(own))).collect()),
        };
        let spelt = |position: usize| {
            let worked_out = has_outgrown(position).then(|| self.store.value_after(&arrival, position)).flatten();
            let value = worked_out.or_else(|| self.value(position, &|cell| Some(after(cell))));
            self.named(position, &value.expect("all cells are known"))
        };
        self.positions().map(spelt).collect()
    }

    fn scalar(&self, cell: CellId, value: i64) -> Option<String> {
        let layout = &self.layouts[self.firsts.binary_search(&cell).ok()?];
        (layout.scalars.len() == 1).then(|| notation::value(layout, &[value]))
    }
}
