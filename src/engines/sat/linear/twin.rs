//! The linear encoding against an evaluation of every assignment.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::base::Random;
use crate::base::budget::Budget;
use crate::engines::sat::decider::{Answer, Arithmetic, Decider};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::types::{Interval, Type};
use crate::semantics::symbolic::{Assignment, Meaning, Term, Terms};
use crate::testing::cases;

/// The last is narrow enough to have a case for each value.
const RANGES: [Interval; 3] = [Interval::new(-8, 9), Interval::new(-3, 14), Interval::new(0, 2)];

struct Writer<'a> {
    terms: &'a mut Terms,
    random: &'a mut Random,
    unknowns: [Term; 3],
}

impl Writer<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(self.random).unwrap()
    }

    fn number(&mut self, depth: u32) -> Term {
        let constant = self.pick(&[-3, -1, 2, 3, 5, 7]);
        let constant = self.terms.constant(constant);
        let Some(depth) = depth.checked_sub(1) else { return self.pick(&[&self.unknowns[..], &[constant]].concat()) };
        let (left, right) = (self.number(depth), self.number(depth));
        match self.random.random_range(0..8) {
            0 => {
                let operator = self.pick(&[Unary::Negate, Unary::Abs]);
                self.terms.unary(operator, left)
            }
            1 | 2 => {
                let condition = self.condition(depth);
                self.terms.choice(condition, left, right)
            }
            3 | 4 => {
                let operator = self.pick(&[Binary::Multiply, Binary::Multiply, Binary::Divide, Binary::Remainder]);
                self.terms.binary(operator, left, constant)
            }
            _ => {
                let operator = self.pick(&[Binary::Add, Binary::Add, Binary::Subtract, Binary::Min, Binary::Max]);
                self.terms.binary(operator, left, right)
            }
        }
    }

    fn condition(&mut self, depth: u32) -> Term {
        let (left, right, operator) = if depth > 0 && self.random.random_bool(0.3) {
            let operator = self.pick(&[Binary::BitAnd, Binary::BitOr, Binary::BitXor]);
            (self.condition(depth - 1), self.condition(depth - 1), operator)
        } else {
            let operator = self.pick(&[Binary::Equal, Binary::NotEqual, Binary::Less, Binary::GreaterOrEqual]);
            (self.number(depth), self.number(depth), operator)
        };
        self.terms.binary(operator, left, right)
    }
}

fn has_solution(terms: &Terms, unknowns: [Term; 3], condition: Term) -> bool {
    let order = terms.subterms(unknowns.into_iter().chain([condition]), |_| false);
    let mut assignment = Assignment::default();
    let mut solves = |values: [i64; 3]| {
        assignment.evaluate(terms, &order, |_, range| values[RANGES.iter().position(|&own| own == range).unwrap()]);
        assignment.holds(terms, condition)
    };
    RANGES[0].values().any(|x| RANGES[1].values().any(|y| RANGES[2].values().any(|z| solves([x, y, z]))))
}

#[test]
fn each_answer_of_a_series_agrees_with_a_scan_of_all_values() {
    let (mut solved, mut refuted, mut open) = (0, 0, 0);
    for mut random in cases(30) {
        let mut terms = Terms::default();
        let unknowns = RANGES.map(|range| terms.unknown(Meaning::Anything(terms.fresh_number()), 0, &Type::Int(range)));
        let mut decider = Decider::new(&Budget::unlimited()).with_arithmetic(Arithmetic::Linear);
        for _ in 0..4 {
            let mut writer = Writer { terms: &mut terms, random: &mut random, unknowns };
            let conditions = [1, 2, 2].map(|depth| writer.condition(depth));
            let all = terms.all(conditions);
            match decider.solve(&terms, &conditions) {
                Answer::Yes(mut solution) => {
                    assert!(solution.holds(&terms, all));
                    assert!(
                        unknowns.iter().zip(RANGES).all(|(&own, range)| range.contains(solution.value(&terms, own)))
                    );
                    solved += 1;
                }
                Answer::No => {
                    assert!(!has_solution(&terms, unknowns, all));
                    refuted += 1;
                }
                Answer::Unknown => open += 1,
            }
        }
    }
    assert!(solved > 10 * open && refuted > 10 * open, "{solved} solved, {refuted} refuted, {open} open");
}
