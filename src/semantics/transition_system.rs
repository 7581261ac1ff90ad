//! The one interface behind which a model, and every product of it, is searched.
//!
//! `ZoneGraph` is the model's own transition system. A product is a wrapper that takes a system and is one, such as
//! `criteria::product::Observed` for model × observer. `engines::search::Search` explores any of them.

use std::hash::Hash;

use super::precision::Precision;
use crate::base::budget::{Budget, Cut};
use crate::base::error::{Error, Result};

/// A labelled transition system whose states are computed on demand.
pub trait TransitionSystem {
    type State: Clone + Eq + Hash;
    type Label;

    fn initial(&mut self) -> Result<Self::State>;

    /// Appends the transitions that leave `from`, always in the same order, and tells how they relate to the true ones.
    /// One state may take long, so the work heeds `budget`. After an `Abort`, what was appended must not be used.
    fn successors(
        &mut self,
        from: &Self::State,
        budget: &Budget,
        into: &mut Transitions<Self>,
    ) -> Result<Precision, Abort>;

    /// An estimate of the memory that a search needs to store `state`.
    fn bytes(state: &Self::State) -> usize;
}

/// Transitions from one state, each as its label and its target.
pub type Transitions<T> = Vec<(<T as TransitionSystem>::Label, <T as TransitionSystem>::State)>;

/// Why the successors of a state could not be listed.
#[derive(Debug)]
pub enum Abort {
    /// A limit was reached. That ends a search, but what it has found still holds.
    Cut(Cut),
    Error(Error),
}

impl From<Error> for Abort {
    fn from(error: Error) -> Self {
        Abort::Error(error)
    }
}
