//! `[refine.ACTION]`: concrete traces, and abstract coverage. This file has plain refined inputs.

#[path = "../common/mod.rs"]
mod common;
mod outputs;
mod synchronised;
mod twin;

use common::{Folder, Ran};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

const COINS: &str = r#"
[inputs.coin]
value = "1..2"

[refine.pay]
initial = "inserting"
final = "inserting"
variables = { n = "0..4" }
edge = [{ input = "coin", guard = "n + value <= 4", update = "n += value" }]
"#;

const BITS: &str = r#"
[inputs.bit]
value = "0..1"

[refine.pay]
initial = "high"
final = "done"
variables = { n = "0..3" }
edge = [
  { to = "low", input = "bit", update = "n = 2 * value" },
  { from = "low", to = "done", input = "bit", update = "n += value" },
]
"#;

fn random_model(random: &mut ChaCha8Rng) -> String {
    let mut text = "initial = 'l0'\n[variables]\nx = '0..3'\n[outputs]\nshow = { v = '0..3' }\n".to_owned();
    text += "[inputs.pay]\nn = '1..3'\n[inputs.poke]\n";
    for number in 0..random.random_range(4..9) {
        let (from, to) = (if number == 0 { 0 } else { random.random_range(0..3) }, random.random_range(0..3));
        text += &format!("[[edge]]\nname = 'e{number}'\nfrom = 'l{from}'\nto = 'l{to}'\n");
        let input = if number == 0 { "pay" } else { *["pay", "poke", ""].choose(random).unwrap() };
        let value = if input == "pay" { "n" } else { "1" };
        let guards = [String::new(), format!("x + {value} <= 3"), format!("x != {value}"), format!("3 / {value} > x")];
        let updates = [String::new(), format!("x = {value}"), format!("x = (x + {value}) % 4"), "emit show(x)".into()];
        text +=
            &format!("guard = '{}'\nupdate = '{}'\n", guards.choose(random).unwrap(), updates.choose(random).unwrap());
        if !input.is_empty() {
            text += &format!("input = '{input}'\n");
        }
    }
    text
}

/// The suite with each run of concrete inputs replaced by the abstract input that it computes.
fn abstracted(suite: &str) -> String {
    let (mut lines, mut n, mut test) = (String::new(), 0, Value::Null);
    for mut event in suite.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let (first_edge, value) = (event["edges"][0].clone(), event["args"]["value"].as_i64());
        if event["test"] != test {
            (n, test) = (0, event["test"].clone());
        }
        if let Some(value) = value {
            n = if event["input"] == "coin" { n + value } else { 2 * n + value };
            continue;
        } else if first_edge.as_str().is_some_and(|edge| edge.ends_with("#abandon")) {
            n = 0;
            continue;
        } else if event["edges"][1] == "refine.pay.#complete" {
            lines += &format!(
                "{}\n",
                json!({ "test": event["test"], "input": "pay", "args": { "n": n }, "edges": [first_edge] })
            );
            event.as_object_mut().unwrap().remove("edges");
            n = 0;
        }
        lines += &format!("{event}\n");
    }
    lines
}

fn statuses(ran: &Ran) -> Vec<(Value, Value)> {
    let result = ran.json();
    let items =
        result["criteria"].as_array().unwrap().iter().flat_map(|criterion| criterion["items"].as_array().unwrap());
    items.map(|item| (item["name"].clone(), item["status"].clone())).collect()
}

#[test]
fn a_refined_suite_abstracted_again_is_a_suite_of_the_abstract_model() {
    const CRITERIA: &str = "-c edges -c locations -c def-use -c edge-pairs -c actions -c values -c mcdc --json";
    let folder = Folder::new();
    let models = std::env::var("OBSCOV_RANDOM_MODELS").map_or(12, |count| count.parse().unwrap());
    for seed in 0..models {
        let model = random_model(&mut ChaCha8Rng::seed_from_u64(seed));
        let refined = model.clone() + if seed % 2 == 0 { COINS } else { BITS };
        println!("seed {seed}:\n{refined}");
        folder.write("abstract.toml", model).write("refined.toml", refined);

        let generated = folder.run(&format!("generate refined.toml -o concrete.jsonl {CRITERIA}")).exits(0);
        folder.write("suite.jsonl", abstracted(&folder.read("concrete.jsonl")));
        let measured = folder.run(&format!("measure abstract.toml suite.jsonl {CRITERIA}")).exits(0);
        assert_eq!(statuses(&generated), statuses(&measured));
    }
}

