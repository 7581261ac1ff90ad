//! The general simplex method of Dutertre and de Moura, which tells whether bounds on sums have a rational solution.
//!
//! Each bit of the circuit may stand for a bound. The tableau gives each basic variable as a sum of the others, and
//! those always lie within their bounds. All bounds are integers, so only basic variables have fractions.

use std::collections::BTreeSet;

use index_vec::IndexVec;

use super::sum::{LARGEST, Sum, Variable};
use crate::base::{Map, Set};
use crate::engines::sat::circuit::{Bit, Theory};

/// After this many pivots in one check, Bland's rule picks them, which is slow but cannot cycle.
const PIVOTS_BEFORE_BLAND: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Lower,
    Upper,
}

impl Side {
    /// The direction in which a value leaves a bound of this side.
    fn sign(self) -> i128 {
        if self == Side::Upper { 1 } else { -1 }
    }

    fn opposite(self) -> Side {
        if self == Side::Upper { Side::Lower } else { Side::Upper }
    }
}

#[derive(Clone, Copy)]
struct Bound {
    value: i128,
    reason: Bit,
}

/// Says that `scale` times its variable is `sum`.
struct Row {
    /// It is positive.
    scale: i128,
    sum: Sum,
}

#[derive(Default)]
struct Column {
    bounds: [Option<Bound>; 2],
    /// For a basic variable, its row's scale times its value.
    value: i128,
    /// Only a basic variable has one.
    row: Option<Row>,
    /// The basic variables whose rows have it.
    users: Set<Variable>,
}

impl Column {
    fn scale(&self) -> i128 {
        self.row.as_ref().map_or(1, |row| row.scale)
    }

    /// By how much the value is beyond the bound on that side, if there is one. Only the sign has a meaning.
    fn excess(&self, side: Side) -> Option<i128> {
        self.bounds[side as usize].map(|bound| side.sign() * (self.value - bound.value * self.scale()))
    }

    fn broken_side(&self) -> Option<Side> {
        [Side::Lower, Side::Upper].into_iter().find(|&side| self.excess(side) > Some(0))
    }
}

#[derive(Default)]
pub struct Simplex {
    columns: IndexVec<Variable, Column>,
    meanings: Map<Bit, (Variable, Side, i128)>,
    /// The basic variables that may be outside their bounds.
    suspects: BTreeSet<Variable>,
    /// How many of the SAT solver's bits it has read.
    seen: usize,
    replaced: Vec<(Variable, Side, Option<Bound>)>,
    /// For each of the SAT solver's decisions, `seen` and the length of `replaced` before it.
    levels: Vec<(usize, usize)>,
    /// The number of coefficients that it has touched.
    pub work: u64,
    pub work_limit: u64,
    /// Whether a number has grown too large. It then checks nothing any more.
    pub has_overflowed: bool,
}

impl Simplex {
    pub fn variable(&mut self) -> Variable {
        self.columns.push(Column::default())
    }

    /// A new variable that always equals `sum`, which has no constant.
    pub fn slack(&mut self, sum: Sum) -> Variable {
        let basic =
            Vec::from_iter(sum.parts.iter().map(|&(own, _)| own).filter(|&own| self.columns[own].row.is_some()));
        let slack = self.variable();
        self.set_row(slack, Row { scale: 1, sum });
        basic.into_iter().for_each(|variable| self.substitute(variable, slack));
        slack
    }

    /// Lets `bit` mean that `variable` is at most `bound`. It is an integer, so otherwise it is at least one more.
    pub fn define(&mut self, bit: Bit, variable: Variable, bound: i128) {
        self.meanings.extend([(bit, (variable, Side::Upper, bound)), (!bit, (variable, Side::Lower, bound + 1))]);
    }

    /// Whether it has stopped checking. The bounds may then have no solution, although it has not objected.
    pub fn has_given_up(&self) -> bool {
        self.has_overflowed || self.work > self.work_limit
    }

    /// The variable's value rounded down, and whether that is exact.
    pub fn floor(&self, variable: Variable) -> (i128, bool) {
        let column = &self.columns[variable];
        (column.value.div_euclid(column.scale()), column.value % column.scale() == 0)
    }

    fn row(&self, basic: Variable) -> &Row {
        self.columns[basic].row.as_ref().expect("the variable is basic")
    }

    fn take_row(&mut self, basic: Variable) -> Row {
        let row = self.columns[basic].row.take().expect("the variable is basic");
        for &(variable, _) in &row.sum.parts {
            self.columns[variable].users.remove(&basic);
        }
        row
    }

    fn set_row(&mut self, basic: Variable, Row { scale, sum }: Row) {
        let divisor = sum.divisor(scale);
        let row = Row { scale: scale / divisor, sum: sum.reduced(divisor) };
        self.has_overflowed |= row.sum.is_too_large() || row.scale > LARGEST;
        self.work += row.sum.parts.len() as u64;
        let mut value = 0_i128;
        for &(variable, coefficient) in &row.sum.parts {
            let column = &mut self.columns[variable];
            column.users.insert(basic);
            // This wraps only after an overflow, or while `slack` has basic variables left to substitute.
            value = value.wrapping_add(coefficient.wrapping_mul(column.value));
        }
        (self.columns[basic].value, self.columns[basic].row) = (value, Some(row));
        self.suspects.insert(basic);
    }

