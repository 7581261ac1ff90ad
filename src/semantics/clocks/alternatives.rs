//! Sets of clock values that need not be convex, as conjunctions of constraints of which one must hold.

use super::zone::Zone;
use super::{Bound, Clock, Constraint, Constraints};
use crate::base::error::{Error, Result};
use crate::base::{grouped, limits};

/// Each conjunction can hold.
pub type Alternatives = Vec<Constraints>;

pub fn constant(holds: bool) -> Alternatives {
    Vec::from_iter(holds.then(Constraints::new))
}

/// The conjunction of both, sorted and with one bound for each difference. `None` if it cannot hold.
pub fn joined(one: &[Constraint], other: &[Constraint]) -> Option<Constraints> {
    let mut all = Constraints::from_iter(one.iter().chain(other).copied().filter(|own| !own.always_holds()));
    all.sort_unstable();
    all.dedup_by_key(|own| (own.left, own.right));
    let can_hold = match all[..] {
        [] => true,
        [only] => !only.negated().always_holds(),
        _ => zone_of(&all).is_some(),
    };
    can_hold.then_some(all)
}

pub fn both(ones: &[Constraints], others: &[Constraints]) -> Result<Alternatives> {
    check_count(ones.len() * others.len())?;
    Ok(ones.iter().flat_map(|one| others.iter().filter_map(|other| joined(one, other))).collect())
}

/// Where none of `excluded` holds. The conjunctions do not overlap.
pub fn none_of<'c>(excluded: impl IntoIterator<Item = &'c Constraints>) -> Result<Alternatives> {
    let mut pieces = constant(true);
    for conjunction in excluded {
        for piece in std::mem::take(&mut pieces) {
            if joined(&piece, conjunction).is_none() {
                pieces.push(piece);
                continue;
            }
            // A diagonal constraint comes after the bounds that it may follow from, which keeps its clocks in a range
            // that extrapolation leaves alone.
            let (plain, diagonal): (Constraints, Constraints) =
                conjunction.iter().copied().partition(|own| !own.is_diagonal());
            let mut inside = piece;
            for constraint in plain.into_iter().chain(diagonal) {
                pieces.extend(joined(&inside, &[constraint.negated()]));
                inside.push(constraint);
            }
        }
        check_count(pieces.len())?;
    }
    Ok(pieces)
}

/// The values from which some delay leads to one that meets `constraints`. `None` if no value meets them.
pub fn rewound(constraints: &[Constraint]) -> Option<Constraints> {
    let (clocks, zone) = zone_of(constraints)?;
    let mut found = Constraints::new();
    for (left, right) in (1..clocks.len()).flat_map(|left| (0..clocks.len()).map(move |right| (left, right))) {
        let bound = zone.get(left, right);
        if left != right && bound != Bound::NONE && (right == 0 || bound < zone.get(left, 0)) {
            found.push(Constraint { left: clocks[left], right: clocks[right], bound });
        }
    }
    Some(found)
}

/// Whether one of `known` alone makes `constraint` hold.
pub fn follows_from<'c>(constraint: &Constraint, mut known: impl Iterator<Item = &'c Constraint>) -> bool {
    known.any(|own| (own.left, own.right) == (constraint.left, constraint.right) && own.bound <= constraint.bound)
}

/// The values that meet `constraints`, with the clock of each row.
fn zone_of(constraints: &[Constraint]) -> Option<(Vec<Clock>, Zone)> {
    let mut clocks = Vec::from_iter(constraints.iter().flat_map(|own| [own.left, own.right]).chain([0]));
    clocks.sort_unstable();
    clocks.dedup();
    let row = |clock| clocks.partition_point(|&known| known < clock);
    let mut zone = Zone::unbounded(clocks.len());
    let can_hold = constraints.iter().all(|own| zone.constrain(row(own.left), row(own.right), own.bound));
    can_hold.then_some((clocks, zone))
}

fn check_count(count: usize) -> Result<()> {
    if count <= limits::CLOCK_ALTERNATIVES {
        return Ok(());
    }
    let limit = grouped(limits::CLOCK_ALTERNATIVES);
    Err(Error::limit(format!("a criterion compares clocks in more than {limit} alternatives, which is the limit")))
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::base::Random;
    use crate::testing::cases;

    /// Values are in thirds of a unit, which tells all regions of two clocks apart.
    const PARTS: i64 = 3;

    fn conjunction(random: &mut Random) -> Constraints {
        let constraint = |random: &mut Random| Constraint {
            left: random.random_range(0..3),
            right: random.random_range(0..3),
            bound: Bound::new(random.random_range(-3..=3), random.random()),
        };
        (0..random.random_range(1..4)).map(|_| constraint(random)).collect()
    }

    fn holds(constraints: &[Constraint], values: [i64; 3], parts: i64) -> bool {
        let difference = |own: &Constraint| Bound::at_most(values[own.left as usize] - values[own.right as usize]);
        constraints.iter().all(|own| difference(own) <= own.bound.scaled(parts))
    }

    fn points() -> impl Iterator<Item = [i64; 3]> {
        (0..5 * PARTS).flat_map(|x| (0..5 * PARTS).map(move |y| [0, x, y]))
    }

    #[test]
    fn each_value_outside_some_conjunctions_is_in_one_piece() {
        for mut random in cases(100) {
            let excluded = [(); 3].map(|()| conjunction(&mut random));
            let pieces = none_of(&excluded).unwrap();
            for point in points() {
                let is_outside = !excluded.iter().any(|own| holds(own, point, PARTS));
                assert_eq!(pieces.iter().filter(|piece| holds(piece, point, PARTS)).count(), usize::from(is_outside));
            }
        }
    }

    #[test]
    fn rewinding_gives_the_values_that_a_delay_takes_there() {
        for mut random in cases(100) {
            let goal = conjunction(&mut random);
            let earlier = rewound(&goal);
            for point @ [_, x, y] in points() {
                let arrives = (0..16 * PARTS).any(|delay| holds(&goal, [0, 2 * x + delay, 2 * y + delay], 2 * PARTS));
                assert_eq!(earlier.as_ref().is_some_and(|own| holds(own, point, PARTS)), arrives, "{goal:?} {point:?}");
            }
        }
    }
}
