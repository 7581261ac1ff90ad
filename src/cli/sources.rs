//! Where a live trace comes from: standard input, a growing file, or TCP connections. Each has a thread of its own.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crossbeam::channel::{self, Receiver, Sender};
use same_file::Handle;

use crate::api::measure::{READ_BYTES, STANDARD_INPUT};
use crate::base::error::{Error, Result};
use crate::base::{counted, files, limits};

pub enum Delivery {
    /// UTF-8, from the stream of that name.
    Bytes(Arc<str>, Vec<u8>),
    /// A followed file was truncated or replaced.
    Restart(Arc<str>),
    End(Arc<str>),
    /// Some of the input is gone for good, for this reason.
    Lost(Error),
    Trouble(Error),
}

const POLL: Duration = Duration::from_millis(25);

/// A source that is faster than the monitor waits, so memory stays bounded.
fn spawn(source: impl FnOnce(&Sender<Delivery>) + Send + 'static) -> Receiver<Delivery> {
    let (sender, receiver) = channel::bounded(32);
    std::thread::spawn(move || source(&sender));
    receiver
}

/// Sends all of `bytes`. Fails if they cannot be read, or nobody listens any more.
fn pump(name: &Arc<str>, bytes: impl Read, sender: &Sender<Delivery>) -> io::Result<()> {
    let mut text = files::decoded(bytes);
    let mut part = vec![0; READ_BYTES];
    loop {
        match text.read(&mut part) {
            Ok(0) => return Ok(()),
            Ok(length) => {
                let delivery = Delivery::Bytes(name.clone(), part[..length].to_vec());
                sender.send(delivery).map_err(|_| io::ErrorKind::BrokenPipe)?;
            }
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
}

pub fn standard_input() -> Receiver<Delivery> {
    spawn(|sender| {
        let name = STANDARD_INPUT.into();
        let last = match pump(&name, io::stdin(), sender) {
            Ok(()) => Delivery::End(name),
            Err(cause) => Delivery::Trouble(files::cannot("read", STANDARD_INPUT.as_ref(), cause)),
        };
        let _ = sender.send(last);
    })
}

/// From the file's beginning, and then whatever comes to stand under its name.
pub fn follow(path: PathBuf) -> Receiver<Delivery> {
    spawn(move |sender| {
        let Err(cause) = follow_files(&path, sender);
        let _ = sender.send(Delivery::Trouble(files::cannot("read", &path, cause)));
    })
}

fn follow_files(path: &Path, sender: &Sender<Delivery>) -> io::Result<Infallible> {
    let name: Arc<str> = path.display().to_string().into();
    let send = |delivery| sender.send(delivery).map_err(|_| io::Error::from(io::ErrorKind::BrokenPipe));
    let mut successors = VecDeque::new();
    loop {
        let file = successors.pop_front().map_or_else(|| open_when_there(path), Ok)?;
        let mut tail = Tail { path, file, successors: &mut successors, position: 0, length: 0, last_bytes: Vec::new() };
        pump(&name, &mut tail, sender)?;
        if tail.length > tail.position {
            let unread = counted(tail.length - tail.position, "byte");
            send(Delivery::Lost(Error::input(format!("{name} was truncated while {unread} of it had not been read"))))?;
        }
        send(Delivery::Restart(name.clone()))?;
    }
}

fn open_when_there(path: &Path) -> io::Result<Handle> {
    loop {
        match File::open(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => std::thread::sleep(POLL),
            opened => return Handle::from_file(opened?),
        }
    }
}

/// A file that ends only when it is truncated, or another takes its name.
struct Tail<'a> {
    path: &'a Path,
    file: Handle,
    /// The files that have had the name since. They are held open, as they may be rotated away before their turn.
    successors: &'a mut VecDeque<Handle>,
    position: u64,
    /// At the last look before any truncation.
    length: u64,
    /// The last bytes read. A file that is truncated and grows again between two looks has others there.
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
        const REMEMBERED: usize = 4096;
        loop {
            if self.was_truncated()? {
                return Ok(0);
            }
            self.look_for_successor();
            let length = self.file.as_file().read(buffer)?;
            if length > 0 || !self.successors.is_empty() {
                self.position += length as u64;
                self.last_bytes.extend_from_slice(&buffer[..length]);
                self.last_bytes.drain(..self.last_bytes.len().saturating_sub(REMEMBERED));
                return Ok(length);
            }
            std::thread::sleep(POLL);
        }
    }
}

/// A bare port is on the loopback interface. Also gives the address that was bound.
pub fn listen(address: &str) -> Result<(Receiver<Delivery>, SocketAddr)> {
    let port = address.strip_prefix(':').unwrap_or(address).parse::<u16>();
    let listener = match port {
        Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)),
        Err(_) => TcpListener::bind(address),
    };
    let refuse = |cause| Error::input(format!("cannot listen on {address}: {cause}"));
    let listener = listener.map_err(refuse)?;
    let bound = listener.local_addr().map_err(refuse)?;
    Ok((spawn(move |sender| serve(&listener, sender)), bound))
}

fn serve(listener: &TcpListener, sender: &Sender<Delivery>) {
    let connected = Arc::new(AtomicUsize::new(0));
    for number in 1_u64.. {
        // Further clients wait in the system's queue until one leaves.
        while connected.load(Ordering::Relaxed) >= limits::CLIENTS {
            std::thread::sleep(POLL);
        }
        let Ok((connection, _)) = listener.accept() else {
            std::thread::sleep(POLL);
            continue;
        };
        connected.fetch_add(1, Ordering::Relaxed);
        let name: Arc<str> = format!("client-{number}").into();
        let (sender, connected) = (sender.clone(), connected.clone());
        std::thread::spawn(move || {
            // A connection that breaks has ended, like one that was closed.
            let _ = pump(&name, connection, &sender);
            let _ = sender.send(Delivery::End(name));
            connected.fetch_sub(1, Ordering::Relaxed);
        });
    }
}
