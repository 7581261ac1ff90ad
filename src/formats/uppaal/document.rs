//! What an UPPAAL file says, whichever of its forms it has.

use std::sync::Arc;

use crate::base::source::{Span, Text};
use crate::formats::provenance::sketch::Sketch;
use crate::model::lang::ast::{self, Declaration, Name, Parameter};
use crate::model::syntax;

#[derive(Default)]
pub struct Document {
    pub statements: Vec<Statement>,
    pub queries: Vec<Text>,
    /// The text whose comments may hold the beginning and the end of test code.
    pub system_text: Option<Text>,
    pub sketch: Sketch,
}

pub enum Statement {
    Declare(Declaration),
    Template(Arc<Template>),
    /// `Name(parameters) = Other(arguments);`
    Instance(Arc<Instance>),
    ChannelPriorities(ChannelLevels),
    /// From the lowest priority to the highest.
    System(Vec<Vec<Name>>),
    /// What stands in `query { ... }`.
    Query(Text),
}

/// Channels by priority, from the lowest to the highest. `None` stands for `default`.
pub type ChannelLevels = Vec<Vec<Option<ast::Expr>>>;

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
    /// Only an XML file can have these among a template's declarations.
    pub channel_priorities: Vec<ChannelLevels>,
    pub graph: Graph,
}

/// A template's locations and edges, and the test code of each in the same order.
pub struct Graph {
    pub syntax: Arc<syntax::Template>,
    pub location_code: Vec<LocationCode>,
    pub edge_code: Vec<Vec<EdgeCode>>,
}

#[derive(Clone)]
pub struct EdgeCode {
    pub text: Text,
    /// The names of the selected values that it sees.
    pub selects: Vec<Name>,
    /// How many values the step selects before these.
    pub earlier_selects: usize,
}

#[derive(Default)]
pub struct LocationCode {
    pub on_entry: Option<Text>,
    pub on_exit: Option<Text>,
}
