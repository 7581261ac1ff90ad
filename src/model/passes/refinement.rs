//! Action refinement as a pass: ties each machine to the abstract edges, which are those that take its input.

use crate::base::Set;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::check::clocks;
use crate::model::lang::code::{Expr, ExprKind, Place, Stmt};
use crate::model::lang::program::CellId;
use crate::model::lang::types::{self, Type};
use crate::model::refinement::Refinement;
use crate::model::{Edge, EdgeId, LocationId, Model, Sync, Urgency};

/// The most values of an edge's arguments and selects that an invariant tries one by one.
const MOST_LISTED_VALUATIONS: u64 = 64;

/// Ties each refinement's machine, which is one of the model's processes already, to the edges of its abstract input.
pub fn refine(mut model: Model, refinements: Vec<Refinement>) -> Result<Model> {
    model.checker.program.abstract_inputs = refinements.iter().map(|refinement| refinement.input).collect();
    for refinement in &refinements {
        check_machine(&model, refinement)?;
    }
    for refinement in &refinements {
        let abstract_edges = abstract_edges(&model, refinement)?;
        forbid_dead_ends(&mut model, refinement, &abstract_edges);
        bind_machine(&mut model, refinement, &abstract_edges);
        for abstract_edge in abstract_edges {
            bind_abstract_edge(&mut model, refinement, abstract_edge);
        }
    }
    // This comes last, as an abstract edge has no input once it is bound.
    for refinement in &refinements {
        hold_back_other_inputs(&mut model, refinement);
    }
    Ok(Model { refinements, ..model })
}

/// Refuses a machine that does more than compute arguments, as the refined model would differ from the abstract one.
fn check_machine(model: &Model, refinement: &Refinement) -> Result<()> {
    for (id, edge) in model.edges.iter_enumerated().filter(|(_, edge)| edge.process == refinement.process) {
        let is_foreign = |cell: &CellId| model.cells()[*cell].is_in_state() && !refinement.variables.contains(cell);
        let refusal = if edge.input.is_some_and(|input| model.program().abstract_inputs.contains(&input)) {
            "take an input that is itself refined".to_owned()
        } else if let Some(cell) = model.accesses(id).writes.into_iter().find(is_foreign) {
            format!("change `{}`, which is not its own variable", model.cells()[cell].name)
        } else if is_observable(edge) {
            "send an output, have a tag or reset a clock".to_owned()
        } else {
            continue;
        };
        return Err(Error::at(&edge.span, format!("a refinement cannot {refusal}")));
    }
    Ok(())
}

fn abstract_edges(model: &Model, refinement: &Refinement) -> Result<Vec<EdgeId>> {
    let name = &model.program().actions[refinement.input].name;
    let mut abstract_edges = Vec::new();
    for (id, edge) in model.edges.iter_enumerated().filter(|(_, edge)| edge.input == Some(refinement.input)) {
        if edge.sync.is_some() || model.locations[edge.source].urgency == Urgency::Committed {
            let message = format!("`{name}` is refined, so its edges cannot have `sync` or leave a committed location");
            return Err(Error::at(&edge.span, message));
        }
        abstract_edges.push(id);
    }
    if abstract_edges.is_empty() {
        return Err(Error::at(&refinement.span, format!("no edge takes `{name}`, so there is nothing to refine")));
    }
    Ok(abstract_edges)
}

/// The condition that some process is at the source of an abstract edge.
fn is_awaited(model: &Model, abstract_edges: &[EdgeId], span: &Span) -> Expr {
    Expr::any(abstract_edges.iter().map(|&edge| is_at(model, model.edges[edge].source, span)).collect(), span)
}

