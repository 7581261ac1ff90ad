//! Compares the monitor's solver with trying every value, its ordering of ports with trying every order, and typed
//! events with their written lines.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::api::coverage::Coverage;
use crate::base::{Random, Set};
use crate::conform::monitor::Monitor;
use crate::conform::monitor::outcome::{Outcome, Verdict};
use crate::formats::trace::write::{self, Event};
use crate::semantics::clocks::schedule::{self, USUAL_MARGIN};
use crate::semantics::step::Step;
use crate::semantics::zone_graph::ZoneGraph;
use crate::testing::{cases, networks};

/// Up to `length` random steps from the initial state, with their times.
pub(super) fn walk(coverage: &Coverage, random: &mut Random, length: usize) -> Vec<Step> {
    let (model, mut zone_graph) = (coverage.model(), ZoneGraph::reachability(coverage.semantics()));
    let (mut at, mut steps) = (zone_graph.first().unwrap(), Vec::new());
    while steps.len() < length
        && let Some((step, arrived)) = zone_graph.steps(&at).unwrap().choose(random).cloned()
    {
        steps.push(step);
        at = arrived;
    }
    if model.is_timed() {
        let times = schedule::schedule(&mut zone_graph.stepper, &steps, USUAL_MARGIN).unwrap().unwrap();
        steps.iter_mut().zip(times).for_each(|(step, time)| step.timing.at = Some(time));
    }
    steps
}

/// What a right system might log, with arguments left out, and half of the time with one wrong event.
fn log(coverage: &Coverage, random: &mut Random, length: usize) -> Vec<Event> {
    let mut events = Vec::new();
    for Step { messages, timing, .. } in walk(coverage, random, length) {
        let event = |message| Event { time: timing.at, ..write::message_event(coverage.model(), message) };
        events.extend(messages.iter().map(event));
    }
    events.truncate(length);
    if !events.is_empty() && random.random_bool(0.5) {
        let position = random.random_range(0..events.len());
        let slips = [Event::output("beep"), Event::output("show").arg("n", 2), Event::input("poke")];
        events[position] = Event { time: events[position].time, ..slips.choose(random).unwrap().clone() };
    }
    for event in &mut events {
        if random.random_bool(if event.input.is_some() { 0.7 } else { 0.3 }) {
            event.args.clear();
        }
    }
    events
}

/// The outcome of the one test that `feed` gives to the monitor.
fn outcome(coverage: &Coverage, feed: impl FnOnce(&mut Monitor)) -> Outcome {
    let mut monitor = crate::api::monitor::start(coverage, "log").unwrap();
    feed(&mut monitor);
    monitor.end_tests().unwrap();
    assert_eq!(monitor.reading().malformed_lines, 0);
    monitor.into_outcomes().remove(0)
}

pub(super) fn judge(coverage: &Coverage, events: &[Event], max_enumerated: Option<u64>) -> Outcome {
    outcome(coverage, |monitor| {
        monitor.tracker().successors.max_enumerated = max_enumerated;
        monitor.begin_test("t").unwrap();
        events.iter().for_each(|event| monitor.observe(event).unwrap());
    })
}

pub(super) fn format(events: &[Event]) -> String {
    events.iter().map(|event| event.to_json() + "\n").collect()
}

fn is_at_a_limit(outcome: &Outcome) -> bool {
    outcome.verdict == Verdict::Inconclusive
        && outcome.story.as_ref().is_some_and(|story| story.reason.contains("limit"))
}

