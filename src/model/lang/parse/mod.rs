//! A recursive-descent parser. Readers of whole files build their own grammars on `Parser`.

mod declarations;
mod expressions;
mod statements;
mod types;

use super::Dialect;
use super::ast::{Declaration, Expr, Name, Stmt, Sync, TypeExpr};
use super::lexer::{self, Kind, Token};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::source::{Span, Text};

pub fn expression(text: &Text) -> Result<Expr> {
    whole(text, Parser::expression)
}

pub fn statements(text: &Text) -> Result<Vec<Stmt>> {
    whole(text, |parser| parser.until_end(Parser::statement))
}

pub fn declarations(text: &Text) -> Result<Vec<Declaration>> {
    Ok(whole(text, |parser| parser.until_end(Parser::declaration))?.concat())
}

pub fn type_expression(text: &Text) -> Result<TypeExpr> {
    whole(text, Parser::type_expression)
}

pub fn sync(text: &Text) -> Result<Sync> {
    whole(text, Parser::sync)
}

/// Parses all of `text` by `rule`.
pub fn whole<'a, T>(text: &'a Text, rule: impl FnOnce(&mut Parser<'a>) -> Result<T>) -> Result<T> {
    whole_in(Dialect::Native, text, rule)
}

pub fn whole_in<'a, T>(dialect: Dialect, text: &'a Text, rule: impl FnOnce(&mut Parser<'a>) -> Result<T>) -> Result<T> {
    let mut parser = Parser { dialect, text, tokens: lexer::tokens(text, dialect)?, position: 0, depth: 0 };
    let parsed = rule(&mut parser)?;
    if parser.at_end() { Ok(parsed) } else { Err(parser.unexpected("an operator or the end")) }
}

pub struct Parser<'a> {
    dialect: Dialect,
    text: &'a Text,
    tokens: Vec<Token>,
    position: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn token(&self, ahead: usize) -> &Token {
        &self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    fn is_uppaal(&self) -> bool {
        self.dialect == Dialect::Uppaal
    }

    fn kind(&self, ahead: usize) -> Kind {
        self.token(ahead).kind
    }

    /// The text of the token `ahead` places on; empty at the end.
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
        self.text.span_of(self.token(0).range.clone())
    }

    /// From `start` to the last token taken.
    pub fn since(&self, start: &Span) -> Span {
        start.to(&self.text.span_of(self.tokens[self.position.saturating_sub(1)].range.clone()))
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

    /// Passes over all that comes before `token`, or before the end.
    pub fn skip_to(&mut self, token: &str) {
        while !self.at(token) && !self.at_end() {
            self.advance();
        }
    }

    pub fn unexpected(&self, expected: &str) -> Error {
        let found = if self.at_end() { "the end".to_owned() } else { format!("`{}`", self.peek(0)) };
        Error::at(&self.span(), format!("expected {expected}, found {found}"))
    }

    /// An identifier, or any name in quotes.
    pub fn name(&mut self) -> Result<Name> {
        let span = self.span();
        let text = match self.kind(0) {
            Kind::Word => self.advance(),
            Kind::Quoted => {
                let quoted = self.advance();
                &quoted[1..quoted.len() - 1]
            }
            _ => return Err(self.unexpected("a name")),
        };
        Ok(Name { text: text.to_owned(), span })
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

    /// A chain such as `a + b + c` is parsed by a loop, but its tree grows as deep as brackets would make it.
    pub fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            let message = format!("this is nested too deeply: the limit is {} levels", limits::NESTING);
            return Err(Error::at(&self.span(), message));
        }
        Ok(())
    }

    /// All the text before `token`, which is passed over.
    pub fn text_before(&mut self, token: &str) -> Text {
        let start = self.token(0).range.start;
        self.skip_to(token);
        self.text.part(start..self.token(0).range.start.max(start))
    }

    /// A name with its indices and fields, and no operator.
    pub fn named_thing(&mut self) -> Result<Expr> {
        self.nested(Parser::postfix)
    }

    pub fn sync(&mut self) -> Result<Sync> {
        let channel = self.channel()?;
        let sends = self.at("!");
        if !self.accept("!") && !self.accept("?") {
            return Err(self.unexpected("`!` to send or `?` to receive"));
        }
        Ok(Sync { channel, sends })
    }

    /// In UPPAAL, `?:` may choose the channel. A `?` that nothing follows is the mark of a receiver.
    fn channel(&mut self) -> Result<Expr> {
        if self.is_uppaal() { self.expression() } else { self.named_thing() }
    }
}
