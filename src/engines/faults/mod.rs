//! Runs faulty systems beside the model, to tell which faults a test detects and which no test can.
//!
//! A test is a list of stimuli: inputs and, with clocks, waits. Start at `simulator`, which gives the reaction of the
//! product of one faulty system and the model to one stimulus. It gets steps from `moves`, and has `untimed` or `timed`
//! compare them. `copies` follows all faults along one test, `search` looks for a test for each, and `diagnosis` finds
//! those that explain a failure.

pub mod alphabet;
mod beliefs;
pub mod copies;
pub mod diagnosis;
pub mod equivalence;
mod moves;
mod names;
mod nil;
pub mod path;
pub mod refinement;
mod samples;
pub mod search;
pub mod simulator;
mod timed;
#[cfg(test)]
mod twin;
mod untimed;
pub mod walks;
mod zones;

use std::sync::Arc;

use index_vec::IndexVec;

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::limits;
use crate::engines::sat::enabling;
use crate::formats::Loaded;
use crate::model::faults::{self, Fault, FaultId, SeededModel};
use crate::model::{EdgeId, LocationId, Model};
use crate::semantics::effects::Detail;
use crate::semantics::{Semantics, offers};

/// The faults of a model, ready to run.
pub struct Faults {
    pub list: IndexVec<FaultId, Fault>,
    /// The model as it is written.
    written: Arc<Model>,
    /// That of the seeded model, which has the steps of the model and of every faulty system.
    pub seeded: Semantics,
    /// Whether some step may take no input.
    pub has_own_steps: bool,
    has_headroom: bool,
    /// The edge that chooses the first values of `pre`s, if those are left unknown.
    wide_nil: Option<EdgeId>,
    /// Whether the tester makes the model's choices, as a walk through a GraphWalker drawing does.
    tester_chooses: bool,
    /// The faults that change each edge, and then those that change each location's invariant.
    by_site: Vec<Vec<FaultId>>,
}

/// A part of the model that a fault can change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Site {
    Edge(EdgeId),
    Invariant(LocationId),
}

impl Faults {
    /// The faults that `keeps` accepts, by the name of their edge, function or location and their own name.
    pub fn new(
        Loaded { model: written, provenance }: &Loaded,
        keeps: &dyn Fn(&str, &str) -> bool,
        budget: &Budget,
    ) -> Result<Faults> {
        let SeededModel { model, faults: list, has_headroom } = faults::seed(written, keeps, budget)?;
        let offers = offers::offers(&model, limits::NARROW_VALUATIONS, |edge| offers::near_constants(&model, edge));
        let mut seeded = Semantics::new(model.into(), Detail::default(), Arc::default(), offers);
        seeded.find_enabling = enabling::representatives;

        let mut by_site = vec![Vec::new(); written.edges.len() + written.locations.len()];
        for (id, Fault { patch, .. }) in list.iter_enumerated() {
            patch.edges.iter().for_each(|(edge, _)| by_site[edge.index()].push(id));
            patch.invariant.iter().for_each(|changed| by_site[written.edges.len() + changed.0.index()].push(id));
        }
        let tester_chooses = !provenance.drawn_steps.is_empty();
        let has_own_steps = written.edges.iter().any(|edge| edge.input.is_none() && !edge.receives());
        let (wide_nil, written) = (nil::wide_choice(written), written.clone());
        Ok(Faults { list, written, seeded, has_own_steps, has_headroom, wide_nil, tester_chooses, by_site })
    }

    /// Why a search may miss faults, if it leaves the first values of `pre`s unknown.
    pub fn obstacle_of_nil(&self) -> Option<String> {
        self.wide_nil.map(|edge| nil::obstacle(&self.written, edge))
    }

    fn at(&self, site: Site) -> &[FaultId] {
        match site {
            // The edges that seeding adds for the environment come after the written ones, and have no faults.
            Site::Edge(edge) if edge.index() >= self.written.edges.len() => &[],
            Site::Edge(edge) => &self.by_site[edge.index()],
            Site::Invariant(location) => &self.by_site[self.written.edges.len() + location.index()],
        }
    }

    #[inline]
    fn changes(&self, fault: FaultId, site: Site) -> bool {
        let patch = &self.list[fault].patch;
        match site {
            Site::Edge(edge) => patch.changes(edge),
            Site::Invariant(location) => patch.invariant(location).is_some(),
        }
    }
}
