//! The best-first search for preambles.
//!
//! A probe animates the model symbolically from one reachable position, a step deeper each turn, and asks the solver
//! whether that step can be a wanted one. The probe that has cost least goes next, and every catch starts a new probe
//! where it ended. So what lies just beyond known ground is found cheaply, while the probe from the initial state
//! keeps the search complete.

use super::replay::{Path, Position, Replay, Replayer};
use crate::base::error::Result;
use crate::base::stop::Allowance;
use crate::observer::symbolic::{Covers, SymbolicObserver, Tokens};
use crate::semantics::Semantics;
use crate::solver::decider::{Answer, Decider};
use crate::solver::frame::{self, AnyStep, Frame};
use crate::solver::terms::{Assignment, FALSE, Term, Terms};

const DEEPEST: usize = 100;
const MOST_PROBES: usize = 12;
/// The first probe gets as much effort as this many of the others.
const FIRST_PROBES_SHARE: u64 = 6;
const CONFLICTS: u64 = 6_000;
/// Building a frame costs about this many propagations for each of its terms.
const EFFORT_PER_TERM: u64 = 10;

/// One step of a probe.
pub struct Stage {
    pub frame: Frame,
    pub covers: Covers,
    tokens: Tokens,
}

pub trait Quarry {
    fn is_all_caught(&self) -> bool;

    /// Conditions, each of which makes the stage's step a wanted one.
    fn wanted(&self, terms: &mut Terms, stage: &Stage) -> Vec<Term>;

    /// Takes a path that the solver believes to end in a wanted step. If it gains anything, gives the path to go on from.
    fn catch(&mut self, replayer: &mut Replayer, path: Path) -> Result<Option<Path>>;
}

struct Probe {
    path: Path,
    position: Position,
    stages: Vec<Stage>,
    /// The stage to ask about next.
    depth: usize,
    decider: Decider,
    spent: u64,
}

pub struct Hunter<'a> {
    semantics: &'a Semantics,
    observer: &'a SymbolicObserver<'a>,
    allowance: &'a Allowance,
    pub replayer: Replayer<'a>,
    terms: Terms,
    probes: Vec<Probe>,
}

impl<'a> Hunter<'a> {
    pub fn new(replayer: Replayer<'a>, observer: &'a SymbolicObserver<'a>, allowance: &'a Allowance) -> Result<Self> {
        let mut hunter = Hunter {
            semantics: replayer.semantics,
            observer,
            allowance,
            replayer,
            terms: Terms::default(),
            probes: Vec::new(),
        };
        hunter.add_probe(Vec::new())?;
        Ok(hunter)
    }

    /// Also probes from the end of `path`. The dearest of the later probes makes room for it.
    pub fn add_probe(&mut self, path: Path) -> Result<()> {
        let Some(position) = self.replayer.replay(&path)?.and_then(|Replay { mut positions, .. }| positions.pop())
        else {
            return Ok(());
        };
        if self.probes.iter().any(|probe| probe.position == position) {
            return Ok(());
        }
        if let Some(dearest) = (1..self.probes.len())
            .max_by_key(|&probe| self.probes[probe].spent)
            .filter(|_| self.probes.len() == MOST_PROBES)
        {
            self.probes.remove(dearest);
        }
        let mut decider = Decider::new(self.allowance);
        decider.budget = CONFLICTS;
        self.probes.push(Probe { path, position, stages: Vec::new(), depth: 0, decider, spent: 0 });
        Ok(())
    }

    /// Goes on until all is caught, or `patience` has been spent since the last catch.
    pub fn hunt(&mut self, quarry: &mut dyn Quarry, patience: u64) -> Result<()> {
        self.probes.iter_mut().for_each(|probe| (probe.depth, probe.spent) = (0, 0));
        let mut wasted = 0;
        while !quarry.is_all_caught() && wasted < patience && self.allowance.cut(self.bytes()).is_none() {
            let cost = |&(number, probe): &(usize, &Probe)| {
                if number == 0 { probe.spent } else { probe.spent * FIRST_PROBES_SHARE }
            };
            let Some((number, _)) =
                self.probes.iter().enumerate().filter(|(_, probe)| probe.depth < DEEPEST).min_by_key(cost)
            else {
                break;
            };
            let before = self.effort(number);
            let found = self.ask(number, quarry);
            let spent = self.effort(number) - before + 100;
            match found.map(|path| quarry.catch(&mut self.replayer, path)).transpose()?.flatten() {
                Some(end) => {
                    wasted = 0;
                    self.add_probe(end)?;
                }
                None => {
                    wasted += spent;
                    self.probes[number].spent += spent;
                    self.probes[number].depth += 1;
                }
            }
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        64 * self.terms.count() + self.probes.iter().map(|probe| probe.decider.bytes()).sum::<usize>()
    }

    fn effort(&self, probe: usize) -> u64 {
        self.probes[probe].decider.effort() + EFFORT_PER_TERM * self.terms.count() as u64
    }

    fn ask(&mut self, number: usize, quarry: &dyn Quarry) -> Option<Path> {
        let (terms, semantics, probe) = (&mut self.terms, self.semantics, &mut self.probes[number]);
        if probe.stages.len() == probe.depth {
            let (before, tokens) = match probe.stages.last() {
                Some(stage) => (stage.frame.after.clone(), stage.tokens.clone()),
                None => (
                    frame::known_values(terms, semantics, &probe.position.state),
                    self.observer.known_tokens(&probe.position.tokens),
                ),
            };
            let frame = Frame::new(terms, semantics, before, probe.depth as u32 + 1, &AnyStep);
            let (tokens, covers) = self.observer.advance(terms, semantics, &frame, &tokens);
            probe.stages.push(Stage { frame, covers, tokens });
        }
        let (last, earlier) = probe.stages[..=probe.depth].split_last()?;
        let steps: Vec<Term> = earlier.iter().map(|stage| stage.frame.is_step).collect();
        let mut wanted = quarry.wanted(terms, last);
        wanted.retain(|&condition| condition != FALSE);
        if steps.contains(&FALSE) {
            probe.depth = DEEPEST;
            return None;
        } else if wanted.is_empty() {
            return None;
        }
        let Answer::Yes(mut solution) = probe.decider.solve_any(terms, &steps, &wanted) else { return None };
        let mut path = probe.path.clone();
        path.extend(earlier.iter().map(|stage| stage.frame.choice(terms, semantics, &mut solution)));
        path.push(last_choice(terms, semantics, &last.frame, &mut solution));
        Some(path)
    }
}

/// The last step may be there to show an error, and a guard that faults shows one without being part of any step.
fn last_choice(
    terms: &Terms,
    semantics: &Semantics,
    frame: &Frame,
    solution: &mut Assignment,
) -> crate::semantics::step::Choice {
    match frame.candidates.iter().find(|candidate| solution.holds(terms, candidate.guard_faults)) {
        Some(faulting) => [faulting.part(terms, solution)].into(),
        None => frame.choice(terms, semantics, solution),
    }
}
