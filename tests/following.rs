//! A suite follows a system that makes other choices than its tests planned.

use std::path::PathBuf;
use std::time::Duration;

use obscov::{
    Coverage, Event, LogSettings, Model, Options, RandomOptions, Report, Result, RunOptions, Status, Suite, System,
    Time, Verdict,
};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A model with its criteria, and a folder for a suite and a record.
struct Bench(Coverage, tempfile::TempDir);

fn coverage(model: &str, criterion: &str) -> Coverage {
    let log = LogSettings { time_unit: Some(Duration::from_millis(10)), ..LogSettings::default() };
    let options =
        Options { criteria: vec![criterion.into()], log, tolerance: Time::from_units(5.0), ..Options::default() };
    Model::parse("m.toml", model).unwrap().coverage(&options).unwrap()
}

impl Bench {
    fn new(model: &str, criterion: &str) -> Bench {
        Bench(coverage(model, criterion), tempfile::tempdir().unwrap())
    }

    fn file(&self, name: &str, text: &str) -> PathBuf {
        let path = self.1.path().join(name);
        std::fs::write(&path, text).unwrap();
        path
    }

    fn options(&self, suite: &str) -> RunOptions {
        let (suite, record) = (Some(self.file("suite.jsonl", suite)), Some(self.file("run.jsonl", "")));
        RunOptions { suite, record, quiet_after: Some(Duration::from_millis(100)), ..RunOptions::default() }
    }

    /// The record must measure to the same verdicts and items.
    fn run_with(&self, options: &RunOptions, system: &mut dyn System) -> Report {
        let ran = self.0.run(system, options).unwrap();
        assert!(ran.error.is_none(), "{:?}", ran.error);
        let measured = self.0.measure(options.record.as_slice()).unwrap();
        let gist = |report: &Report| {
            let tests = Vec::from_iter(report.tests().iter().map(|test| (test.verdict, test.whole_walk)));
            (tests, items(report, Status::Covered))
        };
        assert_eq!(gist(&ran.report), gist(&measured));
        ran.report
    }

    fn run(&self, suite: &str, system: &mut dyn System) -> Report {
        self.run_with(&self.options(suite), system)
    }

    fn recorded_inputs(&self) -> Vec<String> {
        let record = std::fs::read_to_string(self.1.path().join("run.jsonl")).unwrap();
        let input = |line| Some(serde_json::from_str::<serde_json::Value>(line).unwrap()["input"].as_str()?.to_owned());
        record.lines().filter_map(input).collect()
    }
}

fn lines(suite: Result<Suite>) -> String {
    suite.unwrap().events.iter().map(|event| event.to_json() + "\n").collect()
}

/// A pinned test, from steps such as `edge input output`.
fn planned(steps: &[&str]) -> String {
    let step = |step: &&str| {
        let [edge, input, output] = Vec::from_iter(step.split(' '))[..] else { panic!("{step}") };
        format!("{{\"input\":\"{input}\",\"edges\":[\"{edge}\"]}}\n{{\"output\":\"{output}\"}}\n")
    };
    steps.iter().map(step).collect()
}

fn items(report: &Report, status: Status) -> Vec<String> {
    report.criteria[0].items.iter().filter(|item| item.status == status).map(|item| item.name.clone()).collect()
}

/// A system whose state begins as its default, and whose function answers each input.
struct Machine<S, F>(S, F);

fn machine<S: Default>(answer: impl FnMut(&mut S, &Event) -> Event) -> impl System {
    Machine(S::default(), answer)
}

impl<S: Default, F: FnMut(&mut S, &Event) -> Event> System for Machine<S, F> {
    fn reset(&mut self) -> Result<Vec<Event>> {
        self.0 = S::default();
        Ok(vec![])
    }

    fn input(&mut self, input: &Event) -> Result<Vec<Event>> {
        Ok(vec![self.1(&mut self.0, input)])
    }
}

const SHOP: &str = r#"
initial = "cart"
inputs = { pay = {}, ship = {}, close = {} }
outputs = { ok = {}, declined = {}, refused = {} }
edge = [
    { name = "paid", from = "cart", to = "paid", input = "pay", output = "ok" },
    { name = "declined", from = "cart", input = "pay", output = "declined" },
    { name = "early", from = "cart", input = "ship", output = "refused" },
    { name = "ship", from = "paid", to = "shipped", input = "ship", output = "ok" },
    { name = "cancel", from = "cart", to = "closed", input = "close", output = "ok" },
    { name = "close", from = "shipped", to = "closed", input = "close", output = "ok" },
]"#;
const SALE: [&str; 3] = ["paid pay ok", "ship ship ok", "close close ok"];

