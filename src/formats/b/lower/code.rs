//! Writes terms as the model's code.
//!
//! Code is a tree, and terms share their parts. So a part that is used several times goes into a temporary, at the
//! innermost term that every use lies within: its immediate dominator.

use crate::base::Map;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::formats::b::evaluate::{Connective, Fork, Logic};
use crate::formats::b::terms::{Operator, Term, Terms};
use crate::model::lang::check::Checker;
use crate::model::lang::code::{Expr, ExprKind, Place, Stmt, Subscript};
use crate::model::lang::forks::{self, Arm};
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::program::{Cell, CellId};
use crate::model::lang::types::{Interval, Type};

/// Stands for the whole piece of code, as a dominator.
const WHOLE: usize = usize::MAX;
/// A smaller term is quicker to work out again than to keep.
const LEAST_KEPT: u32 = 3;
/// A kept term may be worked out where it is not needed. So one that may overflow is repeated instead, up to this size.
const MOST_REPEATED: u32 = 64;

pub struct Coder<'a> {
    pub checker: &'a mut Checker,
    terms: &'a Terms,
    /// The cell of each unknown.
    cells: Map<usize, CellId>,
    /// For each dominator in the piece at hand, the nodes that are kept before it.
    to_keep: Map<usize, Vec<usize>>,
    kept: Map<usize, CellId>,
    temporaries: usize,
    span: Span,
}

impl<'a> Coder<'a> {
    pub fn new(checker: &'a mut Checker, terms: &'a Terms, span: &Span) -> Self {
        let (cells, to_keep, kept) = Default::default();
        Coder { checker, terms, cells, to_keep, kept, temporaries: 0, span: span.clone() }
    }

    /// Says that the `unknowns` are these `cells`.
    pub fn place(&mut self, unknowns: &[Term], cells: impl IntoIterator<Item = CellId>) {
        self.cells.extend(unknowns.iter().zip(cells).filter_map(|(unknown, cell)| Some((unknown.node()?, cell))));
    }

    /// Begins a piece of code that works out the `roots`, and gives its first statements. It ends the piece before it.
    pub fn begin(&mut self, roots: &[Term], span: &Span) -> Result<Vec<Stmt>> {
        let cone = self.terms.cone(roots);
        // For each node, its immediate dominator, and whether it has several uses.
        let mut dominators: Map<usize, (usize, bool)> = Map::default();
        let users = cone.iter().rev().map(|&node| (node, self.terms.form(node).1));
        for (user, operands) in [(WHOLE, roots)].into_iter().chain(users) {
            let is_large = |node: &usize| self.terms.facts(*node).size >= LEAST_KEPT;
            for node in operands.iter().filter_map(|operand| operand.node()).filter(is_large) {
                let joint = dominators.get(&node).map(|&(earlier, _)| (common(&dominators, earlier, user), true));
                dominators.insert(node, joint.unwrap_or((user, false)));
            }
        }
        (self.to_keep, self.kept, self.temporaries, self.span) = (Map::default(), Map::default(), 0, span.clone());
        for node in cone {
            let facts = self.terms.facts(node);
            if let Some(&(dominator, true)) =
                dominators.get(&node).filter(|_| !facts.may_overflow || facts.size > MOST_REPEATED)
            {
                self.to_keep.entry(dominator).or_default().push(node);
            }
        }
        self.keep_before(WHOLE)
    }

    fn keep_before(&mut self, dominator: usize) -> Result<Vec<Stmt>> {
        let mut statements = Vec::new();
        for node in self.to_keep.get(&dominator).cloned().unwrap_or_default() {
            let value = self.compute(node)?;
            let cell = self.hold(Term::Node(node), value, &mut statements)?;
            self.kept.insert(node, cell);
        }
        Ok(statements)
    }

    /// Adds a statement that puts `value`, the code of `term`, in a temporary.
    pub fn hold(&mut self, term: Term, value: Expr, statements: &mut Vec<Stmt>) -> Result<CellId> {
        let range = self.terms.range(term);
        let is_word = !Interval::INT.includes(range) && Type::word().bounds().includes(range);
        let (name, ty) = if is_word { ("a set", Type::word()) } else { ("a value", Type::INT) };
        self.temporaries += 1;
        let cell = self.checker.scratch(format!("{name} #{}", self.temporaries), &ty, &self.span)?;
        statements.push(Stmt::set(cell, value, &self.span));
        Ok(cell)
    }

    /// The code of a term within the roots of the piece at hand.
    pub fn expr(&mut self, term: Term) -> Result<Expr> {
        self.checker.count_nodes(1, &self.span)?;
        match term {
            Term::Known(value) => Ok(Expr::constant(value, &self.span)),
            Term::Node(node) => match self.cells.get(&node).or(self.kept.get(&node)) {
                Some(&cell) => Ok(Expr::cell(cell, &self.span)),
                None => self.compute(node),
            },
        }
    }

    fn compute(&mut self, node: usize) -> Result<Expr> {
        let (setup, terms) = (self.keep_before(node)?, self.terms);
        let span = &terms.facts(node).span.clone().unwrap_or_else(|| self.span.clone());
        let expr = match terms.form(node) {
            (Operator::Unary(operator), &[operand]) => unary(operator, self.expr(operand)?, span),
            (Operator::Binary(operator), &[left, right]) => {
                Expr::binary(operator, self.expr(left)?, self.expr(right)?, span)
            }
            (Operator::All, operands) => Expr::all(self.each(operands)?, span),
            (Operator::Any, operands) => Expr::any(self.each(operands)?, span),
            (Operator::If, &[condition, then, otherwise]) => {
                Expr::conditional(self.expr(condition)?, self.expr(then)?, self.expr(otherwise)?, span)
            }
            (Operator::Pick, [index, options @ ..]) => self.pick(*index, options)?,
            _ => unreachable!("each unknown has a cell"),
        };
        Ok(expr.after(setup))
    }

