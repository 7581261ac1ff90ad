//! Follows traces through a model, for their verdicts and their coverage.
//!
//! Start at [`Monitor`], which takes typed events and the bytes of traces. `test` takes one test from its first event to
//! its verdict. It keeps the set of `runs` that explain the events so far, which `tracker` moves on by each observation
//! and `cache` remembers. When no run is left, `diagnosis` gives the verdict and `explain` tells the story.

mod cache;
pub mod diagnosis;
mod explain;
mod faults;
pub mod fingerprint;
pub mod forecast;
mod history;
pub mod journal;
pub mod limit;
mod lingering;
pub mod outcome;
pub mod outlook;
mod places;
mod ports;
pub mod progress;
pub mod query;
mod refined_outputs;
pub mod retrace;
pub mod runs;
mod silence;
pub mod sources;
pub mod stale;
mod stamps;
pub mod successors;
mod test;
mod test_set;
mod timed;
pub mod tracker;
#[cfg(test)]
mod twin;
pub mod witness;

use std::sync::Arc;

use self::outcome::{Outcome, Story, Verdict};
use self::progress::{Alert, LiveProgress, OnLiveProgress};
use self::runs::Runs;
use self::test::{EarlyVerdict, OpenTest};
pub use self::test_set::MALFORMED;
use self::test_set::TestSet;
use self::tracker::Tracker;
use crate::base::OrderedMap;
use crate::base::error::Result;
use crate::criteria::Bits;
use crate::criteria::tokens::ItemId;
use crate::engines::portfolio::{Analysis, Problem};
use crate::formats::trace::check::rules::check_rules;
use crate::formats::trace::dispatch::{Dispatcher, Stream};
use crate::formats::trace::observation::Observation;
use crate::formats::trace::reader::Reader;
use crate::formats::trace::settings::LogSettings;
use crate::formats::trace::unread::Reading;
use crate::formats::trace::write::Event;
use crate::model::Model;
use crate::semantics::clocks::time::Time;
use crate::semantics::layout::State;

pub type Trace<'a> = Reader<'a, TestSet<'a>>;

/// Its methods fail only on a model error or at a limit of the whole job. What is wrong with a line becomes an [`Alert`].
pub struct Monitor<'a> {
    problem: &'a Problem,
    dispatcher: Dispatcher<'a, TestSet<'a>>,
    /// The tests of the typed events.
    events: Stream<OpenTest>,
    /// The traces that have begun and not ended, by name.
    traces: OrderedMap<String, Trace<'a>>,
}

impl<'a> Monitor<'a> {
    /// A test may begin in any of `start_states`. Reports call the sequence of typed events `name`.
    pub fn new(
        problem: &'a Problem,
        start_states: &[State],
        settings: &'a LogSettings,
        tolerance: Time,
        name: &str,
    ) -> Result<Self> {
        check_rules(problem.model(), settings)?;
        let dispatcher =
            Dispatcher::new(problem.model(), settings, tolerance, TestSet::new(problem, start_states, tolerance)?);
        Ok(Monitor { problem, dispatcher, events: Stream::new(name), traces: OrderedMap::default() })
    }

    pub fn model_and_settings(&self) -> (&'a Model, &'a LogSettings) {
        (self.problem.model(), self.dispatcher.resolver.checker.settings)
    }

