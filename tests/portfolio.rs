//! The engines together: what one of them leaves open, the next settles.

mod common;

use common::Folder;

/// The three digits always agree modulo 10. No search sees the end of `n`, and induction finds no such invariant.
const ODOMETER: &str = r#"
variables = { n = "0..2000000000", a = "0..63", b = "0..63", c = "0..63" }
inputs.tick = { size = "0..100000000" }
edge = [
    { name = "count", input = "tick", guard = "size == 0", update = "n++; a = (a + 1) % 60; b = (b + 1) % 40; c = (c + 1) % 50" },
    { name = "never", guard = "a + b + c == 4" },
]"#;

#[test]
fn an_edge_that_neither_the_search_nor_the_solver_settles_is_proved_dead_by_abstraction() {
    let result = Folder::with("odometer.toml", ODOMETER).json("generate odometer.toml --time-limit 600");
    assert_eq!(result["criteria"][0]["items"][1]["proof"], "abstraction");
    assert_eq!(result["complete"], true);
}

#[test]
fn the_explicit_engine_says_that_it_has_only_sampled_a_very_wide_argument() {
    let model = "inputs.a = { x = '0..100000000' }\nedge = [{ name = 'never', input = 'a', guard = 'x < 0' }]";
    let ran = Folder::with("wide.toml", model).run("generate wide.toml --engine explicit");
    ran.exits(0).says("`--engine explicit` does not ask the solver");
}

/// The search pauses for the solver at a number of zones, which this model passes while it has far fewer states.
#[test]
fn check_goes_on_after_a_pause_in_a_model_with_many_zones_for_each_state() {
    let model = r#"
        initial = "start"
        variables = { n = "0..65535", x = "clock", y = "clock" }
        inputs.high = { value = "0..129" }
        inputs.low = { value = "0..199", delay = "0..3" }
        edge = [
            { from = "start", to = "half", input = "high", update = "n = 200 * value" },
            { from = "half", to = "picked", input = "low", guard = "x == delay", update = "n += value; y = 0" },
            { from = "picked", to = "done", guard = "x == 9 && y == 7", update = "n = 0" },
        ]"#;
    let result = Folder::with("zones.toml", model).json("check zones.toml --time-limit 600");
    assert_eq!((&result["exhaustive"], &result["states"]), (&true.into(), &26_132.into()));
}

#[test]
fn a_cheap_proof_does_not_wait_for_a_long_search() {
    let model = r#"
        variables.r = "0..3999"
        inputs = { set = { v = "0..3999" }, get = {} }
        edge = [{ input = "set", update = "r = v" }, { input = "get", guard = "r > 4000" }]"#;
    let result = Folder::with("register.toml", model).json("generate register.toml --time-limit 600");
    assert_eq!(result["criteria"][0]["items"][1]["proof"], "unsatisfiable");
    assert_eq!((&result["complete"], &result["exhaustive"]), (&true.into(), &false.into()));
}

#[test]
fn a_state_with_very_many_inputs_is_not_taken_for_a_large_model() {
    let ray = |n| format!("s0 -> s{n} [label=\"go{n}/ok\"]; s{n} -> s0 [label=\"home/ok\"];\n");
    let star = format!("digraph {{ __start0 -> s0;\n{} }}", (1..2_000).map(ray).collect::<String>());
    let folder = Folder::with("star.dot", star);
    let result = folder.json("generate star.dot --time-limit 600");
    assert_eq!((&result["exhaustive"], &result["suite"]["steps"]), (&true.into(), &3_998.into()));

    folder.write("log.jsonl", "{\"input\":\"go7\",\"output\":\"ok\"}\n{\"input\":\"home\",\"output\":\"ok\"}\n");
    assert_eq!(common::items(&folder.json("measure star.dot log.jsonl --time-limit 600"), "covered").len(), 2);
}

/// The log cannot tell whether a job was done before the next one came, so the states with two jobs are only possible.
#[test]
fn items_stay_possible_long_after_the_runs_that_differed_have_joined() {
    let model = r#"
        variables = { waiting = "0..2", done = "0..20" }
        inputs.put = {}
        edge = [
            { input = "put", guard = "waiting < 2 && waiting + done < 20", update = "waiting++" },
            { guard = "waiting > 0", update = "waiting--; done++" },
        ]"#;
    let folder = Folder::with_files(&[("queue.toml", model), ("log.jsonl", &"{\"input\":\"put\"}\n".repeat(20))]);
    let result = folder.json("measure queue.toml log.jsonl -c states");
    let possible = common::items(&result, "possible");
    assert_eq!(possible.iter().filter(|name| name.contains("waiting=2")).count(), 19, "{possible:?}");
}

#[test]
fn a_test_ends_before_the_last_time_that_a_trace_may_have() {
    let model = r#"
        variables = { n = "0..300", x = "clock" }
        inputs = { use = {}, finish = {} }
        edge = [
            { name = "use", input = "use", guard = "x >= 500000000 && n < 300", update = "x = 0; n++" },
            { name = "finish", input = "finish", guard = "n == 300" },
        ]"#;
    let result = Folder::with("m.toml", model).json("generate m.toml --time-limit 600");
    assert_eq!(common::items(&result, "covered"), ["edge(use)"]);
    assert_eq!(common::items(&result, "uncovered"), ["edge(finish)"]);
}

#[test]
fn a_deep_edge_among_too_many_states_gets_a_test_with_no_needless_steps() {
    let model = r#"
        variables = { charge = { type = "0..700", init = 700 }, noise = "array[0..5] of 0..50" }
        inputs = { use = {}, stir = { i = "0..5" } }
        edge = [
            { input = "use", guard = "charge > 0", update = "charge--" },
            { input = "use", guard = "charge == 0" },
            { input = "stir", update = "noise[i] = (noise[i] + 1) % 51" },
        ]"#;
    let result = Folder::with("m.toml", model).json("generate m.toml --time-limit 600 --memory-limit 8");
    assert_eq!((common::items(&result, "covered").len(), &result["suite"]["steps"]), (3, &702.into()));
}
