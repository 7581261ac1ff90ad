//! The circuits of the symbolic step against the stepper. Values reach the SAT solver as assumptions on unknowns,
//! because constants would be folded by the very code that the stepper uses.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::Engine;
use crate::api::options::Options;
use crate::base::Random;
use crate::base::budget::Budget;
use crate::engines::sat::decider::{Answer, Decider};
use crate::model::EdgeId;
use crate::model::lang::types::Interval;
use crate::semantics::Semantics;
use crate::semantics::effects::Effect;
use crate::semantics::step::{Part, Step};
use crate::semantics::stepper::Stepper;
use crate::semantics::symbolic::{Frame, Term, Terms, frame};
use crate::testing::{cases, coverage, models, reachable_states};

/// One step from any state.
struct Symbolic<'a> {
    semantics: &'a Semantics,
    terms: Terms,
    frame: Frame,
    decider: Decider,
}

impl<'a> Symbolic<'a> {
    fn new(semantics: &'a Semantics) -> Self {
        let mut terms = Terms::default();
        let before = frame::unknown_values(&mut terms, semantics);
        let frame = Frame::new(&mut terms, semantics, &before, 1);
        Symbolic { semantics, terms, frame, decider: Decider::new(&Budget::unlimited()) }
    }

    fn starts_in(&mut self, state: &[u64]) -> Term {
        frame::is_state(&mut self.terms, self.semantics, &self.frame.before, state)
    }

    fn ends_in(&mut self, state: &[u64]) -> Term {
        frame::is_state(&mut self.terms, self.semantics, &self.frame.after, state)
    }

    /// That the edges which fire, and their values, are those of `choice`.
    fn chooses(&mut self, choice: &[Part]) -> Term {
        let mut conditions = Vec::new();
        for candidate in &self.frame.candidates {
            let part = choice.iter().find(|part| part.edge == candidate.edge);
            conditions.push(self.terms.is(candidate.fires, part.is_some()));
            for (&bound, &value) in candidate.bound.iter().zip(part.iter().flat_map(|part| &part.values)) {
                conditions.push(self.terms.equals(bound, value));
            }
        }
        self.terms.all(conditions)
    }

    /// Asserts that the step from `state` has just the effects of `step`, of the kinds that both record.
    fn assert_has_effects(&mut self, state: &[u64], step: &Step) {
        let given = [self.starts_in(state), self.chooses(&step.choice), self.frame.is_step];
        assert!(self.can_hold(&given), "{:?} is no symbolic step", step.choice);

        let detail = self.semantics.detail;
        let effects: Vec<Effect> = self.frame.log.effects.keys().chain(&step.effects).copied().collect();
        for effect in effects {
            let is_recorded_by_both = match effect {
                Effect::Argument(..) => false,
                Effect::Action(_) => detail.actions,
                Effect::Tag(_) => detail.tags,
                _ => true,
            };
            if is_recorded_by_both {
                let differs = self.terms.is(self.frame.log.when(&effect), !step.effects.contains(&effect));
                assert!(!self.can_hold(&[&given[..], &[differs]].concat()), "{effect:?} differs in {step:?}");
            }
        }
    }

    fn can_hold(&mut self, all: &[Term]) -> bool {
        match self.decider.solve(&self.terms, all) {
            Answer::Yes(_) => true,
            Answer::No => false,
            Answer::Unknown => panic!("the budget ran out"),
        }
    }

    /// Asserts that the steps which meet `given` have no error and lead to exactly the `targets`.
    fn assert_leads_to(&mut self, given: Term, targets: &[&[u64]]) {
        let mut elsewhere = vec![given, self.frame.is_step];
        for target in targets {
            let arrives = self.ends_in(target);
            let text = self.semantics.format_state(target);
            assert!(self.can_hold(&[given, self.frame.is_step, arrives]), "no symbolic step leads to {text}");
            elsewhere.push(self.terms.not(arrives));
        }
        assert!(!self.can_hold(&elsewhere), "a symbolic step leads elsewhere");
        assert!(!self.can_hold(&[given, self.frame.has_error]), "a symbolic step has an error");
    }
}

#[test]
fn a_symbolic_step_of_a_network_leads_where_the_stepper_does() {
    for mut random in cases(25) {
        let coverage = coverage(&models::model(&mut random, 8), "edges", &Options::default());
        let (mut symbolic, mut stepper) = (Symbolic::new(coverage.semantics()), Stepper::new(coverage.semantics()));
        for state in reachable_states(coverage.semantics(), 12) {
            let steps = stepper.steps(&state).unwrap();
            let given = symbolic.starts_in(&state);
            symbolic.assert_leads_to(given, &steps.iter().map(|step| &step.target[..]).collect::<Vec<_>>());
        }
    }
}

