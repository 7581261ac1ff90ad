//! The variables that an edge could reset by mistake.

use std::collections::BTreeSet;

use index_vec::IndexVec;

use crate::base::{Map, OrderedMap, OrderedSet, Set};
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::program::CellId;
use crate::model::{Edge, EdgeId, LocationId, Model, ProcessId};

/// For each edge, the variables that its process assigns elsewhere, and that a later step could read. A variable that
/// the edge assigns itself has the slips of that assignment.
pub fn resettable(model: &Model) -> IndexVec<EdgeId, Vec<CellId>> {
    let scalars = Vec::from_iter(model.variables().map(|(cell, _)| cell));
    let wholes = model.program().wholes(&scalars);
    let owners: Owners = wholes.flat_map(|whole| scalars[whole.at].iter().map(move |&cell| (cell, whole.id))).collect();
    let uses: IndexVec<EdgeId, Uses> = model.edges.iter().map(|edge| Uses::of(model, edge, &owners)).collect();
    let mut assigned: OrderedSet<(ProcessId, CellId)> = OrderedSet::default();
    let mut readers: OrderedMap<CellId, Vec<LocationId>> = OrderedMap::default();
    let entering = model.entering_edges();
    for (edge, uses) in model.edges.iter().zip(&uses).filter(|(edge, _)| Some(edge.source) != model.setup) {
        let own = uses.writes.iter().filter(|&&cell| is_users_variable(model, edge.process, cell));
        assigned.extend(own.map(|&cell| (edge.process, cell)));
        uses.reads.iter().for_each(|&cell| readers.entry(cell).or_default().push(edge.source));
    }
    for (id, location) in model.locations.iter_enumerated() {
        let reads = Accesses::of(location.invariant.iter().map(Node::Expr), model.cells()).reads;
        variables(reads, &owners).for_each(|cell| readers.entry(cell).or_default().push(id));
    }

    let mut resettable: IndexVec<EdgeId, Vec<CellId>> = model.edges.iter().map(|_| Vec::new()).collect();
    for (process, variable) in assigned {
        let mut waiting = readers.get(&variable).cloned().unwrap_or_default();
        if waiting.iter().any(|&reader| model.locations[reader].process != process) {
            let positions = 0..model.syntax[process].template.locations.len() as i64;
            waiting = positions.map(|position| model.processes[process].location(position)).collect();
        }
        // This goes backwards through the locations at which the variable is live.
        let mut live = Set::default();
        while let Some(location) = waiting.pop() {
            for &edge in entering[location].iter().filter(|_| !live.contains(&location)) {
                resettable[edge].extend((!uses[edge].writes.contains(&variable)).then_some(variable));
                waiting.extend((!uses[edge].overwrites.contains(&variable)).then_some(model.edges[edge].source));
            }
            live.insert(location);
        }
    }
    resettable
}

/// For each scalar of the state, itself or the heading of the padded variable that it is a part of.
type Owners = Map<CellId, CellId>;

fn variables(cells: BTreeSet<CellId>, owners: &Owners) -> impl Iterator<Item = CellId> {
    cells.into_iter().filter_map(|cell| owners.get(&cell).copied())
}

/// What an edge does with the variables.
#[derive(Default)]
struct Uses {
    /// Those whose values from before the step it may read.
    reads: OrderedSet<CellId>,
    /// Those that its written code may assign, and those that it always does.
    writes: OrderedSet<CellId>,
    overwrites: Set<CellId>,
}

impl Uses {
    fn of(model: &Model, edge: &Edge, owners: &Owners) -> Uses {
        let mut uses = Uses::default();
        uses.reads.extend(variables(Accesses::of(edge.conditions(), model.cells()).reads, owners));
        for (position, statement) in edge.update.iter().enumerate() {
            let Accesses { reads, writes } = Accesses::of([Node::Stmt(statement)], model.cells());
            uses.reads.extend(variables(reads, owners).filter(|cell| !uses.overwrites.contains(cell)));
            if edge.added.as_ref().is_none_or(|added| position >= added.statements) {
                uses.writes.extend(variables(writes, owners));
            }
            if let Stmt::Expr(Expr { kind: ExprKind::Assign(place, _), .. }) = statement {
                uses.overwrites.extend(place.fixed());
            }
        }
        uses
    }
}

/// No code resets a single element of an array by mistake, and none can name a slot of `id[N]`.
fn is_users_variable(model: &Model, process: ProcessId, cell: CellId) -> bool {
    let (id, cell) = (cell, &model.cells()[cell]);
    let is_opaque = cell.ty.as_opaque().is_some();
    let is_made_up = model.syntax[process].template.bookkeeping.contains(&cell.name) || model.bookkeeping.contains(&id);
    !cell.name.contains('[') && !is_opaque && !is_made_up
}
