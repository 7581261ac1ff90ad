//! The tables that all threads' expanders share: which edges are cached, and as which moves.

use std::sync::Arc;

use index_vec::{IndexVec, index_vec};

use super::crew::{self, Crew, Member};
use super::footprint::{Footprint, Touched};
use crate::base::{Map, Set};
use crate::model::lang::analysis::Node;
use crate::model::lang::program::CellId;
use crate::model::{EdgeId, LocationId, Process, Urgency};
use crate::semantics::Semantics;
use crate::semantics::layout::Field;

/// An edge with more valuations would push everything else out of the cache.
const MOST_VALUATIONS: u64 = 4096;
/// A move's number must leave room beside it for what it has changed.
const MOST_MOVES: usize = (1 << super::LastMove::NUMBER_BITS) - 1;

/// An edge with so many valuations and so wide a footprint is seldom found in the cache. The stepper's sieve is faster.
const MANY_VALUATIONS: u64 = 32;
const WIDE_FOOTPRINT_BITS: u32 = 32;
/// Each pair of a sender and a receiver is looked up in each state, where the stepper tries each of them once.
const MOST_RECEIVERS: u64 = 24;

/// An edge, and the number of one of its valuations.
#[derive(Clone, Copy)]
pub(super) struct Valued(pub EdgeId, pub u64);

/// An edge with one valuation and, if it sends on a binary channel, one receiver with one valuation. A move of one end
/// of such a channel is never taken, and only finds the model errors in its guard.
pub(super) struct Move {
    pub footprint: Arc<Footprint>,
    pub first: Valued,
    pub receiver: Option<Valued>,
}

/// The moves that leave one location.
#[derive(Clone, Copy)]
pub(super) struct Departures {
    pub first: u32,
    pub end: u32,
    /// Whether the location has edges that are left to the plain stepper.
    pub has_others: bool,
    pub is_committed: bool,
}

#[derive(Default)]
pub struct MovePlan {
    pub(super) moves: Vec<Move>,
    /// For each move, its whole footprint folded into one word. If a state is one word, that is the footprint itself.
    pub(super) touches: Vec<u64>,
    pub(super) departures: IndexVec<LocationId, Departures>,
    /// For each process, where its location is held and its first entry in `departures`.
    pub(super) processes: Vec<(Field, u32)>,
    pub(super) is_cached: IndexVec<EdgeId, bool>,
    /// Whether moves may commute at all. A committed location holds back moves that do not read it.
    pub(super) may_commute: bool,
    /// Whether the moves of its locations are all that any state has.
    pub(super) is_whole: bool,
    /// The most moves that one state has.
    pub(super) most_moves: usize,
    pub(super) crews: Vec<Crew>,
}

impl MovePlan {
    pub fn new(semantics: &Semantics) -> Self {
        let model = &*semantics.model;
        let (is_cached, may_commute) = (index_vec![false; model.edges.len()], semantics.may_commit.is_empty());
        let mut plan = MovePlan { is_cached, may_commute, ..MovePlan::default() };
        for process in &model.processes {
            plan.processes.push((semantics.layout.fields[process.cell], process.first_location.0));
        }

        // The invariants of locations and priorities make a step depend on bits outside its footprint.
        let planner = (semantics.constrained.is_empty() && model.priorities.is_none()).then(|| Planner::new(semantics));
        for location in &model.locations {
            let first = plan.moves.len() as u32;
            for &edge in &location.leaving {
                let moves = planner.as_ref().and_then(|planner| planner.moves(edge));
                let Some(moves) = moves.filter(|moves| plan.moves.len() + moves.len() <= MOST_MOVES) else { continue };
                plan.touches.extend(moves.iter().map(|own| own.footprint.folded));
                plan.moves.extend(moves);
                plan.is_cached[edge] = true;
            }
            plan.departures.push(Departures {
                first,
                end: plan.moves.len() as u32,
                has_others: location.leaving.iter().any(|&edge| !plan.is_cached[edge]),
                is_committed: location.urgency == Urgency::Committed,
            });
        }

        plan.is_whole = may_commute && !plan.departures.iter().any(|own| own.has_others);
        let members = Vec::from_iter(model.processes.iter().map(|process| plan.member(semantics, process)));
        plan.most_moves = members.iter().map(|member| member.most_moves as usize).sum();
        plan.crews = crew::crews(&plan, &members, semantics.layout.state_words);
        plan
    }

    /// Those of the locations that the `crew` is in.
    #[inline(always)]
    pub(super) fn departures_of(&self, crew: &Crew, state: &[u64]) -> impl Iterator<Item = Departures> {
        let processes = self.processes[crew.processes.clone()].iter();
        processes.map(|&(field, first_location)| self.departures[first_location as usize + field.get(state) as usize])
    }

