//! Legal models with states, steps or suites so heavy that the limits must be heeded in the middle of the work.

mod common;

use common::{Folder, items};
use serde_json::Value;

/// The steps of its one state take 3,600,000,000 turns.
const LOOPS: &str = r#"
[variables]
x = "0..1"
[inputs]
g = { n = "0..4000" }
[[edge]]
input = "g"
update = "for (i : 0..900000) x = 1 - x;"
[[edge]]
name = "never"
guard = "x > 1"
"#;

/// A state has 1,250 bytes, and one successor for each of `flips`.
fn flipping(flips: usize) -> String {
    format!(
        "[variables]\na = 'array[0..9999] of bool'\n[inputs]\ns = {{ i = '1..{flips}' }}\n\
         [[edge]]\ninput = 's'\nupdate = 'a[i] = !a[i]'\n"
    )
}

/// Each way back to the first state is an edge of its own, so the steps of a full suite are the square of `length`, halved.
fn chain(length: usize) -> String {
    let link = |from: usize| format!("s{from} -> s{} [label=\"a/b\"]; s{from} -> s0 [label=\"r/b\"];\n", from + 1);
    format!("digraph {{ __start0 -> s0;\n{} }}", (0..length).map(link).collect::<String>())
}

/// The suite that `generate` has written passes, and covers just what its `result` says.
#[track_caller]
fn assert_replays(folder: &Folder, model: &str, result: &Value) {
    assert!(result["suite"]["lower_bound"].as_u64() <= result["suite"]["cost"].as_u64(), "{}", result["suite"]);
    // On a slow machine the time may be up before the first test.
    if folder.read("suite.jsonl").is_empty() {
        return assert!(items(result, "covered").is_empty());
    }
    let measured = folder.json(&format!("measure {model} suite.jsonl --time-limit 0.1"));
    assert_eq!(items(&measured, "covered"), items(result, "covered"));
}

#[test]
fn a_cut_within_one_state_proves_nothing() {
    let folder = Folder::with("m.toml", LOOPS);
    let checked = folder.json("check m.toml --time-limit 0.3");
    assert_eq!(checked["stopped"], "time-limit");
    assert_eq!(checked["exhaustive"], false);
    assert_eq!(checked["dead_edges"], serde_json::json!([]));

    let generated = folder.json("generate m.toml --time-limit 0.3 -o suite.jsonl");
    assert_eq!(generated["stopped"], "time-limit");
    assert!(items(&generated, "unknown").contains(&"edge(never)"), "{generated}");
}

#[test]
fn a_cut_within_one_state_is_no_model_error_where_there_are_clocks() {
    for invariant in ["c <= 5", "c' == 0"] {
        let model = format!(
            "clock c; int[0,1] x;
            void spin() {{ for (i : int[0,30000]) x = 1 - x; }}
            process P() {{
                state a {{ {invariant} }}; init a;
                trans a -> a {{ select n : int[0,4000]; guard c <= 3; assign spin(); }}, a -> a {{ guard x > 1; }};
            }}
            system P;"
        );
        let checked = Folder::with("m.xta", model).json("check m.xta --time-limit 0.3");
        assert_eq!(checked["stopped"], "time-limit");
        assert_eq!(checked["dead_edges"], serde_json::json!([]));
    }
}

#[test]
fn a_state_whose_successors_exceed_the_memory_is_not_expanded() {
    let checked = Folder::with("m.toml", flipping(9999)).json("check m.toml --engine explicit --memory-limit 8");
    assert_eq!(checked["stopped"], "memory-limit");
    assert_eq!(checked["states"], 1);
}

#[test]
fn a_batch_of_wide_states_ends_near_the_memory_limit() {
    let checked = Folder::with("m.toml", flipping(1000)).json("check m.toml --memory-limit 8");
    assert_eq!(checked["stopped"], "memory-limit");
    let bytes = checked["states"].as_u64().unwrap() * 1250;
    assert!(bytes < 12 << 20, "{checked}");
}

#[test]
fn batches_that_end_early_lose_no_state() {
    let model = "[variables]\na = 'array[0..9999] of bool'\nx = '0..300'\n[inputs]\ns = { i = '1..300' }\n\
                 [[edge]]\ninput = 's'\nupdate = 'x = i'\n";
    let folder = Folder::with("m.toml", model);
    for threads in [1, 3] {
        let checked = folder.json(&format!("check m.toml --memory-limit 2 --threads {threads}"));
        assert_eq!(checked["exhaustive"], true);
        assert_eq!(checked["states"], 301);
        assert_eq!(checked["transitions"], 301 * 300);
    }
}

#[test]
fn what_many_instances_give_once_the_time_is_up_replays() {
    let model = "[process.P]\nfor = { i = '0..999' }\ninitial = 'a'\nedge = [{ to = 'b' }, { from = 'b', to = 'a' }]";
    let folder = Folder::with("m.toml", model);
    let result = folder.json("generate m.toml --time-limit 1 -o suite.jsonl");
    assert_eq!(result["stopped"], "time-limit");
    assert!(items(&result, "infeasible").is_empty());
    assert_replays(&folder, "m.toml", &result);
}

#[test]
fn what_many_partners_with_clocks_give_once_the_time_is_up_replays() {
    let model = "clock x; chan go;
        process P(const int[0,63] i) {
            state a { x <= 5 }, b; init a;
            trans a -> b { guard x >= 2; sync go!; assign x = 1; }, b -> a { sync go?; }, a -> a { sync go?; };
        }
        system P;";
    let folder = Folder::with("m.xta", model);
    let result = folder.json("generate m.xta --time-limit 0.5 -o suite.jsonl");
    assert_eq!(result["stopped"], "time-limit");
    assert_replays(&folder, "m.xta", &result);
}

#[test]
fn a_step_may_have_very_many_outputs() {
    let model = "[outputs]\no = {}\n[inputs]\ng = {}\n[[edge]]\ninput = 'g'\nupdate = 'for (i : 1..30000) emit o;'";
    let folder = Folder::with("m.toml", model);
    let result = folder.json("generate m.toml -o suite.jsonl");
    assert_eq!(items(&result, "covered").len(), 1);
    assert_eq!(folder.read("suite.jsonl").lines().count(), 30_001);
}

#[test]
fn a_state_may_have_very_many_edges() {
    let result = Folder::with("m.toml", "[[edge]]\n".repeat(10_000)).json("generate m.toml -o suite.jsonl");
    assert_eq!(result["complete"], true);
    assert_eq!(items(&result, "covered").len(), 10_000);
}

#[test]
fn a_suite_too_long_for_the_time_is_delivered_in_part() {
    let folder = Folder::with("m.dot", chain(2000));
    let result = folder.json("generate m.dot --time-limit 0.3 -o suite.jsonl");
    assert_eq!(result["stopped"], "time-limit");
    assert_eq!(result["suite"]["steps"], folder.read("suite.jsonl").matches("\"input\"").count());
}

#[test]
fn a_suite_that_exceeds_the_memory_is_delivered_in_part() {
    let folder = Folder::with("m.dot", chain(200));
    let result = folder.json("generate m.dot --memory-limit 2 -o suite.jsonl");
    assert_eq!(result["stopped"], "memory-limit");
    assert!(!items(&result, "covered").is_empty() && !items(&result, "uncovered").is_empty());
    assert_replays(&folder, "m.dot", &result);
}
