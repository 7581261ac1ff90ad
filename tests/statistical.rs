//! `generate --random`, and what its walks are said to support.

mod common;

use std::path::Path;

use common::{Folder, Ran, TEA};
use serde_json::Value;

const DIAL: &str = r#"
[variables]
secret = { type = "0..999999", init = 271828 }

[inputs]
dial = { n = "0..999999" }
ring = {}

[[edge]]
input = "dial"
guard = "n == secret || n in 500..599"

[[edge]]
input = "ring"
"#;

fn events(folder: &Folder, arguments: &str) -> Vec<Value> {
    let ran = folder.run(&format!("generate {arguments} --random -o -")).exits(0);
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn dialled(profile: &str) -> (Vec<i64>, usize) {
    let folder = Folder::with("dial.toml", DIAL);
    let events = events(folder.write("use.toml", profile), "dial.toml --profile use.toml --failure-rate 0.1");
    (events.iter().filter_map(|event| event["args"]["n"].as_i64()).collect(), events.len())
}

#[test]
fn inputs_and_classes_occur_as_often_as_the_profile_says() {
    let profile = "steps = 40\n[inputs]\ndial = 3\n\
        [[class]]\ninput = 'dial'\nwhen = 'n == secret'\nweight = 4\n[[class]]\ninput = 'dial'\nwhen = 'n < 1000'";
    let (numbers, steps) = dialled(profile);
    assert_eq!(steps, 29 * 40);
    let secrets = numbers.iter().filter(|&&number| number == 271_828).count();
    assert!((0.70..0.80).contains(&(numbers.len() as f64 / steps as f64)), "{} of {steps}", numbers.len());
    assert!((0.75..0.85).contains(&(secrets as f64 / numbers.len() as f64)), "{secrets} of {}", numbers.len());
}

#[test]
fn rare_values_are_drawn_evenly_among_those_that_the_guard_allows() {
    let (numbers, _) = dialled("[inputs]\nring = 0\n[[class]]\ninput = 'dial'\nwhen = 'n < 1000'");
    assert!(numbers.iter().all(|number| (500..600).contains(number)));
    for quarter in [500..525, 525..550, 550..575, 575..600] {
        let share = numbers.iter().filter(|&number| quarter.contains(number)).count() as f64 / numbers.len() as f64;
        assert!((0.18..0.32).contains(&share), "{share} in {quarter:?}");
    }
}

#[test]
fn walks_personalise_the_purse_without_a_profile() {
    let events = events(&Folder::new(), "efsm/purse.toml --failure-rate 0.05 --seed 1");
    assert!(events.windows(2).any(|pair| pair[0]["input"] == "store_data" && pair[1]["args"]["word"] == "ok"));
}

#[test]
fn the_seed_alone_decides_the_walks() {
    let folder = Folder::with("dial.toml", DIAL);
    let numbers = |options: &str| -> Vec<Value> {
        events(&folder, &format!("dial.toml --failure-rate 0.5 {options}"))
            .iter()
            .map(|event| event["args"].clone())
            .collect()
    };
    assert_eq!(numbers("--seed 1 --threads 1"), numbers("--seed 1 --threads 2"));
    assert_ne!(numbers("--seed 1"), numbers("--seed 2"));
}

#[test]
fn only_passed_walks_support_a_failure_rate_and_each_counts_once() {
    let folder = Folder::with("tea.jsonl", TEA);
    folder.run("generate efsm/drinks.toml --random --failure-rate 0.1 -o walks.jsonl").exits(0);
    let measure = |traces: &str| folder.run(&format!("measure efsm/drinks.toml {traces} --json"));
    assert_eq!(measure("tea.jsonl").json().get("reliability"), None);

    let suite = &measure("walks.jsonl walks.jsonl tea.jsonl").json()["reliability"][0];
    assert_eq!((&suite["passed"], &suite["claim"]["risk"]), (&29.into(), &0.05.into()));
    let rate = suite["claim"]["failure_rate"].as_f64().unwrap();
    assert!(((1.0 - rate).powi(29) - 0.05).abs() < 1e-12);

    folder.write("failed.jsonl", r#"{"test":"walk7of29-seed0-risk0.05-01234567","output":"prompt"}"#);
    assert_eq!(measure("walks.jsonl failed.jsonl").exits(1).json()["reliability"][0].get("claim"), None);
    folder.write("good.json", measure("walks.jsonl").stdout).write("bad.json", measure("failed.jsonl").stdout);
    folder.run("merge good.json bad.json").says("1 of 29 random walks failed, so no failure rate is supported");
}

/// The summary of the drinks machine's walks after `edit`, which is given the events of each walk in turn.
fn measured_after(edit: impl Fn(&mut Vec<Value>, &[Value])) -> Ran {
    let folder = Folder::new();
    let events = events(&folder, "efsm/drinks.toml --failure-rate 0.1");
    let walks: Vec<&[Value]> = events.chunk_by(|one, next| one["test"] == next["test"]).collect();
    let mut log = String::new();
    for walk in &walks {
        let mut edited = walk.to_vec();
        edit(&mut edited, walks[0]);
        for mut event in edited {
            event["test"] = walk[0]["test"].clone();
            log += &format!("{event}\n");
        }
    }
    folder.write("log.jsonl", log).run("measure efsm/drinks.toml log.jsonl")
}

fn without(key: &str, events: &mut [Value]) {
    events.iter_mut().for_each(|event| _ = event.as_object_mut().unwrap().remove(key));
}

#[test]
fn a_claim_rests_on_what_the_walks_did() {
    const NO_CLAIM: &str = "so no failure rate is supported";
    let last_input = |walk: &[Value]| walk.iter().rposition(|event| event.get("input").is_some()).unwrap();
    measured_after(|_, _| {}).exits(0).says("29 random walks passed, which supports");
    measured_after(|walk, _| *walk = vec![serde_json::json!({"end": true})]).exits(0).says(NO_CLAIM);
    measured_after(|walk, _| walk.truncate(last_input(walk))).exits(0).says(NO_CLAIM);
    measured_after(|walk, first| *walk = first.to_vec()).exits(0).says("28 of 29").says(NO_CLAIM);
    measured_after(|walk, _| ["args", "edges"].into_iter().for_each(|key| without(key, walk))).exits(0).says(NO_CLAIM);
}

#[test]
fn walks_earn_their_claim_in_any_form() {
    let folder = Folder::new();
    for model in ["efsm/drinks.toml", "efsm/lamp.toml", "examples/door/door.json"] {
        folder.run(&format!("generate {model} --random --failure-rate 0.1 --risk 0.00001 -o walks.csv")).exits(0);
        folder.write("r.json", folder.json(&format!("measure {model} walks.csv")).to_string());
        folder.run("merge r.json").exits(0).says("110 random walks passed, which supports");
    }
}

#[test]
fn a_walk_without_a_fingerprint_opens_and_supports_nothing() {
    let folder = Folder::with("old.jsonl", TEA.replace(r#""test":"tea""#, r#""test":"walk1of1-seed0-risk0.5""#));
    folder.run("measure efsm/drinks.toml old.jsonl").exits(0).says("1 passed").says("no failure rate is supported");
}

#[test]
fn bad_options_and_profiles_are_refused() {
    let folder = Folder::new();
    for (options, message) in [
        ("--random --risk 5", "above 0 and below 1"),
        ("--random --failure-rate NaN", "above 0 and below 1"),
        ("--random --failure-rate 1e-300", "the limit is 2,000,000 steps"),
        ("--risk 0.1", "need `--random`"),
        ("--random --postamble", "cannot be used with '--postamble'"),
    ] {
        folder.run(&format!("generate efsm/drinks.toml {options}")).exits(2).says(message);
    }
    for (profile, message) in [
        ("steps = 0", "use.toml:1:9"),
        ("[inputs]\nmony = 1", "did you mean `money`?"),
        ("[inputs]\nmoney = -1", "expected a weight"),
        ("[inputs]\nmoney = 0", "no walk has a step"),
        ("[[class]]\ninput = 'money'\nwhen = 'amont > 1'", "did you mean `amount`?"),
    ] {
        folder
            .write("use.toml", profile)
            .run("generate efsm/drinks.toml --random --profile use.toml")
            .exits(2)
            .says(message);
    }
}

/// `cargo test` builds the adapter; `cargo test --test statistical` needs `cargo build --examples` first.
#[test]
fn a_run_supports_a_failure_rate_for_a_correct_system_alone() {
    let counter = "variables.count = '0..3'\ninputs = { up = {}, read = {} }\noutputs.value = { n = '0..3' }\n\
        edge = [{ input = 'up', guard = 'count < 3', update = 'count++' }, { input = 'read', output = 'value(count)' }]";
    let folder = Folder::with("counter.toml", counter);
    folder.run("generate counter.toml --random --failure-rate 0.1 -o walks.jsonl").exits(0);
    let adapter = Path::new(env!("CARGO_BIN_EXE_obscov")).with_file_name("examples").join("counter_adapter");
    let run = |fault: &str| {
        let mut command = folder.command("run counter.toml walks.jsonl --quiet-after 30 --");
        Ran::from(command.arg(&adapter).arg(fault).output().unwrap())
    };
    run("").exits(0).says("29 random walks passed, which supports a failure rate of at most 9.82%, at a risk of 5%");
    run("sticks").exits(1).says("no failure rate is supported");
}
