//! The primal-dual flow against sending one unit at a time along a path that Bellman and Ford's method finds.

use rand::Rng;

use crate::base::Random;
use crate::base::budget::Budget;
use crate::generate::effort::Effort;
use crate::generate::flow::{FlowNetwork, Pipe};
use crate::testing::cases;

/// A ring, so that each node reaches each other, and then any pipes.
fn random_pipes(random: &mut Random, nodes: u32) -> Vec<Pipe> {
    let mut ends: Vec<(u32, u32)> = (0..nodes).map(|node| (node, (node + 1) % nodes)).collect();
    for _ in 0..random.random_range(0..3 * nodes) {
        ends.push((random.random_range(0..nodes), random.random_range(0..nodes)));
    }
    ends.into_iter().map(|(from, to)| Pipe { from, to, cost: random.random_range(0..6) }).collect()
}

/// Adds one unit to `flow` along a cheapest path, which may take flow back.
fn send_a_unit(pipes: &[Pipe], flow: &mut [i64], nodes: usize, source: u32, sink: u32) {
    let mut distance = vec![i64::MAX / 2; nodes];
    let mut arrival = vec![None; nodes];
    distance[source as usize] = 0;
    for _ in 0..nodes {
        for (number, pipe) in pipes.iter().enumerate() {
            let back = (flow[number] > 0).then_some((pipe.to, pipe.from, -1));
            for (from, to, direction) in [(pipe.from, pipe.to, 1)].into_iter().chain(back) {
                let through = distance[from as usize] + direction * pipe.cost;
                if through < distance[to as usize] {
                    distance[to as usize] = through;
                    arrival[to as usize] = Some((from, number, direction));
                }
            }
        }
    }
    let mut node = sink;
    while node != source {
        let (from, number, direction) = arrival[node as usize].unwrap();
        flow[number] += direction;
        node = from;
    }
}

#[test]
fn the_flow_balances_every_node_at_the_least_cost() {
    for mut random in cases(300) {
        let nodes = random.random_range(2..12);
        let pipes = random_pipes(&mut random, nodes);
        let mut surplus = vec![0; nodes as usize];
        let mut plain = vec![0; pipes.len()];
        for _ in 0..random.random_range(0..15) {
            // Sources are even nodes and sinks odd ones, so that no unit cancels another.
            let (source, sink) = (2 * random.random_range(0..nodes / 2), 2 * random.random_range(0..nodes / 2) + 1);
            surplus[source as usize] += 1;
            surplus[sink as usize] -= 1;
            send_a_unit(&pipes, &mut plain, surplus.len(), source, sink);
        }

        let mut effort = Effort::uninterrupted(u64::MAX);
        let fast = FlowNetwork::new(surplus.len(), pipes.clone()).balance(surplus.clone(), &mut effort).unwrap();
        for (pipe, &amount) in pipes.iter().zip(&fast) {
            assert!(amount >= 0);
            surplus[pipe.from as usize] -= amount;
            surplus[pipe.to as usize] += amount;
        }
        assert!(surplus.iter().all(|&left| left == 0), "{surplus:?}");
        let cost = |flow: &[i64]| pipes.iter().zip(flow).map(|(pipe, amount)| pipe.cost * amount).sum::<i64>();
        assert_eq!(cost(&fast), cost(&plain));
    }
}

#[test]
fn an_interrupt_ends_the_flow_whatever_effort_is_left() {
    let network = FlowNetwork::new(2, vec![Pipe { from: 0, to: 1, cost: 1 }, Pipe { from: 1, to: 0, cost: 1 }]);
    let budget = Budget::unlimited();
    let mut effort = Effort::new(u64::MAX, &budget);
    assert_eq!(network.balance(vec![1, -1], &mut effort), Some(vec![1, 0]));

    budget.interrupt.raise();
    assert_eq!(network.balance(vec![1, -1], &mut effort), None);
}
