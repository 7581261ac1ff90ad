//! `generate --extra-states`. A property test in `src/generate/complete/twin.rs` tries the guarantee itself.

mod common;

use std::time::Duration;

use common::Folder;
use obscov::{CompleteOptions, ErrorKind, Model, Options};
use serde_json::Value;

/// `b` and `c` are equivalent, so three states are left.
const MEALY: &str = r#"digraph {
    __start0 -> a;
    a -> b [label="x/0"]; a -> c [label="y/0"];
    b -> d [label="x/0"]; b -> a [label="y/0"];
    c -> d [label="x/0"]; c -> a [label="y/0"];
    d -> d [label="x/1"]; d -> a [label="y/0"];
}"#;

const LOCK: &str = r#"
variables.misses = "0..2"
inputs = { enter = { code = "0..2" }, clear = {} }
outputs = { click = {}, buzz = {} }
edge = [
    { name = "open", input = "enter", guard = "code == 1 && misses < 2", update = "misses = 0", output = "click" },
    { name = "miss", input = "enter", guard = "code != 1 && misses < 2", update = "misses += 1", output = "buzz" },
    { name = "jam", input = "enter", guard = "misses == 2", output = "buzz" },
    { name = "clear", input = "clear", update = "misses = 0" },
]"#;

/// No test can tell its states apart.
fn counter(most: u32) -> String {
    format!(
        "variables.n = '0..{most}'\ninputs = {{ up = {{}}, down = {{}} }}\nedge = [\n\
         {{ input = 'up', guard = 'n < {most}', update = 'n += 1' }},\n\
         {{ input = 'down', guard = 'n > 0', update = 'n -= 1' }}]"
    )
}

fn extra(states: u32) -> CompleteOptions {
    CompleteOptions { extra_states: Some(states) }
}

#[test]
fn the_bound_counts_the_states_of_the_minimised_model() {
    let moore = "digraph { __start0 -> a; a [label=\"a|0\"]; b [label=\"b|0\"]; c [label=\"c|1\"];
        a -> b [label=x]; b -> c [label=x]; c -> a [label=x]; a -> a [label=y]; b -> a [label=y]; c -> c [label=y]; }";
    let files = [("mealy.dot", MEALY), ("moore.dot", moore), ("lock.toml", LOCK), ("counter.toml", &counter(2))];
    let folder = Folder::with_files(&files);
    for (model, _) in files {
        for extra_states in 0..2 {
            let result = folder.json(&format!("generate {model} --extra-states {extra_states} -o suite.jsonl"));
            assert_eq!(result["suite"]["complete_up_to"], 3 + extra_states, "{model}");
            assert_eq!(result["complete"], true, "{model}");
            assert!(!result["notes"].to_string().contains("has no step"), "{model}");
            folder.run(&format!("measure {model} suite.jsonl --fail-under 100")).exits(0);
        }
    }
}

#[test]
fn the_summary_and_the_page_state_the_guarantee() {
    let folder = Folder::with_files(&[("mealy.dot", MEALY), ("job.toml", "extra-states = 2")]);
    let sentence = "a deterministic system of at most 5 states passes only if it behaves as the model does wherever";
    folder.run("generate mealy.dot --config job.toml --html page.html").exits(0).says(sentence);
    assert!(folder.read("page.html").contains(sentence));
}

#[test]
fn a_system_with_a_hidden_state_fails() {
    // It differs only after `x x x`, in a copy of `d`.
    let wrong = MEALY
        .replace("d -> d [label=\"x/1\"];", "d -> e [label=\"x/1\"]; e -> e [label=\"x/1\"]; e -> d [label=\"y/0\"];");
    let folder = Folder::with_files(&[("mealy.dot", MEALY), ("wrong.dot", &wrong)]);
    folder.run("generate mealy.dot --extra-states 1 -o suite.jsonl").exits(0);
    let unpinned = |line: &str| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        event.as_object_mut().unwrap().remove("edges");
        format!("{event}\n")
    };
    folder.write("log.jsonl", folder.read("suite.jsonl").lines().map(unpinned).collect::<String>());
    folder.run("measure mealy.dot log.jsonl").exits(0);
    folder.run("measure wrong.dot log.jsonl").exits(1);
}