    pub fn tracker(&mut self) -> &mut Tracker<'a> {
        &mut self.dispatcher.sink.shared.tracker
    }

    /// Saves the time of scoring the faults. Call it before the first test.
    pub fn leave_out_faults(&mut self) {
        self.dispatcher.sink.shared.faults = None;
    }

    /// Gives the outcome of each test a journal. Call it before the first test.
    pub fn keep_journals(&mut self) {
        self.dispatcher.sink.shared.journals = Some(Default::default());
    }

    /// Calls every test stale that an update should repair, whether it is pinned or not.
    pub fn judge_for_update(&mut self) {
        self.dispatcher.sink.shared.is_for_update = true;
    }

    /// The items that some test has covered.
    pub fn covered(&self) -> &Bits {
        &self.dispatcher.sink.shared.tally.covered
    }

    pub fn progress(&self) -> &LiveProgress {
        &self.dispatcher.sink.shared.tally.progress
    }

    /// Leaves the items that `analysis` proves infeasible out of the totals of [`progress`](Self::progress).
    pub fn take_totals_from(&mut self, analysis: &Analysis) {
        self.dispatcher.sink.shared.tally.take_totals_from(analysis);
    }

    /// The alerts that have not been drained yet.
    pub fn alerts(&mut self) -> &mut Vec<Alert> {
        &mut self.dispatcher.sink.alerts
    }

    /// Hands the progress and the new alerts to `callback`. Without one, the alerts are dropped.
    pub fn report_progress(&mut self, callback: Option<&OnLiveProgress>) {
        let alerts = std::mem::take(self.alerts());
        callback.into_iter().for_each(|callback| callback(self.progress(), &alerts));
    }

    pub fn reading(&self) -> Reading {
        self.dispatcher.reading()
    }

    /// Ends all open tests.
    pub fn end_tests(&mut self) -> Result<()> {
        let sink = &mut self.dispatcher.sink;
        self.events.close(sink)?;
        self.traces.values_mut().try_for_each(|trace| trace.stream().close(sink))
    }

    /// The outcomes of the tests that have ended, in the order in which they began. Nothing may be observed afterwards.
    pub fn take_outcomes(&mut self) -> Vec<Outcome> {
        std::mem::take(&mut self.dispatcher.sink.outcomes).into_iter().flatten().collect()
    }

    /// The outcomes of the tests that have a verdict, and those of the traces' other tests as they stand. Both are in the
    /// order in which the tests began, and have no traces.
    pub fn outcomes_so_far(&mut self) -> (Vec<Outcome>, Vec<Outcome>) {
        let ended = self.dispatcher.sink.outcomes.iter().map(|outcome| outcome.as_ref().map(Outcome::without_trace));
        let mut all = Vec::from_iter(ended.map(|outcome| (outcome, true)));
        for test in self.traces.values_mut().flat_map(|trace| trace.stream().open_tests()) {
            all[test.number] = (Some(test.outcome_so_far()), test.early_verdict.is_some());
        }
        let (mut decided, mut open) = (Vec::new(), Vec::new());
        for (outcome, has_verdict) in all {
            if has_verdict { decided.extend(outcome) } else { open.extend(outcome) }
        }
        (decided, open)
    }

    pub fn into_outcomes(mut self) -> Vec<Outcome> {
        self.take_outcomes()
    }
}

/// Traces, as their bytes arrive.
impl<'a> Monitor<'a> {
    /// The reader of the trace `name`, which begins here if it is new, and the dispatcher that its methods need.
    pub fn trace(&mut self, name: &str) -> (&mut Trace<'a>, &mut Dispatcher<'a, TestSet<'a>>) {
        let begin = || Reader::new(name, &self.problem.provenance, self.dispatcher.resolver.checker.settings);
        (self.traces.entry(name.to_owned()).or_insert_with(begin), &mut self.dispatcher)
    }

    pub fn trace_names(&self) -> Vec<String> {
        self.traces.keys().cloned().collect()
    }

    pub fn push(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let (trace, dispatcher) = self.trace(name);
        trace.push(bytes, dispatcher)
    }

    /// Ends a trace and its tests. The inner error says that the trace is incomplete or holds no test, unless a
    /// malformed line has said so already.
    pub fn end_trace(&mut self, name: &str) -> Result<Result<()>> {
        let (trace, dispatcher) = self.trace(name);
        trace.flush(dispatcher)?;
        trace.stream().close(&mut dispatcher.sink)?;
        let checked = if trace.stream().malformed_lines == 0 { trace.check_end() } else { Ok(()) };
        self.traces.swap_remove(name);
        Ok(checked)
    }
}

