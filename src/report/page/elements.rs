//! The model for the page: its edges, locations, parts and files, and its drawing.

use std::sync::Arc;

use serde::Serialize;

use super::tables::Tables;
use crate::base::OrderedMap;
use crate::base::source::{SourceFile, Span};
use crate::formats::Loaded;
use crate::formats::provenance::Provenance;
use crate::model::lang::ast::Stmt;
use crate::model::lang::program::TagId;
use crate::model::syntax::EdgeSyntax;
use crate::model::{Edge, EdgeId, Location, Model, Urgency};
use crate::report::drawing::edge_text::{self, EdgeTexts};
use crate::report::drawing::parts::Parts;
use crate::report::drawing::sheet::Sheet;
use crate::report::drawing::{self, element_number, labels, svg};

/// With more entries in its labels, a model is not drawn as a whole. The page still draws neighbourhoods.
const MOST_DRAWN_EDGES: usize = 5_000;
/// A sheet with more arrows cannot be read as a whole, so the page opens with a neighbourhood.
const MOST_READABLE_ARROWS: usize = 45;
const MOST_READABLE_AUTHORED_ARROWS: usize = 200;
const MOST_SOURCE_BYTES: usize = 8 << 20;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Elements {
    /// In the order of their [numbers](element_number).
    elements: Vec<Element>,
    edge_count: usize,
    initial: Vec<usize>,
    parts: Vec<Part>,
    is_graphwalker: bool,
    is_large: bool,
    files: Vec<File>,
}

#[derive(Serialize)]
struct Element {
    name: String,
    part: usize,
    /// The source and the target of an edge.
    #[serde(skip_serializing_if = "Option::is_none")]
    ends: Option<[usize; 2]>,
    /// The text of the one line that stands for it in a neighbourhood.
    label: usize,
    /// A list of texts: the name of a fact, such as `guard`, then the fact, and so on.
    facts: usize,
    /// Its file, its first line and its last line.
    place: Option<[usize; 3]>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    hidden: bool,
    /// It can never be taken, and would only be in the way.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    spare: bool,
}

#[derive(Serialize)]
struct Part {
    name: String,
    /// `None` for a process that obscov has added.
    sheet: Option<usize>,
}

#[derive(Serialize)]
struct File {
    name: String,
    /// `None` if the files are too long.
    text: Option<String>,
}

/// The model's own files, by their names. UPPAAL's predefined names, for one, stand in none of them.
pub fn files(model: &Model) -> OrderedMap<&str, &Arc<SourceFile>> {
    let spans = model.locations.iter().map(|location| &location.span);
    let spans = spans.chain(model.queries.iter().map(|(_, condition)| &condition.span));
    spans.map(|span| (span.file_name(), span.file())).collect()
}

/// Gives the drawing too, unless it would be too large.
pub fn of(loaded: &Loaded, tables: &mut Tables) -> (Elements, Option<String>) {
    let (model, parts, files) = (&*loaded.model, Parts::of(loaded), files(&loaded.model));
    let mut sheets = drawing::sheets(loaded, &parts);
    let entries = |sheet: &Sheet| sheet.nodes.len().max(sheet.arrows.iter().map(|arrow| arrow.entries.len()).sum());
    let picture = (sheets.iter().map(entries).sum::<usize>() <= MOST_DRAWN_EDGES).then(|| {
        sheets.iter_mut().for_each(drawing::arrange);
        svg::draw(model, &sheets, "")
    });

    let mut shown = Vec::from_iter(parts.all.iter().map(|part| Part { name: part.name.clone(), sheet: None }));
    for (number, sheet) in sheets.iter().enumerate() {
        sheet.parts.iter().for_each(|&part| shown[part].sheet = Some(number));
    }
    let provenance = &loaded.provenance;
    let mut lister = Lister { model, provenance, parts: &parts, texts: EdgeTexts::new(loaded), files: &files, tables };
    let mut elements = Vec::from_iter(model.edges.iter_enumerated().map(|(id, edge)| lister.edge(id, edge)));
    elements.extend(model.locations.iter().zip(&parts.of_location).map(|(own, &part)| lister.location(own, part)));

    let most_readable =
        |sheet: &Sheet| if sheet.is_authored { MOST_READABLE_AUTHORED_ARROWS } else { MOST_READABLE_ARROWS };
    let has_room = files.values().map(|file| file.text.len()).sum::<usize>() <= MOST_SOURCE_BYTES;
    let file = |file: &&Arc<SourceFile>| File { name: file.name.clone(), text: has_room.then(|| file.text.clone()) };
    let elements = Elements {
        elements,
        edge_count: model.edges.len(),
        initial: model.processes.iter().map(|process| element_number(model, process.initial)).collect(),
        parts: shown,
        is_graphwalker: provenance.is_graphwalker(),
        is_large: picture.is_none() || sheets.iter().any(|sheet| sheet.arrows.len() > most_readable(sheet)),
        files: files.values().map(file).collect(),
    };
    (elements, picture)
}

