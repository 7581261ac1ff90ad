//! Refined inputs. The concrete input that completes the abstract one takes the machine to a committed location, and in
//! the very next step it synchronises with an edge of the abstract input. That edge reads its arguments from the
//! machine's variables.

use super::{add_bookkeeping, add_to_invariants, assign, edges_of, forget, handover, inner_locations, location};
use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::check::clocks;
use crate::model::lang::code::{Audience, Expr, ExprKind, Place, Stmt};
use crate::model::lang::program::CellId;
use crate::model::lang::types::{self, Type};
use crate::model::refinement::{AT_REST, COMPLETE, Refinement};
use crate::model::refusals::{self, logic::is_at};
use crate::model::{Edge, EdgeId, Model, Sync, Urgency};

/// The most values of an edge's arguments and selects that an invariant tries one by one.
const MOST_LISTED_VALUATIONS: u64 = 64;

pub fn refine(model: &mut Model) -> Result<()> {
    let refinements = model.refined_inputs.clone();
    let takers = refinements.iter().map(|refinement| abstract_edges(model, refinement)).collect::<Result<Vec<_>>>()?;
    for (refinement, abstract_edges) in refinements.iter().zip(&takers) {
        let needs_handover = handover::is_needed(model, abstract_edges);
        complete_only_if_taken(model, refinement, abstract_edges, needs_handover)?;
        forbid_dead_ends(model, refinement, abstract_edges);
        bind_machine(model, refinement, abstract_edges);
        if needs_handover {
            handover::bind(model, refinement, abstract_edges)?;
        } else {
            synchronise(model, refinement, abstract_edges);
        }
        for &edge in abstract_edges {
            let edge = &mut model.edges[edge];
            edge.added.get_or_insert_default().abstract_input = edge.input.take();
        }
    }
    // This comes last, as an abstract edge has no input once it is bound.
    refinements.iter().try_for_each(|refinement| hold_back_other_inputs(model, refinement))
}

fn abstract_edges(model: &Model, refinement: &Refinement) -> Result<Vec<EdgeId>> {
    let edges = Vec::from_iter(model.edges.indices().filter(|&id| model.edges[id].input == Some(refinement.action)));
    if edges.is_empty() {
        let name = &model.program().actions[refinement.action].name;
        return Err(Error::at(&refinement.span, format!("no edge takes `{name}`, so there is nothing to refine")));
    }
    edges.iter().try_for_each(|&edge| handover::refuse_second_input(model, &model.edges[edge]))?;
    Ok(edges)
}

/// Tells observers of the abstract input, with the arguments that the machine has computed.
pub fn announcement(model: &Model, refinement: &Refinement) -> Vec<Stmt> {
    let (parameters, span) = (&model.program().actions[refinement.action].parameters, &refinement.span);
    let copies =
        parameters.iter().zip(&refinement.arguments).map(|(&to, &from)| Stmt::set(to, Expr::cell(from, span), span));
    copies.chain([Stmt::Relay(refinement.action, Audience::Observers)]).collect()
}

/// Lets a concrete input complete the abstract one only where a whole step can take that. The invariant that
/// `synchronise` adds says as much, unless the step depends on a clock, a selected value or another invariant.
fn complete_only_if_taken(
    model: &mut Model,
    refinement: &Refinement,
    abstract_edges: &[EdgeId],
    needs_handover: bool,
) -> Result<()> {
    let is_plain =
        |&edge: &EdgeId| model.edges[edge].selects().is_empty() && !clocks::has_clocks(&model.edges[edge].guard);
    let has_invariants = model.locations.iter().any(|at| at.invariant.is_some() && !model.is_machine(at.process));
    if !needs_handover && !has_invariants && abstract_edges.iter().all(is_plain) {
        return Ok(());
    }
    let complete = location(model, refinement, COMPLETE);
    let are_valid = are_within_their_types(model, refinement);
    for id in edges_of(model, refinement.process) {
        if model.edges[id].target != complete {
            continue;
        }
        match refusals::can_follow(model, id, &are_valid, abstract_edges) {
            Ok(condition) => model.edges[id].and_if(condition),
            Err(error) if needs_handover => {
                let name = &model.program().actions[refinement.action].name;
                return Err(error.help(format!("obscov must know, as for `else`, when a step can take `{name}`")));
            }
            Err(_) => {}
        }
    }
    Ok(())
}

