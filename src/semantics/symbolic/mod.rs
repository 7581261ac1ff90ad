//! The symbolic semantics: what a model does when its values are terms instead of numbers. No solver is called here.
//!
//! Start at [`Frame`], the transition relation of one step, which an [`Unrolling`] repeats. A frame is built by running
//! the edges' code in the [`Executor`], which makes [`Terms`] and records in a log what the code did.

mod executor;
pub mod frame;
mod log;
mod terms;
mod unrolling;

pub use self::executor::{Executor, Host, MAX_SYMBOLIC_ITERATIONS};
pub use self::frame::{Frame, InputOf, StepFilter};
pub use self::log::{Log, SymbolicMessage};
pub use self::terms::{Assignment, FALSE, FIRST_EPOCH, Meaning, Node, STATE_EPOCH, TRUE, Term, Terms, Values};
pub use self::unrolling::Unrolling;
