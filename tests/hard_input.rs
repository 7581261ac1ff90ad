//! Input past the limits of `docs/limits.md`, text as word processors spoil it, and randomly damaged files.

mod common;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use common::{Folder, ROOT, TEA};
use obscov::{Model, Options};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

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
        ("variables.s = 'set of 0..64'", "64"),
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
    refused("m.toml", "initial = “idle”\n[[edge]]", "typographic quote");
}

/// `text` with a few pieces dropped, repeated or put in.
fn damaged(text: &str, random: &mut ChaCha8Rng) -> String {
    const PIECES: [&str; 16] =
        ["\"", "'", "\\", "é", "\n", "(", ")", "[", "{", "<", "-", "0", "..", "99999999999999999999", "&#", "/*"];
    let mut characters: Vec<char> = text.chars().collect();
    for _ in 0..random.random_range(1..=2) {
        let start = random.random_range(0..=characters.len());
        let end = characters.len().min(start + random.random_range(0..8));
        let replacement: Vec<char> = match random.random_range(0..3) {
            0 => Vec::new(),
            1 => characters[start..end].repeat(2),
            _ => PIECES.choose(random).unwrap().chars().collect(),
        };
        characters.splice(start..end, replacement);
    }
    characters.into_iter().collect()
}

const XTA: &str = "clock x; int[0,3] n; chan go;
process P(const int[0,1] i) { state a { x <= 5 }, b; init a;
  trans a -> b { select k : int[0,1]; guard x >= 2 && n < 3; sync go!; assign n += k, x = 0; }, b -> a { sync go?; }; }
system P;";

const XML: &str = r#"<nta><declaration>clock x; int n;</declaration><template><name>P</name>
<location id="a"><name>a</name><label kind="invariant">x &lt;= 5</label></location><init ref="a"/>
<transition><source ref="a"/><target ref="a"/><label kind="guard">x &gt; 1</label>
<label kind="assignment">n = 1</label></transition></template><system>system P;</system></nta>"#;

fn shipped(path: &str) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// `read` must accept `sample`, refuse some damaged copies of it, and never panic, nor may showing its errors.
fn assert_survives_damage(sample: &str, read: impl Fn(&str) -> Result<(), obscov::Error>) {
    read(sample).unwrap_or_else(|error| panic!("{error}"));
    let cases: u64 = std::env::var("OBSCOV_CASES").map_or(100, |count| count.parse().unwrap());
    let mut refusals = 0;
    for seed in 0..cases {
        let text = damaged(sample, &mut ChaCha8Rng::seed_from_u64(seed));
        let outcome = catch_unwind(AssertUnwindSafe(|| read(&text).map_err(|error| error.to_string())));
        refusals += usize::from(outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{text}")).is_err());
    }
    assert!(refusals > 0, "{sample}");
}

#[test]
fn a_damaged_model_is_read_or_refused_without_a_panic() {
    for (name, sample) in [
        ("m.toml", shipped("efsm/scheduler.toml").as_str()),
        ("m.json", &shipped("examples/door/door.json")),
        ("m.graphml", &shipped("tests/fixtures/Kiosk.graphml")),
        ("m.dot", "digraph { __start0 -> a; a -> b [label=\"in/out\"]; b -> a [label=<x<br />y>]; }"),
        ("m.aut", "des (0, 2, 2)\n(0, \"push?\", 1)\n(1, i, 0)\n"),
        ("m.xta", XTA),
        ("m.xml", XML),
    ] {
        assert_survives_damage(sample, |text| Model::parse(name, text).map(drop));
    }
}

#[test]
fn a_damaged_observer_or_log_is_read_or_refused_without_a_panic() {
    let folder = Folder::new();
    let model = Model::load(folder.path("efsm/drinks.toml")).unwrap();
    let options = Options { criteria: vec![folder.path("o.toml").display().to_string()], ..Options::default() };
    assert_survives_damage(&shipped("observers/def-use.toml"), |text| {
        folder.write("o.toml", text);
        model.coverage(&options).map(drop)
    });

    let coverage = model.coverage(&Options::default()).unwrap();
    for (name, sample) in [
        ("log.jsonl", TEA),
        ("log.csv", "test,time,input,output,amount\ntea,0.5,money,prompt,2\n"),
        ("steps.json", r#"[{"input":"money","args":{"amount":2},"edges":["pay"]}, {"output":"prompt"}]"#),
    ] {
        assert_survives_damage(sample, |text| coverage.measure(&[folder.write(name, text).path(name)]).map(drop));
    }
}
