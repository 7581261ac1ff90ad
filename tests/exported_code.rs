//! Compiles what `--template rust` writes, and runs it against right and wrong systems.

mod common;

use std::path::PathBuf;
use std::process::Command;

use common::{Folder, Ran};

/// Gives the outputs that `OUTPUTS` lists, whatever it is sent: `yes@2` comes 2 units after the event before it, and `?`
/// waits for an input. It prints the test's trace.
const PUPPET: &str = r#"
pub struct System { script: Vec<String>, clock: f64, last_event: f64 }

impl Default for System {
    fn default() -> Self {
        let script = std::env::var("OUTPUTS").unwrap().split_whitespace().rev().map(String::from).collect();
        System { script, clock: 0.0, last_event: 0.0 }
    }
}

impl Drop for System {
    fn drop(&mut self) {
        eprintln!("{{\"time\":{:.7},\"quiet\":true}}", self.clock);
    }
}

impl super::Implementation for System {
    type Input = String;
    type Output = String;

    fn now(&self) -> Option<f64> { Some(self.clock) }
    fn tolerance(&self) -> f64 { std::env::var("TOLERANCE").map_or(0.0, |text| text.parse().unwrap()) }

    fn step(&mut self, name: String) -> Vec<String> {
        self.script.pop_if(|next| next == "?");
        self.note("input", &name);
        Vec::new()
    }

    fn receive(&mut self, timeout: f64) -> Option<String> {
        self.clock += timeout;
        let (name, delay) = self.script.last()?.split_once('@')?;
        let (name, due) = (name.to_owned(), self.last_event + delay.parse::<f64>().unwrap());
        self.script.pop_if(|_| due <= self.clock)?;
        self.clock = due;
        self.note("output", &name);
        Some(name)
    }
}

impl System {
    fn note(&mut self, kind: &str, name: &str) {
        self.last_event = self.clock;
        eprintln!("{{\"time\":{:.7},\"{kind}\":\"{name}\"}}", self.clock);
    }
}"#;

struct Suite(Folder);

impl Suite {
    /// `arguments` of `generate` may name `model` as m.toml.
    fn new(model: &str, arguments: &str, system: &str) -> Suite {
        let folder = Folder::with_files(&[("m.toml", model), ("system/mod.rs", system)]);
        folder.run(&format!("generate {arguments} --template rust -o suite.rs")).exits(0);
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition", "2021", "--test", "-D", "warnings", "--out-dir"]).arg(folder.path("."));
        let libraries = std::env::current_exe().unwrap().with_file_name("");
        let is_serde_json = |path: &PathBuf| {
            let name = path.file_name().unwrap().to_string_lossy();
            name.starts_with("libserde_json-") && name.ends_with(".rlib")
        };
        let builds = libraries.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(is_serde_json);
        let newest = builds.max_by_key(|path| path.metadata().unwrap().modified().unwrap()).unwrap();
        rustc.arg("-L").arg(libraries).arg(format!("--extern=serde_json={}", newest.display()));
        Ran::from(rustc.arg(folder.path("suite.rs")).output().unwrap()).exits(0);
        Suite(folder)
    }

    fn run(&self, settings: &[(&str, &str)]) -> Ran {
        let mut suite = Command::new(self.0.path("suite"));
        suite.arg("--nocapture").envs(settings.iter().copied()).output().unwrap().into()
    }

    fn verdict(&self, outputs: &str) -> &'static str {
        verdict(&self.run(&[("OUTPUTS", outputs)]))
    }
}

fn verdict(ran: &Ran) -> &'static str {
    match (ran.stdout.contains("ok. 1 passed"), ran.stderr.contains(": inconclusive: ")) {
        (false, _) => "fail",
        (true, true) => "inconclusive",
        (true, false) => "pass",
    }
}

