//! How time passes in one state, and how a zone crosses a step from one state to the next.

use std::borrow::Cow;
use std::ops::Deref;

use smallvec::SmallVec;

use super::lu_bounds::{LuBounds, UNLIMITED, UNUSED};
use super::time::Time;
use super::values::ClockValues;
use super::zone::{Origin, Zone};
use super::{Bound, Clock, Constraint, Reset};
use crate::base::error::Result;
use crate::model::Urgency;
use crate::semantics::stepper::Stepper;

/// The clock that a monitor adds: the time since the test began. It has the last of a context's rows. A monitor's zone
/// may have further rows for the observers' tokens, which run and are never reset.
pub const TEST_CLOCK: Clock = Clock::MAX;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ZoneMode {
    /// Zones are in whole units, and as wide as reachability allows.
    #[default]
    Reachability,
    /// Zones are in ticks, have the test's clock, and keep apart whatever can behave differently.
    Monitoring,
}

/// The zones of one step. A caller that keeps them from step to step saves their allocation.
#[derive(Default)]
pub struct Crossing {
    /// The part of the source's zone that meets the guard.
    guarded: Zone,
    pub arrived: Zone,
}

/// What the locations of one state mean for the clocks: which are active, their bounds, and how time may pass.
#[derive(Clone, Default)]
pub struct ClockContext {
    mode: ZoneMode,
    /// The clock of each row of a zone here: the zero clock, and the active ones in order.
    rows: Vec<Clock>,
    /// The LU bounds of each row.
    lower: Vec<i64>,
    upper: Vec<i64>,
    /// Both bounds of any further rows that a zone has.
    further: i64,
    pub invariant: Vec<Constraint>,
    pub may_delay: bool,
    pub stopped: Vec<Clock>,
    /// Scratch space for each clock's bounds, once for each location that has some for it.
    gathered: Vec<(Clock, LuBounds)>,
}

impl ClockContext {
    /// Makes this the context of `state`, and tells whether the state is within its invariants, clocks aside.
    pub fn fill(&mut self, stepper: &mut Stepper, state: &[u64], mode: ZoneMode) -> Result<bool> {
        let (semantics, model) = (stepper.semantics, &*stepper.semantics.model);
        if !stepper.read_invariants(state, &mut self.invariant, &mut self.stopped)? {
            return Ok(false);
        }

        self.mode = mode;
        self.gathered.clone_from(&semantics.clock_bounds.everywhere);
        for &own @ (_, lu) in &semantics.clock_bounds.of_observers {
            match mode {
                ZoneMode::Reachability => self.gathered.push(own),
                ZoneMode::Monitoring => self.further = self.further.max(lu.either() * Time::TICKS_PER_UNIT),
            }
        }
        let mut is_urgent = false;
        for location in semantics.locations(state) {
            self.gathered.extend(&semantics.clock_bounds.by_location[location]);
            is_urgent |= model.locations[location].urgency != Urgency::Normal;
        }
        self.may_delay = !is_urgent && !stepper.has_urgent_step(state)?;
        self.lay_out_rows();
        Ok(true)
    }

    /// Gives each of the gathered clocks one row, with the greatest of its bounds.
    #[inline]
    fn lay_out_rows(&mut self) {
        self.gathered.sort_unstable_by_key(|&(clock, _)| clock);
        self.gathered.insert(0, (0, LuBounds::both(0)));
        if self.mode == ZoneMode::Monitoring {
            self.gathered.push((TEST_CLOCK, LuBounds::both(UNLIMITED)));
        }

        self.rows.clear();
        self.lower.clear();
        self.upper.clear();
        for same_clock in self.gathered.chunk_by(|a, b| a.0 == b.0) {
            let (clock, first) = same_clock[0];
            let mut lu = same_clock[1..].iter().fold(first, |greatest, &(_, own)| greatest.raised(own));
            if self.mode == ZoneMode::Monitoring {
                lu = LuBounds::both(lu.either().saturating_mul(Time::TICKS_PER_UNIT).min(UNLIMITED));
            }
            self.rows.push(clock);
            self.lower.push(lu.lower);
            self.upper.push(lu.upper);
        }
    }

    /// Makes extrapolation forget the value of `clock`.
    pub fn forget_clock(&mut self, clock: Clock) {
        if let Some(row) = self.row(clock) {
            (self.lower[row], self.upper[row]) = (UNUSED, UNUSED);
        }
    }

    /// For each clock that a guard may wait for, its greatest value in `zone`, up to the last that is waited for.
    pub fn progress<'c>(&'c self, zone: &'c Zone) -> impl Iterator<Item = (Clock, i64)> + 'c {
        (1..self.rows.len()).map(|row| (self.rows[row], zone.get(row, 0).value().min(self.lower[row])))
    }

    /// Whether time can pass here without end.
    pub fn is_endless(&self) -> bool {
        let limits_delay = |constraint: &Constraint| {
            constraint.left != 0
                && !self.stopped.contains(&constraint.left)
                && (constraint.right == 0 || self.stopped.contains(&constraint.right))
        };
        self.may_delay && !self.invariant.iter().any(limits_delay)
    }

    fn scale(&self) -> i64 {
        if self.mode == ZoneMode::Monitoring { Time::TICKS_PER_UNIT } else { 1 }
    }

    #[inline]
    pub fn row(&self, clock: Clock) -> Option<usize> {
        self.rows.binary_search(&clock).ok()
    }

    #[inline]
    fn in_rows(&self, constraint: &Constraint) -> (usize, usize, Bound) {
        let row = |clock| self.row(clock).expect("a clock that is compared is active");
        (row(constraint.left), row(constraint.right), constraint.bound.scaled(self.scale()))
    }

