//! The arguments with which `--observe` calls an input.

mod common;

use common::Folder;

const SWITCHES: &str = "variables = { on = 'array[0..19] of bool', asked = '0..19' }
    inputs = { set = { k = '0..19' }, get = { k = '0..19' } }
    outputs.is = { on = 'bool' }";
const GET: &str = "{ name = 'get', input = 'get', output = 'is(on[k])' }";

/// The inputs of the suite for the edges whose names begin with `set`.
fn inputs(declarations: &str, edges: &[&str]) -> Vec<String> {
    inputs_with("", declarations, edges)
}

fn inputs_with(options: &str, declarations: &str, edges: &[&str]) -> Vec<String> {
    let folder = Folder::with("m.toml", format!("{declarations}\nedge = [{}]", edges.join(",")));
    let suite =
        folder.run(&format!("generate m.toml --only set* --observe get --format text -o - {options}")).exits(0).stdout;
    suite.lines().filter_map(|line| Some(line.split_once("send ")?.1.split_whitespace().next()?.to_owned())).collect()
}

#[test]
fn each_step_is_followed_by_calls_for_what_it_changed_and_the_test_by_calls_for_all() {
    let first = "{ name = 'set1', input = 'set', guard = 'k == 3', update = 'on[k] = on[k + 1] = true' }";
    let second = "{ name = 'set2', input = 'set', guard = 'k == 9 && on[3]', update = 'on[k] = true' }";
    let expected = ["set(3)", "get(3)", "get(4)", "set(9)", "get(9)", "get(3)", "get(4)"];
    assert_eq!(inputs(SWITCHES, &[first, second, GET]), expected);
}

#[test]
fn where_nothing_changed_the_call_asks_about_what_might_have() {
    assert_eq!(inputs(SWITCHES, &["{ name = 'set', input = 'set', guard = 'k == 7' }", GET]), ["set(7)", "get(7)"]);
}

#[test]
fn of_many_changes_the_first_and_the_last_are_observed() {
    let all = "{ name = 'set', input = 'set', update = 'for (i : 0..19) on[i] = true' }";
    assert_eq!(inputs(SWITCHES, &[all, GET])[1..], [0, 1, 2, 3, 16, 17, 18, 19].map(|k| format!("get({k})")));
}

#[test]
fn a_call_may_change_the_state_and_be_answered_in_a_later_step() {
    let set = "{ name = 'set', input = 'set', guard = 'k == 0', update = 'on[5] = on[8] = true' }";
    let ask = "{ to = 'asked', input = 'get', update = 'asked = k' }";
    let answer = "{ from = 'asked', to = 'main', output = 'is(on[asked])' }";
    assert_eq!(inputs(SWITCHES, &[set, ask, answer]), ["set(0)", "get(5)", "get(8)"]);
}

#[test]
fn the_solver_finds_wide_arguments_whose_answer_changed_or_that_became_possible() {
    let declarations =
        "variables.key = '0..1000000'\ninputs = { set = {}, get = { k = '1..1000000' } }\noutputs.is = { on = 'bool' }";
    let set = "{ name = 'set', input = 'set', update = 'key = 77777' }";
    assert_eq!(inputs(declarations, &[set, "{ input = 'get', output = 'is(k * 7 == key)' }"]), ["set", "get(11111)"]);
    let guarded = "{ input = 'get', guard = 'k == key || k == 1', output = 'is(true)' }";
    assert_eq!(inputs(declarations, &[set, guarded]), ["set", "get(77777)"]);
}

const STORE: &str = "variables = { key = '0..1000000', c = 'clock' }
    inputs = { set = {}, get = { k = '1..1000000' } }
    outputs.is = { on = 'bool', noise = '0..3' }";
const SET: &str = "{ name = 'set', to = 'later', input = 'set', update = 'key = 77777; c = 0' }";

#[test]
fn a_choice_of_the_systems_or_of_the_time_does_not_pass_for_a_change() {
    let noisy = "{ from = '*', input = 'get', select.t = '0..3', output = 'is(k == key, t)' }";
    assert_eq!(inputs(STORE, &[SET, noisy]), ["set", "get(77777)"]);

    let early = "{ from = '*', input = 'get', guard = 'c < 3' }";
    let late = "{ from = '*', input = 'get', guard = 'c >= 3', output = 'is(k == key, 0)' }";
    let folder = Folder::with("m.toml", format!("{STORE}\nedge = [{SET}, {early}, {late}]"));
    folder.run("generate m.toml --only set --observe get --format text -o -").says("get(77777)").says("is(true, 0)");
}

#[test]
fn a_call_is_found_where_only_one_wide_argument_is_taken() {
    let get = "{ from = '*', input = 'get', guard = 'k == key', output = 'is(true, 0)' }";
    assert_eq!(inputs(STORE, &[SET, get]), ["set", "get(77777)"]);

    let stored = STORE.replace("key = '0..1000000'", "key = { type = '0..1000000', init = 77777 }");
    assert_eq!(inputs(&stored, &[SET, get]), ["set", "get(77777)"]);
    let after_a_step = ["{ from = 'later', to = 'ready' }", &get.replace("'*'", "'ready'"), SET];
    assert_eq!(inputs(STORE, &after_a_step), ["set", "get(77777)"]);
}

#[test]
fn the_explicit_engine_leaves_the_arguments_of_a_very_wide_call_to_the_solver() {
    let declarations = "variables.key = '0..99999'\ninputs = { set = {}, get = { k = '1..99999' } }\noutputs.yes = {}";
    let edges = [
        "{ name = 'set', input = 'set', update = 'key = 777' }",
        "{ input = 'get', guard = 'k == key', output = 'yes' }",
    ];
    assert_eq!(inputs_with("--engine explicit", declarations, &edges), ["set", "get(777)"]);
}

#[test]
fn a_refined_input_is_called_by_its_concrete_inputs() {
    let declarations = "variables.on = 'array[0..9] of bool'
        inputs = { set = {}, get = { k = '0..9' }, press = { d = '0..9' }, enter = {} }
        outputs.is = { on = 'bool' }
        refine.get = { final = 'sent', variables.k = '0..9', edge = [
            { to = 'typed', input = 'press', update = 'k = d' }, { from = 'typed', to = 'sent', input = 'enter' } ] }";
    let set = "{ name = 'set', input = 'set', update = 'on[4] = on[7] = true' }";
    assert_eq!(inputs(declarations, &[set, GET]), ["set", "press(4)", "enter", "press(7)", "enter"]);
}

#[test]
fn a_suite_that_a_limit_has_cut_is_not_called_the_least_possible() {
    let model = obscov::Model::parse("m.toml", &format!("{SWITCHES}\nedge = [{GET}]")).unwrap();
    let mut result = model.coverage(&Default::default()).unwrap().generate().unwrap().report;
    for (stopped, is_claimed) in [(None, true), (Some(obscov::Cut::TimeLimit), false)] {
        result.stopped = stopped;
        for text in [obscov::report::summary(&result).to_string(), obscov::report::html(&result, None)] {
            assert_eq!(text.contains("the least possible"), is_claimed, "{text}");
        }
    }
}
