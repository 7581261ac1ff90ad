//! What `run` makes of failures and crashes, and how it shares a suite between jobs and shards.
#![cfg(unix)]

mod common;

use std::process::Command;

use common::{Folder, Ran};
use serde_json::Value;

const COUNTER: &str = r#"
variables.count = "0..3"
inputs = { up = {}, down = {}, read = {} }
outputs.value = { n = "0..3" }
edge = [
    { name = "up", input = "up", guard = "count < 3", update = "count++" },
    { name = "down", input = "down", guard = "count > 0", update = "count--" },
    { name = "read", input = "read", output = "value(count)" },
]"#;

/// An adapter for the counter. Its first argument is shell code that runs before each answer.
const ADAPTER: &str = r#"
quiet() { echo '{"quiet":true}'; }
crash() { echo '{"crash":"'"$1"'"}'; }
while read -r line; do
    case $line in *reset*) n=0;; *up*) n=$((n+1));; *down*) n=$((n-1));; esac
    eval "$1"
    case $line in *read*) echo '{"output":"value","args":{"n":'$n'}}';; esac
    quiet
done"#;
const STICKS: &str = "[ $n = 3 ] && n=2";

const TESTS: [&str; 5] = [
    "up read down up up read up read",
    "up up down read",
    "up down up up up down up read",
    "read",
    "up up read up down down read",
];

fn folder() -> Folder {
    let rows =
        (1..).zip(TESTS).flat_map(|(number, test)| test.split(' ').map(move |input| format!("t{number},{input}\n")));
    Folder::with_files(&[
        ("m.toml", COUNTER),
        ("a.sh", ADAPTER),
        ("s.csv", &format!("test,input\n{}", String::from_iter(rows))),
    ])
}

fn run(folder: &Folder, options: &str, fault: &str) -> Ran {
    folder.command(&format!("run m.toml s.csv {options} -- sh a.sh")).arg(fault).output().unwrap().into()
}

fn pasted(folder: &Folder, command: &str) -> Ran {
    Command::new("sh").args(["-c", command]).current_dir(folder.path("")).output().unwrap().into()
}

fn of_tests(result: &Value, key: &str) -> Value {
    result["tests"].as_array().unwrap().iter().map(|test| test[key].clone()).collect()
}

