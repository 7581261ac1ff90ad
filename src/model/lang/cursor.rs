//! A parser's position in a list of tokens, with the helpers that recursive descent needs. A grammar adds its rules as
//! methods of `Cursor<G>` for a type `G` of its own.

use super::lexer::{Kind, Token};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::source::{Span, Text};

pub struct Cursor<'a, G> {
    pub grammar: G,
    text: &'a Text,
    tokens: Vec<Token>,
    /// The number of tokens that have been taken.
    pub position: usize,
    depth: usize,
}

pub fn nested_too_deeply(span: &Span) -> Error {
    Error::at(span, format!("this is nested too deeply: the limit is {} levels", limits::NESTING))
}

impl<'a, G> Cursor<'a, G> {
    pub fn new(grammar: G, text: &'a Text, mut tokens: Vec<Token>) -> Self {
        let end = text.value.trim_end().len();
        tokens.push(Token::new(Kind::End, end..end));
        Cursor { grammar, text, tokens, position: 0, depth: 0 }
    }

    fn token(&self, ahead: usize) -> &Token {
        &self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub fn kind(&self, ahead: usize) -> Kind {
        self.token(ahead).kind
    }

    /// The text of the token that is `ahead` positions after the next one. At the end, it is empty.
    pub fn peek(&self, ahead: usize) -> &'a str {
        &self.text.value[self.token(ahead).range.clone()]
    }

    pub fn is_word(&self, ahead: usize) -> bool {
        self.kind(ahead) == Kind::Word
    }

    pub fn at(&self, token: &str) -> bool {
        self.peek(0) == token
    }

    pub fn at_end(&self) -> bool {
        self.kind(0) == Kind::End
    }

    /// The place of the next token.
    pub fn span(&self) -> Span {
        let token = self.token(0);
        self.text.span_of(token.span_start..token.range.end)
    }

    /// The span from `start` to the last token taken.
    pub fn since(&self, start: &Span) -> Span {
        start.to(&self.text.span_of(self.last_taken().range.clone()))
    }

    fn last_taken(&self) -> &Token {
        &self.tokens[self.position.saturating_sub(1)]
    }

    /// Whether a line break comes before the next token.
    pub fn at_new_line(&self) -> bool {
        let gap = self.text.value.get(self.last_taken().range.end..self.token(0).range.start);
        gap.is_some_and(|gap| gap.contains('\n'))
    }

    pub fn advance(&mut self) -> &'a str {
        let taken = self.peek(0);
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        taken
    }

    pub fn accept(&mut self, token: &str) -> bool {
        let found = self.at(token);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub fn expect_each(&mut self, tokens: &[&str]) -> Result<()> {
        tokens.iter().try_for_each(|token| self.expect(token))
    }

    /// Skips to the next `token`, or to the end.
    pub fn skip_to(&mut self, token: &str) {
        while !self.at(token) && !self.at_end() {
            self.advance();
        }
    }

    pub fn unexpected(&self, expected: &str) -> Error {
        let found = if self.at_end() { "the end".to_owned() } else { format!("`{}`", self.peek(0)) };
        Error::at(&self.span(), format!("expected {expected}, found {found}"))
    }

    /// One or more of `rule`, with commas between them.
    pub fn separated<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.accept(",") {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    /// Any number of `rule`, with commas between them, and then `close`.
    pub fn listed<T>(&mut self, close: &str, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(close) {
            items.push(rule(self)?);
            if !self.accept(",") && !self.at(close) {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    pub fn until_end<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.at_end() {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    /// Runs `rule` one level deeper. Whatever `deepen` adds within it ends with it.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = rule(self);
        self.depth = depth;
        parsed
    }

    /// Counts one more level of nesting. A chain such as `a + b + c` is parsed by a loop, but its tree is deep.
    pub fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > limits::NESTING { Err(nested_too_deeply(&self.span())) } else { Ok(()) }
    }

    /// Skips to the next `token`, and gives the text that was skipped.
    pub fn text_before(&mut self, token: &str) -> Text {
        let start = self.token(0).range.start;
        self.skip_to(token);
        self.text.part(start..self.token(0).range.start.max(start))
    }
}
