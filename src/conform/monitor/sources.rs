//! The sources of live traces: standard input, a growing file, or TCP connections. Each is read on a thread of its own.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use same_file::Handle;

use crate::base::budget::Interrupt;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{counted, files, limits};
use crate::formats::trace::open::{self, STANDARD_INPUT};
use crate::formats::trace::reader::CHUNK_BYTES;

pub enum Delivery {
    /// UTF-8 from the trace of that name.
    Bytes(Arc<str>, Vec<u8>),
    /// A followed file was truncated or replaced.
    Restart(Arc<str>),
    End(Arc<str>),
    /// Some of the input is gone for good, for this reason.
    Lost(Error),
    /// The source cannot be read any further.
    Failed(Error),
}

const POLL_TIME: Duration = Duration::from_millis(25);
/// A source that is faster than the monitor has to wait, so memory stays bounded.
const MAX_QUEUED_CHUNKS: usize = 32;

/// Dropping a source frees its file or its address. A thread that is blocked on standard input or on a connection ends
/// when that read does.
pub struct Source {
    pub deliveries: Receiver<Delivery>,
    /// The address that was bound, if the source listens.
    pub address: Option<SocketAddr>,
    dropped: Interrupt,
}

impl Drop for Source {
    fn drop(&mut self) {
        self.dropped.raise();
        // Only a connection wakes a thread that waits for one.
        let _ = self.address.map(|address| TcpStream::connect_timeout(&address, POLL_TIME));
    }
}

/// The end of a [`Source`] that its threads have. Both methods fail once the source has been dropped.
#[derive(Clone)]
struct Outlet {
    sender: SyncSender<Delivery>,
    dropped: Interrupt,
}

impl Outlet {
    fn send(&self, delivery: Delivery) -> io::Result<()> {
        self.sender.send(delivery).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn pause(&self) -> io::Result<()> {
        std::thread::sleep(POLL_TIME);
        if self.dropped.is_raised() { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    }
}

fn spawn(address: Option<SocketAddr>, work: impl FnOnce(&Outlet) -> io::Result<()> + Send + 'static) -> Source {
    let ((sender, deliveries), dropped) = (mpsc::sync_channel(MAX_QUEUED_CHUNKS), Interrupt::default());
    let outlet = Outlet { sender, dropped: dropped.clone() };
    std::thread::spawn(move || work(&outlet));
    Source { deliveries, address, dropped }
}

/// Sends all of `bytes`. Fails if they cannot be read, or nobody listens any more.
fn pump(name: &Arc<str>, bytes: impl Read + Send, outlet: &Outlet) -> io::Result<()> {
    let mut text = open::unpacked(name, bytes)?;
    let mut part = vec![0; CHUNK_BYTES];
    loop {
        match text.read(&mut part) {
            Ok(0) => return Ok(()),
            Ok(length) => outlet.send(Delivery::Bytes(name.clone(), part[..length].to_vec()))?,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
}

pub fn standard_input() -> Source {
    spawn(None, |outlet| {
        let name = STANDARD_INPUT.into();
        outlet.send(match pump(&name, io::stdin(), outlet) {
            Ok(()) => Delivery::End(name),
            Err(cause) => Delivery::Failed(files::cannot("read", STANDARD_INPUT.as_ref(), cause)),
        })
    })
}

/// Reads the file from its beginning, and then each file that takes its name.
pub fn follow(path: PathBuf) -> Source {
    spawn(None, move |outlet| {
        let Err(cause) = follow_files(&path, outlet);
        outlet.send(Delivery::Failed(files::cannot("read", &path, cause)))
    })
}

fn follow_files(path: &Path, outlet: &Outlet) -> io::Result<Infallible> {
    let name: Arc<str> = path.display().to_string().into();
    let successors = &mut VecDeque::new();
    loop {
        let file = successors.pop_front().map_or_else(|| open_when_there(path, outlet), Ok)?;
        let mut tail = Tail { path, outlet, file, successors, position: 0, length: 0, last_bytes: Vec::new() };
        pump(&name, &mut tail, outlet)?;
        if tail.length > tail.position {
            let unread = counted(tail.length - tail.position, "byte");
            let message = format!("{name} was truncated while {unread} of it had not been read");
            outlet.send(Delivery::Lost(Error::of_kind(ErrorKind::Io, message)))?;
        }
        outlet.send(Delivery::Restart(name.clone()))?;
    }
}

fn open_when_there(path: &Path, outlet: &Outlet) -> io::Result<Handle> {
    loop {
        match File::open(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => outlet.pause()?,
            opened => return Handle::from_file(opened?),
        }
    }
}

/// A file that ends only when it is truncated, or another takes its name.
struct Tail<'a> {
    path: &'a Path,
    outlet: &'a Outlet,
    file: Handle,
    /// The files that have had the name since. They are held open, as they may be rotated away before their turn.
    successors: &'a mut VecDeque<Handle>,
    position: u64,
    /// The file's length when it was last seen untruncated.
    length: u64,
    /// The last bytes that were read. If they have changed, the file was truncated, even if it has grown again since.
    last_bytes: Vec<u8>,
}

impl Tail<'_> {
    fn was_truncated(&mut self) -> io::Result<bool> {
        let metadata = self.file.as_file().metadata()?;
        if !metadata.is_file() {
            return Ok(false);
        }
        let mut there = Vec::new();
        self.file.as_file().seek(SeekFrom::Start(self.position - self.last_bytes.len() as u64))?;
        self.file.as_file().take(self.last_bytes.len() as u64).read_to_end(&mut there)?;
        if there == self.last_bytes {
            self.length = metadata.len();
        }
        Ok(there != self.last_bytes)
    }

    /// A writer goes on with the renamed file until it reopens, so a new file counts only once it is in use.
    fn look_for_successor(&mut self) {
        if self.path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
            && let Ok(current) = Handle::from_path(self.path)
            && current != self.file
            && !self.successors.contains(&current)
        {
            self.successors.push_back(current);
        }
    }
}

impl Read for Tail<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const REMEMBERED_BYTES: usize = 4096;
        loop {
            if self.was_truncated()? {
                return Ok(0);
            }
            self.look_for_successor();
            let length = self.file.as_file().read(buffer)?;
            if length > 0 || !self.successors.is_empty() {
                self.position += length as u64;
                self.last_bytes.extend_from_slice(&buffer[..length]);
                self.last_bytes.drain(..self.last_bytes.len().saturating_sub(REMEMBERED_BYTES));
                return Ok(length);
            }
            self.outlet.pause()?;
        }
    }
}

