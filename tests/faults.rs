//! `-c faults`, and the diagnosis of failed tests.

mod common;

use common::{Folder, items};
use obscov::{Event, Model, Options, Result, RunOptions, System, Verdict};
use serde_json::Value;

const DOOR: &str = "templates/init/model.toml";

/// The status of each fault of `model`, which is the text of a TOML file, in the suite that is generated for it.
fn generated(model: &str) -> Value {
    Folder::with("m.toml", model).json("generate m.toml -c faults")
}

#[track_caller]
fn item<'a>(result: &'a Value, name: &str) -> &'a Value {
    let all = result["criteria"][0]["items"].as_array().unwrap();
    all.iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("no `{name}` among {all:#?}"))
}

#[track_caller]
fn expect(result: &Value, statuses: &[(&str, &str)]) {
    for (name, status) in statuses {
        assert_eq!(item(result, name)["status"], *status, "{name}");
    }
}

/// Lines of JSON from words such as `enter?7 click!`, whose one argument is called `argument`.
fn log(words: &str, argument: impl Fn(&str) -> &'static str) -> String {
    let line = |word: &str| {
        let (name, value) = word.split_once(['?', '!']).unwrap();
        let event = if word.contains('?') { Event::input(name) } else { Event::output(name) };
        let value = value.parse::<i64>().map_or(Value::from(value), Value::from);
        (if value == "" { event } else { event.arg(argument(name), value) }).to_json() + "\n"
    };
    words.split(' ').map(line).collect()
}

fn door_log(words: &str) -> String {
    log(words, |name| if name == "enter" { "code" } else { "tries_left" })
}

#[test]
fn a_suite_detects_every_fault_and_measures_as_it_was_planned() {
    let folder = Folder::new();
    let planned = folder.json(&format!("generate {DOOR} -c faults -c edges -o s.jsonl"));
    assert!(items(&planned, "uncovered").is_empty() && items(&planned, "unknown").is_empty());
    expect(&planned, &[("unlock: misses = 0 dropped", "covered"), ("refuse@open:enter: missing", "covered")]);
    assert_eq!(item(&planned, "unlock: misses = 0 dropped")["source"], format!("{DOOR}:29"));

    let measured = folder.json(&format!("measure {DOOR} s.jsonl -c faults -c edges"));
    assert_eq!(items(&measured, "covered"), items(&planned, "covered"));
    let again = folder.json(&format!("generate {DOOR} -c faults -c edges -o again.jsonl --threads 1"));
    assert_eq!((again, folder.read("again.jsonl")), (planned, folder.read("s.jsonl")));
}

#[test]
fn names_outlive_a_change_of_layout() {
    let folder = Folder::new();
    folder.write("m.toml", format!("\n\n{}", folder.read(DOOR).replace("misses = 0\"", "misses=0 ;\"")));
    let names = |model| folder.run(&format!("generate {model} -c faults --json")).items("covered");
    assert_eq!(names("m.toml"), names(DOOR));
}

#[test]
fn a_log_gets_a_score_and_further_tests_complete_it() {
    let folder = Folder::with("old.jsonl", door_log("enter?1 buzz!2 enter?7 click! shut?"));
    let score = folder.json(&format!("measure {DOOR} old.jsonl -c faults"));
    expect(&score, &[("unlock: emit click dropped", "covered"), ("unlock: misses = 0 dropped", "uncovered")]);

    let added = folder.json(&format!("generate {DOOR} -c faults --after old.jsonl -o new.jsonl"));
    assert_eq!(item(&added, "unlock: emit click dropped")["test"], "old.jsonl");
    folder.run(&format!("measure {DOOR} old.jsonl new.jsonl -c faults --fail-under 100")).exits(0);

    let only = folder.json(&format!("generate {DOOR} -c faults --only '*misses = 0 dropped'"));
    assert_eq!((items(&only, "covered"), &only["suite"]["steps"]), (vec!["unlock: misses = 0 dropped"], &4.into()));
}

#[test]
fn an_answer_that_was_not_seen_detects_nothing() {
    for (words, status) in [("enter?7", "uncovered"), ("enter?7 buzz!2", "uncovered"), ("enter?7 click!", "covered")] {
        let result = Folder::with("l.jsonl", door_log(words)).run(&format!("measure {DOOR} l.jsonl -c faults --json"));
        expect(&result.json(), &[("unlock: emit click dropped", status)]);
    }
}

