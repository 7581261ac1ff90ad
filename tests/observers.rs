//! Built-in criteria, and observers of the user's own.

mod common;

use common::{Folder, Ran, TEA};

fn generate(to: &str, when: &str) -> Ran {
    let observer = format!(
        "accepting = ['hit']\nparameters = {{ E = 'edge', K = 'Drink' }}\n\
         rule = [{{ from = 'start', to = '{to}', when = \"{when}\" }}]"
    );
    Folder::with("own.toml", observer).run("generate efsm/drinks.toml -c own.toml --json")
}

#[test]
fn rules_see_edges_arguments_and_both_states() {
    assert_eq!(generate("hit(E)", "edge(E) && credit > old(credit)").items("covered"), ["hit(pay)"]);
    assert_eq!(generate("hit(E)", "edge(E) && tag('REQ-serve')").items("covered"), ["hit(serve)"]);
    assert_eq!(generate("hit(K)", "output(drink) && drink.kind == K").items("covered"), ["hit(coffee)", "hit(tea)"]);
}

#[test]
fn a_mistyped_name_is_an_error() {
    generate("hit", "edge(pya)").exits(2).says("did you mean `pay`?");
    generate("hit", "at(idel)").exits(2).says("did you mean `idle`?");
    generate("hti", "true").exits(2).says("no rules lead from `start` to `hit`");
}

#[test]
fn a_name_that_lacks_its_quotes_gets_a_hint() {
    for (when, name) in [("tag(REQ-serve)", "REQ-serve"), ("tag(REQ-x)", "REQ-x"), ("tag(REQ-1a)", "REQ-1a")] {
        generate("hit", when).exits(2).says(&format!("needs quotes: `'{name}'`"));
    }
    let scenario = Folder::with("s.toml", "scenario = '[money /w {REQ-serve}]'");
    scenario.run("generate efsm/drinks.toml -c s.toml").exits(2).says("needs quotes: `'REQ-serve'`");

    let ran = generate("hit", "tag('REQ-serve') && edge(pya)").exits(2);
    assert!(!ran.stderr.contains("quotes"), "{}", ran.stderr);
}

#[test]
fn a_copy_of_each_built_in_gives_the_same_suite_which_covers_it() {
    let model = r#"
variables = { a = "0..2", b = "0..2" }
inputs = { set = { n = "0..2" }, copy = {} }
outputs.done = {}
edge = [{ input = "set", update = "a = n > 0 ? n : 0" }, { input = "copy", guard = "a != b", update = "b = a; emit done", tags = ["R1"] }]"#;
    let folder = Folder::with("m.toml", model);
    for criterion in folder.run("criteria --json").json().as_array().unwrap() {
        let name = criterion["name"].as_str().unwrap();
        if name == "queries" {
            // Only UPPAAL files have any.
            continue;
        }
        folder.write("copy.toml", criterion["observer"].as_str().unwrap());
        let suite = |criterion| folder.run(&format!("generate m.toml -c {criterion} -o -")).exits(0).stdout;
        let built_in = suite(name);
        assert_eq!(built_in, suite("copy.toml"), "{name}");
        let measure = format!("measure m.toml suite.jsonl -c {name} --fail-under 100");
        folder.write("suite.jsonl", built_in).run(&measure).exits(0);
    }
}

#[test]
fn def_use_pairs_a_definition_with_the_reads_that_it_reaches() {
    let ran = Folder::with("log.jsonl", TEA).run("measure efsm/drinks.toml log.jsonl -c def-use --only credit --json");
    assert_eq!(ran.items("covered"), ["du(credit, pay, enough)", "du(credit, pay, serve)"]);
}

#[test]
fn a_suite_after_a_log_closes_the_gap() {
    let folder = Folder::with("log.jsonl", TEA);
    folder.run("generate efsm/drinks.toml --after log.jsonl -o rest.jsonl").exits(0);
    assert!(!folder.read("rest.jsonl").contains("\"serve\""));
    folder.run("measure efsm/drinks.toml log.jsonl rest.jsonl --fail-under 100").exits(0);
}

#[test]
fn the_names_of_a_list_may_stand_in_rules_without_their_parameter() {
    let observer = r#"
accepting = ["pays"]
parameters.C = ["little", "much"]
rule = [
    { from = "start", to = "pays(little)", when = "money.amount == 1" },
    { from = "start", to = "pays(much)", when = "money.amount > 1" },
]"#;
    let ran = Folder::with("o.toml", observer).run("generate efsm/drinks.toml -c o.toml --json").exits(0);
    assert_eq!(ran.items("covered"), ["pays(little)", "pays(much)"]);
}

#[test]
fn an_aut_purpose_can_name_any_action_that_observers_see() {
    let purpose = |label: &str| format!("des (0, 2, 2)\n(0, \"{label}\", 1)\n(1, ACCEPT, 1)");
    let folder = Folder::with("m.aut", "des (0, 1, 2)\n(0, \"it's \"on\"?\", 1)");
    folder.write("p.aut", purpose("it's \"on\"?")).run("generate m.aut -c p.aut --fail-under 100").exits(0);

    let refined = "inputs = { pay = {}, coin = {} }\nedge = [{ input = 'pay' }]\n\
        [refine.pay]\ninitial = 'empty'\nfinal = 'full'\nedge = [{ to = 'full', input = 'coin' }]";
    folder.write("m.toml", refined).write("p.aut", purpose("pay")).run("generate m.toml -c p.aut").exits(0);
    let ran = folder.write("p.aut", purpose("coin")).run("generate m.toml -c p.aut");
    ran.exits(2).says("a concrete input of a refinement").says("p.aut:2:1");
}
