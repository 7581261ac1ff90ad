//! Follows every order of a test's events, whichever port each output is on.
//!
//! The log fixes only a partial order: events with the same port and direction keep their order, and an output comes
//! before the inputs that are logged after it. A *cut* is a downward-closed set of the recent events. For each cut, the
//! monitor keeps the runs that have taken exactly those events.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::error::Result;
use crate::base::{OrderedMap, limits};
use crate::conform::monitor::diagnosis::Unexplained;
use crate::conform::monitor::limit::{Limit, MAX_GUESSES};
use crate::conform::monitor::runs::{self, Approximation, Items, Runs};
use crate::conform::monitor::tracker::Tracker;
use crate::formats::trace::observation::Observation;
use crate::model::lang::program::Direction;
use crate::semantics::precision::Precision;

/// A set of waiting events, by their positions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Events(u128);
const _: () = assert!(u128::BITS as usize >= limits::UNORDERED_EVENTS);

impl Events {
    const NONE: Events = Events(0);
    const ALL: Events = Events(u128::MAX);

    fn with(self, position: usize) -> Events {
        Events(self.0 | 1 << position)
    }

    fn has(self, position: usize) -> bool {
        self.0 >> position & 1 == 1
    }

    fn includes(self, others: Events) -> bool {
        others.0 & !self.0 == 0
    }

    fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// The same set after the event at `position` has been removed, and the later ones have moved up.
    fn closing_gap(self, position: usize) -> Events {
        let earlier = self.0 & ((1 << position) - 1);
        let later = self.0 >> position >> 1;
        Events(earlier | later << position)
    }
}

type Cuts = OrderedMap<Events, Runs>;

struct UnplacedEvent {
    observation: Arc<Observation>,
    line: usize,
    port: String,
    /// The waiting events that must come before it.
    after: Events,
    /// For an input, the first runs that were between two steps and did not allow it.
    refused_by: Option<Runs>,
}

impl UnplacedEvent {
    fn is_output(&self) -> bool {
        self.observation.direction() == Some(Direction::Output)
    }
}

/// The cuts that were reached for one event by assuming outputs which the log has not shown yet.
#[derive(Default)]
struct Guesses(Vec<Events>);

pub struct EveryOrder {
    /// The events that some cut lacks, in the log's order.
    waiting: Vec<UnplacedEvent>,
    /// Never empty.
    cuts: Cuts,
    /// Whether some order has an input where the model does not allow it.
    pub has_unsafe_input: bool,
}

impl EveryOrder {
    pub fn new(runs: Runs) -> Self {
        EveryOrder { waiting: Vec::new(), cuts: Cuts::from_iter([(Events::NONE, runs)]), has_unsafe_input: false }
    }

    fn those(&self, is_wanted: impl Fn(&UnplacedEvent) -> bool) -> Events {
        let positions = (0..self.waiting.len()).filter(|&position| is_wanted(&self.waiting[position]));
        positions.fold(Events::NONE, Events::with)
    }

