//! A process as a reader hands it over, before any of its code is checked.

use super::Urgency;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::{Map, OrderedMap, Set};
use crate::model::lang::ast::{self, Name};
use crate::model::lang::types::Type;

#[derive(Clone)]
pub struct LocationSyntax {
    pub name: Name,
    pub urgency: Urgency,
    pub invariant: Option<ast::Expr>,
    pub tags: Vec<Name>,
}

impl LocationSyntax {
    pub fn plain(name: Name) -> Self {
        LocationSyntax { name, urgency: Urgency::Normal, invariant: None, tags: Vec::new() }
    }
}

#[derive(Clone)]
pub struct EdgeSyntax {
    pub name: Option<Name>,
    /// Positions in the template's locations.
    pub source: usize,
    pub target: usize,
    pub input: Option<Name>,
    pub selects: Vec<(Name, Domain)>,
    pub sync: Option<ast::Sync>,
    pub guard: Option<ast::Expr>,
    pub update: Vec<ast::Stmt>,
    /// What follows the update within the same step.
    pub branches: Vec<Branch>,
    pub tags: Vec<Name>,
    pub hidden: bool,
    pub span: Span,
}

impl EdgeSyntax {
    pub fn plain(source: usize, target: usize, span: Span) -> Self {
        EdgeSyntax {
            name: None,
            source,
            target,
            input: None,
            selects: Vec::new(),
            sync: None,
            guard: None,
            update: Vec::new(),
            branches: Vec::new(),
            tags: Vec::new(),
            hidden: false,
            span,
        }
    }
}

/// An edge out of one of UPPAAL's branch points. It sees its own selected values, and no others.
#[derive(Clone)]
pub struct Branch {
    pub selects: Vec<(Name, Domain)>,
    pub update: Vec<ast::Stmt>,
}

/// A type that is known already, or one that may depend on the instance.
#[derive(Clone)]
pub enum Domain {
    Resolved(Type),
    Written(ast::TypeExpr),
}

/// The locations and edges that all instances of a process share.
#[derive(Clone, Default)]
pub struct Template {
    pub locations: OrderedMap<String, LocationSyntax>,
    pub initial: usize,
    pub edges: Vec<EdgeSyntax>,
}

impl Template {
    /// The position of the location `name`, which is added if it is new.
    pub fn location(&mut self, name: Name) -> usize {
        let entry = self.locations.entry(name.text.clone());
        let position = entry.index();
        entry.or_insert_with(|| LocationSyntax::plain(name));
        position
    }

    pub fn location_names(&self) -> impl Iterator<Item = &str> {
        self.locations.keys().map(String::as_str)
    }

    /// An unnamed edge is called `from->to`, and the next one between the same locations `from->to#2`.
    pub(super) fn edge_names(&self) -> Result<Vec<String>> {
        let mut taken = Set::default();
        for name in self.edges.iter().filter_map(|edge| edge.name.as_ref()) {
            if !taken.insert(name.text.clone()) {
                return Err(Error::at(&name.span, format!("two edges are named `{}`", name.text)));
            }
        }

        let mut counts: Map<(usize, usize), usize> = Map::default();
        let mut names = Vec::with_capacity(self.edges.len());
        for edge in &self.edges {
            names.push(match &edge.name {
                Some(name) => name.text.clone(),
                None => self.invent_name(edge, counts.entry((edge.source, edge.target)).or_default(), &mut taken),
            });
        }
        Ok(names)
    }

    /// `count` is how many names have been tried for edges with the same ends.
    fn invent_name(&self, edge: &EdgeSyntax, count: &mut usize, taken: &mut Set<String>) -> String {
        let from = &self.locations[edge.source].name.text;
        let to = &self.locations[edge.target].name.text;
        loop {
            *count += 1;
            let name = if *count == 1 { format!("{from}->{to}") } else { format!("{from}->{to}#{count}") };
            if taken.insert(name.clone()) {
                return name;
            }
        }
    }
}