/// Adds invariants so that the machine can be in the middle of an input only if it can go on from there. Otherwise a
/// sum of coins that no coin can add to would count as unfinished, and excuse the system's silence.
fn forbid_dead_ends(model: &mut Model, refinement: &Refinement, abstract_edges: &[EdgeId]) {
    let (span, volatile) = (&refinement.span, written_while_awaited(model, abstract_edges));
    for at in (0..model.locations.len()).map(LocationId::from) {
        let location = &model.locations[at];
        if location.process != refinement.process || at == model.processes[refinement.process].initial {
            continue;
        }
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
    Expr::all(edge.guard.conjuncts().into_iter().take_while(is_decided).cloned().collect(), &edge.guard.span)
}

fn bind_machine(model: &mut Model, refinement: &Refinement, abstract_edges: &[EdgeId]) {
    let span = &refinement.span;
    let is_awaited = is_awaited(model, abstract_edges, span);
    let initial = |&cell: &CellId| assign(cell, model.cells()[cell].initial, span);
    let forget: Vec<Stmt> = refinement.variables.iter().map(initial).collect();
    let complete = complete_location(model, refinement);
    model.locations[complete].urgency = Urgency::Committed;
    model.locations[complete].invariant = Some(can_be_taken(model, refinement, abstract_edges));

    for edge in model.edges.iter_mut().filter(|edge| edge.process == refinement.process) {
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

/// The condition that the arguments are within their types, and that some abstract edge may accept them.
fn can_be_taken(model: &Model, refinement: &Refinement, abstract_edges: &[EdgeId]) -> Expr {
    let span = &refinement.span;
    let mut conditions = Vec::new();
    let parameters = model.program().types_of(&model.program().actions[refinement.input].parameters);
    for (&argument, ty) in refinement.arguments.iter().zip(parameters) {
        if let Type::Int(range) = ty {
            let operands =
                [Expr::cell(argument, span), Expr::constant(range.low, span), Expr::constant(range.high, span)];
            conditions.push(Expr::new(ExprKind::Within(operands.into()), span));
        }
    }

    let may_fire = |&edge: &EdgeId| {
        let edge = &model.edges[edge];
        let accepts = leading_conjuncts(model, edge, |cell| !edge.selects().contains(&cell));
        Expr::all(vec![is_at(model, edge.source, span), accepts], span)
    };
    conditions.push(Expr::any(abstract_edges.iter().map(may_fire).collect(), span));
    Expr::all(conditions, span)
}

fn bind_abstract_edge(model: &mut Model, refinement: &Refinement, id: EdgeId) {
    let span = &refinement.span;
    let parameters = model.program().actions[refinement.input].parameters.iter().copied();
    let arguments = parameters.zip(refinement.arguments.iter().map(|&cell| Expr::cell(cell, span))).collect();
    let is_complete = is_at(model, complete_location(model, refinement), span);
    let may_fault = model.edges[id].guard.may_fault(model.cells());

    let edge = &mut model.edges[id];
    edge.input = None;
    edge.sync = Some(Sync { sends: true, ..receiving_end(refinement) });
    edge.send_first(refinement.input, arguments);
    // Guards are evaluated in every state, and half-computed arguments must not count as a model error.
    if may_fault {
        require(edge, is_complete);
    }
}

/// Disables all other inputs while the machine is in the middle of its own.
fn hold_back_other_inputs(model: &mut Model, refinement: &Refinement) {
    let is_at_rest = is_at(model, model.processes[refinement.process].initial, &refinement.span);
    for edge in model.edges.iter_mut().filter(|edge| edge.input.is_some() && edge.process != refinement.process) {
        require(edge, is_at_rest.clone());
    }
}

fn complete_location(model: &Model, refinement: &Refinement) -> LocationId {
    model.processes[refinement.process].location(refinement.complete as i64)
}

fn is_at(model: &Model, location: LocationId, span: &Span) -> Expr {
    let process = &model.processes[model.locations[location].process];
    Expr::cell(process.cell, span).equals(process.position(location))
}

fn assign(cell: CellId, value: i64, span: &Span) -> Stmt {
    Stmt::set(cell, Expr::constant(value, span), span)
}

/// Puts `condition` before the edge's guard, which is then evaluated only where the condition holds.
fn require(edge: &mut Edge, condition: Expr) {
    let added = edge.added.get_or_insert_default();
    added.unrefined_guard.get_or_insert_with(|| edge.guard.clone());
    added.before_guard.insert(0, condition.clone());
    edge.guard = Expr::all(vec![condition, edge.guard.clone()], &edge.guard.span);
}

fn receiving_end(refinement: &Refinement) -> Sync {
    Sync { channel: Place::of(refinement.channel), sends: false, broadcast: false, urgent: false }
}

/// Whether the edge does something that a test or an observer could see.
fn is_observable(edge: &Edge) -> bool {
    let observable = |node: Node| match node {
        Node::Stmt(Stmt::Emit(_) | Stmt::Tag(_)) | Node::Expr(Expr { kind: ExprKind::Reset(_), .. }) => Some(()),
        _ => None,
    };
    !edge.tags.is_empty() || edge.code().any(|code| code.find_map(&observable).is_some())
}
