//! `run` on a virtual clock, the shrinking of timed tests, and the delays of random walks.

#[path = "../common/mod.rs"]
mod common;
mod machines;

use std::path::Path;

use common::{Folder, Ran};
use serde_json::Value;

const LEASE: &str = "examples/lease/lease.toml";

/// `cargo test` builds the examples; `cargo test --test virtual_clock` needs `cargo build --examples` first.
fn example(name: &str) -> String {
    let path = Path::new(env!("CARGO_BIN_EXE_obscov")).with_file_name("examples").join(name);
    shlex::try_quote(path.to_str().unwrap()).unwrap().into()
}

fn run_lease(folder: &Folder, options: &str, term: u32) -> Ran {
    folder.run(&format!("run {LEASE} {options} -- {} {term}", example("lease")))
}

fn with_suite(options: &str) -> Folder {
    let folder = Folder::new();
    folder.run(&format!("generate {LEASE} {options} -o suite.jsonl")).exits(0);
    folder
}

#[test]
fn the_lease_passes_its_suite_and_fails_if_its_term_is_a_second_off() {
    let folder = with_suite("");
    let run = |term| run_lease(&folder, "suite.jsonl --virtual-clock --fail-under 100", term);
    run(3600).exits(0);
    run(3599).exits(1).says("? at 0  granted!  expiring(1)! at 3299\n");
    run(3601).exits(1).says("must act by time 3300, but the system stayed silent").says("granted!  quiet at 3300\n");
}

#[test]
fn a_failed_walk_is_shrunk_to_one_input_and_its_command_replays_it() {
    let folder = with_suite("--random --failure-rate 0.5");
    for term in [3599, 3601] {
        let result = run_lease(&folder, "suite.jsonl --virtual-clock --json", term).exits(1).json();
        let test = result["tests"].as_array().unwrap().iter().find(|test| test["shrunk"].is_object()).unwrap();
        let replay = test["replay"].as_str().unwrap();
        assert!(
            replay.starts_with(r#"{"time":0,"input":"acquire""#) && replay.matches("input").count() == 1,
            "{replay}"
        );

        let (_, command) = test["command"].as_str().unwrap().split_once(" run ").unwrap();
        folder.run(&format!("run {command}")).exits(1).says(test["shrunk"]["reason"].as_str().unwrap());
        folder.run(&format!("run {}3600", command.strip_suffix(&term.to_string()).unwrap())).exits(0);
    }
}

#[test]
fn jobs_shards_configs_and_records_agree() {
    let folder = with_suite("--random --failure-rate 0.4");
    folder.write("c.toml", "[run]\nvirtual_clock = true");
    for (term, status) in [(3600, 0), (3601, 1)] {
        let run = |options| run_lease(&folder, &format!("suite.jsonl --config c.toml --json {options}"), term);
        let verdicts = run("--record one.jsonl").exits(status).verdicts();
        assert_eq!(run("--record two.jsonl --jobs 2").exits(status).verdicts(), verdicts);
        assert_eq!(folder.read("one.jsonl"), folder.read("two.jsonl"));
        assert_eq!(folder.run(&format!("measure {LEASE} one.jsonl --json")).exits(status).verdicts(), verdicts);

        folder.write("1.json", run("--shard 1/2").stdout).write("2.json", run("--shard 2/2").stdout);
        let merged = folder.run("merge 1.json 2.json --json").exits(status);
        assert_eq!(merged.verdicts().len(), verdicts.len());
        assert_eq!(merged.json()["reliability"][0]["claim"].is_object(), status == 0);
    }
}

#[test]
fn a_run_on_the_fly_and_one_for_a_purpose_wait_for_no_real_time() {
    let folder = Folder::with("p.aut", "des (0, 2, 2)\n(0, \"expired(2)!\", 1)\n(1, ACCEPT, 1)\n");
    for options in ["--fail-under 100", "--purpose p.aut"] {
        run_lease(&folder, &format!("--virtual-clock {options}"), 3600).exits(0);
        run_lease(&folder, &format!("--virtual-clock {options}"), 3601).exits(1).says("must act by time");
    }
}

#[test]
fn a_tolerance_forgives_what_lies_within_it() {
    let folder = Folder::with("suite.jsonl", r#"{"time":5,"input":"acquire","args":{"client":1}}"#);
    for (term, status) in [(3598, 0), (3602, 0), (3597, 1), (3603, 1)] {
        run_lease(&folder, "suite.jsonl --virtual-clock --tolerance 1", term).exits(status);
    }
}

#[test]
fn an_adapter_that_does_not_keep_to_the_time_is_an_error() {
    let folder = with_suite("");
    let run =
        |adapter: &str| folder.run(&format!("run {LEASE} suite.jsonl --virtual-clock --hang-after 20 -- {adapter}"));
    run(&example("counter_adapter")).exits(2).says("answer to `advance_to` has no `time`").says(r#"{"advance_to":T}"#);
    for (answer, message) in [
        (r#"{"quiet":true,"time":5}"#, "gives the time 5, but it is 0"),
        (r#"{"output":"refused","time":-1}"#, "gives the time -1, but it is 0"),
        (r#"{"quiet":true,"time":"now"}"#, "`time` must be a number"),
        (r#"{"crash":"no such key"}"#, "crashed on its first `advance_to`: no such key"),
    ] {
        run(&format!("{} [] '[{answer}]'", example("scripted_adapter"))).exits(2).says(message).says("0 passed");
    }
    // This one says `quiet` once more after each answer.
    run(&format!(r#"{} [] '[{{"quiet":true,"time":0}}]'"#, example("scripted_adapter"))).exits(2).says("0 passed");
}

/// The delays before the inputs of walks through the lamp, while it is dark.
fn delays_in_the_dark(folder: &Folder, options: &str) -> Vec<f64> {
    let suite =
        folder.run(&format!("generate efsm/lamp.toml --random --failure-rate 0.1 {options} -o -")).exits(0).stdout;
    let lines = Vec::from_iter(suite.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let is_wanted = |pair: &&[Value]| pair[0]["test"] == pair[1]["test"] && pair[1]["edges"][0] == "switch_on";
    let delay = |pair: &[Value]| pair[1]["time"].as_f64().unwrap() - pair[0]["time"].as_f64().unwrap();
    lines.windows(2).filter(is_wanted).map(|pair| (delay(pair) * 1e6).round() / 1e6).collect()
}

#[test]
fn walks_draw_delays_by_their_seed_and_their_profile() {
    let folder = Folder::with("p.toml", "delays = { earliest = 0, between = 0, longest = 2.5 }");
    let delays = delays_in_the_dark(&folder, "");
    let share = |wanted: f64| delays.iter().filter(|&&delay| delay == wanted).count() as f64 / delays.len() as f64;
    // The last constant is 12.
    assert!(share(0.0) > 0.2 && share(13.0) > 0.2 && share(0.0) + share(13.0) < 0.8, "{delays:?}");
    assert!(delays.iter().all(|delay| (0.0..=13.0).contains(delay) && delay.fract() == 0.0));
    assert_eq!(delays_in_the_dark(&folder, ""), delays);
    assert_ne!(delays_in_the_dark(&folder, "--seed 1"), delays);
    assert_eq!(delays_in_the_dark(&folder, "--profile p.toml")[..20], [2.5; 20]);

    for (table, message) in [("longest = -1", "expected a time"), ("earliest = 0\nlatest = 0\nbetween = 0", "above 0")]
    {
        folder.write("p.toml", format!("[delays]\n{table}"));
        folder.run("generate efsm/lamp.toml --random --profile p.toml").exits(2).says("p.toml:2").says(message);
    }
}
