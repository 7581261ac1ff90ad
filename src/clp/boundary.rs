//! Finds each behaviour's extremes: the least and greatest sums of its variables in reachable states, and there the
//! least and greatest sums of its arguments.
//!
//! A small model is scanned. Otherwise the solver bounds each sum under the proved invariants and hunts for a path to
//! the bound. Where it finds none, it closes in from the best sum reached, and the bound stays an unknown item.

use super::candidates;
use super::hunt::{Hunter, Quarry, Stage};
use super::induction::Prover;
use super::replay::{Path, Replayer};
use crate::base::error::Result;
use crate::base::stop::Allowance;
use crate::base::{OrderedMap, OrderedSet};
use crate::lang::program::CellId;
use crate::model::behaviours::{self, Behaviour, Extreme, Split};
use crate::model::{EdgeId, Model};
use crate::observer::Observer;
use crate::observer::symbolic::SymbolicObserver;
use crate::semantics::layout::State;
use crate::semantics::step::{Choice, Step, path_to};
use crate::semantics::walker::Situation;
use crate::semantics::{Semantics, effects, story};
use crate::solver::decider::{Answer, Decider, Towards};
use crate::solver::frame::{self, Frame, Picks};
use crate::solver::terms::{FALSE, Term, Terms};

const PATIENCE: u64 = 6_000_000;
/// For each round of closing in.
const SHORT_PATIENCE: u64 = 400_000;

/// One behaviour, pushed one way.
struct Side {
    behaviour: usize,
    towards: Towards,
    /// No reachable sum lies beyond this; `None` if the behaviour is infeasible.
    limit: Option<i64>,
    reached: Option<Reached>,
    /// The sum that the hunt under way looks for.
    aim: Option<i64>,
}

struct Reached {
    sum: i64,
    /// The least and the greatest sum of the arguments there, each with a path.
    arguments: [(i64, Path); 2],
}

pub struct Boundaries {
    pub extremes: Vec<Extreme>,
    /// Paths to them.
    pub paths: Vec<Path>,
}

/// `observer` has no criteria. With `uses_solver` false, only what a scan finds is an extreme.
pub fn find(
    semantics: &Semantics,
    observer: &Observer,
    uses_solver: bool,
    allowance: &Allowance,
) -> Result<Boundaries> {
    let paths = semantics.behaviours.all.iter().enumerate().filter(|(_, way)| way.split == Split::Paths);
    let side = |behaviour, towards| Side { behaviour, towards, limit: None, reached: None, aim: None };
    let sides = paths.flat_map(|(behaviour, _)| Towards::BOTH.map(|towards| side(behaviour, towards))).collect();
    let mut search = Sides { semantics, allowance, sides };
    let mut replayer = Replayer::new(semantics, observer)?;
    if !search.scan(&mut replayer)? {
        search.assume_the_types_limits();
        let symbolic = SymbolicObserver::new(observer, |_| false)
            .filter(|_| uses_solver && super::targets::is_within_reach(semantics));
        symbolic.map(|symbolic| search.solve(Hunter::new(replayer, &symbolic, allowance)?, &symbolic)).transpose()?;
    }
    Ok(search.finish())
}

struct Sides<'a> {
    semantics: &'a Semantics,
    allowance: &'a Allowance,
    sides: Vec<Side>,
}

fn summed_arguments(model: &Model, edge: EdgeId) -> Vec<CellId> {
    let edge = &model.edges[edge];
    edge.bound[..edge.argument_count]
        .iter()
        .copied()
        .filter(|&cell| behaviours::is_summed(&model.cells()[cell].ty))
        .collect()
}

/// The steps that take one edge.
struct Taking<'a>(&'a Model, EdgeId);

impl Picks for Taking<'_> {
    fn fires(&self, edge: EdgeId) -> Option<bool> {
        let can_join = self.0.edges[edge].sync.is_some() && self.0.edges[self.1].sync.is_some();
        (edge == self.1 || !can_join).then_some(edge == self.1)
    }
}

/// That the frame's step goes `way`, the sum of its variables, and that of its arguments.
fn measures(terms: &mut Terms, semantics: &Semantics, frame: &Frame, way: &Behaviour) -> (Term, Term, Term) {
    let model = &*semantics.model;
    let Some(candidate) = frame.candidates.iter().find(|candidate| candidate.edge == way.edge) else {
        return (FALSE, FALSE, FALSE);
    };
    let shows = frame.shows(terms, &effects::signs(&semantics.behaviours, way));
    let typed =
        candidate.bound.iter().copied().zip(model.bound_types(way.edge)).take(model.edges[way.edge].argument_count);
    let arguments = terms.sum(typed.filter(|(_, ty)| behaviours::is_summed(ty)));
    let variables = terms.sum(way.measured.iter().map(|&cell| (frame.before[cell], &model.cells()[cell].ty)));
    (terms.all([frame.is_step, candidate.fires, shows]), variables, arguments)
}

