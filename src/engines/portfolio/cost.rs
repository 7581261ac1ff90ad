//! Estimates what the explicit search costs, in operators and operands that it runs.

use crate::semantics::Semantics;

/// A model of one edge is a circuit if its step costs at least this much.
const CIRCUIT_STEP: u64 = 32;
/// A circuit is heavy if the steps from one state do.
const HEAVY_STATE: u64 = 2_000;

/// Trying a valuation is one unit of work, and one more for so much of the edge's code. A unit takes some 10 ns.
const CODE_PER_WORK: u64 = 32;
/// What the solver's encoding of an operator or operand takes.
const WORK_PER_ENCODED: u64 = 200;

pub struct Cost {
    /// The work on the steps from one state, if each process is in an average location.
    pub visiting_work: u64,
    /// The work that the solver has before it can answer anything.
    pub encoding_work: u64,
    /// That of the edge with the most code.
    pub of_step: u64,
    /// That of the costliest edge, with all valuations that the search tries.
    pub of_state: u64,
    /// Whether the model has only one step, which computes much, as a synchronous program does.
    pub is_circuit: bool,
    /// Whether it also has many inputs. The solver is then the quicker engine long before the search has many states.
    pub is_heavy: bool,
}

impl Cost {
    pub fn of(semantics: &Semantics) -> Cost {
        let model = &semantics.model;
        let (mut of_step, mut of_state) = (1, 1);
        let (mut visiting_work, mut encoding_work) = (1.0, 0);
        for (id, edge) in model.edges.iter_enumerated() {
            let mut size = 0;
            edge.code().for_each(|code| code.walk(&mut |_| size += 1));
            of_step = of_step.max(size);
            of_state = of_state.max(semantics.offers[id].count().saturating_mul(size));
            let work = semantics.offers[id].count().saturating_mul(1 + size / CODE_PER_WORK);
            visiting_work += work as f64 / model.cells()[model.processes[edge.process].cell].ty.count() as f64;
            encoding_work += WORK_PER_ENCODED * (1 + size);
        }
        let is_one_step = model.visible_edges().nth(1).is_none() && !model.is_timed();
        let is_circuit = is_one_step && of_step >= CIRCUIT_STEP;
        Cost {
            visiting_work: visiting_work as u64,
            encoding_work,
            of_step,
            of_state,
            is_circuit,
            is_heavy: is_circuit && of_state >= HEAVY_STATE,
        }
    }
}
