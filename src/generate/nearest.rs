//! Finds, again and again, the fewest steps to an arc that is still wanted.
//!
//! Arcs only ever cease to be wanted, so distances only grow. Each node keeps a lower bound on its distance, and a search
//! goes down those bounds and raises the ones that turn out too low. So all searches together look at an arc about once
//! for each step of the greatest distance, where breadth-first ones may each look at all arcs.

use index_vec::{IndexVec, index_vec};

use super::network::{ArcId, Network, NodeId, UNREACHED};

pub struct Nearest<'n> {
    network: &'n Network,
    /// No path from the node that ends with a wanted arc has fewer steps.
    bounds: IndexVec<NodeId, u32>,
    /// The arcs that may still be looked at.
    effort: u64,
}

impl<'n> Nearest<'n> {
    pub fn new(network: &'n Network, effort: u64) -> Self {
        Nearest { network, bounds: index_vec![1; network.node_count()], effort }
    }

    /// A shortest path that ends with a wanted arc, and the position of its source. Each of `sources` comes with the
    /// steps that beginning there counts as, and of equals the first is taken. `None` if there is no path, or the effort
    /// runs out. What `is_wanted` must have been wanted in all earlier calls.
    pub fn path(
        &mut self,
        sources: &[(NodeId, u64)],
        is_wanted: impl Fn(ArcId) -> bool,
    ) -> Option<(usize, Vec<ArcId>)> {
        loop {
            let hopeful = sources.iter().enumerate().filter(|(_, (node, _))| self.bounds[*node] != UNREACHED);
            let (source, &(node, _)) =
                hopeful.min_by_key(|(_, (node, steps))| u64::from(self.bounds[*node]) + steps)?;
            let path = self.descend(node, &is_wanted)?;
            if !path.is_empty() {
                return Some((source, path));
            }
        }
    }

    /// A path of just as many steps as the bound of `source`. If there is none, it is empty and the bound is raised.
    fn descend(&mut self, source: NodeId, is_wanted: impl Fn(ArcId) -> bool) -> Option<Vec<ArcId>> {
        let (network, mut path) = (self.network, Vec::<ArcId>::new());
        loop {
            let node = path.last().map_or(source, |&arc| network.arcs[arc].to);
            let (leaving, bound) = (network.leaving(node), self.bounds[node]);
            self.effort = self.effort.checked_sub(1 + leaving.len() as u64)?;

            // A node whose bound has been raised has no wanted arc of its own.
            if bound == 1
                && let Some(&last) = leaving.iter().find(|&&arc| is_wanted(arc))
            {
                path.push(last);
                return Some(path);
            }
            let onward = leaving.iter().map(|&arc| (self.bounds[network.arcs[arc].to].saturating_add(1), arc)).min();
            match onward {
                Some((steps, arc)) if steps <= bound => path.push(arc),
                _ => {
                    self.bounds[node] = onward.map_or(UNREACHED, |(steps, _)| steps);
                    if path.pop().is_none() {
                        return Some(path);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::base::Set;
    use crate::generate::network::{Outcome, ShortestPaths};
    use crate::testing::cases;

    #[test]
    fn each_path_is_as_short_as_a_breadth_first_search_finds() {
        for mut random in cases(100) {
            let (nodes, mut network) = (random.random_range(1..30), Network::new(0));
            (1..nodes).for_each(|_| network.add_node());
            let mut any_node = || NodeId(random.random_range(0..nodes));
            for _ in 0..2 * nodes {
                network.add_arc(any_node(), 0, &Outcome { to: any_node(), cost: 1, goals: Default::default() });
            }

            let (mut nearest, mut wanted) = (Nearest::new(&network, 100_000), Set::from_iter(network.arcs.indices()));
            loop {
                let sources = [(any_node(), 0), (any_node(), 2)];
                let steps_from = |&(source, before): &(NodeId, u64)| {
                    let frontier = ShortestPaths::new(&network, [source]).frontier;
                    let distance = wanted.iter().map(|&arc| frontier.distance(network.arcs[arc].from)).min()?;
                    (distance != UNREACHED).then(|| before + u64::from(distance) + 1)
                };
                let found = nearest.path(&sources, |arc| wanted.contains(&arc));
                let steps = found.as_ref().map(|(source, path)| sources[*source].1 + path.len() as u64);
                assert_eq!(steps, sources.iter().filter_map(steps_from).min());

                let Some((source, path)) = found else { break };
                let follow = |node, &arc: &ArcId| (network.arcs[arc].from == node).then_some(network.arcs[arc].to);
                assert!(path.iter().try_fold(sources[source].0, follow).is_some());
                assert!(wanted.remove(&path[path.len() - 1]));
            }
        }
    }
}
