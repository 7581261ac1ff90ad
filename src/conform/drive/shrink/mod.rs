//! Shrinks failing tests by delta debugging: plays each again with inputs left out, and keeps each shorter test that
//! fails. With clocks, `delays` plays the trials, and shortens their delays too.

mod delays;

use std::ops::Range;
use std::time::{Duration, Instant};

use super::clock::Pace;
use super::player::{Exchange, exchanges};
use super::script::Interpreter;
use super::session::{Failure, PlayedTest, Repetition, Session};
use super::suite_file::Script;
use super::system::System;
use crate::base::error::Result;
use crate::base::{Map, Set};
use crate::conform::monitor::Monitor;
use crate::formats::trace::write::Event;

/// For all tests together.
const MAX_SHRINK_TIME: Duration = Duration::from_secs(20);
/// One failure of each symptom is shrunk, up to this many. If there are fewer than `USUAL_TESTS`, more are.
const MAX_TESTS: usize = 10;
const USUAL_TESTS: usize = 3;
/// Stretches of up to this many inputs are left out at every length and position. Longer ones go by halves.
const MAX_EXHAUSTIVE_INPUTS: usize = 16;

/// Gives some of `failures` their shortest failing test. What was found counts even if the system breaks on the way. The
/// trials are judged by the monitor `scratch`, so they add no verdict and no coverage.
pub fn shrink(system: &mut dyn System, scratch: Monitor, pace: Pace, failures: &mut [Failure]) -> Result<()> {
    let symptoms: Set<String> = failures.iter().map(|failure| failure.symptom.clone()).collect();
    let mut trials = Session::new(system, scratch);
    // A silence has been confirmed at the first failure if need be, so the trials are spared that.
    trials.has_failed = true;

    let end = Instant::now() + MAX_SHRINK_TIME;
    let chosen = one_of_each_symptom_first(failures).into_iter().take(symptoms.len().clamp(USUAL_TESTS, MAX_TESTS));
    for (rank, position) in chosen.enumerate() {
        let (now, Failure { test, symptom, shrunk, repetition, .. }) = (Instant::now(), &mut failures[position]);
        let Some(left) = end.checked_duration_since(now) else { break };
        let share = left / symptoms.len().min(MAX_TESTS).saturating_sub(rank).max(1) as u32;
        let (trials, best) = (&mut trials, shrunk.insert(test.clone()));
        let mut shrinker = Shrinker { trials, pace, end: now + share, symptom, symptoms: &symptoms, best };
        let shrinking = shrinker.repeat().map(|outcome| *repetition = outcome);
        match shrinking.and_then(|()| shrinker.shrink()) {
            // An adapter that has just started may have been misread, and then so were the trials.
            Err(_) if shrinker.trials.must_start_over() => {
                shrinker.best.clone_from(test);
                shrinker.shrink()?;
            }
            shrinking => shrinking?,
        }
    }
    Ok(())
}

fn one_of_each_symptom_first(failures: &[Failure]) -> Vec<usize> {
    let mut counts: Map<&str, usize> = Map::default();
    let rank = |(position, failure): (usize, &'_ Failure)| {
        let count = counts.entry(&failures[position].symptom).or_default();
        *count += 1;
        (*count, failure.number, position)
    };
    let mut ranked = Vec::from_iter(failures.iter().enumerate().map(rank));
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., position)| position).collect()
}

/// Plays the best test without the inputs at some positions, and tells whether it fails.
type Trial<S> = fn(&mut S, Range<usize>) -> Result<bool>;

struct Shrinker<'r, 's, 'a> {
    trials: &'r mut Session<'s, 'a>,
    /// For a model with clocks.
    pace: Pace,
    end: Instant,
    /// That of this failure, and those of all.
    symptom: &'r str,
    symptoms: &'r Set<String>,
    /// The shortest failing test so far.
    best: &'r mut PlayedTest,
}

impl<'a> Shrinker<'_, '_, 'a> {
    fn input_count(&self) -> usize {
        self.best.input_count()
    }

    /// How many inputs may go. Without clocks, the last one is the one that the failure answers.
    fn spare_inputs(&self) -> usize {
        self.input_count().saturating_sub(usize::from(!self.trials.model.is_timed()))
    }