#[test]
fn a_network_and_a_graphwalker_model_are_unfolded() {
    let network = r#"
        inputs = { left = {}, right = {} }
        outputs = { lit = { on = "bool" } }
        [process.Left]
        variables.on = "bool"
        edge = [{ input = "left", update = "on = !on", output = "lit(on)" }]
        [process.Right]
        variables.on = "bool"
        edge = [{ input = "right", update = "on = !on", output = "lit(on)" }]"#;
    let drawing = r#"{"models": [{"name": "M", "startElementId": "a",
        "vertices": [{"id": "a", "name": "v_Off"}, {"id": "b", "name": "v_On"}],
        "edges": [{"id": "1", "name": "e_Toggle", "sourceVertexId": "a", "targetVertexId": "b"},
                  {"id": "2", "name": "e_Toggle", "sourceVertexId": "b", "targetVertexId": "a"}]}]}"#;
    let folder = Folder::with_files(&[("network.toml", network), ("switch.json", drawing)]);
    assert_eq!(folder.json("generate network.toml --extra-states 0")["suite"]["complete_up_to"], 4);
    assert_eq!(folder.json("generate switch.json --extra-states 0")["suite"]["complete_up_to"], 3);
}

#[test]
fn tests_are_added_for_the_criteria_and_postambles_keep_the_guarantee() {
    let folder = Folder::with("mealy.dot", MEALY);
    let result = folder.json("generate mealy.dot --extra-states 0 -c edge-pairs --postamble -o suite.jsonl");
    assert_eq!(result["suite"]["complete_up_to"], 3);
    folder.run("measure mealy.dot suite.jsonl -c edge-pairs --fail-under 100").exits(0);

    let events: Vec<Value> =
        folder.read("suite.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let tests: Vec<_> = events.chunk_by(|one, next| one["test"] == next["test"]).collect();
    assert_eq!(result["suite"]["tests"], tests.len());
    for test in tests {
        assert!(test[test.len() - 2]["edges"][0].as_str().unwrap().ends_with("->a"), "{test:?}");
    }
}

#[test]
fn a_high_reset_cost_gives_no_more_tests_and_threads_change_nothing() {
    let folder = Folder::with("lock.toml", LOCK);
    let tests = |options: &str| {
        folder.json(&format!("generate lock.toml --extra-states 0 {options}"))["suite"]["tests"].as_u64()
    };
    assert!(tests("--reset-cost 4000000000") <= tests("--reset-cost 0"));
    assert_eq!(tests("--threads 1 -o one.jsonl"), tests("--threads 3 -o three.jsonl"));
    assert_eq!(folder.read("one.jsonl"), folder.read("three.jsonl"));
}

#[test]
fn models_without_a_guarantee_are_refused_with_the_cause_and_its_place() {
    let inputs =
        "inputs = { go = {}, set = { to = '0..99999' }, open = { key = 'id[2]' } }\noutputs = { yes = {}, no = {} }";
    for (edges, cause) in [
        (
            "{ input = 'go', output = 'yes' }, { name = 'b', input = 'go', output = 'no' }",
            "on `go` the system may choose",
        ),
        ("{ name = 'tick', output = 'yes' }", "the step `tick` has no input, and the system takes more than 100"),
        ("{ name = 'tick', to = 'next' }, { input = 'go' }", "the step `tick` has no input, and `go` races it"),
        ("{ to = 'next', output = 'yes' }, { name = 'b', to = 'next' }", "the system may choose `b` instead"),
        ("{ name = 'wide', input = 'set' }", "`wide` have more than 4,096 combinations"),
        ("{ input = 'open' }", "`open` has an opaque name"),
    ] {
        let folder = Folder::with("model.toml", format!("{inputs}\nedge = [{edges}]"));
        folder.run("generate model.toml --extra-states 0 -o suite.jsonl").exits(2).says(cause).says("model.toml:3:");
        assert!(!folder.path("suite.jsonl").exists());
    }
    Folder::new().run("generate efsm/lamp.toml --extra-states 0").exits(2).says("has clocks").says("efsm/lamp.toml:");
}

#[test]
fn what_is_too_large_is_refused() {
    let folder = Folder::with_files(&[("mealy.dot", MEALY), ("partial.toml", &counter(12))]);
    folder.run("generate mealy.dot --extra-states 40").exits(2).says("the limit is 2,000,000 steps");
    folder
        .run("generate mealy.dot --extra-states 4294967295")
        .exits(2)
        .says("more than 1,000 inputs after one transition");
    let drawn = folder.run("generate examples/door/door.json --extra-states 9").exits(2).says("in a GraphWalker model");
    assert!(!drawn.stderr.contains("else"));
    folder.run("generate partial.toml --extra-states 0").exits(2).says("no test can tell the state `n=0` from `n=1`");

    let shown = "variables.n = '0..1500'\ninputs.up = {}\noutputs.at = { n = '0..1500' }\n\
                 edge = [{ input = 'up', guard = 'n < 1500', update = 'n += 1', output = 'at(n)' }]";
    folder
        .write("shown.toml", shown)
        .run("generate shown.toml --extra-states 0")
        .exits(2)
        .says("more than 1,000 states");
}

#[test]
fn options_that_would_void_the_guarantee_are_refused() {
    let folder = Folder::with_files(&[("mealy.dot", MEALY), ("old.jsonl", "{\"input\":\"x\"}")]);
    for option in ["--optimal", "--random", "--observe x", "--preamble old.jsonl", "--after old.jsonl"] {
        let name = option.split(' ').next().unwrap();
        folder
            .run(&format!("generate mealy.dot --extra-states 0 {option}"))
            .exits(2)
            .says("cannot be used with")
            .says(name);
    }
}

#[test]
fn a_limit_before_there_is_a_suite_is_an_error() {
    let model = Model::parse("lock.toml", LOCK).unwrap();
    let generate = |options: Options| model.coverage(&options)?.generate_complete(&extra(1));
    assert_eq!(generate(Options::default()).unwrap().report.suite.unwrap().complete_up_to, Some(4));

    let hurried = Options { time_limit: Some(Duration::ZERO), ..Options::default() };
    assert_eq!(generate(hurried).err().map(|error| error.kind()), Some(ErrorKind::Limit));
    let interrupted = Options::default();
    interrupted.interrupt.raise();
    assert_eq!(generate(interrupted).err().map(|error| error.kind()), Some(ErrorKind::Interrupted));
}

#[test]
fn a_model_that_takes_no_input_needs_no_test() {
    let folder = Folder::with("model.toml", "inputs.go = {}\nedge = [{ input = 'go', guard = 'false' }]");
    assert_eq!(folder.json("generate model.toml --extra-states 4294967295")["suite"]["steps"], 0);
}

#[test]
fn the_steps_that_the_system_takes_by_itself_belong_to_the_answer() {
    let alternating =
        "des (0,6,6)\n(0,\"hello!\",1)\n(1,\"a?\",2)\n(2,\"x!\",3)\n(3,\"a?\",4)\n(4,\"x!\",5)\n(5,\"y!\",1)";
    let refined = "inputs = { pin = { n = '0..3' }, bit = { b = '0..1' } }\noutputs = { yes = {}, no = {} }
        edge = [{ input = 'pin', guard = 'n == 2', output = 'yes' }, { input = 'pin', guard = 'else', output = 'no' }]
        refine.pin = { final = 'f', variables.n = '0..3', edge = [
            { to = 'u', input = 'bit', update = 'n = b' }, { from = 'u', to = 'f', input = 'bit', update = 'n = 2 * n + b' }] }";
    let folder =
        Folder::with_files(&[("m.aut", alternating), ("m.toml", refined), ("once.aut", "des (0,1,2)\n(0,\"x!\",1)")]);
    for (model, states) in [("m.toml", 4), ("once.aut", 2), ("m.aut", 3)] {
        let result = folder.json(&format!("generate {model} --extra-states 1 --postamble -o suite.jsonl"));
        assert_eq!(result["suite"]["complete_up_to"], states, "{model}");
        folder.run(&format!("measure {model} suite.jsonl --fail-under 100")).exits(0);
    }
    // A system with one more state can first go wrong at the fourth input.
    assert!(folder.read("suite.jsonl").matches(r#""output":"y""#).count() >= 2);
}
