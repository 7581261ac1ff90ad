//! What models mean.

mod common;

use common::Folder;
use serde_json::{Value, json};

fn check(name: &str, model: &str) -> Value {
    Folder::with(name, model).run(&format!("check {name} --json")).exits(0).json()
}

#[test]
fn expressions_have_their_c_meaning() {
    for truth in [
        "-7 / 2 == -3 && -7 % 2 == -1",
        "1 + 2 * 3 == 7 && (1 << 3) == 8",
        "min(x, 1) == 1 && max(x, 1) == 2 && abs(-x) == 2",
        "x in 1..2 && !(x in 3..4)",
        "x == 2 || 1 / (x - 2) == 0",
        "card(s | {b}) == 2 && (s - {a}) == {} && s <= {a, b} && a in s",
        "(sum (i : int[1, 3]) i) == 6 && exists (m : Mode) m in s",
        "triangle(x + 2) == 10",
    ] {
        let model = format!(
            r#"functions = "int triangle(int n) {{ int t = 0; while (n > 0) t += n--; return t; }}"
types.Mode = ["a", "b"]
variables = {{ x = {{ type = "0..3", init = 2 }}, s = {{ type = "set of Mode", init = "{{a}}" }} }}
edge = [{{ name = "holds", guard = "{truth}" }}, {{ name = "fails", guard = "!({truth})" }}]"#
        );
        assert_eq!(check("m.toml", &model)["dead_edges"], json!(["fails"]), "{truth}");
    }
}

#[test]
fn structs_are_copied_and_passed_by_reference() {
    let model = r#"functions = "void turn(Pair &p) { p.a = (p.a + 1) % 3; }"
types.Pair = "struct { int[0, 2] a; bool b; }"
variables = { now = "Pair", before = "Pair" }
edge = [{ update = "before = now; turn(now)" }]"#;
    assert_eq!(check("m.toml", model)["states"], 4);
}

#[test]
fn a_broadcast_moves_every_receiver_and_a_binary_channel_one() {
    for (broadcast, states) in [(true, 2), (false, 8)] {
        let model = format!(
            r#"channels.go = {{ broadcast = {broadcast} }}
process.Boss.edge = [{{ sync = "go!" }}]
process.Worker = {{ for = {{ i = "0..2" }}, initial = "idle", edge = [{{ to = "busy", sync = "go?" }}] }}"#
        );
        assert_eq!(check("m.toml", &model)["states"], states);
    }
}

#[test]
fn nothing_interrupts_a_committed_location_and_hidden_edges_are_not_counted() {
    let model = r#"variables.inside = "bool"
[process.A]
initial = "out"
location.within.committed = true
edge = [{ to = "within", update = "inside = true" }, { from = "within", to = "out", update = "inside = false", hidden = true }]
[process.B]
edge = [{ name = "peek", guard = "inside" }]"#;
    let result = check("m.toml", model);
    assert_eq!((&result["dead_edges"], &result["edges"]), (&json!(["B.peek"]), &json!(2)));
}

#[test]
fn dot_and_aldebaran_files_are_models() {
    let dot = r#"digraph { __start0 -> a; a -> b [label="x / y"]; b -> a [label="x/z"]; c -> a [label="x/y"] }"#;
    assert_eq!(check("m.dot", dot)["dead_locations"], json!(["c"]));
    assert_eq!(check("m.aut", "des (0, 2, 3)\n(0, \"x?\", 1)\n(1, \"y!\", 2)\n")["deadlocks"], 1);
}
