//! Asks the solver about the edges and locations that a search has not reached.

use super::problem::Problem;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::{Map, OrderedSet, Set};
use crate::criteria::Observer;
use crate::criteria::facts::Domain;
use crate::criteria::tokens::ItemId;
use crate::engines::search::Exploration;
use crate::engines::symbolic::Findings;
use crate::engines::symbolic::induction::Proof;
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

/// An `engine` works on items, so the elements that are still open become those of the criteria `edges` and
/// `locations`. What it proves about model errors stays in `findings`.
pub fn solve(
    problem: &Problem,
    exploration: &Exploration,
    budget: &Budget,
    findings: &mut Findings,
    elements: &mut ElementFindings,
    engine: impl FnOnce(&Observer, OrderedSet<ItemId>, &mut Findings) -> Result<()>,
) -> Result<()> {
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
    let is_open = |own| is_unreached(own) && !elements.reached.contains(&own) && !elements.proofs.contains_key(&own);
    let open = observer.listed_items().filter(|&item| element(item).is_some_and(is_open)).collect();
    engine(&observer, open, findings)?;
    elements.reached.extend(findings.paths.drain(..).filter_map(|(item, _)| element(item)));
    elements.proofs.extend(findings.proofs.drain().filter_map(|(item, proof)| Some((element(item)?, proof))));
    Ok(())
}
