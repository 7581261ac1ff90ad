//! The exchange of lines with an adapter: which of them it has answered, and whether a silence is the system's or the
//! adapter's own.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::process::Process;
use super::reply::{Reply, ReplyReader};
use crate::base::error::{Error, Result};
use crate::formats::trace::write::Event;

/// How long an adapter may take to show that it is alive, and the least that it is given to exit.
const COURTESY: Duration = Duration::from_secs(5);
/// How long to listen, before the adapter is closed, for an output after the last `quiet`.
const LINGERING: Duration = Duration::from_millis(100);
/// How long to listen for a `quiet` too many.
const LAST_WORD: Duration = Duration::from_secs(1);
/// Outputs that are read at once without being judged, so that an adapter that never stops cannot keep us.
const MOST_READ_AHEAD: usize = 1_000;

const ONE_QUIET_EACH: &str = r#"answer each line, {"reset":true} too, with exactly one {"quiet":true}, and flush"#;

#[derive(Clone, Copy)]
pub struct Timeouts {
    /// Where no `quiet` is expected, silence for this long stands for it.
    pub quiet_after: Duration,
    /// Likewise, where the silence would keep the test from passing.
    pub output_due: Duration,
    /// An adapter that owes an answer, and says nothing for this long, hangs.
    pub hang_after: Duration,
}

/// Whether the model lets the system stay silent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Silence {
    Allowed,
    Forbidden,
}

/// What is known of how the adapter ends its answers. It only ever moves down this list.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Habit {
    /// The answer to the first reset is under way.
    Unknown,
    /// It has never said `quiet`, so silence stands for that. It may also be slow to start.
    NeverQuiet,
    /// It answers each line with `quiet`, and is waited for. This many lines are unanswered.
    AlwaysQuiet { owed: usize },
    /// It has left out a `quiet`, so an answer ends with either that or silence.
    SometimesQuiet,
}

pub enum Answer {
    Output(Box<Event>),
    /// Said, or shown by silence.
    Quiet,
    /// The adapter left out a `quiet`. It was sent a reset to see whether it hangs, so the test cannot go on.
    Omitted,
}

pub struct Adapter<'m> {
    process: Process,
    pub reader: ReplyReader<'m>,
    /// A line that cannot be read is an error in its turn, after those before it have been judged.
    unread: VecDeque<Result<Reply>>,
    timeouts: Timeouts,
    habit: Habit,
    lines_sent: usize,
    has_spoken: bool,
    /// When it was sent the first line since it last wrote anything.
    unanswered_since: Option<Instant>,
    /// Whether the tests so far were played on a wrong guess at its habit.
    was_misjudged: bool,
}

impl<'m> Adapter<'m> {
    pub fn new(process: Process, reader: ReplyReader<'m>, timeouts: Timeouts) -> Self {
        Adapter {
            process,
            reader,
            unread: VecDeque::new(),
            timeouts,
            habit: Habit::Unknown,
            lines_sent: 0,
            has_spoken: false,
            unanswered_since: None,
            was_misjudged: false,
        }
    }

    pub fn has_spoken(&self) -> bool {
        self.has_spoken
    }

    pub fn always_says_quiet(&self) -> bool {
        matches!(self.habit, Habit::AlwaysQuiet { .. })
    }

    pub fn owes_quiet(&self) -> bool {
        matches!(self.habit, Habit::AlwaysQuiet { owed: 1.. })
    }

    /// The error that ends the tests so that they can begin again, now that the adapter's habit is known.
    pub fn misjudged(&mut self) -> Error {
        self.was_misjudged = true;
        Error::input("the adapter's habit was misjudged")
    }

    /// Whether the last error was that of `misjudged`.
    pub fn take_misjudgement(&mut self) -> bool {
        std::mem::take(&mut self.was_misjudged)
    }

    pub fn send(&mut self, input: &Event) -> Result<()> {
        self.send_line(input.to_json())
    }

