//! Finite automata in DOT, as AALpy, AutomataLib and people write them.
//!
//! `syntax` reads the graph as Graphviz does. `start` and `transition` find the automaton in it, `kind` tells where its
//! outputs are, and this file makes the machine.

mod builder;
mod graph;
mod kind;
mod start;
mod state;
mod syntax;
mod text;
mod transition;

use std::borrow::Cow;
use std::sync::Arc;

use self::graph::{Graph, Key};
use self::kind::{Interpretation, Kind};
use self::start::{Parts, Start};
use self::state::State;
use self::transition::Transition;
use super::ReadOptions;
use super::lts::{BEFORE_THE_START, Lts, Marks, PROBABILITIES_DROPPED, SizeLimit};
use super::machine::Machine;
use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::base::{Map, OrderedSet, reachable, shortened};
use crate::model::lang::program::Direction;

pub fn read(file: &Arc<SourceFile>, additions: &ReadOptions) -> Result<Machine> {
    let graph = syntax::parse(file)?;
    let parts = start::parts(&graph);
    let mut transitions = transition::transitions(&graph, &parts.arrows)?;
    let start = Start::find(file, &graph, &parts, additions.start_at.as_deref())?;
    let nodes = nodes_as_states(&graph, &start)?;

    let states: Vec<&State> =
        nodes.iter().zip(&parts.is_state).filter(|(_, is_state)| **is_state).map(|(state, _)| state).collect();
    let (interpretation, ambiguity) = interpretation(&graph, &states, &transitions)?;
    check_start(&graph, &parts, &start, interpretation.kind)?;
    if interpretation.has_probabilities {
        transitions.iter_mut().for_each(Transition::drop_probability);
    }
    if interpretation.kind != Kind::Labelled && !additions.outputs.is_empty() {
        let (_, noun) = interpretation.names();
        let message = format!("--outputs is for graphs with one action on each arrow, and {} is {noun}", file.name);
        return Err(
            Error::usage(message).help("if each label is one action, put the line `automaton=lts` in the graph")
        );
    }

    let edges = Edges::new(file, &graph, &parts, &start);
    let mut machine = match interpretation.kind {
        Kind::Labelled => labelled_machine(edges, &transitions, &additions.outputs, file)?,
        kind => reactive_machine(edges, &transitions, kind, &state_outputs(kind, &nodes, &transitions))?,
    };

    let mut notes: Vec<String> = ambiguity.into_iter().chain(start.note(&graph)).collect();
    notes.extend(interpretation.has_probabilities.then(|| PROBABILITIES_DROPPED.to_owned()));
    notes.extend(notes_on_graph(&graph, &parts, &machine));
    machine.provenance.notes.extend(notes);
    Ok(machine)
}

/// One `State` for each node, even a start marker, so that both have the same positions.
fn nodes_as_states<'g>(graph: &'g Graph, start: &Start) -> Result<Vec<State<'g>>> {
    let mut states = Vec::with_capacity(graph.nodes.len());
    let mut size = SizeLimit::default();
    for node in &graph.nodes {
        let state = State::new(node);
        size.add_text(state.text().len(), &node.name.span)?;
        states.push(state);
    }
    if let Start::DoubleOutline(initial) = start {
        states[*initial].is_accepting = false;
    }
    Ok(states)
}

/// The kind of automaton, with a note if it is ambiguous.
fn interpretation(
    graph: &Graph,
    states: &[&State],
    transitions: &[Transition],
) -> Result<(Interpretation, Option<String>)> {
    if let Some(name) = &graph.automaton {
        return Ok((Interpretation::declared(name)?, None));
    }
    kind::refuse_pushdown(states, transitions)?;
    if let Some(state) = states.iter().find(|state| !state.attributes().text(Key::Timers).is_empty()) {
        let error =
            Error::at(&state.node.name.span, "this is a Mealy machine with local timers, and DOT is read without time");
        let help =
            "model the timers as clocks, or add the line `automaton=mealy` to have tests send each timeout as an input";
        return Err(error.help(help));
    }
    Ok(kind::guess(states, transitions))
}

/// Refuses a second initial state of a Mealy or Moore machine. No tool writes one, so it must be a mistake.
fn check_start(graph: &Graph, parts: &Parts, start: &Start, kind: Kind) -> Result<()> {
    let &[_, second, ..] = start.states() else { return Ok(()) };
    let is_name_taken =
        graph.nodes.iter().zip(&parts.is_state).any(|(node, &is_state)| is_state && node.name.text == BEFORE_THE_START);
    if matches!(kind, Kind::Mealy | Kind::Moore) || is_name_taken {
        let error = Error::at(&parts.starts[&second].span, "the machine has a second initial state");
        return Err(error.help("pick one with --start-at"));
    }
    Ok(())
}

/// Makes edges of transitions, and locations of their nodes.
struct Edges<'g> {
    lts: Lts,
    graph: &'g Graph,
    /// For each node, its location if it has one yet.
    locations: Vec<Option<usize>>,
}

impl<'g> Edges<'g> {
    fn new(file: &SourceFile, graph: &'g Graph, parts: &Parts, start: &Start) -> Self {
        let mut edges = Edges { lts: Lts::new(file), graph, locations: vec![None; graph.nodes.len()] };
        for &node in graph.declared.iter().filter(|&&node| parts.is_state[node]) {
            edges.location(node);
        }
        edges.lts.start_at(start.states().iter().map(|&state| graph.nodes[state].name.clone()).collect());
        edges
    }

