//! Animation with state merging: all runs along a sequence of inputs stay one set of terms, locations included.
//!
//! Nothing branches unless the caller asks, so the interleavings of the system's own steps do not multiply. The price
//! is an over-approximation: what is ruled out here is impossible, but what remains is for the engines to settle.

use super::{Animator, too_hard};
use crate::base::error::Result;
use crate::base::{OrderedSet, limits};
use crate::criteria::facts::Predicate;
use crate::model::Model;
use crate::model::lang::code::Expr;
use crate::model::lang::program::{ActionId, CellId, Cells, Role, TagId};
use crate::semantics::Semantics;
use crate::semantics::effects::Effect;
use crate::semantics::step::Choice;
use crate::semantics::symbolic::{
    Assignment, Executor, FALSE, Frame, Host, Meaning, TRUE, Term, Terms, Unrolling, Values, frame,
};

/// This many steps without an input are unrolled in a row. Longer sequences are summarised by a havoc.
const MAX_UNROLLED_OWN_STEPS: usize = 12;

/// The runs of an unrolling that satisfy a path condition.
#[derive(Clone)]
pub struct Runs {
    unrolling: Unrolling,
    condition: Term,
    /// False once a havoc has replaced some steps.
    is_exact: bool,
}

impl Animator<'_> {
    pub(super) fn initial_runs(&mut self) -> Runs {
        let unrolling = Unrolling::new(&mut self.terms, self.semantics, &self.semantics.initial_state());
        Runs { unrolling, condition: TRUE, is_exact: true }
    }

    /// Queries about different runs have little in common, so the solver may restart before each.
    fn solve_alone(&mut self, condition: Term) -> Result<Option<Assignment>> {
        self.decider.restart_if_bloated();
        self.solve(&[condition])
    }

    /// Those of `runs` that meet `condition`, if there are any.
    fn restricted(&mut self, runs: Runs, condition: Term) -> Result<Option<Runs>> {
        let condition = self.terms.and(runs.condition, condition);
        Ok(self.solve_alone(condition)?.map(|_| Runs { condition, ..runs }))
    }

    /// `runs` after one more step, which need not be possible, and for each tag the condition that the step has it.
    fn stepped(&mut self, runs: &Runs, input: Option<ActionId>) -> Result<(Runs, Vec<Term>)> {
        let (epoch, before) = (self.terms.fresh_number(), &runs.unrolling.end);
        let (frame, is_step) =
            Frame::with_input(&mut self.terms, self.semantics, before, epoch, input, Model::observed_input);
        let exceeds_unwinding = frame.exceeds_unwinding(&mut self.terms);
        let overruns = self.terms.and(exceeds_unwinding, runs.condition);
        if self.solve_alone(overruns)?.is_some() {
            return Err(too_hard());
        }

        let tags = 0..self.semantics.model.program().tags.len();
        let has_tag = tags.map(|tag| frame.log.when(&Effect::Tag(tag.into()))).collect();
        let mut next = Runs { condition: self.terms.and(runs.condition, is_step), ..runs.clone() };
        next.unrolling.push(frame);
        Ok((next, has_tag))
    }

    /// Splits the runs after a step with `input` by the set of tags that the step has. The sets are sorted.
    pub(super) fn split_by_tags(&mut self, runs: &Runs, input: ActionId) -> Result<Vec<(Vec<TagId>, Runs)>> {
        let (next, has_tag) = self.stepped(runs, Some(input))?;
        let (mut cases, mut remaining) = (Vec::new(), next.condition);
        while let Some(mut solution) = self.solve_alone(remaining)? {
            let tags = (0..has_tag.len()).filter(|&tag| solution.holds(&self.terms, has_tag[tag]));
            let tags: Vec<TagId> = tags.map(TagId::from).collect();
            let is_this_case = solution.as_condition(&mut self.terms, &has_tag);
            remaining = self.terms.and_not(remaining, is_this_case);
            cases.push((tags, Runs { condition: self.terms.and(next.condition, is_this_case), ..next.clone() }));
            if cases.len() > limits::UNFOLDINGS {
                return Err(too_hard());
            }
        }
        cases.sort_by(|(ours, _), (theirs, _)| ours.cmp(theirs));
        Ok(cases)
    }

    /// The runs after a step with `input` that has or lacks each of `tags`, if there are any.
    pub(super) fn after_input(&mut self, runs: &Runs, input: ActionId, tags: &[(TagId, bool)]) -> Result<Option<Runs>> {
        let (next, has_tag) = self.stepped(runs, Some(input))?;
        let signs: Vec<Term> = tags.iter().map(|&(tag, wanted)| self.terms.is(has_tag[tag.index()], wanted)).collect();
        let has_the_tags = self.terms.all(signs);
        self.restricted(next, has_the_tags)
    }

    /// Those of `runs` whose last state may satisfy `condition`, an observer's expression over `cells`.
    pub(super) fn satisfying(&mut self, runs: &Runs, condition: &Expr, cells: &Cells) -> Result<Option<Runs>> {
        let mut may_hold = TRUE;
        for conjunct in condition.conjuncts() {
            let host = StateOnly { semantics: self.semantics, values: &runs.unrolling.end };
            let mut executor = Executor::new(&mut self.terms, self.semantics, cells, host);
            let holds = executor.holds_purely(conjunct, true);
            let (lacking, overrun) = (executor.lacking, executor.log.overrun);
            let is_not_refuted = self.terms.any([holds, lacking, overrun]);
            may_hold = self.terms.and(may_hold, is_not_refuted);
        }
        self.restricted(runs.clone(), may_hold)
    }

    /// `runs` after any number of steps without an input. Such steps write no other cells than `own_cells`.
    pub(super) fn after_own_steps(&mut self, runs: &Runs, own_cells: &OrderedSet<CellId>) -> Result<Runs> {
        if own_cells.is_empty() {
            return Ok(runs.clone());
        }
        let (mut earlier, mut last) = (Vec::new(), runs.clone());
        while runs.is_exact && earlier.len() < MAX_UNROLLED_OWN_STEPS {
            let (next, _) = self.stepped(&last, None)?;
            if self.solve_alone(next.condition)?.is_none() {
                return Ok(earlier.into_iter().rfold(last, |longer, shorter| self.merged(shorter, longer)));
            }
            earlier.push(std::mem::replace(&mut last, next));
        }

        let (epoch, cells) = (self.terms.fresh_number(), self.semantics.model.cells());
        let mut havoc = Runs { is_exact: false, ..runs.clone() };
        for &cell in own_cells {
            havoc.unrolling.end[cell] = self.terms.unknown(Meaning::Cell(cell), epoch, &cells[cell].ty);
        }
        Ok(havoc)
    }

    /// The union of two sets of runs.
    pub(super) fn merged(&mut self, first: Runs, second: Runs) -> Runs {
        let is_first = self.terms.flag(Meaning::Anything(0), self.terms.fresh_number());
        Runs {
            unrolling: Unrolling::merged(&mut self.terms, is_first, &first.unrolling, &second.unrolling),
            condition: self.terms.choice(is_first, first.condition, second.condition),
            is_exact: first.is_exact && second.is_exact,
        }
    }

    /// The path of one of `runs`, which has not been replayed. After a havoc there is none.
    pub(super) fn example(&mut self, runs: &Runs) -> Result<Option<Vec<Choice>>> {
        let solution = self.solve_alone(runs.condition)?.filter(|_| runs.is_exact);
        Ok(solution.map(|mut solution| runs.unrolling.path(&self.terms, self.semantics, &mut solution).collect()))
    }
}

/// Answers questions about the state, and lacks an answer to those about the step that led to it.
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
