//! The DOT language, reduced to nodes and arrows with their labels.

use std::sync::Arc;

use super::lexer::{self, Kind, Token};
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::lang::ast::Name;
use crate::model::builder::check_edge_count;

#[derive(Clone)]
pub struct Label {
    pub text: String,
    pub is_html: bool,
}

pub struct Arrow {
    pub source: Name,
    pub target: Name,
    pub label: Option<Label>,
    pub span: Span,
}

#[derive(Default)]
pub struct Graph {
    /// In the order of their statements, with repeats.
    pub nodes: Vec<Name>,
    pub arrows: Vec<Arrow>,
}

struct Parser<'a> {
    file: &'a Arc<SourceFile>,
    tokens: Vec<Token>,
    position: usize,
    default_label: Option<Label>,
    graph: Graph,
}

pub fn parse(file: &Arc<SourceFile>) -> Result<Graph> {
    let tokens = lexer::tokens(file)?;
    let mut parser = Parser { file, tokens, position: 0, default_label: None, graph: Graph::default() };
    parser.graph()?;
    Ok(parser.graph)
}

impl<'a> Parser<'a> {
    fn kind(&self) -> Kind {
        self.tokens[self.position].kind
    }

    fn peek(&self) -> &'a str {
        &self.file.text[self.tokens[self.position].range.clone()]
    }

    /// From the token at `first` to the last one taken.
    fn since(&self, first: usize) -> Span {
        self.file.span(self.tokens[first].range.start..self.tokens[self.position - 1].range.end)
    }

    fn advance(&mut self) {
        if self.kind() != Kind::End {
            self.position += 1;
        }
    }

    /// DOT's keywords are the same in any letter case.
    fn accept(&mut self, token: &str) -> bool {
        let found = self.peek().eq_ignore_ascii_case(token);
        if found {
            self.advance();
        }
        found
    }

    fn accept_separator(&mut self) -> bool {
        self.accept(";") || self.accept(",")
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found = if self.kind() == Kind::End { "the end of the file".into() } else { format!("`{}`", self.peek()) };
        let span = self.file.span(self.tokens[self.position].range.clone());
        Error::at(&span, format!("expected {expected}, found {found}"))
    }

    fn graph(&mut self) -> Result<()> {
        self.accept("strict");
        if !self.accept("digraph") {
            return Err(self.unexpected("`digraph`"));
        }
        self.open_group()?;

        // Subgraphs only group, so one flat loop reads them however deep they nest.
        let mut outer_defaults = vec![None];
        while !outer_defaults.is_empty() {
            if self.accept("}") {
                self.default_label = outer_defaults.pop().flatten();
            } else if self.accept("subgraph") || self.peek() == "{" {
                self.open_group()?;
                outer_defaults.push(self.default_label.clone());
            } else if !self.accept_separator() {
                self.statement()?;
            }
        }
        self.accept(";");
        if self.kind() == Kind::End { Ok(()) } else { Err(self.unexpected("the end of the file")) }
    }

    fn open_group(&mut self) -> Result<()> {
        if self.peek() != "{" {
            self.identifier()?;
        }
        if self.accept("{") { Ok(()) } else { Err(self.unexpected("`{`")) }
    }

    fn statement(&mut self) -> Result<()> {
        if self.accept("edge") {
            self.default_label = self.attributes()?.or(self.default_label.take());
        } else if self.accept("node") || self.accept("graph") {
            self.attributes()?;
        } else {
            let start = self.position;
            let first = self.node()?;
            if self.accept("=") {
                // An attribute of the graph.
                self.identifier()?;
            } else {
                self.node_or_arrows(first, start)?;
            }
        }
        Ok(())
    }

    /// The rest of `a [attributes]` or `a -> b -> c [attributes]`, which began at the token `start`.
    fn node_or_arrows(&mut self, first: Name, start: usize) -> Result<()> {
        let mut targets = Vec::new();
        while self.accept("->") {
            targets.push(self.node()?);
        }
        let label = self.attributes()?.or_else(|| self.default_label.clone());
        if targets.is_empty() {
            self.graph.nodes.push(first);
            return Ok(());
        }

        let span = self.since(start);
        check_edge_count(self.graph.arrows.len() + targets.len(), &span)?;
        let mut source = first;
        for target in targets {
            self.graph.arrows.push(Arrow { source, target: target.clone(), label: label.clone(), span: span.clone() });
            source = target;
        }
        Ok(())
    }

    fn node(&mut self) -> Result<Name> {
        let start = self.position;
        let text = self.identifier()?.text;
        let span = self.since(start);
        // Ports only say where on a node an arrow is drawn.
        while self.accept(":") {
            self.identifier()?;
        }
        Ok(Name { text, span })
    }

    /// Reads any lists of attributes, and gives the label among them.
    fn attributes(&mut self) -> Result<Option<Label>> {
        let mut label = None;
        while self.accept("[") {
            while !self.accept("]") {
                let key = self.identifier()?.text;
                if self.accept("=") {
                    let value = self.identifier()?;
                    if key.eq_ignore_ascii_case("label") {
                        label = Some(value);
                    }
                }
                self.accept_separator();
            }
        }
        Ok(label)
    }

    fn identifier(&mut self) -> Result<Label> {
        let mut label = Label { text: String::new(), is_html: self.kind() == Kind::Html };
        loop {
            let (kind, raw) = (self.kind(), self.peek());
            match kind {
                Kind::Word => label.text.push_str(raw),
                Kind::Html => label.text.push_str(&raw[1..raw.len() - 1]),
                Kind::Quoted => label.text.push_str(&unescaped(&raw[1..raw.len() - 1])),
                Kind::Symbol | Kind::End => return Err(self.unexpected("a name")),
            }
            self.advance();
            if kind != Kind::Quoted || !self.accept("+") {
                return Ok(label);
            }
        }
    }
}

fn unescaped(quoted: &str) -> String {
    let pieces = quoted.split("\\\\").map(|piece| piece.replace("\\\"", "\"").replace("\\\n", ""));
    pieces.collect::<Vec<_>>().join("\\")
}
