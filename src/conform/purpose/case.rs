//! A test that branches on what the system does.

use serde::Serialize;

use super::formula::{Formula, Variable};
use super::window::Window;
use crate::conform::monitor::outcome::Verdict;
use crate::model::Model;
use crate::model::lang::program::ActionId;
use crate::semantics::clocks::time::Time;
use crate::semantics::step::{Message, Values};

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

/// One scalar of an input or an output.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    Value(i64),
    /// In an output, any value.
    Any,
    /// In an output, any value, which the variable then holds.
    Bound(Variable),
    /// In an input.
    Computed(Formula),
}

impl Argument {
    pub fn value(&self) -> Option<i64> {
        if let Argument::Value(value) = self { Some(*value) } else { None }
    }
}

/// A message whose arguments may be known only once the test runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Template {
    pub action: ActionId,
    pub arguments: Vec<Argument>,
}

impl Template {
    pub fn of(message: &Message) -> Template {
        Template { action: message.action, arguments: message.arguments.iter().copied().map(Argument::Value).collect() }
    }

    /// `None` unless all arguments are values.
    pub fn message(&self) -> Option<Message> {
        Some(Message {
            action: self.action,
            arguments: self.arguments.iter().map(Argument::value).collect::<Option<_>>()?,
        })
    }

    /// Whether it has the action of `message`, and no value that is not the message's.
    pub fn fits(&self, message: &Message) -> bool {
        let mut pairs = self.arguments.iter().zip(&message.arguments);
        self.action == message.action && pairs.all(|(own, value)| own.value().is_none_or(|own| own == *value))
    }

    /// The input that it is where the variables have these values.
    pub fn sent(&self, of_variable: &dyn Fn(Variable) -> i64) -> Message {
        let value = |argument: &Argument| match argument {
            Argument::Computed(formula) => formula.value(of_variable),
            _ => argument.value().unwrap_or_default(),
        };
        Message { action: self.action, arguments: self.arguments.iter().map(value).collect() }
    }

    /// The values of the arguments, with 0 for each that has none.
    pub fn values(&self) -> Values {
        self.arguments.iter().map(|argument| argument.value().unwrap_or_default()).collect()
    }

    /// `drink(tea)`, `challenge(?v1)` or `answer(=v1 + 1)`.
    fn format(&self, model: &Model) -> String {
        let (action, values) = (&model.program().actions[self.action], self.values());
        let arguments = model.program().wholes(&action.parameters).map(|whole| match &self.arguments[whole.at.start] {
            Argument::Value(_) => whole.ty.format_whole(&values[whole.at]),
            Argument::Any => "_".to_owned(),
            Argument::Bound(variable) => format!("?{variable}"),
            Argument::Computed(formula) => format!("={formula}"),
        });
        if values.is_empty() {
            action.name.clone()
        } else {
            format!("{}({})", action.name, Vec::from_iter(arguments).join(", "))
        }
    }
}

/// What a tester sends or sees.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Input(Template),
    Output(Template),
    /// With clocks it has no causes, and says only that no output has come so far.
    Quiet(Box<[Quiescence]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub event: Event,
    /// What the variables must meet for an output or a silence to take this transition.
    pub condition: Option<Formula>,
    /// When the timer allows an output. For an input or a silence, the instant until which the tester waits.
    pub window: Window,
    /// Whether the timer runs on. Otherwise the event sets it to 0.
    pub keeps_timer: bool,
}

impl Label {
    pub fn new(event: Event, window: Window) -> Label {
        Label { event, condition: None, window, keeps_timer: false }
    }

    pub fn timeout(time: Time) -> Label {
        Label::new(Event::Quiet(Box::default()), Window::at(time))
    }

    pub fn is_input(&self) -> bool {
        matches!(self.event, Event::Input(_))
    }

    pub fn is_output(&self) -> bool {
        matches!(self.event, Event::Output(_))
    }

    pub fn is_quiet(&self) -> bool {
        matches!(self.event, Event::Quiet(_))
    }

    pub fn template(&self) -> Option<&Template> {
        match &self.event {
            Event::Input(template) | Event::Output(template) => Some(template),
            Event::Quiet(_) => None,
        }
    }

