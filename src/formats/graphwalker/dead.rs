//! Finds the steps that no walk takes. Where counters have no bound, a search would look for them for ever.
//!
//! All values of a counter beyond some threshold are merged into one, on either side. Where that leaves a result open,
//! every outcome is followed. The merged machine is finite and can do all that the real one can, so an edge that it
//! never takes is dead.

use super::code::{self, Action, Form, Term};
use super::step::{self, Step};
use crate::base::{OrderedMap, OrderedSet, Set};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::{Enumeration, Interval, Type};

/// Tried in turn: a higher one can prove more, but has more states.
const THRESHOLDS: [i64; 4] = [1, 8, 64, 1024];
/// The values of variables that one attempt may copy.
const EFFORT: usize = 2_000_000;
/// What a copy costs besides its values.
const EFFORT_OF_A_COPY: usize = 8;

/// For each variable, the values that it may have.
type Valuation = Vec<Interval>;

/// The typed variables of the steps.
pub struct Variables<'a> {
    /// Each one's type, and what it may be at first. One that steps select may always be anything.
    pub by_name: OrderedMap<&'a str, (&'a Type, Interval)>,
    pub strings: &'a Enumeration,
    /// The flag in which no step may end.
    pub read_unset: Option<&'a str>,
    /// Those that may always be anything, whatever is assigned to them.
    pub forgotten: Set<&'a str>,
}

/// What may happen to a step in some walk.
#[derive(Clone, Default)]
pub struct Fate {
    /// A walk is at its source.
    pub is_tried: bool,
    pub is_taken: bool,
    /// The position among its risks of a variable that it reads unset.
    pub unset_read: Option<usize>,
}

/// `None` if the machine has too many states even when they are merged.
pub fn fates(steps: &[Step], initial: usize, variables: &Variables) -> Option<Vec<Fate>> {
    let mut fates = None;
    for threshold in THRESHOLDS {
        let Some(finer) = (Merged { variables, threshold, effort: EFFORT }).explore(steps, initial) else { break };
        fates = Some(finer);
        if !variables.has_unbounded() {
            break;
        }
    }
    fates
}

impl<'a> Variables<'a> {
    pub fn has_unbounded(&self) -> bool {
        self.by_name.values().any(|&(ty, _)| *ty == Type::INT)
    }

    pub fn forget(&mut self, names: Set<&'a str>) {
        for &name in &names {
            let (ty, first) = &mut self.by_name[name];
            *first = ty.bounds();
        }
        self.forgotten = names;
    }

    fn position(&self, name: &str) -> usize {
        self.by_name.get_index_of(name).expect("each variable of a step is declared")
    }

    /// All that the `actions` may give each variable. One that they give nothing keeps what it is at first.
    pub fn ever_given(&'a self, actions: impl Iterator<Item = &'a [Action]>) -> Values<'a> {
        let ranges = self.by_name.values().map(|(ty, _)| ty.bounds()).collect();
        let anything = Values { variables: self, ranges };
        let mut given: Vec<Option<Interval>> = vec![None; self.by_name.len()];
        for evaluation in actions.flat_map(code::evaluations) {
            let Some(name) = evaluation.assigned_to else { continue };
            let (hull, values) = (&mut given[self.position(&name.text)], anything.of(evaluation.term));
            *hull = Some(hull.unwrap_or(values).hull(values));
        }
        let ranges = given.into_iter().zip(self.by_name.values()).map(|(given, &(_, first))| given.unwrap_or(first));
        Values { variables: self, ranges: ranges.collect() }
    }

    /// All that the term may come to. A result that does not fit in 32 bits is a model error, and leads nowhere.
    fn value(&self, term: &Term, values: &Valuation) -> Interval {
        let operands: Vec<Interval> = term.operands().iter().map(|operand| self.value(operand, values)).collect();
        // On truth values, `&&` is the minimum and `||` the maximum.
        let joined = |operator: Binary, neutral| {
            operands.iter().fold(Interval::point(neutral), |so_far, &next| operator.bounds(so_far, next))
        };
        let result = match &term.form {
            Form::Number(number) => Interval::point(*number),
            Form::Bool(truth) => Interval::point(i64::from(*truth)),
            Form::String(literal) => self.strings.number_of(literal).map_or(Interval::INT, Interval::point),
            Form::Variable(name) => values[self.position(name)],
            Form::Unary(Unary::Not, _) => Interval::new(1 - operands[0].high, 1 - operands[0].low),
            Form::Unary(operator, _) => operator.bounds(operands[0]),
            Form::Binary(operator, _) => binary(*operator, operands[0], operands[1]),
            Form::All(_) => joined(Binary::Min, 1),
            Form::Any(_) => joined(Binary::Max, 0),
            Form::Conditional(_) if !operands[0].contains(0) => operands[1],
            Form::Conditional(_) if !operands[0].contains(1) => operands[2],
            Form::Conditional(_) => operands[1].hull(operands[2]),
            Form::Dynamic(..) => unreachable!("{}", code::ONLY_TYPED),
        };
        result.in_32_bits()
    }
}

