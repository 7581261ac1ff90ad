//! The criterion `branches`.

mod common;

use common::{Folder, items};

fn model(functions: &str, edges: &str) -> Folder {
    let declarations =
        "variables = { a = '0..3', b = 'bool' }\ninputs.go = { n = '0..3' }\noutputs.show = { v = '0..9' }";
    Folder::with("m.toml", format!("functions = '{functions}'\nedge = [{edges}]\n{declarations}"))
}

/// The covered and the infeasible items, without their lines. All engines, and `measure` on the suite, must agree.
fn branches(folder: &Folder) -> [Vec<String>; 2] {
    let settled = ["auto", "explicit", "symbolic"].map(|engine| {
        let result = folder.json(&format!("generate m.toml -c branches --engine {engine} -o suite.jsonl"));
        assert!(items(&result, "unknown").is_empty() && items(&result, "uncovered").is_empty(), "{result}");
        assert_eq!(items(&folder.json("measure m.toml suite.jsonl -c branches"), "covered"), items(&result, "covered"));
        let short = |name: &str| name["branch(".len()..name.find(" at line").unwrap()].to_owned();
        ["covered", "infeasible"].map(|status| Vec::from_iter(items(&result, status).into_iter().map(short)))
    });
    assert!(settled.iter().all(|other| *other == settled[0]), "{settled:?}");
    settled[0].clone()
}

#[test]
fn nested_forks_make_paths_and_forks_in_a_row_do_not_multiply() {
    let update =
        "if (n == 0) a = b ? 1 : 2; else if (n == 1) b = !b; else { if (a > 2 || b) a = 0; } if (n > 3) a = 3;";
    let [covered, infeasible] = branches(&model("", &format!("{{ name = 'e', input = 'go', update = '{update}' }}")));
    let expected =
        ["n == 0 && b", "n == 0 && !b", "n == 1", "n != 1 && (a > 2 || b)", "n != 1 && !(a > 2 || b)", "n <= 3"];
    assert_eq!(covered, expected.map(|text| format!("e, {text}")));
    assert_eq!(infeasible, ["e, n > 3"]);
}

#[test]
fn a_function_counts_once_and_a_call_with_a_constant_takes_its_branch() {
    let functions = "void tell(int v) { if (v == 7) emit show(7); else emit show(v > 1 ? 1 : 0); } int idle(int v) { return v ? 1 : 2; }";
    let edges = "{ input = 'go', update = 'for (i : 0..2) tell(n)' }, { input = 'go', update = 'tell(7); tell(a)' }";
    let [covered, infeasible] = branches(&model(functions, edges));
    assert_eq!(covered, ["tell, v == 7", "tell, v != 7 && v > 1", "tell, v != 7 && v <= 1"]);
    assert!(infeasible.is_empty());
}

#[test]
fn a_conditional_with_a_constant_condition_takes_only_its_live_operand() {
    let functions = "int sign(int v) { return v == 0 ? 0 : v > 0 ? 1 : 2; }";
    let edges = "{ input = 'go', output = 'show(sign(0))' }, { input = 'go', output = 'show(sign(3))' }";
    let expected = [vec!["sign, v == 0", "sign, v > 0"], vec!["sign, v <= 0"]];
    assert_eq!(branches(&model(functions, edges)), expected);
}

#[test]
fn guards_and_loops_have_branches_too() {
    let functions = "bool fits(int v) { int i = 0; while (i < v) { if (i == 2) return false; i++; } return true; }";
    let edge = "{ name = 'e', input = 'go', guard = 'fits(n)' }";
    assert_eq!(branches(&model(functions, edge)), [["fits, i != 2"], ["fits, i == 2"]]);
    let refusing = format!("{edge}, {{ input = 'go', guard = 'else', output = 'show(0)' }}");
    assert_eq!(branches(&model(functions, &refusing))[0], ["fits, i == 2", "fits, i != 2"]);
}

#[test]
fn the_solver_finds_the_wide_argument_of_a_branch() {
    let text = "inputs.pay = { n = '0..100000000' }\noutputs.show = { v = 'bool' }\n\n\
        edge = [{ name = 'pay', input = 'pay', output = 'show(n * 3 == 37035 ? true : false)' }]";
    let folder = Folder::with("m.toml", text);
    let result = folder.json("generate m.toml -c branches -c behaviours --only pay -o suite.jsonl");
    assert_eq!(result["criteria"][0]["items"][0]["source"], "m.toml:4");
    assert_eq!(items(&result, "covered").len(), 3);
    assert!(folder.read("suite.jsonl").contains("12345"));
}

#[test]
fn a_choice_between_clock_guards_has_branches() {
    let text = "variables = { x = 'clock', b = 'bool' }\ninputs.go = {}\n\
        edge = [{ name = 'e', input = 'go', guard = 'b ? (x < 1 || x > 3) : x > 2', update = 'b = !b; x = 0' }]";
    let result = Folder::with("m.toml", text).json("generate m.toml -c branches");
    assert_eq!(items(&result, "covered"), ["branch(e, b at line 3)", "branch(e, !b at line 3)"]);
}

#[test]
fn the_branches_of_a_guard_with_a_select_count_in_the_steps_of_else() {
    let refused = |functions: &str, guard: &str| {
        let edge = format!("{{ name = 'e', input = 'go', select.s = '0..1', guard = '{guard}' }}");
        branches(&model(functions, &format!("{edge}, {{ input = 'go', guard = 'else', output = 'show(0)' }}")))
    };
    let ok = "bool ok(int v) { if (v == 1) return true; return false; }";
    // `b` is never true, so with it only `else` is taken.
    for guard in ["ok(n + s)", "ok(n + s) && b"] {
        assert_eq!(refused(ok, guard), [vec!["ok, v == 1", "ok, v != 1"], vec![]], "{guard}");
    }
    assert_eq!(refused("", "s == 0 ? n == 1 : b"), [vec!["e, s == 0", "e, s != 0"], vec![]]);
    assert_eq!(refused("", "n == 0 ? true : b"), [vec!["e, n == 0", "e, n != 0"], vec![]]);
}

#[test]
fn a_choice_between_clock_guards_counts_in_the_steps_of_else() {
    let text = "variables.x = 'clock'\ninputs.go = { b = 'bool' }\n\
        edge = [{ name = 'e', input = 'go', guard = 'b ? x < 0 : x > 2' }, { input = 'go', guard = 'else' }]";
    let result = Folder::with("m.toml", text).json("generate m.toml -c branches");
    assert_eq!(items(&result, "covered"), ["branch(e, b at line 3)", "branch(e, !b at line 3)"]);
}
