//! Adds to the stories of failed tests the single faults that explain them.

use super::coverage::Coverage;
use super::options::{DENOMINATOR_TIME, Start};
use crate::base::OrderedMap;
use crate::conform::monitor::outcome::{Outcome, Suspect, Verdict};
use crate::engines::faults::{Faults, diagnosis};
use crate::model::faults::FaultId;

/// The failed tests that are diagnosed, and the faults that are named for each.
const MOST_TESTS: usize = 20;
const MOST_SUSPECTS: usize = 5;
/// A model whose edges could lead to more wrong targets than this would keep the user waiting for the verdicts.
const MOST_WRONG_TARGETS: u64 = 200_000;

pub fn add_suspects(coverage: &Coverage, outcomes: &mut [Outcome]) {
    let with_trace = |verdict| {
        (0..)
            .zip(&*outcomes)
            .filter(move |(_, outcome)| outcome.verdict == verdict)
            .filter_map(|(position, outcome)| Some((position, outcome.trace.as_deref()?)))
    };
    let mut chosen = Vec::from_iter(with_trace(Verdict::Fail));
    chosen.sort_by_key(|&(position, _): &(usize, _)| outcomes[position].shrunk.is_none());
    // A shrunk test is evidence of its own, and comes before the test that it was shrunk from.
    let both = |&(position, trace): &(usize, _)| {
        let shrunk = outcomes[position].shrunk.as_ref().and_then(|shrunk| shrunk.trace.as_deref());
        shrunk.into_iter().chain([trace]).map(move |trace| (position, trace))
    };
    let (positions, failed): (Vec<usize>, Vec<_>) = chosen.iter().take(MOST_TESTS).flat_map(both).unzip();
    let model = coverage.model();
    let wrong_targets = model.edges.iter().map(|edge| model.cells()[model.processes[edge.process].cell].ty.count());
    if failed.is_empty() || coverage.options.start == Start::Any || wrong_targets.sum::<u64>() > MOST_WRONG_TARGETS {
        return;
    }

    // The criterion's own faults will not do, as `--only` may have left the right one out.
    let budget = coverage.options.budget(DENOMINATOR_TIME).lasting(DENOMINATOR_TIME);
    let Ok(faults) = Faults::new(&coverage.loaded, &|_, _| true, &budget) else { return };
    let passed = Vec::from_iter(with_trace(Verdict::Pass).map(|(_, trace)| trace));
    let found = diagnosis::suspects(&faults, coverage.semantics(), &failed, &passed, &budget);
    let mut of_tests: OrderedMap<usize, Vec<FaultId>> = OrderedMap::default();
    for (position, own) in positions.into_iter().zip(found) {
        narrow(of_tests.entry(position).or_default(), own);
    }
    for (position, suspects) in of_tests {
        let Some(story) = &mut outcomes[position].story else { continue };
        let named = suspects.iter().take(MOST_SUSPECTS).map(|&fault| &faults.list[fault]);
        story.suspects = named
            .map(|fault| Suspect {
                fault: fault.name.clone(),
                as_if: fault.supposition(),
                source: fault.span.to_string(),
            })
            .collect();
        story.suspect_count = suspects.len();
    }
}

/// Keeps the `suspects` that are among the `others` too. If none is, the two traces failed for different causes, and the
/// first that has suspects counts.
fn narrow(suspects: &mut Vec<FaultId>, others: Vec<FaultId>) {
    if suspects.is_empty() {
        *suspects = others;
    } else if suspects.iter().any(|fault| others.contains(fault)) {
        suspects.retain(|fault| others.contains(fault));
    }
}
