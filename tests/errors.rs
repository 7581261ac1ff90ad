//! Bad input names its place and its cause, and damages nothing.

mod common;

use common::Folder;

const DECLARATIONS: &str = r#"variables = { count = "0..3", row = "array[0..1] of bool" }
inputs.go = { n = "0..3" }
[[edge]]
input = "go"
"#;

#[test]
fn an_error_points_inside_the_string() {
    for (line, place, cause) in [
        (r#"guard = "cuont > 1""#, "5:10", "did you mean `count`?"),
        (r#"guard = "count \u003e limit""#, "5:23", "unknown name `limit`"),
        (r#"guard = "count = 1""#, "5:10", "`==` compares"),
        ("update = '''\ncount = 1;\n  other++'''", "7:3", "unknown name `other`"),
        (r#"gaurd = "true""#, "5:1", "did you mean `guard`?"),
        (r#"update = "count = 1 / count""#, "5:", "division by zero"),
        (r#"update = "row[n] = true""#, "5:15", "out of bounds"),
        (r#"update = "count++""#, "5:11", "out of its range"),
        (r#"update = "while (true) {}""#, "5:", "never ends"),
    ] {
        let folder = Folder::with("m.toml", format!("{DECLARATIONS}{line}"));
        folder.run("check m.toml").exits(2).says(&format!("m.toml:{place}")).says(cause);
    }
}

#[test]
fn deep_nesting_is_refused() {
    let model = format!("{DECLARATIONS}guard = '{}true{}'", "(".repeat(50_000), ")".repeat(50_000));
    Folder::with("m.toml", model).run("check m.toml").exits(2).says("nested too deeply");
}

#[test]
fn an_error_leaves_the_earlier_suite() {
    let folder = Folder::with("m.toml", format!("{DECLARATIONS}update = 'count = 1 / count'"));
    folder.write("suite.jsonl", "earlier").run("generate m.toml -o suite.jsonl").exits(2);
    assert_eq!(folder.read("suite.jsonl"), "earlier");
}

#[test]
fn every_reader_refuses_emptiness_and_noise() {
    for content in [&b""[..], b"\xff\x00{[(\"\n"] {
        for (name, command) in [
            ("f.toml", "check"),
            ("f.dot", "check"),
            ("f.aut", "check"),
            ("f.toml", "generate efsm/drinks.toml -c"),
            ("f.jsonl", "measure efsm/drinks.toml"),
            ("f.csv", "measure efsm/drinks.toml"),
            ("f.json", "merge"),
        ] {
            Folder::with(name, content).run(&format!("{command} {name}")).exits(2).says(name);
        }
    }
}

#[test]
fn an_initial_location_that_no_edge_touches_is_refused() {
    let check = |head: &str| {
        let model = format!("{head}\n[[edge]]\nfrom = 'idle'\nto = 'step1'\n");
        Folder::with("model.toml", model).run("check model.toml")
    };
    check("initial = 'IDLE'").exits(2).says("model.toml:1:12").says("did you mean `idle`?");
    check("initial = 'begin'")
        .exits(2)
        .says("no edge leaves or enters the initial location `begin`")
        .says("idle, step1");
    check("initial = 'begin'\nlocation.begin = {}").exits(0);
    Folder::with("model.toml", "initial = 'alone'").run("check model.toml").exits(0);
}

#[test]
fn a_machine_that_starts_apart_from_its_edges_converts() {
    let folder = Folder::with("m.aut", "des (0, 1, 3)\n(1, \"a?\", 2)\n");
    folder.run("convert m.aut -o m.toml").exits(0);
    assert_eq!(folder.run("check m.toml --json").exits(0).json()["states"], 1);
}

#[test]
fn a_definition_by_itself_is_refused() {
    for definitions in [
        "types = { A = 'array[2] of B', B = 'array[2] of A' }",
        "constants = { M = 'N', N = 'M + 1' }",
        "types.A = 'B'\nfunctions = 'typedef A B;'",
    ] {
        let model = format!("{definitions}\n[[edge]]");
        Folder::with("m.toml", model).run("check m.toml").exits(2).says("cannot be defined by itself");
    }
}

#[test]
fn enums_with_their_literals_in_another_order_do_not_mix() {
    let model = "process.P = { variables.mode = ['on', 'off'] }
        process.Q = { variables.mode = ['off', 'on'], edge = [{ guard = 'mode == P.mode' }] }";
    Folder::with("m.toml", model).run("check m.toml").exits(2).says("expected a value of type `mode`");
}

#[test]
fn malformed_types_are_refused() {
    let deep: String = (0..2000).map(|level| format!("typedef T{level} T{}[1];", level + 1)).collect();
    for (functions, cause) in [
        ("const struct {} nothing = {};", "at least one field"),
        ("typedef struct { int a; bool a; } Pair;", "`a` is declared twice"),
        (&format!("typedef bool T0; {deep}"), "nested too deeply"),
    ] {
        Folder::with("m.toml", format!("functions = '{functions}'\n[[edge]]")).run("check m.toml").exits(2).says(cause);
    }
}

#[test]
fn functions_that_would_be_misread_are_refused() {
    for (functions, cause) in [
        ("int v[3]; void f(int &a[int[1, 3]]) {} void g() { f(v); }", "its parameter's indices and fields"),
        (
            "struct { int a, b; } s; void f(struct { int b, a; } &p) {} void g() { f(s); }",
            "its parameter's indices and fields",
        ),
        ("int f(bool c) { if (c) int z = 5; return z; }", "unknown name `z`"),
        ("typedef struct { clock c; } S; S s; S f() { return s; }", "cannot return a clock"),
    ] {
        Folder::with("m.toml", format!("functions = '{functions}'\n[[edge]]")).run("check m.toml").exits(2).says(cause);
    }
}
