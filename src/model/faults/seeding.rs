//! Makes the faults of a model: checks each slip's syntax again, and adds the edges that come of it to one copy.

use index_vec::IndexVec;

use super::{Change, Fault, FaultId, Patch, SeededModel, resets, slips};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{Span, SpanKey};
use crate::base::{OrderedMap, Set, grouped, limits};
use crate::model::builder::{ProcessSyntax, check_edge};
use crate::model::lang::ast::{Name, Stmt};
use crate::model::lang::check::{Inlining, LeftOut, is_too_much_code};
use crate::model::lang::code::{self, Expr, ExprKind};
use crate::model::lang::program::{CellId, Direction, Role};
use crate::model::lang::types::Type;
use crate::model::lang::{Dialect, analysis};
use crate::model::syntax::{EdgeSyntax, UniqueNames};
use crate::model::{Edge, EdgeId, LocationId, Model, Sync};

/// Estimates of the memory that a job needs for each fault, and for each edge with changed code.
const FAULT_BYTES: usize = 700;
const FAULTY_EDGE_BYTES: usize = 1_000;
const KEEP_FEWER: &str = "`--only` keeps those of some edges or functions";

/// Lists the faults that `keeps` accepts, by the name of their edge, function or location and their own name.
pub fn seed(written: &Model, keeps: &dyn Fn(&str, &str) -> bool, budget: &Budget) -> Result<SeededModel> {
    let mut seeder = Seeder {
        written,
        model: written.clone(),
        faults: IndexVec::new(),
        names: UniqueNames::new('#'),
        functions: OrderedMap::default(),
        resettable: resets::resettable(written),
        has_headroom: false,
        keeps,
        budget,
    };
    seeder.restore_what_was_left_out();
    for (edge, syntax) in edges_with_syntax(written) {
        seeder.seed_edge(edge, syntax)?;
    }
    seeder.seed_functions()?;
    written.locations.indices().try_for_each(|location| seeder.seed_invariant(location))?;

    let Seeder { mut model, faults, has_headroom, .. } = seeder;
    let_inputs_go_unheard(&mut model);
    widen(&mut model);
    Ok(SeededModel { model, faults, has_headroom })
}

fn edges_with_syntax(model: &Model) -> impl Iterator<Item = (EdgeId, &EdgeSyntax)> {
    model.edges.indices().zip(model.syntax.iter().flat_map(|process| &process.template.edges))
}

/// A function's text, and the edges that run it.
struct Callee<'a> {
    name: Name,
    body: Vec<Stmt>,
    callers: Vec<(EdgeId, &'a EdgeSyntax)>,
}

struct Seeder<'a> {
    written: &'a Model,
    model: Model,
    faults: IndexVec<FaultId, Fault>,
    names: UniqueNames,
    /// By the place of their names. All instances of a process share the text of its functions, and so their faults.
    functions: OrderedMap<SpanKey, Callee<'a>>,
    resettable: IndexVec<EdgeId, Vec<CellId>>,
    has_headroom: bool,
    keeps: &'a dyn Fn(&str, &str) -> bool,
    budget: &'a Budget,
}

impl<'a> Seeder<'a> {
    /// UPPAAL's code may name the doubles and clocks that its reader has left out, so the checker must know them again.
    fn restore_what_was_left_out(&mut self) {
        let checker = &mut self.model.checker;
        if checker.dialect == Dialect::Uppaal {
            checker.left_out = Some(LeftOut::default());
        }
        for &clock in &self.written.unused_clocks {
            checker.program.cells[clock].ty = Type::Clock;
        }
    }

