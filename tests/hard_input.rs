//! Input past the limits of `docs/limits.md`, text as word processors spoil it, and randomly damaged files.

mod common;

use common::Folder;

#[track_caller]
fn refused(name: &str, text: &str, cause: &str) {
    Folder::with(name, text).run(&format!("check {name}")).exits(2).says(name).says(cause);
}

#[test]
fn deep_nesting_is_refused_in_every_language() {
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(50_000), close.repeat(50_000));
    refused("m.toml", &format!("[[edge]]\nguard = '{}'", nested("(", ")")), "nested too deeply");
    refused("m.toml", &format!("[[edge]]\nupdate = '{}'", nested("{", "}")), "nested too deeply");
    refused("m.toml", &format!("[[edge]]\nguard = '{}'", nested("!", "")), "nested too deeply");
    refused("m.toml", &format!("constants.N = {}", nested("[", "]")), "nested too deeply");
    refused("m.xml", &nested("<nta>", "</nta>"), "nested too deeply");
    refused("m.graphml", &nested("<graphml>", "</graphml>"), "nested too deeply");
}

#[test]
fn xml_entities_are_refused_before_they_expand() {
    let entity = |level: u32| format!("<!ENTITY e{level} \"{}\">", format!("&e{};", level - 1).repeat(10));
    let entities: String = (1..10).map(entity).collect();
    let text = format!("<!DOCTYPE nta [<!ENTITY e0 \"x\">{entities}]><nta>&e9;</nta>");
    refused("m.xml", &text, "may not declare entities");
    refused("m.graphml", &text, "may not declare entities");
}

#[test]
fn declarations_past_their_limits_are_refused() {
    for (declaration, limit) in [
        ("variables.a = 'array[0..99999] of array[0..99999] of bool'", "1,000,000"),
        ("variables.s = 'set of 0..65536'", "65,536"),
        ("variables.k = 'id[5000]'", "4096"),
        ("variables.c = 'array[0..2000] of clock'", "2,000"),
    ] {
        refused("m.toml", &format!("{declaration}\n[[edge]]"), limit);
    }
    refused("m.toml", "[process.P]\nfor = { i = '0..2000000000' }\nedge = [{}]", "10,000");
}

#[test]
fn a_loop_without_an_end_is_a_model_error() {
    refused("m.toml", "variables.b = 'bool'\n[[edge]]\nupdate = 'while (true) b = !b;'", "never ends");
}

#[test]
fn an_edge_with_too_many_paths_is_refused() {
    let branches: String = (0..24).map(|bit| format!("if ((n >> {bit}) % 2 == 1) b = !b; ")).collect();
    let model = format!("variables.b = 'bool'\n[[edge]]\nselect.n = '0..16777215'\nupdate = '{branches}'");
    Folder::with("m.toml", model).run("generate m.toml -c behaviours").exits(2).says("too many paths");
}

#[test]
fn a_rule_that_must_try_too_many_values_is_refused() {
    let observer = "accepting = ['seen']\nparameters.N = '0..2000000000'\n\
                    rule = [{ from = 'start', to = 'seen(N)', when = 'N > credit' }]";
    Folder::with("o.toml", observer).run("generate efsm/drinks.toml -c o.toml").exits(2).says("4,000,000");
}

#[test]
fn an_overlong_line_of_a_log_is_refused() {
    let line = format!("{{\"input\":\"{}\"}}\n", "a".repeat(2 << 20));
    Folder::with("log.jsonl", line).run("measure efsm/drinks.toml log.jsonl").exits(2).says("1 MiB");
}

#[test]
fn characters_that_only_look_like_those_of_toml_are_named() {
    refused("m.toml", "initial =\u{a0}\"idle\"\n[[edge]]", "U+00A0");
    refused("m.toml", "invariant\u{a0}= 'true == true'\n[[edge]]", "U+00A0");
    refused("m.toml", "initial = “idle”\n[[edge]]", "typographic quote");
}

#[test]
fn calls_that_double_with_each_function_are_refused() {
    let function = |level: u32| format!("int f{level}() {{ return f{0}() + f{0}(); }}\n", level - 1);
    let functions: String = (1..60).map(function).collect();
    let model = format!("variables.n = '0..9'\nfunctions = '''int f0() {{ return n; }}\n{functions}'''\n[[edge]]");
    refused("m.toml", &model, "a function expands past the limit");
}

#[test]
fn a_broadcast_with_too_many_combinations_is_refused() {
    let model = "channels.c = { broadcast = true }\nprocess.S.edge = [{ sync = 'c!' }]\n\
                 [process.R]\nfor = { i = '0..59' }\nedge = [{ sync = 'c?' }, { sync = 'c?' }]";
    refused("m.toml", model, "more than 1,000,000 ways");
}
