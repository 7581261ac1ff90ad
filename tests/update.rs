//! `generate --update`, and what `measure` and `run` say of stale tests.

mod common;

use common::Folder;
use obscov::{Event, Interrupt, Model, Options, Result, RunOptions, System, Verdict};
use serde_json::{Value, json};

const SAFE: &str = r#"
initial = "shut"
inputs = { enter = { code = "0..9" }, close = {}, peek = {} }
outputs = { click = {}, buzz = {}, seen = { is_open = "bool" } }
edge = [
    { name = "unlock", from = "shut", to = "open", input = "enter", guard = "code == 7", output = "click" },
    { name = "refuse", from = "shut", input = "enter", guard = "code != 7", output = "buzz" },
    { name = "lock", from = "open", to = "shut", input = "close" },
    { name = "look", from = "open", input = "peek", output = "seen(true)" },
]"#;

const SUITE: &str = r#"{"test":"t1","input":"enter","args":{"code":7},"edges":["unlock"]}
{"test":"t1","output":"click"}
{"test":"t1","input":"peek","edges":["look"]}
{"test":"t1","output":"seen","args":{"is_open":true}}
{"test":"t1","input":"close","edges":["lock"]}
{"test":"t2","input":"enter","args":{"code":3},"edges":["refuse"]}
{"test":"t2","output":"buzz"}
"#;

/// `text` after each of the replacements, which must all apply.
#[track_caller]
fn with(text: &str, replacements: &[(&str, &str)]) -> String {
    replacements.iter().fold(text.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "no `{old}` in {text}");
        text.replace(old, new)
    })
}

/// Updates the suite, checks that it then passes and that a second update leaves it alone, and gives what was done.
#[track_caller]
fn update(folder: &Folder, model: &str, suite: &str, options: &str) -> Value {
    let command = format!("generate {model} --update {suite} {options}");
    let mut result = folder.json(&command);
    let written = std::fs::read(folder.path(suite)).unwrap();
    assert_eq!(folder.json(&command)["update"]["repaired"], json!([]));
    assert_eq!(std::fs::read(folder.path(suite)).unwrap(), written, "a second update has changed the suite");
    folder.run(&format!("measure {model} {suite}")).exits(0);
    result["update"].take()
}