impl Side {
    fn is_settled(&self) -> bool {
        self.limit == self.reached.as_ref().map(|reached| reached.sum)
    }

    /// Tells whether the sum is a new extreme.
    fn note(&mut self, sum: i64, arguments: i64, path: &dyn Fn() -> Path) -> bool {
        match &mut self.reached {
            Some(reached) if (sum - reached.sum) * self.towards.sign() < 0 => false,
            Some(reached) if sum == reached.sum => {
                for (best, towards) in reached.arguments.iter_mut().zip(Towards::BOTH) {
                    if (arguments - best.0) * towards.sign() > 0 {
                        *best = (arguments, path());
                    }
                }
                false
            }
            _ => {
                self.reached = Some(Reached { sum, arguments: [(arguments, path()), (arguments, path())] });
                true
            }
        }
    }
}

impl<'a> Sides<'a> {
    fn way(&self, side: usize) -> &'a Behaviour {
        &self.semantics.behaviours.all[self.sides[side].behaviour]
    }

    /// The sides whose behaviour `step` takes from `state`, each with its two sums.
    fn measure(&self, state: &State, step: &Step) -> Vec<(usize, i64, i64)> {
        let (semantics, model, mut found) = (self.semantics, &*self.semantics.model, Vec::new());
        for part in &step.choice {
            let is_taken = |way: &Behaviour| {
                effects::signs(&semantics.behaviours, way)
                    .iter()
                    .all(|(effect, wanted)| step.effects.contains(effect) == *wanted)
            };
            let Some((behaviour, way)) =
                semantics.behaviours.of_edge(part.edge).find(|(_, way)| way.split == Split::Paths && is_taken(way))
            else {
                continue;
            };
            let argument = |cell| {
                model.edges[part.edge]
                    .bound
                    .iter()
                    .zip(&part.values)
                    .find(|(own, _)| **own == cell)
                    .map_or(0, |(_, &value)| value)
            };
            let sum = behaviours::sum(model, &way.measured, |cell| semantics.layout.get(state, cell));
            let arguments = behaviours::sum(model, &summed_arguments(model, part.edge), argument);
            let first = self.sides.partition_point(|side| side.behaviour < behaviour);
            found.extend([first, first + 1].map(|side| (side, sum, arguments)));
        }
        found
    }

    /// Gives the sides that it takes to a new extreme.
    fn note(&mut self, state: &State, step: &Step, path: &dyn Fn() -> Path) -> Vec<usize> {
        let measured = self.measure(state, step).into_iter();
        measured
            .filter(|&(side, sum, arguments)| self.sides[side].note(sum, arguments, path))
            .map(|(side, ..)| side)
            .collect()
    }

    /// Looks at the nearest states, and tells whether those were all.
    fn scan(&mut self, replayer: &mut Replayer) -> Result<bool> {
        let is_sampled = self.semantics.sampled_edges().next().is_some();
        let most_steps = if is_sampled { 30_000 } else { 1_000_000 };
        let mut parents: OrderedMap<Situation, Option<(usize, Choice)>> =
            OrderedMap::from_iter([(replayer.first.clone(), None)]);
        let (mut done, mut steps_computed) = (0, 0);
        while let Some(from) = parents.get_index(done).map(|(from, _)| from.clone()) {
            if steps_computed > most_steps || self.allowance.cut(0).is_some() {
                return Ok(false);
            }
            let steps =
                replayer.walker.stepper.check_invariant(&from.state).and_then(|()| replayer.walker.steps(&from));
            for (step, arrived) in
                steps.map_err(|error| story::with_trace(error, self.semantics, "a trace", &path_to(&parents, done)))?
            {
                self.note(&from.state, &step, &|| [path_to(&parents, done), vec![step.choice.clone()]].concat());
                parents.entry(arrived).or_insert(Some((done, step.choice)));
                steps_computed += 1;
            }
            done += 1;
        }
        self.sides.iter_mut().for_each(|side| side.limit = side.reached.as_ref().map(|reached| reached.sum));
        Ok(!is_sampled)
    }

    fn assume_the_types_limits(&mut self) {
        let (model, mut terms) = (&*self.semantics.model, Terms::default());
        let values = frame::unknown_values(&mut terms, self.semantics);
        for side in 0..self.sides.len() {
            let sum = terms.sum(self.way(side).measured.iter().map(|&cell| (values[cell], &model.cells()[cell].ty)));
            self.sides[side].limit = Some(if self.sides[side].towards == Towards::Least {
                terms.bounds(sum).low
            } else {
                terms.bounds(sum).high
            });
        }
    }

    fn known_paths(&self) -> Vec<Path> {
        let reached = self.sides.iter().filter_map(|side| side.reached.as_ref());
        let paths: OrderedSet<&Path> = reached.flat_map(|reached| &reached.arguments).map(|(_, path)| path).collect();
        let mut paths: Vec<Path> = paths.into_iter().cloned().collect();
        paths.sort_by_key(Vec::len);
        paths
    }

    fn solve(&mut self, mut hunter: Hunter, symbolic: &SymbolicObserver) -> Result<()> {
        let mut prover = Prover::new(self.semantics, symbolic, self.allowance);
        prover.find_invariants(&candidates::samples(&mut hunter.replayer, &self.known_paths())?, &[]);
        self.tighten_limits(&mut prover);
        (0..self.sides.len()).try_for_each(|side| self.push_arguments(&mut hunter.replayer, side))?;
        self.sides.iter_mut().for_each(|side| side.aim = side.limit.filter(|_| !side.is_settled()));
        hunter.hunt(self, PATIENCE)?;
        if self.sides.iter().all(Side::is_settled) {
            return Ok(());
        }

        self.close_in(&mut hunter)?;
        let mut hints = Vec::new();
        for side in (0..self.sides.len()).filter(|&side| !self.sides[side].is_settled()) {
            let (Side { towards, reached, .. }, (_, sum, _)) =
                (&self.sides[side], measures(&mut prover.terms, self.semantics, &prover.frame, self.way(side)));
            hints.extend(
                reached.as_ref().map(|reached| towards.reaches(&mut prover.terms, sum, reached.sum + towards.sign())),
            );
        }
        prover.find_invariants(&candidates::samples(&mut hunter.replayer, &self.known_paths())?, &hints);
        self.tighten_limits(&mut prover);
        Ok(())
    }

    fn tighten_limits(&mut self, prover: &mut Prover) {
        for side in (0..self.sides.len()).filter(|&side| !self.sides[side].is_settled()).collect::<Vec<_>>() {
            let (way, terms) = (self.way(side), &mut prover.terms);
            let frame = Frame::new(
                terms,
                self.semantics,
                prover.frame.before.clone(),
                1,
                &Taking(&self.semantics.model, way.edge),
            );
            let (is_taken, sum, _) = measures(terms, self.semantics, &frame, way);
            let may_be_taken = terms.and(frame.is_allowed, frame.log.overrun);
            let conditions = [&prover.invariants[..], &[terms.or(is_taken, may_be_taken)]].concat();
            let (mut decider, side) = (Decider::new(self.allowance), &mut self.sides[side]);
            match decider.solve(terms, &conditions) {
                Answer::Yes(solution) => {
                    side.limit = Some(decider.optimise(terms, &conditions, sum, side.towards, solution).limit)
                }
                Answer::No => side.limit = None,
                Answer::Unknown => {}
            }
        }
    }

    /// Bisects, for all sides at once, between the best sum reached and the nearest that a hunt has missed.
    fn close_in(&mut self, hunter: &mut Hunter) -> Result<()> {
        let mut missed: Vec<Option<i64>> = self.sides.iter().map(|side| side.limit).collect();
        self.sides.iter_mut().for_each(|side| {
            side.aim = side.limit.filter(|_| side.reached.is_none()).map(|_| i64::from(i32::MIN) * side.towards.sign())
        });
        hunter.hunt(self, PATIENCE / 2)?;
        while self.allowance.cut(0).is_none() {
            for (side, missed) in self.sides.iter_mut().zip(&missed) {
                let span = side
                    .reached
                    .as_ref()
                    .zip(*missed)
                    .map(|(reached, missed)| (reached.sum, missed - side.towards.sign()));
                side.aim = span
                    .filter(|(reached, untried)| (untried - reached) * side.towards.sign() > 0)
                    .map(|(reached, untried)| side.towards.halfway(reached, untried));
            }
            if self.is_all_caught() {
                break;
            }
            hunter.hunt(self, SHORT_PATIENCE)?;
            self.sides.iter().zip(&mut missed).for_each(|(side, missed)| *missed = side.aim.or(*missed));
        }
        Ok(())
    }

    /// From the extreme state that the side has reached, tries the extreme arguments.
    fn push_arguments(&mut self, replayer: &mut Replayer, side: usize) -> Result<()> {
        let (semantics, way) = (self.semantics, self.way(side));
        let Some(reached) =
            self.sides[side].reached.as_ref().filter(|_| !summed_arguments(&semantics.model, way.edge).is_empty())
        else {
            return Ok(());
        };
        let mut path = reached.arguments[0].1.clone();
        path.pop();
        let Some(state) =
            replayer.replay(&path)?.and_then(|mut replay| replay.positions.pop()).map(|position| position.state)
        else {
            return Ok(());
        };
        let (terms, mut decider) = (&mut Terms::default(), Decider::new(self.allowance));
        let before = frame::known_values(terms, semantics, &state);
        let frame = Frame::new(terms, semantics, before, 1, &Taking(&semantics.model, way.edge));
        let (is_taken, _, arguments) = measures(terms, semantics, &frame, way);
        let Some(solution) = decider.solve(terms, &[is_taken]).solution() else { return Ok(()) };
        for towards in Towards::BOTH {
            let mut best = decider.optimise(terms, &[is_taken], arguments, towards, solution.clone()).solution;
            self.note_path(replayer, &[path.clone(), vec![frame.choice(terms, semantics, &mut best)]].concat())?;
        }
        Ok(())
    }

    fn note_path(&mut self, replayer: &mut Replayer, path: &[Choice]) -> Result<Vec<usize>> {
        let Some(replay) = replayer.replay(path)? else { return Ok(Vec::new()) };
        let steps = replay.positions.iter().zip(&replay.steps).enumerate();
        Ok(steps
            .flat_map(|(done, (position, step))| self.note(&position.state, step, &|| path[..=done].to_vec()))
            .collect())
    }

    fn finish(self) -> Boundaries {
        let (model, mut extremes) = (&*self.semantics.model, Vec::<Extreme>::new());
        let word = |towards| if towards == Towards::Least { "least" } else { "greatest" };
        for (number, side) in self.sides.iter().enumerate() {
            let (way, arguments) = (self.way(number), summed_arguments(model, self.way(number).edge));
            let mut add = |sum: i64, of_arguments: Option<(i64, Towards)>| {
                let mut extreme = Extreme {
                    edge: way.edge,
                    behaviour: side.behaviour,
                    sums: vec![(way.measured.clone(), sum)],
                    text: way.text.clone(),
                };
                if !way.measured.is_empty() {
                    extreme.text += &format!("; {} sum {sum}", word(side.towards));
                }
                if let Some((sum, towards)) = of_arguments.filter(|_| !arguments.is_empty()) {
                    extreme.sums.push((arguments.clone(), sum));
                    extreme.text += &format!("; {} arguments {sum}", word(towards));
                }
                if !extremes
                    .iter()
                    .rev()
                    .take_while(|other| other.behaviour == side.behaviour)
                    .any(|other| other.sums == extreme.sums)
                {
                    extremes.push(extreme);
                }
            };
            if let Some(reached) = &side.reached {
                reached
                    .arguments
                    .iter()
                    .zip(Towards::BOTH)
                    .for_each(|(best, towards)| add(reached.sum, Some((best.0, towards))));
            }
            side.limit.filter(|_| !side.is_settled()).inspect(|&limit| add(limit, None));
        }
        Boundaries { paths: self.known_paths(), extremes }
    }
}

