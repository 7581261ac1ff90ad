//! The arguments and selected values that a search tries on each edge.

use index_vec::IndexVec;

use super::precision::Precision;
use super::step::Values;
use crate::base::OrderedSet;
use crate::model::lang::analysis::Node;
use crate::model::lang::program::Whole;
use crate::model::lang::types::{self, Type};
use crate::model::{EdgeId, Model};

pub type Offers = IndexVec<EdgeId, Offer>;

#[derive(Clone, Debug)]
pub enum Offer {
    /// Every canonical valuation, of which there are this many. A count of 0 removes the edge from the search.
    All(u64),
    /// A sample of a range that is too wide to enumerate. A search on it can cover items, but proves nothing.
    Sample(Vec<Values>),
    /// The stepper tries the edge's `Candidates`, which miss no step. The sample serves where there is no state.
    Computed(Vec<Values>),
}

impl Offer {
    pub fn precision(&self) -> Precision {
        if matches!(self, Offer::Sample(_)) { Precision::Fewer } else { Precision::Exact }
    }

    pub fn count(&self) -> u64 {
        match self {
            Offer::All(count) => *count,
            Offer::Sample(sample) | Offer::Computed(sample) => sample.len() as u64,
        }
    }

    pub fn valuation(&self, model: &Model, edge: EdgeId, mut number: u64) -> Values {
        if let Offer::Sample(sample) | Offer::Computed(sample) = self {
            return sample[number as usize].clone();
        }
        let cells = &model.edges[edge].bound;
        let mut values = Values::from_elem(0, cells.len());
        if model.program().wholes(cells).any(|whole| whole.ty.is_aggregate()) {
            for Whole { ty, at, .. } in Vec::from_iter(model.program().wholes(cells)).into_iter().rev() {
                values[at].copy_from_slice(&ty.nth_canonical(number % ty.cardinality()));
                number /= ty.cardinality();
            }
            return values;
        }
        for (value, &cell) in values.iter_mut().zip(cells).rev() {
            let ty = &model.cells()[cell].ty;
            *value = ty.nth(number % ty.count());
            number /= ty.count();
        }
        values
    }
}

/// Enumerates each edge that has at most `most` valuations, and takes a `sample` of the others.
pub fn offers(model: &Model, most: u64, mut sample: impl FnMut(EdgeId) -> Vec<Values>) -> Offers {
    let mut offer = |edge: EdgeId| match types::valuation_count(&model.bound_types(edge)) {
        _ if model.edges[edge].candidates.is_some() => Offer::Computed(near_constants(model, edge)),
        count if count <= most => {
            Offer::All(model.program().wholes(&model.edges[edge].bound).map(|whole| whole.ty.cardinality()).product())
        }
        _ => Offer::Sample(sample(edge)),
    };
    model.edges.iter_enumerated().map(|(edge, _)| offer(edge)).collect()
}

/// The ends of each range, and the values at and beside the constants in the edge's code.
pub fn near_constants(model: &Model, edge: EdgeId) -> Vec<Values> {
    const MOST: usize = 256;
    let mut constants = vec![0];
    for node in model.edges[edge].code() {
        node.walk(&mut |node| {
            if let Node::Expr(expr) = node {
                constants.extend(expr.as_constant());
            }
        });
    }

    let mut sample = vec![Values::new()];
    for ty in model.bound_types(edge) {
        let earlier = std::mem::take(&mut sample);
        for value in boundary_values(ty, &constants) {
            for mut values in earlier.iter().take(MOST - sample.len()).cloned() {
                values.push(value);
                sample.push(values);
            }
        }
    }
    sample
}

fn boundary_values(ty: &Type, constants: &[i64]) -> OrderedSet<i64> {
    let beside = constants.iter().flat_map(|constant| [0, 1, -1].map(|offset| constant.saturating_add(offset)));
    let ends = [ty.nth(0), ty.nth(ty.count() - 1)];
    beside.chain(ends).filter(|&value| ty.contains(value)).collect()
}
