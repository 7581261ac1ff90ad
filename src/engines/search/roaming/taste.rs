//! What one leg of a walk likes to do. Tastes that differ widely reach more than any one does, as in swarm testing.

use index_vec::IndexVec;
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::base::{OrderedSet, Random};
use crate::model::{EdgeId, Model, ProcessId};
use crate::semantics::step::Choice;

/// How far the likings of one taste may differ. A step that is liked by one more is e times as likely.
const SPREADS: [f32; 4] = [0.0, 0.0, 4.0, 16.0];
/// The same for each step that a process has been idle. A high one makes the processes take turns.
const FAIRNESS: [f32; 4] = [0.0, 0.0, 0.0, 4.0];
/// The liking for an edge that no walk has taken, which outweighs all else.
const CURIOSITY: f32 = 1e6;

/// The edges that one piece of text stands for are of one kind, so that the instances of a template behave alike.
pub struct Kinds {
    pub of_edge: IndexVec<EdgeId, usize>,
    count: usize,
    processes: usize,
}

impl Kinds {
    pub fn of(model: &Model) -> Self {
        let mut texts = OrderedSet::default();
        let of_edge = model.edges.iter().map(|edge| texts.insert_full(edge.span.key()).0).collect();
        Kinds { of_edge, count: texts.len(), processes: model.processes.len() }
    }
}

pub struct Taste {
    for_kind: Vec<f32>,
    for_process: IndexVec<ProcessId, f32>,
    fairness: f32,
}

impl Taste {
    pub fn new(kinds: &Kinds, random: &mut Random) -> Self {
        let mut likings = |count: usize, spreads: &[f32]| {
            let spread = *spreads.choose(random).expect("there are spreads");
            Vec::from_iter((0..count).map(|_| spread * random.random::<f32>()))
        };
        let (for_kind, for_process) = (likings(kinds.count, &SPREADS[1..]), likings(kinds.processes, &SPREADS).into());
        Taste { for_kind, for_process, fairness: *FAIRNESS.choose(random).expect("there are degrees of fairness") }
    }

    /// A random liking for the step. To take the step that is liked most is to draw one by the weights of the taste.
    pub fn liking(
        &self,
        model: &Model,
        kinds: &Kinds,
        choice: &Choice,
        is_new: bool,
        idle: &[u32],
        random: &mut Random,
    ) -> f32 {
        let for_edge = |edge: EdgeId| {
            let process = model.edges[edge].process;
            self.for_kind[kinds.of_edge[edge]]
                + self.for_process[process]
                + self.fairness * idle[process.index()] as f32
        };
        let mean = choice.iter().map(|part| for_edge(part.edge)).sum::<f32>() / choice.len() as f32;
        mean + noise(random) + if is_new { CURIOSITY } else { 0.0 }
    }
}

/// Close to a number from Gumbel's distribution. It is made without logarithms, whose last digits differ between systems.
fn noise(random: &mut Random) -> f32 {
    let bits: u64 = random.random();
    std::f32::consts::LN_2 * ((bits as u32).leading_zeros() as f32 + (bits >> 48) as f32 / 65_536.0)
}
