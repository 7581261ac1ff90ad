//! What JavaScript's operators do with each kind of value, in typed terms.

use super::variables::Types;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::formats::graphwalker::code::{Action, Dynamic, Form, Term};
use crate::formats::graphwalker::js::unsupported;
use crate::formats::graphwalker::kind::Kind;
use crate::formats::graphwalker::names::Identifiers;
use crate::formats::graphwalker::numbers::{integer, numeric};
use crate::model::lang::operators::{Binary, Unary};

/// One kind that a term may have. Exactly one of a term's cases holds at a time.
#[derive(Clone)]
pub struct Case {
    pub when: Term,
    pub kind: Kind,
    /// This is meaningless for a kind with only one value.
    pub value: Term,
}

#[derive(Clone, Copy)]
pub struct Typer<'a> {
    pub types: &'a Types,
    pub identifiers: &'a Identifiers,
}

fn constant(truth: bool, span: &Span) -> Term {
    Form::Bool(truth).at(span)
}

fn always(kind: Kind, value: Term) -> Vec<Case> {
    vec![Case { when: constant(true, &value.span), kind, value }]
}

/// The cases of `condition ? then : otherwise`.
fn either(condition: Term, then: Vec<Case>, otherwise: Vec<Case>) -> Vec<Case> {
    let span = condition.span.clone();
    let mut cases = Vec::new();
    for kind in Kind::ALL {
        let [first, second] = [&then, &otherwise].map(|cases| cases.iter().find(|case| case.kind == kind).cloned());
        let chosen = |first, second| choose(condition.clone(), first, second);
        let (when, value) = match (first, second) {
            (Some(first), Some(second)) => (chosen(first.when, second.when), chosen(first.value, second.value)),
            (Some(only), None) => (and(condition.clone(), only.when), only.value),
            (None, Some(only)) => (and(not(condition.clone()), only.when), only.value),
            (None, None) => continue,
        };
        if !matches!(when.form, Form::Bool(false)) {
            cases.push(Case { when, kind, value });
        }
    }
    if let [only] = &mut cases[..] {
        only.when = constant(true, &span);
    }
    cases
}

