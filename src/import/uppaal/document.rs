//! What an UPPAAL file says, whichever of its forms it has.

use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::source::{Span, Text};
use crate::base::{Map, OrderedMap, limits};
use crate::lang::ast::{self, Declaration, Name, Parameter};
use crate::model::builder::{self, EdgeSyntax, LocationSyntax};

#[derive(Default)]
pub struct Document {
    pub statements: Vec<Statement>,
    pub queries: Vec<Text>,
    /// The text whose comments may hold the beginning and the end of test code.
    pub system_text: Option<Text>,
}

pub enum Statement {
    Declare(Declaration),
    Template(Arc<Template>),
    /// `Name(parameters) = Other(arguments);`
    Instance(Arc<Instance>),
    /// From the lowest priority to the highest. `None` stands for `default`.
    ChannelPriorities(Vec<Vec<Option<ast::Expr>>>),
    /// From the lowest priority to the highest.
    System(Vec<Vec<Name>>),
}

pub struct Instance {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub of: Name,
    pub arguments: Vec<ast::Expr>,
    pub span: Span,
}

pub struct Template {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub declarations: Vec<Declaration>,
    pub graph: Arc<builder::Template>,
    /// For each location, its code on entry and on exit.
    pub location_code: Vec<[Option<Text>; 2]>,
    pub edge_code: Vec<Vec<Text>>,
}

/// An edge whose ends are still ids, and may be branch points.
#[derive(Clone)]
pub struct Transition {
    pub source: Name,
    pub target: Name,
    pub edge: EdgeSyntax,
    pub code: Vec<Text>,
}

/// A template's locations and edges while they are being read.
#[derive(Default)]
pub struct Drawing {
    /// By id.
    pub locations: OrderedMap<String, (LocationSyntax, [Option<Text>; 2])>,
    pub branch_points: Vec<String>,
    pub transitions: Vec<Transition>,
}

impl Drawing {
    pub fn add_location(&mut self, id: &Name, location: LocationSyntax, code: [Option<Text>; 2]) -> Result<()> {
        match self.locations.insert(id.text.clone(), (location, code)) {
            Some(_) => Err(Error::at(&id.span, format!("`{}` is declared twice", id.text))),
            None => Ok(()),
        }
    }

    pub fn position(&self, id: &Name) -> Result<usize> {
        self.locations
            .get_index_of(&id.text)
            .ok_or_else(|| Error::unknown(&id.span, "location", &id.text, self.locations.keys().map(String::as_str)))
    }

    pub fn finish(
        self,
        name: Name,
        parameters: Vec<Parameter>,
        declarations: Vec<Declaration>,
        initial: &Name,
    ) -> Result<Template> {
        let mut graph = builder::Template { initial: self.position(initial)?, ..builder::Template::default() };
        let mut edge_code = Vec::new();
        for transition in self.without_branch_points()? {
            graph.edges.push(EdgeSyntax {
                source: self.position(&transition.source)?,
                target: self.position(&transition.target)?,
                ..transition.edge
            });
            edge_code.push(transition.code);
        }
        let mut location_code = Vec::new();
        for (location, code) in self.locations.into_values() {
            let name = location.name.clone();
            if graph.locations.insert(name.text.clone(), location).is_some() {
                return Err(Error::at(&name.span, format!("two locations are named `{}`", name.text)));
            }
            location_code.push(code);
        }
        Ok(Template { name, parameters, declarations, graph: graph.into(), location_code, edge_code })
    }

    /// An edge into a branch point and one out of it are taken as one step, so each such pair becomes one edge.
    fn without_branch_points(&self) -> Result<Vec<Transition>> {
        let mut branches: Map<&str, Vec<&Transition>> =
            self.branch_points.iter().map(|id| (id.as_str(), Vec::new())).collect();
        let mut unfinished = Vec::new();
        for transition in &self.transitions {
            match branches.get_mut(transition.source.text.as_str()) {
                Some(_) if transition.edge.guard.is_some() || transition.edge.sync.is_some() => {
                    return Err(Error::at(
                        &transition.edge.span,
                        "an edge from a branch point cannot have a guard or a synchronisation",
                    ));
                }
                Some(leaving) => leaving.push(transition),
                None => unfinished.push((transition.clone(), 0)),
            }
        }
        unfinished.reverse();
        let mut finished = Vec::new();
        while let Some((transition, length)) = unfinished.pop() {
            let Some(leaving) = branches.get(transition.target.text.as_str()) else {
                finished.push(transition);
                continue;
            };
            if length > self.branch_points.len() || finished.len() + unfinished.len() > limits::EDGES / 10 {
                return Err(Error::at(
                    &transition.edge.span,
                    "the branch points after this edge form a cycle, or too many paths",
                ));
            }
            for branch in leaving.iter().rev() {
                let mut longer = Transition { target: branch.target.clone(), ..transition.clone() };
                longer.edge.selects.extend(branch.edge.selects.iter().cloned());
                longer.edge.update.extend(branch.edge.update.iter().cloned());
                longer.edge.span = branch.edge.span.clone();
                longer.code.extend(branch.code.iter().cloned());
                unfinished.push((longer, length + 1));
            }
        }
        Ok(finished)
    }
}
