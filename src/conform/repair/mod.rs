//! Repairs a stale test with as few changes as can be found.
//!
//! Start at [`Repairer`]. `inputs` works out what each stored input means to the model as it is now. `align` finds the
//! path that takes those inputs and differs least from the stored lines, among the steps that `candidates` lists. `times`
//! keeps the stored times where the clocks allow, and `lines` turns the result into edits of the file.

mod align;
mod candidates;
mod difference;
mod inputs;
mod lines;
mod times;
#[cfg(test)]
mod twin;

use self::align::{Aligner, Alignment};
use self::candidates::Candidates;
use self::difference::Origins;
use self::inputs::WantedInput;
use self::lines::Placed;
use super::monitor::Monitor;
use crate::base::Set;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::criteria::replay::{Path, Replayer};
use crate::engines::portfolio::Problem;
use crate::formats::trace::stored::{Edits, Planned, StoredTest};
use crate::generate::finish::Finisher;
use crate::generate::plan::real_length;
use crate::generate::test::Test;
use crate::model::lang::program::ActionId;
use crate::semantics::clocks::time::Time;
use crate::semantics::step;

/// The options with which the suite is generated.
pub struct Settings<'a> {
    pub preamble: Path,
    pub observed: &'a [ActionId],
    pub postamble: bool,
    pub margin: Time,
}

pub struct Repair {
    pub edits: Edits,
    /// How many of the test's inputs the model no longer takes.
    pub lost_inputs: usize,
}

impl Repair {
    /// Whether nothing of the test is left.
    pub fn is_dropped(&self) -> bool {
        self.edits.values().all(Vec::is_empty)
    }
}

pub struct Repairer<'a> {
    aligner: Aligner<'a>,
    finisher: Finisher<'a>,
    /// Resolves inputs under new names, and tells whether a test's silences still hold.
    monitor: Monitor<'a>,
    new_inputs: Vec<ActionId>,
    settings: Settings<'a>,
}

impl<'a> Repairer<'a> {
    /// `suite` has all stored tests, stale or not.
    pub fn new(
        problem: &'a Problem,
        suite: &'a [StoredTest],
        monitor: Monitor<'a>,
        settings: Settings<'a>,
        budget: &'a Budget,
    ) -> Result<Self> {
        let lines = suite.iter().flat_map(|test| &test.lines);
        let named_edges: Set<&str> = lines.flat_map(|line| &line.edges).map(String::as_str).collect();
        let aligner = Aligner { candidates: Candidates::new(problem), named_edges, budget };
        let finisher =
            Finisher { replayer: Replayer::new(&problem.semantics, &problem.observer)?, preamble: 0, budget };
        Ok(Repairer { aligner, finisher, monitor, new_inputs: inputs::new_inputs(problem.model(), suite), settings })
    }

    /// An error of the kind `Limit` says that the budget is spent.
    pub fn repair(&mut self, stored: &StoredTest) -> Result<Repair> {
        let model = &*self.finisher.replayer.semantics.model;
        let planned: Vec<Planned> = stored.planned().collect();
        let inputs = planned.iter().map(|&planned| inputs::wanted(&mut self.monitor, planned, &self.new_inputs));
        let inputs = Vec::from_iter(inputs);
        let Alignment { mut path, mut origins, .. } = self.align(&planned, &inputs)?;
        if !self.finisher.replayer.semantics.precision.is_real() {
            path.truncate(real_length(&mut self.finisher.replayer, &path));
            origins.truncate(path.len());
        }

        let lost_inputs = align::lost_inputs(&planned, &origins);
        let has_lost_all_inputs = lost_inputs > 0 && lost_inputs == inputs.iter().flatten().count();
        if has_lost_all_inputs || origins.iter().all(Vec::is_empty) {
            return Ok(Repair { edits: lines::edits(stored, Vec::new()), lost_inputs });
        }
        self.finish(&mut path, lost_inputs > 0)?;

        origins.resize(path.len(), Vec::new());
        let looked_up = |of_step: &Origins| Vec::from_iter(of_step.iter().map(|origin| origin.map(|at| planned[at])));
        let origins = Vec::from_iter(origins.iter().map(looked_up));
        let mut steps = self.finisher.replayer.follow(&path)?.steps;
        let (stepper, margin) = (self.finisher.replayer.stepper(), self.settings.margin);
        if model.is_timed() {
            let time_of = |of_step: &Vec<Option<Planned>>| of_step.iter().flatten().find_map(|origin| origin.line.time);
            times::keep(stepper, &mut steps, &Vec::from_iter(origins.iter().map(time_of)), margin)?;
        }
        let test = Test::scheduled(stepper, stored.name.clone(), steps, margin)?;

        let mut placed = lines::placed(model, stored, &test, &origins, true);
        if placed.iter().any(Placed::is_silence) && !self.passes(&placed)? {
            placed = lines::placed(model, stored, &test, &origins, false);
        }
        Ok(Repair { edits: lines::edits(stored, placed), lost_inputs })
    }

    /// A test that was stored without the preamble gets it if that saves some of its inputs.
    fn align(&mut self, planned: &[Planned], inputs: &[Option<WantedInput>]) -> Result<Alignment> {
        let plain = self.aligner.align(&[], planned, inputs)?;
        if plain.lost_inputs == 0 || self.settings.preamble.is_empty() {
            return Ok(plain);
        }
        let prefaced = self.aligner.align(&self.settings.preamble, planned, inputs)?;
        Ok(if prefaced.lost_inputs < plain.lost_inputs { prefaced } else { plain })
    }

    /// Adds the observation calls that may have been among the lost inputs, and the way home.
    fn finish(&mut self, path: &mut Path, has_lost_inputs: bool) -> Result<()> {
        let (model, observed) = (&*self.finisher.replayer.semantics.model, self.settings.observed);
        self.finisher.preamble = path.len();
        let last_input = path.iter().rev().find_map(|choice| step::input(model, choice));
        if has_lost_inputs && !observed.is_empty() && last_input.is_none_or(|last| !observed.contains(&last.action)) {
            self.finisher.observe(path, observed)?;
        }
        if self.settings.postamble {
            self.finisher.return_home(path)?;
        }
        Ok(())
    }

    fn passes(&mut self, placed: &[Placed]) -> Result<bool> {
        placed.iter().try_for_each(|placed| self.monitor.observe(&placed.event))?;
        self.monitor.end_tests()?;
        Ok(std::mem::take(self.monitor.alerts()).is_empty())
    }
}
