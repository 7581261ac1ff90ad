//! Atomic replacement of files: a full disk or a kill leaves the earlier file whole. Devices, pipes and open
//! descriptors cannot be replaced, so they are appended to.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::error::Result;
use super::files::cannot;

/// What a path leads to, once its links have been followed.
#[derive(PartialEq, Eq)]
pub enum Target {
    /// A plain file, which need not exist yet. All paths to it give the same one here.
    File(PathBuf),
    /// An open descriptor of this process, such as `/dev/fd/3`. Others may be writing to the same open file.
    Descriptor(i32),
    /// A device, a named pipe, or a file that another process holds open.
    Stream,
}

impl Target {
    pub fn of(path: &Path) -> io::Result<Target> {
        /// As many as Linux follows.
        const MAX_LINKS: usize = 40;
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
                return Err(io::ErrorKind::IsADirectory.into());
            };
            let folder = folder.canonicalize().map_err(|cause| match cause.kind() {
                io::ErrorKind::NotFound => io::Error::other(format!("there is no folder {}", folder.display())),
                _ => cause,
            })?;
            if let Some(target) = name.to_str().and_then(|name| Target::in_descriptors(&folder, name.parse().ok()?)) {
                return Ok(target);
            }
            match fs::read_link(&path) {
                Ok(next) => path = folder.join(next),
                Err(_) if path.exists() && !path.is_file() => return Ok(Target::Stream),
                Err(_) => return Ok(Target::File(folder.join(name))),
            }
        }
        Err(io::Error::other("its links go round in a circle"))
    }

    /// `None` unless `folder` lists the descriptors of a process.
    fn in_descriptors(folder: &Path, number: i32) -> Option<Target> {
        let is_own = folder == Path::new("/dev/fd")
            || Path::new("/proc/self").canonicalize().is_ok_and(|own| folder.starts_with(own));
        let target = if is_own { Target::Descriptor(number) } else { Target::Stream };
        (folder.ends_with("fd") && (is_own || folder.starts_with("/proc"))).then_some(target)
    }
}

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
        let Target::File(destination) = Target::of(path)? else { return Err(io::Error::other("it is no plain file")) };
        let folder = destination.parent().unwrap_or(Path::new("."));

        // Created by us, the file gets the permissions of any new file instead of tempfile's private ones.
        let draft = tempfile::Builder::new().prefix(".obscov-").make_in(folder, |path| File::create_new(path))?;
        if let Ok(earlier) = fs::metadata(&destination) {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may give a file away, and only a member may give it to a group.
                let _ = fchown(draft.as_file(), None, Some(earlier.gid()));
                let _ = fchown(draft.as_file(), Some(earlier.uid()), None);
            }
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

/// Replaces a plain file, and adds to anything else.
pub fn file(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let refuse = |cause| cannot("write", path, cause);
    let shared = match Target::of(path).map_err(refuse)? {
        Target::File(_) => return Draft::new(path, content)?.put_in_place(),
        Target::Descriptor(number) => duplicate(number),
        Target::Stream => None,
    };
    let stream = shared.map_or_else(|| File::options().append(true).open(path), Ok);
    stream.and_then(|stream| write_buffered(&stream, content)).map_err(refuse)
}

/// Linux opens `/dev/fd/3` anew, with a position of its own, so the shell's next write would land on ours. A duplicate
/// shares the position. `None` where a sandbox forbids the call.
#[cfg(target_os = "linux")]
fn duplicate(descriptor: i32) -> Option<File> {
    use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};
    // A descriptor that is not open could be given to the handle on the process, just below.
    fs::symlink_metadata(format!("/proc/self/fd/{descriptor}")).ok()?;
    let process = pidfd_open(getpid(), PidfdFlags::empty()).ok()?;
    pidfd_getfd(process, descriptor, PidfdGetfdFlags::empty()).ok().map(File::from)
}

/// On other systems, opening the path gives a duplicate.
#[cfg(not(target_os = "linux"))]
fn duplicate(_descriptor: i32) -> Option<File> {
    None
}

pub fn write_buffered(stream: impl Write, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut buffered = BufWriter::new(stream);
    content(&mut buffered)?;
    buffered.flush()
}
