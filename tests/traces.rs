//! Verdicts and coverage of logs.

mod common;

use common::{Folder, Ran, TEA};

fn measure(name: &str, log: impl AsRef<[u8]>, options: &str) -> Ran {
    Folder::with(name, log).run(&format!("measure efsm/drinks.toml {name} --json {options}"))
}

#[test]
fn verdicts_follow_ioco() {
    for (rows, verdict) in [
        ("money,prompt,2,", "pass"),
        ("money,prompt,,", "pass"),
        ("money,prompt,1,", "fail"),
        ("money,,2,\n,,,true", "fail"),
        ("money,,2,", "inconclusive"),
        ("choose,,,", "inconclusive"),
    ] {
        assert_eq!(
            measure("log.csv", format!("input,output,amount,quiet\n{rows}"), "").verdicts(),
            [verdict],
            "{rows}"
        );
    }
}

#[test]
fn tables_read_as_people_save_them() {
    let clean = "test,input,output,amount,kind\na,money,prompt,2,\na,choose,drink,,tea\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("Nightly run\n\n{}", clean.to_uppercase().replace(',', "; ").replace('\n', "\r\n")),
        format!("{clean}Total,,,2,\n"),
        "test,input,output,amount,kind\na,,,,\n,money,prompt,2,\n,choose,drink,,tea\n".to_owned(),
    ];
    let expected = measure("log.csv", clean, "").exits(0).items("covered");
    for table in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let ran = measure("log.csv", table, "").exits(0);
        assert_eq!(ran.verdicts(), ["pass"]);
        assert_eq!(ran.items("covered"), expected);
        assert_eq!(ran.json()["tests"][0]["name"].as_str().unwrap().to_lowercase(), "a");
    }
}

#[test]
fn a_log_may_start_anywhere_if_told() {
    let log = TEA.lines().last().unwrap();
    assert_eq!(measure("log.jsonl", log, "").verdicts(), ["inconclusive"]);
    assert_eq!(measure("log.jsonl", log, "--start any").verdicts(), ["pass"]);
}

#[test]
fn nested_fields_are_read_by_a_config() {
    let log = r#"{"session":"s","event":{"name":"money","data":{"amount":1}}}
{"session":"s","event":{"name":"heartbeat"}}
{"session":"s","event":{"name":"more_money"}}"#;
    let ran = measure("log.jsonl", log, "--config configs/nested-json.toml").exits(0);
    assert_eq!(ran.items("covered"), ["edge(pay)", "edge(short)"]);
}

/// `clients` each ask for a ticket, and then the answers come, last first.
fn tickets(clients: usize, answered: usize) -> Ran {
    let model = r#"
variables.next = "0..4"
inputs.ask = { c = "0..15" }
outputs.ticket = { c = "0..15", n = "0..4" }
edge = [{ input = "ask", update = "next = (next + 1) % 5", output = "ticket(c, next)" }]"#;
    let asks = (0..clients).map(|c| format!("{c},ask,,{c},\n"));
    let answers = (0..clients).rev().take(answered).map(|c| format!("{c},,ticket,{c},{}\n", (c + 1) % 5));
    let log = format!("port,input,output,c,n\n{}", asks.chain(answers).collect::<String>());
    Folder::with("m.toml", model).write("log.csv", log).run("measure m.toml log.csv --json")
}

#[test]
fn ports_free_the_order_but_lose_no_output() {
    assert_eq!(tickets(5, 5).verdicts(), ["pass"]);
    assert_ne!(tickets(5, 4).verdicts(), ["pass"]);
}

#[test]
fn many_calls_at_once_find_their_order() {
    assert_eq!(tickets(16, 16).verdicts(), ["pass"]);
}

#[test]
fn too_many_orders_reach_a_limit_instead_of_hanging() {
    let model = "inputs.say.c = '0..15'\noutputs.hear.c = '0..15'\nedge = [{ input = 'say', output = 'hear(c)' }]";
    let said = String::from_iter((0..16).map(|c| format!("{c},say,,{c}\n")));
    let heard = String::from_iter((0..16).rev().map(|c| format!("listener,,hear,{c}\n")));
    let folder = Folder::with_files(&[("m.toml", model), ("log.csv", &format!("port,input,output,c\n{said}{heard}"))]);
    assert_eq!(folder.run("measure m.toml log.csv --json").says("50,000 guesses").verdicts(), ["inconclusive"]);
}

