//! The tokens of DOT.

use logos::{Lexer, Logos};

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"\s+")]
#[logos(skip(r"(//|#)[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
pub enum Kind {
    /// A name or a numeral. Graphviz cuts `2nd` and `1e-05` in two, with a warning, which no writer means.
    #[regex(r"[A-Za-z0-9_.[^\x00-\x7F\s]]+|-[0-9.]+|[0-9.]+[eE][-+][0-9]+")]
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

/// Why no token begins at the start of `rest`.
pub fn problem(rest: &str) -> &'static str {
    if rest.starts_with(['"', '<']) {
        "this label is never closed"
    } else if rest.starts_with("/*") {
        "this comment is never closed"
    } else {
        "unexpected character: a name or label that has it needs double quotes"
    }
}
