//! The folder of `--format testcode`. It may hold the user's own files too, and those are never touched.

use std::fs;
use std::path::Path;

use super::outputs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::campaign::generate::Test;
use crate::report::export::test_code;
use crate::semantics::Semantics;

/// Test code is all the user's own text, so nothing in a file shows that it was generated. This list does.
const LIST: &str = ".obscov-files";

/// Also removes the files of an earlier, longer suite. `-` gets all tests, one after another.
pub fn write(folder: &Path, semantics: &Semantics, tests: &[Test]) -> Result<()> {
    let texts = tests.iter().map(|test| test_code::render(semantics, test)).collect::<Result<Vec<_>>>()?;
    if outputs::is_standard_output(folder) {
        return outputs::write_text(folder, &texts.join("\n"));
    }
    let names: Vec<String> =
        (0..tests.len()).map(|position| test_code::file_name(&semantics.model, position)).collect();
    let listed = fs::read_to_string(folder.join(LIST)).unwrap_or_default();
    let earlier: Vec<&str> =
        listed.lines().filter(|name| Path::new(name).file_name().is_some_and(|own| own == *name)).collect();
    if let Some(taken) =
        names.iter().find(|name| folder.join(name).symlink_metadata().is_ok() && !earlier.contains(&name.as_str()))
    {
        let error = Error::new(format!(
            "{} is in the way, and is not left from an earlier export",
            folder.join(taken).display()
        ));
        return Err(error.help("move it, or name another folder"));
    }
    fs::create_dir_all(folder).map_err(|cause| files::cannot("create", folder, cause))?;
    for stale in earlier
        .iter()
        .filter(|name| !names.iter().any(|new| new == *name))
        .map(|name| folder.join(name))
        .filter(|path| path.is_file())
    {
        fs::remove_file(&stale).map_err(|cause| files::cannot("remove", &stale, cause))?;
    }
    outputs::write_text(&folder.join(LIST), &names.iter().map(|name| format!("{name}\n")).collect::<String>())?;
    names.iter().zip(&texts).try_for_each(|(name, text)| outputs::write_text(&folder.join(name), text))
}