    fn seed_edge(&mut self, id: EdgeId, syntax: &'a EdgeSyntax) -> Result<()> {
        let (written, edge) = (self.written, &self.written.edges[id]);
        if edge.is_else {
            self.model.edges[id].guard = self.checked(id, syntax)?.guard;
        }
        let with_headroom = slips::with_headroom(syntax);
        if let Some(syntax) = &with_headroom {
            (self.model.edges[id], self.has_headroom) = (self.checked(id, syntax)?, true);
        }
        let with_code = |code| EdgeSyntax { foreign: Some(code), ..syntax.clone() };
        let widened = syntax.foreign.as_ref().filter(|_| !edge.hidden).map(|code| code.widened());
        if let Some(code) = &widened {
            self.model.edges[id] = self.checked(id, &with_code(code.clone()))?;
        }
        if written.environment.contains(&edge.process) || edge.is_follow_up() {
            return Ok(());
        }
        self.note_calls(id, syntax)?;
        if written.syntax[edge.process].template.is_equational {
            return Ok(());
        }
        // A wildcard makes an `else` edge even where the others take every input. No system has code for that one.
        if edge.hidden || (edge.is_else && edge.written_guard().as_constant() == Some(0)) {
            return Ok(());
        }

        let (syntax, process) = (with_headroom.as_ref().unwrap_or(syntax), &written.syntax[edge.process]);
        if let Some(guard) = syntax.guard.as_ref().filter(|guard| slips::is_written(guard, process)) {
            let unguarded = EdgeSyntax { guard: None, ..syntax.clone() };
            self.add(&edge.name, Change::Dropped(slips::text(guard, &written.checker)), &guard.span, |seeder| {
                seeder.patch(true, [(id, &unguarded)])
            })?;
        }
        // A channel that a pass has built on stays as it is.
        let syntax = &EdgeSyntax { sync: syntax.sync.clone().filter(|_| edge.has_written_channel()), ..syntax.clone() };
        let list = |syntax| slips::list(syntax, &written.checker, process);
        let conditions = EdgeSyntax { update: Vec::new(), branches: Vec::new(), ..syntax.clone() };
        let in_conditions = list(&conditions).len();
        for (position, slip) in list(syntax).into_iter().enumerate() {
            self.add(&edge.name, slip.change.clone(), &slip.span, |seeder| {
                seeder.patch(position < in_conditions, [(id, &slip.made_in(syntax))])
            })?;
        }

        for (change, span, code) in widened.iter().flat_map(|code| code.slips()) {
            self.add(&edge.name, change, &span, |seeder| seeder.patch(true, [(id, &with_code(code))]))?;
        }

        self.seed_resets(id)?;
        for (position, location) in (0..).zip(process.template.locations.values()) {
            let target = written.processes[edge.process].location(position);
            if target != edge.target && !location.hidden {
                let patch = Patch { edges: [(id, Some(id))].into(), target: Some(target), ..Patch::default() };
                self.add(&edge.name, Change::Target(location.name.text.clone()), &edge.span, |_| Ok(Some(patch)))?;
            }
        }
        self.add(&edge.name, Change::MissingEdge, &edge.span, |_| {
            Ok(Some(Patch { edges: [(id, None)].into(), ..Patch::default() }))
        })
    }

    fn seed_resets(&mut self, id: EdgeId) -> Result<()> {
        let edge = &self.written.edges[id];
        for variable in std::mem::take(&mut self.resettable[id]) {
            let cell = &self.written.cells()[variable];
            self.add(&edge.name, Change::Reset(cell.name.clone()), &edge.span, |seeder| {
                let mut faulty = seeder.model.edges[id].clone();
                let (program, span) = (seeder.written.program(), &edge.span);
                let reset = |own| code::Stmt::set(own, Expr::constant(program.cells[own].initial, span), span);
                faulty.update.extend(program.scalars_of(variable).map(reset));
                Ok(Some(Patch { edges: [(id, Some(seeder.model.edges.push(faulty)))].into(), ..Patch::default() }))
            })?;
        }
        Ok(())
    }

    /// This also shows that the edge passes the checker as it is written, so that only a slip can be refused later.
    fn note_calls(&mut self, id: EdgeId, syntax: &'a EdgeSyntax) -> Result<()> {
        self.model.checker.inlining = Inlining::Noted(Vec::new());
        self.checked(id, syntax)?;
        let Inlining::Noted(called) = std::mem::take(&mut self.model.checker.inlining) else { return Ok(()) };
        let made_up = &self.written.syntax[self.written.edges[id].process].template.bookkeeping;
        for (name, body) in called.into_iter().filter(|(name, _)| !made_up.contains(&name.text)) {
            self.functions
                .entry(name.span.key())
                .or_insert(Callee { name, body, callers: Vec::new() })
                .callers
                .push((id, syntax));
        }
        Ok(())
    }

