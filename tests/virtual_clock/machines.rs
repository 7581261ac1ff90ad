//! Systems in this process, for random models and for some that are hard to judge.

use std::time::Duration;

use obscov::{
    Coverage, Implementation, LogSettings, Model, Options, RandomOptions, Report, RunOptions, Status, Suite, Time,
    Verdict,
};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A location of a ring. It is left for the next one after `least` to `most` units, of which a system picks `timeout`.
/// Before `split`, a press answers `early` and stays. After it, a press answers `late` and leads to `target`.
#[derive(Clone, Copy, Debug)]
struct Place {
    least: u32,
    most: u32,
    timeout: f64,
    is_silent: bool,
    split: u32,
    is_split_strict: bool,
    target: usize,
}

fn ring(random: &mut ChaCha8Rng) -> Vec<Place> {
    let (count, scale) = (random.random_range(2..5), [1, 1, 500][random.random_range(0..3)]);
    let place = |position| {
        let least = scale * random.random_range(2..6);
        let is_silent = position > 0 && random.random_bool(0.3);
        let most = least + if is_silent { 0 } else { random.random_range(0..4) };
        let (timeout, split) = (random.random_range(least..=most).into(), random.random_range(1..=most));
        let (is_split_strict, target) = (random.random(), random.random_range(0..count));
        Place { least, most, timeout, is_silent, split, is_split_strict, target }
    };
    (0..count).map(place).collect()
}

fn model(places: &[Place]) -> String {
    let mut text = "initial = 'p0'\nvariables.x = 'clock'\ninputs.press = {}\n".to_owned();
    text += "outputs = { early = {}, late = {}, ring = {} }\n";
    for (here, &Place { least, most, split, target, .. }) in places.iter().enumerate() {
        let (below, above) = if places[here].is_split_strict { ("<", ">=") } else { ("<=", ">") };
        let (next, ring) = ((here + 1) % places.len(), if places[here].is_silent { "" } else { "output = 'ring'" });
        text += &format!(
            "[location.p{here}]\ninvariant = 'x <= {most}'
            [[edge]]\nfrom = 'p{here}'\nto = 'p{next}'\nguard = 'x >= {least}'\nupdate = 'x = 0'\n{ring}
            [[edge]]\nfrom = 'p{here}'\ninput = 'press'\nguard = 'x {below} {split}'\noutput = 'early'
            [[edge]]\nfrom = 'p{here}'\nto = 'p{target}'\ninput = 'press'\nguard = 'x {above} {split}'
            update = 'x = 0'\noutput = 'late'\n"
        );
    }
    text
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    /// It starts a timer when it sees that the last one has run out.
    Polling,
    /// It starts a timer from when the last one was due.
    CatchingUp,
    TimerQueue,
}

struct Machine {
    places: Vec<Place>,
    style: Style,
    here: usize,
    now: f64,
    since: f64,
}

impl Implementation for Machine {
    type Input = String;
    type Output = &'static str;

    fn step(&mut self, _press: String) -> Vec<&'static str> {
        let (Place { split, is_split_strict, target, .. }, age) = (self.places[self.here], self.now - self.since);
        if age < split.into() || (age == f64::from(split) && !is_split_strict) {
            return vec!["early"];
        }
        (self.here, self.since) = (target, self.now);
        vec!["late"]
    }

    fn advance_to(&mut self, now: f64) -> Option<Vec<&'static str>> {
        let (place, due) = (self.places[self.here], self.since + self.places[self.here].timeout);
        self.now = now;
        if now >= due {
            self.here = (self.here + 1) % self.places.len();
            self.since = if self.style == Style::Polling { now } else { due };
        }
        Some(Vec::from_iter((now >= due && !place.is_silent).then_some("ring")))
    }

    fn next_due(&self) -> Option<f64> {
        (self.style == Style::TimerQueue).then(|| self.since + self.places[self.here].timeout)
    }
}

fn coverage(model: &str, options: &Options) -> Coverage {
    Model::parse("m.toml", model).unwrap().coverage(options).unwrap()
}

