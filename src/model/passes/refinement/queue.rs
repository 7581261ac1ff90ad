//! The variables and the code of the queue in which the outputs of a step wait for their turn.
//!
//! Each output has an array, with a slot for each place in the queue. Of the slots for one place, one at most is filled.

use super::{add_bookkeeping, assign, either};
use crate::base::error::Result;
use crate::base::source::Span;
use crate::base::{Map, OrderedMap, counted, limits};
use crate::model::lang::analysis::Node;
use crate::model::lang::ast::Name;
use crate::model::lang::check::{Stored, Symbol};
use crate::model::lang::code::{Audience, Expr, ExprKind, Place, Stmt, Subscript};
use crate::model::lang::operators::Binary;
use crate::model::lang::program::{ActionId, CellId, Direction};
use crate::model::lang::types::{Interval, Type};
use crate::model::refinement::OutputQueue;
use crate::model::{Edge, Model, ProcessId};

pub struct Queue {
    capacity: usize,
    length: CellId,
    /// The place of the output that is being sent, or is about to be.
    next: CellId,
    /// For each output that may have to wait, the first cell of its array. A slot is a mark and then the arguments.
    arrays: OrderedMap<ActionId, CellId>,
    process: ProcessId,
    span: Span,
}

impl Queue {
    /// Adds the variables, as those of `process`.
    pub fn new(model: &mut Model, process: ProcessId) -> Result<Queue> {
        let (capacity, span) = (capacity(model), model.refined_outputs[0].span.start());
        let owner = model.processes[process].clone();
        let places = Type::Int(Interval::counting(capacity));
        let lengths = Type::Int(Interval::counting(capacity + 1));
        let length = add_bookkeeping(model, &owner.qualify("#length"), &lengths, &span)?;
        let next = add_bookkeeping(model, &owner.qualify("#next"), &places, &span)?;

        let mut arrays = OrderedMap::default();
        for (output, action) in model.program().actions.clone().into_iter_enumerated() {
            let is_refined = model.refined_outputs.iter().any(|refinement| refinement.action == output);
            let may_follow = capacity > 1 && action.direction == Direction::Output && !model.is_concrete(output);
            if !is_refined && !may_follow {
                continue;
            }
            let field = |&cell: &CellId| (model.cells()[cell].name.clone(), model.cells()[cell].ty.clone());
            let arguments = Type::Struct(action.declared.iter().map(field).collect());
            let slot = if action.declared.is_empty() { Type::Bool } else { Type::Optional(arguments.into()) };
            let ty = Type::Array { index: places.clone().into(), element: slot.into() };
            let name = Name::new(&owner.qualify(&action.name), &span);
            let first = add_bookkeeping(model, &name.text, &ty, &span)?;
            // An opaque name stays bound only while a declared variable holds it.
            let stored = Stored { setup: Vec::new(), place: Place::of(first), ty, writable: false };
            model.checker.define(&name, Symbol::Stored(stored))?;
            arrays.insert(output, first);
        }
        Ok(Queue { capacity, length, next, arrays, process, span })
    }

    pub fn outputs(&self) -> impl Iterator<Item = ActionId> {
        self.arrays.keys().copied()
    }

    /// What the model keeps of the queue.
    pub fn summary(&self, model: &mut Model) -> Result<OutputQueue> {
        let span = &self.span;
        let has_room = Expr::cell(self.length, span).with_constant(Binary::Less, self.capacity as i64);
        let most = counted(self.capacity, "output");
        let failure = format!("a step sends more than {most} from its first refined one on, which is the limit");
        let check = model.checker.require(has_room, &failure, &model.refined_outputs[0].span.clone())?;

        let (mut sending, mut marks) = (Map::default(), vec![self.length]);
        for (&output, first) in &self.arrays {
            let waiting = [Stmt::Relay(output, Audience::Observers)].into_iter().chain(check.clone());
            let waiting = waiting.chain(self.put(model, output)).collect();
            let is_refined = model.refined_outputs.iter().any(|refinement| refinement.action == output);
            let is_due = if is_refined { Expr::constant(0, span) } else { self.is_empty() };
            sending.insert(output, either(is_due, vec![Stmt::Relay(output, Audience::Both)], waiting, span));
            marks.extend((0..self.capacity).map(|place| CellId::from(first.index() + place * stride(model, output))));
        }
        Ok(OutputQueue { process: self.process, length: self.length, marks, sending })
    }

    pub fn is_empty(&self) -> Expr {
        Expr::cell(self.length, &self.span).equals(0)
    }

