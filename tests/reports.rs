//! Report files, `merge`, `draw` and configs.

mod common;

use common::{Folder, TEA, TOO_CHEAP};

const MEASURE: &str = "measure efsm/drinks.toml log.jsonl";

fn with_results() -> Folder {
    let folder = Folder::new();
    for (name, log) in [("tea.json", TEA), ("cheap.json", &TOO_CHEAP.replace("prompt", "more_money"))] {
        folder.write(name, folder.write("log.jsonl", log).run(&format!("{MEASURE} --json")).exits(0).stdout);
    }
    folder
}

#[test]
fn merge_unites_coverage_and_tests() {
    let merged = with_results().run("merge tea.json cheap.json --json").exits(0);
    assert_eq!(merged.items("uncovered"), ["edge(run_out)"]);
    assert_eq!(merged.verdicts(), ["pass", "pass"]);
}

#[test]
fn merge_keeps_to_the_model_of_its_results() {
    let folder = with_results();
    folder.run("merge tea.json --html efsm/drinks.toml").exits(2).says("is an input");
    folder.run("merge tea.json --model efsm/purse.toml --html r.html").exits(2).says("is not the model");
    folder.run("merge tea.json --html r.html").exits(0);
    assert!(folder.read("r.html").contains("<svg"));
}

#[test]
fn merge_draws_a_model_that_needs_options_to_load() {
    let door = include_str!("../examples/door/door.json").replace(r#""startElementId": "closed","#, "");
    let folder = Folder::with("door.json", door);
    folder.write("r.json", folder.run("generate door.json --start-at closed --json").exits(0).stdout);
    folder.run("merge r.json --start-at closed --html r.html").exits(0);
    assert!(folder.read("r.html").contains("<svg"));
}

#[test]
fn an_observer_file_is_an_input_whatever_its_name() {
    let folder = Folder::with("mine", include_str!("../observers/edges.toml"));
    folder.run("generate efsm/drinks.toml -c mine -o mine").exits(2).says("is an input");
}

#[test]
fn a_channel_across_the_boundary_is_drawn_once() {
    Folder::new().run("draw examples/uppaal/kettle.xml --system Kettle").exits(0).says(r#"[label="start!"]"#);
}

#[test]
fn names_stay_text_in_markup() {
    let folder = Folder::with("log.jsonl", TOO_CHEAP.replace("cheap", "<i>&"));
    folder.run(&format!("{MEASURE} --html r.html --junit r.xml")).exits(1);
    assert!(!folder.read("r.html").contains("<i>&"));
    let xml = folder.read("r.xml");
    let junit = roxmltree::Document::parse(&xml).unwrap();
    let failure = junit.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert_eq!(failure.parent().unwrap().attribute("name"), Some("<i>&"));
}

#[test]
fn a_report_on_standard_output_is_alone_there() {
    let ran = Folder::with("log.jsonl", TEA).run(&format!("{MEASURE} --junit -")).exits(0).says("1 passed");
    roxmltree::Document::parse(&ran.stdout).unwrap();
    let ran = Folder::new().run("generate efsm/drinks.toml --format text --junit -").exits(0);
    roxmltree::Document::parse(&ran.stdout).unwrap();
}

#[test]
fn destinations_that_cannot_work_are_refused() {
    let folder = Folder::with("log.jsonl", TEA);
    for (options, message) in [
        ("--html r --junit efsm/../r", "two outputs"),
        ("--html - --junit -", "two outputs"),
        ("--html efsm", "it is a folder"),
        ("--html missing/r.html", "there is no folder"),
        ("--html log.jsonl", "is an input"),
    ] {
        folder.run(&format!("{MEASURE} {options}")).exits(2).says(message);
    }
    assert_eq!(folder.read("log.jsonl"), TEA);
}

#[test]
fn a_drawing_has_every_edge() {
    let svg = Folder::new().run("draw efsm/drinks.toml --format svg").exits(0).stdout;
    let svg = roxmltree::Document::parse(&svg).unwrap();
    assert_eq!(svg.descendants().filter(|node| node.attribute("class") == Some("edge")).count(), 7);
}

#[test]
fn the_command_line_wins_over_a_config() {
    let folder = Folder::with("log.jsonl", TEA);
    folder.run(&format!("{MEASURE} --config configs/ci.toml")).exits(1).says("misses --fail-under 90");
    folder.run(&format!("{MEASURE} --config configs/ci.toml --fail-under 50")).exits(0);
}

#[test]
fn results_are_not_merged_across_an_edit_of_the_model_or_the_observer() {
    let folder = Folder::with("mine.toml", include_str!("../observers/edge-pairs.toml"));
    let save = |name: &str| folder.write(name, folder.json("generate efsm/drinks.toml -c mine.toml").to_string());
    let edit = |file: &str, from: &str, to: &str| folder.write(file, folder.read(file).replace(from, to));
    save("first.json");

    edit("efsm/drinks.toml", "\n", " \r\n");
    save("windows.json").run("merge first.json windows.json").exits(0);
    edit("efsm/drinks.toml", "PRICE = 2", "PRICE = 3");
    save("dearer.json").run("merge first.json dearer.json").exits(2).says("different models");
    folder.write("mine.toml", include_str!("../observers/edges.toml"));
    save("other.json").run("merge dearer.json other.json").exits(2).says("different observers called mine");
}

#[test]
fn results_are_not_merged_across_starts() {
    let folder = Folder::new();
    for start in ["v_Open", "v_Locked"] {
        folder.write(start, folder.json(&format!("generate examples/door/door.json --start-at {start}")).to_string());
    }
    folder.run("merge v_Open v_Locked").exits(2).says("different models");
}

#[test]
fn a_file_on_standard_input_is_an_input() {
    let folder = Folder::with("log.jsonl", TEA);
    for command in ["measure efsm/drinks.toml -", "monitor efsm/drinks.toml"] {
        let log = std::fs::File::open(folder.path("log.jsonl")).unwrap();
        let output = folder.command(&format!("{command} --html log.jsonl")).stdin(log).output().unwrap();
        common::Ran::from(output).exits(2).says("is an input");
    }
}

#[test]
fn a_trace_is_written_in_the_form_that_its_name_says_or_not_at_all() {
    let folder = Folder::new();
    folder.run("generate efsm/drinks.toml -o suite.tsv").exits(0);
    assert!(folder.read("suite.tsv").starts_with("test\tinput\toutput"));
    folder.run("measure efsm/drinks.toml suite.tsv --fail-under 100").exits(0);
    folder.run("run efsm/drinks.toml --record run.csv -- adapter").exits(2).says("is JSON Lines");
}
