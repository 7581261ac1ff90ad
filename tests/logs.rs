//! Logs as servers leave them: read by rules, rotated and compressed.

mod common;

use std::io::Write;

use common::{Folder, Ran, TEA, TOO_CHEAP};
use flate2::Compression;
use flate2::write::GzEncoder;
use obscov::{LogRule, LogSettings, Model, Options, Verdict};
use serde_json::json;

const WEB: &str = "initial = 'out'\ninputs = { login = { port = '1..2' }, logout = {} }\n\
    outputs = { reply = { status = '200..401' }, crash = {} }\n\
    edge = [{ to = 'in', input = 'login', guard = 'port == 1', output = 'reply(200)' },\n\
            { from = 'in', to = 'out', input = 'logout', output = 'reply(200)' },\n\
            { from = '*', input = '*', guard = 'else', output = 'reply(401)' }]";

const RULES: &str = r#"[[log.rule]]
pattern = 'panic'
output = "crash"

[[log.rule]]
pattern = '(?<test>\w+) POST (?<status>\d+)'
input = "login"
output = "reply"
args = { port = 1 }

[[log.rule]]
pattern = '(?<test>\w+) DELETE denied'
input = "logout"
output = "reply"
status = 401

[[log.rule]]
pattern = '(?<test>\w+) DELETE (?<status>\w+)'
Input = "logout"
output = "reply"
"#;

fn by_rules(config: &str, log: impl AsRef<[u8]>) -> Ran {
    let folder = Folder::with_files(&[("m.toml", WEB), ("c.toml", config)]);
    folder.write("web.log", log).run("measure m.toml web.log --config c.toml --json")
}

#[test]
fn the_first_rule_that_matches_reads_a_line_and_its_fixed_values_are_checked() {
    let log = b"up \xff\na POST 200\nb DELETE denied\na DELETE denied\nc POST 401\nd POST 200\npanic\n";
    let ran = by_rules(RULES, log).exits(1);
    assert_eq!(ran.verdicts(), ["fail", "pass", "fail", "fail"]);
    assert_eq!((&ran.json()["skipped_lines"], &ran.json()["unchecked_arguments"]), (&json!(1), &json!({})));
}

#[test]
fn rules_can_name_end_and_give_up_tests_and_the_pattern_comes_last() {
    let config = format!(
        "log.pattern = '^(?<test>\\w+) (?<action>\\w+)$'\n{}",
        r"log.rule = [{ pattern = '== (?<test>\w+)' }, { pattern = 'bye', end = true },
            { pattern = 'denied', input = 'logout', output = 'reply', status = 401 },
            { pattern = 'timeout', inconclusive = 'the proxy gave up' }]"
    );
    let ran = by_rules(&config, "== a\nwas denied\nbye\n== a\ndenied\ntimeout\nb crash\n").exits(1);
    assert_eq!(ran.says("the proxy gave up").verdicts(), ["pass", "inconclusive", "fail"]);
}

#[test]
fn a_fixed_value_may_have_any_type() {
    let model = "inputs.ask = {}\noutputs.page = { rows = 'list[2] of 0..3', next = 'optional 0..3', status = [200, 404] }\n\
        edge = [{ input = 'ask', output = 'page([1, 2], null, 200)' }]";
    let measure = |values: &str| {
        let config = format!("[[log.rule]]\npattern = 'GET'\ninput = 'ask'\noutput = 'page'\nstatus = 200\n{values}");
        Folder::with_files(&[("m.toml", model), ("c.toml", &config), ("l", "GET")])
            .run("measure m.toml l --config c.toml")
    };
    assert!(!measure("rows = [1, 2]\nnext = 'null'").exits(0).stdout.contains("unchecked"));
    measure("rows = [2, 1]\nnext = 'null'").exits(1);
    measure("rows = [1, 2]\nnext = 0").exits(1);
    measure("rows = [1, 2, 3]").exits(2).says("c.toml:6:8");
}