/// Declines this many payments, and gives this output once it is to ship.
fn shop(declines: usize, on_shipping: &'static str) -> impl System {
    machine(move |payments: &mut usize, input| {
        *payments += usize::from(input.input.as_deref() == Some("pay"));
        Event::output(match input.input.as_deref().unwrap() {
            "pay" if *payments <= declines => "declined",
            "ship" if *payments <= declines => "refused",
            "ship" => on_shipping,
            _ => "ok",
        })
    })
}

#[test]
fn a_test_goes_back_to_its_plan_before_an_input_that_would_bar_the_way() {
    let bench = Bench::new(SHOP, "edges");
    let report = bench.run(&planned(&SALE), &mut shop(2, "ok"));
    assert!(report.passed() && report.notes.is_empty(), "{:?}", report.notes);
    assert_eq!(bench.recorded_inputs(), ["pay", "ship", "pay", "pay", "ship", "close"]);
}

#[test]
fn a_fault_behind_a_choice_is_found_whatever_the_criteria_of_the_run() {
    for criterion in ["edges", "locations"] {
        let report = Bench::new(SHOP, criterion).run(&planned(&SALE), &mut shop(3, "refused"));
        assert_eq!(report.count(Verdict::Fail), 1, "{criterion}");
    }
}

#[test]
fn what_the_system_never_chooses_is_uncovered_after_a_bounded_number_of_inputs() {
    let bench = Bench::new(SHOP, "edges");
    let options = RunOptions { attempts: 3, ..bench.options(&planned(&SALE)) };
    let report = bench.run_with(&options, &mut shop(usize::MAX, "ok"));
    assert!(report.passed());
    assert_eq!(items(&report, Status::Uncovered), ["edge(paid)", "edge(ship)", "edge(close)"]);
    assert_eq!(report.notes, ["the system's choices kept 1 test from some planned steps: t1"]);
    assert!(bench.recorded_inputs().len() < 12, "{:?}", bench.recorded_inputs());
}

const COIN: &str = r#"
inputs = { toss = {}, count = {} }
outputs = { heads = {}, tails = {}, tosses = { n = "0..3" } }
variables.n = "0..3"
edge = [
    { name = "heads", input = "toss", update = "n = min(n + 1, 3)", output = "heads" },
    { name = "tails", input = "toss", update = "n = min(n + 1, 3)", output = "tails" },
    { name = "count", input = "count", output = "tosses(n)" },
]"#;

fn coin(mut is_heads: impl FnMut(u32) -> bool) -> impl System {
    machine(move |tosses: &mut u32, input| {
        if input.input.as_deref() == Some("count") {
            return Event::output("tosses").arg("n", (*tosses).min(3));
        }
        *tosses += 1;
        Event::output(if is_heads(*tosses) { "heads" } else { "tails" })
    })
}

#[test]
fn a_planned_edge_is_sought_elsewhere_once_its_state_is_gone() {
    let bench = Bench::new(COIN, "locations");
    assert!(bench.run(&planned(&["tails toss tails"]), &mut coin(|tosses| tosses < 7)).passed());
    assert_eq!(bench.recorded_inputs(), ["toss"; 7]);
}

#[test]
fn a_fair_coin_passes_each_suite_with_all_the_items_that_it_plans() {
    let model = r#"
        variables.side = "bool"
        inputs = { toss = {}, turn = {}, look = {} }
        outputs = { heads = {}, tails = {}, shows = { up = "bool" } }
        edge = [
            { name = "heads", input = "toss", output = "heads" },
            { name = "tails", input = "toss", output = "tails" },
            { name = "turn", input = "turn", update = "side = !side", output = "heads" },
            { name = "look", input = "look", output = "shows(side)" },
        ]"#;
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let mut fair = machine(|side: &mut bool, input| match input.input.as_deref().unwrap() {
        "look" => Event::output("shows").arg("up", *side),
        "toss" if random.random() => Event::output("tails"),
        other => {
            *side ^= other == "turn";
            Event::output("heads")
        }
    });
    for criterion in ["edges", "edge-pairs", "faults"] {
        let bench = Bench::new(model, criterion);
        let suite = bench.0.generate().unwrap();
        let (planned, suite) = (items(&suite.report, Status::Covered), lines(Ok(suite)));
        for round in 0..3 {
            let report = bench.run(&suite, &mut fair);
            let covered = items(&report, Status::Covered);
            assert!(report.passed() && !planned.is_empty(), "{criterion} {round}");
            assert!(planned.iter().all(|item| covered.contains(item)), "{criterion} {round}: {covered:?}");
        }
    }
}

