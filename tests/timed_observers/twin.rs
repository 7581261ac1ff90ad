//! Timed observers against a plain twin, which gives every clock a number and every token its own.
//!
//! Where all bounds are closed, whole-number delays reach whatever real ones do, so the twin must agree exactly. A
//! purpose's token stays where a bound fails, which is an open condition, so there the twin may reach less.

use std::collections::BTreeSet;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use crate::common::{Folder, items};

const GREATEST_BOUND: i64 = 4;
/// Times are in millionths, as in a trace.
const UNIT: i64 = 1_000_000;
const EDGES: usize = 6;
const LOCATIONS: usize = 3;
/// The observer's locations. The first is `start`, and the last `ITEMS` accept.
const PLACES: [&str; 6] = ["start", "one", "two", "a", "b", "c"];
const ITEMS: usize = 3;
/// What a bound can compare. The model has only the first two, and only observers with clocks have the last two.
const TERMS: [&str; 7] = ["x", "y", "old(x)", "old(y)", "x - y", "t", "u"];

type Random = ChaCha8Rng;
type Clocks = [i64; 2];

fn cases(usual_count: u64) -> impl Iterator<Item = Random> {
    let count = std::env::var("OBSCOV_CASES").map_or(usual_count, |count| count.parse().unwrap());
    (0..count).inspect(|seed| println!("seed {seed}")).map(Random::seed_from_u64)
}

#[derive(Clone, Copy)]
struct Bound {
    term: usize,
    relation: &'static str,
    value: i64,
}

impl Bound {
    fn some(random: &mut Random, terms: &[usize], most: usize) -> Vec<Bound> {
        let one = |random: &mut Random| Bound {
            term: *terms.choose(random).unwrap(),
            relation: ["<=", ">=", "=="].choose(random).unwrap(),
            value: random.random_range(0..=GREATEST_BOUND),
        };
        (0..random.random_range(0..=most)).map(|_| one(random)).collect()
    }

    fn all_hold(bounds: &[Bound], terms: &[i64]) -> bool {
        bounds.iter().all(|bound| match (terms[bound.term].cmp(&(bound.value * UNIT)), bound.relation) {
            (order, "<=") => order.is_le(),
            (order, ">=") => order.is_ge(),
            (order, _) => order.is_eq(),
        })
    }

    fn text(bounds: &[Bound]) -> String {
        let each = bounds.iter().map(|bound| format!("{} {} {}", TERMS[bound.term], bound.relation, bound.value));
        Vec::from_iter(["true".to_owned()].into_iter().chain(each)).join(" && ")
    }
}

fn zeroed(clocks: Clocks, resets: [bool; 2]) -> Clocks {
    [0, 1].map(|clock| if resets[clock] { 0 } else { clocks[clock] })
}

struct Edge {
    from: usize,
    to: usize,
    guard: Vec<Bound>,
    resets: [bool; 2],
}

struct Model {
    edges: Vec<Edge>,
    invariants: Vec<Vec<Bound>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    location: usize,
    clocks: Clocks,
}

impl Model {
    fn new(random: &mut Random) -> Model {
        let edge = |random: &mut Random, number| Edge {
            from: number % LOCATIONS,
            to: random.random_range(0..LOCATIONS),
            guard: Bound::some(random, &[0, 1], if number < LOCATIONS { 1 } else { 2 }),
            resets: [random.random(), random.random_ratio(1, 3)],
        };
        let upper = |bounds: Vec<Bound>| bounds.into_iter().map(|bound| Bound { relation: "<=", ..bound }).collect();
        let edges = (0..EDGES).map(|number| edge(random, number)).collect();
        Model { edges, invariants: (0..LOCATIONS).map(|_| upper(Bound::some(random, &[0, 1], 1))).collect() }
    }