#[test]
fn a_lamp_passes_anywhere_in_its_window_and_nowhere_else() {
    let suite = Suite::new("", "efsm/lamp.toml", include_str!("../examples/lamp/rust/system/mod.rs"));
    let lamp = |timeout| suite.run(&[("LAMP_TIMEOUT", timeout)]);
    assert_eq!(["10", "11", "12"].map(|timeout| verdict(&lamp(timeout))), ["pass"; 3]);
    lamp("9.999").exits(101).says("outside its windows");
    lamp("12.001").exits(101).says("late or missing");
    lamp("inf").exits(101).says("late or missing");
}

/// The lamp again. It polls a clock that it is told.
const POLLING_LAMP: &str = r#"
#[derive(Default)]
pub struct System { now: f64, pressed: f64, level: Option<&'static str> }

impl System {
    fn light(&mut self, level: Option<&'static str>) -> Vec<serde_json::Value> {
        let has_changed = std::mem::replace(&mut self.level, level) != level;
        Vec::from_iter(has_changed.then(|| serde_json::json!({ "light": { "level": level.unwrap_or("dark") } })))
    }
}

impl super::Implementation for System {
    type Input = String;
    type Output = serde_json::Value;

    fn step(&mut self, _press: String) -> Vec<Self::Output> {
        let is_slow = self.now - std::mem::replace(&mut self.pressed, self.now) > 2.0;
        self.light(match self.level { None => Some("dim"), Some("dim") if is_slow => None, _ => Some("bright") })
    }

