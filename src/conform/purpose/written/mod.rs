//! Reads a branching test case, in the `json` or the `aut` form that `synthesize` writes. `purpose` reads a test
//! purpose in `.aut` form, and `label` resolves the labels of both against the model.

mod aut;
mod formula;
mod json;
mod label;
mod purpose;

use std::sync::Arc;

pub use self::purpose::definition;
use super::case::{Argument, Event, Label, Standing, Template};
use super::formula::{Formula, Variable};
use super::window::Window;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::base::{OrderedMap, OrderedSet, Set, files};
use crate::conform::monitor::outcome::Verdict;
use crate::model::Model;
use crate::model::lang::program::Direction;
use crate::semantics::clocks::time::Time;

/// The label of the loop that gives a state of an `.aut` file its verdict: `PASS`, or `(PASS)` if that is provisional.
pub fn verdict_mark(standing: Standing) -> String {
    standing.name().unwrap_or_default().to_uppercase()
}

pub struct Branch {
    /// Its variables are numbered as the file first names them.
    pub label: Label,
    pub target: usize,
    pub span: Span,
}

impl Branch {
    fn reads(&self) -> impl Iterator<Item = Variable> {
        let computed = self.label.arguments().iter().filter_map(|argument| match argument {
            Argument::Computed(formula) => Some(formula),
            _ => None,
        });
        computed.chain(&self.label.condition).flat_map(Formula::variables)
    }

    pub fn binds(&self, variable: Variable) -> Option<usize> {
        self.label.arguments().iter().position(|argument| *argument == Argument::Bound(variable))
    }
}

pub struct WrittenState {
    pub standing: Standing,
    /// Where several fit an output, the first counts.
    pub branches: Vec<Branch>,
    /// The variables that may be read from here on, before they are bound again.
    pub live: OrderedSet<Variable>,
    /// Where the file first names it.
    pub span: Span,
}

impl WrittenState {
    pub fn fails(&self) -> bool {
        self.standing == Standing::Final(Verdict::Fail)
    }

    /// The branches for the outputs with the action of `label`, or for silence if it is that.
    pub fn branches_like(&self, label: &Label) -> impl Iterator<Item = &Branch> + Clone {
        let action = |label: &Label| label.template().map(|template| template.action);
        let wanted = action(label);
        self.branches.iter().filter(move |branch| action(&branch.label) == wanted)
    }
}

pub struct WrittenCase {
    pub name: String,
    /// By name, the initial one first.
    pub states: OrderedMap<String, WrittenState>,
}

pub fn read(model: &Model, file: &Arc<SourceFile>) -> Result<WrittenCase> {
    let case = WrittenCase { name: file.stem(), states: OrderedMap::default() };
    let mut reader = Reader { model, file, case, known: Set::default(), variables: OrderedSet::default() };
    match files::extension(&file.name).as_str() {
        "aut" => reader.read_aut()?,
        _ => reader.read_json()?,
    }

    for (name, state) in &reader.case.states {
        if let (Standing::Final(_), Some(branch)) = (state.standing, state.branches.first()) {
            return Err(Error::at(&branch.span, format!("state {name} has a verdict, so nothing can leave it")));
        }
    }
    reader.find_live_variables()?;
    Ok(reader.case)
}

struct Reader<'a> {
    model: &'a Model,
    file: &'a Arc<SourceFile>,
    case: WrittenCase,
    /// Each branch so far, by its state.
    known: Set<(usize, Label)>,
    /// The names of the variables.
    variables: OrderedSet<String>,
}

/// What a file says of a transition besides its event and its ends.
#[derive(Default)]
struct Clauses<'t> {
    /// `at 3` or `in [1, 2)`, without that word.
    window: Option<&'t str>,
    keeps_timer: bool,
    condition: Option<&'t str>,
}

