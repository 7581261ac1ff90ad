//! The clocks of the tokens of one run, as the times at which they were reset.
//!
//! A token may be present with many values. Where a trace has exact times, each is a number. Otherwise it is a further
//! row of the run's zone, which keeps how it relates to the model's clocks and to the other resets.

use smallvec::SmallVec;

use crate::base::OrderedSet;
use crate::criteria::Observer;
use crate::criteria::tokens::{LiveId, TokenSet};
use crate::semantics::clocks::time::Time;
use crate::semantics::clocks::zone::{Origin, Zone};
use crate::semantics::clocks::{Bound, Clock};

/// A run follows at most this many tokens that have clocks.
const MOST_INSTANCES: usize = 10_000;
/// The same for resets whose times are not known exactly. Each step costs the cube of their number.
pub const MOST_ROWS: usize = 48;
/// A step that the trace does not show may repeat without end, so it adds a row only to fewer than this.
pub const MOST_ROWS_UNSEEN: usize = 6;

/// When a clock was reset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stamp {
    /// So long ago that the clock is past every number that it is compared with.
    LongAgo,
    /// At this time of the test, in ticks.
    At(i64),
    /// The clock has the value of this one among the further rows. Earlier resets have lower numbers.
    Row(usize),
}

/// A token, with a stamp for each of its active clocks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instance {
    pub token: LiveId,
    pub stamps: SmallVec<[Stamp; 1]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stamps {
    /// Sorted. The run's set of tokens has each of these too.
    pub instances: Vec<Instance>,
    /// How many rows the run's zone has after that of the test's clock.
    pub rows: usize,
    /// Whether some token was not followed, so that the run may have covered more than it says.
    pub has_lost_tokens: bool,
}

impl Stamps {
    /// Those of `tokens` at the start of a test.
    pub fn at_start(observer: &Observer, tokens: &TokenSet) -> Stamps {
        let at_zero =
            |token| Instance { token, stamps: observer.active_clocks(token).iter().map(|_| Stamp::At(0)).collect() };
        let instances = observer.timed_tokens(tokens.blocks()).into_iter().map(at_zero);
        Stamps { instances: instances.filter(|instance| !instance.stamps.is_empty()).collect(), ..Stamps::default() }
    }

    pub fn test_row(&self, zone: &Zone) -> usize {
        zone.size() - 1 - self.rows
    }

    /// The instances of `token`. It has none if it reads no clock.
    pub fn of(&self, token: LiveId) -> &[Instance] {
        let from_first = &self.instances[self.instances.partition_point(|own| own.token < token)..];
        &from_first[..from_first.partition_point(|own| own.token == token)]
    }

    /// The row whose value, less the given ticks, is that of a clock with this stamp. `None` if that was long ago.
    pub fn origin(&self, stamp: Stamp, zone: &Zone) -> Option<Origin> {
        match stamp {
            Stamp::LongAgo => None,
            Stamp::At(ticks) => Some(Origin { row: self.test_row(zone), offset: -ticks }),
            Stamp::Row(number) => Some((self.test_row(zone) + 1 + number).into()),
        }
    }

    /// The stamp of a clock that is reset now, in the `zone` just after a step. `None` if that would take a row, and
    /// there are `most_rows` already.
    pub fn now(&mut self, zone: &mut Zone, most_rows: usize) -> Option<Stamp> {
        let earliest = -zone.get(0, self.test_row(zone)).value();
        if zone.get(self.test_row(zone), 0) == Bound::at_most(earliest) {
            return Some(Stamp::At(earliest));
        }
        let has_row_at_zero = self.rows > 0 && zone.get(zone.size() - 1, 0) == Bound::ZERO;
        if !has_row_at_zero {
            self.has_lost_tokens |= self.rows >= most_rows;
            (self.rows < most_rows).then(|| self.add_row(zone, 0.into()))?;
        }
        Some(Stamp::Row(self.rows - 1))
    }

    pub fn add_row(&mut self, zone: &mut Zone, origin: Origin) {
        *zone = zone.with_rows((0..zone.size()).map(Origin::from).chain([origin]));
        self.rows += 1;
    }

