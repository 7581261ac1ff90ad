//! Test purposes: as criteria, and with `synthesize`, `audit` and `run --purpose`.

mod common;

use std::path::Path;

use common::{Folder, Ran};
use serde_json::{Value, json};

const SERVED: &str = r#"
kind = "purpose"
accepting = ["served"]
refusing = ["short"]
rule = [
    { from = "start", to = "short", when = "output(more_money)" },
    { from = "start", to = "served", when = "output(drink)" },
]"#;

/// A purpose that accepts once each of `steps` has held, in turn.
fn sequence(steps: &[&str]) -> String {
    let location = |position: usize| if position == 0 { "start".to_owned() } else { format!("s{position}") };
    let rule = |(position, when): (usize, &&str)| {
        format!("[[rule]]\nfrom = '{}'\nto = '{}'\nwhen = '{when}'\n", location(position), location(position + 1))
    };
    let rules: String = steps.iter().enumerate().map(rule).collect();
    format!("kind = 'purpose'\naccepting = ['{}']\n{rules}", location(steps.len()))
}

fn folder(model: &str, purpose: &str) -> Folder {
    let folder = Folder::with("m.toml", model);
    folder.write("p.toml", purpose);
    folder
}

fn drinks() -> Folder {
    folder(include_str!("../efsm/drinks.toml"), SERVED)
}

/// Both engines must agree.
fn is_feasible(model: &str, purpose: &str) -> bool {
    let folder = folder(model, purpose);
    let [explicit, symbolic] = ["explicit", "symbolic"].map(|engine| {
        folder.run(&format!("generate m.toml -c p.toml --json --engine {engine}")).exits(0).items("covered")
    });
    assert_eq!(explicit, symbolic);
    !explicit.is_empty()
}

const BURST: &str = r#"
variables.done = "bool"
inputs.go = {}
outputs.say = { n = "0..3" }
edge = [{ name = "burst", input = "go", guard = "!done", update = "done = true; emit say(1); emit say(2)" }]"#;

#[test]
fn a_purpose_takes_one_turn_for_each_action() {
    assert!(is_feasible(BURST, &sequence(&["input(go)", "say.n == 1", "say.n == 2"])));
    assert!(!is_feasible(BURST, &sequence(&["say.n == 2", "say.n == 1"])));
    assert!(!is_feasible(BURST, &sequence(&["input(go) && output(say)"])));
}

#[test]
fn edges_and_the_new_state_show_at_the_last_turn() {
    assert!(is_feasible(BURST, &sequence(&["say.n == 1 && !done", "say.n == 2 && done && edge(burst)"])));
    assert!(!is_feasible(BURST, &sequence(&["say.n == 1 && (done || edge(burst))"])));
}

#[test]
fn a_purpose_does_not_see_the_concrete_inputs_of_a_refinement() {
    let model = include_str!("../efsm/drinks-coins.toml");
    assert!(is_feasible(model, SERVED));

    let aut = "des (0, 4, 3)\n(0, prompt, 1)\n(0, \"c.*?\", 2)\n(1, ACCEPT, 1)\n(2, REFUSE, 2)";
    folder(model, "").write("p.aut", aut).run("generate m.toml -c p.aut --fail-under 100").exits(0);
}

#[test]
fn a_refused_test_does_not_cover_a_purpose_but_covers_other_criteria() {
    let log = r#"{"input":"money","args":{"amount":1},"output":"more_money"}
        {"input":"money","args":{"amount":1},"output":"prompt"}
        {"input":"choose","args":{"kind":"tea"},"output":"drink"}"#;
    let ran = drinks().write("t.jsonl", log).run("measure m.toml t.jsonl -c p.toml -c tags --json").exits(0);
    assert_eq!(ran.items("uncovered"), ["served"]);
    assert_eq!(ran.json()["criteria"][1]["items"][0]["status"], "covered");
}

