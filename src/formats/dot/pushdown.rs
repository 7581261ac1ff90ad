//! Recognises the pushdown automata of AALpy and AutomataLib, which would otherwise pass for finite ones.

use super::graph::Key;
use super::state::State;
use super::transition::Transition;
use crate::base::Set;
use crate::base::error::{Error, Result};

/// AALpy's `( / push(x)`, `) / pop(x)` and `) / ('q0', '(')`, and AutomataLib's `)/(L0,()`.
const STACK_OPERATION: &str = r"( / (push|pop)\(.*| / \('.*', .*|/\(L\d+,.*)\)$";

pub fn refuse(states: &[&State], transitions: &[Transition]) -> Result<()> {
    let found =
        stack_operation(states, transitions).map(|transition| (transition, "a visibly pushdown automaton")).or_else(
            || call(states, transitions).map(|call| (call, "a system of procedures, which is a pushdown automaton")),
        );
    let Some((transition, noun)) = found else { return Ok(()) };
    let error = Error::at(&transition.arrow.span, format!("this is {noun}, and obscov reads only finite automata"));
    Err(error
        .help("model a stack of bounded depth in obscov's TOML format")
        .help("if this is a finite automaton, say which kind with a line such as `automaton=mealy`"))
}

/// Finds a transition that uses a stack. A Mealy machine may have the output `push(1)` too, but it has no accepting
/// states, and an output on every arrow.
fn stack_operation<'t>(states: &[&State], transitions: &'t [Transition<'t>]) -> Option<&'t Transition<'t>> {
    let is_acceptor =
        states.iter().any(|state| state.is_accepting) || transitions.iter().any(|own| own.sides().is_none());
    if !is_acceptor {
        return None;
    }
    let is_operation = |transition: &&Transition| regex!(STACK_OPERATION).is_match(&transition.label);
    let has_output = |transition: &Transition| transition.label.contains(" / ") && !is_operation(&transition);
    transitions.iter().find(is_operation).filter(|_| !transitions.iter().any(has_output))
}

/// AutomataLib draws calls in bold. It labels a procedure's states `F 0`, `F 1` and so on or, in a context-free modal
/// process system, with lists of propositions.
fn call<'t>(states: &[&State], transitions: &'t [Transition<'t>]) -> Option<&'t Transition<'t>> {
    let mut bold = transitions.iter().filter(|transition| transition.arrow.attributes.has_style("bold")).peekable();
    bold.peek()?;
    let lists_propositions = |state: &&State| state.text().is_empty() || state.text().starts_with('[');
    if states.iter().all(lists_propositions)
        && states.iter().any(|state| state.attributes().text(Key::Shape) == "octagon")
    {
        return bold.next();
    }
    let procedures: Set<&str> = states.iter().map(|state| procedure(state.text())).collect::<Option<_>>()?;
    bold.find(|transition| {
        procedures.contains(transition.sides().map_or(&*transition.label, |(input, _)| input).trim())
    })
}

fn procedure(label: &str) -> Option<&str> {
    label.rsplit_once(' ').filter(|(_, number)| number.parse::<usize>().is_ok()).map(|(name, _)| name)
}