/// A log in which `coin(2)!` is an output, `pay?` an input and `-` silence. A word may end in a time, as in `pay?@3`.
/// `parameters` has the name of each action's only parameter.
fn log_of(words: &str, parameters: &[(&str, &str)]) -> String {
    let line = |word: &str| {
        let (event, time) = word.split_once('@').map_or((word, None), |(event, time)| (event, Some(time)));
        let (call, mark) = event.split_at(event.len() - 1);
        let (action, argument) = call.split_once('(').unwrap_or((call, ""));
        let mut line = match mark {
            "?" => json!({ "input": action }),
            "!" => json!({ "output": action }),
            _ => json!({ "quiet": true }),
        };
        if let Some(argument) = argument.strip_suffix(')') {
            let (_, parameter) = parameters.iter().find(|(own, _)| *own == action).unwrap();
            line["args"] = json!({ *parameter: serde_json::from_str::<Value>(argument).unwrap() });
        }
        time.inspect(|time| line["time"] = serde_json::from_str(time).unwrap());
        format!("{line}\n")
    };
    words.split_whitespace().map(line).collect()
}

/// Asserts the verdict of each log on `model`.
#[track_caller]
fn judge(model: &str, parameters: &[(&str, &str)], cases: &[(&str, &str)]) {
    let folder = Folder::with("m.toml", model);
    for (words, verdict) in cases {
        let ran = folder.write("log.jsonl", log_of(words, parameters)).run("measure m.toml log.jsonl --json");
        assert_eq!(ran.verdicts(), [*verdict], "{words}: {}", ran.json()["tests"]);
    }
}

fn measure(log: &[&str]) -> Ran {
    let line = |word: &&str| match word.parse::<u8>() {
        Ok(value) => json!({ "input": "coin", "args": { "value": value } }),
        _ if *word == "quiet" => json!({ "quiet": true }),
        _ if *word == "choose" => json!({ "input": word }),
        _ => json!({ "output": word }),
    };
    let text: String = log.iter().map(|word| format!("{}\n", line(word))).collect();
    Folder::with("log.jsonl", text).run("measure efsm/drinks-coins.toml log.jsonl --json")
}

#[test]
fn a_concrete_log_gives_abstract_coverage_and_may_be_silent_within_an_input() {
    let ran = measure(&["1", "quiet", "1", "prompt"]).exits(0);
    assert_eq!(ran.items("covered"), ["edge(enough)", "edge(pay)"]);
    assert_eq!(measure(&["1", "1", "more_money"]).verdicts(), ["fail"]);
    assert_eq!(measure(&["2", "quiet", "choose"]).verdicts(), ["inconclusive"]);
}

#[test]
fn silence_fails_once_no_coin_can_follow() {
    assert_eq!(measure(&["2", "2", "quiet"]).verdicts(), ["fail"]);
}

#[test]
fn observers_and_scenarios_read_the_abstract_input_and_its_arguments() {
    let folder = Folder::with("three.toml", "scenario = 'money -> (input(money) && money.amount == 3) . choose'");
    let ran = folder.run("generate efsm/drinks-coins.toml -c three.toml -o -").exits(0).says("100%");
    let events = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(events.filter_map(|event| event["args"]["value"].as_i64()).sum::<i64>(), 3);
}

#[test]
fn random_walks_send_concrete_inputs_and_never_stop_within_one() {
    let ran = Folder::new().run("generate efsm/drinks-coins.toml --random --failure-rate 0.1 -o -").exits(0);
    assert!(ran.stdout.contains("\"coin\"") && !ran.stdout.contains("\"money\""));
    ran.says("29 random walks, 580 steps");
}

#[test]
fn a_faulty_refinement_is_refused() {
    let model = format!("[variables]\nx = '0..3'\n[inputs.pay]\nn = '1..3'\n[[edge]]\ninput = 'pay'\n{COINS}");
    for (right, wrong, message) in [
        ("refine.pay", "refine.pai", "did you mean `pay`?"),
        ("final = \"inserting\"", "final = \"insertign\"", "did you mean `inserting`?"),
        ("{ n = \"0..4\" }", "{ m = \"0..4\" }", "no variable `n`"),
        ("{ n = \"0..4\" }", "{ n = [\"some\"] }", "as in the input `pay`"),
        ("n += value", "x = value", "cannot change `x`"),
        ("n += value", "tag paid;", "cannot send an output, have a tag"),
        ("input = \"coin\", ", "", "has an `input`"),
        ("input = 'pay'", "input = 'coin'", "nothing to refine"),
    ] {
        Folder::with("model.toml", model.replace(right, wrong)).run("check model.toml").exits(2).says(message);
    }
}
