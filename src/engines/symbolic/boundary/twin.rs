//! The extremes that samples and the solver find, against those of a scan of every step.

use super::scan::Scan;
use super::sides::Sides;
use crate::api::options::Options;
use crate::base::budget::Budget;
use crate::engines::sat::paths;
use crate::engines::symbolic::boundary;
use crate::model::behaviours::{Extreme, Split};
use crate::testing::{cases, coverage, networks};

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

#[test]
fn a_scan_that_is_cut_names_no_extreme_and_a_climb_reaches_it() {
    let model = r#"
variables = { n = "0..1000", a = "0..999" }
edge = [{ guard = "n < 900", update = "n++" }, { update = "a = (a + 1) % 1000" }, { name = "peek", guard = "n > 0" }]"#;
    let (plain, budget) = (&coverage(model, "edges", &Options::default()).problem.semantics, Budget::unlimited());
    let edges = Vec::from_iter(plain.model.edges.indices());
    let behaviours = paths::with_measures(&plain.model, &edges, &[Split::Paths], &budget).unwrap();
    let semantics = &plain.recording(plain.detail, behaviours.into());
    let (mut sides, mut scan) = (Sides::new(semantics), Scan::new(semantics, &budget).unwrap());
    let greatest = |sides: &Sides| {
        let own = sides.extremes().into_iter().filter(|extreme| semantics.model.edges[extreme.edge].name == "peek");
        let sums = own.filter_map(|own| Some((own.text.split_once("greatest sum ")?.1.to_owned(), own.is_bound)));
        Vec::from_iter(sums)
    };

    assert!(!scan.breadth_first(&mut sides, 1_000).unwrap());
    sides.limit_by_types();
    assert_eq!(greatest(&sides), [("found so far 25".to_owned(), false), ("1000".to_owned(), true)]);
    scan.climb(&mut sides).unwrap();
    assert_eq!(greatest(&sides), [("found so far 900".to_owned(), false), ("1000".to_owned(), true)]);
}