#[test]
fn an_input_that_relies_on_a_hidden_choice_is_held_back() {
    let bench = Bench::new(&SHOP.replace(r#"output = "declined""#, r#"to = "closed", output = "ok""#), "edges");
    let report = bench.run(&planned(&SALE), &mut shop(0, "refused"));
    assert!(report.passed() && report.notes.iter().any(|note| note.contains("some planned steps")));
    assert_eq!(bench.recorded_inputs(), ["pay"]);
}

#[test]
fn a_test_without_outputs_has_each_input_sent_once() {
    let bench = Bench::new(SHOP, "edges");
    let inputs = |names: &[&str]| String::from_iter(names.iter().map(|name| Event::input(name).to_json() + "\n"));
    assert!(bench.run(&inputs(&["pay", "ship", "close"]), &mut shop(0, "ok")).passed());
    assert_eq!(bench.recorded_inputs(), ["pay", "ship", "close"]);
    let coins = Bench::new(COIN, "edges");
    assert!(coins.run(&inputs(&["count", "count", "toss"]), &mut coin(|_| true)).passed());
    assert_eq!(coins.recorded_inputs(), ["count", "count", "toss"]);
    assert_eq!(bench.run(&inputs(&["pay", "pay"]), &mut shop(0, "ok")).count(Verdict::Inconclusive), 1);
}

#[test]
fn a_name_that_is_issued_on_a_detour_is_sent_back_as_it_came() {
    let model = r#"
        initial = "out"
        types.token = "id[1]"
        variables.held = "token"
        inputs = { login = {}, logout = { t = "token" } }
        outputs = { granted = { t = "token" }, busy = {}, bye = {} }
        edge = [
            { name = "granted", from = "out", to = "in", input = "login", output = "granted(held)" },
            { name = "busy", from = "out", input = "login", output = "busy" },
            { name = "logout", from = "in", to = "gone", input = "logout", guard = "t == held", output = "bye" },
        ]"#;
    let mut server = machine(|logins: &mut u32, input| {
        *logins += 1;
        match input.args.get("t") {
            Some(token) => Event::output(if token == 42 { "bye" } else { "busy" }),
            None if *logins < 4 => Event::output("busy"),
            None => Event::output("granted").arg("t", 42),
        }
    });
    let bench = Bench::new(model, "edges");
    let report = bench.run(&lines(bench.0.generate()), &mut server);
    assert!(report.passed() && report.criteria[0].percent() == Some(100));
}

/// The model has no deadline, so a busy machine changes no verdict.
#[test]
fn a_test_with_clocks_follows_too_and_waits_for_a_guard() {
    let model = r#"
        initial = "cart"
        variables.x = "clock"
        inputs = { pay = {}, ship = {} }
        outputs = { ok = {}, declined = {} }
        edge = [
            { name = "paid", from = "cart", to = "paid", input = "pay", guard = "x >= 20", update = "x = 0", output = "ok" },
            { name = "declined", from = "cart", input = "pay", guard = "x >= 20", update = "x = 0", output = "declined" },
            { name = "ship", from = "paid", to = "shipped", input = "ship", guard = "x >= 20", output = "ok" },
        ]"#;
    let suite = r#"{"time":20,"input":"pay","edges":["paid"]}
        {"time":20,"output":"ok"}
        {"time":40,"input":"ship","edges":["ship"]}
        {"time":40,"output":"ok"}"#;
    let report = Bench::new(model, "edges").run(suite, &mut shop(2, "ok"));
    assert!(report.passed() && report.criteria[0].percent() == Some(100), "{:#?}", report.tests());
}

const RETRY: &str = r#"
initial = "idle"
inputs = { send = {}, retry = {}, drop = {} }
outputs = { ok = {}, lost = {} }
edge = [
    { name = "sent", from = "idle", input = "send", output = "ok" },
    { name = "lost", from = "idle", to = "waiting", input = "send", output = "lost" },
    { name = "retry", from = "waiting", to = "idle", input = "retry", output = "ok" },
    { name = "drop", from = "waiting", to = "idle", input = "drop", output = "ok" },
]"#;

fn lossy() -> impl System {
    machine(|(): &mut (), input| Event::output(if input.input.as_deref() == Some("send") { "lost" } else { "ok" }))
}

#[test]
fn walks_are_drawn_on_from_their_profile_and_support_their_claim() {
    let bench = Bench::new(RETRY, "edges");
    let profile = Some(bench.file("use.toml", "steps = 30\ninputs = { retry = 4 }"));
    let random = RandomOptions { failure_rate: 0.05, profile: profile.clone(), ..RandomOptions::default() };
    let without_profile = bench.options(&lines(bench.0.generate_random(&random)));

    let report = bench.run_with(&RunOptions { profile, ..without_profile.clone() }, &mut lossy());
    let walks = &report.reliability[0];
    assert!(walks.passed == 59 && walks.walks == 59 && walks.claim.is_some());
    let inputs = bench.recorded_inputs();
    let retries = inputs.iter().filter(|input| *input == "retry").count() as f64;
    assert_eq!(inputs.len(), 59 * 30);
    assert!((0.75..0.85).contains(&(retries / (59.0 * 15.0))), "{retries}");

    // A record that lacks a step of a walk must not support the claim.
    let record = std::fs::read_to_string(without_profile.record.as_ref().unwrap()).unwrap();
    let edited = bench.file("edited.jsonl", &record.replace(r#""input":"drop""#, r#""input":"retry""#));
    assert!(bench.0.measure(&[edited]).unwrap().reliability[0].claim.is_none());

    let other = RunOptions { profile: Some(bench.file("other.toml", "steps = 3")), ..without_profile.clone() };
    assert!(bench.0.run(&mut lossy(), &other).err().unwrap().message().contains("not drawn from"));
    let report = bench.run_with(&RunOptions { attempts: 1, ..without_profile }, &mut lossy());
    assert!(report.passed() && report.reliability[0].claim.is_none());
    assert!(report.notes.iter().any(|note| note.contains("`--profile`")));
}

#[test]
fn a_walk_meets_a_fault_that_lies_behind_a_choice_which_it_did_not_plan() {
    let bench = Bench::new(RETRY, "edges");
    let options =
        bench.options(&lines(bench.0.generate_random(&RandomOptions { failure_rate: 0.2, ..Default::default() })));
    let mut tires = machine(|sends: &mut u32, input| {
        *sends += u32::from(input.input.as_deref() == Some("send"));
        Event::output(if input.input.as_deref() == Some("send") || *sends == 10 { "lost" } else { "ok" })
    });
    assert_eq!(bench.run_with(&options, &mut tires).reliability[0].failed, 14);
}

#[test]
fn a_walk_that_was_cut_short_by_hand_supports_nothing_though_it_follows_the_system() {
    let bench = Bench::new(RETRY, "edges");
    let suite = lines(bench.0.generate_random(&RandomOptions { failure_rate: 0.5, ..Default::default() }));
    let cut = Vec::from_iter(suite.lines()).split_last_chunk::<2>().unwrap().0.join("\n");
    let report = bench.run_with(&RunOptions { attempts: 1, ..bench.options(&cut) }, &mut lossy());
    assert!(report.passed() && report.reliability[0].altered == 1 && report.reliability[0].claim.is_none());
}

#[test]
fn a_wrong_name_stays_wrong_after_a_detour() {
    let model = r#"
types.Key = "id[2]"
variables.session = "optional Key"
inputs = { login = {}, logout = { key = "Key" } }
outputs = { token = { key = "Key" }, done = {}, refused = {}, busy = {} }
edge = [
    { name = "login", input = "login", guard = "session == null", select = { new = "Key" }, update = "session = new", output = "token(new)" },
    { name = "busy", input = "login", guard = "session == null", output = "busy" },
    { name = "logout", input = "logout", guard = "session != null && session == key", update = "session = null", output = "done" },
    { name = "refuse", input = "*", guard = "else", output = "refused" },
]"#;
    let suite = r#"{"input":"login","edges":["login"],"select":[{"new":"id0"}]}
{"output":"token","args":{"key":"id0"}}
{"input":"login","edges":["refuse:login"]}
{"output":"refused"}
{"input":"logout","args":{"key":"id1"},"edges":["refuse:logout"]}
{"output":"refused"}"#;
    let server = |checks_the_key: bool| {
        machine(move |(logins, session): &mut (u32, Option<String>), input: &Event| {
            *logins += u32::from(input.args.is_empty());
            match (input.args.get("key"), session.clone()) {
                (None, None) if *logins == 1 => Event::output("busy"),
                (None, None) => Event::output("token").arg("key", session.insert(format!("key{logins}")).clone()),
                (Some(key), Some(own)) if *key == own || !checks_the_key => {
                    *session = None;
                    Event::output("done")
                }
                _ => Event::output("refused"),
            }
        })
    };
    let bench = Bench::new(model, "edges");
    assert_eq!([true, false].map(|checks| bench.run(suite, &mut server(checks)).passed()), [true, false]);
}
