//! Scenarios, and the items that they unfold into.

mod common;

use common::{Folder, Ran, TEA};

const LOCK: &str = r#"
[variables]
open = "bool"

[inputs]
key = { code = "0..99999" }
push = {}

[[edge]]
input = "key"
update = "open = code == 31337; if (open) tag right; else tag wrong;"

[[edge]]
input = "push"
guard = "open"
update = "open = false"
"#;

fn run(command: &str, scenario: &str) -> Ran {
    let folder = Folder::with("story.toml", format!("scenario = '''{scenario}'''"));
    folder.write("lock.toml", LOCK).write("tea.jsonl", TEA).run(&format!("{command} -c story.toml --json"))
}

/// All the items of `scenario`, each of which a generated test must cover.
#[track_caller]
fn unfoldings(model: &str, scenario: &str) -> Vec<String> {
    let ran = run(&format!("generate {model}"), scenario).exits(0);
    let covered = ran.items("covered");
    assert_eq!(ran.json()["criteria"][0]["items"].as_array().unwrap().len(), covered.len(), "{ran:#?}");
    covered.iter().map(|name| name["unfolding(".len()..name.len() - 1].to_owned()).collect()
}

#[test]
fn tags_tell_unfoldings_apart_and_impossible_ones_are_pruned() {
    assert_eq!(unfoldings("lock.toml", "key"), ["key[right]", "key[wrong]"]);
    assert_eq!(unfoldings("lock.toml", "$OP . push"), ["key[right] . push"]);
    assert_eq!(unfoldings("lock.toml", r"[$OP \ {push} /e {right}]{1,2}"), ["key[wrong]", "key[wrong]{2}"]);
    assert_eq!(
        unfoldings("lock.toml", "key -> (open) . push?"),
        ["key[right] -> (open) . push", "key[right] -> (open)"]
    );
}

#[test]
fn words_that_unfold_alike_are_one_item() {
    assert_eq!(unfoldings("lock.toml", "key | [key /w {right}]"), ["key[right]", "key[wrong]"]);
}

#[test]
fn either_alternative_covers_the_one_item() {
    assert_eq!(unfoldings("lock.toml", "(push (+) key) . push"), ["(push (+) key) . push"]);
    for scenario in ["money . choose (+) money . money", "money . money (+) money . choose"] {
        assert_eq!(run("measure efsm/drinks.toml tea.jsonl", scenario).items("covered").len(), 1);
    }
}

#[test]
fn the_system_may_step_between_inputs_and_before_a_predicate() {
    let found = unfoldings("efsm/drinks.toml", "money -> (at(choosing)) . choose -> (output(drink))");
    assert_eq!(found, ["money -> (at(choosing)) . choose -> (output(drink))"]);
}

#[test]
fn a_scenario_begins_in_the_initial_state() {
    let folder = Folder::with("story.toml", "scenario = '[key /w {right}]'");
    let log = "{\"input\":\"key\",\"args\":{\"code\":1}}\n{\"input\":\"key\",\"args\":{\"code\":31337}}\n";
    let ran =
        folder.write("lock.toml", LOCK).write("log.jsonl", log).run("measure lock.toml log.jsonl -c story.toml --json");
    assert_eq!(ran.items("uncovered"), ["unfolding(key[right])"]);
}

#[test]
fn endless_steps_of_the_system_prune_nothing_that_can_happen() {
    let model = "[variables]\nn = '0..40'\n[inputs]\nstop = {}\n[[edge]]\nupdate = 'n = (n + 2) % 40'\n\
        [[edge]]\ninput = 'stop'\nupdate = 'if (n == 38) tag late; if (n == 7) tag odd;'";
    let folder = Folder::with("ticks.toml", model);
    let ran = folder.write("story.toml", "scenario = 'stop'").run("generate ticks.toml -c story.toml --json").exits(0);
    assert_eq!(ran.items("covered"), ["unfolding(stop)", "unfolding(stop[late])"]);
    assert_eq!(ran.items("infeasible"), ["unfolding(stop[odd])"]);
}

#[test]
fn mistakes_and_excesses_are_refused_with_their_place() {
    for (scenario, message) in [
        ("$OP{20}", "has 1,048,576 unfoldings, and the limit is 5,000"),
        ("(key | push){20} (+) key", "has 1,048,577 unfoldings"),
        ("($OP{200}){200}", "at least 18,446,744,073,709,551,615 unfoldings"),
        ("(key{200}){2}", "too long"),
        ("key{99999999999999999999999}", "a number from 0 to 200"),
        ("key{3,1}", "the smaller number"),
        ("kee", "did you mean `key`?"),
        ("[key /w {rigth}]", "did you mean `right`?"),
        ("key push", "expected `.`"),
        ("", "expected an input"),
        ("key -> (opne)", "did you mean `open`?"),
        ("key . push . push", "no run of the model follows"),
    ] {
        run("generate lock.toml", scenario).exits(2).says(message).says("story.toml:1:");
    }
}