#[test]
fn a_symbolic_step_of_a_network_has_the_effects_that_the_stepper_records() {
    for mut random in cases(20) {
        let criterion = ["def-use", "affect-pairs", "actions", "tags", "mcdc", "branches"].choose(&mut random).unwrap();
        let coverage = coverage(&models::model(&mut random, 8), criterion, &Options::default());
        let (mut symbolic, mut stepper) = (Symbolic::new(coverage.semantics()), Stepper::new(coverage.semantics()));
        for state in reachable_states(coverage.semantics(), 6) {
            for step in stepper.steps(&state).unwrap() {
                symbolic.assert_has_effects(&state, &step);
            }
        }
    }
}

const INFIX: &[&str] = &["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "==", "!=", "<", "<=", ">", ">="];

const OTHER_UPDATES: &[&str] = &[
    "result = -a",
    "result = ~a",
    "result = !a",
    "result = abs(a)",
    "result = min(a, b)",
    "result = max(a, b)",
    "result = a in b..7",
    "result = a != 0 && b / a > 1",
    "result = a == 0 || b % a == 0",
    "result = a < b ? a * 2 : b / 3",
    "result = a % 8 + b / -4",
    "small = a - b",
    "row[a] = 1; result = row[b]",
    "some = {a, b}; result = card(some)",
    "some = {1, 2, 5}; result = a in some",
    "some = {1, 2}; some = some | {a}; some = some - {b}",
    "some = {a, 2}; some = some & {b, 2}",
    "some = {a}; result = some <= {b, 1}",
    "result = sum (i : Small) (i < a ? b % 5 : 0)",
];

/// Whole, signed and narrow, without a sign, and all negative: each gives the circuits other widths.
const RANGES: [(i64, i64); 4] = [(i32::MIN as i64, i32::MAX as i64), (-4, 7), (0, 33), (-70_000, -1)];

fn one_edge(update: &str, [a, b]: [Interval; 2]) -> String {
    format!(
        "types.Small = '0..5'
         inputs.call = {{ a = '{}..{}', b = '{}..{}' }}
         edge = [{{ input = 'call', update = '{update}' }}]
         [variables]
         result = '-2147483648..2147483647'
         small = 'Small'
         row = 'array[Small] of 0..1'
         some = 'set of Small'",
        a.low, a.high, b.low, b.high
    )
}

/// The ends of `range`, the values around zero and the shift counts' limit, and a random one.
fn corner_values(range: Interval, random: &mut Random) -> Vec<i64> {
    let mut values = vec![range.low, range.high, -1, 0, 1, 2, 31, 32, random.random_range(range.low..=range.high)];
    values.retain(|value| (range.low..=range.high).contains(value));
    values
}

/// Gives the number of argument pairs that fault.
fn compare_update(update: &str, ranges: [Interval; 2], random: &mut Random) -> usize {
    // Under this engine no solver is asked for sample values, which the test does not use.
    let options = Options { engine: Engine::Explicit, ..Options::default() };
    let coverage = coverage(&one_edge(update, ranges), "edges", &options);
    let (mut symbolic, mut stepper) = (Symbolic::new(coverage.semantics()), Stepper::new(coverage.semantics()));
    let state = coverage.semantics().initial_state();
    let starts = symbolic.starts_in(&state);
    let arguments = symbolic.frame.candidates[0].bound.clone();
    let mut faults = 0;
    for a in corner_values(ranges[0], random) {
        for b in corner_values(ranges[1], random) {
            println!("a = {a}, b = {b}");
            let parts = [starts, symbolic.terms.equals(arguments[0], a), symbolic.terms.equals(arguments[1], b)];
            let given = symbolic.terms.all(parts);
            if let Ok(step) = stepper.take(&state, &[Part::new(EdgeId(0), [a, b].into())]) {
                symbolic.assert_leads_to(given, &[&step.unwrap().target]);
            } else {
                assert!(symbolic.can_hold(&[given, symbolic.frame.has_error]), "the fault is missed");
                assert!(!symbolic.can_hold(&[given, symbolic.frame.is_step]), "a faulty step is taken");
                faults += 1;
            }
        }
    }
    faults
}

#[test]
fn every_operator_computes_and_faults_as_in_the_stepper() {
    let infix = INFIX.iter().map(|operator| format!("result = a {operator} b"));
    let updates: Vec<String> = infix.chain(OTHER_UPDATES.iter().map(|&update| update.to_owned())).collect();
    let ranges = RANGES.map(|(low, high)| Interval::new(low, high));
    let mut faults = 0;
    for mut random in cases(1) {
        for update in &updates {
            let mixed = [0, 1].map(|_| ranges[random.random_range(0..ranges.len())]);
            for pair in [[ranges[0]; 2], [ranges[1]; 2], mixed] {
                faults += compare_update(update, pair, &mut random);
            }
        }
    }
    assert!(faults > 0);
}
