//! Time in criteria: observers with clocks, the moments of `boundary`, and queries on clocks and deadlock.

#[path = "../common/mod.rs"]
mod common;
mod twin;

use common::{Folder, items};
use serde_json::Value;

const FIVE_APART: &str = r#"
clocks = ["age"]
accepting = ["five_apart"]
rule = [
    { from = "start", to = "pressed", when = "input(press)", reset = ["age"] },
    { from = "pressed", to = "pressed", when = "age < 5" },
    { from = "pressed", to = "five_apart", when = "input(press) && age == 5" },
]"#;

/// A press is always allowed, and shows nothing.
const BUTTON: &str = "variables.x = 'clock'\ninputs.press = {}\nedge = [{ input = 'press', update = 'x = 0' }]";

fn presses(times: impl IntoIterator<Item = f64>) -> String {
    times.into_iter().map(|time| format!("{{\"time\":{time},\"input\":\"press\"}}\n")).collect()
}

fn measured(model: &str, observer: &str, log: &str, options: &str) -> Value {
    let folder = Folder::with_files(&[("m.toml", model), ("o.toml", observer), ("log.jsonl", log)]);
    folder.json(&format!("measure m.toml log.jsonl -c o.toml {options}"))
}

fn status(result: &Value) -> &str {
    result["criteria"][0]["items"][0]["status"].as_str().unwrap()
}

fn times_of(suite: &str, input: &str) -> Vec<f64> {
    let lines = suite.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|line| line["input"] == input).map(|line| line["time"].as_f64().unwrap()).collect()
}

#[test]
fn each_token_has_its_own_clock() {
    for (last, expected) in [(5.0, "covered"), (6.0, "covered"), (5.5, "uncovered"), (7.0, "uncovered")] {
        assert_eq!(status(&measured(BUTTON, FIVE_APART, &presses([0.0, 1.0, last]), "")), expected, "{last}");
    }
}

#[test]
fn what_only_some_timings_reach_is_possible() {
    let log = presses([1.0, 6.05]);
    assert_eq!(status(&measured(BUTTON, FIVE_APART, &log, "--tolerance 0.1")), "possible");
    assert_eq!(status(&measured(BUTTON, FIVE_APART, &log, "--tolerance 0.01")), "uncovered");
    assert_eq!(status(&measured(BUTTON, &FIVE_APART.replace("== 5", ">= 4"), &log, "--tolerance 0.1")), "covered");
    assert_eq!(status(&measured(BUTTON, FIVE_APART, &"{\"input\":\"press\"}\n".repeat(2), "")), "possible");
}

#[test]
fn hundreds_of_tokens_with_exact_times_are_all_followed() {
    let result = measured(BUTTON, FIVE_APART, &presses((0..300).map(|n| f64::from(n) * 0.003).chain([5.453])), "");
    assert_eq!((status(&result), &result["notes"]), ("covered", &Value::Null));
}

#[test]
fn too_many_vague_tokens_cost_a_note_and_not_the_verdict() {
    let result = measured(BUTTON, FIVE_APART, &presses((0..60).map(|n| f64::from(n) * 0.01)), "--tolerance 0.001");
    assert_eq!(result["tests"][0]["verdict"], "pass");
    assert!(result["notes"][0].as_str().unwrap().contains("may have covered more"));
}

#[test]
fn a_long_dense_log_with_a_tolerance_does_not_split_into_ever_more_runs() {
    let times = (0..400).map(|n| f64::from(n) * 0.5 + f64::from(n * n % 7) * 0.01);
    let result = measured(BUTTON, FIVE_APART, &presses(times), "--tolerance 0.05");
    assert_eq!((status(&result), &result["tests"][0]["verdict"]), ("possible", &"pass".into()));
}

#[test]
fn internal_steps_that_reset_a_clock_without_end_are_followed_to_a_verdict() {
    let model =
        "variables.x = 'clock'\ninputs.press = {}\nedge = [{ input = 'press' }, { name = 'tick', update = 'x = 0' }]";
    let observer = FIVE_APART.replacen("input(press)", "edge(tick)", 1);
    assert_eq!(status(&measured(model, &observer, &presses([3.0, 6.0]), "")), "possible");
}

