//! The tokens of DOT.

use std::ops::Range;
use std::sync::Arc;

use logos::{Lexer, Logos};

use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"\s+")]
#[logos(skip(r"(//|#)[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
pub enum Kind {
    #[regex(r"[A-Za-z0-9_.[^\x00-\x7F\s]]+|-[0-9.]+")]
    Word,
    #[regex(r#""([^"\\]|\\(.|\n))*""#)]
    Quoted,
    #[token("<", html)]
    Html,
    #[regex(r"->|--|[{}\[\];,=:+]")]
    Symbol,
    End,
}

/// An HTML string runs to the `>` that balances its `<`.
fn html(lexer: &mut Lexer<Kind>) -> bool {
    let mut open = 1;
    for (offset, byte) in lexer.remainder().bytes().enumerate() {
        open += i32::from(byte == b'<') - i32::from(byte == b'>');
        if open == 0 {
            lexer.bump(offset + 1);
            return true;
        }
    }
    false
}

pub struct Token {
    pub kind: Kind,
    pub range: Range<usize>,
}

/// The tokens of `file`, and a last one of kind `End`.
pub fn tokens(file: &Arc<SourceFile>) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    for (kind, range) in Kind::lexer(&file.text).spanned() {
        let Ok(kind) = kind else {
            let opens_a_label = file.text[range.start..].starts_with(['"', '<']);
            let problem = if opens_a_label { "this label is never closed" } else { "unexpected character" };
            return Err(Error::at(&file.span(range), problem));
        };
        tokens.push(Token { kind, range });
    }
    let end = file.text.trim_end().len();
    tokens.push(Token { kind: Kind::End, range: end..end });
    Ok(tokens)
}
