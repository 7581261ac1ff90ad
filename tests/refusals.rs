//! Edges for several locations and inputs, `else`, and the inputs that a model leaves unspecified.

mod common;

use common::{Folder, items};
use serde_json::{Value, json};

const DOOR: &str = r#"
initial = "shut"
variables.tries = "0..2"
inputs = { enter = { code = "0..9" }, close = {} }
outputs = { click = {}, buzz = {} }
edge = [
    { name = "open", to = "open", input = "enter", guard = "code == 7 && tries < 2", output = "click" },
    { name = "miss", input = "enter", guard = "code == 0 && tries < 2", update = "tries++" },
    { name = "close", from = "open", to = "shut", input = "close" },
    MORE
]
"#;
const REFUSE: &str = r#"{ name = "refuse", from = "*", input = "*", guard = "else", output = "buzz" },"#;

fn door(more: &str) -> Folder {
    Folder::with("m.toml", DOOR.replace("MORE", more))
}

fn covered(model: &str, arguments: &str) -> Vec<String> {
    let result = Folder::with("m.toml", model).json(&format!("generate m.toml {arguments}"));
    items(&result, "covered").into_iter().map(str::to_owned).collect()
}

fn unspecified(result: &Value, key: &str) -> Vec<String> {
    let text = |row: &Value| format!("{} {}", row["location"].as_str().unwrap(), row["input"].as_str().unwrap());
    result[key].as_array().into_iter().flatten().map(text).collect()
}

#[test]
fn each_location_and_input_is_an_edge_with_a_name_of_its_own() {
    let folder = door(REFUSE);
    for engine in ["auto", "explicit", "symbolic"] {
        let result = folder.json(&format!("generate m.toml --only refuse* --engine {engine} -o suite.jsonl"));
        let live = ["edge(refuse@shut:enter)", "edge(refuse@shut:close)", "edge(refuse@open:enter)"];
        assert_eq!(items(&result, "covered"), live);
        assert_eq!(items(&result, "infeasible"), ["edge(refuse@open:close)"]);
        assert_eq!(items(&folder.json("measure m.toml suite.jsonl --only refuse*"), "covered"), live);
    }
    folder.run("generate m.toml").exits(0).says("`close` always takes this input");
    assert!(!folder.run("check m.toml").exits(0).stdout.contains("dead edges"));
    let drawing = folder.run("draw m.toml").exits(0).says("refuse:enter [else]").stdout;
    assert_eq!(drawing.matches("[else]").count(), 3);

    let unnamed = "inputs = { a = {}, b = {} }\nedge = [{ to = 'x', input = ['a', 'b'] }, { from = ['x'], input = 'a', guard = 'else' }]";
    assert_eq!(covered(unnamed, ""), ["edge(main->x:a)", "edge(main->x:b)", "edge(else@x:a)"]);
}