impl Typer<'_> {
    /// The `written` actions on typed variables, which must have been laid out.
    pub fn actions(self, written: &[Action]) -> Result<Vec<Action>> {
        let mut typed = Vec::new();
        for action in written {
            typed.extend(match action {
                Action::Set(name, Term { form: Form::Dynamic(Dynamic::OutOfScope, _), .. }) => {
                    self.types.cleared(name, self.identifiers)
                }
                Action::Set(name, term) => {
                    let mut cases = self
                        .cases(term)?
                        .into_iter()
                        .map(|case| (case.when, self.types.stored(name, case.kind, case.value)));
                    let (_, first) = cases.next().unzip();
                    let add_case = |otherwise, (condition, then)| vec![Action::If { condition, then, otherwise }];
                    cases.fold(first.unwrap_or_default(), add_case)
                }
                Action::If { condition, then, otherwise } => {
                    let condition = self.truth(condition)?;
                    vec![Action::If { condition, then: self.actions(then)?, otherwise: self.actions(otherwise)? }]
                }
            });
        }
        Ok(typed)
    }

    /// The kinds that the term may have. There are none for a term that is refused.
    pub fn kinds(self, term: &Term) -> Vec<Kind> {
        self.cases(term).unwrap_or_default().iter().map(|case| case.kind).collect()
    }

    /// The term's cases, at most one for each kind. A variable that has no kind yet gives no case.
    pub fn cases(self, term: &Term) -> Result<Vec<Case>> {
        let (span, operands) = (&term.span, term.operands());
        let mut cases = match &term.form {
            Form::Number(_) => always(Kind::Integer, term.clone()),
            Form::Bool(_) => always(Kind::Bool, term.clone()),
            Form::String(_) => always(Kind::String, term.clone()),
            Form::Variable(name) => self.of_variable(name, span),
            Form::Unary(Unary::Not, operand) => always(Kind::Bool, not(self.truth(operand)?)),
            Form::Binary(operator, _) if operator.is_equality() => always(Kind::Bool, self.equality(term)?),
            Form::Dynamic(Dynamic::Identical, _) => always(Kind::Bool, self.equality(term)?),
            Form::Unary(..) | Form::Binary(..) => self.arithmetic(term)?,
            Form::All(_) | Form::Any(_) => self.short_circuit(term)?,
            Form::Conditional(_) => {
                either(self.truth(&operands[0])?, self.cases(&operands[1])?, self.cases(&operands[2])?)
            }
            Form::Dynamic(Dynamic::Only(kind), _) => always(*kind, Form::Number(0).at(span)),
            Form::Dynamic(Dynamic::TypeOf, _) => self.type_of(&operands[0])?,
            Form::Dynamic(Dynamic::IsSet(_), _) => always(Kind::Bool, term.clone()),
            Form::Dynamic(Dynamic::OutOfScope, _) => Vec::new(),
        };
        for case in &mut cases {
            case.value.span = span.clone();
            case.value.check_size()?;
            case.when.check_size()?;
        }
        Ok(cases)
    }

    /// Whether `if` would take the term for true.
    pub fn truth(self, term: &Term) -> Result<Term> {
        if matches!(term.form, Form::All(_) | Form::Any(_)) {
            let truths = term.operands().iter().map(|operand| self.truth(operand));
            return Ok(term.with_operands(truths.collect::<Result<_>>()?));
        }
        Ok(self.truth_of(&self.cases(term)?, &term.span))
    }

    fn truth_of(self, cases: &[Case], span: &Span) -> Term {
        let mut truth = constant(false, span);
        for Case { when, kind, value } in cases.iter().cloned() {
            let is_true = match (kind, self.identifiers.strings.get("")) {
                (Kind::Bool, _) => value,
                (Kind::Integer, _) => value.combined(Binary::NotEqual, Form::Number(0).at(span)),
                (Kind::String, Some(empty)) => not(same_string(&value, &Form::String(empty.clone()).at(span))),
                _ => constant(kind == Kind::String, span),
            };
            truth = or(truth, and(when, is_true));
        }
        truth
    }

    fn of_variable(self, name: &str, span: &Span) -> Vec<Case> {
        let mut cases = Vec::new();
        for part in self.types.parts(name).iter().rev() {
            let own = always(part.kind, Term::variable(&part.holder, span));
            cases = if cases.is_empty() { own } else { either(Term::variable(&part.flag, span), own, cases) };
        }
        cases
    }

    /// `&&` and `||` give the operand that decides them.
    fn short_circuit(self, term: &Term) -> Result<Vec<Case>> {
        let mut operands = term.operands().iter().map(|operand| self.cases(operand)).collect::<Result<Vec<_>>>()?;
        if operands.iter().all(|cases| matches!(cases[..], [Case { kind: Kind::Bool, .. }])) {
            let values = operands.into_iter().flatten().map(|case| case.value);
            return Ok(always(Kind::Bool, term.with_operands(values.collect())));
        }
        let mut later = operands.pop().unwrap_or_default();
        for operand in operands.into_iter().rev() {
            let truth = self.truth_of(&operand, &term.span);
            let decides = if matches!(term.form, Form::All(_)) { not(truth) } else { truth };
            later = either(decides, operand, later);
        }
        Ok(later)
    }

    fn type_of(self, operand: &Term) -> Result<Vec<Case>> {
        let named = |case: Case| {
            let name = Form::String(self.identifiers.strings[case.kind.type_name()].clone());
            (case.when, name.at(&operand.span))
        };
        let names = self.cases(operand)?.into_iter().map(named);
        let name = names.reduce(|(_, others), (when, name)| (when.clone(), choose(when, name, others)));
        Ok(name.map(|(_, name)| always(Kind::String, name)).unwrap_or_default())
    }

    /// The cases of an arithmetic operator or an ordering, all of which convert their operands to numbers.
    fn arithmetic(self, term: &Term) -> Result<Vec<Case>> {
        let operands = term.operands().iter().map(|operand| self.cases(operand)).collect::<Result<Vec<_>>>()?;
        let has_string = |cases: &Vec<Case>| cases.iter().any(|case| case.kind == Kind::String);
        let is_comparison = matches!(term.form, Form::Binary(operator, _) if operator.is_comparison());
        if matches!(term.form, Form::Binary(Binary::Add, _)) && operands.iter().any(has_string) {
            return Err(unsupported(&term.span, "joining strings"));
        } else if is_comparison && operands.iter().all(has_string) {
            return Err(unsupported(&term.span, "ordering strings"));
        } else if !is_comparison && operands.iter().any(Vec::is_empty) {
            return Ok(Vec::new());
        }

        let (mut are_numbers, mut values) = (constant(true, &term.span), Vec::new());
        for cases in operands {
            let (is_number, value) = self.number(cases, &term.span)?;
            are_numbers = and(are_numbers, is_number);
            values.push(value);
        }
        let result = match (&term.form, values.last().and_then(Term::as_number)) {
            (Form::Binary(Binary::Remainder, _), None | Some(0)) => {
                let is_divisor = values[1].clone().combined(Binary::NotEqual, Form::Number(0).at(&term.span));
                are_numbers = and(are_numbers, is_divisor);
                term.with_operands(values)
            }
            // The parser turns `x++` into `x - -1`.
            (Form::Binary(Binary::Subtract, _), Some(-1)) => {
                values.remove(0).combined(Binary::Add, Form::Number(1).at(&term.span))
            }
            _ => term.with_operands(values),
        };
        if is_comparison {
            return Ok(always(Kind::Bool, and(are_numbers, result)));
        }
        Ok(either(are_numbers, always(Kind::Integer, result), always(Kind::NaN, Form::Number(0).at(&term.span))))
    }

    /// Converts a value to a number. Gives the condition that this is not `NaN`, and the number.
    fn number(self, cases: Vec<Case>, span: &Span) -> Result<(Term, Term)> {
        let fixed = |number| Form::Number(number).at(span);
        let mut numbers = Vec::new();
        for Case { when, kind, value } in cases {
            match kind {
                Kind::Undefined | Kind::NaN => {}
                Kind::Null => numbers.push((when, fixed(0))),
                Kind::Bool => numbers.push((when, choose(value, fixed(1), fixed(0)))),
                Kind::Integer => numbers.push((when, value)),
                Kind::String => {
                    for (text, identifier) in &self.identifiers.strings {
                        let is_it = same_string(&value, &Form::String(identifier.clone()).at(span));
                        if let Some(number) = numeric(text).filter(|_| !matches!(is_it.form, Form::Bool(false))) {
                            numbers.push((and(when.clone(), is_it), fixed(integer(number, span)?)));
                        }
                    }
                }
            }
        }
        let last = numbers.pop().unwrap_or((constant(false, span), fixed(1)));
        let add = |(is_number, others), (when, value): (Term, Term)| {
            (or(when.clone(), is_number), choose(when, value, others))
        };
        Ok(numbers.into_iter().fold(last, add))
    }

    /// `==`, `!=` or `===`.
    fn equality(self, term: &Term) -> Result<Term> {
        let (span, sides) = (&term.span, term.operands());
        let is_strict = matches!(term.form, Form::Dynamic(..));
        let mut equal = constant(false, span);
        let rights = self.cases(&sides[1])?;
        for left in self.cases(&sides[0])? {
            for right in &rights {
                let both = and(left.when.clone(), right.when.clone());
                equal = or(equal, and(both, self.equal_values(&left, right, is_strict)?));
            }
        }
        Ok(match (&term.form, equal.form) {
            (Form::Binary(Binary::NotEqual, _), Form::Binary(Binary::Equal, sides)) => {
                Form::Binary(Binary::NotEqual, sides).at(span)
            }
            (Form::Binary(Binary::NotEqual, _), other) => not(other.at(span)),
            (_, other) => other.at(span),
        })
    }

    fn equal_values(self, left: &Case, right: &Case, is_strict: bool) -> Result<Term> {
        let span = &left.value.span;
        Ok(match (left.kind, right.kind) {
            (one, other) if is_strict && one != other => constant(false, span),
            (one, other) if !one.has_values() || !other.has_values() => {
                constant(one.is_absent() && other.is_absent(), span)
            }
            (Kind::String, Kind::String) => same_string(&left.value, &right.value),
            (one, other) if one == other => left.value.clone().combined(Binary::Equal, right.value.clone()),
            _ => {
                let number = |case: &Case| self.number(always(case.kind, case.value.clone()), span);
                let ((is_left_number, left), (is_right_number, right)) = (number(left)?, number(right)?);
                and(and(is_left_number, is_right_number), left.combined(Binary::Equal, right))
            }
        })
    }
}

