//! The syntax of JavaScript, as far as scripts may use it. obscov's own language looks alike, but differs in its
//! words, its strings and where a statement ends.

pub mod ast;
mod parser;
mod tokens;

pub use parser::parse;
pub use tokens::unsupported;
