//! Plays test cases against a system that may do anything, at every half unit of time and with each of some values. The
//! monitor, which is told each time and value, is the judge.

use std::collections::VecDeque;

use rand::Rng;
use rand::seq::IndexedRandom;

use super::case::{Event, Label, Standing, TestCase};
use super::formula::Variable;
use super::window::Window;
use crate::api::coverage::Coverage;
use crate::api::options::Options;
use crate::api::synthesize::{self, Audit, Reachability, SynthesisOptions};
use crate::base::source::SourceFile;
use crate::base::{Map, Random};
use crate::conform::monitor::outcome::Verdict;
use crate::conform::monitor::runs::{self, Runs};
use crate::conform::monitor::tracker::Tracker;
use crate::formats::trace::observation::{self, Observation, Seen, Sign};
use crate::model::lang::program::Direction;
use crate::report::{self, CaseFormat, CaseOptions};
use crate::semantics::clocks::time::Time;
use crate::semantics::step::Message;
use crate::testing::{cases, coverage};
use crate::{Flaw, Model};

const HALF: i64 = Time::TICKS_PER_UNIT / 2;
const MOST_PLAYS: usize = 30;
const VALUES: [i64; 8] = [0, 1, 99, 100, 101, 102, 299, 300];

/// A test so far.
#[derive(Clone)]
struct Play {
    state: usize,
    runs: Runs,
    now: i64,
    /// When the timer was 0.
    zero: i64,
    variables: Map<Variable, i64>,
    story: String,
}

/// The first way found to each kind of wrong verdict.
#[derive(Default)]
struct Misjudged {
    unsound: Option<String>,
    lax: Option<String>,
}

struct Player<'a> {
    case: &'a TestCase,
    tracker: Tracker<'a>,
    waiting: VecDeque<Play>,
    found: Misjudged,
}

impl Player<'_> {
    fn after(&mut self, runs: &Runs, sign: Sign, time: i64) -> Runs {
        let window = observation::Window { time: Time(time), tolerance: Time::default() };
        let window = self.tracker.semantics.model.is_timed().then_some(window);
        self.tracker.after(runs, &Observation { window, ..Observation::new(sign, String::new()) }).unwrap()
    }

    fn play_state(&mut self, play: &Play) {
        let transitions = &self.case.states[play.state].transitions;
        let (label, target) = transitions.iter().find(|(label, _)| !label.is_output()).unwrap_or(&transitions[0]);
        let is_timed = self.tracker.semantics.model.is_timed();
        let end = if is_timed { play.now.max(play.zero + label.time().0) } else { 0 };
        let Event::Input(input) = &label.event else {
            self.try_outputs(play, (play.now..=end).step_by(HALF as usize));
            return self.judge(play, None, end);
        };

        self.try_outputs(play, (play.now..end).step_by(HALF as usize));
        let message = input.sent(&|variable| play.variables[&variable]);
        let ready = self.after(&play.runs, Sign::End, end);
        if ready.is_empty() {
            self.found.lax.get_or_insert(format!("{} and silence", play.story));
            return;
        }
        if ready.each_alone().any(|alone| self.after(&alone, sign(Direction::Input, &message), end).is_empty()) {
            self.found.unsound.get_or_insert(format!("{} and an unsafe input", play.story));
            return;
        }
        let runs = self.after(&ready, sign(Direction::Input, &message), end);
        self.go_on(Play { runs, now: end, ..play.clone() }, label, *target);
    }

    fn try_outputs(&mut self, play: &Play, times: impl Iterator<Item = i64>) {
        let actions = &self.tracker.semantics.model.program().actions;
        for time in times {
            for (action, own) in actions.iter_enumerated().filter(|(_, own)| own.direction == Direction::Output) {
                for &value in if own.parameters.is_empty() { &VALUES[..1] } else { &VALUES } {
                    self.judge(
                        play,
                        Some(&Message { action, arguments: own.parameters.iter().map(|_| value).collect() }),
                        time,
                    );
                }
            }
        }
    }

    /// Compares the test case with the monitor on an output, or without one on silence.
    fn judge(&mut self, play: &Play, output: Option<&Message>, time: i64) {
        let runs = self.after(&play.runs, output.map_or(Sign::Quiet, |output| sign(Direction::Output, output)), time);
        let mut next =
            Play { runs, now: time, story: format!("{} {output:?} at {}", play.story, Time(time)), ..play.clone() };
        let taken = self.case.states[play.state].transitions.iter().find(|(label, _)| {
            let fits = match output {
                Some(output) => {
                    label.is_output()
                        && label.window.includes(Window::at(Time(time - play.zero)))
                        && label.template().unwrap().fits(output)
                }
                None => label.is_quiet(),
            };
            next.variables.extend(output.into_iter().flat_map(|output| label.bindings(output)));
            fits && label.condition.as_ref().is_none_or(|own| own.value(&|variable| next.variables[&variable]) != 0)
        });
        let standing = taken.map_or(Standing::Final(Verdict::Fail), |&(_, target)| self.case.states[target].standing);
        let gives_up =
            output.is_none() && taken.is_some_and(|&(_, target)| self.case.states[target].transitions.is_empty());
        match (standing == Standing::Final(Verdict::Fail), next.runs.is_empty()) {
            (true, false) => _ = self.found.unsound.get_or_insert(next.story),
            // A deadline that no output can meet is no fault of the system.
            (false, true) if !gives_up => _ = self.found.lax.get_or_insert(next.story),
            (false, false) => taken.into_iter().for_each(|(label, target)| self.go_on(next.clone(), label, *target)),
            _ => {}
        }
    }

    fn go_on(&mut self, play: Play, label: &Label, state: usize) {
        let story = format!("{}; {}", play.story, label.format(&self.tracker.semantics.model));
        self.waiting.push_back(Play {
            state,
            zero: if label.keeps_timer { play.zero } else { play.now },
            story,
            ..play
        });
    }
}

