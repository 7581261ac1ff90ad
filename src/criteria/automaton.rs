//! The locations and rules of all criteria, while they are being read.

use index_vec::IndexVec;

use super::plan::plan;
use super::rule::{Disjunct, DisjunctId, ObserverLocation, Rule};
use super::tokens::ObserverLocationId;
use super::vocabulary::Vocabulary;
use crate::base::error::Result;
use crate::model::lang::code::Expr;
use crate::model::lang::program::{CellId, Cells};
use crate::model::lang::types::Type;

/// The name of the location in which every observer begins.
pub const START: &str = "start";

pub struct Automaton<'a> {
    pub vocabulary: &'a Vocabulary,
    /// The criterion that is being read.
    pub criterion: usize,
    pub locations: IndexVec<ObserverLocationId, ObserverLocation>,
    pub disjuncts: IndexVec<DisjunctId, Disjunct>,
}

impl<'a> Automaton<'a> {
    /// An automaton with only the shared `start` location.
    pub fn new(vocabulary: &'a Vocabulary) -> Self {
        let mut automaton =
            Automaton { vocabulary, criterion: 0, locations: IndexVec::new(), disjuncts: IndexVec::new() };
        let start = automaton.add_location(START, Vec::new());
        automaton.locations[start].live = true;
        automaton
    }

    /// Adds a location that does not accept. It becomes live once a rule leaves it.
    pub fn add_location(&mut self, name: &str, types: Vec<Type>) -> ObserverLocationId {
        let (name, criterion) = (name.to_owned(), self.criterion);
        self.locations.push(ObserverLocation { name, criterion, types, ..ObserverLocation::default() })
    }

    pub fn add_rule(&mut self, rule: &Rule, cells: &Cells) -> Result<()> {
        self.locations[rule.from].live = true;
        self.disjuncts.extend(plan(rule, cells, self.vocabulary)?);
        Ok(())
    }

    /// Adds a rule from a location without arguments. The only parameters are the arguments of `to`.
    pub fn add_plain_rule(
        &mut self,
        from: ObserverLocationId,
        when: Expr,
        to: ObserverLocationId,
        arguments: &[CellId],
        cells: &Cells,
    ) -> Result<()> {
        let (criterion, to_cells, parameters) = (self.criterion, arguments.to_vec(), arguments.to_vec());
        let (from_cells, resets) = Default::default();
        self.add_rule(&Rule { criterion, from, from_cells, to, to_cells, when, resets, parameters }, cells)
    }

    /// Tells whether the criterion that has just been read has to do with time. If a purpose has, so has all that its
    /// tokens do, as whether one stays depends on all of its rules.
    pub fn mark_time(&mut self, is_purpose: bool) -> bool {
        let mut rules = self.disjuncts.iter().filter(|disjunct| disjunct.rule.criterion == self.criterion);
        let compares_clocks = rules.any(|disjunct| disjunct.timing.is_some());
        let mut is_timed = compares_clocks;
        for location in self.locations.iter_mut().skip(1).filter(|location| location.criterion == self.criterion) {
            location.is_timed |= is_purpose && compares_clocks;
            is_timed |= location.is_timed;
        }
        is_timed
    }

    /// The `start` of the criterion that is being read, if it has one of its own.
    pub fn own_start(&self) -> Option<ObserverLocationId> {
        let is_it = |at: &ObserverLocation| at.criterion == self.criterion && at.name == START;
        self.locations.iter().rposition(is_it).filter(|&position| position > 0).map(ObserverLocationId::from)
    }
}
