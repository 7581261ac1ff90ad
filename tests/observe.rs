//! The arguments with which `--observe` calls an input.

mod common;

use common::Folder;

const SWITCHES: &str = "variables = { on = 'array[0..19] of bool', asked = '0..19' }
    inputs = { set = { k = '0..19' }, get = { k = '0..19' } }
    outputs.is = { on = 'bool' }";
const GET: &str = "{ name = 'get', input = 'get', output = 'is(on[k])' }";

/// The inputs of the suite for the edges whose names begin with `set`.
fn inputs(declarations: &str, edges: &[&str]) -> Vec<String> {
    let folder = Folder::with("m.toml", format!("{declarations}\nedge = [{}]", edges.join(",")));
    let suite = folder.run("generate m.toml --only set* --observe get --format text -o -").exits(0).stdout;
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
