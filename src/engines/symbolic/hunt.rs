//! The best-first search for preambles.
//!
//! A probe animates the model symbolically from one reachable position, a step deeper each turn, and asks the solver
//! whether that step can be a wanted one. The probe that has cost least goes next, and every catch starts a new probe
//! where it ended. So what lies just beyond known ground is found cheaply, while the probe from the initial state
//! keeps the search complete.

use crate::base::error::Result;
use crate::base::stop::Budget;
use crate::criteria::replay::{Path, Position, Replayer};
use crate::criteria::symbolic::{Covers, SymbolicObserver, Tokens};
use crate::engines::sat::decider::Decider;
use crate::semantics::Semantics;
use crate::semantics::step::Choice;
use crate::semantics::symbolic::frame::{self, AnyStep, Frame};
use crate::semantics::symbolic::terms::{Assignment, FALSE, FIRST_EPOCH, Term, Terms};

/// The steps that one probe looks ahead.
const DEEPEST: usize = 100;
const MOST_PROBES: usize = 12;
/// The first probe gets as much effort as this many of the others.
const FIRST_PROBES_SHARE: u64 = 6;
/// For each query. A probe whose query is too hard goes a step deeper instead.
const CONFLICTS: u64 = 6_000;
/// Building a frame costs about this many propagations for each of its terms.
const EFFORT_PER_TERM: u64 = 10;
/// So that even queries which fold away use up the patience.
const EFFORT_PER_QUERY: u64 = 100;

/// One step of a probe.
pub struct Stage {
    pub frame: Frame,
    pub covers: Covers,
    tokens: Tokens,
}

pub trait Objective {
    fn is_all_caught(&self) -> bool;

    /// Conditions, each of which makes the stage's step a wanted one.
    fn wanted(&self, terms: &mut Terms, stage: &Stage) -> Vec<Term>;

    /// Takes a path that the solver believes to end in a wanted step. If it gains anything, gives the path to go on
    /// from.
    fn catch(&mut self, replayer: &mut Replayer, path: Path) -> Result<Option<Path>>;
}

struct Probe {
    path: Path,
    position: Position,
    stages: Vec<Stage>,
    /// The stage to ask about next.
    depth: usize,
    decider: Decider,
    /// The effort of its misses in the hunt under way.
    spent: u64,
}

impl Probe {
    fn add_stage(&mut self, terms: &mut Terms, semantics: &Semantics, observer: &SymbolicObserver) {
        let (before, tokens) = match self.stages.last() {
            Some(stage) => (stage.frame.after.clone(), stage.tokens.clone()),
            None => {
                let Position { state, tokens } = &self.position;
                (frame::known_values(terms, semantics, state), observer.known_tokens(tokens))
            }
        };
        let frame = Frame::new(terms, semantics, before, FIRST_EPOCH + self.stages.len() as u32, &AnyStep);
        let (tokens, covers) = observer.advance(terms, semantics, &frame, &tokens);
        self.stages.push(Stage { frame, covers, tokens });
    }
}

pub struct Hunter<'a> {
    semantics: &'a Semantics,
    observer: &'a SymbolicObserver<'a>,
    budget: &'a Budget,
    pub replayer: Replayer<'a>,
    terms: Terms,
    probes: Vec<Probe>,
}

impl<'a> Hunter<'a> {
    pub fn new(replayer: Replayer<'a>, observer: &'a SymbolicObserver<'a>, budget: &'a Budget) -> Result<Self> {
        let mut hunter = Hunter {
            semantics: replayer.semantics,
            observer,
            budget,
            replayer,
            terms: Terms::default(),
            probes: Vec::new(),
        };
        hunter.add_probe(Vec::new())?;
        Ok(hunter)
    }

