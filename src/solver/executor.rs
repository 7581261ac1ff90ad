//! Runs checked code on terms. Both sides of each branch run, under opposite conditions, so paths never multiply.
//! It mirrors `lang::evaluate` and `semantics::machine`: each fault and effect there has a condition here.

use super::terms::{FALSE, Meaning, Node, TRUE, Term, Terms};
use crate::base::{Map, OrderedMap};
use crate::lang::analysis::{self, Accesses};
use crate::lang::code::{Expr, ExprKind, Place, Stmt};
use crate::lang::operators::{Binary, Unary};
use crate::lang::program::{ActionId, Cell, CellId, DecisionId, Role};
use crate::lang::types::{Interval, Type};
use crate::model::EdgeId;
use crate::semantics::Semantics;
use crate::semantics::effects::Effect;

/// Turns of a loop whose end depends on unknowns, and of one whose end does not.
const OPEN_TURNS: usize = 40;
const FIXED_TURNS: usize = 5_000;

/// An input or output that the step has under a condition.
#[derive(Clone)]
pub struct Sending {
    pub when: Term,
    pub action: ActionId,
    pub arguments: Vec<Term>,
}

/// What some code did, each thing with the condition under which it did.
#[derive(Clone, Default)]
pub struct Log {
    pub effects: OrderedMap<Effect, Term>,
    pub sendings: Vec<Sending>,
    pub fault: Term,
    /// A loop went on for longer than it was followed, so nothing after it is exact.
    pub overrun: Term,
    /// For each cell, when each edge was the last to assign it.
    pub writers: Map<CellId, Vec<(EdgeId, Term)>>,
    /// For each cell that was assigned, when its value comes from each variable's value before the step.
    pub origins: Map<CellId, Vec<(CellId, Term)>>,
}

impl Log {
    pub fn note(&mut self, terms: &mut Terms, effect: Effect, when: Term) {
        if when != FALSE {
            let known = self.effects.entry(effect).or_insert(FALSE);
            *known = terms.or(*known, when);
        }
    }

    pub fn when(&self, effect: &Effect) -> Term {
        self.effects.get(effect).copied().unwrap_or(FALSE)
    }
}

/// What the code's surroundings hold.
pub trait Host {
    /// The value of a cell that the code has not assigned, and the condition under which it has one.
    fn read(&mut self, terms: &mut Terms, cell: CellId, looks_back: bool) -> (Term, Term);

    /// The answer to a query, and the condition under which there is one.
    fn answer(&mut self, _terms: &mut Terms, _query: u32, _arguments: &[Term], _looks_back: bool) -> (Term, Term) {
        (FALSE, TRUE)
    }
}

impl Host for &[Term] {
    fn read(&mut self, _terms: &mut Terms, cell: CellId, _looks_back: bool) -> (Term, Term) {
        (self[cell], TRUE)
    }
}

pub struct Executor<'a, H> {
    pub terms: &'a mut Terms,
    semantics: &'a Semantics,
    cells: &'a [Cell],
    host: H,
    pub assigned: OrderedMap<CellId, Term>,
    /// The condition under which the code at hand runs.
    pub live: Term,
    pub log: Log,
    /// The edge whose effects are logged.
    pub watched: Option<EdgeId>,
    /// The code read something that the host lacks.
    pub lacking: Term,
    looks_back: bool,
    trail: Vec<(CellId, Term)>,
}

