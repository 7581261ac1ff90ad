//! A plain labelled machine, as DOT and Aldebaran files describe one.

use crate::base::error::Result;
use crate::base::source::Span;
use crate::lang::ast::{self, Name};
use crate::lang::program::Direction;
use crate::model::Model;
use crate::model::builder::{Builder, EdgeSyntax, ProcessName, Template};

#[derive(Default)]
pub struct Machine {
    builder: Builder,
    pub template: Template,
}

impl Machine {
    /// An empty `input` or `output` is none.
    pub fn add_edge(&mut self, source: usize, target: usize, input: &str, output: &str, span: &Span) -> Result<()> {
        let mut edge = EdgeSyntax::plain(source, target, span.clone());
        edge.input = self.action(input, Direction::Input, span)?;
        if let Some(Name { text, span }) = self.action(output, Direction::Output, span)? {
            edge.update.push(ast::Stmt::Emit(ast::Expr { kind: ast::ExprKind::Quoted(text), span }));
        }
        self.template.edges.push(edge);
        Ok(())
    }

    fn action(&mut self, name: &str, direction: Direction, span: &Span) -> Result<Option<Name>> {
        let name = Name { text: name.trim().to_owned(), span: span.clone() };
        if name.text.is_empty() {
            return Ok(None);
        }
        self.builder.add_action(&name, direction, &[])?;
        Ok(Some(name))
    }

    pub fn finish(mut self, name: String) -> Result<Model> {
        self.builder.add_process(ProcessName::single(""), self.template.into(), Default::default())?;
        self.builder.finish(name, None)
    }
}
