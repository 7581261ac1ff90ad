//! Testing a Rust type in process: `assert_conforms`, and what it is built on.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use obscov::{ErrorKind, Implementation, Model, Options, RunOptions, Status, assert_conforms};
use serde::{Deserialize, Serialize};

#[path = "../examples/lamp/rust/system/mod.rs"]
mod lamp;

const DOOR: &str = "templates/init/model.toml";

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Input {
    Enter { code: u8 },
    Shut,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Output {
    Click,
    Buzz { tries_left: u8 },
    Beep,
}

#[derive(Default)]
struct Door {
    is_open: bool,
    misses: u8,
    keeps_misses: bool,
    is_jammed: bool,
}

impl Implementation for Door {
    type Input = Input;
    type Output = Output;

    fn step(&mut self, input: Input) -> Vec<Output> {
        match (input, self.is_open) {
            (Input::Enter { code: 7 }, false) if self.misses < 3 => {
                (self.is_open, self.misses) = (true, if self.keeps_misses { self.misses } else { 0 });
                vec![Output::Click]
            }
            (Input::Enter { .. }, false) => {
                self.misses = 3.min(self.misses + 1);
                vec![Output::Buzz { tries_left: 3 - self.misses }]
            }
            (Input::Shut, true) => {
                assert!(!self.is_jammed, "the bolt is stuck");
                self.is_open = false;
                Vec::new()
            }
            _ => vec![Output::Beep],
        }
    }
}

fn panic_of<T>(work: impl FnOnce() -> T) -> String {
    *catch_unwind(AssertUnwindSafe(work)).err().expect("it must panic").downcast().unwrap()
}

#[test]
fn a_right_system_passes_with_what_a_search_would_report() {
    let report = assert_conforms(DOOR, Door::default);
    let coverage = Model::load(DOOR).unwrap().coverage(&Options::for_finding_bugs()).unwrap();
    let tests = Some(coverage.generate().unwrap().planned_tests().unwrap());
    let options = RunOptions { tests, ..RunOptions::default() };
    let searched = coverage.run(&mut coverage.in_process(Door::default), &options).unwrap().report;
    assert_eq!(serde_json::json!(report.criteria), serde_json::json!(searched.criteria));
    assert!(report.criteria.iter().all(|criterion| criterion.percent() == Some(100)) && !report.is_planned());
}

#[test]
fn the_panic_shows_the_shrunk_test_and_the_diagnosis() {
    let message = panic_of(|| assert_conforms(DOOR, || Door { keeps_misses: true, ..Door::default() }));
    assert!(message.contains("has 4 inputs") && message.contains("as if `misses = 0` were missing"), "{message}");

    let message = panic_of(|| assert_conforms(DOOR, || Door { is_jammed: true, ..Door::default() }));
    assert!(message.contains("panicked at tests/harness.rs") && message.contains("the bolt is stuck"), "{message}");
    assert!(message.contains("has 2 inputs"), "{message}");
}

#[test]
fn what_is_no_failure_of_the_system_has_a_message_of_its_own() {
    assert!(panic_of(|| assert_conforms("none.toml", Door::default)).contains("cannot read none.toml"));
    assert!(panic_of(|| assert_conforms("efsm/drinks.toml", Door::default)).contains("unknown variant `money`"));
    let mute = Model::parse("m.toml", "edge = [{}]").unwrap().coverage(&Options::default()).unwrap();
    assert!(panic_of(|| mute.assert_conforms(Door::default)).contains("would test nothing"));
}

#[test]
fn state_that_outlives_a_test_is_pointed_out() {
    let made = Cell::new(0);
    let leaky = || Door { keeps_misses: true, misses: made.replace(1), ..Door::default() };
    let options = Options { only: vec!["unlock: misses = 0 dropped".into()], ..Options::for_finding_bugs() };
    let coverage = Model::load(DOOR).unwrap().coverage(&options).unwrap();
    assert!(panic_of(|| coverage.assert_conforms(leaky)).contains("some state outlives a test"));
}

#[test]
fn only_what_is_played_counts_and_only_for_its_own_model() {
    let coverage = |options| Model::load(DOOR).unwrap().coverage(options).unwrap();
    let (faults, edges) = (Options::for_finding_bugs(), Options::default());
    let own = coverage(&faults);
    let options = RunOptions::default().playing(&own.generate().unwrap()).unwrap();
    let nothing = RunOptions { tests: Some(Vec::new()), ..options.clone() };
    let report = own.run(&mut own.in_process(Door::default), &nothing).unwrap().report;
    assert!(report.criteria.iter().all(|own| own.count(Status::Covered) == 0 && own.count(Status::Uncovered) > 0));

    for (other, options) in [(coverage(&faults), &options), (coverage(&edges), &nothing)] {
        let refusal = other.run(&mut other.in_process(Door::default), options).err().unwrap();
        assert_eq!(refusal.kind(), ErrorKind::Usage);
    }
}

/// Rings once, `delay` after it is set.
struct Alarm {
    delay: f64,
    clock: f64,
    due: Option<f64>,
    speed: f64,
}

impl Implementation for Alarm {
    type Input = String;
    type Output = &'static str;

    fn step(&mut self, _set: String) -> Vec<&'static str> {
        self.due = Some(self.clock + self.delay);
        Vec::new()
    }

    fn receive(&mut self, timeout: f64) -> Option<&'static str> {
        self.clock += timeout * self.speed;
        self.clock = self.due.take_if(|due| *due <= self.clock)?;
        Some("ring")
    }

    fn now(&self) -> Option<f64> {
        Some(self.clock)
    }
}

