//! The values that steps select for the variables that test code sets, and how test code writes them.

use std::sync::Arc;

use super::Lowering;
use crate::base::Set;
use crate::formats::graphwalker::code::{self, Form, Term};
use crate::formats::graphwalker::kind::Kind;
use crate::formats::graphwalker::step::Step;
use crate::formats::provenance::passage::{External, Holder, Spellings};

impl Lowering {
    /// How many strings test code needs besides the scripts' own: one for each variable that may hold such a string at
    /// the same time, if the scripts can tell them apart. The code must be typed.
    pub(super) fn other_string_count(&self, selected: &Set<&str>) -> usize {
        let variables = self.network.identifiers.variables.keys();
        let holders = variables.flat_map(|name| self.types.holders(name)).filter(|&(_, kind)| kind == Kind::String);
        let strings: Set<&str> = holders.map(|(holder, _)| holder).collect();
        let evaluations = Vec::from_iter(self.steps.iter().flat_map(Step::evaluations));
        let read = evaluations.iter().flat_map(|evaluation| evaluation.term.reads());
        let sources = read.filter(|name| selected.contains(name) && strings.contains(name));

        let mut dependent = code::dependents(sources, evaluations.iter().copied());
        dependent.retain(|name| strings.contains(name));
        let is_dependent = |side: &Term| side.reads().iter().any(|name| dependent.contains(name));
        let compares_two =
            |term: &Term| matches!(term.form, Form::Binary(..)) && term.operands().iter().all(is_dependent);
        let tells_apart = evaluations.iter().flat_map(|evaluation| evaluation.term.parts()).any(compares_two);
        if tells_apart { dependent.len() } else { dependent.len().min(1) }
    }

    pub(super) fn spellings(&self) -> Arc<Spellings> {
        let identifiers = &self.network.identifiers;
        let of_variable = |variable: &String| {
            let holders = self.types.parts(variable).iter().map(|part| Holder {
                flag: part.flag.clone(),
                value: part.kind.has_values().then(|| part.holder.clone()),
                sample: part.kind.sample(),
            });
            External { name: identifiers.spelling(variable).unwrap_or(variable).to_owned(), holders: holders.collect() }
        };
        let strings = identifiers.strings.iter().map(|(text, identifier)| (identifier.clone(), text.clone()));
        Arc::new(Spellings { variables: self.external.iter().map(of_variable).collect(), strings: strings.collect() })
    }
}
