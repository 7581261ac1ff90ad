//! XML files, with bounds on what a file can make the parser do, and with text that keeps its place.

use std::ops::Range;
use std::sync::Arc;

use roxmltree::{Document, Node, ParsingOptions};

use super::provenance::sketch::{self, Position};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::source::{Escape, SourceFile, Text};
use crate::model::lang::cursor::nested_too_deeply;

/// Parses the file. It may name a document type, but nothing is fetched, and it may not declare entities.
pub fn parse<'a>(file: &'a Arc<SourceFile>, format: &str) -> Result<Document<'a>> {
    refuse_deep_nesting(file)?;
    refuse_entity_declarations(file)?;
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(&file.text, options).map_err(|cause| syntax_error(file, format, &cause))
}

fn syntax_error(file: &Arc<SourceFile>, format: &str, cause: &roxmltree::Error) -> Error {
    // The parser counts a column in characters, and the file in bytes.
    let place = cause.pos();
    let line = file.text.lines().nth(place.row as usize - 1).unwrap_or_default();
    let bytes_before: usize = line.chars().take(place.col as usize - 1).map(char::len_utf8).sum();
    let span = file.position(place.row as usize, bytes_before + 1);

    let message = cause.to_string().replace(&format!(" at {place}"), "");
    Error::at(&span, format!("this is not valid {format}: {message}"))
}

fn refuse_entity_declarations(file: &Arc<SourceFile>) -> Result<()> {
    const DECLARATION: &str = "<!ENTITY";
    let Some(offset) = file.text.find(DECLARATION) else { return Ok(()) };
    Err(Error::at(&file.span(offset..offset + DECLARATION.len()), "a document type (DTD) may not declare entities"))
}

/// All the text directly within `element`.
pub fn text(file: &Arc<SourceFile>, element: Node) -> Text {
    joined(file, element, element.children())
}

/// The text within `element` that comes before any element within it.
pub fn leading_text(file: &Arc<SourceFile>, element: Node) -> Text {
    joined(file, element, element.children().take_while(|child| !child.is_element()))
}

fn joined<'a, 'input: 'a>(
    file: &Arc<SourceFile>,
    element: Node,
    children: impl Iterator<Item = Node<'a, 'input>>,
) -> Text {
    let value: String = children.filter(Node::is_text).filter_map(|child| child.text()).collect();
    let mut escapes = Escapes::default();
    Text::decoded(&value, file.span(content(file, element)), |rest| escapes.at_start_of(rest))
}

/// The range from an element's opening tag to its closing one, or to the first element within it.
fn content(file: &SourceFile, element: Node) -> Range<usize> {
    let whole = element.range();
    if !element.has_children() {
        return whole.end..whole.end;
    }

    // An attribute's value may hold a `>`.
    let after_attributes = element.attributes().map(|attribute| attribute.range().end).max().unwrap_or(whole.start);
    let start = after_attributes + file.text[after_attributes..].find('>').map_or(0, |end| end + 1);
    let end = match element.first_element_child() {
        Some(inner) => inner.range().start,
        None => file.text[..whole.end].rfind('<').unwrap_or(start),
    };
    start..end
}

/// Recognises entities, comments and CDATA marks in an element's content, from left to right.
#[derive(Default)]
struct Escapes {
    is_in_cdata: bool,
}

impl Escapes {
    fn at_start_of(&mut self, rest: &str) -> Option<Escape> {
        let markup = |raw_bytes| Escape { raw_bytes, gives_character: false };
        let length_through = |end: &str| Some(rest.find(end)? + end.len());

        let delimiter = if self.is_in_cdata { "]]>" } else { "<![CDATA[" };
        if rest.starts_with(delimiter) {
            self.is_in_cdata = !self.is_in_cdata;
            Some(markup(delimiter.len()))
        } else if self.is_in_cdata {
            None
        } else if rest.starts_with('&') {
            Some(Escape { raw_bytes: length_through(";")?, gives_character: true })
        } else if rest.starts_with("<!--") {
            length_through("-->").map(markup)
        } else {
            None
        }
    }
}

/// The XML parser recurses, so depth is counted before it runs.
fn refuse_deep_nesting(file: &Arc<SourceFile>) -> Result<()> {
    let markup = regex!(r#"(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<[^!?<>](?:[^<>"']|"[^"<]*"|'[^'<]*')*>"#);
    let mut depth = 0_usize;
    for tag in markup.find_iter(&file.text) {
        match tag.as_str().as_bytes() {
            [_, b'!' | b'?', ..] | [.., b'/', _] => {}
            [_, b'/', ..] => depth = depth.saturating_sub(1),
            _ => depth += 1,
        }
        if depth > limits::NESTING {
            return Err(nested_too_deeply(&file.span(tag.range())));
        }
    }
    Ok(())
}

pub fn children<'a, 'input>(parent: Node<'a, 'input>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'input>> {
    parent.children().filter(move |child| child.has_tag_name(tag))
}

/// The attributes `x` and `y`.
pub fn position(element: Node) -> Option<Position> {
    sketch::position(element.attribute("x"), element.attribute("y"))
}