    /// Plays the whole test again. If it then goes otherwise, though by no choice of the model's, state may survive a reset.
    fn repeat(&mut self) -> Result<Option<Repetition>> {
        if self.trials.model.is_timed() && !self.has_time_to_repeat() {
            return Ok(None);
        }
        self.fails_without(0..0)?;
        let start = |test: &PlayedTest| test.events[..test.events.len().saturating_sub(1)].to_vec();
        let (again, before) = (&self.trials.test, &*self.best);
        Ok(match self.trials.symptom() {
            Some(_) if again.input_count() < before.input_count() && before.events.starts_with(&start(again)) => {
                Some(Repetition::FailedSooner)
            }
            None if again.events.starts_with(&start(before)) && !self.trials.last_input_left_a_choice() => {
                Some(Repetition::Passed).filter(|_| Instant::now() < self.end)
            }
            _ => None,
        })
    }

    fn shrink(&mut self) -> Result<()> {
        while self.leave_out_inputs(Self::fails_without)? {}
        if self.trials.model.is_timed() { self.shrink_in_time() } else { Ok(()) }
    }

    /// Leaves out stretches of inputs, long ones first, and tells whether any could go.
    fn leave_out_inputs(&mut self, trial: Trial<Self>) -> Result<bool> {
        let (before, mut length) = (self.input_count(), self.spare_inputs());
        while length > MAX_EXHAUSTIVE_INPUTS {
            self.leave_out_stretches(length, length / 4, trial)?;
            length /= 2;
        }
        for length in (1..=length).rev() {
            self.leave_out_stretches(length, 1, trial)?;
        }
        Ok(self.input_count() < before)
    }

    fn leave_out_stretches(&mut self, length: usize, stride: usize, trial: Trial<Self>) -> Result<()> {
        let mut start = 0;
        while start + length <= self.spare_inputs() && Instant::now() < self.end {
            if trial(self, start..start + length)? {
                self.best.clone_from(&self.trials.test);
            } else {
                start += stride;
            }
        }
        Ok(())
    }

    /// Plays the best test without the inputs at these positions, and tells whether it fails. An input that the model no
    /// longer allows at its place is left out too.
    fn fails_without(&mut self, left_out: Range<usize>) -> Result<bool> {
        if self.trials.model.is_timed() {
            return self.fails_in_time_without(left_out);
        }
        let script = self.script()?;
        let exchanges = exchanges(&script);
        let mut interpreter = self.interpreter(&exchanges);
        exchanges[0].course(&self.trials.begin(&script.name)?, &mut interpreter);
        self.trials.failures.clear();
        for (_, exchange) in exchanges[1..].iter().enumerate().filter(|(position, _)| !left_out.contains(position)) {
            if self.trials.is_over() || Instant::now() >= self.end {
                break;
            }
            if let Some(Ok(input)) = exchange.input.map(|planned| interpreter.input(planned))
                && self.trials.is_safe(&input)?
            {
                exchange.course(&self.trials.send(input)?, &mut interpreter);
            }
        }
        Ok(self.has_failed_alike())
    }

    /// The best test as a plan.
    fn script(&mut self) -> Result<Script> {
        let mut script = Script { name: "trial".to_owned(), ..Script::default() };
        for event in &self.best.events {
            script.observations.extend(self.trials.monitor.preview(event)?);
        }
        Ok(script)
    }

    /// In a trial, an opaque name stays as it was, unless the system issues another in its place.
    fn interpreter(&self, exchanges: &[Exchange]) -> Interpreter<'a> {
        let mut interpreter = Interpreter::new(self.trials.model);
        let outputs: Vec<Event> = self.best.events.iter().filter(|event| event.output.is_some()).cloned().collect();
        interpreter.agrees(&Vec::from_iter(exchanges.iter().flat_map(|own| &own.outputs).copied()), &outputs);
        interpreter
    }

    /// If a test turned into another of the run's failures, its own would be lost from sight.
    fn has_failed_alike(&self) -> bool {
        self.trials.symptom().is_some_and(|own| own == self.symptom || !self.symptoms.contains(&own))
    }
}