#[test]
fn a_timed_criterion_leaves_other_criteria_and_the_states_alone() {
    let folder = Folder::with("o.toml", FIVE_APART);
    let alone = folder.json("generate efsm/lamp.toml -c edge-pairs -c states -c def-use");
    let together = folder.json("generate efsm/lamp.toml -c edge-pairs -c states -c def-use -c o.toml");
    assert_eq!(items(&together, "infeasible"), items(&alone, "infeasible"));
    assert_eq!(items(&together, "covered"), [items(&alone, "covered"), vec!["five_apart"]].concat());
}

#[test]
fn the_solver_finds_wide_values_for_a_timed_item_and_refutes_none_for_its_times() {
    let model = r#"
variables = { x = "clock", code = "0..1000000" }
inputs = { set = { n = "0..1000000" }, try = { n = "0..1000000" } }
edge = [
    { name = "set", input = "set", guard = "n > 500000", update = "code = n; x = 0" },
    { name = "open", input = "try", guard = "code > 0 && 2 * n == code + 77" },
]"#;
    let observer = r#"
kind = "purpose"
clocks = ["t"]
accepting = ["slow"]
refusing = ["hasty"]
rule = [
    { from = "start", to = "armed", when = "edge(set)", reset = ["t"] },
    { from = "armed", to = "hasty", when = "t < 7" },
    { from = "armed", to = "slow", when = "edge(open) && t >= 7" },
]"#;
    let folder = Folder::with_files(&[("m.toml", model), ("o.toml", observer)]);
    for engine in ["auto", "symbolic"] {
        let result = folder.json(&format!("generate m.toml -c o.toml --engine {engine} -o suite.jsonl"));
        assert_eq!(items(&result, "covered"), ["slow"], "{engine}");
        assert_eq!(times_of(&folder.read("suite.jsonl"), "try"), [7.0]);
    }
}

#[test]
fn a_log_that_omits_wide_arguments_is_still_timed() {
    let model = "variables = { x = 'clock', last = '0..1000000' }\ninputs.press = { n = '0..1000000' }
edge = [{ input = 'press', update = 'last = n' }]";
    assert_eq!(status(&measured(model, FIVE_APART, &presses([1.0, 6.0]), "")), "covered");
    let on_values = FIVE_APART.replace("age == 5", "age == 5 && last == 0");
    assert_ne!(status(&measured(model, &on_values, &presses([1.0, 6.0]), "")), "covered");
}

#[test]
fn boundary_takes_an_edge_at_both_ends_of_its_window() {
    for (guard, invariant, ends) in [
        ("x >= 2 && x <= 5", "true", [2.0, 5.0]),
        ("x > 2 && x < 5", "true", [2.1, 4.9]),
        ("x >= 2", "x <= 7", [2.0, 7.0]),
        ("x <= 9", "x < 7", [0.0, 6.9]),
        ("x >= limit - 2 && limit > x", "true", [4.0, 5.9]),
    ] {
        let model = format!(
            "initial = 'a'\nvariables = {{ x = 'clock', limit = {{ type = '0..9', init = 6 }} }}\ninputs.go = {{}}
location.a.invariant = '{invariant}'\nedge = [{{ to = 'b', input = 'go', guard = '{guard}' }}]"
        );
        let folder = Folder::with("m.toml", model);
        assert_eq!(items(&folder.json("generate m.toml -c boundary -o suite.jsonl"), "infeasible"), [""; 0], "{guard}");
        let mut times = times_of(&folder.read("suite.jsonl"), "go");
        times.sort_by(f64::total_cmp);
        assert_eq!(times, ends, "{guard}");
    }
}

#[test]
fn a_window_that_no_bound_opens_begins_on_arrival() {
    let model = "initial = 'a'\nvariables.x = 'clock'\ninputs.go = {}
edge = [{ name = 'enter', to = 'b', guard = 'x >= 3' }, { name = 'leave', from = 'b', to = 'c', guard = 'x <= 8' }]";
    let result = Folder::with("m.toml", model).json("generate m.toml -c boundary --only leave");
    let moments = ["boundary(leave, first moment: x == 3)", "boundary(leave, last moment: x == 8)"];
    assert_eq!(items(&result, "covered")[1..], moments);
}

