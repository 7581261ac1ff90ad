//! What every layer needs: errors that know their place, source files, budgets, typed indices and limits.

pub mod budget;
pub mod error;
pub mod files;
pub mod ids;
pub mod json_file;
pub mod limits;
pub mod memory;
pub mod replace;
pub mod source;
pub mod spanned;
pub mod suggest;
pub mod threads;
pub mod toml_file;

use std::hash::Hash;

/// The one place that names the hash function, so that it can be replaced.
pub type Hasher = fxhash::FxBuildHasher;
pub type Map<K, V> = std::collections::HashMap<K, V, Hasher>;
pub type Set<T> = std::collections::HashSet<T, Hasher>;
pub type OrderedMap<K, V> = indexmap::IndexMap<K, V, Hasher>;
pub type OrderedSet<T> = indexmap::IndexSet<T, Hasher>;

/// A seeded generator whose numbers are the same on every platform.
pub type Random = rand_chacha::ChaCha8Rng;

/// The `seeds` and every node that `successors` leads to from them, in breadth-first order.
pub fn reachable<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    seeds: impl IntoIterator<Item = T>,
    mut successors: impl FnMut(T) -> I,
) -> OrderedSet<T> {
    let (mut reached, mut expanded) = (OrderedSet::from_iter(seeds), 0);
    while let Some(&next) = reached.get_index(expanded) {
        reached.extend(successors(next));
        expanded += 1;
    }
    reached
}

/// The nodes that lie on a cycle of `links`.
pub fn nodes_on_cycles(links: &[(u32, u32)]) -> Set<usize> {
    let loops = links.iter().filter(|(from, to)| from == to).map(|&(node, _)| node as usize);
    let components = petgraph::algo::kosaraju_scc(&petgraph::graph::DiGraph::<(), ()>::from_edges(links));
    let in_larger_cycles = components.iter().filter(|component| component.len() > 1).flatten();
    loops.chain(in_larger_cycles.map(|node| node.index())).collect()
}

/// A count with its noun: `1 test`, `2 tests`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{} {noun}s", grouped(count)),
    }
}

/// A number with its digits in groups of three: `1,234,567`.
pub fn grouped(number: impl TryInto<u64>) -> String {
    let digits = number.try_into().unwrap_or(u64::MAX).to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Users' text with its control characters escaped, so that it cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// `text`, cut off with an ellipsis if it has more than `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
