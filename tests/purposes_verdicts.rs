//! The verdicts of a purpose's test case claim no more than was seen, and need no step that does not show.

mod common;

use common::Folder;
use serde_json::json;

const DONE: &str = "des (0, 2, 2)\n(0, done, 1)\n(1, ACCEPT, 1)";

fn test_case(model: &str, name: &str, purpose: &str) -> String {
    let folder = Folder::with("m.toml", model);
    folder.write(name, purpose).run(&format!("synthesize m.toml {name} -o case.aut")).exits(0);
    folder.read("case.aut")
}

#[test]
fn a_refined_output_passes_without_a_further_input() {
    let model = r#"
        inputs.go = {}
        outputs = { done = { k = "0..3" }, part = {} }
        edge = [{ input = "go", output = "done(2)" }]
        [refine.done]
        initial = "p"
        final = "q"
        variables.k = "0..3"
        edge = [{ guard = "k > 0", update = "k -= 1", output = "part" }, { to = "q", guard = "k == 0" }]"#;
    let case = test_case(model, "p.aut", DONE);
    assert_eq!((case.matches("go?").count(), case.matches("part!").count()), (1, 2), "{case}");
}

#[test]
fn a_label_that_stands_for_more_than_the_purpose_is_no_weak_pass() {
    let model = r#"
        inputs.hello = {}
        outputs.challenge.n = "int"
        edge = [{ input = "hello", to = "w", select.n = "0..100000", output = "challenge(2 * n + 1)" }]"#;
    let purpose = r#"
        kind = "purpose"
        accepting = ["ok"]
        rule = [{ from = "start", to = "ok", when = "output(challenge) && challenge.n % 1000 == 417" }]"#;
    let folder = Folder::with("m.toml", model);
    let result = folder.write("p.toml", purpose).run("synthesize m.toml p.toml --json").json();
    assert_eq!((&result["purpose"], &result["weak"]), (&json!("unknown"), &json!([])));
}

#[test]
fn an_input_does_not_count_on_an_internal_step_that_may_be_yet_to_come() {
    let model = r#"
        initial = "idle"
        variables.t = "clock"
        inputs = { go = {}, ask = {} }
        outputs.done = {}
        location.warm.invariant = "t <= 3"
        edge = [
            { input = "go", to = "warm", update = "t = 0" },
            { from = "warm", to = "ready", guard = "t >= 2" },
            { from = "ready", to = "idle", input = "ask", output = "done" },
        ]"#;
    let case = test_case(model, "p.aut", DONE);
    assert!(case.contains("ask? at 3"), "{case}");
}
