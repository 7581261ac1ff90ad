//! The machine's variables and their initial values.

use super::Lowering;
use crate::base::source::Span;
use crate::base::{Map, Set};
use crate::import::graphwalker::code::{Action, Form};
use crate::import::graphwalker::counters::Ranges;
use crate::import::graphwalker::names::STRINGS_TYPE;
use crate::import::graphwalker::typing::{Kind, Kinds};
use crate::import::machine::Variable;
use crate::lang::ast::Name;
use crate::lang::types::{Enumeration, Origin, Type};

impl Lowering {
    /// An integer that has no range is one that nothing needs, and is left out.
    pub(super) fn declare_variables(&mut self, kinds: &Kinds, ranges: &Ranges) {
        let identifiers = &self.network.identifiers;
        let strings = Enumeration::new(STRINGS_TYPE, identifiers.strings.values().cloned(), Origin::Declared);
        for (text, span) in &identifiers.variables {
            let ty = match (kinds.get(text), ranges.get(text)) {
                (Some(Kind::Bool), _) => Type::Bool,
                (Some(Kind::String), _) => Type::Enum(strings.clone()),
                (_, Some(range)) => Type::Int(*range),
                _ => continue,
            };
            let name = Name { text: text.clone(), span: span.clone() };
            self.machine.variables.push(Variable { name, initial: ty.bounds().clamp(0), ty });
        }
    }

    /// Runs the models' actions for as long as they assign constants. Gives the variables that are then still unset,
    /// and the remaining actions, which the first step must run.
    pub(super) fn set_initial_values(&mut self) -> (Set<String>, Vec<Action>) {
        let mut variables: Map<String, &mut Variable> =
            self.machine.variables.iter_mut().map(|variable| (variable.name.text.clone(), variable)).collect();
        let mut unset: Set<String> = variables.keys().cloned().collect();

        let mut actions = self.network.models.iter().flat_map(|model| &model.actions).peekable();
        while let Some(Action::Set(name, value)) = actions.peek()
            && let Some(variable) = variables.get_mut(&name.text)
            && let Some(constant) = as_constant(&value.form, &variable.ty)
        {
            variable.initial = constant;
            unset.remove(&name.text);
            actions.next();
        }
        (unset, actions.cloned().collect())
    }

    /// Adds a variable of the lowering's own, and gives its identifier.
    pub(super) fn add_variable(&mut self, wished: &str, ty: Type, initial: i64, span: &Span) -> String {
        let text = self.network.identifiers.fresh(wished);
        self.machine.variables.push(Variable { name: Name { text: text.clone(), span: span.clone() }, ty, initial });
        text
    }

    /// A boolean that is false at first, and has its identifier already.
    pub(super) fn declare_flag(&mut self, name: Name) {
        self.machine.variables.push(Variable { name, ty: Type::Bool, initial: 0 });
    }
}

fn as_constant(value: &Form, ty: &Type) -> Option<i64> {
    match (value, ty) {
        (Form::Number(number), _) => Some(*number),
        (Form::Bool(truth), _) => Some(i64::from(*truth)),
        (Form::String(literal), Type::Enum(strings)) => strings.number_of(literal),
        _ => None,
    }
}