#[test]
fn a_mistaken_purpose_is_refused_with_its_place() {
    let folder = drinks();
    for (name, text, message) in [
        ("p.toml", SERVED.replace("kind = \"purpose\"", "").as_str(), "only a test purpose can refuse"),
        ("p.toml", &SERVED.replace("[\"short\"]", "[\"served\"]"), "both accepts and refuses"),
        ("p.aut", "des (0, 2, 2)\n(0, drinc, 1)\n(1, ACCEPT, 1)", "did you mean `drink`"),
        ("p.aut", "des (0, 2, 2)\n(0, \"money(9)\", 1)\n(1, ACCEPT, 1)", "p.aut:2:1"),
        ("p.aut", "des (0, 1, 2)\n(0, drink, 1)", "one that accepts"),
    ] {
        folder.write(name, text).run(&format!("synthesize m.toml {name}")).exits(2).says(message);
    }
    folder.run("synthesize m.toml observers/edges.toml").exits(2).says("not a test purpose");
    let criterion = sequence(&["quiet"]).replace("kind = 'purpose'", "");
    folder
        .write("q.toml", criterion)
        .run("measure m.toml q.toml -c q.toml")
        .exits(2)
        .says("only a test purpose can name");
}

#[test]
fn an_aut_purpose_means_what_the_observer_does() {
    let aut = "des (0, 5, 3)\n(0, \"more_.*!\", 2)\n(0, \"drink(_)\", 1)\n(0, *, 0)\n(1, ACCEPT, 1)\n(2, REFUSE, 2)";
    let folder = drinks();
    folder.write("p.aut", aut).run("generate m.toml -c p.aut --fail-under 100").exits(0);
    let [ours, theirs] =
        ["p.toml", "p.aut"].map(|file| folder.run(&format!("synthesize m.toml {file} --complete --json")));
    assert_eq!(ours.json(), theirs.json());
}

#[test]
fn a_star_stands_for_every_other_action() {
    let aut = |amount| {
        format!("des (0, 5, 4)\n(0, \"money({amount})?\", 1)\n(0, *, 3)\n(1, prompt, 2)\n(1, *, 3)\n(2, ACCEPT, 2)")
    };
    drinks().write("p.aut", aut(3)).run("synthesize m.toml p.aut").exits(0).says("money(3)?");
    drinks().write("p.aut", aut(1)).run("synthesize m.toml p.aut").exits(1).says("unreachable");
}

#[test]
fn an_unreachable_purpose_is_reported_and_writes_nothing() {
    let folder = drinks();
    folder.write("p.toml", sequence(&["edge(serve_free)"])).write("case.json", "earlier");
    let ran = folder.run("synthesize m.toml p.toml -o case.json --json").exits(1);
    assert_eq!((&ran.json()["purpose"], folder.read("case.json").as_str()), (&json!("unreachable"), "earlier"));
    folder.run("run m.toml --purpose p.toml -- no-such-adapter").exits(2).says("unreachable");
}

const HIDDEN_CHOICE: &str = r#"
initial = "idle"
inputs = { go = {}, on = {} }
outputs.done = {}
edge = [
    { name = "left", input = "go", to = "ready" },
    { name = "right", input = "go", to = "stuck" },
    { name = "spin", input = "go", to = "busy" },
    { from = "busy" },
    { from = "ready", input = "on", output = "done" },
]"#;

#[test]
fn an_input_that_the_system_may_not_be_ready_for_is_never_sent() {
    folder(HIDDEN_CHOICE, &sequence(&["output(done)"])).run("synthesize m.toml p.toml").exits(1).says("uncontrollable");
}

#[test]
fn silence_is_marked_with_its_causes() {
    let folder = folder(HIDDEN_CHOICE, &sequence(&["input(go)", "at(busy)"]));
    let case = folder.run("synthesize m.toml p.toml --json").exits(0).json();
    assert_eq!(case["transitions"][1]["quiescence"], json!(["waiting", "deadlock", "livelock"]));
    assert_eq!(case["weak"], json!([2]));
}

