//! A suite as walks from the root, and the parts of it that are needed.

use index_vec::IndexSlice;

use super::network::{ArcId, Goal, Network};

#[derive(Clone, Debug, Default)]
pub struct Tour {
    pub tests: Vec<Vec<ArcId>>,
}

impl Tour {
    pub fn arcs(&self) -> impl DoubleEndedIterator<Item = ArcId> + Clone {
        self.tests.iter().flatten().copied()
    }

    pub fn cost(&self, network: &Network, reset_cost: u64) -> u64 {
        self.arcs().map(|arc| u64::from(network.arcs[arc].cost)).sum::<u64>() + reset_cost * self.tests.len() as u64
    }

    pub fn covers_all(&self, network: &Network) -> bool {
        network.goal_counts(self.arcs()).iter().all(|&count| count > 0)
    }

    /// Cuts from each test the last steps that cover nothing of their own, and drops the tests that this empties.
    pub fn trim(&mut self, network: &Network) {
        let mut counts = network.goal_counts(self.arcs());
        for test in &mut self.tests {
            while test.pop_if(|arc| release(network, *arc, &mut counts)).is_some() {}
        }
        self.tests.retain(|test| !test.is_empty());
    }

    /// A minimal set of the tour's arcs that covers all it covers. Arcs that `order` puts early are the first to be
    /// dropped.
    pub fn essential_arcs(&self, network: &Network, order: impl FnOnce(&mut [ArcId])) -> Vec<ArcId> {
        let mut counts = network.goal_counts(self.arcs());
        let mut arcs: Vec<ArcId> = self.arcs().collect();
        order(&mut arcs);
        arcs.retain(|&arc| !release(network, arc, &mut counts));
        arcs
    }
}

/// Takes one use of `arc` out of `counts`, unless that would leave a goal uncovered.
fn release(network: &Network, arc: ArcId, counts: &mut IndexSlice<Goal, [u32]>) -> bool {
    let is_spare = network.goals(arc).iter().all(|&goal| counts[goal] > 1);
    if is_spare {
        for goal in network.goals(arc) {
            counts[goal.index()] -= 1;
        }
    }
    is_spare
}