/// A range for each variable.
pub struct Values<'a> {
    variables: &'a Variables<'a>,
    ranges: Valuation,
}

impl Values<'_> {
    pub fn of(&self, term: &Term) -> Interval {
        self.variables.value(term, &self.ranges)
    }
}

struct Merged<'a> {
    variables: &'a Variables<'a>,
    threshold: i64,
    effort: usize,
}

impl Merged<'_> {
    /// `None` if the effort runs out.
    fn explore(&mut self, steps: &[Step], initial: usize) -> Option<Vec<Fate>> {
        let leaving = step::leaving(steps, initial);
        let first: Valuation = self.variables.by_name.values().map(|&(_, first)| first).collect();
        let mut states = OrderedSet::from_iter([(initial, first)]);
        let mut fates = vec![Fate::default(); steps.len()];

        let mut next = 0;
        while let Some((location, values)) = states.get_index(next).cloned() {
            for &position in &leaving[location] {
                let outcomes = self.try_step(&steps[position], &values, &mut fates[position])?;
                states.extend(outcomes.into_iter().map(|after| (steps[position].target, after)));
            }
            next += 1;
        }
        Some(fates)
    }

    fn try_step(&mut self, step: &Step, values: &Valuation, fate: &mut Fate) -> Option<Vec<Valuation>> {
        let variables = self.variables;
        // A step that is disabled costs effort too.
        let before = self.copy(values)?;
        let is_enabled = step.guard_parts().all(|condition| variables.value(condition, values).contains(1));
        let mut outcomes = if is_enabled { self.run(&step.actions, before)? } else { Vec::new() };

        let is_raised = |flag: &str, values: &Valuation| values[variables.position(flag)].contains(1);
        let outcome_count = outcomes.len();
        outcomes.retain(|after| !variables.read_unset.is_some_and(|flag| is_raised(flag, after)));
        let fails_in_guard = step.can_read_guard.iter().any(|can_read| variables.value(can_read, values).contains(0));
        if fails_in_guard || outcomes.len() < outcome_count {
            fate.unset_read = step.risks.iter().position(|risk| !is_raised(&risk.flag, values));
        }
        fate.is_tried = true;
        fate.is_taken |= !outcomes.is_empty();
        Some(outcomes)
    }

    fn copy(&mut self, values: &Valuation) -> Option<Valuation> {
        self.effort = self.effort.checked_sub(values.len() + EFFORT_OF_A_COPY)?;
        Some(values.clone())
    }

    fn run(&mut self, actions: &[Action], start: Valuation) -> Option<Vec<Valuation>> {
        let mut outcomes = vec![start];
        for action in actions {
            for before in std::mem::take(&mut outcomes) {
                outcomes.extend(self.outcomes(action, &before)?);
            }
        }
        Some(outcomes)
    }

    fn outcomes(&mut self, action: &Action, before: &Valuation) -> Option<Vec<Valuation>> {
        let mut outcomes = Vec::new();
        match action {
            Action::Set(name, _) if self.variables.forgotten.contains(name.text.as_str()) => {
                outcomes.push(before.clone());
            }
            Action::Set(name, term) => {
                let position = self.variables.position(&name.text);
                for class in self.classes(self.variables.value(term, before), self.variables.by_name[position].0) {
                    let mut after = self.copy(before)?;
                    after[position] = class;
                    outcomes.push(after);
                }
            }
            Action::If { condition, then, otherwise } => {
                for truth in self.variables.value(condition, before).values() {
                    let start = self.copy(before)?;
                    outcomes.extend(self.run(if truth == 1 { then } else { otherwise }, start)?);
                }
            }
        }
        Some(outcomes)
    }

    /// The merged values that `values` touches. Those of a variable with a small range stay apart.
    fn classes(&self, values: Interval, ty: &Type) -> Vec<Interval> {
        if *ty != Type::INT && values.count() == 1 {
            return vec![values];
        }
        let (all, limit) = (ty.bounds(), self.threshold);
        let beyond = [Interval::new(all.low, -limit - 1), Interval::new(limit + 1, all.high)];
        let points = values.meet(all).meet(Interval::new(-limit, limit)).values().map(Interval::point);
        points.chain(beyond.into_iter().filter(|class| class.overlaps(values))).collect()
    }
}

/// Unlike `Binary::bounds`, this decides comparisons where it can, and is exact on single values.
fn binary(operator: Binary, left: Interval, right: Interval) -> Interval {
    let is_exact = left.count() == 1 && right.count() == 1;
    match operator {
        _ if operator.is_equality() && left.overlaps(right) && !is_exact => Interval::BOOL,
        Binary::Remainder if !is_exact || right.low == 0 => operator.bounds(left, right),
        _ => left.at_corners(right, |left, right| operator.unchecked(left, right)),
    }
}
