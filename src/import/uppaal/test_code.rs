//! A file's test code. It does not bear on the model, so a fault in it stops only those who ask for it.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::instances::Process;
use crate::base::error::Result;
use crate::base::source::Text;
use crate::lang::check::{Checker, Scope};
use crate::lang::code::Expr;
use crate::lang::parse;
use crate::lang::program::CellId;
use crate::model::annotations::{Snippet, TestCode};
use crate::model::{EdgeId, Model};

/// `processes` are in the model's order.
pub fn attach(model: &mut Model, system_text: Option<&Text>, processes: &[Process]) {
    let mut code = TestCode::default();
    if let Some(text) = system_text {
        read_comments(&text.value, &mut code);
    }
    code.problem = read_labels(model, processes, &mut code).err();
    model.annotations.test_code = code;
}

fn read_comments(system: &str, code: &mut TestCode) {
    static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)/\*\*?\s*TEST_([A-Z]+)[ \t]*\n?(.*?)[ \t]*\*/").expect("the pattern is valid")
    });
    for comment in SPECIAL.captures_iter(system) {
        let text = comment[2].to_owned();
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
        let mut reader = Reader { checker: &mut model.names, scope };

        for (position, texts) in (0..).zip(&template.graph.location_code) {
            let location = process.location(position);
            if texts.on_entry.is_some() {
                code.on_entry.insert(location, reader.snippet(texts.on_entry.as_slice(), &[])?);
            }
            if texts.on_exit.is_some() {
                code.on_exit.insert(location, reader.snippet(texts.on_exit.as_slice(), &[])?);
            }
        }
        for (texts, edge) in template.graph.edge_code.iter().zip(&mut edges) {
            if !texts.is_empty() {
                code.on_edges.insert(edge, reader.snippet(texts, model.edges[edge].selects())?);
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
    fn snippet(&mut self, texts: &[Text], selects: &[CellId]) -> Result<Snippet> {
        static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\\(?<escaped>[$\\])|\$\((?<value>(?:[^()]|\([^()]*\))*)\)").expect("the pattern is valid")
        });
        let mut parts = Snippet::new();
        for text in texts {
            let mut start = 0;
            for special in SPECIAL.captures_iter(&text.value) {
                let whole = special.get_match().range();
                let before = text.value[start..whole.start].to_owned();
                parts.push(match special.name("value") {
                    Some(inside) => (before, Some(self.value(&text.part(inside.range()), selects)?)),
                    None => (before + &special["escaped"], None),
                });
                start = whole.end;
            }
            parts.push((text.value[start..].trim_end().to_owned() + "\n", None));
        }
        Ok(parts)
    }

    fn value(&mut self, text: &Text, selects: &[CellId]) -> Result<Expr> {
        let syntax = parse::expression(text)?;
        let check = |checker: &mut Checker| {
            for &cell in selects {
                checker.expose(cell)?;
            }
            Ok(checker.value(&syntax, None)?.expr)
        };
        self.checker.within(self.scope.clone(), |checker| checker.scoped(check))
    }
}
