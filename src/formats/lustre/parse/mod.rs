//! The grammar of JKind, with the spellings of Kind 2 and of Lustre v4 and v6 for the same things.
//!
//! Start at `program`. A word that only some dialects reserve may be a name. It is refused, by what it stands for, only
//! where no name would fit.

mod declarations;
mod expressions;
mod tokens;

use std::sync::Arc;

pub use self::expressions::{Level, OPERATORS};
use super::syntax::Program;
use super::unsupported;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Text};
use crate::model::lang::ast::Name;
use crate::model::lang::cursor::Cursor;

struct Lustre;

type Parser<'a> = Cursor<'a, Lustre>;

const KEYWORDS: &[&str] = &[
    "and", "assert", "bool", "condact", "const", "div", "else", "false", "fby", "function", "if", "int", "let", "mod",
    "node", "not", "or", "pre", "real", "returns", "tel", "then", "true", "type", "var", "xor",
];

pub fn program(file: &Arc<SourceFile>) -> Result<Program> {
    let text = Text::verbatim(file.span(0..file.text.len()));
    Parser::new(Lustre, &text, tokens::tokens(&text)?).program()
}

/// The part of Lustre that `token` belongs to, if that part is not read.
pub fn unsupported_part(token: &str) -> Option<&'static str> {
    Some(match token {
        "real" | "floor" => "reals",
        "when" | "current" | "merge" | "activate" | "restart" | "every" => "clocks",
        "contract" | "con" => "contracts",
        "automaton" => "automata",
        "forall" | "exists" => "quantifiers",
        "any" | "choose" => "nondeterministic choices",
        "include" => "included files",
        "package" | "model" | "::" => "packages",
        "extern" | "imported" | "unsafe" => "nodes without a body",
        "map" | "red" | "fill" | "fillred" | "boolred" => "array iterators",
        ".." | "|" => "slices and concatenations of arrays",
        "#" | "nor" => "the operators `#` and `nor`",
        "subtype" => "refinement types",
        "frame" => "frame blocks",
        "reachable" | "provided" => "reachability and conditional properties",
        _ if regex!(r"^u?int(8|16|32|64)$").is_match(token) => "machine integers",
        _ => return None,
    })
}

impl Parser<'_> {
    fn is_name(&self, ahead: usize) -> bool {
        self.is_word(ahead) && !KEYWORDS.contains(&self.peek(ahead))
    }

    fn identifier(&mut self) -> Result<Name> {
        if !self.is_name(0) {
            return Err(self.refusal("a name"));
        }
        let span = self.span();
        Ok(Name::new(self.advance(), &span))
    }

    fn require(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.refusal(&format!("`{token}`"))) }
    }

    /// The error for a next token that is not the `expected` one.
    fn refusal(&self, expected: &str) -> Error {
        self.refuse_unsupported().err().unwrap_or_else(|| self.unexpected(expected))
    }

    fn refuse_unsupported(&self) -> Result<()> {
        unsupported_part(self.peek(0)).map_or(Ok(()), |part| Err(unsupported(&self.span(), part)))
    }

    /// Any number of `rule`, with commas between them, and then `close`.
    fn up_to<T>(&mut self, close: &str, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let items = if self.at(close) { Vec::new() } else { self.separated(rule)? };
        self.require(close)?;
        Ok(items)
    }

    /// One or more of `rule` and then `}`. The dialects part them by commas or by semicolons.
    fn fields<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while (self.accept(";") || self.accept(",")) && !self.at("}") {
            items.push(rule(self)?);
        }
        self.require("}")?;
        Ok(items)
    }
}