    fn member(&self, semantics: &Semantics, process: &Process) -> Member {
        let count = semantics.model.cells()[process.cell].ty.count() as usize;
        let departures = &self.departures.raw[process.first_location.index()..][..count];
        let moves = departures[0].first..departures[count - 1].end;
        let touches = &self.touches[moves.start as usize..moves.end as usize];
        let bits = touches.iter().fold(semantics.layout.fields[process.cell].bits(), |bits, own| bits | own);
        Member { bits, moves, most_moves: departures.iter().map(|own| own.end - own.first).fold(0, u32::max) }
    }
}

struct Planner<'a> {
    semantics: &'a Semantics,
    /// For each channel, the edges that may receive on it.
    receivers: Map<CellId, Vec<EdgeId>>,
}

impl<'a> Planner<'a> {
    fn new(semantics: &'a Semantics) -> Self {
        let (model, mut receivers) = (&*semantics.model, Map::<_, Vec<_>>::default());
        for (id, edge) in model.edges.iter_enumerated() {
            let channels = edge.sync.iter().filter(|sync| !sync.sends).map(|sync| &sync.channel);
            for channel in channels.flat_map(|channel| channel.candidates(model.cells())) {
                receivers.entry(channel).or_default().push(id);
            }
        }
        Planner { semantics, receivers }
    }

    /// The moves that begin with `edge`. `None` if their results cannot be cached.
    fn moves(&self, edge: EdgeId) -> Option<Vec<Move>> {
        let model = &*self.semantics.model;
        let may_fault = |code: Node| matches!(code, Node::Expr(expr) if expr.may_fault(model.cells()));
        let Some(sync) = &model.edges[edge].sync else { return self.moves_with(edge, &[], None) };
        if !sync.sends {
            // An index of a channel may be out of bounds.
            let is_safe = sync.channel.fixed().is_some() && !model.edges[edge].conditions().any(may_fault);
            return if is_safe { Some(Vec::new()) } else { self.moves_with(edge, &[], None) };
        }

        let receivers = self.receivers_of(edge)?;
        if sync.broadcast {
            // The step is one only if no process has a choice of how to take part.
            let mut sources = Set::default();
            let is_one_step = |&receiver: &EdgeId| {
                model.edges[receiver].bound.is_empty() && sources.insert(model.edges[receiver].source)
            };
            return receivers.iter().all(is_one_step).then(|| self.moves_with(edge, &receivers, None))?;
        }
        let mut moves = Vec::new();
        for &receiver in &receivers {
            for valuation in 0..self.semantics.offers[receiver].count() {
                moves.extend(self.moves_with(edge, &[receiver], Some(Valued(receiver, valuation)))?);
            }
        }
        if moves.is_empty() { self.moves_with(edge, &[], None) } else { Some(moves) }
    }

    /// The edges of other processes that may receive what `sender` sends, unless they are too many or are sampled.
    fn receivers_of(&self, sender: EdgeId) -> Option<Vec<EdgeId>> {
        let (model, offers) = (&*self.semantics.model, &self.semantics.offers);
        let channels = model.edges[sender].sync.as_ref()?.channel.candidates(model.cells());
        let (mut receivers, mut ways) = (Vec::new(), 0_u64);
        for &receiver in channels.iter().filter_map(|channel| self.receivers.get(channel)).flatten() {
            if model.edges[receiver].process != model.edges[sender].process && !receivers.contains(&receiver) {
                ways = ways.saturating_add(offers[receiver].count());
                let is_listed =
                    offers[receiver].precision().is_complete() && model.edges[receiver].candidates.is_none();
                (ways <= MOST_RECEIVERS && is_listed).then(|| receivers.push(receiver))?;
            }
        }
        Some(receivers)
    }

    /// A move for each valuation of `edge`, in which the edges `others` may take part.
    fn moves_with(&self, edge: EdgeId, others: &[EdgeId], receiver: Option<Valued>) -> Option<Vec<Move>> {
        let (model, valuations) = (&*self.semantics.model, self.semantics.offers[edge].count());
        let most_valuations = if others.is_empty() { MOST_VALUATIONS } else { MANY_VALUATIONS };
        if valuations > most_valuations || model.edges[edge].candidates.is_some() {
            return None;
        }
        let footprint = Arc::new(Footprint::new(&Touched::by(self.semantics, [edge].iter().chain(others)))?);
        // A synchronised step that misses the cache costs several times what it costs the stepper.
        if (valuations >= MANY_VALUATIONS || !others.is_empty()) && footprint.bits() >= WIDE_FOOTPRINT_BITS {
            return None;
        }
        let of_valuation = |valuation| Move { footprint: footprint.clone(), first: Valued(edge, valuation), receiver };
        Some((0..valuations).map(of_valuation).collect())
    }
}
