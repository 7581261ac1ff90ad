//! Finds the steps that can leave a state, without running them.

use smallvec::SmallVec;

use super::watch::words_of;
use super::{Stepper, Trial};
use crate::base::error::{Error, Result};
use crate::base::{grouped, limits};
use crate::lang::types;
use crate::model::{Edge, EdgeId};
use crate::semantics::Semantics;
use crate::semantics::clocks::Constraints;
use crate::semantics::joining::{self, Enabled, Joined};
use crate::semantics::offers::Offer;
use crate::semantics::step::{Part, Values};

impl Stepper<'_> {
    /// Whether the guard holds in the machine's state.
    #[inline]
    pub(in crate::semantics) fn is_enabled(&mut self, part: &Part) -> Result<bool> {
        self.machine.bind(part);
        self.machine.constraints.clear();
        let guard = &self.semantics.model.edges[part.edge].guard;
        self.machine.holds(guard).map_err(|error| self.blame(error, std::slice::from_ref(part)))
    }

    /// The steps that a search follows, not yet run.
    pub fn offered(&mut self, state: &[u64]) -> Result<Vec<Joined>> {
        self.joined(state, |_, _| Trial::Offered)
    }

    /// Those of them whose edges are all `wanted`, and perhaps others.
    pub fn offered_with(&mut self, state: &[u64], wanted: impl Fn(EdgeId, &Edge) -> bool) -> Result<Vec<Joined>> {
        self.joined(state, |id, edge| if edge.can_intrude || wanted(id, edge) { Trial::Offered } else { Trial::Skip })
    }

    /// The one at `position` among them.
    pub fn offered_at(&mut self, state: &[u64], position: usize) -> Result<Joined> {
        let semantics = self.semantics;
        // Where steps are ruled out after they are joined, all are needed to tell a position.
        let is_filtered = semantics.model.priorities.is_some() || semantics.is_committed(state);
        self.find_enabled(state, leaving(semantics, state), |_, _| Trial::Offered)?;
        Ok(self.join_enabled(state, if is_filtered { usize::MAX } else { position + 1 })?.swap_remove(position))
    }

    /// Saves the next list an allocation.
    pub fn give_back(&mut self, mut steps: Vec<Joined>) {
        steps.clear();
        self.spare = steps;
    }

    pub(in crate::semantics) fn joined(
        &mut self,
        state: &[u64],
        trial: impl Fn(EdgeId, &Edge) -> Trial,
    ) -> Result<Vec<Joined>> {
        self.find_enabled(state, leaving(self.semantics, state), trial)?;
        self.join_enabled(state, usize::MAX)
    }

    pub(super) fn joined_among(
        &mut self,
        state: &[u64],
        edges: impl Iterator<Item = EdgeId>,
        trial: impl Fn(EdgeId, &Edge) -> Trial,
    ) -> Result<Vec<Joined>> {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        if semantics.has_intruders {
            return self.joined(state, trial);
        }
        let leaves = |edge: &Edge| semantics.location(state, &model.processes[edge.process]) == edge.source;
        let mut edges: SmallVec<[EdgeId; 2]> = edges.filter(|&edge| leaves(&model.edges[edge])).collect();
        edges.sort_unstable_by_key(|&edge| (model.edges[edge].process, edge));
        edges.dedup();
        self.find_enabled(state, std::iter::once(&edges[..]), trial)?;
        self.join_enabled(state, usize::MAX)
    }

    /// Takes no further leader once there are `enough` steps.
    #[inline]
    fn join_enabled(&mut self, state: &[u64], enough: usize) -> Result<Vec<Joined>> {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        let mut steps = std::mem::take(&mut self.spare);
        for leader in 0..self.leaders.len() {
            let before = steps.len();
            joining::join(model, &self.leaders[leader], &self.receivers, &mut steps)?;
            if steps.len() >= enough {
                break;
            }
            self.heed(steps.len() - before, steps.len() * words_of::<Joined>())?;
        }
        if semantics.is_committed(state) {
            joining::keep_committed(model, &mut steps);
        }
        joining::apply_priorities(model, &mut steps)?;
        if semantics.has_variants {
            joining::number_variants(&mut steps);
        }
        Ok(steps)
    }

    /// Fills the leaders and the receivers, from lists of edges that leave `state`, in the order of their processes.
    #[inline]
    fn find_enabled<'e>(
        &mut self,
        state: &[u64],
        lists: impl Iterator<Item = &'e [EdgeId]>,
        trial: impl Fn(EdgeId, &Edge) -> Trial,
    ) -> Result<()> {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        self.leaders.clear();
        self.receivers.clear();
        self.machine.load(state);

        for list in lists {
            for &edge in list {
                match trial(edge, &model.edges[edge]) {
                    Trial::Skip => {}
                    Trial::Offered => self.try_offer(edge, &semantics.offers[edge])?,
                    Trial::Exactly(values) => self.try_part(Part::new(edge, values))?,
                    Trial::Pattern(pattern) => self.try_pattern(edge, &pattern)?,
                }
            }
        }
        // The sort is stable, so those of one channel stay in the order of their processes.
        self.receivers.sort_by_key(|receiver| receiver.channel);
        Ok(())
    }

    #[inline]
    fn try_offer(&mut self, edge: EdgeId, offer: &Offer) -> Result<()> {
        let model = &*self.semantics.model;
        if model.edges[edge].bound.is_empty() {
            return self.try_part(Part::new(edge, Values::new()));
        }
        (0..offer.count()).try_for_each(|number| self.try_part(Part::new(edge, offer.valuation(model, edge, number))))
    }

    fn try_pattern(&mut self, edge: EdgeId, pattern: &[Option<i64>]) -> Result<()> {
        let model = &*self.semantics.model;
        let types = model.bound_types(edge);
        let open: Vec<_> = types.iter().zip(pattern).filter(|(_, known)| known.is_none()).map(|(&ty, _)| ty).collect();
        if types::valuation_count(&open) > limits::ENUMERATED_VALUES {
            let limit = grouped(limits::ENUMERATED_VALUES);
            let message = format!("the trace leaves more than {limit} values of this edge open");
            return Err(Error::at(&model.edges[edge].span, message));
        }

        for chosen in types::valuations(&open) {
            let mut chosen = chosen.into_iter();
            let values = pattern.iter().filter_map(|known| known.or_else(|| chosen.next())).collect();
            self.try_part(Part::new(edge, values))?;
        }
        Ok(())
    }

    #[inline]
    fn try_part(&mut self, part: Part) -> Result<()> {
        self.heed(0, (self.leaders.len() + self.receivers.len()) * words_of::<Enabled>())?;
        if !self.is_enabled(&part)? {
            return Ok(());
        }
        let edge = &self.semantics.model.edges[part.edge];
        let channel = edge.sync.as_ref().map(|sync| self.machine.evaluator().locate(&sync.channel)).transpose();
        let channel = channel.map_err(|error| self.blame(error, std::slice::from_ref(&part)))?;

        let list = if edge.receives() { &mut self.receivers } else { &mut self.leaders };
        list.push(Enabled { part, channel, clock_guard: Constraints::from_slice(&self.machine.constraints) });
        Ok(())
    }

    /// Whether a synchronisation on an urgent channel is enabled.
    pub fn has_urgent_step(&mut self, state: &[u64]) -> Result<bool> {
        if !self.semantics.has_urgent_channels {
            return Ok(false);
        }
        let is_urgent = |edge: &Edge| edge.sync.as_ref().is_some_and(|sync| sync.urgent);
        let steps = self.joined(state, |_, edge| if is_urgent(edge) { Trial::Offered } else { Trial::Skip })?;
        let has_one = !steps.is_empty();
        self.give_back(steps);
        Ok(has_one)
    }
}

/// For each process, the edges that leave its location.
#[inline]
fn leaving<'s>(semantics: &'s Semantics, state: &'s [u64]) -> impl Iterator<Item = &'s [EdgeId]> {
    semantics.locations(state).map(|location| &semantics.model.locations[location].leaving[..])
}
