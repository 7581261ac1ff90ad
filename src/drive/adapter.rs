//! The child process that stands between obscov and the system, and the lines exchanged with it.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, RecvTimeoutError, Sender};

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::stop::Interrupt;
use crate::trace::json;
use crate::trace::lines::{Line, Splitter};
use crate::trace::write::Event;

pub const RESET: &str = r#"{"reset":true}"#;
const OUTPUT_NAME: &str = "the adapter's output";
/// How long a child may take to say its first word, or to catch up after a silence that it did not announce.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long a child may take to end once its input has.
const FAREWELL: Duration = Duration::from_secs(1);
const MOST_READ_AHEAD: usize = 1_000;

pub enum Reply {
    Output(Box<Event>),
    /// Said, or shown by silence.
    Quiet,
}

pub struct Adapter {
    child: Child,
    /// A thread does the writing, so that a child that stops reading cannot block us.
    requests: Option<Sender<String>>,
    /// Ends early if no process reads what it writes.
    writer: JoinHandle<()>,
    replies: Receiver<Result<Vec<Reply>>>,
    unread: std::collections::VecDeque<Reply>,
    quiet_after: Duration,
    interrupt: Interrupt,
    /// The lines sent that no `quiet` has answered.
    unanswered: usize,
    has_spoken: bool,
    says_quiet: bool,
    /// Since when it has said nothing, though lines are unanswered.
    mute_since: Option<Instant>,
}

impl Adapter {
    pub fn start(command: &[OsString], quiet_after: Duration, interrupt: Interrupt) -> Result<Self> {
        let (program, arguments) =
            command.split_first().ok_or_else(|| Error::new("the adapter's command is missing"))?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn().map_err(|cause| files::cannot("start", program.as_ref(), cause))?;

        let (requests, to_write) = channel::bounded(1024);
        let (to_read, replies) = channel::bounded(64);
        let (input, output) = (child.stdin.take().expect("it is piped"), child.stdout.take().expect("it is piped"));
        let writer = std::thread::spawn(move || write_requests(input, &to_write));
        std::thread::spawn(move || read_replies(output, &to_read));
        let unread = Default::default();
        Ok(Adapter {
            child,
            requests: Some(requests),
            writer,
            replies,
            unread,
            quiet_after,
            interrupt,
            unanswered: 0,
            has_spoken: false,
            says_quiet: false,
            mute_since: None,
        })
    }

    pub fn send(&mut self, line: String) -> Result<()> {
        self.unanswered += 1;
        self.mute_since.get_or_insert_with(Instant::now);
        match self.requests.as_ref().map(|requests| requests.try_send(line)) {
            Some(Err(channel::TrySendError::Full(_))) => {
                Err(Error::new("the adapter hangs: it has stopped reading its input"))
            }
            // A child that has gone is noticed, with its exit status, when its output ends.
            _ => Ok(()),
        }
    }

    /// Resets the system, and gives the outputs that come before the adapter has said that it is ready.
    pub fn reset(&mut self) -> Result<Vec<Event>> {
        // What the system still says about the test before is no part of this one.
        while self.output_within(Duration::ZERO)?.is_some() {}
        self.send(RESET.to_owned())?;
        let mut early = Vec::new();
        while let (Reply::Output(output), true) = (self.receive(true)?, early.len() < MOST_READ_AHEAD) {
            early.push(*output);
        }
        Ok(early)
    }

    /// The next output, if one comes within `patience`.
    pub fn output_within(&mut self, patience: Duration) -> Result<Option<Event>> {
        let began = Instant::now();
        while let Some(reply) = self.next_reply(patience.saturating_sub(began.elapsed()))? {
            match reply {
                Reply::Output(output) => return Ok(Some(*output)),
                Reply::Quiet if began.elapsed() > patience => break,
                Reply::Quiet => {}
            }
        }
        Ok(None)
    }

    /// With `expects_output`, a child that is still starting up is given time to.
    pub fn receive(&mut self, expects_output: bool) -> Result<Reply> {
        let is_starting =
            expects_output && !self.has_spoken && self.mute_since.is_some_and(|since| since.elapsed() < PATIENCE);
        let reply = self.next_reply(if is_starting { self.quiet_after.max(PATIENCE) } else { self.quiet_after })?;
        if reply.is_none() && self.says_quiet && self.unanswered > 1 {
            self.catch_up()?;
        }
        Ok(reply.unwrap_or(Reply::Quiet))
    }

    /// Fails if a child that answers each line has left two unanswered, and stays mute.
    fn catch_up(&mut self) -> Result<()> {
        let waited = self.mute_since.map_or(Duration::ZERO, |since| since.elapsed());
        if self.fill(PATIENCE.saturating_sub(waited))? {
            return Ok(());
        }
        let error =
            Error::new(format!("the adapter hangs: it has said nothing for {} s", waited.max(PATIENCE).as_secs()));
        Err(error.help("if the system is only slow, raise `--quiet-after`"))
    }

