//! Updates the suites of random models for other random models, and compares the repair with a plain search of all states.

use crate::base::OrderedSet;
use crate::formats::trace::write::{self, Event};
use crate::semantics::layout::State;
use crate::semantics::step::{self, Step};
use crate::semantics::stepper::Stepper;
use crate::testing::{self, models};
use crate::{Coverage, Options};

fn inputs(coverage: &Coverage, steps: &[Step]) -> Vec<Event> {
    let inputs = steps.iter().filter_map(|step| step::input(coverage.model(), &step.choice));
    inputs.map(|input| write::message_event(coverage.model(), &input)).collect()
}

/// Whether some path of the model has just these inputs.
fn takes_all(coverage: &Coverage, wanted: &[Event]) -> bool {
    let targets = |state: &State, wanted: &[Event]| {
        let steps = Stepper::new(coverage.semantics()).steps(state).unwrap();
        let fitting = steps.chunks(1).filter(|step| inputs(coverage, step) == wanted);
        Vec::from_iter(fitting.map(|step| step[0].target.clone()))
    };
    let mut states = OrderedSet::from_iter([coverage.semantics().initial_state()]);
    for input in wanted.chunks(1) {
        let mut closed = 0;
        while let Some(state) = states.get_index(closed) {
            states.extend(targets(state, &[]));
            closed += 1;
        }
        states = states.iter().flat_map(|state| targets(state, input)).collect();
    }
    !states.is_empty()
}

#[test]
fn a_repair_loses_no_input_where_a_path_takes_all_and_a_second_update_changes_nothing() {
    let (folder, mut repaired_whole) = (tempfile::tempdir().unwrap(), 0);
    for mut random in testing::cases(30) {
        let [before, after] =
            [(); 2].map(|()| testing::coverage(&models::model(&mut random, 8), "edges", &Options::default()));
        let (suite, path) = (before.generate().unwrap(), folder.path().join("suite.jsonl"));
        std::fs::write(&path, String::from_iter(suite.events.iter().map(|event| event.to_json() + "\n"))).unwrap();

        let updated = after.update(&path).unwrap();
        updated.write().unwrap();
        assert!(!after.update(&path).unwrap().is_changed());
        assert!(after.measure(&[&path]).unwrap().passed());

        let summary = updated.report.update.unwrap();
        for stale in summary.repaired.iter().chain(&summary.dropped) {
            let stored = suite.tests.iter().find(|test| test.name == stale.name).unwrap();
            if takes_all(&after, &inputs(&before, &stored.steps)) {
                assert_eq!(stale.lost_inputs, 0, "{stale:?}");
                repaired_whole += 1;
            }
        }
    }
    assert!(repaired_whole > 0);
}
