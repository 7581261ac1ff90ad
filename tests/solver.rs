//! The constraint engine, as users meet it: wide arguments, conditions, proofs, test parts and `animate`.

mod common;

use std::fs::File;

use common::{Folder, Ran};
use serde_json::{Value, json};

/// Its arguments are wide, but it has few states, which keeps the searches short.
const LOCK: &str = r#"
initial = "shut"
inputs = { dial = { a = "-30000..30000", b = "-30000..30000" }, close = {} }
outputs = { click = {} }
edge = [
    { name = "open", to = "open", input = "dial", guard = "a + b == 7313 && a - 3 * b == 1001", output = "click" },
    { name = "never", input = "dial", guard = "2 * a == 2 * b + 1" },
    { name = "close", from = "open", to = "shut", input = "close", output = "click" },
]"#;

const STORE: &str = r#"
variables.kept = "0..1000000"
inputs = { put = { n = "1..1000000" }, take = { n = "1..1000000" }, ask = {} }
outputs = { done = {}, refused = {}, holds = { n = "0..1000000" } }
edge = [
    { name = "put", input = "put", guard = "kept == 0", update = "kept = n" },
    { name = "take", input = "take", update = "if (n == kept) { kept = 0; emit done; } else emit refused;" },
    { name = "ask", input = "ask", output = "holds(kept)" },
]"#;

const EITHER: &str = r#"
inputs.call = { a = "-30000..30000", b = "-30000..30000" }
edge = [{ name = "call", input = "call", guard = "a > 100 || b == 12345" }]"#;

/// The inputs of a suite in JSON Lines, each with its arguments.
fn inputs(suite: &str) -> Vec<(String, Value)> {
    let events = suite.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    events.filter_map(|event| Some((event["input"].as_str()?.to_owned(), event["args"].clone()))).collect()
}

fn animate(folder: &Folder, script: &str) -> Ran {
    folder.write("script", script);
    folder.command("animate m.toml").stdin(File::open(folder.path("script")).unwrap()).output().unwrap().into()
}

#[test]
fn the_solver_finds_the_one_solution_and_refutes_a_guard_without_any() {
    let folder = Folder::with("m.toml", LOCK);
    for engine in ["auto", "symbolic"] {
        let ran = folder.run(&format!("generate m.toml --engine {engine} --json -o suite.jsonl")).exits(0);
        assert_eq!(ran.items("covered"), ["edge(close)", "edge(open)"]);
        assert_eq!(ran.items("infeasible"), ["edge(never)"]);
        assert_eq!(inputs(&folder.read("suite.jsonl"))[0].1, json!({ "a": 5735, "b": 1578 }));
    }
}

#[test]
fn check_finds_a_range_error_that_needs_one_wide_value() {
    let model = r#"
variables.x = "0..9"
inputs.call = { n = "0..1000000" }
edge = [{ input = "call", update = "if (3 * n + 1 == 1234564) x = 10;" }]"#;
    Folder::with("m.toml", model).run("check m.toml").exits(2).says("call(411521)").says("out of its range");
}

#[test]
fn a_return_that_only_a_late_turn_of_a_loop_reaches_is_not_refuted() {
    let model = r#"
functions = "bool far(int n) { int i = 0; while (i < n) { if (i == 50) return true; i++; } return false; }"
inputs.call = { n = "0..100", key = "0..1000000" }
edge = [{ name = "far", input = "call", guard = "3 * key + 1 == 1234564 && far(n)" }]"#;
    let ran = Folder::with("m.toml", model).run("generate m.toml --json").exits(0);
    assert_eq!(ran.items("infeasible"), [""; 0]);
}

#[test]
fn a_fault_in_a_late_turn_of_a_loop_in_a_condition_is_not_proved_away() {
    let common = r#"
functions = "bool slow(int n) { int i = 0; int s = 0; while (i < n) { s = 100 / (60 - i); i++; } return true; }"
variables.x = "0..100"
inputs.call = { n = "0..100", key = "0..1000000" }"#;
    let setting = r#"edge = [{ to = "set", input = "call", update = "x = n * (3 * key + 1 == 1234564)" }]"#;
    let conditions = [
        r#"edge = [{ input = "call", guard = "3 * key + 1 == 1234564 && slow(n) && n < 0" }]"#.to_owned(),
        format!("initial = 'idle'\n{setting}\nlocation.set.invariant = 'slow(x)'"),
        format!("initial = 'idle'\n{setting}\ninvariant = 'slow(x)'"),
    ];
    for condition in conditions {
        let ran = Folder::with("m.toml", format!("{common}\n{condition}")).run("check m.toml");
        let is_unsure = ran.status == Some(0) && !ran.stdout.contains("no model errors");
        assert!(is_unsure || ran.stderr.contains("division by zero"), "{condition}: {ran:#?}");
    }
}

#[test]
fn an_index_that_is_out_of_bounds_in_the_initial_state_yields_no_false_invariant() {
    let model = r#"
variables = { x = "0..4", row = "array[0..3] of bool", pin = { type = "0..1000000", init = 777 } }
inputs = { dial = { a = "0..1000000" }, mark = {}, start = {} }
edge = [
    { name = "open", input = "dial", guard = "x == 0 && a == 3 * pin + 5", update = "x = 2; pin = 0" },
    { name = "start", input = "start", guard = "x == 0", update = "x = 1; pin = 0" },
    { name = "mark", input = "mark", guard = "x > 0", update = "row[x - 1] = true" },
]"#;
    let ran = Folder::with("m.toml", model).run("generate m.toml --json").exits(0);
    assert_eq!(ran.items("covered"), ["edge(mark)", "edge(open)", "edge(start)"]);
}

