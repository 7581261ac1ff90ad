//! The limits of the B reader. `docs/limits.md` states those that a user can meet.

use std::ops::Range;

use crate::base::budget::Budget;

/// Tokens of a machine once its definitions are expanded, and nodes once its calls are inlined.
pub const NODES: usize = 2_000_000;
/// Files, and instances of machines.
pub const FILES: usize = 200;
/// Members of a set that is listed one by one.
pub const LISTED: u64 = 200_000;
/// Steps in working out the code of one operation, or the constants.
pub const EFFORT: u64 = 20_000_000;
/// Operations on scalars in that code.
pub const TERMS: usize = 1_000_000;
/// Choices of constants and initial states that are listed. The solver gets any more.
pub const INITIAL_STATES: usize = 65_536;
/// Operations that the search for them evaluates.
pub const SEARCH_EFFORT: u64 = 100_000_000;
/// Possible members of a set that has a bit for each, and keys of a function that has a slot for each.
pub const UNIVERSE: u64 = 4_096;
/// The default of `--max-members`.
pub const MEMBERS: u64 = 16;
/// Turns of a loop whose condition is known before the step.
pub const KNOWN_TURNS: u64 = 100_000;
/// Members that a stated bound can give a set which is kept as a sorted list.
pub const SORTED: u64 = 32;
/// Integers in a range that is listed whole although its ends depend on the state.
pub const OPEN_RANGE: u64 = 1_024;
/// Turns of a loop whose condition depends on the state, for each of `--max-members`.
pub const TURNS_PER_MEMBER: u64 = 8;
/// Levels of operations on scalars within each other.
pub const DEPTH: usize = 2_000;

/// Whether work whose count has just gone through `steps` must stop. It looks at the clock only now and then.
pub fn is_cut(budget: &Budget, steps: Range<u64>) -> bool {
    const STEPS_PER_LOOK: u64 = 1_024;
    (steps.start == 0 || steps.start / STEPS_PER_LOOK != steps.end / STEPS_PER_LOOK) && budget.cut(0).is_some()
}
