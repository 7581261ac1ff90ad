//! Splits text into tokens. No word is reserved: the parser recognises keywords by their position.

use std::ops::Range;

use logos::{FilterResult, Lexer, Logos};

use super::Dialect;
use crate::base::error::{Error, Result};
use crate::base::source::Text;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
pub enum Kind {
    #[regex(r"[\p{XID_Start}_$][\p{XID_Continue}$]*")]
    Word,
    #[regex(r"[0-9]+|0[xX][0-9a-fA-F]+")]
    Number,
    #[regex(r"[0-9]+\.[0-9]+([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+")]
    Decimal,
    #[regex(r#""[^"\n]*""#)]
    Quoted,
    #[regex(r"[-+*/%&|^<>=!:]=|<<=|>>=|===|!==|<<|>>|<\?|>\?|\+\+|--|\*\*|&&|\|\||\.\.|->")]
    #[regex(r"[-+*/%&|^<>=!~?:;,.()\[\]{}'\\]")]
    Symbol,
    #[token("/*", skip_comment)]
    Comment,
    End,
}

fn skip_comment(lexer: &mut Lexer<Kind>) -> FilterResult<(), ()> {
    match lexer.remainder().find("*/") {
        Some(length) => {
            lexer.bump(length + 2);
            FilterResult::Skip
        }
        None => FilterResult::Error(()),
    }
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub range: Range<usize>,
    /// Where the token begins as messages show it. This may include a prefix that the lexer has skipped.
    pub span_start: usize,
}

impl Token {
    pub fn new(kind: Kind, range: Range<usize>) -> Token {
        Token { kind, span_start: range.start, range }
    }
}

pub fn tokens(text: &Text, dialect: Dialect) -> Result<Vec<Token>> {
    let mut lexer = Kind::lexer(&text.value);
    let mut tokens = Vec::new();
    while let Some(found) = lexer.next() {
        let kind = match (dialect, lexer.slice()) {
            (Dialect::Native, "'") if !is_rate_mark(lexer.remainder()) => take_quoted(&mut lexer),
            (Dialect::Native, _) => found.ok(),
            (Dialect::Uppaal, "\\") if lexer.remainder().trim_start_matches([' ', '\t']).starts_with('\n') => continue,
            (Dialect::Uppaal, _) => extend_as_uppaal_does(&mut lexer, found.ok()),
        };
        let Some(kind) = kind else {
            return Err(Error::at(&text.span_of(lexer.span()), why_refused(lexer.slice())));
        };
        tokens.push(Token::new(kind, lexer.span()));
    }
    Ok(tokens)
}

/// In UPPAAL, a name may hold `#`, a string may have several lines, and the old syntax has `=<` and `=>`.
fn extend_as_uppaal_does(lexer: &mut Lexer<Kind>, found: Option<Kind>) -> Option<Kind> {
    let rest = lexer.remainder();
    match found {
        Some(Kind::Word) => {
            let is_in_name = |next: char| next.is_alphanumeric() || "_$#".contains(next);
            lexer.bump(rest.len() - rest.trim_start_matches(is_in_name).len());
        }
        Some(Kind::Symbol) if lexer.slice() == "=" && rest.starts_with(['<', '>']) => lexer.bump(1),
        None if lexer.slice().starts_with('"') => {
            lexer.bump(rest.find('"')? + 1);
            return Some(Kind::Quoted);
        }
        _ => {}
    }
    found
}

/// Extends an apostrophe to the next one on its line.
fn take_quoted(lexer: &mut Lexer<Kind>) -> Option<Kind> {
    let rest = lexer.remainder();
    let length = rest.find(['\'', '\n']).filter(|&end| rest[end..].starts_with('\''))?;
    lexer.bump(length + 1);
    Some(Kind::Quoted)
}

/// Why `text` is no token.
pub fn why_refused(text: &str) -> String {
    match text {
        "/*" => "this comment is never closed".into(),
        _ if text.starts_with(['"', '\'']) => "this quote is never closed".into(),
        _ => format!("unexpected character `{text}`"),
    }
}

/// An apostrophe opens a quoted name, except in a clock's rate: `x' == 0`.
fn is_rate_mark(following: &str) -> bool {
    following.trim_start().starts_with("==")
}
