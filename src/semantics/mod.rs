//! What a model does: its states, packed into words, and the steps between them.
//!
//! Start at `zone_graph`, the model as a `TransitionSystem`. It gets its steps from the `stepper` and their times from
//! `clocks`. The `expander` is a faster stepper for the parallel search, and `symbolic` steps on unknown values.

pub mod clocks;
pub mod effects;
pub mod expander;
mod follow_ups;
pub mod joining;
pub mod layout;
mod machine;
pub mod names;
pub mod offers;
pub mod precision;
pub mod step;
pub mod stepper;
pub mod story;
pub mod symbolic;
pub mod transition_system;
pub mod zone_graph;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use self::clocks::lu_bounds::{ClockBounds, ObservedClocks, Side};
use self::effects::{Detail, Effect};
use self::expander::MovePlan;
use self::layout::{Layout, State};
use self::offers::{Offer, Offers};
use self::precision::Precision;
use self::step::{Step, Values};
use crate::base::Map;
use crate::model::behaviours::Behaviours;
use crate::model::lang::check::clocks::{alternatives_in, has_clocks};
use crate::model::lang::program::{ActionId, CellId};
use crate::model::{EdgeId, Location, LocationId, Model, Process, ProcessId, Urgency};

/// Finds, without trying each, valuations that enable an edge in a state: one for each channel and clock guard that the
/// edge can have there, or else one on which its guard faults. `None` if it cannot tell.
pub type FindEnabling = fn(&Semantics, &[u64], EdgeId) -> Option<Vec<Values>>;

type EdgesByInput = Map<(LocationId, Option<ActionId>), Vec<EdgeId>>;

/// A model with the tables that running it needs. All threads share one.
pub struct Semantics {
    pub model: Arc<Model>,
    pub layout: Layout,
    /// The effects that steps record for the observer.
    pub detail: Detail,
    pub behaviours: Arc<Behaviours>,
    /// For each edge, the arguments and selected values that a search tries.
    pub offers: Offers,
    /// How the zone graph's steps relate to the model's. Sampled edges give fewer. Stopwatches give more, because their
    /// zones may hold clock values that no run has.
    pub precision: Precision,
    /// Decides whether a sampled edge that can preempt others is enabled. If it cannot, every valuation is tried.
    pub find_enabling: FindEnabling,
    /// Steps that every test begins with. Searches begin where they end.
    pub preamble: Vec<Step>,
    pub clock_bounds: Arc<ClockBounds>,
    move_plan: OnceLock<MovePlan>,
    /// `None` if no location has so many edges that looking at each is slow.
    by_input: OnceLock<Option<EdgesByInput>>,
    has_urgent_channels: bool,
    /// Whether some edge affects steps that do not take it, by its priority or as a broadcast's receiver.
    has_preemption: bool,
    /// Whether one choice of edges can be several steps, with different clock guards.
    pub has_variants: bool,
    /// For each edge, whether its guard is a disjunction of clock constraints. Empty if no guard is.
    has_alternatives: Vec<bool>,
    /// The processes that have a committed location.
    may_commit: Vec<ProcessId>,
    /// The processes that have a location with an invariant.
    constrained: Vec<ProcessId>,
}

impl Semantics {
    pub fn new(model: Arc<Model>, detail: Detail, behaviours: Arc<Behaviours>, offers: Offers) -> Self {
        let clock_bounds = ClockBounds::new(&model, &ObservedClocks::default()).into();
        Semantics::with_bounds(model, detail, behaviours, offers, clock_bounds)
    }

    fn with_bounds(
        model: Arc<Model>,
        detail: Detail,
        behaviours: Arc<Behaviours>,
        offers: Offers,
        clock_bounds: Arc<ClockBounds>,
    ) -> Self {
        let mut has_alternatives = Vec::new();
        if model.is_timed() && model.edges.iter().any(|edge| alternatives_in(&edge.guard).is_some()) {
            has_alternatives.extend(model.edges.iter().map(|edge| alternatives_in(&edge.guard).is_some()));
        }
        let has_timed_preemption = model.edges.iter().any(|edge| edge.can_preempt && has_clocks(&edge.guard));
        let of_zones = if model.has_stopwatches { Precision::More } else { Precision::Exact };
        Semantics {
            precision: offers.iter().map(Offer::precision).fold(of_zones, Precision::combined),
            layout: Layout::new(model.cells()),
            detail,
            behaviours,
            offers,
            find_enabling: |_, _, _| None,
            clock_bounds,
            move_plan: OnceLock::new(),
            by_input: OnceLock::new(),
            has_urgent_channels: model.edges.iter().any(|edge| edge.sync.as_ref().is_some_and(|sync| sync.urgent)),
            has_preemption: model.edges.iter().any(|edge| edge.can_preempt),
            has_variants: has_timed_preemption || !has_alternatives.is_empty(),
            has_alternatives,
            preamble: Vec::new(),
            may_commit: owners(&model, |location| location.urgency == Urgency::Committed),
            constrained: owners(&model, |location| location.invariant.is_some()),
            model,
        }
    }

    /// A copy in which a search tries `offers`.
    pub fn offering(&self, offers: Offers) -> Semantics {
        self.rebuilt(self.detail, self.behaviours.clone(), offers)
    }

    /// A copy whose steps record other effects.
    pub fn recording(&self, detail: Detail, behaviours: Arc<Behaviours>) -> Semantics {
        self.rebuilt(detail, behaviours, self.offers.clone())
    }

