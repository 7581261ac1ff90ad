//! A test that branches on what the system does.

use serde::Serialize;

use crate::conform::monitor::outcome::Verdict;
use crate::formats::trace::write::{self, Event};
use crate::model::Model;
use crate::semantics::step::Message;

/// Why a system may stay silent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Quiescence {
    /// Its only steps need an input.
    Waiting,
    /// It has no step at all.
    Deadlock,
    /// It can take internal steps for ever.
    Livelock,
}

/// What a tester sends or sees.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    Input(Message),
    Output(Message),
    Quiet(Box<[Quiescence]>),
}

impl Label {
    pub fn is_input(&self) -> bool {
        matches!(self, Label::Input(_))
    }

    pub fn message(&self) -> Option<&Message> {
        match self {
            Label::Input(message) | Label::Output(message) => Some(message),
            Label::Quiet(_) => None,
        }
    }

    pub fn event(&self, model: &Model) -> Event {
        self.message().map_or_else(Event::quiet, |message| write::message_event(model, message))
    }

    /// `money(2)?`, `prompt!` or `quiet`.
    pub fn format(&self, model: &Model) -> String {
        let mark = if self.is_input() { '?' } else { '!' };
        let format = |message: &Message| format!("{}{mark}", model.format_action(message.action, &message.arguments));
        self.message().map_or("quiet".to_owned(), format)
    }
}

pub struct CaseState {
    /// A state with a verdict has no transitions.
    pub verdict: Option<Verdict>,
    /// Each label with the number of its target. If none is an input, every output or silence that is missing is a
    /// `fail`.
    pub transitions: Vec<(Label, usize)>,
}

impl CaseState {
    pub fn ended(verdict: Verdict) -> Self {
        CaseState { verdict: Some(verdict), transitions: Vec::new() }
    }
}

/// A test case as an automaton, whose initial state is state 0.
pub struct TestCase {
    pub name: String,
    pub states: Vec<CaseState>,
}

impl TestCase {
    pub fn giving_up(name: &str) -> TestCase {
        TestCase { name: name.to_owned(), states: vec![CaseState::ended(Verdict::Inconclusive)] }
    }

    /// Every transition, as its source, label and target.
    pub fn transitions(&self) -> impl Iterator<Item = (usize, &Label, usize)> {
        let states = self.states.iter().enumerate();
        states.flat_map(|(from, state)| state.transitions.iter().map(move |(label, to)| (from, label, *to)))
    }

    pub fn verdicts(&self) -> impl Iterator<Item = (usize, Verdict)> {
        self.states.iter().enumerate().filter_map(|(number, state)| Some((number, state.verdict?)))
    }
}
