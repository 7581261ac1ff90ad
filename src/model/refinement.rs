//! Action refinement: an abstract input is given by a small machine of concrete ones.
//!
//! The machine is a process of hidden edges. The concrete input that completes the abstract one takes it to a committed
//! location, and in the very next step it synchronises with an edge of the abstract input. So that edge stays one edge
//! with its own name, reads its arguments from the machine's variables, and shows observers the abstract input.

use std::borrow::Cow;

use super::{Edge, EdgeId, LocationId, Model, ProcessId, Sync, Urgency};
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::base::ids::numbered;
use crate::base::source::Span;
use crate::lang::analysis::{Accesses, Node};
use crate::lang::check::clocks;
use crate::lang::code::{Expr, ExprKind, Place, Stmt};
use crate::lang::program::{ActionId, CellId};
use crate::lang::types::{self, Type};

pub struct Refinement {
    pub input: ActionId,
    /// The machine. It is in its initial location just when no concrete input has begun the abstract one.
    pub process: ProcessId,
    /// The position, in the machine, of the location where the abstract input is complete.
    pub complete: usize,
    pub variables: Vec<CellId>,
    /// Of `variables`, the one for each parameter of the input.
    pub arguments: Vec<CellId>,
    /// On which the abstract edges meet the machine.
    pub channel: CellId,
    pub span: Span,
}

impl Model {
    /// Ties the machines, which are among the processes already, to the edges of their abstract inputs.
    pub fn refine(&mut self, refinements: Vec<Refinement>) -> Result<()> {
        self.names.program.abstract_inputs = refinements.iter().map(|refinement| refinement.input).collect();
        refinements.iter().try_for_each(|refinement| self.check_machine(refinement))?;
        for refinement in &refinements {
            let takers = self.takers(refinement)?;
            self.forbid_dead_ends(refinement, &takers);
            self.bind_machine(refinement, &takers);
            takers.into_iter().for_each(|edge| self.bind_taker(refinement, edge));
        }
        refinements.iter().for_each(|refinement| self.hold_back_other_inputs(refinement));
        self.refinements = refinements;
        Ok(())
    }

    /// The input that observers see when a step takes `edge`.
    pub fn observed_input(&self, edge: EdgeId) -> Option<ActionId> {
        let edge = &self.edges[edge];
        if self.is_machine(edge.process) {
            return None;
        }
        let channel = edge.sync.as_ref().map(|sync| sync.channel.base);
        let refinement = self.refinements.iter().find(|refinement| Some(refinement.channel) == channel);
        refinement.map(|refinement| refinement.input).or(edge.input)
    }

    /// Whether only the machines of refinements take `input`.
    pub fn is_concrete_input(&self, input: ActionId) -> bool {
        let mut takers = self.edges.iter().filter(|edge| edge.input == Some(input)).peekable();
        !self.refinements.is_empty() && takers.peek().is_some() && takers.all(|edge| self.is_machine(edge.process))
    }

    /// The names of the machines, and of their locations and variables.
    pub fn names_in_refinements(&self) -> Vec<String> {
        let processes = self.refinements.iter().map(|refinement| &self.processes[refinement.process].name);
        let locations = self.locations.iter().filter(|at| self.is_machine(at.process)).map(|at| &at.name);
        let variables = self.refinements.iter().flat_map(|refinement| &refinement.variables);
        processes.chain(locations).chain(variables.map(|&cell| &self.cells()[cell].name)).cloned().collect()
    }