struct Lister<'a> {
    model: &'a Model,
    provenance: &'a Provenance,
    parts: &'a Parts,
    texts: EdgeTexts<'a>,
    files: &'a OrderedMap<&'a str, &'a Arc<SourceFile>>,
    tables: &'a mut Tables,
}

impl Lister<'_> {
    fn edge(&mut self, id: EdgeId, edge: &Edge) -> Element {
        let (text, part) = (self.texts.of(id), self.parts.of_location[edge.source]);
        let facts = [
            ("input", text.input.clone()),
            ("select", text.select.clone()),
            ("sync", text.sync.clone()),
            ("guard", text.guard.clone()),
            ("update", text.update.join("\n")),
            ("output", text.outputs.join("\n")),
            ("tags", self.tags(&edge.tags)),
        ];
        let label = match labels::given_name(self.model, id, &self.parts.all[part]) {
            _ if edge.hidden && self.provenance.is_graphwalker() => "⇄".to_owned(),
            Some(name) => name.to_owned(),
            None => text.phrases().join(" "),
        };
        Element {
            name: edge.name.clone(),
            part,
            ends: Some([edge.source, edge.target].map(|end| element_number(self.model, end))),
            label: self.tables.text(label),
            facts: self.facts(facts),
            place: self.place(&edge.span, self.texts.syntax(id).map(spans_of).unwrap_or_default()),
            hidden: edge.hidden,
            spare: !labels::is_drawn(edge),
        }
    }

    fn location(&mut self, location: &Location, part: usize) -> Element {
        let invariant = location.invariant.as_ref().filter(|_| !self.provenance.is_graphwalker());
        let scripts = self.provenance.sketch.scripts.get(&location.span.key()).filter(|_| !location.hidden);
        let urgency = match location.urgency {
            Urgency::Normal => "",
            Urgency::Urgent => "urgent: no time passes here",
            Urgency::Committed => "committed: no time passes here, and the next step must leave such a location",
        };
        let facts = [
            ("invariant", invariant.map(|invariant| invariant.span.in_one_line()).unwrap_or_default()),
            ("actions", scripts.map(|scripts| scripts.actions.join("\n")).unwrap_or_default()),
            ("urgency", urgency.to_owned()),
            ("tags", self.tags(&location.tags)),
        ];
        Element {
            name: location.name.clone(),
            part,
            ends: None,
            label: self.tables.text(self.parts.all[part].own_name(&location.name)),
            facts: self.facts(facts),
            place: self.place(&location.span.start(), Vec::new()),
            hidden: location.hidden,
            spare: false,
        }
    }

    fn tags(&self, tags: &[TagId]) -> String {
        let names = tags.iter().filter_map(|tag| self.model.program().tags.get_index(tag.index()));
        Vec::from_iter(names.map(|(name, _)| name.as_str())).join(", ")
    }

    fn facts(&mut self, facts: impl IntoIterator<Item = (&'static str, String)>) -> usize {
        let present = facts.into_iter().filter(|(_, fact)| !fact.is_empty());
        let texts = Vec::from_iter(present.flat_map(|(name, fact)| [self.tables.text(name), self.tables.text(fact)]));
        self.tables.list(texts)
    }

    /// The lines of `span`, and of those `others` that are in its file.
    fn place(&self, span: &Span, others: Vec<&Span>) -> Option<[usize; 3]> {
        let spans = || others.iter().copied().filter(|other| other.file_name() == span.file_name()).chain([span]);
        let (first, last) = (spans().map(Span::line).min()?, spans().map(Span::last_line).max()?);
        Some([self.files.get_index_of(span.file_name())?, first, last])
    }
}

fn spans_of(edge: &EdgeSyntax) -> Vec<&Span> {
    let code = edge_text::statements(&edge.update).into_iter().filter_map(|statement| match statement {
        Stmt::Expr(code) | Stmt::Emit(code) | Stmt::If { condition: code, .. } => Some(code),
        _ => None,
    });
    let code = code.chain(&edge.guard).chain(edge.sync.iter().map(|sync| &sync.channel)).map(|code| &code.span);
    code.chain(edge.input.iter().chain(&edge.tags).map(|name| &name.span)).collect()
}
