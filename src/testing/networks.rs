//! Random networks in which edges rule each other out: by broadcasts, priorities, urgency and clocks.
//!
//! Their ranges are small, so every valuation can be tried. The same model is also run as if its ranges were wide.

use std::sync::Arc;

use rand::Rng;
use rand::seq::IndexedRandom;

use super::models::pick;
use crate::api::coverage::Coverage;
use crate::api::options::Options;
use crate::base::Random;
use crate::base::source::SourceFile;
use crate::criteria::built_in;
use crate::formats;
use crate::model::lang::types::Type;
use crate::model::{Model, Priorities};
use crate::semantics::zone_graph::{ZoneGraph, ZoneState};
use crate::semantics::{Semantics, offers};

const DECLARATIONS: &str = r#"
inputs = { put = { n = "0..4" }, poke = {} }
outputs = { show = { n = "0..4" }, beep = {} }

[channels]
pair = {}
all = { broadcast = true }
some = { broadcast = true, index = "0..1" }
now = { broadcast = true, urgent = true }

[variables]
a = { type = "0..4", init = 3 }
b = "0..4"
"#;

const GUARDS: &[&str] = &["a > 1", "a != b", "b < 2 || a == 4", "a + b < 6"];
const GUARDS_ON_N: &[&str] = &["n == a", "n + 1 == b", "n > a", "2 * n == a + b", "n != b && n > 2"];
const UPDATES: &[&str] = &["", "a = b;", "b = (b + 1) % 5;", "a = 4 - a;", "if (a > 2) emit beep;", "emit show(b);"];
const UPDATES_ON_N: &[&str] = &["a = n;", "b = n;", "emit show(n);", "if (n > b) emit beep; else a = n;"];
const CLOCK_GUARDS: &[&str] = &[
    "x >= 2",
    "x < 2",
    "y == 1",
    "x > 1 && y <= 2",
    "y <= b",
    "x - y >= 1",
    "x < 1 || y > 2",
    "y != 2",
    "a > 2 || x == 3 || y < b",
];
const CLOCK_GUARDS_ON_N: &[&str] = &["x >= n", "y == n"];
const RESETS: &[&str] = &["x = 0;", "y = 0;", "x = 0; y = 1;"];

pub fn model(random: &mut Random, is_timed: bool) -> Arc<Model> {
    let mut text = DECLARATIONS.to_owned();
    if is_timed {
        text += "x = 'clock'\ny = 'clock'\n";
    }
    for process in 0..3 {
        text += &format!("[process.P{process}]\ninitial = 'l0'\n");
        match random.random_range(0..10) {
            0 => text += "location.l1.committed = true\n",
            1 | 2 if is_timed => {
                text += pick(random, &["location.l1.invariant = 'x <= 3'\n", "location.l1.invariant = 'y <= a'\n"])
            }
            _ => {}
        }
        for number in 0..3 {
            text += &format!("[[process.P{process}.edge]]\n{}\n", edge(random, process, number, is_timed));
        }
    }
    println!("{text}");

    let mut model =
        formats::native::read(&SourceFile::new("random.toml", &text)).unwrap_or_else(|error| panic!("{error}"));
    if random.random_bool(0.5) {
        add_priorities(&mut model, random);
    }
    Arc::new(model)
}

/// The first process takes the inputs. The first two edges of each make a cycle.
fn edge(random: &mut Random, process: usize, number: usize, is_timed: bool) -> String {
    let (from, to) =
        if number < 2 { (number, 1 - number) } else { (random.random_range(0..2), random.random_range(0..2)) };
    let mut text = format!("from = 'l{from}'\nto = 'l{to}'\n");
    let trigger = if process == 0 {
        pick(random, &["input = 'put'", "input = 'put'", "input = 'poke'", "select.n = '0..4'"])
    } else {
        pick(random, &["select.n = '0..4'", "select.n = '0..4'", ""])
    };
    let has_n = trigger.contains("'put'") || trigger.contains("select");
    let syncs: &[&str] = if process == 0 {
        &["", "", "pair!", "all!", "all!", "some[@]!", "now!"]
    } else {
        &["", "pair?", "all?", "all?", "some[@]?", "now?"]
    };
    let sync = pick(random, syncs).replace('@', if has_n { "n % 2" } else { "a % 2" });
    if !sync.is_empty() {
        text += &format!("sync = '{sync}'\n");
    }

    let mut guards = Vec::new();
    if random.random_bool(if process == 0 { 0.3 } else { 0.8 }) {
        guards.push(pick(random, if has_n { GUARDS_ON_N } else { GUARDS }));
    }
    if is_timed && !sync.starts_with("now") && random.random_bool(0.5) {
        let asks_n = has_n && random.random_bool(0.3);
        guards.push(pick(random, if asks_n { CLOCK_GUARDS_ON_N } else { CLOCK_GUARDS }));
    }
    let guard: String = guards.iter().map(|guard| format!("({guard}) && ")).collect();
    let reset = if is_timed && random.random_bool(0.4) { pick(random, RESETS) } else { "" };
    let updates = if has_n && random.random_bool(0.7) { UPDATES_ON_N } else { UPDATES };
    // Runs with unknown values seldom merge, so a cycle of silent steps would take the monitor to its limit.
    let may_close_a_silent_cycle = number > 0 && !trigger.starts_with("input") && !sync.ends_with('?');
    let ending = if may_close_a_silent_cycle { "emit show(a);" } else { "" };
    text + &format!("{trigger}\nguard = '{guard}true'\nupdate = '{reset} {} {ending}'", pick(random, updates))
}

/// Adds random priorities, which TOML has no way to write.
fn add_priorities(model: &mut Model, random: &mut Random) {
    let channels = model.cells().iter_enumerated().filter(|(_, cell)| matches!(cell.ty, Type::Channel { .. }));
    let priorities = Priorities {
        channels: channels.map(|(channel, _)| (channel, random.random_range(0..3))).collect(),
        default: 1,
        processes: model.processes.iter().map(|_| random.random_range(0..2)).collect(),
    };
    println!("priorities of channels {:?}, of processes {:?}", priorities.channels, priorities.processes);
    model.priorities = Some(priorities);
    for edge in &mut model.edges {
        edge.can_preempt = true;
    }
}

pub fn enumerating(model: &Arc<Model>, criterion: &str) -> Coverage {
    let options = Options { threads: Some(1), ..Options::default() };
    let loaded = formats::Loaded { model: model.clone(), provenance: Arc::default() };
    Coverage::new(&loaded, &options, &[built_in::source(criterion).unwrap()]).unwrap()
}

/// Like `enumerating`, with the poorest of samples: 0 alone.
pub fn sampling(model: &Arc<Model>, criterion: &str) -> Coverage {
    let mut coverage = enumerating(model, criterion);
    let samples = offers::offers(model, 1, |_| vec![[0].into_iter().collect()]);
    coverage.problem = coverage.problem.with_semantics(coverage.semantics().offering(samples)).into();
    coverage
}

/// The states along a random walk, the first one included.
pub fn walk(semantics: &Semantics, random: &mut Random, steps: usize) -> Vec<ZoneState> {
    let mut zone_graph = ZoneGraph::reachability(semantics);
    let mut walk = vec![zone_graph.first().unwrap()];
    for _ in 0..steps {
        let next = zone_graph.steps(walk.last().unwrap()).unwrap();
        let Some((_, arrived)) = next.choose(random) else { break };
        walk.push(arrived.clone());
    }
    walk
}
