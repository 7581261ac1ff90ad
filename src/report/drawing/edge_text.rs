//! All that an edge says, in the words of the model's text.

use index_vec::{IndexVec, index_vec};

use crate::base::OrderedSet;
use crate::formats::Loaded;
use crate::model::lang::ast::{Expr, ExprKind, Stmt};
use crate::model::lang::mentions::Mentions;
use crate::model::lang::print;
use crate::model::lang::program::ActionId;
use crate::model::syntax::{EdgeSyntax, Template};
use crate::model::{Edge, EdgeId, Model, ProcessId};

/// A part that the edge lacks is empty.
#[derive(Default)]
pub struct EdgeText {
    pub input: String,
    /// With its `!` or `?`.
    pub sync: String,
    pub select: String,
    pub guard: String,
    /// One entry for each statement, without the outputs at its end.
    pub update: Vec<String>,
    pub outputs: Vec<String>,
}

pub struct EdgeTexts<'a> {
    model: &'a Model,
    first_edges: IndexVec<ProcessId, usize>,
}

impl<'a> EdgeTexts<'a> {
    pub fn new(Loaded { model, .. }: &'a Loaded) -> Self {
        let mut first_edges = index_vec![0; model.processes.len()];
        for (position, edge) in model.edges.iter().enumerate().rev() {
            first_edges[edge.process] = position;
        }
        EdgeTexts { model, first_edges }
    }

    /// `None` for an edge that a pass has added.
    pub fn syntax(&self, id: EdgeId) -> Option<(&'a EdgeSyntax, &'a Template)> {
        let process = self.model.edges[id].process;
        let template = &*self.model.syntax.get(process)?.template;
        Some((template.edges.get(id.index() - self.first_edges[process])?, template))
    }

    pub fn of(&self, id: EdgeId) -> EdgeText {
        let edge = &self.model.edges[id];
        let Some((syntax, template)) = self.syntax(id) else { return EdgeText::default() };
        let of_branches = syntax.branches.iter().flat_map(|branch| &branch.update);
        let is_shown = |own: &&Stmt| !matches!(own, Stmt::Expr(effect) if !is_written(effect, template));
        let mut update = Vec::from_iter(syntax.update.iter().chain(of_branches).filter(is_shown));
        let mut outputs = Vec::new();
        while let Some(Stmt::Emit(output)) = update.last() {
            outputs.insert(0, output.as_name().map_or_else(|| print::expression(output), str::to_owned));
            update.pop();
        }
        let sync = syntax.sync.as_ref();
        EdgeText {
            input: edge.input.filter(|_| syntax.input.is_some()).map(|input| self.signature(input)).unwrap_or_default(),
            sync: sync
                .map(|own| print::expression(&own.channel) + if own.sends { "!" } else { "?" })
                .unwrap_or_default(),
            select: self.selects(edge),
            guard: if edge.is_else { "else".to_owned() } else { guard(syntax, template) },
            update: update.into_iter().map(print::statement).collect(),
            outputs,
        }
    }

    /// `money(amount)`.
    fn signature(&self, input: ActionId) -> String {
        let action = &self.model.program().actions[input];
        let parameters = Vec::from_iter(action.declared.iter().map(|&cell| self.model.cells()[cell].name.as_str()));
        if parameters.is_empty() { action.name.clone() } else { format!("{}({})", action.name, parameters.join(", ")) }
    }

    fn selects(&self, edge: &Edge) -> String {
        let wholes = self.model.program().wholes(edge.selects());
        let selects = OrderedSet::from_iter(wholes.map(|whole| format!("{}: {}", whole.name, whole.ty)));
        Vec::from_iter(selects).join(", ")
    }
}

fn guard(syntax: &EdgeSyntax, template: &Template) -> String {
    let Some(guard) = &syntax.guard else { return String::new() };
    let conjuncts = if let ExprKind::All(operands) = &guard.kind { &operands[..] } else { std::slice::from_ref(guard) };
    match Vec::from_iter(conjuncts.iter().filter(|own| is_written(own, template)).cloned()) {
        written if written.len() > 1 => print::expression(&Expr { kind: ExprKind::All(written), ..guard.clone() }),
        written => written.first().map(print::expression).unwrap_or_default(),
    }
}

/// Code that names only a reader's own variables is the reader's too.
fn is_written(code: &Expr, template: &Template) -> bool {
    let names = code.mentions();
    names.is_empty() || !names.iter().all(|name| template.bookkeeping.contains(*name))
}