#[test]
fn a_simulated_clock_tests_an_hour_to_the_tick() {
    let model = r#"
initial = "off"
variables.x = "clock"
inputs.set = {}
outputs.ring = {}
location.on.invariant = "x <= 3600"
edge = [{ from = "off", to = "on", input = "set", update = "x = 0" }, { from = "on", to = "off", guard = "x >= 1800", output = "ring" }]"#;
    let coverage = Model::parse("alarm.toml", model).unwrap().coverage(&Options::default()).unwrap();
    let alarm = |delay, speed| move || Alarm { delay, clock: 1000.1, due: None, speed };
    for delay in [1800.0, 3600.0] {
        assert_eq!(coverage.assert_conforms(alarm(delay, 1.0)).criteria[0].percent(), Some(100));
    }
    for delay in [1799.999, 3600.001, f64::INFINITY] {
        assert!(panic_of(|| coverage.assert_conforms(alarm(delay, 1.0))).contains("1 failed"), "{delay}");
    }
    assert!(panic_of(|| coverage.assert_conforms(alarm(1800.0, 0.0))).contains("clock stands still"));
}

#[test]
fn the_system_of_an_exported_test_serves_here_too() {
    assert_eq!(assert_conforms("efsm/lamp.toml", lamp::System::default).criteria[0].percent(), Some(100));
}

/// Answers `latency` after an input, where the model answers at once.
struct Echo {
    latency: f64,
    alarm: Alarm,
}

impl Implementation for Echo {
    type Input = String;
    type Output = &'static str;

    fn step(&mut self, set: String) -> Vec<&'static str> {
        self.alarm.delay = self.latency;
        self.alarm.step(set)
    }

    fn receive(&mut self, timeout: f64) -> Option<&'static str> {
        self.alarm.receive(timeout)
    }

    fn now(&self) -> Option<f64> {
        self.alarm.now()
    }

    fn tolerance(&self) -> f64 {
        0.5
    }
}

