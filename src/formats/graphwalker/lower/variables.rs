//! The machine's variables with their initial values, and the values that steps select for those that test code sets.

use std::sync::Arc;

use super::Lowering;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::{Map, OrderedMap, Set};
use crate::formats::graphwalker::code::{self, Action, Form, Term};
use crate::formats::graphwalker::counters::{self, Bounds};
use crate::formats::graphwalker::kind::Kind;
use crate::formats::graphwalker::names::STRINGS_TYPE;
use crate::formats::graphwalker::step::Step;
use crate::formats::graphwalker::typing::Typer;
use crate::formats::graphwalker::unset;
use crate::formats::machine::{Machine, Variable};
use crate::formats::provenance::drawn_step::{External, ExternalValues, Holder};
use crate::model::lang::ast::Name;
use crate::model::lang::types::{Enumeration, Origin, Type};

impl Lowering {
    /// Runs the models' actions for as long as they assign constants. Gives the remaining ones, which the first step
    /// must run.
    pub(super) fn set_initial_values(&mut self) -> Vec<Action> {
        let is_constant = |action: &Action| matches!(action, Action::Set(_, term) if term.is_constant());
        self.initial = self.network.models.iter().flat_map(|model| &model.actions).cloned().collect();
        self.initial.split_off(self.initial.iter().take_while(|action| is_constant(action)).count())
    }

    /// Adds a boolean or an integer of the lowering's own, and gives its identifier.
    pub(super) fn add_variable(&mut self, preferred: &str, initial: Form, span: &Span) -> String {
        let identifier = self.network.identifiers.for_bookkeeping(preferred, span);
        self.initialise(&identifier, initial, span);
        identifier
    }

    fn initialise(&mut self, identifier: &str, initial: Form, span: &Span) {
        self.types.add(identifier, if matches!(initial, Form::Bool(_)) { Kind::Bool } else { Kind::Integer });
        self.initial.push(Action::set(identifier, initial, span));
    }

    pub(super) fn forbid_unset_reads(&mut self) {
        let (identifiers, are_set) = (&mut self.network.identifiers, code::assigned(&self.initial));
        let unset = identifiers
            .written
            .keys()
            .filter(|&name| !are_set.contains(name.as_str()) && !self.external.contains(name));
        let unset = unset.cloned().collect();
        let flags = unset::forbid_reads(&mut self.steps, self.template.initial, unset, identifiers);

        let span = self.network.models[0].span.clone();
        for flag in flags.by_variable.values().chain(&flags.read_unset) {
            self.initialise(flag, Form::Bool(false), &span);
        }
        self.read_unset = flags.read_unset;
    }

    /// Replaces JavaScript's values in all code by those of typed variables.
    pub(super) fn make_typed(&mut self) -> Result<()> {
        let typer = Typer { types: &self.types, identifiers: &self.network.identifiers };
        self.initial = typer.actions(&self.initial)?;
        for step in &mut self.steps {
            for condition in step.can_read_guard.iter_mut().chain(&mut step.conditions) {
                *condition = typer.truth(condition)?;
            }
            step.actions = typer.actions(&step.actions)?;
        }
        Ok(())
    }

