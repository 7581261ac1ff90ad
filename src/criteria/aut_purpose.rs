//! Lowers a test purpose in TGV's `.aut` form to an observer file.

use std::sync::Arc;

use regex::Regex;

use super::label::Pattern;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::base::{Map, OrderedMap, OrderedSet, files};
use crate::conform::purpose::written::label;
use crate::formats::aut::{self, Transition};
use crate::model::Model;
use crate::model::lang::program::Direction;
use crate::model::lang::types::Type;

/// The label for every action that no other transition from the same state names.
const OTHERWISE: &str = "*";

/// Any other observer is given back as it is.
pub fn lowered(model: &Model, source: Arc<SourceFile>) -> Result<Arc<SourceFile>> {
    if files::extension(&source.name) != "aut" {
        return Ok(source);
    }
    let automaton = aut::parse(&source)?;
    let text = Purpose::new(&automaton)?.observer_file(model)?;
    Ok(SourceFile::new(&source.name, &text))
}

struct Purpose<'a> {
    initial: &'a str,
    accepting: OrderedSet<&'a str>,
    /// The states from which an accepting one can be reached. All others refuse.
    hopeful: OrderedSet<&'a str>,
    /// The transitions from each reachable state that neither accepts nor refuses.
    leaving: OrderedMap<&'a str, Vec<&'a Transition>>,
}

impl<'a> Purpose<'a> {
    fn new(automaton: &'a aut::Automaton) -> Result<Self> {
        let (initial, span) = (automaton.initial.text.as_str(), &automaton.initial.span);
        let accepting = marked(automaton, "ACCEPT")?;
        let refusing = marked(automaton, "REFUSE")?;
        if let Some(state) = accepting.intersection(&refusing).next() {
            return Err(Error::at(span, format!("state {state} both accepts and refuses")));
        }
        if accepting.contains(initial) {
            return Err(Error::at(span, "the initial state cannot be accepting"));
        }

        let mut leaving: OrderedMap<&str, Vec<&Transition>> = OrderedMap::default();
        for transition in &automaton.transitions {
            let source = transition.source.text.as_str();
            if !accepting.contains(source) && !refusing.contains(source) {
                leaving.entry(source).or_default().push(transition);
            }
        }
        let links = || leaving.values().flatten().map(|&step| (step.source.text.as_str(), step.target.text.as_str()));
        let reachable = closure([initial], links());
        let hopeful = closure(accepting.iter().copied(), links().map(|(source, target)| (target, source)));
        if !hopeful.contains(initial) {
            let error = Error::at(span, "no transitions lead from the initial state to one that accepts");
            return Err(error.help("a state accepts if it has a loop such as `(2, ACCEPT, 2)`"));
        }

        leaving.retain(|state, _| reachable.contains(state));
        Ok(Purpose { initial, accepting, hopeful, leaving })
    }

    fn location(&self, state: &str) -> String {
        match state {
            _ if state == self.initial => "start".to_owned(),
            _ if self.accepting.contains(state) => "accept".to_owned(),
            _ if self.hopeful.contains(state) => format!("state{state}"),
            _ => "refuse".to_owned(),
        }
    }

    fn observer_file(&self, model: &Model) -> Result<String> {
        let mut rules = String::new();
        let mut refuses = false;
        for (state, transitions) in &self.leaving {
            // A mistyped label is an error even in a state that needs no rules.
            let conditions = conditions(model, transitions)?;
            if !self.hopeful.contains(state) {
                continue;
            }
            for (target, when) in conditions {
                let (from, to, when) = (self.location(state), self.location(target), toml::Value::from(when));
                rules += &format!("\n[[rule]]\nfrom = \"{from}\"\nto = \"{to}\"\nwhen = {when}\n");
                refuses |= !self.hopeful.contains(target);
            }
        }
        let refusing = if refuses { "refusing = [\"refuse\"]\n" } else { "" };
        Ok(format!("kind = \"purpose\"\naccepting = [\"accept\"]\n{refusing}{rules}"))
    }
}