#[test]
fn an_output_that_is_logged_too_late_to_be_ordered_fails_no_test() {
    let model = "initial = 'new'\ninputs.stop = {}\noutputs = { hello = {}, tick = {} }\n\
                 edge = [{ to = 'up', output = 'hello' }, { from = 'up', output = 'tick' }]";
    let log = format!("port,output\n{}slow,hello\n", "fast,tick\n".repeat(130));
    let ran = Folder::with("m.toml", model).write("log.csv", log).run("measure m.toml log.csv --json");
    assert_eq!(ran.says("more than 128 events").verdicts(), ["inconclusive"]);
}

/// The lamp goes on at time 0, and must go dark by time 12.
fn lamp(later_lines: &str, options: &str) -> Ran {
    let log = format!(r#"{{"test":"t","time":0,"input":"press","output":"light"}}{}{later_lines}"#, "\n");
    Folder::with("log.jsonl", log).run(&format!("measure efsm/lamp.toml log.jsonl --json {options}"))
}

#[test]
fn a_deadline_that_passes_before_the_end_is_missed() {
    for end in [r#"{"test":"t","time":13,"end":true}"#, r#"{"time":13,"end":true}"#] {
        assert_eq!(lamp(end, "").exits(1).says("must act by time 12").verdicts(), ["fail"]);
        assert_eq!(lamp(end, "--tolerance 1").verdicts(), ["inconclusive"]);
    }
}

#[test]
fn an_end_within_the_deadline_changes_no_verdict() {
    for (lines, verdict) in [
        (r#"{"time":12,"end":true}"#, "inconclusive"),
        ("{\"time\":5,\"quiet\":true}\n{\"time\":5,\"end\":true}", "pass"),
        ("{\"time\":11,\"output\":\"light\"}\n{\"time\":99,\"end\":true}", "pass"),
    ] {
        assert_eq!(lamp(lines, "").verdicts(), [verdict], "{lines}");
    }
}

#[test]
fn a_time_may_have_an_exponent() {
    assert_eq!(lamp(r#"{"time":1.1e1,"output":"light"}"#, "--time-unit s").verdicts(), ["pass"]);
    assert_eq!(lamp(r#"{"time":10.0e1,"output":"light"}"#, "--time-unit s").verdicts(), ["fail"]);
}

#[test]
fn names_are_the_same_in_each_unicode_normal_form() {
    let model = "inputs.order = { what = ['caf\u{e9}'] }\noutputs.done = {}\n\
                 edge = [{ name = 'th\u{e9}', input = 'order', output = 'done' }]";
    let csv = "test,input,output,what,edges\n\u{e9},order,,cafe\u{301},the\u{301}\ne\u{301},,done,,\n";
    let json = "{\"test\":\"e\u{301}\",\"input\":\"order\"}\n{\"test\":\"\u{e9}\",\"output\":\"done\"}";
    for (name, log) in [("log.csv", csv), ("log.jsonl", json)] {
        let ran = Folder::with("m.toml", model).write(name, log).run(&format!("measure m.toml {name} --json"));
        assert_eq!(ran.verdicts(), ["pass"], "{name}");
        assert_eq!(ran.json()["tests"][0]["name"], "\u{e9}");
    }
}

#[test]
fn the_schema_has_each_log_format_that_a_config_may_name() {
    let schema = Folder::new().run("schema config").json();
    for format in ["jsonl", "csv", "tsv"] {
        assert!(schema["definitions"]["LogFormat"]["enum"].as_array().unwrap().contains(&format.into()), "{format}");
    }
}

#[test]
fn a_log_may_have_a_broadcast_that_the_environment_never_receives() {
    let model = "chan go; broadcast chan tick;
        process P() { state a; init a; trans a -> a { sync go?; }, a -> a { sync tick!; }; }
        process User() { state a; init a; trans a -> a { sync go!; }; } system P, User;";
    let folder = Folder::with_files(&[("m.xta", model), ("log.csv", "input,output\ngo,tick\n,tick")]);
    assert_eq!(folder.json("measure m.xta log.csv --system P")["ignored_lines"], 1);
}

#[test]
fn what_only_some_runs_reach_is_possible() {
    let model = r#"
inputs.go = {}
edge = [{ name = "left", input = "go" }, { name = "right", input = "go" }]"#;
    let ran = Folder::with("m.toml", model).write("log.csv", "input\ngo").run("measure m.toml log.csv --json");
    assert_eq!(ran.items("possible"), ["edge(left)", "edge(right)"]);
}

#[test]
fn opaque_names_are_only_compared() {
    let model = r#"
types.Key = "id[2]"
variables.held = "Key"
inputs = { put = { key = "Key" }, get = {} }
outputs.got = { key = "Key" }
edge = [{ input = "put", update = "held = key" }, { input = "get", output = "got(held)" }]"#;
    let log = "test,input,output,key\na,put,,x7\na,put,,y8\na,put,,z9\na,get,got,z9\nb,put,,x7\nb,get,got,y8\n";
    let ran = Folder::with("m.toml", model).write("log.csv", log).run("measure m.toml log.csv --json");
    assert_eq!(ran.verdicts(), ["pass", "fail"]);
}

const LOCK: &str = "inputs.enter = { code = '0..9' }\noutputs = { click = {}, buzz = { tries_left = '0..2' } }\n\
    edge = [{ input = 'enter', guard = 'code == 7', output = 'click' }, { input = 'enter', output = 'buzz(2)' }]";

fn measured_on_lock(name: &str, log: &str, config: &str) -> common::Ran {
    let folder = Folder::with_files(&[("m.toml", LOCK), (name, log), ("c.toml", config)]);
    folder.run(&format!("measure m.toml {name} --config c.toml"))
}

#[test]
fn an_argument_is_checked_however_its_words_are_joined() {
    for title in ["Tries left", "triesLeft", "tries-left", "Tries left (max 2)"] {
        let log = |tries: u32| format!("Input;Output;Code;{title};Mode\nenter;buzz;1;{tries};x\n");
        measured_on_lock("l.csv", &log(2), "").exits(0);
        measured_on_lock("l.csv", &log(0), "").exits(1).says("buzz(0)");
    }
}

#[test]
fn a_slip_in_the_name_of_an_argument_lets_no_value_pass() {
    let pattern = r"log.pattern = '(?<action>\w+)(?: code=(?<cod>\d+))?'";
    let pointer = "log.fields = { code = '/data/cod' }";
    for (name, log, config) in [
        ("l.jsonl", r#"{"input":"enter","args":{"cod":1},"output":"click"}"#, ""),
        ("l.csv", "input,output,Cdoe\nenter,click,1", ""),
        ("l.log", "enter code=1\nclick", pattern),
        ("l.jsonl", r#"{"input":"enter","data":{"code":1},"output":"click"}"#, pointer),
    ] {
        measured_on_lock(name, log, config).exits(2).says("did you mean `code`?");
    }
}

#[test]
fn a_call_in_place_of_an_action_is_explained() {
    measured_on_lock("l.csv", "input,output\nenter(7),click", "").exits(2).says("give `code` in `args`");
}

#[test]
fn a_title_that_looks_like_a_header_gives_way_to_the_header() {
    let log = "Door tests, run 3; input, output\n\nTest,Input,Output,Code\nt,enter,click,1\n";
    measured_on_lock("l.csv", log, "").exits(1).says("does not allow the output click");
}

#[test]
fn a_line_within_a_quoted_cell_is_no_header() {
    let log = "Input,Output,Code,Note\nenter,click,1,\"the columns are\ntest,input,output\nand so on\"\n";
    measured_on_lock("l.csv", log, "").exits(1).says("does not allow the output click");
}
