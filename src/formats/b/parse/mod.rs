//! Parses the file of one machine. Definitions are expanded on the way, so only those that are used are parsed.

mod clauses;
mod definitions;
mod formulas;
mod substitutions;
mod tokens;

use std::rc::Rc;
use std::sync::Arc;

use self::definitions::Definitions;
use self::tokens::{Class, Token};
use super::Files;
use super::syntax::{Kind, Machine, Node};
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::base::{grouped, limits};
use crate::model::lang::ast::Name;

pub fn machine(file: &Arc<SourceFile>, files: &mut Files) -> Result<Machine> {
    let mut definitions = Definitions::default();
    let tokens = definitions.take_from(tokens::tokens(file)?, files)?;
    let mut parser = Parser {
        tokens: tokens.into(),
        next: 0,
        definitions: &definitions,
        arguments: Vec::new(),
        expanding: Vec::new(),
        depth: 0,
        size: 0,
    };
    parser.machine()
}

struct Parser<'a> {
    /// Those of the file, or of the definition that is being expanded. The last is of the class `End`.
    tokens: Rc<[Token]>,
    next: usize,
    definitions: &'a Definitions,
    /// What the parameters of that definition stand for.
    arguments: Vec<(String, Node)>,
    expanding: Vec<String>,
    depth: usize,
    /// The tokens and nodes so far, with each expansion counted anew.
    size: usize,
}

impl Parser<'_> {
    fn peek(&self) -> &Token {
        self.ahead(0)
    }

    fn ahead(&self, distance: usize) -> &Token {
        &self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    fn advance(&mut self) -> Token {
        let token = self.peek().clone();
        (self.next, self.size) = (self.next + 1, self.size + 1);
        token
    }

    fn take(&mut self, text: &str) -> bool {
        self.peek().is(text) && self.advance().is(text)
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.take(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> Error {
        let token = self.peek();
        let found = match (token.class, self.expanding.last()) {
            (Class::End, Some(definition)) => format!("the end of the definition `{definition}`"),
            (Class::End, None) => "the end of the file".to_owned(),
            _ => format!("`{}`", token.span.in_one_line()),
        };
        Error::at(&token.span, format!("expected {what}, found {found}"))
    }

    /// From `start` to the last token that was taken.
    fn since(&self, start: &Span) -> Span {
        start.to(&self.tokens[self.next.min(self.tokens.len()) - 1].span)
    }

    /// A name, which may have the prefixes of renamed machines.
    fn name(&mut self) -> Result<Name> {
        if !self.peek().is_name() {
            return Err(self.expected("a name"));
        }
        let first = self.advance();
        let mut text = first.text().to_owned();
        while self.peek().is(".") && self.ahead(1).is_name() {
            self.advance();
            text = format!("{text}.{}", self.advance().text());
        }
        Ok(Name { text, span: self.since(&first.span) })
    }

    /// Names that are being declared. A definition's parameter stands for the name that is its argument.
    fn names(&mut self) -> Result<Node> {
        let start = self.peek().span.clone();
        let names = self.separated(",", |parser| {
            let Name { text, span } = parser.name()?;
            let name = parser.argument(&text).unwrap_or_else(|| Node::new(Kind::Name(text), Vec::new(), &span));
            if name.as_name().is_some() { Ok(name) } else { Err(Error::at(&name.span, "expected a name")) }
        })?;
        Ok(Node::list(names, &self.since(&start)))
    }

    fn separated<T>(&mut self, separator: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Runs `parse` one level deeper. The levels that it adds with `deepen` end with it.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.depth;
        let parsed = self.deepen(1).and_then(|()| parse(self));
        self.depth = outer;
        parsed
    }

    fn deepen(&mut self, levels: usize) -> Result<()> {
        self.depth += levels;
        let message = if self.depth > limits::NESTING {
            format!("this is nested too deeply: the limit is {} levels", grouped(limits::NESTING))
        } else if self.size > super::limits::NODES {
            format!("the machine is too large: the limit is {} tokens, once expanded", grouped(super::limits::NODES))
        } else {
            return Ok(());
        };
        Err(Error::at(&self.peek().span, message))
    }
}