#[test]
fn an_answer_that_is_due_at_once_has_the_whole_tolerance() {
    let model = "variables.x = 'clock'\ninputs.set = {}\noutputs.ring = {}\nedge = [{ input = 'set', output = 'ring', update = 'x = 0' }]";
    let coverage = Model::parse("echo.toml", model).unwrap().coverage(&Options::default()).unwrap();
    let echo = |latency| move || Echo { latency, alarm: Alarm { delay: 0.0, clock: 0.0, due: None, speed: 1.0 } };
    coverage.assert_conforms(echo(0.4));
    assert!(panic_of(|| coverage.assert_conforms(echo(1.1))).contains("1 failed"));

    let replay = Some(r#"{"time":0,"input":"set"} {"time":0.01,"quiet":true}"#.to_owned());
    let options = RunOptions { replay, ..RunOptions::default() };
    assert!(coverage.run(&mut coverage.in_process(echo(0.4)), &options).unwrap().report.passed());
}

#[test]
fn a_run_on_the_fly_does_not_wait_past_its_time_limit() {
    struct Mute;
    impl Implementation for Mute {
        type Input = String;
        type Output = String;
        fn step(&mut self, _: String) -> Vec<String> {
            Vec::new()
        }
    }
    let model = "variables.x = 'clock'\ninputs.set = {}\n\
        edge = [{ name = 'soon', input = 'set', to = 'on' }, { name = 'late', from = 'on', input = 'set', guard = 'x > 1000000' }]";
    let coverage = Model::parse("slow.toml", model).unwrap().coverage(&Options::default()).unwrap();
    let options = RunOptions { quiet_after: Some(std::time::Duration::from_millis(1)), ..RunOptions::default() };
    let report = coverage.run(&mut coverage.in_process(|| Mute), &options).unwrap().report;
    assert_eq!(report.criteria[0].percent(), Some(50));
    assert!(report.notes.iter().any(|note| note.contains("time limit")));
}

struct Leaky(Door);

impl Implementation for Leaky {
    type Input = Input;
    type Output = Output;

    fn step(&mut self, input: Input) -> Vec<Output> {
        self.0.step(input)
    }
}

impl Drop for Leaky {
    fn drop(&mut self) {
        panic!("a file is still open");
    }
}

#[test]
fn a_panic_in_dropping_or_making_a_system_hides_no_failure() {
    let forgetful = || Door { keeps_misses: true, ..Door::default() };
    let message = panic_of(|| assert_conforms(DOOR, || Leaky(forgetful())));
    assert!(message.contains("does not allow the output") && message.contains("still open"), "{message}");
    assert!(panic_of(|| assert_conforms(DOOR, || Leaky(Door::default()))).contains("still open"));

    let mut only = Some(forgetful());
    let message = panic_of(|| assert_conforms(DOOR, || only.take().expect("no device is free")));
    assert!(message.contains("does not allow the output") && message.contains("no device"), "{message}");
}

/// Gives the same output for each input.
struct Constant(serde_json::Value);

impl Implementation for Constant {
    type Input = String;
    type Output = serde_json::Value;

    fn step(&mut self, _: String) -> Vec<serde_json::Value> {
        vec![self.0.clone()]
    }
}

#[test]
fn a_string_for_an_input_with_parameters_has_a_hint_of_its_own() {
    let message = panic_of(|| assert_conforms(DOOR, || Constant("beep".into())));
    assert!(message.contains("named fields") && !message.contains("rename_all"), "{message}");
    assert!(panic_of(|| assert_conforms("efsm/drinks.toml", Door::default)).contains("rename_all"));
}

#[test]
fn a_value_of_the_wrong_type_fails() {
    use serde_json::json;
    let model = "inputs.get = {}\noutputs.got = { n = '0..3', all = 'list[2] of bool' }\n\
        edge = [{ input = 'get', output = 'got(2, [true])' }]";
    let coverage = Model::parse("m.toml", model).unwrap().coverage(&Options::default()).unwrap();
    let giving = |n, all| move || Constant(json!({ "got": { "n": n, "all": all } }));
    coverage.assert_conforms(giving(json!(2), json!([true])));
    for (n, all) in [(json!("2"), json!([true])), (json!(null), json!([true])), (json!(2), json!([1]))] {
        assert!(panic_of(|| coverage.assert_conforms(giving(n, all))).contains("of the wrong type"));
    }
}

#[test]
fn no_system_is_made_after_an_interrupt() {
    let model = "inputs = { left = {}, right = {} }\noutputs.ok = {}\ninitial = 'a'\n\
        edge = [{ from = 'a', to = 'b', input = ['left', 'right'], output = 'ok' }]";
    let options = Options::default();
    let coverage = Model::parse("m.toml", model).unwrap().coverage(&options).unwrap();
    let playing = RunOptions::default().playing(&coverage.generate().unwrap()).unwrap();
    let made = Cell::new(0);
    let make = || {
        options.interrupt.raise();
        made.set(made.get() + 1);
        Constant("ok".into())
    };
    let report = coverage.run(&mut coverage.in_process(make), &playing).unwrap().report;
    assert!(report.tests().len() > 1 && !report.passed());
    assert_eq!(made.get(), 1);
}
