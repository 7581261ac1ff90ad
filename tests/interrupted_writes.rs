//! A full disk or a kill in the middle of a write loses no earlier file.
//!
//! A limit on the size of files gives both at a known moment: the write that passes it kills the process or, where
//! that signal is ignored, fails as on a full disk.
#![cfg(unix)]

mod common;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use common::{Folder, Ran, TEA};

const FULL_DISK: &str = "trap '' XFSZ";
const KILL: &str = "ulimit -c 0";

/// Files may have one block, which is 512 or 1,024 bytes.
fn run_with_small_files(folder: &Folder, setup: &str, arguments: &str) -> Ran {
    let script = format!("{setup}; ulimit -f 1; exec \"$0\" {arguments}");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_obscov")]).current_dir(folder.path("."));
    shell.output().unwrap().into()
}

fn files_in(folder: &Folder, name: &str) -> BTreeMap<String, String> {
    let entries = fs::read_dir(folder.path(name)).unwrap().map(Result::unwrap);
    entries.map(|file| (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap())).collect()
}

fn assert_keeps_folder(folder: &Folder, name: &str, arguments: &str) {
    let earlier = files_in(folder, name);
    run_with_small_files(folder, FULL_DISK, arguments).exits(2).says("cannot write");
    assert_eq!(files_in(folder, name), earlier, "{arguments}");

    assert_eq!(run_with_small_files(folder, KILL, arguments).status, None, "{arguments}");
    let after_kill = files_in(folder, name);
    for (file, text) in &earlier {
        assert_eq!(after_kill.get(file), Some(text), "{arguments}");
    }
}

#[test]
fn every_kind_of_file_stays_whole() {
    for (file, arguments) in [
        ("out/suite.jsonl", "generate efsm/drinks.toml -c def-use -c edge-pairs -o"),
        ("out/suite.py", "generate efsm/drinks.toml --template pytest -o"),
        ("out/page.html", "measure efsm/drinks.toml tea.jsonl --html"),
        ("out/walks.xml", "generate efsm/drinks.toml --random --failure-rate 0.1 --junit"),
        ("out/model.svg", "draw efsm/drinks.toml -o"),
        ("out/case.ttcn", "synthesize efsm/inres.toml observers/inres-third-try.toml -o"),
    ] {
        let folder = Folder::with("tea.jsonl", TEA);
        folder.write(file, "from an earlier run");
        assert_keeps_folder(&folder, "out", &format!("{arguments} {file}"));
    }
}

/// Its tests are alike but for the last, whose text is `last`.
fn forks(count: usize, last: &str) -> String {
    let fork = |number: usize| {
        let text = if number == count { last.to_owned() } else { format!("call{number}of{count}") };
        format!(
            r#"<location id="l{number}"/><transition><source ref="a"/><target ref="l{number}"/>
            <label kind="testcode">{text}</label></transition>"#
        )
    };
    let forks: String = (1..=count).map(fork).collect();
    format!(
        r#"<nta><template><name>P</name><location id="a"/><init ref="a"/>{forks}</template><system>system P;</system></nta>"#
    )
}

#[test]
fn a_folder_of_test_code_stays_whole() {
    let folder = Folder::with("earlier.xml", forks(4, "short"));
    folder.write("later.xml", forks(3, &"long".repeat(1_000)));
    folder.run("generate earlier.xml --format testcode -o out").exits(0);
    assert_keeps_folder(&folder, "out", "generate later.xml --format testcode -o out");

    folder.run("generate later.xml --format testcode -o out").exits(0);
    let tests = files_in(&folder, "out").into_keys().filter(|name| name.starts_with("testcase"));
    assert_eq!(tests.count(), 3);
}

#[test]
fn a_folder_of_steps_files_stays_whole() {
    let model = |inputs: [&str; 3]| {
        let arrows = inputs.map(|input| format!("a -> {input} [label=\"{input}/ok\"];"));
        format!("digraph {{ __start0 -> a; {} }}", arrows.concat())
    };
    let long = "long".repeat(1_000);
    let folder = Folder::with("earlier.dot", model(["x", "y", "z"]));
    folder.write("later.dot", model(["u", &long, "w"]));
    folder.run("generate earlier.dot --format altwalker -o out").exits(0);
    assert_keeps_folder(&folder, "out", "generate later.dot --format altwalker -o out");
}
