//! The adapter as a child process: its start, its pipes and its end.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, RecvTimeoutError, Sender, TrySendError};

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::stop::Interrupt;
use crate::formats::trace::lines::{Line, Splitter};

const OUTPUT_NAME: &str = "the adapter's output";
/// How long a child may take to end once its input has.
const FAREWELL: Duration = Duration::from_secs(1);
/// How often a wait looks whether the child has died, or the user has had enough.
const GLANCE: Duration = Duration::from_millis(50);
/// How often a wait for the child's exit looks.
const PAUSE: Duration = Duration::from_millis(2);
/// Lines that may wait to be written, and batches of them to be taken after they were read.
const MOST_UNWRITTEN: usize = 1024;
const MOST_UNTAKEN: usize = 64;
const READ_BYTES: usize = 1 << 16;
/// Lines that are kept of those which a child writes after its input has ended.
const MOST_LAST_LINES: usize = 1_000;

/// A line that the child has written.
pub struct OutputLine {
    number: usize,
    bytes: Vec<u8>,
}

impl OutputLine {
    pub fn as_line(&self) -> Line<'_> {
        Line { file: OUTPUT_NAME, number: self.number, bytes: &self.bytes }
    }
}

/// What a child did once its input had ended.
pub struct Farewell {
    pub lines: Vec<OutputLine>,
    /// `None` if it is still running.
    pub status: Option<ExitStatus>,
}

/// Threads do the writing and the reading, so that a child that stops either cannot block us.
pub struct Process {
    child: Child,
    /// Dropping it closes the child's input.
    requests: Option<Sender<String>>,
    /// Ends early if no process reads what it writes.
    writer: JoinHandle<()>,
    /// Lines that were written at once stay together, so that an output just after a `quiet` is seen with it.
    replies: Receiver<Vec<OutputLine>>,
    interrupt: Interrupt,
}

impl Process {
    pub fn start(command: &[OsString], interrupt: Interrupt) -> Result<Self> {
        let [program, arguments @ ..] = command else { return Err(Error::input("the adapter's command is missing")) };
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn().map_err(|cause| files::cannot("start", program.as_ref(), cause))?;

        let input = child.stdin.take().expect("it is piped");
        let (requests, to_write) = channel::bounded(MOST_UNWRITTEN);
        let writer = std::thread::spawn(move || write_requests(input, &to_write));

        let output = child.stdout.take().expect("it is piped");
        let (to_take, replies) = channel::bounded(MOST_UNTAKEN);
        std::thread::spawn(move || read_replies(output, &to_take));

        Ok(Process { child, requests: Some(requests), writer, replies, interrupt })
    }

    pub fn write(&mut self, line: String) -> Result<()> {
        match self.requests.as_ref().map(|requests| requests.try_send(line)) {
            Some(Err(TrySendError::Full(_))) => {
                Err(Error::input("the adapter hangs: it has stopped reading its input"))
            }
            // A child that has gone is noticed, with its exit status, when its output ends.
            _ => Ok(()),
        }
    }

    /// The next lines, if any come within `patience`. Fails if the child has gone.
    pub fn read(&mut self, patience: Duration) -> Result<Option<Vec<OutputLine>>> {
        match self.listen(patience)? {
            Ok(lines) => Ok(Some(lines)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(self.gone()),
        }
    }

    /// Like `read`, but a child that has gone merely has no more to say.
    pub fn read_if_any(&mut self, patience: Duration) -> Result<Option<Vec<OutputLine>>> {
        Ok(self.listen(patience)?.ok())
    }

    /// Fails only on an interrupt.
    fn listen(&mut self, patience: Duration) -> Result<Result<Vec<OutputLine>, RecvTimeoutError>> {
        let began = Instant::now();
        loop {
            if self.interrupt.is_raised() {
                return Err(Error::input("the run was interrupted"));
            }
            let wait = patience.saturating_sub(began.elapsed()).min(GLANCE);
            match self.replies.recv_timeout(wait) {
                // A grandchild may hold the pipe open after the child has died. Its last lines may still be under way.
                Err(RecvTimeoutError::Timeout) if !wait.is_zero() && self.has_left() => {
                    return Ok(self.replies.recv_timeout(FAREWELL).map_err(|_| RecvTimeoutError::Disconnected));
                }
                Err(RecvTimeoutError::Timeout) if began.elapsed() < patience => {}
                received => return Ok(received),
            }
        }
    }

    /// Ends the child's input, and waits up to `patience` for it to exit.
    pub fn close(&mut self, patience: Duration) -> Result<Farewell> {
        self.requests = None;
        let began = Instant::now();
        let mut lines = Vec::new();
        while let Some(left) = patience.checked_sub(began.elapsed()) {
            match self.listen(left)? {
                Ok(more) => lines.extend(more),
                Err(_) if matches!(self.child.try_wait(), Ok(None)) => std::thread::sleep(PAUSE),
                Err(_) => break,
            }
            lines.truncate(MOST_LAST_LINES);
        }
        Ok(Farewell { lines, status: self.child.try_wait().ok().flatten() })
    }

    /// A launcher may end well and leave the work to a process that has its input.
    fn has_left(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(Some(status)) if !status.success() || self.writer.is_finished())
    }

    fn gone(&mut self) -> Error {
        match self.wait_briefly() {
            Some(status) => Error::input(format!("the adapter ended in the middle of the run ({status})")),
            None => Error::input("the adapter closed its output in the middle of the run"),
        }
    }

    fn wait_briefly(&mut self) -> Option<ExitStatus> {
        let began = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if began.elapsed() < FAREWELL => std::thread::sleep(PAUSE),
                status => return status.ok().flatten(),
            }
        }
    }
}

impl Drop for Process {
    /// Ends the child and whatever it started. Any of them may have ended already, so errors mean nothing.
    fn drop(&mut self) {
        // A child whose input was closed before has had its time.
        if self.requests.take().is_some() {
            self.wait_briefly();
        }
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn write_requests(mut input: ChildStdin, requests: &Receiver<String>) {
    for line in requests {
        if input.write_all((line + "\n").as_bytes()).is_err() {
            return;
        }
    }
}

/// Fails only when nobody takes the lines any more.
fn read_replies(output: ChildStdout, replies: &Sender<Vec<OutputLine>>) -> Result<()> {
    let mut output = files::decoded(output);
    let mut splitter = Splitter::default();
    let mut part = vec![0; READ_BYTES];
    loop {
        let length = if splitter.is_overfull() { 0 } else { output.read(&mut part).unwrap_or(0) };
        let mut lines = Vec::new();
        let mut keep = |line: Line| {
            // An empty line is no sign of life, or a stream of them would put off silence for ever.
            if !line.text().is_ok_and(|text| text.trim().is_empty()) {
                lines.push(OutputLine { number: line.number, bytes: line.bytes.to_vec() });
            }
            Ok(())
        };
        match length {
            0 => splitter.finish(OUTPUT_NAME, &mut keep)?,
            _ => splitter.feed(OUTPUT_NAME, &part[..length], &mut keep)?,
        }
        if !lines.is_empty() {
            replies.send(lines).map_err(|_| Error::input("nobody listens"))?;
        }
        if length == 0 {
            return Ok(());
        }
    }
}