    /// Fails if the child says `quiet` more often than it was spoken to. Each then passes for the answer to a later
    /// line, and a correct system seems silent.
    pub fn check_in_step(&mut self) -> Result<()> {
        let deadline = Instant::now() + self.quiet_after.min(FAREWELL);
        while self.unread.len() < MOST_READ_AHEAD
            && let Ok(replies) = self.replies.recv_deadline(deadline)
        {
            self.unread.extend(replies?);
            if self.unread.iter().filter(|reply| matches!(reply, Reply::Quiet)).count() > self.unanswered {
                let error =
                    Error::new("the adapter is out of step: it said `quiet` more often than it was sent a line");
                return Err(error.help(r#"answer each line, {"reset":true} too, with exactly one {"quiet":true}"#));
            }
        }
        Ok(())
    }

    /// `None` after `patience` of silence.
    fn next_reply(&mut self, patience: Duration) -> Result<Option<Reply>> {
        while self.fill(patience)? {
            match self.unread.pop_front() {
                Some(Reply::Quiet) => {
                    self.says_quiet = true;
                    // One that comes late answers an earlier line, and says nothing about the last.
                    self.unanswered = self.unanswered.saturating_sub(1);
                    if self.unanswered == 0 {
                        return Ok(Some(Reply::Quiet));
                    }
                }
                output => return Ok(output),
            }
        }
        Ok(None)
    }

    /// Waits up to `patience` for something to read, and tells whether there is.
    fn fill(&mut self, patience: Duration) -> Result<bool> {
        const GLANCE: Duration = Duration::from_millis(50);
        let began = Instant::now();
        while self.unread.is_empty() {
            if self.interrupt.is_raised() {
                return Err(Error::new("the run was interrupted"));
            }
            match self.replies.recv_timeout(patience.saturating_sub(began.elapsed()).min(GLANCE)) {
                Ok(replies) => {
                    self.unread.extend(replies?);
                    (self.has_spoken, self.mute_since) = (true, None);
                }
                Err(RecvTimeoutError::Disconnected) => return Err(self.gone()),
                // A grandchild may hold the pipe open after the child has died.
                Err(RecvTimeoutError::Timeout) if self.has_left() => return Err(self.gone()),
                Err(RecvTimeoutError::Timeout) if began.elapsed() >= patience => return Ok(false),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        Ok(true)
    }

    /// A launcher may end well and leave the work to a process that has its input.
    fn has_left(&mut self) -> bool {
        self.child.try_wait().ok().flatten().is_some_and(|status| !status.success() || self.writer.is_finished())
    }

    fn gone(&mut self) -> Error {
        match self.wait_briefly() {
            Some(status) => Error::new(format!("the adapter ended in the middle of the run ({status})")),
            None => Error::new("the adapter closed its output in the middle of the run"),
        }
    }

    fn wait_briefly(&mut self) -> Option<std::process::ExitStatus> {
        let began = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if began.elapsed() < FAREWELL => std::thread::sleep(Duration::from_millis(2)),
                status => return status.ok().flatten(),
            }
        }
    }

    pub fn says_quiet(&self) -> bool {
        self.says_quiet
    }

    pub fn has_spoken(&self) -> bool {
        self.has_spoken
    }
}

impl Drop for Adapter {
    /// Ends the child and whatever it started.
    fn drop(&mut self) {
        self.requests = None;
        self.wait_briefly();
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.child),
            rustix::process::Signal::KILL,
        );
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn write_requests(mut input: ChildStdin, requests: &Receiver<String>) {
    let _ = requests.iter().try_for_each(|line| input.write_all((line + "\n").as_bytes()));
}

fn read_replies(output: ChildStdout, replies: &Sender<Result<Vec<Reply>>>) {
    let (mut output, mut splitter, mut part) = (files::decoded(output), Splitter::default(), vec![0; 1 << 16]);
    let mut forward = |line: Line| match parse_reply(line) {
        // An empty line is no sign of life, or a stream of them would put off silence for ever.
        Ok(none) if none.is_empty() => Ok(()),
        parsed => replies.send(parsed).map_err(|_| Error::new("nobody listens")),
    };
    while let Ok(length @ 1..) = output.read(&mut part) {
        if splitter.feed(OUTPUT_NAME, &part[..length], &mut forward).is_err() {
            return;
        }
        if splitter.is_overfull() {
            break;
        }
    }
    let _ = splitter.finish(OUTPUT_NAME, &mut forward);
}

fn parse_reply(line: Line) -> Result<Vec<Reply>> {
    let text = line.text()?;
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let refuse = || {
        let error = line.error(1, "the adapter wrote a line that is neither an output nor `quiet`");
        error.help(
            r#"it may write {"output":"name","args":{...}} and {"quiet":true}; all else belongs on its standard error"#,
        )
    };
    let record = json::record(line, text).map_err(|_| refuse())?;
    if record.input.is_some() || (record.output.is_none() && !record.quiet) {
        return Err(refuse());
    }
    let args = record.args.as_deref().map(serde_json::from_str).transpose().map_err(|_| refuse())?.unwrap_or_default();
    let output = record.output.map(|name| Event {
        output: Some(name.into()),
        args,
        port: record.port.map(String::from),
        ..Event::default()
    });
    Ok(output.map(Box::new).map(Reply::Output).into_iter().chain(record.quiet.then_some(Reply::Quiet)).collect())
}
