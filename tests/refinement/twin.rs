//! Random networks with a refined input and a refined output, each compared with the same network without them.

use std::collections::BTreeSet;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::common::Folder;
use crate::statuses;

/// `show(v)` is any sequence of coins that sums to `v`.
const COINS: &str = r#"
[outputs.coin]
value = "1..2"

[refine.show]
final = "paid"
variables = { v = "0..3" }
edge = [
  { select = { value = "1..2" }, guard = "value <= v", update = "v -= value", output = "coin(value)" },
  { to = "paid", guard = "v == 0" },
]
"#;

const BITS: &str = r#"
[inputs.high]
bit = "0..1"
[inputs.low]
bit = "0..1"

[refine.pay]
final = "done"
variables = { n = "0..3" }
edge = [
  { to = "half", input = "high", update = "n = 2 * bit" },
  { from = "half", to = "done", input = "low", update = "n += bit" },
]
"#;

/// Its token has no loop, so it would not survive a step between the two.
const IN_A_ROW: &str = r#"
accepting = ["both"]
parameters = { O = "output", E = "edge" }
rule = [{ from = "start", to = "after(O)", when = "output(O)" }, { from = "after(O)", to = "both(O, E)", when = "edge(E)" }]
"#;

/// Only `A` takes inputs, as a step has at most one. The first two edges make sure that both actions occur.
fn random_network(random: &mut ChaCha8Rng) -> String {
    let mut text = "variables.x = '0..3'\nchannels = { one = {}, all = { broadcast = true } }\n".to_owned();
    text += "[inputs.pay]\nn = '1..3'\n[inputs.poke]\n[outputs.show]\nv = '1..3'\n[outputs.ping]\n";
    for (process, edges) in [("A", 5), ("B", 4), ("C", 2)] {
        let is_committed = random.random_bool(0.3);
        text += &format!("[process.{process}]\ninitial = 'l0'\nlocation.l1.committed = {is_committed}\n");
        for number in 0..edges {
            let (from, to) = if number == 0 { (0, 1) } else { (random.random_range(0..2), random.random_range(0..2)) };
            let inputs: &[&str] = match (process, number) {
                ("A", 0) => &["pay"],
                ("A", _) => &["pay", "poke", ""],
                _ => &[""],
            };
            let input = *inputs.choose(random).unwrap();
            let n = if input == "pay" { "n" } else { "1" };
            let guards = [String::new(), String::new(), format!("x + {n} <= 3"), format!("x != {n}")];
            let updates = [
                format!("emit show({n}); x = (x + {n}) % 4"),
                format!("x = {n}"),
                "emit ping".to_owned(),
                "emit ping; if (x > 0) emit show(x); emit ping".to_owned(),
                String::new(),
            ];
            let update = if number == 1 { &updates[0] } else { updates.choose(random).unwrap() };
            text += &format!("[[process.{process}.edge]]\nname = 'e{number}'\nfrom = 'l{from}'\nto = 'l{to}'\n");
            text += &format!("guard = '{}'\nupdate = '{update}'\n", guards.choose(random).unwrap());
            let syncs: &[&str] = if process == "C" { &["one?", "all?"] } else { &["", "one!", "one?", "all!", "all?"] };
            // A refinement is refused if a broadcast may leave a committed location only by who receives it.
            let sync = syncs.choose(random).filter(|&&sync| !(sync == "all?" && is_committed && from == 1));
            for (key, value) in [("input", input), ("sync", sync.unwrap_or(&""))] {
                text += &if value.is_empty() { String::new() } else { format!("{key} = '{value}'\n") };
            }
        }
    }
    text
}

