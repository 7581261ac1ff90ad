//! The C-like language of guards, updates and observers.
//!
//! `parse` turns text into `ast`. `check` turns that into `code`, which refers to the cells of a `program` by number.
//! `evaluate` runs code, and `analysis` and `bounds` reason about it. Start at `code`.

pub mod analysis;
pub mod ast;
mod bounds;
pub mod check;
pub mod code;
pub mod composite;
pub mod cursor;
pub mod evaluate;
pub mod forks;
mod interval;
pub mod lexer;
pub mod mentions;
pub mod operators;
pub mod parse;
pub mod print;
pub mod program;
pub mod types;

/// The two forms of the language.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Native,
    /// UPPAAL's own, in which the words that obscov adds are ordinary names. A plain `int` variable has 16 bits, any
    /// number can be stored in a `bool`, `<<` drops the bits that do not fit, and a statement may do nothing.
    Uppaal,
}
