//! The directed postman tour with resets: the cheapest tests that take some given arcs.
//!
//! A reset is a free arc from any node to a hub, and one from the hub to the root at the cost of a test. A minimum-cost
//! flow then adds the arcs that let every node be left as often as it is entered. No tour costs less. If the arcs hang
//! together, an Euler circuit walks them and is optimal; otherwise paths are added to join them, and it may not be.

use index_vec::{IndexSlice, IndexVec, index_vec};

use super::effort::Effort;
use super::flow::{FlowNetwork, Pipe};
use super::network::{ArcId, Network, NodeId, ROOT, ShortestPaths, Tour};

pub struct Postman<'a> {
    network: &'a Network,
    /// The network's arcs, then each node's arc to the hub, then the hub's to the root.
    flow: FlowNetwork,
    most_steps: usize,
}

pub struct Route {
    pub tour: Tour,
    /// No tests in the known network that take the arcs cost less.
    pub lower_bound: u64,
}

impl<'a> Postman<'a> {
    pub fn new(network: &'a Network, reset_cost: u64, most_steps: usize) -> Self {
        let hub = network.node_count() as u32;
        let steps = network.arcs.iter().map(|arc| Pipe { from: arc.from.0, to: arc.to.0, cost: i64::from(arc.cost) });
        let ends = (0..hub).map(|from| Pipe { from, to: hub, cost: 0 });
        let begin = Pipe { from: hub, to: ROOT.0, cost: reset_cost as i64 };
        let flow = FlowNetwork::new(hub as usize + 1, steps.chain(ends).chain([begin]).collect());
        Postman { network, flow, most_steps }
    }

    /// A tour that takes every `required` arc. `None` if `effort` runs out, or the tour would have too many steps.
    pub fn route(&self, required: &[ArcId], effort: &mut Effort) -> Option<Route> {
        let pipes = &self.flow.pipes;
        let mut demanded: IndexVec<ArcId, _> = index_vec![0; pipes.len()];
        for &arc in required {
            demanded[arc] = 1;
        }
        // There is at least one test.
        demanded[pipes.len() - 1] = 1;

        let mut times = self.balanced(&demanded, effort)?;
        let lower_bound = pipes.iter().zip(&times).map(|(pipe, times)| (pipe.cost * times) as u64).sum();
        loop {
            if times[..self.network.arcs.len()].iter().sum::<i64>() as usize > self.most_steps {
                return None;
            }
            effort.left = effort.left.checked_sub(2 * pipes.len() as u64)?;
            let (tour, visited) = self.circuit(&mut times);
            if required.iter().all(|&arc| visited[self.network.arcs[arc].from.index()]) {
                return Some(Route { tour, lower_bound });
            }
            for arc in self.joining_arcs(IndexSlice::new(&visited), IndexSlice::new(&times)) {
                demanded[arc] = 1;
            }
            times = self.balanced(&demanded, effort)?;
        }
    }

    /// How often to take each pipe, no less than `demanded`, so that every node is left as often as it is entered.
    fn balanced(&self, demanded: &IndexSlice<ArcId, [i64]>, effort: &mut Effort) -> Option<Vec<i64>> {
        let mut surplus = vec![0; self.network.node_count() + 1];
        for (pipe, times) in self.flow.pipes.iter().zip(demanded) {
            surplus[pipe.to as usize] += times;
            surplus[pipe.from as usize] -= times;
        }
        let added = self.flow.balance(surplus, effort)?;
        Some(added.into_iter().zip(demanded).map(|(added, demanded)| added + demanded).collect())
    }

    /// Walks from the hub all the arcs that hang together with it, and takes them out of `times`.
    /// Also gives the nodes on the way.
    fn circuit(&self, times: &mut [i64]) -> (Tour, Vec<bool>) {
        let (pipes, hub) = (&self.flow.pipes, self.network.node_count());
        let mut unwalked = vec![Vec::new(); hub + 1];
        for (number, pipe) in pipes.iter().enumerate().rev().filter(|&(number, _)| times[number] > 0) {
            unwalked[pipe.from as usize].push(number);
        }

        // Hierholzer's method: a pipe leaves the open path for the circuit once nothing is left to walk beyond it.
        let mut visited = vec![false; hub + 1];
        let mut open: Vec<usize> = Vec::new();
        let mut circuit = Vec::new();
        loop {
            let node = open.last().map_or(hub, |&last| pipes[last].to as usize);
            visited[node] = true;
            if let Some(&next) = unwalked[node].last() {
                times[next] -= 1;
                if times[next] == 0 {
                    unwalked[node].pop();
                }
                open.push(next);
            } else if let Some(done) = open.pop() {
                circuit.push(done);
            } else {
                break;
            }
        }
        circuit.reverse();
        (self.cut_at_resets(&circuit), visited)
    }

    fn cut_at_resets(&self, pipes: &[usize]) -> Tour {
        let is_reset = |&pipe: &usize| pipe >= self.network.arcs.len();
        let tests = pipes.split(is_reset).filter(|test| !test.is_empty());
        Tour { tests: tests.map(|test| test.iter().copied().map(ArcId::from).collect()).collect() }
    }

    /// For each group of arcs that `left` still has, a shortest path to it from the `visited` nodes.
    fn joining_arcs(&self, visited: &IndexSlice<NodeId, [bool]>, left: &IndexSlice<ArcId, [i64]>) -> Vec<ArcId> {
        let network = self.network;
        let onward =
            |node: NodeId| network.leaving(node).iter().filter(|&&arc| left[arc] > 0).map(|&arc| network.arcs[arc].to);
        let paths =
            ShortestPaths::new(network, (0..network.node_count()).filter(|&node| visited[node]).map(NodeId::from));

        let mut joined = visited.to_vec();
        let mut arcs = Vec::new();
        for &nearest in &paths.nearest_first {
            if joined[nearest] || onward(nearest).next().is_none() {
                continue;
            }

            let mut group = vec![nearest];
            for arc in paths.frontier.arcs_back_from(network, nearest) {
                arcs.push(arc);
                if joined[network.arcs[arc].from] {
                    break;
                }
                group.push(network.arcs[arc].from);
            }

            // All that hangs on the new path is joined with it.
            while let Some(node) = group.pop() {
                if !std::mem::replace(&mut joined[node], true) {
                    group.extend(onward(node));
                }
            }
        }
        arcs
    }
}
