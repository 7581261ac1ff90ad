//! Decides exactly how an edge is enabled, however many valuations it has.
//!
//! A broadcast's receiver, an edge of higher priority and an urgent channel rule out other steps, or the passing of
//! time. Samples cannot show that such an edge is disabled. To those steps, valuations with the same channel and clock
//! guard are alike, so one representative of each such class is enough.

use std::sync::Arc;

use super::Stepper;
use crate::base::error::{Error, Result};
use crate::base::{Map, Set, grouped, limits};
use crate::model::lang::analysis::Accesses;
use crate::model::lang::check::clocks::has_clocks;
use crate::model::lang::program::CellId;
use crate::model::lang::types;
use crate::model::{Edge, EdgeId};
use crate::semantics::joining::Enabled;
use crate::semantics::offers::Offer;
use crate::semantics::step::{Part, Values};

/// The representatives of sampled edges, by the values of the variables that their guards read.
#[derive(Default)]
pub struct Cache {
    reads: Map<EdgeId, Vec<CellId>>,
    representatives: Map<(EdgeId, Values), Arc<[Values]>>,
}

impl Stepper<'_> {
    /// Adds a valuation of the edge for each class that its list still lacks, in the loaded state.
    pub(super) fn add_representatives(&mut self, id: EdgeId, is_wanted: bool) -> Result<()> {
        let (model, offer) = (&*self.semantics.model, &self.semantics.offers[id]);
        if model.edges[id].bound.is_empty() {
            return self.try_part(Part::new(id, Values::new()), is_wanted);
        }
        let offered = (0..offer.count()).map(|number| offer.valuation(model, id, number));
        if !self.add_new_classes(id, offered, is_wanted)? && !matches!(offer, Offer::All(_)) {
            let representatives = self.representatives(id)?;
            self.add_new_classes(id, representatives.iter().cloned(), is_wanted)?;
        }
        Ok(())
    }

    /// Adds those of `valuations` whose class is new, and tells whether the list is now known to have every class.
    fn add_new_classes(
        &mut self,
        id: EdgeId,
        valuations: impl Iterator<Item = Values>,
        is_wanted: bool,
    ) -> Result<bool> {
        let edge = &self.semantics.model.edges[id];
        let has_one_class = has_one_class(edge);
        let class = |enabled: &Enabled| (enabled.channel, enabled.clock_guard.clone());
        let listed = self.list_of(edge).iter().rev().take_while(|enabled| enabled.part.edge == id);
        let mut classes: Set<_> = listed.map(class).collect();
        for values in valuations {
            if has_one_class && !classes.is_empty() {
                break;
            }
            let (known, known_classes) = (self.list_of(edge).len(), classes.len());
            self.try_part(Part::new(id, values), is_wanted)?;
            classes.extend(self.list_of(edge)[known..].iter().map(class));
            if classes.len() == known_classes {
                self.list_of(edge).truncate(known);
            }
        }
        Ok(has_one_class && !classes.is_empty())
    }

    fn representatives(&mut self, id: EdgeId) -> Result<Arc<[Values]>> {
        const MOST_CACHED: usize = 1 << 16;
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        let reads = self.known.reads.entry(id).or_insert_with(|| {
            let reads = Accesses::of(model.edges[id].conditions(), model.cells()).reads;
            reads.into_iter().filter(|&cell| model.cells()[cell].is_in_state()).collect()
        });
        let key = (id, reads.iter().map(|&cell| semantics.layout.get(self.machine.state(), cell)).collect());
        if let Some(known) = self.known.representatives.get(&key) {
            return Ok(known.clone());
        }

        self.check_budget_now(0)?;
        let found: Arc<[Values]> = match (semantics.find_enabling)(semantics, self.machine.state(), id) {
            Some(found) => found.into(),
            None => self.representatives_by_trial(id)?,
        };
        if self.known.representatives.len() == MOST_CACHED {
            self.known.representatives.clear();
        }
        self.known.representatives.insert(key, found.clone());
        Ok(found)
    }

    fn representatives_by_trial(&mut self, id: EdgeId) -> Result<Arc<[Values]>> {
        let model = &*self.semantics.model;
        let (edge, types) = (&model.edges[id], model.bound_types(id));
        if types::valuation_count(&types) > limits::ENUMERATED_VALUES {
            let (name, limit) = (&edge.name, grouped(limits::ENUMERATED_VALUES));
            let message = format!(
                "the solver cannot tell whether `{name}` is enabled, and it has more than {limit} valuations to try"
            );
            return Err(self.give_up(Error::at(&edge.span, message)));
        }

        let listed = std::mem::take(self.list_of(edge));
        let outcome = self.add_new_classes(id, types::valuations(&types).map(Values::from_iter), false);
        let found = std::mem::replace(self.list_of(edge), listed);
        outcome.map(|_| found.into_iter().map(|enabled| enabled.part.values).collect())
    }
}

/// Whether the edge has the same channel and clock guard, whatever its valuation.
pub fn has_one_class(edge: &Edge) -> bool {
    edge.sync.as_ref().is_none_or(|sync| sync.channel.fixed().is_some()) && !has_clocks(&edge.guard)
}
