//! What k-induction proves and finds, against the exhaustive search.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::{Findings, Goals, prove_by_k_induction};
use crate::api::coverage::Coverage;
use crate::api::options::Options;
use crate::base::Random;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::engines::portfolio::{self, Engine, Feasibility};
use crate::testing::{cases, coverage, models};

fn exhaustive() -> Options {
    Options { engine: Engine::Explicit, threads: Some(1), ..Options::default() }
}

fn findings(coverage: &Coverage, goals: Goals) -> Result<Findings> {
    let (mut findings, budget) = (Findings::default(), Budget::unlimited());
    prove_by_k_induction(coverage.semantics(), coverage.observer(), goals, &[], &budget, &mut findings)?;
    Ok(findings)
}

/// Gives the number of proofs. The goals include the feasible items, which are false hypotheses for the others.
fn assert_agrees_with_the_search(coverage: &Coverage) -> usize {
    let searched = portfolio::analyse(&coverage.problem, &[], &Budget::unlimited()).unwrap();
    let is_covered_at_once = |item| searched.feasibility(item) == Feasibility::Feasible && searched.depth(item) == 0;
    let items = coverage.observer().listed_items().filter(|&item| !is_covered_at_once(item)).collect();
    let findings = findings(coverage, Goals { items, has_errors: false }).unwrap();
    for &item in findings.proofs.keys() {
        assert!(matches!(searched.feasibility(item), Feasibility::Infeasible(_)), "{item:?} has a wrong proof");
    }
    for &item in findings.paths.keys() {
        assert!(searched.feasibility(item) == Feasibility::Feasible, "{item:?} has a wrong witness");
    }
    findings.proofs.len()
}

/// Values pass along a chain of variables, so that what holds at its start shows at its end only some steps later.
fn pipeline(random: &mut Random, invariant: &str, last_range: &str) -> String {
    let mut text = format!("invariant = '{invariant}'\ninputs.put.n = '0..2'\n");
    // With a plain integer, the queries are in linear arithmetic.
    let first_range = if random.random() { "int" } else { "0..15" };
    text += &format!("variables = {{ a = '{first_range}', b = '0..15', c = '0..15', d = '{last_range}' }}\n");
    let mut pick = |choices: &[&'static str]| *choices.choose(random).unwrap();
    let (d, c) = (pick(&["c", "min(c + b, 15)", "c / 2"]), pick(&["b", "b > 5 ? b - 6 : b * 3", "15 - b"]));
    let (b, a) =
        (pick(&["a", "15 - a", "abs(a - 5)"]), pick(&["n * 5", "a > 8 ? 0 : a + 3 * n", "d < 15 ? d + 1 : 0"]));
    text += &format!("[[edge]]\ninput = 'put'\nupdate = 'd = {d}; c = {c}; b = {b}; a = {a}'\n");
    for _ in 0..4 {
        text += &format!("[[edge]]\nguard = 'd == {}'\n", random.random_range(0..14));
    }
    text
}

#[test]
fn no_feasible_item_of_a_network_gets_a_proof() {
    let mut proofs = 0;
    for mut random in cases(10) {
        let model = models::model(&mut random, 4);
        proofs += assert_agrees_with_the_search(&coverage(&model, models::criterion(&mut random), &exhaustive()));
    }
    assert!(proofs > 0);
}

#[test]
fn no_feasible_item_of_a_pipeline_gets_a_proof() {
    let model = |mut random| coverage(&pipeline(&mut random, "true", "0..15"), "edges", &exhaustive());
    assert!(cases(10).map(|random| assert_agrees_with_the_search(&model(random))).sum::<usize>() > 0);
}

#[test]
fn errors_are_proved_absent_only_where_the_search_finds_none() {
    let (mut proved, mut faulty) = (0, 0);
    for mut random in cases(20) {
        let invariant = format!("d != {}", random.random_range(1..14));
        let last_range = *["0..13", "0..15"].choose(&mut random).unwrap();
        let coverage = coverage(&pipeline(&mut random, &invariant, last_range), "locations", &exhaustive());
        let has_error = portfolio::explore(&coverage.problem, &Budget::unlimited()).is_err();
        let findings = findings(&coverage, Goals { items: Default::default(), has_errors: true });
        assert!(has_error || findings.is_ok());
        let is_proved = findings.is_ok_and(|found| found.invariant_is_proved && found.faults_are_excluded);
        assert!(!(is_proved && has_error));
        proved += usize::from(is_proved);
        faulty += usize::from(has_error);
    }
    assert!(proved > 0 && faulty > 0, "{proved} proofs and {faulty} errors");
}