    fn each(&mut self, terms: &[Term]) -> Result<Vec<Expr>> {
        terms.iter().map(|&term| self.expr(term)).collect()
    }

    fn pick(&mut self, index: Term, options: &[Term]) -> Result<Expr> {
        let (position, bounds) = (self.expr(index)?, Interval::counting(options.len()));
        if let Some(table) = options.iter().map(|option| option.known()).collect() {
            // The solver may run code in states that break the invariant, which the index's range rests on.
            return Ok(Expr::lookup(
                table,
                position.with_constant(Binary::Min, bounds.high).with_constant(Binary::Max, 0),
            ));
        }
        let cells = Vec::from_iter(options.iter().filter_map(|option| option.node()).map(|node| self.cells[&node]));
        let stride = cells[1].0.wrapping_sub(cells[0].0);
        if cells[0] < cells[1] && cells.windows(2).all(|both| both[1].0.wrapping_sub(both[0].0) == stride) {
            let place = Place { base: cells[0], subscripts: vec![Subscript { index: position, bounds, stride }] };
            return Ok(Expr::new(ExprKind::Element(place), &self.span));
        }
        let mut setup = Vec::new();
        let position = Expr::cell(self.hold(index, position, &mut setup)?, &self.span);
        self.checker.count_nodes(cells.len(), &self.span)?;
        Ok(bisected(&position, 0, &cells).after(setup))
    }

    /// A condition with its connectives as they are written. The criteria evaluate its parts one by one, so each atom
    /// is a piece of its own.
    pub fn logic(&mut self, Logic { truth, connective, span }: &Logic) -> Result<Expr> {
        let mut each = |parts: &[Logic]| parts.iter().map(|part| self.logic(part)).collect::<Result<Vec<_>>>();
        match connective {
            Connective::All(parts) => Ok(Expr::all(each(parts)?, span)),
            Connective::Any(parts) => Ok(Expr::any(each(parts)?, span)),
            Connective::Not(inner) => Ok(Expr::unary(Unary::Not, self.logic(inner)?, span)),
            Connective::Atom => self.atom(*truth, span),
            Connective::Check(message) => {
                let holds = self.atom(*truth, span)?;
                self.check(holds, message, span)
            }
        }
    }

    /// A condition that no criterion splits, and that items name by the text of `span`.
    fn atom(&mut self, truth: Term, span: &Span) -> Result<Expr> {
        let setup = self.begin(&[truth], span)?;
        let expr = Expr { span: span.clone(), ..self.expr(truth)?.after(setup) };
        Ok(match &expr.kind {
            ExprKind::All(_) | ExprKind::Any(_) | ExprKind::Unary(..) => expr.nonzero(),
            ExprKind::Binary(_, left, _) if left.span.key() != span.key() => expr.nonzero(),
            _ => expr,
        })
    }

    /// Code that gives 1 where `holds` does, and is a model error elsewhere.
    pub fn check(&mut self, holds: Expr, message: &str, span: &Span) -> Result<Expr> {
        let name = format!("{}{message}", Cell::ASSERTION_MARK);
        let cell = self.checker.scratch(name, &Type::Int(Interval::point(1)), span)?;
        Ok(Expr::new(ExprKind::Assign(Place::of(cell), holds.into()), span))
    }

    /// The decisions as `if`s that do nothing. They only show the criteria which way a step goes.
    pub fn decisions(&mut self, list: &[Fork], within: Option<Arm>) -> Result<Vec<Stmt>> {
        let mut statements = Vec::new();
        for Fork { condition, branches, arms: [otherwise, then] } in list {
            let (decision, forks) = (self.checker.program.add_decision(), &mut self.checker.program.forks);
            let fork = branches.clone().map(|(conditions, is_chained)| {
                let span = condition.span.clone();
                forks.all.push(forks::Fork {
                    span,
                    function: None,
                    within,
                    conditions,
                    is_chained,
                    is_untraced: [false; 2],
                })
            });
            fork.into_iter().for_each(|fork| forks.add_copy(fork, decision));
            statements.push(Stmt::If {
                decision,
                condition: self.logic(condition)?,
                then: self.decisions(then, fork.map(|fork| (fork, true)))?,
                otherwise: self.decisions(otherwise, fork.map(|fork| (fork, false)))?,
            });
        }
        Ok(statements)
    }
}

/// The nearest dominator of two nodes. A dominator has a higher number than the nodes within it.
fn common(dominators: &Map<usize, (usize, bool)>, mut one: usize, mut other: usize) -> usize {
    while one != other {
        (one, other) = (dominators[&one.min(other)].0, one.max(other));
    }
    one
}

fn unary(operator: Unary, operand: Expr, span: &Span) -> Expr {
    match operand.kind {
        ExprKind::Binary(inner, left, right) if operator == Unary::Not && inner.is_comparison() => {
            Expr::binary(inner.opposite().expect("it is a comparison"), *left, *right, span)
        }
        _ => Expr::unary(operator, operand, span),
    }
}

/// Reads the cell at `position`, where the first of the `cells` has the position `first`.
fn bisected(position: &Expr, first: usize, cells: &[CellId]) -> Expr {
    let (lower, upper) = cells.split_at(cells.len() / 2);
    if lower.is_empty() {
        return Expr::cell(upper[0], &position.span);
    }
    let middle = first + lower.len();
    let is_lower = position.clone().with_constant(Binary::Less, middle as i64);
    Expr::conditional(is_lower, bisected(position, first, lower), bisected(position, middle, upper), &position.span)
}