fn play(coverage: &Coverage, suite: &Suite, places: &[Place], style: Style, shrink: bool) -> Report {
    let options = RunOptions { shrink, ..RunOptions::default() }.playing(suite).unwrap();
    let machine = || Machine { places: places.to_vec(), style, here: 0, now: 0.0, since: 0.0 };
    let ran = coverage.run(&mut coverage.in_process(machine), &options).unwrap();
    assert!(ran.error.is_none(), "{:?}", ran.error);
    ran.report
}

#[test]
fn no_right_machine_fails_and_none_passes_whose_timeout_is_outside_its_window() {
    for seed in 0..std::env::var("OBSCOV_CASES").map_or(8, |count| count.parse().unwrap()) {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let places = ring(&mut random);
        let coverage = coverage(&model(&places), &Options { seed, ..Options::default() });
        let walks = RandomOptions { failure_rate: 0.6, ..RandomOptions::default() };
        let (suite, walks) = (coverage.generate().unwrap(), coverage.generate_random(&walks).unwrap());
        for style in [Style::Polling, Style::CatchingUp, Style::TimerQueue] {
            for tests in [&suite, &walks] {
                let report = play(&coverage, tests, &places, style, false);
                assert!(report.passed(), "{seed} {style:?} {places:?}\n{:#?}", report.tests());
                assert!(report.reliability.iter().all(|walks| walks.claim.is_some()), "{seed} {style:?}");
            }
            // Every machine comes to its first timeout, and shows it.
            for timeout in [f64::from(places[0].least) - 0.001, f64::from(places[0].most) + 0.001] {
                let broken = [&[Place { timeout, ..places[0] }], &places[1..]].concat();
                let report = play(&coverage, &suite, &broken, style, false);
                assert!(report.tests().iter().any(|test| test.verdict == Verdict::Fail), "{seed} {style:?} {timeout}");
            }
        }
    }
}

fn shrunk_events(report: &Report) -> Vec<&str> {
    let shrunk = report.tests().iter().find_map(|test| test.shrunk.as_ref()).unwrap();
    shrunk.events.iter().map(|event| event.event.as_str()).collect()
}

#[test]
fn a_delay_is_shrunk_to_the_least_that_fails() {
    let right =
        Place { least: 90, most: 90, timeout: 90.0, is_silent: false, split: 80, is_split_strict: true, target: 0 };
    let coverage = coverage(&model(&[right]), &Options::default());
    let walks = coverage.generate_random(&RandomOptions { failure_rate: 0.3, ..RandomOptions::default() }).unwrap();
    for (is_split_strict, time) in [(true, "37"), (false, "38")] {
        let report = play(&coverage, &walks, &[Place { split: 37, is_split_strict, ..right }], Style::Polling, true);
        assert_eq!(shrunk_events(&report), [format!("press? at {time}"), format!("late! at {time}")]);
    }
}

/// Rings 60 units after `start`. A sound one can be stopped.
#[derive(Default)]
struct Timer {
    is_sound: bool,
    now: f64,
    due: Option<f64>,
}

impl Implementation for Timer {
    type Input = String;
    type Output = &'static str;

    fn step(&mut self, input: String) -> Vec<&'static str> {
        self.due = if input == "start" { Some(self.now + 60.0) } else { self.due.filter(|_| !self.is_sound) };
        Vec::new()
    }

    fn advance_to(&mut self, now: f64) -> Option<Vec<&'static str>> {
        self.now = now;
        Some(Vec::from_iter(self.due.take_if(|due| *due <= now).map(|_| "ring")))
    }
}

fn replayed(edges: &str, events: &str, is_sound: bool) -> Report {
    let head = "initial = 'off'\nvariables.x = 'clock'\ninputs = { start = {}, stop = {} }\noutputs.ring = {}";
    let start = "{ from = 'off', to = 'on', input = 'start', update = 'x = 0' }";
    let coverage = coverage(&format!("{head}\nedge = [{start}, {edges}"), &Options::default());
    let options = RunOptions { replay: Some(events.to_owned()), ..RunOptions::default() };
    coverage.run(&mut coverage.in_process(|| Timer { is_sound, ..Timer::default() }), &options).unwrap().report
}

