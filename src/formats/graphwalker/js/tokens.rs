//! A script's tokens, and a parser's place among them.

use std::collections::HashSet;
use std::ops::Range;

use logos::Logos;

use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::source::{Span, Text};
use crate::formats::graphwalker::drawing::DROPPED;
use crate::formats::graphwalker::names::GLOBAL;
use crate::model::lang::ast::Name;

const SUPPORTED: &str = "scripts may use booleans, integers and strings, with `=`, `+`, `-`, `*`, `%`, `++`, `+=`, \
    comparisons, `!`, `&&`, `||`, `? :`, `if` and their own functions";

pub fn unsupported(span: &Span, what: &str) -> Error {
    Error::at(span, format!("{what} is not supported in a GraphWalker script")).help(SUPPORTED)
}

#[derive(Logos, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
pub enum Kind {
    #[regex(r"[\p{XID_Start}_$][\p{XID_Continue}$]*")]
    Word,
    #[regex(r"([0-9][0-9_]*(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|0[xXoObB][0-9a-fA-F]+")]
    Number,
    #[regex(r#""([^"\\\n]|\\(.|\n))*"|'([^'\\\n]|\\(.|\n))*'|`([^`\\]|\\(.|\n))*`"#)]
    Quoted,
    #[regex(r"[-+*/%&|^<>=!]=|===|!==|=>|<<|>>|\+\+|--|\*\*=?|&&=?|\|\|=?|\?\?=?")]
    #[regex(r"[-+*/%&|^<>=!~?:;,.()\[\]{}]")]
    Symbol,
    End,
}

pub struct Parser<'a> {
    text: &'a Text,
    tokens: Vec<(Kind, Range<usize>)>,
    arrow_functions: HashSet<usize>,
    position: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a Text) -> Result<Self> {
        let mut lexer = Kind::lexer(&text.value);
        let mut tokens = Vec::new();
        while let Some(found) = lexer.next() {
            // GraphWalker removes each `global.` before it runs a script.
            if text.value[lexer.span().start..].starts_with(GLOBAL) {
                lexer.bump(1);
                continue;
            }
            if text.value[lexer.span().start..].starts_with("/*") {
                return Err(Error::at(&text.span_of(lexer.span()), "this comment is never closed"));
            }
            let kind = found.map_err(|()| Error::at(&text.span_of(lexer.span()), why_refused(lexer.slice())))?;
            tokens.push((kind, lexer.span()));
        }
        let end = text.value.trim_end().len();
        tokens.push((Kind::End, end..end));
        Ok(Parser { text, arrow_functions: arrow_functions(&text.value, &tokens), tokens, position: 0, depth: 0 })
    }

    fn token(&self, ahead: usize) -> &(Kind, Range<usize>) {
        &self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub fn kind(&self, ahead: usize) -> Kind {
        self.token(ahead).0
    }

    pub fn peek(&self, ahead: usize) -> &'a str {
        &self.text.value[self.token(ahead).1.clone()]
    }

    fn last_taken(&self) -> &Range<usize> {
        &self.tokens[self.position.saturating_sub(1)].1
    }

    pub fn at_new_line(&self) -> bool {
        self.text.value.get(self.last_taken().end..self.token(0).1.start).is_some_and(|gap| gap.contains('\n'))
    }

    pub fn at_arrow_function(&self) -> bool {
        self.arrow_functions.contains(&self.position)
    }

    /// The place of the next token, with the `global.` before it.
    pub fn span(&self) -> Span {
        let range = &self.token(0).1;
        let before = &self.text.value[..range.start];
        self.text.span_of(before.strip_suffix(GLOBAL).unwrap_or(before).len()..range.end)
    }

    pub fn since(&self, start: &Span) -> Span {
        start.to(&self.text.span_of(self.last_taken().clone()))
    }

    pub fn advance(&mut self) -> &'a str {
        let taken = self.peek(0);
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        taken
    }

    pub fn accept(&mut self, token: &str) -> bool {
        let is_next = self.peek(0) == token;
        self.position += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub fn unexpected(&self, expected: &str) -> Error {
        let found = if self.kind(0) == Kind::End { "the end".to_owned() } else { format!("`{}`", self.peek(0)) };
        Error::at(&self.span(), format!("expected {expected}, found {found}"))
    }

    pub fn name(&mut self) -> Result<Name> {
        if self.kind(0) != Kind::Word {
            return Err(self.unexpected("a name"));
        }
        Ok(Name { span: self.span(), text: self.advance().to_owned() })
    }

    /// Any number of `rule` within round brackets, with commas between them.
    pub fn bracketed<T>(&mut self, rule: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let mut items = Vec::new();
        while !self.accept(")") {
            items.push(rule(self)?);
            if !self.accept(",") && self.peek(0) != ")" {
                return Err(self.unexpected("`,` or `)`"));
            }
        }
        Ok(items)
    }

    /// Runs `rule` one level deeper. Whatever `deepen` adds within it ends with it.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let parsed = self.deepen().and_then(|()| rule(self));
        self.depth = depth;
        parsed
    }

    pub fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        refuse_depth(self.depth, &self.span())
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
        let content = written[1..written.len() - 1].replace(DROPPED, "").replace(GLOBAL, "");
        unescaped(&content).ok_or_else(|| unsupported(&span, "this escape in a string"))
    }
}

/// The positions at which arrow functions begin. Looking ahead from each bracket would read nested ones many times.
fn arrow_functions(script: &str, tokens: &[(Kind, Range<usize>)]) -> HashSet<usize> {
    let mut open_brackets = Vec::new();
    let mut starts = HashSet::new();
    for (position, ((kind, range), (_, next))) in tokens.iter().zip(&tokens[1..]).enumerate() {
        let start = match &script[range.clone()] {
            "(" => {
                open_brackets.push(position);
                continue;
            }
            ")" => open_brackets.pop(),
            _ => (*kind == Kind::Word).then_some(position),
        };
        starts.extend(start.filter(|_| &script[next.clone()] == "=>"));
    }
    starts
}

pub fn refuse_depth(depth: usize, span: &Span) -> Result<()> {
    if depth <= limits::NESTING {
        return Ok(());
    }
    Err(Error::at(span, format!("this is nested too deeply: the limit is {} levels", limits::NESTING)))
}

fn why_refused(text: &str) -> String {
    match text.chars().next() {
        Some('"' | '\'' | '`') => "this quote is never closed".into(),
        _ => format!("unexpected character `{text}`"),
    }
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