#[test]
fn unknown_values_give_the_verdict_and_the_coverage_of_trying_each() {
    let (mut verdicts, mut at_a_limit) = (Vec::new(), 0);
    for (number, mut random) in cases(40).enumerate() {
        let model = networks::model(&mut random, number % 2 > 0);
        let (whole, sampled) = (networks::enumerating(&model, "edges"), networks::sampling(&model, "edges"));
        for _ in 0..2 {
            let mut events = log(&whole, &mut random, 4);
            if random.random_bool(0.3) {
                events.push(Event { time: events.last().and_then(|last| last.time), ..Event::quiet() });
            }
            println!("{}", format(&events));
            let (plain, solved) = (judge(&whole, &events, None), judge(&sampled, &events, Some(1)));
            if is_at_a_limit(&solved) {
                at_a_limit += 1;
                continue;
            }
            assert_eq!((solved.verdict, solved.events), (plain.verdict, plain.events), "{:?}", solved.story);
            assert_eq!((solved.covered, solved.possible), (plain.covered, plain.possible));
            verdicts.push(plain.verdict);
        }
    }
    assert!(verdicts.len() > 4 * at_a_limit, "{at_a_limit} logs met a limit");
    assert!(verdicts.contains(&Verdict::Pass) && verdicts.contains(&Verdict::Fail));
}

/// Every order in which `events` may have happened, without their ports.
fn orders(events: &[Event]) -> Vec<Vec<Event>> {
    let binds = |earlier: &Event, later: &Event| {
        let is_in_line = earlier.port == later.port && earlier.input.is_some() == later.input.is_some();
        is_in_line || (earlier.output.is_some() && later.input.is_some())
    };
    let mut orders = Vec::from_iter(events.is_empty().then(Vec::new));
    for (position, first) in events.iter().enumerate() {
        if !events[..position].iter().any(|earlier| binds(earlier, first)) {
            for mut order in self::orders(&[&events[..position], &events[position + 1..]].concat()) {
                order.insert(0, Event { port: None, ..first.clone() });
                orders.push(order);
            }
        }
    }
    orders
}

#[test]
fn a_log_with_ports_passes_just_if_one_of_its_orders_does() {
    let mut verdicts = Set::default();
    for (number, mut random) in cases(40).enumerate() {
        let model = networks::model(&mut random, false);
        let (whole, sampled) = (networks::enumerating(&model, "edges"), networks::sampling(&model, "edges"));
        let mut events = log(&whole, &mut random, 4);
        for event in &mut events {
            event.port = Some(["one", "other"].choose(&mut random).unwrap().to_string());
        }
        if events.len() > 1 {
            let position = random.random_range(1..events.len());
            events.swap(position - 1, position);
        }
        println!("{}", format(&events));

        let mut passing: Vec<Outcome> = orders(&events).iter().map(|order| judge(&whole, order, None)).collect();
        passing.retain(|outcome| outcome.verdict == Verdict::Pass);
        let found = if number % 4 == 0 { judge(&sampled, &events, Some(1)) } else { judge(&whole, &events, None) };
        if !is_at_a_limit(&found) {
            assert_eq!(found.verdict == Verdict::Pass, !passing.is_empty(), "{:?}", found.story);
            verdicts.insert(found.verdict);
        }
        for order in &passing {
            assert!(found.covered.iter().all(|item| order.covered.contains(item)), "an order lacks a covered item");
        }
    }
    assert!(verdicts.contains(&Verdict::Pass) && verdicts.contains(&Verdict::Fail));
}

/// Generated tests are replayed as typed events, so this is what makes their coverage that of the written suite.
#[test]
fn typed_events_have_the_outcome_of_their_written_lines() {
    for (number, mut random) in cases(60).enumerate() {
        let coverage = networks::enumerating(&networks::model(&mut random, number % 2 > 0), "edges");
        let pinned = write::test_events(coverage.model(), "t", &walk(&coverage, &mut random, 6)).collect();
        let logged = log(&coverage, &mut random, 6).into_iter().chain([Event::end()]).map(|event| event.in_test("t"));
        for events in [pinned, Vec::from_iter(logged)] {
            let written = outcome(&coverage, |monitor| monitor.push("log", format(&events).as_bytes()).unwrap());
            let essence = |of: Outcome| (of.name, of.verdict, of.events, of.covered, of.possible, of.story);
            assert_eq!(essence(judge(&coverage, &events, None)), essence(written), "{}", format(&events));
        }
    }
}