#[test]
fn each_criterion_on_conditions_splits_a_disjunction_in_its_own_way() {
    let folder = Folder::with("m.toml", EITHER);
    let operands = |criterion: &str, items: usize| {
        let ran = folder.run(&format!("generate m.toml -c {criterion} --json -o suite.jsonl")).exits(0);
        assert_eq!(ran.items("covered").len(), items, "{criterion}");
        let calls = inputs(&folder.read("suite.jsonl"));
        let mut truths: Vec<_> =
            calls.iter().map(|(_, args)| (args["a"].as_i64().unwrap() > 100, args["b"] == 12345)).collect();
        truths.sort();
        truths
    };
    assert_eq!(operands("behaviours", 1).len(), 1);
    let conditions = operands("conditions", 2);
    assert!(conditions.iter().any(|truths| truths.0) && conditions.iter().any(|truths| truths.1));
    assert_eq!(operands("mcdc", 2), [(false, true), (true, false)]);
    assert_eq!(operands("multiple-conditions", 3), [(false, true), (true, false), (true, true)]);
}

#[test]
fn boundary_tests_have_the_ends_of_what_a_guard_allows() {
    let model = r#"
inputs.call = { n = "-30000..30000" }
edge = [{ input = "call", guard = "3 * n > 100 && n < 20000" }]"#;
    let suite = Folder::with("m.toml", model).run("generate m.toml -c boundary -o -").exits(0).stdout;
    let mut values: Vec<i64> = inputs(&suite).iter().map(|(_, args)| args["n"].as_i64().unwrap()).collect();
    values.sort();
    assert_eq!(values, [34, 19_999]);
}

#[test]
fn a_postamble_has_arguments_that_are_no_boundary_values() {
    let folder = Folder::with("m.toml", STORE);
    folder.write("first.jsonl", r#"{"input":"put","args":{"n":777777}}"#);
    let ran = folder.run("generate m.toml --only ask --preamble first.jsonl --postamble -o -").exits(0);
    let amount = json!({ "n": 777_777 });
    let expected = [("put", amount.clone()), ("ask", Value::Null), ("take", amount)];
    assert_eq!(inputs(&ran.stdout), expected.map(|(name, args)| (name.to_owned(), args)));
}

#[test]
fn a_preamble_or_an_observation_that_the_model_lacks_is_refused() {
    let folder = Folder::with("m.toml", LOCK);
    folder.write("first.jsonl", r#"{"input":"close"}"#);
    folder.run("generate m.toml --preamble first.jsonl").exits(2).says("does not allow the preamble");
    folder.run("generate m.toml --observe clse").exits(2).says("did you mean `close`?");
}

#[test]
fn later_events_decide_an_argument_that_a_log_leaves_out() {
    let log = r#"{"test":"same","input":"put"}
{"input":"ask","output":"holds","args":{"n":654321}}
{"input":"take","args":{"n":654321},"output":"done"}
{"test":"other","input":"put"}
{"input":"ask","output":"holds","args":{"n":654321}}
{"input":"take","args":{"n":5},"output":"done"}
{"test":"empty","input":"put"}
{"input":"ask","output":"holds","args":{"n":0}}"#;
    let folder = Folder::with("m.toml", STORE);
    let ran = folder.write("log.jsonl", log).run("measure m.toml log.jsonl --json").exits(1);
    assert_eq!(ran.verdicts(), ["pass", "fail", "fail"]);
    let stories = &ran.json()["tests"];
    assert_eq!(stories[1]["story"]["states"], json!(["kept=654321"]));
    assert_eq!(stories[2]["story"]["states"], json!(["kept=_"]));
    assert!(!stories[2]["story"]["allowed"].to_string().contains("holds(0)"), "{stories}");
}

#[test]
fn animate_keeps_constraints_and_saves_a_test_that_passes() {
    let folder = Folder::with("m.toml", STORE);
    let ran = animate(&folder, "put(_)\nask\nundo\ntake(4321)\n1\nsave run.jsonl\n").exits(0);
    ran.says("kept=n#1").says("n#1 in 1..1000000").says("saved 2 steps");
    let amounts: Vec<Value> =
        inputs(&folder.read("run.jsonl")).into_iter().map(|(_, args)| args["n"].clone()).collect();
    assert_eq!(amounts, [4321, 4321]);
    folder.run("measure m.toml run.jsonl").exits(0);
}

#[test]
fn a_script_for_animate_ends_at_its_first_error() {
    let folder = Folder::with("m.toml", STORE);
    animate(&folder, "put(1)\nput(2)\nsave run.jsonl\n").exits(2).says("not enabled");
    assert!(!folder.path("run.jsonl").exists());
    animate(&folder, "putt(1)\n").exits(2).says("did you mean `put`?");
    animate(&folder, "7\n").exits(2).says("no entry 7");
}

#[test]
fn many_guarded_sums_are_proved_to_stay_in_range() {
    let mut model = "variables.balance = '0..1000000'\ninputs.pay.cents = '0..500000'\n".to_owned();
    for fee in (1..=12).map(|number| 37 * number) {
        model += &format!(
            "[[edge]]\ninput = 'pay'\nguard = 'cents + {fee} <= balance'\nupdate = 'balance -= cents + {fee}'\n"
        );
        model += &format!(
            "[[edge]]\ninput = 'pay'\nguard = 'balance + cents + {fee} <= 1000000'\nupdate = 'balance += cents'\n"
        );
    }
    let ran = Folder::with("m.toml", model).run("check m.toml --engine symbolic").exits(0);
    assert!(!ran.stdout.contains("is not proved"), "{}", ran.stdout);
}