/// Compares two strings. A literal takes its type from a variable, so each comparison in the result has one on a side.
fn same_string(left: &Term, right: &Term) -> Term {
    match (&left.form, &right.form) {
        (Form::String(one), Form::String(other)) => constant(one == other, &left.span),
        (Form::Variable(_), _) | (_, Form::Variable(_)) => left.clone().combined(Binary::Equal, right.clone()),
        (Form::Conditional(parts), _) => {
            choose(parts[0].clone(), same_string(&parts[1], right), same_string(&parts[2], right))
        }
        _ => same_string(right, left),
    }
}

/// Like `and`, `or` and `choose`, this folds constants.
pub fn not(term: Term) -> Term {
    match term.form {
        Form::Bool(truth) => Form::Bool(!truth).at(&term.span),
        _ => term.negated(),
    }
}

pub fn and(left: Term, right: Term) -> Term {
    joined(left, right, true, Form::All)
}

pub fn or(left: Term, right: Term) -> Term {
    joined(left, right, false, Form::Any)
}

fn joined(left: Term, right: Term, neutral: bool, join: fn(Vec<Term>) -> Form) -> Term {
    match (&left.form, &right.form) {
        (&Form::Bool(truth), _) if truth == neutral => right,
        (_, &Form::Bool(truth)) if truth != neutral => right,
        (Form::Bool(_), _) | (_, Form::Bool(_)) => left,
        _ => {
            let span = right.span.clone();
            join(vec![left, right]).at(&span)
        }
    }
}

pub fn choose(condition: Term, then: Term, otherwise: Term) -> Term {
    let span = then.span.clone();
    match condition.form {
        Form::Bool(true) => then,
        Form::Bool(false) => otherwise,
        _ => Form::Conditional([condition, then, otherwise].into()).at(&span),
    }
}