    /// Each edge has an input of its own, so a log leaves nothing open but its times.
    fn text(&self) -> String {
        let location =
            |(number, invariant): (usize, &Vec<Bound>)| format!("l{number} {{ {} }}", Bound::text(invariant));
        let edge = |(number, Edge { from, to, guard, resets }): (usize, &Edge)| {
            let [x, y] =
                [0, 1].map(|clock| if resets[clock] { format!(", {} = 0", TERMS[clock]) } else { String::new() });
            format!("l{from} -> l{to} {{ guard {}; sync e{number}?; assign n = 0{x}{y}; }}", Bound::text(guard))
        };
        let locations = Vec::from_iter(self.invariants.iter().enumerate().map(location)).join(", ");
        let edges = Vec::from_iter(self.edges.iter().enumerate().map(edge)).join(",\n");
        let channels = Vec::from_iter((0..EDGES).map(|number| format!("e{number}"))).join(", ");
        format!(
            "clock x, y; bool n; chan {channels};\nprocess P() {{ state {locations}; init l0; trans\n{edges}; }}\nsystem P;"
        )
    }

    fn wait(&self, state: State, delay: i64) -> Option<State> {
        let clocks = state.clocks.map(|value| value + delay);
        (delay >= 0 && Bound::all_hold(&self.invariants[state.location], &clocks)).then_some(State { clocks, ..state })
    }

    fn take(&self, state: State, edge: usize) -> Option<State> {
        let Edge { from, to, guard, resets } = &self.edges[edge];
        let is_enabled = *from == state.location && Bound::all_hold(guard, &state.clocks);
        self.wait(State { location: *to, clocks: zeroed(state.clocks, *resets) }, 0).filter(|_| is_enabled)
    }

    /// A window with closed bounds opens at once, or when some clock is a whole number.
    fn is_deadlocked(&self, state: State) -> bool {
        let delays = (0..=GREATEST_BOUND).flat_map(|bound| state.clocks.map(|value| bound * UNIT - value));
        let later = delays.chain([0]).filter_map(|delay| self.wait(state, delay));
        !later.into_iter().any(|state| (0..EDGES).any(|edge| self.take(state, edge).is_some()))
    }
}

struct Rule {
    from: usize,
    to: usize,
    edge: Option<usize>,
    bounds: Vec<Bound>,
    resets: [bool; 2],
}

struct Observer {
    rules: Vec<Rule>,
    has_clocks: bool,
    is_purpose: bool,
}

/// An observer's location, and the values of its own clocks.
type Token = (usize, Clocks);

impl Observer {
    fn new(random: &mut Random) -> Observer {
        let (has_clocks, is_purpose) = (random.random_ratio(3, 4), random.random_ratio(1, 4));
        let terms: &[usize] = match (has_clocks, random.random_ratio(1, 4)) {
            (true, true) => &[0, 2, 4, 5, 6],
            (true, false) => &[1, 2, 3, 5, 5, 5, 6],
            (false, true) => &[0, 1, 2, 3, 4],
            (false, false) => &[0, 1, 2, 3],
        };
        let ends = [(0, 1), (1, 1), (1, 2), (2, 2), (2, 1), (1, 3), (2, 4), (0, 5)];
        let rule = |(from, to)| Rule {
            from,
            to,
            edge: random.random_ratio(if from == to { 1 } else { 2 }, 4).then(|| random.random_range(0..EDGES)),
            bounds: Bound::some(random, terms, if to < PLACES.len() - ITEMS { 1 } else { 3 }),
            resets: [has_clocks && (from == 0 || random.random_ratio(1, 5)), has_clocks && random.random_ratio(1, 3)],
        };
        Observer { rules: ends.map(rule).into(), has_clocks, is_purpose }
    }

    fn text(&self) -> String {
        let mut text = format!("accepting = {:?}\n", &PLACES[PLACES.len() - ITEMS..]);
        text += if self.has_clocks { "clocks = ['t', 'u']\n" } else { "" };
        text += if self.is_purpose { "kind = 'purpose'\n" } else { "" };
        for Rule { from, to, edge, bounds, resets } in &self.rules {
            let when = Bound::text(bounds) + &edge.map_or(String::new(), |edge| format!(" && input(e{edge})"));
            let resets =
                Vec::from_iter([0, 1].into_iter().filter(|&clock| resets[clock]).map(|clock| TERMS[5 + clock]));
            let [from, to] = [from, to].map(|&place| PLACES[place]);
            text += &format!("[[rule]]\nfrom = '{from}'\nto = '{to}'\nwhen = '{when}'\nreset = {resets:?}\n");
        }
        text
    }

