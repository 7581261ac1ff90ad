//! The code of the edges: one for each operation, and those that choose the initial state.

use std::sync::Arc;

use super::Cells;
use super::code::Coder;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::{Map, limits};
use crate::formats::b::evaluate::MORE_MEMBERS;
use crate::formats::b::slips::{self, Slip};
use crate::formats::b::step::{Assignment, Overflow, Signature, Step};
use crate::formats::b::syntax::Operation;
use crate::formats::b::terms::{FALSE, TRUE, Term};
use crate::model::faults::Change;
use crate::model::foreign::ForeignCode;
use crate::model::lang::ast::Name;
use crate::model::lang::check::Checker;
use crate::model::lang::code::{Expr, ExprKind, Place, Stmt};
use crate::model::lang::program::{ActionId, CellId, Direction};
use crate::model::lang::types::{self, Interval, Type};
use crate::model::syntax::UniqueNames;
use crate::model::{Candidates, Edge};

#[derive(Clone)]
pub struct OperationCode {
    pub cells: Arc<Cells>,
    /// The operation's position in the system.
    pub number: usize,
    pub signature: Arc<Signature>,
    pub overflow: Overflow,
    pub slip: Option<Arc<Slip>>,
}

impl OperationCode {
    fn operation(&self) -> &Operation {
        &self.cells.store.system.operations[self.number]
    }

    fn step(&self, overflow: Overflow) -> Result<Step> {
        let faulty = self.slip.as_ref().map(|slip| slip.made_in(self.operation()));
        Ok(self.cells.store.step(faulty.as_ref().unwrap_or(self.operation()), Some(&self.signature), overflow)?.0)
    }

    /// Whether the operation can do without the invariant's ranges. It cannot if it lists `1..n`, or chooses from that.
    fn can_be_wide(&self) -> bool {
        let outline = |step: Step| {
            let limits_met = step.failures().filter(|message| message.ends_with(MORE_MEMBERS)).count();
            (limits_met, Vec::from_iter(step.choices.into_iter().map(|choice| choice.layout.ty)))
        };
        self.step(Overflow::Wide).map(outline).ok() == self.step(Overflow::Narrow).map(outline).ok()
    }

    /// Code for the arguments that can enable `edge`, if they are few in each state and too many over all states.
    fn candidates(&self, checker: &mut Checker, edge: &Edge) -> Result<Option<Box<Candidates>>> {
        let count = |checker: &Checker, cells: &[CellId]| types::valuation_count(&checker.program.types_of(cells));
        let is_wide = count(checker, &edge.bound) > limits::NARROW_VALUATIONS;
        let Some(step) = is_wide.then(|| self.cells.store.candidates(self.operation(), &self.signature)).flatten()
        else {
            return Ok(None);
        };
        let tries = step.choices.iter().map(|choice| choice.layout.ty.positions());
        if tries.fold(count(checker, edge.selects()), u64::saturating_mul) > limits::NARROW_VALUATIONS {
            return Ok(None);
        }
        let (mut coder, indices, holds) = self.cells.coder(checker, &step, &[], &edge.span)?;
        let mut statements = coder.begin(&step.results, &edge.span)?;
        for (&cell, &argument) in edge.bound.iter().zip(&step.results) {
            statements.push(Stmt::set(cell, coder.expr(argument)?, &edge.span));
        }
        let code = Expr::all(vec![holds, Expr::constant(1, &edge.span).after(statements)], &edge.span);
        Ok(Some(Candidates { indices, code }.into()))
    }

    /// The conditions under which the variables that the operation mentions lie within their layouts.
    fn range_checks(&self, coder: &mut Coder, span: &Span) -> Result<Vec<Expr>> {
        let (store, mut checks) = (&self.cells.store, Vec::new());
        for (position, held) in
            store.held.iter().enumerate().filter(|(_, held)| self.operation().body.mentions(&[held.symbol]))
        {
            let integers =
                self.cells.of(position).zip(&*held.layout.scalars).filter(|(_, ty)| matches!(ty, Type::Int(_)));
            for (cell, Interval { low, high }) in integers.map(|(cell, ty)| (cell, ty.bounds())) {
                let parts = [Expr::cell(cell, span), Expr::constant(low, span), Expr::constant(high, span)];
                let is_within = Expr::new(ExprKind::Within(parts.into()), span);
                checks.push(coder.check(is_within, "a variable is out of its range", span)?);
            }
        }
        Ok(checks)
    }
}