#[test]
fn names_stay_text_in_every_format() {
    let folder = Folder::with("m.aut", "des (0, 2, 2)\n(0, \"a\"b\\?\", 1)\n(1, \"}; stop é!\", 0)");
    folder.write("p.aut", "des (0, 2, 2)\n(0, \".*!\", 1)\n(1, ACCEPT, 1)");
    folder.run("synthesize m.aut p.aut --format dot").exits(0).says(r#"[label="a\"b\\?"]"#);
    let ttcn = folder.run("synthesize m.aut p.aut --format ttcn3").exits(0).says("pco.send(in0_a_b_:{})").stdout;
    assert!(ttcn.is_ascii() && !ttcn.contains("}; stop"));
    for file in ["case.aut", "case.json"] {
        folder.run(&format!("synthesize m.aut p.aut -o {file}")).exits(0);
        folder.run(&format!("audit m.aut {file}")).exits(0).says("sound and strict");
    }
}

#[test]
fn a_state_is_the_same_with_a_decimal_point() {
    let case = r#"{ "initial": 0.0, "verdicts": { "2": "pass" }, "transitions": [
        { "from": 0, "input": "money", "args": { "amount": 2 }, "to": 1.0 },
        { "from": 1, "output": "prompt", "to": 2.0 }] }"#;
    Folder::with("case.json", case).run("audit efsm/drinks.toml case.json").exits(0).says("sound and strict");
}

#[test]
fn an_audit_finds_each_kind_of_flaw_and_its_correction_has_none() {
    let case = json!({
        "initial": "a",
        "verdicts": { "ok": "pass", "bad": "fail" },
        "transitions": [
            { "from": "a", "input": "money", "args": { "amount": 2 }, "to": "b" },
            { "from": "a", "input": "choose", "args": { "kind": "tea" }, "to": "d" },
            { "from": "b", "output": "prompt", "to": "c" },
            { "from": "b", "quiet": true, "to": "c" },
            { "from": "b", "output": "sold_out", "to": "bad" },
            { "from": "c", "input": "choose", "args": { "kind": "tea" }, "to": "d" },
            { "from": "d", "output": "drink", "to": "ok" },
        ],
    });
    let folder = drinks();
    let result =
        folder.write("c.json", case.to_string()).run("audit m.toml c.json -o fixed.aut --json").exits(1).json();
    let spell = |finding: &Value| ["kind", "state", "event"].map(|key| finding[key].as_str().unwrap()).join(" ");
    let findings: Vec<String> = result["findings"].as_array().unwrap().iter().map(spell).collect();
    assert_eq!(findings, ["unsound a choose(tea)?", "lax b quiet", "lax d drink(coffee)!", "unsound d sold_out!"]);
    folder.run("audit m.toml fixed.aut").exits(0);
}