/// The text of `suite`, which is stale for `model`, after an update.
#[track_caller]
fn updated(model: &str, file: &str, suite: &str) -> String {
    let folder = Folder::with_files(&[("m.toml", model), (file, suite)]);
    let measured = folder.run(&format!("measure m.toml {file} --json")).exits(1);
    assert!(!measured.verdicts().contains(&"fail".to_owned()));
    measured.says(r#""stale":true"#).says(&format!("obscov generate m.toml --update {file}"));
    update(&folder, "m.toml", file, "");
    folder.read(file)
}

/// After the edits of the model, an update makes just these edits to the suite.
#[track_caller]
fn follows(of_model: &[(&str, &str)], of_suite: &[(&str, &str)]) {
    assert_eq!(updated(&with(SAFE, of_model), "s.jsonl", SUITE), with(SUITE, of_suite));
}

#[test]
fn what_is_renamed_in_the_model_is_renamed_in_the_suite() {
    follows(&[(r#""unlock""#, r#""admit""#)], &[("unlock", "admit")]);
    follows(&[("enter", "dial")], &[("enter", "dial")]);
    follows(&[("buzz", "hum")], &[("buzz", "hum")]);
    follows(&[("code", "pin")], &[("code", "pin")]);
    follows(&[("is_open", "ajar")], &[("is_open", "ajar")]);
}

#[test]
fn outputs_are_changed_added_and_removed_line_by_line() {
    const CLICK: &str = "{\"test\":\"t1\",\"output\":\"click\"}\n";
    follows(&[("seen(true)", "seen(false)")], &[("true", "false")]);
    follows(&[(r#", output = "click""#, "")], &[(CLICK, "")]);
    let both = CLICK.replace("click", "buzz") + CLICK;
    follows(&[(r#"output = "click""#, r#"update = "emit buzz; emit click""#)], &[(CLICK, &both)]);
}

#[test]
fn parameters_come_and_go() {
    let closing = |args| (r#""close","edges""#, args);
    follows(&[("close = {}", "close = { hard = 'bool' }")], &[closing(r#""close","args":{"hard":false},"edges""#)]);
    follows(&[("{ is_open = \"bool\" }", "{}"), ("seen(true)", "seen")], &[(r#","args":{"is_open":true}"#, "")]);

    let guarded = |ty, guard| [("close = {}", ty), (r#"input = "close""#, guard)];
    let wide = guarded("close = { n = '0..9999999' }", "input = 'close', guard = 'n * 3 == 370371'");
    follows(&wide, &[closing(r#""close","args":{"n":123457},"edges""#)]);
    let listed = guarded("close = { keys = 'list[2] of 1..3' }", "input = 'close', guard = 'keys == [2]'");
    follows(&listed, &[closing(r#""close","args":{"keys":[2]},"edges""#)]);
}

#[test]
fn a_step_that_the_model_has_gained_is_put_between_the_inputs() {
    let edge = "{ name = 'swing', from = 'moving', to = 'open', output = 'buzz' }, { name = \"lock\"";
    let line = "{\"test\":\"t1\",\"output\":\"buzz\",\"edges\":[\"swing\"]}\n{\"test\":\"t1\",\"input\":\"peek\"";
    follows(
        &[(r#"to = "open""#, r#"to = "moving""#), (r#"{ name = "lock""#, edge)],
        &[(r#"{"test":"t1","input":"peek""#, line)],
    );
}

#[test]
fn inputs_that_the_model_does_not_take_are_lost_and_new_tests_get_fresh_names() {
    let model = with(
        SAFE,
        &[("code != 7", "code == 1"), (r#"from = "open", input = "peek""#, r#"from = "shut", input = "peek""#)],
    );
    let folder = Folder::with_files(&[("m.toml", &model), ("s.jsonl", SUITE)]);
    let done = update(&folder, "m.toml", "s.jsonl", "--fail-under 100");
    assert_eq!((&done["repaired"][0]["name"], &done["repaired"][0]["lost_inputs"]), (&json!("t1"), &json!(1)));
    assert_eq!((&done["dropped"][0]["name"], &done["added"]), (&json!("t2"), &json!(["t3"])));
    let lines = Vec::from_iter(SUITE.lines());
    assert!(folder.read("s.jsonl").starts_with(&[lines[0], lines[1], lines[4], r#"{"test":"t3""#].join("\n")));
}

#[test]
fn a_file_keeps_its_form_and_the_users_own_keys() {
    let suite = "\u{feff}{\"Edges\": [\"unlock\"], \"test\": \"mine\", \"ticket\": 1.50, \"input\": \"enter\", \"code\": 7, \"output\": \"click\"}\r\n\
         \r\n{ \"input\":\"peek\" ,\"edges\":[\"look\"] }\n{\"output\":\"seen\",\"is_open\":true,\"why\":\"é\",\"end\":true}";
    let model = with(SAFE, &[(r#""unlock""#, r#""admit""#), ("seen(true)", "seen(false)")]);
    let repaired = with(suite, &[("unlock", "admit"), ("\"is_open\":true", "\"is_open\":false")]);
    let after = updated(&model, "s.jsonl", suite);
    let added = after.strip_prefix(&repaired).unwrap_or_else(|| panic!("{after}"));
    assert!(added.starts_with("\r\n{\"test\": \"t1\", \"input\": ") && added.ends_with("}\r\n"), "{added}");
}

#[test]
fn a_table_keeps_its_columns_and_gains_one_for_a_new_parameter() {
    let suite = "Test;Note;Input;Output;Code;Edges;args.is_open\r\nt1;\"two\nlines\";enter;;7;unlock\r\nt1;;;click\r\n\
         t1;;peek;;;look;\r\nt1;;;seen;;;TRUE\r\nt1;\"a; b\";close;;;lock;\r\nt2;;enter;buzz;3;refuse;\r\n";
    let model = with(SAFE, &[(r#""unlock""#, r#""admit""#), ("close = {}", "close = { hard = 'bool' }")]);
    let edits = [("is_open\r", "is_open;args.hard\r"), ("unlock\r", "admit;;\r"), (";lock;\r", ";lock;;false\r")];
    assert_eq!(updated(&model, "s.csv", suite), with(suite, &edits));

    let utf16 = |text: &str| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let folder = Folder::with("s.csv", utf16(suite));
    update(folder.write("m.toml", model), "m.toml", "s.csv", "");
    assert_eq!(std::fs::read(folder.path("s.csv")).unwrap(), utf16(&with(suite, &edits)));
}

#[test]
fn an_empty_file_is_filled() {
    for file in ["s.jsonl", "s.tsv"] {
        let folder = Folder::with_files(&[("m.toml", SAFE), (file, "")]);
        assert_eq!(update(&folder, "m.toml", file, "--fail-under 100")["added"], json!(["t1"]));
    }
}

#[test]
fn times_stay_where_the_clocks_allow() {
    let suite = r#"{"test":"t1","time":1,"input":"press","edges":["switch_on"]}
{"test":"t1","time":1,"output":"light","args":{"level":"dim"}}
{"test":"t1","time":11,"output":"light","args":{"level":"dark"},"edges":["fade"]}
{"test":"t1","time":30,"input":"press","edges":["switch_on"]}
{"test":"t1","time":30,"output":"light","args":{"level":"dim"}}
{"test":"t1","time":41,"quiet":true}
"#;
    let lamp = Folder::new().read("efsm/lamp.toml");
    let later = with(&lamp, &[(">= 10", ">= 11")]);
    assert!(updated(&later, "s.jsonl", suite).starts_with(&with(suite, &[(":11,", ":12,")])));

    let sooner = with(&lamp, &[("<= 12", "<= 10")]);
    let (before_the_silence, _) = suite.split_once(r#"{"test":"t1","time":41"#).unwrap();
    assert!(updated(&sooner, "s.jsonl", suite).starts_with(&format!("{before_the_silence}{{\"test\":\"t2\"")));
}

#[test]
fn selected_values_and_slots_follow_the_model() {
    let model = "types.Key = 'id[2]'\nvariables = { held = 'Key', spare = 'Key' }\ninputs.ask = {}
        outputs.given = { key = 'Key', n = '0..9999999' }
        edge = [{ name = 'give', input = 'ask', select = { k = 'Key', m = '0..9999999' }, guard = 'k != held && m > 70000', \
        update = 'spare = k', output = 'given(k, m)' }]";
    let folder = Folder::with("m.toml", model);
    folder.run("generate m.toml -o s.jsonl").exits(0);
    let suite = folder.read("s.jsonl");
    assert_eq!(
        updated(&with(model, &[("'give'", "'hand'")]), "s.jsonl", &suite),
        with(&suite, &[("\"give\"", "\"hand\"")])
    );

    let other_slot = updated(&with(model, &[("given(k,", "given(held,")]), "s.jsonl", &suite);
    assert_eq!(other_slot.lines().next(), suite.lines().next());
    assert_ne!(other_slot.lines().nth(1), suite.lines().nth(1));
}

#[test]
fn a_network_without_inputs_keeps_its_steps_and_gains_those_it_needs() {
    let model = "chan go; process P() { clock x; state a, b, c; init a;
        trans a -> b { guard x > 1; sync go!; }, b -> c { assign x = 0; }, c -> a { guard x > 2; }; }
        process Q() { state s, t; init s; trans s -> t { sync go?; }, t -> s {}; } system P, Q;";
    let folder = Folder::with("m.xta", model);
    folder.run("generate m.xta -c edge-pairs -o s.jsonl").exits(0);
    let suite = folder.read("s.jsonl");
    folder.write("m.xta", with(model, &[("s, t;", "s, u;"), ("s -> t", "s -> u"), ("t -> s", "u -> s")]));
    update(&folder, "m.xta", "s.jsonl", "-c edge-pairs");
    assert_eq!(folder.read("s.jsonl"), with(&suite, &[("Q.s->t", "Q.s->u"), ("Q.t->s", "Q.u->s")]));

    folder.write("m.xta", with(model, &[("a, b, c; init a", "z, a, b, c; init z"), ("trans a", "trans z -> a {}, a")]));
    update(folder.write("s.jsonl", &suite), "m.xta", "s.jsonl", "");
    assert_eq!(
        folder.read("s.jsonl").split_inclusive('\n').filter(|line| !line.contains("P.z->a")).collect::<String>(),
        suite
    );
}

#[test]
fn faults_get_tests_only_where_the_suite_lacks_them() {
    let folder = Folder::with_files(&[("m.toml", SAFE), ("s.jsonl", SUITE)]);
    assert_ne!(update(&folder, "m.toml", "s.jsonl", "-c faults --fail-under 100")["added"], json!([]));

    // No test is sure to see `heads`, so none is sure to detect that it is gone.
    let coin = "inputs.toss = {}\noutputs = { heads = {}, tails = {} }
        edge = [{ name = 'h', input = 'toss', output = 'heads' }, { name = 't', input = 'toss', output = 'tails' }]";
    folder.write("m.toml", coin).write("s.jsonl", r#"{"test":"t1","input":"toss","output":"heads","edges":["h"]}"#);
    assert_eq!(update(&folder, "m.toml", "s.jsonl", "-c faults")["added"], json!([]));
    assert!(!folder.run("measure m.toml s.jsonl -c faults --json").items("possible").is_empty());
}

#[test]
fn drawn_and_learned_models_are_followed_too() {
    let graph = r#"{"models":[{"name":"M","startElementId":"a",
        "vertices":[{"id":"a","name":"v_Shut"},{"id":"b","name":"v_Ajar"}],
        "edges":[{"id":"1","name":"e_Push","sourceVertexId":"a","targetVertexId":"b"},
            {"id":"2","name":"e_Pull","sourceVertexId":"b","targetVertexId":"a"}]}]}"#;
    let mealy = r#"digraph { __start0 -> a; a -> b [label="push/creak"]; b -> a [label="pull/bang"]; }"#;
    let lts = "des (0, 3, 3)\n(0, \"push?\", 1)\n(1, i, 2)\n(2, \"creak!\", 0)\n";
    for (file, model, edit) in [
        ("m.json", graph, ("e_Push", "e_Shove")),
        ("m.json", graph, ("v_Shut", "v_Closed")),
        ("m.dot", mealy, ("push", "shove")),
        ("m.aut", lts, ("creak", "squeak")),
    ] {
        let folder = Folder::with(file, model);
        folder.run(&format!("generate {file} -o s.csv")).exits(0);
        let suite = folder.read("s.csv");
        update(folder.write(file, with(model, &[edit])), file, "s.csv", "");
        assert_eq!(folder.read("s.csv"), with(&suite, &[edit]));
    }
}

#[test]
fn a_repaired_test_gets_the_preamble_and_the_postamble_that_it_needs() {
    let edges = "edge = [{ name = 'boot', from = 'off', to = 'shut', input = 'power' }, \
        { name = 'halt', from = 'shut', to = 'off', input = 'power' },";
    let model = with(
        SAFE,
        &[("initial = \"shut\"", "initial = 'off'"), ("peek = {}", "peek = {}, power = {}"), ("edge = [", edges)],
    );
    let preamble = r#"{"input":"power","edges":["an_old_name"]}"#;
    let folder = Folder::with_files(&[("m.toml", &model), ("s.jsonl", SUITE), ("p.jsonl", preamble)]);
    let done = update(&folder, "m.toml", "s.jsonl", "--preamble p.jsonl --postamble --observe peek --only unlock");
    assert_eq!((&done["dropped"], &done["added"]), (&json!([]), &json!([])));

    let suite = folder.read("s.jsonl");
    assert_eq!(String::from_iter(suite.split_inclusive('\n').filter(|line| !line.contains("power"))), SUITE);
    assert_eq!((suite.matches("boot").count(), suite.matches("halt").count()), (2, 2));
}

#[test]
fn what_is_no_suite_is_refused_and_left_as_it_is() {
    let folder = Folder::with_files(&[("m.toml", SAFE), ("s.jsonl", SUITE), ("cut.jsonl", &SUITE[..SUITE.len() - 9])]);
    folder
        .write("log.jsonl", r#"{"input":"enter","code":3,"output":"click"}"#)
        .write("array.json", r#"[{"input":"close"}]"#);
    folder.run("generate m.toml -o s.txt").exits(0);
    folder.run("generate m.toml --random --failure-rate 0.5 -o walks.jsonl").exits(0);
    for (arguments, cause) in [
        ("cut.jsonl", "not valid JSON"),
        ("log.jsonl", "may be a log"),
        ("array.json", "JSON array"),
        ("s.txt", "JSON Lines or CSV"),
        ("walks.jsonl", "random walks"),
        ("m.toml", "is an input"),
        ("s.jsonl --random", "cannot be used with"),
        ("s.jsonl --extra-states 1", "cannot be used with"),
        ("s.jsonl --html s.jsonl", "two outputs"),
    ] {
        let file = arguments.split(' ').next().unwrap();
        let before = folder.read(file);
        folder.run(&format!("generate m.toml --update {arguments}")).exits(2).says(cause);
        assert_eq!(folder.read(file), before);
    }
    folder.run("generate m.toml --update absent.jsonl").exits(2).says("no such file");
    folder.run("measure m.toml log.jsonl").exits(1).says("1 failed");
}

#[test]
fn a_model_error_an_interrupt_or_another_writer_leaves_the_file_alone() {
    let faulty =
        format!("variables.n = '0..0'\n{}", with(SAFE, &[(r#"input = "close""#, "input = 'close', update = 'n++'")]));
    let folder = Folder::with_files(&[("m.toml", &faulty), ("s.jsonl", SUITE)]);
    assert_ne!(folder.run("generate m.toml --update s.jsonl").status, Some(0));

    let (model, path) = (Model::parse("m.toml", &with(SAFE, &[("buzz", "hum")])).unwrap(), folder.path("s.jsonl"));
    let interrupt = Interrupt::default();
    let coverage = model.coverage(&Options { interrupt: interrupt.clone(), ..Options::default() }).unwrap();
    let updated = coverage.update(&path).unwrap();
    interrupt.raise();
    assert!(updated.is_changed() && coverage.update(&path).is_err());
    assert_eq!(folder.read("s.jsonl"), SUITE);

    folder.write("s.jsonl", "edited meanwhile");
    assert!(updated.write().is_err());
    assert_eq!(folder.read("s.jsonl"), "edited meanwhile");
}

/// Refuses every code, and remembers what it was sent.
struct Stubborn(Vec<Event>);

impl System for Stubborn {
    fn reset(&mut self) -> Result<Vec<Event>> {
        Ok(Vec::new())
    }

    fn input(&mut self, input: &Event) -> Result<Vec<Event>> {
        self.0.push(input.clone());
        Ok(vec![Event::output("buzz")])
    }
}

#[test]
fn run_plays_no_stale_test_and_no_input_without_its_arguments() {
    let typed = r#"{"test":"typed","input":"enter","output":"buzz"}"#;
    let folder = Folder::with("s.jsonl", format!("{SUITE}{typed}"));
    for edit in
        [(r#""lock""#, r#""latch""#), ("seen(true)", "seen(false)"), ("close = {}", "close = { hard = 'bool' }")]
    {
        let coverage = Model::parse("m.toml", &with(SAFE, &[edit])).unwrap().coverage(&Options::default()).unwrap();
        let (mut system, options) =
            (Stubborn(Vec::new()), RunOptions { suite: Some(folder.path("s.jsonl")), ..RunOptions::default() });
        let report = coverage.run(&mut system, &options).unwrap().report;

        let verdicts = Vec::from_iter(report.tests().iter().map(|test| test.verdict));
        assert_eq!(verdicts, [Verdict::Inconclusive, Verdict::Pass, Verdict::Inconclusive]);
        assert_eq!(system.0, [Event::input("enter").arg("code", 3)]);
        assert!(report.tests()[0].story.as_ref().unwrap().stale);
        assert!(report.tests()[2].story.as_ref().unwrap().reason.contains("--update"));
        assert!(report.notes.iter().any(|note| note.contains("generate m.toml --update")));
    }
}

#[test]
fn a_log_fails_even_if_it_begins_with_a_pin() {
    let log = format!("{SUITE}{}", r#"{"test":"t2","input":"enter","args":{"code":3},"output":"click"}"#);
    let folder = Folder::with_files(&[("m.toml", SAFE), ("log.jsonl", &log)]);
    assert_eq!(folder.run("measure m.toml log.jsonl --json").verdicts(), ["pass", "fail"]);
}