/// The states that have a loop with the label `mark`.
fn marked<'a>(automaton: &'a aut::Automaton, mark: &str) -> Result<OrderedSet<&'a str>> {
    let marks = automaton.transitions.iter().filter(|transition| transition.label == mark);
    marks.map(label::marked_state).collect()
}

fn closure<'a>(
    seeds: impl IntoIterator<Item = &'a str>,
    links: impl Iterator<Item = (&'a str, &'a str)>,
) -> OrderedSet<&'a str> {
    let mut next: Map<&str, Vec<&str>> = Map::default();
    for (from, to) in links {
        next.entry(from).or_default().push(to);
    }
    let mut reached = OrderedSet::from_iter(seeds);
    let mut done = 0;
    while let Some(state) = reached.get_index(done) {
        reached.extend(next.remove(state).unwrap_or_default());
        done += 1;
    }
    reached
}

/// The target and the `when` of each transition from one state.
fn conditions<'a>(model: &Model, steps: &[&'a Transition]) -> Result<Vec<(&'a str, String)>> {
    let mut found = Vec::new();
    for step in steps.iter().filter(|step| step.label != OTHERWISE) {
        found.push((step.target.text.as_str(), condition(model, &step.label, &step.span)?));
    }

    let is_none_of_them: String = found.iter().map(|(_, when)| format!(" && !({when})")).collect();
    // A purpose stays put unless told otherwise, so a loop on `*` says nothing.
    for step in steps.iter().filter(|step| step.label == OTHERWISE && step.source.text != step.target.text) {
        found.push((step.target.text.as_str(), format!("({}){is_none_of_them}", condition(model, ".*", &step.span)?)));
    }
    Ok(found)
}

/// A label is an action, or else an edge, or else a regular expression for the names of actions.
fn condition(model: &Model, label: &str, span: &Span) -> Result<String> {
    let mut patterns = label::patterns(model, label, span)?;
    if patterns.is_empty() {
        if model.visible_edges().any(|(_, edge)| edge.name == label) {
            return Ok(format!("edge({})", quoted(label, span)?));
        }
        patterns = matching_actions(model, label);
    }
    if patterns.is_empty() {
        return Err(label::unknown(model, label, span));
    }
    let cases = patterns.iter().map(|pattern| pattern_condition(model, pattern, span));
    Ok(cases.collect::<Result<Vec<_>>>()?.join(" || "))
}

/// Observers do not see the concrete inputs of a refinement, so no expression matches those.
fn matching_actions(model: &Model, label: &str) -> Vec<Pattern> {
    let (text, directions) = label::unmarked(label);
    let Ok(regex) = Regex::new(&format!("^(?:{text})$")) else { return Vec::new() };
    let mut patterns = Vec::new();
    for (id, action) in model.program().actions.iter_enumerated() {
        if directions.contains(&action.direction) && !model.is_concrete_input(id) && regex.is_match(&action.name) {
            patterns.push(Pattern::any(model, id));
        }
    }
    patterns
}

fn pattern_condition(model: &Model, pattern: &Pattern, span: &Span) -> Result<String> {
    let action = &model.program().actions[pattern.action];
    let predicate = if action.direction == Direction::Input { "input" } else { "output" };
    let mut parts = vec![format!("{predicate}({})", quoted(&action.name, span)?)];
    for (&cell, value) in action.parameters.iter().zip(&pattern.arguments) {
        let Some(value) = *value else { continue };
        let parameter = &model.cells()[cell];
        let formatted = parameter.ty.format(value);
        let literal = if matches!(parameter.ty, Type::Enum(_)) { quoted(&formatted, span)? } else { formatted };
        parts.push(format!("{}.{} == {literal}", action.name, parameter.name));
    }
    Ok(parts.join(" && "))
}

fn quoted(name: &str, span: &Span) -> Result<String> {
    match ['"', '\''].into_iter().find(|&quote| !name.contains([quote, '\n'])) {
        Some(quote) => Ok(format!("{quote}{name}{quote}")),
        None => Err(Error::at(span, format!("a purpose cannot name `{name}`, which has both kinds of quote"))),
    }
}