#[test]
fn nothing_goes_unread_beside_a_rule() {
    for (line, complaint) in [
        ("a login 200", "names the action `login`, but no rule reads it"),
        ("a POST 200.5", "takes only `200`"),
        ("a POST 200 a POST 200", "`login` in a second match"),
        ("a POST 200, a DELETE denied", "`logout` in a second match"),
        ("a DELETE 401, a POST 200", "`logout` in a second match"),
        ("a POST 200 panic", "`login` in a second match"),
        ("a POST 200 crash", "the action `crash` after the match"),
        ("crash a POST 200", "the action `crash` before the match"),
        ("a DELETE denied status=200", "a second value for `status`"),
    ] {
        println!("{line}");
        by_rules(RULES, format!("z POST 200\n{line}\n")).exits(2).says(complaint).says("web.log:2:");
    }
    let lacking = "[[log.rule]]\npattern = 'DELETE'\ninput = 'logout'\noutput = 'reply'";
    by_rules(lacking, "DELETE 200").exits(2).says("lacks its argument `status`").says("the rule at c.toml:2 reads");

    let crashing = format!(
        "{RULES}[[log.rule]]\npattern = 'abort'\ncrash = true\n[[log.rule]]\npattern = 'ERROR'\noutput = 'crash'"
    );
    by_rules(&crashing, "a POST 200 abort").exits(2).says("a crash in a second match");
    assert_eq!(by_rules(&crashing, "a POST 200\nabort\nb POST 200\nERROR panic").verdicts(), ["fail", "fail"]);

    // A rule for all other lines finds no second event in the rest of a line, and `skip` lets a line be.
    by_rules(&format!("{RULES}[[log.rule]]\npattern = '.'\noutput = 'crash'"), "at 9 a POST 200 in time").exits(0);
    by_rules(&format!("[log]\nskip = ['login page']\n{RULES}"), "a POST 200\nlogin page").exits(0);
}

#[test]
fn a_mistake_in_a_rule_is_shown_at_its_place() {
    for (keys, place, complaint) in [
        ("pattern = '('", "2:11", "bad pattern: unclosed group"),
        ("input = 'login'", "1:1", "`pattern` is missing"),
        ("pattern = 'x'", "1:1", "reads no event"),
        ("pattern = '(?<input>x)'\ninput = 'login'", "1:1", "both a group"),
        ("pattern = 'x'\ninput = 'logut'", "3:9", "did you mean `logout`?"),
        ("pattern = 'x'\noutput = 'login'", "3:10", "the model has no output `login`"),
        ("pattern = 'x'\ninput = ['login']", "3:9", "must be a name"),
        ("pattern = 'x'\nend = 'soon'", "3:7", "true or false"),
        ("pattern = 'x'\ninptu = 'login'", "3:1", "did you mean `input`?"),
        ("pattern = 'x'\ninput = 'login'\nstatus = 200", "4:1", "nor an argument of this rule's actions"),
        ("pattern = 'x'\ninput = 'login'\nskip = ['y']", "4:1", "above the first rule"),
        ("pattern = 'x'\noutput = 'reply'\nstatus = 500", "4:10", "`500` is no value"),
        ("pattern = 'x'\ninput = 'login'\nargs = { port = 3 }", "4:17", "`3` is no value"),
    ] {
        by_rules(&format!("[[log.rule]]\n{keys}"), "x").exits(2).says(&format!("c.toml:{place}")).says(complaint);
    }
    by_rules("[log.rule]\npattern = 'x'", "x").exits(2).says("each under `[[log.rule]]`");
    let ignoring = format!("[log]\nignore = ['ping']\n{RULES}[[log.rule]]\npattern = 'GET'\ninput = 'ping'");
    assert_eq!(by_rules(&ignoring, "a POST 200\na GET").exits(0).json()["ignored_lines"], 1);

    let schema = Folder::new().run("schema config").exits(0).json();
    let rule = &schema["definitions"]["LogRule"];
    assert_eq!((&rule["required"], &rule["properties"]["end"]["type"]), (&json!(["pattern"]), &json!(["boolean"])));
}

#[test]
fn the_library_has_rules_and_joins() {
    let folder = Folder::with_files(&[("old", "in\n"), ("new", "out\n")]);
    let rule =
        |pattern, input| LogRule::new(pattern)?.with("input", input)?.with("output", "reply")?.with("status", 200);
    let log =
        LogSettings { rules: vec![rule("in", "login").unwrap(), rule("out", "logout").unwrap()], ..Default::default() };
    let coverage = Model::parse("m.toml", WEB).unwrap().coverage(&Options { log, join: true, ..Default::default() });
    let report = coverage.unwrap().measure(&[folder.path("old"), folder.path("new")]).unwrap();
    assert_eq!((report.tests().len(), report.count(Verdict::Pass)), (1, 1));
}

fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Measures `files`, in their order, against the drinks machine.
fn joined(files: &[(&str, &str)]) -> Ran {
    let names = Vec::from_iter(files.iter().map(|(name, _)| *name)).join(" ");
    Folder::with_files(files)
        .run(&format!("measure efsm/drinks.toml {names} --join --config configs/text-log.toml --json"))
}

#[test]
fn a_story_names_the_file_of_each_event() {
    let files = [
        ("a.log.3", "up\n[s] money amount=1"),
        ("a.log.2", ""),
        ("a.log.1", "[t] money amount=2\n"),
        ("a.log", "up\n[s] prompt\n[t] prompt\n"),
    ];
    let ran = joined(&files).exits(1);
    assert_eq!(ran.verdicts(), ["fail", "pass"]);
    let story = &ran.json()["tests"][0]["story"];
    assert_eq!((&story["file"], &story["line"]), (&json!("a.log"), &json!(2)));
    assert_eq!(
        story["events"],
        json!([{"line": 2, "file": "a.log.3", "event": "money(1)?"}, {"line": 2, "event": "prompt!"}])
    );
    assert!(!ran.stdout.contains("suggest"));

    let unanswered = joined(&[("a", "up\n[s] money amount=1\n"), ("b", "up\n")]).exits(1).json();
    let story = &unanswered["tests"][0]["story"];
    assert_eq!((&story["file"], &story["line"]), (&json!("a"), &json!(2)));
    joined(&[("a", "up\n[s] money amount=1\n"), ("b", "(s) prompt\n")]).exits(2).says("--> b:1:5");
}

