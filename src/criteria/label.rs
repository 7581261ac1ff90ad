//! Test purposes given as labelled transition systems, and their translation into observer rules.

use super::automaton::Automaton;
use super::facts::Predicate;
use super::vocabulary::Vocabulary;
use crate::base::Map;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::model::lang::code::Expr;
use crate::model::lang::program::{ActionId, Cells};
use crate::model::{EdgeId, Model};

/// The name of such a purpose's accepting location.
pub const ACCEPT: &str = "accept";

/// An action, and those of its arguments that matter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub action: ActionId,
    pub arguments: Vec<Option<i64>>,
}

impl Pattern {
    pub fn any(model: &Model, action: ActionId) -> Pattern {
        Pattern { action, arguments: vec![None; model.program().actions[action].parameters.len()] }
    }
}

/// Silence, or something that a step can do. That must be visible to observers.
#[derive(Clone)]
pub enum Label {
    Action(Pattern),
    Edge(EdgeId),
    Quiet,
}

/// A transition between two locations, which are known by name. The purpose begins at `START`.
pub struct Transition {
    pub from: String,
    pub to: String,
    /// It fires on any of these labels, but not on those of any list in `except`.
    pub labels: Vec<Label>,
    pub except: Vec<Vec<Label>>,
    pub span: Span,
}

pub(super) fn add_purpose(automaton: &mut Automaton, transitions: &[Transition], cells: &Cells) -> Result<()> {
    let mut locations = Map::default();
    for name in [ACCEPT].into_iter().chain(transitions.iter().flat_map(|own| [&*own.to, &own.from])) {
        locations.entry(name).or_insert_with(|| automaton.add_location(name, Vec::new()));
    }
    automaton.locations[locations[ACCEPT]].accepting = true;

    let vocabulary = automaton.vocabulary;
    for Transition { from, to, labels, except, span } in transitions {
        let any =
            |labels: &[Label]| Expr::any(labels.iter().map(|own| condition(vocabulary, own, span)).collect(), span);
        let conditions = [any(labels)].into_iter().chain(except.iter().map(|labels| any(labels).negated()));
        automaton.add_plain_rule(
            locations[&**from],
            Expr::all(conditions.collect(), span),
            locations[&**to],
            &[],
            cells,
        )?;
    }
    Ok(())
}

fn condition(vocabulary: &Vocabulary, label: &Label, span: &Span) -> Expr {
    match label {
        Label::Quiet => Predicate::Quiet.call(&[], span),
        Label::Edge(edge) => Predicate::Edge.call(&[vocabulary.edge(*edge).expect("the edge is visible")], span),
        Label::Action(Pattern { action, arguments }) => {
            let known = vocabulary.model.program().actions[*action].parameters.iter().zip(arguments);
            let equalities = known.filter_map(|(&cell, &value)| Some(Expr::cell(cell, span).equals(value?)));
            Expr::all([vocabulary.has_action(*action, span)].into_iter().chain(equalities).collect(), span)
        }
    }
}