#[test]
fn failures_with_one_cause_are_told_once_with_the_whole_shrunk_test() {
    let folder = folder();
    let ran = run(&folder, "--junit r.xml --html r.html -o t.jsonl", STICKS).exits(1);
    let shrunk = "has 4 inputs:\n         1  up?\n         2  up?\n         3  up?\n  >      4  read?  value(2)!\n";
    let ran = ran.says("fail t1, t3, t5: ").says(shrunk).says("2 passed, 3 failed; the failures have 1 cause");
    assert_eq!(ran.stdout.matches("to replay it:").count(), 1);
    assert_eq!(ran.stderr.matches("the last events").count(), 1);
    assert!(!ran.stdout.contains("no coverage"));
    ran.says("diagnosis of t1, t3, t5:");

    assert!(folder.read("r.xml").contains(r#"tests="5" failures="3""#));
    assert_eq!(folder.read("r.xml").matches("--replay").count(), 3);
    let page = common::page_data(&folder.read("r.html"));
    assert_eq!(page["causes"], serde_json::json!([[0, 2, 4]]));
    assert!(page["tests"][0]["shrunk"].is_string());
    let measured = folder.run("measure m.toml t.jsonl --json");
    assert_eq!(measured.verdicts(), ["fail", "pass", "fail", "pass", "fail"]);
    folder.run("measure m.toml t.jsonl").says("the same cause fails t3, t5");
}

#[test]
fn failures_with_different_causes_stay_apart_and_name_their_event() {
    let fault = format!("{STICKS}; case $line$n in *down*1) crash 'one left';; esac");
    let ran = run(&folder(), "--json", &fault).exits(1).says("at event 19 of the test");
    assert_eq!(of_tests(&ran.json(), "cause").to_string(), "[1,2,2,null,2]");
}

#[test]
fn the_printed_command_replays_the_failure_and_touches_no_result() {
    let folder = folder();
    let config =
        "junit = 'r.xml'\nfail-under = 100\n[run]\nrecord = 't.jsonl'\nshard = '1/1'\n[log]\nignore = ['noise']";
    folder.write("it's a.toml", config);
    let fault = format!("\techo '{{\"output\":\"noise\"}}' # $HOME `x` \\ !\n[ -e mended ] || {{ {STICKS}; }}");
    let ran = run(&folder, "--config \"it's a.toml\" --hang-after 50 --html r.html", &fault).exits(1);
    let command = ran.stdout.split_once("to replay it:\n").unwrap().1.split_once("\n\n").unwrap().0;

    let results = || ["r.xml", "t.jsonl", "r.html"].map(|name| folder.read(name));
    let before = results();
    pasted(&folder, command).exits(1).says("fail replay: the model does not allow the output value(2) here");
    pasted(folder.write("mended", ""), command).exits(0).says("1 passed");
    assert_eq!(results(), before);
    folder.run("run m.toml --replay up -- sh a.sh").exits(2).says("takes events in JSON");
}

#[test]
fn a_crash_fails_its_test_however_the_adapter_goes_on() {
    for (message, afterwards) in [
        ("full", "quiet; continue"),
        ("full", "exit 1"),
        ("0", "quiet; exit"),
        ("", "quiet; continue"),
        ("full", "continue"),
    ] {
        let (folder, fault) = (folder(), format!("[ $n = 3 ] && {{ crash '{message}'; {afterwards}; }}"));
        let ran = run(&folder, "--json -o t.jsonl --quiet-after 0.2", &fault).exits(1).says("the system crashed: ");
        let measured = folder.run("measure m.toml t.jsonl --json").exits(1).says("the system crashed: ");
        assert_eq!([ran.verdicts(), measured.verdicts()], [["fail", "pass", "fail", "pass", "fail"]; 2], "{fault}");
        assert_eq!(ran.json()["tests"][0]["replay"], [r#"{"input":"up"}"#; 3].join(" "), "{fault}");
    }
}

#[test]
fn a_system_that_crashes_at_its_reset_can_be_replayed() {
    let folder = folder();
    let result = run(&folder, "--json", "crash 'no disk'").exits(1).json();
    pasted(&folder, result["tests"][0]["command"].as_str().unwrap()).exits(1).says("the system crashed: no disk");
}

#[test]
fn a_log_may_say_that_the_system_crashed() {
    let log = "test,input,crash,cash\na,up,no,1\nb,up,out of memory,\nc,down,true,\nd,up,,\nd,,true,\n";
    let ran = folder().write("log.csv", log).run("measure m.toml log.csv --json").says("crashed: out of memory");
    assert_eq!(ran.verdicts(), ["pass", "fail", "inconclusive", "fail"]);
}

#[test]
fn several_jobs_give_the_report_and_the_record_of_one() {
    let folder = folder();
    let results = |jobs: &str| {
        let fault = format!("touch job$OBSCOV_JOB; {STICKS}");
        (run(&folder, &format!("--json -c faults -o t.jsonl {jobs}"), &fault).exits(1).stdout, folder.read("t.jsonl"))
    };
    assert_eq!(results(""), results("--jobs 3"));
    assert!(folder.path("job1").exists() && !folder.path("job4").exists());
}

#[test]
fn jobs_run_at_once_and_know_their_numbers() {
    let meets_the_others = "touch job$OBSCOV_JOB; until [ -e job1 -a -e job2 -a -e job3 ]; do sleep 0.05; done";
    assert_eq!(run(&folder(), "--json -j 3 --quiet-after 30", meets_the_others).exits(0).verdicts(), ["pass"; 5]);
}

#[test]
fn a_job_whose_adapter_breaks_ends_the_run_with_what_there_is() {
    let fault =
        "case $OBSCOV_JOB$line in 2*up*) touch broken; exit 3;; 1*) until [ -e broken ]; do sleep 0.05; done;; esac";
    let ran = run(&folder(), "--json -j 2 --quiet-after 30", fault).exits(2).says("ended in the middle of the run");
    assert!(ran.verdicts().len() == 5 && ran.verdicts().contains(&"inconclusive".to_owned()));
    folder().run("run m.toml s.csv -j 2 -- ./missing").exits(2).says("cannot start");
}

#[test]
fn merged_shards_have_each_test_once() {
    let folder = folder();
    let whole = run(&folder, "--json", STICKS).json();
    for count in [2, 7] {
        for part in 1..=count {
            let ran = run(&folder, &format!("--json --shard {part}/{count}"), STICKS);
            assert_ne!(ran.status, Some(2), "{ran:?}");
            assert_eq!(ran.stdout.contains("is empty"), part > TESTS.len());
            folder.write(&format!("{part}.json"), ran.stdout);
        }
        let files = Vec::from_iter((1..=count).map(|part| format!("{part}.json"))).join(" ");
        let merged = folder.run(&format!("merge {files} --json")).exits(1).json();
        let mut names: Vec<String> = serde_json::from_value(of_tests(&merged, "name")).unwrap();
        names.sort();
        assert_eq!(Value::from(names), of_tests(&whole, "name"));
        assert_eq!(common::items(&merged, "covered"), common::items(&whole, "covered"));
        let summary =
            folder.run(&format!("merge {files}")).says("3 failed; the failures have 1 cause").says("--replay");
        assert!(!summary.stdout.contains("only part"));
    }
}

#[test]
fn a_merge_passes_only_with_all_shards_of_one_suite() {
    let folder = folder();
    let shard =
        |name: &str, part: &str| _ = folder.write(name, run(&folder, &format!("--json --shard {part}"), "").stdout);
    shard("a1.json", "1/2");
    shard("a2.json", "2/2");
    folder.write("s.csv", folder.read("s.csv") + "t6,read\n");
    shard("b2.json", "2/2");

    folder.run("merge a1.json b2.json").exits(2).says("and of another suite or split");
    let partial =
        folder.run("merge a1.json --json --junit r.xml").exits(2).says("only part of the suite was run: shard 1/2");
    assert!(folder.read("r.xml").contains("only part of the suite"));
    folder.write("partial.json", partial.stdout).run("merge partial.json a2.json").exits(0);
}

#[test]
fn a_note_says_if_a_failure_does_not_come_again() {
    let only_once = "[ $n = 3 ] && [ -z $seen ] && { seen=yes; n=2; }";
    run(&folder(), "", only_once).exits(1).says("played again, t1 passed");
    assert!(!run(&folder(), "", STICKS).stdout.contains("played again"));
}

#[test]
fn a_replay_gives_the_system_its_chances_at_a_last_choice() {
    let coin = "inputs.up = {}\noutputs.heads = {}\nedge = [{ input = 'up' }, { input = 'up', output = 'heads' }]";
    let folder = Folder::with_files(&[("m.toml", coin), ("a.sh", ADAPTER)]);
    let replay = |fault: &str| -> Ran {
        folder.command(r#"run m.toml --replay '{"input":"up"}' -- sh a.sh"#).arg(fault).output().unwrap().into()
    };
    replay("ups=$((ups+n)); [ $ups$n = 31 ] && crash third").exits(1).says("2 passed, 1 failed");
    replay("").exits(0).says("20 passed");
}

#[test]
fn an_empty_replay_is_refused_and_a_failure_at_the_reset_has_one() {
    let folder = folder();
    folder.run("run m.toml --replay ' ' -- sh a.sh").exits(2).says("would test nothing");
    let result = run(&folder, "--json", "crash early").json();
    assert_eq!(result["tests"][0]["replay"], r#"{"reset":true}"#);
    let mut replay = folder.command(r#"run m.toml --replay '{"reset":true}' -- sh a.sh 'crash early'"#);
    Ran::from(replay.output().unwrap()).exits(1).says("early");
}

#[test]
fn jobs_and_shards_need_a_suite_and_sound_numbers() {
    for (options, message) in [
        ("--jobs 2", "you need"),
        ("--shard 1/2", "you need a suite"),
        ("s.csv --shard 0/2", "K from 1 to N"),
        ("s.csv --shard 3/2", "K from 1 to N"),
        ("s.csv --jobs 9999", "from 1 to 256"),
    ] {
        folder().run(&format!("run m.toml {options} -- sh a.sh")).exits(2).says(message);
    }
}
