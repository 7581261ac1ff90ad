//! What the reader can tell of the finished steps: which are dead, and why.

use super::Lowering;
use crate::base::{Map, Set};
use crate::formats::graphwalker::causes::Evidence;
use crate::formats::graphwalker::dead::{self, Fate, Variables};
use crate::model::EdgeId;
use crate::model::lang::types::{Enumeration, Interval};

impl Lowering {
    /// The variables, what becomes of each step, and whether the variables had to forget where a walk has been.
    fn explore<'a>(&'a self, strings: &'a Enumeration) -> (Variables<'a>, Option<Vec<Fate>>, bool) {
        let declared = self.machine.variables.iter();
        let stored =
            declared.map(|variable| (variable.name.text.as_str(), (&variable.ty, Interval::point(variable.initial))));
        let selected = self.selected.iter().map(|(name, ty)| (name.as_str(), (ty, ty.bounds())));
        let mut variables = Variables {
            by_name: stored.chain(selected).collect(),
            strings,
            read_unset: self.read_unset.as_deref(),
            forgotten: Set::default(),
        };

        let initial = self.machine.template.initial;
        let mut fates = dead::fates(&self.steps, initial, &variables);
        // Each later start doubles the states. Forgetting which models a walk has been in only adds walks.
        let entered: Set<&str> = self.steps.iter().filter_map(|step| step.later_start.as_deref()).collect();
        let forgets = fates.is_none() && !entered.is_empty();
        if forgets {
            variables.forget(entered);
            fates = dead::fates(&self.steps, initial, &variables);
        }
        (variables, fates, forgets)
    }

    pub(super) fn dead_steps(&self, strings: &Enumeration) -> Set<EdgeId> {
        never_taken(self.explore(strings).1.as_deref())
    }

    pub(super) fn add_findings(&mut self, strings: &Enumeration) {
        let (variables, fates, forgets) = self.explore(strings);
        let dead_edges = never_taken(fates.as_deref().filter(|_| forgets || variables.has_unbounded()));

        let mut spellings = Map::default();
        for (identifier, written) in &self.network.identifiers.written {
            let holders = self.types.holders(identifier).into_iter().map(|(holder, _)| holder);
            let stored = holders.filter(|holder| !self.selected.contains_key(*holder));
            spellings.extend(stored.map(|holder| (holder, written.spelling.as_str())));
        }
        let actions = self.steps.iter().map(|step| &step.actions[..]).chain([&self.initial[..]]);
        let values = variables.ever_given(actions);
        let evidence =
            Evidence { network: &self.network, steps: &self.steps, fates: fates.as_deref(), values, spellings };
        let (causes, notes) = (evidence.causes(), evidence.notes_on_unset_reads());
        self.machine.provenance.dead_edges = dead_edges;
        self.machine.provenance.causes = causes;
        self.machine.provenance.notes.extend(notes);
    }
}

fn never_taken(fates: Option<&[Fate]>) -> Set<EdgeId> {
    let fates = fates.unwrap_or_default().iter().enumerate();
    fates.filter(|(_, fate)| !fate.is_taken).map(|(step, _)| step.into()).collect()
}
