//! A model of one process whose actions have no parameters, before it is checked. The readers of DOT, Aldebaran and
//! GraphWalker files give this form, from which `convert` can also write TOML.

use std::sync::Arc;

use crate::base::OrderedMap;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::formats::provenance::Provenance;
use crate::model::Model;
use crate::model::builder::{Builder, ProcessName};
use crate::model::lang::ast::{self, Name};
use crate::model::lang::check::{Checker, Symbol};
use crate::model::lang::program::{Direction, Role};
use crate::model::lang::types::{Enumeration, Type};
use crate::model::syntax::{Domain, EdgeSyntax, Template};

#[derive(Default)]
pub struct Machine {
    pub name: String,
    pub template: Template,
    pub variables: Vec<Variable>,
    /// Each action, and where it first stands.
    pub actions: OrderedMap<(Direction, String), Span>,
    pub provenance: Provenance,
}

pub struct Variable {
    pub name: Name,
    pub ty: Type,
    pub initial: i64,
}

impl Variable {
    fn declare(&self, checker: &mut Checker) -> Result<()> {
        let stored = checker.allocate(&self.name.text, &self.ty, Role::Variable, &self.name.span)?;
        checker.set_initial(&stored, &[self.initial], &self.name.span)?;
        checker.define(&self.name, Symbol::Stored(stored))
    }
}

/// The edge's selected values with their types, which in a machine are always resolved.
pub fn selected_types(edge: &EdgeSyntax) -> impl Iterator<Item = (&Name, &Type)> {
    edge.selects.iter().filter_map(|(name, domain)| match domain {
        Domain::Resolved(ty) => Some((name, ty)),
        Domain::Written(_) => None,
    })
}

impl Machine {
    pub fn new(name: String) -> Self {
        Machine { name, ..Machine::default() }
    }

    /// Adds an edge with its actions. An empty `input` or `output` means that it has none.
    pub fn add_edge(&mut self, mut edge: EdgeSyntax, input: &str, output: &str) {
        edge.input = self.action(input, Direction::Input, &edge.span);
        if let Some(Name { text, span }) = self.action(output, Direction::Output, &edge.span) {
            edge.update.push(ast::Stmt::Emit(ast::Expr { kind: ast::ExprKind::Quoted(text), span }));
        }
        self.template.edges.push(edge);
    }

    fn action(&mut self, name: &str, direction: Direction, span: &Span) -> Option<Name> {
        let text = Some(name.trim()).filter(|text| !text.is_empty())?.to_owned();
        self.actions.entry((direction, text.clone())).or_insert_with(|| span.clone());
        Some(Name { text, span: span.clone() })
    }

    /// The enumerations that variables and selected values have as their types, each once.
    pub fn enumerations(&self) -> Vec<Arc<Enumeration>> {
        let selected = self.template.edges.iter().flat_map(selected_types).map(|(_, ty)| ty);
        let mut by_name = OrderedMap::default();
        for ty in self.variables.iter().map(|variable| &variable.ty).chain(selected) {
            if let Type::Enum(enumeration) = ty {
                by_name.insert(&enumeration.name, enumeration.clone());
            }
        }
        by_name.into_values().collect()
    }

    pub fn into_model(self) -> Result<(Model, Provenance)> {
        let enumerations = self.enumerations();
        let mut builder = Builder::default();
        for ((direction, text), span) in self.actions {
            builder.add_action(&Name { text, span }, direction, &[])?;
        }
        for enumeration in enumerations {
            builder.checker.program.add_enumeration(enumeration);
        }
        for variable in &self.variables {
            variable.declare(&mut builder.checker)?;
        }
        builder.add_process(ProcessName::single(""), self.template.into(), Default::default())?;
        Ok((builder.finish(self.name, None)?, self.provenance))
    }
}