#[test]
fn a_narrower_else_is_an_exception_to_a_wider_one() {
    let narrower = r#"{ name = "wrong", input = "enter", guard = "else" },"#;
    let result = door(&format!("{REFUSE}{narrower}")).json("generate m.toml --only *shut:* --only wrong");
    assert_eq!(items(&result, "covered"), ["edge(refuse@shut:close)", "edge(wrong)"]);

    let crossing = r#"{ from = "*", input = "enter", guard = "else" }, { input = "*", guard = "else" },"#;
    door(crossing).run("check m.toml").exits(2).says("both take `enter` in `shut`");
    door(&format!("{crossing}{narrower}")).run("check m.toml").exits(0);
    door(&narrower.replace("name = \"wrong\",", "").repeat(2)).run("check m.toml").exits(2).says("both take");
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    for (edge, message) in [
        (r#"{ guard = "else" }"#, "has no `input`"),
        (r#"{ from = [], input = "close" }"#, "this list is empty"),
        (r#"{ input = ["close", "close"] }"#, "listed twice"),
        (r#"{ input = ["close", "*"] }"#, "belongs in no list"),
        (r#"{ input = ["close", "entr"] }"#, "did you mean `enter`?"),
        (r#"{ input = 3 }"#, "a string, or a list"),
        (r#"{ input = "*", guard = "code > 1" }"#, "only if all of the edge's inputs have it"),
        (r#"{ from = "*", to = "*", input = "*" }"#, "stays where it is"),
    ] {
        door(edge).run("check m.toml").exits(2).says(message).says("m.toml:10:");
    }
}

#[test]
fn things_that_are_called_star_or_else_keep_their_meaning() {
    let stars = "inputs = { '*' = {}, b = {} }\nedge = [{ to = '*', input = '*' }, { from = '*', input = 'b' }]";
    assert_eq!(covered(stars, ""), ["edge(main->*)", "edge(*->*)"]);
    for model in [
        "variables.else = 'bool'\ninputs.a = {}\nedge = [{ input = 'a', guard = 'else' }]",
        "inputs.a = {}\n[process.P]\nfunctions = 'const bool else = false;'\nedge = [{ input = 'a', guard = 'else' }]",
        "inputs.a = { else = '0..0' }\nedge = [{ input = 'a', guard = 'else' }]",
    ] {
        assert!(covered(model, "").is_empty(), "{model}");
    }
}

#[test]
fn a_parameter_that_only_some_inputs_have_hides_no_variable() {
    let model = "variables.n = '0..0'\ninputs = { a = { n = '1..1', k = 'bool' }, b = { k = 'bool' } }
        edge = [{ name = 'e', input = '*', guard = 'k && n == 0' }]";
    assert_eq!(covered(model, ""), ["edge(e:a)", "edge(e:b)"]);
}

#[test]
fn a_wide_selected_value_is_eliminated_or_refused() {
    let model = "inputs.bid = { n = '0..1000000' }
        edge = [{ name = 'top', input = 'bid', select.k = '0..1000000', guard = 'k > n' },
                { name = 'no', input = 'bid', guard = 'else' }]";
    Folder::with("m.toml", model).run("generate m.toml --only no --format text -o -").exits(0).says("bid(1000000)");
    Folder::with("m.toml", model.replace("k > n", "k * 2 > n")).run("check m.toml").exits(2).says("each value of `k`");
}

#[test]
fn else_follows_clocks_and_the_invariant_of_a_target() {
    let model = "variables.x = 'clock'\ninputs.go = {}\noutputs.no = {}\nlocation.run.invariant = 'x <= 5'
        edge = [{ to = 'run', input = 'go', guard = 'x >= 2' }, { input = 'go', guard = 'else', output = 'no' }]";
    let folder = Folder::with("m.toml", model);
    let refusal = |time| format!("{{\"test\":\"{time}\",\"time\":{time},\"input\":\"go\",\"output\":\"no\"}}\n");
    folder.write("log.jsonl", [1.5, 2.0, 5.0, 5.5].map(refusal).concat());
    assert_eq!(folder.run("measure m.toml log.jsonl --json").verdicts(), ["pass", "fail", "fail", "pass"]);

    let unclear = model.replace("guard = 'x >= 2'", "select.k = 'bool', update = 'if (k) x = 0;'");
    Folder::with("m.toml", unclear).run("check m.toml").exits(2).says("not always to the same number");
}

#[test]
fn else_finds_the_gaps_between_many_time_windows() {
    let model = "variables.x = 'clock'\ninputs.go = {}
        edge = [{ input = 'go', select.n = '0..19', guard = 'x >= n && x < n + 1' }, { name = 'late', input = 'go', guard = 'else' }]";
    Folder::with("m.toml", model).run("generate m.toml --only late -o -").exits(0).says("\"time\":20");
}

#[test]
fn else_serves_a_refined_input_and_leaves_the_concrete_ones_alone() {
    let model = "inputs = { pin = { n = '0..99' }, digit = { d = '0..9' }, quit = {} }
        edge = [{ name = 'ok', input = 'pin', guard = 'n == 47' }, ELSE]
        [refine.pin]
        final = 'two'
        variables.n = '0..99'
        edge = [{ to = 'one', input = 'digit', update = 'n = d' },
                { from = 'one', to = 'two', input = 'digit', update = 'n = 10 * n + d' }]";
    let whole = model.replace("ELSE", "{ name = 'no', input = '*', guard = 'else' }");
    assert_eq!(covered(&whole, ""), ["edge(ok)", "edge(no:pin)", "edge(no:quit)"]);
    assert_eq!(Folder::with("m.toml", &whole).json("check m.toml")["unspecified"], json!([]));
    let partial = Folder::with("m.toml", model.replace("ELSE", "")).json("check m.toml");
    assert_eq!(unspecified(&partial, "unspecified"), ["main pin", "main quit"]);
    let within = whole.replace("update = 'n = d'", "guard = 'else'");
    Folder::with("m.toml", within).run("check m.toml").exits(2).says("a refinement cannot have `else`");
}

#[test]
fn else_waits_for_a_partner_across_the_boundary_of_the_system() {
    let model = "inputs.ask = {}\nchannels.job = {}
        process.Desk.edge = [{ name = 'pass', input = 'ask', sync = 'job!' }, { name = 'busy', input = 'ask', guard = 'else' }]
        process.Worker.edge = [{ name = 'take', to = 'working', sync = 'job?' }]";
    for system in ["", "--system Desk"] {
        let ran = Folder::with("m.toml", model).run(&format!("generate m.toml --only Desk.busy {system}"));
        ran.exits(0).says("1 test, 2 steps");
    }
}

#[test]
fn criteria_and_stories_see_the_reasons_for_a_refusal() {
    let folder = door(REFUSE);
    let only = "--only refuse@shut:enter";
    let mcdc = folder.json(&format!("generate m.toml -c mcdc {only}"));
    assert!(items(&mcdc, "covered").contains(&"mcdc(refuse@shut:enter, !enabled(open): only (tries >= 2) at line 10)"));
    let behaviours = folder.json(&format!("generate m.toml -c behaviours -c boundary -c mcdc -c def-use {only}"));
    let found = items(&behaviours, "covered");
    assert!(found.contains(&"behaviour(refuse@shut:enter, else at line 10)"), "{found:?}");
    assert!(found.contains(&"du(tries, miss, refuse@shut:enter)"), "{found:?}");

    folder.write("log.jsonl", r#"{"test":"t","input":"enter","args":{"code":7},"edges":["refuse@shut:enter"]}"#);
    folder.run("measure m.toml log.jsonl").says("needs `!enabled(open)`, but code=7, tries=0");
}

#[test]
fn check_lists_unspecified_inputs_and_generate_mentions_them() {
    let partial = door("");
    assert_eq!(unspecified(&partial.json("check m.toml"), "unspecified"), ["shut enter", "shut close", "open enter"]);
    partial.run("check m.toml").says("unspecified inputs:\n  shut  enter, close\n  open  enter");
    partial.run("generate m.toml").says("such as `close` in `shut`");
    assert!(!door(REFUSE).run("generate m.toml").stdout.contains("unspecified"));

    let counter = "variables.n = '0..9'\ninputs.up = {}\nedge = [{ input = 'up', guard = 'n < 5', update = 'UPDATE' }]";
    let [reaching, cycling] =
        ["n++", "n = (n + 1) % 5"].map(|update| Folder::with("m.toml", counter.replace("UPDATE", update)));
    reaching.run("generate m.toml").says("such as `up` in `main`");
    assert_eq!(cycling.json("check m.toml")["unspecified"], json!([]));
    assert!(!cycling.run("generate m.toml").stdout.contains("unspecified"));
}

#[test]
fn check_finds_one_unspecified_value_among_many_and_says_what_it_could_not_decide() {
    let wide = "inputs.pay = { n = '0..100000000' }\nedge = [{ input = 'pay', guard = 'n * 3 != 37035' }]";
    assert_eq!(unspecified(&Folder::with("m.toml", wide).json("check m.toml"), "unspecified"), ["main pay"]);
    let sampled = Folder::with("m.toml", wide).json("check m.toml --engine explicit");
    assert_eq!(unspecified(&sampled, "maybe_unspecified"), ["main pay"]);
}

#[test]
fn with_priorities_check_is_in_doubt_only_where_a_step_may_outrank_the_input() {
    let model = "chan a, b, o; chan priority a < b < o; int x;
        process S() { state s0, s1, s2; init s0; trans
            s0 -> s1 { sync a?; }, s0 -> s0 { guard x == 0; sync b?; assign x = 1; }, s1 -> s2 { sync o!; },
            s2 -> s0 { guard x == 1; sync o!; }, s2 -> s2 { sync b?; }; }
        system S;";
    let folder = Folder::with("m.xta", model);
    let result = folder.json("check m.xta --system S");
    assert_eq!(unspecified(&result, "unspecified"), ["S.s0 b", "S.s1 a", "S.s1 b", "S.s2 a"]);
    assert_eq!(unspecified(&result, "maybe_unspecified"), ["S.s2 b"]);
    folder
        .run("check m.xta --system S")
        .says("may be unspecified where a step of higher priority is enabled:\n  S.s2  b");
}
