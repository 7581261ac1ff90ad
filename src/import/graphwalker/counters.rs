//! Gives integer variables finite ranges where that changes no guard's value, so that searches can end.
//!
//! A counter that only rises, and is only compared with known values, acts the same anywhere above the greatest of
//! them, so it can stop there. Likewise one that only falls. One that nothing reads is left out.

use super::code::{Action, Evaluation, Form, Term};
use super::network::Network;
use super::typing::{Kind, Kinds};
use crate::base::{Map, Set};
use crate::lang::ast::Name;
use crate::lang::operators::Binary;
use crate::lang::types::Interval;

/// Of the integer variables that are kept. One that has no bound has all of `Interval::INT`.
pub type Ranges = Map<String, Interval>;

#[derive(Default)]
struct Usage<'a> {
    /// Of the constants that are assigned.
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

/// Also rewrites the assignments, so that counters stay within their ranges and those that are left out have none.
pub fn bound(network: &mut Network, kinds: &Kinds) -> Ranges {
    let evaluations = network.evaluations();
    let mut ranges = integer_ranges(&evaluations, kinds);
    let needed = needed(&evaluations, &ranges);
    let left_out: Set<String> = ranges.keys().filter(|name| !needed.contains(name.as_str())).cloned().collect();
    ranges.retain(|name, _| !left_out.contains(name));

    network.rewrite_assignments(&|name, value| {
        if left_out.contains(&name.text) {
            return Vec::new();
        }
        let value = match ranges.get(&name.text) {
            Some(&range) if range != Interval::INT => stopped(&name, value, range),
            _ => value,
        };
        vec![Action::Set(name, value)]
    });
    ranges
}

fn integer_ranges(evaluations: &[Evaluation], kinds: &Kinds) -> Ranges {
    let usages = usages(evaluations);
    let mut ranges = Ranges::default();
    for (&name, usage) in &usages {
        if kinds.get(name) == Some(&Kind::Integer) {
            ranges.insert(name.to_owned(), usage.range(&usages).unwrap_or(Interval::INT));
        }
    }
    ranges
}

/// `value`, made to stop at the end of `range` if it counts towards that.
fn stopped(counter: &Name, value: Term, range: Interval) -> Term {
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
    /// Of a variable that is only assigned constants.
    fn fixed_range(&self) -> Option<Interval> {
        self.constants.filter(|_| !self.rises && !self.falls && !self.is_computed)
    }

    /// `None` if no range short of 32 bits keeps every guard's value.
    fn range(&self, usages: &Usages) -> Option<Interval> {
        if self.rises == self.falls || self.is_computed || self.is_operand {
            return self.fixed_range();
        }
        let assigned = self.constants?;

        // Beyond these values, no comparison can tell one from the next.
        let mut told_apart = assigned;
        for other in &self.compared_with {
            told_apart = told_apart.hull(match other.as_variable() {
                Some(name) => usages[name].fixed_range()?,
                None => Interval::point(other.as_number()?),
            });
        }
        let stop = if self.rises { told_apart.high + 1 } else { told_apart.low - 1 };
        let range = assigned.hull(Interval::point(stop));
        Interval::INT.includes(range).then_some(range)
    }
}

/// The variables with few values, and those that a condition or a needed variable is computed from.
fn needed<'a>(evaluations: &[Evaluation<'a>], ranges: &Ranges) -> Set<&'a str> {
    let mut sources: Map<&str, Vec<&str>> = Map::default();
    let mut open = Vec::new();
    for evaluation in evaluations {
        let Some(name) = evaluation.assigned_to.map(|name| name.text.as_str()) else {
            open.extend(evaluation.term.reads());
            continue;
        };
        sources.entry(name).or_default().extend(evaluation.term.reads());
        if ranges.get(name) != Some(&Interval::INT) {
            open.push(name);
        }
    }

    let mut needed = Set::default();
    while let Some(name) = open.pop() {
        needed.insert(name);
        open.extend(sources.remove(name).unwrap_or_default());
    }
    needed
}