/// Accepts TCP clients at `address`. A bare port is on the loopback interface.
pub fn listen(address: &str) -> Result<Source> {
    let listener = match address.strip_prefix(':').unwrap_or(address).parse::<u16>() {
        Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)),
        Err(_) => TcpListener::bind(address),
    };
    let refuse = |cause| Error::of_kind(ErrorKind::Io, format!("cannot listen on {address}: {cause}"));
    let listener = listener.map_err(refuse)?;
    Ok(spawn(Some(listener.local_addr().map_err(refuse)?), move |outlet| serve(&listener, outlet)))
}

fn serve(listener: &TcpListener, outlet: &Outlet) -> io::Result<()> {
    let connected = Arc::new(AtomicUsize::new(0));
    for number in (1_u64..).take_while(|_| !outlet.dropped.is_raised()) {
        // Further clients wait in the operating system's queue until one leaves.
        while connected.load(Ordering::Relaxed) >= limits::CLIENTS {
            outlet.pause()?;
        }
        let Ok((connection, _)) = listener.accept() else {
            outlet.pause()?;
            continue;
        };
        connected.fetch_add(1, Ordering::Relaxed);
        let name: Arc<str> = format!("client-{number}").into();
        let (outlet, connected) = (outlet.clone(), connected.clone());
        std::thread::spawn(move || {
            // A connection that breaks has ended, like one that was closed.
            if let Err(cause) = pump(&name, connection, &outlet)
                && cause.kind() == io::ErrorKind::InvalidData
            {
                let _ = outlet.send(Delivery::Lost(files::cannot("read", Path::new(&*name), cause)));
            }
            let _ = outlet.send(Delivery::End(name));
            connected.fetch_sub(1, Ordering::Relaxed);
        });
    }
    Ok(())
}
