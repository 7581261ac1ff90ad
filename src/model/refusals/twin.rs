//! Compares `else` and the unspecified inputs with their plain definition: no step of another edge takes the input.

use std::collections::BTreeSet;
use std::sync::Arc;

use rand::Rng;

use crate::api::options::Options;
use crate::base::Random;
use crate::base::source::SourceFile;
use crate::formats::native;
use crate::model::lang::program::Direction;
use crate::model::lang::types;
use crate::model::{Model, ProcessId, Urgency};
use crate::semantics::Semantics;
use crate::semantics::clocks::Constraint;
use crate::semantics::step::{self, Message, Step};
use crate::semantics::stepper::Stepper;
use crate::testing::models::pick;
use crate::testing::{cases, networks, reachable_states};

const DECLARATIONS: &str = r#"
inputs = { put = { n = "0..3" }, poke = {} }
outputs.no = {}
channels = { pair = {}, some = { index = "0..1" }, all = { broadcast = true } }
functions = """
bool fits(int v) { for (i : 0..1) if (t[i] == v) return false; return true; }
void turn() { if (a == 0) return; t[a % 2] = b; emit no; }
"""
[variables]
a = { type = "0..3", init = 2 }
b = "0..3"
t = "array[0..1] of 0..3"
"#;

// `@` stands for an argument, a selected value or a variable.
const GUARDS: &[&str] = &["true", "a > 1", "@ != b", "@ > a || b == 1", "fits(@)", "@ < 2 && t[@] == 0", "@ + b == 3"];
const GUARDS_ON_K: &[&str] = &["k > a && k < b", "k == @", "k in a..b && k != @", "k >= 19 || a > k", "k * 2 == a + b"];
const CLOCK_GUARDS: &[&str] =
    &["x >= 2", "y == 1", "x < 1 || y > 2", "x - y >= 1", "y <= @", "(b < 2 && x > 1 || b == 0 && y < 2) && t[b] < 2"];
const UPDATES: &[&str] = &["", "a = @;", "b = (b + 1) % 4;", "a = 3 - a;", "turn();", "t[@ % 2] = a; b = t[0];"];
const RESETS: &[&str] = &["", "", "x = 0;", "x = y = 0;", "y = 2;", "if (a > 1) x = 0;"];
const INVARIANTS: &[&str] = &["a < 3", "t[b % 2] != 1 && a != b", "!P0.l1 || b < 2"];
const CLOCK_INVARIANTS: &[&str] = &["x <= 3", "y <= a", "b == 0 || x < 2"];

/// Only the process `P0` takes inputs. Its last edge is `refusal`.
fn network(random: &mut Random, is_timed: bool, refusal: &str) -> String {
    let mut text = DECLARATIONS.to_owned() + if is_timed { "x = 'clock'\ny = 'clock'\n" } else { "" };
    for process in 0..3 {
        text += &format!("[process.P{process}]\ninitial = 'l0'\n");
        match random.random_range(0..8) {
            0 => text += "location.l1.committed = true\n",
            1 | 2 => text += &format!("location.l1.invariant = '{}'\n", pick(random, INVARIANTS)),
            3 | 4 if is_timed => text += &format!("location.l1.invariant = '{}'\n", pick(random, CLOCK_INVARIANTS)),
            _ => {}
        }
        for number in 0..if process == 0 { 5 } else { 3 } {
            let to = if number < 2 { 1 - number } else { random.random_range(0..2) };
            let edge = edge(random, process == 0, is_timed);
            text += &format!("[[process.P{process}.edge]]\nfrom = 'l{}'\nto = 'l{to}'\n{edge}\n", number % 2);
        }
        if process == 0 {
            text += refusal;
        }
    }
    println!("{text}");
    text
}

fn edge(random: &mut Random, has_input: bool, is_timed: bool) -> String {
    let triggers: &[&str] = if has_input { &["input = 'put'", "input = 'poke'"] } else { &["select.n = '0..3'", ""] };
    let mut lines = vec![pick(random, triggers).to_owned()];
    let value = if lines[0].contains("'put'") || lines[0].contains("select") { "n" } else { "a" };
    let syncs = ["", "", "", "pair!", "pair?", "some[@ % 2]!", "some[@ % 2]?", if has_input { "all!" } else { "all?" }];
    lines.extend(Some(pick(random, &syncs)).filter(|sync| !sync.is_empty()).map(|sync| format!("sync = '{sync}'")));

    let mut guard = format!("({})", pick(random, GUARDS));
    if random.random_bool(0.3) {
        lines.push("select.k = '0..19'".to_owned());
        guard += &format!(" && ({})", pick(random, GUARDS_ON_K));
    }
    if is_timed && random.random_bool(0.5) {
        guard += &format!(" && ({})", pick(random, CLOCK_GUARDS));
    }
    let reset = if is_timed { pick(random, RESETS) } else { "" };
    lines.push(format!("guard = '{guard}'\nupdate = '{reset} {}'", pick(random, UPDATES)));
    lines.join("\n").replace('@', value)
}