    pub fn arguments(&self) -> &[Argument] {
        self.template().map_or(&[], |template| &template.arguments)
    }

    /// The variables that it binds, each with its value in `output`.
    pub fn bindings(&self, output: &Message) -> impl Iterator<Item = (Variable, i64)> {
        self.arguments().iter().zip(&output.arguments).filter_map(|(argument, &value)| match argument {
            Argument::Bound(variable) => Some((*variable, value)),
            _ => None,
        })
    }

    /// The time of an input or a silence.
    pub fn time(&self) -> Time {
        self.window.start().time
    }

    /// `money(2)?`, `quiet`, or with all its parts `token(?v1)! in [1, 3] keep if v1 > 0`.
    pub fn format(&self, model: &Model) -> String {
        let mark = if self.is_input() { '?' } else { '!' };
        let mut words = vec![self.template().map_or("quiet".to_owned(), |own| format!("{}{mark}", own.format(model)))];
        let preposition = if self.window.is_instant() { "at" } else { "in" };
        words.extend((self.window != Window::ALWAYS).then(|| format!("{preposition} {}", self.window)));
        words.extend(self.keeps_timer.then(|| "keep".to_owned()));
        words.extend(self.condition.as_ref().map(|condition| format!("if {condition}")));
        words.join(" ")
    }
}

/// What a state of a test case says of the system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Standing {
    #[default]
    Open,
    /// The verdict unless the system fails in the postamble. If no transition leaves the state, it is the last word.
    Provisional(Verdict),
    /// No transition leaves the state.
    Final(Verdict),
}

impl Standing {
    pub fn verdict(self) -> Option<Verdict> {
        match self {
            Standing::Open => None,
            Standing::Provisional(verdict) | Standing::Final(verdict) => Some(verdict),
        }
    }

    /// What is left of it where the test case cannot go on.
    pub fn given_up(self) -> Standing {
        if self == Standing::Open { Standing::Final(Verdict::Inconclusive) } else { self }
    }

    /// `pass`, or as in TGV `(pass)` if it is provisional.
    pub fn name(self) -> Option<String> {
        let verdict = self.verdict()?;
        Some(if matches!(self, Standing::Final(_)) { verdict.to_string() } else { format!("({verdict})") })
    }
}

pub struct CaseState {
    pub standing: Standing,
    /// Each label with the number of its target. While the tester waits, every output or silence that is missing is a
    /// `fail`.
    pub transitions: Vec<(Label, usize)>,
}

impl CaseState {
    /// Joins the transitions that differ only in their windows, where one of these follows the other.
    pub fn new(standing: Standing, all: impl IntoIterator<Item = (Label, usize)>) -> Self {
        let mut transitions: Vec<(Label, usize)> = Vec::new();
        for (label, target) in all {
            match transitions.last_mut() {
                Some((last, to))
                    if last.window.is_followed_by(label.window)
                        && label.is_output()
                        && (*to, &*last) == (target, &Label { window: last.window, ..label.clone() }) =>
                {
                    last.window = last.window.hull(label.window)
                }
                _ => transitions.push((label, target)),
            }
        }
        CaseState { standing: if transitions.is_empty() { standing.given_up() } else { standing }, transitions }
    }
}

/// A test case as an automaton, whose initial state is state 0.
pub struct TestCase {
    pub name: String,
    pub states: Vec<CaseState>,
}

impl TestCase {
    pub fn giving_up(name: &str) -> TestCase {
        TestCase { name: name.to_owned(), states: vec![CaseState::new(Standing::Open, [])] }
    }

    /// Every transition, as its source, label and target.
    pub fn transitions(&self) -> impl Iterator<Item = (usize, &Label, usize)> {
        let states = self.states.iter().enumerate();
        states.flat_map(|(from, state)| state.transitions.iter().map(move |(label, to)| (from, label, *to)))
    }

    /// The states that have a verdict, be it provisional or final.
    pub fn standings(&self) -> impl Iterator<Item = (usize, Standing)> {
        self.states.iter().map(|state| state.standing).enumerate().filter(|&(_, standing)| standing != Standing::Open)
    }
}