/// Calls `compare` on a folder with `abstract.toml`, `outputs.toml`, which refines `show`, and `both.toml`.
fn for_each_network(mut compare: impl FnMut(&Folder, &mut ChaCha8Rng)) {
    let folder = Folder::with_files(&[("in-a-row.toml", IN_A_ROW), ("start.jsonl", r#"{"test":"none","end":true}"#)]);
    for seed in 0..std::env::var("OBSCOV_RANDOM_MODELS").map_or(8, |count| count.parse().unwrap()) {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let network = random_network(random);
        println!("seed {seed}:\n{network}");
        folder.write("abstract.toml", &network).write("outputs.toml", format!("{network}{COINS}"));
        compare(folder.write("both.toml", format!("{network}{COINS}{BITS}")), random);
    }
}

#[test]
fn the_same_items_are_feasible_and_a_suite_covers_them() {
    const CRITERIA: &str = "-c locations -c def-use -c edge-pairs -c actions -c values -c mcdc -c branches";
    for_each_network(|folder, _| {
        let agree = |refined: &str, command: &str, arguments: &str| {
            let [ours, theirs] = [refined, "abstract"]
                .map(|model| statuses(&folder.run(&format!("{command} {model}.toml {arguments} --json"))));
            let differences = ours.iter().chain(&theirs).filter(|item| ours.contains(item) != theirs.contains(item));
            assert_eq!(Vec::from_iter(differences), Vec::<&(Value, Value)>::new(), "{command} {refined}");
        };
        agree("both", "generate", "-c edges");
        agree("both", "measure", &format!("start.jsonl {CRITERIA}"));
        // An observer does see the steps of concrete inputs, and the states between them.
        agree("outputs", "measure", &format!("start.jsonl {CRITERIA} -c in-a-row.toml -c boundary"));

        let states = |model: &str| statuses(&folder.run(&format!("measure {model}.toml start.jsonl -c states --json")));
        assert_eq!(states("outputs").len(), states("abstract").len());
        let unspecified = |model: &str| folder.json(&format!("check {model}.toml"))["unspecified"].clone();
        assert_eq!(unspecified("both"), unspecified("abstract"));
    });
}

/// An event of a concrete trace. The two bits of `pay` always come together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Pay(i64),
    Poke,
    Ping,
    Quiet,
    Coin(i64),
}

const EVENTS: [Event; 8] = [
    Event::Pay(1),
    Event::Pay(2),
    Event::Pay(3),
    Event::Poke,
    Event::Ping,
    Event::Quiet,
    Event::Coin(1),
    Event::Coin(2),
];

impl Event {
    fn lines(self) -> Vec<Value> {
        let bit = |input: &str, bit: i64| json!({ "input": input, "args": { "bit": bit } });
        match self {
            Event::Pay(n) => vec![bit("high", n / 2), bit("low", n % 2)],
            Event::Poke => vec![json!({ "input": "poke" })],
            Event::Ping => vec![json!({ "output": "ping" })],
            Event::Quiet => vec![json!({ "quiet": true })],
            Event::Coin(value) => vec![json!({ "output": "coin", "args": { "value": value } })],
        }
    }
}

/// Every abstract trace of which `trace` is an expansion.
fn abstractions(trace: &[Event]) -> Vec<Vec<Value>> {
    let mut beginnings = Vec::new();
    match trace.first() {
        None => return vec![Vec::new()],
        Some(Event::Pay(n)) => beginnings.push((json!({ "input": "pay", "args": { "n": n } }), 1)),
        Some(Event::Coin(_)) => {
            let mut sum = 0;
            for (length, event) in (1..).zip(trace) {
                let Event::Coin(value) = event else { break };
                sum += value;
                beginnings.extend((sum <= 3).then(|| (json!({ "output": "show", "args": { "v": sum } }), length)));
            }
        }
        Some(other) => beginnings.push((other.lines().remove(0), 1)),
    }
    let with_rest = |(first, length): (Value, usize)| {
        abstractions(&trace[length..]).into_iter().map(move |rest| [vec![first.clone()], rest].concat())
    };
    beginnings.into_iter().flat_map(with_rest).collect()
}

/// Expansions of the abstract model's walks, as they are and with an event dropped, changed or added.
fn random_traces(folder: &Folder, random: &mut ChaCha8Rng) -> BTreeSet<Vec<Event>> {
    let suite = |options: &str| folder.run(&format!("generate abstract.toml {options} -o -")).exits(0).stdout;
    let suite = suite("-c edges") + &suite("--random --failure-rate 0.5");
    let lines = Vec::from_iter(suite.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let mut traces = BTreeSet::from(EVENTS.map(|event| vec![event]));
    for test in lines.chunk_by(|one, other| one["test"] == other["test"]) {
        let mut trace = Vec::new();
        for line in test {
            match (line["input"].as_str().or(line["output"].as_str()), line["args"]["v"].as_i64()) {
                (Some("pay"), _) => trace.push(Event::Pay(line["args"]["n"].as_i64().unwrap())),
                (Some("poke"), _) => trace.push(Event::Poke),
                (Some("ping"), _) => trace.push(Event::Ping),
                (_, Some(mut rest)) => {
                    while rest > 0 {
                        let value = random.random_range(1..=rest.min(2));
                        trace.push(Event::Coin(value));
                        rest -= value;
                    }
                }
                _ => {}
            }
        }
        for length in 1..=trace.len().min(9) {
            let (mut damaged, at) = (trace[..length].to_vec(), random.random_range(0..length));
            let other = random.random_bool(0.7).then(|| *EVENTS.choose(random).unwrap());
            damaged.splice(at..at + usize::from(random.random_bool(0.5)), other);
            traces.extend([trace[..length].to_vec(), [&trace[..length], &[Event::Quiet]].concat(), damaged]);
        }
    }
    traces.remove(&Vec::new());
    traces
}

fn passing(folder: &Folder, model: &str, tests: impl Iterator<Item = (String, Vec<Value>)>) -> BTreeSet<String> {
    let mut log = String::new();
    for (name, lines) in tests {
        for mut line in lines {
            line["test"] = json!(name);
            log += &format!("{line}\n");
        }
    }
    let result = folder.write("log.jsonl", log).run(&format!("measure {model} log.jsonl --json")).json();
    let passed = result["tests"].as_array().unwrap().iter().filter(|test| test["verdict"] == "pass");
    passed.map(|test| test["name"].as_str().unwrap().split('/').next().unwrap().to_owned()).collect()
}

#[test]
fn a_concrete_trace_passes_exactly_if_it_expands_an_abstract_one_that_does() {
    let (mut passed, mut all) = (0, 0);
    for_each_network(|folder, random| {
        let traces = random_traces(folder, random);
        let concrete =
            traces.iter().map(|trace| (format!("{trace:?}"), trace.iter().flat_map(|own| own.lines()).collect()));
        let abstracted = traces.iter().flat_map(|trace| {
            (0..).zip(abstractions(trace)).map(move |(number, lines)| (format!("{trace:?}/{number}"), lines))
        });
        let (ours, theirs) = (passing(folder, "both.toml", concrete), passing(folder, "abstract.toml", abstracted));
        assert_eq!(Vec::from_iter(ours.symmetric_difference(&theirs)), Vec::<&String>::new(), "ours: {ours:?}");
        (passed, all) = (passed + ours.len(), all + traces.len());
    });
    println!("{passed} of {all} traces pass");
    assert!(passed > all / 10 && passed < all);
}
