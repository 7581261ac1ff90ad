//! The tokens and the grammar of DOT.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use logos::{Lexer, Logos};
use smallvec::{SmallVec, smallvec};

use super::builder::{Builder, Defaults, End};
use super::graph::{Attributes, Graph, Key, Value};
use super::text;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Span};
use crate::base::{limits, shortened};
use crate::model::builder::check_edge_count;
use crate::model::lang::ast::Name;

struct Parser<'a> {
    file: &'a Arc<SourceFile>,
    lexer: Lexer<'a, Kind>,
    /// The next token.
    kind: Kind,
    text: &'a str,
    range: Range<usize>,
    /// The end of the token before it.
    taken_to: usize,
    builder: Builder,
}

/// What DOT calls an ID: a word, a numeral, or strings joined by `+`.
struct Identifier<'a> {
    text: Cow<'a, str>,
    is_html: bool,
    range: Range<usize>,
}

pub fn parse(file: &Arc<SourceFile>) -> Result<Graph> {
    let lexer = Kind::lexer(&file.text);
    let mut parser =
        Parser { file, lexer, kind: Kind::End, text: "", range: 0..0, taken_to: 0, builder: Builder::default() };
    parser.advance()?;
    parser.graph()?;
    Ok(parser.builder.graph)
}

impl<'a> Parser<'a> {
    fn here(&self) -> Span {
        self.file.span(self.range.clone())
    }

    fn advance(&mut self) -> Result<()> {
        self.taken_to = self.range.end;
        (self.kind, self.range) = match self.lexer.next() {
            Some(Ok(kind)) => (kind, self.lexer.span()),
            Some(Err(())) => {
                let range = self.lexer.span();
                return Err(Error::at(&self.file.span(range.clone()), why_refused(&self.file.text[range.start..])));
            }
            None => (Kind::End, self.taken_to..self.taken_to),
        };
        self.text = if self.kind == Kind::End { "" } else { self.lexer.slice() };
        Ok(())
    }

    /// DOT's keywords are the same in any letter case.
    fn is_at(&self, token: &str) -> bool {
        self.text.len() == token.len() && self.text.eq_ignore_ascii_case(token)
    }

    fn is_at_defaults(&self) -> bool {
        self.is_at("node") || self.is_at("edge") || self.is_at("graph")
    }

    fn is_at_subgraph(&self) -> bool {
        self.is_at("subgraph") || self.is_at("{")
    }

    fn accept_separator(&mut self) -> Result<bool> {
        Ok(self.accept(";")? || self.accept(",")?)
    }

    fn accept(&mut self, token: &str) -> Result<bool> {
        let found = self.is_at(token);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token)? { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found = match self.kind {
            Kind::End => "the end of the file".into(),
            _ => format!("`{}`", shortened(self.text, 60)),
        };
        Error::at(&self.here(), format!("expected {expected}, found {found}"))
    }

    fn graph(&mut self) -> Result<()> {
        self.builder.is_strict = self.accept("strict")?;
        self.builder.graph.is_directed = !self.accept("graph")?;
        if self.builder.graph.is_directed {
            self.expect("digraph")?;
        }
        self.optional_name()?;
        self.body()?;
        self.accept(";")?;
        if self.is_at("strict") || self.is_at("digraph") || self.is_at("graph") {
            return Err(Error::at(&self.here(), "a second graph begins here").help("give each model a file of its own"));
        }
        if self.kind == Kind::End { Ok(()) } else { Err(self.unexpected("the end of the file")) }
    }

    fn optional_name(&mut self) -> Result<Option<String>> {
        Ok(if self.is_at("{") { None } else { Some(self.identifier()?.text.into_owned()) })
    }

    fn body(&mut self) -> Result<()> {
        self.expect("{")?;
        while !self.accept("}")? {
            if self.kind == Kind::End {
                return Err(self.unexpected("`}`"));
            }
            if !self.accept_separator()? {
                self.statement()?;
            }
        }
        Ok(())
    }

    fn statement(&mut self) -> Result<()> {
        let start = self.range.start;
        if self.is_at_defaults() {
            return self.defaults();
        }
        if self.is_at_subgraph() {
            let first = self.subgraph()?;
            return self.nodes_or_arrows(first, start);
        }
        let name = self.identifier()?;
        if self.accept("=")? {
            let mut attributes = Attributes::default();
            self.assignment(&name, &mut attributes)?;
            self.describe_graph(&attributes, start);
            return Ok(());
        }
        let first = self.nodes(name)?;
        self.nodes_or_arrows(first, start)
    }

    fn defaults(&mut self) -> Result<()> {
        let (start, keyword) = (self.range.start, self.text.to_ascii_lowercase());
        self.advance()?;
        if self.is_at("->") || self.is_at("--") {
            return Err(self.unexpected("`[`").help(format!("`{keyword}` is a keyword: as a name, it needs quotes")));
        }
        if matches!(self.kind, Kind::Word | Kind::Quoted) {
            // Graphviz takes `node name = [...]` too, and makes nothing of the name.
            self.advance()?;
            self.expect("=")?;
        }
        let attributes = self.attributes()?;
        match keyword.as_str() {
            "node" => self.builder.set_defaults(&Defaults { node: attributes, ..Defaults::default() }),
            "edge" => self.builder.set_defaults(&Defaults { edge: attributes, ..Defaults::default() }),
            _ => self.describe_graph(&attributes, start),
        }
        Ok(())
    }