    fn seed_functions(&mut self) -> Result<()> {
        for Callee { name, body, callers } in std::mem::take(&mut self.functions).into_values() {
            let process = &self.written.syntax[self.written.edges[callers[0].0].process];
            let has_call =
                |code: analysis::Node| code.find_expr(|expr| matches!(expr.kind, ExprKind::Block(..))).is_some();
            let is_in_a_condition =
                callers.iter().any(|&(edge, _)| self.written.edges[edge].conditions().any(has_call));
            for slip in slips::list(&body, &self.written.checker, process) {
                self.add(&name.text, slip.change.clone(), &slip.span, |seeder| {
                    seeder.model.checker.inlining = Inlining::Replaced(name.span.key(), slip.made_in(&body).into());
                    let patch = seeder.patch(is_in_a_condition, callers.iter().copied());
                    seeder.model.checker.inlining = Inlining::AsWritten;
                    patch
                })?;
            }
        }
        Ok(())
    }

    /// Moves each of the invariant's clock bounds by one.
    fn seed_invariant(&mut self, id: LocationId) -> Result<()> {
        let location = &self.written.locations[id];
        let is_in_the_system = !location.hidden && !self.written.environment.contains(&location.process);
        let Some(invariant) = location.invariant.as_ref().filter(|_| is_in_the_system) else { return Ok(()) };
        let mut bounds: OrderedMap<SpanKey, Span> = OrderedMap::default();
        analysis::Node::Expr(invariant).walk(&mut |node| {
            if let analysis::Node::Expr(Expr { kind: ExprKind::ClockBound(..), span }) = node {
                bounds.insert(span.key(), span.clone());
            }
        });

        for (span, (amount, words)) in bounds.values().flat_map(|span| [(span, (1, "+ 1")), (span, (-1, "- 1"))]) {
            let mut faulty = invariant.clone();
            analysis::rewrite(&mut faulty, &mut |expr| match &mut expr.kind {
                ExprKind::ClockBound(parts, _) if expr.span.key() == span.key() => {
                    // A lower bound is kept as an upper bound of the negated clock.
                    let amount = if parts[0].as_constant() == Some(0) { -amount } else { amount };
                    parts[2] = parts[2].clone().plus(amount);
                }
                _ => {}
            });
            let change =
                Change::Replaced { written: span.in_one_line(), faulty: format!("{} {words}", span.in_one_line()) };
            self.add(&location.name, change, span, |_| {
                Ok(Some(Patch { invariant: Some((id, faulty).into()), changes_conditions: true, ..Patch::default() }))
            })?;
        }
        Ok(())
    }

    /// Adds a fault, unless it is not wanted or `patch` gives none.
    fn add(
        &mut self,
        owner: &str,
        change: Change,
        span: &Span,
        patch: impl FnOnce(&mut Self) -> Result<Option<Patch>>,
    ) -> Result<()> {
        let faulty_edges = self.model.edges.len() - self.written.edges.len();
        if let Some(cut) = self.budget.cut(self.faults.len() * FAULT_BYTES + faulty_edges * FAULTY_EDGE_BYTES) {
            return Err(Error::limit(format!("the faults could not all be listed: {cut}")).help(KEEP_FEWER));
        }
        // There are very many wrong targets, and no two have the same name.
        let name = format!("{owner}: {change}");
        let name = if matches!(change, Change::Target(_)) { name } else { self.names.take(&name) };
        if !(self.keeps)(owner, &name) {
            return Ok(());
        }
        if self.faults.len() >= limits::FAULTS {
            return Err(too_many(&format!("more than {}", grouped(limits::FAULTS))));
        } else if faulty_edges >= limits::FAULTY_EDGES {
            return Err(too_many(&format!("more than {} faulty edges", grouped(limits::FAULTY_EDGES))));
        }
        if let Some(patch) = patch(self)? {
            self.faults.push(Fault { name, owner: owner.to_owned(), change, span: span.clone(), patch });
        }
        Ok(())
    }

    /// Replaces each of the edges by one with the given syntax. `None` if that is no valid code.
    fn patch<'s>(
        &mut self,
        changes_conditions: bool,
        edges: impl IntoIterator<Item = (EdgeId, &'s EdgeSyntax)>,
    ) -> Result<Option<Patch>> {
        let mut patch = Patch { changes_conditions, ..Patch::default() };
        for (id, syntax) in edges {
            match self.checked(id, syntax) {
                Ok(faulty) => patch.edges.push((id, Some(self.model.edges.push(faulty)))),
                Err(error) if error.is_limit() => return Err(error),
                Err(_) => return Ok(None),
            }
        }
        Ok(Some(patch))
    }

