//! Finds the steps that can leave a state, without running them.

use super::watch::words_of;
use super::{Stepper, Trial};
use crate::base::error::{Error, Result};
use crate::base::{grouped, limits};
use crate::lang::types;
use crate::model::{Edge, EdgeId};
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
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        self.find_enabled(state, trial)?;

        let mut steps = std::mem::take(&mut self.spare);
        for leader in &self.leaders {
            joining::join(model, leader, &self.receivers, &mut steps)?;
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

    /// Fills the leaders and the receivers.
    #[inline]
    fn find_enabled(&mut self, state: &[u64], trial: impl Fn(EdgeId, &Edge) -> Trial) -> Result<()> {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        self.leaders.clear();
        self.receivers.clear();
        self.machine.load(state);

        for location in semantics.locations(state) {
            for &edge in &model.locations[location].leaving {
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
