//! Asks the solver about the edges and locations that a search has not reached.

use super::problem::Problem;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{Map, Set};
use crate::criteria::facts::Domain;
use crate::criteria::tokens::ItemId;
use crate::engines::search::Exploration;
use crate::engines::symbolic::induction::Proof;
use crate::engines::symbolic::{self, Findings};
use crate::model::{EdgeId, LocationId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Element {
    Edge(EdgeId),
    Location(LocationId),
}

#[derive(Default)]
pub struct ElementFindings {
    pub reached: Set<Element>,
    pub proofs: Map<Element, Proof>,
}

/// The solver works on items, so the elements become those of the criteria `edges` and `locations`. What it proves
/// about model errors stays in `findings`.
pub fn solve(
    problem: &Problem,
    exploration: &Exploration,
    budget: &Budget,
    findings: &mut Findings,
) -> Result<ElementFindings> {
    let observer = problem.for_elements(budget)?.observer;
    let element = |item: ItemId| match observer.named_things(&observer.items.listed[item.index()]).next()? {
        (Domain::Edge, position) => Some(Element::Edge(observer.vocabulary.edges.ids[position as usize])),
        (_, position) => Some(Element::Location(LocationId::from(position as usize))),
    };

    let (taken, visited) = (exploration.taken_edges(), exploration.visited_locations());
    let is_unreached = |element| match element {
        Element::Edge(edge) => !taken[edge.index()],
        Element::Location(location) => !visited[location.index()],
    };
    let open = observer.listed_items().filter(|&item| element(item).is_some_and(is_unreached)).collect();
    symbolic::settle(&problem.semantics, &observer, open, &[], budget, findings)?;
    Ok(ElementFindings {
        reached: findings.paths.drain(..).filter_map(|(item, _)| element(item)).collect(),
        proofs: findings.proofs.drain().filter_map(|(item, proof)| Some((element(item)?, proof))).collect(),
    })
}
