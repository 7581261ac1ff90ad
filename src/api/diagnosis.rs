//! Adds to the stories of failed tests the single faults that explain them.

use super::coverage::Coverage;
use super::options::{DENOMINATOR_TIME, Start};
use crate::conform::monitor::outcome::{Outcome, Suspect, Verdict};
use crate::engines::faults::{Faults, diagnosis};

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
    let (positions, failed): (Vec<usize>, Vec<_>) = with_trace(Verdict::Fail).take(MOST_TESTS).unzip();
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
    for (position, suspects) in positions.into_iter().zip(found) {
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
