//! Neighbouring processes whose moves together touch so few bits that a table can list the enabled ones for each value of
//! those bits. One look-up then saves one for each process, and one for each move that is disabled.

use std::ops::Range;

use super::LISTED_AT_ONCE;
use super::plan::MovePlan;

const MOST_BITS: u32 = 15;
/// The bits must lie in this many runs, so that a few shifts put them side by side.
const MOST_RUNS: usize = 3;
/// Each thread has a table for each crew.
const MOST_TABLES: usize = 32;

pub struct Crew {
    pub processes: Range<usize>,
    pub first_move: u32,
    /// `None` if the processes have no table.
    pub index: Option<Index>,
}

/// For each run of bits, how far it is shifted down and the bits that it then has.
#[derive(Clone, Copy)]
pub struct Index([(u32, u64); MOST_RUNS]);

/// The moves of a crew that are enabled in one state.
#[derive(Clone, Copy, Default)]
pub struct Roll {
    /// From the crew's first move.
    pub offsets: [u8; LISTED_AT_ONCE],
    /// `None` until it has been worked out.
    pub count: Option<u8>,
}

impl Index {
    fn new(mut bits: u64) -> Option<Index> {
        let (mut runs, mut used) = ([(0, 0); MOST_RUNS], 0);
        (bits.count_ones() <= MOST_BITS).then_some(())?;
        for run in &mut runs {
            let first = bits.trailing_zeros() % u64::BITS;
            let length = (bits >> first).trailing_ones();
            let mask = (1 << length) - 1;
            *run = (first.saturating_sub(used), mask << used);
            (bits, used) = (bits & !(mask << first), used + length);
        }
        (bits == 0).then_some(Index(runs))
    }

    #[inline(always)]
    pub fn of(self, state: u64) -> usize {
        self.0.iter().fold(0, |index, (shift, mask)| index | state >> shift & mask) as usize
    }

    pub fn count(self) -> usize {
        self.of(u64::MAX) + 1
    }
}

/// What is known of one process: the bits that its moves touch, their numbers, and the most that one location has.
pub struct Member {
    pub bits: u64,
    pub moves: Range<u32>,
    pub most_moves: u32,
}

/// All processes in their order. There are tables only if a state is one word and the `plan` is whole.
pub fn crews(plan: &MovePlan, members: &[Member], state_words: usize) -> Vec<Crew> {
    let index_of = |own: &[Member]| {
        let (moves, most) = (own[own.len() - 1].moves.end - own[0].moves.start, own.iter().map(|one| one.most_moves));
        let fits = moves <= u32::from(u8::MAX) && most.sum::<u32>() as usize <= LISTED_AT_ONCE;
        Index::new(own.iter().fold(0, |bits, one| bits | one.bits)).filter(|_| fits)
    };
    let (mut crews, mut first) = (Vec::<Crew>::new(), 0);
    while first < members.len() {
        let may_have_table = state_words == 1 && plan.is_whole && crews.len() < MOST_TABLES;
        let ends = (first + 2..=members.len().min(first + LISTED_AT_ONCE)).rev().filter(|_| may_have_table);
        let largest = ends.filter_map(|end| Some((end, Some(index_of(&members[first..end])?)))).next();
        let (end, index) = largest.unwrap_or((first + 1, None));
        match crews.last_mut().filter(|last| last.index.is_none() && index.is_none()) {
            Some(last) => last.processes.end = end,
            None => crews.push(Crew { processes: first..end, first_move: members[first].moves.start, index }),
        }
        first = end;
    }
    crews
}