    /// Adds the variables of the state to `machine`, and gives the types of those whose values steps select.
    pub(super) fn declare_variables(&mut self, machine: &mut Machine) -> OrderedMap<String, Type> {
        let of_external = self.external.iter().flat_map(|name| self.types.holders(name));
        let selected: Set<&str> = of_external.map(|(holder, _)| holder).collect();
        let other_count = self.other_string_count(&selected);
        let identifiers = &mut self.network.identifiers;
        let holders = identifiers.variables.keys().flat_map(|name| self.types.holders(name));
        let integers: Set<&str> =
            holders.filter(|&(_, kind)| kind == Kind::Integer).map(|(holder, _)| holder).collect();
        let Bounds { ranges, guessed } =
            counters::bound(&mut self.steps, &mut self.initial, &integers, &selected, &self.out_of_range);
        for (name, limit) in guessed {
            let note = format!("test code is taken to keep `{name}` within -{limit}..{limit}");
            machine.provenance.notes.push(note);
        }

        // Test code may also set strings that no script has.
        let others = Vec::from_iter((0..other_count).map(|_| identifiers.fresh("any_other")));
        let strings =
            Enumeration::new(STRINGS_TYPE, identifiers.strings.values().cloned().chain(others), Origin::Declared);
        let initial = code::evaluations(&self.initial).into_iter();
        let initial: Map<&str, &Form> = initial.filter_map(|set| Some((set.target()?, &set.term.form))).collect();
        let mut used = Set::from_iter(initial.keys().copied());
        for evaluation in self.steps.iter().flat_map(|step| step.evaluations()) {
            used.extend(evaluation.term.reads().into_iter().chain(evaluation.target()));
        }

        let mut selected_types = OrderedMap::default();
        for (variable, span) in &identifiers.variables {
            for (holder, kind) in self.types.holders(variable) {
                let ty = match (kind, ranges.get(holder)) {
                    _ if !used.contains(holder) => continue,
                    (Kind::Integer, Some(&range)) => Type::Int(range),
                    (Kind::String, _) => Type::Enum(strings.clone()),
                    _ => Type::Bool,
                };
                if selected.contains(holder) {
                    selected_types.insert(holder.to_owned(), ty);
                    continue;
                }
                let initial = initial.get(holder).and_then(|form| as_constant(form, &strings));
                let name = Name::new(holder, span);
                machine.variables.push(Variable { name, initial: initial.unwrap_or(ty.bounds().clamp(0)), ty });
            }
        }
        selected_types
    }

    /// How many strings test code needs besides the scripts' own: one for each variable that may hold such a string at
    /// the same time, if the scripts can tell them apart. The code must be typed.
    fn other_string_count(&self, selected: &Set<&str>) -> usize {
        let variables = self.network.identifiers.variables.keys();
        let holders = variables.flat_map(|name| self.types.holders(name)).filter(|&(_, kind)| kind == Kind::String);
        let strings: Set<&str> = holders.map(|(holder, _)| holder).collect();
        let evaluations = Vec::from_iter(self.steps.iter().flat_map(Step::evaluations));
        let read = evaluations.iter().flat_map(|evaluation| evaluation.term.reads());
        let sources = read.filter(|name| selected.contains(name) && strings.contains(name));

        let mut dependent = code::dependents(sources, evaluations.iter().copied());
        dependent.retain(|name| strings.contains(name));
        let is_dependent = |side: &Term| side.reads().iter().any(|name| dependent.contains(name));
        let compares_two =
            |term: &Term| matches!(term.form, Form::Binary(..)) && term.operands().iter().all(is_dependent);
        let tells_apart = evaluations.iter().flat_map(|evaluation| evaluation.term.parts()).any(compares_two);
        if tells_apart { dependent.len() } else { dependent.len().min(1) }
    }

    pub(super) fn external_values(&self) -> Arc<ExternalValues> {
        let identifiers = &self.network.identifiers;
        let of_variable = |variable: &String| {
            let holders = self.types.parts(variable).iter().map(|part| Holder {
                flag: part.flag.clone(),
                value: part.kind.has_values().then(|| part.holder.clone()),
                sample: part.kind.sample(),
            });
            External { name: identifiers.spelling(variable).unwrap_or(variable).to_owned(), holders: holders.collect() }
        };
        let strings = identifiers.strings.iter().map(|(text, identifier)| (identifier.clone(), text.clone()));
        Arc::new(ExternalValues {
            variables: self.external.iter().map(of_variable).collect(),
            strings: strings.collect(),
        })
    }
}

fn as_constant(value: &Form, strings: &Enumeration) -> Option<i64> {
    match value {
        Form::Number(number) => Some(*number),
        Form::Bool(truth) => Some(i64::from(*truth)),
        Form::String(literal) => strings.number_of(literal),
        _ => None,
    }
}
