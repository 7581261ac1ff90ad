//! Refined outputs.

use obscov::{Implementation, assert_conforms};
use serde::{Deserialize, Serialize};

use crate::common::{Folder, items, page_data};
use crate::{judge, log_of, statuses};

const CHANGE: &str = include_str!("../../efsm/drinks-change.toml");
const PARAMETERS: &[(&str, &str)] =
    &[("money", "amount"), ("change", "amount"), ("coin", "value"), ("ask", "n"), ("line", "v"), ("part", "t")];

/// The machine that always pays its largest coin first.
fn greedy() -> String {
    CHANGE.replace("value <= amount", "value == min(amount, 2)")
}

/// `ask(n)` is answered by `reply(n)`, which `machine` refines to lines and an end.
fn replying(range: &str, machine: &str) -> String {
    format!(
        "inputs.ask.n = '{range}'\noutputs = {{ reply.n = '{range}', line.v = '0..9', end = {{}} }}
        edge = [{{ name = 'answer', input = 'ask', output = 'reply(n)' }}]
        [refine.reply]\nvariables.n = '{range}'\n{machine}"
    )
}

#[test]
fn any_expansion_passes_and_one_that_is_wrong_or_cut_short_fails() {
    let cases = [
        ("money(5)? drink! coin(2)! ready!", "pass"),
        ("money(5)? drink! coin(1)! coin(1)! ready! - cancel? ready!", "pass"),
        ("money(5)? drink! coin(1)! ready!", "fail"),
        ("money(5)? drink! coin(1)! coin(2)!", "fail"),
        ("money(5)? drink! coin(1)! -", "fail"),
        ("money(5)? drink! coin(1)! cancel?", "fail"),
        ("money(5)? coin(2)! drink! ready!", "fail"),
        ("money(5)? drink! ready! coin(2)!", "fail"),
        ("money(5)? drink! change(2)! ready!", "fail"),
        ("money(5)? drink! coin(1)!", "inconclusive"),
    ];
    judge(CHANGE, PARAMETERS, &cases);
}

#[test]
fn an_item_counts_only_once_its_outputs_are_complete() {
    let model = CHANGE.replace("output = \"ready\"", "");
    let folder = Folder::with("m.toml", model);
    let covered = |words: &str| {
        folder.write("log.jsonl", log_of(words, PARAMETERS)).run("measure m.toml log.jsonl --json").items("covered")
    };
    assert_eq!(covered("money(5)? drink! coin(1)! coin(1)!"), ["edge(sell)"]);
    assert_eq!(covered("cancel?"), ["edge(refund)"]);
    for words in ["money(5)? drink! coin(1)!", "money(5)? drink! coin(1)! coin(2)!", "money(5)? drink! -"] {
        assert!(covered(words).is_empty(), "{words}");
    }
}

#[test]
fn of_two_edges_only_that_whose_output_explains_the_coins_counts() {
    let model = "inputs.cancel = {}\noutputs = { change.amount = '0..4', coin.value = '1..2' }
        edge = [{ name = 'two', input = 'cancel', output = 'change(2)' }, { name = 'three', input = 'cancel', output = 'change(3)' }]\n";
    let folder = Folder::with("m.toml", format!("{model}{}", &CHANGE[CHANGE.find("[refine").unwrap()..]));
    for (words, covered) in [("cancel? coin(2)! -", "edge(two)"), ("cancel? coin(2)! coin(1)!", "edge(three)")] {
        let ran = folder.write("log.jsonl", log_of(words, PARAMETERS)).run("measure m.toml log.jsonl --json");
        assert_eq!(ran.items("covered"), [covered]);
    }
}

