//! The `.xml` file that UPPAAL's editor saves.

use std::sync::Arc;

use roxmltree::Node;

use super::document::{ChannelLevels, Document, EdgeCode, LocationCode, Statement, Template};
use super::drawing::{Drawing, Transition};
use super::grammar;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Text};
use crate::base::{Map, Set};
use crate::formats::provenance::sketch::Sketch;
use crate::formats::xml::{self, children};
use crate::model::Urgency;
use crate::model::lang::Dialect;
use crate::model::lang::ast::{Declaration, Name};
use crate::model::lang::parse::{self, Parser};
use crate::model::syntax::{EdgeSyntax, LocationSyntax};

pub fn read(file: &Arc<SourceFile>) -> Result<Document> {
    let tree = xml::parse(file, "XML")?;
    Reader { file }.document(tree.root_element())
}

struct Reader<'a> {
    file: &'a Arc<SourceFile>,
}

impl Reader<'_> {
    fn document(&self, root: Node) -> Result<Document> {
        if !root.has_tag_name("nta") && !root.has_tag_name("project") {
            return Err(self.error(root, "expected an UPPAAL model, which begins with `<nta>`"));
        }
        if let Some(chart) = children(root, "lsc").next() {
            return Err(self.error(chart, "live sequence charts are not supported"));
        }

        let mut document = Document::default();
        for element in root.children().filter(Node::is_element) {
            match element.tag_name().name() {
                tag @ ("declaration" | "instantiation" | "system") => {
                    let text = xml::text(self.file, element);
                    document.statements.extend(parse::whole_in(Dialect::Uppaal, &text, grammar::statements)?);
                    if tag == "system" {
                        document.system_text = Some(text);
                    }
                }
                "template" => {
                    let template = self.template(element)?;
                    self.add_positions(element, &template, &mut document.sketch);
                    document.statements.push(Statement::Template(template.into()));
                }
                "queries" => {
                    let formulas = element.descendants().filter(|node| node.has_tag_name("formula"));
                    document.queries.extend(formulas.map(|formula| xml::text(self.file, formula)));
                }
                _ => {}
            }
        }
        Ok(document)
    }

    fn template(&self, element: Node) -> Result<Template> {
        let name = self.name(element).ok_or_else(|| self.error(element, "this template has no name"))?;
        let parameters =
            parsed(self.child_text(element, "parameter"), grammar::template_parameters)?.unwrap_or_default();
        let (declarations, channel_priorities) = self.declarations(element, &name)?;

        let named_locations = children(element, "location").filter_map(|location| self.name(location));
        let location_names: Set<String> = named_locations.map(|name| name.text).collect();
        let mut drawing = Drawing::default();
        for child in element.children().filter(Node::is_element) {
            match child.tag_name().name() {
                "location" => self.add_location(child, &location_names, &mut drawing)?,
                "branchpoint" => drawing.branch_points.push(self.attribute(child, "id")?.text),
                "transition" => drawing.transitions.push(self.transition(child)?),
                _ => {}
            }
        }
        let graph = drawing.finish(&self.reference(element, "init")?)?;
        Ok(Template { name, parameters, declarations, channel_priorities, graph })
    }

    /// An edge out of a branch point stands for the whole way through it, so the point is its first bend.
    fn add_positions(&self, element: Node, template: &Template, sketch: &mut Sketch) {
        for (node, location) in children(element, "location").zip(template.graph.syntax.locations.values()) {
            sketch.add_location(&location.name.span, &template.name.text, xml::position(node));
        }
        let branch_points: Map<_, _> =
            children(element, "branchpoint").map(|point| (point.attribute("id"), point)).collect();
        for transition in children(element, "transition") {
            let source =
                children(transition, "source").filter_map(|source| branch_points.get(&source.attribute("ref")));
            let bends = source.copied().chain(children(transition, "nail")).filter_map(xml::position);
            sketch.add_edge(&self.file.span(transition.range()), bends.collect());
        }
    }

    fn declarations(&self, template: Node, name: &Name) -> Result<(Vec<Declaration>, Vec<ChannelLevels>)> {
        let statements = parsed(self.child_text(template, "declaration"), grammar::statements)?;
        let (mut declarations, mut priorities) = (Vec::new(), Vec::new());
        for statement in statements.unwrap_or_default() {
            match statement {
                Statement::Declare(declaration) => declarations.push(declaration),
                Statement::ChannelPriorities(levels) => priorities.push(levels),
                _ => {
                    let message = "this template may declare only variables, types, functions and channel priorities";
                    return Err(Error::at(&name.span, message));
                }
            }
        }
        Ok((declarations, priorities))
    }

    /// A location with no name is called by its id, after `_` if that is among the `names` of the others.
    fn add_location(&self, element: Node, names: &Set<String>, drawing: &mut Drawing) -> Result<()> {
        let id = self.attribute(element, "id")?;
        let name = match self.name(element) {
            Some(name) => name,
            None if names.contains(&id.text) => Name { text: format!("_{}", id.text), span: id.span.clone() },
            None => id.clone(),
        };
        let invariant = self.only_label(element, "invariant", grammar::condition)?;
        let code = LocationCode {
            on_entry: self.label(element, "testcodeEnter"),
            on_exit: self.label(element, "testcodeExit"),
        };
        drawing.add_location(&id, LocationSyntax { invariant, ..LocationSyntax::plain(name) }, code)?;

        for (tag, urgency) in [("urgent", Urgency::Urgent), ("committed", Urgency::Committed)] {
            if children(element, tag).next().is_some() {
                drawing.raise_urgency(&id, urgency)?;
            }
        }
        Ok(())
    }

    fn transition(&self, element: Node) -> Result<Transition> {
        let statements = |parser: &mut Parser| parser.until_end(Parser::statement);
        let edge = EdgeSyntax {
            selects: self.only_label(element, "select", grammar::selects)?.unwrap_or_default(),
            guard: self.only_label(element, "guard", grammar::condition)?,
            sync: self.only_label(element, "synchronisation", grammar::sync)?,
            update: self.only_label(element, "assignment", statements)?.unwrap_or_default(),
            ..EdgeSyntax::plain(0, 0, self.file.span(element.range()))
        };
        let selects = edge.selects.iter().map(|(name, _)| name.clone()).collect();
        let code = self.label(element, "testcode").map(|text| EdgeCode { text, selects, earlier_selects: 0 });
        Ok(Transition {
            source: self.reference(element, "source")?,
            target: self.reference(element, "target")?,
            edge,
            code: code.into_iter().collect(),
        })
    }

    /// Parses the label of this kind. A second one that is not blank is an error, as it would be lost.
    fn only_label<T>(&self, parent: Node, kind: &str, rule: impl Fn(&mut Parser) -> Result<T>) -> Result<Option<T>> {
        let mut found = None;
        for label in labels_of_kind(parent, kind) {
            let Some(meaning) = parsed(Some(xml::text(self.file, label)), &rule)? else { continue };
            if found.replace(meaning).is_some() {
                return Err(self.error(label, format!("this is a second label of the kind `{kind}`")));
            }
        }
        Ok(found)
    }

    fn label(&self, parent: Node, kind: &str) -> Option<Text> {
        labels_of_kind(parent, kind).next().map(|label| xml::text(self.file, label))
    }

    fn child_text(&self, parent: Node, tag: &'static str) -> Option<Text> {
        children(parent, tag).next().map(|child| xml::text(self.file, child))
    }

    fn name(&self, parent: Node) -> Option<Name> {
        Name::trimmed(self.child_text(parent, "name")?)
    }

    /// The id in `<tag ref="id"/>`.
    fn reference(&self, parent: Node, tag: &'static str) -> Result<Name> {
        match children(parent, tag).next() {
            Some(child) => self.attribute(child, "ref"),
            None => Err(self.error(parent, format!("this element lacks its `<{tag}>`"))),
        }
    }

    fn attribute(&self, element: Node, name: &str) -> Result<Name> {
        match element.attribute(name) {
            Some(text) => Ok(Name { text: text.to_owned(), span: self.file.span(element.range()) }),
            None => Err(self.error(element, format!("this element lacks its `{name}`"))),
        }
    }

    fn error(&self, element: Node, message: impl Into<String>) -> Error {
        Error::at(&self.file.span(element.range()), message)
    }
}

fn labels_of_kind<'a, 'input>(parent: Node<'a, 'input>, kind: &str) -> impl Iterator<Item = Node<'a, 'input>> {
    children(parent, "label").filter(move |label| label.attribute("kind") == Some(kind))
}

/// Parses `text`, unless it is missing, blank, or only comments.
fn parsed<T>(text: Option<Text>, rule: impl FnOnce(&mut Parser) -> Result<T>) -> Result<Option<T>> {
    let Some(text) = text else { return Ok(None) };
    parse::whole_in(Dialect::Uppaal, &text, |parser| if parser.at_end() { Ok(None) } else { rule(parser).map(Some) })
}
