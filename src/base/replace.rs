//! Replacing files so that a full disk or a kill leaves the earlier ones whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::error::Result;
use super::files::cannot;

/// A file's new content, complete on disk beside it. Dropping a draft removes it.
pub struct Draft {
    written: TempPath,
    destination: PathBuf,
}

impl Draft {
    pub fn new(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Draft> {
        Draft::write_beside(path, content).map_err(|cause| cannot("write", path, cause))
    }

    fn write_beside(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Draft> {
        // A link stays a link, and the file behind it is replaced.
        let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = destination.parent().unwrap_or(Path::new("."));

        // Created by us, the file gets the permissions of any new file instead of tempfile's private ones.
        let draft = tempfile::Builder::new().prefix(".obscov-").make_in(folder, |path| File::create_new(path))?;
        if let Ok(earlier) = fs::metadata(path) {
            draft.as_file().set_permissions(earlier.permissions())?;
        }
        write_buffered(draft.as_file(), content)?;
        draft.as_file().sync_all()?;
        Ok(Draft { written: draft.into_temp_path(), destination })
    }

    /// A reader sees the whole earlier file or the whole new one.
    pub fn put_in_place(self) -> Result<()> {
        self.written.persist(&self.destination).map_err(|refusal| cannot("write", &self.destination, refusal.error))
    }
}

pub fn file(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    // A device or a pipe must be written to, not renamed over.
    if path.exists() && !path.is_file() {
        let written = File::options().write(true).open(path).and_then(|device| write_buffered(&device, content));
        return written.map_err(|cause| cannot("write", path, cause));
    }
    Draft::new(path, content)?.put_in_place()
}

fn write_buffered(file: &File, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut buffered = BufWriter::new(file);
    content(&mut buffered)?;
    buffered.flush()
}
