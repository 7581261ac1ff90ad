//! Reads a test purpose in TGV's `.aut` form.

use std::sync::Arc;

use regex::Regex;

use super::label::{self, QUIET};
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::base::{Map, OrderedMap, OrderedSet, files, reachable};
use crate::criteria::START;
use crate::criteria::definition::{Body, Definition};
use crate::criteria::label::{ACCEPT, Label, Pattern, Transition};
use crate::formats::aut;
use crate::model::Model;

/// The label for every action that no other transition from the same state names.
const OTHERWISE: &str = "*";

/// Reads a criterion's file: a test purpose if its extension is `aut`, and otherwise an observer file.
pub fn definition(model: &Model, file: Arc<SourceFile>) -> Result<Definition> {
    if files::extension(&file.name) != "aut" {
        return Definition::parse(file);
    }
    Ok(Definition { body: Body::Purpose(transitions(model, &aut::parse(&file)?)?), file })
}

/// All accepting states become one location, and so do all states that cannot reach one: those refuse.
fn transitions(model: &Model, automaton: &aut::Automaton) -> Result<Vec<Transition>> {
    let (initial, span) = (automaton.initial.text.as_str(), &automaton.initial.span);
    let (accepting, refusing) = (marked(automaton, "ACCEPT")?, marked(automaton, "REFUSE")?);
    if let Some(state) = accepting.intersection(&refusing).next() {
        return Err(Error::at(span, format!("state {state} both accepts and refuses")));
    }
    if accepting.contains(initial) {
        return Err(Error::at(span, "the initial state cannot be accepting"));
    }

    let mut leaving: OrderedMap<&str, Vec<&aut::Transition>> = OrderedMap::default();
    let mut predecessors: Map<&str, Vec<&str>> = Map::default();
    for transition in &automaton.transitions {
        let source = transition.source.text.as_str();
        if !accepting.contains(source) && !refusing.contains(source) {
            leaving.entry(source).or_default().push(transition);
            predecessors.entry(&transition.target.text).or_default().push(source);
        }
    }
    let from_initial =
        reachable([initial], |state| leaving.get(state).into_iter().flatten().map(|own| &*own.target.text));
    let coreachable = reachable(accepting.iter().copied(), |state| predecessors.remove(state).unwrap_or_default());
    if !coreachable.contains(initial) {
        let error = Error::at(span, "no transitions lead from the initial state to one that accepts");
        return Err(error.help("a state accepts if it has a loop such as `(2, ACCEPT, 2)`"));
    }

    let location = |state: &str| match state {
        _ if state == initial => START.to_owned(),
        _ if accepting.contains(state) => ACCEPT.to_owned(),
        _ if coreachable.contains(state) => format!("state{state}"),
        _ => "refuse".to_owned(),
    };
    let resolved = |written: &aut::Transition, label: &str, except: Vec<Vec<Label>>| -> Result<Transition> {
        let (from, to, span) = (location(&written.source.text), location(&written.target.text), written.span.clone());
        Ok(Transition { from, to, labels: labels(model, label, &span)?, except, span })
    };
    let mut transitions = Vec::new();
    for (state, written) in leaving.iter().filter(|(state, _)| from_initial.contains(*state)) {
        let named = written.iter().filter(|own| own.label != OTHERWISE);
        let mut from_here = named.map(|own| resolved(own, &own.label, Vec::new())).collect::<Result<Vec<_>>>()?;
        let except: Vec<Vec<Label>> = from_here.iter().map(|own| own.labels.clone()).collect();
        // A purpose stays where it is unless a rule fires, so a loop on `*` needs no rule.
        for otherwise in written.iter().filter(|own| own.label == OTHERWISE && own.source.text != own.target.text) {
            from_here.push(resolved(otherwise, ".*", except.clone())?);
        }
        // A refusing state needs no rules either, but a mistyped label is an error even there.
        if coreachable.contains(state) {
            transitions.extend(from_here);
        }
    }
    Ok(transitions)
}

/// The states that have a loop with the label `mark`.
fn marked<'a>(automaton: &'a aut::Automaton, mark: &str) -> Result<OrderedSet<&'a str>> {
    automaton.transitions.iter().filter(|transition| transition.label == mark).map(label::marked_state).collect()
}

/// A label names an action, or else an edge, or else silence, or else it is a regular expression for the names of actions.
fn labels(model: &Model, label: &str, span: &Span) -> Result<Vec<Label>> {
    let mut patterns = label::patterns(model, label, span)?;
    if let Some(pattern) = patterns.iter().find(|pattern| model.is_concrete(pattern.action)) {
        let noun = model.program().actions[pattern.action].direction.noun();
        let error = Error::at(span, format!("a purpose does not see `{label}`, a concrete {noun} of a refinement"));
        return Err(error.help(format!("name the {noun} that it refines")));
    }
    if patterns.is_empty() {
        if let Some((edge, _)) = model.visible_edges().find(|(_, edge)| edge.name == label) {
            return Ok(vec![Label::Edge(edge)]);
        }
        if label == QUIET {
            return Ok(vec![Label::Quiet]);
        }
        patterns = matching_actions(model, label);
    }
    if patterns.is_empty() {
        return Err(label::unknown(model, label, span));
    }
    Ok(patterns.into_iter().map(Label::Action).collect())
}

/// Observers do not see the concrete actions of a refinement, so no expression matches those.
fn matching_actions(model: &Model, label: &str) -> Vec<Pattern> {
    let (text, directions) = label::unmarked(label);
    let Ok(regex) = Regex::new(&format!("^(?:{text})$")) else { return Vec::new() };
    let mut patterns = Vec::new();
    for (id, action) in model.program().actions.iter_enumerated() {
        if directions.contains(&action.direction) && !model.is_concrete(id) && regex.is_match(&action.name) {
            patterns.push(Pattern::any(model, id));
        }
    }
    patterns
}
