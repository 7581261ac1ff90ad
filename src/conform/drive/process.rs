//! The adapter as a child process: its start, its pipes and its end.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::system;
use crate::base::budget::Interrupt;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, limits};
use crate::formats::trace::lines::{Line, Splitter};
use crate::formats::trace::reader::CHUNK_BYTES;

pub const OUTPUT_NAME: &str = "the adapter's output";
/// Tells an adapter the number of its job.
const JOB_VARIABLE: &str = "OBSCOV_JOB";
/// How long a child may take to exit once its input has ended.
const EXIT_TIME: Duration = Duration::from_secs(1);
/// How often a wait checks whether the child has died, or the run was interrupted.
const POLL_TIME: Duration = Duration::from_millis(50);
const EXIT_POLL_TIME: Duration = Duration::from_millis(2);
const MAX_QUEUED_LINES: usize = 1024;
const MAX_QUEUED_BATCHES: usize = 64;
/// At most this many lines are kept of what a child writes after its input has ended.
const MAX_LAST_LINES: usize = 1_000;

/// A line that the child has written, after its number.
pub type OutputLine = (usize, Vec<u8>);

/// Threads do the writing and the reading, so that a child which stops reading or writing cannot block the run.
pub struct Process {
    child: Child,
    /// Dropping it closes the child's input.
    requests: Option<SyncSender<String>>,
    /// This thread ends early once no process has the input open.
    writer: JoinHandle<()>,
    /// Lines that were written at once stay together, so that an output just after a `quiet` is seen with it.
    replies: Receiver<Vec<OutputLine>>,
    interrupt: Interrupt,
}

impl Process {
    pub fn start(command: &[OsString], job: usize, interrupt: Interrupt) -> Result<Self> {
        let [program, arguments @ ..] = command else { return Err(Error::usage("the adapter's command is missing")) };
        let mut command = Command::new(program);
        command.args(arguments).env(JOB_VARIABLE, job.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command
            .spawn()
            .map_err(|cause| files::cannot("start", program.as_ref(), cause).with_kind(ErrorKind::System))?;

        let mut input = child.stdin.take().expect("it is piped");
        let (requests, to_write) = mpsc::sync_channel(MAX_QUEUED_LINES);
        let writer = std::thread::spawn(move || {
            let _ = to_write.iter().try_for_each(|line: String| input.write_all((line + "\n").as_bytes()));
        });

        let output = child.stdout.take().expect("it is piped");
        let (to_take, replies) = mpsc::sync_channel(MAX_QUEUED_BATCHES);
        std::thread::spawn(move || read_replies(output, &to_take));

        Ok(Process { child, requests: Some(requests), writer, replies, interrupt })
    }

    pub fn write(&mut self, line: String) -> Result<()> {
        match self.requests.as_ref().map(|requests| requests.try_send(line)) {
            Some(Err(TrySendError::Full(_))) => {
                Err(system::error("the adapter hangs: it has stopped reading its input"))
            }
            // A child that has gone is noticed, with its exit status, when its output ends.
            _ => Ok(()),
        }
    }

    /// The next lines, if any come within `timeout`. Fails if the child has gone.
    pub fn read(&mut self, timeout: Duration) -> Result<Option<Vec<OutputLine>>> {
        match self.listen(timeout)? {
            Ok(lines) => Ok(Some(lines)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(self.error_for_exit()),
        }
    }

    /// Like `read`, but fails only on an interrupt.
    pub fn listen(&mut self, timeout: Duration) -> Result<Result<Vec<OutputLine>, RecvTimeoutError>> {
        let began = Instant::now();
        loop {
            if self.interrupt.is_raised() {
                return Err(system::interrupted());
            }
            let wait = timeout.saturating_sub(began.elapsed()).min(POLL_TIME);
            match self.replies.recv_timeout(wait) {
                // A grandchild may hold the pipe open after the child has died. Its last lines may still be under way.
                Err(RecvTimeoutError::Timeout) if !wait.is_zero() && self.has_gone() => {
                    return Ok(self.replies.recv_timeout(EXIT_TIME).map_err(|_| RecvTimeoutError::Disconnected));
                }
                Err(RecvTimeoutError::Timeout) if began.elapsed() < timeout => {}
                received => return Ok(received),
            }
        }
    }

    /// Ends the child's input, and waits up to `timeout` for it to exit. Gives its last lines, and its status if it has
    /// exited.
    pub fn close(&mut self, timeout: Duration) -> Result<(Vec<OutputLine>, Option<ExitStatus>)> {
        self.requests = None;
        let began = Instant::now();
        let mut lines = Vec::new();
        while let Some(left) = timeout.checked_sub(began.elapsed()) {
            match self.listen(left)? {
                Ok(more) => lines.extend(more),
                Err(_) if matches!(self.child.try_wait(), Ok(None)) => std::thread::sleep(EXIT_POLL_TIME),
                Err(_) => break,
            }
            lines.truncate(MAX_LAST_LINES);
        }
        Ok((lines, self.child.try_wait().ok().flatten()))
    }

    /// Whether the adapter has gone. A launcher may exit with success, and leave the work to a process that still reads
    /// its input.
    fn has_gone(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(Some(status)) if !status.success() || self.writer.is_finished())
    }

    fn error_for_exit(&mut self) -> Error {
        match self.wait_briefly() {
            Some(status) => system::error(format!("the adapter ended in the middle of the run ({status})")).help(
                r#"if the system crashed, write {"crash":"message"} first: that fails the test, and the run goes on"#,
            ),
            None => system::error("the adapter closed its output in the middle of the run"),
        }
    }

    fn wait_briefly(&mut self) -> Option<ExitStatus> {
        let began = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if began.elapsed() < EXIT_TIME => std::thread::sleep(EXIT_POLL_TIME),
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

/// Ends with the child's output, after a line that is too long, or when nobody takes the lines any more.
fn read_replies(output: ChildStdout, replies: &SyncSender<Vec<OutputLine>>) -> Result<()> {
    let mut output = files::decoded(output);
    let mut splitter = Splitter::default();
    let mut part = vec![0; CHUNK_BYTES];
    loop {
        let length =
            if splitter.unfinished().len() > limits::LINE_BYTES { 0 } else { output.read(&mut part).unwrap_or(0) };
        let mut lines = Vec::new();
        let mut keep = |line: Line| {
            // An empty line is no sign of life, or a stream of them would put off silence for ever.
            if !line.text().is_ok_and(|text| text.trim().is_empty()) {
                lines.push((line.number, line.bytes.to_vec()));
            }
            Ok(())
        };
        match length {
            0 => splitter.finish(OUTPUT_NAME, &mut keep)?,
            _ => splitter.feed(OUTPUT_NAME, &part[..length], &mut keep)?,
        }
        let is_abandoned = !lines.is_empty() && replies.send(lines).is_err();
        if is_abandoned || length == 0 {
            return Ok(());
        }
    }
}