impl ForeignCode for OperationCode {
    fn lower(&self, checker: &mut Checker, edge: &mut Edge) -> Result<()> {
        let step = self.step(self.overflow)?;
        let output = checker.program.action_named(Direction::Output, &self.operation().name.text);
        let (mut coder, selects, guard) = self.cells.coder(checker, &step, &edge.bound, &edge.span)?;
        edge.bound.extend(selects);
        edge.guard = guard;
        if self.overflow == Overflow::Noted {
            edge.update = coder.decisions(&step.forks, None)?;
        } else if self.overflow == Overflow::Narrow {
            let checks = self.range_checks(&mut coder, &edge.span)?;
            edge.guard = Expr::all([checks, vec![edge.guard.clone()]].concat(), &edge.guard.span);
        }
        edge.update.extend(self.cells.update(&mut coder, &step, output, &edge.span)?);
        if self.overflow == Overflow::Noted {
            edge.candidates = self.candidates(checker, edge)?;
        }
        Ok(())
    }

    fn widened(&self) -> Arc<dyn ForeignCode> {
        let overflow = if self.can_be_wide() { Overflow::Wide } else { Overflow::Narrow };
        Arc::new(OperationCode { overflow, ..self.clone() })
    }

    fn slips(&self) -> Vec<(Change, Span, Arc<dyn ForeignCode>)> {
        let with_code = |slip: Slip| {
            let (change, span) = (slip.change.clone(), slip.span.clone());
            (change, span, Arc::new(OperationCode { slip: Some(slip.into()), ..self.clone() }) as Arc<dyn ForeignCode>)
        };
        slips::list(self.operation(), &self.cells.store.system).into_iter().map(with_code).collect()
    }

    fn text(&self) -> String {
        self.operation().body.span.in_one_line()
    }
}

/// An edge that leads to initial states. It is the system's own, and has no faults.
#[derive(Clone)]
pub enum SetupCode {
    /// Some states that have been listed: the number of the first, and each cell with its value in each of them.
    Listed(usize, Vec<(CellId, Arc<[i64]>)>),
    Chosen(Arc<Cells>, Arc<Step>),
}

impl SetupCode {
    /// Each edge has so few states that a search tries them all.
    pub fn listed(cells: &Cells, states: &[&Vec<i64>]) -> Vec<SetupCode> {
        const MOST: usize = limits::NARROW_VALUATIONS as usize;
        let varies = |&(column, _): &(usize, CellId)| states.iter().any(|state| state[column] != states[0][column]);
        let columns = Vec::from_iter(cells.columns().filter(varies));
        let edge = |(number, some): (usize, &[&Vec<i64>])| {
            let table = |&(column, cell): &(usize, CellId)| (cell, some.iter().map(|state| state[column]).collect());
            SetupCode::Listed(number * MOST + 1, columns.iter().map(table).collect())
        };
        states.chunks(MOST).enumerate().map(edge).collect()
    }
}

impl ForeignCode for SetupCode {
    fn lower(&self, checker: &mut Checker, edge: &mut Edge) -> Result<()> {
        let span = &edge.span.clone();
        match self {
            SetupCode::Listed(first, columns) => {
                let numbers = Interval::new(*first as i64, (first + columns[0].1.len() - 1) as i64);
                let number = checker.bindable(&Name::new("state", span), &Type::Int(numbers))?;
                let entry =
                    |table: &Arc<[i64]>| Expr::lookup(table.clone(), Expr::cell(number, span).plus(-numbers.low));
                edge.bound.push(number);
                edge.update = columns.iter().map(|(cell, table)| Stmt::set(*cell, entry(table), span)).collect();
            }
            SetupCode::Chosen(cells, step) => {
                let (mut coder, selects, guard) = cells.coder(checker, step, &[], span)?;
                (edge.bound, edge.guard) = (selects, guard);
                edge.update = cells.update(&mut coder, step, None, span)?;
            }
        }
        Ok(())
    }

    fn widened(&self) -> Arc<dyn ForeignCode> {
        Arc::new(self.clone())
    }

    fn slips(&self) -> Vec<(Change, Span, Arc<dyn ForeignCode>)> {
        Vec::new()
    }

    fn text(&self) -> String {
        String::new()
    }
}

