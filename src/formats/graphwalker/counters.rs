//! Gives integer variables finite ranges where that changes no guard's value, so that searches can end.
//!
//! A counter that only rises, and is only compared with known values, acts the same anywhere above the greatest of
//! them, so it can stop there. Likewise one that only falls. One that nothing reads is left out.

use std::collections::BTreeMap;

use super::code::{self, Action, Evaluation, Form, Term, dependents};
use super::step::Step;
use crate::base::{Map, OrderedSet, Set, reachable};
use crate::model::lang::ast::Name;
use crate::model::lang::operators::Binary;
use crate::model::lang::types::Interval;

/// The range of each integer variable that is kept. One that has no bound has all of `Interval::INT`.
type Ranges = Map<String, Interval>;

pub struct Bounds {
    pub ranges: Ranges,
    /// The selected variables and their totals whose range is only a guess, each with its greatest magnitude.
    pub guessed: BTreeMap<String, i64>,
}

#[derive(Default)]
struct Usage<'a> {
    /// The hull of the constants that are assigned.
    constants: Option<Interval>,
    rises: bool,
    falls: bool,
    /// Some assignment is neither a constant nor a constant change.
    is_computed: bool,
    compared_with: Vec<&'a Term>,
    /// It is read other than as one side of a comparison.
    is_operand: bool,
}

type Usages<'a> = Map<&'a str, Usage<'a>>;

/// Finds the ranges, and rewrites the assignments so that counters stay within them and unread ones are dropped. Steps
/// select the values of the variables in `selected`, which nothing assigns. A total that passes its limit raises the
/// flag `out_of_range`.
pub fn bound(
    steps: &mut [Step],
    initial: &mut Vec<Action>,
    integers: &Set<&str>,
    selected: &Set<&str>,
    out_of_range: &str,
) -> Bounds {
    let evaluations: Vec<_> =
        code::evaluations(initial).into_iter().chain(steps.iter().flat_map(Step::evaluations)).collect();
    let Bounds { mut ranges, mut guessed } = integer_ranges(&evaluations, integers, selected);
    let needed = needed(&evaluations, &ranges);
    let left_out: Set<String> = ranges.keys().filter(|name| !needed.contains(name.as_str())).cloned().collect();
    ranges.retain(|name, _| !left_out.contains(name));
    guessed.retain(|name, _| ranges.contains_key(name));

    let bounded = |name: Name, value| {
        if left_out.contains(&name.text) {
            return Vec::new();
        }
        let value = match ranges.get(&name.text) {
            Some(&range) if range != Interval::INT => saturated(&name, value, range),
            _ => value,
        };
        let check = guessed.get(&name.text).map(|&limit| check_total(&name, limit, out_of_range));
        [Action::Set(name, value)].into_iter().chain(check).collect()
    };
    for step in steps {
        code::rewrite(&mut step.actions, &bounded);
    }
    initial.retain(|action| !matches!(action, Action::Set(name, _) if left_out.contains(&name.text)));
    Bounds { ranges, guessed }
}

fn integer_ranges(evaluations: &[Evaluation], integers: &Set<&str>, selected: &Set<&str>) -> Bounds {
    let usages = usages(evaluations);
    let (mut ranges, mut guessed) = (Ranges::default(), Vec::new());
    for (&name, usage) in usages.iter().filter(|(name, _)| integers.contains(*name)) {
        if !selected.contains(name) {
            ranges.insert(name.to_owned(), usage.range(&usages).unwrap_or(Interval::INT));
        } else if let Some(range) = usage.selected_range(&usages) {
            ranges.insert(name.to_owned(), range);
        } else {
            guessed.push(name);
        }
    }
    let limits = magnitude_limits(&guessed, evaluations);
    ranges.extend(guessed.into_iter().map(|name| (name.to_owned(), Interval::new(-limits[name], limits[name]))));
    Bounds { ranges, guessed: limits.into_iter().map(|(name, limit)| (name.to_owned(), limit)).collect() }
}

/// If `value` counts up or down, makes it saturate at the end of `range`.
fn saturated(counter: &Name, value: Term, range: Interval) -> Term {
    let (operator, end) = match change(&counter.text, &value) {
        Some(amount) if amount > 0 => (Binary::Min, range.high),
        Some(amount) if amount < 0 => (Binary::Max, range.low),
        _ => return value,
    };
    value.combined(operator, Form::Number(end).at(&counter.span))
}

