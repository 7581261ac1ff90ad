//! The extremes that samples and the solver find, against those of a scan of every step.

use crate::base::stop::Budget;
use crate::engines::symbolic::boundary;
use crate::model::behaviours::Extreme;
use crate::testing::{cases, networks};

#[test]
fn a_sum_is_called_an_extreme_only_if_it_is_one() {
    let mut compared = 0;
    for mut random in cases(2) {
        let model = networks::model(&mut random, false);
        let problem = networks::sampling(&model, "boundary").problem;
        let semantics = &problem.semantics;
        let exact = &semantics.behaviours.extremes;
        assert!(exact.iter().all(|extreme| !extreme.is_bound && !extreme.text.contains("so far")));

        let found = boundary::find(semantics, true, &Budget::unlimited()).unwrap().extremes;
        let names = |extremes: &[Extreme]| Vec::from_iter(extremes.iter().map(|extreme| extreme.text.clone()));
        assert_eq!(names(&found), names(exact));
        compared += found.len();
    }
    assert!(compared > 5);
}
