//! A [`System`] behind an adapter: a program that reads inputs and writes outputs as lines of JSON.
//!
//! The hard part is to know when an answer is complete. An adapter should end each with `quiet`, but may never or only
//! sometimes do so, and one that is slow to start looks like one that never does. `Habit` is what has been learnt.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::time::{Duration, Instant};

use super::outputs::{OutputChecker, Reply};
use super::process::{OUTPUT_NAME, OutputLine, Process};
use super::session::{self, MAX_OUTPUTS};
use super::system::{self, System, SystemStatus, Timeouts, Wait};
use super::told::{self, Told};
use crate::base::budget::Interrupt;
use crate::base::error::{Error, ErrorKind, Result};
use crate::formats::trace::lines::Line;
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::write::Event;
use crate::model::Model;

/// How long an adapter may take to show that it is alive, and the least that it is given to exit.
const RESPONSE_TIME: Duration = Duration::from_secs(5);
/// How long to listen for a late output after the last test.
const LATE_OUTPUT_TIME: Duration = Duration::from_millis(100);
/// How long to listen for a `quiet` too many.
const SURPLUS_QUIET_TIME: Duration = Duration::from_secs(1);
/// At most this many replies are read without being judged, so that an adapter that never stops cannot block the run.
const MAX_REPLIES_AT_ONCE: usize = 1_000;

const ONE_QUIET_EACH: &str = r#"answer each line, {"reset":true} too, with exactly one {"quiet":true}, and flush"#;

/// What is known of how the adapter ends its answers. It only ever moves down this list.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Habit {
    /// The first reset has not been answered yet.
    Unknown,
    /// It has never said `quiet`, so silence stands for that. It may also be slow to start.
    NeverQuiet,
    /// It answers each line with `quiet`, and is waited for. This many lines are unanswered.
    AlwaysQuiet { owed: usize },
    /// It has left out a `quiet`, so an answer ends with either that or silence.
    SometimesQuiet,
}

/// How far the adapter is from the system's last crash.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Sound,
    /// It has reported a crash, which ends its answer.
    Crashed,
    /// It has been sent the reset after a crash. It is free to exit instead of answering.
    Recovering,
}

/// A [`System`] that is another program, which speaks the line protocol of `obscov run`.
///
/// [`Coverage::adapter`](crate::Coverage::adapter) makes one, which serves one run. The program starts with the first
/// test. Dropping the adapter ends it and, on Unix, all that it has started.
pub struct Adapter<'m> {
    command: Vec<OsString>,
    /// The number of its job, from 1.
    job: usize,
    interrupt: Interrupt,
    process: Option<Process>,
    checker: OutputChecker<'m>,
    is_timed: bool,
    /// Present on a virtual clock. Each answer must then end with `quiet`, and is read whole.
    told: Option<Told>,
    timeouts: Timeouts,
    /// A line that cannot be read is an error in its turn, after those before it have been judged.
    unread: VecDeque<Result<Reply>>,
    habit: Habit,
    health: Health,
    lines_sent: usize,
    has_spoken: bool,
    /// When it was sent the first line since it last wrote anything.
    unanswered_since: Option<Instant>,
    /// Why the tests cannot go on before the next reset.
    disruption: Option<SystemStatus>,
    /// How long it had outlived its input when reading stopped, if it never exited.
    cut_off_after: Option<Duration>,
}

