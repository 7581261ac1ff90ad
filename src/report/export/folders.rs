//! Suites that are a folder with one file for each test. It may hold the user's own files too, which are never touched.

use std::fs;
use std::path::{Path, PathBuf};

use super::{altwalker, script, test_code};
use crate::api::generate::Suite;
use crate::base::error::{Error, Result};
use crate::base::replace::Draft;
use crate::base::{OrderedMap, OrderedSet, files};
use crate::report::output;

/// Lists the generated files of test code. Their text is all the user's own, so nothing in them shows their origin.
const TEST_CODE_LIST: &str = ".obscov-files";

/// The text of each file.
type Contents = OrderedMap<PathBuf, String>;

/// Fails, before any long work, on a path that cannot be the folder.
pub fn check_for_steps(folder: &Path) -> Result<()> {
    if output::is_standard_output(folder) || (folder.exists() && !folder.is_dir()) {
        let error = Error::usage(format!("cannot write steps files into {}: it is no folder", folder.display()));
        return Err(error.help("`--format altwalker` writes one file for each test, as in `-o steps`"));
    }
    Ok(())
}

/// Writes one steps file for each test, and removes those of an earlier suite that are not among the `inputs`.
pub fn write_steps(folder: &Path, Suite { coverage, tests, .. }: &Suite, inputs: &[PathBuf]) -> Result<()> {
    let mut contents = Contents::default();
    for (test, script) in tests.iter().zip(script::scripts(coverage, tests)?) {
        let text = altwalker::steps_file(&coverage.loaded, test, &script)?;
        contents.insert(folder.join(format!("{}.json", test.name)), text);
    }

    create(folder)?;
    let mut earlier = entries(folder)?;
    earlier.retain(|path| is_exported_steps_file(path) && !output::is_among(path, inputs));
    supersede(&earlier, drafts(&contents, &earlier)?, &contents)
}

/// Whether obscov wrote this file under this name. One that was renamed counts as the user's.
fn is_exported_steps_file(path: &Path) -> bool {
    files::extension(path) == "json"
        && path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
        && files::read(path).is_ok_and(|file| altwalker::is_steps_file_of(&file.stem(), &file.text))
}

/// Writes one file for each test, and removes those of an earlier suite. `-` gets all tests, one after another.
pub fn write_test_code(folder: &Path, Suite { coverage, tests, .. }: &Suite) -> Result<()> {
    let code = &coverage.loaded.provenance.test_code;
    let texts =
        tests.iter().map(|test| test_code::render(coverage.semantics(), code, test)).collect::<Result<Vec<_>>>()?;
    if output::is_standard_output(folder) {
        return output::write_text(folder, &texts.join("\n"));
    }
    let paths = (0..tests.len()).map(|position| folder.join(test_code::file_name(code, position)));
    let contents: Contents = paths.zip(texts).collect();

    create(folder)?;
    let list = folder.join(TEST_CODE_LIST);
    let listed_text = fs::read_to_string(&list).unwrap_or_default();
    let listed: OrderedSet<PathBuf> = listed_text.lines().map(|name| folder.join(name)).collect();
    let mut earlier = entries(folder)?;
    earlier.retain(|path| listed.contains(path) && path.is_file());

    let drafts = drafts(&contents, &earlier)?;
    let final_list = list_draft(&list, contents.keys())?;
    // Whenever the work is cut short, the list has every generated file that is there.
    list_draft(&list, earlier.iter().chain(contents.keys()))?.put_in_place()?;
    supersede(&earlier, drafts, &contents)?;
    final_list.put_in_place()
}

fn list_draft<'a>(list: &Path, paths: impl Iterator<Item = &'a PathBuf>) -> Result<Draft> {
    Draft::new(list, |out| {
        for name in paths.filter_map(|path| path.file_name()) {
            writeln!(out, "{}", name.display())?;
        }
        Ok(())
    })
}

fn create(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(|cause| files::cannot("create", folder, cause))
}

fn entries(folder: &Path) -> Result<OrderedSet<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    paths.map_err(|cause| files::cannot("read", folder, cause))
}

/// Writes all new files beside their places before any is replaced, so that a full disk leaves the earlier suite whole.
fn drafts(contents: &Contents, earlier: &OrderedSet<PathBuf>) -> Result<Vec<Draft>> {
    let is_in_the_way = |path: &&PathBuf| path.symlink_metadata().is_ok() && !earlier.contains(*path);
    if let Some(taken) = contents.keys().find(is_in_the_way) {
        let error = Error::usage(format!("{} is in the way, and is not left from an earlier export", taken.display()));
        return Err(error.help("move it, or name another folder"));
    }
    contents.iter().map(|(path, text)| Draft::new(path, |out| out.write_all(text.as_bytes()))).collect()
}

fn supersede(earlier: &OrderedSet<PathBuf>, drafts: Vec<Draft>, contents: &Contents) -> Result<()> {
    for draft in drafts {
        draft.put_in_place()?;
    }
    for stale in earlier.iter().filter(|path| !contents.contains_key(*path)) {
        fs::remove_file(stale).map_err(|cause| files::cannot("remove", stale, cause))?;
    }
    Ok(())
}
