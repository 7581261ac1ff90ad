//! The criteria that ship with obscov. They are ordinary observer files, embedded in the binary.

use std::path::Path;
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::source::SourceFile;
use crate::base::{files, suggest};

macro_rules! observers {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../observers/", $name, ".toml")))),*] };
}

/// Each criterion's name and text.
pub const BUILT_IN: &[(&str, &str)] = observers![
    "locations",
    "edges",
    "edge-pairs",
    "def-use",
    "all-defs",
    "affect-pairs",
    "actions",
    "tags",
    "values",
    "states",
    "branches",
    "behaviours",
    "conditions",
    "mcdc",
    "multiple-conditions",
    "boundary",
    "queries",
    "faults"
];

/// The built-in criterion's own spelling of its name, and its text.
pub fn find(criterion: &str) -> Option<(&'static str, &'static str)> {
    BUILT_IN.iter().copied().find(|(name, _)| name.eq_ignore_ascii_case(criterion))
}

/// The observer that `criterion` names: a built-in one, or a file.
pub fn source(criterion: &str) -> Result<Arc<SourceFile>> {
    if let Some((name, text)) = find(criterion) {
        return Ok(SourceFile::new(format!("{name}.toml"), text));
    }
    let path = Path::new(criterion);
    if path.extension().is_none() && !path.is_file() {
        let error = Error::usage(format!("unknown criterion `{criterion}`"));
        let error = error.maybe_help(suggest::hint(criterion, BUILT_IN.iter().map(|(name, _)| *name)));
        return Err(error.help("a criterion is an observer file, or one of those that `obscov criteria` lists"));
    }
    files::read(path)
}
