//! Estimates what the explicit search costs, in operators and operands that it runs.

use crate::semantics::Semantics;

/// A model is heavy if it has one edge, whose step and whose steps from one state cost at least this much.
const HEAVY_STEP: u64 = 64;
const HEAVY_STATE: u64 = 2_000;

pub struct Cost {
    /// That of the edge with the most code.
    pub of_step: u64,
    /// That of the costliest edge, with all valuations that the search tries.
    pub of_state: u64,
    /// Whether a step is like that of a circuit, which computes much from many inputs. The solver is then the quicker
    /// engine long before the search has many states.
    pub is_heavy: bool,
}

impl Cost {
    pub fn of(semantics: &Semantics) -> Cost {
        let model = &semantics.model;
        let (mut of_step, mut of_state) = (1, 1);
        for (id, edge) in model.edges.iter_enumerated() {
            let mut size = 0;
            edge.code().for_each(|code| code.walk(&mut |_| size += 1));
            of_step = of_step.max(size);
            of_state = of_state.max(semantics.offers[id].count().saturating_mul(size));
        }
        let is_one_step = model.visible_edges().nth(1).is_none() && !model.is_timed();
        Cost { of_step, of_state, is_heavy: is_one_step && of_step >= HEAVY_STEP && of_state >= HEAVY_STATE }
    }
}
