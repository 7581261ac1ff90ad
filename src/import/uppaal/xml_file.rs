//! The `.xml` file that UPPAAL's editor saves.

use std::sync::Arc;

use roxmltree::Node;

use super::document::{Document, Drawing, Statement, Template, Transition};
use super::grammar;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Text};
use crate::import::xml::{self, children};
use crate::lang::ast::Name;
use crate::lang::parse::{self, Parser};
use crate::model::Urgency;
use crate::model::builder::{EdgeSyntax, LocationSyntax};

pub fn read(file: &Arc<SourceFile>) -> Result<Document> {
    let tree = xml::parse(file, "XML")?;
    let (root, reader, mut document) = (tree.root_element(), Reader { file }, Document::default());
    if !root.has_tag_name("nta") && !root.has_tag_name("project") {
        return Err(reader.error(root, "expected an UPPAAL model, which begins with `<nta>`"));
    } else if let Some(chart) = children(root, "lsc").next() {
        return Err(reader.error(chart, "live sequence charts are not supported"));
    }
    for element in root.children().filter(Node::is_element) {
        match element.tag_name().name() {
            tag @ ("declaration" | "instantiation" | "system") => {
                let text = xml::text(file, element);
                document.statements.extend(parse::whole(&text, grammar::statements)?);
                document.system_text = (tag == "system").then_some(text).or(document.system_text);
            }
            "template" => document.statements.push(Statement::Template(reader.template(element)?.into())),
            "queries" => document.queries.extend(
                element
                    .descendants()
                    .filter(|node| node.has_tag_name("formula"))
                    .map(|formula| xml::text(file, formula)),
            ),
            _ => {}
        }
    }
    Ok(document)
}

struct Reader<'a> {
    file: &'a Arc<SourceFile>,
}

impl Reader<'_> {
    fn error(&self, element: Node, message: impl Into<String>) -> Error {
        Error::at(&self.file.span(element.range()), message)
    }

    fn attribute(&self, element: Node, name: &str) -> Result<Name> {
        let text =
            element.attribute(name).ok_or_else(|| self.error(element, format!("this element lacks its `{name}`")))?;
        Ok(Name { text: text.to_owned(), span: self.file.span(element.range()) })
    }

    fn reference(&self, parent: Node, tag: &'static str) -> Result<Name> {
        self.attribute(
            children(parent, tag)
                .next()
                .ok_or_else(|| self.error(parent, format!("this element lacks its `<{tag}>`")))?,
            "ref",
        )
    }

    fn name(&self, parent: Node) -> Option<Name> {
        let text = xml::text(self.file, children(parent, "name").next()?);
        Some(Name { text: text.value.trim().to_owned(), span: text.span }).filter(|name| !name.text.is_empty())
    }

    fn label(&self, parent: Node, kind: &str) -> Option<Text> {
        children(parent, "label")
            .find(|label| label.attribute("kind") == Some(kind))
            .map(|label| xml::text(self.file, label))
    }

    fn template(&self, element: Node) -> Result<Template> {
        let name = self.name(element).ok_or_else(|| self.error(element, "this template has no name"))?;
        let part = |tag| children(element, tag).next().map(|child| xml::text(self.file, child));
        let parameters = parsed(part("parameter"), grammar::parameters)?.unwrap_or_default();
        let mut declarations = Vec::new();
        for statement in parsed(part("declaration"), grammar::statements)?.unwrap_or_default() {
            let Statement::Declare(declaration) = statement else {
                return Err(Error::at(&name.span, "this template may declare only variables, types and functions"));
            };
            declarations.push(declaration);
        }
        let mut drawing = Drawing::default();
        for child in element.children().filter(Node::is_element) {
            match child.tag_name().name() {
                "location" => self.location(child, &mut drawing)?,
                "branchpoint" => drawing.branch_points.push(self.attribute(child, "id")?.text),
                "transition" => drawing.transitions.push(self.transition(child)?),
                _ => {}
            }
        }
        drawing.finish(name, parameters, declarations, &self.reference(element, "init")?)
    }

    /// A location with no name is called by its id, after `_` if that is the name of another.
    fn location(&self, element: Node, drawing: &mut Drawing) -> Result<()> {
        let id = self.attribute(element, "id")?;
        let is_taken = |other: Node| self.name(other).is_some_and(|name| name.text == id.text);
        let by_id = || {
            let mut others = element.parent().into_iter().flat_map(|template| children(template, "location"));
            Name { text: if others.any(is_taken) { format!("_{}", id.text) } else { id.text.clone() }, ..id.clone() }
        };
        let mut location = LocationSyntax::plain(self.name(element).unwrap_or_else(by_id));
        location.invariant = parsed(self.label(element, "invariant"), grammar::condition)?;
        for (tag, urgency) in [("urgent", Urgency::Urgent), ("committed", Urgency::Committed)] {
            location.urgency = children(element, tag).next().map_or(location.urgency, |_| urgency);
        }
        drawing.add_location(&id, location, ["testcodeEnter", "testcodeExit"].map(|kind| self.label(element, kind)))
    }

    fn transition(&self, element: Node) -> Result<Transition> {
        let edge = EdgeSyntax {
            selects: parsed(self.label(element, "select"), grammar::selects)?.unwrap_or_default(),
            guard: parsed(self.label(element, "guard"), grammar::condition)?,
            sync: parsed(self.label(element, "synchronisation"), |parser| parser.sync())?,
            update: self
                .label(element, "assignment")
                .map(|text| parse::statements(&text))
                .transpose()?
                .unwrap_or_default(),
            ..EdgeSyntax::plain(0, 0, self.file.span(element.range()))
        };
        let (source, target) = (self.reference(element, "source")?, self.reference(element, "target")?);
        Ok(Transition { source, target, edge, code: self.label(element, "testcode").into_iter().collect() })
    }
}

/// `None` for a label that is missing, blank, or all comment.
fn parsed<T>(text: Option<Text>, rule: impl for<'a> FnOnce(&mut Parser<'a>) -> Result<T>) -> Result<Option<T>> {
    let Some(text) = text else { return Ok(None) };
    parse::whole(&text, |parser| if parser.at_end() { Ok(None) } else { rule(parser).map(Some) })
}
