//! Draws values that satisfy a condition, however few of them there are.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::base::Random;
use crate::base::budget::Budget;
use crate::engines::sat::decider::Decider;
use crate::semantics::symbolic::{Assignment, FALSE, Term, Terms};

/// Guesses before the solver is asked. One that is right is an exactly even draw.
const GUESSES: usize = 16;
/// Solutions asked of the solver. Where these are all that there are, the draw among them is even too.
const SOLUTIONS: usize = 4;
/// Times that each unknown of a solution is drawn anew.
const SWEEPS: usize = 2;

/// Values for the unknowns in `condition` and in `others`; `None` if none were found.
pub fn draw(
    terms: &mut Terms,
    condition: Term,
    others: &[Term],
    random: &mut Random,
    budget: &Budget,
) -> Option<Assignment> {
    if condition == FALSE {
        return None;
    }
    let unknowns = terms.unknowns(others.iter().copied().chain([condition]));
    let space = Space { order: terms.subterms([condition], |term| unknowns.contains(&term)), unknowns, condition };

    for _ in 0..GUESSES {
        let guess: Vec<i64> =
            space.unknowns.iter().map(|&unknown| random.random_range(terms.bounds(unknown).values())).collect();
        if space.contains(terms, &guess) {
            return Some(space.assignment(&guess));
        }
    }

    let mut point = space.some_points(terms, budget).choose(random)?.clone();
    for _ in 0..SWEEPS {
        for position in 0..point.len() {
            space.redraw(terms, &mut point, position, random);
        }
    }
    Some(space.assignment(&point))
}

/// The points, each a value for every unknown, at which a condition holds.
struct Space {
    unknowns: Vec<Term>,
    condition: Term,
    /// The other terms of the condition, each after those within it.
    order: Vec<Term>,
}

impl Space {
    fn assignment(&self, point: &[i64]) -> Assignment {
        Assignment(self.unknowns.iter().copied().zip(point.iter().copied()).collect())
    }

    fn contains(&self, terms: &Terms, point: &[i64]) -> bool {
        let mut assignment = self.assignment(point);
        assignment.evaluate(terms, &self.order, |_, bounds| bounds.low);
        assignment.holds(terms, self.condition)
    }

    fn some_points(&self, terms: &mut Terms, budget: &Budget) -> Vec<Vec<i64>> {
        let constrained = terms.unknowns([self.condition]);
        let mut decider = Decider::new(budget);
        let mut conditions = vec![self.condition];
        let mut points = Vec::new();
        while points.len() < SOLUTIONS
            && let Some(mut solution) = decider.solve(terms, &conditions).solution()
        {
            points.push(self.unknowns.iter().map(|&unknown| solution.value(terms, unknown)).collect());

            let mut is_the_same = Vec::new();
            for &unknown in &constrained {
                let value = solution.value(terms, unknown);
                is_the_same.push(terms.equals(unknown, value));
            }
            let is_the_same = terms.all(is_the_same);
            conditions.push(terms.not(is_the_same));
        }
        points
    }

    /// Neal's slice sampling: each miss cuts the range down towards the present value, which is known to do.
    /// Where the values that do form one interval, no cut reaches it, so the draw within it is even.
    fn redraw(&self, terms: &Terms, point: &mut [i64], position: usize, random: &mut Random) {
        let (present, mut range) = (point[position], terms.bounds(self.unknowns[position]));
        loop {
            let tried = random.random_range(range.values());
            point[position] = tried;
            if tried == present || self.contains(terms, point) {
                return;
            } else if tried < present {
                range.low = tried + 1;
            } else {
                range.high = tried - 1;
            }
        }
    }
}
