//! Suites for AltWalker, as CSV and through templates. `.ci/exports` has the real tools run them.

mod common;

use common::{Folder, Ran, items};
use serde_json::Value;

const DOOR: &str = include_str!("../examples/door/door.json");

/// Names that mean something in a spreadsheet or a program, and arguments of each type. It needs two tests.
const AWKWARD: &str = r#"
initial = "a"
[types]
Word = ["@home"]
[inputs]
'=say "hi", \n' = { n = "-2..-2", test = "bool", word = "Word" }
[outputs]
"-ok\nnext" = {}
[[edge]]
name = "a + b"
to = "b"
input = '=say "hi", \n'
select = { pick = "1..1" }
guard = "test"
output = "-ok\nnext"
[[edge]]
to = "c"
"#;

fn odd_models() -> Folder {
    Folder::with_files(&[("door.json", DOOR), ("odd-names.toml", AWKWARD)])
}

#[test]
fn csv_is_measured_like_the_suite_and_holds_no_formula() {
    let folder = odd_models();
    folder.write("window.toml", include_str!("../efsm/sliding-window.toml"));
    for model in ["door.json", "window.toml", "odd-names.toml"] {
        let generated = folder.json(&format!("generate {model} -o suite.csv"));
        let measured = folder.json(&format!("measure {model} suite.csv"));
        assert_eq!(items(&measured, "covered"), items(&generated, "covered"));
    }
    let table = folder.read("suite.csv");
    assert!(table.starts_with("test,input,output,args.n,args.test,args.word,edges,select\n"), "{table}");
    assert!(table.contains(r#","'=say ""hi"", \n",,-2,true,'@home,"#), "{table}");
}

#[test]
fn steps_files_name_the_original_elements() {
    let folder = odd_models();
    let generated = folder.json("generate door.json --format altwalker -o steps");
    let steps: Vec<Value> = serde_json::from_str(&folder.read("steps/t1.json")).unwrap();
    let names: Vec<&str> = steps.iter().map(|step| step["name"].as_str().unwrap()).collect();
    assert!(names.starts_with(&["v_Closed"]) && names.ends_with(&["e_WrongCode", "v_Alarm"]), "{names:?}");
    assert!(steps.iter().all(|step| step["modelName"] == "Door"));
    assert_eq!(items(&folder.json("measure door.json steps/t1.json"), "covered"), items(&generated, "covered"));
}

#[test]
fn a_steps_folder_loses_only_stale_steps() {
    let folder = odd_models();
    folder.run("generate odd-names.toml --format altwalker -o steps").exits(0);
    assert!(folder.read("steps/t2.json").contains(r#""modelName":"OddNames""#));
    assert_eq!(items(&folder.json("measure odd-names.toml steps/t1.json steps/t2.json"), "covered").len(), 2);

    let own = r#"[{"modelName":"Door","name":"v_Closed"}]"#;
    folder.write("steps/t3.json", own);
    folder.run("generate door.json --format altwalker -o steps").exits(0);
    assert!(!folder.path("steps/t2.json").exists());
    folder.run("generate door.json --after steps/t1.json --format altwalker -o steps").exits(0);
    assert!(folder.path("steps/t1.json").exists());

    folder.write("steps/t1.json", own);
    folder.run("generate door.json --format altwalker -o steps").exits(2).says("t1.json is in the way");
    folder.run("generate door.json --format altwalker -o odd-names.toml").exits(2).says("no folder");
    assert_eq!([folder.read("steps/t1.json"), folder.read("steps/t3.json")], [own, own]);
}

#[test]
fn shipped_templates_escape_names_and_values() {
    let folder = odd_models();
    let python = folder.run("generate odd-names.toml --template pytest -o -").exits(0).stdout;
    assert!(python.contains(r#"send("=say \"hi\", \\n", {"n": -2, "test": True, "word": "@home"})"#), "{python}");
    assert!(python.contains(r#"expect(system, ("-ok\nnext", {}))"#), "{python}");
    let rust = folder.run("generate odd-names.toml --template rust -o -").exits(0).stdout;
    assert!(rust.contains(r#"send("=say \"hi\", \\n", "{\"n\":-2,\"test\":true,\"word\":\"@home\"}");"#), "{rust}");
}

#[test]
fn a_template_of_ones_own_comes_from_the_config() {
    let folder = odd_models();
    folder.write("own.html", "{{ model }}:{% for test in tests %}{{ test.steps[0].name | python }}{% endfor %}");
    folder.write("config.toml", "template = 'own.html'");
    assert_eq!(folder.run("generate door.json --config config.toml -o -").exits(0).stdout, "door:\"v_Closed\"");
    folder.run("generate door.json --template own.html -o own.html").exits(2).says("is an input");
}

#[test]
fn a_bad_template_is_shown_and_leaves_the_output_alone() {
    let folder = odd_models();
    folder.write("out", "earlier");
    let endless = "\n{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    for (template, cause) in [("\n{% for %}", "syntax error"), ("\n{{ modle }}", "undefined"), (endless, "too long")] {
        folder.write("bad.jinja", template);
        folder.run("generate door.json --template bad.jinja -o out").exits(2).says(cause).says("bad.jinja:2:");
    }
    assert_eq!(folder.read("out"), "earlier");
}

/// Each script's lines as `ask? answer!/other! quiet`, and then each point of its ending in brackets.
fn scripts(model: &str, options: &str) -> Ran {
    const TEMPLATE: &str = "{% for script in scripts %}{% for line in script.lines %}\
        {{ line.input ~ '?' if line.input else line.output or 'quiet' }}\
        {% for other in line.others %}/{{ other.output or 'quiet' }}{% endfor %} {% endfor %}\
        {% for turns in script.ending %}[{% for turn in turns %}{{ turn.output or 'quiet' }}{{ turn.next or '' }},{% endfor %}]\
        {% endfor %}{% endfor %}";
    Folder::with_files(&[("m.toml", model), ("t.jinja", TEMPLATE)]).run(&format!("generate m.toml {options}"))
}

const AS_SCRIPT: &str = "--template t.jinja -o -";

/// `ask` gets `yes`, and then `done` in a step of its own. `MORE` stands for further edges.
const ASKING: &str = r#"
initial = "idle"
inputs.ask = {}
outputs = { yes = {}, no = {}, done = {}, ticket = { id = "id[2]" } }
edge = [
    { name = "ask", from = "idle", to = "asked", input = "ask" },
    { name = "yes", from = "asked", to = "answered", output = "yes" },
    { name = "done", from = "answered", to = "idle", output = "done" },
    MORE
]"#;

#[test]
fn a_script_expects_silence_and_the_outputs_that_must_follow_its_last_step() {
    let model = ASKING.replace("MORE", "");
    assert_eq!(scripts(&model, &format!("--only ask {AS_SCRIPT}")).exits(0).stdout, "quiet ask? yes done quiet ");

    let folder = Folder::with("m.toml", model);
    folder.run("generate m.toml --only ask --format altwalker -o steps").exits(0);
    let steps: Vec<Value> = serde_json::from_str(&folder.read("steps/t1.json")).unwrap();
    let marks: Vec<_> = steps.iter().map(|step| (step["name"].as_str().unwrap(), step["then_quiet"] == true)).collect();
    assert_eq!(marks, [("ask", false), ("yes", false), ("done", true)]);
    folder.run("measure m.toml steps/t1.json").exits(0);
}

#[test]
fn a_script_allows_for_the_systems_choices() {
    let model = ASKING.replace("MORE", r#"{ name = "no", from = "asked", to = "idle", output = "no" }"#);
    let script = |only: &str| scripts(&model, &format!("--only {only} {AS_SCRIPT}")).exits(0).stdout;
    assert_eq!(script("yes"), "quiet ask? yes/no done quiet ");
    assert_eq!(script("ask"), "quiet ask? [yes1,no2,][done2,][quiet,]");
    scripts(&model, "--format altwalker -o steps").exits(2).says("the system has a choice");
}

#[test]
fn what_test_code_cannot_express_is_refused() {
    let ticket = r#"{ from = "idle", input = "ask", select = { id = "id[2]" }, output = "ticket(id)" }"#;
    scripts(&ASKING.replace("MORE", ticket), AS_SCRIPT).exits(2).says("the system picks the `id`");
    let racing = r#"{ from = "asked", input = "ask", output = "no" }"#;
    scripts(&ASKING.replace("MORE", racing), "--template pytest -o -")
        .exits(2)
        .says("the input ask races the output yes");

    let folder = Folder::with("waits.jinja", "{{ tests[0].events | map(attribute='wait') | max }}");
    folder.write("untimed.jinja", "{{ scripts }}");
    for form in ["--template untimed.jinja", "--format altwalker"] {
        folder.run(&format!("generate efsm/lamp.toml {form} -o out")).exits(2).says("with clocks");
    }
    let ticking = r#"{ from = "idle", guard = "x == 1", update = "x = 0" }"#;
    let model = ASKING.replace("MORE", ticking) + "\nvariables.x = 'clock'";
    scripts(&model, "--template pytest -o -").exits(2).says("steps that show nothing give over 1000 timings");
    assert_eq!(folder.run("generate efsm/lamp.toml --template waits.jinja -o -").exits(0).stdout, "10");
}
