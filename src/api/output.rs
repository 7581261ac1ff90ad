//! Writing a file whole or not at all, and never over an input. The path `-` is standard output.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::files;
use crate::base::replace::{self, Target};

/// Whether `path` is `-`, `/dev/stdout`, or any name of the file or pipe that standard output goes to.
pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-") || matches!(Target::of(path), Ok(Target::Descriptor(1))) || leads_to(path, Handle::stdout())
}

/// Whether [`write()`] replaces what is at `path`, instead of adding to it, so that it can be written again and again.
pub fn is_replaceable(path: &Path) -> bool {
    matches!(Target::of(path), Ok(Target::File(_))) && !is_standard_output(path) && !leads_to(path, Handle::stderr())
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

/// Gives `content` a writer for `path`. A plain file is replaced in one step, once its new content is on disk. A device
/// or pipe is added to, and a reader of standard output may stop early.
///
/// # Errors
/// If writing fails. An earlier file is then as it was.
pub fn write(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if is_standard_output(path) {
        match replace::write_buffered(io::stdout().lock(), content) {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::of_kind(ErrorKind::Io, format!("cannot write to standard output: {cause}")))
            }
            _ => Ok(()),
        }
    } else if leads_to(path, Handle::stderr()) {
        replace::write_buffered(io::stderr().lock(), content).map_err(|cause| files::cannot("write", path, cause))
    } else {
        replace::file(path, content)
    }
}

/// Writes `text` as [`write()`] does.
///
/// # Errors
/// If writing fails.
pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write(path, |out| out.write_all(text.as_bytes()))
}

/// Checks a job's `destinations` before its work begins.
///
/// # Errors
/// If one cannot be written, or would replace one of the `inputs` or another destination.
pub fn check<'a>(destinations: impl IntoIterator<Item = &'a Path>, inputs: &[PathBuf]) -> Result<()> {
    let destinations: Vec<&Path> = destinations.into_iter().collect();
    if destinations.iter().filter(|path| is_standard_output(path)).count() > 1 {
        return Err(Error::usage("two outputs would both be written to standard output"));
    }
    let mut taken = Vec::new();
    for path in destinations.into_iter().filter(|path| *path != Path::new("-")) {
        let target = writable_target(path)?;
        // A file that `monitor` waits for is an input before it exists.
        let is_awaited = |input: &PathBuf| Target::of(input).is_ok_and(|input| input == target);
        if is_among(path, inputs) || (!path.exists() && inputs.iter().any(is_awaited)) {
            return Err(Error::usage(format!("{} is an input, and writing to it would lose it", path.display())));
        }
        if matches!(target, Target::File(_)) && taken.contains(&target) {
            return Err(Error::usage(format!("two outputs would both be written to {}", path.display())));
        }
        taken.push(target);
    }
    Ok(())
}

/// Checks the name of a trace that is always written as JSON Lines.
///
/// # Errors
/// If it is the name of a table, under which the trace could not be read back.
pub fn check_json_lines(path: &Path) -> Result<()> {
    if matches!(files::extension(path).as_str(), "csv" | "tsv") {
        let error = Error::usage(format!("cannot write {} as a table: this trace is JSON Lines", path.display()));
        return Err(error.help("end its name with .jsonl"));
    }
    Ok(())
}

fn writable_target(path: &Path) -> Result<Target> {
    let refuse =
        |cause: &dyn Display| Error::of_kind(ErrorKind::Io, format!("cannot write {}: {cause}", path.display()));
    if path.is_dir() {
        return Err(refuse(&"it is a folder"));
    }
    if files::extension(path) == "gz" {
        return Err(refuse(&"gzip files are read, but not written"));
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

/// Whether `path` is one of the `inputs`, under any name. An input `-` is the file that standard input comes from.
pub(crate) fn is_among(path: &Path, inputs: &[PathBuf]) -> bool {
    let Some(own) = plain_file(path) else { return false };
    let handle = |input: &PathBuf| if input == Path::new("-") { Handle::stdin().ok() } else { plain_file(input) };
    inputs.iter().filter_map(handle).any(|input| input == own)
}

/// A handle to compare files by. Only plain files get one, as opening a named pipe would wait for its other end.
fn plain_file(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok()).flatten()
}