    /// The positions of the events that can come next after `cut`.
    fn due(&self, cut: Events) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.waiting.len())
            .filter(move |&position| !cut.has(position) && cut.includes(self.waiting[position].after))
    }

    /// Adds an input or an output. Gives the items that all runs have now covered, or else an event that no order
    /// explains.
    pub fn add(
        &mut self,
        tracker: &mut Tracker,
        observation: &Arc<Observation>,
        port: &str,
        line: usize,
    ) -> Result<Result<Items, Unexplained>> {
        if self.waiting.len() == limits::UNORDERED_EVENTS {
            self.fix_oldest()?;
        }

        let (port, direction) = (port.to_owned(), observation.direction());
        let is_input = direction == Some(Direction::Input);
        let after = self.those(|earlier| {
            let is_in_line = earlier.port == port && earlier.observation.direction() == direction;
            is_in_line || (is_input && earlier.is_output())
        });
        self.waiting.push(UnplacedEvent { observation: observation.clone(), line, port, after, refused_by: None });

        self.cuts = self.extend_cuts(tracker)?;
        let mut guesses = Guesses::default();
        if !is_input && !self.drop_hopeless_cuts(tracker, &mut guesses)? {
            return Ok(Err(self.first_unexplained(&guesses)));
        }
        self.forget_placed();
        Ok(Ok(runs::take_certain(self.cuts.values_mut())))
    }

    /// Makes room by dropping the orders in which the oldest event is still to come. One of those may have been the true
    /// one, so the test can still pass, but no longer fail.
    fn fix_oldest(&mut self) -> Result<()> {
        let mut kept = Cuts::default();
        for (&cut, runs) in self.cuts.iter().filter(|(cut, _)| cut.has(0)) {
            for (run, gains) in &runs.0 {
                if let Some(run) = run.clone().approximated(Precision::Fewer, Approximation::Order) {
                    kept.entry(cut).or_default().add(run, gains.clone());
                }
            }
        }
        if kept.is_empty() {
            return Err(Limit::UnorderedEvents.error());
        }
        self.cuts = kept;
        self.forget_placed();
        Ok(())
    }

    /// Takes the cuts out of `self`, and gives them together with all larger cuts that the newest event makes possible.
    fn extend_cuts(&mut self, tracker: &mut Tracker) -> Result<Cuts> {
        let mut cuts = std::mem::take(&mut self.cuts);
        let newest = Events::NONE.with(self.waiting.len() - 1);
        let mut run_count: usize = cuts.values().map(Runs::len).sum();
        // Each cut, with the events that are still to be tried after it. Smaller cuts come first, so that each has all
        // its runs by its turn.
        let mut untried: BTreeMap<(u32, Events), Events> =
            cuts.keys().map(|&cut| ((cut.count(), cut), newest)).collect();

        while let Some(((_, cut), to_try)) = untried.pop_first() {
            for position in Vec::from_iter(self.due(cut).filter(|&position| to_try.has(position))) {
                let next = tracker.after(&cuts[&cut], &self.waiting[position].observation)?;
                run_count += next.len();
                if run_count > limits::RUNS {
                    return Err(Limit::Runs.error());
                }
                if !next.is_empty() {
                    let larger = cut.with(position);
                    cuts.entry(larger).or_default().add_all(next);
                    untried.insert((larger.count(), larger), Events::ALL);
                } else {
                    self.note_refusal(position, cut, &cuts[&cut]);
                }
            }
        }
        Ok(cuts)
    }

    fn note_refusal(&mut self, position: usize, cut: Events, runs: &Runs) {
        let event = &mut self.waiting[position];
        // After later events, it may be just its time that does not fit.
        let is_too_late = event.observation.window.is_some() && cut.0 >> position != 0;
        if !event.is_output() && !is_too_late && !runs.all_have_pending_output() {
            event.refused_by.get_or_insert_with(|| runs.clone());
            self.has_unsafe_input = true;
        }
    }

    /// Keeps only the cuts that may still explain every logged output. If there are none, keeps all and gives false.
    fn drop_hopeless_cuts(&mut self, tracker: &mut Tracker, guesses: &mut Guesses) -> Result<bool> {
        let mut hopeful = Cuts::default();
        for (&cut, runs) in &self.cuts {
            if self.may_explain_outputs(tracker, cut, runs, guesses)? {
                hopeful.insert(cut, runs.clone());
            }
        }
        if hopeful.is_empty() {
            return Ok(false);
        }
        self.cuts = hopeful;
        Ok(true)
    }

    /// Whether `cut` can still take all logged outputs. It could not take them directly, so the system must first have
    /// sent another output, on a slower port.
    fn may_explain_outputs(
        &self,
        tracker: &mut Tracker,
        cut: Events,
        runs: &Runs,
        guesses: &mut Guesses,
    ) -> Result<bool> {
        let outputs = self.those(UnplacedEvent::is_output);
        if cut.includes(outputs) {
            return Ok(true);
        }
        let guessed = tracker.after_any_output(runs)?;
        if guessed.is_empty() {
            return Ok(false);
        }

        // Depth first, as one order is enough.
        let mut cuts = Cuts::from_iter([(cut, guessed)]);
        let mut unfollowed = vec![cut];
        while let Some(cut) = unfollowed.pop() {
            guesses.0.push(cut);
            if guesses.0.len() > MAX_GUESSES {
                return Err(Limit::Guesses.error());
            }
            if cut.includes(outputs) {
                return Ok(true);
            }
            match self.guess_onwards(tracker, &mut cuts, cut) {
                Ok(grown) => unfollowed.extend(grown),
                // Keeping a hopeless cut costs only time.
                Err(error) if error.is_limit() => return Ok(true),
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    /// Takes one more event, after any outputs that the log has yet to show. Gives the cuts that have grown by it.
    fn guess_onwards(&self, tracker: &mut Tracker, cuts: &mut Cuts, cut: Events) -> Result<Vec<Events>> {
        guess_outputs(tracker, &mut cuts[&cut])?;
        let mut grown = Vec::new();
        for position in self.due(cut).rev() {
            let next = tracker.after(&cuts[&cut], &self.waiting[position].observation)?;
            let larger = cut.with(position);
            if !next.is_empty() && cuts.entry(larger).or_default().add_all(next) {
                grown.push(larger);
            }
        }
        Ok(grown)
    }

    /// Forgets the events that every cut has taken.
    fn forget_placed(&mut self) {
        let by_all = Events(self.cuts.keys().fold(u128::MAX, |all, cut| all & cut.0));
        for position in (0..self.waiting.len()).rev().filter(|&position| by_all.has(position)) {
            self.waiting.remove(position);
            for event in &mut self.waiting {
                event.after = event.after.closing_gap(position);
            }
            self.cuts = self.cuts.drain(..).map(|(cut, runs)| (cut.closing_gap(position), runs)).collect();
        }
    }

    /// The event to blame when no cut is left. An input that no order allows is preferred to an output, as the model
    /// promises nothing after it.
    fn first_unexplained(&self, guesses: &Guesses) -> Unexplained {
        // Of the cuts with the most events, the one with the earliest.
        let progress = |(cut, _): &(&Events, &Runs)| (cut.count(), cut.0.reverse_bits());
        let (&farthest, runs) = self.cuts.iter().max_by_key(progress).expect("a cut is always kept");

        let is_output = |&position: &usize| self.waiting[position].is_output();
        // An input that merely waits for a missing output does not count as refused, unless a later input is refused
        // once that output is assumed.
        let reached = || self.cuts.keys().chain(&guesses.0);
        let taken = reached().fold(Events::NONE, |all, cut| Events(all.0 | cut.0));
        let has_refused_input =
            reached().any(|&cut| self.due(cut).any(|position| !is_output(&position) && !taken.has(position)));
        let is_refused_input = |position: &usize| {
            has_refused_input && !is_output(position) && !self.cuts.keys().any(|cut| cut.has(*position))
        };
        let due = || self.due(farthest);
        // Guesses explained the earlier outputs until the newest came.
        let newest = (!has_refused_input && !guesses.0.is_empty()).then(|| self.waiting.len() - 1);
        let blamed = due().find(is_refused_input).or(newest).or_else(|| due().find(is_output)).or_else(|| due().next());

        let event = &self.waiting[blamed.expect("the farthest cut lacks an event")];
        Unexplained {
            observation: event.observation.clone(),
            line: event.line,
            runs: event.refused_by.as_ref().unwrap_or(runs).clone(),
            lacks_output: false,
        }
    }

    /// The runs that have taken every event. Call this when no more events can be on their way.
    pub fn settled(&self) -> Result<Runs, Unexplained> {
        self.cuts.get(&self.those(|_| true)).cloned().ok_or_else(|| {
            let unexplained = self.first_unexplained(&Guesses::default());
            let is_input = unexplained.observation.direction() == Some(Direction::Input);
            Unexplained { lacks_output: is_input && unexplained.runs.all_have_pending_output(), ..unexplained }
        })
    }
}

/// Adds what `runs` become by any number of outputs. This only serves to drop cuts early, so it may give up soon.
fn guess_outputs(tracker: &mut Tracker, runs: &mut Runs) -> Result<()> {
    const MAX_RUNS: usize = 256;
    while runs.len() <= MAX_RUNS {
        let guessed = tracker.after_any_output(runs)?;
        if !runs.add_all(guessed) {
            return Ok(());
        }
    }
    Err(Limit::Guesses.error())
}
