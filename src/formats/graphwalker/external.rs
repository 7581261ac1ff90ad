//! Variables that test code sets. One may take any value between steps, so it is no part of the state: each step that
//! reads it selects a value for it.
//!
//! A step selects among only some of JavaScript's values. Where the others could lead elsewhere, the model
//! under-approximates the drawing, and proofs must come from an over-approximation of the steps.

use super::code::{self, Action, Dynamic, Evaluation, Form, Term};
use super::kind::Kind;
use super::names::Identifiers;
use super::network::Network;
use super::numbers::{mirrored, numeric};
use super::step::Step;
use super::typing::Types;
use crate::base::error::{Error, Result};
use crate::base::{OrderedMap, OrderedSet, suggest};
use crate::model::lang::ast::Name;
use crate::model::lang::operators::{Binary, Unary};

/// The variables that the `wanted` names mean: `done` in each model that has it, `Model.done` or `global.done`.
pub fn find(network: &Network, wanted: &[String]) -> Result<OrderedSet<String>> {
    let mut known: Vec<(String, &String)> = Vec::new();
    for (identifier, written) in &network.identifiers.written {
        let scope = written.model.map_or("global", |model| &network.models[model].name);
        known.extend([written.name.clone(), format!("{scope}.{}", written.name)].map(|name| (name, identifier)));
    }

    let mut found = OrderedSet::default();
    for name in wanted.iter().map(|name| name.trim()) {
        let meant: Vec<_> = known.iter().filter(|(known, identifier)| known == name || *identifier == name).collect();
        if meant.is_empty() {
            let alike =
                known.iter().map(|(known, _)| known.as_str()).filter(|known| known.contains('.') == name.contains('.'));
            let error = Error::usage(format!("--external {name}: no script has a variable of that name"));
            return Err(error.maybe_help(suggest::hint(name, OrderedSet::from_iter(alike))));
        }
        found.extend(meant.into_iter().map(|&(_, identifier)| identifier.clone()));
    }
    found.sort();
    Ok(found)
}

/// Removes all assignments to the `named` variables, and gives all variables whose values steps select. Those include a
/// copy of each for the vertices, since an edge's test code runs before the actions of its target.
pub fn detach(network: &mut Network, types: &mut Types, named: &OrderedSet<String>) -> OrderedSet<String> {
    let Network { models, vertices, edges, identifiers, .. } = network;
    let mut selected = named.clone();
    for variable in named {
        // The empty string is the only one that is false, so test code must be able to set it.
        if types.kinds(variable).any(|kind| kind == Kind::String) {
            identifiers.string("");
        }
        let span = identifiers.variables[variable].clone();
        let mut copy = |identifiers: &mut Identifiers, preferred: String| {
            let text = identifiers.added(&preferred, &span);
            types.add_like(&text, variable);
            Name { text, span: span.clone() }
        };
        let local = copy(identifiers, format!("local_{variable}"));
        let on_arrival = copy(identifiers, format!("{variable}_on_arrival")).text;

        let of_models = models.iter_mut().map(|model| &mut model.actions);
        for actions in of_models.chain(edges.iter_mut().map(|edge| &mut edge.element.actions)) {
            keep_assignments_local(actions, variable, &local);
        }
        for vertex in vertices.iter_mut() {
            code::rename(&mut vertex.element.actions, variable, &on_arrival);
            keep_assignments_local(&mut vertex.element.actions, &on_arrival, &local);
        }
        selected.insert(on_arrival);
    }
    selected
}

/// Rewrites `actions` so that what they assign to `variable` lasts only until they end.
fn keep_assignments_local(actions: &mut Vec<Action>, variable: &str, local: &Name) {
    if !code::assigned(actions).contains(variable) {
        return;
    }
    let mut others = code::evaluations(actions);
    others.retain(|evaluation| evaluation.target() != Some(variable));
    if !others.iter().any(|evaluation| evaluation.term.reads().contains(&variable)) {
        code::rewrite(actions, &|name, value| {
            Vec::from_iter((name.text != variable).then_some(Action::Set(name, value)))
        });
        return;
    }

    let needs_first_value = !code::set_before_read(actions).contains(variable);
    code::rename(actions, variable, &local.text);
    if needs_first_value {
        actions.insert(0, Action::Set(local.clone(), Term::variable(variable, &local.span)));
    }
    actions.push(Action::end_scope(local.clone()));
}

/// What a step does with a variable that test code sets.
#[derive(Clone, Copy)]
enum Use<'a> {
    Truth,
    /// The variable is the left side, and the right one is a constant.
    Comparison {
        operator: Binary,
        constant: &'a Form,
        is_strict: bool,
        /// Whether the comparison occurs positively in the guard, so that its being true can only enable the step.
        only_enables: bool,
    },
    Other,
}

struct Uses<'a> {
    external: &'a OrderedSet<String>,
    by_variable: OrderedMap<&'a str, Vec<Use<'a>>>,
}

/// One of the `external` variables for which `step` may lack a value that matters. Its code must not be typed yet.
pub fn with_missing_values<'a>(
    step: &'a Step,
    external: &'a OrderedSet<String>,
    identifiers: &Identifiers,
) -> Option<&'a str> {
    let mut uses = Uses { external, by_variable: OrderedMap::default() };
    step.guard_parts().for_each(|part| uses.in_condition(part, true));
    for Evaluation { assigned_to, term } in code::evaluations(&step.actions) {
        if assigned_to.is_none() || term.is_boolean() { uses.in_condition(term, false) } else { uses.in_value(term) }
    }
    uses.by_variable.into_iter().find(|(_, uses)| !has_all_outcomes(uses, identifiers)).map(|(name, _)| name)
}

