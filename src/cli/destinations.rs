//! Where output goes: a file, or standard output for `-`.

use std::env;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::console;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::replace::{self, Target};

/// For `-`, for `/dev/stdout` and links to it, and for any name of the file or pipe that standard output goes to.
pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-") || matches!(Target::of(path), Ok(Target::Descriptor(1))) || leads_to(path, Handle::stdout())
}

/// Whether `path` is the file or pipe that `stream` writes to. Devices do not count: much may go to `/dev/null`.
#[cfg(unix)]
fn leads_to(path: &Path, stream: io::Result<Handle>) -> bool {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    let (Ok(own), Ok(stream)) = (path.metadata(), stream) else { return false };
    (own.dev(), own.ino()) == (stream.dev(), stream.ino()) && !own.file_type().is_char_device()
}

#[cfg(not(unix))]
fn leads_to(path: &Path, stream: io::Result<Handle>) -> bool {
    plain_file(path).is_some_and(|own| stream.is_ok_and(|stream| stream == own))
}

pub fn write(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if is_standard_output(path) {
        console::data(content)
    } else if leads_to(path, Handle::stderr()) {
        let mut out = BufWriter::new(io::stderr().lock());
        content(&mut out).and_then(|()| out.flush()).map_err(|cause| files::cannot("write", path, cause))
    } else {
        replace::file(path, content)
    }
}

pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write(path, |out| out.write_all(text.as_bytes()))
}

/// Fails, before any long work, on a file that cannot be written or that would replace an input or another output.
pub fn check<'a>(destinations: impl IntoIterator<Item = &'a Path>, inputs: &[PathBuf]) -> Result<()> {
    let destinations: Vec<&Path> = destinations.into_iter().collect();
    if destinations.iter().filter(|path| is_standard_output(path)).count() > 1 {
        return Err(Error::input("two outputs would both be written to standard output"));
    }
    let mut taken = Vec::new();
    for path in destinations.into_iter().filter(|path| *path != Path::new("-")) {
        let target = writable_target(path)?;
        // A file that `monitor` waits for is an input before it exists.
        let is_awaited = |input: &PathBuf| Target::of(input).is_ok_and(|input| input == target);
        if is_among(path, inputs) || (!path.exists() && inputs.iter().any(is_awaited)) {
            return Err(Error::input(format!("{} is an input, and writing to it would lose it", path.display())));
        }
        if matches!(target, Target::File(_)) && taken.contains(&target) {
            return Err(Error::input(format!("two outputs would both be written to {}", path.display())));
        }
        taken.push(target);
    }
    Ok(())
}

/// For a trace that is always JSON Lines. Under a table's name it could not be read back.
pub fn check_json_lines(path: &Path) -> Result<()> {
    if matches!(files::extension(path).as_str(), "csv" | "tsv") {
        let error = Error::input(format!("cannot write {} as a table: this trace is JSON Lines", path.display()));
        return Err(error.help("end its name with .jsonl"));
    }
    Ok(())
}

fn writable_target(path: &Path) -> Result<Target> {
    let refuse = |cause: &dyn Display| Error::input(format!("cannot write {}: {cause}", path.display()));
    if path.is_dir() {
        return Err(refuse(&"it is a folder"));
    }
    if let Some(folder) = path.parent().filter(|folder| *folder != Path::new("") && !folder.is_dir()) {
        return Err(refuse(&format!("there is no folder {}", folder.display())));
    }
    match Target::of(path).map_err(|cause| refuse(&cause))? {
        // By the time of writing, the number could be that of a file which obscov has opened itself.
        Target::Descriptor(_) if !path.exists() => Err(refuse(&"that descriptor is not open")),
        target => Ok(target),
    }
}

/// An input `-` is whichever file standard input was redirected from.
pub fn is_among(path: &Path, inputs: &[PathBuf]) -> bool {
    let Some(own) = plain_file(path) else { return false };
    let handle = |input: &PathBuf| if input == Path::new("-") { Handle::stdin().ok() } else { plain_file(input) };
    inputs.iter().filter_map(handle).any(|input| input == own)
}

/// Comparing files opens them, and opening a named pipe would wait for its other end.
fn plain_file(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok()).flatten()
}

/// The files that `command` names, as far as its words show: the program, its script, and those in its options.
pub fn files_named_by(command: &[OsString]) -> Vec<PathBuf> {
    let mut named: Vec<PathBuf> = command.iter().map(PathBuf::from).collect();
    // An argument may be a command line of its own, as after `sh -c`.
    let texts = || command.iter().filter_map(|argument| argument.to_str());
    let words: Vec<String> = texts().filter_map(shlex::split).flatten().collect();
    let parts = texts().chain(words.iter().map(String::as_str)).flat_map(|word| word.split(['=', ';', '&', '|', '<']));
    named.extend(parts.map(PathBuf::from));

    let modules = words.windows(2).filter(|pair| pair[0] == "-m");
    named.extend(modules.map(|pair| PathBuf::from(pair[1].replace('.', "/") + ".py")));
    if let (Some(program), Some(folders)) = (command.first(), env::var_os("PATH")) {
        named.extend(env::split_paths(&folders).map(|folder| folder.join(program)));
    }
    named.retain(|path| path.is_file());
    named
}
