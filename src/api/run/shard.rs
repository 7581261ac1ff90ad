//! Splits a suite into parts of about equal cost.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::api::result::Report;

/// One of the parts of a suite, written `2/4`. The parts depend on nothing but the suite and the options, and each test
/// is in exactly one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    /// In a result, a digest of the whole suite. An option leaves it at 0.
    pub suite: u32,
    /// How many parts there are.
    pub of: usize,
    /// Which one this is, from 1.
    pub part: usize,
}

impl Shard {
    pub(super) fn exists(self) -> bool {
        (1..=self.of).contains(&self.part)
    }

    /// For each of the tests with these `costs`, whether it is in this part. Each test goes to the part that is cheapest
    /// so far, the dearest test first. This is Graham's rule: no part costs over 4/3 of what the dearest must.
    pub(super) fn members(self, costs: &[u64]) -> Vec<bool> {
        let mut parts: BinaryHeap<_> = (1..=self.of.min(costs.len())).map(|part| Reverse((0_u64, part))).collect();
        let mut is_member = vec![false; costs.len()];
        for test in dearest_first(costs) {
            let Reverse((cost, part)) = parts.pop().expect("there is a part if there is a test");
            parts.push(Reverse((cost.saturating_add(costs[test]), part)));
            is_member[test] = part == self.part;
        }
        is_member
    }
}

impl Report {
    /// A sentence that says so if the result has only some of a suite's shards.
    pub fn missing_shards(&self) -> Option<String> {
        let splits = Vec::from_iter(self.shards.chunk_by(|one, next| (one.suite, one.of) == (next.suite, next.of)));
        let partial = splits.iter().filter(|parts| parts.len() < parts[0].of).map(|parts| {
            let names = Vec::from_iter(parts.iter().map(Shard::to_string)).join(", ");
            format!("{} {names}", if parts.len() == 1 { "shard" } else { "shards" })
        });
        let partial = Vec::from_iter(partial).join("; and of another suite or split, ");
        (!partial.is_empty()).then(|| format!("only part of the suite was run: {partial}"))
    }
}

/// The positions of `costs`. Equal ones stay in their order.
pub(super) fn dearest_first(costs: &[u64]) -> Vec<usize> {
    let mut positions = Vec::from_iter(0..costs.len());
    positions.sort_by_key(|&position| Reverse(costs[position]));
    positions
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let numbers = text.split_once('/').and_then(|(part, of)| part.trim().parse().ok().zip(of.trim().parse().ok()));
        let shard = numbers.map(|(part, of)| Shard { part, of, suite: 0 }).filter(|shard| shard.exists());
        shard.ok_or("expected K/N with K from 1 to N, such as 2/4")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.part, self.of)
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::base::Random;

    #[test]
    fn each_test_is_in_one_part_and_the_parts_differ_by_at_most_one_test() {
        let mut random = Random::seed_from_u64(0);
        for _ in 0..200 {
            let costs = Vec::from_iter((0..random.random_range(0..30)).map(|_| random.random_range(1..100_u64)));
            let of = random.random_range(1..8);
            let parts = Vec::from_iter((1..=of).map(|part| Shard { part, of, suite: 0 }.members(&costs)));
            assert!((0..costs.len()).all(|test| parts.iter().filter(|members| members[test]).count() == 1));

            let cost = |members: &Vec<bool>| costs.iter().zip(members).map(|(cost, &is)| cost * u64::from(is)).sum();
            let sums: Vec<u64> = parts.iter().map(cost).collect();
            let spread = sums.iter().max().unwrap() - sums.iter().min().unwrap();
            assert!(spread <= costs.iter().copied().max().unwrap_or(0), "{costs:?} in {of}");
        }
    }
}
