//! Minimum-cost flow on arcs without capacities, by the primal-dual method: shortest paths set node potentials, then
//! blocking flows fill every path whose reduced cost is zero.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

#[derive(Clone, Copy)]
pub struct Pipe {
    pub from: u32,
    pub to: u32,
    pub cost: i64,
}

/// A pipe, along its direction or, to take flow back, against it.
#[derive(Clone, Copy)]
struct Residual {
    pipe: u32,
    to: u32,
    forward: bool,
}

pub struct FlowNetwork {
    pub pipes: Vec<Pipe>,
    /// Those that leave each node lie together, from the node's entry in `starts`.
    residuals: Vec<Residual>,
    starts: Vec<usize>,
}

struct Solution<'a> {
    network: &'a FlowNetwork,
    flow: Vec<i64>,
    surplus: Vec<i64>,
    potential: Vec<i64>,
    effort: u64,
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

    /// The cheapest flow in each pipe that carries every node's surplus to the nodes that lack as much.
    /// Each node must be able to reach each other. Takes the arcs that it looks at from `effort`, and gives `None` if
    /// that runs out.
    pub fn balance(&self, surplus: Vec<i64>, effort: &mut u64) -> Option<Vec<i64>> {
        let potential = vec![0; surplus.len()];
        let mut solution =
            Solution { network: self, flow: vec![0; self.pipes.len()], surplus, potential, effort: *effort };
        let outcome = solution.solve();
        *effort = solution.effort;
        outcome.map(|()| solution.flow)
    }
}

impl Solution<'_> {
    fn solve(&mut self) -> Option<()> {
        while self.sources().next().is_some() {
            self.spend_a_pass()?;
            self.raise_potentials();
            while let Some(levels) = self.levels() {
                self.spend_a_pass()?;
                self.push_blocking_flow(&levels);
            }
        }
        Some(())
    }

    fn spend_a_pass(&mut self) -> Option<()> {
        let left = self.effort.checked_sub(self.network.residuals.len() as u64);
        self.effort = left.unwrap_or(0);
        left.map(|_| ())
    }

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
        let mut nearest: BinaryHeap<_> = self.sources().map(|node| Reverse((0, node))).collect();
        self.sources().for_each(|node| distance[node] = 0);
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
        self.potential.iter_mut().zip(distance).for_each(|(potential, distance)| *potential += distance);
    }

    /// Each node's hops from the sources by free arcs, if they lead to any node that lacks flow.
    fn levels(&self) -> Option<Vec<u32>> {
        let mut levels = vec![u32::MAX; self.surplus.len()];
        let mut queue: VecDeque<usize> = self.sources().collect();
        queue.iter().for_each(|&node| levels[node] = 0);
        let mut reaches_a_sink = false;
        while let Some(node) = queue.pop_front() {
            reaches_a_sink |= self.surplus[node] < 0;
            for &residual in self.network.leaving(node) {
                let to = residual.to as usize;
                if levels[to] == u32::MAX && self.reduced_cost(node, residual) == Some(0) {
                    levels[to] = levels[node] + 1;
                    queue.push_back(to);
                }
            }
        }
        reaches_a_sink.then_some(levels)
    }

    fn push_blocking_flow(&mut self, levels: &[u32]) {
        let network = self.network;
        let mut tried = vec![0; levels.len()];
        for source in self.sources().collect::<Vec<_>>() {
            let mut path: Vec<Residual> = Vec::new();
            while self.surplus[source] > 0 {
                let node = path.last().map_or(source, |last| last.to as usize);
                if self.surplus[node] < 0 {
                    let intact = self.augment(source, node, &path);
                    path.truncate(intact);
                    continue;
                }
                match network.leaving(node).get(tried[node]) {
                    Some(&next)
                        if levels[next.to as usize] == levels[node] + 1 && self.reduced_cost(node, next) == Some(0) =>
                    {
                        path.push(next)
                    }
                    Some(_) => tried[node] += 1,
                    None if path.pop().is_some() => tried[path.last().map_or(source, |last| last.to as usize)] += 1,
                    None => break,
                }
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
