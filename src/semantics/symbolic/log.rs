//! What symbolically executed code did: each effect, message and fault, with the condition under which it happened.

use std::hash::Hash;

use crate::base::{Map, OrderedMap};
use crate::model::EdgeId;
use crate::model::lang::code::Audience;
use crate::model::lang::program::{ActionId, CellId};
use crate::semantics::effects::Effect;
use crate::semantics::symbolic::terms::{FALSE, Term, Terms};

/// An input or output that the step has under a condition.
#[derive(Clone)]
pub struct SymbolicMessage {
    pub when: Term,
    pub action: ActionId,
    pub arguments: Vec<Term>,
    pub audience: Audience,
}

#[derive(Clone, Default)]
pub struct Log {
    pub effects: OrderedMap<Effect, Term>,
    pub messages: Vec<SymbolicMessage>,
    /// Two executions that agree on these terms have the same clock guards and the same resets.
    pub timing: Vec<Term>,
    pub fault: Term,
    /// An `ExprKind::Attempt` failed.
    pub failed_attempt: Term,
    /// A loop exceeded the unwinding bound, so effects and faults may be missing.
    pub overrun: Term,
    /// For each cell, the condition under which each edge was the last to assign it.
    pub(super) writers: Map<CellId, Sources<EdgeId>>,
    /// For each assigned cell, the condition under which it depends on each variable's value before the step.
    pub(super) origins: Map<CellId, Sources<CellId>>,
}

impl Log {
    pub fn when(&self, effect: &Effect) -> Term {
        self.effects.get(effect).copied().unwrap_or(FALSE)
    }

    pub fn observed_messages(&self) -> impl DoubleEndedIterator<Item = &SymbolicMessage> {
        self.messages.iter().filter(|message| message.audience != Audience::Trace)
    }

    /// Adds the log of code that runs only under `condition`. Its data flow is left to `adopt_sources`.
    pub(super) fn absorb(&mut self, terms: &mut Terms, other: &Log, condition: Term) {
        for (&effect, &when) in &other.effects {
            let when = terms.and(condition, when);
            terms.add_condition(&mut self.effects, effect, when);
        }
        for message in &other.messages {
            self.messages.push(SymbolicMessage { when: terms.and(condition, message.when), ..message.clone() });
        }
        self.timing.extend(other.timing.iter().map(|&term| terms.choice(condition, term, FALSE)));

        let fault = terms.and(condition, other.fault);
        let overrun = terms.and(condition, other.overrun);
        self.fault = terms.or(self.fault, fault);
        self.overrun = terms.or(self.overrun, overrun);
    }

    /// Under `condition`, the value of `cell` has the sources that it has in `other`.
    pub(super) fn adopt_sources(&mut self, terms: &mut Terms, other: &Log, cell: CellId, condition: Term) {
        adopt(terms, self.writers.entry(cell).or_default(), other.writers.get(&cell), condition);
        adopt(terms, self.origins.entry(cell).or_default(), other.origins.get(&cell), condition);
    }
}

/// Where a value may come from, each source with the condition under which it does.
type Sources<K> = OrderedMap<K, Term>;

/// Under `when`, `new` replaces the present `sources`. The conditions of `new` must imply `when`.
pub(super) fn overwrite<K: Copy + Hash + Eq>(
    terms: &mut Terms,
    sources: &mut Sources<K>,
    when: Term,
    new: &[(K, Term)],
) {
    for held in sources.values_mut() {
        *held = terms.and_not(*held, when);
    }
    for &(source, holds) in new {
        terms.add_condition(sources, source, holds);
    }
    sources.retain(|_, held| *held != FALSE);
}

fn adopt<K: Copy + Hash + Eq>(terms: &mut Terms, sources: &mut Sources<K>, other: Option<&Sources<K>>, when: Term) {
    let new: Vec<_> = other.into_iter().flatten().map(|(&source, &holds)| (source, terms.and(when, holds))).collect();
    overwrite(terms, sources, when, &new);
}
