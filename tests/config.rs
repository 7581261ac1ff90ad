//! Options in a config. A unit test in `cli/options` shows that every option can stand there.

mod common;

use common::{Folder, TEA};

const GENERATE: &str = "generate efsm/drinks.toml --config c.toml";

#[test]
fn a_config_of_the_first_release_means_what_it_meant() {
    let config = "criterion = 'edge-pairs'\nfail_under = 100\ntime_limit = 30\nreset_cost = 5\nonly = []\njson = true\n\
                  output = 'suite.out'\nformat = 'csv'\nquiet_after = 0.5\nrecord = 'run.jsonl'\nrisk = 0.1\n\
                  [log]\nformat = 'csv'\ntime_unit = 'ms'";
    let folder = Folder::with("c.toml", config);
    let result = folder.run(GENERATE).exits(0).json();
    assert_eq!(result, folder.json("generate efsm/drinks.toml -c edge-pairs --reset-cost 5"));
    let suite = folder.read("suite.out");
    assert!(suite.starts_with("test,input,output"));

    folder.run("measure efsm/drinks.toml suite.out --config c.toml").exits(0);
    folder.run("draw efsm/drinks.toml --config c.toml").exits(0).says("digraph");
    folder.run("convert examples/door/door.json --config c.toml").exits(0).says("[[edge]]");
    assert_eq!(folder.read("suite.out"), suite);
    assert!(!folder.path("run.jsonl").exists());
}

#[test]
fn the_command_line_wins_over_a_commands_table_and_that_over_the_top_level() {
    let folder =
        Folder::with("c.toml", "json = true\ncriteria = ['tags', 'edges']\n[generate]\ncriteria = 'locations'");
    folder.write("log.jsonl", TEA);
    let criteria = |command: &str| {
        let result = folder.run(command).exits(0).json();
        Vec::from_iter(result["criteria"].as_array().unwrap().iter().map(|criterion| criterion["name"].clone()))
    };
    assert_eq!(criteria("measure efsm/drinks.toml log.jsonl --config c.toml"), ["tags", "edges"]);
    assert_eq!(criteria(GENERATE), ["locations"]);
    assert_eq!(criteria(&format!("{GENERATE} -c def-use")), ["def-use"]);
    assert_eq!(criteria(&format!("{GENERATE} --no-criteria")), ["edges"]);
}

#[test]
fn a_switch_is_turned_off_by_its_negation_or_by_a_table() {
    let folder = Folder::with("c.toml", "json = true\n[check]\njson = false");
    folder.run(&format!("{GENERATE} --no-json")).exits(0).says("suite:  ");
    folder.run(&format!("{GENERATE} --json --no-json")).exits(0).says("suite:  ");
    folder.run(&format!("{GENERATE} --no-json --json")).exits(0).json();
    folder.run("check efsm/drinks.toml --config c.toml").exits(0).says("dead edges:");
}

#[test]
fn paths_are_relative_to_the_config() {
    let config = "criteria = 'mine.toml'\nafter = 'log.jsonl'\nhtml = 'page.html'\n[draw]\noutput = 'model.svg'";
    let observer = include_str!("../observers/edges.toml");
    let folder = Folder::with_files(&[("ci/c.toml", config), ("ci/mine.toml", observer), ("ci/log.jsonl", TEA)]);
    folder.run("generate efsm/drinks.toml --config ci/c.toml --json").exits(0).says(r#""test":"tea""#);
    folder.run("draw efsm/drinks.toml --config ci/c.toml").exits(0);
    assert!(folder.read("ci/page.html").contains("mine") && folder.read("ci/model.svg").starts_with("<svg"));
}

#[test]
fn an_option_displaces_the_keys_that_conflict_with_it() {
    let folder = Folder::with("c.toml", "template = 'pytest'\noutput = '-'");
    assert!(folder.run(&format!("{GENERATE} --format csv")).exits(0).stdout.starts_with("test,input"));
    folder.write("c.toml", "format = 'csv'\noutput = '-'\n[generate]\ntemplate = 'pytest'");
    folder.run(GENERATE).exits(0).says("import pytest");
    folder.write("c.toml", "format = 'csv'\ntemplate = 'pytest'");
    folder.run(GENERATE).exits(2).says("cannot take both `format` and `template`").says("c.toml:2:12");
    folder.run("check efsm/drinks.toml --config c.toml").exits(0);
}

#[test]
fn a_key_meets_the_need_of_a_typed_option() {
    Folder::with("c.toml", "random = true")
        .run(&format!("{GENERATE} --failure-rate 0.5"))
        .exits(0)
        .says("5 random walks");
}

#[test]
fn a_fault_is_shown_at_its_place_whichever_command_reads_it() {
    for (config, place, message) in [
        ("seed = 1\nfail-undr = 1", "2:1", "did you mean `fail-under`?"),
        ("[generat]", "1:2", "did you mean `generate`?"),
        ("[draw]\nseed = 1", "2:1", "unknown key `seed`"),
        ("draw = 1", "1:8", "expected a table"),
        ("engine = 'symbolc'", "1:10", "did you mean `symbolic`?"),
        ("format = 'svg'", "1:10", "unknown value `svg`"),
        ("fail-under = '100%'", "1:14", "expected a number"),
        ("fail-under = 101", "1:14", "from 0 to 100"),
        ("time-limit = inf", "1:14", "expected a number"),
        ("memory-limit = 0", "1:16", "1 or more"),
        ("seed = 99999999999999999999", "1:8", "a whole number"),
        ("html = ''", "1:8", "must not be empty"),
        ("only = ['a', 1]", "1:8", "expected a string or a list of them"),
        ("optimal = 'yes'", "1:11", "expected true or false"),
        ("reset-cost = 1\nreset_cost = 2", "2:14", "set already"),
        ("[log]\npattern = '('", "2:11", "bad pattern"),
    ] {
        let ran = Folder::with("c.toml", config).run("check efsm/drinks.toml --config c.toml").exits(2);
        ran.says(&format!("c.toml:{place}")).says(message);
    }
}

#[test]
fn a_command_neither_takes_nor_shows_the_options_of_others() {
    let folder = Folder::new();
    folder.run("check efsm/drinks.toml --optimal").exits(2).says("unexpected argument '--optimal'");
    let help = folder.run("check --help").exits(0).says("--time-limit").stdout;
    assert!(!help.contains("--criterion") && !help.contains("--no-json") && !help.contains("The field is"));
}

#[test]
fn the_main_commands_come_first_in_the_help() {
    let help = Folder::new().run("--help").exits(0).stdout;
    let commands =
        help.lines().skip_while(|line| *line != "Commands:").filter_map(|line| line.split_whitespace().next());
    assert_eq!(Vec::from_iter(commands.take(4)), ["Commands:", "check", "generate", "measure"]);
}

#[test]
fn a_way_to_generate_displaces_the_keys_that_do_not_fit_it() {
    let folder = Folder::with("c.toml", "optimal = true\npostamble = true");
    folder.run(&format!("{GENERATE} --random --failure-rate 0.5")).exits(0).says("random walks");
}