    /// Makes each exact stamp a row, for when the time of the test is about to be forgotten.
    pub fn leave_test_clock(&mut self, zone: &mut Zone) {
        let mut is_exact = self.instances.iter().flat_map(|own| &own.stamps).map(|stamp| matches!(stamp, Stamp::At(_)));
        if !is_exact.any(|is| is) {
            return;
        }
        let mut kept = OrderedSet::from_iter(self.instances.iter().flat_map(|own| own.stamps.clone()));
        kept.shift_remove(&Stamp::LongAgo);
        kept.sort_unstable();
        self.has_lost_tokens |= kept.len() > MOST_ROWS;
        kept.truncate(MOST_ROWS);
        self.make_rows(zone, &kept);
    }

    /// Drops the tokens whose clocks need a row.
    pub fn drop_rows(&mut self, zone: &mut Zone) {
        if self.rows > 0 {
            self.instances.retain(|own| !own.stamps.iter().any(|stamp| matches!(stamp, Stamp::Row(_))));
            self.has_lost_tokens = true;
            self.make_rows(zone, &OrderedSet::default());
        }
    }

    /// Gives the run a form that depends only on what its tokens can still do.
    pub fn tidy(&mut self, observer: &Observer, zone: &mut Zone) {
        let mut instances = std::mem::take(&mut self.instances);
        for instance in &mut instances {
            for (stamp, &clock) in instance.stamps.iter_mut().zip(observer.active_clocks(instance.token)) {
                let greatest = Bound::at_most(-observer.use_of(clock).greatest * Time::TICKS_PER_UNIT);
                if self.least_value(*stamp, zone) < greatest {
                    *stamp = Stamp::LongAgo;
                }
            }
        }
        instances.sort_unstable();
        instances.dedup();
        for same_token in instances.chunk_by(|one, other| one.token == other.token) {
            let needed = self.needed(observer, same_token, zone);
            self.instances.extend_from_slice(needed);
        }
        self.has_lost_tokens |= self.instances.len() > MOST_INSTANCES;
        self.instances.truncate(MOST_INSTANCES);

        let stamps = self.instances.iter().flat_map(|own| &own.stamps).copied();
        let mut used = OrderedSet::from_iter(stamps.filter(|stamp| matches!(stamp, Stamp::Row(_))));
        if used.len() < self.rows {
            used.sort_unstable();
            self.make_rows(zone, &used);
        }
    }

    /// The bound on zero less the clock, so that a greater least value gives a tighter bound.
    fn least_value(&self, stamp: Stamp, zone: &Zone) -> Bound {
        let of = |origin: Origin| zone.get(0, origin.row).plus(Bound::at_most(-origin.offset));
        self.origin(stamp, zone).map_or(Bound(-Bound::NONE.0), of)
    }

    /// Of the instances of one token whose one clock is bounded from only one side, the oldest or the youngest can do all
    /// that the others can.
    fn needed<'i>(&self, observer: &Observer, instances: &'i [Instance], zone: &Zone) -> &'i [Instance] {
        let &[clock]: &[Clock] = observer.active_clocks(instances[0].token) else { return instances };
        let youth = |instance: &&Instance| (self.least_value(instance.stamps[0], zone), instance.stamps[0]);
        let best = match observer.use_of(clock) {
            own if !own.has_upper_bound => instances.iter().min_by_key(youth),
            own if !own.has_lower_bound => instances.iter().max_by_key(youth),
            _ => None,
        };
        best.map_or(instances, std::slice::from_ref)
    }

    /// Gives the zone one further row for each of `kept` and no others. Tokens that need another row are dropped, and so
    /// are those with another exact stamp if `kept` has one.
    fn make_rows(&mut self, zone: &mut Zone, kept: &OrderedSet<Stamp>) {
        let further = Vec::from_iter(kept.iter().filter_map(|&stamp| self.origin(stamp, zone)));
        *zone = zone.with_rows((0..=self.test_row(zone)).map(Origin::from).chain(further));
        self.rows = kept.len();

        let keeps_exact_ones = !kept.iter().any(|stamp| matches!(stamp, Stamp::At(_)));
        let renumber = |stamp: &mut Stamp| match (kept.get_index_of(stamp), *stamp) {
            (Some(number), _) => {
                *stamp = Stamp::Row(number);
                true
            }
            (None, other) => other == Stamp::LongAgo || (keeps_exact_ones && matches!(other, Stamp::At(_))),
        };
        self.instances.retain_mut(|instance| instance.stamps.iter_mut().all(renumber));
        self.instances.sort_unstable();
    }
}
