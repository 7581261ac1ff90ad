//! A file's `E<>` queries. They do not bear on the model, so one that cannot be used is skipped, not refused.

use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Text};
use crate::model::Model;
use crate::model::lang::check::Checker;
use crate::model::lang::{Dialect, ast, parse};

/// A `.q` file has a query on each line. A comment, or a backslash at its end, can carry a line on.
pub fn in_file(file: &Arc<SourceFile>) -> Vec<Text> {
    let lines = regex!(r"(?s)(?:/\*.*?\*/|//[^\n]*|\\\n|[^\n])+");
    // Two blanks are as long as what they replace, so places in the query stay those in the file.
    let query =
        |line: regex::Match| Text::decoded(&line.as_str().replace("\\\n", "  "), file.span(line.range()), |_| None);
    lines.find_iter(&file.text).map(query).collect()
}

/// Gives the reachability queries that cannot serve as items, each with the reason.
pub fn attach(model: &mut Model, queries: &[Text]) -> Vec<(String, String)> {
    let mut skipped = Vec::new();
    for query in queries {
        let text = in_one_line(&query.value);
        let asks_reachability = text.replace(' ', "").starts_with("E<>");
        let is_repeated = model.queries.iter().any(|(earlier, _)| *earlier == text);
        if !asks_reachability || is_repeated {
            continue;
        }
        // Checking makes cells, which the model must not keep.
        match condition(&mut model.checker.clone(), query) {
            Ok(condition) => model.queries.push((text, condition)),
            Err(error) => skipped.push((text, why_skipped(&error))),
        }
    }
    skipped
}

/// Without comments, and with each run of white space as one blank.
fn in_one_line(query: &str) -> String {
    let comments = regex!(r"(?s)/\*.*?\*/|//[^\n]*");
    comments.replace_all(query, " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn condition(checker: &mut Checker, query: &Text) -> Result<ast::Expr> {
    let condition = parse::whole_in(Dialect::Uppaal, query, |parser| {
        parser.expect_each(&["E", "<", ">"])?;
        parser.expression()
    })?;
    checker.guard(&condition)?;
    Ok(condition)
}

fn why_skipped(error: &Error) -> String {
    match error.message() {
        "unknown name `deadlock`" => "it asks about deadlock".to_owned(),
        message if message.starts_with("a clock") => "it asks about clocks".to_owned(),
        message => message.to_owned(),
    }
}