const RINGING: &str =
    "{ name = 'ring', from = 'on', to = 'off', guard = 'x >= 60', output = 'ring' }, { name = 'stop', from = '*', to = 'off', input = 'stop' }]
location.on.invariant = 'x <= 60'";

#[test]
fn a_timer_that_was_not_stopped_is_heard_after_the_last_step() {
    let events = r#"{"time":7.3,"input":"start"} {"time":9,"input":"stop"}"#;
    assert!(replayed(RINGING, events, true).passed());
    assert_eq!(shrunk_events(&replayed(RINGING, events, false)), ["start? at 0", "stop? at 0", "ring! at 60"]);
}

#[test]
fn a_timeout_comes_before_an_input_of_the_same_moment() {
    let report = replayed(RINGING, r#"{"time":0.7,"input":"start"} {"time":60.7,"input":"stop"}"#, true);
    // If the input had come first, the timer would never have rung.
    let rang = report.criteria[0].items.iter().find(|item| item.name == "edge(ring)").unwrap();
    assert!(report.passed() && rang.status == Status::Covered);
}

#[test]
fn a_generated_input_goes_before_the_deadline_that_it_was_planned_for() {
    let events = r#"{"time":0,"input":"start"} {"time":60,"input":"stop","edges":["stop@on"]}"#;
    assert_eq!(replayed(RINGING, events, false).tests()[0].story.as_ref().unwrap().events[1].event, "stop? at 59");
}

#[test]
fn a_deadline_of_the_tester_is_kept_and_ends_the_listening() {
    let edges = "{ from = 'on', to = 'off', input = 'stop' }]\nlocation.on.invariant = 'x <= 5'";
    let verdict = |events| replayed(edges, events, true).tests()[0].verdict;
    assert_eq!(verdict(r#"{"time":0,"input":"start"}"#), Verdict::Pass);
    assert_eq!(verdict(r#"{"time":0,"input":"start"} {"time":5,"input":"stop"}"#), Verdict::Pass);
    assert_eq!(verdict(r#"{"time":0,"input":"start"} {"time":6,"input":"stop"}"#), Verdict::Inconclusive);
}

/// Answers the second press wrongly, in real time.
#[derive(Default)]
struct Stammering(u32);

impl Implementation for Stammering {
    type Input = String;
    type Output = &'static str;

    fn step(&mut self, input: String) -> Vec<&'static str> {
        self.0 += u32::from(input == "press");
        vec![if self.0 == 2 { "late" } else { "early" }]
    }
}

/// The model has no deadline and the answers come at once, so a busy machine changes no verdict.
#[test]
fn a_test_in_real_time_is_shrunk_too() {
    let model = "variables.x = 'clock'\ninputs = { press = {}, look = {} }\noutputs = { early = {}, late = {} }
        edge = [{ input = '*', guard = 'x >= 0', output = 'early' }]";
    let log = LogSettings { time_unit: Some(Duration::from_millis(1)), ..LogSettings::default() };
    let coverage = coverage(model, &Options { log, tolerance: Time::from_units(100.0), ..Options::default() });
    let line = |(time, input)| format!(r#"{{"time":{time},"input":"{input}"}} {{"time":{time},"output":"early"}} "#);
    let replay = Some([(0, "look"), (10, "press"), (20, "look"), (30, "press")].map(line).concat());
    let options = RunOptions { replay, ..RunOptions::default() };
    let report = coverage.run(&mut coverage.in_process(Stammering::default), &options).unwrap().report;
    let inputs = shrunk_events(&report).into_iter().filter_map(|event| Some(event.split_once("? at ")?.0));
    assert_eq!(Vec::from_iter(inputs), ["press", "press"]);
}