    fn step(&self, token @ (place, [t, u]): Token, edge: Option<usize>, before: State, after: State) -> Vec<Token> {
        let ([old_x, old_y], [x, y]) = (before.clocks, after.clocks);
        let fires = |rule: &&Rule| {
            rule.from == place
                && rule.edge.is_none_or(|own| Some(own) == edge)
                && Bound::all_hold(&rule.bounds, &[x, y, old_x, old_y, x - y, t, u])
        };
        let mut made =
            Vec::from_iter(self.rules.iter().filter(fires).map(|rule| (rule.to, zeroed([t, u], rule.resets))));
        let stays = if self.is_purpose { made.is_empty() } else { place == 0 };
        made.extend(stays.then_some(token));
        made
    }

    fn first_tokens(&self) -> Vec<Token> {
        self.step((0, [0, 0]), None, State::default(), State::default())
    }
}

fn item_names(tokens: impl IntoIterator<Item = Token>) -> BTreeSet<&'static str> {
    tokens.into_iter().filter(|&(place, _)| place >= PLACES.len() - ITEMS).map(|(place, _)| PLACES[place]).collect()
}

/// Brings large values down, as far as no bound on a clock or on their difference can tell.
fn capped(State { location, clocks: [x, y] }: State) -> State {
    let top = (GREATEST_BOUND + 1) * UNIT;
    let (least, gap) = (x.min(y).min(top), (x - y).clamp(-top, top));
    State { location, clocks: [least + gap.max(0), least - gap.min(0)] }
}

/// Every state and token that delays of `tick` reach.
fn reachable(model: &Model, observer: &Observer, tick: i64) -> BTreeSet<(State, Token)> {
    let mut waiting = Vec::from_iter(observer.first_tokens().into_iter().map(|token| (State::default(), token)));
    let mut seen = BTreeSet::new();
    while let Some((state, (place, own))) = waiting.pop() {
        let token = (place, own.map(|value| value.min((GREATEST_BOUND + 1) * UNIT)));
        if !seen.insert((capped(state), token)) {
            continue;
        }
        waiting
            .extend(model.wait(state, tick).map(|later| (capped(later), (place, token.1.map(|value| value + tick)))));
        for (edge, after) in (0..EDGES).filter_map(|edge| Some((edge, model.take(state, edge)?))) {
            waiting.extend(observer.step(token, Some(edge), state, after).into_iter().map(|made| (after, made)));
        }
    }
    seen
}

/// Edges, each with its time.
type Log = Vec<(usize, i64)>;

/// The items that `log` covers, if it is a run of the model.
fn covered_by(model: &Model, observer: &Observer, log: &Log) -> Option<BTreeSet<&'static str>> {
    let (mut state, mut now, mut tokens) = (State::default(), 0, BTreeSet::from_iter(observer.first_tokens()));
    let mut covered = item_names(tokens.clone());
    for &(edge, time) in log {
        let before = model.wait(state, time - now)?;
        state = model.take(before, edge)?;
        let later = |(place, own): Token| (place, own.map(|value| value + time - now));
        tokens = tokens.into_iter().flat_map(|token| observer.step(later(token), Some(edge), before, state)).collect();
        covered.extend(item_names(tokens.clone()));
        now = time;
    }
    Some(covered)
}

fn random_log(model: &Model, random: &mut Random, tick: i64, length: usize) -> Log {
    let (mut state, mut now, mut log) = (State::default(), 0, Log::new());
    for _ in 0..20 * length {
        let (edge, delay) = (random.random_range(0..EDGES), random.random_range(0..=3 * UNIT / tick) * tick);
        if let Some(after) = model.wait(state, delay).and_then(|before| model.take(before, edge)) {
            (state, now) = (after, now + delay);
            log.extend((log.len() < length).then_some((edge, now)));
        }
    }
    log
}

