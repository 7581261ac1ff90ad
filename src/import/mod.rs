//! One reader for each file format. All of them give the one `Model`.

mod aut;
mod dot;
mod machine;
pub mod native;

use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::source::SourceFile;
use crate::model::Model;

/// Reads `file` in the format that its extension names.
pub fn model(file: &Arc<SourceFile>) -> Result<Model> {
    match files::extension(&file.name).as_str() {
        "toml" => native::read(file),
        "dot" | "gv" => dot::read(file),
        "aut" => aut::read(file),
        _ => {
            let error = Error::new(format!("cannot tell the format of the model {}", file.name));
            Err(error.help("a model's extension is .toml, .dot or .aut"))
        }
    }
}
