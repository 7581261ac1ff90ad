//! Finds the steps that can leave a state, without running them.

use smallvec::SmallVec;

use super::watch::words_of;
use super::{Listing, Pattern, Source, Stepper};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{OrderedSet, grouped, limits};
use crate::model::lang::evaluate::Context;
use crate::model::lang::types;
use crate::model::{Candidates, Edge, EdgeId};
use crate::semantics::Semantics;
use crate::semantics::clocks::Constraints;
use crate::semantics::clocks::values::ClockValues;
use crate::semantics::joining::priorities::PriorityFilter;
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

    /// The steps with the offered valuations, not yet run.
    pub fn offered<'s>(&mut self, from: impl Into<Source<'s>>) -> Result<Vec<Joined>> {
        self.joined(from.into(), |_, _| true)
    }

    /// The offered steps whose edges are all `wanted`, apart from the receivers of a broadcast.
    pub fn offered_with<'s>(
        &mut self,
        from: impl Into<Source<'s>>,
        wanted: impl Fn(EdgeId, &Edge) -> bool,
    ) -> Result<Vec<Joined>> {
        let is_listener = |edge: &Edge| edge.sync.as_ref().is_some_and(|sync| sync.broadcast && !sync.sends);
        self.joined(from.into(), |id, edge| is_listener(edge) || wanted(id, edge))
    }

    /// The offered step at `position`, without joining those after it where that can be avoided.
    pub fn offered_at(&mut self, from: Source, position: usize) -> Result<Joined> {
        let semantics = self.semantics;
        // Where steps are ruled out after they are joined, all are needed to tell a position.
        let is_filtered = semantics.model.priorities.is_some() || semantics.is_committed(from.state);
        self.find_enabled(from.state, leaving(semantics, from.state), |_, _| Listing::Offered)?;
        Ok(self.join_enabled(from, if is_filtered { usize::MAX } else { position + 1 })?.swap_remove(position))
    }

    /// Takes back a list of steps, so that the next one needs no allocation.
    pub fn recycle(&mut self, mut steps: Vec<Joined>) {
        steps.clear();
        self.spare = steps;
    }

    #[inline]
    pub(in crate::semantics) fn joined(
        &mut self,
        from: Source,
        wanted: impl Fn(EdgeId, &Edge) -> bool,
    ) -> Result<Vec<Joined>> {
        let listing = |id, edge: &Edge| if wanted(id, edge) { Listing::Offered } else { Listing::Nothing };
        self.find_enabled(from.state, leaving(self.semantics, from.state), listing)?;
        self.join_enabled(from, usize::MAX)
    }

    /// Joins the steps that `listing` asks for. If `among` is given, it must hold every edge that is asked for.
    pub(super) fn joined_among(
        &mut self,
        from: Source,
        among: Option<impl Iterator<Item = EdgeId>>,
        listing: impl Fn(EdgeId, &Edge) -> Listing,
    ) -> Result<Vec<Joined>> {
        let (semantics, model, state) = (self.semantics, &*self.semantics.model, from.state);
        if let Some(edges) = among.filter(|_| !semantics.has_preemption) {
            let leaves = |edge: &Edge| semantics.location(state, &model.processes[edge.process]) == edge.source;
            let mut edges: SmallVec<[EdgeId; 2]> = edges.filter(|&edge| leaves(&model.edges[edge])).collect();
            edges.sort_unstable_by_key(|&edge| (model.edges[edge].process, edge));
            edges.dedup();
            self.find_enabled(state, std::iter::once(&edges[..]), listing)?;
        } else {
            self.find_enabled(state, leaving(semantics, state), listing)?;
        }
        self.join_enabled(from, usize::MAX)
    }

    /// Joins the enabled edges into steps, and may stop once there are `enough`.
    #[inline]
    fn join_enabled(&mut self, from: Source, enough: usize) -> Result<Vec<Joined>> {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        // Where no step is ever split, the zone is left to the caller, who must look at it anyway.
        let clocks = if semantics.has_variants { from.clocks } else { ClockValues::any() };
        let mut steps = std::mem::take(&mut self.spare);
        for initiator in 0..self.initiators.len() {
            let before = steps.len();
            if self.initiators[initiator].is_wanted {
                joining::join(model, &self.initiators[initiator], &self.receivers, &clocks, &mut steps)?;
            }
            if steps.len() >= enough {
                break;
            }
            self.check_budget(steps.len() - before, steps.len() * words_of::<Joined>())?;
        }

        let is_committed = semantics.is_committed(from.state);
        if is_committed {
            steps.retain(|joined| joined.leaves_committed(model));
        }
        if let Some(priorities) = model.priorities.as_ref().filter(|_| !steps.is_empty()) {
            PriorityFilter::new(model, priorities, &self.initiators, &self.receivers, is_committed)
                .restrict(&mut steps, &clocks)?;
        }
        Ok(steps)
    }

    /// Fills `initiators` and `receivers` from `lists` of edges that leave `state`, in the order of their processes. An
    /// edge that can preempt others is listed in every way that it is enabled, whatever `listing` asks for.
    #[inline]
    fn find_enabled<'e>(
        &mut self,
        state: &[u64],
        lists: impl Iterator<Item = &'e [EdgeId]>,
        listing: impl Fn(EdgeId, &Edge) -> Listing,
    ) -> Result<()> {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        self.initiators.clear();
        self.receivers.clear();
        self.machine.load(state);

        for list in lists {
            for &id in list {
                let Some(id) = self.patch.map_or(Some(id), |patch| patch.edge(id)) else { continue };
                let edge = &model.edges[id];
                match listing(id, edge) {
                    Listing::Nothing if edge.can_preempt => self.add_representatives(id, false)?,
                    Listing::Nothing => {}
                    Listing::Offered => {
                        self.try_offer(id)?;
                        if edge.can_preempt && !semantics.offers[id].precision().is_complete() {
                            self.add_representatives(id, true)?;
                        }
                    }
                    Listing::Matching(pattern) => {
                        self.try_pattern(id, &pattern)?;
                        if edge.can_preempt && pattern.iter().any(Option::is_some) {
                            self.add_representatives(id, false)?;
                        }
                    }
                    Listing::Representatives => self.add_representatives(id, true)?,
                }
            }
        }
        // The sort is stable, so those of one channel stay in the order of their processes.
        self.receivers.sort_by_key(|receiver| receiver.channel);
        Ok(())
    }

    #[inline]
    fn try_offer(&mut self, edge: EdgeId) -> Result<()> {
        let (model, offer) = (&*self.semantics.model, &self.semantics.offers[edge]);
        if model.edges[edge].bound.is_empty() && offer.count() == 1 {
            return self.try_part(Part::new(edge, Values::new()), true);
        }
        if let (Offer::Computed(_), Some(candidates)) = (offer, &model.edges[edge].candidates) {
            return self.try_candidates(edge, candidates);
        }
        if let Some(sieve) = self.sieves.of(self.semantics, edge) {
            self.check_budget(sieve.len(), 0)?;
            for mesh in sieve.iter() {
                if mesh.lets_pass(self.machine.state()) {
                    self.try_part(Part::new(edge, mesh.values.clone()), true)?;
                }
            }
            return Ok(());
        }
        let part = |number| Part::new(edge, offer.valuation(model, edge, number));
        (0..offer.count()).try_for_each(|number| self.try_part(part(number), true))
    }

    fn try_candidates(&mut self, id: EdgeId, Candidates { indices, code }: &Candidates) -> Result<()> {
        let (model, edge) = (&*self.semantics.model, &self.semantics.model.edges[id]);
        let mut patterns = OrderedSet::default();
        for values in types::valuations(&model.program().types_of(indices)) {
            let mut machine = &mut self.machine;
            indices.iter().zip(values).for_each(|(&cell, value)| machine.write(cell, value, 0));
            if machine.holds(code)? {
                let arguments = edge.bound[..edge.argument_count].iter().map(|&cell| Some(machine.read(cell)));
                patterns.insert(Pattern::from_iter(arguments.chain(edge.selects().iter().map(|_| None))));
            }
        }
        patterns.iter().try_for_each(|pattern| self.try_pattern(id, pattern))
    }

    fn try_pattern(&mut self, edge: EdgeId, pattern: &[Option<i64>]) -> Result<()> {
        if let Some(values) = pattern.iter().copied().collect() {
            return self.try_part(Part::new(edge, values), true);
        }
        let model = &*self.semantics.model;
        let types = model.bound_types(edge);
        let open: Vec<_> = types.iter().zip(pattern).filter(|(_, known)| known.is_none()).map(|(&ty, _)| ty).collect();
        if types::valuation_count(&open) > limits::RUNS as u64 {
            let message = format!("the trace leaves more than {} values of this edge open", grouped(limits::RUNS));
            return Err(Error::at(&model.edges[edge].span, message).with_kind(ErrorKind::Limit));
        }

        for chosen in types::valuations(&open) {
            let mut chosen = chosen.into_iter();
            let values = pattern.iter().filter_map(|known| known.or_else(|| chosen.next())).collect();
            self.try_part(Part::new(edge, values), true)?;
        }
        Ok(())
    }

    /// Adds `part` to the initiators or the receivers, once for each clock guard under which it is enabled.
    #[inline]
    pub(super) fn try_part(&mut self, part: Part, is_wanted: bool) -> Result<()> {
        self.check_budget(0, (self.initiators.len() + self.receivers.len()) * words_of::<Enabled>())?;
        if self.semantics.has_alternatives(part.edge) {
            return self.try_alternatives(part, is_wanted);
        }
        if !self.is_enabled(&part)? {
            return Ok(());
        }
        let clock_guard = Constraints::from_slice(&self.machine.constraints);
        self.add_enabled(part, clock_guard, is_wanted)
    }

    fn try_alternatives(&mut self, part: Part, is_wanted: bool) -> Result<()> {
        self.machine.bind(&part);
        let alternatives = self.machine.alternatives(&self.semantics.model.edges[part.edge].guard);
        for clock_guard in alternatives.map_err(|error| self.blame(error, std::slice::from_ref(&part)))? {
            self.add_enabled(part.clone(), clock_guard, is_wanted)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn add_enabled(&mut self, part: Part, clock_guard: Constraints, is_wanted: bool) -> Result<()> {
        let edge = &self.semantics.model.edges[part.edge];
        let channel = edge.sync.as_ref().map(|sync| self.machine.evaluator().locate(&sync.channel)).transpose();
        let channel = channel.map_err(|error| self.blame(error, std::slice::from_ref(&part)))?;
        self.list_of(edge).push(Enabled { part, channel, clock_guard, is_wanted });
        Ok(())
    }

    #[inline]
    pub(super) fn list_of(&mut self, edge: &Edge) -> &mut Vec<Enabled> {
        if edge.receives() { &mut self.receivers } else { &mut self.initiators }
    }

    /// Whether a synchronisation on an urgent channel is enabled.
    pub fn has_urgent_step(&mut self, state: &[u64]) -> Result<bool> {
        let (semantics, model) = (self.semantics, &*self.semantics.model);
        if !semantics.has_urgent_channels {
            return Ok(false);
        }
        let is_urgent = |edge: &EdgeId| model.edges[*edge].sync.as_ref().is_some_and(|sync| sync.urgent);
        let urgent = leaving(semantics, state).flatten().filter(|edge| is_urgent(edge)).map(std::slice::from_ref);
        self.find_enabled(state, urgent, |_, _| Listing::Representatives)?;

        let can_send = |sender: &Enabled| {
            model.edges[sender.part.edge].sync.as_ref().is_some_and(|sync| sync.broadcast)
                || joining::partners(model, sender, &self.receivers).next().is_some()
        };
        Ok(self.initiators.iter().any(can_send))
    }

    /// Whether `state`, of a model without clocks, has no step. A model error counts as one.
    pub fn is_deadlocked(&mut self, state: &[u64]) -> bool {
        let has_samples = !self.semantics.precision.is_complete();
        self.steps(state).is_ok_and(|steps| steps.is_empty())
            && !(has_samples && self.has_any_step(state).unwrap_or(true))
    }

    /// Whether the guards allow any step from `state`, with any values.
    pub fn has_any_step(&mut self, state: &[u64]) -> Result<bool> {
        self.find_enabled(state, leaving(self.semantics, state), |_, _| Listing::Representatives)?;
        Ok(!self.join_enabled(state.into(), usize::MAX)?.is_empty())
    }
}

/// For each process, the edges that leave its location.
#[inline]
fn leaving<'s>(semantics: &'s Semantics, state: &'s [u64]) -> impl Iterator<Item = &'s [EdgeId]> {
    semantics.locations(state).map(|location| &semantics.model.locations[location].leaving[..])
}
