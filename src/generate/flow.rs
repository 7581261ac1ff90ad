//! Minimum-cost flow on arcs without capacities, by the primal-dual method: shortest paths set node potentials, then
//! blocking flows fill every path whose reduced cost is zero.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::effort::Effort;

const NO_LEVEL: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Pipe {
    pub from: u32,
    pub to: u32,
    pub cost: i64,
}

/// An arc of the residual network: a pipe along its direction or, to take flow back, against it.
#[derive(Clone, Copy)]
struct Residual {
    pipe: u32,
    to: u32,
    forward: bool,
}

pub struct FlowNetwork {
    pub pipes: Vec<Pipe>,
    /// The residual arcs, grouped by the node that they leave. A node's group begins at its entry in `starts`.
    residuals: Vec<Residual>,
    starts: Vec<usize>,
}

struct Solution<'a> {
    network: &'a FlowNetwork,
    flow: Vec<i64>,
    /// What each node has still to send or, if negative, to receive.
    surplus: Vec<i64>,
    potential: Vec<i64>,
}

impl FlowNetwork {
    pub fn new(nodes: usize, pipes: Vec<Pipe>) -> Self {
        let mut starts = vec![0; nodes + 1];
        for pipe in &pipes {
            starts[pipe.from as usize] += 1;
            starts[pipe.to as usize] += 1;
        }
        for node in 1..=nodes {
            starts[node] += starts[node - 1];
        }

        // Each entry is now where its node ends, and counts down to where it starts.
        let mut residuals = vec![Residual { pipe: 0, to: 0, forward: true }; 2 * pipes.len()];
        for (number, pipe) in pipes.iter().enumerate().rev() {
            for (from, to, forward) in [(pipe.from, pipe.to, true), (pipe.to, pipe.from, false)] {
                starts[from as usize] -= 1;
                residuals[starts[from as usize]] = Residual { pipe: number as u32, to, forward };
            }
        }
        FlowNetwork { pipes, residuals, starts }
    }

    fn leaving(&self, node: usize) -> &[Residual] {
        &self.residuals[self.starts[node]..self.starts[node + 1]]
    }

    /// The cheapest flow in each pipe that carries every node's surplus to the nodes that lack as much; `None` if
    /// `effort` runs out. Each node must be able to reach each other.
    pub fn balance(&self, surplus: Vec<i64>, effort: &mut Effort) -> Option<Vec<i64>> {
        let potential = vec![0; surplus.len()];
        let mut solution = Solution { network: self, flow: vec![0; self.pipes.len()], surplus, potential };
        while solution.sources().next().is_some() {
            effort.spend(self.residuals.len())?;
            solution.raise_potentials();
            while let Some(levels) = solution.levels() {
                effort.spend(self.residuals.len())?;
                solution.push_blocking_flow(&levels);
            }
        }
        Some(solution.flow)
    }
}

impl Solution<'_> {
    fn sources(&self) -> impl Iterator<Item = usize> {
        (0..self.surplus.len()).filter(|&node| self.surplus[node] > 0)
    }

    /// `None` for a pipe that has no flow to take back.
    fn reduced_cost(&self, from: usize, residual: Residual) -> Option<i64> {
        let cost = self.network.pipes[residual.pipe as usize].cost;
        let cost = if residual.forward { cost } else { (self.flow[residual.pipe as usize] > 0).then_some(-cost)? };
        Some(cost + self.potential[from] - self.potential[residual.to as usize])
    }

    /// Afterwards every node has a path of reduced cost zero from some source, and no reduced cost is negative.
    fn raise_potentials(&mut self) {
        let mut distance = vec![i64::MAX; self.surplus.len()];
        let mut nearest = BinaryHeap::new();
        for source in self.sources() {
            distance[source] = 0;
            nearest.push(Reverse((0, source)));
        }

        while let Some(Reverse((so_far, node))) = nearest.pop() {
            if so_far > distance[node] {
                continue;
            }
            for &residual in self.network.leaving(node) {
                let to = residual.to as usize;
                if let Some(cost) = self.reduced_cost(node, residual).filter(|cost| so_far + cost < distance[to]) {
                    distance[to] = so_far + cost;
                    nearest.push(Reverse((so_far + cost, to)));
                }
            }
        }

        for (potential, distance) in self.potential.iter_mut().zip(distance) {
            *potential += distance;
        }
    }

    /// Each node's distance from the sources by arcs of reduced cost zero. `None` if those reach no node that lacks
    /// flow.
    fn levels(&self) -> Option<Vec<u32>> {
        let mut levels = vec![NO_LEVEL; self.surplus.len()];
        let mut queue: VecDeque<usize> = self.sources().collect();
        for &source in &queue {
            levels[source] = 0;
        }

        let mut reaches_a_sink = false;
        while let Some(node) = queue.pop_front() {
            reaches_a_sink |= self.surplus[node] < 0;
            for &residual in self.network.leaving(node) {
                let to = residual.to as usize;
                if levels[to] == NO_LEVEL && self.reduced_cost(node, residual) == Some(0) {
                    levels[to] = levels[node] + 1;
                    queue.push_back(to);
                }
            }
        }
        reaches_a_sink.then_some(levels)
    }

    fn push_blocking_flow(&mut self, levels: &[u32]) {
        let mut dead_ends = vec![0; levels.len()];
        for source in self.sources().collect::<Vec<_>>() {
            self.drain(source, levels, &mut dead_ends);
        }
    }

    /// Sends the source's surplus along free arcs that each go one level up, depth first. `dead_ends` has for each
    /// node how many of its first arcs are known to lead nowhere.
    fn drain(&mut self, source: usize, levels: &[u32], dead_ends: &mut [usize]) {
        let end_of = |path: &[Residual]| path.last().map_or(source, |last| last.to as usize);
        let mut path = Vec::new();
        while self.surplus[source] > 0 {
            let node = end_of(&path);
            if self.surplus[node] < 0 {
                let intact = self.augment(source, node, &path);
                path.truncate(intact);
            } else if let Some(&next) = self.network.leaving(node).get(dead_ends[node]) {
                if levels[next.to as usize] == levels[node] + 1 && self.reduced_cost(node, next) == Some(0) {
                    path.push(next);
                } else {
                    dead_ends[node] += 1;
                }
            } else if path.pop().is_some() {
                dead_ends[end_of(&path)] += 1;
            } else {
                return;
            }
        }
    }

    /// Sends all that `path` can carry, and tells how many of its first arcs can still carry more.
    fn augment(&mut self, source: usize, sink: usize, path: &[Residual]) -> usize {
        let reversible =
            path.iter().filter(|residual| !residual.forward).map(|residual| self.flow[residual.pipe as usize]);
        let amount = reversible.fold(self.surplus[source].min(-self.surplus[sink]), i64::min);
        for residual in path {
            self.flow[residual.pipe as usize] += if residual.forward { amount } else { -amount };
        }
        self.surplus[source] -= amount;
        self.surplus[sink] += amount;
        path.iter().take_while(|residual| residual.forward || self.flow[residual.pipe as usize] > 0).count()
    }
}
