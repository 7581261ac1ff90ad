//! The DOT language, reduced to nodes and arrows with their labels.

use std::ops::Range;
use std::sync::Arc;

use logos::{Lexer, Logos};

use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::lang::ast::Name;

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"\s+")]
#[logos(skip(r"(//|#)[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
enum Kind {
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
    /// The last token first.
    tokens: Vec<(Kind, Range<usize>)>,
    previous_end: usize,
    default_label: Option<Label>,
    graph: Graph,
}

pub fn parse(file: &Arc<SourceFile>) -> Result<Graph> {
    let mut tokens = Vec::new();
    for (kind, range) in Kind::lexer(&file.text).spanned() {
        let problem = match file.text[range.start..].chars().next() {
            Some('"' | '<') => "this label is never closed",
            _ => "unexpected character",
        };
        tokens.push((kind.map_err(|()| Error::at(&file.span(range.clone()), problem))?, range));
    }
    let end = file.text.trim_end().len();
    tokens.push((Kind::End, end..end));
    tokens.reverse();
    let mut parser = Parser { file, tokens, previous_end: 0, default_label: None, graph: Graph::default() };
    parser.graph()?;
    Ok(parser.graph)
}

impl<'a> Parser<'a> {
    fn peek(&self) -> (Kind, &'a str) {
        let (kind, range) = &self.tokens[self.tokens.len() - 1];
        (*kind, &self.file.text[range.clone()])
    }

    fn start(&self) -> usize {
        self.tokens[self.tokens.len() - 1].1.start
    }

    fn advance(&mut self) {
        if let Some((_, range)) = self.tokens.pop_if(|(kind, _)| *kind != Kind::End) {
            self.previous_end = range.end;
        }
    }

    /// DOT's keywords are the same in any letter case.
    fn accept(&mut self, token: &str) -> bool {
        let found = self.peek().1.eq_ignore_ascii_case(token);
        if found {
            self.advance();
        }
        found
    }

    fn unexpected(&self, expected: &str) -> Error {
        let span = self.file.span(self.start()..self.start() + self.peek().1.len());
        match self.peek() {
            (Kind::End, _) => Error::at(&span, format!("expected {expected}, found the end of the file")),
            (_, found) => Error::at(&span, format!("expected {expected}, found `{found}`")),
        }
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
            } else if self.accept("subgraph") || self.peek().1 == "{" {
                self.open_group()?;
                outer_defaults.push(self.default_label.clone());
            } else if !self.accept(";") && !self.accept(",") {
                self.statement()?;
            }
        }
        self.accept(";");
        if self.peek().0 == Kind::End { Ok(()) } else { Err(self.unexpected("the end of the file")) }
    }

    fn open_group(&mut self) -> Result<()> {
        if self.peek().1 != "{" {
            self.identifier()?;
        }
        if self.accept("{") { Ok(()) } else { Err(self.unexpected("`{`")) }
    }

    fn statement(&mut self) -> Result<()> {
        if self.accept("edge") {
            self.default_label = self.attributes()?.or(self.default_label.take());
            return Ok(());
        }
        if self.accept("node") || self.accept("graph") {
            return self.attributes().map(|_| ());
        }
        let start = self.start();
        let mut chain = vec![self.node()?];
        if self.accept("=") {
            return self.identifier().map(|_| ());
        }
        while self.accept("->") {
            chain.push(self.node()?);
        }
        let label = self.attributes()?.or_else(|| self.default_label.clone());
        let span = self.file.span(start..self.previous_end);
        for ends in chain.windows(2) {
            self.graph.arrows.push(Arrow {
                source: ends[0].clone(),
                target: ends[1].clone(),
                label: label.clone(),
                span: span.clone(),
            });
        }
        if chain.len() == 1 {
            self.graph.nodes.append(&mut chain);
        }
        Ok(())
    }

    fn node(&mut self) -> Result<Name> {
        let start = self.start();
        let text = self.identifier()?.text;
        let span = self.file.span(start..self.previous_end);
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
                    label = if key.eq_ignore_ascii_case("label") { Some(value) } else { label };
                }
                let _separator = self.accept(",") || self.accept(";");
            }
        }
        Ok(label)
    }

    fn identifier(&mut self) -> Result<Label> {
        let mut label = Label { text: String::new(), is_html: self.peek().0 == Kind::Html };
        loop {
            let (kind, raw) = self.peek();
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