fn log_text(log: &Log) -> String {
    let line =
        |&(edge, time): &(usize, i64)| format!("{{\"time\":{},\"input\":\"e{edge}\"}}\n", time as f64 / UNIT as f64);
    if log.is_empty() { r#"{"test":"empty","end":true}"#.to_owned() } else { log.iter().map(line).collect() }
}

/// The tests of a suite, each with the time of its last line.
fn tests_of(suite: &str) -> Vec<(Log, i64)> {
    let lines = Vec::from_iter(suite.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let time = |line: &Value| (line["time"].as_f64().unwrap_or(0.0) * UNIT as f64).round() as i64;
    let event = |line: &Value| Some((line["input"].as_str()?[1..].parse().unwrap(), time(line)));
    let test = |lines: &[Value]| (lines.iter().filter_map(event).collect(), time(&lines[lines.len() - 1]));
    lines.chunk_by(|one, other| one["test"] == other["test"]).map(test).collect()
}

fn random_case(random: &mut Random) -> (Model, Observer, Folder) {
    let (model, observer) = (Model::new(random), Observer::new(random));
    println!("{}\n{}", model.text(), observer.text());
    let folder = Folder::with_files(&[("m.xta", &model.text()), ("o.toml", &observer.text())]);
    (model, observer, folder)
}

fn names<'r>(result: &'r Value, status: &str) -> BTreeSet<&'r str> {
    items(result, status).into_iter().collect()
}

#[test]
fn a_suite_covers_what_whole_number_delays_can() {
    let (mut covered, mut infeasible) = (0, 0);
    for mut random in cases(20) {
        let (model, observer, folder) = random_case(&mut random);
        let result = folder.run("generate m.xta --system P -c o.toml --json -o suite.jsonl").exits(0).json();
        let feasible = item_names(reachable(&model, &observer, UNIT).into_iter().map(|(_, token)| token));
        let (found, refuted) = (names(&result, "covered"), names(&result, "infeasible"));
        assert!(if observer.is_purpose { found.is_superset(&feasible) } else { found == feasible }, "{found:?}");
        assert!(names(&result, "uncovered").is_empty() && names(&result, "unknown").is_empty(), "{result}");

        let tests = tests_of(&folder.read("suite.jsonl"));
        let replayed = tests.iter().flat_map(|(log, _)| covered_by(&model, &observer, log).unwrap());
        assert_eq!(BTreeSet::from_iter(replayed), found);
        (covered, infeasible) = (covered + found.len(), infeasible + refuted.len());
    }
    assert!(covered > 10 && infeasible > 10, "the cases are too one-sided to tell anything");
}

#[test]
fn a_log_covers_what_its_tokens_reach() {
    let mut covered = 0;
    for mut random in cases(40) {
        let (model, observer, folder) = random_case(&mut random);
        let log = random_log(&model, &mut random, UNIT / 2, 14);
        let result = folder.write("log.jsonl", log_text(&log)).json("measure m.xta log.jsonl --system P -c o.toml");
        assert_eq!(names(&result, "covered"), covered_by(&model, &observer, &log).unwrap(), "{log:?}");
        assert!(names(&result, "possible").is_empty(), "{log:?}");
        covered += names(&result, "covered").len();
    }
    assert!(covered > 10, "the logs cover too little to tell anything");
}

#[test]
fn with_a_tolerance_an_item_is_covered_by_all_timings_and_possible_by_some() {
    let mut possible = 0;
    for mut random in cases(40) {
        let (model, observer, folder) = random_case(&mut random);
        let log = random_log(&model, &mut random, UNIT, 5);
        let command = "measure m.xta log.jsonl --system P -c o.toml --tolerance 1";
        let result = folder.write("log.jsonl", log_text(&log)).json(command);

        let shifted = |number: usize| {
            let shift = |position: usize| (number / 5_usize.pow(position as u32) % 5) as i64 * UNIT / 2 - UNIT;
            Log::from_iter(log.iter().enumerate().map(|(position, &(edge, time))| (edge, time + shift(position))))
        };
        let timings = (0..5_usize.pow(log.len() as u32)).map(shifted);
        let by_timing = Vec::from_iter(timings.filter_map(|log| covered_by(&model, &observer, &log)));
        let by_some = BTreeSet::from_iter(by_timing.iter().flatten().copied());
        let (certain, reached) = (names(&result, "covered"), &names(&result, "covered") | &names(&result, "possible"));
        assert!(by_timing.iter().all(|own| own.is_superset(&certain)), "{log:?}");
        assert!(if observer.is_purpose { reached.is_superset(&by_some) } else { reached == by_some }, "{log:?}");
        possible += reached.len() - certain.len();
    }
    assert!(possible > 5, "the tolerance leaves too little open to tell anything");
}