impl Reader<'_> {
    fn state(&mut self, name: &str, span: &Span) -> usize {
        let entry = self.case.states.entry(name.to_owned());
        let (number, (standing, branches, live)) = (entry.index(), Default::default());
        entry.or_insert_with(|| WrittenState { standing, branches, live, span: span.clone() });
        number
    }

    /// Adds a branch for `template`, or without one for silence.
    fn add(
        &mut self,
        [source, target]: [usize; 2],
        template: Option<Template>,
        clauses: Clauses,
        span: Span,
    ) -> Result<()> {
        let event = template.map_or(Ok(Event::Quiet(Box::default())), |template| self.event(template, &span))?;
        let window = self.window(&event, &clauses, &span)?;
        let condition = clauses.condition.map(|text| self.formula(text, &span)).transpose()?;
        let label = Label { event, condition, window, keeps_timer: clauses.keeps_timer };

        let timeout = self.case.states[source].branches.iter().find(|own| label.is_quiet() && own.label.is_quiet());
        if timeout.is_some_and(|earlier| earlier.label.window != window) {
            return Err(Error::at(&span, "an earlier `quiet` from this state has another time"));
        } else if label.is_input() && label.condition.is_some() {
            return Err(Error::at(&span, "an input cannot have a condition").help("put it on an earlier output"));
        } else if !self.known.insert((source, label.clone())) {
            return Err(Error::at(&span, "an earlier transition from this state has the same event"));
        }
        self.case.states[source].branches.push(Branch { label, target, span });
        Ok(())
    }

    fn event(&self, template: Template, span: &Span) -> Result<Event> {
        let action = &self.model.program().actions[template.action];
        let has = |is_it: fn(&Argument) -> bool| template.arguments.iter().any(is_it);
        match action.direction {
            Direction::Input if has(|argument| matches!(argument, Argument::Any | Argument::Bound(_))) => {
                Err(Error::at(span, format!("the input `{}` needs a value for each argument", action.name)))
            }
            Direction::Output if has(|argument| matches!(argument, Argument::Computed(_))) => {
                let error =
                    Error::at(span, format!("`{}` is an output, so its arguments are not computed", action.name));
                Err(error.help("bind the argument to a variable, and compare that in a condition"))
            }
            Direction::Input => Ok(Event::Input(template)),
            Direction::Output => Ok(Event::Output(template)),
        }
    }

    fn window(&self, event: &Event, clauses: &Clauses, span: &Span) -> Result<Window> {
        let window = clauses.window.map(|text| label::window(text, span)).transpose()?;
        match (event, window) {
            _ if !self.model.is_timed() && (window.is_some() || clauses.keeps_timer) => {
                Err(Error::at(span, "this transition has a time, but the model has no clocks"))
            }
            _ if !self.model.is_timed() => Ok(Window::ALWAYS),
            (Event::Output(_), window) => Ok(window.unwrap_or(Window::ALWAYS)),
            (Event::Input(_), None) => Ok(Window::at(Time::default())),
            (Event::Quiet(_), None) => {
                Err(Error::at(span, "the model has clocks, so `quiet` needs a time, as in `at 5`"))
            }
            (_, Some(window)) if window.is_instant() => Ok(window),
            _ => {
                Err(Error::at(span, "only an output has a window")
                    .help("an input or `quiet` has one time, as in `at 5`"))
            }
        }
    }

    /// Also refuses a variable that may be read before it is bound.
    fn find_live_variables(&mut self) -> Result<()> {
        let states = &mut self.case.states;
        let (mut arriving, mut needed) = (vec![Vec::new(); states.len()], Vec::new());
        for (source, state) in states.values().enumerate() {
            for (position, branch) in state.branches.iter().enumerate() {
                arriving[branch.target].push((source, position));
                needed.extend(branch.reads().map(|variable| ((source, position), variable, branch.span.clone())));
            }
        }
        while let Some(((source, position), variable, span)) = needed.pop() {
            if states[source].branches[position].binds(variable).is_some() || !states[source].live.insert(variable) {
                continue;
            }
            if source == 0 {
                let name = &self.variables[variable.0 as usize];
                return Err(Error::at(&span, format!("`{name}` is read here, but not every way here binds it")));
            }
            needed.extend(arriving[source].iter().map(|&branch| (branch, variable, span.clone())));
        }
        Ok(())
    }
}