#[test]
fn order_is_kept_through_functions_loops_and_both_sides_of_a_channel() {
    let model = "functions = 'void count(int n) { while (n > 0) { emit pair(n); emit end; n--; } }'
        channels.c = {}\ninputs.ask.n = '0..2'\noutputs = { pair.v = '0..9', line.v = '0..9', end = {} }
        process.Back.edge = [{ sync = 'c?', update = 'emit line(8)', output = 'pair(9)' }]
        process.Front.edge = [{ input = 'ask', sync = 'c!', update = 'count(n)' }]
        [refine.pair]\nfinal = 'sent'\nvariables.v = '0..9'\nedge = [{ to = 'sent', update = 'emit line(v)', output = 'line(v)' }]";
    let cases = [
        ("ask(2)? line(2)! line(2)! end! line(1)! line(1)! end! line(8)! line(9)! line(9)! -", "pass"),
        ("ask(0)? line(8)! line(9)! line(9)! -", "pass"),
        ("ask(1)? end!", "fail"),
        ("ask(1)? line(1)! line(1)! line(8)!", "fail"),
    ];
    judge(model, PARAMETERS, &cases);
    let endless = model.replace("n--;", "if (n > 1) n--;");
    Folder::with("m.toml", endless)
        .run("check m.toml")
        .exits(2)
        .says("from its first refined one on, which is the limit");
}

#[test]
fn a_machine_may_send_any_number_of_outputs_or_none() {
    let model = replying("0..1", "final = 'main'\nedge = [{ guard = 'n == 1', output = 'line(1)' }]");
    let cases = [("ask(1)? - ask(1)? line(1)! line(1)! line(1)!", "pass"), ("ask(0)? line(1)!", "fail")];
    judge(&model, PARAMETERS, &cases);
    Folder::with("m.toml", model).run("generate m.toml -c edges -c faults --optimal").exits(0);
}

const FIVES_AND_TWOS: &str = "final = 'paid'
    edge = [{ select.v = [2, 5], guard = 'v <= n', update = 'n -= v', output = 'line(v)' }, { to = 'paid', guard = 'n == 0' }]";

#[test]
fn a_choice_after_which_the_machine_cannot_finish_is_no_choice() {
    let model = replying("0..9", FIVES_AND_TWOS).replace("input = 'ask',", "input = 'ask', guard = 'n > 3',");
    let cases = [
        ("ask(6)? line(2)! line(2)! line(2)!", "pass"),
        ("ask(7)? line(5)! line(2)!", "pass"),
        ("ask(6)? line(5)!", "fail"),
    ];
    judge(&model, PARAMETERS, &cases);
    assert_eq!(Folder::with("m.toml", model).json("check m.toml")["deadlocks"], 0);
}

#[test]
fn a_machine_that_cannot_finish_is_a_model_error() {
    const WIDE: &str = "0..1000000";
    let endless = "final = 'done'\nedge = [{ guard = 'n == 7', output = 'end' }, { to = 'done', guard = 'n != 7' }]";
    for (range, machine, message) in [
        ("0..9", FIVES_AND_TWOS, "`refine.reply` cannot finish with these arguments"),
        ("0..9", endless, "refine.#queue.reply=[{n: 7}]"),
        (WIDE, FIVES_AND_TWOS, "cannot finish: no edge can leave `refine.reply.main`"),
        (WIDE, &endless.replace('7', "0"), "still looping after 1,000 steps"),
        ("0..9", "final = 'main'\nedge = [{ guard = 'n == 7' }]", "may go round for ever in silence"),
    ] {
        let folder = Folder::with("m.toml", replying(range, machine));
        folder.run("check m.toml").exits(2).says(message);
        folder.run("generate m.toml -c states").exits(2).says(message);
    }
}

