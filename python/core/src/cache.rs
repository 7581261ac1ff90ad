//! A folder that keeps a suite and its search's result until the files that they were made from change.

use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use obscov::{Error, ErrorKind, Interrupt, Report, Result};

use crate::results::json;

const POLL_TIME: Duration = Duration::from_millis(20);

/// One call's place in the cache. It is locked, so that of several processes one searches and the others wait.
pub struct Entry {
    folder: PathBuf,
    /// Stands for the files as they were before the search, so an edit during it is noticed the next time.
    key: String,
    _lock: File,
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn unusable(folder: &Path, cause: io::Error) -> Error {
    Error::of_kind(ErrorKind::Io, format!("cannot use the cache {}: {cause}", folder.display()))
}

impl Entry {
    pub fn open(cache: &Path, call: impl Hash, inputs: &[PathBuf], interrupt: &Interrupt) -> Result<Entry> {
        let folder = cache.join(digest(call));
        let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock")));
        let lock = lock.map_err(|cause| unusable(&folder, cause))?;
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => return Err(unusable(&folder, cause)),
                Err(_) if interrupt.is_raised() => return Err(Error::of_kind(ErrorKind::Interrupted, "interrupted")),
                Err(TryLockError::WouldBlock) => std::thread::sleep(POLL_TIME),
            }
        }
        let key = digest(Vec::from_iter(inputs.iter().map(|path| fs::read(path).ok())));
        Ok(Entry { folder, key, _lock: lock })
    }

    pub fn suite(&self) -> PathBuf {
        self.folder.join("suite.jsonl")
    }

    fn result(&self) -> PathBuf {
        self.folder.join("result.json")
    }

    /// Covers the entry's own files too, so that one which is damaged or half written is made anew.
    fn seal(&self) -> String {
        digest((&self.key, fs::read(self.suite()).ok(), fs::read(self.result()).ok()))
    }

    /// The result, if it is still true.
    pub fn read(&self) -> Option<Report> {
        let is_valid = fs::read_to_string(self.folder.join("seal")).ok()? == self.seal();
        is_valid.then(|| Report::read(self.result()).ok())?
    }

    /// To be called once the suite has been written.
    pub fn write(&self, result: &Report) -> Result<()> {
        let written = fs::write(self.result(), json(result));
        written
            .and_then(|()| fs::write(self.folder.join("seal"), self.seal()))
            .map_err(|cause| unusable(&self.folder, cause))
    }
}
