//! The variables that an edge could reset by mistake.

use index_vec::IndexVec;

use crate::base::{OrderedMap, OrderedSet, Set};
use crate::model::lang::analysis::{Accesses, Node};
use crate::model::lang::code::{Expr, ExprKind, Stmt};
use crate::model::lang::program::{CellId, Role};
use crate::model::lang::types::{Origin, Type};
use crate::model::{Edge, EdgeId, LocationId, Model, ProcessId};

/// For each edge, the variables that its process assigns elsewhere, and that a later step could read. A variable that
/// the edge assigns itself has the slips of that assignment.
pub fn resettable(model: &Model) -> IndexVec<EdgeId, Vec<CellId>> {
    let uses: IndexVec<EdgeId, Uses> = model.edges.iter().map(|edge| Uses::of(model, edge)).collect();
    let mut assigned: OrderedSet<(ProcessId, CellId)> = OrderedSet::default();
    let mut readers: OrderedMap<CellId, Vec<LocationId>> = OrderedMap::default();
    let mut entering: IndexVec<LocationId, Vec<EdgeId>> = model.locations.iter().map(|_| Vec::new()).collect();
    for ((id, edge), uses) in model.edges.iter_enumerated().zip(&uses) {
        let own = uses.writes.iter().filter(|&&cell| is_users_variable(model, edge.process, cell));
        assigned.extend(own.map(|&cell| (edge.process, cell)));
        uses.reads.iter().for_each(|&cell| readers.entry(cell).or_default().push(edge.source));
        entering[edge.target].push(id);
    }
    for (id, location) in model.locations.iter_enumerated() {
        let reads = Accesses::of(location.invariant.iter().map(Node::Expr), model.cells()).reads;
        reads.into_iter().for_each(|cell| readers.entry(cell).or_default().push(id));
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
    fn of(model: &Model, edge: &Edge) -> Uses {
        let mut uses = Uses::default();
        uses.reads.extend(Accesses::of(edge.conditions(), model.cells()).reads);
        for (position, statement) in edge.update.iter().enumerate() {
            let Accesses { reads, writes } = Accesses::of([Node::Stmt(statement)], model.cells());
            uses.reads.extend(reads.into_iter().filter(|cell| !uses.overwrites.contains(cell)));
            if edge.added.as_ref().is_none_or(|added| position >= added.statements) {
                uses.writes.extend(writes);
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
    let cell = &model.cells()[cell];
    let is_opaque = matches!(&cell.ty, Type::Enum(enumeration) if enumeration.origin == Origin::Opaque);
    let is_made_up = model.syntax[process].template.bookkeeping.contains(&cell.name);
    cell.role == Role::Variable && !cell.name.contains('[') && !is_opaque && !is_made_up
}