    #[inline]
    pub fn values<'z>(&'z self, zone: &'z Zone) -> ClockValues<'z> {
        ClockValues::new(&self.rows, self.scale(), zone)
    }

    /// Keeps the part of `zone` that meets `constraints`, and tells whether there is one.
    #[inline]
    pub fn restrict(&self, zone: &mut Zone, constraints: &[Constraint]) -> bool {
        constraints
            .iter()
            .map(|constraint| self.in_rows(constraint))
            .all(|(left, right, bound)| zone.constrain(left, right, bound))
    }

    /// The zone with all clocks at zero; `None` if the invariant forbids that.
    pub fn first_zone(&self) -> Option<Zone> {
        let mut zone = Zone::default();
        zone.rebuild(&Zone::point(), &vec![Origin { row: 0, offset: 0 }; self.rows.len()]);
        self.restrict(&mut zone, &self.invariant).then_some(zone)
    }

    /// Takes `zone`, a zone of this state, across a step with the clock `guard`, and tells whether the clocks allow the
    /// step. If so, `crossing.arrived` is the zone just after it, before any time passes.
    ///
    /// `fire` is called only if the guard can be met, as the step's update may fault. It gives the target's context and
    /// the step's resets, or `None` if the target is outside its invariants.
    #[inline]
    pub fn cross<'r, C: Deref<Target = ClockContext>>(
        &self,
        zone: &Zone,
        guard: &[Constraint],
        crossing: &mut Crossing,
        fire: impl FnOnce() -> Result<Option<(C, &'r [Reset])>>,
    ) -> Result<bool> {
        // Most guards have one constraint that the zone misses, which shows without a copy of the zone.
        let mut bounds = guard.iter().map(|constraint| self.in_rows(constraint));
        if !bounds.all(|(left, right, bound)| zone.allows(left, right, bound)) {
            return Ok(false);
        }
        crossing.guarded.copy_from(zone);
        if !self.restrict(&mut crossing.guarded, guard) {
            return Ok(false);
        }
        Ok(fire()?.is_some_and(|(target, resets)| target.arrive(self, crossing, resets)))
    }

    /// Applies `resets` to the guarded zone of `source`, and tells whether any of the result meets the invariant here.
    fn arrive(&self, source: &ClockContext, crossing: &mut Crossing, resets: &[Reset]) -> bool {
        let origin = |&clock: &Clock| {
            let Reset { source: earlier, offset, .. } = Reset::of(clock, resets);
            let row = source.row(earlier).expect("an active clock has its value from one that was active");
            Origin { row, offset: offset * self.scale() }
        };
        let mut origins: SmallVec<[Origin; 32]> = self.rows.iter().map(origin).collect();
        origins.extend((source.rows.len()..crossing.guarded.size()).map(Origin::from));
        crossing.arrived.rebuild(&crossing.guarded, &origins);
        self.restrict(&mut crossing.arrived, &self.invariant)
    }

    fn stopped_rows(&self) -> Vec<usize> {
        self.stopped.iter().filter_map(|&clock| self.row(clock)).collect()
    }

    /// False if stopwatches would make `pass_time` add values that no run has.
    pub fn passes_time_exactly(&self, zone: &Zone) -> bool {
        !self.may_delay || self.stopped.is_empty() || zone.is_delayed_exactly(&self.stopped_rows())
    }

    /// Lets time pass in a part of `zone` where that is exact: where each stopwatch has its least value. If one has no
    /// least value, no time passes.
    pub fn pass_time_in_part(&self, zone: &mut Zone) {
        for row in self.stopped_rows() {
            let least = zone.get(0, row);
            if least.is_strict() {
                return;
            }
            zone.constrain(row, 0, Bound::at_most(-least.value()));
        }
        self.pass_time(zone);
    }

    /// Adds the clock values that any delay within the invariant leads to.
    pub fn pass_time(&self, zone: &mut Zone) {
        if self.may_delay {
            zone.delay(&self.stopped_rows());
            self.restrict(zone, &self.invariant);
        }
    }

    /// Widens `zone` so that only finitely many can turn up. That is sound only where no clocks are compared with each
    /// other.
    pub fn extrapolate(&self, zone: &mut Zone) {
        zone.extrapolate(&self.for_all_rows(&self.lower, zone), &self.for_all_rows(&self.upper, zone));
    }

    #[inline]
    fn for_all_rows<'b>(&self, bounds: &'b [i64], zone: &Zone) -> Cow<'b, [i64]> {
        let mut bounds = Cow::Borrowed(bounds);
        if zone.size() > bounds.len() {
            bounds.to_mut().resize(zone.size(), self.further);
        }
        bounds
    }

    /// Like `extrapolate`, but sound for any model. `zone` is split along the diagonal constraints `differences`, and
    /// each piece is widened within its side of them. After Bengtsson and Yi.
    pub fn split_and_normalise(&self, zone: Zone, differences: &[Constraint]) -> Vec<Zone> {
        let part_on = |side: Constraint, mut zone: Zone| self.restrict(&mut zone, &[side]).then_some(zone);
        let mut pieces = vec![zone];
        for &difference in differences {
            for piece in std::mem::take(&mut pieces) {
                pieces.extend(part_on(difference, piece.clone()));
                pieces.extend(part_on(difference.negated(), piece));
            }
        }

        let greatest: Vec<i64> = self.lower.iter().zip(&self.upper).map(|(&lower, &upper)| lower.max(upper)).collect();
        for piece in &mut pieces {
            let side_of = |own: &Constraint| if self.values(piece).excludes(own) { own.negated() } else { *own };
            let sides = Vec::from_iter(differences.iter().map(side_of));
            piece.normalise(&self.for_all_rows(&greatest, piece));
            self.restrict(piece, &sides);
        }
        pieces
    }
}
