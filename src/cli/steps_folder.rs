//! The folder of AltWalker steps files. It may hold the user's own files too, and those are never touched.

use std::fs;
use std::path::{Path, PathBuf};

use super::outputs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::campaign::generate::Test;
use crate::model::Model;
use crate::report::export::altwalker;

/// Fails, before any long work, on a path that cannot be the folder.
pub fn check(folder: &Path) -> Result<()> {
    if outputs::is_standard_output(folder) || (folder.exists() && !folder.is_dir()) {
        let error = Error::new(format!("cannot write steps files into {}: it is no folder", folder.display()));
        return Err(error.help("`--format altwalker` writes one file for each test, as in `-o steps`"));
    }
    Ok(())
}

/// Also removes the files of an earlier, longer suite, unless they are among this run's `inputs`.
pub fn write(folder: &Path, model: &Model, tests: &[Test], inputs: &[PathBuf]) -> Result<()> {
    let paths: Vec<PathBuf> = tests.iter().map(|test| folder.join(format!("{}.json", test.name))).collect();
    let is_input = |path: &Path| inputs.iter().any(|input| same_file::is_same_file(input, path).unwrap_or(false));
    let is_disposable = |path: &Path| is_from_an_export(path) && !is_input(path);
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok() && !is_disposable(path)) {
        let error = Error::new(format!("{} is in the way, and is not left from an earlier export", taken.display()));
        return Err(error.help("move it, or name another folder"));
    }
    fs::create_dir_all(folder).map_err(|cause| files::cannot("create", folder, cause))?;
    for (path, test) in paths.iter().zip(tests) {
        outputs::write_text(path, &altwalker::steps_file(model, test))?;
    }

    let written: crate::base::Set<&PathBuf> = paths.iter().collect();
    for entry in fs::read_dir(folder).map_err(|cause| files::cannot("read", folder, cause))? {
        let path = entry.map_err(|cause| files::cannot("read", folder, cause))?.path();
        if !written.contains(&path) && is_disposable(&path) {
            fs::remove_file(&path).map_err(|cause| files::cannot("remove", &path, cause))?;
        }
    }
    Ok(())
}

/// A steps file that was renamed has been adopted by the user.
fn is_from_an_export(path: &Path) -> bool {
    files::extension(path) == "json"
        && path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
        && files::read(path).is_ok_and(|file| altwalker::is_steps_file_of(&file.stem(), &file.text))
}
