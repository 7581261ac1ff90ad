//! Gives integer variables finite ranges where that changes no guard's value, so that searches can end.
//!
//! A counter that only rises, and is only compared with known values, acts the same anywhere above the greatest of
//! them, so it can stop there. Likewise one that only falls. One that nothing reads is left out.

use super::code::{Action, Form, Term};
use super::network::{Evaluation, Network};
use super::typing::{Kind, Kinds};
use crate::base::{Map, Set};
use crate::lang::operators::Binary;
use crate::lang::types::Interval;

/// Of the integer variables that are kept.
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

pub fn bound(network: &mut Network, kinds: &Kinds) -> Ranges {
    let evaluations = network.evaluations();
    let usages = usages(&evaluations);
    let integers = usages.iter().filter(|(name, _)| kinds.get(**name) == Some(&Kind::Integer));
    let mut ranges: Ranges =
        integers.map(|(&name, usage)| (name.to_owned(), usage.range(&usages).unwrap_or(Interval::INT))).collect();
    let needed = needed(&evaluations, &ranges);
    let unneeded: Set<String> = ranges.keys().filter(|name| !needed.contains(name.as_str())).cloned().collect();
    ranges.retain(|name, _| !unneeded.contains(name));

    network.rewrite_assignments(&|name, value| {
        if unneeded.contains(&name.text) {
            return Vec::new();
        }
        let range = ranges.get(&name.text).filter(|range| **range != Interval::INT);
        let value = match (range, change(&name.text, &value)) {
            (Some(range), Some(amount)) if amount > 0 => {
                value.combined(Binary::Min, Form::Number(range.high).at(&name.span))
            }
            (Some(range), Some(amount)) if amount < 0 => {
                value.combined(Binary::Max, Form::Number(range.low).at(&name.span))
            }
            _ => value,
        };
        vec![Action::Set(name, value)]
    });
    ranges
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
    for &Evaluation { assigned_to, term, .. } in evaluations {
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

    fn range(&self, usages: &Usages) -> Option<Interval> {
        if self.rises == self.falls || self.is_computed || self.is_operand {
            return self.fixed_range();
        }
        let values = |other: &Term| match other.as_variable() {
            Some(name) => usages[name].fixed_range(),
            None => other.as_number().map(Interval::point),
        };
        let assigned = self.constants?;
        let telling = self.compared_with.iter().try_fold(assigned, |all, other| Some(all.hull(values(other)?)))?;
        let stop = if self.rises { telling.high + 1 } else { telling.low - 1 };
        Some(assigned.hull(Interval::point(stop))).filter(|&range| Interval::INT.includes(range))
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
        open.extend((ranges.get(name) != Some(&Interval::INT)).then_some(name));
    }
    let mut needed = Set::default();
    while let Some(name) = open.pop() {
        needed.insert(name);
        open.extend(sources.remove(name).unwrap_or_default());
    }
    needed
}
