//! UPPAAL's `.xml`, `.xta` and `.ta` files.
//!
//! `xml_file` and `grammar` read a file into a `document`, and `instances` makes the processes of its `system` line.
//! `left_out`, `queries` and `test_code` then work on the checked model.

mod document;
mod drawing;
mod grammar;
mod instances;
mod left_out;
mod queries;
mod test_code;
mod xml_file;

use std::path::Path;
use std::sync::Arc;

use self::document::{Document, Statement};
use crate::base::error::Result;
use crate::base::files;
use crate::base::source::{SourceFile, Text};
use crate::formats::provenance::Provenance;
use crate::model::Model;
use crate::model::lang::{Dialect, parse};

pub fn read(file: &Arc<SourceFile>) -> Result<(Model, Provenance)> {
    let mut document = if files::extension(&file.name) == "xml" { xml_file::read(file)? } else { text_file(file)? };
    for statement in &document.statements {
        if let Statement::Query(query) = statement {
            document.queries.push(query.clone());
        }
    }
    let query_file = Path::new(&file.name).with_extension("q");
    if document.queries.is_empty() && query_file.is_file() {
        document.queries = queries::in_file(&files::read(&query_file)?);
    }

    let (mut model, processes) = instances::build(&document, file)?;
    model.allows_open_channels = true;
    let notes = Vec::from_iter(left_out::finish(&mut model)?);
    let skipped_queries = queries::attach(&mut model, &document.queries);
    let test_code = test_code::read(&mut model, document.system_text.as_ref(), &processes);
    Ok((model, Provenance { notes, skipped_queries, test_code, sketch: document.sketch, ..Provenance::default() }))
}

fn text_file(file: &Arc<SourceFile>) -> Result<Document> {
    let text = Text::verbatim(file.span(0..file.text.len()));
    let statements = parse::whole_in(Dialect::Uppaal, &text, grammar::statements)?;
    Ok(Document { statements, system_text: Some(text), ..Document::default() })
}