#[test]
fn a_malformed_case_is_refused_with_its_place() {
    let folder = drinks();
    for (transition, message) in [
        (r#"{"from":0,"input":"money","to":1}"#, "needs a value for each argument"),
        (r#"{"from":0,"output":"promt","to":1}"#, "did you mean `prompt`"),
        (r#"{"from":1,"quiet":true,"to":1}"#, "nothing can leave it"),
        (r#"{"from":0,"to":1}"#, "exactly one of"),
        (r#"{"from":0,"quiet":true}"#, "missing field `to`"),
        (r#"{"from":"#, "expected value"),
    ] {
        let case = format!("{{\"initial\":0,\"verdicts\":{{\"1\":\"pass\"}},\"transitions\":[\n{transition}]}}");
        folder.write("c.json", case).run("audit m.toml c.json").exits(2).says(message).says("c.json:2:");
    }
}

/// `cargo test` builds the examples; `cargo test --test purposes` needs `cargo build --examples` first.
fn play(folder: &Folder, options: &str, answers: &[&str]) -> Ran {
    let adapter = Path::new(env!("CARGO_BIN_EXE_obscov")).with_file_name("examples").join("scripted_adapter");
    let mut command = folder.command(&format!("run m.toml --purpose p.toml --json --quiet-after 30 {options} --"));
    command.arg(adapter).args(answers).output().unwrap().into()
}

const SILENCE: &str = "[]";
const PROMPT: &str = r#"[{"output":"prompt"}]"#;
const SOLD_OUT: &str = r#"[{"output":"sold_out"}]"#;
const DRINK: &str = r#"[{"output":"drink","args":{"kind":$kind}}]"#;

#[test]
fn a_run_loops_while_the_purpose_is_within_reach() {
    assert_eq!(play(&drinks(), "", &[SILENCE, PROMPT, SOLD_OUT, SOLD_OUT, DRINK]).exits(0).verdicts(), ["pass"]);
}

#[test]
fn an_inconclusive_run_is_retried() {
    let (folder, answers) = (drinks(), [SILENCE, PROMPT, SOLD_OUT, SILENCE, PROMPT, DRINK]);
    folder.write(
        "p.toml",
        SERVED.replace("more_money", "sold_out").replace("output(drink)", "output(drink) && credit == 0"),
    );
    folder.write("m.toml", folder.read("m.toml").replace("1..4", "2..2"));
    assert_eq!(play(&folder, "--junit j.xml", &answers).exits(0).verdicts(), ["inconclusive", "pass"]);
    assert!(folder.read("j.xml").contains("errors=\"0\"") && folder.read("j.xml").contains("<skipped"));
    assert_eq!(play(&folder, "--attempts 1", &answers).exits(1).verdicts(), ["inconclusive"]);
}

#[test]
fn a_forbidden_output_fails_the_run() {
    assert_eq!(play(&drinks(), "--no-shrink", &[SILENCE, SOLD_OUT]).exits(1).verdicts(), ["fail"]);
}

#[test]
fn a_purpose_that_only_some_explanations_reach_is_a_weak_pass() {
    assert_eq!(play(&folder(HIDDEN_CHOICE, &sequence(&["edge(left)"])), "", &[]).exits(0).verdicts(), ["weak-pass"]);
}

#[test]
fn the_solver_answers_a_challenge_that_only_the_run_reveals() {
    let model = r#"
        initial = "idle"
        variables.nonce = "0..1000000"
        inputs = { hello = {}, answer = { code = "0..4000000" } }
        outputs = { challenge = { n = "0..1000000" }, open = {} }
        edge = [
            { input = "hello", to = "asked", select = { n = "0..1000000" }, update = "nonce = n", output = "challenge(n)" },
            { from = "asked", to = "in", input = "answer", guard = "code == 3 * nonce + 7", output = "open" },
        ]"#;
    let folder = folder(model, &sequence(&["output(open)"]));
    let answers = [SILENCE, r#"[{"output":"challenge","args":{"n":271828}}]"#, r#"[{"output":"open"}]"#];
    assert_eq!(play(&folder, "--record t.jsonl", &answers).exits(0).verdicts(), ["pass"]);
    assert!(folder.read("t.jsonl").contains("815491"));
    folder.run("synthesize m.toml p.toml").exits(0).says("answer(=v1 * 3 + 7)?");
}

#[test]
fn an_audit_finds_a_lax_output_among_very_many_values() {
    let model = r#"
inputs.ask = {}
outputs.pair = { a = "0..1", b = "0..999999" }
edge = [{ input = "ask", output = "pair(1, 0)" }]"#;
    let case = r#"{ "initial": "a", "verdicts": { "ok": "pass", "bad": "fail" }, "transitions": [
        { "from": "a", "input": "ask", "to": "b" },
        { "from": "b", "output": "pair", "args": { "a": 0 }, "to": "bad" },
        { "from": "b", "output": "pair", "to": "ok" }] }"#;
    let folder = Folder::with_files(&[("m.toml", model), ("case.json", case)]);
    folder.run("audit m.toml case.json").exits(1).says("pair(1, 1)");
}

/// The transitions of a test case, with the verdicts in place of the states that have one. Both of its readable forms must
/// pass the audit.
fn transitions(folder: &Folder, options: &str) -> Vec<String> {
    for file in ["case.aut", "case.json"] {
        folder.run(&format!("synthesize m.toml p.toml -o {file} {options}")).exits(0);
        folder.run(&format!("audit m.toml {file}")).exits(0);
    }
    let summary = folder.run(&format!("synthesize m.toml p.toml {options}")).stdout;
    let lines = summary.lines().filter(|line| line.contains("->"));
    lines.map(|line| Vec::from_iter(line.split_whitespace().skip(1)).join(" ")).collect()
}

fn findings(folder: &Folder, case: &str, options: &str) -> Vec<String> {
    let lines: String = case.lines().map(|line| format!("({})\n", line.trim())).collect();
    folder.write("c.aut", format!("des (0, {}, 9)\n{lines}", case.lines().count()));
    let result = folder.run(&format!("audit m.toml c.aut -o fixed.json --json {options}")).json();
    folder.run(&format!("audit m.toml fixed.json {options}")).exits(0);
    let spell = |finding: &Value| ["kind", "event"].map(|key| finding[key].as_str().unwrap()).join(" ");
    result["findings"].as_array().unwrap().iter().map(spell).collect()
}

fn lamp(purpose: &[&str]) -> Folder {
    folder(include_str!("../efsm/lamp.toml"), &sequence(purpose))
}

const JOB: &str = r#"
initial = "idle"
variables = { t = "clock", u = "clock" }
inputs.go = {}
outputs = { ack = {}, done = {} }
location.asked.invariant = "t <= 3"
location.busy.invariant = "t <= 6"
edge = [
    { input = "go", to = "asked", update = "t = 0" },
    { from = "asked", to = "busy", guard = "t >= 1", output = "ack", update = "u = 0" },
    { from = "busy", to = "idle", guard = "t > 5", output = "done" },
]"#;

#[test]
fn the_timer_runs_on_where_a_window_does_not_count_from_the_last_event() {
    let folder = folder(JOB, &sequence(&["output(done)"]));
    let expected = [
        "go? at 0 -> 1",
        "ack! in [1, 3] keep -> 2",
        "quiet at 3 -> fail",
        "done! in (5, 6] -> pass",
        "quiet at 6 -> fail",
    ];
    assert_eq!(transitions(&folder, ""), expected);
    assert_eq!(folder.json("synthesize m.toml p.toml")["exact"], true);
    let ttcn = folder.run("synthesize m.toml p.toml --format ttcn3 --time-unit 100ms").exits(0);
    ttcn.says("TIME_UNIT := 0.1;").says("TOLERANCE := 0.5;").says("window(5.0, 6.0, 5.0 < heardAt and heardAt <= 6.0");
}

#[test]
fn a_window_that_one_timer_cannot_keep_is_widened_and_the_result_says_so() {
    let folder = folder(&JOB.replace("t > 5", "t > 5 && u >= 3"), &sequence(&["output(done)"]));
    assert!(transitions(&folder, "").contains(&"done! in [3, 5] -> pass".to_owned()));
    assert_eq!(folder.json("synthesize m.toml p.toml")["exact"], false);
    folder.run("audit m.toml case.aut").exits(0).says("not exact");
}

#[test]
fn an_input_waits_for_a_bound_that_matters_only_later() {
    let model = r#"
        initial = "a"
        variables = { t = "clock", u = "clock" }
        inputs = { arm = {}, fire = {} }
        edge = [{ input = "arm", to = "b", update = "u = 0" }, { from = "b", input = "fire", guard = "t >= 500 && u <= 1" }]"#;
    assert_eq!(
        transitions(&folder(model, &sequence(&["input(fire)"])), ""),
        ["arm? at 499 -> 1", "fire? at 1 -> pass"]
    );
}

#[test]
fn a_test_case_does_not_wait_for_ever_for_an_output_that_need_not_come() {
    let folder = folder(&JOB.replace("location.asked.invariant = \"t <= 3\"", ""), &sequence(&["output(ack)"]));
    assert!(transitions(&folder, "").contains(&"quiet at 7 -> inconclusive".to_owned()));
}

#[test]
fn a_purpose_can_ask_for_a_time() {
    let lines = transitions(
        &lamp(&["output(light) && light.level == dark && old(since_press) == 12 && !edge(switch_off)"]),
        "",
    );
    assert!(
        lines.iter().any(|line| line.starts_with("light(dark)! in [10, 12)") && !line.ends_with("pass")),
        "{lines:?}"
    );
    assert!(lines.contains(&"light(dark)! at 12 -> pass".to_owned()), "{lines:?}");

    let folder = lamp(&[]);
    let purpose = "kind = 'purpose'\nclocks = ['age']\naccepting = ['done']\nrule = [
        { from = 'start', to = 'on', when = 'input(press)', reset = ['age'] },
        { from = 'on', to = 'done', when = 'input(press) && age == 5' }]";
    assert!(transitions(folder.write("p.toml", purpose), "").contains(&"press? at 5 -> 4".to_owned()));
}

#[test]
fn an_audit_finds_windows_and_timeouts_that_are_too_narrow_or_too_wide() {
    let folder = lamp(&[]);
    let audit =
        |rest: &str| findings(&folder, &format!("0, press?, 1\n1, \"light(dim)! at 0\", 2\n3, PASS, 3\n{rest}"), "");
    assert_eq!(audit("2, \"light(dark)! in [10, 12]\", 3"), [""; 0]);
    assert_eq!(
        audit("2, \"light(dark)! in (10, 13]\", 3"),
        ["lax light(dark)! in (12, 13]", "unsound light(dark)! at 10"]
    );
    assert_eq!(audit("2, \"light(dark)! in [10, 11]\", 3"), ["unsound quiet at 11"]);
    assert_eq!(audit("2, \"light(dark)! in [10, 12]\", 3\n2, quiet at 12, 3"), ["lax quiet at 12"]);
    assert_eq!(audit("2, press? at 11, 3"), ["unsound light(dark)! in [10, 11]"]);
    assert_eq!(audit("2, \"light(dark)! in [10, 12]\", 3\n2, press? at 13, 3"), ["lax press? at 13"]);
    assert_eq!(audit("2, \"light(dark)! in [10, inf)\", 3"), ["lax quiet", "lax light(dark)! in (12, 13]"]);
}

const TOKEN: &str = r#"
initial = "idle"
variables.token = "int"
inputs = { login = {}, fetch = { key = "int" } }
outputs = { granted = { token = "int" }, data = { owner = "int" } }
edge = [
    { input = "login", to = "in", select = { t = "int" }, guard = "t != 0", update = "token = t", output = "granted(t)" },
    { from = "in", to = "idle", input = "fetch", guard = "key == token", output = "data(key)", update = "token = 0" },
]"#;

#[test]
fn a_test_case_echoes_any_number_that_the_system_has_chosen() {
    let folder = folder(TOKEN, &sequence(&["output(data)"]));
    let expected =
        ["login? -> 1", "granted(?v1)! if v1 != 0 -> 2", "fetch(=v1)? -> 3", "data(?v2)! if v2 == v1 -> pass"];
    assert_eq!(transitions(&folder, ""), expected);
    folder.run("synthesize m.toml p.toml --format ttcn3").exits(0).says("v1 := got0.p_token;").says("{ p_key := v1 }");
}

#[test]
fn an_audit_checks_conditions_and_computed_inputs() {
    let folder = folder(TOKEN, "");
    let audit = |condition: &str, sent: &str, answer: &str| {
        let case = format!(
            "0, login?, 1\n1, \"granted(?t)! if {condition}\", 2\n2, \"fetch({sent})?\", 3\n3, \"{answer}\", 4\n4, PASS, 4"
        );
        findings(&folder, &case, "")
    };
    assert_eq!(audit("t != 0", "=t", "data(?u)! if u == t"), [""; 0]);
    assert_eq!(audit("t >= 0", "=t", "data(?u)! if u == t"), ["lax granted(0)!", "unsound granted(?v1)! if v1 < 0"]);
    assert_eq!(audit("t != 0", "7", "data(7)!"), ["unsound fetch(7)?"]);
    assert_eq!(audit("t != 0", "=t", "data(_)!"), ["lax data(0)!"]);
}

#[test]
fn malformed_times_and_formulas_are_refused_with_their_place() {
    for (model, label, message) in [
        (JOB, "quiet", "needs a time"),
        (JOB, "ack! in [3, 1]", "no time lies in"),
        (JOB, "ack! at -1", "expected a time"),
        (JOB, "go? in [1, 2]", "only an output has a window"),
        (TOKEN, "login? at 1", "the model has no clocks"),
        (TOKEN, "fetch(=t)?", "not every way here binds it"),
        (TOKEN, "granted(?t)! if t +", "in a formula"),
        (TOKEN, "granted(=1)!", "not computed"),
        (TOKEN, "login? if 1", "cannot have a condition"),
    ] {
        let folder = folder(model, "");
        folder.write("c.aut", format!("des (0, 1, 2)\n(0, \"{label}\", 1)"));
        folder.run("audit m.toml c.aut").exits(2).says(message).says("c.aut:2:");
    }
}

const DOORBELL: &str = r#"
initial = "idle"
inputs = { ring = {}, hang_up = {} }
outputs.answer = {}
edge = [
    { input = "ring", to = "talking", output = "answer" },
    { input = "ring", to = "ignored" },
    { from = ["talking", "ignored"], input = "hang_up", to = "idle" },
]"#;
const ANSWER: &str = r#"[{"output":"answer"}]"#;

#[test]
fn a_purpose_can_name_silence() {
    let folder = folder(DOORBELL, &sequence(&["input(ring)", "quiet && at(ignored)"]));
    assert!(transitions(&folder, "").contains(&"quiet -> pass".to_owned()));
    assert_eq!(play(&folder, "", &[SILENCE, ANSWER, SILENCE, SILENCE]).exits(0).verdicts(), ["pass"]);
    folder.run("generate m.toml -c p.toml").exits(2).says("names silence");

    let status = |log: &str| {
        folder.write("t.jsonl", log).json("measure m.toml t.jsonl -c edges -c p.toml")["criteria"][1]["items"][0]
            ["status"]
            .clone()
    };
    assert_eq!(status("{\"input\":\"ring\"}\n{\"quiet\":true}"), "covered");
    assert_eq!(status("{\"input\":\"ring\"}"), "unknown");

    let aut = "des (0, 4, 4)\n(0, ring, 1)\n(1, quiet, 2)\n(1, *, 3)\n(2, ACCEPT, 2)";
    folder.write("p.aut", aut).run("synthesize m.toml p.aut").exits(0).says("-> pass").says("-> inconclusive");
    folder
        .write("p.toml", sequence(&["quiet && output(answer)"]))
        .run("synthesize m.toml p.toml")
        .exits(1)
        .says("unknown");
}

#[test]
fn silence_fires_no_rule_that_does_not_name_it() {
    let purpose = "kind = 'purpose'\naccepting = ['a']\nrule = [
        { from = 'start', to = 'rung', when = 'input(ring)' },
        { from = 'rung', to = 'a', when = '!input(hang_up) && !output(answer) && !input(ring)' },
        { from = 'rung', to = 'rung', when = 'quiet' }]";
    let model =
        DOORBELL.replace(r#"{ input = "ring", to = "talking", output = "answer" },"#, "").replace("\"talking\", ", "");
    folder(&model, purpose).run("synthesize m.toml p.toml").exits(1).says("unreachable");
}

#[test]
fn a_postamble_follows_a_provisional_pass() {
    let folder = folder(DOORBELL, &sequence(&["output(answer)"]));
    assert!(
        transitions(&folder, "--postamble").ends_with(&["hang_up? -> pass".to_owned(), "hang_up? -> 0".to_owned()])
    );
    assert_eq!(folder.json("synthesize m.toml p.toml --postamble")["provisional"], json!({ "2": "pass" }));

    let ran = play(&folder, "--postamble --record t.jsonl", &[SILENCE, ANSWER, SILENCE]).exits(0);
    assert!(folder.read("t.jsonl").contains("hang_up") && ran.json()["tests"][0]["provisional"].is_null());
    assert_eq!(play(&folder, "--postamble --no-shrink", &[SILENCE, ANSWER, ANSWER]).exits(1).verdicts(), ["fail"]);

    let early = "0, ring?, 1\n1, answer!, 2\n1, quiet, 3\n3, hang_up?, 0\n2, PASS, 2";
    assert_eq!(findings(&folder, early, ""), [""; 0]);
    assert_eq!(findings(&folder, early, "--postamble"), ["lax answer!"]);
    let unforeseen = "0, ring?, 1\n1, answer!, 2\n2, hang_up?, 3\n3, PASS, 3";
    assert_eq!(findings(&folder, unforeseen, "--postamble"), ["unsound quiet"]);
}

#[test]
fn a_pass_stays_provisional_if_there_is_no_way_back() {
    let folder = folder(&DOORBELL.replace("[\"talking\", \"ignored\"]", "\"ignored\""), &sequence(&["output(answer)"]));
    assert!(transitions(&folder, "--postamble").contains(&"answer! -> (pass)".to_owned()));
    assert_eq!(play(&folder, "--postamble", &[SILENCE, ANSWER]).exits(0).json()["tests"][0]["provisional"], true);
}

#[test]
fn a_postamble_gets_the_wide_argument_that_it_needs() {
    let model = r#"
        variables.balance = "0..1000000"
        inputs = { gift = {}, take = { amount = "1..1000000" } }
        edge = [
            { input = "gift", guard = "balance == 0", update = "balance = 31415" },
            { input = "take", guard = "amount <= balance", update = "balance -= amount" },
        ]"#;
    assert!(
        transitions(&folder(model, &sequence(&["input(gift)"])), "--postamble")
            .contains(&"take(31415)? -> pass".to_owned())
    );
}
