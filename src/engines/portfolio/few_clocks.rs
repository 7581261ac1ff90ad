//! Settles items by searches whose zones know only a few of the clocks' bounds.
//!
//! Such a search has more steps than the model and far fewer zones, so what it does not reach is infeasible. A path that
//! it finds is replayed. If the model refuses that, the bounds to blame are kept from then on, and the search begins again.

use std::collections::BTreeSet;

use super::problem::Problem;
use crate::base::OrderedSet;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::criteria::replay::{Path, Replayer};
use crate::criteria::tokens::ItemId;
use crate::engines::search::{self, Bounds, Ending, Pause, Work};
use crate::engines::symbolic::Findings;
use crate::engines::symbolic::induction::Proof;
use crate::semantics::clocks::lu_bounds::Side;
use crate::semantics::zone_graph::ZoneGraph;

/// Replaying a step takes as long as this many visits of the search.
const VISITS_PER_REPLAYED_STEP: u64 = 4;
/// The most paths of one search that are replayed.
const MOST_PATHS: usize = 64;

pub struct FewClocks<'a> {
    problem: &'a Problem,
    kept: BTreeSet<Side>,
    /// The sides that are not kept. Once there are none, or none is to blame, the search of the model itself is as good.
    others: Vec<Side>,
    /// What is left of the turn.
    work: Work,
}

