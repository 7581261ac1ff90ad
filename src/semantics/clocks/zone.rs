//! A zone is a convex set of clock values, kept as a difference bound matrix.
//!
//! Clocks go by their rows here, and row 0 is the clock that is always zero. Every zone is canonical and not empty:
//! each bound is as tight as the others imply. Debug builds assert that after each operation.

use super::Bound;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Zone {
    /// The number of rows, which is 0 in a model without clocks.
    size: usize,
    bounds: Vec<Bound>,
}

/// Where a row of a new zone gets its value: from a row of the old one, plus a constant.
#[derive(Clone, Copy)]
pub struct Origin {
    pub row: usize,
    pub offset: i64,
}

impl From<usize> for Origin {
    fn from(row: usize) -> Self {
        Origin { row, offset: 0 }
    }
}

impl Zone {
    /// The zone with no clock but the zero one.
    pub fn point() -> Zone {
        Zone { size: 1, bounds: vec![Bound::ZERO] }
    }

    /// The zone with this many rows in which the clocks may have any values.
    pub fn unbounded(size: usize) -> Zone {
        let bound = |position: usize| {
            if position < size || position.is_multiple_of(size + 1) { Bound::ZERO } else { Bound::NONE }
        };
        Zone { size, bounds: (0..size * size).map(bound).collect() }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn words(&self) -> impl ExactSizeIterator<Item = u64> {
        self.bounds.iter().map(|bound| bound.0 as u64)
    }

    pub fn load(&mut self, words: &[u64]) {
        self.size = words.len().isqrt();
        self.bounds.clear();
        self.bounds.extend(words.iter().map(|&word| Bound(word as i64)));
    }

    pub fn copy_from(&mut self, other: &Zone) {
        self.size = other.size;
        self.bounds.clone_from(&other.bounds);
    }

    #[inline(always)]
    pub fn get(&self, left: usize, right: usize) -> Bound {
        self.bounds[left * self.size + right]
    }

    #[inline(always)]
    fn set(&mut self, left: usize, right: usize, bound: Bound) {
        self.bounds[left * self.size + right] = bound;
    }

    #[inline(always)]
    fn least_value(&self, row: usize) -> i64 {
        -self.get(0, row).value()
    }

    /// Whether some of the zone has `left - right` within `bound`.
    #[inline]
    pub fn allows(&self, left: usize, right: usize, bound: Bound) -> bool {
        self.get(right, left).plus(bound) >= Bound::ZERO
    }

    /// Keeps the part that has `left - right` within `bound`. Tells whether there is one; if not, nothing changes.
    #[inline]
    pub fn constrain(&mut self, left: usize, right: usize, bound: Bound) -> bool {
        if bound >= self.get(left, right) {
            return true;
        }
        if !self.allows(left, right, bound) {
            return false;
        }

        for row in 0..self.size {
            let through = self.get(row, left).plus(bound);
            if through < self.get(row, right) {
                self.tighten_row(row, right, through);
            }
        }
        self.assert_canonical();
        true
    }

    /// Whether all of `other`, which has the same clocks, lies in this zone.
    pub fn includes(&self, other: &Zone) -> bool {
        other.bounds.iter().zip(&self.bounds).all(|(theirs, ours)| theirs <= ours)
    }

    /// The union with `other`, which has the same clocks, if that is a zone.
    pub fn convex_union(&self, other: &Zone) -> Option<Zone> {
        let bounds = self.bounds.iter().zip(&other.bounds).map(|(&ours, &theirs)| ours.max(theirs)).collect();
        let hull = Zone { size: self.size, bounds };
        // For each bound that is tighter than the hull's, the part of the hull that lies beyond it.
        let beyond = |zone: &Zone| {
            let tighter = (0..hull.bounds.len()).filter(|&position| zone.bounds[position] < hull.bounds[position]);
            Vec::from_iter(tighter.map(|at| (at % self.size, at / self.size, Bound(1 - zone.bounds[at].0))))
        };
        let (ours, theirs) = (beyond(self), beyond(other));
        let has_gap = ours.iter().any(|&(left, right, bound)| {
            let meets = |&(other_left, other_right, other_bound): &(usize, usize, Bound)| {
                bound.plus(hull.get(right, other_left)).plus(other_bound).plus(hull.get(other_right, left))
                    >= Bound::ZERO
            };
            theirs.iter().any(meets)
        });
        (!has_gap).then_some(hull)
    }

    /// Zones that do not overlap, and together are the part of this one that lies outside `other`.
    pub fn without(self, other: &Zone) -> Vec<Zone> {
        let (mut inside, mut outside) = (self.clone(), Vec::new());
        for (left, right) in (0..self.size).flat_map(|left| (0..self.size).map(move |right| (left, right))) {
            let bound = other.get(left, right);
            if bound < inside.get(left, right) {
                let mut beyond = inside.clone();
                beyond.constrain(right, left, Bound(1 - bound.0));
                outside.push(beyond);
                if !inside.constrain(left, right, bound) {
                    return vec![self];
                }
            }
        }
        outside
    }

    /// Tightens `row` by the paths that reach the other row `via` within `bound`.
    #[inline(always)]
    fn tighten_row(&mut self, row: usize, via: usize, bound: Bound) {
        let size = self.size;
        let Ok([ours, theirs]) =
            self.bounds.get_disjoint_mut([row * size..(row + 1) * size, via * size..(via + 1) * size])
        else {
            return;
        };
        for (ours, &onward) in ours.iter_mut().zip(theirs.iter()) {
            *ours = (*ours).min(bound.plus(onward));
        }
    }

    /// Makes the zone canonical again, by Floyd and Warshall.
    fn close(&mut self) {
        for via in 0..self.size {
            for row in 0..self.size {
                let bound = self.get(row, via);
                if bound != Bound::NONE {
                    self.tighten_row(row, via, bound);
                }
            }
        }
    }

    /// The check costs the cube of the size, so even a debug build makes it only on small zones.
    #[inline(always)]
    fn assert_canonical(&self) {
        const LARGEST_CHECKED: usize = 8;
        debug_assert!(self.size > LARGEST_CHECKED || self.is_canonical(), "{self:?} is not canonical");
    }

    fn is_canonical(&self) -> bool {
        let mut closed = self.clone();
        closed.close();
        closed == *self && (0..self.size).all(|row| self.get(row, row) == Bound::ZERO)
    }

    /// Becomes the zone whose rows have these origins in `old`. That resets, drops and adds clocks in one pass.
    pub fn rebuild(&mut self, old: &Zone, origins: &[Origin]) {
        self.size = origins.len();
        self.bounds.clear();
        for left in origins {
            let old_row = &old.bounds[left.row * old.size..][..old.size];
            let bound = |right: &Origin| old_row[right.row].plus(Bound::at_most(left.offset - right.offset));
            self.bounds.extend(origins.iter().map(bound));
        }
        self.assert_canonical();
    }

    /// The zone whose rows have these origins here.
    pub fn with_rows(&self, origins: impl IntoIterator<Item = Origin>) -> Zone {
        let mut zone = Zone::default();
        zone.rebuild(self, &Vec::from_iter(origins));
        zone
    }

    /// Lets `row` have any value, whatever the others have.
    pub fn free(&mut self, row: usize) {
        for other in (0..self.size).filter(|&other| other != row) {
            self.set(row, other, Bound::NONE);
            self.set(other, row, self.get(other, 0));
        }
        self.assert_canonical();
    }

    /// Lets any time pass. If rows are `stopped`, they stand still, and the result is the least zone around the exact
    /// set.
    pub fn delay(&mut self, stopped: &[usize]) {
        for row in (1..self.size).filter(|row| !stopped.contains(row)) {
            self.set(row, 0, Bound::NONE);
            for &still in stopped {
                self.set(row, still, Bound::NONE);
            }
        }
        self.assert_canonical();
    }

    /// Whether `delay` is exact. It is where nothing ties a row in `stopped` to one that runs.
    pub fn is_delayed_exactly(&self, stopped: &[usize]) -> bool {
        let is_free = |left, right| self.get(left, right) == self.get(left, 0).plus(self.get(0, right));
        let mut running = (1..self.size).filter(|row| !stopped.contains(row));
        running.all(|row| stopped.iter().all(|&still| is_free(row, still) && is_free(still, row)))
    }

    /// Widens the zone by values that can do no more than some value in it, as no guard compares a row from below with
    /// more than `lower`, or from above with more than `upper`. This is Extra+LU of Behrmann, Bouyer, Larsen and
    /// Pelánek.
    pub fn extrapolate(&mut self, lower: &[i64], upper: &[i64]) {
        let (size, mut changed) = (self.size, false);
        // Row 0 holds the least values, which all rows are widened by, so it changes last.
        for row in (1..size).chain([0]) {
            let is_past_lower = row > 0 && self.least_value(row) > lower[row];
            for column in (0..size).filter(|&column| column != row) {
                let bound = self.get(row, column);
                let is_past_upper = column > 0 && self.least_value(column) > upper[column];
                let widened = match row {
                    0 if is_past_upper => Bound::below(-upper[column]).min(Bound::ZERO),
                    0 => bound,
                    _ if is_past_lower || is_past_upper || bound.value() > lower[row] => Bound::NONE,
                    _ => bound,
                };
                changed |= widened != bound;
                self.set(row, column, widened);
            }
        }

        if changed {
            self.close();
        }
        self.assert_canonical();
    }

    /// The classic widening by one greatest constant for each row, which keeps what differences of clocks can tell.
    pub fn normalise(&mut self, greatest: &[i64]) {
        for row in 0..self.size {
            for column in (0..self.size).filter(|&column| column != row) {
                let value = self.get(row, column).value();
                if value > greatest[row] {
                    self.set(row, column, Bound::NONE);
                } else if value < -greatest[column] {
                    self.set(row, column, Bound::below(-greatest[column]));
                }
            }
        }
        self.close();
        self.assert_canonical();
    }
}

/// Whether the zone in `inner` lies within that in `outer`. Both have the same clocks.
#[inline]
pub fn is_within(inner: &[u64], outer: &[u64]) -> bool {
    inner.iter().zip(outer).all(|(&inner, &outer)| inner as i64 <= outer as i64)
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::testing::cases;

    #[test]
    fn a_union_is_a_zone_if_its_hull_has_nothing_else() {
        let mut convex = 0;
        for mut random in cases(2_000) {
            let mut narrowed = |mut zone: Zone, count| {
                for _ in 0..count {
                    let bound = Bound::new(random.random_range(-2..=3), random.random());
                    zone.constrain(random.random_range(0..4), random.random_range(0..4), bound);
                }
                zone
            };
            let common = narrowed(Zone::unbounded(4), 4);
            let [one, other] = [(); 2].map(|()| narrowed(common.clone(), 2));
            let bounds = one.bounds.iter().zip(&other.bounds).map(|(&ours, &theirs)| ours.max(theirs)).collect();
            let hull = Zone { size: 4, bounds };
            let is_convex = hull.clone().without(&one).iter().all(|rest| other.includes(rest));
            assert_eq!(one.convex_union(&other), is_convex.then_some(hull));
            convex += usize::from(is_convex && !one.includes(&other) && !other.includes(&one));
        }
        assert!(convex > 0, "no case has two zones that complete each other");
    }
}