    pub fn is_next(&self, model: &Model, output: ActionId) -> Expr {
        self.read(self.slot(model, output, self.next))
    }

    /// Adds `output`, with the arguments in its parameters, at the end.
    fn put(&self, model: &Model, output: ActionId) -> Vec<Stmt> {
        let (slot, span) = (self.slot(model, output, self.length), &self.span);
        let arguments = model.program().actions[output].parameters.iter().map(|&cell| Expr::cell(cell, span));
        let values = [Expr::constant(1, span)].into_iter().chain(arguments).enumerate();
        let filling = values.map(|(offset, value)| Stmt::assign(slot.offset(offset), value, span));
        filling.chain([Stmt::set(self.length, Expr::cell(self.length, span).plus(1), span)]).collect()
    }

    /// Moves the arguments of `output`, which is next, to `targets`. No other output is next until `advance` has run.
    pub fn take(&self, model: &Model, output: ActionId, targets: &[CellId]) -> Vec<Stmt> {
        let (slot, span) = (self.slot(model, output, self.next), &self.span);
        let copy = |(offset, &target): (usize, &CellId)| {
            Stmt::set(target, self.read(slot.offset(offset + 1)), &model.cells()[target].span)
        };
        let clear = |place: Place| {
            let initial = Expr::constant(model.cells()[place.base].initial, span);
            Stmt::assign(place, initial, span)
        };
        let clearing = (0..=targets.len()).map(|offset| clear(slot.offset(offset)));
        targets.iter().enumerate().map(copy).chain(clearing).collect()
    }

    /// Gives the turn to the following output, or else empties the queue.
    pub fn advance(&self) -> Stmt {
        let span = &self.span;
        let following = Expr::cell(self.next, span).plus(1);
        let has_more = Expr::binary(Binary::Less, following.clone(), Expr::cell(self.length, span), span);
        let emptying = vec![assign(self.next, 0, span), assign(self.length, 0, span)];
        either(has_more, vec![Stmt::set(self.next, following, span)], emptying, span)
    }

    /// The slot of `output` at the place that the cell `place` holds.
    fn slot(&self, model: &Model, output: ActionId, place: CellId) -> Place {
        let (index, bounds) = (Expr::cell(place, &self.span), Interval::counting(self.capacity));
        let subscript = (self.capacity > 1).then(|| Subscript { index, bounds, stride: stride(model, output) as u32 });
        Place { base: self.arrays[&output], subscripts: subscript.into_iter().collect() }
    }

    fn read(&self, place: Place) -> Expr {
        Expr::new(place.fixed().map_or(ExprKind::Element(place), ExprKind::Cell), &self.span)
    }
}

fn stride(model: &Model, output: ActionId) -> usize {
    1 + model.program().actions[output].parameters.len()
}

/// The most outputs of one step, as far as the text tells. All count, since a fault may turn any into a refined one.
fn capacity(model: &Model) -> usize {
    let written = || model.edges.iter().filter(|edge| !model.is_machine(edge.process));
    let mut of_receivers: Map<ProcessId, usize> = Map::default();
    for edge in written().filter(|edge| edge.receives()) {
        let most = of_receivers.entry(edge.process).or_default();
        *most = most_outputs(edge).max(*most);
    }
    let (of_one, of_all) = (of_receivers.values().copied().max().unwrap_or(0), of_receivers.values().sum());
    let of_partners = |edge: &Edge| edge.sync.as_ref().map_or(0, |sync| if sync.broadcast { of_all } else { of_one });
    written().filter(|edge| !edge.receives()).map(|edge| most_outputs(edge) + of_partners(edge)).fold(1, usize::max)
}

fn most_outputs(edge: &Edge) -> usize {
    edge.update.iter().map(|statement| most_outputs_in(Node::Stmt(statement))).sum()
}

fn most_outputs_in(code: Node) -> usize {
    let of_all = |statements: &[Stmt]| statements.iter().map(|own| most_outputs_in(Node::Stmt(own))).sum::<usize>();
    let within = || code.children().into_iter().map(most_outputs_in).sum();
    match code {
        Node::Stmt(Stmt::Emit(_)) => 1,
        Node::Stmt(Stmt::If { condition, then, otherwise, .. }) => {
            most_outputs_in(Node::Expr(condition)) + of_all(then).max(of_all(otherwise))
        }
        Node::Stmt(Stmt::While { .. }) => match within() {
            0 => 0,
            once => limits::QUEUED_OUTPUTS.max(once),
        },
        _ => within(),
    }
}