/// The constant that `value` adds to `variable`, if that is all it does.
fn change(variable: &str, value: &Term) -> Option<i64> {
    let Form::Binary(operator, sides) = &value.form else { return None };
    let is_itself = |side: usize| sides[side].as_variable() == Some(variable);
    match operator {
        Binary::Add if is_itself(0) => sides[1].as_number(),
        Binary::Add if is_itself(1) => sides[0].as_number(),
        Binary::Subtract if is_itself(0) => sides[1].as_number().map(|amount| -amount),
        _ => None,
    }
}

fn usages<'a>(evaluations: &[Evaluation<'a>]) -> Usages<'a> {
    let mut usages = Usages::default();
    for &Evaluation { assigned_to, term } in evaluations {
        if let Some(name) = assigned_to {
            let usage = usages.entry(&name.text).or_default();
            if let Some(amount) = change(&name.text, term) {
                usage.rises |= amount > 0;
                usage.falls |= amount < 0;
                continue;
            }
            match term.as_number().map(Interval::point) {
                Some(constant) => usage.constants = Some(usage.constants.unwrap_or(constant).hull(constant)),
                None => usage.is_computed = true,
            }
        }
        note_reads(term, &mut usages);
    }
    usages
}

fn note_reads<'a>(term: &'a Term, usages: &mut Usages<'a>) {
    let is_comparison = matches!(term.form, Form::Binary(operator, _) if operator.is_comparison());
    if let Some(name) = term.as_variable() {
        usages.entry(name).or_default().is_operand = true;
    }
    for (position, operand) in term.operands().iter().enumerate() {
        match operand.as_variable().filter(|_| is_comparison) {
            Some(name) => usages.entry(name).or_default().compared_with.push(&term.operands()[1 - position]),
            None => note_reads(operand, usages),
        }
    }
}

impl Usage<'_> {
    /// The range of a variable that is only assigned constants.
    fn fixed_range(&self) -> Option<Interval> {
        self.constants.filter(|_| !self.rises && !self.falls && !self.is_computed)
    }

    /// A range that keeps the value of every guard, if one short of 32 bits does.
    fn range(&self, usages: &Usages) -> Option<Interval> {
        if self.rises == self.falls || self.is_computed || self.is_operand {
            return self.fixed_range();
        }
        let assigned = self.constants?;

        let distinguished = self.distinguished(assigned, usages)?;
        let stop = if self.rises { distinguished.high + 1 } else { distinguished.low - 1 };
        let range = assigned.hull(Interval::point(stop));
        Interval::INT.includes(range).then_some(range)
    }

    /// For a variable that may be anything: a range that has a value for each outcome of the comparisons.
    fn selected_range(&self, usages: &Usages) -> Option<Interval> {
        let distinguished = self.distinguished(Interval::point(0), usages).filter(|_| !self.is_operand)?;
        Some(Interval::new(distinguished.low - 1, distinguished.high + 1).in_32_bits())
    }

    /// Widens `range` until no comparison can tell one value beyond it from the next.
    fn distinguished(&self, range: Interval, usages: &Usages) -> Option<Interval> {
        self.compared_with.iter().try_fold(range, |range, other| {
            Some(range.hull(match other.as_variable() {
                Some(name) => usages[name].fixed_range()?,
                None => Interval::point(other.as_number()?),
            }))
        })
    }
}

/// The variables to keep: those that are bounded, and those that a condition or a kept variable is computed from.
fn needed<'a>(evaluations: &[Evaluation<'a>], ranges: &Ranges) -> OrderedSet<&'a str> {
    let mut sources: Map<&str, Vec<&str>> = Map::default();
    let mut open = Vec::new();
    for evaluation in evaluations {
        let Some(name) = evaluation.target() else {
            open.extend(evaluation.term.reads());
            continue;
        };
        sources.entry(name).or_default().extend(evaluation.term.reads());
        if ranges.get(name) != Some(&Interval::INT) {
            open.push(name);
        }
    }
    reachable(open, |name| sources.remove(name).unwrap_or_default())
}

/// The usual limit. The product of two such values fits in 32 bits.
const USUAL_MAGNITUDE: i64 = 32_767;
/// A narrower range would be of no use.
const LEAST_MAGNITUDE: i64 = 8;
/// How many assignments in a row a value is followed through.
const PROPAGATION_ROUNDS: usize = 8;

type Magnitudes<'a> = Map<&'a str, i64>;

/// The greatest magnitude of each of the `selected` variables, and of each total that they feed, as in `sum += amount`.
/// JavaScript's numbers do not overflow, so these must be so low that the model's 32 bits do not either.
pub fn magnitude_limits<'a>(selected: &[&'a str], evaluations: &[Evaluation<'a>]) -> Magnitudes<'a> {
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
fn check_total(Name { text, span }: &Name, limit: i64, flag: &str) -> Action {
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
