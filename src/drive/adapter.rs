//! The exchange of lines with an adapter: which of them it has answered, and whether a silence is the system's or the
//! adapter's own.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::time::{Duration, Instant};

use super::process::Process;
use super::reply::Reply;
use crate::base::error::{Error, Result};
use crate::base::stop::Interrupt;
use crate::trace::write::Event;

/// How long a child may take to say its first word, or to catch up after a silence that it did not announce.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long to listen for a `quiet` too many.
const LAST_WORD: Duration = Duration::from_secs(1);
/// Replies that are read at once without being judged, so that a child that never stops cannot keep us.
const MOST_READ_AHEAD: usize = 1_000;

/// Whether the model lets the system stay silent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Silence {
    Allowed,
    Forbidden,
}

pub struct Adapter {
    process: Process,
    unread: VecDeque<Reply>,
    quiet_after: Duration,
    /// The lines sent that no `quiet` has answered.
    unanswered: usize,
    has_spoken: bool,
    /// Whether it has ever said `quiet`. One that has is expected to answer each line so.
    says_quiet: bool,
    /// Whether a `quiet` that it owed has been given up on. From then on only the last line is waited for.
    omits_quiet: bool,
    last_line_was_reset: bool,
    answers_resets: bool,
    /// Since when it has said nothing, though lines are unanswered.
    mute_since: Option<Instant>,
}

impl Adapter {
    pub fn start(command: &[OsString], quiet_after: Duration, interrupt: Interrupt) -> Result<Self> {
        Ok(Adapter {
            process: Process::start(command, interrupt)?,
            unread: VecDeque::new(),
            quiet_after,
            unanswered: 0,
            has_spoken: false,
            says_quiet: false,
            omits_quiet: false,
            last_line_was_reset: false,
            answers_resets: false,
            mute_since: None,
        })
    }

    pub fn has_spoken(&self) -> bool {
        self.has_spoken
    }

    pub fn says_quiet(&self) -> bool {
        self.says_quiet
    }

    /// Whether it is in the habit of saying `quiet`, and has yet to for some line.
    pub fn owes_quiet(&self) -> bool {
        self.says_quiet && self.unanswered > 0
    }

    /// Whether its long silence may be a hang, and a reset would tell.
    pub fn may_hang(&self) -> bool {
        self.omits_quiet && self.answers_resets && self.mute_since.is_some()
    }

    pub fn send(&mut self, input: &Event) -> Result<()> {
        self.last_line_was_reset = false;
        self.send_line(input.to_json())
    }

    pub fn send_reset(&mut self) -> Result<()> {
        self.last_line_was_reset = true;
        self.send_line(r#"{"reset":true}"#.to_owned())
    }

    fn send_line(&mut self, line: String) -> Result<()> {
        self.unanswered = if self.omits_quiet { 1 } else { self.unanswered + 1 };
        self.mute_since.get_or_insert_with(Instant::now);
        self.process.write(line)
    }

    /// Resets the system, and gives the outputs that come before the adapter has said that it is ready.
    pub fn reset(&mut self) -> Result<Vec<Event>> {
        // What the system still says about the test before is no part of this one.
        self.discard_outputs(Duration::ZERO)?;
        self.send_reset()?;

        let mut early = Vec::new();
        while early.len() < MOST_READ_AHEAD
            && let Reply::Output(output) = self.receive(Silence::Forbidden)?
        {
            early.push(*output);
        }
        Ok(early)
    }

    /// Reads up to the answer to the last line, or to `patience` of silence.
    fn discard_outputs(&mut self, patience: Duration) -> Result<()> {
        for _ in 0..MOST_READ_AHEAD {
            match self.next_reply(patience)? {
                Some(Reply::Output(_)) => {}
                // With no wait, all that has come is read, be it past the answer.
                Some(Reply::Quiet) if patience.is_zero() => {}
                Some(Reply::Quiet) | None => break,
            }
        }
        Ok(())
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

    /// Where silence is forbidden, a child that is still starting up is given time to.
    pub fn receive(&mut self, silence: Silence) -> Result<Reply> {
        let is_starting = !self.has_spoken && self.mute_since.is_some() && self.mute_for() < PATIENCE;
        let patience =
            if is_starting && silence == Silence::Forbidden { self.long_patience() } else { self.quiet_after };
        if let Some(reply) = self.next_reply(patience)? {
            return Ok(reply);
        }

        let is_far_behind = self.says_quiet && self.unanswered > 1;
        if is_far_behind && !self.fill(PATIENCE.saturating_sub(self.mute_for()))? {
            self.omits_quiet = true;
        }
        Ok(Reply::Quiet)
    }

    /// Fails if the child hangs. It is asked by a reset, the only line that is always allowed, which ends the test.
    pub fn check_alive(&mut self) -> Result<()> {
        self.send_reset()?;
        if !self.fill(self.long_patience())? {
            let seconds = self.mute_for().as_secs();
            let error = Error::new(format!("the adapter hangs: it has said nothing for {seconds} s"));
            return Err(error.help("if the system is only slow, raise `--quiet-after`"));
        }
        self.discard_outputs(self.long_patience())?;
        // A `quiet` that has not come by now was left out.
        self.unanswered = 0;
        Ok(())
    }

    fn long_patience(&self) -> Duration {
        self.quiet_after.max(PATIENCE)
    }

    fn mute_for(&self) -> Duration {
        self.mute_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Fails if the child says `quiet` more often than it was spoken to. Each then passes for the answer to a later
    /// line, and a correct system seems silent.
    pub fn check_in_step(&mut self) -> Result<()> {
        let deadline = Instant::now() + self.quiet_after.min(LAST_WORD);
        while self.unread.len() < MOST_READ_AHEAD
            && let Some(replies) = self.process.read_if_any(deadline)?
        {
            self.unread.extend(replies);
            let answers = self.unread.iter().filter(|reply| matches!(reply, Reply::Quiet)).count();
            if answers > self.unanswered {
                let message = "the adapter is out of step: it said `quiet` more often than it was sent a line";
                let help = r#"answer each line, {"reset":true} too, with exactly one {"quiet":true}"#;
                return Err(Error::new(message).help(help));
            }
        }
        Ok(())
    }

    /// `None` after `patience` of silence.
    fn next_reply(&mut self, patience: Duration) -> Result<Option<Reply>> {
        while self.fill(patience)? {
            let reply = self.unread.pop_front();
            if let Some(Reply::Quiet) = reply {
                self.says_quiet = true;
                self.answers_resets |= self.last_line_was_reset;
                self.unanswered = self.unanswered.saturating_sub(1);
                // One that comes late answers an earlier line, and says nothing about the last.
                if self.unanswered > 0 {
                    continue;
                }
            }
            return Ok(reply);
        }
        Ok(None)
    }

    /// Waits up to `patience` for something to read, and tells whether there is.
    fn fill(&mut self, patience: Duration) -> Result<bool> {
        if self.unread.is_empty()
            && let Some(replies) = self.process.read(patience)?
        {
            self.unread.extend(replies);
            // The first line is a reset, however many have followed it while the child was starting.
            self.answers_resets |= !self.has_spoken && matches!(self.unread.front(), Some(Reply::Quiet));
            self.has_spoken = true;
            self.mute_since = None;
        }
        Ok(!self.unread.is_empty())
    }
}
