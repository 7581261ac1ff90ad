//! The search, which stores a state for only one order of moves that commute, against one that tries every order.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::api::options::{Options, SEARCH_TIME};
use crate::base::budget::Budget;
use crate::base::{Map, Random};
use crate::engines::portfolio;
use crate::engines::search::sequential::Search;
use crate::model::EdgeId;
use crate::semantics::Semantics;
use crate::semantics::zone_graph::ZoneGraph;
use crate::testing::{cases, coverage};

const CHANNELS: &str = "[channels]\nc = {}\nall = { broadcast = true }\nd = { index = '0..1' }\n";

/// Three processes over four variables, so that some moves commute and others do not.
fn model(random: &mut Random) -> String {
    let padding = if random.random_bool(0.3) { "padding = 'array[0..2] of 0..2000000000'" } else { "" };
    let mut text = format!("{CHANNELS}[variables]\na = '0..1'\nb = '0..1'\n{padding}\nv = 'array[0..1] of 0..1'\n");
    let share_of_syncs = *[0.1, 0.6].choose(random).unwrap();
    for process in 0..3 {
        text += &format!("[process.P{process}]\ninitial = 'l0'\n");
        let locations = random.random_range(1..=3);
        for number in 0..4 {
            let [read, tested, written] = [(); 3].map(|()| ["a", "b", "v[0]", "v[1]", "v[a]"].choose(random).unwrap());
            let (from, to) = (number % locations, random.random_range(0..locations));
            text += &format!("[[process.P{process}.edge]]\nfrom = 'l{from}'\nto = 'l{to}'\n");
            let channel = ["c", "c", "all", "d[a]", "d[0]"].choose(random).unwrap();
            let optional = [
                (0.4, format!("guard = '{tested} == {}'\n", number % 2)),
                (0.6, format!("update = '{written} = 1 - {read}'\n")),
                (share_of_syncs, format!("sync = '{channel}{}'\n", ["!", "?"][number % 2])),
                (0.2, "select = { i = '0..1' }\n".to_owned()),
            ];
            text.extend(optional.into_iter().filter(|(chance, _)| random.random_bool(*chance)).map(|(_, line)| line));
        }
    }
    text
}

/// The number of states, and the least number of steps that ends with each edge.
fn explore_plainly(semantics: &Semantics) -> (u64, Map<EdgeId, u32>) {
    let (mut zone_graph, mut edge_depths) = (ZoneGraph::reachability(semantics), Map::default());
    let mut search = Search::new(zone_graph.first().unwrap(), &Budget::unlimited(), u64::MAX);
    while let Some(node) = search.next_node() {
        for part in search.follow_all(&mut zone_graph, node).unwrap().iter().flat_map(|(step, _)| &step.choice) {
            edge_depths.entry(part.edge).or_insert_with(|| search.path_to(node).len() as u32 + 1);
        }
    }
    (search.states().len() as u64, edge_depths)
}

#[test]
fn no_state_is_lost_and_no_path_gets_longer() {
    for mut random in cases(150) {
        let coverage = coverage(&model(&mut random), "edges", &Options::default());
        let analysis = portfolio::analyse(&coverage.problem, &[], &coverage.options.budget(SEARCH_TIME)).unwrap();
        let with_depth =
            |item| (coverage.observer().needed_edge(item).unwrap(), analysis.exploration.depth(item).unwrap());
        let edge_depths = analysis.exploration.found_items().map(with_depth).collect();
        assert_eq!((analysis.exploration.states(), edge_depths), explore_plainly(coverage.semantics()));
    }
}
