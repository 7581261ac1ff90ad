//! An input goes out only when a right system is sure to be ready for it, and a verdict rests on what was observed.

use obscov::{Implementation, Model, Options, Report, RunOptions, Time, Verdict};

use super::common::Folder;

/// Answers `go` with `tails`, and `again` with `ok` from `ready_after` units later on. Before that it ignores `again`.
struct Coin {
    ready_after: f64,
    now: f64,
    since: f64,
}

impl Implementation for Coin {
    type Input = String;
    type Output = &'static str;

    fn step(&mut self, input: String) -> Vec<&'static str> {
        if input == "go" {
            self.since = self.now;
            return vec!["tails"];
        }
        Vec::from_iter((self.now - self.since >= self.ready_after).then_some("ok"))
    }

    fn advance_to(&mut self, now: f64) -> Option<Vec<&'static str>> {
        self.now = now;
        Some(Vec::new())
    }
}

fn play(model: &str, ready_after: f64, tolerance: f64) -> Report {
    let declarations = "initial = 'idle'\nvariables.x = 'clock'\ninputs = { go = {}, again = {} }
        outputs = { heads = {}, tails = {}, ok = {} }\n";
    let model = Model::parse("m.toml", &format!("{declarations}{model}")).unwrap();
    let coverage = model.coverage(&Options { tolerance: Time::from_units(tolerance), ..Options::default() }).unwrap();
    let options = RunOptions::default().playing(&coverage.generate().unwrap()).unwrap();
    let coin = || Coin { ready_after, now: 0.0, since: 0.0 };
    coverage.run(&mut coverage.in_process(coin), &options).unwrap().report
}

fn fails(report: &Report) -> bool {
    report.tests().iter().any(|test| test.verdict == Verdict::Fail)
}

#[test]
fn a_tolerance_sends_no_input_before_its_guard_opens() {
    let model = "edge = [
        { to = 'thrown', input = 'go', guard = 'x >= 3', output = 'heads' },
        { to = 'thrown', input = 'go', guard = 'x >= 3', update = 'x = 0', output = 'tails' },
        { from = 'thrown', to = 'idle', input = 'again', guard = 'x >= 2', output = 'ok' },
    ]";
    for tolerance in [0.0, 0.25] {
        assert!(!fails(&play(model, 2.0, tolerance)), "{tolerance}");
        assert!(fails(&play(model, 3.0, tolerance)), "{tolerance}");
    }
}

const WARMING: &str = "edge = [
    { to = 'warming', input = 'go', update = 'x = 0', output = 'tails' },
    { from = 'warming', to = 'ready', guard = 'x >= 2' },
    { from = 'ready', to = 'idle', input = 'again', output = 'ok' },
]\n";

#[test]
fn an_input_waits_for_the_deadline_of_the_internal_step_that_it_needs() {
    let with_deadline = format!("{WARMING}location.warming.invariant = 'x <= 3'");
    for (ready_after, is_wrong) in [(2.0, false), (3.0, false), (4.0, true)] {
        assert_eq!(fails(&play(&with_deadline, ready_after, 0.0)), is_wrong, "{ready_after}");
    }
    assert!(!fails(&play(WARMING, 1000.0, 0.0)));
}

#[test]
fn a_silence_through_its_deadline_is_the_fault_of_the_system_also_in_an_environment() {
    let model = "clock x; chan go, done;
        process S() { state A, B { x <= 5 }; init A; trans A -> B { sync go?; assign x = 0; }, B -> A { sync done!; }; }
        process E() { state I; init I; trans I -> I { sync go!; }, I -> I { sync done?; }; }
        system S, E;";
    let folder = Folder::with("m.xta", model);
    for (time, verdict) in [(4, "pass"), (5, "fail")] {
        folder.write("log.jsonl", format!("{{\"time\":0,\"input\":\"go\"}}\n{{\"time\":{time},\"quiet\":true}}"));
        assert_eq!(folder.run("measure m.xta log.jsonl --system S --json").verdicts(), [verdict]);
    }
}
