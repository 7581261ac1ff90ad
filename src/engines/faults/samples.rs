//! Arguments for an input that has too many to try each: the values at and beside which some comparison turns.

use super::moves::StateId;
use super::simulator::Simulator;
use crate::base::OrderedSet;
use crate::model::EdgeId;
use crate::model::lang::program::{ActionId, Cell};
use crate::model::lang::types::Type;
use crate::semantics::offers::Offer;
use crate::semantics::step::Values;
use crate::semantics::symbolic::{self, Assignment, Executor, Meaning, Node, Term, Terms};

/// A parameter with no more values than this gets each of them.
const FEW_VALUES: u64 = 8;
/// The most samples of one input in one state.
const MOST_SAMPLES: usize = 96;
/// In a model of up to this many edges, the guards of all are asked what they would make of the state after the input.
/// Otherwise only those of the edges that follow are.
const FEW_EDGES: usize = 32;

/// Arguments for a wide input. Each parameter in turn gets the values that matter, given those before it.
pub fn samples(simulator: &mut Simulator, state: StateId, action: ActionId) -> OrderedSet<Values> {
    let (seeded, model) = (&simulator.faults().seeded, simulator.moves.model());
    let state = simulator.moves.state(state);
    let leaving = seeded.locations(state).flat_map(|location| &model.locations[location].leaving).copied();
    let edges: Vec<EdgeId> = leaving.filter(|&edge| model.edges[edge].input == Some(action)).collect();
    let types = model.program().types_of(&model.program().actions[action].parameters);
    let comparisons = Comparisons::new(simulator, state, &edges, &types);

    let mut points = vec![Values::from_iter(types.iter().map(|ty| ty.default_value()))];
    let mut positions = Vec::from_iter(0..types.len());
    positions.sort_by_key(|&position| types[position].count());
    for position in positions {
        let mut next = OrderedSet::default();
        for point in &points {
            for value in comparisons.values(point, position, types[position]) {
                let mut changed = point.clone();
                changed[position] = value;
                next.insert(changed);
            }
        }
        points = next.iter().step_by(next.len().div_ceil(MOST_SAMPLES)).cloned().collect();
    }
    simulator.moves.effort += (comparisons.order.len() * points.len()) as u64;

    // The solver has found these for the comparisons that no state is needed for.
    let offers = edges.iter().filter_map(|&edge| simulator.written.offers.get(edge.index()));
    let offered = offers
        .flat_map(|offer| if let Offer::Sample(sample) | Offer::Computed(sample) = offer { &sample[..] } else { &[] });
    points.into_iter().chain(offered.take(MOST_SAMPLES).map(|values| values[..types.len()].into())).collect()
}

/// The comparisons that some edges make in one state, as terms over the arguments of their input.
struct Comparisons {
    terms: Terms,
    arguments: Vec<Term>,
    sides: Vec<(Term, Term)>,
    /// The terms of `sides`, each after its subterms.
    order: Vec<Term>,
}

impl Comparisons {
    fn new(simulator: &Simulator, state: &[u64], edges: &[EdgeId], types: &[&Type]) -> Self {
        let (seeded, written, mut terms) = (&simulator.faults().seeded, simulator.written, Terms::default());
        // The written edges name only the written cells, which are far fewer than those of all faults.
        let cells = written.model.cells().iter_enumerated();
        let value = |(id, cell): (_, &Cell)| {
            if cell.is_in_state() { seeded.layout.get(state, id) } else { cell.initial }
        };
        let values: symbolic::Values = cells.map(|cell| terms.constant(value(cell))).collect();
        let arguments =
            Vec::from_iter((0..).zip(types).map(|(number, ty)| terms.unknown(Meaning::Anything(number), 0, ty)));

        let model = &*written.model;
        let bound = |terms: &mut Terms, edge: EdgeId, given: &[Term]| {
            let others = model.edges[edge].bound[given.len()..]
                .iter()
                .map(|&cell| terms.unknown(Meaning::Cell(cell), 0, &model.cells()[cell].ty));
            Vec::from_iter(given.iter().copied().chain(others))
        };
        for &edge in edges.iter().filter(|edge| edge.index() < model.edges.len()) {
            let own = bound(&mut terms, edge, &arguments);
            let mut executor = Executor::for_edge(&mut terms, written, &values, edge, &own);
            executor.run_guard(edge);
            executor.run(&model.edges[edge].update);

            // An argument is often stored now and compared later.
            let mut after: symbolic::Values = values.clone();
            executor
                .assigned
                .into_iter()
                .filter(|&(cell, _)| model.cells()[cell].is_in_state())
                .for_each(|(cell, term)| after[cell] = term);
            let following = model.locations[model.edges[edge].target].leaving.iter().copied();
            let later: OrderedSet<EdgeId> =
                following.chain(model.edges.indices().filter(|_| model.edges.len() <= FEW_EDGES)).collect();
            for later in later.into_iter().filter(|_| after != values) {
                let open = bound(&mut terms, later, &[]);
                Executor::for_edge(&mut terms, written, &after, later, &open).run_guard(later);
            }
        }
        let sides = Vec::from_iter(terms.all_nodes().filter_map(|node| match node {
            Node::Binary(operator, left, right) if operator.is_comparison() => Some((left, right)),
            _ => None,
        }));
        let order = terms.subterms(sides.iter().flat_map(|&(left, right)| [left, right]), |_| false);
        Comparisons { terms, arguments, sides, order }
    }

    /// For each comparison, its left side less its right one.
    fn differences(&self, point: &[i64], position: usize, value: i64) -> Vec<i128> {
        let mut assignment = Assignment::default();
        assignment.evaluate(&self.terms, &self.order, |meaning, bounds| match meaning {
            Meaning::Anything(number) if number as usize == position => value,
            Meaning::Anything(number) if (number as usize) < self.arguments.len() => point[number as usize],
            _ => bounds.low,
        });
        self.sides
            .iter()
            .map(|(left, right)| i128::from(assignment.0[left]) - i128::from(assignment.0[right]))
            .collect()
    }

    /// The values of the parameter at `position` that matter, where the others are as in `point`. Most comparisons are
    /// linear, so a secant finds where they turn.
    fn values(&self, point: &[i64], position: usize, ty: &Type) -> OrderedSet<i64> {
        if ty.count() <= FEW_VALUES {
            return ty.values().collect();
        }
        let (low, high) = (ty.nth(0), ty.nth(ty.count() - 1));
        let near = ty.default_value().min(high - 1);
        let mut values = OrderedSet::from_iter([near, near + 1]);
        let [first, second] = [near, near + 1].map(|value| self.differences(point, position, value));
        for (first, second) in first.into_iter().zip(second).filter(|(first, second)| first != second) {
            let root = i64::try_from(i128::from(near) + first / (first - second)).unwrap_or(near);
            values.extend([0, 1, -1].map(|beside| root.saturating_add(beside)));
        }
        values.into_iter().chain([low, high]).filter(|&value| ty.contains(value)).collect()
    }
}