fn sign(direction: Direction, message: &Message) -> Sign {
    Sign::Message {
        direction,
        action: Some(message.action),
        arguments: message.arguments.iter().copied().map(Seen::Value).collect(),
    }
}

/// `at_the_end` is called with each test that has come to a state with no transition.
fn play(case: &TestCase, coverage: &Coverage, mut at_the_end: impl FnMut(Standing, Play)) -> Misjudged {
    let mut tracker = Tracker::new(coverage.semantics(), coverage.observer());
    let runs = tracker.begin(&[coverage.semantics().initial_state()]).unwrap();
    let first = Play { state: 0, runs, now: 0, zero: 0, variables: Map::default(), story: String::new() };
    let mut player = Player { case, tracker, waiting: [first].into(), found: Misjudged::default() };
    let mut count = 0;
    while let Some(play) = player.waiting.pop_front() {
        if case.states[play.state].transitions.is_empty() {
            at_the_end(case.states[play.state].standing, play);
        } else if count < MOST_PLAYS {
            count += 1;
            player.play_state(&play);
        }
    }
    player.found
}

fn audit(case: &synthesize::TestCase, coverage: &Coverage, format: CaseFormat) -> Audit {
    let text = report::test_case(case, &CaseOptions { format: Some(format), quiet_after: None });
    println!("{text}");
    let file = SourceFile::new(if format == CaseFormat::Aut { "case.aut" } else { "case.json" }, &text);
    synthesize::audit(&Model(coverage.loaded.clone()), &coverage.options, &file)
        .unwrap_or_else(|error| panic!("{error}"))
}

fn assert_passes(audit: &Audit) {
    assert!(audit.passed(), "{:#?}", audit.findings);
}

/// Checks the test case for `model`, and its audit against the `changed` model. Tells whether there is one, and if so
/// whether it is exact and whether the audit has found the change.
fn check(model: &str, changed: &str, purpose: &str, postamble: bool) -> Option<[bool; 2]> {
    let options = Options { threads: Some(1), postamble, margin: Time(HALF), ..Options::default() };
    let own = coverage(model, purpose, &options);
    let synthesis = own.synthesize(&SynthesisOptions::default()).unwrap_or_else(|error| panic!("{error}"));
    (synthesis.purpose == Reachability::Reachable).then_some(())?;
    [CaseFormat::Aut, CaseFormat::Json]
        .into_iter()
        .for_each(|format| assert_passes(&audit(&synthesis.case, &own, format)));

    let found = play(&synthesis.case.graph, &own, |standing, mut play| {
        let is_reached = !runs::take_certain([&mut play.runs]).is_empty();
        assert!(is_reached || standing.verdict() != Some(Verdict::Pass), "{} passes too soon", play.story);
    });
    assert_eq!(found.unsound, None);
    assert_eq!(found.lax.filter(|_| synthesis.exact), None);

    let other = coverage(changed, purpose, &options);
    let (audited, found) =
        (audit(&synthesis.case, &other, CaseFormat::Aut), play(&synthesis.case.graph, &other, |_, _| {}));
    let has = |kind| audited.findings.iter().any(|finding| finding.kind == kind);
    assert_eq!(found.unsound.filter(|_| !has(Flaw::Unsound) && !has(Flaw::Lax)), None);
    assert_eq!(found.lax.filter(|_| audited.exact && audited.passed()), None);
    assert_passes(&audit(&audited.corrected, &other, CaseFormat::Json));
    Some([synthesis.exact, !audited.passed()])
}

