//! The C-like language of guards, updates and observers: from text to checked code, and running that code.

pub mod analysis;
pub mod ast;
mod bounds;
pub mod check;
pub mod code;
mod dialect;
pub mod evaluate;
mod interval;
mod lexer;
pub mod mentions;
pub mod operators;
pub mod parse;
pub mod program;
pub mod types;

pub use dialect::Dialect;
