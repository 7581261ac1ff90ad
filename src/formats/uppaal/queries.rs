//! A file's `E<>` queries. They do not bear on the model, so one that cannot be used is skipped, not refused.

use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::source::{SourceFile, Text};
use crate::model::Model;
use crate::model::lang::check::clocks;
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
        match condition(model, query) {
            Ok(condition) => model.queries.push((text, condition)),
            Err(error) => skipped.push((text, error.message().to_owned())),
        }
    }
    skipped
}

/// Without comments, and with each run of white space as one blank.
fn in_one_line(query: &str) -> String {
    let comments = regex!(r"(?s)/\*.*?\*/|//[^\n]*");
    comments.replace_all(query, " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn condition(model: &Model, query: &Text) -> Result<ast::Expr> {
    let condition = parse::whole_in(Dialect::Uppaal, query, |parser| {
        parser.expect_each(&["E", "<", ">"])?;
        parser.expression()
    })?;
    // Checking makes cells, which the model must not keep.
    let mut checker = model.checker.clone();
    if model.has_stopwatches && checker.asks_about_deadlock(&condition) {
        return Err(Error::at(&condition.span, "with stopwatches, zones cannot tell a deadlock"));
    }
    for is_deadlocked in [false, true] {
        if let Some(rate) = clocks::rate_in(&checker.query(&condition, is_deadlocked)?) {
            return Err(Error::at(&rate.span, "it asks about a clock's rate"));
        }
    }
    Ok(condition)
}