    /// Also probes from the end of `path`. The dearest of the later probes makes room for it.
    pub fn add_probe(&mut self, path: Path) -> Result<()> {
        let Some(position) = self.replayer.end_of(&path)? else { return Ok(()) };
        if self.probes.iter().any(|probe| probe.position == position) {
            return Ok(());
        }
        if self.probes.len() == MOST_PROBES
            && let Some(dearest) = (1..MOST_PROBES).max_by_key(|&probe| self.probes[probe].spent)
        {
            self.probes.remove(dearest);
        }

        let mut decider = Decider::new(self.budget);
        decider.conflict_limit = CONFLICTS;
        self.probes.push(Probe { path, position, stages: Vec::new(), depth: 0, decider, spent: 0 });
        Ok(())
    }

    /// Goes on until all is caught, or `patience` has been spent since the last catch.
    pub fn hunt(&mut self, objective: &mut dyn Objective, patience: u64) -> Result<()> {
        for probe in &mut self.probes {
            probe.depth = 0;
            probe.spent = 0;
        }

        let mut wasted = 0;
        while !objective.is_all_caught() && wasted < patience && self.budget.cut(self.bytes()).is_none() {
            let Some(probe) = self.cheapest_probe() else { break };
            let effort_before = self.effort(probe);
            let found = self.ask(probe, objective);
            let spent = self.effort(probe) - effort_before + EFFORT_PER_QUERY;

            if let Some(path) = found
                && let Some(onward) = objective.catch(&mut self.replayer, path)?
            {
                wasted = 0;
                self.add_probe(onward)?;
            } else {
                wasted += spent;
                self.probes[probe].spent += spent;
                self.probes[probe].depth += 1;
            }
        }
        Ok(())
    }

    /// Of those that can go deeper.
    fn cheapest_probe(&self) -> Option<usize> {
        let cost = |&probe: &usize| self.probes[probe].spent * if probe == 0 { 1 } else { FIRST_PROBES_SHARE };
        (0..self.probes.len()).filter(|&probe| self.probes[probe].depth < DEEPEST).min_by_key(cost)
    }

    fn bytes(&self) -> usize {
        self.terms.bytes() + self.probes.iter().map(|probe| probe.decider.bytes()).sum::<usize>()
    }

    fn effort(&self, probe: usize) -> u64 {
        self.probes[probe].decider.effort() + EFFORT_PER_TERM * self.terms.count() as u64
    }

    /// A path whose step at the probe's depth the solver believes to be a wanted one.
    fn ask(&mut self, probe: usize, objective: &dyn Objective) -> Option<Path> {
        let (terms, semantics, probe) = (&mut self.terms, self.semantics, &mut self.probes[probe]);
        if probe.stages.len() == probe.depth {
            probe.add_stage(terms, semantics, self.observer);
        }
        let (earlier, last) = (&probe.stages[..probe.depth], &probe.stages[probe.depth]);

        let steps: Vec<Term> = earlier.iter().map(|stage| stage.frame.is_step).collect();
        let mut wanted = objective.wanted(terms, last);
        wanted.retain(|&condition| condition != FALSE);
        if steps.contains(&FALSE) {
            // No run is this long, so the probe is done.
            probe.depth = DEEPEST;
            return None;
        }
        if wanted.is_empty() {
            return None;
        }

        let mut solution = probe.decider.solve_any(terms, &steps, &wanted).solution()?;
        let mut path = probe.path.clone();
        path.extend(earlier.iter().map(|stage| stage.frame.choice(terms, semantics, &mut solution)));
        path.push(last_choice(terms, semantics, &last.frame, &mut solution));
        Some(path)
    }
}

/// The last step may be there to show an error, and a guard that faults shows one without being part of any step.
fn last_choice(terms: &Terms, semantics: &Semantics, frame: &Frame, solution: &mut Assignment) -> Choice {
    match frame.candidates.iter().find(|candidate| solution.holds(terms, candidate.guard_faults)) {
        Some(faulting) => [faulting.part(terms, solution)].into(),
        None => frame.choice(terms, semantics, solution),
    }
}