    fn advance_to(&mut self, now: f64) -> Option<Vec<Self::Output>> {
        self.now = now;
        let timeout: f64 = std::env::var("LAMP_TIMEOUT").unwrap().parse().unwrap();
        Some(self.light(self.level.filter(|_| now - self.pressed < timeout)))
    }
}"#;

#[test]
fn a_lamp_that_is_told_the_time_is_judged_alike() {
    let suite = Suite::new("", "efsm/lamp.toml", POLLING_LAMP);
    let verdicts =
        ["9.999", "10", "11.5", "12", "12.001"].map(|timeout| verdict(&suite.run(&[("LAMP_TIMEOUT", timeout)])));
    assert_eq!(verdicts, ["fail", "pass", "pass", "pass", "fail"]);
}

#[test]
fn a_kettle_must_whistle_in_time_and_not_after_it_is_cancelled() {
    let suite = Suite::new("", "examples/uppaal/kettle.xml --system Kettle", PUPPET);
    assert_eq!(["? whistle@30", "? whistle@40"].map(|outputs| suite.verdict(outputs)), ["pass"; 2]);
    let wrong = ["? whistle@29", "? whistle@41", "?", "? whistle@35 whistle@0", "? whistle@35 ? ? whistle@40"];
    assert_eq!(wrong.map(|outputs| suite.verdict(outputs)), ["fail"; 5]);

    let roughly = |outputs| verdict(&suite.run(&[("OUTPUTS", outputs), ("TOLERANCE", "0.5")]));
    assert_eq!(["? whistle@29.6", "? whistle@40.4", "? whistle@40.6"].map(roughly), ["pass", "pass", "fail"]);
}

/// `done` has a deadline that counts from `ask`, and an unseen step before it. `confirm` is taken from 7 to 8 after `ask`.
const JOB: &str = r#"
initial = "idle"
variables = { total = "clock", part = "clock" }
inputs = { ask = {}, confirm = {} }
outputs = { begun = {}, done = {}, thanks = {} }
location = { asked.invariant = "total <= 4", busy.invariant = "part <= 2", ready.invariant = "part <= 3 && total <= 9" }
edge = [
    { from = "idle", to = "asked", input = "ask", update = "total = 0" },
    { from = "asked", to = "busy", guard = "total > 1", output = "begun", update = "part = 0" },
    { from = "busy", to = "ready", guard = "part >= 1", update = "part = 0" },
    { from = "ready", to = "over", guard = "part >= 1 && total >= 5", output = "done" },
    { from = "over", to = "end", input = "confirm", guard = "total >= 7 && total <= 8", output = "thanks" },
]"#;

#[test]
fn windows_follow_the_times_of_earlier_events_as_the_monitor_does() {
    let suite = Suite::new(JOB, "m.toml", PUPPET);
    let mut verdicts = Vec::new();
    for begun in [1.0, 1.5, 3.0, 4.0, 4.5] {
        for done in [1.5, 2.0, 3.5, 4.5, 5.0, 5.5] {
            let ran = suite.run(&[("OUTPUTS", &format!("? begun@{begun} done@{done} ? thanks@0"))]);
            let trace: Vec<&str> = ran.stderr.lines().filter(|line| line.starts_with('{')).collect();
            let measured = suite.0.write("trace.jsonl", trace.join("\n")).run("measure m.toml trace.jsonl --json");
            let is_too_late_to_confirm = measured.verdicts() == ["pass"] && begun + done > 8.0;
            let expected = if is_too_late_to_confirm { "inconclusive" } else { &measured.verdicts()[0] };
            assert_eq!(verdict(&ran), expected, "{begun}, {done}: {}", ran.stderr);
            verdicts.push(verdict(&ran));
        }
    }
    assert!(["pass", "fail", "inconclusive"].iter().all(|verdict| verdicts.contains(verdict)));
}

/// After `ask`, `beat` comes as often as `guard` allows.
fn beating(guard: &str) -> Suite {
    let model = format!(
        r#"initial = "idle"
        variables.n = "0..2000"
        inputs.ask = {{}}
        outputs.beat = {{}}
        edge = [
            {{ name = "ask", from = "idle", to = "busy", input = "ask" }},
            {{ from = "busy", output = "beat", {guard} }},
        ]"#
    );
    Suite::new(&model, "m.toml --only ask", PUPPET)
}

#[test]
fn an_ending_is_checked_to_its_end_or_the_test_says_that_it_was_not() {
    let beats = |count| format!("? {}", "beat@0 ".repeat(count));
    let suite = beating(r#"guard = "n < 150", update = "n = n + 1""#);
    assert_eq!([149, 150, 151].map(|count| suite.verdict(&beats(count))), ["fail", "pass", "fail"]);

    let suite = beating(r#"guard = "n < 1500", update = "n = n + 1""#);
    assert_eq!([900, 1400, 1500].map(|count| suite.verdict(&beats(count))), ["fail", "inconclusive", "inconclusive"]);
    suite.0.run("generate m.toml --only ask --format altwalker -o steps").exits(2).says("more outputs follow");

    let suite = beating(r#"guard = "true""#);
    assert_eq!(suite.verdict(&beats(50)), "fail");
    suite.run(&[("OUTPUTS", &beats(200))]).exits(0).says("the model's outputs never end");
}

#[test]
fn the_members_of_a_set_may_come_in_any_order_but_those_of_a_list_may_not() {
    let model = "inputs.ask = { keys = 'list[2] of 1..2' }\noutputs.found = { all = 'set of 0..3', row = 'list[2] of 0..3' }\n\
        edge = [{ input = 'ask', guard = 'keys == [2, 1]', output = 'found({1, 2}, keys)' }]";
    let system = r#"
        #[derive(Default)]
        pub struct System;
        impl super::Implementation for System {
            type Input = serde_json::Value;
            type Output = serde_json::Value;
            fn step(&mut self, input: Self::Input) -> Vec<Self::Output> {
                assert_eq!(input.to_string(), "{\"ask\":{\"keys\":[2,1]}}");
                vec![serde_json::from_str(&std::env::var("OUTPUTS").unwrap()).unwrap()]
            }
        }"#;
    let suite = Suite::new(model, "m.toml", system);
    let verdict = |(all, row)| suite.verdict(&format!(r#"{{"found":{{"row":{row},"all":{all}}}}}"#));
    let answers = [("[1,2]", "[2,1]"), ("[2,1]", "[2,1]"), ("[1,2]", "[1,2]"), ("[1]", "[2,1]")];
    assert_eq!(answers.map(verdict), ["pass", "pass", "fail", "fail"]);
}
