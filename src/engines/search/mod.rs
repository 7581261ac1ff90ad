//! Explores model × observer to find which items are feasible, and a shortest path to each.

#[cfg(test)]
mod commuting_twin;
mod discrete;
mod exploration;
mod levels;
mod record;
pub mod sequential;
mod settings;
mod space;
pub mod steering;
mod table;
mod timed;

pub use self::exploration::{Exploration, begin};
pub use self::settings::{Bounds, Ending, Progress, Settings};
