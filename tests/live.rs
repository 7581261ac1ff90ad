//! `run`.

mod common;
#[cfg(unix)]
mod running;

use std::path::Path;

use common::{Folder, Ran};

const COUNTER: &str = r#"
variables.count = "0..3"
inputs = { up = {}, down = {}, read = {} }
outputs.value = { n = "0..3" }
edge = [
    { name = "up", input = "up", guard = "count < 3", update = "count++" },
    { name = "down", input = "down", guard = "count > 0", update = "count--" },
    { name = "read", input = "read", guard = "count < 3", output = "value(count)" },
    { name = "read_full", input = "read", guard = "count == 3", output = "value(count)" },
]"#;

/// `cargo test` builds the examples; `cargo test --test live` needs `cargo build --examples` first.
fn drive(folder: &Folder, options: &str, fault: &str) -> Ran {
    let adapter = Path::new(env!("CARGO_BIN_EXE_obscov")).with_file_name("examples").join("counter_adapter");
    let mut command =
        folder.write("m.toml", COUNTER).command(&format!("run m.toml --json --quiet-after 30 {options} --"));
    command.arg(adapter).arg(fault).output().unwrap().into()
}

#[test]
fn a_correct_system_is_covered_and_its_record_measures_the_same() {
    let folder = Folder::new();
    let ran = drive(&folder, "-c edge-pairs --fail-under 100 --record t.jsonl", "").exits(0);
    let measured = folder.run("measure m.toml t.jsonl -c edge-pairs --json").exits(0);
    assert_eq!(ran.items("covered"), measured.items("covered"));
}

#[test]
fn a_steps_file_is_played_like_any_suite() {
    let folder = Folder::with("m.toml", COUNTER);
    folder.run("generate m.toml --format altwalker -o steps").exits(0);
    drive(&folder, "steps/t1.json --fail-under 100", "").exits(0);
}

#[test]
fn a_suite_is_played() {
    let folder = Folder::with("m.toml", COUNTER);
    folder.run("generate m.toml -o suite.jsonl").exits(0);
    drive(&folder, "suite.jsonl --fail-under 100", "").exits(0);
    drive(&folder, "suite.jsonl", "forgets").exits(1).says("stayed silent");
}

#[test]
fn a_failure_is_shrunk() {
    let inputs = ["up", "read", "down", "up", "up", "read", "up", "read"];
    let folder = Folder::with(
        "long.jsonl",
        inputs
            .map(|input| match input {
                "read" => "{\"input\":\"read\",\"output\":\"value\"}\n".to_owned(),
                _ => format!("{{\"input\":\"{input}\"}}\n"),
            })
            .concat(),
    );
    let ran = drive(&folder, "long.jsonl", "sticks").exits(1);
    assert_eq!(ran.verdicts(), ["fail"]);
    assert_eq!(ran.json()["tests"][0]["replay"].as_str().unwrap().matches("input").count(), 4);
}

#[test]
fn a_broken_adapter_is_an_error_and_no_failure_of_the_system() {
    for (fault, message) in [
        ("crashes", "ended in the middle of the run"),
        ("chats", "neither an output nor `quiet`"),
        ("rambles", "longer than the limit"),
        ("greets", "out of step"),
    ] {
        let ran = drive(&Folder::new(), "", fault).exits(2).says(message);
        assert_eq!(ran.verdicts(), ["inconclusive"], "{fault}");
    }
}

#[cfg(unix)]
#[test]
fn an_adapter_that_leaves_only_its_output_open_has_ended() {
    // Nothing is read, so the second line meets a closed pipe at the latest.
    let script = r#"exec <&-; sleep 600 & echo "{\"quiet\":true}""#;
    let ran = Folder::new().run(&format!("run efsm/drinks.toml --quiet-after 30 -- sh -c '{script}'"));
    ran.exits(2).says("ended in the middle of the run");
}

/// Runs a shell script as the adapter of `model`. It answers each reset, and treats other lines with `on_input`.
#[cfg(unix)]
fn drive_by_shell(folder: &Folder, model_and_options: &str, on_input: &str) -> Ran {
    let script = format!(
        r#"while read -r line; do case "$line" in *reset*) echo '{{"quiet":true}}';; *) {on_input};; esac; done"#
    );
    folder.write("adapter.sh", script).run(&format!("run {model_and_options} --json -- sh adapter.sh"))
}

