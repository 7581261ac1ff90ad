//! `DEFINITIONS`: macros that may come after their use, and may stand in files of their own.

use std::rc::Rc;

use super::Parser;
use super::tokens::{CLAUSES, Class, Token, tokens};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{OrderedMap, Set};
use crate::formats::b::Files;
use crate::formats::b::syntax::{Node, unsupported};
use crate::model::lang::ast::Name;
use crate::model::lang::check::{declared_twice, expect_arguments};

#[derive(Default)]
pub struct Definitions {
    by_name: OrderedMap<String, Definition>,
    files: Set<String>,
}

struct Definition {
    parameters: Vec<String>,
    body: Rc<[Token]>,
}

impl Definitions {
    /// Keeps the definitions among `tokens`, and gives the other tokens.
    pub fn take_from(&mut self, mut tokens: Vec<Token>, files: &mut Files) -> Result<Vec<Token>> {
        let Some(start) = tokens.iter().position(|token| token.is("DEFINITIONS")) else { return Ok(tokens) };
        let is_machine = start > 0;
        let last = tokens.iter().rposition(|token| is_machine && token.is("END")).filter(|&last| last > start);
        let rest = &tokens[start + 1..last.unwrap_or(tokens.len() - 1)];
        let clause = Vec::from_iter(tokens.drain(start..=start + clause_length(rest)));

        let mut rest = &clause[1..];
        while let [first, ..] = rest {
            let is_boundary = |at: usize| rest[at].is(";") && begins_entry(&rest[at + 1..]);
            let (entry, later) = rest.split_at((0..rest.len()).find(|&at| is_boundary(at)).unwrap_or(rest.len()));
            match (first.class, header_length(entry)) {
                (Class::Text, _) if entry.len() == 1 => self.include(first, files)?,
                (_, Some(length)) => self.add(entry, length)?,
                _ => return Err(Error::at(&first.span, "expected a definition, such as `LIMIT == 5`")),
            }
            rest = later.get(1..).unwrap_or_default();
        }
        Ok(tokens)
    }

    fn include(&mut self, token: &Token, files: &mut Files) -> Result<()> {
        let name = token.unquoted();
        if !self.files.insert(name.to_owned()) {
            return Ok(());
        }
        let is_probs = name.starts_with("Library") || ["CHOOSE.def", "SORT.def", "SCCS.def"].contains(&name);
        if is_probs {
            return Err(unsupported(&token.span, "ProB's external functions are"));
        }
        let file = files.beside(&token.span, name)?;
        match &self.take_from(tokens(&file)?, files)?[..] {
            [stray, _, ..] => Err(Error::at(&stray.span, "a file of definitions has only `DEFINITIONS`")),
            _ => Ok(()),
        }
    }

    fn add(&mut self, entry: &[Token], header: usize) -> Result<()> {
        let parameters = entry[1..header].iter().filter(|token| token.is_name()).map(|token| token.text().to_owned());
        let mut end = entry[entry.len() - 1].clone();
        end.class = Class::End;
        end.span = end.span.start();
        let body = entry[header..].iter().cloned().chain([end]).collect();
        let name = Name::new(entry[0].text(), &entry[0].span);
        match self.by_name.insert(name.text.clone(), Definition { parameters: parameters.collect(), body }) {
            Some(_) => Err(declared_twice(&name)),
            None => Ok(()),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }
}

/// The tokens before the next clause. A loop has an `INVARIANT` of its own.
fn clause_length(tokens: &[Token]) -> usize {
    let mut open_loops = 0;
    let begins_clause = |token: &Token| {
        open_loops += i32::from(token.is("WHILE")) - i32::from(token.is("INVARIANT"));
        CLAUSES.contains(&token.text()) && (open_loops < 0 || !token.is("INVARIANT"))
    };
    tokens.iter().position(begins_clause).unwrap_or(tokens.len())
}

/// The tokens of `name(parameters) ==`, if `tokens` begin so.
fn header_length(tokens: &[Token]) -> Option<usize> {
    let is_in_header = |token: &&Token| token.class == Class::Word || ["(", ",", ")"].contains(&token.text());
    let length = tokens.iter().take_while(is_in_header).count();
    (tokens.first()?.is_name() && tokens.get(length)?.is("==")).then_some(length + 1)
}

/// A `;` before anything else belongs to a definition's body.
fn begins_entry(tokens: &[Token]) -> bool {
    tokens.first().is_none_or(|first| first.class == Class::Text) || header_length(tokens).is_some()
}

impl Parser<'_> {
    pub(super) fn argument(&mut self, name: &str) -> Option<Node> {
        let (_, argument) = self.arguments.iter().find(|(parameter, _)| parameter == name)?;
        self.size += argument.size();
        Some(argument.clone())
    }

    /// Takes the arguments of the definition `name`, and has `parse` read its body.
    pub(super) fn expand(&mut self, name: &str, at: &Span, parse: fn(&mut Self) -> Result<Node>) -> Result<Node> {
        let Definition { parameters, body } = &self.definitions.by_name[name];
        let is_external = |kind: &&str| self.definitions.has(&format!("EXTERNAL_{kind}_{name}"));
        if ["FUNCTION", "PREDICATE", "SUBSTITUTION"].iter().any(is_external) {
            return Err(unsupported(at, "ProB's external functions are"));
        } else if self.expanding.iter().any(|outer| outer == name) {
            return Err(Error::at(at, format!("the definition `{name}` uses itself")));
        }
        let arguments = if !parameters.is_empty() && self.take("(") { self.bracketed(")")? } else { Vec::new() };
        expect_arguments(name, parameters.len(), arguments.len(), at)?;
        self.deepen(arguments.iter().map(Node::depth).max().unwrap_or(0))?;

        let arguments = std::mem::replace(&mut self.arguments, parameters.iter().cloned().zip(arguments).collect());
        let (tokens, next) = (std::mem::replace(&mut self.tokens, body.clone()), std::mem::take(&mut self.next));
        self.expanding.push(name.to_owned());
        let expanded = self.nested(parse).and_then(|node| match self.peek().class {
            Class::End => Ok(node),
            _ => Err(self.expected("the end of the definition")),
        });
        self.expanding.pop();
        (self.arguments, self.tokens, self.next) = (arguments, tokens, next);
        expanded
    }
}