#[test]
fn wide_arguments_are_solved_for_and_followed_while_unknown() {
    let digits = "final = 'done'\nedge = [{ guard = 'n > 0', update = 'emit line(n % 10); n /= 10' },
        { to = 'done', guard = 'n == 0', output = 'end' }]";
    let model = replying("0..1000000", digits);
    judge(
        &model,
        PARAMETERS,
        &[("ask(907)? line(7)! line(0)! line(9)! end!", "pass"), ("ask(907)? line(7)! end!", "fail")],
    );

    let folder = Folder::with("m.toml", model.replace("input = 'ask',", "input = 'ask', guard = 'n * 3 == 14133',"));
    let suite = folder.run("generate m.toml --format text -o -").exits(0).stdout;
    let expected =
        Vec::from_iter(suite.lines().filter_map(|line| line.split("expect").nth(1)?.split_whitespace().next()));
    assert_eq!(expected, ["line(1)", "line(1)", "line(7)", "line(4)", "end"]);

    let chosen = model.replace("output = 'reply(n)'", "select.m = '100..999999', guard = 'm > n', output = 'reply(m)'");
    let cases = [
        ("ask(500)? line(1)! line(0)! line(5)! end! -", "pass"),
        ("ask(500)? line(0)! line(0)! line(5)! end!", "fail"),
    ];
    judge(&chosen, PARAMETERS, &cases);
}

#[test]
fn an_argument_may_be_a_list() {
    let machine = "final = 'done'\nedge = [{ guard = 'len(n) > 0', update = 'emit line(n[0]); remove(n, 0)' },
        { to = 'done', guard = 'n == []', output = 'end' }]";
    for ty in ["list[2] of 0..2", "list[6] of 0..9"] {
        let cases = [("ask([2,0])? line(2)! line(0)! end! ask([])? end!", "pass"), ("ask([2,0])? line(0)!", "fail")];
        judge(&replying(ty, machine), PARAMETERS, &cases);
    }
}