impl Quarry for Sides<'_> {
    fn is_all_caught(&self) -> bool {
        self.sides.iter().all(|side| side.aim.is_none())
    }

    fn wanted(&self, terms: &mut Terms, stage: &Stage) -> Vec<Term> {
        let aims = self
            .sides
            .iter()
            .enumerate()
            .filter_map(|(number, side)| Some((self.way(number), side.towards, side.aim?)));
        let condition = |(way, towards, aim): (&Behaviour, Towards, i64)| {
            let (is_taken, sum, _) = measures(terms, self.semantics, &stage.frame, way);
            let is_far_enough = towards.reaches(terms, sum, aim);
            terms.and(is_taken, is_far_enough)
        };
        aims.map(condition).collect()
    }

    fn catch(&mut self, replayer: &mut Replayer, path: Path) -> Result<Option<Path>> {
        let last_sums = |replay: &super::replay::Replay| {
            let measured =
                replay.steps.last().map(|step| self.measure(&replay.positions[replay.steps.len() - 1].state, step));
            measured.into_iter().flatten().map(|(side, sum, _)| (side, sum)).collect::<Vec<_>>()
        };
        let Some(sums) = replayer.replay(&path)?.as_ref().map(last_sums) else { return Ok(None) };
        let path = replayer
            .simplify(path, |replay| replay.is_ok_and(|replay| replay.as_ref().map(last_sums).as_ref() == Some(&sums)));
        self.note_path(replayer, &path)?.into_iter().try_for_each(|side| self.push_arguments(replayer, side))?;
        let mut has_gained = false;
        for side in &mut self.sides {
            let is_met = |aim: &mut i64| {
                side.reached.as_ref().is_some_and(|reached| (reached.sum - *aim) * side.towards.sign() >= 0)
            };
            has_gained |= side.aim.take_if(is_met).is_some();
        }
        Ok(has_gained.then_some(path))
    }
}
