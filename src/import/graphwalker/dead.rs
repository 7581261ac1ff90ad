//! Proves edges unreachable where counters have no bound, so that a search need not look for them for ever.
//!
//! All values of a counter beyond some threshold are merged into one, on either side. Where that leaves a result open,
//! every outcome is followed. The merged machine is finite and can do all that the real one can, so an edge that it
//! never takes is dead.

use super::code::{Action, Form, Term};
use super::step::{self, Step};
use crate::base::{Map, OrderedSet, Set};
use crate::import::machine::Variable;
use crate::lang::operators::{Binary, Unary};
use crate::lang::types::{Interval, Type};
use crate::model::EdgeId;

/// Tried in turn: a higher one can prove more, but has more states.
const THRESHOLDS: [i64; 4] = [1, 8, 64, 1024];
/// The values of variables that one attempt may copy.
const EFFORT: usize = 2_000_000;
/// What a copy costs besides its values.
const EFFORT_OF_A_COPY: usize = 8;

/// For each variable, its value or all those beyond the threshold.
type Valuation = Vec<Interval>;

pub fn edges(steps: &[Step], initial: usize, variables: &[Variable]) -> Set<EdgeId> {
    let mut dead = Set::default();
    if variables.iter().all(|variable| variable.ty != Type::INT) {
        return dead;
    }
    let names = variables.iter().map(|variable| variable.name.text.as_str());
    let positions = names.zip(0..).collect();
    for threshold in THRESHOLDS {
        let mut merged = Merged { variables, positions: &positions, threshold, effort: EFFORT };
        let Some(is_taken) = merged.explore(steps, initial) else { break };
        dead.extend((0..steps.len()).filter(|&step| !is_taken[step]).map(EdgeId::from));
    }
    dead
}

struct Merged<'a> {
    variables: &'a [Variable],
    positions: &'a Map<&'a str, usize>,
    threshold: i64,
    effort: usize,
}

impl Merged<'_> {
    /// Whether each step may be taken, or `None` if the effort runs out.
    fn explore(&mut self, steps: &[Step], initial: usize) -> Option<Vec<bool>> {
        let leaving = step::leaving(steps, initial);
        let first: Valuation = self.variables.iter().map(|variable| Interval::point(variable.initial)).collect();
        let mut states = OrderedSet::from_iter([(initial, first)]);
        let mut is_taken = vec![false; steps.len()];

        let mut next = 0;
        while let Some((location, values)) = states.get_index(next).cloned() {
            for &position in &leaving[location] {
                let step = &steps[position];
                // A step that is disabled costs effort too.
                let before = self.copy(&values)?;
                if step.conditions.iter().all(|condition| self.value(condition, &values).contains(1)) {
                    is_taken[position] = true;
                    let outcomes = self.run(&step.actions, before)?;
                    states.extend(outcomes.into_iter().map(|after| (step.target, after)));
                }
            }
            next += 1;
        }
        Some(is_taken)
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
            Action::Set(name, term) => {
                let position = self.positions[name.text.as_str()];
                for class in self.classes(self.value(term, before), &self.variables[position].ty) {
                    let mut after = self.copy(before)?;
                    after[position] = class;
                    outcomes.push(after);
                }
            }
            Action::If { condition, then, otherwise } => {
                for truth in self.value(condition, before).values() {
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
            Form::String(literal) => self.string(literal),
            Form::Variable(name) => values[self.positions[name.as_str()]],
            Form::Unary(Unary::Not, _) => Interval::new(1 - operands[0].high, 1 - operands[0].low),
            Form::Unary(operator, _) => operator.bounds(operands[0]),
            Form::Binary(operator, _) => binary(*operator, operands[0], operands[1]),
            Form::All(_) => joined(Binary::Min, 1),
            Form::Any(_) => joined(Binary::Max, 0),
            Form::Conditional(_) if !operands[0].contains(0) => operands[1],
            Form::Conditional(_) if !operands[0].contains(1) => operands[2],
            Form::Conditional(_) => operands[1].hull(operands[2]),
        };
        result.in_32_bits()
    }

    fn string(&self, literal: &str) -> Interval {
        let number = self.variables.iter().find_map(|variable| match &variable.ty {
            Type::Enum(strings) => strings.number_of(literal),
            _ => None,
        });
        number.map_or(Interval::INT, Interval::point)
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
