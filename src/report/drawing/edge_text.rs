//! All that an edge says, in the words of the model's text.

use index_vec::{IndexVec, index_vec};

use crate::base::OrderedSet;
use crate::formats::Loaded;
use crate::formats::provenance::Provenance;
use crate::formats::provenance::sketch::Scripts;
use crate::model::lang::ast::Stmt;
use crate::model::lang::print;
use crate::model::lang::program::ActionId;
use crate::model::syntax::EdgeSyntax;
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

impl EdgeText {
    /// What the edge does, in the order in which it happens.
    pub fn phrases(self) -> Vec<String> {
        let EdgeText { input, sync, select, guard, mut update, outputs } = self;
        if let Some(last) = update.last_mut().filter(|_| outputs.is_empty()) {
            last.truncate(last.trim_end_matches(';').len());
        }
        let marked = |text: String, before, after| (!text.is_empty()).then(|| format!("{before}{text}{after}"));
        let opening = [marked(input, "", "?"), marked(select, "", ","), marked(sync, "", ""), marked(guard, "[", "]")];
        let outputs = outputs.into_iter().map(|output| output + "!");
        opening.into_iter().flatten().chain(update).chain(outputs).collect()
    }
}

pub struct EdgeTexts<'a> {
    model: &'a Model,
    provenance: &'a Provenance,
    first_edges: IndexVec<ProcessId, usize>,
}

impl<'a> EdgeTexts<'a> {
    pub fn new(Loaded { model, provenance }: &'a Loaded) -> Self {
        let mut first_edges = index_vec![0; model.processes.len()];
        for (position, edge) in model.edges.iter().enumerate().rev() {
            first_edges[edge.process] = position;
        }
        EdgeTexts { model, provenance, first_edges }
    }

    /// `None` for an edge that a pass has added, and for GraphWalker's, whose syntax is a translation.
    pub fn syntax(&self, id: EdgeId) -> Option<&'a EdgeSyntax> {
        let process = self.model.edges[id].process;
        let template = &self.model.syntax.get(process).filter(|_| !self.provenance.is_graphwalker())?.template;
        template.edges.get(id.index() - self.first_edges[process])
    }

    pub fn of(&self, id: EdgeId) -> EdgeText {
        let edge = &self.model.edges[id];
        let Some(syntax) = self.syntax(id) else {
            let scripts = self.provenance.sketch.scripts.get(&edge.span.key()).filter(|_| !edge.hidden);
            let Scripts { guard, actions } = scripts.cloned().unwrap_or_default();
            return EdgeText { guard, update: actions, ..EdgeText::default() };
        };
        let mut update = statements(&syntax.update);
        update.extend(syntax.branches.iter().flat_map(|branch| statements(&branch.update)));
        let mut outputs = Vec::new();
        while let Some(Stmt::Emit(output)) = update.last() {
            outputs.insert(0, output.as_name().map_or_else(|| print::expression(output), str::to_owned));
            update.pop();
        }
        let (sync, guard) = (syntax.sync.as_ref(), syntax.guard.as_ref().map(print::expression));
        let mut update = Vec::from_iter(update.into_iter().map(print::statement));
        update.extend(syntax.foreign.as_ref().map(|code| code.text()));
        EdgeText {
            input: edge.input.filter(|_| syntax.input.is_some()).map(|input| self.signature(input)).unwrap_or_default(),
            sync: sync
                .map(|own| print::expression(&own.channel) + if own.sends { "!" } else { "?" })
                .unwrap_or_default(),
            select: self.selects(edge),
            guard: if edge.is_else { "else".to_owned() } else { guard.unwrap_or_default() },
            update,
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

/// The statements of `block`, without the braces around any of them.
pub fn statements(block: &[Stmt]) -> Vec<&Stmt> {
    block.iter().flat_map(|own| if let Stmt::Block(inner) = own { statements(inner) } else { vec![own] }).collect()
}
