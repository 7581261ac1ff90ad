//! The slips that can be made in a piece of syntax.
//!
//! Syntax is changed, and not checked code, because the checker folds constants: `3 % 4` has four slips, and `3` has
//! only two. Types play no part here. A slip that makes no sense is dropped when the checker refuses it.

use super::Change;
use crate::base::OrderedSet;
use crate::base::shortened;
use crate::base::source::Span;
use crate::model::builder::ProcessSyntax;
use crate::model::lang::ast::{Declaration, Expr, ExprKind, Name, Stmt};
use crate::model::lang::check::{Checker, Symbol};
use crate::model::lang::mentions::Mentions;
use crate::model::lang::operators::{Binary, Unary};
use crate::model::lang::program::{Direction, Role};
use crate::model::lang::types::{Origin, Type};
use crate::model::syntax::EdgeSyntax;

/// The most characters of code in one half of a fault's name.
const MOST_CHARACTERS: usize = 80;

/// A part of some code that a slip can replace.
pub enum Site<'a> {
    Statement(&'a mut Stmt),
    /// An expression that is no operand of another.
    Whole(&'a mut Expr),
    Operand(&'a mut Expr),
}

pub trait Code: Clone {
    /// Visits every site, each before those within it.
    fn visit(&mut self, visit: &mut dyn FnMut(Site));
}

impl Code for EdgeSyntax {
    fn visit(&mut self, visit: &mut dyn FnMut(Site)) {
        for condition in self.guard.iter_mut().chain(self.sync.as_mut().map(|sync| &mut sync.channel)) {
            visit_whole(condition, visit);
        }
        self.update.visit(visit);
        self.branches.iter_mut().for_each(|branch| branch.update.visit(visit));
    }
}

impl Code for Vec<Stmt> {
    fn visit(&mut self, visit: &mut dyn FnMut(Site)) {
        self.iter_mut().for_each(|statement| visit_statement(statement, visit));
    }
}

fn visit_statement(statement: &mut Stmt, visit: &mut dyn FnMut(Site)) {
    visit(Site::Statement(statement));
    match statement {
        Stmt::Expr(expr) | Stmt::Return(Some(expr), _) => visit_whole(expr, visit),
        Stmt::Emit(output @ Expr { kind: ExprKind::Call(..), .. }) => visit_whole(output, visit),
        Stmt::Block(body) => body.visit(visit),
        Stmt::Declare(declarations) => {
            for declaration in declarations {
                if let Declaration::Variable(variable) = declaration {
                    variable.initial.iter_mut().for_each(|initial| visit_whole(initial, visit));
                }
            }
        }
        Stmt::If { condition, then, otherwise } => {
            visit_whole(condition, visit);
            visit_statement(then, visit);
            visit_statement(otherwise, visit);
        }
        Stmt::While { condition, body, next } => {
            visit_whole(condition, visit);
            visit_statement(body, visit);
            visit_statement(next, visit);
        }
        Stmt::DoWhile { body, condition } => {
            visit_whole(condition, visit);
            visit_statement(body, visit);
        }
        Stmt::For(_, body) => visit_statement(body, visit),
        Stmt::Return(None, _) | Stmt::Emit(_) | Stmt::Tag(_) | Stmt::Jump(..) => {}
    }
}

fn visit_whole(expr: &mut Expr, visit: &mut dyn FnMut(Site)) {
    visit(Site::Whole(expr));
    visit_operands(expr, visit);
}

fn visit_operands(expr: &mut Expr, visit: &mut dyn FnMut(Site)) {
    for operand in expr.operands_mut() {
        visit(Site::Operand(operand));
        visit_operands(operand, visit);
    }
}

enum Replacement {
    Statement(Stmt),
    Expression(ExprKind),
}

pub struct Slip {
    /// The number of its site, in the order of `Code::visit`.
    site: usize,
    replacement: Replacement,
    pub change: Change,
    pub span: Span,
}

impl Slip {
    pub fn made_in<C: Code>(&self, code: &C) -> C {
        let (mut faulty, mut sites) = (code.clone(), 0..);
        faulty.visit(&mut |site| match (sites.next() == Some(self.site), site, &self.replacement) {
            (true, Site::Statement(statement), Replacement::Statement(other)) => *statement = other.clone(),
            (true, Site::Whole(expr) | Site::Operand(expr), Replacement::Expression(other)) => {
                expr.kind = other.clone()
            }
            _ => {}
        });
        faulty
    }
}

pub fn text(expr: &Expr, checker: &Checker) -> String {
    shortened(&(checker.program.notation.expression)(expr), MOST_CHARACTERS)
}

/// Whether the user has written `expr`, as far as its variables tell.
pub fn is_written(expr: &Expr, process: &ProcessSyntax) -> bool {
    let made_up = &process.template.bookkeeping;
    made_up.is_empty() || !expr.mentions().iter().any(|&name| made_up.contains(name))
}

/// If `expr` is a `min` or `max` with which a reader has made a counter saturate, the value at which it does so, and the
/// direction in which it counts.
fn saturation(expr: &mut Expr) -> Option<(&mut i64, i64)> {
    let ExprKind::Binary(operator @ (Binary::Min | Binary::Max), _, end) = &mut expr.kind else { return None };
    let is_in_the_text =
        end.span.text().trim_start_matches(['(', '-', ' ']).starts_with(|first: char| first.is_ascii_digit());
    let ExprKind::Number(end) = &mut end.kind else { return None };
    (!is_in_the_text).then_some((end, if *operator == Binary::Min { 1 } else { -1 }))
}

/// A counter saturates where no guard can tell its values apart, but a slip moves a guard's bound. So this lets it count
/// further. `None` if no counter saturates in `edge`.
pub fn with_headroom(edge: &EdgeSyntax) -> Option<EdgeSyntax> {
    const HEADROOM: i64 = 2;
    let (mut changed, mut saturates) = (edge.clone(), false);
    changed.visit(&mut |site| {
        if let Site::Operand(expr) = site
            && let Some((end, direction)) = saturation(expr)
        {
            (*end, saturates) = (*end + direction * HEADROOM, true);
        }
    });
    saturates.then_some(changed)
}

/// The slips in `code`, which belongs to `process`.
pub fn list<C: Code>(code: &C, checker: &Checker, process: &ProcessSyntax) -> Vec<Slip> {
    let mut lister = Lister { checker, process, site: 0, slips: Vec::new() };
    code.clone().visit(&mut |site| {
        match site {
            Site::Statement(_) if process.template.is_equational => {}
            Site::Statement(statement) => lister.in_statement(statement),
            Site::Whole(expr) => {
                lister.other_literals(expr).into_iter().for_each(|other| lister.replace(expr, other));
                lister.in_expression(expr);
            }
            Site::Operand(expr) => lister.in_expression(expr),
        }
        lister.site += 1;
    });
    lister.slips
}

struct Lister<'a> {
    checker: &'a Checker,
    process: &'a ProcessSyntax,
    site: usize,
    slips: Vec<Slip>,
}

impl Lister<'_> {
    fn text(&self, expr: &Expr) -> String {
        text(expr, self.checker)
    }

    /// Adds a slip that changes the code `written`.
    fn add(&mut self, replacement: Replacement, change: Change, written: &Expr) {
        if is_written(written, self.process) {
            self.slips.push(Slip { site: self.site, replacement, change, span: written.span.clone() });
        }
    }

    fn replace(&mut self, written: &Expr, faulty: ExprKind) {
        let faulty = Expr { kind: faulty, span: written.span.clone() };
        let change = Change::Replaced { written: self.text(written), faulty: self.text(&faulty) };
        self.add(Replacement::Expression(faulty.kind), change, written);
    }

    fn in_statement(&mut self, statement: &Stmt) {
        let nothing = Replacement::Statement(Stmt::Block(Vec::new()));
        match statement {
            Stmt::Expr(effect) => self.add(nothing, Change::Dropped(self.text(effect)), effect),
            Stmt::Jump(_, span) => {
                let word = Expr { kind: ExprKind::Name(span.text().to_owned()), span: span.clone() };
                self.add(nothing, Change::Dropped(self.text(&word)), &word);
            }
            Stmt::Emit(output) => {
                let written = format!("emit {}", self.output_text(output));
                self.add(nothing, Change::Dropped(written.clone()), output);
                for other in self.other_outputs(output) {
                    let change = Change::Replaced {
                        written: written.clone(),
                        faulty: format!("emit {}", self.output_text(&other)),
                    };
                    self.add(Replacement::Statement(Stmt::Emit(other)), change, output);
                }
            }
            _ => {}
        }
    }

    /// The outputs that have no parameters, and those that can take the same arguments.
    fn other_outputs(&self, output: &Expr) -> Vec<Expr> {
        let Some((name, arguments)) = output.as_call() else { return Vec::new() };
        let at = |kind| Expr { kind, span: output.span.clone() };
        let program = &self.checker.program;
        let actions = program.actions.iter_enumerated().filter(|(id, _)| !program.concrete_actions.contains(id));
        let actions = actions.map(|(_, action)| action);
        let others = actions.filter(|action| action.direction == Direction::Output && action.name != name.text);
        let calls = others.filter_map(|other| {
            let callee = at(ExprKind::Quoted(other.name.clone()));
            match other.declared.len() {
                0 => Some(callee),
                count => (count == arguments.len()).then(|| at(ExprKind::Call(callee.into(), arguments.to_vec()))),
            }
        });
        calls.collect()
    }

    fn in_expression(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Unary(Unary::Not, inner) => self.replace(expr, inner.kind.clone()),
            ExprKind::Binary(operator, left, right) => {
                if let Some(other) = neighbour(*operator) {
                    self.replace(expr, ExprKind::Binary(other, left.clone(), right.clone()));
                }
                if !self.is_symbolic(left) && !self.is_symbolic(right) {
                    for &other in one_sided(*operator) {
                        self.replace(expr, ExprKind::Binary(other, left.clone(), right.clone()));
                    }
                }
                if operator.is_comparison() {
                    self.in_clock_bound(expr, *operator, [left, right]);
                }
                // Dropping a number is much like changing it, which is a slip already.
                if matches!(operator, Binary::Add | Binary::Subtract) && self.other_literals(right).is_empty() {
                    self.replace(expr, left.kind.clone());
                }
            }
            ExprKind::Assign { target, operator, value } => {
                if let Some(other) = operator.and_then(neighbour) {
                    for operator in [Some(other), None] {
                        self.replace(expr, ExprKind::Assign { target: target.clone(), operator, value: value.clone() });
                    }
                }
            }
            ExprKind::Postfix { target, change } => {
                for change in [-change, 2 * change] {
                    self.replace(expr, ExprKind::Postfix { target: target.clone(), change });
                }
            }
            ExprKind::All(operands) => self.in_junction(operands, ExprKind::All, ExprKind::Any),
            ExprKind::Any(operands) => self.in_junction(operands, ExprKind::Any, ExprKind::All),
            ExprKind::Comma(first, second) if !self.process.template.is_equational => {
                for (dropped, kept) in [(first, second), (second, first)] {
                    self.add(Replacement::Expression(kept.kind.clone()), Change::Dropped(self.text(dropped)), dropped);
                }
            }
            _ => {}
        }

        // A literal is changed as a part of the expression around it, which gives the fault a name that tells where.
        let mut faulty = expr.clone();
        if saturation(&mut faulty).is_some() {
            return;
        }
        let literals = Vec::from_iter(faulty.operands_mut().into_iter().map(|operand| self.other_literals(operand)));
        for (position, others) in literals.into_iter().enumerate() {
            for other in others {
                let mut faulty = expr.clone();
                faulty.operands_mut()[position].kind = other;
                self.replace(expr, faulty.kind);
            }
        }
    }

    /// Moves a bound on a clock by one, unless changing one of its numbers does that already.
    fn in_clock_bound(&mut self, comparison: &Expr, operator: Binary, sides: [&Expr; 2]) {
        let bound = match sides.map(|side| side.mentions().into_iter().any(|name| self.is_clock(name))) {
            [true, _] => 1,
            [false, true] => 0,
            [false, false] => return,
        };
        if sides.iter().any(|side| self.adds_a_number(side)) {
            return;
        }
        let at = |kind| Box::new(Expr { kind, span: sides[bound].span.clone() });
        for change in [Binary::Add, Binary::Subtract] {
            let mut faulty = sides.map(|side| Box::new(side.clone()));
            faulty[bound] = at(ExprKind::Binary(change, sides[bound].clone().into(), at(ExprKind::Number(1))));
            let [left, right] = faulty;
            self.replace(comparison, ExprKind::Binary(operator, left, right));
        }
    }

    fn is_clock(&self, name: &str) -> bool {
        let symbol = self.process.scope.get(name).or_else(|| self.checker.lookup(name));
        matches!(symbol, Some(Symbol::Stored(stored)) if stored.ty.has_leaf(|leaf| *leaf == Type::Clock))
    }

    fn adds_a_number(&self, sum: &Expr) -> bool {
        match &sum.kind {
            ExprKind::Binary(Binary::Add | Binary::Subtract, left, right) => {
                self.adds_a_number(left) || self.adds_a_number(right)
            }
            _ => !self.other_literals(sum).is_empty(),
        }
    }

    /// `a && b && c` has the slips of `(a && b) && c`.
    fn in_junction(&mut self, operands: &[Expr], own: fn(Vec<Expr>) -> ExprKind, other: fn(Vec<Expr>) -> ExprKind) {
        for position in 1..operands.len() {
            let (right, rest) = (&operands[position], &operands[position + 1..]);
            let span = operands[0].span.to(&right.span);
            let at = |kind| Expr { kind, span: span.clone() };
            let left = if position == 1 { operands[0].clone() } else { at(own(operands[..position].to_vec())) };
            let before_rest = |first: &Expr| Replacement::Expression(own([std::slice::from_ref(first), rest].concat()));

            let [written, faulty] = [own, other].map(|join| at(join(vec![left.clone(), right.clone()])));
            self.add(
                before_rest(&faulty),
                Change::Replaced { written: self.text(&written), faulty: self.text(&faulty) },
                &written,
            );
            self.add(before_rest(right), Change::Dropped(self.text(&left)), &left);
            self.add(before_rest(&left), Change::Dropped(self.text(right)), right);
        }
    }

    /// What a number, a truth value or an enum's literal could be mistaken for. A named constant counts as its value.
    fn other_literals(&self, expr: &Expr) -> Vec<ExprKind> {
        let one = || Box::new(Expr { kind: ExprKind::Number(1), span: expr.span.clone() });
        match &expr.kind {
            ExprKind::Number(number) => {
                let lists = self.checker.program.number_lists.iter().filter(|list| list.contains(number));
                let beside = [1, -1].map(|change| number.saturating_add(change));
                let others: OrderedSet<i64> = beside.into_iter().chain(lists.flat_map(|list| list.to_vec())).collect();
                others.into_iter().filter(|other| other != number).map(ExprKind::Number).collect()
            }
            ExprKind::Bool(truth) => vec![ExprKind::Bool(!truth)],
            ExprKind::Name(name) => match self.constant_type(name) {
                Some(Type::Int(_)) => [Binary::Add, Binary::Subtract]
                    .map(|change| ExprKind::Binary(change, expr.clone().into(), one()))
                    .into(),
                Some(Type::Bool) => vec![ExprKind::Unary(Unary::Not, expr.clone().into())],
                _ => self.siblings(name).map(|other| ExprKind::Name(other.to_owned())).collect(),
            },
            ExprKind::Quoted(name) => self.siblings(name).map(|other| ExprKind::Quoted(other.to_owned())).collect(),
            ExprKind::Member(owner, literal) => {
                let others = self.siblings(&literal.text).map(|other| Name::new(other, &literal.span));
                others.map(|other| ExprKind::Member(owner.clone(), other)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn constant_type(&self, name: &str) -> Option<&Type> {
        match self.process.scope.get(name).or_else(|| self.checker.lookup(name))? {
            Symbol::Constant(_, ty) => Some(ty),
            Symbol::Stored(stored) => {
                (self.checker.program.cells[stored.place.base].role == Role::Fixed).then_some(&stored.ty)
            }
            _ => None,
        }
    }

    /// Whether `expr` is a truth value or an enum's literal, which nobody would compare by size.
    fn is_symbolic(&self, expr: &Expr) -> bool {
        let is_numeric = |other: &ExprKind| matches!(other, ExprKind::Number(_) | ExprKind::Binary(..));
        !self.other_literals(expr).iter().all(is_numeric)
    }

    /// The other literals of the enums that have `literal`, each once.
    fn siblings<'s>(&'s self, literal: &'s str) -> impl Iterator<Item = &'s str> {
        let enumerations = self.checker.program.enumerations.iter();
        let owners =
            enumerations.filter(|owner| owner.origin == Origin::Declared && owner.number_of(literal).is_some());
        let names: OrderedSet<&str> = owners.flat_map(|owner| owner.names()).collect();
        names.into_iter().filter(move |&other| other != literal)
    }

    /// An output's name needs no quotes where nothing could be mistaken for a part of it.
    fn output_text(&self, output: &Expr) -> String {
        let Some((name, arguments)) = output.as_call() else { return self.text(output) };
        let name = shortened(&name.text, MOST_CHARACTERS);
        match arguments {
            [] => name,
            _ => format!("{name}({})", Vec::from_iter(arguments.iter().map(|argument| self.text(argument))).join(", ")),
        }
    }
}

/// The operator that is most easily written in place of `operator`.
fn neighbour(operator: Binary) -> Option<Binary> {
    const PAIRS: [[Binary; 2]; 4] = [
        [Binary::Less, Binary::LessOrEqual],
        [Binary::Greater, Binary::GreaterOrEqual],
        [Binary::Equal, Binary::NotEqual],
        [Binary::Add, Binary::Subtract],
    ];
    PAIRS.into_iter().find(|pair| pair.contains(&operator))?.into_iter().find(|&other| other != operator)
}

/// The comparisons that agree with `operator` on one side of the point where its operands are equal.
fn one_sided(operator: Binary) -> &'static [Binary] {
    match operator {
        Binary::Equal => &[Binary::LessOrEqual, Binary::GreaterOrEqual],
        Binary::NotEqual => &[Binary::Less, Binary::Greater],
        _ => &[],
    }
}
