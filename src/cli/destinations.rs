//! Where output goes: a file, or standard output for `-`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::console;
use crate::base::error::{Error, Result};
use crate::base::{files, replace};

pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn write(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if is_standard_output(path) { console::data(content) } else { replace::file(path, content) }
}

pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write(path, |out| out.write_all(text.as_bytes()))
}

/// Fails, before any long work, on a file that cannot be written or that would replace an input or another output.
pub fn check<'a>(destinations: impl IntoIterator<Item = &'a Path>, inputs: &[PathBuf]) -> Result<()> {
    let (streams, files): (Vec<&Path>, Vec<&Path>) =
        destinations.into_iter().partition(|path| is_standard_output(path));
    if streams.len() > 1 {
        return Err(Error::new("two outputs would both be written to standard output"));
    }
    for (position, path) in files.iter().enumerate() {
        check_writable(path)?;
        if is_among(path, inputs) {
            return Err(Error::new(format!("{} is an input, and writing to it would lose it", path.display())));
        }
        let is_device = path.exists() && !path.is_file();
        if !is_device && files[..position].iter().any(|earlier| one_spelling(earlier) == one_spelling(path)) {
            return Err(Error::new(format!("two outputs would both be written to {}", path.display())));
        }
    }
    Ok(())
}

/// For a trace that is always JSON Lines. Under a table's name it could not be read back.
pub fn check_json_lines(path: &Path) -> Result<()> {
    if matches!(files::extension(path).as_str(), "csv" | "tsv") {
        let error = Error::new(format!("cannot write {} as a table: this trace is JSON Lines", path.display()));
        return Err(error.help("end its name with .jsonl"));
    }
    Ok(())
}

fn check_writable(path: &Path) -> Result<()> {
    let refuse = |cause: &str| Err(Error::new(format!("cannot write {}: {cause}", path.display())));
    if path.is_dir() {
        return refuse("it is a folder");
    }
    match path.parent() {
        Some(folder) if folder != Path::new("") && !folder.is_dir() => {
            refuse(&format!("there is no folder {}", folder.display()))
        }
        _ => Ok(()),
    }
}

/// An input `-` is whichever file standard input was redirected from.
pub fn is_among(path: &Path, inputs: &[PathBuf]) -> bool {
    // Comparing files opens them, and opening a named pipe would wait for its other end.
    let plain_file = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let Some(own) = plain_file(path) else { return false };
    let handle = |input: &PathBuf| if input == Path::new("-") { Handle::stdin().ok() } else { plain_file(input) };
    inputs.iter().filter_map(handle).any(|input| input == own)
}

/// The same for all the paths to a file, which need not exist yet.
fn one_spelling(path: &Path) -> PathBuf {
    let by_its_folder = || {
        let folder = Path::new(".").join(path).parent()?.canonicalize().ok()?;
        Some(folder.join(path.file_name()?))
    };
    path.canonicalize().ok().or_else(by_its_folder).unwrap_or_else(|| path.to_owned())
}