    fn location(&mut self, node: usize) -> usize {
        *self.locations[node].get_or_insert_with(|| self.lts.state(&self.graph.nodes[node].name))
    }

    fn add(&mut self, transition: &Transition, input: &str, output: &str) -> Result<()> {
        let ends = (self.location(transition.source), self.location(transition.target));
        self.lts.add(ends, input, output, &transition.arrow.span)
    }
}

/// A machine whose transitions each take an input and give an output. `state_outputs` has one for each node.
fn reactive_machine(
    mut edges: Edges,
    transitions: &[Transition],
    kind: Kind,
    state_outputs: &[String],
) -> Result<Machine> {
    for transition in transitions {
        let label = &*transition.label;
        let (input, output) = match transition.sides() {
            Some(sides) if kind == Kind::Mealy => sides,
            _ if kind::is_empty_word(label.trim()) => ("", ""),
            _ => (label, state_outputs[transition.target].as_str()),
        };
        edges.add(transition, &text::name(input), &text::name(output))?;
    }
    Ok(edges.lts.finish(HOW_TO_ADD_OUTPUTS))
}

const HOW_TO_ADD_OUTPUTS: &str =
    "label arrows `input/output` or states `name|output`, or draw accepting states as `doublecircle`";

/// A machine whose transitions are each an input, an output or an internal step.
fn labelled_machine(
    mut edges: Edges,
    transitions: &[Transition],
    outputs: &[String],
    file: &SourceFile,
) -> Result<Machine> {
    let labels: Vec<Cow<str>> = transitions.iter().map(|transition| text::name(&transition.label)).collect();
    let marks =
        Marks::new(labels.iter().map(|label| &**label).filter(|label| !kind::is_internal(label)), outputs, file)?;
    for (transition, label) in transitions.iter().zip(&labels) {
        let (input, output) = if kind::is_internal(label) { ("", "") } else { marks.actions(label) };
        edges.add(transition, input, output)?;
    }
    let mut machine = edges.lts.finish(&format!("name the outputs with --outputs GLOB, {HOW_TO_ADD_OUTPUTS}"));
    machine.provenance.options = marks.options();
    Ok(machine)
}

/// The output on entering each state, with its escapes.
fn state_outputs(kind: Kind, states: &[State], transitions: &[Transition]) -> Vec<String> {
    let whole_label = |state: &State| state.text().to_owned();
    match kind {
        Kind::Mealy | Kind::Labelled => vec![String::new(); states.len()],
        Kind::Moore if states.iter().any(|state| state.output().is_some()) => {
            states.iter().map(|state| state.output().unwrap_or_default()).collect()
        }
        Kind::Moore | Kind::Markov => {
            let in_record = |state: &State| state.output().filter(|_| state.is_record_with_output());
            states.iter().map(|state| in_record(state).unwrap_or_else(|| whole_label(state))).collect()
        }
        Kind::Acceptor => {
            let accepting = acceptance(states, transitions);
            (0..states.len()).map(|state| if accepting.contains(&state) { "accept" } else { "reject" }.into()).collect()
        }
    }
}

/// The accepting states: those drawn so, and those from which `ε` arrows lead to one.
fn acceptance(states: &[State], transitions: &[Transition]) -> OrderedSet<usize> {
    let mut sources: Map<usize, Vec<usize>> = Map::default();
    for transition in transitions.iter().filter(|transition| kind::is_empty_word(transition.label.trim())) {
        sources.entry(transition.target).or_default().push(transition.source);
    }
    let drawn = (0..states.len()).filter(|&state| states[state].is_accepting);
    reachable(drawn, |state| sources.remove(&state).unwrap_or_default())
}

/// The notes for a graph that may mean more, or something else, than was read.
fn notes_on_graph(graph: &Graph, parts: &Parts, machine: &Machine) -> Vec<String> {
    let mut notes = Vec::new();
    if !graph.is_directed {
        notes.push("the graph is undirected, so each line is a transition in both directions".to_owned());
    }
    if let Some(span) = &graph.first_relabelling {
        let line = span.line();
        notes.push(format!(
            "the arrow on line {line} is merged with an earlier one, as Graphviz does, \
             and one of their labels is lost: drop `strict` or its `key` to keep both"
        ));
    }
    let has_actions = |label: &str| label.contains('/');
    if let Some(arrow) = parts.starts.values().find(|arrow| arrow.label().is_some_and(|label| has_actions(&label.text)))
    {
        notes.push(format!("the label of the start arrow on line {} is left out", arrow.span.line()));
    }
    if parts.arrows.iter().any(|arrow| arrow.attributes.is_any_of(Key::Modality, &["may"])) {
        notes.push("`may` transitions are read like `must` ones, so tests take them too".to_owned());
    }
    if let Some(input) = list_of_inputs(machine) {
        notes.push(format!("`{}` is read as one input: if it is several, give each an arrow", shortened(input, 60)));
    }
    notes
}

/// An input such as `a, b`, where `a` is an input of its own too.
fn list_of_inputs(machine: &Machine) -> Option<&str> {
    let actions = machine.actions.keys().filter(|(direction, _)| *direction == Direction::Input);
    let inputs: OrderedSet<&str> = actions.map(|(_, name)| name.as_str()).collect();
    let is_list = |input: &&str| {
        let mut parts = input.split([',', '|', '\n']).flat_map(|part| part.split("\\n")).map(str::trim);
        !input.contains(['(', '[', '{']) && parts.any(|part| part != *input && inputs.contains(part))
    };
    inputs.iter().copied().find(is_list)
}
