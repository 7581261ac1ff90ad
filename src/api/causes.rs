//! Groups the failed tests of a report by their cause.

use super::result::{Report, TestReport};
use crate::base::Map;
use crate::conform::monitor::outcome::Verdict;

impl Report {
    /// Numbers the causes of the failed tests. Two tests that have a diagnosis have one cause if some fault explains both.
    /// A test without one goes with the first that shows the same symptom.
    pub(crate) fn number_causes(&mut self) {
        let mut failed = Vec::from_iter(self.tests.iter_mut().flatten().filter(|test| test.verdict == Verdict::Fail));
        let (mut by_fault, mut by_symptom, mut count) = (Map::<String, usize>::default(), Map::default(), 0);
        for test in &mut failed {
            let Some(story) = &test.story else { continue };
            let symptoms = Vec::from_iter(test.shrunk.iter().chain([story]).map(|story| story.symptom()));
            let known = match &story.suspects[..] {
                [] => symptoms.iter().find_map(|symptom| by_symptom.get(symptom)),
                suspects => suspects.iter().find_map(|suspect| by_fault.get(&suspect.fault)),
            };
            let cause = known.copied().unwrap_or(count + 1);
            if cause > count {
                count = cause;
                by_fault.extend(story.suspects.iter().map(|suspect| (suspect.fault.clone(), cause)));
            }
            symptoms.into_iter().for_each(|symptom| _ = by_symptom.entry(symptom).or_insert(cause));
            test.cause = Some(cause);
        }
    }

    /// The failed tests, with one list for each [cause](TestReport::cause). Each list is in the order of the tests.
    pub fn failures_by_cause(&self) -> Vec<Vec<&TestReport>> {
        let mut failed = Vec::from_iter(self.tests().iter().filter(|test| test.verdict == Verdict::Fail));
        failed.sort_by_key(|test| test.cause);
        failed.chunk_by(|one, next| one.cause.is_some() && one.cause == next.cause).map(<[_]>::to_vec).collect()
    }
}