    /// The same steps, with zones that keep apart what observers ask about clocks.
    pub fn observing(self, observed: &ObservedClocks) -> Semantics {
        Semantics { clock_bounds: ClockBounds::new(&self.model, observed).into(), ..self }
    }

    /// A copy whose zones know only the `kept` sides of the clocks. It has every step of the model, and more.
    pub fn keeping(&self, kept: &BTreeSet<Side>) -> Semantics {
        Semantics { clock_bounds: self.clock_bounds.keeping(kept).into(), ..self.offering(self.offers.clone()) }
    }

    fn rebuilt(&self, detail: Detail, behaviours: Arc<Behaviours>, offers: Offers) -> Semantics {
        let fresh = Semantics::with_bounds(self.model.clone(), detail, behaviours, offers, self.clock_bounds.clone());
        Semantics { preamble: self.preamble.clone(), find_enabling: self.find_enabling, ..fresh }
    }

    #[inline]
    fn has_alternatives(&self, edge: EdgeId) -> bool {
        self.has_alternatives.get(edge.index()).is_some_and(|has| *has)
    }

    #[inline]
    fn move_plan(&self) -> &MovePlan {
        self.move_plan.get_or_init(|| MovePlan::new(self))
    }

    /// A copy in which every test begins with `preamble`.
    pub fn after(&self, preamble: Vec<Step>) -> Semantics {
        Semantics { preamble, ..self.recording(self.detail, self.behaviours.clone()) }
    }

    pub fn initial_state(&self) -> State {
        self.preamble.last().map_or_else(|| self.state_before_preamble(), |last| last.target.clone())
    }

    pub fn state_before_preamble(&self) -> State {
        self.layout.pack(self.model.cells(), |cell| self.model.cells()[cell].initial)
    }

    /// The effects of the step that begins a test in `state`.
    pub fn entry_effects(&self, state: &[u64]) -> Vec<Effect> {
        let locations = self.locations(state).map(|location| &self.model.locations[location]);
        locations.flat_map(|location| &location.tags).map(|&tag| Effect::Tag(tag)).collect()
    }

    #[inline]
    pub fn location(&self, state: &[u64], process: &Process) -> LocationId {
        process.location(self.layout.get(state, process.cell))
    }

    pub fn locations<'a>(&'a self, state: &'a [u64]) -> impl Iterator<Item = LocationId> + 'a {
        self.model.processes.iter().map(move |process| self.location(state, process))
    }

    /// The edges that leave `state` with `input` or with none. `None` if looking at all that leave it is as quick.
    pub fn edges_taking(&self, state: &[u64], input: Option<ActionId>) -> Option<Vec<EdgeId>> {
        let by_input = self.by_input.get_or_init(|| edges_by_input(&self.model)).as_ref()?;
        let keys = self.locations(state).flat_map(|at| input.map(|_| (at, input)).into_iter().chain([(at, None)]));
        Some(keys.filter_map(|key| by_input.get(&key)).flatten().copied().collect())
    }

    /// Whether the state comes before the model's own initial states.
    pub fn is_in_setup(&self, state: &[u64]) -> bool {
        self.model.setup.is_some_and(|setup| self.locations(state).any(|location| location == setup))
    }

    /// Whether some process is in a committed location.
    #[inline(always)]
    pub fn is_committed(&self, state: &[u64]) -> bool {
        !self.may_commit.is_empty()
            && self.may_commit.iter().any(|&process| {
                self.model.locations[self.location(state, &self.model.processes[process])].urgency == Urgency::Committed
            })
    }

    /// The edges that a search tries on only some of their values.
    pub fn sampled_edges(&self) -> impl Iterator<Item = EdgeId> {
        self.offers.iter_enumerated().filter(|(_, offer)| !offer.precision().is_complete()).map(|(edge, _)| edge)
    }

    /// A state as users read it: `idle, credit=2, wanted=tea`.
    pub fn format_state(&self, state: &[u64]) -> String {
        self.format_partly_known_state(state, |_| false)
    }

    /// Like `format_state`, with `_` for the value of each unknown variable.
    pub fn format_partly_known_state(&self, state: &[u64], is_unknown: impl Fn(CellId) -> bool) -> String {
        let model = &self.model;
        if self.is_in_setup(state) {
            return "(not yet initialised)".to_owned();
        }
        let mut parts = Vec::new();
        for process in &model.processes {
            let has_several_locations = model.cells()[process.cell].ty.count() > 1 + u64::from(model.setup.is_some());
            if has_several_locations {
                parts.push(model.locations[self.location(state, process)].name.clone());
            }
        }
        let known = |cell| (!is_unknown(cell)).then(|| self.layout.get(state, cell));
        parts.extend(
            model.format_variables(&known, &|cell, ty| known(cell).map_or("_".to_owned(), |value| ty.format(value))),
        );
        if parts.is_empty() { model.locations[0].name.clone() } else { parts.join(", ") }
    }
}

fn edges_by_input(model: &Model) -> Option<EdgesByInput> {
    const FEW_EDGES: usize = 64;
    model.locations.iter().find(|location| location.leaving.len() > FEW_EDGES)?;
    let mut by_input = EdgesByInput::default();
    for (at, location) in model.locations.iter_enumerated() {
        location.leaving.iter().for_each(|&edge| by_input.entry((at, model.edges[edge].input)).or_default().push(edge));
    }
    Some(by_input)
}

/// The processes that have a location which is `wanted`.
fn owners(model: &Model, wanted: fn(&Location) -> bool) -> Vec<ProcessId> {
    let mut owners: Vec<ProcessId> = model.locations.iter().filter(|at| wanted(at)).map(|at| at.process).collect();
    owners.dedup();
    owners
}