    fn describe_graph(&mut self, attributes: &Attributes, start: usize) {
        let kind = attributes.text(Key::Automaton);
        if !kind.is_empty() {
            self.builder.graph.automaton = Some(Name { text: kind.into(), span: self.file.span(start..self.taken_to) });
        }
    }

    /// The rest of `a [attributes]` or `a -> b -> c [attributes]`, which began at the offset `start`.
    fn nodes_or_arrows(&mut self, first: End, start: usize) -> Result<()> {
        let mut ends: SmallVec<[End; 2]> = smallvec![first];
        while self.accept_arrow()? {
            if ends.len() > limits::EDGES {
                check_edge_count(ends.len(), &self.here())?;
            }
            ends.push(self.end()?);
        }
        let attributes = self.attributes()?;
        match &ends[..] {
            [End::Nodes(nodes)] => nodes.iter().try_for_each(|&node| self.builder.declare(node, &attributes))?,
            // Graphviz ignores attributes after a subgraph alone.
            [End::Subgraph(_)] => {}
            _ => {
                let span = self.file.span(start..self.taken_to);
                for pair in ends.windows(2) {
                    self.builder.connect(&pair[0], &pair[1], &attributes, &span)?;
                }
            }
        }
        Ok(())
    }

    fn accept_arrow(&mut self) -> Result<bool> {
        let (right, wrong) = if self.builder.graph.is_directed { ("->", "--") } else { ("--", "->") };
        if self.is_at(wrong) {
            return Err(self.unexpected(&format!("`{right}`")).help("a `digraph` has `->`, and a `graph` has `--`"));
        }
        self.accept(right)
    }

    fn end(&mut self) -> Result<End> {
        if self.is_at_subgraph() {
            return self.subgraph();
        }
        let first = self.identifier()?;
        self.nodes(first)
    }

    fn subgraph(&mut self) -> Result<End> {
        self.accept("subgraph")?;
        let name = self.optional_name()?;
        let subgraph = self.builder.open_subgraph(name, &self.here())?;
        self.body()?;
        self.builder.close_subgraph();
        Ok(End::Subgraph(subgraph))
    }

    /// The rest of `a, b:port, c`.
    fn nodes(&mut self, first: Identifier) -> Result<End> {
        let mut nodes = smallvec![self.node(first)?];
        while self.accept(",")? && self.is_at_node() {
            let next = self.identifier()?;
            nodes.push(self.node(next)?);
        }
        Ok(End::Nodes(nodes))
    }

    fn is_at_node(&self) -> bool {
        !matches!(self.kind, Kind::Symbol | Kind::End) && !self.is_at_defaults() && !self.is_at_subgraph()
    }

    fn node(&mut self, name: Identifier) -> Result<usize> {
        // Ports only say where on a node an arrow is drawn.
        while self.accept(":")? {
            self.identifier()?;
        }
        let text = if name.is_html { Cow::Borrowed(&*name.text) } else { text::unescaped(&name.text) };
        self.builder.node(&text, || self.file.span(name.range))
    }

    /// Reads any number of lists in brackets.
    fn attributes(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        while self.accept("[")? {
            while !self.accept("]")? {
                let name = self.identifier()?;
                if self.accept("=")? {
                    self.assignment(&name, &mut attributes)?;
                }
                self.accept_separator()?;
            }
        }
        Ok(attributes)
    }

    /// The rest of `name = value`.
    fn assignment(&mut self, name: &Identifier, attributes: &mut Attributes) -> Result<()> {
        let Identifier { text, is_html, .. } = self.identifier()?;
        if let Some(key) = Key::named(&name.text) {
            attributes.set(key, Value { text: text.into(), is_html });
        }
        Ok(())
    }

    fn identifier(&mut self) -> Result<Identifier<'a>> {
        let (start, kind) = (self.range.start, self.kind);
        let (mut text, mut is_html) = (self.piece()?, kind == Kind::Html);
        while kind != Kind::Word && self.accept("+")? {
            text.to_mut().push_str(&self.piece()?);
            is_html = false;
        }
        Ok(Identifier { text, is_html, range: start..self.taken_to })
    }

    fn piece(&mut self) -> Result<Cow<'a, str>> {
        let raw = self.text;
        let text = match self.kind {
            Kind::Word => raw.into(),
            Kind::Html => raw[1..raw.len() - 1].into(),
            Kind::Quoted => text::unquoted(&raw[1..raw.len() - 1]),
            Kind::Symbol | Kind::End => return Err(self.unexpected("a name")),
        };
        self.advance()?;
        Ok(text)
    }
}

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
pub fn why_refused(rest: &str) -> &'static str {
    if rest.starts_with(['"', '<']) {
        "this label is never closed"
    } else if rest.starts_with("/*") {
        "this comment is never closed"
    } else {
        "unexpected character: a name or label that has it needs double quotes"
    }
}