#[test]
fn faults_move_a_bound_that_is_a_variable() {
    let model = "variables = { x = 'clock', limit = { type = '1..9', init = 5 } }\ninputs.go = {}\noutputs.ok = {}
edge = [{ name = 'a', input = 'go', guard = 'x <= limit', output = 'ok' }, { input = 'go', guard = 'else' }]";
    let result = Folder::with("m.toml", model).json("generate m.toml -c faults --only '*limit ? 1'");
    for faulty in ["x <= limit + 1", "x <= limit - 1"] {
        assert!(items(&result, "covered").contains(&&*format!("a: x <= limit becomes {faulty}")), "{faulty}");
    }
}

#[test]
fn a_test_waits_for_a_query_that_only_time_brings_about() {
    let model = "clock x; process P() { state a { x <= 5 }, b; init a; trans a -> b { guard x >= 2; }; } system P;";
    let folder = Folder::with_files(&[("m.xta", model), ("m.q", "E<> P.a && x == 5\n")]);
    folder.run("generate m.xta -c queries -c faults --exclude 'P.a->b' -o both.jsonl").exits(0);
    folder.run("generate m.xta -c queries -o suite.jsonl").exits(0);
    assert_eq!(folder.read("suite.jsonl"), "{\"test\":\"t1\",\"time\":5,\"edges\":[\"(wait)\"]}\n");
    assert_eq!(status(&folder.json("measure m.xta suite.jsonl -c queries")), "covered");
    assert_eq!(folder.run("measure m.xta suite.jsonl --json").verdicts(), ["pass"]);

    // A log does not say that the internal step has not been taken.
    let log = folder.write("log.jsonl", "{\"time\":5,\"quiet\":true}\n").json("measure m.xta log.jsonl -c queries");
    assert_eq!(status(&log), "possible");
}

#[test]
fn deadlock_is_a_query_without_clocks_too() {
    let model = "int[0,3] n; process P() { state a; init a; trans a -> a { guard n < 2; assign n++; }; } system P;";
    let queries = "E<> deadlock\nE<> deadlock && n == 1\nE<> n == 2 && !deadlock\n";
    let folder = Folder::with_files(&[("m.xta", model), ("m.q", queries)]);
    let result = folder.json("generate m.xta -c queries");
    assert_eq!((items(&result, "covered"), items(&result, "infeasible").len()), (vec!["query(E<> deadlock)"], 2));
    assert!(
        !items(&folder.json("generate m.xta -c queries --engine symbolic"), "infeasible")
            .contains(&"query(E<> deadlock)")
    );
}

#[test]
fn what_cannot_be_timed_is_refused_with_its_cause() {
    for (written, slip, cause) in [
        ("reset = [\"age\"]", "reset = [\"x\"]", "must not change the model"),
        ("reset = [\"age\"]", "reset = [\"aeg\"]", "did you mean `age`"),
        ("clocks = [\"age\"]", "clocks = [\"age\", \"x\"]", "called `x` already"),
        ("age < 5", "age < x", "only be compared with an integer"),
        ("age < 5", "(age < 5) == true", "can stand only within"),
        ("age < 5", "age", "clock"),
    ] {
        let folder = Folder::with_files(&[("m.toml", BUTTON), ("o.toml", &FIVE_APART.replace(written, slip))]);
        folder.run("generate m.toml -c o.toml").exits(2).says("o.toml:").says(cause);
    }
    let untimed = "inputs.press = {}\nedge = [{ input = 'press' }]";
    let folder = Folder::with_files(&[("m.toml", untimed), ("o.toml", FIVE_APART)]);
    folder.run("generate m.toml -c o.toml").exits(2).says("the model has no clocks");
}

#[test]
fn rules_about_time_see_a_refined_output_as_one_step() {
    let model = r#"
variables.x = "clock"
inputs.press = {}
outputs = { ring = {}, ding = {}, dong = {} }
edge = [{ input = "press", update = "x = 0", output = "ring" }]
refine.ring = { final = "done", edge = [{ to = "half", output = "ding" }, { from = "half", to = "done", output = "dong" }] }"#;
    let folder = Folder::with_files(&[("m.toml", model), ("o.toml", &FIVE_APART.replace("age < 5", "false"))]);
    assert_eq!(status(&folder.json("generate m.toml -c o.toml -o suite.jsonl")), "covered");
    assert_eq!(times_of(&folder.read("suite.jsonl"), "press"), [0.0, 5.0]);
}