struct Query {
    location: usize,
    bounds: Vec<Bound>,
    is_deadlocked: Option<bool>,
}

impl Query {
    fn text(&self) -> String {
        let deadlock = self.is_deadlocked.map_or("", |is| if is { " && deadlock" } else { " and not deadlock" });
        format!("E<> P.l{} && {}{deadlock}", self.location, Bound::text(&self.bounds))
    }

    fn holds(&self, model: &Model, state @ State { location, clocks: [x, y] }: State) -> bool {
        location == self.location
            && Bound::all_hold(&self.bounds, &[x, y, x, y, x - y])
            && self.is_deadlocked.is_none_or(|is| is == model.is_deadlocked(state))
    }

    /// Whether it holds at some time while `log` runs and until `end`. It changes only where a clock is a whole number,
    /// so those moments and the ones just after them are enough.
    fn holds_during(&self, model: &Model, log: &Log, end: i64) -> bool {
        let (mut state, mut now) = (State::default(), 0);
        for (edge, time) in log.iter().map(|&(edge, time)| (Some(edge), time)).chain([(None, end)]) {
            let turns = (0..=GREATEST_BOUND).flat_map(|bound| state.clocks.map(|value| bound * UNIT - value));
            let delays = turns.chain([0]).flat_map(|delay| [delay, delay + 1]).filter(|&delay| delay <= time - now);
            if delays.filter_map(|delay| model.wait(state, delay)).any(|state| self.holds(model, state)) {
                return true;
            }
            let before = model.wait(state, time - now).unwrap();
            (state, now) = (edge.map_or(before, |edge| model.take(before, edge).unwrap()), time);
        }
        false
    }
}

#[test]
fn queries_hold_when_some_moment_satisfies_them() {
    let (mut deadlocks, mut refuted) = (0, 0);
    for mut random in cases(20) {
        let model = Model::new(&mut random);
        let terms: &[usize] = if random.random_ratio(1, 6) { &[0, 1, 4] } else { &[0, 1] };
        let query = |location| Query {
            location: location % LOCATIONS,
            bounds: Bound::some(&mut random, terms, 2),
            is_deadlocked: [None, None, Some(true), Some(true), Some(false)].choose(&mut random).copied().unwrap(),
        };
        let queries = Vec::from_iter((0..6).map(query));
        let texts = Vec::from_iter(queries.iter().map(Query::text)).join("\n");
        println!("{}\n{texts}", model.text());
        let folder = Folder::with_files(&[("m.xta", &model.text()), ("m.q", &texts)]);
        let generated = folder.run("generate m.xta --system P -c queries --json -o suite.jsonl").exits(0).json();
        let log = random_log(&model, &mut random, UNIT / 2, 8);
        let measured = folder.write("log.jsonl", log_text(&log)).json("measure m.xta log.jsonl --system P -c queries");

        let blind = Observer { rules: Vec::new(), has_clocks: false, is_purpose: false };
        let (states, tests) = (reachable(&model, &blind, UNIT / 2), tests_of(&folder.read("suite.jsonl")));
        for query in &queries {
            let name = format!("query({})", query.text());
            let is_covered = tests.iter().any(|(log, end)| query.holds_during(&model, log, *end));
            let is_reached = is_covered || states.iter().any(|&(state, _)| query.holds(&model, state));
            assert!(items(&generated, if is_reached { "covered" } else { "infeasible" }).contains(&&*name), "{name}");
            assert_eq!(is_covered, is_reached, "{name}");
            let is_in_log = query.holds_during(&model, &log, log.last().map_or(0, |&(_, time)| time));
            assert_eq!(items(&measured, "covered").contains(&&*name), is_in_log, "{name} in {log:?}");
            deadlocks += usize::from(is_covered && query.is_deadlocked == Some(true));
            refuted += usize::from(!is_reached);
        }
    }
    assert!(deadlocks > 1 && refuted > 10, "the cases are too one-sided to tell anything");
}
