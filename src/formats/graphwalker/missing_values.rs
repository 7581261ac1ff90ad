//! Test code may set a variable to any value of JavaScript, but a step selects among only some of them.
//!
//! Where the missing values could lead elsewhere, the model under-approximates the drawing, and a search that misses an
//! item proves nothing. Proofs then come from an over-approximation of the steps.

use super::code::{self, Action, Dynamic, Evaluation, Form, Term};
use super::names::Identifiers;
use super::numbers::{mirrored, numeric};
use super::step::Step;
use crate::base::{OrderedMap, OrderedSet};
use crate::model::lang::operators::{Binary, Unary};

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
pub fn variable_in<'a>(step: &'a Step, external: &'a OrderedSet<String>, identifiers: &Identifiers) -> Option<&'a str> {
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
