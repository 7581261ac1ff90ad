//! Symbolic execution of checked code. Both sides of each branch run under opposite path conditions and are merged, so
//! paths never multiply. It mirrors `lang::evaluate` and `semantics::machine`: each fault and effect there has a
//! condition here.

mod expressions;
mod places;
mod recording;
mod statements;

pub use self::statements::MAX_SYMBOLIC_ITERATIONS;
use crate::base::OrderedMap;
use crate::model::EdgeId;
use crate::model::lang::code::Expr;
use crate::model::lang::program::{CellId, Cells};
use crate::model::lang::types::Interval;
use crate::semantics::Semantics;
use crate::semantics::symbolic::log::Log;
use crate::semantics::symbolic::terms::{FALSE, TRUE, Term, Terms, Values};

/// Supplies the values and answers that the code does not compute itself.
pub trait Host {
    /// The value of a cell that the code has not assigned, and the condition under which it has one.
    fn read(&mut self, terms: &mut Terms, cell: CellId, looks_back: bool) -> (Term, Term);

    /// The answer to a query, and the condition under which there is one.
    fn answer(&mut self, _terms: &mut Terms, _query: u32, _arguments: &[Term], _looks_back: bool) -> (Term, Term) {
        (FALSE, TRUE)
    }
}

impl Host for &Values {
    fn read(&mut self, _terms: &mut Terms, cell: CellId, _looks_back: bool) -> (Term, Term) {
        (self[cell], TRUE)
    }
}

pub struct Executor<'a, H> {
    terms: &'a mut Terms,
    semantics: &'a Semantics,
    cells: &'a Cells,
    host: H,
    pub assigned: OrderedMap<CellId, Term>,
    /// The path condition of the code that is being executed.
    pub(super) live: Term,
    pub log: Log,
    /// The edge whose effects are logged.
    watched: Option<EdgeId>,
    /// The condition under which the code read a value or an answer that the host lacks.
    pub lacking: Term,
    /// Whether execution is inside `old(..)`.
    looks_back: bool,
    /// Whether it is inside an `ExprKind::Attempt`.
    is_attempting: bool,
    /// For each read so far, the variables on whose values before the step it depends, and under what condition.
    trail: Vec<(CellId, Term)>,
}

impl<'a, H: Host> Executor<'a, H> {
    pub fn new(terms: &'a mut Terms, semantics: &'a Semantics, cells: &'a Cells, host: H) -> Self {
        Executor {
            terms,
            semantics,
            cells,
            host,
            assigned: OrderedMap::default(),
            live: TRUE,
            log: Log::default(),
            watched: None,
            lacking: FALSE,
            looks_back: false,
            is_attempting: false,
            trail: Vec::new(),
        }
    }

    /// The condition that `condition` evaluates to `wanted` without a fault. Neither effects nor faults are logged.
    pub fn holds_purely(&mut self, condition: &Expr, wanted: bool) -> Term {
        let watched = self.watched.take();
        let earlier_fault = std::mem::replace(&mut self.log.fault, FALSE);
        let value = self.value(condition);
        let fault = std::mem::replace(&mut self.log.fault, earlier_fault);
        self.watched = watched;

        let is_wanted = self.terms.is(value, wanted);
        self.terms.and_not(is_wanted, fault)
    }

    /// Logs a fault on the current path unless `condition` holds.
    fn require(&mut self, condition: Term) {
        let fails = self.terms.and_not(self.live, condition);
        self.log.fault = self.terms.or(self.log.fault, fails);
    }

    fn require_within(&mut self, term: Term, bounds: Interval) -> Term {
        let is_within = self.terms.within(term, bounds);
        self.require(is_within);
        self.terms.narrowed(term, bounds)
    }

    /// Unpacks a host's answer, and notes where it is lacking.
    fn hosted(&mut self, (value, is_there): (Term, Term)) -> Term {
        let lacks = self.terms.and_not(self.live, is_there);
        self.lacking = self.terms.or(self.lacking, lacks);
        value
    }

    /// Runs code that is reached only under `condition`. A `return` within it ends nothing outside.
    fn under<T>(&mut self, condition: Term, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.live;
        self.live = self.terms.and(outer, condition);
        let result = run(self);
        self.live = outer;
        result
    }
}

pub struct Guard {
    pub holds: Term,
    /// The number of the channel's cell, if the edge has a channel.
    pub channel: Term,
}

impl<'a> Executor<'a, &'a Values> {
    /// An executor for the code of `edge` in the state `values`, with its arguments and selected values `bound`.
    pub fn for_edge(
        terms: &'a mut Terms,
        semantics: &'a Semantics,
        values: &'a Values,
        edge: EdgeId,
        bound: &[Term],
    ) -> Self {
        let assigned = semantics.model.edges[edge].bound.iter().copied().zip(bound.iter().copied()).collect();
        Executor { assigned, watched: Some(edge), ..Executor::new(terms, semantics, semantics.model.cells(), values) }
    }

    /// Evaluates the edge's guard and, where that holds, its channel.
    pub fn run_guard(&mut self, edge: EdgeId) -> Guard {
        let edge = &self.semantics.model.edges[edge];
        let holds = self.value(&edge.guard);

        self.live = holds;
        self.note_cases(edge.decision, TRUE);
        let channels = edge.sync.as_ref().map(|sync| self.locate(&sync.channel)).unwrap_or_default();
        self.live = TRUE;

        let mut channel = None;
        for (cell, when) in channels {
            let number = self.terms.constant(i64::from(cell.0));
            channel = Some(channel.map_or(number, |other| self.terms.choice(when, number, other)));
        }
        Guard { holds, channel: channel.unwrap_or(FALSE) }
    }
}
