//! The single faults of a model, and one copy of the model that has the faulty edges of them all.
//!
//! A fault is a `Patch`: it puts some of those edges in place of the written ones. `slips` lists what can go wrong in
//! a piece of syntax, and `seeding` has the checker turn each slip into edges.

mod resets;
mod seeding;
mod slips;

use index_vec::IndexVec;
use smallvec::SmallVec;

pub use self::seeding::seed;
use super::lang::code::Expr;
use super::{EdgeId, LocationId, Model};
use crate::base::ids::index_type;
use crate::base::source::Span;

index_type!(FaultId);

/// A model whose variables have 32 bits, with the edges of all faults after the written ones.
pub struct SeededModel {
    /// No location lists a faulty edge as leaving it. An `else` edge has the guard `true` here, as what it takes
    /// depends on the fault.
    pub model: Model,
    pub faults: IndexVec<FaultId, Fault>,
    /// Whether counters go further here than the ranges at which a reader has made them saturate.
    pub has_headroom: bool,
}

pub struct Fault {
    /// Such as `unlock: misses = 0 dropped`. It has no line number, so that it outlives an edit.
    pub name: String,
    /// The name of the edge, function or location that it is in.
    pub owner: String,
    pub change: Change,
    pub span: Span,
    pub patch: Patch,
}

/// How a faulty system differs from the model.
#[derive(Default)]
pub struct Patch {
    /// Written edges, each with the edge that stands in its place, if any does.
    pub edges: SmallVec<[(EdgeId, Option<EdgeId>); 1]>,
    /// Where those edges lead instead.
    pub target: Option<LocationId>,
    pub invariant: Option<Box<(LocationId, Expr)>>,
    /// Whether it may change a guard, a channel or an invariant.
    pub changes_conditions: bool,
}

impl Patch {
    #[inline]
    pub fn edge(&self, written: EdgeId) -> Option<EdgeId> {
        self.edges.iter().find(|(own, _)| *own == written).map_or(Some(written), |(_, faulty)| *faulty)
    }

    #[inline]
    pub fn changes(&self, written: EdgeId) -> bool {
        self.edges.iter().any(|(own, _)| *own == written)
    }

    /// The written edge that `faulty` stands in place of.
    pub fn written(&self, faulty: EdgeId) -> Option<EdgeId> {
        self.edges.iter().find(|(_, own)| *own == Some(faulty)).map(|(written, _)| *written)
    }

    #[inline]
    pub fn invariant(&self, location: LocationId) -> Option<&Expr> {
        self.invariant.as_deref().filter(|(own, _)| *own == location).map(|(_, invariant)| invariant)
    }
}

/// A slip, in the words of the model's text.
#[derive(Clone)]
pub enum Change {
    Dropped(String),
    Replaced {
        written: String,
        faulty: String,
    },
    /// The edge leads to the location of this name.
    Target(String),
    MissingEdge,
    /// The edge also gives the variable of this name its initial value.
    Reset(String),
}

impl std::fmt::Display for Change {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Change::Dropped(code) => write!(formatter, "{code} dropped"),
            Change::Replaced { written, faulty } => write!(formatter, "{written} becomes {faulty}"),
            Change::Target(location) => write!(formatter, "leads to {location}"),
            Change::MissingEdge => write!(formatter, "missing"),
            Change::Reset(variable) => write!(formatter, "also resets {variable}"),
        }
    }
}

impl Fault {
    /// The words that follow "the system behaves as if".
    pub fn supposition(&self) -> String {
        let owner = &self.owner;
        match &self.change {
            Change::Dropped(code) => format!("`{code}` were missing in `{owner}`"),
            Change::Replaced { written, faulty } => format!("`{written}` were `{faulty}` in `{owner}`"),
            Change::Target(location) => format!("`{owner}` led to `{location}`"),
            Change::MissingEdge => format!("the edge `{owner}` were missing"),
            Change::Reset(variable) => format!("`{owner}` also reset `{variable}`"),
        }
    }
}