#[test]
fn every_test_begins_with_the_preamble() {
    let folder = Folder::with("first.jsonl", door_log("enter?7 click!"));
    let result = folder.json(&format!("generate {DOOR} -c faults --preamble first.jsonl --postamble -o s.jsonl"));
    expect(&result, &[("unlock: misses = 0 dropped", "covered")]);
    let lines = Vec::from_iter(folder.read("s.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert!(lines.chunk_by(|a, b| a["test"] == b["test"]).all(|test| test[0]["args"]["code"] == 7));
}

#[test]
fn a_missing_check_needs_a_refusal() {
    let model = "variables.ok = 'bool'\ninputs = { login = {}, read = {} }\noutputs = { data = {}, denied = {} }
        [[edge]]\nname = 'in'\ninput = 'login'\nupdate = 'ok = true'
        [[edge]]\nname = 'get'\ninput = 'read'\nguard = 'ok'\noutput = 'data'\n";
    let open = generated(model);
    expect(&open, &[("get: ok dropped", "infeasible")]);
    assert!(item(&open, "get: ok dropped")["cause"].as_str().unwrap().contains("unspecified"));
    let refusing = generated(&format!("{model}[[edge]]\ninput = '*'\nguard = 'else'\noutput = 'denied'"));
    expect(&refusing, &[("get: ok dropped", "covered")]);
    assert!(
        !items(&refusing, "infeasible").concat().contains(":login"),
        "the `else` of `login` is no code of any system"
    );
}

#[test]
fn constants_functions_and_literals_have_slips() {
    let result = generated(
        "variables = { n = '0..3', mode = ['slow', 'fast'] }\ninputs.go = {}\noutputs.show = { n = '0..9' }
        functions = 'int twice(int k) { return k + k; }'
        edge = [{ name = 'e', input = 'go', update = 'n = 3 % 4; mode = fast', output = 'show(mode == fast ? twice(2) : n)' }]",
    );
    let covered = ["twice: k + k becomes k - k", "e: twice(2) becomes twice(3)", "e: mode = fast becomes mode = slow"];
    expect(&result, &covered.map(|name| (name, "covered")));
    expect(&result, &[("e: 3 % 4 becomes 3 % 3", "infeasible")]);
}

#[test]
fn a_fault_behind_a_choice_is_covered_only_if_every_choice_shows_it() {
    let result = generated(
        "variables.n = '0..1'\ninputs = { toss = {}, ask = {} }\noutputs = { heads = {}, tails = {}, is = { n = '0..1' } }
        edge = [
            { name = 'h', input = 'toss', update = 'n = 1', output = 'heads' },
            { name = 't', input = 'toss', update = 'n = 1', output = 'tails' },
            { name = 'a', input = 'ask', output = 'is(n)' },
        ]",
    );
    expect(&result, &[("h: n = 1 dropped", "possible"), ("h: emit heads becomes emit tails", "infeasible")]);
    expect(&result, &[("h: missing", "infeasible"), ("a: emit is(n) dropped", "covered")]);
}

#[test]
fn a_network_is_followed_through_its_own_steps() {
    let result = generated(
        "variables.n = '0..2'\nchannels.job = {}\ninputs.go = {}\noutputs.done = { n = '0..2' }
        process.Front.edge = [{ name = 'pass', input = 'go', sync = 'job!' }]
        [process.Back]\ninitial = 'idle'
        edge = [
            { name = 'take', from = 'idle', to = 'busy', sync = 'job?', update = 'n = (n + 1) % 3' },
            { name = 'end', from = 'busy', to = 'idle', output = 'done(n)' },
        ]",
    );
    assert!(items(&result, "uncovered").is_empty() && items(&result, "possible").is_empty());
    expect(&result, &[("Back.take: (n + 1) % 3 becomes (n + 1) % 4", "covered"), ("Back.end: missing", "covered")]);
}

#[test]
fn a_wide_argument_is_tried_where_a_comparison_turns() {
    let result = generated(
        "variables.held = '0..1000000'\ninputs = { put = { n = '5..1000000' }, take = { n = '0..1000000' } }
        outputs = { yes = {}, no = {} }\ninitial = 'empty'
        edge = [
            { name = 'p', from = 'empty', to = 'full', input = 'put', update = 'held = n' },
            { name = 't', from = 'full', to = 'gone', input = 'take', guard = '2 * n <= held + 777', output = 'yes' },
            { name = 'r', from = 'full', to = 'gone', input = 'take', guard = 'else', output = 'no' },
        ]",
    );
    expect(
        &result,
        &[
            ("t: 2 * n <= held + 777 becomes 2 * n < held + 777", "covered"),
            ("t: held + 777 becomes held + 778", "covered"),
        ],
    );
}

#[test]
fn clock_bounds_move_by_one() {
    let folder = Folder::with(
        "m.toml",
        "variables.x = 'clock'\ninputs.go = {}\noutputs.ring = {}\ninitial = 'a'\nlocation.b.invariant = 'x <= 3'
        edge = [
            { name = 'set', from = 'a', to = 'b', input = 'go', update = 'x = 0' },
            { name = 'bell', from = 'b', to = 'c', guard = 'x >= 2', output = 'ring' },
        ]",
    );
    let result = folder.json("generate m.toml -c faults -o s.jsonl");
    expect(&result, &[("bell: missing", "covered"), ("set: x = 0 dropped", "covered")]);
    expect(&result, &[("bell: x >= 2 becomes x >= 1", "possible"), ("b: x <= 3 becomes x <= 3 + 1", "possible")]);
    expect(&result, &[("bell: x >= 2 becomes x >= 3", "infeasible"), ("b: x <= 3 becomes x <= 3 - 1", "infeasible")]);
    assert_eq!(item(&result, "bell: x >= 2 becomes x >= 3")["proof"], "search", "the solver knows no clock bounds");
    assert!(folder.read("s.jsonl").trim_end().ends_with(r#""quiet":true}"#), "the test waits past the deadline");
    assert_eq!(items(&folder.json("measure m.toml s.jsonl -c faults"), "covered"), items(&result, "covered"));
}

const SESSIONS: &str = "types.Token = 'id[2]'\nvariables.live = 'set of Token'
    inputs = { login = {}, use = { t = 'Token' }, logout = { t = 'Token' } }
    outputs = { token = { t = 'Token' }, ok = {}, denied = {} }
    edge = [
        { name = 'in', input = 'login', select.f = 'Token', guard = '!(f in live)', update = 'live = live | {f}', output = 'token(f)' },
        { name = 'use', input = 'use', guard = 't in live', output = 'ok' },
        { name = 'out', input = 'logout', guard = 't in live', update = 'live = live - {t}', output = 'ok' },
        { name = 'no', input = '*', guard = 'else', output = 'denied' },
    ]";

#[test]
fn only_the_old_name_shows_that_a_name_was_not_revoked() {
    const KEPT: &str = "out: live = live - {t} dropped";
    for (ending, is_covered) in
        [("use?a denied!", true), ("use?x denied! use?y denied!", false), ("login? token!b use?b ok!", false)]
    {
        let trace = log(&format!("login? token!a use?a ok! logout?a ok! {ending}"), |_| "t");
        let result =
            Folder::with_files(&[("m.toml", SESSIONS), ("l.jsonl", &trace)]).json("measure m.toml l.jsonl -c faults");
        expect(&result, &[("use: emit ok dropped", "covered")]);
        assert_eq!(item(&result, KEPT)["status"] == "covered", is_covered, "{ending}");
    }
    expect(&generated(SESSIONS), &[(KEPT, "covered")]);
}

#[test]
fn other_formats_have_faults_too() {
    let mealy = "digraph { __start0 -> a; a -> b [label=\"i/x\"]; b -> a [label=\"i/y\"]; }";
    let folder = Folder::with_files(&[("m.dot", mealy), ("m.aut", "des (0, 2, 2)\n(0, \"i?\", 1)\n(1, \"x!\", 0)\n")]);
    for model in ["m.dot", "m.aut", "examples/door/door.json"] {
        let result = folder.json(&format!("generate {model} -c faults"));
        assert!(items(&result, "covered").len() > 3 && result["complete"] == true, "{model}");
        assert!(items(&result, "uncovered").is_empty(), "{model}");
    }
    let uppaal = "chan go, done; int n;
        process P() { state a, b; init a; trans a -> b { sync go?; assign n = 1; }, b -> a { guard n == 1; sync done!; }; }
        system P;";
    let result = Folder::with("m.xta", uppaal).json("generate m.xta --system P -c faults");
    expect(&result, &[("P.a->b: n = 1 dropped", "covered"), ("P.b->a: n == 1 dropped", "infeasible")]);
}

#[test]
fn a_graphwalker_counter_is_followed_past_where_it_saturates() {
    let model = r#"{"models":[{"name":"M","startElementId":"v0","actions":["n = 0;"],
        "vertices":[{"id":"v0","name":"v_A"},{"id":"v1","name":"v_B"}],
        "edges":[{"id":"e0","name":"e_Add","sourceVertexId":"v0","targetVertexId":"v0","actions":["n++;"]},
                 {"id":"e1","name":"e_Go","sourceVertexId":"v0","targetVertexId":"v1","guard":"n >= 1"}]}]}"#;
    for (adds, status) in [(1, "covered"), (2, "uncovered")] {
        let trace = log(&format!("v_A? {}e_Go? v_B!", "e_Add? v_A! ".repeat(adds)), |_| "");
        let result =
            Folder::with_files(&[("m.json", model), ("l.jsonl", &trace)]).json("measure m.json l.jsonl -c faults");
        expect(&result, &[("e_Go: n >= 1 becomes n >= 2", status)]);
    }
}

#[test]
fn a_model_error_is_reported_and_no_fault_is_proved_on_it() {
    let model = "variables.n = '0..3'\ninputs.up = {}\nedge = [{ input = 'up', update = 'n++' }]";
    Folder::with("m.toml", model).run("generate m.toml -c faults").exits(2).says("out of its range");
}

#[test]
fn a_failure_is_diagnosed_and_tests_that_pass_narrow_it_down() {
    let failing = door_log("enter?1 buzz!2 enter?7 click! shut? enter?1 buzz!1");
    let passing = door_log("enter?7 click! shut? enter?1 buzz!2");
    let folder = Folder::with_files(&[("bad.jsonl", &failing), ("good.jsonl", &passing)]);
    let suspects = |traces| {
        let result = folder.run(&format!("measure {DOOR} {traces} --json")).exits(1).json();
        let named = result["tests"][0]["story"]["suspects"].as_array().unwrap().iter();
        Vec::from_iter(named.map(|suspect| suspect["fault"].as_str().unwrap().to_owned()))
    };
    assert_eq!(suspects("bad.jsonl"), ["unlock: misses = 0 dropped", "unlock: misses = 0 becomes misses = 1"]);
    assert_eq!(suspects("bad.jsonl good.jsonl"), ["unlock: misses = 0 dropped"]);

    let sentence = "the system behaves as if `misses = 0` were missing in `unlock`";
    folder.run(&format!("measure {DOOR} bad.jsonl good.jsonl --junit j.xml --html h.html")).exits(1).says(sentence);
    assert!(folder.read("j.xml").contains("were missing") && folder.read("h.html").contains("were missing"));
}

#[test]
fn a_late_output_is_diagnosed() {
    let late = r#"{"time":0,"input":"press"}
        {"time":0,"output":"light","args":{"level":"dim"}}
        {"time":12.5,"output":"light","args":{"level":"dark"}}"#;
    let ran = Folder::with("l.jsonl", late).run("measure efsm/lamp.toml l.jsonl").exits(1);
    ran.says("`since_press <= 12` were `since_press <= 12 + 1` in `dim`");
}

/// The door of `init`, which may forget to reset its count.
#[derive(Default)]
struct Door {
    is_open: bool,
    misses: u8,
    forgets: bool,
}

impl System for Door {
    fn reset(&mut self) -> Result<Vec<Event>> {
        *self = Door { forgets: self.forgets, ..Door::default() };
        Ok(Vec::new())
    }

    fn input(&mut self, input: &Event) -> Result<Vec<Event>> {
        Ok(match (input.input.as_deref(), self.is_open) {
            (Some("enter"), false) if input.args["code"] == 7 && self.misses < 3 => {
                (self.is_open, self.misses) = (true, if self.forgets { self.misses } else { 0 });
                vec![Event::output("click")]
            }
            (Some("enter"), false) => {
                self.misses = 3.min(self.misses + 1);
                vec![Event::output("buzz").arg("tries_left", 3 - self.misses)]
            }
            (Some("shut"), true) => {
                self.is_open = false;
                Vec::new()
            }
            _ => vec![Event::output("beep")],
        })
    }
}

#[test]
fn faults_steer_a_run_on_the_fly() {
    let options = Options { criteria: vec!["faults".into(), "edge-pairs".into()], ..Options::default() };
    let coverage = Model::load(DOOR).unwrap().coverage(&options).unwrap();
    let run = |forgets| coverage.run(&mut Door { forgets, ..Door::default() }, &RunOptions::default()).unwrap().report;
    let right = run(false);
    assert!(right.passed() && right.below(100.0).next().is_none());

    let wrong = run(true);
    let failed = wrong.tests().iter().find(|test| test.verdict == Verdict::Fail).unwrap();
    assert!(
        failed.story.as_ref().unwrap().suspects.iter().any(|suspect| suspect.fault == "unlock: misses = 0 dropped")
    );
}

#[test]
fn the_criterion_is_a_file_like_any_other() {
    let folder =
        Folder::with_files(&[("mine.toml", "faults = true"), ("mixed.toml", "faults = true\naccepting = ['a']")]);
    assert_eq!(folder.json(&format!("generate {DOOR} -c mine.toml"))["criteria"][0]["name"], "mine");
    folder.run(&format!("generate {DOOR} -c mine.toml -c faults")).exits(2).says("only one criterion");
    folder.run(&format!("generate {DOOR} -c mixed.toml")).exits(2).says("mixed.toml:1:1");
}

/// The suspects of the one failing test in `log`.
fn suspects(model: &str, log: &str) -> Vec<String> {
    let result =
        Folder::with_files(&[("m.toml", model), ("l.jsonl", log)]).run("measure m.toml l.jsonl --json").exits(1).json();
    let named = result["tests"][0]["story"]["suspects"].as_array().into_iter().flatten();
    named.map(|suspect| suspect["fault"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_diagnosis_follows_opaque_names() {
    let found = suspects(SESSIONS, &log("login? token!a logout?a ok! use?x denied! use?a ok!", |_| "t"));
    assert!(found.contains(&"out: live = live - {t} dropped".to_owned()), "{found:?}");
    let found = suspects(SESSIONS, &log("login? token!a use?x ok!", |_| "t"));
    assert!(found.contains(&"use: t in live dropped".to_owned()), "{found:?}");
}

#[test]
fn a_value_outside_its_type_is_explained_only_by_that_value() {
    let model = "variables.n = '0..2'\ninputs.up = {}\noutputs.show.v = '0..2'
        edge = [{ name = 'up', input = 'up', update = 'if (n < 2) n++', output = 'show(n)' }]";
    assert_eq!(suspects(model, &log("up? show!-1", |_| "v")), ["up: n++ becomes n--"]);
    assert!(suspects(model, &log("up? show!77", |_| "v")).is_empty());
}

#[test]
fn a_constant_of_the_code_has_slips_too() {
    let result = generated(
        "functions = 'const int LIMIT = 5;'\ninputs.put.n = '0..9'\noutputs = { yes = {}, no = {} }
        edge = [{ name = 'y', input = 'put', guard = 'n <= LIMIT', output = 'yes' }, { input = 'put', guard = 'else', output = 'no' }]",
    );
    expect(&result, &[("y: n <= LIMIT becomes n <= LIMIT + 1", "covered")]);
}

#[test]
fn a_wrong_update_may_need_a_refusal_too() {
    let result = generated(
        "variables.n = '0..1'\ninputs = { pay = {}, ride = {} }\noutputs.go = {}
        edge = [{ input = 'pay', update = 'n = 1' }, { name = 'r', input = 'ride', guard = 'n == 1', update = 'n = 0', output = 'go' }]",
    );
    assert!(item(&result, "r: n = 0 dropped")["cause"].as_str().unwrap().contains("unspecified"));
}

const BUTTON: &str = "variables.x = 'clock'\ninputs.press = {}\noutputs = { quick = {}, slow = {} }
    edge = [{ name = 'q', input = 'press', guard = 'x < 99', output = 'quick' }, { input = 'press', guard = 'else', output = 'slow' }]";

#[test]
fn a_test_waits_only_where_it_must() {
    let folder = Folder::with("m.toml", BUTTON);
    folder.run("generate m.toml -c faults --only 'q: emit quick dropped' -o -").exits(0).says(r#""time":0,"input""#);
}

#[test]
fn a_tolerance_hides_a_slip_that_is_smaller() {
    let folder =
        Folder::with_files(&[("m.toml", BUTTON), ("l.jsonl", r#"{"time":99,"input":"press","output":"slow"}"#)]);
    for (tolerance, is_covered) in [(0.0, true), (0.1, false)] {
        let result = folder.json(&format!("measure m.toml l.jsonl -c faults --tolerance {tolerance}"));
        assert_eq!(item(&result, "q: x < 99 becomes x <= 99")["status"] == "covered", is_covered);
    }
}

#[test]
fn more_faults_than_the_memory_limit_holds_are_refused() {
    let edges = (0..200).map(|from| format!("s{from} -> s{} [label=\"i/x\"];", (from + 1) % 200));
    let folder = Folder::with("m.dot", format!("digraph {{ __start0 -> s0; {} }}", String::from_iter(edges)));
    folder.run("generate m.dot -c faults --memory-limit 10").exits(2).says("memory limit").says("`--only`");
}

#[test]
fn a_wide_select_does_not_hold_up_a_diagnosis() {
    let model = "inputs.go = {}\noutputs = { yes = {}, no = {} }
        edge = [{ name = 'e', input = 'go', select.n = '0..49999', guard = 'n == 7', output = 'yes' }]";
    assert_eq!(suspects(model, &log("go? no!", |_| "")), ["e: emit yes becomes emit no"]);
}