    pub fn send_reset(&mut self) -> Result<()> {
        self.send_line(r#"{"reset":true}"#.to_owned())
    }

    fn send_line(&mut self, line: String) -> Result<()> {
        self.lines_sent += 1;
        if let Habit::AlwaysQuiet { owed } = &mut self.habit {
            *owed += 1;
        }
        self.unanswered_since.get_or_insert_with(Instant::now);
        self.process.write(line)
    }

    /// The next part of the answer to the last line. `silence` matters only if no `quiet` is owed.
    pub fn receive(&mut self, silence: Silence) -> Result<Answer> {
        let patience = match silence {
            _ if self.owes_quiet() => self.time_until_hang(),
            Silence::Allowed => self.timeouts.quiet_after,
            Silence::Forbidden if self.has_spoken => self.timeouts.output_due,
            Silence::Forbidden => self.time_until_hang().max(self.timeouts.quiet_after),
        };
        self.receive_within(patience)
    }

    fn receive_within(&mut self, patience: Duration) -> Result<Answer> {
        match self.next_reply(patience)? {
            Some(Reply::Output(output)) => return Ok(Answer::Output(output)),
            None if self.owes_quiet() => return self.probe().map(|()| Answer::Omitted),
            None if self.habit == Habit::Unknown => self.habit = Habit::NeverQuiet,
            Some(Reply::Quiet) | None => {}
        }
        Ok(Answer::Quiet)
    }

    fn time_until_hang(&self) -> Duration {
        self.timeouts.hang_after.saturating_sub(self.unanswered_for())
    }

    fn unanswered_for(&self) -> Duration {
        self.unanswered_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Fails unless an adapter whose `quiet` is overdue has merely left it out. It is asked by a reset, the only line
    /// that is always allowed.
    fn probe(&mut self) -> Result<()> {
        self.send_reset()?;
        let mut is_alive = false;
        while let Some(reply) = self.next_reply(COURTESY.min(self.timeouts.hang_after))? {
            is_alive = matches!(reply, Reply::Quiet) && self.owes_quiet();
            if !is_alive {
                break;
            }
        }
        if !is_alive {
            return Err(self.hang("it has not finished its answer"));
        }
        self.habit = Habit::SometimesQuiet;
        Ok(())
    }

    fn hang(&self, symptom: &str) -> Error {
        let error =
            Error::input(format!("the adapter hangs: {symptom} in {} s", self.timeouts.hang_after.as_secs_f64()));
        error.help("if the system is only slow, raise `--hang-after`").help(ONE_QUIET_EACH)
    }

    /// Resets the system, and gives the outputs that come before the adapter has said that it is ready.
    pub fn reset(&mut self) -> Result<Vec<Event>> {
        // What the system still says about the test before is no part of this one.
        self.settle()?;
        self.outputs_for(Duration::ZERO)?;
        self.send_reset()?;

        let mut early = Vec::new();
        while early.len() < MOST_READ_AHEAD {
            let answer = match self.habit {
                Habit::Unknown => self.receive_within(self.timeouts.output_due)?,
                _ => self.receive(Silence::Allowed)?,
            };
            let Answer::Output(output) = answer else { break };
            early.push(*output);
        }
        Ok(early)
    }

    /// Drops outputs until no `quiet` is owed. Fails if the adapter hangs.
    pub fn settle(&mut self) -> Result<()> {
        if self.catch_up()? { Ok(()) } else { self.probe() }
    }

    /// Drops outputs until no `quiet` is owed, and tells whether that was in time.
    fn catch_up(&mut self) -> Result<bool> {
        let mut left = self.time_until_hang();
        while self.owes_quiet() {
            let began = Instant::now();
            left = match self.next_reply(left)? {
                Some(Reply::Quiet) => self.timeouts.hang_after,
                Some(Reply::Output(_)) if !left.is_zero() => left.saturating_sub(began.elapsed()),
                Some(Reply::Output(_)) | None => return Ok(false),
            };
        }
        Ok(true)
    }

    /// Gives an adapter that has said nothing yet the time to start. What it then says is too late to be judged.
    pub fn await_first_word(&mut self) -> Result<()> {
        if !self.has_spoken {
            self.next_reply(self.time_until_hang())?;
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

    /// The outputs that have come, or come within `time`, though no answer is awaited. The adapter may have ended.
    pub fn outputs_for(&mut self, time: Duration) -> Result<Vec<Event>> {
        let began = Instant::now();
        let mut outputs = Vec::new();
        for _ in 0..MOST_READ_AHEAD {
            if self.unread.is_empty() {
                let Some(lines) = self.process.read_if_any(time.saturating_sub(began.elapsed()))? else { break };
                self.unread.extend(self.reader.read(&lines));
            }
            if let Some(Reply::Output(output)) = self.take_reply()? {
                outputs.push(*output);
            }
        }
        Ok(outputs)
    }

    /// Fails if the adapter says `quiet` more often than it was spoken to. Each then passes for the answer to a later
    /// line, and a correct system seems silent.
    pub fn check_in_step(&mut self) -> Result<()> {
        self.outputs_for(self.timeouts.quiet_after.min(LAST_WORD)).map(drop)
    }

    /// The outputs that come soon after the last answer. An adapter that has said nothing may still be starting.
    pub fn linger(&mut self) -> Result<Vec<Event>> {
        let starting = if self.has_spoken { Duration::ZERO } else { self.timeouts.output_due };
        self.outputs_for(starting.saturating_sub(self.unanswered_for()).max(LINGERING))
    }

    /// Ends the adapter's input, and gives the outputs that it still writes. Fails if it does not end well.
    pub fn close(&mut self) -> Result<Vec<Event>> {
        // If the last lines got no word in reply, only the adapter's exit shows that it has dealt with them.
        let must_exit = self.unanswered_since.is_some();
        let patience = self.time_until_hang().max(COURTESY);
        let farewell = self.process.close(patience)?;

        let mut outputs = Vec::new();
        for reply in std::mem::take(&mut self.unread).into_iter().chain(self.reader.read(&farewell.lines)) {
            match reply? {
                Reply::Output(_) if !self.has_spoken => {
                    let error = Error::input("the adapter wrote nothing until its input had ended");
                    return Err(error.help(ONE_QUIET_EACH));
                }
                Reply::Output(output) => outputs.push(*output),
                Reply::Quiet if self.always_says_quiet() => self.count_quiet()?,
                Reply::Quiet => {}
            }
        }
        match farewell.status {
            Some(status) if !status.success() => {
                let error = Error::input(format!("the adapter failed at the end of the run ({status})"));
                Err(error.help("at the end of its input, it must exit with status 0"))
            }
            None if must_exit => Err(self.hang("it has neither answered nor exited")),
            None => {
                self.reader.cut_off_after = Some(patience);
                Ok(outputs)
            }
            Some(_) => Ok(outputs),
        }
    }

    /// `None` after `patience` of silence. Fails if the adapter has ended.
    fn next_reply(&mut self, patience: Duration) -> Result<Option<Reply>> {
        let began = Instant::now();
        while self.unread.is_empty() {
            let Some(lines) = self.process.read(patience.saturating_sub(began.elapsed()))? else { break };
            self.unread.extend(self.reader.read(&lines));
            // Outputs that the config ignores must not put off silence for ever.
            if began.elapsed() > patience {
                break;
            }
        }
        self.take_reply()
    }

    fn take_reply(&mut self) -> Result<Option<Reply>> {
        let Some(reply) = self.unread.pop_front() else { return Ok(None) };
        self.has_spoken = true;
        self.unanswered_since = None;
        if let Ok(Reply::Quiet) = reply {
            self.count_quiet()?;
        }
        reply.map(Some)
    }

    fn count_quiet(&mut self) -> Result<()> {
        match self.habit {
            Habit::Unknown => self.habit = Habit::AlwaysQuiet { owed: self.lines_sent.saturating_sub(1) },
            // The silences so far may have been slowness, and the outputs answers to earlier lines.
            Habit::NeverQuiet => {
                self.habit = Habit::AlwaysQuiet { owed: self.lines_sent - 1 };
                if !self.catch_up()? {
                    self.habit = Habit::SometimesQuiet;
                }
                return Err(self.misjudged());
            }
            // In real time a `quiet` does not mean that no output follows, so one too many does no harm.
            Habit::AlwaysQuiet { owed: 0 } if !self.reader.model.is_timed() => {
                let message = "the adapter is out of step: it said `quiet` more often than it was sent a line";
                return Err(Error::input(message).help(ONE_QUIET_EACH));
            }
            Habit::AlwaysQuiet { owed } => self.habit = Habit::AlwaysQuiet { owed: owed.saturating_sub(1) },
            Habit::SometimesQuiet => {}
        }
        Ok(())
    }
}
