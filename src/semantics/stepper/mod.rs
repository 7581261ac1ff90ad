//! The plain stepper: finds the enabled edges, joins them into steps and runs them. It reports each step's clock guard
//! and resets, and leaves it to `ZoneGraph` to apply them.
//!
//! Every step that it gives is one of the model's. A search asks for the offered steps, which are not all if an edge is
//! sampled. The monitor asks by patterns, and gets all steps that match or an error.

mod conditions;
mod enabling;
mod representatives;
mod sieve;
mod watch;

use smallvec::SmallVec;

pub use self::representatives::has_one_class;
use self::watch::Watch;
pub(super) use self::watch::words_of;
use super::Semantics;
use super::clocks::values::ClockValues;
use super::clocks::{Constraints, Reset, Timing};
use super::effects::Effect;
use super::joining::{Enabled, Joined};
use super::layout::State;
use super::machine::Machine;
use super::step::{self, Part, Step};
use crate::base::error::{Error, Result};
use crate::model::faults::Patch;
use crate::model::lang::program::ActionId;
use crate::model::{Edge, EdgeId};

/// The state that steps leave, with its clock values. Steps that none of those values allows may be left out.
#[derive(Clone)]
pub struct Source<'s> {
    pub state: &'s [u64],
    pub clocks: ClockValues<'s>,
}

impl<'s> From<&'s [u64]> for Source<'s> {
    #[inline]
    fn from(state: &'s [u64]) -> Self {
        Source { state, clocks: ClockValues::any() }
    }
}

impl<'s> From<&'s State> for Source<'s> {
    fn from(state: &'s State) -> Self {
        state[..].into()
    }
}

/// For each of an edge's arguments and selected values, the one that is wanted, or `None` for any.
pub type Pattern = SmallVec<[Option<i64>; 2]>;

/// The valuations of an edge whose steps are wanted.
enum Listing {
    Nothing,
    Offered,
    Matching(Pattern),
    /// One for each channel and clock guard that the edge can have.
    Representatives,
}

/// The results of a step, borrowed from the stepper's working memory.
pub struct Fired<'m> {
    pub state: &'m [u64],
    pub effects: &'m [Effect],
    pub resets: &'m [Reset],
}

pub struct Stepper<'a> {
    pub semantics: &'a Semantics,
    /// The fault that the steps have. The model must then be the one that was seeded with it.
    pub patch: Option<&'a Patch>,
    pub(super) machine: Machine<'a>,
    /// The edges that begin a step: senders, and those with no channel.
    initiators: Vec<Enabled>,
    receivers: Vec<Enabled>,
    /// A list that a caller has recycled, to be filled again without an allocation.
    spare: Vec<Joined>,
    known: representatives::Cache,
    sieves: sieve::Sieves,
    watch: Option<Watch>,
}

impl<'a> Stepper<'a> {
    pub fn new(semantics: &'a Semantics) -> Self {
        Stepper {
            semantics,
            patch: None,
            machine: Machine::new(semantics),
            initiators: Vec::new(),
            receivers: Vec::new(),
            spare: Vec::new(),
            known: Default::default(),
            sieves: Default::default(),
            watch: None,
        }
    }