    /// The edge's guard without the conditions that refinements have put before it.
    pub fn written_guard<'a>(&self, edge: &'a Edge) -> Cow<'a, Expr> {
        let is_machine_cell = |cell| self.refinements.iter().any(|own| self.processes[own.process].cell == cell);
        let is_added = |condition: &Expr| match &condition.kind {
            ExprKind::Binary(_, left, _) => matches!(left.kind, ExprKind::Cell(cell) if is_machine_cell(cell)),
            _ => false,
        };
        let mut guard = &edge.guard;
        while let ExprKind::All(operands) = &guard.kind
            && is_added(&operands[0])
        {
            guard = &operands[1];
        }
        if is_added(guard) { Cow::Owned(Expr::constant(1, &edge.span)) } else { Cow::Borrowed(guard) }
    }

    fn is_machine(&self, process: ProcessId) -> bool {
        self.refinements.iter().any(|refinement| refinement.process == process)
    }

    /// A machine that did more than compute arguments would make the concrete model differ from the abstract one.
    fn check_machine(&self, refinement: &Refinement) -> Result<()> {
        for (id, edge) in numbered(&self.edges).filter(|(_, edge)| edge.process == refinement.process) {
            let is_foreign = |cell: &CellId| self.cells()[*cell].is_in_state() && !refinement.variables.contains(cell);
            let refusal = if edge.input.is_some_and(|input| self.program().abstract_inputs.contains(&input)) {
                "take an input that is itself refined".to_owned()
            } else if let Some(cell) = self.accesses(id).writes.into_iter().find(is_foreign) {
                format!("change `{}`, which is not its own variable", self.cells()[cell].name)
            } else if is_noticeable(edge) {
                "send an output, have a tag or reset a clock".to_owned()
            } else {
                continue;
            };
            return Err(Error::at(&edge.span, format!("a refinement cannot {refusal}")));
        }
        Ok(())
    }

    /// The edges of the abstract input.
    fn takers(&self, refinement: &Refinement) -> Result<Vec<EdgeId>> {
        let (mut takers, name) = (Vec::new(), &self.program().actions[refinement.input].name);
        for (id, edge) in numbered(&self.edges).filter(|(_, edge)| edge.input == Some(refinement.input)) {
            if edge.sync.is_some() || self.locations[edge.source].urgency == Urgency::Committed {
                let message =
                    format!("`{name}` is refined, so its edges cannot have `sync` or leave a committed location");
                return Err(Error::at(&edge.span, message));
            }
            takers.push(id);
        }
        if takers.is_empty() {
            return Err(Error::at(&refinement.span, format!("no edge takes `{name}`, so there is nothing to refine")));
        }
        Ok(takers)
    }

    /// That some edge of the abstract input has its process at its source.
    fn is_awaited(&self, takers: &[EdgeId], span: &Span) -> Expr {
        Expr::any(takers.iter().map(|&edge| self.is_at(self.edges[edge].source, span)).collect(), span)
    }

    /// Lets the machine be in the middle of an input only if it can go on from there. Otherwise a sum of coins that no
    /// coin can add to would still count as unfinished, and excuse the system's silence.
    fn forbid_dead_ends(&mut self, refinement: &Refinement, takers: &[EdgeId]) {
        let (span, unsteady) = (&refinement.span, self.written_while_awaited(takers));
        for at in (0..self.locations.len()).map(LocationId::from) {
            let location = &self.locations[at];
            if location.process != refinement.process || at == self.processes[refinement.process].initial {
                continue;
            }
            let onward = location.leaving.iter().filter(|&&edge| self.edges[edge].input.is_some());
            let mut ways_on: Vec<Expr> = onward.map(|&edge| self.may_be_enabled(edge, &unsteady)).collect();
            if !ways_on.is_empty() {
                ways_on.insert(0, self.is_awaited(takers, span).negated());
                self.locations[at].invariant = Some(Expr::any(ways_on, span));
            }
        }
    }

    /// The cells that the system may change of its own accord in the middle of the input.
    fn written_while_awaited(&self, takers: &[EdgeId]) -> Set<CellId> {
        let may_run = |edge: &Edge| {
            let mut takers = takers.iter().map(|&taker| &self.edges[taker]);
            takers.any(|taker| taker.process != edge.process || taker.source == edge.source)
        };
        let own = numbered(&self.edges).filter(|(_, edge)| edge.input.is_none() && may_run(edge));
        own.flat_map(|(id, edge)| self.accesses(id).writes.into_iter().chain([self.processes[edge.process].cell]))
            .collect()
    }

    /// That the guard holds for some values, as far as they can be listed and it reads nothing `unsteady`: an invariant
    /// that did would hold back the system's own steps.
    fn may_be_enabled(&self, id: EdgeId, unsteady: &Set<CellId>) -> Expr {
        const MOST_LISTED: u64 = 64;
        let (edge, types) = (&self.edges[id], self.bound_types(id));
        if types::valuation_count(&types) > MOST_LISTED {
            return Expr::constant(1, &edge.span);
        }
        let steady = self.leading_conjuncts(edge, |cell| !unsteady.contains(&cell));
        let with_values = |values: Vec<i64>| {
            let assignments = edge.bound.iter().zip(values).map(|(&cell, value)| assign(cell, value, &edge.span));
            steady.clone().after(assignments.collect())
        };
        Expr::any(types::valuations(&types).map(with_values).collect(), &edge.span)
    }

    /// The guard up to its first conjunct that reads a clock, or a cell that is not `known`.
    fn leading_conjuncts(&self, edge: &Edge, known: impl Fn(CellId) -> bool) -> Expr {
        let is_decided = |conjunct: &&Expr| {
            !clocks::has_clocks(conjunct)
                && Accesses::of([Node::Expr(conjunct)], self.cells()).reads.into_iter().all(&known)
        };
        Expr::all(edge.guard.conjuncts().into_iter().take_while(is_decided).cloned().collect(), &edge.guard.span)
    }

    fn bind_machine(&mut self, refinement: &Refinement, takers: &[EdgeId]) {
        let span = &refinement.span;
        let is_awaited = self.is_awaited(takers, span);
        let initial = |&cell: &CellId| assign(cell, self.cells()[cell].initial, span);
        let forget: Vec<Stmt> = refinement.variables.iter().map(initial).collect();
        let complete = self.complete_location(refinement);
        self.locations[complete].urgency = Urgency::Committed;
        self.locations[complete].invariant = Some(self.can_be_taken(refinement, takers));

        for edge in self.edges.iter_mut().filter(|edge| edge.process == refinement.process) {
            if edge.input.is_some() {
                require(edge, is_awaited.clone());
                continue;
            }
            // The edges without an input lead back to the start: with the abstract edge, or once none awaits the input.
            edge.update.clone_from(&forget);
            if edge.source == complete {
                edge.sync = Some(channel_end(refinement, false));
            } else {
                require(edge, is_awaited.clone().negated());
            }
        }
    }

    /// That the arguments have their types, and some edge's guard may accept them.
    fn can_be_taken(&self, refinement: &Refinement, takers: &[EdgeId]) -> Expr {
        let (span, mut conditions) = (&refinement.span, Vec::new());
        let parameters = self.program().types_of(&self.program().actions[refinement.input].parameters);
        for (&argument, ty) in refinement.arguments.iter().zip(parameters) {
            if let Type::Int(range) = ty {
                let operands =
                    [Expr::cell(argument, span), Expr::constant(range.low, span), Expr::constant(range.high, span)];
                conditions.push(Expr::new(ExprKind::Within(operands.into()), span));
            }
        }
        let may_fire = |&edge: &EdgeId| {
            let edge = &self.edges[edge];
            let accepts = self.leading_conjuncts(edge, |cell| !edge.selects().contains(&cell));
            Expr::all(vec![self.is_at(edge.source, span), accepts], span)
        };
        conditions.push(Expr::any(takers.iter().map(may_fire).collect(), span));
        Expr::all(conditions, span)
    }

    fn bind_taker(&mut self, refinement: &Refinement, id: EdgeId) {
        let span = &refinement.span;
        let parameters = self.program().actions[refinement.input].parameters.iter().zip(&refinement.arguments);
        let copy = |(&parameter, &argument)| Stmt::assign(Place::of(parameter), Expr::cell(argument, span), span);
        let announce: Vec<Stmt> = parameters.map(copy).chain([Stmt::Emit(refinement.input)]).collect();
        let is_complete = self.is_at(self.complete_location(refinement), span);
        let may_fault = self.edges[id].guard.may_fault(self.cells());

        let edge = &mut self.edges[id];
        (edge.input, edge.sync) = (None, Some(channel_end(refinement, true)));
        edge.update.splice(0..0, announce);
        // Guards are asked in every state, and half-computed arguments must not count as a model error.
        if may_fault {
            require(edge, is_complete);
        }
    }

    /// The concrete inputs stand where the abstract one stood, with no other input among them.
    fn hold_back_other_inputs(&mut self, refinement: &Refinement) {
        let is_at_rest = self.is_at(self.processes[refinement.process].initial, &refinement.span);
        for edge in self.edges.iter_mut().filter(|edge| edge.input.is_some() && edge.process != refinement.process) {
            require(edge, is_at_rest.clone());
        }
    }

    fn complete_location(&self, refinement: &Refinement) -> LocationId {
        self.processes[refinement.process].location(refinement.complete as i64)
    }

    fn is_at(&self, location: LocationId, span: &Span) -> Expr {
        let process = &self.processes[self.locations[location].process];
        Expr::cell(process.cell, span).equals(process.position(location))
    }
}

fn assign(cell: CellId, value: i64, span: &Span) -> Stmt {
    Stmt::assign(Place::of(cell), Expr::constant(value, span), span)
}

fn require(edge: &mut Edge, condition: Expr) {
    edge.guard = Expr::all(vec![condition, edge.guard.clone()], &edge.guard.span);
}

fn channel_end(refinement: &Refinement, sends: bool) -> Sync {
    Sync { channel: Place::of(refinement.channel), sends, broadcast: false, urgent: false }
}

fn is_noticeable(edge: &Edge) -> bool {
    let mut is_noticeable = !edge.tags.is_empty();
    for node in edge.code() {
        node.walk(&mut |node| {
            is_noticeable |= matches!(
                node,
                Node::Stmt(Stmt::Emit(_) | Stmt::Tag(_)) | Node::Expr(Expr { kind: ExprKind::Reset(_), .. })
            );
        });
    }
    is_noticeable
}
