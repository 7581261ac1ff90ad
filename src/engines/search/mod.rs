//! Explicit-state search.
//!
//! `Exploration` searches model × observer on all threads, to find which items are feasible and a shortest path to
//! each. It is tuned for millions of states: see `levels`. For every other search of states, `sequential` has one plain
//! loop over any `TransitionSystem`. Where a space is too large for either, `steering` and `roaming` try random walks.

mod along_path;
#[cfg(test)]
mod commuting_twin;
mod discrete;
mod exploration;
mod levels;
mod pruning;
mod record;
pub mod roaming;
pub mod sequential;
mod settings;
mod space;
pub mod steering;
mod table;
mod timed;
mod timing;

pub use self::along_path::runs_along;
pub use self::exploration::{Exploration, begin};
pub use self::settings::{Bounds, Ending, Pause, Progress, Settings, Work};
pub use self::timing::timed_witnesses;
