//! A file's test code. It does not affect the model, so an error in it stops only those who ask for test code.

use std::sync::Arc;

use super::document::{EdgeCode, LocationCode};
use super::instances::Process;
use crate::base::error::Result;
use crate::base::source::Text;
use crate::formats::provenance::test_code::{Snippet, TestCode};
use crate::model::lang::Dialect;
use crate::model::lang::ast::Name;
use crate::model::lang::check::{Checker, Scope};
use crate::model::lang::code::Expr;
use crate::model::lang::parse::{self, Parser};
use crate::model::lang::program::CellId;
use crate::model::{EdgeId, Model};

/// `processes` are in the model's order.
pub fn read(model: &mut Model, system_text: Option<&Text>, processes: &[Process]) -> TestCode {
    let mut code = TestCode::default();
    if let Some(text) = system_text {
        read_comments(&text.value, &mut code);
    }
    code.problem = read_labels(model, processes, &mut code).err();
    code
}

fn read_comments(system: &str, code: &mut TestCode) {
    // Ordinary comments are matched too, so that nothing within one is taken for test code.
    let comments = regex!(r"(?s)/\*\*\s*TEST_([A-Z]+)[ \t]*\n?(.*?)[ \t]*\*/|/\*.*?\*/|//[^\n]*");
    for comment in comments.captures_iter(system) {
        let Some(text) = comment.get(2).map(|text| text.as_str().to_owned()) else { continue };
        match &comment[1] {
            "PREFIX" => code.prefix = text,
            "POSTFIX" => code.postfix = text,
            "DELAY" => code.delay = Some(text),
            "FILENAME" => code.file_stem = Some(text.trim().to_owned()),
            "FILEEXT" => code.file_extension = Some(text.trim().to_owned()),
            _ => {}
        }
    }
}

fn read_labels(model: &mut Model, processes: &[Process], code: &mut TestCode) -> Result<()> {
    let mut edges = (0..model.edges.len()).map(EdgeId::from);
    for (process, Process { template, scope }) in model.processes.iter().zip(processes) {
        let mut reader = Reader { checker: &mut model.checker, scope };

        for (position, LocationCode { on_entry, on_exit }) in (0..).zip(&template.graph.location_code) {
            for (text, snippets) in [(on_entry, &mut code.on_entry), (on_exit, &mut code.on_exit)] {
                let Some(text) = text else { continue };
                snippets.insert(process.location(position), reader.snippet(text, &[])?);
            }
        }
        for (parts, edge) in template.graph.edge_code.iter().zip(&mut edges) {
            for EdgeCode { text, selects, earlier_selects } in parts {
                let cells = model.edges[edge].selects()[*earlier_selects..].iter().copied();
                let snippet = reader.snippet(text, &Vec::from_iter(selects.iter().zip(cells)))?;
                code.on_edges.entry(edge).or_default().extend(snippet);
            }
        }
    }
    Ok(())
}

/// Reads the labels of one process.
struct Reader<'a> {
    checker: &'a mut Checker,
    scope: &'a Arc<Scope>,
}

impl Reader<'_> {
    /// `$(expression)` stands for its value; `\$` and `\\` for those characters.
    fn snippet(&mut self, text: &Text, selects: &[(&Name, CellId)]) -> Result<Snippet> {
        let specials = regex!(r"\\(?<escaped>[$\\])|\$\((?<value>(?:[^()]|\([^()]*\))*)\)");
        let mut parts = Snippet::new();
        let mut start = 0;
        for special in specials.captures_iter(&text.value) {
            let whole = special.get_match().range();
            let before = text.value[start..whole.start].to_owned();
            parts.push(match special.name("value") {
                Some(inside) => (before, Some(self.value(&text.part(inside.range()), selects)?)),
                None => (before + &special["escaped"], None),
            });
            start = whole.end;
        }
        parts.push((text.value[start..].trim_end().to_owned() + "\n", None));
        Ok(parts)
    }

    fn value(&mut self, text: &Text, selects: &[(&Name, CellId)]) -> Result<Expr> {
        let syntax = parse::whole_in(Dialect::Uppaal, text, Parser::expression)?;
        let check = |checker: &mut Checker| {
            for &(name, cell) in selects {
                checker.expose_as(name, cell)?;
            }
            Ok(checker.value(&syntax, None)?.expr)
        };
        self.checker.within(self.scope.clone(), |checker| checker.scoped(check))
    }
}