#[test]
fn an_opaque_name_is_the_same_in_all_parts_and_free_afterwards() {
    let model = "types.Token = 'id[1]'\ninputs.ask = {}\noutputs = { token.t = 'Token', part.t = 'Token' }
        edge = [{ input = 'ask', select.t = 'Token', output = 'token(t)' }]
        [refine.token]\nfinal = 'done'\nvariables.t = 'Token'
        edge = [{ to = 'half', output = 'part(t)' }, { from = 'half', to = 'done', output = 'part(t)' }]";
    let cases = [
        (r#"ask? part("a")! part("a")! ask? part("b")! part("b")!"#, "pass"),
        (r#"ask? part("a")! part("b")!"#, "fail"),
    ];
    judge(model, PARAMETERS, &cases);
}

#[test]
fn no_time_passes_between_the_concrete_outputs() {
    let model = "initial = 'idle'\nvariables.x = 'clock'\ninputs.cancel = {}\nlocation.busy.invariant = 'x <= 5'
        outputs = { change.amount = '0..4', coin.value = '1..2' }
        edge = [{ to = 'busy', input = 'cancel', update = 'x = 0' }, { from = 'busy', to = 'idle', guard = 'x >= 2', output = 'change(3)' }]\n";
    let model = format!("{model}{}", &CHANGE[CHANGE.find("[refine").unwrap()..]);
    let cases = [
        ("cancel?@0 coin(1)!@3 coin(2)!@3 -@9", "pass"),
        ("cancel?@0 coin(1)!@3 coin(2)!@4", "fail"),
        ("cancel?@0 coin(1)!@3 -@3", "fail"),
        ("cancel?@0 coin(1)!@6", "fail"),
    ];
    judge(&model, PARAMETERS, &cases);

    let folder = Folder::with("m.toml", &model);
    folder.write("log.jsonl", log_of(cases[1].0, PARAMETERS)).run("measure m.toml log.jsonl --tolerance 0.5").exits(0);
    folder.run("generate m.toml -c edges -c faults -o suite.jsonl").exits(0);
    folder.run("measure m.toml suite.jsonl --fail-under 100").exits(0);
}

#[test]
fn the_faults_are_those_of_the_abstract_model() {
    let plain = CHANGE[..CHANGE.find("[refine").unwrap()].replace("coin = { value = \"1..2\" }", "");
    let folder = Folder::with_files(&[("refined.toml", CHANGE), ("plain.toml", &plain)]);
    let [ours, theirs] =
        ["refined", "plain"].map(|model| folder.run(&format!("generate {model}.toml -c faults --json")));
    assert_eq!(statuses(&ours), statuses(&theirs));

    // A fault that the concrete outputs hide cannot be detected.
    let blind =
        replying("0..1", "final = 'done'\nedge = [{ to = 'done', output = 'end' }]").replace("reply(n)", "reply(0)");
    let result = folder.write("m.toml", blind).json("generate m.toml -c faults");
    assert!(items(&result, "infeasible").iter().any(|name| name.contains("becomes reply(1)")), "{result}");
}

#[test]
fn observers_purposes_and_scenarios_have_the_abstract_output() {
    let folder = Folder::with("m.toml", CHANGE);
    let actions = folder.json("generate m.toml -c actions");
    assert_eq!(
        items(&actions, "covered"),
        ["input(money)", "input(cancel)", "output(drink)", "output(change)", "output(ready)"]
    );

    folder.write("four.toml", "scenario = 'money . money -> (output(change) && change.amount == 4) . cancel'");
    folder.run("generate m.toml -c four.toml --fail-under 100").exits(0);

    folder.write("p.aut", "des (0,2,2)\n(0,\"change(3)!\",1)\n(1,ACCEPT,1)");
    let case = folder.run("synthesize m.toml p.aut").exits(0).says("coin(2)!").says("ready!     -> pass").stdout;
    assert!(!case.contains("change("));
    folder.run("synthesize m.toml p.aut -o case.aut").exits(0);
    folder.run("audit m.toml case.aut").exits(0);
    folder
        .write("wrong.aut", folder.read("case.aut").replacen("coin(2)", "drink", 1))
        .run("audit m.toml wrong.aut")
        .exits(1);

    folder.write("p.aut", "des (0,2,2)\n(0,\"coin(1)!\",1)\n(1,ACCEPT,1)");
    folder.run("synthesize m.toml p.aut").exits(2).says("a concrete output of a refinement");
}

#[test]
fn every_kind_of_suite_has_whole_concrete_outputs() {
    let folder = Folder::with("m.toml", greedy());
    for options in
        ["", "-c faults", "--extra-states 1", "--random --failure-rate 0.3", "--observe cancel", "--postamble"]
    {
        folder.run(&format!("generate m.toml {options} -o suite.jsonl")).exits(0);
        assert!(!folder.read("suite.jsonl").contains("\"change\""), "{options}");
        // Without its pins, a suite passes only if no output is missing at its end.
        let unpinned = |line: &str| {
            let mut event: serde_json::Value = serde_json::from_str(line).unwrap();
            event.as_object_mut().unwrap().retain(|key, _| ["test", "input", "output", "args"].contains(&key.as_str()));
            (event.as_object().unwrap().len() > 1).then(|| format!("{event}\n"))
        };
        folder.write("log.jsonl", String::from_iter(folder.read("suite.jsonl").lines().filter_map(unpinned)));
        folder.run("measure m.toml log.jsonl --fail-under 100").exits(0);
    }
    folder.run("generate efsm/drinks-change.toml --extra-states 0").exits(2).says("the system may choose");
    folder.run("generate efsm/drinks-change.toml -c states --template pytest -o -").exits(0);
}

#[test]
fn a_walk_goes_on_after_a_long_output() {
    let machine = "final = 'done'\nedge = [{ guard = 'n > 0', update = 'n--', output = 'end' }, { to = 'done', guard = 'n == 0' }]";
    let model = replying("0..150", machine).replace("reply(n)", "reply(150)");
    Folder::with("m.toml", model)
        .run("generate m.toml --random --failure-rate 0.9")
        .exits(0)
        .says("2 random walks, 40 steps");
}

#[test]
fn a_stored_suite_gets_the_outputs_of_a_changed_machine() {
    let folder = Folder::with("m.toml", greedy());
    folder.run("generate m.toml -c faults -o suite.jsonl").exits(0);
    let stored = folder.read("suite.jsonl");
    folder.run("generate m.toml -c faults --update suite.jsonl").exits(0);
    assert!(folder.read("suite.jsonl") == stored && stored.contains(r#""value":2"#));

    folder.write("m.toml", CHANGE.replace("value <= amount", "value == 1 && amount > 0"));
    folder.run("generate m.toml --update suite.jsonl").exits(0).says("repaired");
    let inputs = |suite: &str| suite.matches("\"input\"").count();
    assert_eq!(inputs(&folder.read("suite.jsonl")), inputs(&stored));
    assert!(!folder.read("suite.jsonl").contains(r#""value":2"#));
    folder.run("measure m.toml suite.jsonl --fail-under 100").exits(0);
}

#[test]
fn the_page_shows_the_machine_and_the_concrete_outputs() {
    let folder = Folder::with_files(&[
        ("m.toml", CHANGE),
        ("log.jsonl", &log_of("money(5)? drink! coin(2)! ready!", PARAMETERS)),
    ]);
    folder.run("measure m.toml log.jsonl --html page.html").exits(0);
    let data = page_data(&folder.read("page.html")).to_string();
    assert!(data.contains("refine.change.drop") && data.contains("coin(2)") && !data.contains("#length"));
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Input {
    Money { amount: u8 },
    Cancel,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case")]
enum Output {
    Drink,
    Coin { value: u8 },
    Ready,
}

/// It has only coins of one value.
struct Vendor {
    credit: u8,
    coin: u8,
}

impl Implementation for Vendor {
    type Input = Input;
    type Output = Output;

    fn step(&mut self, input: Input) -> Vec<Output> {
        let mut outputs = Vec::new();
        if let Input::Money { amount } = input {
            self.credit += amount;
            let Some(rest) = self.credit.checked_sub(3) else { return outputs };
            (self.credit, outputs) = (rest, vec![Output::Drink]);
        }
        let coins = vec![Output::Coin { value: self.coin }; usize::from(std::mem::take(&mut self.credit) / self.coin)];
        [outputs, coins, vec![Output::Ready]].concat()
    }
}

#[test]
fn a_system_may_pay_otherwise_than_planned_but_not_less() {
    const MODEL: &str = "efsm/drinks-change.toml";
    let report = assert_conforms(MODEL, || Vendor { credit: 0, coin: 1 });
    let report = serde_json::to_value(&report).unwrap();
    assert_eq!((items(&report, "covered").len(), items(&report, "uncovered").len()), (44, 0));
    assert!(std::panic::catch_unwind(|| assert_conforms(MODEL, || Vendor { credit: 0, coin: 2 })).is_err());
}

#[test]
fn a_faulty_machine_is_refused() {
    for (right, wrong, message) in [
        ("refine.change", "refine.chagne", "did you mean `change`?"),
        ("variables = { amount", "variables = { sum", "no variable `amount`"),
        ("variables = { amount = \"0..4\"", "variables = { amount = \"list[2] of 0..4\"", "as in the output `change`"),
        ("variables = { amount = \"0..4\"", "variables = { amount = \"0..1\"", "`refine.change.amount` would be 2"),
        ("amount -= value", "credit = 0", "cannot change `credit`"),
        ("amount -= value", "tag paid;", "cannot have a tag or use a clock"),
        ("coin(value)", "change(value)", "itself refined"),
        ("name = \"drop\"", "input = \"cancel\"", "has no `input`"),
        ("final = \"paid\"", "final = \"paying\"", "`paid` is not final"),
        ("emit change(", "emit coin(", "nothing to refine"),
    ] {
        Folder::with("m.toml", CHANGE.replace(right, wrong)).run("check m.toml").exits(2).says(message);
    }
}
