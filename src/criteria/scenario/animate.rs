//! Symbolic animation along a scenario: all the runs that follow one unfolding, as one set of terms.
//!
//! Where it cannot be exact, it allows more runs than the model has. So what it prunes is impossible, and the search
//! settles what it keeps.

use std::rc::Rc;

use super::pattern::{Call, Goal};
use crate::base::stop::Budget;
use crate::base::{OrderedSet, limits};
use crate::criteria::facts::Predicate;
use crate::engines::sat::decider::{Answer, Decider};
use crate::model::Model;
use crate::model::lang::program::{ActionId, CellId, Cells, Role, TagId};
use crate::semantics::Semantics;
use crate::semantics::effects::Effect;
use crate::semantics::step::Choice;
use crate::semantics::symbolic::executor::{Executor, Host};
use crate::semantics::symbolic::frame::{self, Frame, Values};
use crate::semantics::symbolic::one_step;
use crate::semantics::symbolic::terms::{Assignment, FALSE, Meaning, TRUE, Term, Terms};

/// The system's own steps in a row that are followed one by one.
const OWN_STEPS: usize = 12;

/// The solver ran out of budget, or a loop is longer than it follows.
pub struct TooHard;

/// A step that some of the runs have.
#[derive(Clone)]
struct TakenStep {
    when: Term,
    frame: Rc<Frame>,
}

impl TakenStep {
    fn is_same(&self, other: &TakenStep) -> bool {
        self.when == other.when && Rc::ptr_eq(&self.frame, &other.frame)
    }
}

#[derive(Clone)]
pub struct Runs {
    values: Values,
    condition: Term,
    steps: Vec<TakenStep>,
    /// False once some steps have been summed up by forgetting what they write.
    is_exact: bool,
}

pub struct Animation<'a> {
    semantics: &'a Semantics,
    /// The model's cells, and those of the scenario's predicates.
    cells: &'a Cells,
    terms: Terms,
    decider: Decider,
    epoch: u32,
    /// What steps without an input may change.
    own_cells: OrderedSet<CellId>,
}

impl<'a> Animation<'a> {
    pub fn new(semantics: &'a Semantics, cells: &'a Cells, budget: &Budget) -> Self {
        let (terms, decider) = (Terms::default(), Decider::new(budget));
        Animation { semantics, cells, terms, decider, epoch: 0, own_cells: own_cells(&semantics.model) }
    }

    pub fn bytes(&self) -> usize {
        self.terms.bytes() + self.decider.bytes()
    }

    pub fn start(&mut self) -> Runs {
        let values = frame::known_values(&mut self.terms, self.semantics, &self.semantics.initial_state());
        Runs { values, condition: TRUE, steps: Vec::new(), is_exact: true }
    }

    fn fresh_epoch(&mut self) -> u32 {
        self.epoch += 1;
        self.epoch
    }

    fn solve(&mut self, condition: Term) -> Result<Option<Assignment>, TooHard> {
        if condition == FALSE {
            return Ok(None);
        }
        self.decider.tidy();
        match self.decider.solve(&self.terms, &[condition]) {
            Answer::Yes(solution) => Ok(Some(solution)),
            Answer::No => Ok(None),
            Answer::Unknown => Err(TooHard),
        }
    }

    /// Those of `runs` that meet `condition`, if there are any.
    fn narrowed(&mut self, runs: &Runs, condition: Term) -> Result<Option<Runs>, TooHard> {
        let condition = self.terms.and(runs.condition, condition);
        Ok(self.solve(condition)?.map(|_| Runs { condition, ..runs.clone() }))
    }

    /// `runs` after one more step, which need not be possible.
    fn stepped(&mut self, runs: &Runs, input: Option<ActionId>) -> Result<(Runs, Rc<Frame>), TooHard> {
        let epoch = self.fresh_epoch();
        let (frame, is_step) =
            one_step::with_input(&mut self.terms, self.semantics, &runs.values, epoch, input, Model::observed_input);
        let is_unfollowed = frame.is_unfollowed(&mut self.terms);
        let overruns = self.terms.and(is_unfollowed, runs.condition);
        if self.solve(overruns)?.is_some() {
            return Err(TooHard);
        }

        let frame = Rc::new(frame);
        let mut next = runs.clone();
        next.values.clone_from(&frame.after);
        next.condition = self.terms.and(runs.condition, is_step);
        next.steps.push(TakenStep { when: TRUE, frame: frame.clone() });
        Ok((next, frame))
    }

    /// For each set of tags that a step with `input` can have, in order, the runs after such a step.
    pub fn split_by_tags(&mut self, runs: &Runs, input: ActionId) -> Result<Vec<(Vec<TagId>, Runs)>, TooHard> {
        let (next, frame) = self.stepped(runs, Some(input))?;
        let mut found = Vec::new();
        let mut remaining = next.condition;
        while let Some(mut solution) = self.solve(remaining)? {
            let (tags, has_just_these) = self.tags_in(&frame, &mut solution);
            remaining = self.terms.and_not(remaining, has_just_these);
            found.push((tags, Runs { condition: self.terms.and(next.condition, has_just_these), ..next.clone() }));
            if found.len() > limits::UNFOLDINGS {
                return Err(TooHard);
            }
        }
        found.sort_by(|(ours, _), (theirs, _)| ours.cmp(theirs));
        Ok(found)
    }

    /// The tags that the step has in `solution`, and the condition under which it has just those.
    fn tags_in(&mut self, frame: &Frame, solution: &mut Assignment) -> (Vec<TagId>, Term) {
        let mut present = Vec::new();
        let mut has_just_these = TRUE;
        for tag in (0..self.semantics.model.program().tags.len()).map(TagId::from) {
            let has_tag = frame.log.when(&Effect::Tag(tag));
            let is_present = solution.holds(&self.terms, has_tag);
            if is_present {
                present.push(tag);
            }
            let agrees = self.terms.is(has_tag, is_present);
            has_just_these = self.terms.and(has_just_these, agrees);
        }
        (present, has_just_these)
    }

