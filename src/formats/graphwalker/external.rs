//! Variables that test code sets. One may take any value between steps, so it is no part of the state: each step that
//! reads it selects a value for it.

use super::code::{self, Action, Term};
use super::kind::Kind;
use super::names::Identifiers;
use super::network::Network;
use super::typing::Types;
use crate::base::error::{Error, Result};
use crate::base::{OrderedSet, suggest};
use crate::model::lang::ast::Name;

/// The variables that the `wanted` names mean: `done` in each model that has it, `Model.done` or `global.done`.
pub fn find(network: &Network, wanted: &[String]) -> Result<OrderedSet<String>> {
    let mut known: Vec<(String, &String)> = Vec::new();
    for (identifier, written) in &network.identifiers.written {
        let scope = written.model.map_or("global", |model| &network.models[model].name);
        known.extend([written.name.clone(), format!("{scope}.{}", written.name)].map(|name| (name, identifier)));
    }

    let mut found = OrderedSet::default();
    for name in wanted.iter().map(|name| name.trim()) {
        let meant: Vec<_> = known.iter().filter(|(known, identifier)| known == name || *identifier == name).collect();
        if meant.is_empty() {
            let alike =
                known.iter().map(|(known, _)| known.as_str()).filter(|known| known.contains('.') == name.contains('.'));
            let error = Error::usage(format!("--external {name}: no script has a variable of that name"));
            return Err(error.maybe_help(suggest::hint(name, OrderedSet::from_iter(alike))));
        }
        found.extend(meant.into_iter().map(|&(_, identifier)| identifier.clone()));
    }
    found.sort();
    Ok(found)
}

/// Removes all assignments to the `named` variables, and gives all variables whose values steps select. Those include a
/// copy of each for the vertices, since an edge's test code runs before the actions of its target.
pub fn detach(network: &mut Network, types: &mut Types, named: &OrderedSet<String>) -> OrderedSet<String> {
    let Network { models, vertices, edges, identifiers, .. } = network;
    let mut selected = named.clone();
    for variable in named {
        // The empty string is the only one that is false, so test code must be able to set it.
        if types.kinds(variable).any(|kind| kind == Kind::String) {
            identifiers.string("");
        }
        let span = identifiers.variables[variable].clone();
        let mut copy = |identifiers: &mut Identifiers, preferred: String| {
            let text = identifiers.added(&preferred, &span);
            types.add_like(&text, variable);
            Name { text, span: span.clone() }
        };
        let local = copy(identifiers, format!("local_{variable}"));
        let on_arrival = copy(identifiers, format!("{variable}_on_arrival")).text;

        let of_models = models.iter_mut().map(|model| &mut model.actions);
        for actions in of_models.chain(edges.iter_mut().map(|edge| &mut edge.element.actions)) {
            keep_assignments_local(actions, variable, &local);
        }
        for vertex in vertices.iter_mut() {
            code::rename(&mut vertex.element.actions, variable, &on_arrival);
            keep_assignments_local(&mut vertex.element.actions, &on_arrival, &local);
        }
        selected.insert(on_arrival);
    }
    selected
}

/// Rewrites `actions` so that what they assign to `variable` lasts only until they end.
fn keep_assignments_local(actions: &mut Vec<Action>, variable: &str, local: &Name) {
    if !code::assigned(actions).contains(variable) {
        return;
    }
    let mut others = code::evaluations(actions);
    others.retain(|evaluation| evaluation.target() != Some(variable));
    if !others.iter().any(|evaluation| evaluation.term.reads().contains(&variable)) {
        code::rewrite(actions, &|name, value| {
            Vec::from_iter((name.text != variable).then_some(Action::Set(name, value)))
        });
        return;
    }

    let needs_first_value = !code::set_before_read(actions).contains(variable);
    code::rename(actions, variable, &local.text);
    if needs_first_value {
        actions.insert(0, Action::Set(local.clone(), Term::variable(variable, &local.span)));
    }
    actions.push(Action::end_scope(local.clone()));
}
