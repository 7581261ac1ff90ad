//! Ties the machine of a refinement to the edges of its abstract input, which are called its takers.

use super::Refinement;
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::check::clocks;
use crate::model::lang::code::{Expr, ExprKind, Place, Stmt};
use crate::model::lang::program::CellId;
use crate::model::lang::types::{self, Type};
use crate::model::{Edge, EdgeId, LocationId, Model, Sync, Urgency};

/// The most values of an edge's arguments and selects that an invariant tries one by one.
const MOST_LISTED: u64 = 64;

impl Model {
    /// The machines are among the processes already.
    pub fn refine(&mut self, refinements: Vec<Refinement>) -> Result<()> {
        self.names.program.abstract_inputs = refinements.iter().map(|refinement| refinement.input).collect();
        for refinement in &refinements {
            self.check_machine(refinement)?;
        }
        for refinement in &refinements {
            let takers = self.takers(refinement)?;
            self.forbid_dead_ends(refinement, &takers);
            self.bind_machine(refinement, &takers);
            for taker in takers {
                self.bind_taker(refinement, taker);
            }
        }
        // This comes last, as a taker has no input once it is bound.
        for refinement in &refinements {
            self.hold_back_other_inputs(refinement);
        }
        self.refinements = refinements;
        Ok(())
    }

    /// A machine that did more than compute arguments would make the concrete model differ from the abstract one.
    fn check_machine(&self, refinement: &Refinement) -> Result<()> {
        for (id, edge) in self.edges.iter_enumerated().filter(|(_, edge)| edge.process == refinement.process) {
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
        let name = &self.program().actions[refinement.input].name;
        let mut takers = Vec::new();
        for (id, edge) in self.edges.iter_enumerated().filter(|(_, edge)| edge.input == Some(refinement.input)) {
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
        let mut written = Set::default();
        for (id, edge) in self.edges.iter_enumerated().filter(|(_, edge)| edge.input.is_none()) {
            let may_run_beside = |taker: &Edge| taker.process != edge.process || taker.source == edge.source;
            if takers.iter().any(|&taker| may_run_beside(&self.edges[taker])) {
                written.extend(self.accesses(id).writes);
                written.insert(self.processes[edge.process].cell);
            }
        }
        written
    }

    /// That the guard holds for some values, as far as they can be listed and it reads nothing `unsteady`: an invariant
    /// that did would hold back the system's own steps.
    fn may_be_enabled(&self, id: EdgeId, unsteady: &Set<CellId>) -> Expr {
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
                edge.sync = Some(receiving_end(refinement));
            } else {
                require(edge, is_awaited.clone().negated());
            }
        }
    }

    /// That the arguments have their types, and some edge's guard may accept them.
    fn can_be_taken(&self, refinement: &Refinement, takers: &[EdgeId]) -> Expr {
        let span = &refinement.span;
        let mut conditions = Vec::new();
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
        let parameters = self.program().actions[refinement.input].parameters.iter().copied();
        let arguments = parameters.zip(refinement.arguments.iter().map(|&cell| Expr::cell(cell, span))).collect();
        let is_complete = self.is_at(self.complete_location(refinement), span);
        let may_fault = self.edges[id].guard.may_fault(self.cells());

        let edge = &mut self.edges[id];
        edge.input = None;
        edge.sync = Some(Sync { sends: true, ..receiving_end(refinement) });
        edge.send_first(refinement.input, arguments);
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
    Stmt::set(cell, Expr::constant(value, span), span)
}

/// `Model::written_guard` relies on the condition coming first.
fn require(edge: &mut Edge, condition: Expr) {
    edge.guard = Expr::all(vec![condition, edge.guard.clone()], &edge.guard.span);
}

fn receiving_end(refinement: &Refinement) -> Sync {
    Sync { channel: Place::of(refinement.channel), sends: false, broadcast: false, urgent: false }
}

/// Whether the edge does something that a test or an observer could see.
fn is_noticeable(edge: &Edge) -> bool {
    let noticeable = |node: Node| match node {
        Node::Stmt(Stmt::Emit(_) | Stmt::Tag(_)) | Node::Expr(Expr { kind: ExprKind::Reset(_), .. }) => Some(()),
        _ => None,
    };
    !edge.tags.is_empty() || edge.code().any(|code| code.find_map(&noticeable).is_some())
}