/// The condition that some process is at the source of an abstract edge.
fn is_awaited(model: &Model, abstract_edges: &[EdgeId], span: &Span) -> Expr {
    Expr::any(abstract_edges.iter().map(|&edge| is_at(model, model.edges[edge].source, span)).collect(), span)
}

/// Adds invariants so that the machine can be in the middle of an input only if it can go on from there. Otherwise a
/// sum of coins that no coin can add to would count as unfinished, and excuse the system's silence.
fn forbid_dead_ends(model: &mut Model, refinement: &Refinement, abstract_edges: &[EdgeId]) {
    let (span, volatile) = (&refinement.span, written_while_awaited(model, abstract_edges));
    for at in inner_locations(model, refinement) {
        let location = &model.locations[at];
        let onward = location.leaving.iter().filter(|&&edge| model.edges[edge].input.is_some());
        let mut can_go_on: Vec<Expr> = onward.map(|&edge| may_be_enabled(model, edge, &volatile)).collect();
        if !can_go_on.is_empty() {
            can_go_on.insert(0, is_awaited(model, abstract_edges, span).negated());
            model.locations[at].invariant = Some(Expr::any(can_go_on, span));
        }
    }
}

/// The cells that the system may change of its own accord in the middle of the input.
fn written_while_awaited(model: &Model, abstract_edges: &[EdgeId]) -> Set<CellId> {
    let mut written = Set::default();
    for (id, edge) in model.edges.iter_enumerated().filter(|(_, edge)| edge.input.is_none()) {
        let may_interleave =
            |abstract_edge: &Edge| abstract_edge.process != edge.process || abstract_edge.source == edge.source;
        if abstract_edges.iter().any(|&abstract_edge| may_interleave(&model.edges[abstract_edge])) {
            written.extend(model.accesses(id).writes);
            written.insert(model.processes[edge.process].cell);
        }
    }
    written
}

/// A condition that holds wherever the edge may be enabled for some values. It is simply true if those are too many to
/// list. It reads no `volatile` cell, because an invariant that did would block the system's own steps.
fn may_be_enabled(model: &Model, id: EdgeId, volatile: &Set<CellId>) -> Expr {
    let (edge, types) = (&model.edges[id], model.bound_types(id));
    if types::valuation_count(&types) > MOST_LISTED_VALUATIONS {
        return Expr::constant(1, &edge.span);
    }
    let stable = leading_conjuncts(model, edge, |cell| !volatile.contains(&cell));
    let with_values = |values: Vec<i64>| {
        let assignments = edge.bound.iter().zip(values).map(|(&cell, value)| assign(cell, value, &edge.span));
        stable.clone().after(assignments.collect())
    };
    Expr::any(types::valuations(&types).map(with_values).collect(), &edge.span)
}

/// The guard up to its first conjunct that reads a clock, or a cell that is not `known`.
fn leading_conjuncts(model: &Model, edge: &Edge, known: impl Fn(CellId) -> bool) -> Expr {
    let is_decided = |conjunct: &&Expr| {
        !clocks::has_clocks(conjunct)
            && Accesses::of([Node::Expr(conjunct)], model.cells()).reads.into_iter().all(&known)
    };
    Expr::all(edge.written_guard().conjuncts().into_iter().take_while(is_decided).cloned().collect(), &edge.guard.span)
}