    /// The runs after a step that makes `call`, whatever other tags it has.
    pub fn call(&mut self, runs: &Runs, call: &Call) -> Result<Option<Runs>, TooHard> {
        let (next, frame) = self.stepped(runs, Some(call.input))?;
        let signs: Vec<_> =
            call.tags.signs().into_iter().map(|(tag, is_wanted)| (Effect::Tag(tag), is_wanted)).collect();
        let has_the_tags = frame.shows(&mut self.terms, &signs);
        self.narrowed(&next, has_the_tags)
    }

    /// Those of `runs` whose state may satisfy the goal.
    pub fn reach(&mut self, runs: &Runs, goal: &Goal) -> Result<Option<Runs>, TooHard> {
        let mut may_hold = TRUE;
        for conjunct in goal.condition.conjuncts() {
            let host = StateOnly { semantics: self.semantics, values: &runs.values };
            let mut executor = Executor::new(&mut self.terms, self.semantics, self.cells, host);
            let holds = executor.holds_aside(conjunct, true);
            let (lacking, overrun) = (executor.lacking, executor.log.overrun);
            let is_not_refuted = self.terms.any([holds, lacking, overrun]);
            may_hold = self.terms.and(may_hold, is_not_refuted);
        }
        self.narrowed(runs, may_hold)
    }

    /// `runs`, and all that they become by steps without an input.
    pub fn with_own_steps(&mut self, runs: &Runs) -> Result<Runs, TooHard> {
        if self.own_cells.is_empty() {
            return Ok(runs.clone());
        }
        let mut earlier = Vec::new();
        let mut last = runs.clone();
        while runs.is_exact && earlier.len() < OWN_STEPS {
            let (next, _) = self.stepped(&last, None)?;
            if self.solve(next.condition)?.is_none() {
                return Ok(earlier.into_iter().rfold(last, |longer, shorter| self.united(shorter, longer)));
            }
            earlier.push(last);
            last = next;
        }
        Ok(self.forgetting_own_cells(runs))
    }

    /// More than any number of the system's own steps can make of `runs`.
    fn forgetting_own_cells(&mut self, runs: &Runs) -> Runs {
        let epoch = self.fresh_epoch();
        let mut vague = Runs { is_exact: false, ..runs.clone() };
        for &cell in &self.own_cells {
            vague.values[cell] = self.terms.unknown(Meaning::Cell(cell), epoch, &self.cells[cell].ty);
        }
        vague
    }

    pub fn united(&mut self, first: Runs, second: Runs) -> Runs {
        let epoch = self.fresh_epoch();
        let terms = &mut self.terms;
        let is_first = terms.flag(Meaning::Anything(0), epoch);

        let shared = first.steps.iter().zip(&second.steps).take_while(|(ours, theirs)| ours.is_same(theirs)).count();
        let mut steps = first.steps[..shared].to_vec();
        for (runs, is_taken) in [(&first, is_first), (&second, terms.not(is_first))] {
            for step in &runs.steps[shared..] {
                steps.push(TakenStep { when: terms.and(is_taken, step.when), frame: step.frame.clone() });
            }
        }

        let values = first.values.iter().zip(&second.values);
        Runs {
            values: values.map(|(&ours, &theirs)| terms.choice(is_first, ours, theirs)).collect(),
            condition: terms.choice(is_first, first.condition, second.condition),
            steps,
            is_exact: first.is_exact && second.is_exact,
        }
    }

    /// One of `runs`, which is yet to be replayed.
    pub fn example(&mut self, runs: &Runs) -> Result<Option<Vec<Choice>>, TooHard> {
        let Some(mut solution) = self.solve(runs.condition)?.filter(|_| runs.is_exact) else { return Ok(None) };
        let mut path = Vec::new();
        for TakenStep { when, frame } in &runs.steps {
            if solution.holds(&self.terms, *when) {
                path.push(frame.choice(&self.terms, self.semantics, &mut solution));
            }
        }
        Ok(Some(path))
    }
}

fn own_cells(model: &Model) -> OrderedSet<CellId> {
    let mut cells = OrderedSet::default();
    for (id, edge) in model.edges.iter_enumerated().filter(|&(id, _)| model.observed_input(id).is_none()) {
        cells.extend(model.accesses(id).writes.into_iter().filter(|&cell| model.cells()[cell].is_in_state()));
        cells.insert(model.processes[edge.process].cell);
    }
    cells
}

/// Answers questions about the state, and lacks an answer to those about the step that led there.
struct StateOnly<'a> {
    semantics: &'a Semantics,
    values: &'a Values,
}

impl Host for StateOnly<'_> {
    fn read(&mut self, _terms: &mut Terms, cell: CellId, looks_back: bool) -> (Term, Term) {
        match self.semantics.model.cells().get(cell.index()) {
            Some(declared) if declared.role != Role::Temporary && !looks_back => (self.values[cell], TRUE),
            _ => (FALSE, FALSE),
        }
    }

    fn answer(&mut self, terms: &mut Terms, query: u32, arguments: &[Term], looks_back: bool) -> (Term, Term) {
        let argument = arguments.first().and_then(|&argument| terms.as_constant(argument));
        match (Predicate::from_query(query), argument) {
            (Predicate::At, Some(location)) if !looks_back => {
                (frame::is_at(terms, self.semantics, self.values, (location as usize).into()), TRUE)
            }
            _ => (FALSE, FALSE),
        }
    }
}
