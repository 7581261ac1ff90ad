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

#[test]
fn tables_use_the_types_and_constants_of_functions() {
    let model = r#"functions = "const int N = M + 1; typedef int[0, N] Small; typedef Row Copy; int top() { return N + x; }"
constants = { LAST = "N", M = 1 }
types = { Row = "array[Small] of bool" }
inputs.put = { n = "Small" }
channels.tell = { index = "Small" }
variables = { x = "Small", row = "Copy" }
[process.P]
functions = "const int K = LAST * 2; typedef int[K, K + 1] Own;"
variables.y = "Own"
edge = [{ name = "holds", input = "put", guard = "y == 4 && !row[2]", update = "x = n" }, { name = "fails", guard = "top() > 4" }]"#;
    let result = check("m.toml", model);
    assert_eq!((&result["states"], &result["dead_edges"]), (&json!(3), &json!(["P.fails"])));
}

#[test]
fn a_long_chain_of_types_may_run_backwards() {
    let chain: String = (0..20_000).map(|number| format!("T{number} = 'T{}'\n", number + 1)).collect();
    let model = format!("variables.x = 'T0'\nedge = [{{ update = 'x = !x' }}]\n[types]\n{chain}T20000 = 'bool'");
    assert_eq!(check("m.toml", &model)["states"], 2);
}

#[test]
fn code_is_quoted_without_the_escapes_of_its_file() {
    let toml = "variables.x = '0..1'\nedge = [{ guard = \"x \\u003c 1 &&\\n x < 2\" }]";
    let json = r#"{"models": [{"startElementId": "v", "actions": ["x = 0"], "vertices": [{"id": "v"}],
        "edges": [{"sourceVertexId": "v", "targetVertexId": "v", "guard": "x \u003c 1"}]}]}"#;
    let xml = r#"<nta><declaration>int x, lt;</declaration><template><name>P</name><location id="a"/><init ref="a"/>
        <transition><source ref="a"/><target ref="a"/><label note=">" kind="guard">x &lt; 1 <![CDATA[&& x&lt]]></label></transition>
        </template><system>system P;</system></nta>"#;
    for (name, model, guard) in
        [("m.toml", toml, "[x < 1 && x < 2]"), ("m.json", json, "[x < 1]"), ("m.xml", xml, "[x < 1 && x&lt]")]
    {
        let drawing = Folder::with(name, model).run(&format!("draw {name}")).exits(0).stdout;
        assert!(drawing.replace("&amp;", "&").contains(guard), "{drawing}");
    }
}

#[test]
fn declarations_shadow_assert_and_switch() {
    let model = r#"functions = "void assert(int a, int b) { x = a + b; } void switch(int a) { assert(a, 1); }"
variables.x = "0..2"
edge = [{ update = "switch(1)" }]"#;
    assert_eq!(check("m.toml", model)["states"], 2);
}

#[test]
fn the_value_that_fills_an_array_is_evaluated_once() {
    let model = r#"variables = { grid = "array[2] of array[2] of 0..9", n = "0..9" }
initial = "a"
edge = [
    { to = "b", update = "grid = grid[0][0] + 1; int row[3] = n++; n += row[2]" },
    { name = "holds", from = "b", guard = "grid[1][1] == 1 && n == 1" },
]"#;
    assert_eq!(check("m.toml", model)["dead_edges"], json!([]));
}

#[test]
fn a_type_that_needs_a_function_is_refused_with_the_reason() {
    let model = "functions = 'int f() { return 2; } const int K = f();'\nvariables.x = '0..K'\nedge = [{}]";
    Folder::with("m.toml", model).run("check m.toml").exits(2).says("cannot call `f`");
}