impl Cells {
    /// A coder for `step`, the cells of the values that it selects, and its guard.
    fn coder<'a>(
        &self,
        checker: &'a mut Checker,
        step: &'a Step,
        arguments: &[CellId],
        span: &Span,
    ) -> Result<(Coder<'a>, Vec<CellId>, Expr)> {
        let (mut coder, mut selects) = (Coder::new(checker, &step.terms, span), Vec::new());
        step.state.iter().enumerate().for_each(|(position, unknowns)| coder.place(unknowns, self.of(position)));
        coder.place(&step.arguments, arguments.iter().copied());
        // A test tells the selected values of a step by their names.
        let mut names = UniqueNames::new('#');
        for choice in &step.choices {
            let whole = coder
                .checker
                .bindable(&Name::new(&names.take(&choice.name.text), &choice.name.span), &choice.layout.ty)?;
            let cells = Vec::from_iter(coder.checker.program.scalars_of(whole));
            coder.place(&choice.cells, cells.iter().copied());
            selects.extend(cells);
        }
        let guard = coder.logic(&step.guard)?;
        Ok((coder, selects, guard))
    }

    fn update(&self, coder: &mut Coder, step: &Step, output: Option<ActionId>, span: &Span) -> Result<Vec<Stmt>> {
        let mut assignments = Vec::new();
        for write in &step.writes {
            let unknown = |offset: usize| step.state.get(write.held).map_or(FALSE, |unknowns| unknowns[offset]);
            let cells = self.of(write.held).zip(&write.cells).enumerate();
            assignments.extend(cells.map(|(offset, (cell, &assignment))| (cell, unknown(offset), assignment)));
            let marking = Assignment { when: write.outgrows, value: TRUE };
            assignments.extend(self.marks[write.held].map(|mark| (mark, FALSE, marking)));
        }
        assignments.retain(|(.., assignment)| assignment.when != FALSE);
        let assigned = Vec::from_iter(assignments.iter().flat_map(|(.., own)| [own.when, own.value]));
        let traps = Vec::from_iter(step.traps.iter().map(|trap| trap.when));

        let mut statements = coder.begin(&[&traps[..], &step.results, &assigned].concat(), span)?;
        for trap in &step.traps {
            let is_safe = coder.expr(trap.when)?.negated();
            statements.push(Stmt::Expr(coder.check(is_safe, &trap.message, &trap.span)?));
        }
        if let Some(output) = output {
            for (cell, &result) in
                coder.checker.program.actions[output].parameters.clone().into_iter().zip(&step.results)
            {
                statements.push(Stmt::set(cell, coder.expr(result)?, span));
            }
            statements.push(Stmt::Emit(output));
        }

        // All values are those of the old state, so a cell that a later assignment reads must wait until the end.
        let (last_readers, mut postponed) = (last_readers(step, &assigned), Vec::new());
        for (position, (cell, unknown, Assignment { when, value })) in assignments.into_iter().enumerate() {
            let (mut condition, mut new) = (coder.expr(when)?, coder.expr(value)?);
            let must_wait = last_readers.get(&unknown).is_some_and(|&reader| reader / 2 > position);
            if must_wait && when != TRUE {
                condition = Expr::cell(coder.hold(when, condition, &mut statements)?, span);
            }
            if must_wait && value.known().is_none() {
                new = Expr::cell(coder.hold(value, only_if(condition.clone(), new), &mut statements)?, span);
            }
            let assignment = only_if(condition, Expr::new(ExprKind::Assign(Place::of(cell), new.into()), span));
            if must_wait { &mut postponed } else { &mut statements }.push(Stmt::Expr(assignment));
        }
        Ok([statements, postponed].concat())
    }
}

fn only_if(condition: Expr, expr: Expr) -> Expr {
    let span = expr.span.clone();
    Expr::conditional(condition, expr, Expr::constant(0, &span), &span)
}

/// For each node within the `roots`, the position of the last root that has it.
fn last_readers(step: &Step, roots: &[Term]) -> Map<Term, usize> {
    let mut readers = Map::default();
    for (position, &root) in roots.iter().enumerate().rev() {
        let mut waiting = vec![root];
        while let Some(term) = waiting.pop() {
            if let Some(node) = term.node().filter(|_| !readers.contains_key(&term)) {
                readers.insert(term, position);
                waiting.extend(step.terms.form(node).1);
            }
        }
    }
    readers
}