impl System for Adapter<'_> {
    fn reset(&mut self) -> Result<Vec<Event>> {
        self.disruption = None;
        // What the system still says about the test before is no part of this one.
        if self.is_timed {
            self.settle()?;
            self.outputs_for(Duration::ZERO)?;
        }
        if self.health == Health::Crashed {
            self.recover()?;
        }
        self.send_reset()?;
        match &mut self.told {
            Some(told) => {
                told.reset();
                self.whole_answer()
            }
            None if self.is_timed => self.await_reset(),
            None => Ok(Vec::new()),
        }
    }

    fn input(&mut self, input: &Event) -> Result<Vec<Event>> {
        self.health = Health::Sound;
        self.send(input.to_json())?;
        if self.told.is_some() { self.whole_answer() } else { Ok(Vec::new()) }
    }

    fn is_told_the_time(&mut self) -> Result<bool> {
        Ok(self.told.is_some())
    }

    fn advance_to(&mut self, now: f64) -> Result<Vec<Event>> {
        let Some(told) = &mut self.told else { return Err(Error::usage("the adapter was made for the real time")) };
        let (line, has_understood) = (told.advance_to(now), told.has_understood);
        let answer = self.send(line).and_then(|()| self.whole_answer());
        if has_understood {
            return answer;
        }
        // An adapter that trips over the new line says nothing about its system.
        match answer.iter().flatten().find_map(|output| output.crash.as_ref()) {
            Some(crash) => Err(system::error(format!("the adapter crashed on its first `advance_to`: {crash}"))),
            None => answer,
        }
        .map_err(told::misunderstood)
    }

    fn next_due(&mut self) -> Result<Option<f64>> {
        Ok(self.told.as_ref().and_then(|told| told.next_due))
    }

    fn outputs(&mut self, wait: Wait) -> Result<Vec<Event>> {
        match wait {
            _ if self.health == Health::Crashed => Ok(Vec::new()),
            Wait::Never => self.outputs_for(Duration::ZERO),
            Wait::Answer { is_output_due } => self.next_of_answer(self.timeout(is_output_due)).map(Vec::from_iter),
            Wait::AtMost(time) => self.output_within(time).map(Vec::from_iter),
            Wait::Briefly => {
                // An adapter that has said nothing may still be starting.
                let to_start = if self.has_spoken { Duration::ZERO } else { self.timeouts.output_due };
                self.outputs_for(to_start.saturating_sub(self.unanswered_for()).max(LATE_OUTPUT_TIME))
            }
        }
    }

    fn status(&self) -> SystemStatus {
        match self.disruption {
            Some(status) => status,
            None if !self.has_spoken => SystemStatus::Starting,
            None if self.is_answering() => SystemStatus::Busy,
            None => SystemStatus::Idle,
        }
    }

    fn confirm_silence(&mut self) -> Result<()> {
        if self.is_timed {
            // The adapter may hang, or may not have started. What it says now is too late to be judged.
            if !self.has_spoken {
                self.next_reply(self.time_until_hang())?;
            }
            self.settle()?;
        } else if self.always_says_quiet() {
            // After a `quiet` too many, each is taken for the answer to a later line, and a correct system seems silent.
            self.outputs_for(self.timeouts.quiet_after.min(SURPLUS_QUIET_TIME))?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<Vec<Event>> {
        // An adapter whose system has crashed may end as it likes.
        if self.health == Health::Crashed {
            self.process = None;
            return Ok(Vec::new());
        }
        // If the last lines got no word in reply, only the adapter's exit shows that it has dealt with them.
        let must_exit = self.unanswered_since.is_some();
        let timeout = self.time_until_hang().max(RESPONSE_TIME);
        let (last_lines, status) = self.process()?.close(timeout)?;
        self.parse(&last_lines);

        let mut outputs = Vec::new();
        while let Some(reply) = self.unread.pop_front() {
            match reply? {
                Reply::Output(_) if !self.has_spoken => {
                    return Err(
                        system::error("the adapter wrote nothing until its input had ended").help(ONE_QUIET_EACH)
                    );
                }
                Reply::Output(output) => outputs.push(*output),
                Reply::Quiet if self.always_says_quiet() => self.count_quiet()?,
                Reply::Quiet => {}
            }
        }
        match status {
            _ if outputs.iter().any(|output| output.crash.is_some()) => {}
            Some(status) if !status.success() => {
                let error = system::error(format!("the adapter failed at the end of the run ({status})"));
                return Err(error.help("at the end of its input, it must exit with status 0"));
            }
            None if must_exit => return Err(self.hang("it has neither answered nor exited")),
            None => self.cut_off_after = Some(timeout),
            Some(_) => {}
        }
        Ok(outputs)
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(self.checker.note("the adapter's lines"));
        if let Some(seconds) = self.cut_off_after.map(|time| time.as_secs_f64()) {
            notes.push(format!(
                "the adapter was ended, as it had not exited {seconds} s after the end of its input; \
                 if it needs longer, raise `--hang-after`"
            ));
        }
        if !self.has_spoken && !self.interrupt.is_raised() {
            notes.push("the adapter never wrote anything, so the verdicts rest on its silence".to_owned());
        }
        notes
    }
}

impl<'m> Adapter<'m> {
    pub(crate) fn new(
        command: Vec<OsString>,
        model: &'m Model,
        settings: &'m LogSettings,
        timeouts: Timeouts,
        interrupt: Interrupt,
    ) -> Self {
        Adapter {
            command,
            job: 1,
            interrupt,
            process: None,
            checker: OutputChecker::new(model, settings, "adapter"),
            is_timed: model.is_timed(),
            told: None,
            timeouts,
            unread: VecDeque::new(),
            habit: Habit::Unknown,
            health: Health::Sound,
            lines_sent: 0,
            has_spoken: false,
            unanswered_since: None,
            disruption: None,
            cut_off_after: None,
        }
    }

    /// The same adapter, for the job with this `number` in [`Coverage::run_jobs`](crate::Coverage::run_jobs). The
    /// program finds the number in its environment, as `OBSCOV_JOB`. Without this call it is 1.
    pub fn for_job(self, number: usize) -> Self {
        Adapter { job: number, ..self }
    }

    /// The same adapter, which is told the time if the model has clocks.
    pub(crate) fn on_a_virtual_clock(mut self) -> Self {
        if self.is_timed {
            (self.told, self.habit) = (Some(Told::default()), Habit::AlwaysQuiet { owed: 0 });
            self.checker.keys_read_elsewhere = &told::KEYS;
        }
        self
    }

    fn process(&mut self) -> Result<&mut Process> {
        match &mut self.process {
            Some(process) => Ok(process),
            unstarted => Ok(unstarted.insert(Process::start(&self.command, self.job, self.interrupt.clone())?)),
        }
    }

    fn always_says_quiet(&self) -> bool {
        matches!(self.habit, Habit::AlwaysQuiet { .. })
    }

    fn owes_quiet(&self) -> bool {
        matches!(self.habit, Habit::AlwaysQuiet { owed: 1.. })
    }

    fn is_answering(&self) -> bool {
        self.owes_quiet() && self.health != Health::Crashed
    }

    /// Drops the rest of the answer that reported a crash. An adapter that does not finish it is started again.
    fn recover(&mut self) -> Result<()> {
        let mut has_finished = self.habit == Habit::AlwaysQuiet { owed: 0 };
        for _ in 0..MAX_REPLIES_AT_ONCE {
            match self.next_reply(if has_finished { Duration::ZERO } else { self.timeouts.quiet_after }) {
                Ok(Some(Reply::Quiet)) => has_finished = !self.owes_quiet(),
                Ok(Some(Reply::Output(_))) => {}
                Ok(None) if !self.owes_quiet() => {
                    self.health = Health::Recovering;
                    return Ok(());
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                Ok(None) | Err(_) => break,
            }
        }
        self.end_process();
        Ok(())
    }

    /// The next line starts a new process, which is taken to have the same habit.
    fn end_process(&mut self) {
        (self.process, self.health, self.lines_sent, self.unanswered_since) = (None, Health::Sound, 0, None);
        self.unread.clear();
        if self.always_says_quiet() {
            self.habit = Habit::AlwaysQuiet { owed: 0 };
        }
    }

    fn send_reset(&mut self) -> Result<()> {
        self.send(r#"{"reset":true}"#.to_owned())
    }

    fn send(&mut self, line: String) -> Result<()> {
        self.lines_sent += 1;
        if let Habit::AlwaysQuiet { owed } = &mut self.habit {
            *owed += 1;
        }
        self.unanswered_since.get_or_insert_with(Instant::now);
        self.process()?.write(line)
    }

    /// With clocks, a test's time begins only when the adapter has answered its reset.
    fn await_reset(&mut self) -> Result<Vec<Event>> {
        let mut outputs = Vec::new();
        while outputs.len() < MAX_REPLIES_AT_ONCE && self.health != Health::Crashed {
            let timeout = if self.habit == Habit::Unknown { self.timeouts.output_due } else { self.timeout(false) };
            let Some(output) = self.next_of_answer(timeout)? else { break };
            outputs.push(output);
        }
        // A probe for a missing `quiet` was only another reset.
        self.disruption = None;
        Ok(outputs)
    }

    /// The outputs up to the `quiet` for the last line, or up to a crash.
    fn whole_answer(&mut self) -> Result<Vec<Event>> {
        let mut outputs = Vec::new();
        while self.is_answering() {
            match self.next_reply(self.time_until_hang())? {
                Some(Reply::Output(_)) if outputs.len() >= MAX_OUTPUTS => return Err(session::babbling()),
                Some(Reply::Output(output)) => outputs.push(*output),
                Some(Reply::Quiet) => {}
                None => return Err(self.hang("it has not finished its answer")),
            }
        }
        // An output that came just after the `quiet` must not be taken for one to the next line.
        self.outputs(Wait::Never).map(|_| outputs)
    }

    /// How long to wait for the next part of an answer.
    fn timeout(&self, is_output_due: bool) -> Duration {
        match (is_output_due, self.has_spoken) {
            _ if self.owes_quiet() => self.time_until_hang(),
            (false, _) => self.timeouts.quiet_after,
            (true, true) => self.timeouts.output_due,
            (true, false) => self.time_until_hang().max(self.timeouts.quiet_after),
        }
    }

    /// The next output in answer to the last line. `None` once the answer has ended, with `quiet` or with silence.
    fn next_of_answer(&mut self, timeout: Duration) -> Result<Option<Event>> {
        match self.next_reply(timeout)? {
            Some(Reply::Output(output)) => return Ok(Some(*output)),
            None if self.owes_quiet() => {
                self.probe()?;
                let reason = "the adapter left out a `quiet`, and was reset to see whether it hangs";
                self.disruption = Some(SystemStatus::WasReset(reason));
            }
            None if self.habit == Habit::Unknown => self.habit = Habit::NeverQuiet,
            Some(Reply::Quiet) | None => {}
        }
        Ok(None)
    }

    fn time_until_hang(&self) -> Duration {
        self.timeouts.hang_after.saturating_sub(self.unanswered_for())
    }

    fn unanswered_for(&self) -> Duration {
        self.unanswered_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Finds out whether an adapter whose `quiet` is overdue hangs, which is an error, or has merely left it out. The
    /// probe is a reset, as that is the only line which is always allowed.
    fn probe(&mut self) -> Result<()> {
        self.send_reset()?;
        let mut is_alive = false;
        while let Some(reply) = self.next_reply(RESPONSE_TIME.min(self.timeouts.hang_after))? {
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
        let message = format!("the adapter hangs: {symptom} in {} s", self.timeouts.hang_after.as_secs_f64());
        system::error(message).help("if the system is only slow, raise `--hang-after`").help(ONE_QUIET_EACH)
    }

    /// Drops outputs until no `quiet` is owed. Fails if the adapter hangs.
    fn settle(&mut self) -> Result<()> {
        if self.catch_up()? { Ok(()) } else { self.probe() }
    }

    /// Drops outputs until no `quiet` is owed, and tells whether that was in time.
    fn catch_up(&mut self) -> Result<bool> {
        let mut left = self.time_until_hang();
        while self.is_answering() {
            let began = Instant::now();
            left = match self.next_reply(left)? {
                Some(Reply::Quiet) => self.timeouts.hang_after,
                Some(Reply::Output(_)) if !left.is_zero() => left.saturating_sub(began.elapsed()),
                Some(Reply::Output(_)) | None => return Ok(false),
            };
        }
        Ok(true)
    }

    /// The next output, if one comes within `timeout`. A `quiet` does not end the wait.
    fn output_within(&mut self, timeout: Duration) -> Result<Option<Event>> {
        let began = Instant::now();
        while let Some(reply) = self.next_reply(timeout.saturating_sub(began.elapsed()))? {
            match reply {
                Reply::Output(output) => return Ok(Some(*output)),
                Reply::Quiet if began.elapsed() > timeout => break,
                Reply::Quiet => {}
            }
        }
        Ok(None)
    }

    /// All outputs that have come, or come within `time`. It is no error here if the adapter has ended.
    fn outputs_for(&mut self, time: Duration) -> Result<Vec<Event>> {
        let began = Instant::now();
        let mut outputs = Vec::new();
        for _ in 0..MAX_REPLIES_AT_ONCE {
            if self.unread.is_empty() {
                let Ok(lines) = self.process()?.listen(time.saturating_sub(began.elapsed()))? else { break };
                self.parse(&lines);
            }
            if let Some(Reply::Output(output)) = self.take_reply()? {
                outputs.push(*output);
            }
        }
        Ok(outputs)
    }

    /// `None` after `timeout` of silence. Fails if the adapter has ended.
    fn next_reply(&mut self, timeout: Duration) -> Result<Option<Reply>> {
        let began = Instant::now();
        while self.unread.is_empty() {
            let lines = match self.process()?.read(timeout.saturating_sub(began.elapsed())) {
                Err(error) if self.health == Health::Recovering && error.kind() == ErrorKind::System => {
                    self.end_process();
                    self.send_reset()?;
                    return self.next_reply(timeout);
                }
                read => read?,
            };
            let Some(lines) = lines else { break };
            self.parse(&lines);
            // A stream of outputs that the config ignores must not put off silence for ever.
            if began.elapsed() > timeout {
                break;
            }
        }
        self.take_reply()
    }

    fn parse(&mut self, lines: &[OutputLine]) {
        for (number, bytes) in lines {
            match self.replies_in(Line::new(OUTPUT_NAME, *number, bytes)) {
                Ok(replies) => self.unread.extend(replies.into_iter().map(Ok)),
                Err(error) => self.unread.push_back(Err(error.with_kind(ErrorKind::System))),
            }
        }
    }

    fn replies_in(&mut self, line: Line) -> Result<Vec<Reply>> {
        let replies = Vec::from_iter(self.checker.check_line(line)?);
        let is_crash = |reply: &Reply| matches!(reply, Reply::Output(output) if output.crash.is_some());
        let has_crashed = self.health == Health::Crashed || self.unread.iter().flatten().chain(&replies).any(is_crash);
        if let Some(told) = self.told.as_mut().filter(|_| !has_crashed) {
            told.check(line, matches!(replies.last(), Some(Reply::Quiet)))?;
        }
        Ok(replies)
    }

    fn take_reply(&mut self) -> Result<Option<Reply>> {
        let Some(reply) = self.unread.pop_front() else { return Ok(None) };
        self.has_spoken = true;
        self.unanswered_since = None;
        if self.told.is_some() && reply.is_ok() && self.health == Health::Sound && !self.owes_quiet() {
            return Err(told::out_of_turn());
        } else if matches!(&reply, Ok(Reply::Output(output)) if output.crash.is_some()) {
            self.health = Health::Crashed;
        } else if self.health == Health::Recovering {
            self.health = Health::Sound;
        }
        if let Ok(Reply::Quiet) = reply {
            self.count_quiet()?;
        }
        reply.map(Some)
    }

    fn count_quiet(&mut self) -> Result<()> {
        match self.habit {
            Habit::Unknown => self.habit = Habit::AlwaysQuiet { owed: self.lines_sent.saturating_sub(1) },
            // The silences so far may have been slowness, and the outputs may have been answers to earlier lines.
            Habit::NeverQuiet => {
                self.habit = Habit::AlwaysQuiet { owed: self.lines_sent - 1 };
                if !self.catch_up()? {
                    self.habit = Habit::SometimesQuiet;
                }
                self.disruption = Some(SystemStatus::Misread);
                return Err(system::error("the adapter was taken for one that never says `quiet`"));
            }
            // With clocks, outputs may follow a `quiet` anyway, so one too many does no harm.
            Habit::AlwaysQuiet { owed: 0 } if !self.is_timed => {
                let message = "the adapter is out of step: it said `quiet` more often than it was sent a line";
                return Err(system::error(message).help(ONE_QUIET_EACH));
            }
            Habit::AlwaysQuiet { owed } => self.habit = Habit::AlwaysQuiet { owed: owed.saturating_sub(1) },
            Habit::SometimesQuiet => {}
        }
        Ok(())
    }
}