#[test]
fn each_table_has_its_own_header_or_that_of_the_one_before() {
    let first = ("t.csv.1", "test,input,amount,output\nt,money,1,more_money");
    for second in [
        "t,money,1,prompt\n",
        "test,input,amount,output\nt,money,1,prompt\n",
        "\u{feff}Monday\n\nOutput;Amount;Input;Test\nprompt;1;money;t\n",
    ] {
        let ran = joined(&[("t.csv.2", ""), first, ("t.csv", second), ("u.csv", "")]).exits(0);
        assert_eq!((ran.verdicts().len(), &ran.json()["tests"][0]["events"]), (1, &json!(4)), "{second}");
    }
    joined(&[first, ("t.jsonl", r#"{"input":"money","amount":1,"output":"prompt"}"#)]).exits(0);
    joined(&[("a.csv", "input,note\nmoney,\"open\n"), first]).exits(2).says("a.csv:1:1").says("never closed");
    joined(&[("a", ""), ("b", "up\n")]).exits(2).says("holds no test");
}

#[test]
fn a_line_that_rotation_has_torn_is_refused() {
    for (extension, start, rest) in [
        ("log", "up\n[s] money amount=1", "2\n[s] more_money\n"),
        ("log", "up\n[s", "] sold_out\n[t] money amount=2\n[t] prompt\n"),
        ("csv", "input,output,amount\nmoney,more_money,1", "2\n"),
        ("jsonl", "\n{\"input\":\"mo", "ney\"}\n"),
    ] {
        let ran = joined(&[(&format!("a.{extension}"), start), (&format!("b.{extension}"), rest)]).exits(2);
        ran.says(&format!("seems to go on in b.{extension}")).says(&format!("a.{extension}:2:1"));
    }
}

#[test]
fn files_in_a_wildcards_order_are_pointed_out() {
    let (old, new) = (r#"{"input":"money","amount":2,"time":1}"#, r#"{"output":"prompt","time":2}"#);
    let ran = joined(&[("a.jsonl", new), ("a.jsonl.1", old)]).exits(2);
    ran.says("before that of a.jsonl:1").says("oldest file first").says("suggest the order a.jsonl.1 a.jsonl");

    let folder = Folder::with_files(&[("a.jsonl", new), ("a.jsonl.1", old)]);
    let generate =
        |options: &str| folder.run(&format!("generate efsm/drinks.toml --after a.jsonl.1 a.jsonl {options}"));
    assert!(!generate("--join").exits(0).stdout.contains("did not pass"));
    generate("").says("2 earlier tests did not pass");
    folder.run("generate efsm/drinks.toml --join").exits(2).says("you need `--after`");
}

#[test]
fn gzip_files_are_read_wherever_a_trace_is() {
    let folder = Folder::with("two.jsonl.gz", [gzip(TEA), gzip(TOO_CHEAP)].concat());
    let utf16 = "\u{feff}input;output;amount\nmoney;prompt;2\n".encode_utf16().flat_map(u16::to_le_bytes);
    folder.write("t.CSV.2.GZ", gzip(Vec::from_iter(utf16))).write("unnamed", gzip(TEA));
    let ran = folder.run("measure efsm/drinks.toml two.jsonl.gz t.CSV.2.GZ unnamed --json").exits(1);
    assert_eq!(ran.verdicts(), ["pass", "fail", "pass", "pass"]);

    folder.write("tea.jsonl.gz", gzip(TEA));
    folder.run("generate efsm/drinks.toml --preamble tea.jsonl.gz --after tea.jsonl.gz").exits(0);
    for command in ["measure efsm/drinks.toml - --json", "monitor efsm/drinks.toml --json"] {
        let packed = std::fs::File::open(folder.path("two.jsonl.gz")).unwrap();
        assert_eq!(Ran::from(folder.command(command).stdin(packed).output().unwrap()).verdicts(), ["pass", "fail"]);
    }
    folder.run("generate efsm/drinks.toml -o suite.jsonl.gz").exits(2).says("not written");
}

#[test]
fn a_gzip_file_that_is_not_whole_never_passes() {
    let (folder, whole) = (Folder::new(), gzip(TEA));
    let coverage = Model::load(folder.path("efsm/drinks.toml")).unwrap().coverage(&Options::default()).unwrap();
    let refusal = |bytes: &[u8]| {
        let error = coverage.measure(&[folder.write("t.gz", bytes).path("t.gz")]).expect_err("it is not whole");
        error.message().to_owned()
    };
    for length in 0..whole.len() {
        assert!(refusal(&whole[..length]).ends_with("is truncated"), "{length}");
    }
    // The header's ten bytes have no checksum, and the last byte of the data has unused bits.
    for position in (10..whole.len()).filter(|&position| position != whole.len() - 9) {
        let mut damaged = whole.clone();
        damaged[position] ^= 0x10;
        assert!(refusal(&damaged).contains("the gzip file is"), "{position}");
    }
    assert!(refusal(&[&whole[..], &whole[..20]].concat()).ends_with("is truncated"));
    assert!(refusal(TEA.as_bytes()).ends_with("is no gzip file"));
    assert!(refusal(b"\x28\xb5\x2f\xfd").contains("packed with zstd"));
}

/// The two logs were written by nginx 1.22. For the second, `open_file_cache` was on, which serves deleted files.
#[test]
fn the_shipped_config_reads_the_access_log_of_nginx() {
    let log = include_str!("fixtures/nginx/webdav.log");
    let (old, new) = log.split_at(log.match_indices('\n').nth(3).unwrap().0 + 1);
    let folder = Folder::with("stale.log", include_str!("fixtures/nginx/stale-cache.log"));
    folder.write("access.log.1.gz", gzip(old)).write("access.log", new);
    let measure = |files| folder.run(&format!("measure efsm/resource.toml {files} --config configs/nginx.toml --json"));

    let ran = measure("access.log.1.gz access.log --join --fail-under 100").exits(0);
    assert_eq!((ran.verdicts().len(), &ran.json()["skipped_lines"]), (3, &json!(5)));
    measure("access.log access.log.1.gz --join").exits(2).says("the time goes backwards: `01/Jan/2027");
    assert_eq!(measure("stale.log").exits(1).says("server_error").verdicts(), ["fail", "fail"]);
}

#[test]
fn the_dates_of_an_access_log_are_times_of_a_model_with_clocks() {
    let measure = |second: &str| {
        let log =
            format!("time,input,output,level\n31/Dec/2026:23:59:59 +0000,press,light,dim\n{second},press,light,bright");
        Folder::with("t.csv", log).run("measure efsm/lamp.toml t.csv --time-unit 1s")
    };
    measure("01/Jan/2027:01:00:01 +0100").says("light(bright)! at 2").says("0 passed, 1 inconclusive");
    measure("01/Jan/2027:01:00:02 +0100").says("light(bright)! at 3").says("0 passed, 1 failed");
}