impl<'a, H: Host> Executor<'a, H> {
    pub fn new(terms: &'a mut Terms, semantics: &'a Semantics, cells: &'a [Cell], host: H) -> Self {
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
            trail: Vec::new(),
        }
    }

    fn note(&mut self, effect: Effect, when: Term) {
        let when = self.terms.and(self.live, when);
        self.log.note(self.terms, effect, when);
    }

    fn require(&mut self, condition: Term) {
        let fails = self.terms.and_not(self.live, condition);
        self.log.fault = self.terms.or(self.log.fault, fails);
    }

    fn require_within(&mut self, term: Term, bounds: Interval) -> Term {
        let is_within = self.terms.within(term, bounds);
        self.require(is_within);
        self.terms.narrowed(term, bounds)
    }

    fn under<T>(&mut self, condition: Term, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.live;
        self.live = self.terms.and(outer, condition);
        let result = run(self);
        self.live = outer;
        result
    }

    fn hosted(&mut self, (value, is_there): (Term, Term)) -> Term {
        let lacks = self.terms.and_not(self.live, is_there);
        self.lacking = self.terms.or(self.lacking, lacks);
        value
    }

    pub fn value(&mut self, expr: &Expr) -> Term {
        if self.live == FALSE {
            return FALSE;
        }
        match &expr.kind {
            ExprKind::Constant(value) => self.terms.constant(*value),
            ExprKind::Cell(cell) => self.read(*cell, TRUE),
            ExprKind::Element(place) => {
                let values: Vec<(Term, Term)> =
                    self.locate(place).into_iter().map(|(cell, when)| (when, self.read(cell, when))).collect();
                self.select(values)
            }
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand),
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right),
            ExprKind::All(operands) => self.until(false, operands),
            ExprKind::Any(operands) => {
                let none = self.until(true, operands);
                self.terms.not(none)
            }
            ExprKind::Conditional(parts) => {
                let condition = self.value(&parts[0]);
                let denial = self.terms.not(condition);
                let then = self.under(condition, |executor| executor.value(&parts[1]));
                let otherwise = self.under(denial, |executor| executor.value(&parts[2]));
                self.terms.choice(condition, then, otherwise)
            }
            ExprKind::Within(parts) => {
                let [value, low, high] = [0, 1, 2].map(|position| self.value(&parts[position]));
                let (above, below) = (
                    self.terms.binary(Binary::GreaterOrEqual, value, low),
                    self.terms.binary(Binary::LessOrEqual, value, high),
                );
                self.terms.and(above, below)
            }
            ExprKind::Assign(place, value) => self.assign(place, value),
            ExprKind::Block(statements, result) => {
                self.under(TRUE, |executor| executor.run(statements));
                self.value(result)
            }
            ExprKind::Lookup(table, index) => {
                let index = self.value(index);
                let positions = self.terms.bounds(index).meet(Interval::counting(table.len())).values();
                let values = positions
                    .map(|position| (self.terms.equals(index, position), self.terms.constant(table[position as usize])))
                    .collect();
                self.select(values)
            }
            ExprKind::Query(query, arguments) => {
                let arguments: Vec<Term> = arguments.iter().map(|argument| self.value(argument)).collect();
                let answer = self.host.answer(self.terms, *query, &arguments, self.looks_back);
                self.hosted(answer)
            }
            ExprKind::ClockBound(parts, _) => {
                parts.iter().for_each(|part| _ = self.value(part));
                TRUE
            }
            ExprKind::Rate(parts) => {
                let [_, rate] = [0, 1].map(|position| self.value(&parts[position]));
                self.require_within(rate, Interval::BOOL);
                TRUE
            }
            ExprKind::Reset(parts) => {
                let [_, value] = [0, 1].map(|position| self.value(&parts[position]));
                self.require_within(value, Interval::new(0, Interval::INT.high))
            }
            ExprKind::Old(inner) => {
                let earlier_choice = std::mem::replace(&mut self.looks_back, true);
                let value = self.value(inner);
                self.looks_back = earlier_choice;
                value
            }
        }
    }

    /// The value whose condition holds, given that one does.
    fn select(&mut self, mut values: Vec<(Term, Term)>) -> Term {
        let last = values.pop().map_or(FALSE, |(_, value)| value);
        values.into_iter().rfold(last, |rest, (when, value)| self.terms.choice(when, value, rest))
    }

    /// Evaluates `operands` up to the first that is `deciding`, and gives the condition that none is.
    fn until(&mut self, deciding: bool, operands: &[Expr]) -> Term {
        operands.iter().fold(TRUE, |undecided, operand| {
            let value = self.under(undecided, |executor| executor.value(operand));
            let goes_on = self.terms.is(value, !deciding);
            self.terms.and(undecided, goes_on)
        })
    }

    fn unary(&mut self, operator: Unary, operand: &Expr) -> Term {
        let mut operand = self.value(operand);
        if operator == Unary::Singleton {
            operand = self.require_within(operand, Interval::new(0, 63));
        }
        let result = self.terms.unary(operator, operand);
        if operator.can_overflow() { self.require_within(result, Interval::INT) } else { result }
    }

    fn binary(&mut self, operator: Binary, left: &Expr, right: &Expr) -> Term {
        let (left, mut right) = (self.value(left), self.value(right));
        match operator {
            Binary::Divide | Binary::Remainder => {
                let is_nonzero = self.terms.compare(Binary::NotEqual, right, 0);
                self.require(is_nonzero);
            }
            Binary::ShiftLeft | Binary::ShiftRight => right = self.require_within(right, Interval::new(0, 31)),
            _ => {}
        }
        let result = self.terms.binary(operator, left, right);
        if operator.can_overflow() { self.require_within(result, Interval::INT) } else { result }
    }

    /// The cells that `place` may be, each with the condition under which it is.
    pub fn locate(&mut self, place: &Place) -> Vec<(CellId, Term)> {
        let mut found = vec![(place.base, TRUE)];
        for subscript in &place.subscripts {
            let index = self.value(&subscript.index);
            let index = self.require_within(index, subscript.bounds);
            let mut further = Vec::new();
            for position in self.terms.bounds(index).meet(subscript.bounds).values() {
                let (offset, is_this) =
                    ((position - subscript.bounds.low) as u32 * subscript.stride, self.terms.equals(index, position));
                further
                    .extend(found.iter().map(|&(cell, when)| (CellId(cell.0 + offset), self.terms.and(when, is_this))));
            }
            found = further;
        }
        found
    }

    fn current(&mut self, cell: CellId) -> Term {
        match self.assigned.get(&cell) {
            Some(&value) => value,
            None => {
                let found = self.host.read(self.terms, cell, self.looks_back);
                self.hosted(found)
            }
        }
    }

    fn read(&mut self, cell: CellId, when: Term) -> Term {
        if let Some(reader) = self.watched.filter(|_| self.semantics.detail.data_flow) {
            self.note_read(cell, reader, when);
        }
        let value = self.current(cell);
        match self.terms.node(value) {
            Node::Choice(condition, then, _) if condition == self.live => then,
            _ => value,
        }
    }

    fn note_read(&mut self, cell: CellId, reader: EdgeId, when: Term) {
        let mut origins = self.log.origins.get(&cell).cloned().unwrap_or_default();
        if self.cells[cell].role == Role::Variable {
            let writers = self.log.writers.get(&cell).cloned().unwrap_or_default();
            for &(writer, wrote) in writers.iter().filter(|(writer, _)| *writer != reader) {
                let passes = self.terms.and(when, wrote);
                self.note(Effect::Passes(cell, writer, reader), passes);
            }
            let was_assigned = self.terms.any(writers.iter().map(|&(_, wrote)| wrote));
            let is_old = self.terms.and_not(when, was_assigned);
            self.note(Effect::Use(cell, reader), is_old);
            origins.push((cell, is_old));
        }
        if self.semantics.detail.affects {
            let here = self.terms.and(self.live, when);
            self.trail.extend(origins.into_iter().map(|(origin, flows)| (origin, self.terms.and(here, flows))));
        }
    }

    fn assign(&mut self, place: &Place, value: &Expr) -> Term {
        let targets = self.locate(place);
        let since = self.trail.len();
        let mut value = self.value(value);
        let ty = &self.cells[place.base].ty;
        if let Type::Set(member) = ty {
            let full = self.terms.constant(member.full_set());
            let strangers = self.terms.binary(Binary::Without, value, full);
            let has_none = self.terms.equals(strangers, 0);
            self.require(has_none);
        }
        value = self.require_within(value, ty.bounds());
        for (cell, when) in targets {
            let when = self.terms.and(self.live, when);
            // A temporary is assigned before it is read, so it has no earlier value to keep.
            let earlier = if self.cells[cell].is_in_state() {
                self.current(cell)
            } else {
                self.assigned.get(&cell).copied().unwrap_or(value)
            };
            self.assigned.insert(cell, self.terms.choice(when, value, earlier));
            if let Some(writer) = self.watched.filter(|_| self.semantics.detail.data_flow) {
                self.note_write(cell, writer, when, since);
            }
        }
        value
    }

    fn note_write(&mut self, cell: CellId, writer: EdgeId, when: Term, since: usize) {
        let terms = &mut *self.terms;
        let sources: Vec<(CellId, Term)> =
            self.trail[since..].iter().map(|&(origin, flows)| (origin, terms.and(flows, when))).collect();
        if self.cells[cell].role == Role::Variable {
            sources
                .iter()
                .for_each(|&(origin, flows)| self.log.note(terms, Effect::Affects(origin, cell, writer), flows));
            overwrite(terms, self.log.writers.entry(cell).or_default(), when, [(writer, when)]);
        }
        overwrite(terms, self.log.origins.entry(cell).or_default(), when, sources);
    }

    /// Afterwards `live` is the condition under which the statements ran to their end, without a `return`.
    pub fn run(&mut self, statements: &[Stmt]) {
        for statement in statements {
            match statement {
                _ if self.live == FALSE => return,
                Stmt::Expr(expr) => {
                    self.value(expr);
                }
                Stmt::If { decision, condition, then, otherwise } => {
                    let condition = self.value(condition);
                    self.note_cases(*decision, condition);
                    self.branch(condition, |executor| executor.run(then), |executor| executor.run(otherwise));
                }
                Stmt::While { condition, body } => self.repeat(statement, condition, body),
                Stmt::Return => self.live = FALSE,
                Stmt::Emit(output) => self.send(*output),
                Stmt::Tag(tag) => self.note(Effect::Tag(*tag), TRUE),
            }
        }
    }

    fn branch(&mut self, condition: Term, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let outer = self.live;
        let entries = [self.terms.and(outer, condition), self.terms.and_not(outer, condition)];
        self.live = entries[0];
        then(self);
        let after_then = std::mem::replace(&mut self.live, entries[1]);
        otherwise(self);
        self.live = if [after_then, self.live] == entries { outer } else { self.terms.or(after_then, self.live) };
    }

    fn repeat(&mut self, whole: &Stmt, condition: &Expr, body: &[Stmt]) {
        let (outer, mut ended, mut open_turns, mut has_returned) = (self.live, FALSE, 0, false);
        for turn in 0.. {
            let goes_on = self.value(condition);
            let ends_here = self.terms.and_not(self.live, goes_on);
            (ended, self.live) = (self.terms.or(ended, ends_here), self.terms.and(self.live, goes_on));
            open_turns += usize::from(goes_on != TRUE);
            if self.live == FALSE || open_turns > OPEN_TURNS || turn > FIXED_TURNS {
                break;
            }
            let entry = self.live;
            self.run(body);
            has_returned |= self.live != entry;
        }
        if self.live != FALSE {
            let goes_on_after = self.give_up_on(whole);
            ended = self.terms.or(ended, goes_on_after);
        }
        self.live = if has_returned { ended } else { outer };
    }

    /// Where a loop is still running, it may do anything that its text allows, and `return` or not.
    fn give_up_on(&mut self, whole: &Stmt) -> Term {
        self.log.overrun = self.terms.or(self.log.overrun, self.live);
        for cell in Accesses::of([analysis::Node::Stmt(whole)], self.cells).writes {
            let anything = self.terms.unknown(Meaning::Anything(self.terms.count() as u32), 0, &self.cells[cell].ty);
            let earlier = self.current(cell);
            self.assigned.insert(cell, self.terms.choice(self.live, anything, earlier));
        }
        let goes_on_after = self.terms.flag(Meaning::Anything(self.terms.count() as u32), 0);
        self.terms.and(self.live, goes_on_after)
    }

    pub fn send(&mut self, action: ActionId) {
        let semantics = self.semantics;
        let arguments =
            semantics.model.program().actions[action].parameters.iter().map(|&cell| self.read(cell, TRUE)).collect();
        self.note(Effect::Action(action), TRUE);
        self.log.sendings.push(Sending { when: self.live, action, arguments });
    }

    /// That `condition` has the value `wanted`, with no fault and leaving no trace.
    pub fn holds_aside(&mut self, condition: &Expr, wanted: bool) -> Term {
        let (watched, fault) = (self.watched.take(), std::mem::replace(&mut self.log.fault, FALSE));
        let value = self.value(condition);
        let (is_wanted, faults) = (self.terms.is(value, wanted), std::mem::replace(&mut self.log.fault, fault));
        self.watched = watched;
        self.terms.and_not(is_wanted, faults)
    }

    pub fn note_cases(&mut self, id: DecisionId, outcome: Term) {
        let Some(decision) = self.semantics.behaviours.decisions.get(&id).filter(|_| self.watched.is_some()) else {
            return;
        };
        let operands: Vec<Term> =
            decision.operands.iter().map(|(operand, wanted)| self.holds_aside(operand, *wanted)).collect();
        self.note(Effect::Decision(id), TRUE);
        for (position, case) in decision.cases.iter().enumerate() {
            let mut conditions = vec![self.terms.is(outcome, case.outcome)];
            conditions.extend(case.operands.iter().map(|&(operand, wanted)| self.terms.is(operands[operand], wanted)));
            let when = self.terms.all(conditions);
            self.note(Effect::Case(id, position as u32), when);
        }
    }
}

/// Under `when`, the entries of `list` give way to `new`.
pub fn overwrite<K: PartialEq>(
    terms: &mut Terms,
    list: &mut Vec<(K, Term)>,
    when: Term,
    new: impl IntoIterator<Item = (K, Term)>,
) {
    list.iter_mut().for_each(|(_, held)| *held = terms.and_not(*held, when));
    for (key, holds) in new {
        match list.iter_mut().find(|(known, _)| *known == key) {
            Some((_, held)) => *held = terms.or(*held, holds),
            None => list.push((key, holds)),
        }
    }
    list.retain(|(_, held)| *held != FALSE);
}
