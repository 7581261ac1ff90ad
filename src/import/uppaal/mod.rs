//! UPPAAL's `.xml`, `.xta` and `.ta` files.

mod annotations;
mod document;
mod grammar;
mod instances;
mod text_file;
mod xml_file;

use std::path::Path;
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::files;
use crate::base::source::SourceFile;
use crate::model::Model;

pub fn read(file: &Arc<SourceFile>) -> Result<Model> {
    let mut document =
        if files::extension(&file.name) == "xml" { xml_file::read(file)? } else { text_file::read(file)? };
    let query_file = Path::new(&file.name).with_extension("q");
    if document.queries.is_empty() && query_file.is_file() {
        document.queries = annotations::queries_in(&files::read(&query_file)?);
    }
    let (mut model, templates) = instances::build(&document, file)?;
    annotations::attach(&mut model, &document, &templates);
    Ok(model)
}
