//! Compares the search for an order of calls with judging every order as a log without ports.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::api::coverage::Coverage;
use crate::api::options::Options;
use crate::base::{Random, Set};
use crate::conform::monitor::outcome::{Outcome, Verdict};
use crate::conform::monitor::twin::{format, judge, walk};
use crate::formats::trace::write::{self, Event};
use crate::testing::{cases, coverage};

/// Each input has its answer at once, except `push`, which has none. Some reads and writes leave no trace.
fn model(random: &mut Random) -> String {
    let mut text = "variables = { x = '0..2', y = '0..2' }\noutputs = { ok = {}, is.n = '0..2' }\n\
                    inputs = { get = {}, put.v = '0..2', swap.v = '0..2', push.v = '0..2' }\n"
        .to_owned();
    let updates = ["x = v", "x = v", "y = v", "y = x; x = v", "x = (x + v) % 3", "if (x == v) x = y"];
    let mut edge = |random: &mut Random, trigger: &str, updates: &[&str], outputs: &[&str]| {
        let guard =
            if random.random_bool(0.8) { "true" } else { ["x != y", "x < 2", "y == 0"].choose(random).unwrap() };
        text += &format!("[[edge]]\n{trigger}\nguard = '{guard}'\nupdate = '{}'\n", updates.choose(random).unwrap());
        text.extend(outputs.choose(random).map(|output| format!("output = '{output}'\n")));
    };
    for round in 0..2 {
        let is_wanted = |random: &mut Random| round == 0 || random.random_bool(0.3);
        for (input, updates, outputs) in [
            ("get", &["", "", "", "y = x"][..], &["is(x)", "is(x)", "is(y)"][..]),
            ("put", &updates, &["ok"]),
            ("swap", &updates, &["ok", "is(x)", "is(y)"]),
            ("push", &updates, &[]),
        ] {
            if is_wanted(random) {
                edge(random, &format!("input = '{input}'"), updates, outputs);
            }
        }
    }
    if random.random_bool(0.2) {
        edge(random, "", &["y = x", "x = 0"], &[]);
    }
    text
}

#[derive(Clone)]
struct Call {
    port: usize,
    /// The input and any answer, each with the moment at which it is logged.
    events: Vec<(u32, Event)>,
}

/// The calls of a right system, with some arguments left out, and most of the time with one answer drawn anew.
fn calls(coverage: &Coverage, random: &mut Random) -> Vec<Call> {
    let (mut calls, mut last_moments) = (Vec::new(), [[0; 2]; 4]);
    let (ports, spread) = (random.random_range(2..=4), random.random_range(1..40));
    for step in walk(coverage, random, 8).iter().filter(|step| !step.messages.is_empty()).take(6) {
        let (port, now) = (random.random_range(0..ports), 100 + 10 * calls.len() as u32);
        let moments = [now - random.random_range(1..=spread), now + random.random_range(1..=spread)];
        let mut events = Vec::new();
        for ((message, moment), last) in step.messages.iter().zip(moments).zip(&mut last_moments[port]) {
            let mut event = write::message_event(coverage.model(), message);
            if random.random_bool(0.05) {
                event.args.clear();
            }
            *last = moment.max(*last);
            events.push((*last, event));
        }
        calls.push(Call { port, events });
    }
    let mut answers = Vec::from_iter(calls.iter_mut().filter_map(|call| call.events.get_mut(1)));
    answers.retain(|(_, answer)| !answer.args.is_empty());
    if !answers.is_empty() && random.random_bool(0.7) {
        let position = random.random_range(0..answers.len());
        answers[position].1 = Event::output("is").arg("n", random.random_range(0..3));
    }
    calls
}

/// At the same moment, inputs are logged first.
fn log(calls: &[Call]) -> Vec<Event> {
    let mut events = Vec::new();
    for Call { port, events: own } in calls {
        events.extend(
            own.iter().map(|(moment, event)| (moment, Event { port: Some(port.to_string()), ..event.clone() })),
        );
    }
    events.sort_by_key(|(moment, event)| (**moment, event.output.is_some()));
    events.into_iter().map(|(_, event)| event).collect()
}

fn orders(calls: &[Call]) -> Vec<Vec<Event>> {
    let mut orders = Vec::from_iter(calls.is_empty().then(Vec::new));
    for (position, first) in calls.iter().enumerate() {
        let is_in_line = calls[..position].iter().any(|earlier| earlier.port == first.port);
        let has_ended = |other: &Call| other.events.get(1).is_some_and(|answer| answer.0 < first.events[0].0);
        if !is_in_line && !calls.iter().any(has_ended) {
            for rest in self::orders(&[&calls[..position], &calls[position + 1..]].concat()) {
                orders.push(first.events.iter().map(|(_, event)| event.clone()).chain(rest).collect());
            }
        }
    }
    orders
}

fn judge_all(coverage: &Coverage, tests: &[Vec<Event>]) -> Vec<Outcome> {
    let mut monitor = crate::api::monitor::start(coverage, "log").unwrap();
    for (number, test) in tests.iter().enumerate() {
        monitor.begin_test(&number.to_string()).unwrap();
        test.iter().for_each(|event| monitor.observe(event).unwrap());
    }
    monitor.end_tests().unwrap();
    monitor.into_outcomes()
}

#[test]
fn calls_have_the_verdict_and_the_coverage_of_all_their_orders() {
    let mut verdicts = Set::default();
    for mut random in cases(40) {
        let criterion = ["edges", "edges", "edge-pairs", "def-use"].choose(&mut random).unwrap();
        let coverage = coverage(&model(&mut random), criterion, &Options::default());
        for _ in 0..8 {
            let calls = calls(&coverage, &mut random);
            // What follows a silence needs all the runs before it, and not only one.
            let ending = if random.random_bool(0.3) {
                vec![Event::quiet(), Event::input("get"), Event::output("is").arg("n", random.random_range(0..3))]
            } else {
                Vec::new()
            };
            let with_ending = |events: Vec<Event>| [events, ending.clone()].concat();
            let log = with_ending(log(&calls));
            println!("{}", format(&log));
            let found = judge(&coverage, &log, None);
            verdicts.insert(found.verdict);

            let mut all = judge_all(&coverage, &Vec::from_iter(orders(&calls).into_iter().map(with_ending)));
            assert!(found.story.as_ref().is_none_or(|story| !story.reason.contains("limit")), "{:?}", found.story);
            all.retain(|order| order.verdict == Verdict::Pass);
            assert_eq!(found.verdict == Verdict::Pass, !all.is_empty(), "{:?}", found.story);
            if !all.is_empty() {
                let reached = |of: &Outcome| Vec::from_iter(of.covered.iter().chain(&of.possible).copied());
                let mut by_all = Set::from_iter(all.iter().flat_map(reached));
                assert_eq!(Set::from_iter(reached(&found)), by_all);
                by_all.retain(|item| all.iter().all(|order| order.covered.contains(item)));
                assert_eq!(Set::from_iter(found.covered), by_all);
            }
        }
    }
    assert!(verdicts.contains(&Verdict::Pass) && verdicts.contains(&Verdict::Fail));
}
