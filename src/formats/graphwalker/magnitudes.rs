//! How far from 0 test code is taken to set an integer that the scripts compute with.
//!
//! JavaScript's numbers do not overflow, so the range must not be so wide that the model's 32 bits do.

use super::code::{Action, Evaluation, Form, Term, dependents};
use crate::base::Map;
use crate::model::lang::ast::Name;
use crate::model::lang::operators::Binary;
use crate::model::lang::types::Interval;

/// The usual limit. The product of two such values fits in 32 bits.
const USUAL_MAGNITUDE: i64 = 32_767;
/// A narrower range would be of no use.
const LEAST_MAGNITUDE: i64 = 8;
/// How many assignments in a row a value is followed through.
const PROPAGATION_ROUNDS: usize = 8;

type Magnitudes<'a> = Map<&'a str, i64>;

/// The greatest magnitude of each of the `selected` variables, and of each total that they feed, as in `sum += amount`.
pub fn limits<'a>(selected: &[&'a str], evaluations: &[Evaluation<'a>]) -> Magnitudes<'a> {
    let constants = evaluations.iter().flat_map(|evaluation| evaluation.term.parts()).filter_map(Term::as_number);
    let greatest = constants.map(i64::abs).max().unwrap_or(0);
    let widest = USUAL_MAGNITUDE.max(2 * greatest + 1).min(Interval::INT.high);
    let mut limits: Magnitudes = selected.iter().map(|&name| (name, widest)).collect();

    let influenced_by = |name: &'a str| dependents([name], evaluations.iter().copied());
    let feeds_itself = |name: &&'a str| {
        let own = influenced_by(name);
        let mut assignments = evaluations.iter().filter(|set| set.target() == Some(name));
        assignments.any(|set| set.term.reads().iter().any(|read| own.contains(read)))
    };
    let totals = dependents(selected.iter().copied(), evaluations.iter().copied()).into_iter().filter(feeds_itself);
    limits.extend(totals.map(|name| (name, Interval::INT.high)));

    // Lower the widest limits among the variables that contribute to an overflow, until none is left.
    let influenced = Vec::from_iter(limits.keys().map(|&name| (name, influenced_by(name))));
    loop {
        let read = read_in_overflows(&limits, evaluations);
        let to_blame = influenced.iter().filter(|(_, own)| read.iter().any(|name| own.contains(name)));
        let Some(widest) =
            to_blame.clone().map(|(name, _)| limits[name]).max().filter(|&widest| widest > LEAST_MAGNITUDE)
        else {
            return limits;
        };
        for (name, _) in to_blame {
            limits.insert(name, limits[name].min(widest * 15 / 16));
        }
    }
}

/// The check that follows an assignment to a total. Past its `limit`, the total raises the forbidden `flag`.
pub fn check_total(Name { text, span }: &Name, limit: i64, flag: &str) -> Action {
    let beyond = |operator, end| Term::variable(text, span).combined(operator, Form::Number(end).at(span));
    Action::If {
        condition: Form::Any(vec![beyond(Binary::Less, -limit), beyond(Binary::Greater, limit)]).at(span),
        then: vec![Action::set(text, Form::Number(0), span), Action::set(flag, Form::Bool(true), span)],
        otherwise: Vec::new(),
    }
}

/// The variables in those terms that may leave 32 bits.
fn read_in_overflows<'a>(limits: &Magnitudes<'a>, evaluations: &[Evaluation<'a>]) -> Vec<&'a str> {
    let (mut magnitudes, mut read) = (limits.clone(), Vec::new());
    for Evaluation { assigned_to, term } in evaluations.repeat(PROPAGATION_ROUNDS) {
        let found = magnitude(term, &magnitudes, &mut read);
        if let Some(name) = assigned_to.filter(|name| !limits.contains_key(name.text.as_str())) {
            let known = magnitudes.entry(&name.text).or_default();
            *known = found.max(*known);
        }
    }
    read
}

fn magnitude<'a>(term: &'a Term, magnitudes: &Magnitudes, read: &mut Vec<&'a str>) -> i64 {
    let operands = Vec::from_iter(term.operands().iter().map(|operand| magnitude(operand, magnitudes, read)));
    let around_zero = |operand: usize| Interval::new(-operands[operand], operands[operand]);
    let found = match &term.form {
        Form::Number(number) => number.abs(),
        Form::Variable(name) => magnitudes.get(name.as_str()).copied().unwrap_or(0),
        Form::Unary(operator, _) => operator.bounds(around_zero(0)).magnitude(),
        Form::Binary(operator, _) => operator.bounds(around_zero(0), around_zero(1)).magnitude(),
        Form::Conditional(_) => operands[1].max(operands[2]),
        _ => 1,
    };
    if found > Interval::INT.high {
        read.extend(term.reads());
    }
    found.min(Interval::INT.high)
}
