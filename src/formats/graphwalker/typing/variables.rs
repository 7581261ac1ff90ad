//! The kinds of each script variable, and the typed variables that hold them.

use crate::base::Map;
use crate::formats::graphwalker::code::{Action, Form, Term};
use crate::formats::graphwalker::kind::Kind;
use crate::formats::graphwalker::names::Identifiers;
use crate::model::lang::ast::Name;

/// One kind of one variable.
#[derive(Clone)]
pub struct Part {
    pub kind: Kind,
    /// The variable for the value, which only a kind with several values needs.
    pub holder: String,
    /// The first part whose flag is true holds, or else the last part, which needs none.
    pub flag: String,
}

/// The kinds of the scripts' variables, by their identifiers.
#[derive(Default)]
pub struct Types {
    /// In the order of their kinds.
    parts: Map<String, Vec<Part>>,
}

impl Types {
    pub fn parts(&self, variable: &str) -> &[Part] {
        self.parts.get(variable).map_or(&[], Vec::as_slice)
    }

    pub fn kinds(&self, variable: &str) -> impl Iterator<Item = Kind> {
        self.parts(variable).iter().map(|part| part.kind)
    }

    /// Adds a kind, and tells whether it is new. Until `lay_out`, every part has the variable's own name.
    pub fn add(&mut self, variable: &str, kind: Kind) -> bool {
        let parts = self.parts.entry(variable.to_owned()).or_default();
        let Err(position) = parts.binary_search_by_key(&kind, |part| part.kind) else { return false };
        parts.insert(position, Part { kind, holder: variable.to_owned(), flag: variable.to_owned() });
        true
    }

    pub fn add_like(&mut self, variable: &str, original: &str) {
        for kind in self.kinds(original).collect::<Vec<_>>() {
            self.add(variable, kind);
        }
    }

    /// Names the parts. The last one keeps the variable's name.
    pub fn lay_out(&mut self, identifiers: &mut Identifiers) {
        for variable in Vec::from_iter(identifiers.variables.keys().cloned()) {
            let Some([others @ .., _]) = self.parts.get_mut(&variable).map(Vec::as_mut_slice) else { continue };
            for part in others {
                part.holder = identifiers.fresh(&format!("{variable}_as_{}", part.kind.name()));
                part.flag = identifiers.fresh(&format!("{variable}_is_{}", part.kind.name()));
            }
        }
    }

    fn flagged(&self, variable: &str) -> &[Part] {
        self.parts(variable).split_last().map_or(&[], |(_, others)| others)
    }

    /// The typed variables that stand for `variable`.
    pub fn holders(&self, variable: &str) -> Vec<(&str, Kind)> {
        let values = self.parts(variable).iter().filter(|part| part.kind.has_values());
        let flags = self.flagged(variable).iter().map(|part| (part.flag.as_str(), Kind::Bool));
        values.map(|part| (part.holder.as_str(), part.kind)).chain(flags).collect()
    }

    /// Gives `name` the `value`, which is of this `kind`.
    pub(super) fn stored(&self, Name { text, span }: &Name, kind: Kind, value: Term) -> Vec<Action> {
        let part = self.parts(text).iter().find(|part| part.kind == kind && kind.has_values());
        let held = part.map(|part| Action::Set(Name { text: part.holder.clone(), span: span.clone() }, value));
        let flags = self.flagged(text).iter().map(|part| Action::set(&part.flag, Form::Bool(part.kind == kind), span));
        held.into_iter().chain(flags).collect()
    }

    /// The actions that reset `name`, so that its last value does not tell states apart.
    pub(super) fn cleared(&self, Name { text, span }: &Name, identifiers: &Identifiers) -> Vec<Action> {
        let first = |kind| match kind {
            Kind::Bool => Form::Bool(false),
            Kind::String => Form::String(identifiers.strings[0].clone()),
            _ => Form::Number(0),
        };
        self.holders(text).into_iter().map(|(holder, kind)| Action::set(holder, first(kind), span)).collect()
    }
}