impl<'a> FewClocks<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let Problem { semantics, observer, .. } = problem;
        let applies =
            semantics.precision.is_complete() && !semantics.clock_bounds.compares_clocks() && !observer.is_timed();
        let others = if applies { Vec::from_iter(semantics.clock_bounds.sides()) } else { Vec::new() };
        FewClocks { problem, kept: BTreeSet::new(), others, work: Work { most: 0, per_visit: 1 } }
    }

    /// Adds to `findings` a proof or a witness for as many of `open` as the `work` allows.
    pub fn settle(
        &mut self,
        mut open: OrderedSet<ItemId>,
        work: Work,
        budget: &Budget,
        findings: &mut Findings,
    ) -> Result<()> {
        if self.others.is_empty() {
            return Ok(());
        }
        self.work = work;
        let mut replayer = Replayer::new(&self.problem.semantics, &self.problem.observer)?;
        while !open.is_empty() && !self.others.is_empty() && self.work.most > 0 && budget.cut(0).is_none() {
            let count = open.len();
            let paths = self.search(&mut open, budget, findings)?;
            let mut refused = None;
            for path in paths {
                self.spend_on_replay(&path);
                match replayer.replay(&path)? {
                    Some(replay) => findings.add_path(&path, &replay, &mut open),
                    None => refused = refused.or(Some(path)),
                }
                if self.work.most == 0 && refused.is_some() || budget.cut(0).is_some() {
                    break;
                }
            }
            match refused {
                Some(path) => self.rule_out(&path),
                None if self.work.most > 0 && open.len() == count => self.others.clear(),
                None => {}
            }
        }
        Ok(())
    }

    /// Takes the items that the search refutes out of `open`. Gives its paths to the others or to a model error, the
    /// shortest first.
    fn search(&mut self, open: &mut OrderedSet<ItemId>, budget: &Budget, findings: &mut Findings) -> Result<Vec<Path>> {
        let Problem { semantics, observer, settings, .. } = self.problem;
        let semantics = semantics.keeping(&self.kept);
        let settings = search::Settings {
            threads: settings.threads,
            budget: budget.clone(),
            stops_when_covered: false,
            progress: None,
        };
        let settled = Vec::from_iter(observer.item_ids().filter(|item| !open.contains(item)));
        let mut search = search::begin(&semantics, observer, settings, &settled)?;
        let outcome =
            search.run_within(Bounds { work: Some(self.work), found: Some(open.len() - 1), ..Bounds::default() });
        self.work.most = self.work.most.saturating_sub(search.work(self.work.per_visit));
        if outcome.is_err() {
            return Ok(Vec::from_iter(search.path_to_error()));
        }
        if !matches!(search.ending, Ending::Exhausted | Ending::Paused(Pause::Found)) {
            self.work.most = 0;
        }

        findings
            .proofs
            .extend(open.iter().filter(|&&item| search.refutes(item)).map(|&item| (item, Proof::Abstraction)));
        open.retain(|&item| !search.refutes(item));
        let found = search.found_items().filter(|item| open.contains(item));
        found.take(MOST_PATHS).map(|item| search.witness(item)).collect()
    }

    fn spend_on_replay(&mut self, path: &Path) {
        let work = (path.len() as u64).saturating_mul(VISITS_PER_REPLAYED_STEP * self.work.per_visit);
        self.work.most = self.work.most.saturating_sub(work);
    }

    /// Keeps a least set of further sides under which the zones refuse `path`.
    fn rule_out(&mut self, path: &Path) {
        let mut suspects = self.others.clone();
        let known = self.kept.len();
        while !suspects.is_empty() && self.allows(path, &[]) {
            // The shortest beginning of the suspects that refuses the path ends with one that is needed.
            let lengths = Vec::from_iter(1..suspects.len());
            let last = lengths.partition_point(|&length| self.allows(path, &suspects[..length]));
            self.kept.insert(suspects[last]);
            suspects.truncate(last);
        }
        let has_learnt = self.kept.len() > known;
        self.others.retain(|side| has_learnt && !self.kept.contains(side));
    }

    fn allows(&mut self, path: &Path, further: &[Side]) -> bool {
        self.spend_on_replay(path);
        let semantics = self.problem.semantics.keeping(&self.kept.iter().chain(further).copied().collect());
        ZoneGraph::reachability(&semantics).has_real_run(path).unwrap_or(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::portfolio::analyse;
    use crate::testing::{cases, networks};

    #[test]
    fn it_proves_and_finds_only_what_the_whole_search_does() {
        let (mut proofs, mut kept_sides) = (0, 0);
        for (mut random, criterion) in cases(120).zip(["edges", "edge-pairs"].into_iter().cycle()) {
            let (coverage, budget) =
                (networks::enumerating(&networks::model(&mut random, true), criterion), Budget::unlimited());
            let (mut few_clocks, mut findings) = (FewClocks::new(&coverage.problem), Findings::default());
            let work = Work { most: 1 << 22, per_visit: 10 };
            few_clocks.settle(coverage.observer().listed_items().collect(), work, &budget, &mut findings).unwrap();
            if findings.settled().next().is_some() {
                let whole = analyse(&coverage.problem, &[], &budget).unwrap();
                assert!(findings.proofs.keys().all(|&item| whole.exploration.depth(item).is_none()));
                assert!(findings.paths.keys().all(|&item| !whole.exploration.refutes(item)));
            }
            proofs += findings.proofs.len();
            kept_sides += few_clocks.kept.len();
        }
        assert!(proofs > 0 && kept_sides > 0);
    }

    #[test]
    fn only_the_bounds_to_blame_are_kept() {
        let model = "variables = { x = 'clock', y = 'clock', z = 'clock' }\n\
                     location.early.invariant = 'x <= 2'\n\
                     initial = 'early'\n\
                     edge = [{ from = 'early', to = 'late', guard = 'y > 3' }, { from = 'early', guard = 'z == 1', update = 'z = 0' }]";
        let coverage = crate::testing::coverage(model, "edges", &Default::default());
        let (mut few_clocks, mut findings) = (FewClocks::new(&coverage.problem), Findings::default());
        let (open, work) = (coverage.observer().listed_items().collect(), Work { most: 1 << 22, per_visit: 10 });
        few_clocks.settle(open, work, &Budget::unlimited(), &mut findings).unwrap();
        assert_eq!((findings.proofs.len(), findings.paths.len()), (1, 1));
        assert_eq!(Vec::from_iter(few_clocks.kept), [Side::Lower(2), Side::Upper(1)]);
    }
}
