//! Lowers a test purpose in TGV's `.aut` form to an observer file.

use std::sync::Arc;

use regex::Regex;

use super::label::{self, Pattern};
use crate::base::error::{Error, Result};
use crate::base::ids::numbered;
use crate::base::source::{SourceFile, Span};
use crate::base::{Map, OrderedMap, OrderedSet, files};
use crate::import::aut::{self, Transition};
use crate::lang::program::Direction;
use crate::lang::types::Type;
use crate::model::Model;

const OTHERWISE: &str = "*";

/// Any other observer is given back as it is.
pub fn lowered(model: &Model, source: Arc<SourceFile>) -> Result<Arc<SourceFile>> {
    if files::extension(&source.name) != "aut" {
        return Ok(source);
    }
    let automaton = aut::parse(&source)?;
    let (accepting, refusing) = (marked(&automaton, "ACCEPT")?, marked(&automaton, "REFUSE")?);
    if let Some(state) = accepting.intersection(&refusing).next() {
        return Err(Error::at(&automaton.initial.span, format!("state {state} both accepts and refuses")));
    }
    let is_trap = |state: &str| accepting.contains(state) || refusing.contains(state);
    let moves: Vec<&Transition> = automaton.transitions.iter().filter(|step| !is_trap(&step.source.text)).collect();
    let links = || moves.iter().map(|step| (step.source.text.as_str(), step.target.text.as_str()));
    let initial = automaton.initial.text.as_str();
    let reachable = closure([initial], links());
    let hopeful = closure(accepting.iter().copied(), links().map(|(source, target)| (target, source)));
    if accepting.contains(initial) {
        return Err(Error::at(&automaton.initial.span, "the initial state cannot be accepting"));
    } else if !hopeful.contains(initial) {
        let error =
            Error::at(&automaton.initial.span, "no transitions lead from the initial state to one that accepts");
        return Err(error.help("a state accepts if it has a loop such as `(2, ACCEPT, 2)`"));
    }

    let location = |state: &str| match state {
        _ if state == initial => "start".to_owned(),
        _ if accepting.contains(state) => "accept".to_owned(),
        _ if hopeful.contains(state) => format!("state{state}"),
        _ => "refuse".to_owned(),
    };
    let mut leaving: OrderedMap<&str, Vec<&Transition>> = OrderedMap::default();
    moves.iter().for_each(|step| leaving.entry(&step.source.text).or_default().push(step));
    let (mut rules, mut refuses) = (String::new(), false);
    for (state, steps) in leaving.iter().filter(|(state, _)| reachable.contains(*state)) {
        for (target, when) in conditions(model, steps)? {
            if hopeful.contains(state) {
                let (from, to, when) = (location(state), location(target), toml::Value::from(when));
                refuses |= to == "refuse";
                rules += &format!("\n[[rule]]\nfrom = \"{from}\"\nto = \"{to}\"\nwhen = {when}\n");
            }
        }
    }
    let refusing = if refuses { "refusing = [\"refuse\"]\n" } else { "" };
    Ok(SourceFile::new(&source.name, &format!("kind = \"purpose\"\naccepting = [\"accept\"]\n{refusing}{rules}")))
}

/// The states that have a loop with the label `mark`.
fn marked<'a>(automaton: &'a aut::Automaton, mark: &str) -> Result<OrderedSet<&'a str>> {
    let marks = automaton.transitions.iter().filter(|step| step.label == mark);
    let state = |step: &'a Transition| match step.source.text == step.target.text {
        true => Ok(step.source.text.as_str()),
        false => Err(Error::at(&step.span, format!("{mark} marks a state, so it must lead back to the same one"))),
    };
    marks.map(state).collect()
}

fn closure<'a>(
    seeds: impl IntoIterator<Item = &'a str>,
    links: impl Iterator<Item = (&'a str, &'a str)>,
) -> OrderedSet<&'a str> {
    let mut next: Map<&str, Vec<&str>> = Map::default();
    links.for_each(|(from, to)| next.entry(from).or_default().push(to));
    let (mut reached, mut done) = (OrderedSet::from_iter(seeds), 0);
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
    let named: String = found.iter().map(|(_, when)| format!(" && !({when})")).collect();
    // A purpose stays put unless told otherwise, so a loop on `*` says nothing.
    for step in steps.iter().filter(|step| step.label == OTHERWISE && step.source.text != step.target.text) {
        found.push((step.target.text.as_str(), format!("({}){named}", condition(model, ".*", &step.span)?)));
    }
    Ok(found)
}

/// A label is an action, or else an edge, or else a regular expression for the names of actions.
fn condition(model: &Model, label: &str, span: &Span) -> Result<String> {
    let mut patterns = label::patterns(model, label, span)?;
    if patterns.is_empty() && model.visible_edges().any(|(_, edge)| edge.name == label) {
        return Ok(format!("edge({})", quoted(label, span)?));
    }
    let (text, directions) = label::unmarked(label);
    let actions = || numbered(&model.program().actions).filter(|(_, action)| directions.contains(&action.direction));
    if let (true, Ok(regex)) = (patterns.is_empty(), Regex::new(&format!("^(?:{text})$"))) {
        let matching = actions().filter(|(_, action)| regex.is_match(&action.name));
        patterns.extend(matching.map(|(action, _)| Pattern::any(model, action)));
    }
    if patterns.is_empty() {
        return Err(label::unknown(model, label, span));
    }
    let cases = patterns.iter().map(|pattern| pattern_condition(model, pattern, span));
    Ok(cases.collect::<Result<Vec<_>>>()?.join(" || "))
}

fn pattern_condition(model: &Model, pattern: &Pattern, span: &Span) -> Result<String> {
    let action = &model.program().actions[pattern.action];
    let predicate = if action.direction == Direction::Input { "input" } else { "output" };
    let mut parts = vec![format!("{predicate}({})", quoted(&action.name, span)?)];
    for (&cell, value) in action.parameters.iter().zip(&pattern.arguments) {
        let (parameter, Some(value)) = (&model.cells()[cell], *value) else { continue };
        let spelled = parameter.ty.spell(value);
        let literal = if matches!(parameter.ty, Type::Enum(_)) { quoted(&spelled, span)? } else { spelled };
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
