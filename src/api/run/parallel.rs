//! Plays a suite on several systems at once.
//!
//! Each job has a system and a monitor of its own, and takes tests from a queue. How a test is played depends on nothing
//! that the job has played before. At the end, one more monitor judges all tests again in the order of the suite, so the
//! report and the record are those that one job would have made.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::job::{Job, MAX_RESTARTS, NOT_PLAYED, Record};
use super::shard::dearest_first;
use crate::api::monitor::LiveReport;
use crate::base::error::{Error, Result};
use crate::base::{OrderedSet, threads};
use crate::conform::drive::session::{Absent, PlayedTest, Session};
use crate::conform::drive::suite_file::Script;
use crate::conform::drive::system::System;
use crate::conform::monitor::Monitor;
use crate::conform::monitor::progress::{LiveProgress, Tally};
use crate::criteria::tokens::ItemId;

/// Makes the system of the job with this number, from 1.
pub type MakeSystem<'m> = &'m (dyn Fn(usize) -> Result<Box<dyn System + 'm>> + Sync);

/// What one job has done.
#[derive(Default)]
struct Share {
    /// Each with its position in the suite.
    tests: Vec<(usize, PlayedTest)>,
    error: Option<Error>,
    has_started: bool,
    notes: Vec<String>,
}

struct Team<'t, 'a> {
    job: &'t Job<'a>,
    scripts: &'t [Script],
    /// The positions of the tests. The dearest come first, so that the jobs end at about the same time.
    queue: Vec<usize>,
    next: AtomicUsize,
    /// The coverage of all jobs together, and the progress of each.
    progress: Mutex<(Tally<'a>, Vec<LiveProgress>)>,
}

pub fn run(job: &Job, scripts: &[Script], count: usize, make_system: MakeSystem) -> Result<LiveReport> {
    let mut tally = Tally::new(job.coverage.observer());
    job.analysis().into_iter().for_each(|analysis| tally.take_totals_from(analysis));
    let progress = Mutex::new((tally, vec![LiveProgress::default(); count]));
    let queue = dearest_first(&Vec::from_iter(scripts.iter().map(|script| job.cost(script))));
    let team = Team { job, scripts, queue, next: AtomicUsize::new(0), progress };

    let mut shares = Vec::from_iter(std::iter::repeat_with(Share::default).take(count));
    threads::share(&mut vec![(); count], (1..).zip(&mut shares), |(), (number, share)| {
        let played = make_system(number).and_then(|mut system| team.play(number, &mut *system));
        *share = played.unwrap_or_else(|error| Share { error: Some(error), ..Share::default() });
        if share.error.is_some() {
            team.stop();
        }
    });
    team.unite(shares, make_system)
}

impl<'a> Team<'_, 'a> {
    /// No further test begins.
    fn stop(&self) {
        self.next.store(self.queue.len(), Ordering::Relaxed);
    }

    fn take(&self) -> Option<usize> {
        self.queue.get(self.next.fetch_add(1, Ordering::Relaxed)).copied()
    }

    fn play(&self, number: usize, system: &mut dyn System) -> Result<Share> {
        self.job.adopt_clock(system)?;
        let (mut taken, mut restarts) = (Vec::new(), 0);
        let show_progress = |monitor: &mut Monitor| self.show_progress(number, monitor);
        loop {
            let mut session = Session::new(system, self.job.monitor(None)?);
            session.on_progress = Some(&show_progress);
            session.kept = Some(Vec::new());
            show_progress(&mut session.monitor);

            // After a restart, the job begins with the tests that it has taken already.
            let more = std::iter::from_fn(|| self.take());
            let mut positions = taken.clone().into_iter().chain(more.inspect(|&position| taken.push(position)));
            let played = positions.try_for_each(|position| self.job.play_script(&mut session, &self.scripts[position]));
            let error = played.and_then(|()| self.job.conclude(&mut session, false)).err();
            if error.is_some() && session.must_start_over() && restarts < MAX_RESTARTS {
                restarts += 1;
                continue;
            }

            let error = self.job.end_last_test(&mut session, error)?;
            let tests = taken.into_iter().zip(session.kept.take().unwrap_or_default()).collect();
            let has_started = session.has_reset && session.has_started();
            return Ok(Share { tests, error, has_started, notes: session.notes().collect() });
        }
    }

    fn show_progress(&self, number: usize, monitor: &mut Monitor) {
        let alerts = std::mem::take(monitor.alerts());
        let (Some(callback), Ok(mut progress)) = (&self.job.options.on_live_progress, self.progress.lock()) else {
            return;
        };
        let (tally, jobs) = &mut *progress;
        let covered = |progress: &LiveProgress| progress.criteria.iter().map(|own| own.covered).sum::<usize>();
        if covered(monitor.progress()) != covered(&jobs[number - 1]) {
            monitor.covered().iter_ones().for_each(|item| tally.cover(ItemId::from(item)));
        }
        jobs[number - 1].clone_from(monitor.progress());
        tally.progress.events = jobs.iter().map(|own| own.events).sum();
        tally.progress.tests = jobs.iter().map(|own| own.tests).sum();
        tally.progress.failed = jobs.iter().map(|own| own.failed).sum();
        callback(&tally.progress, &alerts);
    }

    fn unite(&self, shares: Vec<Share>, make_system: MakeSystem) -> Result<LiveReport> {
        let error = shares.iter().find_map(|share| share.error.clone());
        if let Some(error) = error.as_ref().filter(|_| shares.iter().all(|share| !share.has_started)) {
            return Err(error.clone());
        }
        let notes: OrderedSet<String> = shares.iter().flat_map(|share| &share.notes).cloned().collect();
        let mut played = vec![None; self.scripts.len()];
        shares.into_iter().flat_map(|share| share.tests).for_each(|(position, test)| played[position] = Some(test));

        let (job, mut record, mut nobody) = (self.job, Record::new(self.job.options)?, Absent);
        let mut session = Session::new(&mut nobody, job.monitor(job.options.record.as_deref())?);
        session.trace = record.writer();
        for (script, test) in self.scripts.iter().zip(played) {
            match (&script.stale, test) {
                (Some(story), _) => session.add_stale(&script.name, story)?,
                (None, Some(test)) => session.adopt(test)?,
                (None, None) => session.add_unplayed(&script.name, NOT_PLAYED)?,
            }
        }

        let is_interrupted = || job.coverage.options.interrupt.is_raised();
        let error = match error {
            None if job.options.shrink && session.has_failed && !is_interrupted() => {
                let shrink = |mut system: Box<dyn System>| {
                    // A failure stands however the system ends.
                    job.shrink(&mut *system, &mut session.failures).map(|()| _ = system.finish())
                };
                make_system(1).and_then(shrink).err().filter(|_| !is_interrupted())
            }
            error => error,
        };
        let mut live = job.report(&mut session, error)?;
        live.report.notes.extend(notes);
        Ok(record.deliver(live))
    }
}
