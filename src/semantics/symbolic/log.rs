//! What some code did, each thing with the condition under which it did.

use crate::base::{Map, OrderedMap};
use crate::model::EdgeId;
use crate::model::lang::program::{ActionId, CellId};
use crate::semantics::effects::Effect;
use crate::semantics::symbolic::terms::{FALSE, Term, Terms};

/// An input or output that the step has under a condition.
#[derive(Clone)]
pub struct Sending {
    pub when: Term,
    pub action: ActionId,
    pub arguments: Vec<Term>,
}

#[derive(Clone, Default)]
pub struct Log {
    pub effects: OrderedMap<Effect, Term>,
    pub sendings: Vec<Sending>,
    /// Where these have the same values, the code asks the same of the clocks, and does the same to them.
    pub timing: Vec<Term>,
    pub fault: Term,
    /// A loop went on for longer than it was followed, so effects and faults may be missing.
    pub overrun: Term,
    /// For each cell, when each edge was the last to assign it.
    pub(super) writers: Map<CellId, Sources<EdgeId>>,
    /// For each cell that was assigned, when its value comes from each variable's value before the step.
    pub(super) origins: Map<CellId, Sources<CellId>>,
}

impl Log {
    pub fn when(&self, effect: &Effect) -> Term {
        self.effects.get(effect).copied().unwrap_or(FALSE)
    }

    /// Adds all but the data flow of `other`, whose code runs only under `condition`.
    pub(super) fn absorb(&mut self, terms: &mut Terms, other: &Log, condition: Term) {
        for (&effect, &when) in &other.effects {
            let when = terms.and(condition, when);
            terms.add_condition(&mut self.effects, effect, when);
        }
        for sending in &other.sendings {
            self.sendings.push(Sending { when: terms.and(condition, sending.when), ..sending.clone() });
        }
        self.timing.extend(other.timing.iter().map(|&term| terms.choice(condition, term, FALSE)));

        let fault = terms.and(condition, other.fault);
        let overrun = terms.and(condition, other.overrun);
        self.fault = terms.or(self.fault, fault);
        self.overrun = terms.or(self.overrun, overrun);
    }

    /// Under `condition`, the value of `cell` has the sources that it has in `other`.
    pub(super) fn adopt_sources(&mut self, terms: &mut Terms, other: &Log, cell: CellId, condition: Term) {
        self.writers.entry(cell).or_default().adopt(terms, other.writers.get(&cell), condition);
        self.origins.entry(cell).or_default().adopt(terms, other.origins.get(&cell), condition);
    }
}

/// Where a value may come from, each source with the condition under which it does.
#[derive(Clone)]
pub(super) struct Sources<K>(pub Vec<(K, Term)>);

impl<K> Default for Sources<K> {
    fn default() -> Self {
        Sources(Vec::new())
    }
}

impl<K: Copy + PartialEq> Sources<K> {
    /// Under `when`, the present sources give way to `new`, whose conditions imply `when`.
    pub fn overwrite(&mut self, terms: &mut Terms, when: Term, new: &[(K, Term)]) {
        for (_, held) in &mut self.0 {
            *held = terms.and_not(*held, when);
        }
        for &(source, holds) in new {
            match self.0.iter_mut().find(|(known, _)| *known == source) {
                Some((_, held)) => *held = terms.or(*held, holds),
                None => self.0.push((source, holds)),
            }
        }
        self.0.retain(|&(_, held)| held != FALSE);
    }

    fn adopt(&mut self, terms: &mut Terms, other: Option<&Sources<K>>, when: Term) {
        let theirs = other.map_or(&[][..], |other| &other.0);
        let new: Vec<_> = theirs.iter().map(|&(source, holds)| (source, terms.and(when, holds))).collect();
        self.overwrite(terms, when, &new);
    }
}