#[cfg(unix)]
#[test]
fn an_adapter_that_hangs_fails_no_test() {
    for options in ["efsm/drinks.toml", "efsm/drinks.toml --no-shrink", "efsm/lamp.toml"] {
        let ran = drive_by_shell(&Folder::new(), &format!("{options} --hang-after 1"), "sleep 600")
            .exits(2)
            .says("the adapter hangs");
        assert_eq!(ran.verdicts(), ["inconclusive"], "{options}");
    }
}

#[cfg(unix)]
#[test]
fn silence_from_an_adapter_that_is_alive_is_the_systems() {
    let ran = drive_by_shell(&Folder::new(), "efsm/drinks.toml --hang-after 1", "true").exits(1).says("stayed silent");
    assert_eq!(ran.verdicts(), ["fail"]);
}

#[cfg(unix)]
#[test]
fn inputs_that_get_no_quiet_pass_only_if_the_adapter_still_answers_a_reset() {
    let run = |adapter: &'static str| {
        std::thread::spawn(move || {
            let folder = Folder::with_files(&[("m.toml", COUNTER), ("s.csv", "input\nup\nup\nup\ndown\n")]);
            let mut command = folder.command("run m.toml s.csv --json --quiet-after 0.2 --hang-after 1 -- sh -c");
            Ran::from(command.arg(adapter).output().unwrap())
        })
    };
    let terse = run(r#"while read line; do case $line in *reset*) echo '{"quiet":true}';; esac; done"#);
    let stuck = run(r#"read line; echo '{"quiet":true}'; sleep 600"#);
    assert_eq!(terse.join().unwrap().exits(0).verdicts(), ["pass"]);
    assert_eq!(stuck.join().unwrap().exits(2).says("the adapter hangs").verdicts(), ["inconclusive"]);
}

/// Plays `suite`, a table, on the counter. The adapter is a shell script, in which `quiet` and `value N` say so.
#[cfg(unix)]
fn scripted(folder: &Folder, suite: &str, options: &str, script: &str) -> std::process::Command {
    let words = r#"quiet() { echo '{"quiet":true}'; }; value() { echo '{"output":"value","args":{"n":'$1'}}'; }"#;
    folder.write("m.toml", COUNTER).write("s.csv", format!("test,input,output,n\n{suite}"));
    folder.write("adapter.sh", format!("{words}\n{script}"));
    folder.command(&format!("run m.toml s.csv --json {options} -- sh adapter.sh"))
}

#[cfg(unix)]
fn play(suite: &str, options: &str, script: &str) -> Ran {
    scripted(&Folder::new(), suite, options, script).output().unwrap().into()
}

/// A right counter, but for what it does on `read`. It says `quiet` after each line.
#[cfg(unix)]
fn counter(on_read: &str) -> String {
    format!("while read line; do case $line in *reset*) n=0;; *up*) n=$((n+1));; *read*) {on_read};; esac; quiet; done")
}

#[cfg(unix)]
const UP_AND_READ: &str = "a,up,,\na,read,value,1\n";

#[cfg(unix)]
#[test]
fn an_output_needs_every_argument() {
    for rest in ["", r#","args":{}"#, r#","args":{"n":null}"#, r#","args":{"count":1}"#] {
        let ran = play(UP_AND_READ, "", &counter(&format!(r#"echo '{{"output":"value"{rest}}}'"#)));
        assert_eq!(ran.exits(2).says("`n`").verdicts(), ["inconclusive"], "{rest}");
    }
    play(UP_AND_READ, "", &counter(r#"echo '{"Output":"value","N":1}'"#)).exits(0);
    let slip = counter(r#"value 1; echo '{"ouput":"value","quiet":true}'; continue"#);
    play(UP_AND_READ, "", &slip).exits(2).says("ouput");
    let twice = counter(r#"echo '{"output":"value","args":{"n":1},"n":2}'"#);
    play(UP_AND_READ, "", &twice).exits(2).says("twice");
    let wordy = counter(r#"echo '{"output":"value","args":{"n":1,"unit":"m"},"error":"jammed"}'"#);
    play(UP_AND_READ, "", &wordy).exits(0).says("not checked in the adapter's lines: `unit`, `error`");
}

#[cfg(unix)]
#[test]
fn an_adapter_that_says_quiet_is_waited_for() {
    play(UP_AND_READ, "--quiet-after 0.05", &counter("sleep 0.3; value $n")).exits(0);
}

#[cfg(unix)]
#[test]
fn the_answers_of_a_slow_starter_go_to_their_own_tests() {
    let folder = Folder::new();
    let suite = format!("first,up,,\n{UP_AND_READ}");
    let slow = |script: &str| format!("sleep 0.5; {script}");
    let mut command = scripted(&folder, &suite, "--quiet-after 0.05 -o t.jsonl", &slow(&counter("value $n")));
    assert_eq!(Ran::from(command.output().unwrap()).exits(0).verdicts(), ["pass"; 2]);
    assert_eq!(folder.run("measure m.toml t.jsonl --json").exits(0).verdicts(), ["pass"; 2]);

    let chatty = counter("value $n").replace("*up*)", "*up*) value 0;");
    assert_eq!(play(&suite, "--quiet-after 0.05 --no-shrink", &slow(&chatty)).exits(1).verdicts(), ["fail"; 2]);
}

#[cfg(unix)]
#[test]
fn silence_stands_for_quiet_where_an_adapter_leaves_it_out() {
    let never = |on_read: &str| counter(on_read).replace("; quiet;", ";");
    play(UP_AND_READ, "--quiet-after 0.5", &never("value $n")).exits(0);
    play(UP_AND_READ, "--quiet-after 0.1 --hang-after 0.5 --no-shrink", &never("true")).exits(1).says("stayed silent");
    let not_on_resets = counter("value $n").replace("n=0", "n=0; continue");
    play(UP_AND_READ, "--quiet-after 0.5 --hang-after 1", &not_on_resets).exits(0);
}

#[cfg(unix)]
#[test]
fn the_adapter_is_heard_out_after_the_last_test() {
    let right = counter("value $n");
    assert_eq!(play(UP_AND_READ, "", &format!("{right}; value 1")).exits(1).verdicts(), ["fail"]);
    let ran = play(UP_AND_READ, "", &format!("{right}; exit 3")).exits(2).says("failed at the end");
    assert_eq!(ran.verdicts(), ["inconclusive"]);
    play("a,up,,\n", "--quiet-after 0.05 --hang-after 0.5", "sleep 600").exits(2).says("the adapter hangs");
}

#[cfg(unix)]
#[test]
fn an_adapter_is_given_time_to_exit_and_is_not_ended_without_a_word() {
    let ending = |options: &'static str, last: &'static str| {
        std::thread::spawn(move || play(UP_AND_READ, options, &format!("{}; {last}", counter("value $n"))))
    };
    let (slow, stuck) = (ending("", "sleep 7; value 1"), ending("--hang-after 2", "sleep 600"));
    assert_eq!(slow.join().unwrap().exits(1).verdicts(), ["fail"]);
    stuck.join().unwrap().exits(0).says("the adapter was ended");
}

#[cfg(unix)]
#[test]
fn a_record_measures_to_the_verdicts_of_its_run() {
    let suite = format!("first,up,,\n{UP_AND_READ}last,up,,\n");
    for (script, verdicts) in [
        (format!("{}; exit 3", counter("value $n")), ["pass", "pass", "inconclusive"]),
        (counter("value $n; exit"), ["pass", "inconclusive", "inconclusive"]),
    ] {
        let folder = Folder::new();
        let ran = Ran::from(scripted(&folder, &suite, "-o t.jsonl", &script).output().unwrap()).exits(2);
        let measured = folder.run("measure m.toml t.jsonl --json").says("the adapter ");
        assert_eq!([ran.verdicts(), measured.verdicts()], [verdicts; 2]);
    }
}

#[cfg(unix)]
#[test]
fn a_record_keeps_the_excuse_of_an_input_that_may_not_have_been_allowed() {
    let model = "initial = 'a'\ninputs = { go = {}, ask = {} }\noutputs = { yes = {}, no = {} }\nedge = [\n\
        { input = 'go', to = 'b' }, { input = 'go', to = 'c' }, { from = 'b', input = 'ask', output = 'yes' }]";
    let folder = Folder::with_files(&[("m.toml", model), ("s.csv", "input,output\ngo,\nask,yes")]);
    let on_input = r#"case "$line" in *ask*) echo '{"output":"no"}';; esac; echo '{"quiet":true}'"#;
    assert_eq!(drive_by_shell(&folder, "m.toml s.csv -o t.jsonl", on_input).verdicts(), ["inconclusive"]);
    assert_eq!(folder.run("measure m.toml t.jsonl --json").says("an earlier input").verdicts(), ["inconclusive"]);
}

#[cfg(unix)]
#[test]
fn an_output_after_quiet_fails_its_own_test() {
    let on_read = r#"value $n; printf '%s\n%s\n' "$(quiet)" "$(value 0)"; continue"#;
    let ran = play(&format!("{UP_AND_READ}b,up,,\n"), "--no-shrink", &counter(on_read));
    assert_eq!(ran.exits(1).verdicts(), ["fail", "pass"]);
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_lists_the_tests_that_it_did_not_play() {
    use std::process::Stdio;

    use running::{await_remark, terminate};
    let folder = Folder::new();
    let suite = format!("first,up,,\n{UP_AND_READ}last,up,,\n");
    let mut command = scripted(&folder, &suite, "", &counter("echo reading >&2; sleep 600"));
    let mut run = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    await_remark(&mut run, "reading");
    assert_eq!(terminate(run).exits(1).verdicts(), ["pass", "inconclusive", "inconclusive"]);
}

#[cfg(unix)]
#[test]
fn an_early_end_is_in_every_report() {
    let folder = Folder::with("m.toml", COUNTER);
    let dies_on_an_input = r#"read line; echo '{"reset":true}'; read line; exit 3"#;
    let mut command = folder.command("run m.toml --json --junit r.xml -- sh -c");
    let ran = Ran::from(command.arg(dies_on_an_input).output().unwrap()).exits(2);
    let result = ran.json();
    assert!(folder.read("r.xml").contains("<error"));
    folder.write("r.json", &ran.stdout).run("merge r.json r.json").exits(2).says(result["errors"][0].as_str().unwrap());
}

#[test]
fn a_run_that_has_tested_nothing_does_not_pass() {
    drive(&Folder::new(), "--time-limit 0.000001", "").exits(1).says("tested nothing");
}

#[cfg(unix)]
#[test]
fn no_output_replaces_the_adapter() {
    let folder = Folder::with_files(&[("m.toml", COUNTER), ("adapter.py", "script")]);
    for command in
        ["python3 adapter.py", "sh -c 'python3 ./adapter.py; true'", "python3 -m adapter", "x --f=adapter.py"]
    {
        for option in ["-o", "--html", "--junit"] {
            folder.run(&format!("run m.toml {option} adapter.py -- {command}")).exits(2).says("is an input");
        }
    }
    folder.run("monitor m.toml --follow later --junit ./later").exits(2).says("is an input");
    assert_eq!(folder.read("adapter.py"), "script");
}

#[test]
fn a_suites_tests_are_told_apart_as_a_logs_are() {
    let suite = "test,input,reset\ncaf\u{e9},up,\ncafe\u{301},down,\nb,up,\nb,up,true\n";
    let folder = Folder::with("suite.csv", suite);
    let ran = drive(&folder, "suite.csv", "").exits(0);
    assert_eq!(ran.verdicts(), ["pass"; 3]);
    assert_eq!(ran.json()["tests"][2]["name"], "b (2)");
    assert_eq!(folder.run("measure m.toml suite.csv --json").json()["tests"][2]["name"], "b (2)");
}

#[test]
fn an_adapter_that_never_answers_replaces_no_earlier_result() {
    let folder = Folder::with_files(&[("m.toml", COUNTER), ("t.jsonl", "earlier"), ("r.xml", "earlier")]);
    // Any program that ends at once, with nothing on its standard output, will do.
    let mut command = folder.command("run m.toml --record t.jsonl --junit r.xml --");
    let output = command.args([env!("CARGO_BIN_EXE_obscov"), "no-such-command"]).output().unwrap();
    Ran::from(output).exits(2).says("the adapter");
    assert_eq!([folder.read("t.jsonl"), folder.read("r.xml")], ["earlier", "earlier"]);
}