impl<'a> Uses<'a> {
    fn add(&mut self, variable: &'a str, found: Use<'a>) {
        if self.external.contains(variable) {
            self.by_variable.entry(variable).or_default().push(found);
        }
    }

    fn in_value(&mut self, term: &'a Term) {
        term.reads().into_iter().for_each(|variable| self.add(variable, Use::Other));
    }

    fn in_condition(&mut self, term: &'a Term, only_enables: bool) {
        match &term.form {
            Form::Variable(name) => self.add(name, Use::Truth),
            Form::Unary(Unary::Not, operand) => self.in_condition(operand, false),
            Form::All(parts) | Form::Any(parts) => parts.iter().for_each(|part| self.in_condition(part, only_enables)),
            Form::Binary(operator, _) if operator.is_comparison() => self.in_comparison(term, *operator, only_enables),
            Form::Dynamic(Dynamic::Identical, _) => self.in_comparison(term, Binary::Equal, only_enables),
            _ => self.in_value(term),
        }
    }

    fn in_comparison(&mut self, term: &'a Term, operator: Binary, only_enables: bool) {
        let sides = term.operands();
        let (variable, operator, other) = match (sides[0].as_variable(), sides[1].as_variable()) {
            (Some(variable), _) if sides[1].is_constant() => (variable, operator, &sides[1]),
            (_, Some(variable)) if sides[0].is_constant() => (variable, mirrored(operator), &sides[0]),
            _ => return self.in_value(term),
        };
        let is_strict = matches!(term.form, Form::Dynamic(..));
        self.add(variable, Use::Comparison { operator, constant: &other.form, is_strict, only_enables });
    }
}

/// Whether the values of the kinds that the scripts expect give every outcome that any value could.
fn has_all_outcomes(uses: &[Use], identifiers: &Identifiers) -> bool {
    let (mut numbers, mut strings) = (Vec::new(), OrderedSet::default());
    for &found in uses {
        match found {
            Use::Comparison { operator, constant: &Form::Number(number), only_enables: true, .. } => {
                numbers.push((operator, number));
            }
            Use::Comparison { operator, constant: Form::String(identifier), is_strict, .. }
                if operator.is_equality() =>
            {
                strings.insert((identifier, is_strict));
            }
            Use::Truth => {}
            Use::Comparison { constant: Form::Number(_) | Form::Bool(_) | Form::Dynamic(..), .. } => {
                return uses.len() == 1;
            }
            _ => return false,
        }
    }
    if numbers.len() == uses.len() {
        return !may_need_fraction(&numbers);
    }
    // The number 1 equals both '1' and '01' and is identical to neither, which no string is.
    let is_numeral = |literal| identifiers.strings.iter().any(|(text, own)| own == literal && numeric(text).is_some());
    let numerals = strings.iter().filter(|&&(literal, _)| is_numeral(literal));
    let truths = uses.iter().filter(|found| matches!(found, Use::Truth)).count();
    truths == uses.len() || (truths == 0 && numbers.is_empty() && numerals.count() <= 1)
}

/// Whether the comparisons shut out two neighbouring integers, but perhaps not what lies between them. A comparison with
/// a fraction has become `>` or `<=` its floor.
fn may_need_fraction(comparisons: &[(Binary, i64)]) -> bool {
    let excludes_next = |floor: i64| {
        let ways = [(Binary::LessOrEqual, floor), (Binary::Less, floor + 1), (Binary::NotEqual, floor + 1)];
        ways.iter().any(|way| comparisons.contains(way))
    };
    comparisons
        .iter()
        .any(|&(operator, floor)| matches!(operator, Binary::Greater | Binary::NotEqual) && excludes_next(floor))
}

/// Copies steps so that each condition that depends on test code may go either way.
pub struct OverApproximation<'a> {
    /// The variables that depend on test code. The copy has none of them.
    dependent: OrderedSet<&'a str>,
    either: &'a str,
}

impl OverApproximation<'_> {
    /// `either` names the boolean that stands for those conditions. It must be taken to have any value at each read.
    pub fn steps(steps: &[Step], external: &OrderedSet<String>, either: &str) -> Vec<Step> {
        let dependent = code::dependents(external.iter().map(String::as_str), steps.iter().flat_map(Step::evaluations));
        let copier = OverApproximation { dependent, either };
        let copy = |step: &Step| Step {
            conditions: step.conditions.iter().map(|condition| copier.term(condition)).collect(),
            can_read_guard: step.can_read_guard.as_ref().map(|condition| copier.term(condition)),
            actions: copier.actions(&step.actions),
            ..Step::new(step.source, step.target, step.kind)
        };
        steps.iter().map(copy).collect()
    }

    fn actions(&self, actions: &[Action]) -> Vec<Action> {
        let loose = |action: &Action| match action {
            Action::Set(name, _) if self.dependent.contains(name.text.as_str()) => None,
            Action::Set(name, term) => Some(Action::Set(name.clone(), self.term(term))),
            Action::If { condition, then, otherwise } => Some(Action::If {
                condition: self.term(condition),
                then: self.actions(then),
                otherwise: self.actions(otherwise),
            }),
        };
        actions.iter().filter_map(loose).collect()
    }

    fn term(&self, term: &Term) -> Term {
        term.replaced(&mut |part| {
            let is_connective = matches!(part.form, Form::All(_) | Form::Any(_) | Form::Unary(Unary::Not, _));
            let is_unknown = !is_connective && part.reads().iter().any(|name| self.dependent.contains(name));
            is_unknown.then(|| Term::variable(self.either, &part.span))
        })
    }
}