fn bind_machine(model: &mut Model, refinement: &Refinement, abstract_edges: &[EdgeId]) {
    let is_awaited = is_awaited(model, abstract_edges, &refinement.span);
    let (forget, complete) = (forget(model, refinement), location(model, refinement, COMPLETE));
    for edge in model.edges.iter_mut().filter(|edge| edge.process == refinement.process) {
        if edge.input.is_some() {
            edge.only_if(is_awaited.clone());
            continue;
        }
        // The edges without an input lead back to the start: after the abstract edge, or once none awaits the input.
        edge.update.clone_from(&forget);
        if edge.source != complete {
            edge.only_if(is_awaited.clone().negated());
        }
    }
}

/// Joins each abstract edge with the one that takes the machine back to rest.
fn synchronise(model: &mut Model, refinement: &Refinement, abstract_edges: &[EdgeId]) {
    let complete = location(model, refinement, COMPLETE);
    let sync = Sync { channel: Place::of(refinement.channel), sends: true, broadcast: false, urgent: false };
    let back = model.locations[complete].leaving[0];
    model.edges[back].sync = Some(Sync { sends: false, ..sync.clone() });
    model.locations[complete].urgency = Urgency::Committed;
    model.locations[complete].invariant = Some(may_be_taken(model, refinement, abstract_edges));

    let (announcement, is_complete) = (announcement(model, refinement), is_at(model, complete, &refinement.span));
    for &id in abstract_edges {
        // Guards are evaluated in every state, and half-computed arguments must not count as a model error.
        let may_fault = model.edges[id].guard.may_fault(model.cells());
        let edge = &mut model.edges[id];
        edge.sync = Some(sync.clone());
        edge.open_with(announcement.clone());
        if may_fault {
            edge.only_if(is_complete.clone());
        }
    }
}

fn are_within_their_types(model: &Model, refinement: &Refinement) -> Expr {
    let (span, mut conditions) = (&refinement.span, Vec::new());
    let parameters = model.program().types_of(&model.program().actions[refinement.action].parameters);
    for (&argument, ty) in refinement.arguments.iter().zip(parameters) {
        if let Type::Int(range) = ty {
            let operands =
                [Expr::cell(argument, span), Expr::constant(range.low, span), Expr::constant(range.high, span)];
            conditions.push(Expr::new(ExprKind::Within(operands.into()), span));
        }
    }
    Expr::all(conditions, span)
}

/// The condition that the arguments are within their types, and that some abstract edge may accept them.
fn may_be_taken(model: &Model, refinement: &Refinement, abstract_edges: &[EdgeId]) -> Expr {
    let span = &refinement.span;
    let may_fire = |&edge: &EdgeId| {
        let edge = &model.edges[edge];
        let accepts = leading_conjuncts(model, edge, |cell| !edge.selects().contains(&cell));
        Expr::all(vec![is_at(model, edge.source, span), accepts], span)
    };
    let is_accepted = Expr::any(abstract_edges.iter().map(may_fire).collect(), span);
    Expr::all(vec![are_within_their_types(model, refinement), is_accepted], span)
}

/// Disables all other inputs while the machine is in the middle of its own.
fn hold_back_other_inputs(model: &mut Model, refinement: &Refinement) -> Result<()> {
    let span = &refinement.span;
    let is_at_rest = is_at(model, location(model, refinement, AT_REST), span);
    let is_other = |edge: &Edge| edge.input.is_some() && edge.process != refinement.process;
    let others = model.edges.indices().filter(|&edge| is_other(&model.edges[edge]));
    let (listeners, others): (Vec<_>, Vec<_>) = others.partition(|&edge| model.edges[edge].can_preempt);
    for edge in others {
        model.edges[edge].only_if(is_at_rest.clone());
    }
    if listeners.is_empty() {
        return Ok(());
    }

    // A broadcast would go ahead without a receiver that is disabled, so an invariant forbids the whole step instead.
    let name = model.processes[refinement.process].qualify("#interrupted");
    let is_interrupted = add_bookkeeping(model, &name, &Type::Bool, span)?;
    add_to_invariants(model, refinement, &Expr::cell(is_interrupted, span).negated());
    for edge in listeners {
        model.edges[edge].open_with(vec![Stmt::set(is_interrupted, is_at_rest.clone().negated(), span)]);
    }
    Ok(())
}