/// Typed events. The current test is that of the last event.
impl Monitor<'_> {
    pub fn observe(&mut self, event: &Event) -> Result<()> {
        self.dispatcher.event(&mut self.events, event)
    }

    /// Begins a test before its first event. If the events have no name, their numbers begin again too.
    pub fn begin_test(&mut self, name: &str) -> Result<()> {
        if self.events.name.is_empty() {
            self.events.typed_events = 0;
        }
        self.events.begin(name, &mut self.dispatcher.sink)
    }

    /// Items that some runs of the current test have covered. With those that all have, they are all that any has.
    pub fn possible_items(&self) -> Vec<ItemId> {
        let of_test = |test: &OpenTest| test.current.runs.possible().chain(test.lasting.iter().copied()).collect();
        self.events.current().map(of_test).unwrap_or_default()
    }

    /// The runs that explain the current test.
    pub fn runs(&self) -> Arc<Runs> {
        self.events.current().map(|test| test.current.runs.clone()).unwrap_or_default()
    }

    /// The verdict of the current test, once it can no longer pass.
    pub fn verdict(&self) -> Option<Verdict> {
        Some(self.events.current()?.early_verdict.as_ref()?.verdict)
    }

    /// The story of that verdict.
    pub fn story(&self) -> Option<&Story> {
        Some(&self.events.current()?.early_verdict.as_ref()?.story)
    }

    pub fn has_test_covered(&self, item: ItemId) -> bool {
        self.events.current().is_some_and(|test| test.covered.contains(&item))
    }

    /// The items that the current test has reached if the system was ready for an unsafe input.
    pub fn doubtful_items(&self) -> Vec<ItemId> {
        self.events.current().map_or(Vec::new(), |test| test.doubtful.iter().copied().collect())
    }

    /// The fingerprint of the current test's events, if it is a random walk.
    pub fn walk_fingerprint(&self) -> Option<String> {
        Some(self.events.current()?.walk.as_ref()?.so_far())
    }

    /// Why the current test is inconclusive, if it had an unsafe input. Its events alone might make it fail.
    pub fn excuse(&self) -> Option<&str> {
        let early = self.events.current().filter(|test| test.had_unsafe_input)?.early_verdict.as_ref()?;
        (early.verdict == Verdict::Inconclusive).then_some(&early.story.reason)
    }

    /// The current test is sent an input that only some of its runs allow, so it can no longer fail.
    pub fn note_unsafe_input(&mut self) {
        self.events.current_mut().into_iter().for_each(|test| test.had_unsafe_input = true);
    }

    /// Makes the current test inconclusive, unless it has a verdict already.
    pub fn give_up(&mut self, reason: String) {
        let Some(test) = self.events.current_mut().filter(|test| test.early_verdict.is_none()) else { return };
        test.give_up(reason, None);
        self.dispatcher.sink.alert_on_verdict(test);
    }

    /// Makes the current test inconclusive with a `story` that was found elsewhere.
    pub fn give_up_with(&mut self, story: Box<Story>) {
        let Some(test) = self.events.current_mut().filter(|test| test.early_verdict.is_none()) else { return };
        test.early_verdict = Some(EarlyVerdict { verdict: Verdict::Inconclusive, story });
        self.dispatcher.sink.alert_on_verdict(test);
    }

    /// Whether the current test could go on with silence. A limit or a model error counts as yes: it is met again, and
    /// reported, when the silence is observed.
    pub fn allows_silence(&mut self) -> bool {
        let shared = &mut self.dispatcher.sink.shared;
        let test = self.events.current().filter(|test| test.early_verdict.is_none());
        test.is_none_or(|test| shared.cache.can_fall_silent(&mut shared.tracker, &test.current).unwrap_or(true))
    }

    /// The first observation that `event` would give. It is added to no test.
    pub fn preview(&mut self, event: &Event) -> Result<Option<Arc<Observation>>> {
        self.dispatcher.preview(event)
    }

    /// Whether the current test could go on with `event`. At a limit, the answer is no.
    pub fn explains_next(&mut self, event: &Event) -> Result<bool> {
        let Some(observation) = self.dispatcher.preview(event)? else { return Ok(true) };
        let (Some(test), shared) = (self.events.current(), &mut self.dispatcher.sink.shared) else { return Ok(false) };
        match shared.cache.after(&mut shared.tracker, &test.current, &observation) {
            Err(error) if error.is_limit() => Ok(false),
            next => Ok(!next?.to.runs.is_empty()),
        }
    }

    /// Whether some of `runs` would explain `event`. At a limit, the answer is no.
    pub fn explains(&mut self, runs: &Runs, event: &Event) -> Result<bool> {
        let Some(observation) = self.dispatcher.preview(event)? else { return Ok(true) };
        match self.tracker().after(runs, &observation) {
            Err(error) if error.is_limit() => Ok(false),
            next => Ok(!next?.is_empty()),
        }
    }
}