    /// The edge `id` with the code of `syntax`, and with what the passes have added to it.
    fn checked(&mut self, id: EdgeId, syntax: &EdgeSyntax) -> Result<Edge> {
        let (written, checker) = (&self.written.edges[id], &mut self.model.checker);
        if checker.program.cells.len() > self.written.cells().len().midpoint(limits::CELLS) {
            return Err(too_many("so much faulty code"));
        }
        let owner = (written.process, &self.written.processes[written.process]);
        let ProcessSyntax { template, scope } = self.written.syntax[written.process].clone();
        let unguarded = template.is_equational.then(|| EdgeSyntax { guard: None, ..syntax.clone() });
        let syntax = unguarded.as_ref().unwrap_or(syntax);
        match checker.within(scope, |checker| check_edge(checker, owner, syntax, "", &self.written.computed_arguments))
        {
            Err(error) if is_too_much_code(&error) => Err(too_many("so much faulty code")),
            own => {
                let mut own = own?;
                self.written.output_queue.iter().for_each(|queue| queue.divert(&mut own.update));
                Ok(with_added_code(own, written))
            }
        }
    }
}

fn too_many(what: &str) -> Error {
    Error::limit(format!("the model has too many faults: there is no room for {what}")).help(KEEP_FEWER)
}

/// Does to `own`, which is fresh from the checker, what the passes have done to `written`.
fn with_added_code(own: Edge, written: &Edge) -> Edge {
    let Some(added) = &written.added else {
        let sync = written.sync.clone().zip(own.sync).map(|(sync, own)| Sync { channel: own.channel, ..sync });
        return Edge { name: written.name.clone(), sync, can_preempt: written.can_preempt, ..own };
    };
    // The added code reads the written edge's selected values, which have other cells in the fresh one.
    let (arguments, span) = (&written.bound[..written.argument_count], &written.span);
    let renamed = |cell| {
        written.selects().iter().position(|&select| select == cell).map_or(cell, |position| own.selects()[position])
    };
    let mut rename = |expr: &mut Expr| {
        if let ExprKind::Cell(cell) = &mut expr.kind {
            *cell = renamed(*cell);
        }
    };

    let mut edge = Edge { bound: [arguments, own.selects()].concat(), ..written.clone() };
    edge.guard =
        Expr::all([&added.before_guard[..], std::slice::from_ref(&own.guard), &added.after_guard].concat(), span);
    edge.update.splice(added.statements.., own.update.iter().cloned());
    if let Some((sync, own)) = edge.sync.as_mut().zip(own.sync.as_ref()).filter(|_| written.has_written_channel()) {
        sync.channel = own.channel.clone();
    }
    let subscripts = edge.sync.iter_mut().flat_map(|sync| &mut sync.channel.subscripts);
    for condition in subscripts.map(|subscript| &mut subscript.index).chain([&mut edge.guard]) {
        analysis::rewrite(condition, &mut rename);
    }
    analysis::rewrite_all(&mut edge.update, &mut rename);
    edge
}

/// A faulty system may ignore an input, and its environment has then sent it all the same. So each edge on which the
/// environment sends gets a twin without a channel, which counts as an `else` edge.
fn let_inputs_go_unheard(model: &mut Model) {
    let locations = model.locations.iter().filter(|location| model.environment.contains(&location.process));
    let edges = Vec::from_iter(locations.flat_map(|location| &location.leaving).map(|&edge| &model.edges[edge]));
    let senders =
        edges.into_iter().filter(|edge| edge.input.is_some() && edge.sync.as_ref().is_some_and(|sync| !sync.broadcast));
    for unheard in Vec::from_iter(senders.map(|sender| Edge { sync: None, is_else: true, ..sender.clone() })) {
        model.locations[unheard.source].leaving.push(model.edges.push(unheard));
    }
}

/// Gives the integer variables 32 bits, as they have in a real system. What a step takes or selects keeps its type.
fn widen(model: &mut Model) {
    let inputs = model.program().actions.iter().filter(|action| action.direction == Direction::Input);
    let arguments = inputs.flat_map(|input| &input.parameters);
    let chosen: Set<_> = model.edges.iter().flat_map(|edge| &edge.bound).chain(arguments).copied().collect();
    for (id, cell) in model.checker.program.cells.iter_mut_enumerated() {
        let is_variable = cell.role == Role::Variable || (cell.role == Role::Temporary && !cell.is_assertion());
        if is_variable && matches!(cell.ty, Type::Int(_)) && !chosen.contains(&id) {
            cell.ty = Type::INT;
        }
    }
    model.invariant = None;
}
