//! The tokens of a script, and the values of its literals.

use logos::Logos;

use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::base::source::{Span, Text};
use crate::formats::graphwalker::drawing::DROPPED_COMMENT_BYTE;
use crate::formats::graphwalker::names::GLOBAL;
use crate::model::lang::ast::Name;
use crate::model::lang::cursor::Cursor;
use crate::model::lang::lexer::{Kind, Token, why_refused};

const SUPPORTED: &str = "scripts may use booleans, integers and strings, with `=`, `+`, `-`, `*`, `%`, `++`, `+=`, \
    comparisons, `!`, `&&`, `||`, `? :`, `if` and their own functions";

pub fn unsupported(span: &Span, what: &str) -> Error {
    Error::at(span, format!("{what} is not supported in a GraphWalker script")).help(SUPPORTED)
}

#[derive(Logos)]
#[logos(skip r"\s+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
enum Lexeme {
    #[regex(r"[\p{XID_Start}_$][\p{XID_Continue}$]*", |_| Kind::Word)]
    #[regex(r"([0-9][0-9_]*(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|0[xXoObB][0-9a-fA-F]+", |_| Kind::Number)]
    #[regex(r#""([^"\\\n]|\\(.|\n))*"|'([^'\\\n]|\\(.|\n))*'|`([^`\\]|\\(.|\n))*`"#, |_| Kind::Quoted)]
    #[regex(r"[-+*/%&|^<>=!]=|===|!==|=>|<<|>>|\+\+|--|\*\*=?|&&=?|\|\|=?|\?\?=?", |_| Kind::Symbol)]
    #[regex(r"[-+*/%&|^<>=!~?:;,.()\[\]{}]", |_| Kind::Symbol)]
    Token(Kind),
}

pub struct JavaScript {
    /// The positions of the tokens at which arrow functions begin.
    arrow_functions: Set<usize>,
}

pub type Parser<'a> = Cursor<'a, JavaScript>;

pub fn parser(text: &Text) -> Result<Parser<'_>> {
    let mut lexer = Lexeme::lexer(&text.value);
    let mut tokens = Vec::new();
    while let Some(found) = lexer.next() {
        let (before, rest) = text.value.split_at(lexer.span().start);
        let refusal = match found {
            // GraphWalker removes each `global.` before it runs a script.
            _ if rest.starts_with(GLOBAL) => {
                lexer.bump(1);
                continue;
            }
            _ if rest.starts_with("/*") => why_refused("/*"),
            Ok(Lexeme::Token(kind)) => {
                let span_start = before.strip_suffix(GLOBAL).unwrap_or(before).len();
                tokens.push(Token { kind, range: lexer.span(), span_start });
                continue;
            }
            Err(()) if rest.starts_with('`') => why_refused("'"),
            Err(()) => why_refused(lexer.slice()),
        };
        return Err(Error::at(&text.span_of(lexer.span()), refusal));
    }
    Ok(Parser::new(JavaScript { arrow_functions: arrow_functions(&text.value, &tokens) }, text, tokens))
}

impl Parser<'_> {
    pub fn at_arrow_function(&self) -> bool {
        self.grammar.arrow_functions.contains(&self.position)
    }

    pub fn name(&mut self) -> Result<Name> {
        if !self.is_word(0) {
            return Err(self.unexpected("a name"));
        }
        Ok(Name { span: self.span(), text: self.advance().to_owned() })
    }

    /// Any number of `rule` within round brackets, with commas between them.
    pub fn bracketed<T>(&mut self, rule: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        self.listed(")", rule)
    }

    pub fn number(&mut self) -> Result<f64> {
        let span = self.span();
        let digits = self.advance().replace('_', "").to_lowercase();
        let in_radix = |radix| i64::from_str_radix(&digits[2..], radix).ok().map(|number| number as f64);
        let number = match digits.as_bytes() {
            [b'0', b'0'..=b'9', ..] => return Err(unsupported(&span, "a number with a leading 0")),
            [b'0', b'x', ..] => in_radix(16),
            [b'0', b'o', ..] => in_radix(8),
            [b'0', b'b', ..] => in_radix(2),
            _ => digits.parse().ok(),
        };
        number.ok_or_else(|| Error::at(&span, "this is no number"))
    }

    pub fn string(&mut self) -> Result<String> {
        let span = self.span();
        let written = self.advance();
        if written.starts_with('`') && written.contains("${") {
            return Err(unsupported(&span, "joining strings"));
        }
        let content = written[1..written.len() - 1].replace(DROPPED_COMMENT_BYTE, "").replace(GLOBAL, "");
        unescaped(&content).ok_or_else(|| unsupported(&span, "this escape in a string"))
    }
}

/// The positions at which arrow functions begin. Looking ahead from each bracket would read nested ones many times.
fn arrow_functions(script: &str, tokens: &[Token]) -> Set<usize> {
    let mut open_brackets = Vec::new();
    let mut starts = Set::default();
    for (position, (Token { kind, range, .. }, next)) in tokens.iter().zip(tokens.iter().skip(1)).enumerate() {
        let start = match &script[range.clone()] {
            "(" => {
                open_brackets.push(position);
                continue;
            }
            ")" => open_brackets.pop(),
            _ => (*kind == Kind::Word).then_some(position),
        };
        starts.extend(start.filter(|_| &script[next.range.clone()] == "=>"));
    }
    starts
}

fn unescaped(content: &str) -> Option<String> {
    let mut value = String::new();
    let mut characters = content.chars();
    while let Some(next) = characters.next() {
        if next != '\\' {
            value.push(next);
            continue;
        }
        let escape = characters.next()?;
        let mut coded = |length| {
            let digits: String = characters.by_ref().take(length).collect();
            char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
        };
        value.push(match escape {
            '\n' => continue,
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'x' => coded(2)?,
            'u' => coded(4)?,
            'b' | 'f' | 'v' | '0'..='9' => return None,
            itself => itself,
        });
    }
    Some(value)
}
