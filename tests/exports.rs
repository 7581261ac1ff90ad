//! Suites for AltWalker, as CSV and through templates. `.ci/exports` has the real tools run them.

mod common;

use common::{Folder, items};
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
    assert!(python.contains(r#"== ("-ok\nnext", {})"#) && python.contains("(system):\n    pass\n"), "{python}");
    let rust = folder.run("generate odd-names.toml --template rust -o -").exits(0).stdout;
    assert!(
        rust.contains(r#"send("=say \"hi\", \\n", &[("n", "-2"), ("test", "true"), ("word", "@home")]);"#),
        "{rust}"
    );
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