/// Runs `check` on random models. `model` gives the text of one, with the number at the given position moved by one.
fn check_all(count: u64, model: fn(&mut Random, usize) -> String, conditions: &[&str]) {
    let mut outcomes = Vec::new();
    for mut random in cases(count) {
        let [first, second] = [(); 2].map(|()| conditions.choose(&mut random).unwrap());
        let (clocks, reset) =
            if conditions.concat().contains("age") { ("clocks = ['age']", ", reset = ['age']") } else { ("", "") };
        let rules = format!(
            "{{ from = 'start', to = 'half', when = '{first}'{reset} }}, {{ from = 'half', to = 'done', when = '{second}' }}"
        );
        let purpose = format!("kind = 'purpose'\n{clocks}\naccepting = ['done']\nrule = [{rules}]");
        let (moved, postamble) = (random.random_range(0..6), random.random_bool(0.3));
        outcomes.extend(check(
            &model(&mut random.clone(), usize::MAX),
            &model(&mut random, moved),
            &purpose,
            postamble,
        ));
    }
    let [exact, flawed] = [0, 1].map(|which| outcomes.iter().filter(|outcome| outcome[which]).count());
    println!("{} test cases, {exact} exact, {flawed} flawed after the change", outcomes.len());
    assert!(exact > 0 && flawed > 0, "too few of the cases show anything");
}

/// Counts `position` down, and tells whether it was 0.
fn is_moved(position: &mut usize) -> bool {
    *position = position.wrapping_sub(1);
    *position == usize::MAX
}

fn timed_model(random: &mut Random, mut moved: usize) -> String {
    let mut bound = |random: &mut Random, operators: &[&str], least| {
        let (clock, operator) = (["c", "c", "d"].choose(random).unwrap(), operators.choose(random).unwrap());
        format!("{clock} {operator} {}", random.random_range(least..=3) + i32::from(is_moved(&mut moved)))
    };
    let mut text = "initial = 'l0'\nvariables = { c = 'clock', d = 'clock' }\ninputs = { a = {}, b = {} }\noutputs = { x = {}, y = {} }\n".to_owned();
    for number in 0..7 {
        let actions = [
            "input = 'a'",
            "input = 'b'",
            "input = 'a'\noutput = 'y'",
            "output = 'x'",
            "output = 'x'",
            "output = 'y'",
            "",
        ];
        let (action, resets) =
            (actions.choose(random).unwrap(), ["", "", "c = 0", "c = 0", "d = 0"].choose(random).unwrap());
        let to = if number < 3 { (number + 1) % 3 } else { random.random_range(0..3) };
        text += &format!("[[edge]]\nfrom = 'l{}'\nto = 'l{to}'\n{action}\nupdate = '{resets}'\n", number % 3);
        if random.random_bool(0.6) {
            text += &format!("guard = '{}'\n", bound(random, &["<", "<=", ">=", ">=", ">"], 1));
        }
    }
    for location in 0..3 {
        if random.random_bool(0.5) {
            text += &format!("[location.l{location}]\ninvariant = '{}'\n", bound(random, &["<=", "<=", "<"], 2));
        }
    }
    text
}

/// All of its bounds move together, as most edges have none that a test meets.
fn wide_model(random: &mut Random, moved: usize) -> String {
    let mut text = "initial = 'l0'\nvariables.n = '0..300'\ninputs = { a = {}, b = { v = '0..9999' } }\noutputs = { x = { v = '0..400' }, y = {} }\n".to_owned();
    for number in 0..5 {
        let (bound, select) = (100 + i32::from(moved != usize::MAX), "select.s = '0..300'");
        let bodies = [
            format!("input = 'a'\n{select}\nupdate = 'n = s'\noutput = 'x(s)'"),
            format!("input = 'a'\n{select}\nguard = 's >= {bound}'\nupdate = 'n = s'\noutput = 'x(s + 1)'"),
            format!("input = 'a'\n{select}\nguard = 's < {bound}'\nupdate = 'n = s'"),
            format!("input = 'a'\nguard = 'n > {bound}'\noutput = 'y'"),
            format!("input = 'b'\nguard = 'v == n + {bound} - 99'\noutput = 'y'"),
            format!("input = 'b'\noutput = 'x(n + {bound} - 100)'"),
            format!("guard = 'n < {bound}'\nupdate = 'n = 299'\noutput = 'y'"),
        ];
        let body = if number == 0 { &bodies[random.random_range(0..3)] } else { bodies.choose(random).unwrap() };
        text += &format!(
            "[[edge]]\nfrom = 'l{}'\nto = 'l{}'\n{body}\n",
            number % 3,
            if number < 3 { (number + 1) % 3 } else { 0 }
        );
    }
    text
}

#[test]
fn a_timed_test_case_judges_as_the_monitor_does() {
    check_all(13, timed_model, &["input(a)", "input(b)", "output(x)", "output(y)", "at(l2)", "quiet"]);
}

#[test]
fn a_test_case_for_a_timed_purpose_judges_as_the_monitor_does() {
    let conditions = [
        "input(a) && c > 1",
        "output(x) && old(c) == 2",
        "input(b) && age == 2",
        "output(y) && age < 2",
        "quiet && age > 1",
    ];
    check_all(13, timed_model, &conditions);
}

#[test]
fn a_test_case_with_variables_judges_as_the_monitor_does() {
    check_all(4, wide_model, &["input(b)", "output(x)", "output(y)", "x.v > 100", "quiet"]);
}
