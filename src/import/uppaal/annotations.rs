//! A file's queries and test code. Neither bears on the model, so a fault in them stops only those who ask for them.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::document::Document;
use super::instances::Made;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Text};
use crate::lang::ast;
use crate::lang::check::{Checker, Scope};
use crate::lang::parse;
use crate::model::Model;
use crate::model::annotations::{Snippet, TestCode};

static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)/\*.*?\*/|//[^\n]*").expect("the pattern is valid"));

/// A `.q` file has a query on each line. A comment, or a backslash at its end, can carry a line on.
pub fn queries_in(file: &Arc<SourceFile>) -> Vec<Text> {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)(?:/\*.*?\*/|//[^\n]*|\\\n|[^\n])+").expect("the pattern is valid"));
    // Two blanks are as long as what they replace, so places in the query stay those in the file.
    let query =
        |line: regex::Match| Text::decoded(&line.as_str().replace("\\\n", "  "), file.span(line.range()), |_| None);
    LINE.find_iter(&file.text).map(query).collect()
}

pub fn attach(model: &mut Model, document: &Document, processes: &[Made]) {
    for query in &document.queries {
        let text = COMMENT.replace_all(&query.value, " ").split_whitespace().collect::<Vec<_>>().join(" ");
        if text.replace(' ', "").starts_with("E<>") && model.annotations.queries.iter().all(|(known, _)| *known != text)
        {
            match reachability(&mut model.names.clone(), query) {
                Ok(condition) => model.annotations.queries.push((text, condition)),
                Err(error) => model.annotations.skipped_queries.push((text, why_skipped(&error))),
            }
        }
    }
    let mut code = TestCode::default();
    if let Some(text) = &document.system_text {
        read_comments(&text.value, &mut code);
    }
    code.problem = read_labels(model, processes, &mut code).err();
    model.annotations.test_code = code;
}

fn reachability(checker: &mut Checker, query: &Text) -> Result<ast::Expr> {
    let condition = parse::whole(query, |parser| {
        ["E", "<", ">"].into_iter().try_for_each(|token| parser.expect(token)).and_then(|()| parser.expression())
    })?;
    checker.guard(&condition).map(|_| condition)
}

fn why_skipped(error: &Error) -> String {
    match error.message() {
        "unknown name `deadlock`" => "it asks about deadlock".to_owned(),
        message if message.starts_with("a clock") => "it asks about clocks".to_owned(),
        message => message.to_owned(),
    }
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

fn read_labels(model: &mut Model, processes: &[Made], code: &mut TestCode) -> Result<()> {
    let mut edges = (0..model.edges.len()).map(crate::model::EdgeId::from);
    for (process, (template, scope)) in model.processes.iter().zip(processes) {
        for (position, [entry, exit]) in (0..).zip(&template.location_code) {
            for (texts, snippets) in
                [(entry, &mut code.on_entry), (exit, &mut code.on_exit)].into_iter().filter(|(text, _)| text.is_some())
            {
                snippets.insert(process.location(position), snippet(&mut model.names, scope, texts.as_slice(), &[])?);
            }
        }
        for (texts, edge) in template.edge_code.iter().zip(&mut edges).filter(|(texts, _)| !texts.is_empty()) {
            code.on_edges.insert(edge, snippet(&mut model.names, scope, texts, model.edges[edge].selects())?);
        }
    }
    Ok(())
}

/// `$(expression)` stands for its value; `\$` and `\\` for those characters.
fn snippet(
    checker: &mut Checker,
    scope: &Arc<Scope>,
    texts: &[Text],
    selects: &[crate::lang::program::CellId],
) -> Result<Snippet> {
    static SPECIAL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\([$\\])|\$\(((?:[^()]|\([^()]*\))*)\)").expect("the pattern is valid"));
    let mut parts = Snippet::new();
    for text in texts {
        let mut start = 0;
        for special in SPECIAL.captures_iter(&text.value) {
            let whole = special.get_match().range();
            let before =
                text.value[start..whole.start].to_owned() + special.get(1).map_or("", |escaped| escaped.as_str());
            let syntax = special.get(2).map(|inside| parse::expression(&text.part(inside.range()))).transpose()?;
            let check = |checker: &mut Checker| {
                selects.iter().try_for_each(|&cell| checker.expose(cell))?;
                syntax.map(|syntax| checker.value(&syntax, None).map(|value| value.expr)).transpose()
            };
            parts.push((before, checker.within(scope.clone(), |checker| checker.scoped(check))?.0));
            start = whole.end;
        }
        parts.push((text.value[start..].trim_end().to_owned() + "\n", None));
    }
    Ok(parts)
}