    /// The steps with the offered valuations: all of them, unless an edge is sampled.
    pub fn steps<'s>(&mut self, from: impl Into<Source<'s>>) -> Result<Vec<Step>> {
        self.steps_with_input(from, |_| true)
    }

    /// The offered steps whose input `is_wanted`. It is asked about `None` for the steps that take no input.
    pub fn steps_with_input<'s>(
        &mut self,
        from: impl Into<Source<'s>>,
        is_wanted: impl Fn(Option<ActionId>) -> bool,
    ) -> Result<Vec<Step>> {
        let (from, edges) = (from.into(), &self.semantics.model.edges);
        let state = from.state;
        // The partner of a synchronising edge may be the one that takes the input.
        let joined = self.joined(from, |_, edge| is_wanted(edge.input) || edge.sync.is_some())?;
        self.run_all(state, joined, |choice| is_wanted(choice.iter().find_map(|part| edges[part.edge].input)))
    }

    /// Every step whose edges all have a `pattern` and match it, and which `keep` accepts. A caller that knows which
    /// edges have a pattern can list them in `among`, to save looking at the others.
    pub fn all_matching(
        &mut self,
        from: Source,
        among: Option<impl Iterator<Item = EdgeId>>,
        pattern: impl Fn(EdgeId, &Edge) -> Option<Pattern>,
        keep: impl Fn(&[Part]) -> bool,
    ) -> Result<Vec<Step>> {
        let state = from.state;
        let listing = |id, edge: &Edge| pattern(id, edge).map_or(Listing::Nothing, Listing::Matching);
        let joined = self.joined_among(from, among, listing)?;
        self.run_all(state, joined, keep)
    }

    /// The same, not yet run.
    pub(super) fn joined_matching(
        &mut self,
        from: Source,
        pattern: impl Fn(EdgeId, &Edge) -> Option<Pattern>,
    ) -> Result<Vec<Joined>> {
        let listing = |id, edge: &Edge| pattern(id, edge).map_or(Listing::Nothing, Listing::Matching);
        self.joined_among(from, None::<std::iter::Empty<_>>, listing)
    }

    fn run_all(&mut self, state: &[u64], joined: Vec<Joined>, keep: impl Fn(&[Part]) -> bool) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for joined in joined {
            if keep(&joined.choice) {
                steps.extend(self.run(state, joined)?);
                self.check_budget(state.len(), steps.len() * (words_of::<Step>() + state.len()))?;
            }
        }
        Ok(steps)
    }

    /// Runs a step whose guards hold. `None` if it ends outside a location's invariant.
    pub fn run(&mut self, state: &[u64], mut joined: Joined) -> Result<Option<Step>> {
        if self.semantics.has_variants {
            joined.choice[0].set_clock_guard(joined.clock_guard.clone());
        }
        match self.arrives(state, &joined.choice) {
            Ok(false) => Ok(None),
            Ok(true) => {
                let machine = &self.machine;
                let timing = Timing { guard: joined.clock_guard.into_vec(), resets: machine.resets.clone(), at: None };
                Ok(Some(Step {
                    choice: joined.choice,
                    messages: machine.messages.clone(),
                    effects: machine.effects.clone(),
                    target: machine.state().into(),
                    timing,
                    fault: None,
                }))
            }
            Err(fault) if self.semantics.model.is_timed() => Ok(Some(joined.faulty(state, fault))),
            Err(fault) => Err(fault),
        }
    }

    /// The steps with the edges and values of `choice`. They differ in their clock guards alone.
    pub fn variants(&mut self, from: Source, choice: &[Part]) -> Result<Vec<Step>> {
        let edges = || choice.iter().map(|part| part.edge);
        let pattern = |id: EdgeId, _: &Edge| {
            choice.iter().find(|part| part.edge == id).map(|part| part.values.iter().copied().map(Some).collect())
        };
        self.all_matching(from, Some(edges()), pattern, |found| found.iter().map(|part| part.edge).eq(edges()))
    }

    /// The step that `choice` makes, if the model allows it.
    pub fn take<'s>(&mut self, from: impl Into<Source<'s>>, choice: &[Part]) -> Result<Option<Step>> {
        let Source { state, clocks } = from.into();
        let Some(named) = choice.first().and_then(Part::clock_guard) else {
            let variants = self.variants(Source { state, clocks: clocks.clone() }, choice)?;
            return Ok(variants.into_iter().find(|step| clocks.meeting(&step.timing.guard).is_some()));
        };

        // The choice may come from another zone, where the step was split into other pieces.
        let meant: Constraints = named.iter().copied().filter(|constraint| clocks.has_clocks_of(constraint)).collect();
        let Some(clocks) = clocks.meeting(&meant) else { return Ok(None) };
        let mut variants = self.variants(Source { state, clocks: clocks.clone() }, choice)?;
        variants.retain(|step| clocks.meeting(&step.timing.guard).is_some());
        let is_narrower = |step: &Step| !step.timing.guard.iter().all(|constraint| clocks.implies(constraint));
        let Some(mut step) = variants.into_iter().min_by_key(is_narrower) else { return Ok(None) };

        step.timing.guard.extend(meant);
        step.timing.guard.sort_unstable();
        step.timing.guard.dedup();
        step.choice[0].set_clock_guard(named.clone());
        Ok(Some(step))
    }

    /// Runs `choice`, whose guards are known to hold.
    #[inline]
    pub fn fire(&mut self, state: &[u64], choice: &[Part]) -> Result<Fired<'_>> {
        self.machine.load(state);
        self.machine.fire(choice).map_err(|error| self.blame(error, choice))?;
        if let Some(patch @ &Patch { target: Some(target), .. }) = self.patch
            && choice.iter().any(|part| patch.changes(part.edge))
        {
            self.machine.move_to(target);
        }
        Ok(Fired { state: self.machine.state(), effects: &self.machine.effects, resets: &self.machine.resets })
    }

    /// Runs `choice`, and tells whether its target, now in the machine, is within its locations' invariants.
    #[inline]
    pub(super) fn arrives(&mut self, state: &[u64], choice: &[Part]) -> Result<bool> {
        self.fire(state, choice)?;
        Ok(self.violated_location_invariant().map_err(|error| self.blame(error, choice))?.is_none())
    }

    #[cold]
    fn blame(&self, error: Error, choice: &[Part]) -> Error {
        error.help(format!("the failing step is {}", step::format_choice(&self.semantics.model, choice)))
    }
}
