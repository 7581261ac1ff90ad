//! A process as a reader hands it over, before any of its code is checked.

use std::sync::Arc;

use super::Urgency;
use super::foreign::ForeignCode;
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
    pub hidden: bool,
}

impl LocationSyntax {
    pub fn plain(name: Name) -> Self {
        LocationSyntax { name, urgency: Urgency::Normal, invariant: None, tags: Vec::new(), hidden: false }
    }
}

#[derive(Clone)]
pub struct EdgeSyntax {
    pub name: Option<Name>,
    /// The position in the template's locations, as `target` is too.
    pub source: usize,
    pub target: usize,
    pub input: Option<Name>,
    /// The parameters of the input that are in scope, if not all are.
    pub parameters: Option<Arc<[String]>>,
    pub selects: Vec<(Name, Domain)>,
    pub sync: Option<ast::Sync>,
    pub guard: Option<ast::Expr>,
    /// Whether it takes its input only where no other edge does. It then has no `guard`.
    pub is_else: bool,
    pub update: Vec<ast::Stmt>,
    /// Further updates that follow `update` within the same step.
    pub branches: Vec<Branch>,
    /// Code that stands in place of the selected values, the guard and the update.
    pub foreign: Option<Arc<dyn ForeignCode>>,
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
            parameters: None,
            selects: Vec::new(),
            sync: None,
            guard: None,
            is_else: false,
            update: Vec::new(),
            branches: Vec::new(),
            foreign: None,
            tags: Vec::new(),
            hidden: false,
            span,
        }
    }
}

/// A later part of an edge's step, as after a branch point. It sees its own selected values, and no others.
#[derive(Clone)]
pub struct Branch {
    pub selects: Vec<(Name, Domain)>,
    pub update: Vec<ast::Stmt>,
}

/// The type of a selected value: known already, or still syntax because it may depend on the instance.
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
    /// Variables and functions that the reader has made up. A real system has no such code, and so no fault in it.
    pub bookkeeping: Set<String>,
    /// Whether its functions stand for equations, which its edges only call. A system then has no code for the edges,
    /// and cannot leave a statement out. A guard is an assumption, which a faulty system does not check.
    pub is_equational: bool,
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
        let mut names = UniqueNames::new('#');
        if let Some(name) = self.edges.iter().flat_map(|edge| &edge.name).find(|name| !names.reserve(&name.text)) {
            return Err(Error::at(&name.span, format!("two edges are named `{}`", name.text)));
        }
        let location = |position: usize| &self.locations[position].name.text;
        let name = |edge: &EdgeSyntax| match &edge.name {
            Some(name) => name.text.clone(),
            None => names.take(&format!("{}->{}", location(edge.source), location(edge.target))),
        };
        Ok(self.edges.iter().map(name).collect())
    }
}

/// Hands out each name once.
pub struct UniqueNames {
    separator: char,
    /// The names that are taken, each with the last number that was put after it to make another.
    taken: Map<String, usize>,
}

impl UniqueNames {
    pub fn new(separator: char) -> Self {
        UniqueNames { separator, taken: Map::default() }
    }

    /// Takes `name` if it is free, and tells whether it was.
    pub fn reserve(&mut self, name: &str) -> bool {
        !self.taken.contains_key(name) && self.taken.insert(name.to_owned(), 1).is_none()
    }

    /// Takes `preferred` or, if that is taken, `preferred` with the separator and a number from 2 up.
    pub fn take(&mut self, preferred: &str) -> String {
        let mut name = preferred.to_owned();
        while !self.reserve(&name) {
            let number = self.taken.get_mut(preferred).expect("it was found to be taken");
            *number += 1;
            name = format!("{preferred}{}{number}", self.separator);
        }
        name
    }
}