    /// Replaces the basic `variable` by its own row in that of `user`.
    fn substitute(&mut self, variable: Variable, user: Variable) {
        if self.has_overflowed {
            return;
        }
        let Row { scale, mut sum } = self.take_row(user);
        let (coefficient, theirs) = (sum.coefficient(variable), self.row(variable));
        sum.parts.retain(|&(own, _)| own != variable);
        let row = Row { scale: scale * theirs.scale, sum: sum.combined(theirs.scale, &theirs.sum, coefficient) };
        self.set_row(user, row);
    }

    /// Makes `entering` basic in place of `leaving`, which gets the `value`.
    fn pivot(&mut self, leaving: Variable, entering: Variable, value: i128) {
        let Row { scale, mut sum } = self.take_row(leaving);
        let coefficient = sum.coefficient(entering);
        sum.parts.retain(|&(own, _)| own != entering);
        let sum = Sum::of(leaving).combined(scale * coefficient.signum(), &sum, -coefficient.signum());
        self.columns[leaving].value = value;
        self.set_row(entering, Row { scale: coefficient.abs(), sum });
        for user in std::mem::take(&mut self.columns[entering].users) {
            self.substitute(entering, user);
        }
    }

    /// Gives a new value to a variable that is not basic.
    fn update(&mut self, variable: Variable, value: i128) {
        let change = value - std::mem::replace(&mut self.columns[variable].value, value);
        let users = std::mem::take(&mut self.columns[variable].users);
        self.work += users.len() as u64;
        for &user in &users {
            self.columns[user].value += change * self.row(user).sum.coefficient(variable);
            self.suspects.insert(user);
        }
        self.columns[variable].users = users;
    }

    fn assert(&mut self, reason: Bit) -> Result<(), Vec<Bit>> {
        let Some(&(variable, side, value)) = self.meanings.get(&reason) else { return Ok(()) };
        let column = &mut self.columns[variable];
        let is_looser = |other: &Bound| side.sign() * (other.value - value) > 0;
        if let Some(opposed) = column.bounds[side.opposite() as usize].filter(is_looser) {
            return Err(vec![reason, opposed.reason]);
        }
        if column.bounds[side as usize].as_ref().is_none_or(is_looser) {
            self.replaced.push((variable, side, column.bounds[side as usize].replace(Bound { value, reason })));
            match (column.broken_side(), &column.row) {
                (None, _) => {}
                (_, Some(_)) => self.suspects.extend([variable]),
                (_, None) => self.update(variable, value),
            }
        }
        Ok(())
    }

    /// Pivots until each variable is within its bounds, or a row shows that one cannot be.
    fn repair(&mut self) -> Result<(), Vec<Bit>> {
        let mut pivots = 0;
        while let Some(&basic) = self.suspects.first().filter(|_| !self.has_given_up()) {
            let Some(side) = self.columns[basic].broken_side() else {
                self.suspects.pop_first();
                continue;
            };
            // Each variable of the row, with the side towards which it would have to move.
            let moves = self
                .row(basic)
                .sum
                .parts
                .iter()
                .map(|&(variable, coefficient)| (variable, if coefficient > 0 { side.opposite() } else { side }));
            let bound = |(variable, side): (Variable, Side)| self.columns[variable].bounds[side as usize];
            let movable = moves.clone().filter(|&(own, side)| self.columns[own].excess(side) < Some(0));
            let cost = |&(own, _): &(Variable, Side)| {
                if pivots < PIVOTS_BEFORE_BLAND { self.columns[own].users.len() } else { 0 }
            };
            let Some((entering, _)) = movable.min_by_key(cost) else {
                return Err(moves.chain([(basic, side)]).filter_map(bound).map(|bound| bound.reason).collect());
            };
            self.pivot(basic, entering, bound((basic, side)).expect("it is broken").value);
            pivots += 1;
        }
        Ok(())
    }
}

impl Theory for Simplex {
    fn check(&mut self, assigned: &[Bit]) -> Result<(), Vec<Bit>> {
        while let Some(&bit) = assigned.get(self.seen).filter(|_| !self.has_given_up()) {
            self.assert(bit)?;
            self.seen += 1;
        }
        self.repair()
    }

    fn level(&self) -> usize {
        self.levels.len()
    }

    fn push_level(&mut self) {
        self.levels.push((self.seen, self.replaced.len()));
    }

    fn backtrack(&mut self, level: usize) {
        let (seen, kept) = self.levels[level];
        for (variable, side, earlier) in self.replaced.drain(kept..).rev() {
            self.columns[variable].bounds[side as usize] = earlier;
        }
        self.levels.truncate(level);
        self.seen = seen;
    }
}