/// Whether the constraints hold for these values of the clocks, which are in halves.
fn hold(constraints: &[Constraint], clocks: [i64; 3]) -> bool {
    constraints.iter().all(|Constraint { left, right, bound }| {
        clocks[*left as usize] - clocks[*right as usize] + i64::from(bound.is_strict()) <= 2 * bound.value()
    })
}

fn is_within_invariants(stepper: &mut Stepper, state: &[u64], clocks: [i64; 3]) -> bool {
    let mut constraints = Vec::new();
    stepper.read_invariants(state, &mut constraints, &mut Vec::new()).unwrap() && hold(&constraints, clocks)
}

fn is_allowed(stepper: &mut Stepper, step: &Step, clocks: [i64; 3]) -> bool {
    let mut after = clocks;
    for reset in &step.timing.resets {
        after[reset.clock as usize] = 2 * reset.offset;
    }
    hold(&step.timing.guard, clocks) && is_within_invariants(stepper, &step.target, after)
}

fn all_inputs(model: &Model) -> BTreeSet<Message> {
    let mut messages = BTreeSet::new();
    let inputs = model.program().actions.iter_enumerated().filter(|(_, action)| action.direction == Direction::Input);
    for (action, declared) in inputs {
        let types = model.program().types_of(&declared.parameters);
        messages.extend(types::valuations(&types).map(|values| Message { action, arguments: values.into() }));
    }
    messages
}

/// Whether another process is committed, so that `P0` cannot move by itself.
fn is_held_back(semantics: &Semantics, state: &[u64]) -> bool {
    let location = semantics.location(state, &semantics.model.processes[ProcessId(0)]);
    semantics.is_committed(state) && semantics.model.locations[location].urgency != Urgency::Committed
}

#[test]
fn else_takes_exactly_the_inputs_that_no_other_edge_takes() {
    const REFUSAL: &str = "[[process.P0.edge]]\nfrom = '*'\ninput = '*'\nguard = 'else'\n";
    let (mut compared, mut refused) = (0, 0);
    for mut random in cases(150) {
        let is_timed = random.random_bool(0.5);
        let model = match native::read(&SourceFile::new("random.toml", &network(&mut random, is_timed, REFUSAL))) {
            Ok(model) => Arc::new(model),
            Err(error) => {
                assert!(error.message().starts_with("`else` cannot tell"), "{error}");
                refused += 1;
                continue;
            }
        };
        compared += 1;
        let coverage = networks::enumerating(&model, "edges");
        let (semantics, mut stepper) = (coverage.semantics(), Stepper::new(coverage.semantics()));
        for state in reachable_states(semantics, 25).iter().filter(|state| !is_held_back(semantics, state)) {
            let steps = stepper.steps(state).unwrap();
            for _ in 0..if is_timed { 6 } else { 1 } {
                let clocks = [0, random.random_range(0..8), random.random_range(0..8)];
                if !is_within_invariants(&mut stepper, state, clocks) {
                    continue;
                }
                let (mut left, mut by_else) = (all_inputs(&model), BTreeSet::new());
                for step in steps.iter().filter(|step| is_allowed(&mut stepper, step, clocks)) {
                    let Some(input) = step::input(&model, &step.choice) else { continue };
                    if model.edges[step.choice[0].edge].is_else {
                        by_else.insert(input)
                    } else {
                        left.remove(&input)
                    };
                }
                assert_eq!(by_else, left, "in {} at {clocks:?} halves", semantics.format_state(state));
            }
        }
    }
    assert!(compared > refused, "{compared} compared, {refused} refused");
}

#[test]
fn check_lists_the_inputs_that_some_reachable_state_does_not_take() {
    for mut random in cases(25) {
        let loaded = crate::Model::parse("random.toml", &network(&mut random, false, "")).unwrap();
        let (model, coverage) = (&loaded.0.model, networks::enumerating(&loaded.0.model, "edges"));
        let (semantics, mut stepper) = (coverage.semantics(), Stepper::new(coverage.semantics()));
        let mut expected = BTreeSet::new();
        for state in reachable_states(semantics, usize::MAX).iter().filter(|state| !is_held_back(semantics, state)) {
            let mut left = all_inputs(model);
            for input in stepper.steps(state).unwrap().iter().filter_map(|step| step::input(model, &step.choice)) {
                left.remove(&input);
            }
            let location = &model.locations[semantics.location(state, &model.processes[ProcessId(0)])].name;
            expected.extend(left.iter().map(|input| (location, &model.program().actions[input.action].name)));
        }

        let report = loaded.check(&Options { threads: Some(1), ..Options::default() }).unwrap();
        let [found, undecided] = [&report.unspecified, &report.maybe_unspecified].map(|listed| {
            let pairs = listed.iter().map(|one| (&one.location, &one.input));
            pairs.filter(|(location, _)| location.starts_with("P0")).collect::<BTreeSet<_>>()
        });
        assert_eq!(found, &expected - &undecided);
    }
}
